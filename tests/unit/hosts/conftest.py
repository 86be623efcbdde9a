"""A made-up host for the real probe.sh: a /proc tree and a systemctl, in a folder."""

import os
import shlex
import subprocess
import time

import pytest

from collectors.context import Parsing
from collectors.hosts.collect import parse, probe_command
from collectors.hosts.script import INSTALLED, installable
from schemas.catalogue.lookup import Catalogue
from schemas.secrets import Fingerprinter
from tests.support.fixtures import make_world, own_home, world
from tests.support.probe import previous_in

__all__ = ["make_world", "own_home", "world"]

STATIC = "1 1 0:1 /var/lib/kubelet/pods/0e2200c1e43f0f822c358b165c1e4ad9/etc-hosts /etc/hosts rw\n"
SYSTEMCTL = """#!/bin/sh
for last do :; done
case $1 in show) cat {0}/show ;; cat) cat "{0}/$last" ;; esac
"""


@pytest.fixture(scope="session")
def parsing():
    return Parsing(Catalogue.installed(), Fingerprinter(b"test"))


@pytest.fixture
def host(tmp_path, parsing):
    return Host(tmp_path, parsing)


class Host:
    def __init__(self, folder, parsing):
        self.folder = folder
        self.parsing = parsing
        self.root_uid = os.getuid()
        self.pid = 0
        self.output = b""
        self.write("proc/sys/kernel/hostname", "Node1\n")
        self.write("proc/sys/kernel/random/boot_id", "boot\n")
        self.previous = None  # the reading of the snapshot before
        self.boot(600)  # processes are newer than files
        self.write("units/show", "")
        self.write("bin/systemctl", SYSTEMCTL.format(folder / "units")).chmod(0o755)
        self.process("/sbin/init", parent=0, cgroup="/init.scope")

    def boot(self, seconds_from_now):
        """All processes start within a second of this."""
        self.booted = int(time.time()) + seconds_from_now
        self.write("proc/stat", f"cpu 1\nbtime {self.booted}\n")

    def write(self, name, content):
        path = self.folder / str(name).removeprefix(f"{self.folder}/")
        path.parent.mkdir(0o755, parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def process(self, *words, parent=1, uid=None, groups="", cgroup="/", mounts="", environment=(), root="/", cwd="/"):
        self.pid += 1
        at = f"proc/{self.pid}"
        uid = self.root_uid if uid is None else uid
        self.write(f"{at}/cmdline", "".join(f"{word}\0" for word in words))
        self.write(f"{at}/environ", "".join(f"{pair}\0" for pair in environment))
        ids = f"Uid:\t{uid}\t{uid}\t0\t0\nGid:\t{uid}\t{uid}\t0\t0\nGroups:\t{groups} "
        self.write(f"{at}/status", f"Name:\tx\nPPid:\t{parent}\n{ids}\nNSpid:\t{self.pid}\n")
        self.write(f"{at}/stat", f"{self.pid} (a) b) S {parent}{' 0' * 17} {self.pid} 0 0\n")
        self.write(f"{at}/cgroup", f"0::{cgroup}\n")
        self.write(f"{at}/mountinfo", mounts)
        (self.folder / at / "root").symlink_to(root)
        (self.folder / at / "cwd").symlink_to(cwd)
        return self.pid

    def setuid(self, pid):
        self.write(f"proc/{pid}/exe", "").chmod(0o4600)
        return pid

    def container(self, *words, mounts=STATIC, **more):
        shim = self.process("/usr/bin/containerd-shim-runc-v2")
        return self.process(*words, parent=shim, mounts=mounts, **more)

    def unit(self, name, text, pid=0, user=""):
        self.write(f"units/{name}", f"# /etc/systemd/system/{name}\n[Service]\n{text}\n")
        with (self.folder / "units/show").open("a") as show:
            show.write(f"InvocationID=run{pid}\n")
            show.write(f"MainPID={pid}\nId={name}\nUser={user}\nUnitFileState=enabled\nFragmentPath=/units/{name}\n\n")

    def service(self, component, *arguments, **more):
        pid = self.process(f"/opt/{component}", *arguments, cgroup=f"/system.slice/{component}.service", **more)
        self.unit(
            f"{component}.service", f"ExecStart=/opt/{component} {shlex.join(arguments)}", pid, more.get("uid", "")
        )
        return pid

    def kubelet(self, *arguments, **more):
        config = self.write("kubelet.yaml", f"staticPodPath: {self.folder}/manifests\n")
        return self.service("kubelet", f"--config={config}", *arguments, **more)

    def read(self, *patch_folders):
        text = self._aimed(probe_command(False, [])[1].decode())
        done = subprocess.run(["sh", "-s", "--", *map(str, patch_folders)], input=text.encode(), capture_output=True)
        assert done.stderr == b""
        return self.parsed(done)

    def install(self, text=None):
        path = self.write("libexec/cprec-probe", self._aimed(text or installable()))
        path.chmod(0o755)
        return path

    def read_with_sudo(self, *patch_folders, permitted=("cprec-probe",)):
        """The whole remote command, by a user whose sudo runs only the `permitted` programs."""
        allowed = "|".join(["none", *permitted])
        sudo = (
            f'shift; case ${{1##*/}} in {allowed}) AS_ROOT=1 exec "$@";; esac; echo a password is required >&2; exit 1'
        )
        self.write("bin/sudo", f"#!/bin/sh\n{sudo}\n").chmod(0o755)
        self.write("bin/id", f'#!/bin/sh\n[ "$AS_ROOT" ] && echo {self.root_uid} || echo 4242\n').chmod(0o755)
        command, stdin = probe_command(True, [*map(str, patch_folders)])
        done = subprocess.run(
            ["sh", "-c", command.replace(INSTALLED, f"{self.folder}/libexec/cprec-probe")],
            input=self._aimed(stdin.decode()).encode(),
            capture_output=True,
            env={"PATH": f"{self.folder}/bin:{os.defpath}"},
        )
        return self.parsed(done)

    def parsed(self, done):
        self.output = done.stdout
        return parse("h", done.returncode, done.stdout, done.stderr, [], previous_in(self.previous), self.parsing)

    def _aimed(self, text):
        """The script with its constants set anew just before its last line, which no caller can do."""
        body, _, call = text.rstrip().rpartition("\n")
        places = (
            f"proc={self.folder}/proc self={self.folder}/libexec/cprec-probe patch_list={self.folder}/patch-folders"
        )
        places += f' places=$(echo "$places" | sed "s| /| {self.folder}/|")'
        return f"{body}\n{places} root_uid={self.root_uid} PATH={self.folder}/bin:$PATH\n{call}\n"
