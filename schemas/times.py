"""Instants, stored as milliseconds since 1970 and written as UTC."""

import re
from datetime import UTC, datetime, timedelta

from schemas.errors import CprecError

FORMS = "ISO 8601 (2026-03-04T03:12:00Z), a date (2026-03-04), '2h ago', 'now', @42 or a snapshot's tag"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_SPAN = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+) ?")
# Python takes any character between a date and a time, and so would read the offset of 2026-03-04+01:00 as 01:00.
_DATE = re.compile(r"[0-9]{4}-?(?:[0-9]{2}-?[0-9]{2}|W[0-9]{2}(?:-?[0-9])?)(?:[Tt ]|$)")
_UNIT_SECONDS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for name in names.split()
}


def moment(at: int) -> datetime:
    return _EPOCH + at * _MILLISECOND


def iso(at: int) -> str:
    return moment(at).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def readable(at: int) -> str:
    return f"{moment(at):%Y-%m-%d %H:%M:%S} UTC"


def age(milliseconds: int) -> str:
    seconds = max(milliseconds // 1000, 0)
    unit = next((unit for unit in "dhm" if seconds >= 2 * _UNIT_SECONDS[unit]), "s")
    return f"{seconds // _UNIT_SECONDS[unit]}{unit}"


def span(text: str) -> float | None:
    """The seconds in `90s`, `1h30m` or `2 days`; None when it is none of those."""
    terms = _SPAN.findall(text)
    if not terms or _SPAN.sub("", text) or any(unit not in _UNIT_SECONDS for _, unit in terms):
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in terms)


def instant(text: str, now: int) -> int | None:
    """The instant that a text names, in UTC unless it has an offset. None when it is not a time."""
    text = text.strip()
    if text.lower() == "now":
        return now
    if text.lower().endswith(" ago"):
        seconds = span(text.lower().removesuffix(" ago"))
        if seconds is not None and seconds * 1000 > now:
            raise CprecError(f"{text!r} is before 1970. Give {FORMS}.")
        return None if seconds is None else now - round(seconds * 1000)
    if not _DATE.match(text):
        return None
    try:
        parsed = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        utc = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return (utc - _EPOCH) // _MILLISECOND
