"""What people decide: acknowledging and waiving findings, and a cluster's life cycle. Each is an entry in the chain."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from recorder.store import clusters, database, episodes, writer
from recorder.store.chain import Acknowledgement, ClusterEvent
from recorder.store.clusters import ClusterRow
from recorder.store.locks import cluster_lock
from recorder.waivers.matching import Accepted, as_of
from schemas.errors import CprecError, suggestion
from schemas.findings import EVENTS, Episode, Transition
from schemas.waivers import Scope, Waiver

_SHORTEST_PREFIX = 4

_RETIRED = "the cluster was retired"


@dataclass(frozen=True)
class Waived:
    findings: list[Episode]
    added: int  # waivers
    renewed: int


@dataclass(frozen=True)
class Decider:
    path: Path
    user: str
    clock: Callable[[], int]
    progress: Callable[[str], None]

    def acknowledge(self, ids: Sequence[str], reason: str, alike: bool) -> list[Episode]:
        """All of them or none. `alike` adds the findings that a table lists together with each."""
        if not reason.strip():
            raise CprecError("--reason is empty. Say why this is acceptable: it stays in the record.")
        with database.readable(self.path) as db:
            names = {episode.cluster for episode in _events(db, ids, alike, self.clock())}
        with self._writing(*names) as db:
            chosen = [episode for episode in _events(db, ids, alike, self.clock()) if episode.cluster in names]
            for episode in chosen:
                entry = Acknowledgement(episode.id, episode.number, reason, self.user)
                writer.append(db, clusters.named(db, episode.cluster).id, self.clock(), entry)
            return chosen

    def named(self, ids: Sequence[str], alike: bool) -> list[Episode]:
        with database.readable(self.path) as db:
            return _chosen(db, ids, alike, self.clock())

    def matching(self, scope: Scope) -> list[Episode]:
        """The findings that a filter takes in, waived ones too, so that asking again renews their waivers."""
        with database.readable(self.path) as db:
            found = [item for item in _standing(db, self.clock()) if scope.names(item.cluster)]
        if found := [episode for episode in found if scope.takes_in(episode.finding)]:
            return found
        raise CprecError("no open or waived finding matches the filter. `cprec findings --all` lists them.")

    def waive(self, file: Path, waivers: Sequence[Waiver]) -> Waived:
        """Write them into the file, and bring the file into force for the clusters that they name."""
        from recorder.waivers.reading import read_waivers
        from recorder.waivers.writing import add_waivers

        with database.readable(self.path) as db:
            names = [row.name for row in clusters.every(db) if not row.retired]
        names = [name for name in names if any(waiver.names(name) for waiver in waivers)]
        with self._writing(*names) as db:
            edited = add_waivers(file, waivers)
            authors = {waiver.hash: self.user for waiver in (*edited.added, *edited.renewed)}
            entries, covered = [written.entry for written in read_waivers(file)], []
            for name in names:
                row, accepted = clusters.named(db, name), Accepted(entries, name, self.clock())
                writer.set_waivers(db, row.id, accepted.now, accepted.entries.values(), authors=authors)
                standing, events = accepted.settle(episodes.still_open(db, row))
                writer.add_transitions(db, row, accepted.now, events)
                covered += [
                    item for item in standing if any(e.hash in authors for e in accepted.covering(item.finding))
                ]
            return Waived(covered, len(edited.added), len(edited.renewed))

    def confirm(self, name: str) -> str:
        with self._writing(name) as db:
            row = clusters.named(db, name)
            if row.refused is None:
                raise CprecError(
                    f"{name}: no other cluster has answered under this name, so there is none to confirm. "
                    f"Run `cprec snapshot {name}` first."
                )
            self._end_findings(db, row, "the cluster was recreated")
            writer.append(db, row.id, self.clock(), ClusterEvent("confirm", identity=row.refused, by=self.user))
            return row.refused

    def rename(self, name: str, new_name: str) -> None:
        if not new_name or not new_name.isprintable() or new_name != new_name.strip():
            raise CprecError(f"{new_name!r} cannot be a cluster's name. Use printable text without outer spaces.")
        with self._writing(name, new_name) as db:
            row = clusters.named(db, name)
            if clusters.find(db, new_name):
                raise CprecError(f"{new_name} is the name of a recorded cluster. Rename that one first.")
            writer.append(db, row.id, self.clock(), ClusterEvent("rename", name=new_name, by=self.user))

    def set_retired(self, name: str, retired: bool) -> None:
        with self._writing(name) as db:
            row = clusters.named(db, name)
            if bool(row.retired) == retired:
                raise CprecError(f"{name} is {'already' if retired else 'not'} retired, so nothing was changed.")
            if retired:
                self._end_findings(db, row, _RETIRED)
            else:
                self._reopen_findings(db, row)
            writer.append(db, row.id, self.clock(), ClusterEvent("retire" if retired else "resume", by=self.user))

    def _end_findings(self, db: sqlite3.Connection, row: ClusterRow, why: str) -> None:
        """As superseded: nothing showed that they were put right."""
        ended = [Transition(episode.finding, "superseded", why) for episode in episodes.still_open(db, row)]
        writer.add_transitions(db, row, self.clock(), ended)

    def _reopen_findings(self, db: sqlite3.Connection, row: ClusterRow) -> None:
        """No snapshot would find a past event again."""
        last = {episode.id: episode for episode in episodes.at_entry(db, row, row.head, ended_too=True)}
        again = [Transition(episode.finding, "open") for episode in last.values() if episode.note == _RETIRED]
        writer.add_transitions(db, row, self.clock(), again)

    @contextmanager
    def _writing(self, *names: str) -> Iterator[sqlite3.Connection]:
        with database.readable(self.path):  # so that a mistyped path leaves no new file
            pass
        with database.writable(self.path) as db, ExitStack() as locks:
            for name in sorted(set(names)):
                locks.enter_context(cluster_lock(self.path, name, self.progress))
            with database.transaction(db):
                yield db
            database.checkpoint(db)


def _standing(db: sqlite3.Connection, now: int) -> list[Episode]:
    return [as_of(episode, now) for row in clusters.every(db) for episode in episodes.still_open(db, row)]


def _events(db: sqlite3.Connection, ids: Sequence[str], alike: bool, now: int) -> list[Episode]:
    chosen = _chosen(db, ids, alike, now)
    for episode in chosen:
        if (kind := episode.finding.kind) not in EVENTS and not episode.finding.adopted:
            raise CprecError(
                f"{episode.id} is of kind {kind}, which is about the present and resolves when its cause is gone. "
                f"Only these can be acknowledged: {', '.join(EVENTS)}. `cprec waive` accepts any for a time."
            )
    return chosen


def _chosen(db: sqlite3.Connection, ids: Sequence[str], alike: bool, now: int) -> list[Episode]:
    standing = _standing(db, now)
    chosen: dict[str, Episode] = {}
    for wanted in ids:
        matches = [item for item in standing if len(wanted) >= _SHORTEST_PREFIX and item.id.startswith(wanted)]
        if not matches:
            hint = suggestion(wanted, (item.id for item in standing)) or " `cprec findings` lists the open ones."
            raise CprecError(f"no open finding has the id {wanted!r}.{hint}")
        if len(matches) > 1:
            raise CprecError(f"{wanted!r} starts the ids of {len(matches)} findings. Give more of it.")
        chosen[matches[0].id] = matches[0]
        chosen |= {item.id: item for item in standing if alike and item.cause == matches[0].cause}
    return list(chosen.values())
