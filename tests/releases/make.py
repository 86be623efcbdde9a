"""Keeps what this version stores, for every later one to open: `python -m tests.releases.make NAME`.

Run it once for each release that changes a format or adds to the interface. A folder that is released never changes.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

import tests.conftest  # noqa: F401 (keeps the cloud SDKs from real credentials)
from recorder.clock import wall_clock
from tests.releases import estate, interface
from tests.support import auditlog
from tests.support.apiserver import ApiServer
from tests.support.clouds.eks import Eks
from tests.support.daemon import Daemon, eventually
from tests.support.fixtures import set_clock
from tests.support.receiver import Receiver
from tests.support.world import cprec

CODE = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, kubernetesVersion: v1.33.4}\n"
QUERIES = ("SELECT count(*) AS count FROM {}", "SELECT * FROM {} ORDER BY 1, 2, 3, 4, 5 LIMIT 30")
KEPT = (
    *("cprec.yaml", "kubeadm.yaml", "waivers.yaml", "bundle.zip", "recorder.pem", "checkpoints.ndjson", "feed.cursor"),
    *(f"history.db{suffix}" for suffix in ("", ".id", ".key", ".outbox", ".signing-key", ".signing-key.public")),
)


def run(*arguments):
    result = cprec(*arguments)
    assert result.status != 2, result.err
    return result


def finding(setting, kind):
    rows = run("findings", "--format", "json").json
    return next(row["id"] for row in rows if (row["setting"], row["kind"]) == (setting, kind))


def record(api, managed):
    """Leaves each type of entry in the chain."""
    api.set_flags("kube-apiserver", "cp1", {"oidc-client-id": "pruned-away"})
    run("snapshot")
    api.set_flags("kube-apiserver", "cp1", {"oidc-client-id": "leaked-value"})
    run("snapshot")
    api.set_flags("kube-apiserver", "cp1", {"oidc-client-id": None})
    estate.harden(api)
    run("snapshot", "--tag", "hardened")
    run("prune", "prod", "--before", "@2")
    run("redact", "prod", "kube-apiserver/cp1", "oidc-client-id", "--reason", "It was a secret")
    estate.upgrade(api)
    auditlog.append(Path("audit.log"), auditlog.line("mallory", "create", "RoleBinding/shop/readers"))
    managed.body["resourcesVpcConfig"]["endpointPrivateAccess"] ^= True
    run("snapshot")
    run("ack", finding("audit-log-maxage", "reset"), "--reason", "Logs are shipped elsewhere")
    never = "2199-12-31"  # the SQL views go by SQLite's clock, which tests cannot set
    run("waive", finding("profiling", "reset"), "--reason", "Load test", "--owner", "platform", "--until", never)


def alert(config, hook):
    """One route is told of the findings, and those of the other stay in the outbox."""
    hook.answer = lambda body: 200 if body["route"] == "told" else 503
    settings = {key: value for key, value in config.items() if key != "clusters"}
    with Daemon(Path.cwd(), config["clusters"], **settings) as daemon:
        daemon.cycles(2)
        eventually(lambda: daemon.events("alert") and daemon.events("alert-failed"))
        eventually(lambda: {row["route"] for row in run("alerts", "list", "--format", "json").json} == {"waiting"})
        daemon.stop()


def sign():
    run("key")
    Path("checkpoints.ndjson").write_text(run("key", "--checkpoint").out)
    run("key", "--rotate")
    Path("recorder.pem").write_text(run("key", "--all").out)
    run("export", "--all", "--output", "bundle.zip")
    run("feed", "--cursor-file", "feed.cursor")


def answers():
    views = [view["view"] for view in run("sql", "--format", "json").json]
    queries = [query.format(view) for view in views for query in QUERIES]
    questions = [*map(str.split, estate.QUESTIONS), *(["sql", query] for query in queries)]
    results = [(words, run(*words, "--format", "json")) for words in questions]
    return [{"command": words, "status": result.status, "json": result.json} for words, result in results]


def make(servers, destination):
    with ApiServer(servers) as api, Eks() as eks, Receiver() as hook:
        shutil.copy(api.kubeconfig, "kubeconfig")
        Path("kubeadm.yaml").write_text(CODE)
        Path("audit.log").touch()
        os.environ |= {
            "CPREC_CONFIG": "cprec.yaml",
            "HOOK": hook.url,
            "SUDO_USER": "operator",
            "XDG_CACHE_HOME": str(servers),
        }
        managed = eks.add("shop")
        prod = {"name": "prod", "kubeconfig": "kubeconfig", "declared": ["kubeadm.yaml"]}
        prod |= {"audit": {"files": ["audit.log"]}, "trusted_actors": ["argocd"], "labels": {"env": "production"}}
        routes = [{"name": name, "webhook": {"env": "HOOK"}} for name in ("told", "waiting")]
        config = {"database": "history.db", "owners": {"*": "platform"}, "alerts": {"after": "0s", "routes": routes}}
        config["clusters"] = [prod, {"name": "shop", **eks.block("shop", servers)}]
        Path("cprec.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        record(api, managed)
        alert(config, hook)
    sign()
    at = wall_clock()
    set_clock(pytest.MonkeyPatch(), at)
    kept = {"at": at, "answers": answers(), "feed": list(map(json.loads, run("feed").out.splitlines()))}
    destination.mkdir()
    for name in KEPT:
        shutil.copy(name, destination)
    (destination / "answers.json").write_text(json.dumps(kept, separators=(",", ":")))
    (destination / "interface.txt").write_text("\n".join(interface.names("history.db")) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as outside, tempfile.TemporaryDirectory() as work, chdir(work):
        make(Path(outside), Path(__file__).with_name(sys.argv[1]))
