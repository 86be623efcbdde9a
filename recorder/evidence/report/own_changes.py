"""Changes to the recorder itself: whoever narrows what it reads or reports must leave a trace."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Literal

from recorder.evidence.report.model import OwnChange
from recorder.evidence.report.scope import Scope
from recorder.evidence.report.waivers import Term, id_of
from recorder.store import spans
from recorder.store.chain import Prune, Redaction
from schemas import paths, times
from schemas.records import Json
from schemas.waivers import Exclusion
from schemas.wording import counted

# Any other key says what is read, or how.
_AREAS: dict[str, Literal["severities", "config"]] = {
    "severities": "severities",
    **dict.fromkeys(("labels", "owners", "governs", "trusted_actors", "update_wait"), "config"),
}
_ACTIONS = {
    "create": "Recording began",
    "refuse": "Another cluster answered under its name, and was refused",
    "confirm": "The cluster that now has its name was confirmed as its successor",
    "rename": "It was renamed",
    "retire": "It was retired from recording",
    "resume": "Recording was resumed",
}


def own_changes(scope: Scope, terms: Iterable[Term]) -> list[OwnChange]:
    found = (*_life(scope), *_exclusions(terms), *_config(scope), *_schedules(scope), *_rules(scope), *_upkeep(scope))
    start = times.iso(scope.start)
    return sorted((change for change in found if change.at >= start), key=lambda change: change.at)


def _life(scope: Scope) -> Iterator[OwnChange]:
    for at, event in scope.events:
        if event.action in _ACTIONS:
            after = event.name if event.action == "rename" else event.identity if event.action == "confirm" else None
            yield OwnChange(times.iso(at), "cluster", _ACTIONS[event.action], after=after, by=event.by)


def _exclusions(terms: Iterable[Term]) -> Iterator[OwnChange]:
    for term in terms:
        if isinstance(entry := term.entry, Exclusion):
            name = f"Exclusion {id_of(entry)}"
            about = {"kind": entry.kind, "subject": entry.subject, "setting": entry.setting, "reason": entry.reason}
            if term.entered is not None:
                yield OwnChange(times.iso(term.entered), "exclusions", f"{name} was added", None, about, term.by)
            if term.ended is not None:
                why = f": {term.note}" if term.note else ""
                yield OwnChange(times.iso(term.ended), "exclusions", f"{name} was withdrawn{why}", about)


def _config(scope: Scope) -> Iterator[OwnChange]:
    for (earlier, old), (span, new) in pairwise(scope.configs):
        at = times.iso(scope.time(span.since))
        if earlier.erased or span.erased:
            yield OwnChange(at, "config", "The config changed, and a version of it was redacted")
            continue
        for name, before, after in _differences(paths.flatten(old), paths.flatten(new)):
            if name not in ("name", "interval", "cron"):  # a rename and a new schedule have their own entries
                yield OwnChange(at, _AREAS.get(paths.split(name)[0], "reading"), f"`{name}` changed", before, after)


def _schedules(scope: Scope) -> Iterator[OwnChange]:
    """Not from the config alone, which has no schedule in each snapshot that is taken by hand."""
    erased = [span for span, _ in scope.configs if span.erased]
    for old, new in pairwise(scope.schedules):
        if not any(span.since <= new.first <= (span.until or new.first) for span in erased):
            for name, before, after in _differences(asdict(old.schedule), asdict(new.schedule)):
                yield OwnChange(times.iso(scope.time(new.first)), "reading", f"`{name}` changed", before, after)


def _rules(scope: Scope) -> Iterator[OwnChange]:
    """The shipped rules, which change with the recorder's version."""
    held = [(span, _by_name(spans.content(scope.db, span.document, dict[str, Json]))) for span in scope.own("rules")]
    for (_, old), (span, new) in pairwise(held):
        for name, before, after in _differences(old, new):
            yield OwnChange(times.iso(scope.time(span.since)), "rules", f"The built-in {name} changed", before, after)


def _by_name(rules: dict[str, Json]) -> dict[str, Json]:
    """Without their explanations, whose wording decides nothing."""
    named = {f"severity of {kind} findings": rule["severity"] for kind, rule in rules["kinds"].items()}
    for component, traits in rules["traits"].items():
        named |= {f"list of {trait} settings of {component}": names for trait, names in traits.items()}
    for rule in rules["security"]:
        name = f"rule for {', '.join(rule['settings'])} of {', '.join(rule['components'])}"
        told = {key: value for key, value in rule.items() if key not in ("components", "settings", "why")}
        named.setdefault(name, []).append(told)
    return named


def _upkeep(scope: Scope) -> Iterator[OwnChange]:
    for at, prune in scope.entries(Prune):
        yield OwnChange(times.iso(at), "record", f"The history before @{prune.first} was pruned", by=prune.by)
    for at, redaction in scope.entries(Redaction):
        what = f"Redacted {counted(len(redaction.documents), 'document')}: {redaction.reason}"
        yield OwnChange(times.iso(at), "record", what, by=redaction.by)


def _differences(old: dict[str, Json], new: dict[str, Json]) -> Iterator[tuple[str, Json, Json]]:
    names = sorted(old.keys() | new.keys())
    return ((name, old.get(name), new.get(name)) for name in names if old.get(name) != new.get(name))
