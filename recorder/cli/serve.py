"""`serve`: the record in a browser."""

from typing import Annotated

import typer

from recorder.cli import options, terminal
from recorder.store import database


def serve(
    context: typer.Context,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="A loopback address. Port 0 takes a free one.")
    ] = "127.0.0.1:9754",
) -> None:
    """Show the record in a browser.

    It is read-only, and listens on loopback. The link that it prints holds a token, which is new at each start. Ctrl-C
    stops it, and a changed config takes a restart.

    Examples:
        cprec serve --db demo.db
    """
    from recorder.web import server
    from recorder.web.app import application
    from recorder.web.guard import Guard

    setup = options.setup_of(context)
    with database.readable(setup.database):  # so that a missing file is an error here, and not on each page
        pass
    with server.listening(listen) as listener:
        host, port = listener.getsockname()[:2]
        guard = Guard(application(setup, options.globals_of(context).debug), host)
        terminal.tell(f"Serving {setup.database}, read-only. Keep this link to yourself; Ctrl-C stops.")
        server.run(guard, listener, f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={guard.token}")
