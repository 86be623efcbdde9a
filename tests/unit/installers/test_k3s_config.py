import sqlite3

import pytest

from tests.support.cli import named, only
from tests.support.declared_files import RESAVED, declare, read
from tests.support.installed import Installed

API, KUBELET = "kube-apiserver/*", "kubelet/*"
SERVER = """\
token: SECRET-one
datastore-endpoint: mysql://k3s:SECRET-two@tcp(db:3306)/k3s
cluster-cidr: 10.50.0.0/16
service-node-port-range: 20000-22767
protect-kernel-defaults: true
kube-apiserver-arg:
  - --event-ttl=2h
  - enable-admission-plugins+=AlwaysPullImages
  - enable-garbage-collector
kubelet-arg: max-pods=150
"""


@pytest.mark.parametrize("saved", RESAVED)
def test_keys_and_arguments_become_flags_however_the_file_is_saved(tmp_path, saved):
    found = read(tmp_path, {"config.yaml": RESAVED[saved](SERVER)})
    assert found.values == {
        (API, "service-node-port-range"): "20000-22767",
        (API, "event-ttl"): "2h0m0s",
        (API, "enable-admission-plugins"): ["NodeRestriction", "AlwaysPullImages"],
        (API, "enable-garbage-collector"): True,
        ("kube-controller-manager/*", "cluster-cidr"): "10.50.0.0/16",
        (KUBELET, "protectKernelDefaults"): True,
        (KUBELET, "maxPods"): 150,
    }
    assert "no mapping for token, datastore-endpoint" in found.err and "SECRET" not in found.text


def test_drop_ins_replace_or_append_in_the_order_of_their_names(tmp_path):
    files = {
        "config.yaml": "kube-apiserver-arg: [event-ttl=2h]\nkubelet-arg: max-pods=150\n",
        "config.yaml.d/20-b.yaml": "kube-apiserver-arg+: request-timeout=9s\nkubelet-arg+: [pod-max-pids=5]\n",
        "config.yaml.d/10-a.yaml": "kube-apiserver-arg:\n- audit-log-maxage=7\n- request-timeout=1s\n",
        "config.yaml.d/30-c.yaml": "# nothing yet\n",
    }
    assert read(tmp_path, files).places == {
        (API, "audit-log-maxage"): (7, "config.yaml.d/10-a.yaml:2"),
        (API, "request-timeout"): ("9s", "config.yaml.d/20-b.yaml:1"),
        (KUBELET, "maxPods"): (150, "config.yaml:2"),
        (KUBELET, "podPidsLimit"): (5, "config.yaml.d/20-b.yaml:2"),
    }


def test_a_minus_goes_before_the_installers_value_and_an_unknown_value_is_not_guessed(tmp_path):
    text = "kube-apiserver-arg: [authorization-mode-=Webhook, api-audiences+=shop, profiling-=true]\n"
    found = read(tmp_path, {"config.yaml": text})
    assert found.values == {
        (API, "authorization-mode"): ["Webhook", "Node", "RBAC"],
        (API, "api-audiences"): None,
        (API, "profiling"): False,
    }
    assert "no opinion on api-audiences" in found.err


def test_the_cis_profile_and_renamed_keys_set_flags_that_arguments_override(tmp_path):
    text = (
        "profile: cis\npod-security-admission-config-file: /etc/psa.yaml\nkube-apiserver-arg: [audit-log-maxage=90]\n"
    )
    values = read(tmp_path, {"config.yaml": text}).values
    assert values[API, "admission-control-config-file"] == "/etc/psa.yaml"
    assert values[API, "audit-policy-file"] == "/etc/rancher/rke2/audit-policy.yaml"
    assert values[API, "audit-log-path"] == "/var/lib/rancher/rke2/server/logs/audit.log"
    assert (values[API, "audit-log-maxage"], values[KUBELET, "protectKernelDefaults"]) == (90, True)


def test_a_profile_that_rke2_refuses_is_a_fault(tmp_path):
    assert "config.yaml:1: profile must be cis" in read(tmp_path, {"config.yaml": "profile: CIS\ntls-san: a\n"}).err


def test_secrets_encryption_follows_the_data_folder(tmp_path):
    values = read(tmp_path, {"config.yaml": "secrets-encryption: true\ndata-dir: /data/\n"}).values
    assert values == {(API, "encryption-provider-config"): "/data/server/cred/encryption-config.json"}


