"""kubeadm configuration files, and KubeletConfiguration files and drop-ins, beside them or alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results, Statement
from collectors.installers.bare import dropins
from collectors.kubeadm import registration
from collectors.kubeadm.components import SECTIONS, component_document, defaults_for, governed
from collectors.kubeadm.derived import version_of
from collectors.kubeadm.fields import Field, unresolved
from collectors.kubeadm.keys import KINDS, unknown_keys
from collectors.kubeadm.kinds import CLUSTER, KUBELET, claimed, kind_of
from collectors.kubeadm.kubeletconfig import kubelet_document
from collectors.kubeadm.remarks import argument_remarks, placeholder_remarks, remarks
from collectors.kubeadm.templates import mask, template_documents
from schemas.catalogue.model import Defaults
from schemas.errors import FileError
from schemas.records import CONFIG, FLAGS, REGISTRATION, Document
from schemas.yamltext import YamlDocument

_MARK = r"(?:(?:kubeadm|kube(?:let|proxy)\.config)\.k8s\.io/|(?:Cluster|Init|Join|Upgrade|Kubelet)Configuration)"
_AT_TOP = re.compile(rf"""(?:^(?:apiVersion|kind)|"apiVersion")\s*:\s*["']?{_MARK}""", re.MULTILINE)
_REGISTERS = {"InitConfiguration": "init", "JoinConfiguration": "join"}


@dataclass(frozen=True)
class _Context:
    """What the other files of a cluster say that bears on this one."""

    parsing: Parsing
    cluster: Field | None
    lone_kubelets: list[Field]  # in files without a ClusterConfiguration
    lone_nodes: list[Field]
    drop_in: bool

    def kubelet_defaults(self) -> Defaults:
        return self.parsing.catalogue.get("kubelet", version_of(self.cluster))


def _recognises(file: CodeFile) -> bool:
    try:
        tops = template_documents(mask(file.text), file.path)
    except FileError:
        return bool(_AT_TOP.search(file.text))
    return any(map(claimed, tops))


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    found: Results = {}
    parsed: dict[str, list[tuple[str, Field]]] = {}
    gaps: dict[str, list[str]] = {}
    for file in files:
        try:
            masked = mask(file.text)
            tops = [(kind_of(top), top) for top in template_documents(masked, file.path)]
            for top in _of_kind(tops, CLUSTER):
                version_of(top)  # so that a fault in it is this file's alone
            parsed[file.path], gaps[file.path] = tops, masked.notes(file.path)
        except FileError as error:
            found[file.path] = error
    clusters = [top for tops in parsed.values() for top in _of_kind(tops, CLUSTER)]
    lone = [pair for tops in parsed.values() if not _of_kind(tops, CLUSTER) for pair in tops]
    only_kubelets = [path for path, tops in parsed.items() if all(kind == KUBELET for kind, _ in tops)]
    drop_ins = set(filter(dropins.is_drop_in, only_kubelets))
    for path, tops in parsed.items():
        cluster = next(iter(_of_kind(tops, CLUSTER) or clusters), None)
        context = _Context(parsing, cluster, _of_kind(lone, KUBELET), _of_kind(lone, *_REGISTERS), path in drop_ins)
        try:
            found[path] = declaration = _declaration(tops, context)
            declaration.notes += gaps[path]
        except FileError as error:
            found[path] = error
    dropins.lay_over(found, drop_ins)
    return found


def _of_kind(tops: Sequence[tuple[str, Field]], *kinds: str) -> list[Field]:
    return [top for kind, top in tops if kind in kinds]


def _declaration(tops: list[tuple[str, Field]], context: _Context) -> Declaration:
    declaration = Declaration()
    for index, (kind, top) in enumerate(tops, 1):
        declaration.notes += _notes(kind, top, context)
        for folder in registration.patch_folders(top) if kind in KINDS else ():
            if not unresolved(folder.text()):
                declaration.patch_folders.append(folder.text())
            elif folder.keys in top.document.lines:
                declaration.notes.append(f"{folder.where}: a placeholder decides where the patches are.")
        for subject, part, document, defaults in _documents(kind, top, tops, context):
            declaration.notes += remarks(document, defaults, context.parsing.catalogue)
            declaration.notes += placeholder_remarks(document, defaults.component)
            facts = document.facts | {"at": top.where, "apiVersion": top.at("apiVersion").text()}
            document = msgspec.structs.replace(document, facts=facts, complete=document.complete and not top.gaps)
            number = index if len(_of_kind(tops, kind)) > 1 else None
            declaration.statements.append(Statement(subject, part, document, number))
    return declaration


