"""The trend, the gaps and what nobody is checking."""

import yaml

from recorder.clock import wall_clock
from recorder.recording import Recorder
from recorder.setup import find_setup
from schemas import times
from tests.support.world import cprec

DAY = 86_400_000
ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}}


def record(world, days_ago):
    world.run("--help")  # writes the config
    setup, at = find_setup(world.config, None), wall_clock() - round(days_ago * DAY)
    Recorder(setup, clock=lambda: at).record(setup.config.clusters[0], None, lambda _: None)
    return times.iso(at)


def row(world):
    (found,) = world.data("status")["clusters"]
    return found


def trend(world):
    return [(week["open_before"], week["opened"], week["resolved"]) for week in row(world)["trend"]]


def unchecked(found):
    return {item["what"]: item["detail"] for item in found["unchecked"]}


def test_the_trend_counts_each_week_and_knows_nothing_before_the_record(world):
    world.flags({"profiling": "false", "audit-log-maxage": "9"})  # both at risk
    record(world, 17)
    world.in_configmap({"audit-log-maxage": "9"})
    record(world, 10)
    world.flags({"profiling": None})  # a reset, which supersedes
    record(world, 3)
    assert trend(world) == [(1, 1, 0), (2, 0, 1), (None, 2, 0), (None, None, None)]
    assert "from 1 to 1 open (1 opened, 0 resolved, 1 superseded or waived)" in " ".join(
        world.run("status").out.split()
    )
    assert "1 week ago: from 2 to 1 open (0 opened, 1 resolved)" in world.run("status").out


def test_findings_from_before_the_trend_count_only_while_they_stand(world):
    world.flags({"profiling": "false", "audit-log-maxage": "9"})
    record(world, 60)
    world.in_configmap({"audit-log-maxage": "9"})
    record(world, 50)
    for days_ago in (40, 24, 17, 10, 3):
        record(world, days_ago)
    assert trend(world) == [(1, 0, 0)] * 4


def test_a_week_without_a_snapshot_is_not_a_quiet_one(world):
    record(world, 10)
    assert trend(world)[0] == (0, None, 0)
    assert "this week: not recorded" in world.run("status").out


def test_gaps_of_the_last_week_and_a_present_one_show_with_the_database_alone(world):
    world.settings["interval"] = "12h"
    at = [record(world, days) for days in (12, 9, 8.5, 2, 1.5)]
    result = cprec("--db", world.database, "status", "--format", "json")
    gaps = result.json["clusters"][0]["gaps"]
    assert [(gap["from"], gap["lasting"]) for gap in gaps] == [(at[2], False), (at[4], True)] and gaps[0]["to"] == at[3]
    warning = "prod: the last snapshot is 36h old, and one is due every 12h."
    assert warning in result.err and warning in cprec("--db", world.database, "findings").err
    printed = world.run("status").out
    assert "nothing recorded since" in printed and "1 in the last week: 6d" in printed


def test_a_clusters_own_schedule_counts_and_the_configs_stands_in_for_none(world):
    record(world, 3)
    assert row(world)["gaps"] == [] and "no-schedule" in unchecked(row(world))
    world.settings["interval"] = "5m"
    assert "is due every 5m" in world.run("findings").err
    world.cluster["interval"] = "7d"
    record(world, 2)
    assert "is due" not in world.run("findings").err + world.run("status").err


def test_it_says_what_nobody_is_checking_until_somebody_is(world):
    world.api.apply(ROLE)
    world.cluster["kubelet_config"] = "off"
    world.run("snapshot")
    lacking = unchecked(row(world))
    assert lacking.keys() == {"no-schedule", "no-code", "no-ssh", "no-governs", "unmanaged", "off"}
    assert lacking["off"].endswith("api:configz") and lacking["unmanaged"].endswith(": 1")
    (world.folder / "role.yaml").write_text(yaml.safe_dump(ROLE))
    world.cluster |= {"kubelet_config": "ssh", "declared": ["role.yaml"], "governs": ["Role"], "interval": "1h"}
    world.kubelet("w1")
    assert unchecked(row(world)).keys() == lacking.keys() - {"no-schedule"}  # no snapshot has used the rest yet
    world.run("snapshot")
    assert unchecked(row(world)) == {}


def test_hidden_sources_and_unread_objects_are_unchecked(world):
    world.api.pods.clear()
    del world.api.nodes["cp1"]
    world.cluster["objects"] = False
    world.run("snapshot")
    assert {"hidden", "no-objects"} <= unchecked(row(world)).keys()


def test_a_damaged_cache_is_counted_anew(world):
    world.api.apply(ROLE)
    world.run("snapshot")
    counted = row(world)["objects"]
    (world.folder / "home/cache/cprec/objects.json").write_text('{"cut": ')
    assert row(world)["objects"] == counted


def test_many_clusters_are_a_table_in_which_an_unrecorded_one_is_not_clear(world):
    world.settings["interval"] = "5m"
    record(world, 3)
    listed = [world.cluster | {"name": name} for name in "abc"]
    world.config.write_text(yaml.safe_dump(world.settings | {"clusters": listed}))
    lines = [" ".join(line.split()) for line in cprec("--config", world.config, "status").out.splitlines()]
    assert {"a never ? ? ? ? unrecorded", "prod 3d ago 0 0 0 0 +0 -0 overdue"} <= set(lines)
    assert {"never recorded a, b, c", "not in the config prod"} <= set(lines)


def test_an_entry_that_names_a_control_is_not_unused_for_covering_no_finding(world):
    entries = [{"setting": setting, "reason": "Agreed"} for setting in ("control:cis-5.1.2", "nothing")]
    (world.folder / "waivers.yaml").write_text(yaml.safe_dump({"exclusions": entries}))
    world.run("snapshot")
    assert [entry["setting"] for entry in world.data("status")["unused"]] == ["nothing"]
