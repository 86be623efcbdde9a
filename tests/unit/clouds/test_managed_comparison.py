"""What holds for every provider, shown on EKS: states that adopt drift, waiting, causes, and identities."""

import time

import pytest

from recorder.compare import networks
from recorder.recording import Recorder
from recorder.setup import find_setup
from tests.support.apiserver import ApiServer
from tests.support.cli import named, only
from tests.support.clouds.eks import error
from tests.support.clouds.eks_plain import CIDRS, LOGGED, LOGS, OFFICE, WIDER, allow, code, on, state
from tests.support.clouds.eks_replies import POLICY
from tests.support.clouds.eks_world import cluster, eks, eks_server, world

__all__ = ["cluster", "eks", "eks_server", "world"]
RBAC = "rbac.authorization.k8s.io"


def test_a_refresh_resolves_no_drift_but_a_revert_an_ack_or_the_code_does(cluster, world):
    def drifted_and_refreshed():
        state(world, cluster)
        allow(cluster, OFFICE)
        assert named(world.check()) == set()
        allow(cluster, WIDER)
        first = only(world.check())
        state(world, cluster, WIDER)
        world.check()
        found = only(world.check())
        assert (found["id"], found["kind"], found["declared"]) == (first["id"], "drift", OFFICE)
        assert "refresh" in found["message"]
        return found["id"]

    drifted_and_refreshed()
    allow(cluster, OFFICE)
    for _ in range(2):
        (lagging,) = world.check()
        assert lagging["severity"] == "info" and "Refresh the state" in lagging["message"]
    assert world.run("ack", drifted_and_refreshed(), "--reason", "it was applied").status == 0
    assert world.check() == []
    drifted_and_refreshed()
    code(world, WIDER)
    assert on(world.check(), CIDRS) == set()


def test_a_refresh_resolves_no_reset_and_no_missing_resource(cluster, world):
    addon = ("aws_eks_addon.proxy", {"cluster_name": "shop", "addon_name": "kube-proxy"})
    state(world, cluster, more=[addon])
    world.run("snapshot")
    cluster.set_logging()
    del cluster.addons["kube-proxy"]
    both = {("reset", "eks/cluster", LOGS), ("drift", "eks/addon/kube-proxy", None)}
    assert named(world.check()) == both
    state(world, cluster, logs=[])
    assert named(world.check()) == named(world.check()) == both


def test_a_state_that_moves_with_the_cluster_vouches_for_all_but_a_grave_change(cluster, world):
    state(world, cluster)
    world.run("snapshot")
    allow(cluster, WIDER)
    cluster.set_logging()
    state(world, cluster, WIDER, logs=[])
    found = only(world.check())
    assert (found["kind"], found["setting"]) == ("reset", LOGS) and "Only a state agrees" in found["message"]


def test_code_wins_over_state_and_their_disagreement_is_a_conflict(cluster, world):
    code(world)
    state(world, cluster, WIDER)
    assert on(world.check(), CIDRS) == {("conflict", CIDRS)}
    allow(cluster, WIDER)
    findings = world.check()
    assert on(findings, CIDRS) == {("conflict", CIDRS), ("drift", CIDRS)}
    assert only(findings, kind="drift", setting=CIDRS)["declared_at"] == "infra/main.tf:7"
    assert only(findings, kind="conflict", setting=CIDRS)["expected"] == WIDER


def test_it_is_no_reset_when_the_code_drops_a_setting_or_someone_undoes_their_drift(cluster, world):
    code(world)
    world.run("snapshot")
    code(world, logs=None)
    assert on(world.check(), LOGS) == {("drift", LOGS)}
    cluster.set_logging()
    cluster.upgrade("1.34")
    assert on(world.check(), LOGS) == set()
    cluster.set_logging("audit")
    assert on(world.check(), LOGS) == {("drift", LOGS)}
    cluster.set_logging()
    cluster.record("LoggingUpdate")
    assert on(world.check(), LOGS) == set()


def test_code_that_is_not_known_to_be_this_cluster_s_is_a_gap_and_no_all_clear(cluster, world):
    code(world, WIDER, name='"shopp"')
    result = world.run("check", "--format", "json")
    told = only(result.json["findings"], kind="blind")["message"]
    assert result.status == 3 and "none is known to be this cluster" in told and "shopp" not in told
    code(world, WIDER, name="data.external.name.result")
    assert on(world.check(), CIDRS) == {("drift", CIDRS)}


