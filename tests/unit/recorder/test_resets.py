"""`reset` and `default-moved`: when they open, what triggered them, and how they end."""

import pytest

from tests.support.apiserver import status
from tests.support.cli import named, only

API = "kube-apiserver/cp1"


def lose(world, flags):
    world.flags(flags)
    world.check()
    world.api.upgrade("1.34.3")
    return world.check()


def test_an_upgrade_that_drops_a_flag_is_one_reset_with_all_its_values(world):
    world.declare({"audit-log-path": "/var/log/audit.log"})
    finding = only(lose(world, {"audit-log-path": "/var/log/audit.log"}))
    assert (
        finding.items()
        >= {
            "kind": "reset",
            "severity": "high",
            "subject": API,
            "setting": "audit-log-path",
            "previous": "/var/log/audit.log",
            "value": "",
            "declared": "/var/log/audit.log",
            "declared_at": "kubeadm.yaml:3",
            "default": "",
            "trigger": "upgrade",
            "from_version": "1.33.4",
            "to_version": "1.34.3",
        }.items()
    )
    assert world.ended() == [("at-risk", "audit-log-path", "superseded")]


def test_a_reset_that_happens_to_harden_is_low(world):
    world.in_configmap({})
    world.flags({"service-account-lookup": "false"})
    world.check()
    world.api.upgrade("1.34.3")
    assert only(world.check(), kind="reset")["severity"] == "low"


def test_losing_part_of_a_list_is_a_reset_that_a_longer_list_resolves(world):
    finding = only(lose(world, {"enable-admission-plugins": "NodeRestriction,AlwaysPullImages"}))
    assert (finding["kind"], finding["default"]) == ("reset", ["NodeRestriction"])
    world.flags({"enable-admission-plugins": "DenyServiceExternalIPs,AlwaysPullImages,NodeRestriction"})
    assert named(world.check(), "reset") == set()


@pytest.mark.parametrize(
    "flags",
    [
        {"request-timeout": "60s"},
        {"profiling": "True"},
        {"tls-min-version": "VersionTLS12"},
        {"enable-admission-plugins": "ServiceAccount,NodeRestriction,LimitRanger"},
    ],
)
def test_a_flag_that_only_spelled_out_the_default_is_never_missed(world, flags):
    assert named(lose(world, flags)) == set()
    assert world.ended() == []


def test_a_reset_stays_through_another_value_and_recurs_as_a_new_episode(world):
    first = only(lose(world, {"request-timeout": "300s"}))
    world.flags({"request-timeout": "200s"})
    assert only(world.check()).items() >= {"id": first["id"], "value": "3m20s", "previous": "5m0s"}.items()
    world.flags({"request-timeout": "5m"})
    assert only(world.check())["kind"] == "at-risk"
    world.flags({"request-timeout": None})
    again = only(world.check())
    assert (again["id"], again["episode"], again["trigger"]) == (first["id"], 2, "restart")


def test_declaring_the_default_resolves_a_reset(world):
    world.declare()
    assert only(lose(world, {"profiling": "false"}))["kind"] == "reset"
    world.declare({"profiling": "true"})
    assert named(world.check()) == set()


def test_ack_closes_a_reset_for_good_and_leaves_the_drift_beneath_it(world):
    world.declare({"profiling": "false"})
    finding = only(lose(world, {"profiling": "false"}))
    assert world.run("ack", finding["id"][:6], "--reason", "seen").status == 0
    assert named(world.data("findings")) == set()
    assert named(world.check()) == {("drift", API, "profiling")}
    assert only(world.data("findings", "--all"), kind="reset")["note"].endswith(": seen")


@pytest.mark.parametrize("snapshot_between", [False, True])
def test_it_is_no_reset_when_the_code_was_changed_to_ask_for_it(world, snapshot_between):
    world.declare({"profiling": "false"})
    world.flags({"profiling": "false"})
    world.check()
    world.declare()
    if snapshot_between:
        world.check()
        world.check()
    world.api.upgrade("1.34.3")
    assert named(world.check()) == set()


def test_undoing_ones_own_drift_is_no_reset(world):
    world.declare()
    world.flags({"profiling": "false"})
    world.check()
    world.flags({"profiling": None})
    assert named(world.check()) == set()


