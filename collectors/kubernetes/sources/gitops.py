"""Which recorded objects each Argo CD Application and Flux Kustomization manages. Nothing else of them is kept."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from collectors.deadline import Deadline
from collectors.kubernetes.discovery import list_path
from collectors.kubernetes.objects import get_list
from collectors.kubernetes.survey import Previous, Survey
from schemas.errors import SourceError
from schemas.loose import at, items, text
from schemas.objects import kinds
from schemas.objects.kinds import KindInfo
from schemas.records import OBJECT, Document, Json, Observation, Reading

_Listed = tuple[str, str, str, str]  # group, kind, namespace, name
_THIS_CLUSTER = re.compile(r"https://kubernetes\.default\.svc(?:\.cluster\.local)?(?::443)?/?")
_FLUX_ID = re.compile(r"([^_]*)_(.+)_([^_]*)_([^_]+)")
_PAGE = 100  # each may list thousands of objects


def _argo_is_local(item: Json) -> bool:
    server = text(item, "spec", "destination", "server")
    return bool(_THIS_CLUSTER.fullmatch(server)) if server else at(item, "spec", "destination", "name") == "in-cluster"


def _argo_objects(item: Json) -> Iterator[_Listed]:
    for one in items(item, "status", "resources"):
        # One that requires pruning carries Argo's tracking mark, which anyone can copy, but is not in Git.
        if not at(one, "requiresPruning"):
            group, kind, namespace, name = (text(one, key) or "" for key in ("group", "kind", "namespace", "name"))
            yield group, kind, namespace, name


def _flux_objects(item: Json) -> Iterator[_Listed]:
    for one in items(item, "status", "inventory", "entries"):
        if match := _FLUX_ID.fullmatch(text(one, "id") or ""):
            namespace, name, group, kind = match.groups()
            yield group, kind, namespace, name.replace("__", ":") if group == "rbac.authorization.k8s.io" else name


@dataclass(frozen=True)
class Tool:
    name: str
    resource: kinds.Resource
    is_local: Callable[[Json], bool]
    objects: Callable[[Json], Iterator[_Listed]]

    @property
    def source(self) -> str:
        return f"api:{self.resource.plural}.{self.resource.group}"

    @property
    def label(self) -> str:
        return f"{self.resource.kind}.{self.resource.group}"

    @property
    def marker(self) -> str:
        """The subject which remembers that the source has worked, even if it listed nothing."""
        return f"Inventories/{self.name}"

    def last_version(self, previous: Previous) -> str | None:
        marker = previous(self.source, self.marker, OBJECT)
        return text(marker.facts, "apiVersion") if marker else None


TOOLS = (
    Tool("argocd", kinds.Resource("Application", "argoproj.io", "applications"), _argo_is_local, _argo_objects),
    Tool(
        "flux",
        kinds.Resource("Kustomization", "kustomize.toolkit.fluxcd.io", "kustomizations"),
        lambda item: not at(item, "spec", "kubeConfig"),
        _flux_objects,
    ),
)


def read(survey: Survey, tool: Tool, api_version: str, recorded: dict[str, KindInfo], deadline: Deadline) -> Reading:
    def observed(item: Json) -> Observation | None:
        if not tool.is_local(item):
            return None
        subjects = {_subject(one, recorded) for one in tool.objects(item)}
        subject = f"Inventory/{tool.name}/{text(item, 'metadata', 'namespace')}/{item['metadata']['name']}"
        return Observation(subject, "running", OBJECT, Document(facts={"objects": sorted(filter(None, subjects))}))

    path = list_path(api_version, tool.resource.plural)
    try:
        found = get_list(survey.api, path, tool.resource.kind, deadline, observed, page=_PAGE)
    except SourceError as error:
        if error.outcome != "denied" or tool.last_version(survey.previous):
            raise
        return Reading(tool.source, "off", f"what {tool.name} manages is not known. {error}")
    marker = Observation(tool.marker, "running", OBJECT, Document(facts={"apiVersion": api_version}))
    return Reading(tool.source, "ok", observations=(marker, *found))


def _subject(listed: _Listed, recorded: dict[str, KindInfo]) -> str | None:
    group, kind, namespace, name = listed
    label = kinds.label(f"{group}/v", kind)
    info = recorded.get(label)
    if info is None or not name or (info.namespaced and not namespace):
        return None
    subject = kinds.subject(label, namespace if info.namespaced else None, name)
    return subject if not info.only or subject in info.only else None
