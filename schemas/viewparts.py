"""The pieces of SQL that the views are made of. In each, `c` is a row of `cluster_index` and `s` one of `slots`.

They are part of the stored format. SQLite parses every view when it opens the file, so newer syntax such as `->>`
would lock older programs out of all of it. CROSS JOIN fixes the order of the loops, and with it the indexes.
"""

REDACTED = "'(redacted)'"
UNKNOWN = "'(unknown)'"
SLOTS = "cluster_index c CROSS JOIN slots s ON s.cluster = c.id CROSS JOIN versions v ON v.slot = s.id"
LATEST = """(SELECT max(l.snapshot) FROM chain l INDEXED BY chain_by_number
    WHERE l.cluster = c.id AND l.type = 'snapshot')"""


def iso(milliseconds: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', ({milliseconds}) / 1000.0, 'unixepoch')"


def snapshot(alias: str, number: str, word: str = "ON") -> str:
    """To follow JOIN or, with WHERE, FROM."""
    return (
        f"chain {alias} INDEXED BY chain_by_number"
        f" {word} {alias}.cluster = c.id AND {alias}.type = 'snapshot' AND {alias}.snapshot = {number}"
    )


def taken(number: str, started: bool = False) -> str:
    """When a snapshot's reads ended, or began. Of a pruned one too, where the rest of the record names it."""
    kept, pruned = ("t.at - json_extract(t.payload, '$.took')", "started") if started else ("t.at", "at")
    return iso(
        f"""coalesce((SELECT {kept} FROM {snapshot("t", number, "WHERE")}),
        (SELECT t.{pruned} FROM landmarks t WHERE t.cluster = c.id AND t.snapshot = {number}))"""
    )


def body(alias: str) -> str:
    """Of a row of `documents` or, once that is erased, the outline that its redaction left."""
    return f"coalesce({alias}.body, (SELECT r.outline FROM redactions r WHERE r.hash = {alias}.hash))"


def field(document: str, key: str) -> str:
    return f"json_extract({document}, '$.{key}')"


def value(document: str, key: str) -> str:
    """As `member` gives one."""
    kind = f"json_type({document}, '$.{key}')"
    return f"iif({kind} IN ('true', 'false'), {kind}, {field(document, key)})"


def member(alias: str) -> str:
    """The value of a row of json_each. Booleans are words, or they could not be told from the numbers 0 and 1."""
    return f"iif({alias}.type IN ('true', 'false'), {alias}.type, {alias}.value)"


def settings(alias: str) -> str:
    """A document's settings as one object, with those that are set to something that cannot be known."""
    known = f"coalesce({field(f'{alias}.body', 'settings')}, '{{}}')"
    unknown = f"(SELECT json_group_object(u.value, {UNKNOWN}) FROM json_each({alias}.body, '$.unknown') u)"
    return f"""iif(instr({alias}.body, '"unknown":['), json_patch({known}, {unknown}), {known})"""


def in_force(alias: str, slot: str, number: str) -> str:
    """The condition that a row of `versions` is the slot's at a snapshot."""
    return f"""{alias}.slot = {slot} AND ({alias}.until IS NULL OR {alias}.until > {number})
        AND {alias}.since = (SELECT max(m.since) FROM versions m WHERE m.slot = {slot} AND m.since <= {number})"""


def of_coverage(expression: str, number: str, which: str = "cs.source = s.source") -> str:
    """Something of the coverage `cd` that the slot's source had at a snapshot."""
    return f"""(SELECT {expression} FROM slots cs CROSS JOIN versions cv ON {in_force("cv", "cs.id", number)}
        CROSS JOIN documents cd ON cd.id = cv.document
        WHERE cs.cluster = c.id AND cs.subject = 'coverage' AND cs.view = 'meta' AND cs.part = '' AND {which})"""


def last_read(number: str) -> str:
    """The last snapshot, up to that one, that really read the slot."""
    stale = f"""(SELECT json_extract(e.value, '$[3]') FROM json_each({body("cd")}, '$.stale') e
        WHERE json_extract(e.value, '$[0]') = s.subject AND json_extract(e.value, '$[1]') = s.view
        AND json_extract(e.value, '$[2]') = s.part)"""
    read = of_coverage(f"coalesce({stale}, {field(body('cd'), 'last_read')})", number)
    return f"coalesce({read}, {number})"


def expiry(waiver: str) -> str:
    """A waiver's last instant. A date lasts through the end of that day."""
    until = field(waiver, "until")
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', iif(length({until}) = 10, {until} || 'T23:59:59.999', {until}))"


def expired(waiver: str) -> str:
    return f"{expiry(waiver)} < strftime('%Y-%m-%dT%H:%M:%fZ', 'now')"


def config(key: str) -> str:
    """From the cluster's entry in the config, as it last was."""
    return f"""(SELECT {field("kd.body", key)} FROM slots ks
        CROSS JOIN versions kv ON kv.slot = ks.id AND +kv.until IS NULL CROSS JOIN documents kd ON kd.id = kv.document
        WHERE ks.cluster = c.id AND ks.subject = 'config' AND ks.view = 'meta')"""


def view(name: str, columns: dict[str, str], rest: str) -> str:
    return f"CREATE VIEW {name} AS {select(columns, rest)}"


def select(columns: dict[str, str], rest: str) -> str:
    listed = ",\n    ".join(f'{expression} AS "{column}"' for column, expression in columns.items())
    return f"SELECT\n    {listed}\nFROM {rest}"
