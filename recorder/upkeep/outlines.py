"""What a redaction leaves of a document that queries cannot do without: what it was about, and none of its values.

Settings get no outline. One that stood in for them could not be checked against the hash, so it could forge them.
"""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from recorder.store import documents, waivers
from recorder.store.documents import REDACTED
from recorder.upkeep.leaks import Holder, holds
from schemas.audit import Write
from schemas.findings import Finding
from schemas.records import component_of
from schemas.state import Coverage, canonical
from schemas.waivers import PATTERNS, Exclusion, Waiver

Safe = Callable[[str], str]


def _finding(body: str, safe: Safe) -> Finding:
    was = documents.decode(body, Finding)
    return Finding(
        kind=was.kind,
        subject=safe(was.subject),
        setting=was.setting and safe(was.setting),
        severity=was.severity,
        message="This finding was redacted.",
        value=REDACTED,
        previous=None if was.previous is None else REDACTED,
        expected=None if was.expected is None else REDACTED,
        declared=None if was.declared is None and was.declared_at is None else REDACTED,
        default=None if was.default is None else REDACTED,
        trigger=was.trigger,
        snapshot=was.snapshot,
    )


def _waiver(body: str, safe: Safe) -> Waiver | Exclusion:
    was = waivers.decode(body)
    cluster, kind, subject, setting = (safe(getattr(was, name)) for name in PATTERNS)
    bare = (
        Waiver(value=REDACTED, reason=REDACTED, owner=REDACTED, until=was.until)
        if isinstance(was, Waiver)
        else Exclusion(reason=REDACTED)
    )
    return replace(bare, cluster=cluster, kind=kind, subject=subject, setting=setting)


def _coverage(body: str, safe: Safe) -> Coverage:
    return replace(documents.decode(body, Coverage), detail=REDACTED)


def _write(body: str, safe: Safe) -> Write:
    """That it took place must stay known, or its change would be put down to whoever else wrote."""
    was = documents.decode(body, Write)
    subject = was.subject if safe(was.subject) == was.subject else f"{safe(component_of(was.subject))}/*"
    return Write(id=REDACTED, at=was.at, subject=subject, verb=was.verb, actor=REDACTED)


_OUTLINES: dict[str, Callable[[str, Safe], object]] = {
    "finding": _finding,
    "finding's waiver": _waiver,
    "waiver": _waiver,
    "coverage": _coverage,
    "write": _write,
    "config": lambda body, safe: {},
}


def outline(holder: Holder, texts: Collection[str]) -> str | None:
    def safe(name: str) -> str:
        return REDACTED if holds(canonical(name).decode(), texts) else name

    make = _OUTLINES.get(holder.uses[0].kind)
    return canonical(make(holder.body, safe)).decode() if make else None