def test_after_a_blind_interval_it_is_a_reset_though_it_matches_the_code(world):
    world.declare()
    world.flags({"profiling": "false"})
    world.check()
    world.api.faults["*"] = status(401)
    world.check()
    world.flags({"profiling": None})
    world.api.faults.clear()
    assert named(world.check()) == {("reset", API, "profiling")}


def test_a_kubelet_that_restarts_long_after_the_upgrade_is_still_put_down_to_it(world):
    world.declare(kubelet={})
    world.api.kubelet_configs["w1"]["maxPods"] = 250
    world.check()
    world.api.upgrade("1.34.3")
    world.check()
    world.check()
    world.api.upgrade_kubelet("w1", "1.33.4")
    assert only(world.check()).items() >= {"kind": "reset", "trigger": "upgrade", "to_version": "1.34.3"}.items()


def test_an_upgrade_that_the_value_survived_is_not_blamed_for_a_later_loss(world):
    world.in_configmap({"profiling": "false"})
    lose(world, {"profiling": "false"})
    world.flags({"profiling": None})
    assert only(world.check())["trigger"] == "restart"


def test_a_hand_edit_that_an_upgrade_overwrites_with_the_configmaps_value_is_a_reset(world):
    world.in_configmap({"audit-log-maxage": "30"})
    finding = only(lose(world, {"audit-log-maxage": "90"}))
    assert (finding["kind"], finding["previous"], finding["value"]) == ("reset", 90, 30)


def test_a_change_made_in_the_configmap_for_the_upgrade_to_apply_is_no_reset(world):
    world.in_configmap({"request-timeout": "90s"})
    world.flags({"request-timeout": "90s"})
    world.check()
    world.in_configmap({"request-timeout": "120s"})
    assert only(world.check())["kind"] == "at-risk"
    world.api.upgrade("1.34.3")
    assert named(world.check()) == set()


def test_a_setting_lost_from_the_node_and_the_configmap_together_is_a_reset(world):
    world.api.configmaps["kubelet-config"]["maxPods"] = 200
    for node in ("cp1", "w1"):
        world.api.upgrade_kubelet(node, "1.33.4")
    assert named(world.check()) == set()
    del world.api.configmaps["kubelet-config"]["maxPods"]
    world.api.upgrade_kubelet("cp1", "1.34.3")
    assert named(world.check(), "reset") == {("kubelet/cp1", "maxPods")}


def test_a_snapshot_while_the_mirror_pod_is_away_does_not_hide_the_reset(world):
    world.flags({"profiling": "false"})
    world.check()
    pod = world.api.pods.pop("kube-apiserver-cp1")
    assert named(world.check()) == {("at-risk", API, "profiling"), ("blind", "api:pods", None)}
    world.api.pods["kube-apiserver-cp1"] = pod
    world.api.upgrade("1.34.3")
    assert named(world.check()) == {("reset", API, "profiling")}


def test_a_default_that_moves_is_reported_and_the_feature_gates_are_history_only(make_world):
    world = make_world(version="1.31.4")
    world.check()
    world.api.upgrade("1.32.3")
    finding = only(world.check())
    assert (
        finding.items() >= {"kind": "default-moved", "setting": "node-monitor-grace-period", "severity": "low"}.items()
    )
    assert (finding["previous"], finding["value"]) == ("40s", "50s")
    assert len([setting for _, setting in world.changes() if setting.startswith("feature-gates.")]) > 10
    assert "feature-gates" not in world.run("diff", "prod").out


def test_a_default_does_not_move_for_those_who_set_it(make_world):
    world = make_world(version="1.31.4")
    world.api.configmaps["kubeadm-config"]["controllerManager"] = {"extraArgs": {"node-monitor-grace-period": "40s"}}
    world.api.upgrade("1.31.4")
    world.check()
    world.api.upgrade("1.32.3")
    assert named(world.check()) == set()


def test_assumed_defaults_never_move_and_are_said_to_be_assumed(make_world):
    world = make_world(version="1.28.2")
    assert "assumed" in world.coverage()["note:catalogue"]["detail"]
    world.api.upgrade("1.32.3")
    assert named(world.check(), "default-moved") == set()