def _documents(
    kind: str, top: Field, tops: list[tuple[str, Field]], context: _Context
) -> Iterator[tuple[str, str, Document, Defaults]]:
    parsing, kubelet = context.parsing, context.kubelet_defaults()
    if kind == CLUSTER:
        port = registration.secure_port(_of_kind(tops, *_REGISTERS))
        for name in governed(top):
            document = component_document(name, top, parsing, port if name == "kube-apiserver" else ())
            if name == "kube-apiserver" and "secure-port" not in document.locations and _other_port(context):
                document = msgspec.structs.replace(document, unknown=(*document.unknown, "secure-port"))
            yield f"{name}/*", FLAGS, document, defaults_for(name, top, parsing)
        if not _of_kind(tops, KUBELET) and (implied := _implied(top, context)).locations:
            yield "kubelet/*", CONFIG, implied, kubelet
    elif kind == KUBELET and (context.drop_in or not context.cluster):  # no installer has a hand in these
        document = msgspec.structs.replace(kubelet_document(top, None, kubelet, parsing.secrets), facts={})
        if context.drop_in:
            written = tuple(name for name in document.unknown if name in document.locations)
            document = msgspec.structs.replace(document, complete=False, unknown=written)
        yield "kubelet/*", CONFIG, document, kubelet
    elif kind == KUBELET:
        # The file of a ClusterConfiguration elsewhere says for itself what it implies.
        cluster = context.cluster if _of_kind(tops, CLUSTER) else Field.top(top.file, YamlDocument({}))
        yield "kubelet/*", CONFIG, kubelet_document(top, cluster, kubelet, parsing.secrets), kubelet
    elif kind in _REGISTERS and (flags := registration.registration_document(top, kubelet, parsing.secrets)):
        yield f"kubelet/{registration.node_name(top)}", REGISTRATION + _REGISTERS[kind], flags, kubelet


def _other_port(context: _Context) -> bool:
    try:
        return any(port.text != "6443" for port in registration.secure_port(context.lone_nodes))
    except FileError:  # the other file's fault, and reported there
        return True


def _implied(cluster: Field, context: _Context) -> Document:
    """The kubelet fields that a ClusterConfiguration implies, less those that a file of their own writes."""
    defaults, secrets = context.kubelet_defaults(), context.parsing.secrets
    implied = kubelet_document(None, cluster, defaults, secrets)
    written = {
        name
        for top in context.lone_kubelets
        for name in kubelet_document(top, Field.top(top.file, YamlDocument({})), defaults, secrets).locations
    }
    return msgspec.structs.replace(
        implied,
        settings={name: value for name, value in implied.settings.items() if name not in written},
        unknown=tuple(name for name in implied.unknown if name not in written),
        locations={name: where for name, where in implied.locations.items() if name not in written},
    )


def _notes(kind: str, top: Field, context: _Context) -> Iterator[str]:
    yield from top.document.warnings if claimed(top) else ()
    if kind == KUBELET:
        for key in filter(unresolved, top.mapping()):
            yield f"{top.at(key).where}: a placeholder names a field, so those not listed may be set too."
        if context.cluster and not context.drop_in and top.mapping().get("rotateCertificates") is False:
            yield f"{top.at('rotateCertificates').where}: kubeadm turns rotateCertificates on regardless."
        return
    if kind not in KINDS:
        if claimed(top) or not kind or "metadata" not in top.mapping():  # else it is read as a manifest
            yield f"{top.where}: {kind or 'a document with no kind'} is not compared."
        return
    yield from unknown_keys(top, KINDS[kind])
    lists = [top.at(*keys, "extraArgs") for keys in SECTIONS.values()] if kind == CLUSTER else []
    lists += [top.at("nodeRegistration", "kubeletExtraArgs")] if kind in _REGISTERS else []
    api = top.at("apiVersion").text().rpartition("/")[2]
    for field in lists:
        yield from argument_remarks(field, api, version_of(top) if kind == CLUSTER else None)


FORMAT = Format(
    "kubeadm or kubelet configuration",
    (".yaml", ".yml", ".json", ".conf", ".config", ".cfg", ".j2", ".tpl", ".tmpl", ".tftpl", ".template", ""),
    _recognises,
    _read,
)
