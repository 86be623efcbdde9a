"""Static pod manifests of the control-plane components and etcd."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results, Statement
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.kubeadm.kubeletconfig import settings_document
from collectors.kubeadm.remarks import placeholder_remarks, remarks
from collectors.kubeadm.templates import mask, template_documents
from collectors.staticpods import PodComponent, component_in
from schemas import paths
from schemas.errors import FileError
from schemas.records import FLAGS, Document, Json
from schemas.rules.model import shipped

_KIND = re.compile(r"""(?:^kind|"kind")\s*:\s*["']?(\w{3})\b""", re.MULTILINE)
_DIFFER = "the manifests differ, and nothing says whose each is. Give each a `spec.nodeName`."


@dataclass(frozen=True)
class _Pod:
    top: Field
    found: PodComponent
    subject: str
    document: Document


def _recognises(file: CodeFile) -> bool:
    if not any(map(_means_pod, _KIND.findall(file.text))):
        return False
    try:
        return any(map(_component, _documents(file)))
    except FileError:
        return "kube-system" in file.text


def _means_pod(kind: str) -> bool:
    return unicodedata.normalize("NFKC", kind).lower().rstrip(".") == "pod"


def _documents(file: CodeFile) -> list[Field]:
    return template_documents(mask(file.text), file.path)


def _component(top: Field) -> PodComponent | None:
    """An application may run an etcd or an API server of its own, but not in kube-system or the host's network."""
    if not isinstance(top.value, dict) or not _means_pod(str(top.value.get("kind"))):
        return None
    namespace = top.at("metadata", "namespace").text()
    doubtful = not namespace or unresolved(namespace)
    if namespace != "kube-system" and not (doubtful and top.at("spec", "hostNetwork").text() == "true"):
        return None
    for container in top.at("spec", "containers").entries():
        for word in (word for key in ("command", "args") for word in container.at(key).entries()):
            word.text()  # an unquoted `--prefix=oidc:` is a mapping
    return component_in(top.value)


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    results: Results = {}
    pods: dict[str, list[_Pod]] = {}
    for file in files:
        try:
            tops = _documents(file)
            pods[file.path] = [_pod(top, found, parsing) for top in tops if (found := _component(top))]
        except FileError as error:
            results[file.path] = error
    every = [pod for own in pods.values() for pod in own]
    for file in (file for file in files if file.path in pods):
        notes = mask(file.text).notes(file.path)
        results[file.path] = declaration = Declaration(notes=notes)
        for number, pod in enumerate(pods[file.path], 1):
            defaults = parsing.catalogue.get(pod.found.component, pod.found.version)
            notes += [*pod.top.document.warnings, *remarks(pod.document, defaults, parsing.catalogue)]
            notes += placeholder_remarks(pod.document, pod.found.component)
            peers = [other.document for other in every if other.subject == pod.subject]
            document = _shared(pod, peers, notes)
            declaration.statements.append(Statement(pod.subject, FLAGS, document, number if number > 1 else None))
    return results


def _pod(top: Field, found: PodComponent, parsing: Parsing) -> _Pod:
    if top.at("kind").value != "Pod":
        raise top.at("kind").error("must be Pod.")
    read = found.document(parsing)
    settings = read.settings | dict.fromkeys(read.unknown, PLACEHOLDER)
    container = next(each for each in top.at("spec", "containers").entries() if each.value is found.container)
    locations = {name: _place(name, container).where for name in settings}
    pairs = zip(["", *found.arguments], found.arguments, strict=False)
    hidden = any(word.startswith(PLACEHOLDER) and not re.fullmatch(r"-[^=]+", before) for before, word in pairs)
    document = settings_document(
        settings, locations, parsing.secrets, {}, complete=read.complete and not top.gaps and not hidden
    )
    # The command is all that there is: no installer adds its stock flags to it.
    facts: dict[str, Json] = {"at": top.where, "form": "static-pod"} | (
        {"mode": "replace"} if document.complete else {}
    )
    node = top.at("spec", "nodeName").text()
    subject = f"{found.component}/{'*' if not node or unresolved(node) else node}"
    return _Pod(top, found, subject, replace(document, facts=facts))


def _place(setting: str, container: Field) -> Field:
    flag, *keys = paths.split(setting)
    naming = list(_naming(flag, container))
    return ([word for word in naming if keys and keys[-1] in str(word.value)] or naming or [container])[-1]


def _naming(flag: str, container: Field) -> Iterator[Field]:
    variable = f"ETCD_{flag.upper().replace('-', '_')}"
    yield from (each for each in container.at("env").entries() if each.at("name").value == variable)
    spelled = re.compile(rf"(?<![\w-])--?{re.escape(flag)}(?![\w-])")
    for key in ("command", "args"):
        yield from (word for word in container.at(key).entries() if spelled.search(word.text().replace("_", "-")))


def _shared(pod: _Pod, peers: list[Document], notes: list[str]) -> Document:
    """A manifest that names no node speaks for all, so not of what is one node's own, or what another contradicts."""
    document, component = pod.document, pod.found.component
    names = {name for peer in peers for name in (*peer.settings, *peer.unknown)}
    own = {name for name in names if "per-node" in shipped().traits_of(component, name) and name != "secure-port"}
    own = own if pod.subject.endswith("/*") else set()
    differing = {
        name for name in names if any(peer.settings.get(name) != document.settings.get(name) for peer in peers)
    }
    for name in sorted(own & document.settings.keys()):
        notes.append(f"{document.locations[name]}: no opinion on {name} of {component}: each node has its own.")
    if disputed := sorted((differing - own) & document.settings.keys()):
        notes.append(f"{pod.top.where}: no opinion on {', '.join(disputed)} of {component}: {_DIFFER}")
    return replace(
        document,
        settings={name: value for name, value in document.settings.items() if name not in own | differing},
        unknown=tuple(sorted({*document.unknown, *own, *differing})),
    )


FORMAT = Format(
    "static pod manifest",
    (".yaml", ".yml", ".json", ".manifest", ".j2", ".tpl", ".tmpl", ".tftpl", ".template"),
    _recognises,
    _read,
)
