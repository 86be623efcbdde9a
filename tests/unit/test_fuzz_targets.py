"""Every fuzz target on its seeds, and on the same mutations of them in each run."""

import random

import pytest

from tests.fuzz.mutate import mutated
from tests.fuzz.target import areas, targets_of

TARGETS = {name: target for area in areas() for name, target in targets_of(area).items()}


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_keeps_its_promises_on_damaged_input(name):
    target, chance = TARGETS[name], random.Random(name)
    damaged = [mutated(chance.choice(target.seeds), target, chance) for _ in range(target.rounds)]
    for data in (*target.seeds, *damaged):
        try:
            target.run(data)
        except Exception as error:
            error.add_note(f"The input: {data!r}")
            raise
