"""A cluster with no installer: real components as plain systemd units, and etcd on a host that is no node.

kubeadm only makes the certificates. The tests run in their order.
"""

import json
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.cli import named
from tests.support.lab import LAB, Recorder, eventually, lab, state

VERSION = "1.33.4"
BIN = f"/opt/lab/{VERSION}/bin"
PKI = "/etc/kubernetes/pki"
DROP_INS = "/etc/kubernetes/kubelet.d"
API, KUBELET, ETCD = "kube-apiserver/cp1", "kubelet/cp1", "etcd/admin1"
ETCD_ENVIRONMENT = f"""ETCD_DATA_DIR=/var/lib/etcd
ETCD_LISTEN_CLIENT_URLS=https://10.250.0.31:2379
ETCD_ADVERTISE_CLIENT_URLS=https://10.250.0.31:2379
ETCD_CERT_FILE={PKI}/etcd/server.crt
ETCD_KEY_FILE={PKI}/etcd/server.key
ETCD_TRUSTED_CA_FILE={PKI}/etcd/ca.crt
ETCD_CLIENT_CERT_AUTH=true
ETCD_INITIAL_CLUSTER_TOKEN=token-of-the-members
ETCD_SNAPSHOT_COUNT=5000
"""
API_FLAGS = f"""--etcd-servers=https://10.250.0.31:2379 --etcd-cafile={PKI}/etcd/ca.crt
--etcd-certfile={PKI}/apiserver-etcd-client.crt --etcd-keyfile={PKI}/apiserver-etcd-client.key
--client-ca-file={PKI}/ca.crt --tls-cert-file={PKI}/apiserver.crt --tls-private-key-file={PKI}/apiserver.key
--kubelet-client-certificate={PKI}/apiserver-kubelet-client.crt --kubelet-client-key={PKI}/apiserver-kubelet-client.key
--service-account-key-file={PKI}/sa.pub --service-account-signing-key-file={PKI}/sa.key
--service-account-issuer=https://lab.invalid --service-cluster-ip-range=10.96.0.0/12
--kubelet-preferred-address-types=InternalIP --authorization-mode=Node,RBAC --profiling=false""".replace("\n", " ")
# As k3s writes it: a drop-in with no main file, zero for the durations that it does not set, and no readOnlyPort.
KUBELET_CONFIG = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": ["none"],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "syncFrequency": "0s",
}
# It stands in for k3s before the real journal: it says what k3s says, and then waits under k3s's name.
K3S = """say() { echo "time=\\"$(date -u +%FT%TZ)\\" level=info msg=\\"$1\\"" >&2; }
say "Starting k3s agent v1.33.4+k3s1 (0123abcd)"
say "Running kubelet --hostname-override=edge --max-pods=$(cat /root/pods)"
exec -a "/usr/local/bin/k3s agent" sleep infinity
"""


def on(host, script, stdin=None):
    return lab("on", host, "sh", "-ec", script, stdin=stdin)


def start(host, name, service):
    unit = f"[Service]\n{service}\n[Install]\nWantedBy=multi-user.target\n"
    path = f"/etc/systemd/system/{name}.service"
    on(host, f"rm -rf {path}.d; cat >{path}; systemctl daemon-reload; systemctl enable --now {name}", unit)


def kubeadm(host, *phases):
    for phase in phases:
        on(host, f"{BIN}/kubeadm init phase {phase} --kubernetes-version {VERSION}")


def answers(path):
    return subprocess.run([LAB, "run", "kubectl", "get", "--raw", path], capture_output=True).returncode == 0


def start_etcd():
    kubeadm("admin1", "certs etcd-ca", "certs etcd-server")
    on("admin1", f"useradd -r etcd; chown etcd {PKI}/etcd/server.key; cat >/etc/etcd.env", ETCD_ENVIRONMENT)
    service = "User=etcd\nStateDirectory=etcd\nStateDirectoryMode=0700\nEnvironmentFile=/etc/etcd.env"
    start("admin1", "etcd", f"Type=notify\n{service}\nExecStart={BIN}/etcd")


