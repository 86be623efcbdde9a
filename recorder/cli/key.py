"""`key`: the signing key's public half, its rotation, and a checkpoint by hand."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.clock import wall_clock
from recorder.setup import Setup
from recorder.store import database
from schemas.errors import CprecError, explained

if TYPE_CHECKING:
    from schemas.checkpoints import Checkpoints


def key(
    context: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="The earlier keys too, for what they signed.")] = False,
    rotate: Annotated[bool, typer.Option("--rotate", help="Make a new key, for which the old one vouches.")] = False,
    checkpoint: Annotated[bool, typer.Option("--checkpoint", help="Print a signed checkpoint instead.")] = False,
    send: Annotated[bool, typer.Option("--send", help="Send that to where `checkpoints` says, too.")] = False,
    form: options.Format = "table",
) -> None:
    """Print the public half of the signing key, as PEM.

    The key is made on first use.

    Examples:
        cprec key > recorder.pem
    """
    from recorder.evidence import signing, trust

    setup = options.setup_of(context)
    if checkpoint or send:
        if every or rotate:
            raise CprecError("--checkpoint and --send do not go with --all or --rotate. Run them one after the other.")
        _checkpoint(setup, send)
        return
    signer = signing.rotate(setup) if rotate else signing.signer(setup, terminal.tell)
    own = signer.signatory.key
    if rotate:
        terminal.tell(f"The new key is {trust.key_id(own)}, and the old one vouches for it. `--all` prints both.")
    if (path := signing.key_file(setup)).stat().st_mode & 0o006:
        terminal.warn(f"any user can read or change {path}. Run `chmod 600` on it, and consider --rotate.")
    keys = [own, *reversed(signer.earlier)] if every else [own]
    if form == "json":
        formats.print_json([{"id": trust.key_id(k), "current": k == own, "pem": trust.pem(k)} for k in keys])
    else:
        print("".join(map(trust.pem, keys)), end="")


def _checkpoint(setup: Setup, send: bool) -> None:
    from recorder.evidence import signing
    from recorder.evidence.checkpoints import signed

    config, now = setup.config.checkpoints, wall_clock()
    if send and config is None:
        raise CprecError("--send has nowhere to send it. Add `checkpoints` to the config.")
    with database.readable(setup.database) as db:
        taken = signed.take(db, now)
    if not taken.heads:
        raise CprecError(f"{setup.database}: nothing is recorded in it yet. Run `cprec snapshot`.")
    line = signed.line(taken, signing.signer(setup, terminal.tell))
    print(line.decode(), end="")
    if send and config:
        _send(setup, config, line, now)


def _send(setup: Setup, config: "Checkpoints", line: bytes, now: int) -> None:
    from collectors.posting import DeliveryError, Line
    from recorder.evidence.checkpoints.destinations import destinations
    from schemas.alerts import milliseconds

    errors = []
    for name, deliver in destinations(config, setup.base).items():
        try:
            Line().run(partial(deliver, line, now), milliseconds(config.timeout) / 1000)
            terminal.tell(f"The checkpoint has reached its {name}.")
        except DeliveryError as error:
            errors.append(f"the checkpoint did not reach its {name}: {explained(error)}")
    if errors:
        raise CprecError(" ".join(errors))
