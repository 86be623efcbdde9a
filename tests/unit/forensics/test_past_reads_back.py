"""Seeded random histories: the past reads back as it was recorded, and the register agrees with whole states."""

import json
import random

import pytest
from msgspec.structs import replace

from recorder.compare.advance import advance
from recorder.compare.changes import changes
from recorder.compare.views import Views
from recorder.demo.replay import replay
from recorder.forensics import instants, periods
from recorder.forensics.difference import difference
from recorder.forensics.register import changes_over
from recorder.forensics.settings import settings_at, shown, views_at
from recorder.store import clusters, database, episodes, snapshots, states, writer
from schemas.catalogue.lookup import SHIPPED, Catalogue
from schemas.records import COMPONENTS, PROCESS, Observation, Reading, component_of
from schemas.rules.model import shipped
from schemas.state import State
from tests.support import past
from tests.support.probe import Probe

VIEWS = ("running", "on-disk", "regenerated", "declared")
API = "kube-apiserver/cp1"


def relearn(world, chance):
    """The recorder's idea of a default changes, as it does when the recorder is updated."""
    for version in ("1.33", "1.34"):
        defaults = json.loads((SHIPPED / version / "kube-apiserver.json").read_text())
        defaults["flags"]["max-requests-inflight"]["default"] = chance.randrange(1000, 9000)
        (world.folder / "learned" / version).mkdir(parents=True, exist_ok=True)
        (world.folder / "learned" / version / "kube-apiserver.json").write_text(json.dumps(defaults))


def blind(world, chance):
    path = chance.choice(["/api/v1/namespaces/kube-system/pods", "/api/v1/nodes/cp1/proxy/configz"])
    world.api.faults[path] = lambda request: request.answer(403, b"{}")


def rebind(world, chance):
    namespace = chance.choice([None, "default"])
    world.api.apply(past.role("reader", *chance.sample(["pods", "secrets", "nodes"], 2), namespace=namespace))
    for place in ("default", None):
        subject = world.api.apply(past.binding("readers", chance.choice(["ann", "bo"]), "reader", place))
        if chance.random() < 0.3:
            world.api.delete(subject)


MOVES = (
    relearn,
    blind,
    rebind,
    rebind,
    lambda world, chance: world.flags({"profiling": chance.choice(["false", None]), "v": chance.randrange(9)}),
    lambda world, chance: world.api.upgrade(chance.choice(["1.33.5", "1.34.3"])),
    lambda world, chance: world.api.kubelet_configs["w1"].update(maxPods=chance.randrange(50, 250)),
    lambda world, _: world.api.remove_node("w2") if "w2" in world.api.nodes else world.api.add_node("w2"),
    lambda world, chance: world.declare({"audit-log-maxage": str(chance.randrange(9))}, {"maxPods": 99}),
)


def assert_the_register_agrees(db, cluster, views, subjects):
    last = snapshots.latest(db, cluster.id).number
    pairs = [views_at(db, cluster.id, number, number + 1) for number in range(1, last)]
    for view in views:
        whole = [change for pair in pairs for change in changes(*pair, view)]
        assert whole, view
        for first in (1, last // 2):
            net = difference(db, cluster, f"@{first}", None, view, 0).entries
            told = [(*item[1:6], item.snapshots, item.by_default, item.effect) for item in net]
            assert told == list(changes(*views_at(db, cluster.id, first, last), view))
        for subject in (None, *subjects):
            entries = list(changes_over(db, cluster, periods.covering(db, cluster, None, None), subject, [view]))
            wanted = [change for change in whole if subject in (None, change.subject)]
            assert [(*item[1:6], item.snapshots, item.by_default) for item in entries] == [c[:7] for c in wanted]
            assert all(item.effect == c.effect for item, c in zip(entries, wanted, strict=True) if c.effect)


@pytest.mark.parametrize("seed", [1, 2])
def test_any_past_instant_reads_back_as_it_was_recorded(world, seed):
    chance, recorded = random.Random(seed), []
    world.settings["catalogue"] = "learned"
    world.host(Probe("w1").kubelet(world.api.configmaps["kubelet-config"]))
    plan = chance.sample(MOVES * 2, len(MOVES) * 2)
    for step in range(len(MOVES) + 1):
        result = past.record(world, 5 * step)
        standing = {(item.id, item.number, item.first_seen): item.finding for item in result.standing}
        recorded.append(({view: shown(result.views, view, None) for view in VIEWS}, standing))
        world.api.faults.clear()
        for move in plan[2 * step : 2 * step + 2]:
            move(world, chance)
    running = [row for rows, _ in recorded for row in rows["running"]]
    assert any(row.stale for row in running) and any(standing for _, standing in recorded)
    assert len({row.value for row in running if row.setting == "max-requests-inflight"}) > 1

    with database.readable(world.database) as db:
        cluster = clusters.named(db, "prod")
        for step, (rows, standing) in enumerate(recorded):
            instant = instants.resolve(db, cluster, past.time(5 * step + chance.choice([0, 2, 4.999])), 0)
            seq = snapshots.last_entry(db, cluster.id, instant.snapshot, instant.until)
            stood = episodes.at_entry(db, cluster, seq)
            assert {(item.id, item.number, item.first_seen): item.finding for item in stood} == standing
            for view in (view for view in VIEWS if rows[view]):
                for subject in (None, chance.choice(sorted({row.subject for row in rows[view]}))):
                    wanted = [row for row in rows[view] if subject in (None, row.subject)]
                    assert settings_at(db, cluster, instant.snapshot.number, view, subject)[1] == wanted
        assert_the_register_agrees(db, cluster, ("running", "declared"), (API, "kubelet/w1", "Role/default/reader"))


def test_the_register_misses_nothing_when_sources_disagree_fail_and_recover(tmp_path):
    """Documents are drawn from all that a real cluster held before, during and after an upgrade."""
    list(replay(tmp_path / "demo.db"))
    chance, choices = random.Random(3), {}
    with database.readable(tmp_path / "demo.db") as db:
        for number in range(1, 6):
            for slot, entry in states.load(db, clusters.named(db, "demo").id, number).entries.items():
                if component_of(slot.subject) in (*COMPONENTS, "Host", "Cluster"):
                    choices.setdefault(slot, []).append(entry.document)
    held, state, catalogue = {slot: items[0] for slot, items in choices.items()}, State(), Catalogue.installed()
    sources = sorted({slot.source for slot in held})
    with database.writable(tmp_path / "history.db") as db, database.transaction(db):
        cluster = writer.create_cluster(db, "prod", 0)
        for at in range(1, 25):
            for slot in chance.sample(sorted(held), chance.choice([0, 8, 30])):
                held[slot] = document = chance.choice(choices[slot])
                if document.settings and slot.part != PROCESS and chance.random() < 0.5:
                    dropped = chance.choice(sorted(document.settings))
                    held[slot] = replace(
                        document, settings={k: v for k, v in document.settings.items() if k != dropped}
                    )
            failed = chance.sample(sources, chance.choice([0, 0, 2])) if at > 1 else []
            seen = [(slot.source, Observation(*slot[1:], document)) for slot, document in held.items()]
            readings = [
                Reading(name, "failed" if name in failed else "ok", "", tuple(o for s, o in seen if s == name))
                for name in sources
            ]
            state = advance(state, readings)
            used = Views(state, catalogue, shipped()).catalogue_in_use()
            writer.add_snapshot(db, 1, state, started=at, at=at, tag=None, config={}, rules=shipped(), catalogue=used)
        assert_the_register_agrees(db, cluster, ("running", "on-disk", "regenerated"), (API, "kubelet/cp1"))
