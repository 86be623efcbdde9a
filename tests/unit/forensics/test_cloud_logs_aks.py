"""Who changed an AKS cluster, from the activity log."""

import json
from pathlib import Path

import pytest

from collectors.audit.clouds import sweep
from tests.support.clouds.aks import AUTO_UPGRADE, DENIED, THROTTLED, diagnostic, pool
from tests.support.clouds.aks_world import azure, corp
from tests.support.clouds.logs import SECRET
from tests.support.clouds.logs_world import Audited
from tests.support.clouds.server import HTML, Response

__all__ = ["azure", "corp"]
SOURCE = "audit:activity_log"


@pytest.fixture
def world(azure, corp, tmp_path):
    return Audited(tmp_path, **azure.block("corp", tmp_path), audit={"activity_log": True})


def test_each_operation_that_succeeded_names_its_caller(azure, corp, world):
    world.cluster["trusted_actors"] = ["bob", "cy", "di"]
    world.run("snapshot")
    corp.properties["disableLocalAccounts"] = False
    azure.called(corp, "ann")
    corp.properties["agentPoolProfiles"].append(pool("gpu", "1.33.5"))
    deployment = azure.called(corp, "bob", "agentPools/gpu", fields={"subStatus": {"value": "Created"}})
    corp.trusted_access.clear()
    azure.called(corp, "bob", "trustedAccessRoleBindings/backup", "delete", correlation=deployment)
    corp.maintenance[AUTO_UPGRADE]["maintenanceWindow"]["durationHours"] = 8
    azure.called(corp, "cy", f"maintenanceConfigurations/{AUTO_UPGRADE}", statuses=["Succeeded"])
    corp.diagnostics["audit"] = diagnostic("guard")
    azure.called(corp, "di", "diagnosticSettings/audit")
    corp.pool("work")["maxPods"] = 50
    azure.called(corp, "Microsoft.ContainerService", "agentPools/work")
    azure.called(corp, "failed", "agentPools/system", statuses=["Started", "Failed"])
    azure.called(corp, "looking", verb="listClusterUserCredential/action")
    azure.called(azure.add("corp-2"), "neighbour")
    azure.called(corp, "broken", fields={"correlationId": None}, statuses=["Succeeded"])

    assert world.out_of_band() == {"aks/cluster"}
    assert world.actors() == {
        "aks/cluster": "ann",
        "aks/nodepool/gpu": "bob",
        "aks/trusted-access/backup": "bob",
        f"aks/maintenance/{AUTO_UPGRADE}": "cy",
        "aks/diagnostic-setting/audit": "di",
        "aks/diagnostics": "di",
        "aks/nodepool/work": "aks",
    }
    assert "Skipped 1 " in world.coverage()[SOURCE]["detail"]
    assert len(world.writes()) == 7
    assert SECRET not in world.stored()
    role = json.loads((Path(__file__).parents[3] / "systemd/aks-role.json").read_text())
    assert azure.permissions == set(role["Actions"])


def test_a_long_operation_counts_once_it_has_succeeded_and_from_when_it_was_called(azure, corp, world):
    correlation = azure.called(corp, "ann", statuses=["Started", "Accepted"], ago=50 * 60)
    world.run("snapshot")
    corp.properties["disableLocalAccounts"] = False
    world.run("snapshot")
    assert (world.writes(), world.actors()) == ([], {"aks/cluster": "unknown"})
    for _ in range(2):
        azure.called(corp, "ann", statuses=["Succeeded"], correlation=correlation)
        world.run("snapshot")
    assert world.actors("--from", "@1", "--to", "@2") == {"aks/cluster": "ann"}
    assert len(world.writes()) == 1


def test_callers_are_read_only_when_configured_and_a_failure_loses_none(azure, corp, world):
    audit = world.cluster.pop("audit")
    world.run("snapshot")
    assert azure.log_reads == []
    world.cluster["audit"] = audit
    world.run("snapshot")
    before, azure.log_page = world.cursors(), 3
    for name in ("system", "work"):
        azure.called(corp, "ann", f"agentPools/{name}")
    for response, words in (
        (HTML, "not Azure's"),
        (DENIED, "Grant Microsoft.Insights/eventtypes/values/read"),
        (Response({"value": [], "nextLink": f"{azure.url}/elsewhere"}), "was not sent"),
    ):
        azure.log_faults[2] = [response]
        assert words in world.coverage()[SOURCE]["detail"]
        assert world.cursors() == before
    azure.log_faults[2] = [THROTTLED]
    assert world.coverage()[SOURCE]["outcome"] == "ok"
    assert len(world.writes()) == 2


def test_a_backlog_is_read_over_several_snapshots(azure, corp, world, monkeypatch):
    monkeypatch.setattr(sweep, "MOST_PAGES", 3)
    azure.log_page = 3
    for minutes in (55, 45, 35, 1):
        azure.called(corp, "ann", ago=minutes * 60)
    assert world.caught_up(SOURCE) > 1
    assert len(world.writes()) == 4


def test_a_write_that_does_not_say_it_created_explains_what_came_and_not_what_went(azure, corp, world):
    world.run("snapshot")
    corp.properties["agentPoolProfiles"].append(pool("gpu", "1.33.5"))
    azure.called(corp, "ann", "agentPools/gpu")
    corp.trusted_access.clear()
    azure.called(corp, "bob", "trustedAccessRoleBindings/backup")
    world.run("snapshot")
    assert world.actors() == {"aks/nodepool/gpu": "ann", "aks/trusted-access/backup": "unknown"}


def test_a_call_on_a_resource_that_only_resembles_a_known_one_does_not_stop_the_log(azure, corp, world):
    world.run("snapshot")
    azure.called(corp, "eve", "providers/Microsoft-Insights/diagnosticSettings/audit")
    assert world.coverage()["audit:activity_log"]["outcome"] == "ok"
