"""The SQL views that users query. Their names and columns never change: see docs/reference/sql.md."""

from schemas.stateviews import KEPT, STATE_VIEWS
from schemas.viewparts import (
    LATEST,
    REDACTED,
    SLOTS,
    body,
    config,
    expired,
    expiry,
    field,
    iso,
    of_coverage,
    select,
    taken,
    value,
    view,
)

_D = body("d")
_INCOMPLETE = "('partial', 'failed', 'denied')"  # not imported, since the text of a view must never move
_CLUSTER = {"cluster": "c.name"}


def _fields(document: str, *keys: str) -> dict[str, str]:
    return {key: field(document, key) for key in keys}


_CLUSTERS = view(
    "clusters",
    _CLUSTER
    | {
        "uid": "c.uid",
        "identity": "c.identity",
        "state": "CASE WHEN c.retired THEN 'retired' WHEN c.refused IS NOT NULL THEN 'unconfirmed' ELSE 'active' END",
        "labels": f"coalesce({config('labels')}, '{{}}')",
        "recorded_from": taken("c.first"),
        "recorded_to": taken(LATEST),
        "first_snapshot": f"iif({LATEST} IS NULL, NULL, c.first)",
        "last_snapshot": LATEST,
        "pruned": "c.first > 1",
        "redacted": "EXISTS (SELECT 1 FROM redactions r WHERE r.cluster = c.id)",
    },
    "cluster_index c",
)


def _cluster_events(kind: str, at: str, payload: str, rest: str) -> str:
    told = {
        "at": iso(at),
        "event": f"coalesce({field(payload, 'action')}, {kind})",
        "actor": field(payload, "by"),
        "detail": "coalesce("
        + ", ".join(field(payload, key) for key in ("name", "identity", "reason"))
        + f", 'before @' || {field(payload, 'first')})",
    }
    return select(_CLUSTER | told, f"cluster_index c CROSS JOIN {rest}")


_CLUSTER_EVENTS = "CREATE VIEW cluster_events AS " + "\nUNION ALL ".join(
    (
        _cluster_events(
            "json_extract(e.value, '$[1]')",
            "json_extract(e.value, '$[2]')",
            "json_extract(e.value, '$[4]')",
            "bases b ON b.cluster = c.id CROSS JOIN json_each(b.body, '$.carried') e",
        ),
        _cluster_events(
            "e.type", "e.at", "e.payload", "chain e ON e.cluster = c.id AND e.type IN ('cluster', 'prune', 'redaction')"
        ),
    )
)

_SNAPSHOTS = view(
    "snapshots",
    _CLUSTER
    | {
        "snapshot": "e.snapshot",
        "started": iso(f"e.at - {field('e.payload', 'took')}"),
        "at": iso("e.at"),
        "tag": field("e.payload", "tag"),
        "complete": "NOT EXISTS " + of_coverage("1", "e.snapshot", f"{field(body('cd'), 'outcome')} IN {_INCOMPLETE}"),
        "hash": "lower(hex(e.hash))",
    },
    "cluster_index c CROSS JOIN chain e INDEXED BY chain_by_number ON e.cluster = c.id AND e.type = 'snapshot'",
)

_COVERAGE = view(
    "coverage",
    _CLUSTER
    | {"source": "s.source", **_fields(_D, "outcome", "detail", "cause")}
    | {
        "since": taken("max(v.since, c.first)"),
        "until": taken("v.until"),
        "since_snapshot": "max(v.since, c.first)",
        "until_snapshot": "v.until",
    },
    f"{SLOTS} CROSS JOIN documents d ON d.id = v.document WHERE s.subject = 'coverage' AND s.view = 'meta' AND {KEPT}",
)

_EPISODES = """cluster_index c CROSS JOIN finding_versions f ON f.cluster = c.id
    CROSS JOIN documents d ON d.id = f.document LEFT JOIN documents w ON w.id = f.waiver"""
_ABOUT = _fields(_D, "kind", "severity", "subject", "setting") | {"value": value(_D, "value")}
_WAIVER_ID = "lower(hex(substr({}.hash, 1, 6)))"
_WAIVER = {"waiver": f"nullif({_WAIVER_ID.format('w')}, '')"}
_NOTE = {
    "note": "f.note",
    "reason": f"(SELECT coalesce(json_extract(a.body, '$'), {REDACTED}) FROM documents a WHERE a.id = f.reason)",
}
# GLOB writes fnmatch's [!…] as [^…].
_OWNER = f"""(SELECT json_extract(o.value, '$[1]') FROM json_each({config("owners")}) o
    WHERE {field(_D, "subject")} GLOB replace(json_extract(o.value, '$[0]'), '[!', '[^') ORDER BY o.key LIMIT 1)"""

