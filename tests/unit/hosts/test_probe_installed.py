"""The real script as a host keeps it, behind the real remote command."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from collectors.hosts.script import INSTALLED, PATCH_LIST, installable
from schemas.records import CONFIG, OBJECT, PATCH
from tests.support.probe import document, unread

SUDOERS = Path(__file__).parents[3] / "systemd" / "cprec.sudoers"
NAME = "kubeletconfiguration+merge.yaml"


@pytest.fixture
def patches(host):
    host.kubelet()
    return host.write(f"patches/{NAME}", "maxPods: 54321\n").parent


def stamped(version, digest="0123"):
    return re.sub(r"\ninstalled='.*'\n", f"\ninstalled='{version}\t{digest}'\n", installable())


def test_the_installed_script_records_what_full_sudo_does(host, patches):
    unwanted = host.write("other/kubeletconfiguration.yaml", "maxPods: 1\n").parent
    wanted = f"{host.folder}//patches/", "/no/such/folder"
    full = host.read_with_sudo(*wanted, permitted=["sh"])
    host.write("patch-folders", f"# ours\n\n{unwanted}\n {patches}\r\n/no/such/folder/\n")
    host.install()
    assert host.read_with_sudo(*wanted) == full
    assert full.outcome == "ok" and document(full, "kubelet/node1", PATCH + NAME, "regenerated")


@pytest.mark.parametrize(
    ("permitted", "installed"), [(["cprec-probe", "sh"], True), (["sh"], False)], ids=["permitted", "refused"]
)
def test_the_installed_script_comes_first_and_the_sent_one_next(host, patches, permitted, installed):
    host.install()
    reading = host.read_with_sudo(permitted=permitted)
    assert (reading.outcome, reading.detail, b"\ninstalled\t" in host.output) == ("ok", "", installed)


@pytest.mark.parametrize(("there", "advice"), [(False, f"Install the probe as {INSTALLED}"), (True, "mode 0755")])
def test_with_no_sudo_at_all_arguments_are_read_and_the_rule_is_named(host, patches, there, advice):
    if there:
        host.install()
    reading = host.read_with_sudo(permitted=[])
    assert reading.outcome == "partial" and "cprec.sudoers" in reading.detail and advice in reading.detail
    assert document(reading, "kubelet/node1", CONFIG).complete is False


@pytest.mark.parametrize("listed", [None, "/another\n"])
def test_a_wanted_folder_that_the_host_does_not_list_is_a_gap(host, patches, listed):
    host.install()
    if listed:
        host.write("patch-folders", listed)
    reading = host.read_with_sudo(patches)
    assert reading.outcome == "partial" and f"{patches} is not listed in {PATCH_LIST}" in reading.detail
    assert unread(reading, "kubelet/node1", PATCH + NAME, "regenerated")
    assert not document(reading, "Host/h", OBJECT, "regenerated") and b"54321" not in host.output


@pytest.mark.parametrize("loosened", ["patch-folders", "."])
def test_a_list_that_others_can_change_is_not_followed(host, patches, loosened):
    host.install()
    host.write("patch-folders", f"{patches}\n")
    (host.folder / loosened).chmod(0o757)
    reading = host.read_with_sudo(patches)
    assert reading.outcome == "partial" and "patch-folders can be changed by others" in reading.detail
    assert str(patches).encode() not in host.output.partition(b"cprec-probe\t")[2]


def test_a_script_that_others_can_change_is_pointed_out(host):
    host.install().chmod(0o757)
    assert "and so become root" in host.read_with_sudo().detail


def test_arguments_are_refused(host, patches):
    done = subprocess.run([host.install(), patches], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"") and b"takes no arguments" in done.stderr


def test_stdin_the_environment_and_the_working_folder_change_nothing(host, patches):
    script = host.install()
    listing = host.write("mine/patch-folders", f"{patches}\n")
    host.write("mine/awk", "#!/bin/sh\necho mine\n").chmod(0o755)
    names = ("patch_list", "proc", "machine_id", "self", "pointers", "program", "digest", "timeout", "ENV", "AWKPATH")
    environment = dict.fromkeys(names, str(listing)) | {"PATH": str(listing.parent), "IFS": "aw", "installed": ""}
    plain = subprocess.run([script], capture_output=True)
    steered = subprocess.run([script], input=bytes(patches), env=environment, cwd=listing.parent, capture_output=True)
    assert steered.stdout == plain.stdout and host.parsed(plain).outcome == "ok"


def test_as_a_forced_command_it_reads_the_listed_folders_and_says_so(host, patches):
    host.write("patch-folders", f"{patches}\n")
    reading = host.parsed(subprocess.run([host.install()], capture_output=True))
    assert document(reading, "kubelet/node1", PATCH + NAME, "regenerated") and "forced command" in reading.detail


@pytest.mark.parametrize(("version", "age"), [("0.0.9", "older"), ("10000.0", "newer")])
def test_a_script_of_another_version_works_and_says_how_to_reinstall_it(host, patches, version, age):
    host.install(stamped(version))
    reading = host.read_with_sudo()
    assert reading.outcome == "ok" and document(reading, "kubelet/node1", CONFIG)
    assert f"is from cprec {version}, {age} than this one" in reading.detail and "sudo install" in reading.detail


def test_a_release_that_left_the_script_alone_needs_no_reinstalling(host):
    host.install(stamped("0.0.9", re.search(r"\ninstalled='.*\t(.*)'", installable())[1]))
    assert host.read_with_sudo().detail == ""


@pytest.mark.parametrize(
    ("old", "new"), [(r"cprec-probe\t1", r"cprec-probe\t2"), ("send_answers()\n", 'print "novelty"\n')]
)
def test_a_reply_that_is_not_understood_fails_and_says_how_to_reinstall(host, old, new):
    host.install(stamped("10000.0").replace(old, new))
    reading = host.read_with_sudo()
    assert reading.outcome == "failed" and "newer than" in reading.detail and "sudo install" in reading.detail


def test_a_file_that_an_older_script_does_not_know_of_is_unread(host):
    policy = host.write("audit.yaml", "rules: []\n")
    host.container("kube-apiserver", f"--audit-policy-file={policy}")
    host.install(re.sub(r"api +audit-policy-file .*\n", "", stamped("0.0.9")))
    reading = host.read_with_sudo()
    assert reading.outcome == "partial" and unread(reading, "kube-apiserver/node1", "file:audit-policy-file")


def test_the_sudoers_file_grants_the_script_without_arguments_and_nothing_else():
    lines = [line for line in SUDOERS.read_text().splitlines() if line and not line.startswith(("#", "Defaults!"))]
    assert lines == [f'cprec ALL = (root) NOPASSWD:NOSETENV: {INSTALLED} ""']
    assert f"\nself={INSTALLED}\npatch_list={PATCH_LIST}\n" in installable()


@pytest.mark.skipif(not shutil.which("visudo"), reason="needs visudo")
def test_visudo_accepts_the_sudoers_file():
    done = subprocess.run(["visudo", "-c", "-s", "-f", SUDOERS], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
