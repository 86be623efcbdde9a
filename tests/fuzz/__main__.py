"""Coverage-guided fuzzing: `python -m tests.fuzz [AREA[.TARGET]…] [--seconds N]`.

Each target's corpus, and the inputs that failed, are kept under build/fuzz/. `--replay FILE` runs one of them again.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path

import atheris

import tests.conftest  # noqa: F401 (keeps the cloud SDKs from real credentials)
from tests.fuzz.mutate import mutated
from tests.fuzz.target import areas, targets_of

KEPT = Path(__file__).parents[2] / "build/fuzz"
LONGEST = 1 << 16


def named(name):
    return targets_of(name.partition(".")[0])[name]


def fuzz(name, seconds):
    with atheris.instrument_imports(include=["schemas", "collectors", "recorder"]):
        target = named(name)
        for seed in target.seeds:  # some modules are imported on first use
            target.run(seed)
    corpus = KEPT / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    def mutate(data, longest, seed):
        chance = random.Random(seed)
        return mutated(data, target, chance)[:longest] if chance.random() < 0.7 else atheris.Mutate(data, longest)

    options = [f"-max_total_time={seconds}", f"-max_len={LONGEST}", "-timeout=10", f"-artifact_prefix={corpus.parent}/"]
    atheris.Setup(
        [name, str(corpus), "-verbosity=0", "-print_final_stats=1", *options], target.run, custom_mutator=mutate
    )
    atheris.Fuzz()


def passes(name, seconds):
    """In a process of its own, since libFuzzer ends the one that it runs in."""
    command = [sys.executable, "-m", "tests.fuzz", name, "--here", "--seconds", str(seconds)]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    lines = [line for line in run.stdout.splitlines() if not line.startswith("INFO:")]
    inputs = next((line.split()[-1] for line in lines if "number_of_executed_units" in line), "no")
    print(f"{name}: {inputs} inputs", "\n".join(["FAILED", *lines[-40:]]) if run.returncode else "", flush=True)
    return run.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", default=areas())
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.replay:
        named(asked.names[0]).run(asked.replay.read_bytes())
    elif asked.here:
        fuzz(asked.names[0], asked.seconds)
    else:
        names = [name for word in asked.names for name in ([word] if "." in word else targets_of(word))]
        failed = [name for name in names if not passes(name, asked.seconds)]
        sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
