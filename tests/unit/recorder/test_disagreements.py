"""`pending`, `at-risk`, `drift` and `risky-change`, and which of them stands in for which."""

import pytest

from tests.support.cli import named, only
from tests.support.probe import AFTER, Probe, certificate, file
from tests.support.world import pod_host

API = "kube-apiserver/cp1"


def api_server(world, *flags, files=(), started=100):
    """Seen over SSH alone, with none of kubeadm's flags that point to files."""
    world.cluster.pop("kubeconfig", None)
    stock = ("--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction")
    world.host(pod_host().static_pod("kube-apiserver", *stock, *flags, files=files, started=started))


def test_a_stock_cluster_that_matches_its_code_is_quiet_whatever_version_the_code_names(world):
    world.declare(kubelet={})
    assert world.check() == []
    assert world.run("check").status == 0


def test_declared_but_never_applied_is_drift_and_not_a_reset(world):
    world.declare({"service-node-port-range": "30000-50000"})
    finding = only(world.check())
    assert (finding["kind"], finding["value"], finding["declared"]) == ("drift", "30000-32767", "30000-50000")


def test_a_customisation_that_the_code_lacks_is_drift_once_it_is_safe_from_upgrades(world):
    world.declare()
    world.flags({"request-timeout": "90s"})
    assert only(world.check()).items() >= {"kind": "at-risk", "declared": None, "declared_at": "kubeadm.yaml:1"}.items()
    world.in_configmap({"request-timeout": "1m30s"})
    assert only(world.check())["kind"] == "drift"
    world.declare({"request-timeout": "90000ms"})
    assert named(world.check()) == set()
    assert sorted(world.ended()) == [
        ("at-risk", "request-timeout", "resolved"),
        ("drift", "request-timeout", "resolved"),
    ]


def test_a_placeholder_in_the_code_is_no_opinion(world):
    world.declare({"request-timeout": "${TIMEOUT}"})
    world.in_configmap({"request-timeout": "90s"})
    world.flags({"request-timeout": "90s"})
    assert named(world.check()) == set()


@pytest.mark.parametrize(
    ("setting", "declared", "running", "differs"),
    [
        ("tls-cipher-suites", "TLS_A,TLS_B", "TLS_B,TLS_A", False),
        ("authorization-mode", "Node,RBAC", "RBAC,Node", True),
    ],
)
def test_order_counts_only_where_the_component_minds_it(world, setting, declared, running, differs):
    world.declare({setting: declared})
    world.in_configmap({setting: running})
    world.flags({setting: running})
    assert named(world.check()) == ({("drift", API, setting)} if differs else set())


def test_a_dangerous_edit_keeps_its_severity_while_at_risk_stands_in_for_it(world):
    world.check()
    world.flags({"authorization-mode": "AlwaysAllow"})
    finding = only(world.check())
    assert (finding["kind"], finding["severity"], finding["previous"]) == ("at-risk", "critical", ["Node", "RBAC"])
    world.in_configmap({"authorization-mode": "AlwaysAllow"})
    finding = only(world.check())
    assert (finding["kind"], finding["severity"]) == ("risky-change", "critical")
    world.in_configmap({})
    world.flags({"authorization-mode": "Node,RBAC"})
    assert named(world.check(), "risky-change") == set()


def test_a_weakening_is_a_risky_change_and_a_hardening_is_not(world):
    world.api.configmaps.clear()
    world.check()
    world.api.kubelet_configs["w1"] |= {"readOnlyPort": 10255, "seccompDefault": True}
    finding = only(world.check())
    assert (finding["kind"], finding["setting"], finding["previous"]) == ("risky-change", "readOnlyPort", 0)
    del world.api.kubelet_configs["w1"]["readOnlyPort"]  # /configz leaves out a zero
    assert named(world.check()) == set()


def test_users_can_override_a_severity_and_the_gate_follows_it(world):
    world.flags({"profiling": "false"})
    assert world.run("check").status == 1
    assert world.run("check", "--fail-on", "high").status == 0
    world.settings["severities"] = [
        {"kind": "at-risk", "subject": "kube-apiserver/*", "setting": "prof*", "severity": "low"}
    ]
    assert world.run("check").status == 0
    assert only(world.data("findings"))["severity"] == "low"


def test_with_the_api_alone_a_finding_says_that_it_cannot_tell_where_a_kubelet_value_is_set(world):
    world.api.kubelet_configs["w1"]["maxPods"] = 250
    assert "cannot tell where" in only(world.check())["message"]


