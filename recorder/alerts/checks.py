"""Mistakes in the `alerts` block that its types cannot show. None quotes a value, since that may be a secret."""

import re
from collections.abc import Iterator

from recorder.configchecks import Mistakes
from recorder.schedule import cron_trigger
from schemas import times
from schemas.alerts import Alerts, Elsewhere, Route, Secret
from schemas.errors import suggestion
from schemas.findings import KINDS
from schemas.yamltext import Keys

_NAME = re.compile(r"\w[\w.-]{0,62}")
_HEADER = re.compile(r"[A-Za-z0-9_-]+")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_YEAR = 366 * 86400


def alert_mistakes(alerts: Alerts) -> Iterator[tuple[Keys, str]]:
    for keys, problem in _mistakes(alerts):
        yield ("alerts", *keys), problem


def _mistakes(alerts: Alerts) -> Mistakes:
    yield from _span_mistakes("after", alerts.after, 0)
    yield from _span_mistakes("rollout_hold", alerts.rollout_hold, 0)
    yield from _span_mistakes("heartbeat_interval", alerts.heartbeat_interval, 1)
    yield from _address_mistakes("heartbeat", alerts.heartbeat, "https?")
    labels = [route.label for route in alerts.routes]
    for index, route in enumerate(alerts.routes):
        yield from ((("routes", index, *keys), problem) for keys, problem in _route_mistakes(route))
        if labels.index(route.label) != index:
            yield ("routes", index), f"two routes are called {route.label!r}. Give each a `name` of its own."


def _route_mistakes(route: Route) -> Mistakes:
    if (route.webhook is None) == (route.apprise is None):
        yield (), "a route needs exactly one of `webhook` and `apprise`."
    if not _NAME.fullmatch(route.label):
        yield ("name",), "`name` takes up to 63 letters, digits, dots, dashes and underscores."
    yield from _address_mistakes("webhook", route.webhook, "https?")
    yield from _address_mistakes("apprise", route.apprise, "[a-z0-9]+")
    for key in ("headers", "ca"):
        if route.apprise and getattr(route, key):
            yield (key,), f"`{key}` goes with `webhook` only. Apprise takes its options in the URL."
    for name, value in route.headers.items():
        if not _HEADER.fullmatch(name):
            yield ("headers", name), "a header's name takes letters, digits and dashes. Write `Name: value`."
        yield from _secret_mistakes(("headers", name), value)
    for index, kind in enumerate(route.kinds):
        if kind not in KINDS:
            yield ("kinds", index), f"`kinds` must be one of {', '.join(KINDS)}.{suggestion(kind, KINDS)}"
    yield from _span_mistakes("after", route.after, 0)
    yield from _span_mistakes("timeout", route.timeout, 0.1)
    if route.digest is not None and times.span(route.digest) is None:
        try:
            cron_trigger(route.digest)
        except ValueError:
            yield ("digest",), '`digest` must be a period such as 1d, or a cron expression such as "0 8 * * 1-5".'
    else:
        yield from _span_mistakes("digest", route.digest, 1)


def _span_mistakes(key: str, text: str | None, least: float) -> Mistakes:
    seconds = 0 if text == "0" else times.span(text or "")
    if text is not None and (seconds is None or not least <= seconds <= _YEAR):
        yield (key,), f"`{key}` must be a length of time from {least:g}s to a year, such as 30s or 10m."


def _address_mistakes(key: str, secret: Secret | None, scheme: str) -> Mistakes:
    if isinstance(secret, str) and not re.match(rf"\s*{scheme}://", secret, re.IGNORECASE):
        example = "slack://…" if key == "apprise" else "https://…"
        yield (key,), f"`{key}` must be a URL such as {example}, or {{file: PATH}} or {{env: NAME}} that holds one."
    yield from _secret_mistakes((key,), secret)


def _secret_mistakes(keys: Keys, secret: Secret | None) -> Mistakes:
    if isinstance(secret, str) and re.search(r"\$\{\w+\}", secret):
        yield keys, f"`{keys[-1]}`: variables are not expanded. Write {{env: NAME}}, which gives the whole value."
    elif isinstance(secret, Elsewhere) and (secret.file is None) == (secret.env is None):
        yield keys, f"`{keys[-1]}` takes exactly one of `file` and `env`."
    elif isinstance(secret, Elsewhere) and not _VARIABLE.fullmatch(secret.env or "a"):
        yield (*keys, "env"), "`env` takes the name of a variable, without a `$`."
