"""Kill a recording process at random moments: `verify` must pass, and every acknowledged snapshot must be there.

python -m benchmarks.kills [KILLS [SEED]]
"""

import contextlib
import gzip
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import msgspec

from collectors.replay import Take
from recorder.demo import replay
from recorder.recording import Recorder
from recorder.setup import Setup
from recorder.store import clusters, database, snapshots, verify
from schemas.config import Config


class Tally(NamedTuple):
    acknowledged: int
    in_a_write: int  # the kills that were sent once a write had begun, and before it was acknowledged


def _record(folder: Path, takes: list[Take], pipe: Connection) -> None:
    """The demo's real upgrade, over and over, so that each snapshot writes documents and findings."""
    setup, begin = _setup(folder), database.transaction

    def announced(db):  # type: ignore[no-untyped-def]
        pipe.send("writing")
        return begin(db)

    database.transaction = announced
    for take in itertools.cycle(takes):
        done = Recorder(setup, outside=take).record(replay.CLUSTER, None, lambda step: None)
        pipe.send((done.views.state.snapshot, done.at))


def _setup(folder: Path) -> Setup:
    return Setup(Config(catalogue="none"), folder / "cprec.yaml", folder / "history.db")


def _killed(folder: Path, takes: list[Take], rng: random.Random) -> list[object]:
    """What one process said before it died. Writing is a small part of its time, so most kills aim at that."""
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe(duplex=False)
    process = forking.Process(target=_record, args=(folder, rng.sample(takes, len(takes)), theirs))
    process.start()
    theirs.close()
    said: list[object] = []
    writes = rng.choice((0, 1, 1, 2, 2))
    try:
        while said.count("writing") < writes:
            said.append(ours.recv())
        time.sleep(rng.uniform(0, 0.03 if writes else 0.3))
    finally:
        process.kill()
        process.join()
    if process.exitcode != -signal.SIGKILL:
        raise AssertionError(f"the recording process ended by itself, with {process.exitcode}")
    with ours, contextlib.suppress(EOFError):
        while True:
            said.append(ours.recv())
    return said


def kill_repeatedly(folder: Path, kills: int, seed: int, progress: Callable[[int], object] = int) -> Tally:
    rng, path = random.Random(seed), _setup(folder).database
    takes = msgspec.json.decode(gzip.decompress(replay.RECORDING.read_bytes()), type=list[Take])
    shutil.copy(replay.DECLARED, folder)
    acknowledged: dict[int, int] = {}
    in_a_write = 0
    for kill in range(1, kills + 1):
        said = _killed(folder, takes, rng)
        acknowledged.update(item for item in said if isinstance(item, tuple))
        in_a_write += said[-1:] == ["writing"]
        if path.exists() or acknowledged:
            with database.readable(path) as db:
                row = clusters.find(db, replay.CLUSTER.name)
                found = (row and snapshots.numbered(db, row.id, number) for number in acknowledged)
                lost = acknowledged.items() - {(item.number, item.at) for item in found if item}
                if problems := [*(f"@{number} is lost" for number, _ in lost), *verify.verify(db, str).problems]:
                    raise AssertionError(f"after kill {kill} with seed {seed}: {problems}")
        progress(kill)
    return Tally(len(acknowledged), in_a_write)


def main(kills: int = 200, seed: int = 1) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        tally = kill_repeatedly(Path(folder), kills, seed, lambda kill: print(kill, end="\r", file=sys.stderr))
    print(
        f"{kills} kills, {tally.in_a_write} of them during a write. `verify` passed after each, "
        f"and all {tally.acknowledged} acknowledged snapshots are there."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
