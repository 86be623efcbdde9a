"""`declared`: what the recorder understands of infrastructure code."""

import secrets
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from recorder.cli import formats, options, terminal
from recorder.configchecks import never_recorded
from recorder.present.text import Span, value_text
from schemas.clouds.subjects import RESOURCE, kind_of, provider_of
from schemas.errors import CprecError
from schemas.records import OBJECT, Json, Observation
from schemas.secrets import Fingerprinter

_NODES = {"role": "  on {} nodes", "pool": "  in the pool {}", "name": "  on the node {}"}


class _Row(NamedTuple):
    subject: str
    setting: str | None  # None for an object that has no settings, such as a bare Namespace
    value: Json
    declared_at: str | None
    cluster: dict[str, str] | None  # of a cloud resource: what the code says of the cluster that it belongs to
    unknown: bool = False  # in JSON and CSV, its value is null
    nodes: dict[str, str] | None = None  # the role, pool or name to which a `*` is narrowed


def declared(
    context: typer.Context,
    entries: Annotated[list[str], typer.Argument(metavar="PATH", help="Files, folders or globs.")],
    kind: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read this kind too, as `kinds` in the config does.")
    ] = None,
    form: options.ListFormat = "table",
) -> None:
    """Show what is understood from infrastructure code.

    It needs no cluster. Exits with 2 if a file cannot be read, and with 3 if one is understood only in part.

    Examples:
        cprec declared infra/kubeadm.yaml manifests/
    """
    from collectors.context import Parsing
    from collectors.iac.collect import read_declared

    for name in kind or ():
        if problem := never_recorded(name):
            raise CprecError(f"--kind: {problem}")
    parsing = Parsing(options.setup_of(context).catalogue(), Fingerprinter(secrets.token_bytes(32)))
    read = read_declared(entries, Path.cwd(), parsing, kinds=kind or ())
    found = [row for reading in read.readings for item in reading.observations for row in _rows(item)]
    found.sort(key=lambda row: (*_heading(row), row.setting or ""))
    if form != "table":
        formats.print_rows(form, _Row._fields, [row._asdict() for row in found])
    for (cluster, subject, nodes), group in groupby(found if form == "table" else (), _heading):
        rows = list(group)
        terminal.line((subject, "bold"), (cluster + nodes, "dim"))
        terminal.table(("", "", ""), [_cells(row) for row in rows], indent=2)
        if silent := sorted(_mapped(subject) - {row.setting or "" for row in rows}):
            terminal.line((f"No opinion on {', '.join(silent)}", "dim"), indent=2)
    for note in read.notes:
        terminal.tell(f"note: {note}")
    for reading in read.readings:
        if reading.detail:
            terminal.tell(f"{'note' if reading.outcome == 'ok' else 'cprec'}: {reading.detail}")
    outcomes = {reading.outcome for reading in read.readings}
    if outcomes != {"ok"}:
        raise typer.Exit(options.EXIT_ERROR if "failed" in outcomes else options.EXIT_INCOMPLETE)
    if not found:
        terminal.tell("note: no setting is declared.")


def _rows(item: Observation) -> list[_Row]:
    document = item.document
    places, at = document.locations, document.facts.get("at")
    is_cloud = item.part.startswith(f"{RESOURCE}@")
    is_object = is_cloud or item.part.startswith(f"{OBJECT}@")
    cluster = _cluster(document.facts) if is_cloud else None
    rows = [_Row(item.subject, name, value, places.get(name, at), cluster) for name, value in document.settings.items()]
    # A kubeadm config is unknown, too, wherever the node decides. Only what is written somewhere is worth a row.
    unknown = [name for name in document.unknown if is_object or name in places]
    rows += [_Row(item.subject, name, None, places.get(name, at), cluster, True) for name in unknown]
    if nodes := document.facts.get("nodes"):
        return [row._replace(nodes=nodes) for row in rows]
    return rows or ([_Row(item.subject, None, None, at, cluster)] if is_object else [])


def _cluster(facts: dict[str, Json]) -> dict[str, str]:
    """Only its address tells a cluster apart where the code leaves its name open."""
    said: dict[str, str] = facts.get("cluster", {})
    return said if "name" in said or "cluster_address" not in facts else said | {"address": facts["cluster_address"]}


def _heading(row: _Row) -> tuple[str, str, str]:
    if row.cluster is None:
        return "", row.subject, "".join(_NODES[key].format(name) for key, name in (row.nodes or {}).items())
    rest = dict(sorted(row.cluster.items()))
    name = rest.pop("name", None) or f"{rest.pop('address', 'a cluster')}, whose name is not known"
    return f"  of {name}" + (f" ({', '.join(rest.values())})" if rest else ""), row.subject, ""


def _mapped(subject: str) -> set[str]:
    """The settings that code can declare for a subject of a managed cluster."""
    from collectors.terraform.clouds.registry import MAPPED

    of_kind = [each for each in MAPPED.get(provider_of(subject) or "", ()) if each.kind == kind_of(subject)]
    return {row.setting for each in of_kind for row in each.rows}


def _cells(row: _Row) -> list[Span]:
    unknown = "unknown" if row.cluster is None else "unknown, so no opinion"
    value: Span = (unknown, "yellow") if row.unknown else value_text(row.value)
    return [row.setting or "exists", value if row.setting else "", (row.declared_at or "", "dim")]
