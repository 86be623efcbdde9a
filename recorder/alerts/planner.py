"""Comparing the record with what each route was told. It goes by levels, so no crash or other writer makes it miss."""

import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from logging import WARNING

from msgspec.structs import replace

from recorder.alerts import lookup, tickets
from recorder.alerts.outbox import Notice, Outbox
from recorder.alerts.rollout import is_rolling
from recorder.alerts.routing import Judge, gathering
from recorder.alerts.tickets import Step, Ticket
from recorder.daemon.logs import log
from recorder.setup import Setup
from recorder.store import clusters, database, snapshots
from recorder.store.clusters import ClusterRow
from schemas.alerts import Route
from schemas.errors import CprecError
from schemas.findings import Episode, weight
from schemas.wording import counted

_BURST = 10  # the tickets that a wave opens one by one, before the rest go into a summary
_HOUR = 3_600_000


class Planner:
    def __init__(self, outbox: Outbox, clock: Callable[[], int]) -> None:
        self._outbox, self._clock = outbox, clock
        self._setup: Setup | None = None
        self._since: dict[str, int] = {}
        self._heads: dict[str, int] = {}
        self._waves: dict[tuple[str, str], list[int]] = defaultdict(list)  # by route and wave: when it opened tickets

    def plan(self, setup: Setup) -> None:
        routes = setup.config.alerts.routes
        with self._outbox.opened() as box:
            if dropped := box.keep_routes([route.label for route in routes], self._clock()):
                log(WARNING, "alerts-dropped", f"dropped {counted(dropped, 'alert')} for routes that were removed")
            for route in routes:
                box.bring_forward(route.label, gathering(route).due(self._clock()))
            since, ticketed = box.routes(), box.clusters()
        if setup is not self._setup or since != self._since:
            self._setup, self._since, self._heads = setup, since, {}
        if not routes or not setup.database.exists():
            return
        with database.readable(setup.database) as db:
            rows = {row.uid: row for row in clusters.every(db)}
            errors = []
            for row in rows.values():
                try:
                    if self._heads.get(row.uid) != row.head:
                        self._look_at(db, row, setup)
                        self._heads[row.uid] = row.head
                except (CprecError, sqlite3.DatabaseError) as error:  # damage to one must not silence the rest
                    errors.append(error)
            if errors:
                raise errors[0]
        for uid in ticketed - rows.keys():  # the record was replaced by another
            for route, told in self._told(uid, routes):
                steps = tickets.advance(uid, told, {}, lambda _: "foreign")
                self._post(route, told, steps, uid=uid, name="a cluster that the record no longer has")

    def _told(self, uid: str, routes: Iterable[Route]) -> list[tuple[Route, list[Ticket]]]:
        with self._outbox.opened() as box:
            return [(route, box.tickets(uid, route.label)) for route in routes]

    def _look_at(self, db: sqlite3.Connection, row: ClusterRow, setup: Setup) -> None:
        alerts, last, first = setup.config.alerts, snapshots.latest(db, row.id), snapshots.numbered(db, row.id, 1)
        if last is None:
            return
        told = self._told(row.uid, alerts.routes)
        members = {member for _, own in told for ticket in own for member in ticket.members}
        known = lookup.as_of(db, row, row.head, members)
        standing = [episode for episode in known.values() if episode.state in ("open", "waived")]
        rolling = cache(lambda: is_rolling(db, row.id, last, standing))
        cluster = next((cluster for cluster in setup.config.clusters if cluster.name == row.name), None)
        for route, own in told:
            steps = tickets.advance(row.uid, own, known, Judge(alerts, route, cluster, last.at, rolling))
            begun = max(self._since[route.label], first.at if first else 0)
            self._post(route, own, steps, uid=row.uid, name=row.name, seq=row.head, begun=begun)

    def _post(
        self,
        route: Route,
        told: list[Ticket],
        steps: Iterable[Step],
        *,
        uid: str,
        name: str,
        seq: int = 0,
        begun: int = 0,
    ) -> None:
        """The letters, and the note that they were written, in one transaction."""
        before, now, opened = {ticket.key: ticket for ticket in told}, self._clock(), 0
        changed = [step for step in steps if step.ticket != before.get(step.ticket.key)]
        if not changed:
            return
        with self._outbox.opened() as box:
            for step in sorted(changed, key=lambda step: -weight(step.ticket.severity)):
                ticket, urgent = step.ticket, step.ticket.severity == "critical" and step.ticket.state == "open"
                if step.event == "opened" and (wave := _wave(step.episodes, begun)):
                    ticket = replace(ticket, summarised=not self._has_room(route.label, wave, now))
                elif step.event == "opened":
                    opened += 1
                    ticket = replace(ticket, summarised=opened > _BURST and not urgent)
                elif step.event and urgent:
                    ticket = replace(ticket, summarised=False)
                box.set_ticket(uid, route.label, ticket)
                if step.event or step.episodes:
                    notice = Notice(
                        delivery=secrets.token_hex(16),
                        event=step.event or "updated",
                        joined=step.event is None,
                        key=ticket.key,
                        state=ticket.state or "open",
                        severity=ticket.severity,
                        at=now,
                        cluster=uid,
                        name=name,
                        seq=seq,
                        episodes=(*map(tickets.ref, step.episodes), *step.lost),
                    )
                    if step.event:
                        gathered = route.digest or ticket.summarised
                        box.post(route.label, notice, gathering(route).due if gathered else None)
                    else:
                        box.join(route.label, notice)

    def _has_room(self, route: str, wave: str, now: int) -> bool:
        recent = [at for at in self._waves[route, wave] if abs(now - at) < _HOUR]
        self._waves[route, wave] = [*recent, now][:_BURST]
        return len(recent) < _BURST


def _wave(episodes: Sequence[Episode], begun: int) -> str | None:
    """What comes from a whole estate at once: findings that were there before, and the recorder losing its network."""
    if all(episode.first_seen <= begun for episode in episodes):
        return "old"
    return "blind" if episodes[0].finding.kind == "blind" else None
