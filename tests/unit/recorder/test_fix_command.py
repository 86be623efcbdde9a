import json
import re
import sqlite3
import subprocess

import pytest
import yaml

from tests.support.cli import named, only
from tests.support.probe import AFTER, MANIFESTS, file
from tests.support.world import cprec, pod_host


def fix(world, **wanted):
    return world.data("fix", only(world.check(), **wanted)["id"])


def declare(world, snippet):
    (world.folder / "kubeadm.yaml").write_text(snippet)
    world.cluster["declared"] = ["kubeadm.yaml"]


def arguments(way, section="apiServer"):
    return yaml.safe_load(way["snippet"])[section]["extraArgs"]


def reset(world, flags, version="1.34.3"):
    world.flags(flags)
    world.check()
    world.api.upgrade(version)


@pytest.mark.parametrize(
    ("flag", "text"),
    [("profiling", "false"), ("tls-min-version", "VersionTLS13"), ("enable-admission-plugins", "AlwaysPullImages")],
)
def test_declaring_the_present_value_ends_a_reset(world, flag, text):
    reset(world, {flag: text})
    found = fix(world, kind="reset")
    assert found.keys() == {"id", "kind", "subject", "setting", "codify", "revert", "notes"}
    assert arguments(found["revert"]) == [{"name": flag, "value": text}]
    assert found["codify"]["commands"] == [] and f"cprec ack {found['id']}" in found["codify"]["summary"]
    declare(world, found["codify"]["snippet"])
    assert named(world.check()) == set()


def test_an_older_cluster_gets_v1beta3(make_world):
    world = make_world(version="1.29.4")
    reset(world, {"profiling": "false"}, "1.30.3")
    assert arguments(fix(world, kind="reset")["revert"]) == {"profiling": "false"}


def test_a_map_keeps_the_other_keys_of_the_code(world):
    world.declare({"feature-gates": "APIServerTracing=false"})
    world.in_configmap({"feature-gates": "APIServerTracing=false,ComponentFlagz=true"})
    world.flags({"feature-gates": "APIServerTracing=false,ComponentFlagz=true"})
    way = fix(world, kind="drift")["codify"]
    assert arguments(way) == [{"name": "feature-gates", "value": "APIServerTracing=false,ComponentFlagz=true"}]
    assert (way["path"], way["commands"]) == ("kubeadm.yaml", [])
    declare(world, way["snippet"])
    assert named(world.check()) == set()


def test_a_repeated_flag_is_repeated_and_a_derived_one_names_its_field(world):
    world.api.pods["kube-apiserver-cp1"]["spec"]["containers"][0]["command"].append(
        "--service-account-issuer=https://z"
    )
    found = fix(world, setting="service-account-issuer")
    assert [item["value"] for item in arguments(found["codify"])] == [
        "https://kubernetes.default.svc.cluster.local",
        "https://z",
    ]
    assert any("networking.dnsDomain" in note for note in found["notes"])


def test_a_file_gets_its_volume_and_must_exist_before_the_manifest_changes(world):
    reset(world, {"audit-policy-file": "/etc/kubernetes/audit.yaml"})
    way = fix(world, kind="reset")["revert"]
    (volume,) = yaml.safe_load(way["snippet"])["apiServer"]["extraVolumes"]
    assert (volume["mountPath"], volume["readOnly"]) == ("/etc/kubernetes/audit.yaml", True)
    assert "test -f /etc/kubernetes/audit.yaml" in way["commands"][1]


def test_commands_say_where_they_run(world):
    world.cluster["context"] = "test"
    world.flags({"profiling": "false"})
    found = fix(world, kind="at-risk")
    assert found["codify"]["node"] is None and "--context=test" in found["codify"]["commands"][0]
    assert found["revert"]["node"] == "cp1" and "--context" not in found["revert"]["commands"][0]
    world.api.upgrade("1.34.3")
    both = fix(world, kind="reset")["revert"]
    assert both["node"] is None and both["commands"][1].endswith("| ssh -- cp1 sudo sh")


def test_the_table_can_be_pasted_and_needs_only_the_database(world):
    world.flags({"profiling": "false"})
    found = fix(world, kind="at-risk")
    world.api.stop()
    with sqlite3.connect(world.database) as db:
        before = list(db.iterdump())
        out = cprec("--db", world.database, "fix", found["id"][:5]).out
        assert list(db.iterdump()) == before
    assert f"\n{found['codify']['snippet']}" in out
    assert {*found["codify"]["commands"], *found["revert"]["commands"]} <= set(out.splitlines())


