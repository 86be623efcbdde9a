"""`daemon`: recording on a schedule."""

import signal

import typer

from recorder.cli import options


def daemon(context: typer.Context) -> None:
    """Record on a schedule, send alerts, and serve metrics.

    It serves /metrics and /healthz. SIGHUP reloads the config, and SIGTERM stops it. Other commands work beside it.

    Examples:
        cprec daemon --config /etc/cprec/cprec.yaml
    """
    early: list[int] = []
    signal.signal(signal.SIGHUP, lambda number, _: early.append(number))
    from recorder.daemon.service import Service

    service = Service(lambda: options.setup_of(context), options.globals_of(context).debug)
    signal.signal(signal.SIGHUP, service.ask_to_reload)
    if early:  # the config may have been read before it was changed
        service.ask_to_reload()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, service.ask_to_stop)
    service.run()
