"""Each block of commands in the README, the manual and the help, run on an estate such as they speak of."""

import io
import shutil
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from recorder.cli.main import application
from tests.support.apiserver import ApiServer
from tests.support.clouds.eks import Eks
from tests.support.fixtures import set_clock
from tests.support.manual import blocks, cprec_lines
from tests.support.receiver import Receiver
from tests.support.world import cprec

SCRIPTS = {place: lines for place, text in blocks("sh", "console").items() if (lines := cprec_lines(text))}
ANY_ID = "3f2a1bc09d11"
NOW = "2026-06-01"
# These never end, or need a cloud or real binaries. Here they are only parsed; they have tests of their own.
ONLY_PARSED = {"daemon", "serve", "discover", "learn"}
HARDENED = {"audit-log-path": "/var/log/audit.log", "oidc-client-id": "shop-login", "profiling": "false"}
FILES = {
    "infra/kubeadm.yaml": "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, kubernetesVersion: 1.33.4}",
    "manifests/shop.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
    "question.sql": "SELECT * FROM findings",
    "leaked.txt": HARDENED["oidc-client-id"],
}


def set_day(patch, day):
    set_clock(patch, int(datetime.fromisoformat(f"{day}T12:00Z").timestamp()) * 1000)


def move_in(patch, folder):
    patch.chdir(folder)
    patch.setenv("CPREC_CONFIG", str(folder / "estate.yaml"))
    patch.setenv("KUBECONFIG", str(folder / "kubeconfig"))
    patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    """An upgrade has reset prod's hardening, and another cluster answers for staging."""
    folder = tmp_path_factory.mktemp("estate")
    with ExitStack() as servers:
        prod, staging = (servers.enter_context(ApiServer(tmp_path_factory.mktemp(name))) for name in ("prod", "stage"))
        config = {
            "database": "history.db",
            "defaults": {"labels": {"env": "production"}},
            "clusters": [{"name": "prod", "kubeconfig": str(prod.kubeconfig)}],
            "alerts": {"routes": [{"name": "tracker", "webhook": servers.enter_context(Receiver()).url}]},
        }
        config["clusters"].append({"name": "staging", "kubeconfig": str(staging.kubeconfig)})
        eks = servers.enter_context(Eks())
        eks.add("shop")
        config["clusters"].append({"name": "shop", **eks.block("shop", folder)})
        for name, text in (FILES | {"estate.yaml": yaml.safe_dump(config)}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        shutil.copy(prod.kubeconfig, folder / "kubeconfig")
        with pytest.MonkeyPatch.context() as patch:
            move_in(patch, folder)
            finding = _record_history(patch, prod, staging)
            _make_evidence(folder)
        yield SimpleNamespace(folder=folder, finding=finding)


def _record_history(patch, prod, staging):
    def snapshot(day, *arguments):
        set_day(patch, day)
        assert cprec("snapshot", *arguments).status in (0, 3)

    prod.apply(yaml.safe_load(FILES["manifests/shop.yaml"]))
    snapshot("2025-12-01")
    prod.set_flags("kube-apiserver", "cp1", HARDENED)
    snapshot("2026-02-01", "--tag", "pre-upgrade")
    prod.upgrade("1.34.3")
    snapshot("2026-03-04")
    prod.kubelet_configs["w1"]["maxPods"] = 250
    snapshot("2026-04-02")
    staging.uid = "another-cluster"
    snapshot("2026-05-31")
    ids = {row["setting"]: row["id"] for row in cprec("findings", "--format", "json").json}
    assert cprec("ack", ids["oidc-client-id"], "--reason", "No longer used").status == 0
    return ids["profiling"]


def _make_evidence(folder):
    assert cprec("export", "prod", "--from", "2026-01-01", "--to", "2026-04-01", "-o", "q1.zip").status == 0
    assert cprec("backup", "copy.db").status == 0
    (folder / "recorder.pem").write_text(cprec("key").out)
    (folder / "mnt/write-once/cprec").mkdir(parents=True)
    for name in ("received.ndjson", "mnt/write-once/cprec/1.json"):
        (folder / name).write_text(cprec("key", "--checkpoint").out)


def typed(words, finding):
    """With a real id, and with each path of the host moved into the working folder."""
    for word in words:
        if word.startswith(("/etc/", "/var/", "/mnt/")):
            word = word[1:]
            Path(word).parent.mkdir(parents=True, exist_ok=True)
        yield finding if word == ANY_ID else word


def redirected(words, sign):
    if sign in words:
        at = words.index(sign)
        name, words[at : at + 2] = words[at + 1], []
        return Path(name)
    return None


def parse(words):
    command = application()
    while True:
        context = command.make_context("cprec", words[:])  # raises for a wrong option or argument
        if not hasattr(command, "commands"):
            return
        name = next(word for word in words if word in command.commands)
        command, words = command.commands[name], words[words.index(name) + 1 :]
        context.close()


@pytest.mark.parametrize("place", SCRIPTS)
def test_a_documented_block_of_commands_works(place, estate, tmp_path, monkeypatch):
    move_in(monkeypatch, shutil.copytree(estate.folder, tmp_path / "work"))
    set_day(monkeypatch, NOW)
    for line in SCRIPTS[place]:
        words = list(typed(line, estate.finding))
        source, destination = redirected(words, "<"), redirected(words, ">")
        if ONLY_PARSED.intersection(words) or "etc/cprec/prod.kubeconfig" in words:
            parse(words)
            continue
        if words[0] == "export" and "q1.zip" in words:  # it is there for the blocks that only verify it
            Path("q1.zip").unlink()
        if words[:2] == ["cluster", "resume"]:
            cprec("cluster", "retire", words[2])
        given = source.read_bytes() if source else FILES["leaked.txt"].encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given)))
        result = cprec(*words)
        allowed = {"check": (0, 1, 3), "snapshot": (0, 3), "doctor": (0, 3), "what-can": (0, 3)}.get(words[0], (0,))
        assert result.status in allowed and result.out + result.err, f"cprec {' '.join(line)}\n{result}"
        if destination:
            destination.write_text(result.out)


def test_the_manual_has_its_commands_in_blocks_that_are_run():
    assert {"check", "export", "verify", "who-can"} <= {words[0] for lines in SCRIPTS.values() for words in lines}