def test_the_step_on_the_node_treats_a_value_as_text(world, tmp_path):
    text = "a'; touch owned; `touch owned` \\1&|\n\x1b[2J"
    reset(world, {"oidc-username-prefix": text})
    found = fix(world, kind="reset")
    assert world.run("fix", found["id"]).out.replace("\n", "").isprintable()
    assert arguments(found["revert"])[0]["value"] == text
    manifest = tmp_path / "kube-apiserver.yaml"
    manifest.write_text("command:\n  - kube-apiserver\n  - --oidc-username-prefix\n  - old\n  - --v=2\n")
    command = found["revert"]["commands"][1].replace(MANIFESTS, str(tmp_path)).replace("ssh -- cp1 sudo sh", "sh")
    subprocess.run(["sh", "-c", command], cwd=tmp_path, check=True)
    assert yaml.safe_load(manifest.read_text())["command"] == [
        "kube-apiserver",
        f"--oidc-username-prefix={text}",
        "--v=2",
    ]
    assert not (tmp_path / "owned").exists()


def test_a_secret_is_left_to_fill_in_and_is_in_no_command(world):
    reset(world, {"oidc-issuer-url": "https://user:hunter2@login.example"})
    found = fix(world, kind="reset")
    assert not re.search("hmac:|hunter2", json.dumps(found))
    assert arguments(found["revert"])[0]["value"] == "https://<FILL IN>@login.example"
    assert found["revert"]["commands"] == [] and any("FILL IN" in note for note in found["notes"])


def test_a_pending_kubelet_field_is_written_back_without_a_restart(world):
    world.kubelet("w1", maxPods=50, changed=AFTER)
    found = fix(world, kind="pending")
    (command,) = found["codify"]["commands"]
    assert found["codify"]["node"] == "w1" and '{"maxPods":null}' in command and "restart" not in command
    assert "systemctl restart kubelet" in found["revert"]["commands"][-1]


def test_skew_is_ended_on_the_odd_member_or_on_its_peers(make_world):
    world = make_world(control_plane=("cp1", "cp2", "cp3"))
    world.flags({"audit-log-maxage": "5"}, node="cp2")
    found = fix(world, kind="skew")
    assert found["revert"]["node"] == "cp2"
    assert [command.split()[-3] for command in found["codify"]["commands"][1:]] == ["cp1", "cp3"]


def test_a_pools_reset_is_reverted_on_the_nodes_that_lack_the_value(world):
    world.api.kubelet_configs["w1"]["maxPods"] = 250
    world.check()
    world.api.add_node("w2")
    found = fix(world, subject="Pool/worker")
    assert yaml.safe_load(found["revert"]["snippet"])["maxPods"] == 250
    assert "kubelet-config" in found["revert"]["commands"][0] and len(found["revert"]["commands"]) == 2
    assert found["revert"]["commands"][1].endswith("w2 sudo sh")
    declare(world, found["codify"]["snippet"])
    assert ("Pool/worker", "maxPods") not in named(world.check(), "reset")


def test_a_setting_inside_a_file_gets_advice(world):
    world.without_api()
    for enabled in (False, True):
        files = [file("config", "/etc/authn.yaml", {"anonymous": {"enabled": enabled}})]
        world.host(pod_host().static_pod("kube-apiserver", "--authentication-config=/etc/authn.yaml", files=files))
        findings = world.check()
    ways = [world.data("fix", row["id"])["revert"] for row in findings if "anonymous" in row["setting"]]
    assert ways and all("/etc/authn.yaml" in way["summary"] and not (way["snippet"] or way["commands"]) for way in ways)


def test_spare_manifests_get_advice(world):
    world.without_api()
    world.host(pod_host().static_pod("kube-scheduler").manifest("kube-scheduler", name="backup.yaml"))
    assert "backup.yaml" in fix(world, setting="manifest")["revert"]["summary"]


def test_mixed_versions_get_advice(world):
    world.api.upgrade("1.34.3")
    (mixed,) = [row for row in world.check() if row["subject"] == "Cluster"]
    assert "Finish the upgrade" in world.data("fix", mixed["id"])["revert"]["summary"]


def test_stale_and_old_data_is_warned_of(world, monkeypatch):
    world.flags({"profiling": "false"})
    found = fix(world, kind="at-risk")
    assert world.run("fix", found["id"]).err == ""
    world.api.stop()
    blind = next(row for row in world.check() if row["kind"] == "blind")
    assert world.data("fix", blind["id"])["codify"] is None
    monkeypatch.setattr("recorder.fixes.plan.wall_clock", lambda: 2**42)
    result = world.run("fix", found["id"], "--format", "json")
    assert "stale" in result.err and "old" in result.err and "stale" in result.json["notes"][0]


def test_a_waived_finding_has_a_fix_and_an_unknown_one_an_error(world):
    world.settings["waivers"] = "waivers.yaml"
    world.flags({"profiling": "false"})
    wanted = only(world.check())["id"]
    assert world.run("waive", wanted, "--reason", "r", "--owner", "o", "--until", "2099-01-01").status == 0
    world.check()
    assert "waiver" in world.data("fix", wanted)["notes"][-1]
    result = world.run("fix", "zzzz")
    assert result.status == 2 and "no open or waived finding" in result.err
