"""The diagnostic settings of an AKS cluster: each by itself, and the logs that they keep together."""

from collections.abc import Sequence
from dataclasses import replace

from collectors.clouds.aks import logs
from collectors.terraform.clouds.aks_rows import defaulting
from collectors.terraform.clouds.rows import NO_OPINION, Mapped, Row, filled, is_true
from collectors.terraform.resource import Resource
from schemas.objects.documents import holds_unknown
from schemas.records import Json

TYPE = "azurerm_monitor_diagnostic_setting"


def _enabled(blocks: Json) -> list[str]:
    """Only the older `log` has `enabled`, and its state lists the categories that are off too."""
    on = (block for block in blocks if block.get("enabled") is None or is_true(block["enabled"]))
    return [str(name) for block in on if (name := block.get("category") or block.get("category_group"))]


def _blocks(names: Json) -> Json:
    groups = {group.lower() for group in logs.GROUPS}
    return [{"category_group" if name.lower() in groups else "category": name} for name in names or ()]


_LOGS = Row("logs", "enabled_log", ("log",), omitted=[], read=_enabled, write=_blocks)
SETTING = Mapped(
    TYPE,
    "diagnostic-setting",
    (
        _LOGS,
        defaulting("workspaceId", "log_analytics_workspace_id", None),
        defaulting("storageAccountId", "storage_account_id", None),
        defaulting("eventHubAuthorizationRuleId", "eventhub_authorization_rule_id", None),
        defaulting("eventHubName", "eventhub_name", None),
        defaulting("marketplacePartnerId", "partner_solution_id", None),
        Row("logAnalyticsDestinationType", "log_analytics_destination_type", read=filled),
    ),
)
# A subset, because Azure Policy often adds a setting of its own.
UNION = Mapped(TYPE, "diagnostics", (replace(_LOGS, write=lambda _: NO_OPINION, match="subset"),))


def together(settings: Sequence[Resource]) -> tuple[Resource, Mapped] | None:
    """The setting that asks for audit logs, with a row that gives the logs of them all.

    Code that asks for none says nothing of the whole, or it would vouch for the loss of an audit log kept elsewhere.
    """
    kept = [(resource, logs.expanded(_known_logs(resource))) for resource in settings]
    auditing = next((resource for resource, names in kept if not set(names).isdisjoint(logs.AUDIT)), None)
    union = sorted({name for _, names in kept for name in names})
    return (auditing, replace(UNION, rows=[replace(UNION.rows[0], read=lambda _: union)])) if auditing else None


def _known_logs(resource: Resource) -> list[str]:
    found = (resource.get(path) for path in (_LOGS.attribute, *_LOGS.older))
    blocks = next((each for each in found if isinstance(each, list) and each), [])
    return _enabled(block for block in blocks if isinstance(block, dict) and not holds_unknown(block))
