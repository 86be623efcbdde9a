"""Questions about one subject, on a year of history and on ten: `python -m benchmarks.history`.

In process, a question is all but printing, from opening the file on, and nothing is kept between runs. On ten years,
`history` is asked about the last of them, which has the same changes: its whole answer would be ten times as long.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import year
from benchmarks.process import CPREC, compile_as_pip_does, measure
from recorder import memory
from recorder.forensics import cautions, instants, periods
from recorder.forensics.history import history
from recorder.forensics.register import changes_over
from recorder.forensics.settings import settings_at
from recorder.store import clusters, database
from schemas import times

MEGABYTES, IN_PROCESS, WHOLE_PROCESS, GROWTH = 40, 0.020, 0.4, 1.5
AT, START = times.iso(year.END - 200 * year.DAY + 100_000), times.iso(year.END - 365 * year.DAY)


def show(path: Path, subject: str) -> None:
    with database.readable(path) as db:
        cluster = clusters.named(db, year.NAME)
        instant = instants.resolve(db, cluster, AT, year.END)
        views, _ = settings_at(db, cluster, instant.snapshot.number, "running", subject)
        cautions.at_instant(db, cluster, instant, year.END, [subject], "running", views.state.coverage.values())


def values(path: Path, subject: str, start: str | None = START) -> None:
    with database.readable(path) as db:
        cluster = clusters.named(db, year.NAME)
        period = periods.resolve(db, cluster, start, None, year.END)
        found = history(db, cluster, period, subject)
        cautions.over_period(db, cluster, period, year.END, found.blind)
    assert len(found.values) > 12, "too little history for its time to mean anything"


def timed(question: Callable[[], object]) -> float:
    started = time.perf_counter()
    question()
    return time.perf_counter() - started


def medians(rounds: int, *measurements: Callable[[], float]) -> list[float]:
    """Taken in turn, so that a busy moment slows each alike."""
    return list(map(statistics.median, zip(*([take() for take in measurements] for _ in range(rounds)), strict=True)))


def whole_process(path: Path, *arguments: str) -> float:
    return measure("sh", "-c", 'exec "$@" 2>/dev/null', "sh", CPREC, "--db", path, *arguments)[0]


def main() -> None:
    compile_as_pip_does()
    memory.tune()
    paths = year.history(365), year.history(3650)
    size = paths[0].stat().st_size / 1e6
    print(f"one year: {size:.1f} MB; ten years: {paths[1].stat().st_size / 1e6:.0f} MB")
    missed = [f"{size:.1f} MB"] if size >= MEGABYTES else []
    for subject in (year.KUBELET, year.API_SERVER, year.ROLE):
        for name, question, option in (("show", show, ("--at", AT)), ("history", values, ("--from", START))):
            inside = medians(31, *(partial(timed, partial(question, path, subject)) for path in paths))
            outside = medians(7, *(partial(whole_process, path, name, year.NAME, subject, *option) for path in paths))
            for how, (one, ten), limit in (("in process", inside, IN_PROCESS), ("whole", outside, WHOLE_PROCESS)):
                told = (
                    f"{name} {subject}, {how}: {one * 1000:.1f} ms; on ten years {ten * 1000:.1f} ms, {ten / one:.2f}x"
                )
                print(told)
                missed += [told] if one >= limit or ten > GROWTH * one else []
        (seconds,) = medians(5, partial(timed, partial(values, paths[1], subject, None)))
        print(f"history {subject}, all ten years, in process: {seconds * 1000:.0f} ms (no target)")
    with database.readable(paths[0]) as db:
        found: list[object] = []
        cluster = clusters.named(db, year.NAME)
        period = periods.resolve(db, cluster, None, None, year.END)
        seconds = timed(lambda: found.extend(changes_over(db, cluster, period, None, ["running"])))
    print(f"the register of one year: {len(found):,} entries in {seconds:.1f} s (no target)")
    if missed:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
