"""A real `kubeadm upgrade` on a control plane with a worker, watched by recorders with different access.

The cluster is shared, so each stage is a fixture that builds on the one before, and tests run in their order.
"""

import base64
import hashlib
import json
import re
import secrets
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from schemas.objects.kinds import STANDARD
from tests.support.cli import named, only
from tests.support.lab import (
    FLAGS,
    HARDENED,
    KUBELET,
    MANIFESTS,
    Recorder,
    add_flags,
    cluster,
    eventually,
    lab,
    state,
    wait_for_kubelet,
    write,
)

PKI = "/etc/kubernetes/pki"
ENCRYPTION_KEY = base64.b64encode(secrets.token_bytes(32)).decode()
STATIC_TOKEN = secrets.token_hex(16)


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrade")
    with cluster("1.33.4", "w1"):
        recorders = SimpleNamespace(
            both=Recorder(folder / "both", hosts=[]),
            api=Recorder(folder / "api"),
            bare=Recorder(folder / "bare", declared=False),
            ssh=Recorder(folder / "ssh", api=False, hosts=["cp1", "w1"]),
            folder=folder,
        )
        recorders.bare.options, recorders.bare.name = [], "kubernetes-admin@kubernetes"  # no config at all
        recorders.both.settle()
        yield recorders


def stage(watch, tag):
    watch.both.settle()
    found = {}
    for name in ("both", "api", "bare", "ssh"):
        recorder = getattr(watch, name)
        result = recorder.run("snapshot", "--tag", tag)
        assert result.status == 0, result.err
        found[name] = recorder.data("findings")
    return found


@pytest.fixture(scope="module")
def stock(watch):
    return stage(watch, "stock")


@pytest.fixture(scope="module")
def hardened(watch, stock):
    lab("harden")
    return stage(watch, "hardened")


@pytest.fixture(scope="module")
def upgraded(watch, hardened):
    lab("upgrade", "1.34.3")
    return stage(watch, "upgraded")


@pytest.fixture(scope="module")
def restarted(watch, upgraded):
    lab("upgrade-kubelet", "cp1")
    wait_for_kubelet("cp1", "1.34.3")
    return stage(watch, "restarted")


@pytest.mark.parametrize("access", ["both", "api", "bare", "ssh"])
def test_a_stock_cluster_is_quiet_and_a_second_snapshot_has_no_changes(watch, stock, access):
    recorder = getattr(watch, access)
    assert stock[access] == []
    assert recorder.run("check").status == 0
    assert recorder.changes() == {}
    assert recorder.shown("kube-apiserver/cp1")["audit-log-maxage"]["value"] == 30


def test_an_unchanged_snapshot_stores_no_document(watch, stock):
    def documents():
        with closing(sqlite3.connect(watch.both.folder / "history.db")) as db:
            return db.execute("SELECT count(*) FROM documents").fetchone()

    before = documents()
    assert watch.both.run("snapshot").status == 0
    assert documents() == before


@pytest.mark.parametrize("subject", ["kubelet/w1", "kube-apiserver/cp1", "kube-scheduler/cp1", "etcd/cp1"])
def test_the_api_and_the_host_give_the_same_effective_values(watch, stock, subject):
    from_api, from_host = watch.api.shown(subject), watch.ssh.shown(subject)
    assert from_api.keys() - from_host.keys() <= {"tlsCertFile", "tlsPrivateKeyFile"}
    shared = from_api.keys() & from_host.keys()
    assert len(shared) > 50
    assert {name: from_api[name]["value"] for name in shared} == {name: from_host[name]["value"] for name in shared}


def test_without_sudo_it_records_the_flags_and_says_what_it_cannot(watch, stock):
    recorder = Recorder(watch.folder / "plain", api=False, hosts=["cp1"], sudo=False)
    assert recorder.run("snapshot").status == 3
    assert "Without root" in only(recorder.data("findings"), kind="blind")["message"]
    assert recorder.shown("kube-apiserver/cp1")["audit-log-maxage"]["value"] == 30
    assert "maxPods" not in recorder.shown("kubelet/cp1")


def test_a_process_that_only_bears_the_name_is_ignored(watch, stock):
    lab("on", "w1", "cp", "/usr/bin/tail", "/tmp/kube-apiserver")
    start = "setsid /tmp/kube-apiserver -f /dev/null </dev/null >/dev/null 2>&1 & echo $!"
    pid = lab("run", "ssh", "-F", state() / "ssh_config", "w1", start).strip()
    try:
        assert "kube-apiserver" in watch.ssh.coverage()["ssh:w1"]["detail"]
        assert {row["subject"] for row in watch.ssh.data("show", "prod", "*/w1")} == {"kubelet/w1", "Permissions/w1"}
    finally:
        lab("on", "w1", "kill", pid)


