"""From what a route was told of a cluster, and what stands now, to what it must hear. No clock, database or network."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from recorder.alerts import causes
from schemas.findings import Episode, FindingState, Severity, weight

Event = Literal["opened", "updated", "resolved"]
Ref = tuple[str, int]  # a finding's id, and its episode's number
# For a route, a finding is not its concern, is held for a rollout, has not lasted yet, or is due.
Standing = Literal["foreign", "held", "young", "due"]


class Ticket(Struct, frozen=True, kw_only=True):
    key: str
    causes: frozenset[str] = frozenset()
    members: frozenset[Ref] = frozenset()
    # As it was last told:
    state: FindingState | None = None
    severity: Severity = "info"
    matters: frozenset[str] = frozenset()
    gists: frozenset[str] = frozenset()
    summarised: bool = False  # it was opened in a summary, and its later events go the same way


class Step(NamedTuple):
    ticket: Ticket  # as it is afterwards; without members, it is over
    event: Event | None
    episodes: Sequence[Episode]  # what the event is about; without one, those that join unannounced
    lost: Sequence[Ref] = ()  # members that the record no longer has


def ref(episode: Episode) -> Ref:
    return episode.id, episode.number


def advance(
    seed: str, told: Sequence[Ticket], known: Mapping[Ref, Episode], judge: Callable[[Episode], Standing]
) -> Iterator[Step]:
    """`known` has all that stands, and how the tickets' other members ended. `seed` is the cluster's lasting id."""
    tickets = {ticket.key: ticket for ticket in told}
    joined = _joined(seed, told, known, judge)
    for key in sorted(tickets.keys() | joined.keys()):
        yield _step(tickets.get(key) or Ticket(key=key), joined.get(key, []), known)


def _joined(
    seed: str, told: Sequence[Ticket], known: Mapping[Ref, Episode], judge: Callable[[Episode], Standing]
) -> dict[str, list[Episode]]:
    by_cause = {cause: ticket.key for ticket in told for cause in ticket.causes}
    members = [(known[member], ticket.key) for ticket in told for member in sorted(ticket.members) if member in known]
    by_place = {causes.place(episode.finding): key for episode, key in members}
    vacated = {
        state: {causes.place(episode.finding): key for episode, key in members if episode.state == state}
        for state in ("superseded", "resolved")
    }
    taken = {ref(episode) for episode, _ in members}
    joined: dict[str, list[Episode]] = defaultdict(list)
    others: list[tuple[Episode, Standing]] = []
    for episode in known.values():
        if ref(episode) in taken or episode.state not in ("open", "waived"):
            continue
        place, standing = causes.place(episode.finding), judge(episode)
        # A successor waits for nothing, or its ticket would close in between.
        if key := vacated["superseded"].get(place) or (standing != "foreign" and vacated["resolved"].get(place)):
            joined[key].append(episode)
            by_cause.setdefault(causes.cause(episode.finding), key)
        elif episode.state == "open" and standing in ("young", "due"):
            others.append((episode, standing))
    for episode, standing in sorted(others, key=lambda pair: pair[1] != "due"):
        place, cause = causes.place(episode.finding), causes.cause(episode.finding)
        key = by_place.get(place) or by_cause.get(cause) or causes.mark(seed, cause)
        # One that is young goes along with its like, rather than in a message of its own a cycle later.
        if standing == "due" or key in joined:
            joined[key].append(episode)
            by_place.setdefault(place, key)
            by_cause.setdefault(cause, key)
    return joined


def _step(ticket: Ticket, joined: Sequence[Episode], known: Mapping[Ref, Episode]) -> Step:
    episodes = [*(known[member] for member in sorted(ticket.members) if member in known), *joined]
    standing = [episode for episode in episodes if episode.state in ("open", "waived")]
    if not standing:
        return _closed(ticket, episodes, sorted(ticket.members - known.keys()))
    pressing = [episode.finding for episode in standing if episode.state == "open"]
    matters, places = frozenset(map(causes.matter, pressing)), set(map(causes.place, pressing))
    # It is no news when the last node too hands over to a successor that was told already.
    superseded = [episode.finding for episode in episodes if episode.state == "superseded"]
    handed_over = {causes.matter(finding) for finding in superseded if causes.place(finding) in places} - matters
    kept = replace(
        ticket,
        matters=ticket.matters - handed_over,
        members=frozenset(map(ref, standing)),
        causes=ticket.causes | {causes.cause(episode.finding) for episode in joined},
    )
    now = replace(
        kept,
        state="open" if pressing else "waived",
        severity=max((finding.severity for finding in pressing), key=weight, default=ticket.severity),
        matters=matters,
        gists=frozenset(map(causes.gist, pressing)),
    )
    if ticket.state is None:
        return Step(now, "opened", episodes)
    if matters != kept.matters or now.gists - ticket.gists or weight(now.severity) > weight(ticket.severity):
        return Step(now, "updated", episodes)
    return Step(kept, None, [episode for episode in joined if episode.state == "open"])


def _closed(ticket: Ticket, episodes: Sequence[Episode], lost: Sequence[Ref]) -> Step:
    """Resolved only if each matter was seen put right on some node. The other nodes may have gone."""
    put_right = {causes.matter(episode.finding) for episode in episodes if episode.state == "resolved"}
    if not lost and all(causes.matter(episode.finding) in put_right for episode in episodes):
        return Step(replace(ticket, members=frozenset(), state="resolved"), "resolved", episodes)
    return Step(replace(ticket, members=frozenset(), state="superseded"), "updated", episodes, lost)
