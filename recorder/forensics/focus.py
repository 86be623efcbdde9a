"""A few subjects of a state, with just what else it takes to work out their values."""

import copy
import sqlite3
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from recorder.compare.baseline import Baseline
from recorder.compare.effective import Settings
from recorder.compare.intended import Intended
from recorder.compare.topology import Topology
from recorder.compare.views import Views
from recorder.store import spans, states
from recorder.store.spans import Choice, Span
from schemas.catalogue.lookup import Catalogue
from schemas.clouds.subjects import PROVIDERS, PUBLISHED, provider_of
from schemas.objects.kinds import KINDS_SUBJECT
from schemas.records import COMPONENTS, CONTROL_PLANE, EXPECTATIONS, PROCESS, View, component_of, node_of
from schemas.rules.model import Rules
from schemas.state import Slot, State

Baselines = dict[tuple[object, ...], Baseline]
SERVERS = (*CONTROL_PLANE, "etcd")
INSTALLER_VIEWS = ("regenerated", "declared")


class _Remembered(Topology):
    """Versions and installers are asked for again and again, in each of a history's many states."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._best: dict[tuple[str, str], list[Slot]] = {}
        self._versions: dict[str, str | None] = {}

    def best_first(self, subject: str, view: str) -> list[Slot]:
        if (subject, view) not in self._best:
            self._best[subject, view] = super().best_first(subject, view)
        return self._best[subject, view]

    def version(self, subject: str) -> str | None:
        if subject not in self._versions:
            self._versions[subject] = super().version(subject)
        return self._versions[subject]


class Focused(Views):
    """Views that list only some subjects, so that the rest of the state is never compared."""

    def __init__(
        self, state: State, catalogue: Catalogue, rules: Rules, baselines: Baselines, focus: Collection[str]
    ) -> None:
        super().__init__(state, catalogue, rules)
        self.topology = _Remembered(state)
        self.intended = Intended(self.topology)
        self._baselines = baselines
        self.focus = focus

    def on(self, focus: Collection[str]) -> "Focused":
        other = copy.copy(self)
        other.focus, other._settings = focus, dict(self._settings)
        return other

    def replace(self, settings: Settings) -> None:
        self._settings[settings.subject, settings.view] = settings

    def subjects(self, view: View, kinds: Iterable[str] | None = None) -> list[str]:
        if view in INSTALLER_VIEWS:
            return [subject for subject in super().subjects(view, kinds) if subject in self.focus]
        named = self.focus if kinds is None else [name for name in self.focus if component_of(name) in kinds]
        return sorted(subject for subject in named if self.state.slots(subject, view))


def matching(subject: str, pattern: str | None) -> bool:
    """A bare kind, such as `kubelet`, stands for all of its subjects."""
    return pattern is None or pattern in (subject, component_of(subject)) or fnmatchcase(subject, pattern)


def names_one(pattern: str | None) -> bool:
    return pattern is not None and "/" in pattern.rstrip("/") and not {"*", "?", "["} & set(pattern)


def is_node(subject: str) -> bool:
    """Whether it comes and goes with a worker."""
    return component_of(subject) in ("Node", "kubelet", "Host", "Permissions")


def is_gate(subject: str, setting: str | None) -> bool:
    return subject.startswith("FeatureGates/") or (setting or "").startswith(("feature-gates.", "featureGates."))


def is_background(slot: Slot, views: Collection[View]) -> bool:
    """Whether the values of other subjects can follow from it: a version, an installer's config, a default."""
    kind, _, name = slot.subject.partition("/")
    if kind in PROVIDERS:
        return name in ("cluster", PUBLISHED) or name.endswith("*")
    if kind in COMPONENTS:
        return not names_one(slot.subject) or (kind in SERVERS and slot.part == PROCESS)
    return kind in ("Cluster", EXPECTATIONS) or (kind == "Host" and "regenerated" in views)


def spans_about(
    db: sqlite3.Connection, cluster: int, first: int, last: int, subject: str, views: Collection[View]
) -> list[Span]:
    """Those of one subject and of its background. It takes no longer for what happened to the others."""
    own = spans.chosen(db, cluster, first, last, [Choice(subject)])
    choices = [Choice(states.RULES_SLOT.subject)]
    if provider := provider_of(subject):
        choices += [Choice("catalogue"), Choice(f"{provider}/")]
    elif component_of(subject) in COMPONENTS:
        choices += [Choice("catalogue"), Choice("Cluster"), Choice(f"kubelet/{node_of(subject)}")]
        choices += [Choice(f"{name}/", PROCESS) for name in SERVERS] + [Choice(f"{name}/*") for name in COMPONENTS]
        choices += [Choice("Host/")] if "regenerated" in views else []
        if "declared" in views:  # code can be for a role, a pool or a pattern
            stated = (name for name, view in spans.subjects(db, cluster) if view == "declared")
            choices += [Choice(f"Node/{node_of(subject)}"), Choice(f"{EXPECTATIONS}/")]
            choices += [Choice(name) for name in stated if matching(subject, name)]
    else:
        choices.append(Choice(KINDS_SUBJECT))
    found = list(dict.fromkeys([*own, *spans.chosen(db, cluster, first, last, choices)]))
    sources = {span.slot.source for span in found}
    return found + spans.chosen(db, cluster, first, last, (Choice("coverage", "", source) for source in sources))
