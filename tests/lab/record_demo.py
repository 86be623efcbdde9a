"""Records the demo's reads from a fresh lab with a worker: `make demo-recording` starts one and runs this in it."""

import gzip
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import msgspec

from collectors.kubernetes.api import NotFound
from collectors.outside import Live
from collectors.replay import Reply, Take
from recorder.clock import wall_clock
from recorder.demo.replay import CLUSTER, DECLARED, RECORDING
from recorder.recording import Recorder
from recorder.setup import Setup
from schemas.config import Config
from schemas.errors import SourceError

LAB = str(Path(__file__).with_name("lab"))
STATE = Path(subprocess.check_output([LAB, "dir"], text=True).strip())


class Taping(Live):
    def __init__(self, take):
        self.take = take

    @contextmanager
    def api(self, kubeconfig, context):
        with super().api([STATE / "kubeconfig"], None) as self.client:
            yield self

    def get(self, path, deadline, **how):
        return taped(self.take.by_path, path, lambda: trimmed(path, self.client.get(path, deadline, **how)))

    def run(self, target, command, stdin, deadline):
        target = msgspec.structs.replace(target, config=STATE / "ssh_config")
        run = super().run
        return 0, taped(self.take.by_host, target.host, lambda: run(target, command, stdin, deadline)[1]), b""


def taped(replies, key, read):
    try:
        replies[key] = Reply(read().decode())
    except SourceError as error:
        replies[key] = Reply(str(error), "not-found" if isinstance(error, NotFound) else error.outcome)
    return replies[key].body()


def trimmed(path, body):
    """/metrics is megabytes, of which only the feature gates are ever parsed."""
    lines = body.splitlines(keepends=True)
    return b"".join(line for line in lines if b"kubernetes_feature_enabled" in line) if path == "/metrics" else body


def main(folder):
    shutil.copy(STATE / "kubeadm.yaml", DECLARED)
    shutil.copy(DECLARED, folder)
    setup, takes = Setup(Config(), folder / "cprec.yaml", folder / "demo.db"), []

    def snapshot(tag):
        takes.append(Take(tag, wall_clock(), {}, {}))
        result = Recorder(setup, outside=Taping(takes[-1])).record(CLUSTER, tag, lambda step: None)
        print(tag, sorted(episode.finding.kind for episode in result.open))

    def wait_until(condition):
        for _ in range(1200):
            result = Recorder(setup, keep=False, outside=Taping(Take("", 0, {}, {}))).record(CLUSTER, None, len)
            if condition(result):
                return
            time.sleep(0.5)
        raise TimeoutError

    def settled(result):
        return result.complete and "note:mirror-pods" not in result.views.state.coverage

    def at_new_version(subject):
        return lambda result: settled(result) and result.views.topology.version(subject) == "1.34.3"

    wait_until(settled)
    snapshot("stock")
    subprocess.run([LAB, "harden"], check=True)
    wait_until(settled)
    snapshot("hardened")
    time.sleep(90)  # a control holds only between two snapshots that both show it
    snapshot("unchanged")
    with subprocess.Popen([LAB, "upgrade", "1.34.3"]) as upgrade:
        wait_until(lambda result: result.views.topology.version("kube-apiserver/cp1") == "1.34.3")
        snapshot("upgrading")
    assert upgrade.returncode == 0
    wait_until(at_new_version("kube-scheduler/cp1"))
    snapshot("upgraded")
    subprocess.run([LAB, "upgrade-kubelet", "cp1"], check=True)
    time.sleep(15)  # until the node's status has the new version too
    wait_until(at_new_version("kubelet/cp1"))
    snapshot("restarted")
    RECORDING.write_bytes(gzip.compress(msgspec.json.encode(takes, order="sorted"), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
