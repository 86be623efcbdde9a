import pytest

from tests.support.cli import named, only
from tests.support.declared_files import RESAVED, declare, read
from tests.support.installed import Installed

API, KUBELET = "kube-apiserver/*", "kubelet/*"
CONFIG = """\
version: v1alpha1
machine:
  type: controlplane
  token: SECRET-token
  ca: {crt: SECRET-crt, key: SECRET-key}
  kubelet:
    extraArgs: {max-pods: 150}
    extraConfig: {maxPods: 99, podPidsLimit: 9}
cluster:
  secretboxEncryptionSecret: SECRET-box
  apiServer:
    env: {PASSWORD: SECRET-env}
    extraArgs:
      event-ttl: 2h
      enable-admission-plugins: AlwaysPullImages
  etcd:
    ca: {key: SECRET-etcd}
"""
VALUES = {
    (API, "event-ttl"): "2h0m0s",
    (API, "enable-admission-plugins"): ["NodeRestriction", "AlwaysPullImages"],
    (KUBELET, "maxPods"): 150,
    (KUBELET, "podPidsLimit"): 9,
}


@pytest.mark.parametrize("saved", RESAVED)
def test_only_the_listed_fields_are_read_however_the_file_is_saved(tmp_path, saved):
    text = f"{CONFIG}---\napiVersion: v1alpha1\nkind: RegistryAuthConfig\npassword: SECRET-registry\n"
    found = read(tmp_path, {"node.yaml": RESAVED[saved](text)})
    assert found.values == VALUES
    assert "cluster.apiServer.env" in found.err and "SECRET" not in found.text


def test_patches_of_each_form_are_applied_to_the_config(tmp_path):
    files = {
        "node.yaml": CONFIG,
        "a.yaml": "cluster:\n  apiServer:\n    extraArgs:\n      event-ttl: {$patch: delete}\n      v: op://a/b/c\n",
        "b.yaml": "- {op: remove, path: /machine/kubelet/extraArgs}\n"
        "- {op: add, path: /cluster/scheduler, value: {extraArgs: {v: 4}}}\n"
        "- {op: replace, path: /cluster/secret, value: SECRET}\n",
        "c.yaml": "apiVersion: v1alpha1\nkind: KubeNetworkConfig\npodSubnets: [10.1.0.0/16]\n",
    }
    found = read(tmp_path, files)
    assert found.places == {
        (API, "v"): (None, "a.yaml:5"),
        (API, "enable-admission-plugins"): (["NodeRestriction", "AlwaysPullImages"], "node.yaml:15"),
        ("kube-scheduler/*", "v"): (4, "b.yaml:2"),
        ("kube-controller-manager/*", "cluster-cidr"): ("10.1.0.0/16", "c.yaml:3"),
        (KUBELET, "maxPods"): (99, "node.yaml:8"),
        (KUBELET, "podPidsLimit"): (9, "node.yaml:8"),
    }
    assert "SECRET" not in found.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CONFIG.replace("SECRET-box", "[SECRET-box"), "not valid YAML"),
        ("machine:\n  kubelet:\n    extraConfig: {port: 1}\n", "Talos refuses"),
        ("cluster:\n  apiServer:\n    extraArgs: [v=2]\n", "must hold `key: value` pairs"),
        ("- {op: put, path: /machine/token, value: SECRET}\n", "is no JSON patch"),
    ],
)
def test_a_fault_is_named_without_the_text(tmp_path, text, cause):
    found = read(tmp_path, {"node.yaml": text})
    assert found.status == 3 and cause in found.err and "SECRET" not in found.text


def test_a_cluster_that_matches_is_quiet_and_each_role_has_its_own_file(world):
    Installed(world, "talos")
    worker = "version: v1alpha1\nmachine: {type: worker}\ncluster: {token: SECRET}\n"
    patch = "machine:\n  kubelet:\n    extraConfig:\n      podPidsLimit: 5\n"
    declare(world, {"one.yaml": CONFIG, "two.yaml": worker, "all.yaml": patch})
    world.flags({"event-ttl": "2h", "enable-admission-plugins": "NodeRestriction,AlwaysPullImages"})
    world.api.kubelet_configs["cp1"] |= {"maxPods": 150, "podPidsLimit": 5}
    world.api.kubelet_configs["w1"]["podPidsLimit"] = 5
    assert named(world.check()) == set()
    world.api.kubelet_configs["w1"] |= {"maxPods": 150, "podPidsLimit": 6}
    findings = world.check()
    assert named(findings, "drift") == {("kubelet/w1", "maxPods"), ("kubelet/w1", "podPidsLimit")}
    assert only(findings, setting="podPidsLimit")["declared_at"] == "code/all.yaml:4"
    stored = (path for path in world.folder.rglob("*") if path.is_file() and path.parent.name != "code")
    assert not [path for path in stored if b"SECRET" in path.read_bytes()]
