import threading

import pytest

from recorder.daemon import runs
from recorder.recording import COMPARING
from schemas.config import Cluster


@pytest.fixture
def waiting(monkeypatch):
    """Makes runs that stay at a step until the test ends."""
    monkeypatch.setattr(runs, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(runs, "_IDLE_SHARE", 1000)
    monkeypatch.setattr(runs, "_wants_a_core", lambda: False)
    over, made = threading.Event(), []

    def make(doing, count):
        first = threading.Event()

        def work(_cluster, step):
            step(doing)
            first.set()
            over.wait(60)

        made.append(runs.Runs(work, 1))
        for number in range(count):
            made[-1].ask(Cluster(name=f"c{number}"))
        first.wait(60)
        return made[-1]

    yield make
    made[0].keep_only({})
    over.set()
    made[0].stop(60)


def under_way(made):
    for _ in range(10):
        made.make_room()
    return len(made.stop(0))


def test_runs_that_wait_for_the_network_make_room_up_to_a_bound(waiting, monkeypatch):
    monkeypatch.setattr(runs, "_MOST_ASIDE", 2)
    assert under_way(waiting("reaching the API server", 9)) == 3


def test_runs_that_wait_for_the_database_let_no_more_states_pile_up(waiting):
    assert under_way(waiting(COMPARING, 9)) == 1


def test_a_process_that_is_short_of_cpu_takes_on_no_more(waiting, monkeypatch):
    monkeypatch.setattr(runs, "_wants_a_core", lambda: True)
    assert under_way(waiting("reading objects", 9)) == 1
