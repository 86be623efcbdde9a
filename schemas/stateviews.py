"""The views of what was observed: `settings`, `current_settings` and `changes`."""

from schemas.viewparts import (
    LATEST,
    REDACTED,
    SLOTS,
    UNKNOWN,
    body,
    field,
    in_force,
    iso,
    last_read,
    member,
    of_coverage,
    select,
    settings,
    snapshot,
    taken,
    view,
)

_WHERE = {"cluster": "c.name", "subject": "s.subject", "view": "s.view"}
_SEEN_BY = {"source": "s.source", "part": "s.part"}
_OBSERVED = "s.view != 'meta'"
# A prune keeps some older states for later comparisons. They are not history.
KEPT = "(v.until IS NULL OR v.until > c.first)"

# An erased document has each setting that its slot ever had, so that asking for one gives "redacted", not no row.
_ERASED = f"""(SELECT json_group_object(name, {REDACTED}) FROM (SELECT '*' AS name UNION SELECT ej.key
    FROM versions ev CROSS JOIN documents ed ON ed.id = ev.document CROSS JOIN json_each(ed.body, '$.settings') ej
    WHERE ev.slot = s.id))"""
_EACH = f"json_each(iif(d.body IS NULL, {_ERASED}, {settings('d')})) j"


def _of_setting(key: str) -> str:
    return f"(SELECT o.value FROM json_each(d.body, '$.{key}') o WHERE o.key = j.key)"


_VALUE = {
    "setting": "j.key",
    "value": member("j"),
    "type": f"""CASE WHEN d.body IS NULL THEN 'redacted' WHEN j.value = {UNKNOWN} THEN 'unknown'
        WHEN j.type IN ('true', 'false') THEN 'boolean' WHEN j.type IN ('integer', 'real') THEN 'number'
        ELSE j.type END""",
    "origin": f"iif(d.body IS NULL, NULL, coalesce({_of_setting('origins')}, {field('d.body', 'origin')}, 'api'))",
    "location": _of_setting("locations"),
}


def _holds_it(version: str) -> str:
    """Whether the version that this condition picks has the value `j` too."""
    return f"""EXISTS (SELECT 1 FROM versions h CROSS JOIN documents hd ON hd.id = h.document
        CROSS JOIN json_each({settings("hd")}) hj
        WHERE h.slot = s.id AND {version} AND hj.key = j.key AND hj.type = j.type AND hj.value IS j.value)"""


_BEFORE_V = "{0}.since = (SELECT max(m.since) FROM versions m WHERE m.slot = s.id AND m.since < v.since)"
_BEFORE_V += " AND {0}.until = v.since"
# A period runs from the version `v` that brought a value, to the last one `z` in a row that has it.
_PERIODS = f"""{SLOTS} CROSS JOIN documents d ON d.id = v.document CROSS JOIN {_EACH}
    CROSS JOIN versions z ON z.slot = s.id AND z.since = CASE
        WHEN v.since > c.first AND {_holds_it(_BEFORE_V.format("h"))} THEN NULL
        ELSE (SELECT y.since FROM versions y WHERE y.slot = s.id AND y.since >= v.since
            AND NOT {_holds_it("h.since = y.until")} ORDER BY y.since LIMIT 1) END
    WHERE {_OBSERVED} AND {KEPT}"""

_SETTINGS = view(
    "settings",
    _WHERE
    | _VALUE
    | {
        "since": taken("max(v.since, c.first)"),
        "until": taken("z.until"),
        "last_read": taken(last_read(f"coalesce(z.until - 1, {LATEST})")),
        "since_snapshot": "max(v.since, c.first)",
        "until_snapshot": "z.until",
    }
    | _SEEN_BY,
    _PERIODS,
)

# `n` has one row. As a loop, it is worked out once for a document and not for each of its settings.
_CURRENT = view(
    "current_settings",
    _WHERE | _VALUE | {"stale": f"n.value != {LATEST}", "last_read": taken("n.value")} | _SEEN_BY,
    f"""{SLOTS} AND {in_force("v", "s.id", LATEST)} CROSS JOIN documents d ON d.id = v.document
    CROSS JOIN json_each({last_read(LATEST)}) n CROSS JOIN {_EACH} WHERE {_OBSERVED}""",
)

