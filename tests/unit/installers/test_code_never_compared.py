"""Where an installer's code, its stock values and what is read of its cluster meet."""

import pytest

from tests.support.cli import named, only
from tests.support.installed import Installed
from tests.support.probe import file
from tests.support.world import pod_host


def declare(world, name, text):
    path = world.folder / "code" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    world.cluster["declared"] = ["code/"]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("etcd-arg: [quota-backend-bytes=9]", "quota-backend-bytes of etcd/cp1, which only SSH"),
        ("kubelet-arg: [root-dir=/data]", "root-dir of kubelet/cp1, which only SSH"),
        ("node-name: cp1.example\nkube-apiserver-arg: [event-ttl=3h]", "all the code for kube-apiserver is for other"),
    ],
)
def test_code_that_is_compared_with_nothing_is_no_pass(world, line, told):
    Installed(world, "rke2")
    declare(world, "config.yaml", f"cni: calico\n{line}\n")
    result = world.run("check", "--format", "json")
    assert result.status == 3
    assert told in only(result.json["findings"], kind="blind")["message"]


def test_what_no_source_could_show_is_named_in_the_coverage(world):
    Installed(world, "talos")
    declare(world, "patch.yaml", "cluster:\n  apiServer:\n    extraArgs: {authorization-mode: Webhook}\n")
    note = world.coverage()["note:uncompared"]
    assert note["outcome"] == "ok" and "authorization-mode of kube-apiserver/cp1" in note["detail"]


@pytest.mark.parametrize(("installer", "status"), [("talos", 0), ("k3s", 3)])
def test_code_for_an_unread_etcd_fails_a_check_only_where_etcd_could_be_read(world, installer, status):
    Installed(world, installer)
    declare(world, "patch.yaml", "cluster:\n  etcd:\n    extraArgs: {log-level: debug}\n")
    assert world.run("check").status == status
    named_in = [source for source, row in world.coverage().items() if "log-level of etcd" in str(row["detail"])]
    assert named_in == (["note:uncompared"] if installer == "talos" else [])


def test_an_expectation_of_etcd_on_talos_is_no_pass(world):
    Installed(world, "talos")
    declare(world, "e.yaml", "expectations: [{subject: etcd, setting: log-level, value: debug}]")
    assert world.run("check").status == 3


def test_a_drop_in_is_compared_on_a_flag_that_a_file_could_replace(world):
    Installed(world, "rke2")
    arguments = "kube-apiserver-arg: [oidc-client-id=shop]\nkube-scheduler-arg: [kube-api-qps=7]\n"
    declare(world, "config.yaml.d/10-login.yaml", arguments)
    assert named(world.check()) == {
        ("drift", "kube-apiserver/cp1", "oidc-client-id"),
        ("drift", "kube-scheduler/cp1", "kube-api-qps"),
    }


def test_the_flag_for_status_updates_leaves_the_reports_frequency_alone(world):
    Installed(world, "rke2")
    declare(world, "config.yaml", "cni: calico\nkubelet-arg: [node-status-update-frequency=4s]\n")
    world.api.kubelet_configs["cp1"]["nodeStatusUpdateFrequency"] = "4s"
    assert named(world.check()) == set()


def test_an_expectation_closes_the_reset_of_a_flag_that_a_file_overrides(world):
    world.without_api()
    for started, fields in ((100, {"enableProfiling": False}), (200, {})):
        config = file("config", "/s", {"kind": "KubeSchedulerConfiguration"} | fields)
        world.host(pod_host().static_pod("kube-scheduler", "--config=/s", started=started, files=[config]))
        findings = world.check()
    assert named(findings) == {("reset", "kube-scheduler/cp1", "profiling")}
    declare(world, "e.yaml", "expectations: [{subject: kube-scheduler, setting: profiling, value: true}]")
    assert named(world.check()) == set()


def test_a_file_whose_lines_end_in_cr_alone_is_read(world):
    declare(world, "config.yaml", "---\r# the servers\rkube-apiserver-arg: [event-ttl=3h]\r")
    (row,) = world.data("declared", world.folder / "code")
    assert (row["setting"], row["value"], row["declared_at"][-2:]) == ("event-ttl", "3h0m0s", ":3")


def test_declared_says_which_nodes_each_row_is_for(world):
    for role, pods in (("server", 50), ("agent", 200)):
        declare(world, f"{role}/config.yaml", f"kubelet-arg: [max-pods={pods}]\n")
    rows = world.data("declared", world.folder / "code")
    assert [(row["nodes"], row["value"]) for row in rows] == [
        ({"role": "control-plane"}, 50),
        ({"role": "worker"}, 200),
    ]
    headings = [line for line in world.run("declared", world.folder / "code").out.splitlines() if line[:1] == "k"]
    assert headings == ["kubelet/*  on control-plane nodes", "kubelet/*  on worker nodes"]


GROUP = """apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {{name: nodes}}
spec: {{role: Node, kubelet: {{maxPods: {}}}}}
"""


@pytest.mark.parametrize("asked", ["kubelet/w1", "kubelet/w*"])
@pytest.mark.parametrize(
    "code",
    [
        GROUP,
        "expectations: [{{subject: 'kubelet/w*', setting: maxPods, value: {}}}]",
        "expectations: [{{subject: '*/w1', setting: maxPods, value: {}}}]",
    ],
    ids=["pool", "pattern", "pattern of kinds"],
)
def test_the_history_of_the_code_follows_pools_and_expectations(world, asked, code):
    Installed(world, "kops")
    for pods in (50, 60):
        declare(world, "code.yaml", code.format(pods))
        world.run("snapshot")
    rows = world.data("history", "prod", asked, "maxPods", "--view", "declared")
    changes = [(row["subject"], row["before"], row["after"]) for row in rows if row["change"] == "changed"]
    assert changes == [("kubelet/w1", 50, 60)]


def test_kubeadms_own_binding_is_not_undeclared_under_kubespray(world):
    Installed(world, "kubespray")
    group = "rbac.authorization.k8s.io"
    world.api.apply(
        {
            "apiVersion": f"{group}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "kubeadm:cluster-admins"},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": group, "kind": "Group", "name": "kubeadm:cluster-admins"}],
        }
    )
    world.cluster["governs"] = ["ClusterRoleBinding"]
    declare(world, "e.yaml", "expectations: [{subject: kubelet, setting: maxPods, value: 110}]")
    assert named(world.check()) == set()
    world.cluster["installer"] = "talos"
    assert ("ClusterRoleBinding/kubeadm:cluster-admins", None) in named(world.check(), "undeclared")
