"""`prune`: what goes, what stays, and that nothing afterwards can tell."""

import hashlib
import json
import random

import pytest

from recorder.forensics import instants
from recorder.store import clusters, cutting, database, episodes, snapshots, states, verify, writer
from recorder.store.chain import Acknowledgement, ClusterEvent
from recorder.upkeep.prune import Pruner
from schemas.findings import Finding, Transition
from schemas.waivers import Exclusion
from tests.support.cli import named, only
from tests.support.histories import DAY, add, record, seen
from tests.support.waiving import waive
from tests.support.world import cprec

EXCLUSIONS = [Exclusion(reason=reason) for reason in "ab"]


def random_step(db, rng, at):
    outcomes = ["ok", "ok", "partial", "failed"]
    readings = [
        seen(source, rng.choice(outcomes), **{key: rng.randrange(3) for key in rng.sample(keys, rng.randrange(3))})
        for source, keys in (("one", "abc"), ("two", "cde"))
    ]
    add(db, "c", at, *readings, tag=rng.choice([None, None, "t", "u"]))
    row, accepted = clusters.named(db, "c"), rng.sample(EXCLUSIONS, rng.randrange(3))
    writer.set_waivers(db, row.id, at, accepted)
    for subject in rng.sample("abc", rng.randrange(3)):
        finding = Finding(kind="reset", subject=subject, severity="low", message="m", value=rng.randrange(2))
        state = rng.choice(["open", "resolved", *["waived"] * bool(accepted)])
        writer.add_transitions(
            db, row, at, [Transition(finding, state, None, accepted[0] if state == "waived" else None)]
        )
    if (standing := episodes.still_open(db, row)) and rng.random() < 0.2:
        writer.append(db, row.id, at + 1, Acknowledgement(standing[0].id, standing[0].number, "fine", "me"))
    if rng.random() < 0.1:
        writer.append(db, row.id, at + 2, ClusterEvent(rng.choice(["pin", "refuse", "confirm"]), identity=str(at)))


def answers(db, at):
    row = clusters.named(db, "c")
    instant = instants.resolve(db, row, f"1970-01-01T00:00:{at / 1000:06.3f}", 0)
    number = instant.snapshot.number
    state = states.load(db, row.id, number)
    named_snapshots = [states.last_complete(db, row.id, number), *map(state.last_read, sorted(state.entries))]
    return (
        state,
        episodes.at_entry(db, row, snapshots.last_entry(db, row.id, instant.snapshot, instant.until)),
        [item and snapshots.numbered(db, row.id, item)._replace(seq=0) for item in named_snapshots],
    )


def next_recording_sees(db):
    row = clusters.named(db, "c")
    last = states.load(db, row.id, snapshots.latest(db, row.id).number)
    there = {slot.subject for slot in last.entries}
    absent = sorted({f"Thing/{key}" for key in "abcde"} - there)
    return (
        row._replace(uid="", head=0, first=0),
        [states.last_present(db, row.id, subject, row.epoch) for subject in absent],
        [states.load(db, row.id, last.last_read(slot)) for slot in sorted(last.entries)],
    )


@pytest.mark.parametrize("seed", range(12))
def test_every_instant_from_the_boundary_on_reads_back_the_same_after_repeated_prunes(seed):
    rng, at, times, before, cuts = random.Random(seed), 1000, [], 0, 0
    with database.scratch() as whole, database.scratch() as pruned:
        for step in range(30):
            times.append(at := at + rng.choice([10, 20, 30, -25]))  # the clock steps back too
            for db in (whole, pruned):
                random_step(db, random.Random(f"{seed} {step}"), at)
            if rng.random() < 0.3:
                before, row = max(before, rng.choice(times[-8:])), clusters.named(pruned, "c")
                if (first := snapshots.first_needed(pruned, row.id, before) or 0) > row.first:
                    cutting.cut(pruned, row, snapshots.numbered(pruned, row.id, first), at, "me")
                    cuts += 1
                for instant in {item + offset for item in times for offset in (0, 1, 5)}:
                    try:
                        assert answers(pruned, instant) == answers(whole, instant)
                    except instants.PrunedError:
                        assert instant < before
                assert next_recording_sees(pruned) == next_recording_sees(whole)
        assert cuts and verify.verify(pruned, len).problems == []


def test_queries_say_pruned_and_findings_waivers_and_numbers_go_on(world):
    world.flags({"profiling": "false"})
    world.run("snapshot", "--tag", "early")
    world.flags({"profiling": None, "request-timeout": "5s"})
    world.run("ack", only(world.check(), kind="reset")["id"], "--reason", "seen")
    waive(world, "--setting", "request-timeout")
    world.run("snapshot")
    standing = [row for row in world.data("findings", "--all") if row["state"] in ("open", "waived")]
    assert [row["state"] for row in standing] == ["waived"]
    assert only_row(world.data("prune", "--before", "now"))["snapshots"] == 2
    assert world.data("findings", "--all") == standing
    for query in (["show", "prod", "--at", "@1"], ["findings", "--at", "2020-01-01"], ["diff", "prod"]):
        result = world.run(*query)
        assert (result.status, result.out) == (2, "") and "was pruned" in result.err
    assert "@1 (early) was pruned" in world.run("show", "prod", "--at", "early").err
    world.flags({"profiling": "false"})
    assert only_row(world.data("snapshot"))["snapshot"] == 4
    world.flags({"profiling": None})
    assert only(world.check(), kind="reset")["episode"] == 2
    assert "pruned before @3" in world.run("verify").out