@pytest.mark.parametrize("place", ["flag", "drop-in", "file"])
def test_kubelet_flags_and_drop_ins_outlive_an_upgrade(world, place):
    world.api.kubelet_configs["w1"]["maxPods"] = 250
    drop_in = [file("drop-ins", "/etc/k.d"), file("drop-in", "/etc/k.d/10-a.conf", {"maxPods": 250})]
    {
        "flag": lambda: world.kubelet("w1", "--max-pods", "250"),
        "drop-in": lambda: world.kubelet("w1", "--config-dir=/etc/k.d", files=drop_in),
        "file": lambda: world.kubelet("w1", maxPods=250),
    }[place]()
    found = [row for row in world.check() if row["setting"] == "maxPods"]
    assert [row["kind"] for row in found] == (["at-risk"] if place == "file" else [])
    assert not any("cannot tell" in row["message"] for row in found)
    assert world.shown("kubelet/w1")["maxPods"]["origin"] == ("flag" if place == "flag" else "file")


def test_a_value_that_moves_from_a_flag_to_the_file_has_not_changed(world):
    world.without_api()
    world.kubelet("w1", "--max-pods=250")
    world.check()
    world.kubelet("w1", maxPods=250, started=200)
    assert world.check() == []
    assert world.changes() == {}


def test_seccomp_is_on_by_its_flag_or_its_field_and_off_only_with_neither(world):
    world.api.kubelet_configs["w1"]["seccompDefault"] = True
    world.kubelet("w1", seccompDefault=True)
    assert named(world.check()) == {("at-risk", "kubelet/w1", "seccompDefault")}
    world.api.kubelet_configs["w1"]["seccompDefault"] = False  # /configz knows nothing of the flag
    world.kubelet("w1", "--seccomp-default", started=200)
    assert world.check() == []
    assert world.shown("kubelet/w1")["seccompDefault"].items() >= {"value": True, "origin": "flag"}.items()
    world.kubelet("w1", started=300)
    finding = only(world.check())
    assert finding.items() >= {"kind": "reset", "setting": "seccompDefault", "previous": True}.items()
    assert "seccompDefault: true" in world.run("fix", finding["id"]).out


def test_a_kubelet_whose_flags_are_not_read_may_have_seccomp_on_as_its_peers_and_its_code_do(make_world):
    world = make_world(workers=("w1", "w2", "w3"))
    registration = {"name": "w3", "kubeletExtraArgs": [{"name": "seccomp-default", "value": "true"}]}
    join = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "JoinConfiguration", "nodeRegistration": registration}
    world.declare(more=[join])
    for node in ("w1", "w2"):
        world.kubelet(node, "--seccomp-default")
    assert world.check() == []
    world.api.add_node("w4")
    assert world.check() == []
    world.kubelet("w3")
    assert named(world.check()) == {(kind, "kubelet/w3", "seccompDefault") for kind in ("drift", "skew")}
    del world.cluster["ssh"]
    assert world.check() == []


def test_memory_reservations_compare_by_amount_in_any_order(world):
    world.api.kubelet_configs["w1"]["reservedMemory"] = [{"numaNode": n, "limits": {"memory": "1Gi"}} for n in (0, 1)]
    world.kubelet("w1", "--reserved-memory=1:memory=1024Mi;0:memory=1024Mi")
    assert world.check() == []
    world.kubelet("w1", "--reserved-memory=1:memory=1000Mi;0:memory=1024Mi")
    assert named(world.check()) == {("pending", "kubelet/w1", "reservedMemory")}


def test_an_edited_file_is_pending_until_the_restart_and_then_a_reset(world):
    world.without_api()
    world.kubelet("w1", maxPods=250)
    world.check()
    world.kubelet("w1", changed=AFTER)
    assert only(world.check()).items() >= {"kind": "pending", "value": 250, "expected": 110}.items()
    assert world.shown("kubelet/w1")["maxPods"].items() >= {"value": 250, "stale": False}.items()
    assert world.shown("kubelet/w1", "--view", "on-disk")["maxPods"]["value"] == 110
    world.kubelet("w1", changed=AFTER, started=200)
    assert only(world.check())["kind"] == "reset"
    assert world.ended() == [("pending", "maxPods", "superseded")]


def test_a_file_that_changed_before_it_was_ever_read_leaves_the_running_values_unknown(world):
    world.without_api()
    world.kubelet("w1", maxPods=250, changed=AFTER)
    assert "unknown until it restarts" in only(world.check(), kind="blind")["message"]
    assert "maxPods" not in world.shown("kubelet/w1")


def test_what_an_earlier_process_loaded_says_nothing_of_the_present_one(world):
    world.without_api()
    world.kubelet("w1", maxPods=250)
    world.check()
    world.kubelet("w1", started=200, changed=300)
    for _ in range(2):
        assert named(world.check()) == {("blind", "ssh:w1", None)}
        assert world.shown("kubelet/w1")["maxPods"]["stale"]