# Between the snapshot `b` and the one before it, the cluster was not recreated.
# Without the plus, SQLite walks that range of snapshots for each version rather than look one up.
_COMPARABLE = f"""{_OBSERVED} AND +b.snapshot > c.first AND d.body IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM chain a INDEXED BY chain_by_number
    CROSS JOIN chain e ON e.cluster = c.id AND e.seq > a.seq AND e.seq < b.seq
    WHERE a.cluster = c.id AND a.type = 'snapshot' AND a.snapshot = b.snapshot - 1
    AND (e.type = 'cluster' AND {field("e.payload", "action")} = 'confirm'
        OR e.type = 'redaction' AND {field("e.payload", "afresh")}))"""
_DIFFERENCES = f"""(SELECT json_group_array(json_array(name, was, now)) FROM (
    SELECT name, max(was) AS was, max(now) AS now FROM (
        SELECT x.key AS name, {member("x")} AS was, NULL AS now FROM json_each({settings("pd")}) x
        UNION ALL SELECT x.key, NULL, {member("x")} FROM json_each({settings("d")}) x
    ) GROUP BY name)
    WHERE was IS NOT now AND was IS NOT {UNKNOWN} AND now IS NOT {UNKNOWN}
    AND (s.view = 'declared' OR (was IS NOT NULL OR {field("pd.body", "complete")} IS NULL)
        AND (now IS NOT NULL OR {field("d.body", "complete")} IS NULL))
    AND (was GLOB 'hmac:*' AND now GLOB 'hmac:*' AND substr(was, 1, 14) != substr(now, 1, 14)) IS NOT TRUE)"""
_WAS, _NOW = "json_extract(j.value, '$[1]')", "json_extract(j.value, '$[2]')"
_OUTCOME = field(body("cd"), "outcome")
_LOOKED = of_coverage(f"iif({_OUTCOME} = 'ok', b.snapshot - 1, {field(body('cd'), 'last_read')})", "b.snapshot - 1")
_NOT_BOOKKEEPING = f"coalesce({field('d.body', 'settings')}, {field('d.body', 'facts.apiVersion')}) IS NOT NULL"


def _nobody_had_it(number: str) -> str:
    """Switching source is no change."""
    return f"""NOT EXISTS (SELECT 1 FROM slots os CROSS JOIN versions ov ON {in_force("ov", "os.id", number)}
        WHERE os.cluster = c.id AND os.subject = s.subject AND os.view = s.view AND os.part = s.part)"""


def _changes(setting: str, change: str, before: str, after: str, read: str, rest: str) -> str:
    told = {"setting": setting, "change": change, "before": before, "after": after}
    when = {"earliest": taken(read, started=True), "latest": iso("b.at"), "snapshot": "b.snapshot"}
    return select(_WHERE | told | when | _SEEN_BY, f"{SLOTS} {rest} AND {_COMPARABLE}")


_DOCUMENT = "CROSS JOIN documents d ON d.id = v.document"
_CHANGES = "CREATE VIEW changes AS " + "\nUNION ALL ".join(
    (
        _changes(
            "json_extract(j.value, '$[0]')",
            f"CASE WHEN {_WAS} IS NULL THEN 'added' WHEN {_NOW} IS NULL THEN 'removed' ELSE 'changed' END",
            _WAS,
            _NOW,
            last_read("b.snapshot - 1"),
            f"""CROSS JOIN versions p ON p.slot = s.id AND {_BEFORE_V.format("p")} CROSS JOIN {snapshot("b", "v.since")}
            {_DOCUMENT} CROSS JOIN documents pd ON pd.id = p.document CROSS JOIN json_each({_DIFFERENCES}) j
            WHERE pd.body IS NOT NULL""",
        ),
        _changes(
            "NULL",
            "'added'",
            "NULL",
            settings("d"),
            _LOOKED,
            f"""CROSS JOIN {snapshot("b", "v.since")} {_DOCUMENT}
            WHERE {_nobody_had_it("b.snapshot - 1")} AND {_LOOKED} IS NOT NULL AND {_NOT_BOOKKEEPING}""",
        ),
        _changes(
            "NULL",
            "'removed'",
            settings("d"),
            "NULL",
            last_read("b.snapshot - 1"),
            f"""CROSS JOIN {snapshot("b", "v.until")} {_DOCUMENT} WHERE {_nobody_had_it("b.snapshot")}
            AND {of_coverage(_OUTCOME, "b.snapshot")} IN ('ok', 'partial') AND {_NOT_BOOKKEEPING}""",
        ),
    )
)

STATE_VIEWS = (_SETTINGS, _CURRENT, _CHANGES)
