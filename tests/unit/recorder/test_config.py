"""Where the config is looked for, how it is read, and what a mistake in it says."""

import codecs
import subprocess
import sys

import pytest

from recorder.configfile import read_config
from recorder.setup import find_setup
from schemas.config import Code, recordable
from schemas.secrets import Fingerprinter
from tests.support.world import cprec

CLUSTER = "clusters:\n  - name: prod\n    context: prod\n"
ENTRY = CLUSTER + "    declared:\n      - "


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("databse: x.db\n", 1, "unknown key 'databse'. Did you mean 'database'?"),
        (CLUSTER + "    ssh:\n      hots: [a]\n", 5, "Did you mean 'hosts'?"),
        (CLUSTER + "defaults:\n  declard: [a]\n", 5, "Did you mean 'declared'?"),
        (CLUSTER + "    kubelet_config: proxi\n", 4, "must be one of"),
        (CLUSTER + "    ssh: {sudo: maybe}\n", 4, "`sudo`: expected true or false, got text"),
        (CLUSTER + "    timeout: soon\n", 4, "like 30s"),
        (CLUSTER + "    timeout: 30\n", 4, "like 30s"),
        (CLUSTER + "    context: other\n", 4, "duplicate key"),
        (CLUSTER + "  - name: prod\n    context: b\n", 4, "two clusters"),
        (CLUSTER + "  - context: b\n", 4, "missing `name`"),
        (CLUSTER + "\tssh: {}\n", 4, "not valid YAML"),
        (CLUSTER + "severities:\n  - {severity: hihg}\n", 5, "Did you mean 'high'?"),
        (ENTRY + "helm: a\n        vaules: [b]\n", 6, "Did you mean 'values'?"),
        (ENTRY + "helm: a\n        path: b\n", 6, "exactly one of"),
        (ENTRY + "namespace: a\n", 5, "exactly one of"),
        (ENTRY + "path: a\n        branch: b\n", 6, "does not go with `path`"),
        (ENTRY + "helm: a\n        kube_version: 1.30\n", 6, "in quotes"),
        (ENTRY + "command: a | b\n", 5, "without a shell"),
        (ENTRY + "command: a 'b\n", 5, "not closed"),
        (ENTRY + "command: []\n", 5, "no program"),
        (ENTRY + "[a]\n", 5, "expected text or a mapping, got a list"),
        (ENTRY + "git: a\n        paths:\n        - b\n        - ../c\n", 8, "not inside the repository"),
        (ENTRY + "git: a\n        paths: [{command: b}]\n", 6, "entries only"),
        (CLUSTER + "    kinds:\n    - Deployment\n    - secrets\n", 6, "never read"),
        (CLUSTER + "defaults:\n  governs: [Secret]\n", 5, "never read"),
        (CLUSTER + "    governs: [NetworkPolcy]\n", 4, "Did you mean 'NetworkPolicy'?"),
        (CLUSTER + "    governs: [Deployment]\n", 4, "Add it to `kinds`"),
        ("clusters:\n  - name: prod\n", 2, "nothing to read"),
        ("clusters:\n  - name: prod\n    ssh: {sudo: true}\n", 3, "names no hosts"),
        ("clusters:\n  prod: {}\n", 1, "expected a list"),
        ("clusters:\n  - prod\n", 2, "expected a mapping"),
        (CLUSTER + "    kubeconfig:\n", 4, "has no value"),
        (CLUSTER + "checkpoints:\n  file: a\n  every: often\n", 6, "`checkpoints.every` must be"),
        ("- a\n", 1, "key: value"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, text, line, says):
    path = tmp_path / "cprec.yaml"
    path.write_text(text)
    result = cprec("snapshot", "--config", path)
    message = result.err.splitlines()[-1]
    assert result.status == 2 and message.startswith(f"cprec: {path}:{line}: ") and says in message