def test_a_renamed_etcd_flag_is_no_change_and_losing_it_is_still_a_reset(world):
    def etcd(version, *arguments):
        world.api.add_pod("etcd", "cp1", arguments, version=version)
        return named(world.check(), "reset")

    etcd("3.5.21", "--experimental-compaction-batch-limit=50", "--experimental-warning-apply-duration=1s")
    assert etcd("3.6.4", "--compaction-batch-limit=50") == {("etcd/cp1", "warning-apply-duration")}
    assert named(world.data("findings"), "default-moved") >= {("etcd/cp1", "snapshot-count")}
    assert not [setting for _, setting in world.changes() if "compaction-batch-limit" in setting]


def test_a_flag_that_the_new_version_no_longer_has_is_foretold_and_then_no_reset(make_world):
    world = make_world(version="1.32.3")
    world.in_configmap({"cloud-provider": "external"})
    world.flags({"cloud-provider": "external"})
    assert named(world.check()) == set()
    result = world.run("check", "--upgrade-to", "v1.33.4", "--format", "json")
    assert result.status == 1
    assert "1.33 removes this flag" in only(result.json["findings"], setting="cloud-provider")["message"]
    assert named(world.data("findings")) == set()
    world.in_configmap({})
    world.api.upgrade("1.33.4")
    assert named(world.check()) == set()


def test_the_forecast_names_removed_and_locked_gates_and_moved_defaults(make_world):
    world = make_world(version="1.31.4")
    world.api.configmaps["kubeadm-config"]["etcd"]["local"]["imageTag"] = "3.4.16"
    gates = {"feature-gates": "CloudDualStackNodeIPs=true,RetryGenerateName=false,APIServerTracing=false"}
    world.in_configmap(gates)
    world.flags(gates)
    found = {row["setting"]: row["message"] for row in world.check("--upgrade-to", "1.32")}
    assert found.keys() == {
        "feature-gates.CloudDualStackNodeIPs",
        "feature-gates.RetryGenerateName",
        "node-monitor-grace-period",
    }
    assert "removes" in found["feature-gates.CloudDualStackNodeIPs"]
    assert "locks" in found["feature-gates.RetryGenerateName"]


def test_a_forecast_for_a_version_that_the_catalogue_lacks_is_not_an_all_clear(make_world):
    result = make_world(version="1.37.0").run("check", "--upgrade-to", "1.60")
    assert result.status == 3 and "lacks 1.60" in result.out


def test_the_forecast_covers_the_etcd_that_kubeadm_brings_unless_its_image_is_pinned(world):
    world.api.add_pod("etcd", "cp1", [*world.arguments("etcd"), "--enable-v2=true"], version="3.5.21")
    assert only(world.check("--upgrade-to", "1.34"), setting="enable-v2", severity="high")["to_version"] == "3.6"
    world.api.configmaps["kubeadm-config"]["etcd"]["local"]["imageTag"] = "3.5.21"
    assert [row for row in world.check("--upgrade-to", "1.34") if row["severity"] == "high"] == []


def test_a_missed_read_of_configz_during_an_upgrade_invents_no_reset_and_keeps_the_trigger(make_world):
    world = make_world(version="1.29.4")
    world.api.kubelet_configs["w1"]["maxPods"] = 250
    world.check()
    world.api.upgrade_kubelet("w1", "1.30.3")
    world.api.faults["/api/v1/nodes/w1/proxy/configz"] = status(401)
    world.check()
    world.api.faults.clear()
    assert only(world.check(), kind="reset").items() >= {"setting": "maxPods", "trigger": "upgrade"}.items()


def test_a_kubelet_that_falls_back_on_its_self_signed_certificate_was_reset(world):
    world.api.kubelet_configs["w1"]["tlsCertFile"] = "/etc/pki/kubelet.pem"
    world.check()
    world.api.kubelet_configs["w1"]["tlsCertFile"] = "/var/lib/kubelet/pki/kubelet.crt"
    assert named(world.check()) == {("reset", "kubelet/w1", "tlsCertFile")}


def test_audit_log_retention_does_not_gate_while_there_is_no_audit_log(make_world):
    world = make_world(version="1.35.0")
    world.check()
    world.api.upgrade("1.36.0")
    assert world.run("check").status == 0
    assert ("kube-apiserver/cp1", "audit-log-maxage") in named(world.data("findings"), "default-moved")


def test_an_upgrade_to_an_earlier_version_forecasts_nothing_and_is_no_pass(world):
    result = world.run("check", "--upgrade-to", "1.30", "--format", "json")
    assert (result.status, result.json["findings"]) == (3, [])
    assert any("past 1.30 already" in str(row["detail"]) for row in result.json["coverage"])
