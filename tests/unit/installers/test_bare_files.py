import json

import pytest
import yaml

from tests.support.world import cprec

KUBELET = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: etcd, namespace: kube-system}
spec:
  containers:
  - name: etcd
    command: [/go-runner]
    args:
    - --log-file=/var/log/etcd.log
    - /usr/local/bin/etcd
    - --name=cp1
    - --client-cert-auth
    - --snapshot-count
    - "5000"
    - --quota-backend-bytes=${QUOTA}
    env:
    - {name: ETCD_MAX_WALS, value: "9"}
    - {name: ETCD_INITIAL_CLUSTER_TOKEN, value: hunter2}
    image: etcd:3.5.21-0
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.fixture
def declared(tmp_path, monkeypatch):
    def run(files):
        write(tmp_path, files)
        monkeypatch.chdir(tmp_path)
        result = cprec("declared", *files, "--format", "json")
        return {(row["subject"], row["setting"]): (row["value"], row["declared_at"]) for row in result.json}, result

    return run


def drift(world):
    return {(row["subject"], row["setting"], row["declared_at"]) for row in world.check() if row["kind"] == "drift"}


@pytest.mark.parametrize(
    "text",
    [POD, "\ufeff" + POD.replace("\n", "\r\n"), POD.replace("kind: Pod", "kind: 'Pod'").replace('"', "'")],
    ids=["plain", "windows", "quoted"],
)
def test_a_static_pod_gives_its_flags_with_their_lines(declared, text):
    rows, result = declared({"etcd.yaml": text})
    assert rows.pop(("etcd/*", "initial-cluster-token"))[0].startswith("hmac:") and "hunter2" not in result.out
    assert {setting: found for (_, setting), found in rows.items()} == {
        "name": (None, "etcd.yaml:11"),
        "client-cert-auth": (True, "etcd.yaml:12"),
        "snapshot-count": (5000, "etcd.yaml:13"),
        "quota-backend-bytes": (None, "etcd.yaml:15"),
        "max-wals": (9, "etcd.yaml:17"),
    }
    assert "skipped" not in result.err


def test_manifests_that_differ_speak_only_for_the_nodes_that_they_name(declared):
    named = POD.replace("spec:\n", "spec:\n  nodeName: cp3\n")
    rows, result = declared({"a.yaml": POD, "b.yaml": POD.replace("5000", "6000"), "c.yaml": named})
    assert (rows["etcd/*", "snapshot-count"][0], rows["etcd/*", "max-wals"][0]) == (None, 9)
    assert (rows["etcd/cp3", "snapshot-count"][0], rows["etcd/cp3", "name"][0]) == (5000, "cp1")
    assert "the manifests differ" in result.err


def test_an_applications_own_etcd_is_no_declaration_and_objects_beside_a_static_pod_are(declared):
    namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"
    rows, result = declared({"shop.yaml": POD.replace("kube-system", "shop"), "both.yaml": POD + namespace})
    assert {place.partition(":")[0] for _, place in rows.values()} == {"both.yaml"}
    assert ("Namespace/shop", None) in rows and "Pod: 1 skipped" in result.err


def test_an_argument_that_yaml_reads_as_a_mapping_is_an_error_with_its_line(declared):
    _, result = declared({"etcd.yaml": POD.replace("--name=cp1", "--name=cp1:")})
    assert result.status == 2 and "etcd.yaml:11: spec.containers[0].args[2] must be one value" in result.err


def test_a_misspelt_kind_is_an_error_and_not_some_other_object(declared):
    _, result = declared({"member.yaml": POD.replace("kind: Pod", "kind: pod")})
    assert result.status == 2 and "member.yaml:2: kind must be Pod." in result.err


def test_a_flag_that_the_manifest_lacks_or_has_otherwise_is_drift(world):
    pod = world.api.pods["kube-apiserver-cp1"]
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "kube-system"}}
    manifest["spec"] = {"containers": pod["spec"]["containers"]}
    write(world.folder, {"api.json": json.dumps(manifest, indent=1)})
    world.cluster["declared"] = ["api.json"]
    assert drift(world) == set()
    world.flags({"event-ttl": "2h", "allow-privileged": "false"})
    world.in_configmap({"event-ttl": "2h", "allow-privileged": "false"})
    assert {setting for _, setting, _ in drift(world)} == {"event-ttl", "allow-privileged"}


def test_drop_ins_win_over_the_main_file_in_name_order(declared):
    files = {
        "kubelet.yaml": KUBELET + "maxPods: 1\nport: 1\nreadOnlyPort: 1\n",
        "conf.d/20-b.conf": "\ufeff" + json.dumps(yaml.safe_load(KUBELET) | {"maxPods": 3}),
        "conf.d/10-a.conf": (KUBELET + "maxPods: 2\nport: '2'\n").replace("\n", "\r\n"),
    }
    rows, result = declared(files)
    assert len(result.json) == 3 and rows == {
        ("kubelet/*", "maxPods"): (3, "conf.d/20-b.conf:1"),
        ("kubelet/*", "port"): (2, "conf.d/10-a.conf:4"),
        ("kubelet/*", "readOnlyPort"): (1, "kubelet.yaml:5"),
    }


def test_a_drop_in_speaks_only_for_what_it_lists_and_a_main_file_for_everything(world):
    stock = yaml.safe_dump(world.api.configmaps["kubelet-config"])
    for config in (world.api.configmaps["kubelet-config"], *world.api.kubelet_configs.values()):
        config |= {"maxPods": 250, "podPidsLimit": 4096}
    write(world.folder, {"code/kubelet.conf.d/10-pods.conf": KUBELET + "maxPods: 250\n"})
    world.cluster["declared"] = ["code/"]
    assert drift(world) == set()
    write(world.folder, {"code/kubelet.yaml": stock})
    assert {setting for _, setting, _ in drift(world)} == {"podPidsLimit"}


def test_a_file_of_no_known_format_says_which_were_tried(declared):
    _, result = declared({"values.yaml": "replicas: 3\n"})
    tried = " ".join(result.err.split())
    assert result.status == 2 and all(name in tried for name in ("Kubespray", "static pod", "expectations", "kubelet"))
