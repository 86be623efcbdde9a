"""The sources of an AKS cluster, and the small ones among them."""

from functools import partial

from collectors.clouds.aks import activity, cluster, logs, replies, windows
from collectors.clouds.visit import Source, Sources, Visit
from collectors.deadline import Deadline
from schemas.config import Aks
from schemas.records import Json, Reading

_MAINTENANCE, _DIAGNOSTICS = "aks:maintenance", "aks:diagnostics"
_DESTINATIONS = (
    "workspaceId",
    "storageAccountId",
    "eventHubAuthorizationRuleId",
    "serviceBusRuleId",
    "marketplacePartnerId",
)


def _listed(visit: Visit[Aks], operation: str, deadline: Deadline) -> list[dict[str, Json]]:
    """An item can be on two pages when the list changes between them."""
    trees = {tree["name"]: tree for tree in map(replies.unwrapped, visit.cloud.call(operation, deadline))}
    return [trees[name] for name in sorted(trees)]


def _bindings(operation: str, kind: str, visit: Visit[Aks], deadline: Deadline) -> Reading:
    source = f"aks:{operation}"
    found = (replies.observed(visit, source, kind, tree["name"], tree) for tree in _listed(visit, operation, deadline))
    return Reading(source, "ok", observations=tuple(found))


def _maintenance(visit: Visit[Aks], deadline: Deadline) -> Reading:
    found = []
    for tree in _listed(visit, "maintenance", deadline):
        name = next((name for name in windows.NAMES if name.lower() == tree["name"].lower()), tree["name"])
        slots = ((slot.get("day"), slot.get("hourSlots", [])) for slot in tree.get("timeInWeek", []))
        tree["timeInWeek"] = windows.hours_by_day(slots) or None
        tree["notAllowedTime"] = windows.time_spans(tree.get("notAllowedTime", [])) or None
        found.append(replies.observed(visit, _MAINTENANCE, "maintenance", name, tree))
    return Reading(_MAINTENANCE, "ok", observations=tuple(found))


def _diagnostics(visit: Visit[Aks], deadline: Deadline) -> Reading:
    """Each setting, and what they come to together, which is there even when that is nothing."""
    found, kept, destinations = [], [], []
    for tree in _listed(visit, "diagnostics", deadline):
        for key in ("logs", "metrics"):
            enabled = [entry for entry in tree.get(key, []) if entry.get("enabled")]
            tree[key] = sorted(filter(None, map(_category, enabled)))
            tree[f"{key}RetentionDays"] = {
                _category(entry): days for entry in enabled if (days := _days(entry))
            } or None
        if tree["logs"] and (places := [tree[key] for key in _DESTINATIONS if tree.get(key)]):
            kept += tree["logs"]
            destinations += places
        found.append(replies.observed(visit, _DIAGNOSTICS, "diagnostic-setting", tree["name"], tree))
    union = visit.observed("diagnostics", None, {"logs": logs.expanded(kept), "destinations": destinations})
    return Reading(_DIAGNOSTICS, "ok", observations=(union, *found))


def _category(entry: dict[str, Json]) -> str:
    return str(entry.get("category") or entry.get("categoryGroup") or "")


def _days(entry: dict[str, Json]) -> Json:
    retention = entry.get("retentionPolicy", {})
    return retention.get("enabled") and retention.get("days")


SOURCES = Sources(
    cluster.describe,
    (
        Source(cluster.POOLS, cluster.pools),
        Source(_MAINTENANCE, _maintenance),
        Source("aks:trusted-access", partial(_bindings, "trusted-access", "trusted-access")),
        Source("aks:identity-bindings", partial(_bindings, "identity-bindings", "identity-binding")),
        Source(_DIAGNOSTICS, _diagnostics),
        Source(activity.SOURCE, activity.updates),
    ),
)