_FINDINGS = view(
    "findings",
    _CLUSTER
    | {"id": "f.id", "episode": "f.episode"}
    | {"state": f"iif(f.state = 'waived' AND {expired(body('w'))}, 'open', f.state)"}
    | _ABOUT
    | {key: value(_D, key) for key in ("previous", "expected", "declared")}
    | {"default_value": value(_D, "default"), **_fields(_D, "declared_at", "trigger", "message"), "owner": _OWNER}
    | {
        "first_seen": iso("f.first_seen"),
        "last_changed": iso("f.changed"),
        "ended": f"iif(f.state IN ('open', 'waived'), NULL, {iso('f.changed')})",
    }
    | _NOTE
    | _WAIVER,
    f"{_EPISODES} WHERE +f.until IS NULL",
)

_EARLIER = "(SELECT p.state FROM finding_versions p WHERE p.cluster = c.id AND p.id = f.id AND p.until = f.since)"
_FINDING_EVENTS = view(
    "finding_events",
    _CLUSTER
    | {
        "finding": "f.id",
        "episode": "f.episode",
        "at": iso("f.changed"),
        "event": f"""CASE WHEN f.reason IS NOT NULL THEN 'acknowledged'
            WHEN f.state NOT IN ('open', 'waived') THEN f.state
            WHEN {_EARLIER} IS NULL THEN iif(f.changed = f.first_seen, 'opened', 'updated')
            WHEN {_EARLIER} = f.state THEN 'updated' WHEN f.state = 'open' THEN 'reopened' ELSE 'waived' END""",
        "state": "f.state",
    }
    | _ABOUT
    | {"actor": field("e.payload", "by")}
    | _NOTE
    | _WAIVER
    | {"entry": "f.since"},
    f"{_EPISODES} LEFT JOIN chain e ON e.cluster = c.id AND e.seq = f.since",
)

_ENDED = iso("(SELECT x.at FROM chain x WHERE x.cluster = c.id AND x.seq = v.until)")
_WAIVERS = view(
    "waivers",
    _CLUSTER
    | {"waiver": _WAIVER_ID.format("d"), "type": field(_D, "type")}
    | {"state": f"coalesce(n.state, iif({expired(_D)}, 'expired', v.state))"}
    | {key: f"coalesce({field(_D, key)}, '*')" for key in ("kind", "subject", "setting")}
    | {"value": value(_D, "value"), **_fields(_D, "reason", "owner", "ticket", "approver")}
    | {
        "actor": field("e.payload", "by"),
        "expires": expiry(_D),
        "since": f"iif(v.state = 'in-force', coalesce({iso('e.at')}, {taken('c.first')}), NULL)",
        "until": f"iif({expired(_D)}, min({expiry(_D)}, coalesce({_ENDED}, {expiry(_D)})), {_ENDED})",
    },
    """cluster_index c CROSS JOIN waiver_versions v ON v.cluster = c.id CROSS JOIN documents d ON d.id = v.document
    LEFT JOIN waiver_versions n ON n.cluster = c.id AND n.document = v.document AND n.since = v.until
    LEFT JOIN chain e ON e.cluster = c.id AND e.seq = v.since
    WHERE v.state = 'in-force' OR v.state = 'expired' AND NOT EXISTS (SELECT 1 FROM waiver_versions p
        WHERE p.cluster = c.id AND p.document = v.document AND p.until = v.since AND p.state = 'in-force')""",
)

_ALERTS = view(
    "alerts",
    _CLUSTER
    | {"at": iso("e.at"), **_fields("e.payload", "route", "event")}
    | {"finding": "json_extract(j.value, '$[0]')", "episode": "json_extract(j.value, '$[1]')"},
    """cluster_index c CROSS JOIN chain e INDEXED BY chain_of_alerts ON e.cluster = c.id AND e.type = 'alert'
    CROSS JOIN json_each(e.payload, '$.episodes') j""",
)

_AUDITED_WRITES = view(
    "audited_writes",
    _CLUSTER
    | {"at": iso("w.at")}
    | {key: f"w.{key}" for key in ("subject", "verb", "actor", "acting_as")}
    | {"actor_groups": field(_D, "groups")}
    | {key: f"w.{key}" for key in ("operation", "address", "agent", "source")}
    | {"audit_id": field(_D, "id")},
    "cluster_index c CROSS JOIN writes w ON w.cluster = c.id CROSS JOIN documents d ON d.id = w.document",
)

VIEWS: tuple[str, ...] = (
    *(_CLUSTERS, _CLUSTER_EVENTS, _SNAPSHOTS, _COVERAGE, *STATE_VIEWS),
    *(_FINDINGS, _FINDING_EVENTS, _WAIVERS, _ALERTS, _AUDITED_WRITES),
)
