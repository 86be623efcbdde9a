"""`export`: a signed bundle of evidence for a period."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.store import database
from schemas import times
from schemas.errors import CprecError
from schemas.wording import counted


def export(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The zip to write.")],
    names: Annotated[list[str] | None, options.cluster_argument("Or --label, or --all.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="The clusters that had it in the period.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every cluster, the retired ones too.")] = False,
    start: options.From = None,
    end: options.To = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    form: options.Format = "table",
) -> None:
    """Write a signed zip of evidence for an auditor.

    It holds the report on a period, and the record behind it.

    Examples:
        cprec export prod --from 2026-01-01 --to 2026-04-01 --output q1.zip
        cprec export --label env=production --output production.zip
    """
    from recorder.evidence import signing, trust
    from recorder.evidence.bundle import scope, writing

    if sum(map(bool, (names, label, every))) != 1:
        raise CprecError("say which clusters to export in one way: by their names, with --label K=V, or with --all.")
    setup, labels = options.setup_of(context), _labels(label or [])
    writing.check_destination(setup, output, force)
    with database.readable(setup.database) as db:
        chosen = scope.resolve(db, names or [], labels, (start, end), wall_clock(), terminal.warn)
        signer = signing.signer(setup, terminal.tell)
        with terminal.progress("exporting") as progress:
            writing.Exporter(db, setup, chosen, signer, progress, terminal.warn).write(output)
    size, key, named = output.stat().st_size, trust.key_id(signer.signatory.key), [row.name for row in chosen.clusters]
    if form == "json":
        period = {"from": times.iso(chosen.start), "to": times.iso(chosen.end)}
        formats.print_json({"file": str(output), "bytes": size, "clusters": named, **period, "key": key})
        return
    terminal.line(f"Exported {counted(len(named), 'cluster')} to {output}, {size / 1e6:.1f} MB")
    terminal.labelled("clusters", ", ".join(named), 4)
    terminal.labelled("period", f"{times.readable(chosen.start)} to {times.readable(chosen.end)}", 4)
    terminal.labelled("key", key, 4)
    terminal.tell("Its reader needs what `cprec key` prints, and should get that by another way than the bundle.")


def _labels(given: Sequence[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise CprecError(f"--label {text!r} is not KEY=VALUE. Write one like env=production.")
        if labels.setdefault(key, value) != value:
            raise CprecError(
                f"--label gives {key!r} two values, and a cluster must have all labels. Export each apart."
            )
    return labels
