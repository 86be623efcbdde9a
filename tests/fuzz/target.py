"""What a fuzz target is, and where they are found."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """`run` gives bytes to a parser, lets only its documented errors pass, and asserts what must hold of the result."""

    run: Callable[[bytes], None]
    seeds: tuple[bytes, ...]
    words: tuple[bytes, ...]  # of the format, which a mutation would rarely find by chance
    rounds: int  # of mutations in the test suite


def target(seeds, words=(), rounds=300):
    def encoded(texts):
        return tuple(text.encode() if isinstance(text, str) else text for text in texts)

    return lambda run: Target(run, encoded(seeds), encoded(words), rounds)


def areas():
    return sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "targets")]))


def targets_of(area):
    module = import_module(f"tests.fuzz.targets.{area}")
    return {f"{area}.{name}": value for name, value in vars(module).items() if isinstance(value, Target)}
