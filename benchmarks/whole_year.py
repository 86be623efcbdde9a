"""The commands that go through a whole year of history, which have no target: `python -m benchmarks.whole_year`."""

from benchmarks import year
from benchmarks.process import CPREC, compile_as_pip_does, measure

COMMANDS = (
    ("sql", f"SELECT * FROM changes WHERE subject = '{year.ROLE}'"),
    ("sql", "SELECT * FROM changes", "--timeout", "5m", "--format", "csv"),
    ("trends",),
    ("controls", year.NAME, "--from", "@1"),
    ("timeline", "--format", "json"),
    ("feed",),
)


def main() -> None:
    compile_as_pip_does()
    for words in COMMANDS:
        seconds, peak = measure("sh", "-c", 'exec "$@" 2>/dev/null', "sh", CPREC, "--db", year.history(), *words)
        print(f"{seconds:5.1f} s, {peak:3.0f} MiB  {' '.join(words)}", flush=True)


if __name__ == "__main__":
    main()
