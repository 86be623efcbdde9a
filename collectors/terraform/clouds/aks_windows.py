"""The three maintenance windows that azurerm_kubernetes_cluster can hold, each of which is a resource in Azure."""

from collections.abc import Iterator
from dataclasses import replace

from collectors.clouds.aks import windows
from collectors.terraform.clouds.aks_rows import CLUSTER_TYPE, computed, defaulting
from collectors.terraform.clouds.rows import Mapped, Row
from collectors.terraform.resource import Resource
from schemas.records import Json

_SCHEDULE = "maintenanceWindow.schedule."
_BY_FREQUENCY = {
    "daily": {"intervalDays": "interval"},
    "weekly": {"intervalWeeks": "interval", "dayOfWeek": "day_of_week"},
    "absoluteMonthly": {"intervalMonths": "interval", "dayOfMonth": "day_of_month"},
    "relativeMonthly": {"intervalMonths": "interval", "weekIndex": "week_index", "dayOfWeek": "day_of_week"},
}
_BLOCKS = {
    windows.DEFAULT: "maintenance_window",
    windows.AUTO_UPGRADE: "maintenance_window_auto_upgrade",
    windows.NODE_OS: "maintenance_window_node_os",
}


def _dates(spans: Json) -> Json:
    """The provider takes instants, and sends their dates."""
    return [{end: str(span.get(end))[:10] for end in ("start", "end")} for span in spans]


def _instants(spans: Json) -> Json:
    return [{end: f"{date}T00:00:00Z" for end, date in span.items()} for span in spans or ()]


def _scheduled(block: str) -> tuple[Row, ...]:
    return (
        computed("maintenanceWindow.durationHours", f"{block}.0.duration"),
        computed("maintenanceWindow.startTime", f"{block}.0.start_time"),
        defaulting("maintenanceWindow.utcOffset", f"{block}.0.utc_offset", "+00:00"),
        Row("maintenanceWindow.notAllowedDates", f"{block}.0.not_allowed", omitted=[], read=_dates, write=_instants),
        *(
            computed(f"{_SCHEDULE}{frequency}.{setting}", f"{block}.0.{attribute}")
            for frequency, attributes in _BY_FREQUENCY.items()
            for setting, attribute in attributes.items()
        ),
    )


_WEEKLY = (
    Row(
        "timeInWeek",
        "maintenance_window.0.allowed",
        omitted=[],
        read=lambda slots: windows.hours_by_day((slot["day"], slot["hours"]) for slot in slots),
        write=lambda slots: [{"day": slot["day"], "hours": slot["hourSlots"]} for slot in slots or ()],
    ),
    Row("notAllowedTime", "maintenance_window.0.not_allowed", omitted=[], read=windows.time_spans),
)
WINDOWS = {
    name: Mapped(CLUSTER_TYPE, "maintenance", _WEEKLY if name == windows.DEFAULT else _scheduled(block))
    for name, block in _BLOCKS.items()
}


def declared(cluster: Resource) -> Iterator[tuple[str, Mapped]]:
    """Each window that is known to be there, with the rows of its own kind of schedule."""
    for name, block in _BLOCKS.items():
        if isinstance(blocks := cluster.get(block), list) and blocks:
            own = f"{_SCHEDULE}{cluster.text(f'{block}.0.frequency')}.".lower()
            rows = (
                row
                for row in WINDOWS[name].rows
                if not row.setting.startswith(_SCHEDULE) or row.setting.lower().startswith(own)
            )
            yield name, replace(WINDOWS[name], rows=tuple(rows))
