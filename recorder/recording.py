"""Taking one snapshot of one cluster: collect, compare, store."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import msgspec

from collectors.cluster import Collected, Pass
from collectors.context import Parsing
from collectors.outside import Live, Outside
from recorder.clock import wall_clock
from recorder.compare.advance import advance
from recorder.compare.changes import changes
from recorder.compare.clouds.waiting import waiting
from recorder.compare.findings import assess
from recorder.compare.forecast import forecast, forecast_coverage
from recorder.compare.notes import coverage_notes
from recorder.compare.topology import Topology, upgrades
from recorder.compare.views import Views
from recorder.gaps import gap_note
from recorder.recall import StoredTimeline, recall
from recorder.setup import Setup
from recorder.standing import settle
from recorder.store import clusters, database, episodes, keyfile, snapshots, states, writer
from recorder.store.chain import ClusterEvent
from recorder.store.clusters import ClusterRow
from recorder.store.locks import cluster_lock
from recorder.waivers.matching import Accepted
from recorder.waivers.reading import read_waivers
from schemas import identity, times, waivers
from schemas.config import Cluster, recordable
from schemas.errors import CprecError, FileError
from schemas.findings import Episode, Transition
from schemas.records import Json
from schemas.rules.model import Override, shipped
from schemas.secrets import Fingerprinter
from schemas.state import Coverage, State

COMPARING = "comparing"  # the step in which nothing is asked of the cluster
_writing = threading.Lock()
_SECONDS_IN_LINE = 10


class RetiredError(CprecError):
    pass


@dataclass(frozen=True)
class Recorded:
    cluster: str
    seed: str
    at: int
    views: Views
    changes: int | None  # None on a cluster's first snapshot
    transitions: list[Transition]
    standing: list[Episode]  # open or waived
    accepted: Accepted

    @property
    def open(self) -> list[Episode]:
        return [episode for episode in self.standing if episode.state == "open"]

    @property
    def complete(self) -> bool:
        return all(coverage.complete for coverage in self.views.state.coverage.values())

    def forecast(self, version: str) -> tuple[list[Episode], list[Coverage]]:
        """What an upgrade to that version would add to the findings, and how well that is known."""
        found = [
            Episode(
                id=finding.id(f"{self.seed} at {version}"),
                cluster=self.cluster,
                number=1,
                state="open",
                first_seen=self.at,
                changed=self.at,
                note=None,
                finding=finding,
            )
            for finding in forecast(self.views, version)
            # A waiver was given for the present version, and says nothing of what another does.
            if not self.accepted.excluding(finding)
        ]
        return found, [forecast_coverage(self.views, version)]


@dataclass(frozen=True)
class Recorder:
    setup: Setup
    keep: bool = True  # False: read and compare, but write nothing
    outside: Outside = field(default_factory=Live)
    clock: Callable[[], int] = wall_clock

    def record(self, cluster: Cluster, tag: str | None, progress: Callable[[str], None]) -> Recorded:
        with ExitStack() as stack:
            db = self._open(stack, cluster.name, progress)
            row = clusters.find(db, cluster.name)
            if row and row.retired:
                raise RetiredError(
                    f"{cluster.name} is retired. `cprec cluster resume {cluster.name}` records it again."
                )
            parsing = Parsing(self.setup.catalogue(), keyfile.fingerprinter(self.setup.key_file, self.keep))
            last = Views(_last_state(db, row), parsing.catalogue, shipped())
            started = self.clock()
            collected = Pass(
                cluster=cluster,
                base=self.setup.base,
                cache=self.setup.cache,
                pinned=row.identity if row else None,
                before=last.state,
                now=times.moment(started),
                outside=self.outside,
                parsing=parsing,
                progress=progress,
            ).collect()
            at = self.clock()
            progress(COMPARING)
            now = _next_views(last, collected, cluster)
            if row and (gap := gap_note(db, row.id, cluster, started)):
                now.state.coverage[gap.source] = gap
            accepted, unreadable = self._accepted(cluster.name, at)
            if unreadable:
                now.state.coverage[waivers.SOURCE] = Coverage(waivers.SOURCE, "failed", unreadable)
            standing = episodes.still_open(db, row) if row else []
            overrides = (*cluster.severities, *self.setup.config.severities)
            timeline = StoredTimeline(db, row, last, at)
            if held := waiting(now, last, timeline, times.span(cluster.update_wait) or 0):
                now.state.coverage[held.source] = held
            stood, audited = [episode.finding for episode in standing], None
            if cluster.audit or any(finding.kind == "out-of-band" for finding in stood):
                from recorder.attribution.auditing import read_logs

                progress("reading the audit logs")
                audited = read_logs(db, row, cluster, self.setup, self.outside, now, at, parsing.secrets)
                progress(COMPARING)
                now.state.coverage |= audited.coverage
            past = recall(timeline, now, [finding for finding in stood if finding.kind != "out-of-band"])
            transitions = assess(now, past, overrides, cluster.governs)
            transitions += audited.transitions(stood, overrides) if audited else []
            if self.keep:
                with _turn_to_write(), database.transaction(db):
                    row = row or writer.create_cluster(db, cluster.name, at)
                    _note_identity(db, row, collected, at)
                    writer.add_snapshot(
                        db,
                        row.id,
                        now.state,
                        started=started,
                        at=at,
                        tag=tag,
                        config=_in_force(cluster, overrides, parsing.secrets),
                        rules=now.rules,
                        catalogue=now.catalogue_in_use(),
                        last=last.state if last.state.coverage else None,
                    )
                    if audited:
                        audited.store(db, row, at)
                    why = "the file cannot be read" if unreadable else None
                    writer.set_waivers(db, row.id, at, accepted.entries.values(), note=why)
                    standing, transitions = settle(db, row, cluster.name, standing, transitions, accepted)
                    writer.add_transitions(db, row, at, transitions)
                database.checkpoint(db)
            else:
                standing, transitions = settle(db, row, cluster.name, standing, transitions, accepted)
            seed = row.seed if row else cluster.name
            changed = sum(1 for _ in changes(last, now, "running")) if last.state.coverage else None
            return Recorded(cluster.name, seed, at, now, changed, transitions, standing, accepted)

    def _accepted(self, name: str, at: int) -> tuple[Accepted, str | None]:
        """With what is wrong with the file, if anything is. Then nothing is waived, and the snapshot goes on."""
        try:
            return Accepted((written.entry for written in read_waivers(self.setup.waivers_file)), name, at), None
        except FileError as error:
            return Accepted((), name, at), f"{error} Until then, nothing is waived or excluded."

    def _open(self, stack: ExitStack, name: str, progress: Callable[[str], None]) -> sqlite3.Connection:
        path = self.setup.database
        if not self.keep:
            return stack.enter_context(database.readable(path) if path.exists() else database.scratch())
        db = stack.enter_context(database.writable(path))
        stack.enter_context(cluster_lock(path, name, progress))
        return db


@contextmanager
def _turn_to_write() -> Iterator[None]:
    """SQLite's waiters sleep and poll, which leaves its lock unused. A long wait is left to it, since it says why."""
    taken = _writing.acquire(timeout=_SECONDS_IN_LINE)
    try:
        yield
    finally:
        if taken:
            _writing.release()


