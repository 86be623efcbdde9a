"""`check --format sarif`: SARIF 2.1.0, as GitHub code scanning takes it."""

import re
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from recorder.cli.outcome import Outcome
from recorder.present.findings import values, waiver_text
from recorder.present.text import safe
from recorder.setup import Setup
from schemas.config import located
from schemas.findings import KINDS, Episode, Kind, Severity, weight
from schemas.records import Json
from schemas.rules.model import shipped

MOST_RESULTS = 25_000  # GitHub refuses a run that has more
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# A level, and a score inside the band that GitHub gives the same name.
_RANKS: dict[Severity, tuple[str, str]] = {
    "critical": ("error", "9.5"),
    "high": ("error", "8.0"),
    "medium": ("warning", "5.5"),
    "low": ("note", "2.0"),
    "info": ("note", "0.0"),
}
_TITLES: dict[Kind, str] = {
    "reset": "A customised setting is back at its default",
    "pending": "The next restart changes a setting",
    "at-risk": "The next upgrade changes a setting",
    "default-moved": "A default has moved",
    "drift": "The cluster differs from its code",
    "risky-change": "A change that no code covers weakens security",
    "undeclared": "Nothing declares or manages an object",
    "out-of-band": "Someone outside the trusted actors wrote to it",
    "conflict": "Two declarations disagree",
    "skew": "Peers disagree",
    "blind": "A source cannot be read",
}
_PLACE = re.compile(r"(.*?)(?::([0-9]+))?(?:@[0-9a-f]{7,64}(?:\+dirty)?)?", re.DOTALL)
_IN_A_FOLDER = ("kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml")


def sarif(outcome: Outcome, setup: Setup) -> Json:
    ranked = sorted(outcome.findings, key=lambda item: (item.state != "open", -weight(item.finding.severity)))
    notices = [_notice(error) for error in outcome.errors]
    for cluster, gap in outcome.gaps:
        notices.append(_notice(f"Coverage is incomplete. {cluster}: {gap.source} {gap.outcome}: {gap.detail}"))
    if (left_out := len(ranked) - MOST_RESULTS) > 0:
        notices.append(_notice(f"The {left_out} least severe findings are left out. Check fewer clusters."))
    run = {
        "tool": {
            "driver": {
                "name": "cprec",
                "version": version("control-plane-recorder"),
                "rules": [_rule(kind, outcome) for kind in KINDS],
            }
        },
        "invocations": [
            {"executionSuccessful": not notices, "exitCode": outcome.exit_status, "toolExecutionNotifications": notices}
        ],
        "results": [_result(episode, setup) for episode in ranked[:MOST_RESULTS]],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(kind: Kind, outcome: Outcome) -> Json:
    """GitHub ranks an alert by its rule's score, so that is the score of the worst open finding of the kind."""
    usual = shipped().kinds[kind]
    found = (episode.finding.severity for episode in outcome.open if episode.finding.kind == kind)
    score = _RANKS[max(found, key=weight, default=usual.severity)][1]
    return {
        "id": kind,
        "name": kind.title().replace("-", ""),
        "shortDescription": {"text": _TITLES[kind]},
        "fullDescription": {"text": f"{_TITLES[kind]}. {usual.why}"},
        "help": {
            "text": f"{usual.why} `cprec fix ID` prints the ways out, and `cprec waive ID` accepts it for a time."
        },
        "defaultConfiguration": {"level": _RANKS[usual.severity][0]},
        "properties": {"tags": ["security", "kubernetes"], "security-severity": score},
    }


def _result(episode: Episode, setup: Setup) -> Json:
    finding = episode.finding
    level, score = _RANKS[finding.severity]
    name = " ".join(filter(None, (finding.subject, finding.setting)))
    told = "".join(f" {label.capitalize()}: {text}." for label, text in values(finding))
    text = f"{episode.cluster}: {name} ({finding.severity}). {finding.message}{told} Id: {episode.id}."
    logical = {"name": finding.subject, "fullyQualifiedName": f"{episode.cluster}/{name}", "kind": "resource"}
    own = {"cluster": episode.cluster, "subject": finding.subject, "setting": finding.setting}
    return {
        "ruleId": finding.kind,
        "ruleIndex": KINDS.index(finding.kind),
        "level": level,
        "message": _message(text),
        "locations": [{"physicalLocation": _location(finding.declared_at, setup), "logicalLocations": [logical]}],
        # GitHub tells alerts apart by the second alone, and would otherwise take it from the text of the line.
        "partialFingerprints": {"findingId/v1": episode.id, "primaryLocationLineHash": f"{episode.id}:1"},
        "suppressions": [
            {"kind": "external", "status": "accepted", "justification": safe(waiver_text(waiver))}
            for waiver in ([episode.waiver] if episode.waiver else [])
        ],
        "properties": own | {"severity": finding.severity, "security-severity": score},
    }


def _location(declared_at: str | None, setup: Setup) -> Json:
    place = _PLACE.fullmatch(declared_at or "")
    uri = _uri(setup.base, place[1]) if place and place[1] else None
    line = max(int(place[2] or 1), 1) if place and uri else 1
    config = _uri(setup.base, setup.config_file.name) if setup.config_file else None
    return {"artifactLocation": {"uri": uri or config or "cprec.yaml"}, "region": {"startLine": line}}


def _uri(base: Path, written: str) -> str | None:
    """From the file's Git root, or else from the config's folder. None for what is no file there, such as a command."""
    try:
        path = located(base, written).resolve()
        file = next((item for item in (path, *(path / name for name in _IN_A_FOLDER)) if item.is_file()), None)
        root = next((folder for folder in path.parents if (folder / ".git").exists()), base.resolve())
        return quote(file.relative_to(root).as_posix(), errors="surrogateescape") if file else None
    except (OSError, ValueError):
        return None


def _notice(text: str) -> Json:
    return {"level": "error", "message": _message(text)}


def _message(text: str) -> Json:
    """In a SARIF message, braces mark placeholders and square brackets mark links."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", safe(text)).replace("{", "{{").replace("}", "}}")}