def test_waiting_for_an_update_is_bounded_and_never_an_all_clear(cluster, world):
    world.cluster["update_wait"] = "30m"
    world.run("snapshot")
    setup, start = find_setup(world.config, None), int(time.time() * 1000)

    def after(minutes):
        recorder = Recorder(setup, clock=lambda: start + minutes * 60_000)
        result = recorder.record(setup.config.clusters[0], None, print)
        return result.complete, {(item.finding.kind, item.finding.setting) for item in result.open}

    cluster.body["status"] = "UPDATING"
    assert after(5) == (True, set())
    cluster.set_logging()
    cluster.add_access_entry(cluster.role("intruder"), "AmazonEKSClusterAdminPolicy")
    assert after(10) == after(34) == (False, {("risky-change", None)})
    assert after(36) == after(40) == (True, {("risky-change", None), ("reset", LOGS)})


def test_a_value_that_is_back_by_the_end_of_an_update_is_only_history(cluster, world):
    world.run("snapshot")
    cluster.body["status"] = "UPDATING"
    cluster.set_logging()
    assert world.run("check").status == 3 and ("eks/cluster", LOGS) in world.changes()
    cluster.body["status"] = "ACTIVE"
    cluster.set_logging(*LOGGED)
    assert world.run("check").status == 0 and world.data("findings", "--all") == []


def test_a_history_that_is_read_late_corrects_the_trigger_but_a_later_update_does_not(eks, cluster, world):
    world.run("snapshot")
    eks.fail("/updates", error(403, "AccessDeniedException"))
    cluster.set_logging()
    cluster.record("LoggingUpdate")
    del cluster.addons["coredns"]["configurationValues"]
    assert {row["trigger"] for row in world.check() if row["kind"] == "reset"} == {"none"}
    eks.heal()
    cluster.update_addon("coredns")["createdAt"] += 1
    findings = world.check()
    assert only(findings, setting="configurationValues")["trigger"] == "none"
    found = only(findings, setting=LOGS)
    assert found["trigger"] == "provider-update" and "LoggingUpdate" in found["message"]


def test_an_add_on_that_loses_some_values_or_is_made_again_without_them_is_reset(cluster, world):
    cluster.addons["coredns"]["configurationValues"] = "replicaCount: 3\nresources: {limits: {memory: 1Gi}}"
    world.run("snapshot")
    cluster.update_addon("coredns", configurationValues='{"replicaCount": 3}')
    found = only(world.check(), kind="reset")
    assert "It lost resources.limits.memory" in found["message"]
    world.run("ack", found["id"], "--reason", "meant")
    del cluster.addons["coredns"]
    assert named(world.check()) == set()
    cluster.add_addon("coredns")
    assert only(world.check(), kind="reset")["previous"] == {"replicaCount": 3}


def test_admin_access_that_is_taken_away_resolves_and_counts_again_when_it_is_given_back(cluster, world):
    world.run("snapshot")
    role = cluster.role("intruder")
    for _ in range(2):
        cluster.add_access_entry(role, "AmazonEKSClusterAdminPolicy")
        assert only(world.check())["severity"] == "critical"
        del cluster.access_entries[role]
        assert named(world.check()) == set()
    assert [row["state"] for row in world.data("findings", "--all")] == ["resolved"] * 2
    cluster.add_access_entry(role, "AmazonEKSClusterAdminPolicy")
    grant = {"cluster_name": "shop", "principal_arn": role, "policy_arn": POLICY + "AmazonEKSClusterAdminPolicy"}
    state(
        world, cluster, more=[("aws_eks_access_policy_association.a", grant | {"access_scope": [{"type": "cluster"}]})]
    )
    assert named(world.check()) == set()


@pytest.fixture
def api(tmp_path, world):
    with ApiServer(tmp_path, control_plane=()) as server:
        server.configmaps, world.cluster["kubeconfig"] = {}, str(server.kubeconfig)
        yield server