def _in_force(cluster: Cluster, overrides: tuple[Override, ...], secrets: Fingerprinter) -> dict[str, Json]:
    """The cluster's config as it is recorded. Owners become pairs, since their order counts and keys are sorted."""
    kept = msgspec.structs.replace(cluster, severities=overrides, declared=recordable(cluster.declared, secrets))
    owners = {"owners": list(cluster.owners.items())} if cluster.owners else {}
    return secrets.redact(msgspec.to_builtins(kept) | owners)


def _last_state(db: sqlite3.Connection, row: ClusterRow | None) -> State:
    last = snapshots.latest(db, row.id) if row else None
    if row is None or last is None:
        return State()
    # A recreated cluster is not a reset: nothing of the one before it is compared.
    return states.load(db, row.id, last.number) if last.number >= row.epoch else State(last.number)


def _next_views(last: Views, collected: Collected, cluster: Cluster) -> Views:
    state = advance(last.state, collected.readings, configz_optional=cluster.kubelet_config == "auto")
    state.upgrades = upgrades(last.topology, Topology(state))
    views = Views(state, last.catalogue, last.rules)
    state.coverage.update({note.source: note for note in coverage_notes(views, collected.patch_folders)})
    return views


def _note_identity(db: sqlite3.Connection, row: ClusterRow, collected: Collected, at: int) -> None:
    if (seen := collected.identity) is None:
        return
    if collected.refused:
        if seen != row.refused:
            writer.append(db, row.id, at, ClusterEvent("refuse", identity=seen))
    elif (pin := identity.merged(row.identity, seen)) != row.identity or identity.rival(seen, row.refused):
        writer.append(db, row.id, at, ClusterEvent("pin", identity=pin))