@pytest.fixture
def reader(stock):
    """A user who may read the recorded kinds, but not nodes/proxy."""
    resources = ["nodes", "pods", "configmaps", *(kind.plural for kind in STANDARD.values())]
    rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list"]}]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "reader"}}
    lab("run", "kubectl", "create", "-f", "-", stdin=json.dumps(role | {"rules": rules}))
    lab("run", "kubectl", "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
    yield
    lab("run", "kubectl", "delete", "clusterrole,clusterrolebinding", "reader")


def test_a_real_403_is_blindness_and_the_other_sources_are_still_recorded(watch, reader):
    recorder = Recorder(watch.folder / "reader", declared=False)
    config, kubeconfig = recorder.folder / "cprec.yaml", recorder.folder / "kubeconfig"
    config.write_text(config.read_text().replace(str(state() / "kubeconfig"), "kubeconfig"))
    kubeconfig.write_text((state() / "kubeconfig").read_text())
    assert recorder.run("check").status == 0
    kubeconfig.write_text(kubeconfig.read_text().replace("  user:\n", "  user:\n    as: reader\n"))
    assert recorder.run("check").status == 3
    found = recorder.data("findings")
    assert named(found) == {("blind", "api:configz", None)}
    assert "nodes/proxy" in found[0]["message"]
    assert recorder.shown("kubelet/w1")["maxPods"]["stale"] and not recorder.shown("etcd/cp1")["name"]["stale"]
    assert recorder.changes("--from", "@1") == {}


@pytest.mark.parametrize("access", ["both", "api", "bare"])
def test_after_hardening_exactly_the_ten_settings_are_at_risk(watch, hardened, access):
    assert {(row["subject"], row["setting"]): (row["value"], row["expected"]) for row in hardened[access]} == HARDENED
    assert {row["kind"] for row in hardened[access]} == {"at-risk"}
    assert getattr(watch, access).run("check").status == 1


def test_over_ssh_alone_the_ten_settings_are_drift_from_the_code(hardened):
    assert named(hardened["ssh"]) == {("drift", *key) for key in HARDENED}


@pytest.mark.parametrize("access", ["both", "ssh"])
def test_the_upgrade_resets_seven_flags_and_leaves_three_kubelet_settings_pending(upgraded, access):
    assert named(upgraded[access]) == {("reset", *key) for key in FLAGS} | {("pending", *key) for key in KUBELET}
    resets = [row for row in upgraded[access] if row["kind"] == "reset"]
    assert {(row["trigger"], row["from_version"], row["to_version"]) for row in resets} == {
        ("upgrade", "1.33.4", "1.34.3")
    }


@pytest.mark.parametrize("access", ["both", "api", "bare", "ssh"])
def test_after_the_kubelet_restarts_exactly_the_ten_are_reset(watch, restarted, access):
    recorder, found = getattr(watch, access), [row for row in restarted[access] if row["severity"] != "info"]
    assert {(row["subject"], row["setting"]): (row["previous"], row["value"]) for row in found} == HARDENED
    assert {(row["kind"], row["trigger"]) for row in found} == {("reset", "upgrade")}
    assert {row["state"] for row in recorder.data("findings", "--all") if row["kind"] != "skew"} == {
        "open",
        "superseded",
    }
    then = {
        (row["subject"], row["setting"]): row["value"]
        for row in recorder.data("show", recorder.name, "--at", "hardened")
    }
    assert {key: then[key] for key in HARDENED} == {key: values[0] for key, values in HARDENED.items()}


REVERTED = {("kubelet/cp1", "maxPods"), ("kube-controller-manager/cp1", "terminated-pod-gc-threshold")}


@pytest.fixture(scope="module")
def mended(watch, restarted):
    """One setting is put back by hand and two as `fix` says, and the API server is given files that hold secrets."""
    for subject, setting in sorted(REVERTED):
        finding = only(restarted["both"], subject=subject, setting=setting)
        revert = watch.both.data("fix", finding["id"])["revert"]
        for command in revert["commands"]:
            lab(*(("on", revert["node"]) if revert["node"] else ("run",)), "sh", "-c", command)
    provider = f"{{aescbc: {{keys: [{{name: one, secret: {ENCRYPTION_KEY}}}]}}}}"
    files = {
        "encryption.yaml": "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n"
        f"resources:\n- resources: [secrets]\n  providers: [{provider}, {{identity: {{}}}}]\n",
        "audit.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metadata\n",
        "tokens.csv": f"{STATIC_TOKEN},robot,1\n",
    }
    for name, text in files.items():
        write("cp1", f"{PKI}/{name}", text)
    add_flags(
        "cp1",
        "kube-apiserver",
        "--profiling=false",
        f"--encryption-provider-config={PKI}/encryption.yaml",
        f"--audit-policy-file={PKI}/audit.yaml",
        f"--token-auth-file={PKI}/tokens.csv",
    )
    return stage(watch, "mended")


@pytest.mark.parametrize("access", ["both", "api", "bare", "ssh"])
def test_putting_a_setting_back_resolves_its_reset(watch, mended, access):
    key = ("kube-apiserver/cp1", "profiling")
    assert named(mended[access], "reset") == HARDENED.keys() - {key} - REVERTED
    assert REVERTED.isdisjoint(named(mended[access], "at-risk"))
    ended = getattr(watch, access).data("findings", "--all")
    assert only(ended, kind="reset", subject=key[0], setting=key[1])["state"] == "resolved"


def test_the_files_that_flags_point_to_are_recorded(watch, mended):
    shown = watch.both.shown("kube-apiserver/cp1")
    assert shown["audit-policy-file.rules"]["value"] == [{"level": "Metadata"}]
    key = shown["encryption-provider-config.resources"]["value"][0]["providers"][0]["aescbc"]["keys"][0]
    assert key["name"] == "one" and key["secret"].startswith("hmac:")
    assert shown["token-auth-file.fingerprint"]["value"].startswith("hmac:")
    assert shown["tls-cert-file.issuer"]["value"] == "CN=kubernetes"
    assert only(mended["both"], setting="token-auth-file")["severity"] == "high"


def test_with_the_api_server_stopped_ssh_still_records(watch, mended):
    lab("on", "cp1", "mv", f"{MANIFESTS}/kube-apiserver.yaml", "/root/")
    eventually(lambda: lab("on", "cp1", "sh", "-c", "pgrep -cx kube-apiserver || true").strip() == "0")
    lab("on", "w1", "sh", "-c", "echo 'maxPods: 42' >>/var/lib/kubelet/config.yaml")
    assert watch.both.run("snapshot").status == 3
    found = watch.both.data("findings")
    assert "refused" in only(found, kind="blind", subject="api:identity")["message"]
    assert only(found, kind="pending")["expected"] == 42
    assert named(found, "reset") == named(mended["both"], "reset")
    assert watch.both.changes() == {}
    assert not watch.both.shown("kube-scheduler/cp1")["leader-elect"]["stale"]
    assert watch.both.shown("kube-apiserver/cp1")["profiling"].items() >= {"value": False, "stale": True}.items()


def lab_secrets():
    files = f"{PKI}/*.key {PKI}/etcd/*.key /var/lib/kubelet/pki/*.key /var/lib/kubelet/pki/kubelet-client-current.pem"
    pems = [lab("on", "cp1", "cat", path) for path in lab("on", "cp1", "sh", "-c", f"ls {files}").split()]
    pems += [lab("on", "w1", "sh", "-c", "cat /var/lib/kubelet/pki/*.key"), (state() / "id_ed25519").read_text()]
    embedded = re.findall(r"client-key-data: (\S+)", lab("on", "cp1", "sh", "-c", "cat /etc/kubernetes/*.conf"))
    keys = re.findall(
        r"PRIVATE KEY-----\n(.*?)\n-----END", "".join(pems + [base64.b64decode(x).decode() for x in embedded]), re.S
    )
    tokens = re.findall(r"--token (\S+)", (state() / "init.log").read_text())
    assert len(keys) > 15 and embedded and tokens
    digests = [hashlib.sha256(text.encode()).hexdigest() for text in (*pems, ENCRYPTION_KEY)]
    lines = [line for key in keys for line in key.splitlines()[1:] if len(line) > 40]
    return [ENCRYPTION_KEY, STATIC_TOKEN, *tokens, *digests, *lines, *(text[100:160] for text in embedded)]


def test_no_secret_of_the_lab_is_in_a_database_or_any_output(watch, mended):
    recorders = [watch.both, watch.api, watch.bare, watch.ssh]
    for recorder in recorders:
        assert recorder.run("verify").status == 0
        for view in ("running", "on-disk", "regenerated", "declared"):
            recorder.run("show", recorder.name, "--view", view, "--format", "csv")
        recorder.run("diff", recorder.name, "--from", "stock", "--all")
    databases = [path.read_bytes().decode("latin-1") for path in watch.folder.rglob("history.db*") if path.is_file()]
    haystack = "".join(databases + [text for recorder in recorders for text in recorder.printed])
    assert "/tmp/audit.log" in "".join(databases)  # the search does see what is stored
    assert [secret for secret in lab_secrets() if secret in haystack] == []
