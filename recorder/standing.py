"""From the episodes that stood and a comparison's transitions to the episodes that stand now."""

import sqlite3
from collections.abc import Sequence

from recorder.store import episodes
from recorder.store.clusters import ClusterRow
from recorder.waivers.matching import Accepted
from schemas.findings import Episode, Transition


def settle(
    db: sqlite3.Connection,
    row: ClusterRow | None,
    name: str,
    standing: Sequence[Episode],
    transitions: Sequence[Transition],
    accepted: Accepted,
) -> tuple[list[Episode], list[Transition]]:
    """What stands after a comparison, which knows nothing of waivers, and the events that lead there."""
    by_id = {episode.id: episode for episode in standing}
    ended, changed = [], set()
    for transition in transitions:
        finding_id = transition.finding.id(row.seed if row else name)
        earlier = by_id.pop(finding_id, None)
        if transition.state != "open":
            ended.append(transition)
            continue
        changed.add(finding_id)
        by_id[finding_id] = Episode(
            id=finding_id,
            cluster=name,
            number=episodes.next_number(db, row.id, finding_id) if row else 1,
            state="open",
            first_seen=earlier.first_seen if earlier else accepted.now,
            changed=accepted.now,
            note=earlier.note if earlier else None,
            finding=transition.finding,
            waiver=earlier.waiver if earlier else None,
        )
    settled, events = accepted.settle(list(by_id.values()), changed)
    return settled, ended + events
