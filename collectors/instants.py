"""The times in logs and in providers' replies, which are RFC 3339."""

from datetime import datetime, timedelta

from schemas import times
from schemas.loose import text
from schemas.records import Json


def instant(tree: Json, key: str) -> int | None:
    """In milliseconds since 1970. None unless it has an offset, and a year that leaves room to count from it."""
    try:
        stamp = datetime.fromisoformat(text(tree, key) or "")
    except ValueError:
        return None
    if stamp.tzinfo is None or not 1970 < stamp.year < 9999:
        return None
    return (stamp - times.moment(0)) // timedelta(milliseconds=1)
