"""`cprec init`. It contacts no server, so the addresses here are only text."""

import os
import stat
from pathlib import Path

import pytest
import yaml

from collectors.hosts.script import installable
from recorder.configfile import read_config
from recorder.install import shipped
from schemas.config import Eks, Gke
from tests.support.daemon import CPREC
from tests.support.world import cprec

ARN = "arn:aws:eks:{}:111122223333:cluster/shop"
ROLE = "arn:aws:iam::111122223333:role/reader"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "home/config/cprec/cprec.yaml"


def kubeconfig(*contexts):
    """Each is its name, and optionally its cluster's name, its server's host and its user."""
    tree = {"kind": "Config", "contexts": [], "clusters": [], "users": []}
    for number, given in enumerate(contexts):
        cluster, host = given.get("cluster", given["name"]), given.get("host", f"c{number}.invalid")
        tree["contexts"].append({"name": given["name"], "context": {"cluster": cluster, "user": f"u{number}"}})
        tree["clusters"].append({"name": cluster, "cluster": {"server": f"https://{host}"}})
        tree["users"].append({"name": f"u{number}", "user": given.get("user", {"token": "a-secret-token"})})
    Path(os.environ["KUBECONFIG"]).write_text(yaml.safe_dump(tree))


def plugin(line, **environment):
    command, *arguments = line.split()
    listed = [{"name": name, "value": value} for name, value in environment.items()]
    version = "client.authentication.k8s.io/v1beta1"
    return {"exec": {"apiVersion": version, "command": command, "args": arguments, "env": listed}}


def test_the_config_that_it_writes_is_found_and_records(world, config, monkeypatch):
    result = cprec("init", "--kubeconfig", world.api.kubeconfig)
    assert result.status == 0 and "`cprec doctor`" in result.err and "# How often" in config.read_text()
    monkeypatch.delenv("KUBECONFIG")
    assert [row["cluster"] for row in cprec("snapshot", "--format", "json").json] == ["test"]
    assert (world.folder / "home/data/cprec/history.db").exists()


def test_contexts_get_usable_names_and_the_provider_that_they_tell_of(config):
    kubeconfig(
        {"name": ARN.format("eu-west-1"), "user": plugin(f"aws eks get-token --role={ROLE}", AWS_PROFILE="ops")},
        {"name": ARN.format("us-east-1")},
        {"name": "me@toy.eu-north-1.eksctl.io", "cluster": "toy.eu-north-1.eksctl.io"},
        {"name": "alias", "user": plugin("aws --region ap-south-1 eks get-token --cluster-name far")},
        {"name": "kops", "user": plugin("aws-iam-authenticator token -i own --region eu-west-1")},
        {"name": "gke_acme_europe-west1-b_data"},
        {"name": "renamed", "cluster": "gke_acme_us-east1_logs"},
        {"name": "corp", "host": "corp.hcp.westeurope.azmk8s.io"},
        {"name": "admin@kubernetes"},
        {"name": "other@kubernetes"},
        {"name": "../a b\x1b: {name}\\1"},
        {"name": "no"},
    )
    result = cprec("init")
    assert {cluster.name: cluster.place for cluster in read_config(config).clusters} == {
        "shop": Eks(name="shop", region="eu-west-1", profile="ops", role_arn=ROLE),
        "shop-us-east-1": Eks(name="shop", region="us-east-1"),
        "toy": Eks(name="toy", region="eu-north-1"),
        "alias": Eks(name="far", region="ap-south-1"),
        "data": Gke(project="acme", location="europe-west1-b", name="data"),
        "renamed": Gke(project="acme", location="us-east1", name="logs"),
        **dict.fromkeys(("kops", "corp", "kubernetes", "other-kubernetes", "a-b-name-1", "no")),
    }
    assert read_config(config).clusters[0].context == "../a b\x1b: {name}\\1"
    assert "corp is on AKS" in result.err and "a-secret-token" not in config.read_text()


def test_broken_and_repeated_contexts_are_left_out_unless_they_are_named(config):
    broken = {"name": "old", "user": {"auth-provider": {"name": "gcp"}}}
    kubeconfig({"name": "one", "host": "same.invalid"}, {"name": "two", "host": "same.invalid"}, broken)
    told = cprec("init").err
    assert [cluster.name for cluster in read_config(config).clusters] == ["one"]
    assert "'two', which has the same server" in told and "auth-provider is gone" in told
    assert cprec("init", "two", "one", "--force").status == 0
    assert [cluster.name for cluster in read_config(config).clusters] == ["two", "one"]
    assert cprec("init", "old", "--force").status == 2
    assert "Did you mean 'one'" in cprec("init", "onee", "--force").err


def test_without_a_context_nothing_is_written(config):
    assert "no kubeconfig" in cprec("init").err
    kubeconfig()
    assert "no usable context" in cprec("init").err and not config.exists()


def test_a_context_that_is_recorded_already_keeps_its_name(world, config):
    text = world.api.kubeconfig.read_text()
    tree = yaml.safe_load(text)
    tree["contexts"][0]["name"] = tree["current-context"] = "admin@home"
    Path(os.environ["KUBECONFIG"]).write_text(yaml.safe_dump(tree))
    assert cprec("snapshot").status == cprec("init").status == 0
    assert [(row["cluster"], row["snapshot"]) for row in cprec("snapshot", "--format", "json").json] == [
        ("admin@home", 2)
    ]


def test_it_overwrites_nothing_and_writes_nothing_without_force(tmp_path):
    kubeconfig({"name": "one"})
    (mine := tmp_path / "mine.yaml").write_text("mine")
    arguments = ("init", "--output", mine, "--files", tmp_path / "out")
    result = cprec(*arguments)
    assert result.status == 2 and "--force" in result.err
    assert mine.read_text() == "mine" and not (tmp_path / "out").exists()
    assert f"--config {mine} doctor" in cprec(*arguments, "--force").err and read_config(mine).clusters
    assert "is not a file" in cprec("init", "--output", tmp_path, "--force").err


def test_the_systems_config_gets_the_services_paths(tmp_path):
    kubeconfig({"name": "one"})
    assert "systemctl enable" in cprec("init", "--output", system := tmp_path / "etc/cprec.yaml").err
    assert (read_config(system).database, read_config(system).interval) == ("/var/lib/cprec/history.db", "5m")
    assert stat.S_IMODE(system.stat().st_mode) == 0o640


def test_files_writes_all_that_ships_and_the_probe_and_needs_no_kubeconfig(tmp_path, config):
    result = cprec("init", "--files", out := tmp_path / "out")
    assert result.status == cprec("init", "--files", out).status == 0 and not config.exists()
    assert {path.name for path in out.iterdir()} == {path.name for path in shipped.folder().iterdir()} | {
        "cprec-probe",
        "cprec-audit",
    }
    assert (out / "cprec-probe").read_text() == installable()
    assert stat.S_IMODE((out / "cprec-probe").stat().st_mode) == 0o755
    assert f"\nExecStart={CPREC} daemon " in (out / "cprec.service").read_text()
    steps = {line.strip() for line in result.err.splitlines() if line.startswith(" ")}
    assert steps and steps <= set((Path(__file__).parents[3] / "docs/operations.md").read_text().splitlines())
