"""What one control says of one subject at one snapshot."""

from typing import NamedTuple

from schemas.controls.model import Result

# A setting of the subject, or of one of its relatives. None is the object as a whole.
Place = tuple[str | None, str | None]


class Verdict(NamedTuple):
    """It does not name the subject, so that the nodes of a pool share one."""

    result: Result
    detail: str = ""
    faults: tuple[tuple[Place, ...], ...] = ()  # each cause of a breach, as the places where a waiver would cover it


HELD = Verdict("held")
UNCONCERNED = Verdict("not-applicable", "no subject is concerned")
REDACTED = Verdict("unobserved", "what was recorded has been redacted")
STALE = Verdict("unobserved", "it could not be read")
_WEIGHTS: tuple[Result, ...] = ("not-applicable", "held", "manual", "hidden", "unobserved", "breached")
weight = _WEIGHTS.index
