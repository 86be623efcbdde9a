"""What an answer about access says that it cannot see."""

from tests.support.apiserver import status
from tests.support.clouds import gke
from tests.support.clouds.aks import Aks
from tests.support.clouds.world import Managed
from tests.support.rbac import GROUP, binding, role, rule

BINDINGS = f"/apis/{GROUP}/v1/clusterrolebindings"


def ask(world, *more):
    result = world.run("who-can", "prod", "get", "secrets", "--format", "json", *more)
    return result, {row["name"]: row for row in result.json}


def grant(world, *subjects):
    world.api.apply(role("reader", rule("get", "secrets")))
    world.api.apply(binding("readers", "reader", *subjects))


def test_bindings_that_were_never_read_or_are_stale_make_the_answer_incomplete(world):
    grant(world, "User ann")
    for fault in (status(403), lambda request: True, status(403)):
        world.api.faults[BINDINGS] = fault
        world.run("snapshot")
    result, rows = ask(world, "--at", "@1")
    assert (result.status, list(rows)) == (3, ["system:masters"])
    assert "incomplete: ClusterRoleBindings: not read" in result.err
    assert ask(world, "--at", "@2")[0].status == 0
    result, rows = ask(world)
    assert (result.status, rows["ann"]["stale"], rows["ann"]["snapshot"]) == (3, True, 2)
    assert "stale, as last read at @2" in result.err
    table = world.run("what-can", "prod", "--user", "ann")
    assert table.status == 3
    assert "the record is incomplete" in table.out and "stale since @2" in " ".join(table.out.split())


def test_an_instant_between_two_different_answers_names_the_difference(world, monkeypatch):
    for hour, subjects in enumerate((["User ann"], ["User ann"], ["User ann", "User mallory"])):
        monkeypatch.setattr("time.time_ns", lambda hour=hour: (1_767_225_600 + hour * 3600) * 10**9)
        grant(world, *subjects)
        world.run("snapshot")
    assert "differs" not in ask(world, "--at", "2026-01-01T00:30Z")[0].err
    result, rows = ask(world, "--at", "2026-01-01T01:30Z")
    assert "mallory" not in rows
    assert "differs for User mallory by ClusterRoleBinding/readers" in result.err


def test_a_redacted_binding_is_unknown_rather_than_absent(world):
    for users in (["User leaked-name", "User ann"], ["User ann"]):
        grant(world, *users)
        world.run("snapshot")
    assert world.run("redact", "prod", "ClusterRoleBinding/readers", "--reason", "a leak").status == 0
    result, rows = ask(world, "--at", "@1")
    assert (result.status, list(rows)) == (3, ["system:masters"])
    assert "ClusterRoleBinding/readers was redacted" in result.err


def test_a_cluster_recorded_without_objects_has_no_complete_answer(world):
    world.cluster["objects"] = False
    world.run("snapshot")
    result, _ = ask(world)
    assert result.status == 3
    assert "RoleBindings: not recorded" in result.err


def test_each_api_server_is_asked_for_its_other_authorizers(make_world):
    world = make_world(control_plane=("cp1", "cp2", "cp3"), workers=())
    world.flags({"authorization-mode": "ABAC,Webhook,RBAC"})
    world.flags({"authorization-mode": "AlwaysAllow"}, node="cp2")
    world.flags({"authorization-mode": None, "authorization-config": "/etc/kubernetes/authz.yaml"}, node="cp3")
    world.run("snapshot")
    result, rows = ask(world)
    assert (result.status, set(rows)) == (0, {"system:masters", "system:authenticated"})
    assert rows["system:authenticated"]["binding"] == "kube-apiserver/cp2"
    for told in ("a Webhook", "the ABAC", "cp2 allows everything", "cp2 does not use RBAC", "of kube-apiserver/cp3"):
        assert told in result.err
    assert "Node" not in result.err


def test_gke_has_iam_and_may_have_legacy_abac(tmp_path):
    with gke.recorded(tmp_path) as (server, world):
        world.run("snapshot")
        server.update("shop", {"legacyAbac.enabled": True})
        world.run("snapshot")
    before, after = ask(world, "--at", "@1")[0].err, ask(world)[0].err
    assert "Google Cloud IAM" in before and "flags are hidden" in before
    assert ("legacy ABAC" in before, "legacy ABAC" in after) == (False, True)


def test_aks_has_admin_groups_and_azure_rbac(tmp_path):
    with Aks() as azure:
        profile = {"managed": True, "enableAzureRBAC": True, "adminGroupObjectIDs": ["0a-admins"]}
        azure.add("corp").update(aadProfile=profile, disableLocalAccounts=False)
        world = Managed(tmp_path, **azure.block("corp", tmp_path))
        world.run("snapshot")
    result, rows = ask(world)
    assert {name: row["binding"] for name, row in rows.items()} == {"0a-admins": "aks/cluster", "system:masters": None}
    assert "Azure RBAC" in result.err and "local admin certificate" in result.err
