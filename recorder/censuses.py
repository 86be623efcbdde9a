"""Each cluster's count of objects, kept in the cache folder while its state stands. Counting reads every object."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import msgspec

from recorder.store import files, snapshots
from recorder.store.clusters import ClusterRow

_Kept = dict[str, tuple[str, dict[str, int]]]  # by a cluster's UID: what was counted, and the counts


class Censuses:
    def __init__(self, cache: Path) -> None:
        from importlib.metadata import version

        self._path, self._version = cache / "objects.json", version("control-plane-recorder")
        self._kept: _Kept = {}
        self._changed = False
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self._kept = msgspec.json.decode(self._path.read_bytes(), type=_Kept)

    def of(self, db: sqlite3.Connection, cluster: ClusterRow, last: int) -> dict[str, int]:
        state = f"{self._version} {(snapshots.last_root(db, cluster.id) or b'').hex()}"
        if self._kept.get(cluster.uid, ("",))[0] != state:
            from recorder.compare.objects.census import census
            from recorder.forensics.settings import views_at

            self._kept[cluster.uid], self._changed = (state, census(*views_at(db, cluster.id, last))), True
        return self._kept[cluster.uid][1]

    def save(self) -> None:
        if self._changed:
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with files.draft(self._path) as made:
                    made.write_bytes(msgspec.json.encode(self._kept))
                    made.replace(self._path)