def test_a_kubelet_without_a_config_file_has_the_other_set_of_defaults(world):
    world.without_api()
    world.host(Probe("w1").process("kubelet", unit="kubelet.service", version="1.33.4"))
    world.check()
    shown = world.shown("kubelet/w1")
    assert [shown[name]["value"] for name in ("readOnlyPort", "authorization.mode")] == [10255, "AlwaysAllow"]


def test_one_eviction_threshold_switches_the_others_off(world):
    world.without_api()
    world.kubelet("w1", evictionHard={"memory.available": "1024Mi"})
    world.check()
    shown = world.shown("kubelet/w1")
    assert [shown[f'evictionHard."{name}.available"']["value"] for name in ("memory", "nodefs")] == ["1Gi", "0"]


def test_a_backup_in_the_manifests_folder_is_reported(world):
    world.without_api()
    probe = pod_host().static_pod("kube-scheduler").manifest("kube-scheduler", name="kube-scheduler.yaml.bak")
    world.host(probe)
    finding = only(world.check())
    assert (finding["kind"], finding["setting"], len(finding["expected"])) == ("pending", "manifest", 2)


def test_a_patch_on_the_node_keeps_a_flag_safe_and_an_unreached_one_is_a_note(world):
    folder = "/etc/kubernetes/patches"
    init = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration", "patches": {"directory": folder}}
    world.declare(more=[init])
    world.flags({"profiling": "false"}, "kube-scheduler")
    assert folder in world.coverage()["note:patches"]["detail"]
    assert named(world.data("findings")) == {("at-risk", "kube-scheduler/cp1", "profiling")}
    patch = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--profiling=false"}]
    probe = pod_host().static_pod("kube-scheduler", *world.arguments("kube-scheduler"))
    world.host(probe.patches(folder, {"kube-scheduler+json.json": patch}))
    assert [row for row in world.check() if row["setting"]] == []


def test_a_flag_that_moves_into_the_authentication_file_is_no_reset(world):
    api_server(world, "--anonymous-auth=false", "--oidc-issuer-url=https://id.test")
    world.check()
    config = {"anonymous": {"enabled": False}, "jwt": [{"issuer": {"url": "https://id.test"}}]}
    api_server(world, "--authentication-config=/a", files=[file("config", "/a", config)], started=200)
    assert named(world.check()) == set()
    assert world.shown(API)["anonymous-auth"].items() >= {"value": False, "origin": "file"}.items()
    del config["anonymous"]
    api_server(world, "--authentication-config=/a", files=[file("config", "/a", config)], started=300)
    assert named(world.check()) == {("reset", API, "anonymous-auth")}


def test_with_the_api_alone_a_flag_that_may_have_moved_into_a_file_is_unknown(world):
    world.api.configmaps.clear()
    world.flags({"anonymous-auth": "false"})
    world.check()
    world.flags({"anonymous-auth": None, "authentication-config": "/a"})
    assert "--authentication-config" in world.coverage()["note:files"]["detail"]
    assert named(world.data("findings")) == set()
    assert "anonymous-auth" not in world.shown(API)


def test_losing_the_flag_that_points_to_a_file_is_one_finding(world):
    policy = file("config", "/p", {"rules": [{"level": "Metadata"}], "omitStages": ["RequestReceived"]})
    api_server(world, "--audit-policy-file=/p", files=[policy])
    world.check()
    api_server(world, started=200)
    assert named(world.check()) == {("reset", API, "audit-policy-file")}


SECRETS = {"resources": [{"group": "", "resources": ["secrets"]}]}
AES, PLAIN = {"aescbc": {"keys": [{"name": "a", "secret": "cprec-sha256-" + "1" * 64}]}}, {"identity": {}}


@pytest.mark.parametrize(
    ("flag", "kind", "before", "after", "weakens"),
    [
        (
            "audit-policy-file",
            "config",
            [{"level": "Metadata"}],
            [{"level": "None", **SECRETS}, {"level": "Metadata"}],
            True,
        ),
        (
            "audit-policy-file",
            "config",
            [{"level": "Request"}],
            [{"level": "None", "users": ["eve"]}, {"level": "Request"}],
            True,
        ),
        (
            "audit-policy-file",
            "config",
            [{"level": "Request"}],
            [{"level": "Metadata", **SECRETS}, {"level": "Request"}],
            False,
        ),
        (
            "audit-policy-file",
            "config",
            [{"level": "Metadata"}],
            [{"level": "None", "nonResourceURLs": ["/healthz"]}, {"level": "Metadata"}],
            False,
        ),
        ("encryption-provider-config", "encryption", [AES, PLAIN], [PLAIN, AES], True),
        ("encryption-provider-config", "encryption", [PLAIN, AES], [AES], False),
        ("client-ca-file", "certificate", certificate("ca"), certificate("ca") + certificate("eve"), True),
        ("client-ca-file", "certificate", certificate("ca"), certificate("ca", expires=2050), False),
    ],
    ids=lambda value: value if isinstance(value, bool) or value in ("config", "encryption", "certificate") else "",
)
def test_a_change_inside_a_file_is_risky_only_when_it_weakens(world, flag, kind, before, after, weakens):
    world.declare()  # code that covers the flags says nothing of what is in the files
    for started, content in ((100, before), (200, after)):
        whole = {
            "config": {"rules": content},
            "encryption": {"resources": [{"resources": ["secrets"], "providers": content}]},
        }
        api_server(world, f"--{flag}=/f", files=[file(kind, "/f", whole.get(kind, content))], started=started)
        found = world.check()
    assert len(named(found, "risky-change")) == weakens
    assert any(setting.startswith(flag + ".") for _, setting in world.changes())


