"""Exporting a year of five-minute snapshots: `python -m benchmarks.export`."""

import statistics
import sys
import tempfile
import zipfile
from pathlib import Path

from benchmarks import year
from benchmarks.process import CPREC, compile_as_pip_does, measure
from schemas import times

SECONDS, MEBIBYTES, ROUNDS = 15, 250, 3


def main() -> None:
    compile_as_pip_does()
    with tempfile.TemporaryDirectory() as name:
        config, bundle = Path(name, "cprec.yaml"), Path(name, "year.zip")
        config.write_text("signing_key: signing.key\n")  # or else it would be left beside the cached history
        period = ("--from", times.iso(year.END - 365 * year.DAY), "--to", times.iso(year.END))
        command = (
            CPREC,
            "--config",
            config,
            "--db",
            year.history(),
            "export",
            year.NAME,
            *period,
            "--force",
            "-o",
            bundle,
        )
        seconds, peaks = zip(*(measure(*command) for _ in range(ROUNDS)), strict=True)
        with zipfile.ZipFile(bundle) as archive:
            changes = archive.read("changes.csv").count(b"\n") - 1
            page = archive.getinfo("report.html").file_size
        print(f"{changes:,} changes; the bundle has {bundle.stat().st_size / 1e6:.1f} MB, its page {page / 1e6:.1f} MB")
    median, peak = statistics.median(seconds), max(peaks)
    print(f"median {median:.1f} s (under {SECONDS}), slowest {max(seconds):.1f} s; {peak:.0f} MiB (under {MEBIBYTES})")
    if median >= SECONDS or peak >= MEBIBYTES:
        sys.exit("Missed the target.")


if __name__ == "__main__":
    main()
