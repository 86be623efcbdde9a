import json
import shlex
import subprocess

import pytest
import yaml

from tests.support.cli import named, only
from tests.support.declared_files import declare
from tests.support.installed import Installed
from tests.support.probe import STARTED, Probe

KOPS = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: shop}\nspec:\n"
TALOS = "version: v1alpha1\nmachine:\n  type: controlplane\n  kubelet: {extraArgs: {max-pods: '120'}}\ncluster:\n"
CODE = {
    "rke2": ("config.yaml", "cni: cilium\nkube-apiserver-arg: [event-ttl=2h]\nkubelet-arg: [max-pods=120]\n"),
    "kops": ("cluster.yaml", f"{KOPS}  kubeAPIServer: {{eventTTL: 2h}}\n  kubelet: {{maxPods: 120}}\n"),
    "talos": ("node.yaml", f"{TALOS}  apiServer: {{extraArgs: {{event-ttl: 2h}}}}\n"),
    "kubespray": ("group_vars/k8s_cluster.yml", "event_ttl_duration: 2h\nkubelet_max_pods: 120\n"),
}
APPLIED_BY = {"rke2": "restart rke2-server", "kops": "kops rolling-update", "talos": "talosctl", "kubespray": "ansible"}
FLAGS = {
    "event-ttl": "3h",
    "profiling": "true",
    "service-node-port-range": "20000-22767",
    "enable-admission-plugins": "NodeRestriction,AlwaysPullImages",
    "feature-gates": "APIServerTracing=false",
    "cors-allowed-origins": "//a$,//b$",
}
FIELDS = {"maxPods": 150, "readOnlyPort": 10255, "evictionHard": {"memory.available": "1Gi"}}


@pytest.fixture
def world(make_world):
    return make_world(workers=())


def fix(world, finding):
    return world.data("fix", finding["id"])


