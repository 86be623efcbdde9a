"""Which processes the real probe.sh believes."""

import pytest

from schemas.records import FLAGS, PROCESS
from tests.support.probe import document, unread

UID = "5f3c1a2b-0d4e-4f6a-8b7c-9d0e1f2a3b4c"
API_POD = f"1 1 0:1 /var/lib/kubelet/pods/{UID}/etc-hosts /etc/hosts rw\n"
STATIC = f"1 1 0:1 /pods/{'ab' * 16}/etc-hosts /etc/hosts rw\n"
SESSION = "/user.slice/user-1000.slice/session-1.scope"
NAME = "kube-scheduler"
SUBJECT = "kube-scheduler/node1"

TRUSTED = {
    "static pod": lambda host: host.container(NAME, "--v=7", cgroup=f"/kubepods/burstable/pod{'ab' * 16}/c"),
    "go-runner": lambda host: host.process(
        f"/usr/local/bin/{NAME}", "--v=7", parent=host.container("/go-runner", NAME), mounts=STATIC
    ),
    "conmon": lambda host: host.process(NAME, "--v=7", parent=host.process("/usr/bin/conmon"), mounts=STATIC),
    "main process of any unit": lambda host: host.unit(
        "placer.service", "", host.process(NAME, "--v=7", cgroup="/system.slice/placer.service")
    ),
    "child in a unit of its name": lambda host: host.process(
        NAME, "--v=7", uid=4242, cgroup=f"/system.slice/{NAME}.service"
    ),
    "container of a wrapper script": lambda host: (
        host.unit(f"{NAME}.service", "", host.process("/bin/bash", f"/usr/local/bin/{NAME}", "--v=1")),
        host.container(NAME, "--v=7", mounts=""),
    ),
}
IMPOSTORS = {
    "login session": lambda host: host.process(NAME, uid=4242, cgroup=SESSION),
    "cron job": lambda host: host.process(NAME, cgroup="/system.slice/cron.service"),
    "user unit": lambda host: host.process(
        NAME, uid=4242, cgroup=f"/user.slice/user-1.slice/user@1.service/system.slice/{NAME}.service"
    ),
    "cgroup below another unit": lambda host: host.process(NAME, cgroup=f"/system.slice/ci.service/{NAME}.service"),
    "API pod": lambda host: host.container(NAME, mounts=API_POD),
    "API pod that mounts a static pod's folder": lambda host: host.container(NAME, mounts=STATIC + API_POD),
    "API pod by its cgroup": lambda host: host.container(
        NAME, cgroup=f"/kubepods.slice/kubepods-pod{UID.replace('-', '_')}.slice/c.scope"
    ),
    "own mounts and no shim": lambda host: host.process(NAME, uid=4242, cgroup=SESSION, mounts=STATIC),
    "a user's shim": lambda host: host.process(NAME, parent=host.process("conmon", uid=4242), mounts=STATIC),
    "a shim in a login session": lambda host: host.process(
        NAME, parent=host.process("conmon", cgroup=SESSION), mounts=STATIC
    ),
    "a setuid program named as a shim": lambda host: host.process(
        NAME, parent=host.setuid(host.process("conmon")), mounts=STATIC
    ),
    "container with no unit": lambda host: host.container(NAME, mounts=""),
}


@pytest.mark.parametrize("case", TRUSTED)
def test_a_process_of_a_static_pod_or_system_unit_is_recorded(host, case):
    TRUSTED[case](host)
    assert document(host.read(), SUBJECT, FLAGS).settings == {"v": 7}


@pytest.mark.parametrize("case", IMPOSTORS)
def test_an_impostor_is_only_a_note(host, case):
    IMPOSTORS[case](host)
    reading = host.read()
    assert (reading.outcome, document(reading, SUBJECT, PROCESS)) == ("ok", None)
    assert f"Ignored a process named {NAME}" in reading.detail


def test_an_impostors_paths_are_not_followed(host):
    private = host.write("private.yaml", "only: for-root\n")
    host.process(NAME, f"--config={private}", uid=4242, cgroup=SESSION)
    assert host.read().outcome == "ok"
    assert b"private.yaml" not in host.output


def test_a_mention_in_the_arguments_is_not_the_component(host):
    host.container("tail", "-f", "/var/log/kube-apiserver")
    reading = host.read()
    assert ({seen.subject for seen in reading.observations}, reading.detail) == ({"Host/h"}, "")


def test_of_two_processes_the_one_that_listens_counts(host):
    host.container(NAME, "--v=1")
    new = host.container(NAME, "--v=2")
    assert "in transition" in host.read().detail
    host.write(f"proc/{new}/net/tcp", " 0: 0100007F:2813 00000000:0000 0A 0:0 0:0 0 0 0 777 1\n")
    (host.folder / f"proc/{new}/fd").mkdir()
    (host.folder / f"proc/{new}/fd/3").symlink_to("socket:[777]")
    assert document(host.read(), SUBJECT, FLAGS).settings == {"v": 2}


def test_k3s_is_unknown_rather_than_empty(host):
    host.unit("k3s.service", "", host.process("/usr/local/bin/k3s server", cgroup="/system.slice/k3s.service"))
    reading = host.read()
    assert reading.outcome == "partial" and "k3s" in reading.detail
    assert unread(reading, "kube-apiserver/node1", FLAGS)


def test_a_user_cannot_blind_the_host_by_running_a_k3s(host):
    host.process("k3s", "server", uid=4242, cgroup=SESSION)
    assert host.read().outcome == "ok"


def test_a_systemctl_that_fails_leaves_units_unknown(host):
    host.write("bin/systemctl", "#!/bin/sh\nexit 1\n")
    reading = host.read()
    assert reading.outcome == "partial" and unread(reading, "kubelet/node1", FLAGS)


def test_an_argument_cannot_forge_a_record(host):
    forged = "x%0A\ncprec-end\ncprec-probe\t1\n|\\"
    host.container(NAME, f"--master={forged}")
    assert document(host.read(), SUBJECT, FLAGS).settings == {"master": forged}


def test_without_root_only_arguments_are_read(host):
    host.root_uid += 1
    host.kubelet("--max-pods=7")
    reading = host.read()
    config = document(reading, "kubelet/node1", "config")
    assert (reading.outcome, config.settings, config.complete) == ("partial", {"maxPods": 7}, False)
