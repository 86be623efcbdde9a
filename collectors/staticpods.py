"""Finding the control-plane component in a pod, whether a manifest on disk or its mirror in the API."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from collectors.context import Parsing
from collectors.flags import flags_document
from collectors.shellwords import UNKNOWN, commands
from schemas import versions
from schemas.loose import at, items, mapping
from schemas.records import CONTROL_PLANE, Document, Json

POD_COMPONENTS = (*CONTROL_PLANE, "etcd")
_SHELLS = ("sh", "bash", "ash", "dash")
_REFERENCE = re.compile(r"\$\$|\$\(([^)]{1,256})\)")
_LONGEST_VARIABLE = 2**17  # Linux starts no program with a longer one


@dataclass(frozen=True)
class PodComponent:
    component: str
    container: dict[str, Json]
    arguments: list[str]
    environment: dict[str, str] | None
    version: str | None
    installer: str | None

    def document(self, parsing: Parsing) -> Document:
        defaults = parsing.catalogue.get(self.component, self.version)
        return flags_document(self.arguments, defaults, parsing.secrets, self.environment)


def component_in(pod: dict[str, Json]) -> PodComponent | None:
    """The component that a pod runs, told by its executable and never by a mere mention of the name."""
    for container in filter(mapping, items(pod, "spec", "containers")):
        variables = _variables(container)
        words = [expanded(str(word), variables) for word in items(container, "command") + items(container, "args")]
        image = str(container.get("image") or "")
        if not container.get("command"):  # the image's entry point runs, and images are named after it
            words.insert(0, image.partition("@")[0].rpartition("/")[2].partition(":")[0])
        if found := _executable(words):
            scripted = any(re.search(r"\bETCD_\w+=", word) for word in words)
            return PodComponent(
                component=found[0],
                container=container,
                arguments=found[1],
                environment=None if container.get("envFrom") or scripted else variables,
                version=versions.image_release(image),
                installer=_installer(mapping(pod, "metadata"), image, found[1]),
            )
    return None


def _variables(container: dict[str, Json]) -> dict[str, str]:
    """A value may refer to the variables before it."""
    variables: dict[str, str] = {}
    for item in items(container, "env"):
        value = expanded(str(at(item, "value") or ""), variables)
        unknown = "valueFrom" in mapping(item) or len(value) > _LONGEST_VARIABLE
        variables[str(at(item, "name"))] = UNKNOWN if unknown else value
    return variables


def subjects(node: str, components: list[tuple[str, Document]]) -> list[str]:
    """A subject for each component of a node. A second etcd, such as one for events, is named by its port."""
    ports = [_client_port(document) if name == "etcd" else 0 for name, document in components]
    first = min((port for port in ports if port), default=0)
    return [
        f"{name}/{node}" + (f"/{port}" if port not in (0, first) else "")
        for (name, _), port in zip(components, ports, strict=True)
    ]


def _client_port(document: Document) -> int:
    match = re.search(r":([0-9]{1,5})\b(?![:\]])", str(document.settings.get("listen-client-urls", "")))
    return int(match[1]) if match else 2379


def expanded(word: str, variables: dict[str, str]) -> str:
    """A word of a command with each `$(NAME)` filled in, as the kubelet does it."""
    return _REFERENCE.sub(lambda match: variables.get(match[1], match[0]) if match[1] else "$", word)


def _executable(words: list[str]) -> tuple[str, list[str]] | None:
    names = [PurePosixPath(word).name if not word.startswith("-") else word for word in words]
    if not names:
        return None
    if names[0] in _SHELLS and len(words) > 2 and re.fullmatch(r"-[a-z]*c", words[1]):
        return _in_script(words[2])
    wrapped = names[0] in ("go-runner", "kube-log-runner", "hyperkube")
    for index, name in enumerate(names if wrapped else names[:1]):
        if name in POD_COMPONENTS and name not in names[index + 1 : index + 2]:
            return name, words[index + 1 :]
    if names[0] in POD_COMPONENTS:  # the image's name, and then the same executable in `args`
        return names[0], words[2:]
    return None


def _in_script(script: str) -> tuple[str, list[str]] | None:
    for program, *arguments in commands(script):
        if (name := PurePosixPath(program).name) in POD_COMPONENTS:
            return name, arguments
    return None


def _installer(metadata: dict[str, Json], image: str, arguments: list[str]) -> str | None:
    if any(name.startswith("kubeadm.kubernetes.io/") for name in mapping(metadata, "annotations")):
        return "kubeadm"
    if re.search(r"/hardened-(kubernetes|etcd)[:@]", image):
        return "rke2"
    in_kops_folder = any(re.search(r"=/srv/kubernetes/kube-[a-z-]+/", argument) for argument in arguments)
    return "kops" if in_kops_folder and "k8s-app" in mapping(metadata, "labels") else None
