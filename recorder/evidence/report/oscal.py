"""The controls' results as OSCAL assessment results: one result for each cluster."""

import re
import uuid
from collections.abc import Iterable, Iterator

import msgspec

from recorder.evidence.report.model import Assessed, Cluster, Report, Spell
from recorder.look.wording import duration
from recorder.present.text import safe
from schemas.controls.model import Control, Result
from schemas.records import Json
from schemas.state import canonical, digest

OSCAL_VERSION = "1.2.1"
_NAMESPACE = "urn:cprec:oscal"
# OSCAL has only these two states. What does not apply, or is left to a person, gets an observation and no finding.
_STATUS: dict[Result, dict[str, str]] = {
    "held": {"state": "satisfied", "reason": "pass"},
    "breached": {"state": "not-satisfied", "reason": "fail"},
    "unobserved": {"state": "not-satisfied", "reason": "other", "remarks": "It was unobserved for some of the time."},
    "hidden": {"state": "not-satisfied", "reason": "other", "remarks": "The provider hides what would decide it."},
}
_MARKUP = re.compile(r"[\\`*_~^\[\]<>&{}|#!\"]")


def oscal(report: Report) -> bytes:
    results = [_result(report, cluster) for cluster in report.clusters]
    # OSCAL wants another UUID whenever the content differs.
    identity = _uuid([result["uuid"] for result in results])
    plan = {
        "uuid": _uuid(identity, "plan"),
        "title": "Method",
        "description": "\n\n".join(f"{name}: {_text(text)}" for name, text in report.method.items()),
        "rlinks": [{"href": "report.html", "media-type": "text/html"}],
    }
    metadata = {
        "title": "Kubernetes control-plane evidence",
        "last-modified": report.end,
        "version": str(report.version),
        "oscal-version": OSCAL_VERSION,
        "props": _props([("coverage", report.summary.coverage)]),
        "remarks": "\n\n".join(map(_text, [*report.summary.warnings, report.caveat])),
    }
    document = {
        "uuid": identity,
        "metadata": metadata,
        "import-ap": {"href": f"#{plan['uuid']}", "remarks": "There is no separate plan: this points to the method."},
        "results": results,
        "back-matter": {"resources": [plan]},
    }
    return msgspec.json.encode({"assessment-results": document})


def _result(report: Report, cluster: Cluster) -> dict[str, Json]:
    identity = _uuid(cluster.uid, cluster.name, report.start, report.end, cluster.coverage, cluster.controls)
    defined = {control.id: control for control in report.controls}
    item = {
        "uuid": _uuid(identity, "cluster"),
        "description": f"The Kubernetes cluster {_text(cluster.name)}",
        "props": _props([("name", cluster.name), ("identity", cluster.identity), ("state", cluster.state)]),
    }
    observations, findings = [], []
    for assessed in cluster.controls:
        control = defined[assessed.control]
        observations.append(
            _observation(_uuid(identity, "observation", control.id), control, assessed)
            | {"subjects": [{"subject-uuid": item["uuid"], "type": "inventory-item"}]}
            | {"collected": cluster.last_snapshot or report.end}
        )
        if assessed.result in _STATUS:
            findings.append(_finding(_uuid(identity, "finding", control.id), control, assessed, observations[-1]))
    chosen = [{"control-id": assessed.control} for assessed in cluster.controls]
    covered = cluster.coverage
    result = {
        "uuid": identity,
        "title": f"Controls of {_text(cluster.name)}",
        "description": f"Fully observed for {duration(covered.complete)} of {duration(report.milliseconds)}.",
        "start": report.start,
        "end": report.end,
        "props": _props([("coverage", "partial" if covered.uncovered else "complete")]),
        "local-definitions": {"inventory-items": [item]},
        "reviewed-controls": {"control-selections": [{"include-controls": chosen}]},
        "observations": observations,
        "findings": findings,
    }
    return {key: value for key, value in result.items() if value}  # OSCAL allows no empty list


def _observation(identity: str, control: Control, assessed: Assessed) -> dict[str, Json]:
    spent = [(f"{result}-milliseconds", str(length)) for result, length in assessed.milliseconds.items()]
    waivers = dict.fromkeys(("waiver", spell.waiver) for spell in assessed.stretches)
    return {
        "uuid": identity,
        "title": _text(f"{control.id}: {control.title}"),
        "description": "\n".join(f"- {_text(' '.join(_told(spell)))}" for spell in assessed.stretches) or "No time.",
        "props": _props([("control", control.id), ("result", assessed.result), *spent, *waivers]),
        "methods": ["UNKNOWN" if assessed.result == "manual" else "TEST"],
        "types": ["control-objective"],
        "relevant-evidence": [{"href": "control-stretches.csv", "description": "Each stretch of each control."}],
    }


def _told(spell: Spell) -> Iterator[str]:
    yield f"From {spell.start} to {spell.end}: {spell.result}."
    if spell.subjects:
        yield f"Subjects: {', '.join(spell.subjects)}."
    if spell.waiver:
        yield f"Waiver: {spell.waiver}."
    if spell.detail:
        yield spell.detail


def _finding(identity: str, control: Control, assessed: Assessed, observation: dict[str, Json]) -> dict[str, Json]:
    benchmark = [("benchmark", control.benchmark), ("benchmark-version", control.version), ("number", control.number)]
    mapped = [("supports", f"{key} {name}") for key, names in control.mappings.items() for name in names]
    return {
        "uuid": identity,
        "title": observation["title"],
        "description": "; ".join(f"{name} for {duration(time)}" for name, time in assessed.milliseconds.items()),
        "props": _props([("result", assessed.result), *benchmark, *mapped]),
        "target": {"type": "objective-id", "target-id": control.id, "status": _STATUS[assessed.result]},
        "related-observations": [{"observation-uuid": observation["uuid"]}],
    }


def _props(pairs: Iterable[tuple[str, str | None]]) -> list[dict[str, str]]:
    values = ((name, safe(value or "").strip()) for name, value in pairs)
    return [{"name": name, "ns": _NAMESPACE, "value": value} for name, value in values if value]


def _text(text: str) -> str:
    """OSCAL's titles and descriptions are Markdown."""
    return _MARKUP.sub(r"\\\g<0>", safe(text))


def _uuid(*content: object) -> str:
    """From a hash, so that it repeats, but marked as version 4: compliance-trestle follows no link to another."""
    return str(uuid.UUID(bytes=digest(canonical(content))[:16], version=4))