def test_a_rotated_key_shows_and_a_new_fingerprint_key_is_no_change(world):
    def record(token, started):
        api_server(world, "--token-auth-file=/t", files=[file("secret", "/t", token)], started=started)
        return named(world.check())

    record("one", 100)
    world.database.with_name("history.db.key").unlink()
    assert record("one", 100) == set()
    assert world.changes() == {}
    assert record("two", 200) == {("risky-change", API, "token-auth-file.fingerprint")}


def test_an_api_server_whose_manifest_was_moved_away_is_blindness_and_not_a_removal(world):
    world.without_api()
    world.host(pod_host().static_pod("kube-apiserver", "--profiling=false").static_pod("kube-scheduler"))
    world.check()
    world.host(pod_host().static_pod("kube-scheduler"))
    for _ in range(2):
        assert "kube-apiserver/cp1 is not running" in only(world.check(), kind="blind")["message"]
        assert world.changes() == {}


def test_kubelet_flags_for_structured_fields_agree_with_configz(world):
    world.api.kubelet_configs["w1"]["logging"]["vmodule"] = [{"filePattern": "kubelet*", "verbosity": 4}]
    world.api.kubelet_configs["w1"]["reservedMemory"] = [{"numaNode": n, "limits": {"memory": "1Gi"}} for n in (0, 1)]
    world.kubelet("w1", "--vmodule=kubelet*=4", "--reserved-memory=0:memory=1Gi;1:memory=1Gi")
    assert world.check() == []


def test_an_override_for_one_kind_does_not_hide_a_dangerous_change_beneath_it(world):
    world.settings["severities"] = [{"kind": "at-risk", "severity": "info"}]
    world.check()
    world.flags({"authorization-mode": "AlwaysAllow"})
    assert only(world.check())["severity"] == "critical"


def test_a_harmless_reset_hides_neither_a_later_dangerous_plan_nor_a_later_dangerous_edit(world):
    world.flags({"authorization-mode": "Node,RBAC,Webhook"})
    world.check()
    world.api.upgrade("1.34.3")
    reset = only(world.check())
    assert reset["severity"] == "low"
    world.in_configmap({"authorization-mode": "AlwaysAllow"})
    assert only(world.check())["severity"] == "critical"
    world.flags({"authorization-mode": "AlwaysAllow"})
    world.check()
    world.run("ack", reset["id"], "--reason", "the webhook is gone")
    assert only(world.check()).items() >= {"kind": "risky-change", "severity": "critical"}.items()


def test_a_change_of_file_while_ssh_fails_is_seen_once_it_is_back(world):
    def start(path, level, started):
        flags = ["--authorization-mode=Node,RBAC", f"--audit-policy-file={path}"]
        world.api.add_pod("kube-apiserver", "cp1", flags)
        policy = file("config", path, {"rules": [{"level": level}]})
        world.host(pod_host().static_pod("kube-apiserver", *flags, files=[policy], started=started))

    world.api.configmaps.clear()
    start("/a", "Metadata", 100)
    world.check()
    start("/b", "None", 200)
    world.cut_off("cp1")
    world.check()
    start("/b", "None", 200)
    assert named(world.check(), "risky-change") == {(API, "audit-policy-file.rules")}


def test_a_host_on_which_everything_has_vanished_resolves_nothing(world):
    world.declare()
    api_server(world, "--profiling=false")
    drift = named(world.check(), "drift")
    world.host(pod_host())
    assert named(world.check(), "drift") == drift != set()
    assert only(world.data("findings"), kind="blind")["subject"] == "ssh:cp1"


def test_code_for_a_component_that_nothing_reads_is_not_a_pass(world):
    world.api.pods.clear()
    world.declare({"profiling": "false"})
    result = world.run("check")
    assert result.status == 3 and "not compared" in " ".join(result.out.split())


def test_a_finding_whose_view_is_no_longer_read_is_not_called_resolved(world):
    world.declare({"profiling": "false"})
    world.check()
    del world.cluster["declared"]
    world.check()
    assert world.ended() == [("drift", "profiling", "superseded")]