def only_row(rows):
    (row,) = rows
    return row


def test_a_node_or_pool_that_was_away_at_the_boundary_is_still_compared_with_its_past(world):
    def join(name, pool, **fields):
        world.api.add_node(name, labels={"karpenter.sh/nodepool": pool})
        world.api.kubelet_configs[name] |= fields

    for name in "ab":
        join(name, name, seccompDefault=True)
    world.run("snapshot")
    for name in "ab":
        world.api.remove_node(name)
    for _ in range(2):
        world.run("snapshot")
        assert only_row(world.data("prune", "--before", "now"))["snapshots"] == 1
    join("a", "a")
    join("new", "b")
    assert named(world.check()) == {("reset", subject, "seccompDefault") for subject in ("kubelet/a", "Pool/b")}
    assert world.run("verify").status == 0


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "history.db"
    record(path, "c", [(day * DAY, seen(a=f"old-{day}-" * 900, b="shared" if day < 5 else 0)) for day in range(20)])
    record(path, "other", [(0, seen(b="shared"))])
    return path


def hashes(path):
    with database.readable(path) as db:
        return dict(db.execute("SELECT seq, hash FROM chain WHERE cluster = 1"))


def test_space_is_returned_while_later_hashes_and_shared_documents_stay(path):
    before, size, content = hashes(path), path.stat().st_size, path.read_bytes()
    command = ("--db", path, "prune", "c", "--before", "1970-01-19T12:00", "--format", "json")
    planned = only_row(cprec(*command, "--dry-run").json)
    assert path.read_bytes() == content
    assert only_row(cprec(*command).json) == planned | {"dry_run": False}
    assert (planned["snapshots"], planned["documents"], planned["first_snapshot"]) == (18, 18, 19)
    assert path.stat().st_size < size - 80_000 and b"old-3-" not in path.read_bytes() and b"shared" in path.read_bytes()
    assert list(hashes(path).items())[:-1] == list(before.items())[-2:]
    assert only_row(cprec(*command).json)["snapshots"] == 0 and cprec("verify", path).status == 0
    with database.readable(path) as db:  # as docs/storage.md tells it
        entry = json.loads(db.execute("SELECT payload FROM chain WHERE type = 'prune'").fetchone()[0])
        (body,) = db.execute("SELECT body FROM bases").fetchone()
    assert hashlib.sha256(body.encode()).hexdigest() == entry["base"]
    assert json.loads(body)["previous"] == before[entry["through"]].hex()


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE bases SET body = replace(body, 'horizon', 'tag');"
        " UPDATE remnants SET kind = replace(kind, 'horizon', 'tag')",
        "DELETE FROM chain WHERE cluster = 1 AND snapshot < 12",
        "DELETE FROM chain WHERE type = 'prune'; UPDATE cluster_index SET head = head - 1 WHERE id = 1",
        "DELETE FROM bases",
    ],
)
def test_an_edited_base_or_a_cut_without_its_entry_fails_and_no_prune_can_hide_that(path, edit):
    cprec("--db", path, "prune", "c", "--before", "@10")
    with database.writable(path) as db:
        db.executescript(edit)
    result = cprec("--db", path, "prune", "c", "--keep", "1d")
    assert result.status == 2 and "Nothing was pruned" in result.err
    assert cprec("verify", path).status == 1


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ([], "either --before"),
        (["--keep", "1d", "--before", "now"], "either --before"),
        (["--keep", "0d"], "not a span"),
        (["--before", "2999-01-01"], "in the future"),
        (["--before", "@2"], "name the cluster"),
        (["c", "other", "--before", "@2"], "no snapshot @2"),
        (["c", "othr", "--keep", "1d"], "Did you mean 'other'"),
    ],
)
def test_a_mistake_prunes_nothing(path, arguments, told):
    before = hashes(path)
    result = cprec("--db", path, "prune", *arguments)
    assert result.status == 2 and told in result.err and hashes(path) == before


def test_a_retention_keeps_its_span_is_idle_without_writing_and_outlasts_a_leap_of_the_clock(path):
    pruner = Pruner(path, "retention", lambda: 0, len)
    assert pruner.retain("c", 10 * DAY).first.at == 9 * DAY
    record(path, "c", [(19 * DAY + DAY // 2, seen())])
    with database.writable(path) as db, database.transaction(db):  # which would block a write
        assert pruner.retain("c", 10 * DAY).snapshots == 0
    record(path, "c", [(5000 * DAY, seen()), (5001 * DAY, seen())])
    assert pruner.retain("c", 10 * DAY).first.at == 11 * DAY
