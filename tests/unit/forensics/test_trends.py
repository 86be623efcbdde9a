"""`cprec trends`, on findings written through the real store."""

import pytest

from recorder.store import clusters, database, writer
from schemas import times
from schemas.findings import Finding, Transition
from schemas.records import Reading
from tests.support.histories import DAY, add, seen
from tests.support.world import cprec

MONDAY, HOUR = times.instant("2026-03-02", 0), 3_600_000
END = ("--to", "2026-03-29T23:00")


def step(setting, state="open", kind="drift"):
    return Transition(Finding(kind=kind, subject="Thing/a", setting=setting, severity="high", message="."), state)


def write(path, name, steps, reading=None):
    with database.writable(path) as db, database.transaction(db):
        for offset, transitions in steps.items():
            add(db, name, MONDAY + offset, reading or seen(a=1))
            writer.add_transitions(db, clusters.named(db, name), MONDAY + offset, transitions)


@pytest.fixture
def path(tmp_path):
    """A busy week, a quiet one, one in which nothing was recorded, and a last one."""
    steps = {
        0: [step("lasting")],
        3 * HOUR: [step("flaps"), step("moves-up"), step("slow")],
        4 * HOUR: [step("flaps", "resolved"), step("moves-up", "superseded"), step("moves-up", kind="reset")],
        DAY + 3 * HOUR: [step("flaps", kind="reset")],
        DAY + 5 * HOUR: [step("flaps", "resolved", "reset")],
        8 * DAY: [],
        21 * DAY + 3 * HOUR: [step("slow", "resolved"), step("flaps")],
    }
    write(tmp_path / "history.db", "prod", steps)
    return tmp_path / "history.db"


def trends(path, *arguments):
    return cprec("--db", path, "trends", *arguments, "--format", "json").json


def weeks(found):
    return [(week["week"], week["status"], week["opened"], week["resolved"]) for week in found["weeks"]]


def test_a_quiet_week_is_zero_and_an_unrecorded_one_is_not(path):
    assert weeks(trends(path, *END)) == [
        ("2026-03-02", "recorded", 6, 2),
        ("2026-03-09", "recorded", 0, 0),
        ("2026-03-16", "not-recorded", None, None),
        ("2026-03-23", "partial", 1, 1),
    ]
    table = [line.split() for line in cprec("--db", path, "trends", *END).out.splitlines()]
    assert ["2026-03-16", "-", "-", "-", "not", "recorded"] in table
    assert ["prod", "Thing/a", "flaps", "3", "2026-03-23"] in table


def test_superseded_is_neither_resolved_nor_a_return(path):
    found = trends(path, *END)
    assert (found["resolved"], found["median_seconds"], found["p90_seconds"]) == (3, 2 * 3600, 21 * 86400)
    assert [(row["kind"], row["opened"], row["resolved"]) for row in found["by_kind"]] == [
        ("drift", 5, 2),
        ("reset", 2, 1),
    ]
    assert [(row["setting"], row["times"], row["kinds"]) for row in found["recurring"]] == [
        ("flaps", 3, ["drift", "reset"])
    ]
    assert {row["hour"]: row["opened"] for row in found["by_hour"] if row["opened"]} == {0: 1, 3: 5, 4: 1}


def test_a_period_counts_what_was_resolved_in_it_from_when_it_opened(path):
    found = trends(path, "prod", "--from", "@6", *END)
    assert (found["opened"], found["resolved"], found["median_seconds"], found["recurring"]) == (1, 1, 21 * 86400, [])


def test_pruned_weeks_are_not_counted_from_what_outlived_them(path):
    cprec("--db", path, "prune", "prod", "--before", "@6")
    found = trends(path, *END)
    assert weeks(found)[:2] == [("2026-03-02", "pruned", None, None), ("2026-03-09", "partial", 0, 0)]
    assert found["opened"] == 1
    assert "pruned" in cprec("--db", path, "trends", "--to", "2026-03-05").err.splitlines()[-1]


def test_a_week_in_which_one_cluster_could_not_be_read_is_partial(path):
    write(path, "blind", {7 * DAY: [], 22 * DAY: []}, Reading("api:things", "failed", "it is down."))
    first, second, *_ = trends(path, *END)["weeks"]
    assert (first["status"], second["status"], second["incomplete"]) == ("recorded", "partial", 1)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["prd"], "Did you mean 'prod'?"),
        (["--from", "03/04/2026"], "ISO 8601"),
        (["--from", "2026-03-20", "--to", "2026-03-10"], "Swap them"),
        (["--to", "2020-01-01"], "nothing is recorded"),
        (["--from", "2026-03-17", "--to", "2026-03-19"], "nothing is recorded"),
    ],
)
def test_a_question_that_the_record_cannot_answer_is_an_error(path, arguments, said):
    result = cprec("--db", path, "trends", *arguments)
    assert (result.status, result.out) == (2, "")
    assert said in result.err.splitlines()[-1]


def test_drift_is_counted_by_owner_and_triage(world):
    world.settings["owners"] = {"kube-apiserver/*": "platform"}
    world.declare({})
    world.run("snapshot")
    world.declare({"profiling": "false", "event-ttl": "2h"})
    world.flags({"audit-log-maxage": "7"})
    world.run("snapshot")
    found = trends(world.database)
    assert [(row["triage"], row["opened"]) for row in found["by_triage"]] == [
        ("unapplied-merge", 2),
        ("out-of-band", 1),
    ]
    assert [(row["owner"], row["opened"]) for row in found["by_owner"]] == [("platform", 3)]
