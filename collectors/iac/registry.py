"""The formats that can be declared beside manifests. Each is imported only once a file may be of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

from collectors.iac import manifests
from collectors.iac.model import CodeFile, Format

# Of all formats together: a file in a folder that has another is not opened.
SUFFIXES = frozenset((*manifests.SUFFIXES, ".tfstate", ".conf", ".config", ".cfg", ".manifest", ".ini", ""))
_TERRAFORM_KEYS = ("terraform_version", "format_version", "serial", "lineage", "encrypted_data", "@module")
_PATCHED = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "kubeletconfiguration")
_KUBEADM_KIND = re.compile(r"(?:Cluster|Init|Join|Upgrade|Kubelet|Reset)Configuration")
# Talos' own documents are the only ones whose apiVersion has no group, but for the core `v1`.
_API_VERSION = re.compile(r"""^(?:["']?apiVersion["']?|[{ \t]*"apiVersion") *:(?! *["']?v1alpha1\b)""", re.MULTILINE)


@dataclass(frozen=True)
class Registered:
    module: str  # which has a FORMAT
    may_be: Callable[[CodeFile], bool]  # a quick look, after which the format decides
    together: bool = True  # one file can bear on another, so none can be cached
    among_objects: bool = False  # its documents may share a file with manifests

    @cached_property
    def format(self) -> Format:
        found: Format = import_module(self.module).FORMAT
        return found

    def takes(self, suffix: str | None) -> bool:
        return suffix is None or suffix in self.format.suffixes


def _mentions(file: CodeFile, *words: str) -> bool:
    return any(word in file.text for word in words)


def _may_be_terraform(file: CodeFile) -> bool:
    return file.path.endswith(".tfstate") or ("{" in file.text and _mentions(file, *_TERRAFORM_KEYS))


def _may_be_kubeadm(file: CodeFile) -> bool:
    by_kind = "Configuration" in file.text and bool(_KUBEADM_KIND.search(file.text))
    return by_kind or _mentions(file, "kubeadm.k8s.io", "kubelet.config.k8s.io", "kubeproxy.config.k8s.io")


def _may_be_static_pod(file: CodeFile) -> bool:
    return "containers" in file.text and _mentions(file, *_PATCHED[:4])


def _may_be_kubespray(file: CodeFile) -> bool:
    words = ("kube_", "kubelet_", "kubernetes_audit", "etcd_", "kube-master")
    return "_vars/" in file.path or _mentions(file, *words)


def _holds_no_objects(file: CodeFile) -> bool:
    """Quick for a manifest, which says so at its top."""
    found = _API_VERSION.search(file.text)
    return found is None or (found[0][0] in " \t" and not file.text.lstrip().startswith("{"))


def _may_be_talos(file: CodeFile) -> bool:
    """In JSON, the first apiVersion may be that of an audit policy or an admission plugin inside the config."""
    return _holds_no_objects(file) or (file.text.lstrip().startswith("{") and '"apiServer"' in file.text)


TERRAFORM = Registered("collectors.terraform.format", _may_be_terraform, together=False)
STATIC_POD = Registered("collectors.installers.bare.pods", _may_be_static_pod, among_objects=True)
# A file belongs to the first that recognises it.
FORMATS = (
    TERRAFORM,
    Registered("collectors.iac.eksctl", lambda file: "eksctl.io/" in file.text, together=False),
    Registered("collectors.installers.expectations", lambda file: "expectations" in file.text, together=False),
    Registered("collectors.iac.kubeadm_patches", lambda file: file.path.rpartition("/")[2].startswith(_PATCHED)),
    Registered("collectors.iac.kubeadm_config", _may_be_kubeadm, among_objects=True),
    STATIC_POD,
    Registered("collectors.installers.kops.format", lambda file: "kops" in file.text and "/v1alpha" in file.text),
    Registered("collectors.installers.talos.format", _may_be_talos),
    Registered("collectors.installers.k3s.format", _holds_no_objects),
    Registered("collectors.installers.kubespray.format", _may_be_kubespray),
)
