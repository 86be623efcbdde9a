"""Entering deliveries in the chain, each exactly once, although the outbox and the record commit apart."""

import sqlite3
from pathlib import Path

from recorder.alerts.outbox import Letter, Outbox
from recorder.store import clusters, database, snapshots, writer
from recorder.store.chain import AlertSent
from schemas.state import canonical


def enter_deliveries(outbox: Outbox, path: Path, now: int) -> None:
    """The outbox notes each entry's place before the record commits, so after a crash that place tells."""
    with outbox.opened() as box:
        box.settle_joined(now)
        letters = box.letters("delivered")
    if not letters or not path.exists():
        return
    # Without the clusters' locks, which a slow read holds for long: these entries say nothing of a cluster's state.
    with database.writable(path) as db:
        with database.transaction(db):
            ids = {row.uid: row.id for row in clusters.every(db)}
            known = [(ids[each.notice.cluster], each) for each in letters if each.notice.cluster in ids]
            missing = [(cluster, letter) for cluster, letter in known if not _is_entered(db, cluster, letter)]
            placed = [letter._replace(entry=_enter(db, cluster, letter)) for cluster, letter in missing]
            with outbox.opened() as box:
                box.save(placed)
        database.checkpoint(db)
    with outbox.opened() as box:
        box.remove(letters)


def _payload(letter: Letter) -> AlertSent:
    notice = letter.notice
    return AlertSent(letter.route, "joined" if notice.joined else notice.event, notice.episodes)


def _is_entered(db: sqlite3.Connection, cluster: int, letter: Letter) -> bool:
    query = "SELECT 1 FROM chain WHERE cluster = ? AND seq = ? AND type = 'alert' AND payload = ?"
    return db.execute(query, (cluster, letter.entry, canonical(_payload(letter)).decode())).fetchone() is not None


def _enter(db: sqlite3.Connection, cluster: int, letter: Letter) -> int:
    # It bears the time of delivery, unless a decision came in between, which would then seem to be that early too.
    last = snapshots.latest(db, cluster)
    (decided,) = db.execute(
        "SELECT max(at) FROM chain WHERE cluster = ? AND seq > ? AND at > ? AND type != 'alert'",
        (cluster, last.seq if last else 0, last.at if last else 0),
    ).fetchone()
    writer.append(db, cluster, max(letter.ended or 0, decided or 0), _payload(letter))
    return int(db.execute("SELECT head FROM cluster_index WHERE id = ?", (cluster,)).fetchone()[0])
