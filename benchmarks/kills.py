"""Kill `cprec daemon` at random moments: `verify` must pass, and every snapshot that it logged must be there.

    python -m benchmarks.kills [KILLS [SEED]]

The daemon is forked, so that its imports are paid for once, and its cluster's replies are the demo's recording.
"""

import gzip
import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

import recorder.daemon.service  # noqa: F401 (before the forks)
from collectors.kept import Kept
from collectors.replay import Take
from recorder.cli.main import main as cprec
from recorder.demo import replay
from recorder.store import clusters, database, snapshots, verify

_WRITING = "writing\n"
_CONFIG = {
    "database": "history.db",
    "catalogue": "none",
    "interval": "0.1s",
    "daemon": {"listen": "off", "log_format": "json"},
    "clusters": [msgspec.to_builtins(replay.CLUSTER)],
}


class Tally(NamedTuple):
    acknowledged: int
    in_a_write: int  # the kills that were sent once a write had begun, and before it was acknowledged


def _daemon(folder: Path, takes: list[Take], log: int) -> None:
    """It sees the demo's real upgrade over and over, so that each snapshot writes documents and findings."""
    begin, turns = database.transaction, itertools.cycle(takes)

    def announced(db):  # type: ignore[no-untyped-def]
        os.write(log, _WRITING.encode())
        return begin(db)

    database.transaction = announced
    Kept.of = lambda *_: next(turns)
    sys.stderr = os.fdopen(log, "w")
    sys.argv = ["cprec", "daemon", "--debug", "--config", str(folder / "cprec.yaml")]
    cprec()


def _killed(folder: Path, takes: list[Take], rng: random.Random) -> list[str]:
    """What one daemon logged before it died. Writing is a small part of its time, so most kills aim at that."""
    ours, theirs = os.pipe()
    arguments = (folder, rng.sample(takes, len(takes)), theirs)
    process = multiprocessing.get_context("fork").Process(target=_daemon, args=arguments)
    process.start()
    os.close(theirs)
    said: list[str] = []
    writes = rng.choice((0, 1, 1, 2, 2))
    with os.fdopen(ours) as log:
        try:
            while said.count(_WRITING) < writes and (line := log.readline()):
                said.append(line)
                if '"level": "error"' in line:
                    break
            time.sleep(rng.uniform(0, 0.03 if writes else 0.3))
        finally:
            process.kill()
            process.join()
        said += log
    if process.exitcode != -signal.SIGKILL or any('"level": "error"' in line for line in said):
        raise AssertionError(f"the daemon failed by itself: {''.join(said)}")
    return said


def kill_repeatedly(folder: Path, kills: int, seed: int, progress: Callable[[int], object] = int) -> Tally:
    rng, path = random.Random(seed), folder / "history.db"
    (folder / "cprec.yaml").write_text(json.dumps(_CONFIG))
    takes = msgspec.json.decode(gzip.decompress(replay.RECORDING.read_bytes()), type=list[Take])
    shutil.copy(replay.DECLARED, folder)
    acknowledged: set[int] = set()
    in_a_write = 0
    for kill in range(1, kills + 1):
        said = [line for line in _killed(folder, takes, rng) if line == _WRITING or '"event": "snapshot"' in line]
        acknowledged.update(json.loads(line)["snapshot"] for line in said if line != _WRITING)
        in_a_write += said[-1:] == [_WRITING]
        if path.exists() or acknowledged:
            with database.readable(path) as db:
                row = clusters.find(db, replay.CLUSTER.name)
                lost = [number for number in acknowledged if not (row and snapshots.numbered(db, row.id, number))]
                if problems := [*(f"@{number} is lost" for number in lost), *verify.verify(db, str).problems]:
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
