"""The real `cprec daemon`, on two cores with at most 1,024 descriptors, against recorded replies over TLS on loopback.

Usage: python -m benchmarks.daemon [fleet] [large] [soak] [--scale FRACTION]. Exits with 1 when a target is missed.
"""

import argparse
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.daemon_server import Estate, served
from benchmarks.process import CPREC, compile_as_pip_does, measure
from recorder.store import clusters, database, snapshots, states
from schemas.objects.kinds import STANDARD
from tests.support.daemon import Daemon, eventually

OBJECTS, KUBELETS, LATENCY, DESCRIPTORS = 1500, 20, 0.05, 1024
Figure = tuple[str, float, float | None]  # what, how much, and its target


def fleet(folder: Path, scale: float) -> Iterator[Figure]:
    estate = Estate(round(200 * scale), OBJECTS, KUBELETS, LATENCY)
    with served(estate, folder / "kubeconfig"):
        yield from _cycles(estate, folder, 60 * scale, 300)
        seconds, peak = measure(CPREC, "snapshot", "--config", folder / "daemon.yaml")
    yield "`cprec snapshot`, s", seconds, None
    yield "`cprec snapshot`, peak MiB", peak, 300
    for which in ("first", "repeated"):
        yield f"`cprec status`, {which}, s", measure(CPREC, "status", "--config", folder / "daemon.yaml")[0], None


def large(folder: Path, scale: float) -> Iterator[Figure]:
    estate = Estate(1, OBJECTS, round(5000 * scale), LATENCY)
    with served(estate, folder / "kubeconfig"):
        yield from _cycles(estate, folder, 30, 300)


def soak(folder: Path, scale: float) -> Iterator[Figure]:
    """One cluster's cycles back to back and without latency: first with changes in each, and then with none."""
    cycles, samples = round(1000 * scale), []
    estate = Estate(1, OBJECTS, KUBELETS, 0, changing_passes=cycles)
    with served(estate, folder / "kubeconfig"), _daemon(estate, folder, "0.1s") as daemon:
        while (done := len(daemon.events("snapshot"))) < cycles:
            _require(daemon.process.poll() is None and not daemon.events("failed"), f"it failed: {daemon.log[-1]}")
            status = _status(daemon)
            samples.append((done, status["VmRSS"] / 1024, status["Threads"], _descriptors(daemon)))
            time.sleep(0.05)
        before = _size(folder)
        eventually(lambda: time.sleep(1) or _size(folder)[0] >= before[0] + max(cycles // 2, 200), 600)
        after = _size(folder)
        _require_complete(estate, folder, daemon)
    early = [sample for sample in samples if 0.1 <= sample[0] / cycles < 0.3]
    late = [sample for sample in samples if sample[0] / cycles >= 0.8]
    # Threads and descriptors come and go within a cycle, so it is their floor that would show a leak.
    rows = (("MiB", statistics.median, 5), ("threads", min, 2), ("descriptors", min, 10))
    for column, (what, summary, slack) in enumerate(rows, 1):
        first, last = (summary(sample[column] for sample in part) for part in (early, late))
        yield f"{what} in the last fifth of {cycles} cycles (from {first:.0f})", last, first + slack
    yield "bytes of an unchanged snapshot", (after[1] - before[1]) / (after[0] - before[0]), 200


def _cycles(estate: Estate, folder: Path, seconds: float, mebibytes: float) -> Iterator[Figure]:
    """The first includes starting the process. A later one includes the reload that makes every cluster due at once."""
    started, used, most, busy = time.monotonic(), 0.0, 0, _machine_seconds()
    with _daemon(estate, folder, "1h") as daemon:
        for cycle in (1, 2, 3):
            if cycle > 1:
                daemon.settings["daemon"]["jitter"] = f"{cycle}s"
                started = time.monotonic()
                daemon.reload()
            while len(daemon.events("snapshot")) < cycle * estate.clusters:
                _require(not daemon.events("failed") and time.monotonic() < started + 600, f"stuck: {daemon.log[-1]}")
                most = max(most, _descriptors(daemon))
                time.sleep(0.1)
            yield f"cycle {cycle}, s", time.monotonic() - started, seconds
            used, before = _cpu_seconds(daemon), used
            yield f"cycle {cycle}, s of CPU", used - before, None
            busy, earlier = _machine_seconds(), busy
            yield f"cycle {cycle}, s of CPU for the servers and all else", busy - earlier - (used - before), None
        yield "peak MiB", _status(daemon)["VmHWM"] / 1024, mebibytes
        yield "most descriptors seen", most, DESCRIPTORS
        _require_complete(estate, folder, daemon)


@contextmanager
def _daemon(estate: Estate, folder: Path, interval: str) -> Iterator[Daemon]:
    entries = [{"name": name, "kubeconfig": "kubeconfig", "context": name} for name in estate.names]
    with Daemon(folder, entries, interval=interval) as daemon:
        _require(daemon.url, f"it did not start: {daemon.log}")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
        yield daemon


def _require_complete(estate: Estate, folder: Path, daemon: Daemon) -> None:
    for event in daemon.events("snapshot"):
        _require(event["complete"] and event["changes"] in (None, 3), f"a snapshot is not as served: {event}")
    for name in estate.names[:: max(estate.clusters // 10, 1)]:
        _require(not daemon.metric("cprec_snapshots_total", cluster=name, result="incomplete"), f"{name} had gaps")
    with database.readable(folder / "history.db") as db:
        for name in estate.names:
            number = clusters.named(db, name).id
            state = states.load(db, number, snapshots.latest(db, number).number)
            read = len(state.subjects("running", STANDARD)), sum(slot.source == "api:configz" for slot in state.entries)
            _require(read == (estate.objects, estate.kubelets), f"{name} holds {read} objects and kubelets")


def _require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"The figures would mean nothing: {problem}")


def _size(folder: Path) -> tuple[int, int]:
    """The snapshots, and the bytes of the pages in use."""
    with database.readable(folder / "history.db") as db:
        pages, free, size = db.execute(
            "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        return snapshots.latest(db, 1).number, (pages - free) * size


def _status(daemon: Daemon) -> dict[str, int]:
    rows = map(str.split, Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if row[0] in ("VmRSS:", "VmHWM:", "Threads:")}


def _descriptors(daemon: Daemon) -> int:
    return len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))


def _cpu_seconds(daemon: Daemon) -> float:
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _machine_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def main() -> int:
    parts = {part.__name__: part for part in (fleet, large, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scale", type=float, default=1, help="of the clusters, the kubelets and the cycles")
    arguments, missed = parser.parse_args(), False
    compile_as_pip_does()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ |= {f"XDG_{kind}_HOME": f"{scratch}/{kind}" for kind in ("CACHE", "DATA")}
            for what, value, target in parts[name](Path(scratch), arguments.scale):
                met = target is None or value <= target
                verdict = "" if target is None else f", at most {target:.0f}: {'met' if met else 'MISSED'}"
                print(f"{name}: {what}: {value:.1f}{verdict}", flush=True)
                missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
