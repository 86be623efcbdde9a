from collections.abc import Iterable

from collectors.outside import Live, Outside
from schemas.config import Cluster


class Kept:
    def of(self, cluster: Cluster) -> Outside:
        return Live()

    def keep_only(self, clusters: Iterable[Cluster]) -> None: ...
