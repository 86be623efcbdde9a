from tests.support.cli import only

VARIABLES = "inventory/group_vars/k8s_cluster/k8s-cluster.yml"
STOCK = {
    "service-node-port-range": "30000-32767",
    "profiling": "False",
    "kubelet-preferred-address-types": "InternalDNS,InternalIP,Hostname,ExternalDNS,ExternalIP",
}


def kubespray(world, files):
    for name, text in files.items():
        (world.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (world.folder / name).write_text(text)
    world.cluster |= {"declared": ["inventory/"], "installer": "kubespray"}
    world.in_configmap(STOCK)
    world.flags(STOCK)


def found(world):
    return [row for row in world.check() if row["severity"] != "info"]


def test_a_node_port_range_that_an_upgrade_put_back_is_a_reset_while_the_inventory_declares_it(world):
    kubespray(world, {VARIABLES: "---\nkube_apiserver_node_port_range: 30000-50000\n"})
    world.flags({"service-node-port-range": "30000-50000"})
    assert only(found(world))["kind"] == "at-risk"
    world.api.upgrade("1.34.3")
    wanted = {
        "kind": "reset",
        "subject": "kube-apiserver/cp1",
        "setting": "service-node-port-range",
        "value": "30000-32767",
        "previous": "30000-50000",
        "declared": "30000-50000",
        "declared_at": f"{VARIABLES}:2",
        "trigger": "upgrade",
    }
    assert only(found(world)).items() >= wanted.items()


def test_variables_that_an_upgrade_never_applied_are_drift_and_no_reset(world):
    kubespray(world, {VARIABLES: "kube_profiling: False\n"})
    for component, section in (("kube-controller-manager", "controllerManager"), ("kube-scheduler", "scheduler")):
        world.flags({"profiling": "False"}, component)
        world.api.configmaps["kubeadm-config"][section] = {"extraArgs": {"profiling": "False"}}
    assert found(world) == []
    with (world.folder / VARIABLES).open("a") as file:
        file.write("kube_apiserver_pod_eviction_not_ready_timeout_seconds: '30'\n")
        file.write("kube_kubeadm_apiserver_extra_args:\n  authentication-config: /etc/kubernetes/auth.yaml\n")
    world.api.upgrade("1.34.3")
    assert {(row["kind"], row["setting"], row["declared"], row["declared_at"]) for row in found(world)} == {
        ("drift", "default-not-ready-toleration-seconds", 30, f"{VARIABLES}:2"),
        ("drift", "authentication-config", "/etc/kubernetes/auth.yaml", f"{VARIABLES}:4"),
    }


def test_each_kubelet_is_held_to_the_value_of_its_own_role_or_host(make_world):
    world = make_world(workers=("w1", "w2", "w3"))
    files = {
        VARIABLES: "kubelet_max_pods: 110\nkubernetes_audit: false\nkube_oidc_auth: false\n",
        "inventory/group_vars/kube_node.yml": "kubelet_max_pods: 200\n",
        "inventory/host_vars/w2.yml": "kubelet_max_pods: 250\n",
        "inventory/host_vars/w3.yml": "kubelet_max_pods: '{{ pods }}'\n",
    }
    kubespray(world, files)
    assert {(row["kind"], row["subject"], row["declared"]) for row in found(world)} == {
        ("drift", "kubelet/w1", 200),
        ("drift", "kubelet/w2", 250),
    }
