from collections.abc import Iterator

from schemas.config import Cluster
from schemas.yamltext import Keys


def audit_mistakes(cluster: Cluster) -> Iterator[tuple[Keys, str]]:
    yield from ()