@pytest.mark.parametrize(
    "text", ["{{ ttl }}", "${TTL}", "op://ops/k3s/ttl", "<your ttl>", "vault:secret/k3s#ttl", "ENC[AES256_GCM,data:x]"]
)
def test_a_placeholder_is_no_opinion_and_is_listed(tmp_path, text):
    found = read(tmp_path, {"config.yaml": f'kube-apiserver-arg:\n- "event-ttl={text}"\n- v=2\n'})
    assert found.values == {(API, "event-ttl"): None, (API, "v"): 2}
    assert "config.yaml:2: no opinion on event-ttl" in found.err


@pytest.mark.parametrize(
    ("entry", "cause"),
    [("password: SECRET", "must be text"), ("password SECRET", "does not name a flag"), ("[SECRET", "not valid YAML")],
)
def test_a_broken_drop_in_is_named_without_its_text_and_takes_its_set_along(tmp_path, entry, cause):
    found = read(tmp_path, {"config.yaml": SERVER, "config.yaml.d/x.yaml": f"kube-apiserver-arg:\n- {entry}\n"})
    assert (found.status, found.values) == (3, {})
    assert "config.yaml.d/x.yaml:2" in found.err and cause in found.err and "SECRET" not in found.text


def test_other_programs_files_are_left_alone(tmp_path):
    files = {
        "config.yaml": "server: https://example.com\ntoken: x\ndata-dir: /x\n",
        "k3s/config.yaml": "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: kubelet-arg\n",
        "values.yaml": "k3s:\n  kubelet-arg: [max-pods=1]\ncluster:\n  name: x\n  id: 1\n",
    }
    found = read(tmp_path, files)
    assert {subject for subject, _ in found.values} == {"Namespace/kubelet-arg"}
    assert found.err.count("not in a known format") == 2


def test_the_roles_variables_are_merged_for_each_group(world):
    Installed(world, "rke2")
    files = {
        "group_vars/all.yml": "cluster_rke2_config:\n  kubelet-arg: [max-pods=150]\n  token: '{{ vault_token }}'\n",
        "group_vars/rke2_agents.yml": "group_rke2_config:\n  kubelet-arg: [pod-max-pids=9]\n",
        "hosts.yml": "rke2_servers:\n  hosts:\n    cp1:\n      host_rke2_config:\n        kube-scheduler-arg: [v=4]\n",
        "group_vars/gpu.yml": "group_rke2_config:\n  kubelet-arg: [event-qps=9]\n",
    }
    assert "not known which nodes group_rke2_config is for" in read(world.folder / "alone", files).err
    declare(world, files)
    assert named(world.check(), "drift") == {
        ("kubelet/cp1", "maxPods"),
        ("kubelet/w1", "maxPods"),
        ("kubelet/w1", "podPidsLimit"),
        ("kube-scheduler/cp1", "v"),
    }


def test_a_cluster_that_matches_is_quiet_and_drift_names_the_line(world):
    Installed(world, "rke2")
    agent = "server: https://cp1:9345\nkubelet-arg:\n- eviction-hard=memory.available<1Gi\n"
    declare(
        world,
        {"a/config.yaml": "cni: cilium\ntoken: SECRET\nkube-apiserver-arg:\n- event-ttl=2h\n", "b/config.yaml": agent},
    )
    world.flags({"event-ttl": "120m"})
    world.api.kubelet_configs["w1"]["evictionHard"] = {"memory.available": "1Gi"}
    assert named(world.check()) == set()
    world.flags({"event-ttl": "3h", "request-timeout": "5s"})
    findings = world.check()
    assert named(findings, "drift") == {("kube-apiserver/cp1", "event-ttl"), ("kube-apiserver/cp1", "request-timeout")}
    assert only(findings, setting="event-ttl")["declared_at"] == "code/a/config.yaml:4"
    with sqlite3.connect(world.database) as db:
        assert b"SECRET".hex().upper() not in (dump := "".join(db.iterdump())) and "SECRET" not in dump


def test_files_for_nodes_that_cannot_be_told_apart_agree_or_have_no_opinion(world):
    Installed(world, "k3s")
    agent = "server: https://cp1:6443\nkubelet-arg: [max-pods={}, pod-max-pids=9]\n"
    declare(world, {"one/config.yaml": agent.format(110), "two/config.yaml": agent.format(200)})
    assert named(world.check()) == {("drift", "kubelet/w1", "podPidsLimit")}
    declare(world, {"two/config.yaml": f"node-name: w1\n{agent.format(200)}"})
    assert named(world.check(), "drift") == {("kubelet/w1", "podPidsLimit"), ("kubelet/w1", "maxPods")}
