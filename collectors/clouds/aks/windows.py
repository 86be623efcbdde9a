"""The one spelling of maintenance windows, whether Azure or code gives them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from schemas.records import Json

DEFAULT, AUTO_UPGRADE, NODE_OS = NAMES = ("default", "aksManagedAutoUpgradeSchedule", "aksManagedNodeOSUpgradeSchedule")


def hours_by_day(slots: Iterable[tuple[Json, Iterable[Json]]]) -> list[Json]:
    days: dict[str, set[int]] = {}
    for day, hours in slots:
        days.setdefault(str(day).capitalize(), set()).update(map(int, hours))
    return [{"day": day, "hourSlots": sorted(hours)} for day, hours in days.items()]


def time_spans(spans: Iterable[dict[str, Json]]) -> list[Json]:
    return [{end: _instant(span.get(end)) for end in ("start", "end")} for span in spans]


def _instant(text: Json) -> Json:
    try:
        moment = datetime.fromisoformat(text)
        return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%SZ}"
    except (TypeError, ValueError, OverflowError):
        return text
