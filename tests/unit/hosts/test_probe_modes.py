"""File modes and owners, through the real probe."""

import grp
import json
import os
import pwd

import pytest

from schemas.records import OBJECT
from tests.support.probe import Probe, certificate, document, unread

ME = f"{pwd.getpwuid(os.getuid()).pw_name}:{grp.getgrgid(os.getgid()).gr_name}"


def permissions(reading):
    return document(reading, "Permissions/node1", OBJECT)


def modes(reading):
    settings = permissions(reading).settings
    return {name.removesuffix(".mode"): mode for name, mode in settings.items() if name.endswith(".mode")}


@pytest.fixture
def put(host):
    def put(name, mode, content="PRIVATE"):
        path = host.write(name, content)
        path.chmod(mode)
        return path

    return put


@pytest.fixture
def server(host, put):
    """The API server's arguments, with its manifest and files in place."""
    arguments = ["kube-apiserver", f"--client-ca-file={put('certs/ca.crt', 0o644, certificate('ca'))}"]
    put("certs/etcd/ca.key", 0o600)
    mounts = {"volumeMounts": [{"name": "all", "mountPath": str(host.folder)}]}
    volumes = [{"name": "all", "hostPath": {"path": str(host.folder)}}]
    pod = {"spec": {"containers": [{"name": "api", "command": arguments, **mounts}], "volumes": volumes}}
    put("manifests/api.yaml", 0o600, json.dumps(pod))
    host.kubelet(f"--kubeconfig={put('node.conf', 0o640)}", f"--client-ca-file={host.folder}/certs/ca.crt")
    return arguments


def test_each_role_has_the_bits_of_all_its_files_wherever_the_flags_put_them(host, put, server):
    host.container(*server)
    host.service("kube-scheduler", f"--kubeconfig={put('s.conf', 0o400)}")
    host.service("etcd", f"--data-dir={put('data/member', 0o666).parent}", "--listen-client-urls=unix://none")
    host.service("kube-proxy", f"--config={put('p.yaml', 0o644, f'clientConnection: {{kubeconfig: {host.folder}/p}}')}")
    put("p", 0o604)
    (host.folder / "data").chmod(0o2700)
    put("etc/kubernetes/admin.conf", 0o600)
    put("etc/kubernetes/super-admin.conf", 0o440)
    put("etc/cni/net.d/10.conflist", 0o664)
    reading = host.read()
    assert modes(reading) == {
        "admin-kubeconfig": "0640",
        "cni": "0664",
        "etcd-data": "2700",
        "kube-apiserver-manifest": "0600",
        "kubelet-ca": "0644",
        "kubelet-config": "0644",
        "kubelet-kubeconfig": "0640",
        "pki": "0755",
        "pki-certificates": "0644",
        "pki-keys": "0600",
        "proxy-kubeconfig": "0604",
        "scheduler-kubeconfig": "0400",
    }
    assert permissions(reading).settings["pki.owner"] == [ME]
    assert permissions(reading).unknown == ()
    assert b"PRIVATE" not in host.output and b"ca.key" not in host.output


def test_a_restart_or_renewal_changes_nothing_and_a_loosened_key_does(host, put, server):
    stopped = permissions(host.read())
    host.container(*server)
    put("certs/ca.crt", 0o644, certificate("renewed"))
    put("certs/more.key", 0o600)
    assert permissions(host.read()) == stopped
    put("certs/etcd/ca.key", 0o644)
    assert modes(host.read())["pki-keys"] == "0644"


def test_a_user_learns_nothing_of_a_file_that_is_closed_to_them(host, put):
    closed = put("closed/key", 0o600)
    closed.parent.chmod(0o700)
    host.service("kube-scheduler", f"--kubeconfig={closed}", uid=4242)
    reading = host.read()
    assert permissions(reading).settings == {}
    assert permissions(reading).unknown == ("scheduler-kubeconfig.mode", "scheduler-kubeconfig.owner")
    assert "could not be looked at: scheduler-kubeconfig." in reading.detail


def test_a_user_who_can_reach_a_file_need_not_be_able_to_read_it(host, put):
    put("jail/key", 0o600)
    host.service("kube-scheduler", "--kubeconfig=/key", uid=4242, root=host.folder / "jail")
    assert modes(host.read()) == {"scheduler-kubeconfig": "0600"}


def test_owners_with_no_name_go_by_number_and_a_manifest_out_of_sight_is_unknown(parsing):
    probe = Probe("node1").process("kube-scheduler")
    probe.record("answer", "host", "owners", "0:0:root:root\n999:0:UNKNOWN:root\n")
    probe.record("answer", "host", "modes", "cni rw------- 0:0\ncni r--r----- 999:0\n")
    found = permissions(probe.reading(parsing))
    assert found.settings == {"cni.mode": "0640", "cni.owner": ["999:root", "root:root"]}
    assert "kube-scheduler-manifest.mode" in found.unknown


def test_a_probe_that_sends_no_modes_leaves_the_last_ones_standing(parsing):
    before = Probe("node1").kubelet().record("answer", "host", "modes", "cni rw------- 0:0").reading(parsing)
    reading = Probe("node1").kubelet().reading(parsing, after=before)
    assert reading.outcome == "ok" and unread(reading, "Permissions/node1", OBJECT)
