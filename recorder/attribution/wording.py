"""A write, in words."""

from schemas import times
from schemas.audit import Verb, Write

_DID: dict[Verb, str] = {
    "create": "created",
    "update": "updated",
    "patch": "patched",
    "delete": "deleted",
    "deletecollection": "deleted",
}


def did(write: Write, what: str = "it") -> str:
    """Such as "alice patched it at 2026-03-04 03:12:00 UTC"."""
    who = f"{write.actor}, as {write.acting_as}," if write.acting_as else write.actor
    if write.subject.endswith("*"):
        what = f"{'some or all' if write.verb == 'deletecollection' else 'one'} of {write.subject}"
    deed = f"called {write.operation} on" if write.operation else _DID[write.verb]
    return f"{who} {deed} {what} at {times.readable(write.at)}"
