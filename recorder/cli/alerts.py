"""`alerts`: trying the routes, and seeing to what waits in the outbox."""

import secrets
from typing import TYPE_CHECKING, Annotated

import typer

from recorder.cli import completion, formats, options, terminal
from recorder.clock import wall_clock
from recorder.setup import Setup
from schemas import times
from schemas.alerts import Route
from schemas.errors import CprecError, suggestion
from schemas.records import Json
from schemas.wording import counted

if TYPE_CHECKING:
    from recorder.alerts.outbox import Letter

Routes = Annotated[
    list[str] | None, typer.Argument(metavar="ROUTE", help="By default, all of them.", autocompletion=completion.routes)
]
_KEYS = ("route", "state", "event", "cluster", "key", "severity", "ids", "due", "attempts", "error", "delivery")


def alerts() -> None:
    """Try the alert routes, and see what waits for them.

    Examples:
        cprec alerts test
    """


def test(context: typer.Context, names: Routes = None, form: options.ListFormat = "table") -> None:
    """Send a test message to each route.

    Exits with 1 if one does not take it.

    Examples:
        cprec alerts test tracker
    """
    setup = options.setup_of(context)
    errors = {route.label: _tried(route, setup) for route in _chosen(setup, names)}
    if form == "table":
        terminal.table(("route", "result"), [(name, error or "delivered") for name, error in errors.items()])
    else:
        results = [{"route": name, "delivered": not error, "error": error} for name, error in errors.items()]
        formats.print_rows(form, ("route", "delivered", "error"), results)
    if any(errors.values()):
        raise typer.Exit(options.EXIT_FINDINGS)


def list_(context: typer.Context, form: options.ListFormat = "table") -> None:
    """List the alerts that wait in the outbox, or were refused.

    Examples:
        cprec alerts list --format json
    """
    from recorder.alerts.outbox import Outbox

    outbox, letters = Outbox(options.setup_of(context).database), []
    if outbox.path.exists():
        with outbox.opened() as box:
            letters = box.letters("refused") + box.letters("waiting")
    rows = [_row(letter) for letter in letters]
    if form != "table":
        formats.print_rows(form, _KEYS, rows)
        return
    if not rows:
        terminal.line("Nothing waits in the outbox.")
        return
    keys = ("route", "state", "event", "cluster", "attempts")
    cells = [
        [*(str(row[key]) for key in keys), _when(letter.due), row["ids"][0]]
        for letter, row in zip(letters, rows, strict=True)
    ]
    terminal.table((*keys, "due", "finding"), cells)
    for route, error in dict.fromkeys((letter.route, letter.error) for letter in letters if letter.error):
        terminal.warn(f"{route}: {error}")


def retry(context: typer.Context, names: Routes = None) -> None:
    """Have the daemon send again what a receiver refused.

    Examples:
        cprec alerts retry tracker
    """
    from recorder.alerts.outbox import Outbox

    setup = options.setup_of(context)
    labels, outbox, refused = [route.label for route in _chosen(setup, names)], Outbox(setup.database), []
    if outbox.path.exists():
        with outbox.opened() as box:
            refused = [letter for letter in box.letters("refused") if letter.route in labels]
            box.save(letter._replace(state="waiting", ended=None) for letter in refused)
    terminal.line(f"Put {counted(len(refused), 'refused alert')} back in the outbox.")


def _chosen(setup: Setup, names: list[str] | None) -> list[Route]:
    known = {route.label: route for route in setup.config.alerts.routes}
    if not known:
        raise CprecError(f"{setup.config_file or 'the config'}: it has no route. Add one under `alerts.routes`.")
    for name in names or ():
        if name not in known:
            hint = suggestion(name, known) or f" It has: {', '.join(known)}."
            raise CprecError(f"{setup.config_file}: there is no route called {name!r}.{hint}")
    return [known[name] for name in dict.fromkeys(names or known)]


def _tried(route: Route, setup: Setup) -> str | None:
    from collectors.posting import Line
    from recorder.alerts.addresses import Sender
    from recorder.alerts.messages import Message

    message = Message(
        delivery=secrets.token_hex(16),
        event="test",
        source="recorder",
        at=wall_clock(),
        severity="info",
        headline="[Test] cprec: this route works",
        lines=[f"{options.user_name()} ran `cprec alerts test`. Nothing needs doing."],
    )
    try:
        Sender(route, setup.base).send(message, Line())
    except CprecError as error:
        return str(error)
    return None


def _when(due: int) -> str:
    late = wall_clock() - due
    return f"{times.age(late)} ago" if late >= 0 else f"in {times.age(-late)}"


def _row(letter: "Letter") -> dict[str, Json]:
    notice = letter.notice
    return {
        **{key: getattr(letter, key) for key in ("route", "state", "attempts", "error")},
        **{key: getattr(notice, key) for key in ("event", "key", "severity", "delivery")},
        "cluster": notice.name,
        "ids": [finding_id for finding_id, _ in notice.episodes],
        "due": times.iso(letter.due),
    }