def test_an_entry_that_joins_a_group_bound_to_everything_ranks_with_that_binding(api, cluster, world):
    everything = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
    api.apply({"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": "root"}, "rules": everything})
    binding = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "oncall"}}
    binding["roleRef"] = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "root"}
    api.apply(binding | {"subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "oncall"}]})
    world.run("snapshot")
    cluster.add_access_entry(cluster.role("intruder"), kubernetesGroups=["oncall"])
    found = only(world.check())
    assert found["severity"] == "critical" and "ClusterRole/root" in found["message"]


@pytest.mark.parametrize(
    ("addon", "name", "key", "stock", "edited"),
    [
        ("coredns", "coredns", "Corefile", ".:53 {\n    cache 30\n}\n", ".:53 {\n    forward corp 10.0.0.2\n}\n"),
        ("kube-proxy", "kube-proxy-config", "config", "mode: iptables\n", "mode: ipvs\n"),
    ],
)
def test_a_hand_edit_under_an_overwriting_add_on_is_at_risk_and_then_a_reset(
    api, cluster, world, addon, name, key, stock, edited
):
    def write(text, manager):
        fields = [{"manager": "eks", "fieldsV1": {"f:metadata": {"f:labels": {}}}}]
        fields.append({"manager": manager, "fieldsV1": {"f:data": {f"f:{key}": {}}}})
        metadata = {"name": name, "namespace": "kube-system", "managedFields": fields}
        api.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: text}})

    def declare(resolve):
        attributes = {"cluster_name": "shop", "addon_name": addon, "resolve_conflicts_on_update": resolve}
        state(world, cluster, more=[("aws_eks_addon.it", attributes)])

    subject, setting = f"ConfigMap/kube-system/{name}", f"data.{key}"
    write(edited, "kubectl-edit")
    declare("PRESERVE")
    assert named(world.check()) == set()
    declare("OVERWRITE")
    assert named(world.check()) == {("at-risk", subject, setting)}
    write(stock, "eks")
    cluster.update_addon(addon)
    for _ in range(2):
        found = only(world.check())
        assert (found["kind"], found["setting"], found["trigger"]) == ("reset", setting, "provider-update")
    write(edited, "eks")  # as when the edit has been moved into the add-on's values
    cluster.update_addon(addon)
    assert named(world.check()) == set()


def test_a_cluster_can_gain_its_provider_and_is_then_pinned_to_both(api, cluster, world):
    block = world.cluster.pop("eks")
    world.run("snapshot")
    world.cluster["eks"] = block
    assert world.run("check").status == 0
    assert world.data("cluster", "list")[0]["identity"].startswith(f"{api.uid} eks:")
    asked, cluster.body["createdAt"] = len(api.requests), 1.0
    assert only(world.check())["subject"] == "eks:cluster" and len(api.requests) == asked
    api.uid = "another"
    assert world.run("cluster", "confirm", "prod").status == 0 and world.run("check").status == 0


def test_show_gives_effective_values_and_says_which_are_customised(cluster, world):
    world.run("snapshot")
    shown = world.shown("eks/cluster")
    assert shown[CIDRS]["customised"] and not shown["resourcesVpcConfig.endpointPublicAccess"]["customised"]
    assert (shown["kubeApiServerConfig.eventTtl"]["value"], shown["kubeApiServerConfig.eventTtl"]["origin"]) == (
        "1h0m0s",
        "default",
    )


@pytest.mark.parametrize(
    ("before", "after", "widens", "opens"),
    [
        (["10.0.0.0/24"], ["10.0.0.0/25"], False, False),
        (["10.0.0.0/25", "10.0.0.128/25"], ["10.0.0.0/24"], False, False),
        (["10.0.0.1/32"], ["10.0.0.2/32"], True, False),
        (["10.0.0.0/8"], ["0.0.0.0/2", "64.0.0.0/2"], True, True),
        (["10.0.0.0/8"], ["10.0.0.0/8", "2000::/3"], True, True),
        (["10.0.0.0/8"], None, True, True),
        (None, ["0.0.0.0/0"], False, False),
    ],
)
def test_address_ranges_are_compared_by_what_they_take_in(before, after, widens, opens):
    assert (networks.widens(before, after, (None,)), networks.opens(before, after, (None,))) == (widens, opens)


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ({"eks": {"name": "a"}}, "missing `region`"),
        ({"eks": {"name": "a", "region": "eu-west-1", "profil": "x"}}, "Did you mean 'profile'"),
        ({"eks": {"name": "a/../b", "region": "eu-west-1"}}, "without slashes"),
        ({"eks": {"name": "a", "region": "eu-west-1", "role_arn": "admin"}}, "arn:aws:iam"),
        ({"eks": {"name": "a", "region": "eu-west-1", "endpoint": "http://proxy.invalid"}}, "loopback only"),
        ({"eks": None}, "`eks` has no value"),
        ({"gke": {"project": "p", "location": "l", "name": "a"}}, "two clusters"),
    ],
)
def test_a_bad_provider_block_is_refused_with_its_line(world, entry, told):
    world.cluster |= entry
    result = world.run("snapshot")
    assert result.status == 2 and told in result.err and "cprec.yaml:" in result.err


def test_defaults_may_hold_part_of_a_provider_s_block(world):
    shared = {key: world.cluster["eks"].pop(key) for key in ("region", "profile", "endpoint")}
    world.settings["defaults"] = {"eks": shared, "gke": {"project": "acme"}}
    assert world.run("snapshot").status == 0


def test_status_says_what_the_provider_hides_and_does_not_ask_for_ssh(world):
    world.run("snapshot")
    lacking = {row["what"] for row in world.data("status")["clusters"][0]["unchecked"]}
    assert "hidden" in lacking and "no-ssh" not in lacking
