"""A managed cluster whose logs are read, and the questions that tests ask about them."""

from pathlib import Path

from recorder.store import clusters, database, writes
from tests.support.cli import named
from tests.support.clouds.world import Managed


class Audited(Managed):
    def actors(self, *arguments):
        """Of the changes, by subject."""
        found = {}
        for row in self.data("diff", self.name, *arguments):
            found.setdefault(row["subject"], set()).add(row["actor"])
        return {subject: actors.pop() if len(actors) == 1 else actors for subject, actors in found.items()}

    def writes(self, name=None):
        with database.readable(self.database) as db:
            return [write for write, _ in writes.between(db, clusters.named(db, name or self.name).id, 0, 2**53)]

    def cursors(self):
        with database.readable(self.database) as db:
            return writes.cursors(db, clusters.named(db, self.name).id)

    def out_of_band(self):
        return {subject for subject, _ in named(self.check(), "out-of-band")}

    def caught_up(self, source):
        """Records until the log has been read to its end. Gives the number of snapshots that took."""
        return next(count for count in range(1, 10) if self.coverage()[source]["outcome"] == "ok")

    def stored(self):
        files = filter(Path.is_file, self.folder.glob("history.db*"))
        return b"".join(map(Path.read_bytes, files)).decode(errors="replace")
