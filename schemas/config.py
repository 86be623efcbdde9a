"""The config file's model. Paths stay as they were written."""

import os.path
import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from schemas import times
from schemas.alerts import Alerts
from schemas.audit import Audit
from schemas.catalogue.stock import Installer
from schemas.checkpoints import Checkpoints
from schemas.clouds.subjects import Provider
from schemas.rules.model import Override
from schemas.secrets import Fingerprinter
from schemas.service import Daemon

Text = Annotated[str, Meta(min_length=1)]


class Ssh(Struct, frozen=True, omit_defaults=True, kw_only=True):
    config: Text | None = None
    hosts: tuple[Text, ...] | None = None  # None: the cluster's nodes
    user: Text | None = None
    sudo: bool = False
    patches: tuple[Text, ...] = ()  # folders on the hosts that upgrades are given with --patches


class Eks(Struct, frozen=True, omit_defaults=True, kw_only=True):
    provider: ClassVar[Provider] = "eks"
    name: Text
    region: Text
    profile: Text | None = None
    role_arn: Text | None = None
    endpoint: Text | None = None  # for all of the provider's services
    kubernetes: bool = False  # reach the Kubernetes API with the same credentials


class Gke(Struct, frozen=True, omit_defaults=True, kw_only=True):
    provider: ClassVar[Provider] = "gke"
    project: Text
    location: Text
    name: Text
    token_file: Text | None = None
    endpoint: Text | None = None
    kubernetes: bool = False


class Aks(Struct, frozen=True, omit_defaults=True, kw_only=True):
    provider: ClassVar[Provider] = "aks"
    subscription: Text
    resource_group: Text
    name: Text
    token_file: Text | None = None
    endpoint: Text | None = None


Place = Eks | Gke | Aks


class Code(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An entry under `declared` in its long form. It has exactly one of the keys of CODE_OPTIONS."""

    path: Text | None = None
    kustomize: Text | None = None
    helm: Text | None = None
    command: tuple[str, ...] | Text | None = None
    git: Text | None = None
    s3: Text | None = None  # a Terraform state, as s3://BUCKET/KEY
    namespace: Text | None = None  # for the objects that name none
    var_files: tuple[Text, ...] = ()  # what Terraform is given with -var-file
    variables: dict[str, Any] = {}  # and with -var
    release: Text | None = None
    values: tuple[Text, ...] = ()
    set: dict[str, Any] = {}
    kube_version: Text | None = None
    name: Text | None = None  # of a command's source
    branch: Text | None = None
    paths: "tuple[Text | Code, ...]" = ()
    region: Text | None = None
    profile: Text | None = None
    role_arn: Text | None = None
    endpoint: Text | None = None


CODE_OPTIONS = {
    "path": ("namespace", "var_files", "variables"),
    "kustomize": ("namespace",),
    "helm": ("release", "namespace", "values", "set", "kube_version"),
    "command": ("name", "namespace"),
    "git": ("branch", "paths", "namespace"),
    "s3": ("region", "profile", "role_arn", "endpoint", "namespace"),
}


class Cluster(Struct, frozen=True, omit_defaults=True, kw_only=True):
    name: Text
    labels: dict[str, str] = {}
    kubeconfig: Text | None = None
    context: Text | None = None
    kubelet_config: Literal["auto", "proxy", "direct", "ssh", "off"] = "auto"
    kubelet_ca: Text | None = None
    installer: Installer | None = None  # by default it is detected
    ssh: Ssh | None = None
    eks: Eks | None = None
    gke: Gke | None = None
    aks: Aks | None = None
    kubernetes: bool = False  # as in `eks` or `gke`; here it can be given under `defaults`
    update_wait: str = "1h"  # how long findings wait for a provider's update to end
    declared: tuple[Text | Code, ...] = ()
    objects: bool = True  # record the standard policy objects
    kinds: tuple[Text, ...] = ()  # to record beside them
    governs: tuple[Text, ...] = ()  # kinds whose undeclared objects are findings
    timeout: str = "30s"  # for each source
    interval: str | None = None  # the config's, unless it has its own or `cron`
    cron: str | None = None
    audit: Audit | None = None
    trusted_actors: tuple[Text, ...] = ()  # globs; with any, a logged write by someone else is a finding
    owners: dict[str, Text] = {}  # by subject glob; the first match counts
    severities: tuple[Override, ...] = ()

    @property
    def seconds(self) -> float:
        return times.span(self.timeout) or 0

    @property
    def place(self) -> Place | None:
        return self.eks or self.gke or self.aks

    @property
    def has_kubeconfig(self) -> bool:
        return bool(self.kubeconfig or self.context)

    @property
    def reads_api(self) -> bool:
        place = self.eks or self.gke
        return self.has_kubeconfig or (place is not None and (self.kubernetes or place.kubernetes))


class Config(Struct, frozen=True, omit_defaults=True, kw_only=True):
    database: Text | None = None
    fingerprint_key: Text | None = None
    signing_key: Text | None = None
    checkpoints: Checkpoints | None = None
    controls: tuple[Text, ...] = ()  # files of the user's own
    catalogue: Text | None = None  # a folder of learned defaults
    waivers: Text | None = None
    interval: str | None = None  # how often snapshots are meant to be taken
    retention: str | None = None  # the daemon prunes what is older; by default it keeps everything
    daemon: Daemon = field(default_factory=Daemon)
    alerts: Alerts = field(default_factory=Alerts)
    owners: dict[str, Text] = {}
    severities: tuple[Override, ...] = ()
    clusters: tuple[Cluster, ...] = ()


def owner_of(subject: str, owners: Iterable[tuple[str, str]]) -> str | None:
    return next((owner for pattern, owner in owners if fnmatchcase(subject, pattern)), None)


def located(base: Path, text: str) -> Path:
    """A path from the config, which is relative to the config's folder."""
    return base / os.path.expanduser(text)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def command_words(code: Code) -> list[str]:
    """Raises ValueError when a quote is not closed."""
    return shlex.split(code.command) if isinstance(code.command, str) else list(code.command or ())


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://).*@(?!sha256:)|\?.*", "", url) if "://" in url else url


def recordable(entries: tuple[str | Code, ...], secrets: Fingerprinter) -> tuple[str | Code, ...]:
    """The entries with a fingerprint for each argument, Helm value and variable, since any of them may be secret."""

    def cleaned(code: Code) -> Code:
        words = command_words(code)
        return replace(
            code,
            command=(words[0], *map(secrets.of_text, words[1:])) if words else None,
            set={key: secrets.of_text(repr(value)) for key, value in code.set.items()},
            variables={key: secrets.of_text(repr(value)) for key, value in code.variables.items()},
            git=code.git and without_credentials(code.git),
            helm=code.helm and without_credentials(code.helm),
            paths=recordable(code.paths, secrets),
        )

    return tuple(entry if isinstance(entry, str) else cleaned(entry) for entry in entries)