def test_defaults_apply_to_each_cluster_under_its_own_keys(tmp_path):
    path = tmp_path / "cprec.yaml"
    path.write_text(
        "defaults: {context: '{name}', declared: 'clusters/{name}/', ssh: {sudo: yes}, kubelet_config: off}\n"
        "clusters: [{name: a, ssh: {hosts: cp1}}, {name: 7, declared: [], labels: {tier: 1, pci: true}}]\n"
    )
    first, second = read_config(path).clusters
    assert (first.context, first.declared, first.kubelet_config) == ("a", ("clusters/a/",), "off")
    assert (first.ssh.hosts, first.ssh.sudo) == (("cp1",), True)
    assert (second.name, second.declared, second.labels) == ("7", (), {"tier": "1", "pci": "true"})


@pytest.mark.parametrize("data", [codecs.BOM_UTF8 + CLUSTER.encode(), CLUSTER.replace("\n", "\r\n").encode("utf-16")])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, data):
    (tmp_path / "cprec.yaml").write_bytes(data)
    assert read_config(tmp_path / "cprec.yaml").clusters[0].context == "prod"


def test_the_config_is_looked_for_in_order_and_never_in_the_working_folder(tmp_path, monkeypatch):
    def write(path, name):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"database: {name}.db")
        return path

    monkeypatch.chdir(write(tmp_path / "work" / "cprec.yaml", "work").parent)
    assert find_setup(None, None).database == tmp_path / "home/data/cprec/history.db"
    write(tmp_path / "etc/cprec.yaml", "system")
    assert find_setup(None, None).database == tmp_path / "etc/system.db"
    write(tmp_path / "home/config/cprec/cprec.yaml", "user")
    assert find_setup(None, None).database.name == "user.db"
    monkeypatch.setenv("CPREC_CONFIG", str(write(tmp_path / "env.yaml", "env")))
    assert find_setup(None, None).database.name == "env.db"
    assert find_setup(write(tmp_path / "given.yaml", "given"), None).database.name == "given.db"
    assert find_setup(None, tmp_path / "only.db").config_file is None


def test_entries_have_a_long_form_whose_secrets_are_not_recorded(tmp_path):
    (tmp_path / "cprec.yaml").write_text(
        ENTRY + "{helm: a, values: b, set: {c: false, d: hunter2}}\n      - {command: [a, hunter2, 3]}\n"
        "      - {git: 'https://me:hunter2@a/b', paths: [c, {kustomize: d}]}\n"
        "    kinds: [deploy, clusterpolicies.kyverno.io]\n    governs: [Deployment, ClusterPolicy, netpol]\n"
    )
    entries = read_config(tmp_path / "cprec.yaml").clusters[0].declared
    assert entries == (
        Code(helm="a", values=("b",), set={"c": False, "d": "hunter2"}),
        Code(command=("a", "hunter2", "3")),
        Code(git="https://me:hunter2@a/b", paths=("c", Code(kustomize="d"))),
    )
    assert "hunter2" not in repr(recordable(entries, Fingerprinter(b"key")))


@pytest.mark.parametrize("route", ["{webhook:https://a.invalid/s3cret}", "{headers: {Authorization: {Bearer s3cret}}}"])
def test_a_secret_that_a_slip_made_into_a_key_is_not_quoted(tmp_path, route):
    (path := tmp_path / "cprec.yaml").write_text(f"{CLUSTER}alerts:\n  routes: [{route}]\n")
    message = cprec("snapshot", "--config", path).err
    assert "cprec.yaml:5: unknown key" in message and "s3cret" not in message


def test_checking_a_config_loads_no_library_that_only_sending_needs(tmp_path):
    blocks = "alerts: {routes: [{apprise: 'json://a.invalid'}]}\ncheckpoints: {file: a}\n"
    (path := tmp_path / "cprec.yaml").write_text(CLUSTER + blocks)
    script = f"import sys, pathlib, recorder.setup as s; s.find_setup(pathlib.Path('{path}'), None)"
    script += "; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"apprise", "urllib3", "cryptography", "apscheduler", "prometheus_client"}.intersection(loaded)
