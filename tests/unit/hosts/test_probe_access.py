"""The real probe reads for a user's process, or through a user's link, only what that user can read."""

import os
import shutil
import struct

import pytest

from schemas.records import CONFIG, FILE, FLAGS
from tests.support.probe import document, unread

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="needs root, to give files to others")
USER = 4242
SCHEDULER = "kube-scheduler/node1"
REFUSED = "a user other than root chose the path"


@pytest.fixture
def root(host):
    """A process's root, with a file that is for root alone and a folder that is the user's."""
    host.write("root/etc/config.yaml", "planted: 1\n").chmod(0o600)
    (host.folder / "root/home").mkdir()
    os.chown(host.folder / "root/home", USER, USER)
    return host.folder / "root"


def link(path, target, owner):
    path.symlink_to(target)
    os.lchown(path, owner, owner)


@pytest.mark.parametrize(
    ("folder_mode", "mode", "owner", "group", "read"),
    [
        (0o755, 0o600, 0, 0, False),
        (0o755, 0o640, 0, 0, False),
        (0o700, 0o644, 0, 0, False),
        (0o755, 0o604, 0, 77, False),
        (0o755, 0o644, 0, 0, True),
        (0o711, 0o640, 0, 77, True),
        (0o755, 0o400, USER, 0, True),
    ],
)
def test_a_users_process_gets_only_files_that_the_user_can_read(host, root, folder_mode, mode, owner, group, read):
    os.chown(root / "etc/config.yaml", owner, group)
    (root / "etc/config.yaml").chmod(mode)
    (root / "etc").chmod(folder_mode)
    arguments = "--config=/etc/config.yaml", "--kubeconfig=/etc/config.yaml"
    host.container("kube-scheduler", *arguments, uid=USER, groups="76 77", root=root)
    reading = host.read()
    assert (b"planted" in host.output, REFUSED in reading.detail) == (read, not read)
    assert bool(document(reading, SCHEDULER, FILE + "kubeconfig")) == read
    assert bool(unread(reading, SCHEDULER, FILE + "config")) != read


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
def test_an_acl_that_lets_the_user_read_counts(host, root):
    entries = [(0x01, 6, -1), (0x02, 4, USER), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(root / "etc/config.yaml", "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("needs a file system with ACLs")
    host.container("kube-scheduler", "--config=/etc/config.yaml", uid=USER, root=root)
    assert document(host.read(), SCHEDULER, FILE + "config").settings == {"config.planted": 1}


def test_a_users_unit_gets_no_more_on_disk_than_running(host, root):
    host.service("kube-scheduler", f"--config={root}/etc/config.yaml", uid=USER)
    host.unit("etcd.service", f"ExecStart=/opt/etcd --config-file={root}/etc/config.yaml", user="nobody")
    reading = host.read()
    assert b"planted" not in host.output
    assert unread(reading, SCHEDULER, FILE + "config", "on-disk") and unread(reading, "etcd/node1", FLAGS, "on-disk")


@pytest.mark.parametrize("sign", ["setuid", "the unit's user"])
def test_a_process_that_is_root_on_a_users_behalf_is_not_read_for_as_root(host, root, sign):
    pid = host.process("kube-scheduler", "--config=/etc/config.yaml", root=root)
    host.unit("web.service", "", host.setuid(pid) if sign == "setuid" else pid, "" if sign == "setuid" else "web")
    assert REFUSED in host.read().detail and b"planted" not in host.output


def test_a_users_kubelet_does_not_choose_the_pod_folder_of_roots(host, root):
    host.kubelet()
    host.unit("web.service", "", host.process("kubelet", f"--pod-manifest-path={root}/etc", uid=USER), "web")
    host.read()
    assert f"pods\t{host.folder}/manifests\t".encode() in host.output


def test_manifests_are_read_as_the_kubelets_user(host, root):
    host.write("root/etc/config.yaml", "spec: {containers: [{name: planted, command: [etcd]}]}\n")
    host.service("kubelet", f"--pod-manifest-path={root}/etc/config.yaml", uid=USER)
    assert REFUSED in host.read().detail and b"planted" not in host.output


@pytest.mark.parametrize(("owner", "mode", "read"), [(USER, 0o600, False), (USER, 0o644, True), (0, 0o600, True)])
def test_a_link_leads_only_to_what_its_owner_can_read(host, root, owner, mode, read):
    (root / "etc/config.yaml").chmod(mode)
    link(root / "home/conf", "../etc", owner)
    host.container("kube-scheduler", "--config=/home/conf/config.yaml", root=root)
    assert (REFUSED in host.read().detail, b"planted" in host.output) == (not read, read)


@pytest.mark.parametrize("text", ["maxPods: 7", "maxPods: 7\r\n", "maxPods: 7\n\n"])
def test_roots_file_in_a_users_folder_is_read_as_kubespray_needs(host, root, text):
    config = host.write("root/home/kubelet.yaml", text)
    config.chmod(0o600)
    host.service("kubelet", f"--config={config}")
    assert document(host.read(), "kubelet/node1", CONFIG).settings == {"maxPods": 7}


def test_a_file_that_becomes_a_link_after_it_was_vetted_is_not_read(host, root):
    config = host.write("root/home/config.yaml", "harmless: 1\n")
    config.chmod(0o600)
    swap = f'case "$*" in */home/config.yaml*) ln -sf ../etc/config.yaml {config};; esac'
    host.write("bin/stat", f'#!/bin/sh\n{shutil.which("stat")} "$@"; {swap}\n').chmod(0o755)
    host.container("kube-scheduler", "--config=/home/config.yaml", "--kubeconfig=/home/config.yaml", root=root)
    reading = host.read()
    assert config.is_symlink() and b"planted" not in host.output
    assert unread(reading, SCHEDULER, FILE + "config") and unread(reading, SCHEDULER, FILE + "kubeconfig")
