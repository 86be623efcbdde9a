"""Each page of `cprec serve` on a year of history, over HTTP: `python -m benchmarks.web`.

The server keeps no answer between requests. Its CPU time is given too, since that varies less on a busy machine.
"""

import statistics
import sys
import time
from pathlib import Path

from benchmarks import year
from schemas import times
from tests.support.web import Site, serving

LIMIT, ROUNDS = 0.2, 7
AT, DAY_LATER = (times.iso(year.END - days * year.DAY + 100_000) for days in (200, 199))
UPGRADED = times.iso(year.END - 60 * year.DAY + 3_600_000)
OF = f"cluster={year.NAME}"
PAGES = (
    "/",
    f"/findings?{OF}",
    f"/findings?{OF}&all=true&at={AT}",
    f"/timeline?{OF}",
    f"/timeline?{OF}&from={times.iso(year.END - 30 * year.DAY)}",
    f"/timeline?{OF}&from=@1",
    f"/timeline?{OF}&to={AT}",
    f"/timeline?{OF}&to={UPGRADED}",
    f"/state?{OF}&at={AT}",
    f"/state?{OF}&at={AT}&subject=kubelet",
    f"/state?{OF}&at={AT}&subject={year.API_SERVER}",
    f"/diff?{OF}",
    f"/diff?{OF}&from=@1",
    f"/diff?{OF}&from={AT}&to={DAY_LATER}",
    f"/history?{OF}&subject={year.API_SERVER}&setting=audit-log-maxage",
    f"/history?{OF}&subject={year.KUBELET}",
    f"/history?{OF}&subject=Role",
    *(f"/search?q={text}" for text in ("audit-log", "maxPods", "team-007", "nowhere")),
)
SEARCHES = (
    f"/timeline?{OF}&from={times.iso(year.END - 30 * year.DAY)}&severity=medium",
    f"/timeline?{OF}&from=@1&severity=medium",
    f"/history?{OF}&subject=Role&from=@1",
)


def cpu_seconds(site: Site) -> float:
    tasks = Path(f"/proc/{site.process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def measured(site: Site, target: str, rounds: int, remark: str = "") -> float:
    taken = []
    for _ in range(rounds):
        used, started = cpu_seconds(site), time.perf_counter()
        site.get(target).raise_for_status()
        taken.append((time.perf_counter() - started, cpu_seconds(site) - used))
    seconds, cpu = map(statistics.median, zip(*taken, strict=True))
    print(f"{seconds * 1000:5.0f} ms, CPU {cpu * 1000:4.0f} ms  {target}{remark}")
    return seconds


def main() -> None:
    with serving("--db", year.history()) as site:
        ended = [row for row in site.data(f"/findings?{OF}&all=true")["rows"] if row["kind"] == "reset"]
        chosen = (site.data(f"/findings?{OF}")["rows"][0], ended[0])
        targets = (*PAGES, *(f"/finding?{OF}&id={row['id']}" for row in chosen))
        medians = {target: measured(site, target, ROUNDS) for target in targets}
        for target in SEARCHES:
            measured(site, target, 1, " (a search of a period takes time for each change in it: no target)")
    if missed := [target for target, seconds in medians.items() if seconds >= LIMIT]:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
