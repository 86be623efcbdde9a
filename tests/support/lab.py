"""Driving the lab, and the installed `cprec` on its network."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from schemas.objects.kinds import STANDARD
from tests.support.cli import Commands, Result

LAB = str(Path(__file__).parents[1] / "lab" / "lab")
CPREC = str(Path(sys.executable).with_name("cprec"))
MANIFESTS = "/etc/kubernetes/manifests"

# What `lab harden` sets, and what the upgrade leaves in its place.
FLAGS = {
    ("kube-apiserver/cp1", "profiling"): (False, True),
    ("kube-apiserver/cp1", "tls-min-version"): ("VersionTLS13", ""),
    ("kube-apiserver/cp1", "audit-log-path"): ("/tmp/audit.log", ""),
    ("kube-apiserver/cp1", "request-timeout"): ("5m0s", "1m0s"),
    ("kube-apiserver/cp1", "enable-admission-plugins"): (["NodeRestriction", "AlwaysPullImages"], ["NodeRestriction"]),
    ("kube-controller-manager/cp1", "profiling"): (False, True),
    ("kube-controller-manager/cp1", "terminated-pod-gc-threshold"): (100, 12500),
}
KUBELET = {
    ("kubelet/cp1", "maxPods"): (250, 110),
    ("kubelet/cp1", "podPidsLimit"): (4096, -1),
    ("kubelet/cp1", "seccompDefault"): (True, False),
}
HARDENED = FLAGS | KUBELET


def lab(*arguments, stdin=None):
    done = subprocess.run([LAB, *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"lab {arguments}: {done.stderr}"
    return done.stdout


def state():
    return Path(lab("dir").strip())


@contextmanager
def cluster(version, *joining):
    if subprocess.run([LAB, "running"]).returncode == 0:
        pytest.exit("A lab is running, and only one can. Remove it with `tests/lab/lab down`.", 2)
    lab("down")  # what an interrupted run left behind
    try:
        lab("up", version)
        for node in joining:
            lab("join", node)
        yield
    finally:
        lab("down")


def eventually(attempt, seconds=180):
    """The first result of `attempt` that is true."""
    give_up = time.monotonic() + seconds
    while not (result := attempt()):
        assert time.monotonic() < give_up, "the lab did not get there in time"
        time.sleep(1)
    return result


class Recorder(Commands):
    """One config and one database. It keeps all that was printed, to be searched for secrets."""

    def __init__(self, folder, *, api=True, hosts=None, sudo=True, declared=True):
        folder.mkdir()
        self.folder, self.printed = folder, []
        entry = {"name": self.name, "timeout": "15s"}
        if api:
            entry["kubeconfig"] = str(state() / "kubeconfig")
        if hosts is not None:
            entry["ssh"] = {"config": str(state() / "ssh_config"), "sudo": sudo} | ({"hosts": hosts} if hosts else {})
        if declared:
            entry["declared"] = [str(state() / "kubeadm.yaml")]
        if api and declared:  # so all that Kubernetes and kubeadm make, before and after an upgrade, must be known
            entry["governs"] = list(STANDARD)
        (folder / "cprec.yaml").write_text(json.dumps({"database": "history.db", "clusters": [entry]}))
        self.options = ["--config", str(folder / "cprec.yaml")]

    def run(self, *arguments):
        home = [f"XDG_{kind}_HOME={self.folder}" for kind in ("CACHE", "CONFIG", "DATA")]
        command = [LAB, "run", "env", "-u", "CPREC_CONFIG", *home, CPREC, *self.options, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        self.printed += [done.stdout, done.stderr]
        return Result(done.returncode, done.stdout, done.stderr)

    def settle(self):
        """Waits, recording nothing, until all is readable and the mirror pods have caught up with the processes."""

        def settled():
            report = self.data("check", "--no-record")
            calm = all(row["outcome"] == "ok" and row["source"] != "note:mirror-pods" for row in report["coverage"])
            return calm and not any(
                row["kind"] == "pending" and "kubelet" not in row["subject"] for row in report["findings"]
            )

        eventually(lambda: settled() and (time.sleep(2) or settled()))


def add_flags(node, component, *flags):
    lines = "\\n".join(f"    - {flag}" for flag in flags)
    lab("on", node, "sed", "-i", f"/^    - {component}$/a\\{lines}", f"{MANIFESTS}/{component}.yaml")


def write(node, path, text):
    lab("on", node, "sh", "-c", 'umask 077; mkdir -p "${1%/*}"; cat >"$1"', "sh", path, stdin=text)


def wait_for_kubelet(node, version):
    """A new kubelet may restart the API server, so a refusal only means not yet."""
    ask = [LAB, "run", "kubectl", "get", "node", node, "-o", "jsonpath={.status.nodeInfo.kubeletVersion}"]
    eventually(lambda: subprocess.run(ask, capture_output=True, text=True, timeout=600).stdout == f"v{version}")
