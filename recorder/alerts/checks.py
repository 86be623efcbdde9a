from collections.abc import Iterator

from schemas.alerts import Alerts
from schemas.yamltext import Keys


def alert_mistakes(alerts: Alerts) -> Iterator[tuple[Keys, str]]:
    yield from ()
