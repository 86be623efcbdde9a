"""`verify`: checking that the record is whole."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.store import database
from recorder.store import verify as checks
from schemas.wording import counted


def verify(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="By default, the configured database.")] = None,
    form: options.Format = "table",
) -> None:
    """Check every document, hash chain and index of the database. Exits with 1 if any is wrong.

    Example: cprec verify
    """
    path = file or options.setup_of(context).database
    try:
        with terminal.progress("verifying") as progress, database.readable(path) as db:
            verdict = checks.verify(db, progress)
    except database.DamagedError as error:
        verdict = checks.Verdict(problems=[str(error)])
    if form == "json":
        formats.print_json({"ok": not verdict.problems, **asdict(verdict)})
    elif verdict.problems:
        terminal.line(("FAILED", "bold red"), f": {path} is not as it was recorded.")
        for problem in verdict.problems:
            terminal.line(problem, indent=4)
    else:
        terminal.line(
            ("Verified", "bold green"),
            f": {counted(len(verdict.heads), 'chain')}, {counted(verdict.documents, 'document')}.",
        )
        for head in verdict.heads:
            kept = counted(head.snapshots - head.first_snapshot + 1, "snapshot")
            pruned = f" (pruned before @{head.first_snapshot})" if head.first_snapshot > 1 else ""
            terminal.line(f"{head.cluster}: {kept}{pruned}, with the head")
            terminal.line(head.hash, indent=4)
        if verdict.redacted:
            terminal.line(f"{counted(verdict.redacted, 'document')} redacted, as the chains record.")
    if verdict.recorded_again:
        terminal.warn(
            f"{counted(verdict.recorded_again, 'redacted document')} came back, since a snapshot saw the same "
            "content again. Remove the value where it is set, then run `cprec redact` again."
        )
    if verdict.problems:
        raise typer.Exit(options.EXIT_FINDINGS)
