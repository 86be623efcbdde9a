"""`verify`: checking that a bundle, or the record, is whole."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.cli.verdicts import Outcome, of_bundle, of_database
from recorder.store import database
from recorder.store import verify as checks
from schemas.errors import CprecError
from schemas.wording import counted

if TYPE_CHECKING:
    from recorder.evidence.checkpoints.comparing import Comparison
    from recorder.evidence.checkpoints.signed import Found

_LISTED = 20
_SQLITE = b"SQLite format 3\0"
_NO_KEY = (
    "No --key was given. A key inside {0} proves nothing about its signer: anyone can alter {0} and sign it anew. "
    "Get the public key from the recorder's owner, and give it with --key."
)


def verify(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A bundle or a database; by default, the configured database.")
    ] = None,
    keys: Annotated[
        list[Path] | None, typer.Option("--key", metavar="FILE", help="The signer's public key, as PEM.")
    ] = None,
    checkpoints: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Signed checkpoints, or a folder of them.")
    ] = None,
    form: options.Format = "table",
) -> None:
    """Check a bundle or a database.

    It checks every document, hash chain and index, and exits with 1 if anything is wrong.

    Examples:
        cprec verify
        cprec verify q1.zip --key recorder.pem
    """
    from recorder.evidence import trust
    from recorder.evidence.checkpoints import signed

    path = file or options.setup_of(context).database
    trusted = trust.read_keys(keys or [])
    found = signed.read(checkpoints, trusted) if checkpoints else None
    is_bundle = file is not None and _is_bundle(file, signed_one_expected=bool(keys and not checkpoints))
    outcome = _bundle(path, trusted, found) if is_bundle else _database(path, found)
    if file and outcome.problems and not is_bundle and _start(file) != _SQLITE:
        outcome.problems[:] = ["it is neither a bundle nor a database. If it was one, its start has been destroyed."]
    if keys and not (is_bundle or found):  # or a forged database could pass under the name of a bundle
        outcome.problems.append("it is a database, which has no signature. Give --checkpoints, or leave out --key")
    if not keys and (is_bundle or found):
        outcome.cautions.insert(0, _NO_KEY.format("a bundle" if is_bundle else "a checkpoint"))
    if form == "json":
        shared = {"ok": not outcome.problems, "problems": outcome.problems, "unchecked": outcome.cautions}
        formats.print_json(outcome.data | shared)
    else:
        _print(path, outcome)
    if outcome.problems:
        raise typer.Exit(options.EXIT_FINDINGS)


def _is_bundle(path: Path, signed_one_expected: bool) -> bool:
    if not path.exists():
        raise CprecError(f"{path}: there is no database or bundle here. Check the path.")
    if (start := _start(path)) == _SQLITE:
        return False
    return signed_one_expected or start.startswith(b"PK") or path.suffix == ".zip" or zipfile.is_zipfile(path)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE))


def _bundle(path: Path, trusted: Collection[bytes], found: "Found | None") -> Outcome:
    from recorder.evidence.bundle import checking
    from recorder.evidence.checkpoints import comparing

    wanted = {head.seq for item in (found.checkpoints if found else ()) for head in item.heads}
    with terminal.progress("verifying") as progress:
        verdict = checking.check(path, trusted, wanted, progress)
    outcome = of_bundle(verdict)
    if found and verdict.index and not verdict.problems:
        chains = [item.held for item in verdict.excerpts]
        _add(outcome, found, comparing.with_excerpts(chains, found.checkpoints, verdict.index.end))
    return outcome


def _database(path: Path, found: "Found | None") -> Outcome:
    from recorder.evidence.checkpoints import comparing

    try:
        with terminal.progress("verifying") as progress, database.readable(path) as db:
            verdict = checks.verify(db, progress)
            outcome = of_database(verdict)
            if found and not verdict.problems:
                _add(outcome, found, comparing.with_database(db, found.checkpoints))
    except database.DamagedError as error:
        return of_database(checks.Verdict(problems=[str(error)]))
    if verdict.recorded_again:
        terminal.warn(
            f"{counted(verdict.recorded_again, 'redacted document')} came back, since a snapshot saw the same "
            "content again. Remove the value where it is set, then run `cprec redact` again."
        )
    return outcome


def _add(outcome: Outcome, found: "Found", comparison: "Comparison") -> None:
    outcome.promise = "borne out by these checkpoints"
    outcome.problems += (*comparison.problems, *found.problems)
    outcome.cautions += comparison.unchecked
    outcome.data |= {"checkpoints": comparison.checkpoints, "confirmed": comparison.confirmed}
    if comparison.confirmed:
        outcome.lines.append((f"Confirmed by {counted(comparison.checkpoints, 'checkpoint')}:", 0))
        outcome.lines += ((text, 4) for text in comparison.confirmed)


def _print(path: Path, outcome: Outcome) -> None:
    if outcome.problems:
        terminal.line(("FAILED", "bold red"), f": {path} is not {outcome.promise}.")
        for problem in outcome.problems[:_LISTED]:
            terminal.line(problem, indent=4)
        if len(outcome.problems) > _LISTED:
            terminal.line(f"and {len(outcome.problems) - _LISTED} more, which --format json lists", indent=4)
        return
    terminal.line(outcome.word, f": {outcome.summary}.")
    for text, indent in outcome.lines:
        terminal.line(text, indent=indent)
    if outcome.cautions:
        terminal.line(("Not checked", "bold yellow"), ":")
    for text in outcome.cautions:
        terminal.line(text, indent=4)