def merged(old, new):
    """As the advice says: a list keeps the entries for other flags."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        flags = {str(entry).partition("=")[0] for entry in new}
        return [entry for entry in old if str(entry).partition("=")[0] not in flags] + new
    return new


def paste(world, way):
    path = world.folder / way["path"]
    path.write_text(yaml.safe_dump(merged(yaml.safe_load(path.read_text()), yaml.safe_load(way["snippet"]))))


@pytest.mark.parametrize("installer", CODE)
def test_pasted_snippets_end_the_findings_and_the_installer_applies_the_revert(world, installer):
    Installed(world, installer)
    declare(world, dict([CODE[installer]]))
    world.flags({"event-ttl": "2h"})
    world.api.kubelet_configs["cp1"]["maxPods"] = 120
    world.check()
    world.flags(FLAGS)
    world.api.kubelet_configs["cp1"] |= FIELDS
    if installer == "kubespray":
        stored = world.api.configmaps["kubeadm-config"]["apiServer"]["extraArgs"]
        world.in_configmap({item["name"]: item["value"] for item in stored} | FLAGS)
    findings = [row for row in world.check() if row["severity"] != "info"]
    assert {"event-ttl", "maxPods", "readOnlyPort"} <= {row["setting"] for row in findings}
    for finding in findings:
        found = fix(world, finding)
        said = json.dumps([found["codify"], found["revert"]])
        assert APPLIED_BY[installer] in json.dumps(found["revert"])
        assert not any(word in said for word in ("kubeadm ", "kubeadm-config", "ConfigMap", "kubectl", "manifests"))
        if found["codify"]["snippet"]:
            paste(world, found["codify"])
    assert named(world.check()) == set()


@pytest.mark.parametrize(
    ("installer", "snippet"),
    [
        ("rke2", {"kube-apiserver-arg": ["event-ttl=2h0m0s"]}),
        ("kops", {"kind": "Cluster", "spec": {"kubeAPIServer": {"eventTTL": "2h0m0s"}}}),
        ("talos", {"cluster": {"apiServer": {"extraArgs": {"event-ttl": "2h0m0s"}}}}),
        ("kubespray", {"event_ttl_duration": "2h0m0s"}),
    ],
)
def test_a_reset_with_no_code_gets_the_installers_format(world, installer, snippet):
    cluster = Installed(world, installer)
    world.flags({"event-ttl": "2h"})
    world.check()
    cluster.upgrade("1.34.3")
    way = fix(world, only(world.check(), kind="reset"))["revert"]
    assert (yaml.safe_load(way["snippet"]), way["path"]) == (snippet, None)
    if installer == "talos":
        assert json.loads(shlex.split(way["commands"][0])[-1]) == snippet


def test_a_k3s_argument_goes_to_the_drop_in_that_holds_the_list(world):
    Installed(world, "k3s")
    declare(world, {"config.yaml": "tls-san: a\n", "config.yaml.d/z.yaml": "kubelet-arg: [pod-max-pids=-1]\n"})
    world.api.kubelet_configs["cp1"] |= {"maxPods": 150, "shutdownGracePeriod": "9s"}
    findings = world.check()
    found = fix(world, only(findings, setting="maxPods"))
    assert (found["codify"]["path"], found["revert"]["commands"]) == (
        "code/config.yaml.d/z.yaml",
        ["systemctl restart k3s"],
    )
    assert "kubelet.conf.d" in fix(world, only(findings, setting="shutdownGracePeriod"))["codify"]["summary"]


def test_a_talos_patch_keeps_its_form_and_what_talos_refuses_is_said(world):
    Installed(world, "talos")
    files = {
        "a.yaml": "- {op: add, path: /cluster/apiServer/extraArgs, value: {event-ttl: 2h}}\n",
        "b.yaml": "apiVersion: v1alpha1\nkind: KubeletConfig\nconfig: {maxPods: 120}\n",
        "c.yaml": "cluster: {apiServer: {extraArgs: {enable-admission-plugins: AlwaysPullImages}}}\n",
    }
    declare(world, files)
    world.flags({"enable-admission-plugins": "AlwaysPullImages"})
    findings = world.check()
    refused = fix(world, only(findings, setting="enable-admission-plugins"))["codify"]
    assert refused["snippet"] is None and "always puts NodeRestriction" in refused["summary"]
    paste(world, fix(world, only(findings, setting="maxPods"))["codify"])
    declare(world, {"a.yaml": files["a.yaml"] + fix(world, only(findings, setting="event-ttl"))["codify"]["snippet"]})
    assert {setting for _, _, setting in named(world.check())} <= {"enable-admission-plugins", "admission-plugins"}


def test_microk8s_gets_a_command_for_its_file_of_arguments(world, tmp_path):
    Installed(world, "microk8s")
    declare(world, {"e.yaml": "expectations:\n- {subject: kubelet, setting: max-pods, value: 50}\n"})
    found = fix(world, only(world.check(), setting="maxPods"))
    (arguments := tmp_path / "kubelet").write_text("--max-pods=110\n--max-pods-x=1\n--v=2")
    command, _, restart = found["revert"]["commands"][0].rpartition(" && ")
    subprocess.run(["sh", "-c", command.replace("/var/snap/microk8s/current/args", str(tmp_path))], check=True)
    assert arguments.read_text() == "--max-pods-x=1\n--v=2\n--max-pods=50\n"
    assert restart == "snap restart microk8s.daemon-kubelite"
    declare(world, {"e.yaml": found["codify"]["snippet"]})
    assert named(world.check()) == set()


def test_bare_files_get_their_own_format(world):
    world.cluster["installer"] = "none"
    world.api.configmaps.clear()
    pod = world.api.pods["kube-scheduler-cp1"]
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "kube-system"}, "spec": pod["spec"]}
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    kubelet |= world.api.kubelet_configs["cp1"] | {"maxPods": 9}
    declare(world, {"pod.yaml": yaml.safe_dump(manifest), "kubelet.yaml": yaml.safe_dump(kubelet)})
    world.flags({"profiling": "false"}, "kube-scheduler")
    findings = world.check()
    paste(world, fix(world, only(findings, setting="maxPods"))["codify"])
    way = fix(world, only(findings, setting="profiling"))["codify"]
    assert (way["path"], yaml.safe_load(way["snippet"])) == ("code/pod.yaml", ["--profiling=false"])
    assert {setting for _, _, setting in named(world.check())} == {"profiling"}


def test_an_expectation_of_an_object_is_changed_or_patched_in(world):
    world.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"tier": "b"}}})
    declare(world, {"e.yaml": "expectations:\n- {subject: Namespace/shop, setting: metadata.labels.tier, value: a}\n"})
    found = fix(world, only(world.check(), subject="Namespace/shop"))
    assert "kubectl" in found["revert"]["commands"][0] and '"value":"a"' in found["revert"]["commands"][0]
    declare(world, {"e.yaml": found["codify"]["snippet"]})
    assert named(world.check()) == set()


def test_a_plain_unit_gets_its_flag_and_an_expectation_that_closes_the_reset(world):
    world.without_api()
    for flags in (["--profiling=false"], []):
        host = Probe("cp1").process(
            "kube-apiserver", *flags, unit="kube-apiserver.service", version="1.33.4", started=STARTED + 9 - len(flags)
        )
        world.host(host.unit("kube-apiserver", *flags))
        findings = world.check()
    found = fix(world, only(findings, kind="reset"))
    assert any("--profiling=false in /" in note and "daemon-reload" in note for note in found["notes"])
    assert "kubeadm" not in json.dumps(found)
    declare(world, {"e.yaml": found["codify"]["snippet"]})
    assert named(world.check()) == set()
