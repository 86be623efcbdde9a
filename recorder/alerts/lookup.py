"""Following the outbox's references into the record."""

import sqlite3
from collections.abc import Collection

from recorder.alerts.tickets import Ref, ref
from recorder.store import episodes
from recorder.store.clusters import ClusterRow
from schemas.findings import Episode


def as_of(db: sqlite3.Connection, cluster: ClusterRow, seq: int, wanted: Collection[Ref]) -> dict[Ref, Episode]:
    """What stood at that entry, and the wanted ones that had ended. One that was pruned since is left out."""
    found = {ref(episode): episode for episode in episodes.at_entry(db, cluster, seq)}
    if ended := set(wanted) - found.keys():
        found |= {ref(each): each for each in episodes.at_entry(db, cluster, seq, ended_too=True) if ref(each) in ended}
    return found
