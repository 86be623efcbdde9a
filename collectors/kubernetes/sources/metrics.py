"""api:metrics: the API server's effective feature gates.

/metrics is megabytes, so it is read only when what decides the gates has changed, and once a day.
"""

import re
from datetime import UTC

from collectors.deadline import Deadline
from collectors.kubernetes.objects import unexpected
from collectors.kubernetes.sources.pods import PODS
from collectors.kubernetes.sources.version import VERSION
from collectors.kubernetes.survey import Survey
from schemas import paths, versions
from schemas.errors import SourceError
from schemas.records import FLAGS, OBJECT, PROCESS, Document, Json, Observation, Reading, Unread, component_of

METRICS = "api:metrics"
SUBJECT = "FeatureGates/kube-apiserver"
_DECIDING_FLAGS = ("feature-gates", "emulated-version", "min-compatibility-version")
_GATE_LINE = re.compile(rb"\nkubernetes_feature_enabled\b([^\n]*)")
_GATE = re.compile(rb'\{(?:(?!name=)\w+="[^"]*",)*name="([\w-]+)"(?:,\w+="[^"]*")*,?\} ([01])(?:\s.*)?')
_BUILD = re.compile(rb'\nkubernetes_build_info\{[^}\n]*git_version="([\w.+-]+)"')
_SAMPLE = re.compile(rb"(?:# (?:HELP|TYPE) |[a-z_]+(?:\{.*\})? [-+0-9])")
_MIXED = Reading(
    METRICS,
    "ok",
    "API servers differ in version or feature gates, and any may answer: gates are read once they agree.",
    unread=(Unread(SUBJECT),),
)


def read(survey: Survey, deadline: Deadline) -> Reading:
    servers = _servers(survey)
    if any(server != servers[0] for server in servers):
        return _MIXED
    answering = survey.reading(VERSION)
    if not servers and not answering.observations:
        return Reading(METRICS, "failed", f"needs the API server's version: {answering.detail}", cause=VERSION)
    basis = servers[0] if servers else dict(answering.observations[0].document.facts)
    basis["date"] = survey.options.now.astimezone(UTC).date().isoformat()
    gates, last = (survey.previous(METRICS, SUBJECT, part) for part in (OBJECT, PROCESS))
    if gates and last and _still_holds(last.facts, basis, survey):
        return _observed(gates, last)

    body = survey.api.get("/metrics", deadline)
    if not _SAMPLE.match(body) or not body.endswith(b"\n"):
        raise unexpected("/metrics", "whole Prometheus metrics")
    body = b"\n" + body
    build = _BUILD.search(body)
    minors = {versions.minor(basis["version"]), versions.minor(build[1].decode()) if build else None}
    if len(minors - {None}) > 1:  # an instance that the basis does not describe has answered
        return _MIXED
    settings = gates_in(body)
    if not settings:
        problem = "/metrics lists no kubernetes_feature_enabled. It needs 1.26, and that metric not disabled."
        if gates:
            raise SourceError(problem)
        return Reading(METRICS, "off", problem)
    return _observed(Document(settings=survey.parsing.secrets.redact(settings)), Document(facts=basis))


def gates_in(body: bytes) -> dict[str, Json]:
    """Raises SourceError, since a gate whose line is not understood would pass for removed."""
    gates = [_GATE.fullmatch(line) for line in _GATE_LINE.findall(body)]
    if not all(gates):
        raise unexpected("/metrics", "whole Prometheus metrics")
    return {gate[1].decode(): gate[2] == b"1" for gate in gates if gate}


def _servers(survey: Survey) -> list[dict[str, Json]]:
    """What decides the gates of each API server. One that is unread may still be answering."""
    pods = survey.reading(PODS)
    seen = {(observation.subject, observation.part): observation.document for observation in pods.observations}
    subjects = {subject for subject, _ in seen} | {unread.subject for unread in pods.unread if unread.subject}
    servers = []
    for subject in sorted(subject for subject in subjects if component_of(subject) == "kube-apiserver"):
        flags, process = (
            seen.get((subject, part)) or survey.previous(PODS, subject, part) for part in (FLAGS, PROCESS)
        )
        if flags and process:
            deciding = {
                name: value for name, value in flags.settings.items() if paths.split(name)[0] in _DECIDING_FLAGS
            }
            servers.append({"version": process.facts.get("version"), "flags": deciding})
    if servers and not any(server["version"] for server in servers):
        # Images pinned by digest alone do not tell their version.
        version = survey.reading(VERSION).observations
        return [server | {"version": version[0].document.facts["version"] if version else None} for server in servers]
    return servers


def _still_holds(last: dict[str, Json], basis: dict[str, Json], survey: Survey) -> bool:
    if survey.reading(PODS).outcome == "failed":  # flags that are unknown for now have not changed
        return all(last.get(key) == basis[key] for key in ("version", "date"))
    return last == basis


def _observed(gates: Document, basis: Document) -> Reading:
    parts = ((OBJECT, gates), (PROCESS, basis))
    return Reading(METRICS, "ok", observations=tuple(Observation(SUBJECT, "running", *part) for part in parts))