def start_node():
    authority = on("admin1", f"tar -C {PKI} -c etcd/ca.crt etcd/ca.key | base64")
    on("cp1", f"mkdir -p {PKI} {DROP_INS}; base64 -d | tar -C {PKI} -x", authority)
    kubeadm("cp1", "certs all", "kubeconfig all")
    on("cp1", f"cat >{DROP_INS}/00.conf", json.dumps(KUBELET_CONFIG))
    (state() / "kubeconfig").write_text(on("cp1", "cat /etc/kubernetes/super-admin.conf"))
    start("cp1", "kube-apiserver", f"Type=notify\nExecStart={BIN}/kube-apiserver {API_FLAGS}")
    flags = f"--config-dir={DROP_INS} --kubeconfig=/etc/kubernetes/kubelet.conf"
    start("cp1", "kubelet", f"Restart=always\nExecStart={BIN}/kubelet {flags}")
    eventually(lambda: answers("/api/v1/nodes/cp1/proxy/configz"), 60)


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    if subprocess.run([LAB, "running"]).returncode == 0:
        pytest.exit("A lab is running, and only one can. Remove it with `tests/lab/lab down`.", 2)
    lab("down")
    try:
        lab("network", VERSION)
        for host in ("admin1", "cp1", "w1"):
            lab("boot", host)
            on(host, "systemctl disable kubelet")  # the lab's own, which waits for kubeadm
        start_etcd()
        start_node()
        yield SimpleNamespace(
            both=Recorder(folder / "both", hosts=["cp1", "admin1"], declared=False),
            api=Recorder(folder / "api", declared=False),
            ssh=Recorder(folder / "ssh", api=False, hosts=["cp1"], declared=False),
            k3s=Recorder(folder / "k3s", api=False, hosts=["w1"], declared=False),
        )
    finally:
        lab("down")


def values(recorder, subject):
    return {name: row["value"] for name, row in recorder.shown(subject).items()}


def test_units_and_an_external_etcd_are_read_whole_and_are_quiet(watch):
    report = watch.both.data("check")
    outcomes = {row["source"]: row["outcome"] for row in report["coverage"]}
    assert (outcomes["ssh:cp1"], outcomes["ssh:admin1"], named(report["findings"])) == ("ok", "ok", set()), report
    assert values(watch.both, API)["profiling"] is False
    etcd = values(watch.both, ETCD)
    assert (etcd["snapshot-count"], etcd["client-cert-auth"], len(etcd["members"])) == (5000, True, 1)
    modes = values(watch.both, "Permissions/admin1")
    assert (modes["etcd-data.mode"], modes["etcd-data.owner"]) == ("0700", ["etcd:etcd"])
    assert "token-of-the-members" not in "".join(watch.both.printed)


def test_drop_ins_alone_give_the_values_that_the_kubelet_itself_reports(watch):
    watch.ssh.check()
    watch.api.check()
    from_files, reported = values(watch.ssh, KUBELET), values(watch.api, KUBELET)
    assert from_files["readOnlyPort"] == 10255
    assert (reported["readOnlyPort"], reported["authorization.mode"]) == (10255, "AlwaysAllow")
    differing = {
        name: (value, reported[name]) for name, value in from_files.items() if reported.get(name, value) != value
    }
    assert differing.keys() <= {"tlsCertFile", "tlsPrivateKeyFile"}, differing  # which it makes for itself


def test_edits_are_pending_until_a_restart_makes_them_resets(watch):
    on("cp1", "sed -i 's/ --profiling=false//' /etc/systemd/system/kube-apiserver.service; systemctl daemon-reload")
    on("admin1", f"sed -i /SNAPSHOT_COUNT/d /etc/etcd.env; chmod 644 {PKI}/etcd/server.key")
    edited = {(API, "profiling"), (ETCD, "snapshot-count")}
    assert named(watch.both.check()) == {("pending", *each) for each in edited}
    assert watch.both.changes() == {("Permissions/admin1", "pki-keys.mode"): ("0600", "0644")}
    on("admin1", "systemctl restart etcd")
    on("cp1", "systemctl kill -s KILL kube-apiserver; systemctl restart kube-apiserver")
    eventually(lambda: answers("/api/v1/nodes/cp1/proxy/configz"), 60)
    assert named(watch.both.check()) == {("reset", *each) for each in edited}


def test_the_journal_gives_this_starts_arguments_which_stand_when_it_is_emptied(watch):
    on("w1", "echo 50 >/root/pods; cat >/root/k3s", K3S)
    start("w1", "k3s-agent", "ExecStart=/bin/bash /root/k3s")
    on("w1", "sleep 1; echo 60 >/root/pods; systemctl restart k3s-agent; sleep 1; journalctl --sync")
    assert watch.k3s.check() == []
    on("w1", "journalctl --rotate; sleep 2; journalctl --vacuum-time=1s")
    coverage = watch.k3s.coverage()["ssh:w1"]
    assert coverage["outcome"] == "ok" and "have left its log" in coverage["detail"]
    row = watch.k3s.shown("kubelet/edge")["maxPods"]
    assert (row["value"], row["stale"]) == (60, False)
