"""`cprec discover`, through the three SDKs."""

import csv
import io
import json

import pytest
import yaml

from tests.support.clouds import aks as azure
from tests.support.clouds import gke as google
from tests.support.clouds.eks_replies import REGION
from tests.support.clouds.eks_world import eks, eks_server
from tests.support.fixtures import own_home
from tests.support.world import cprec

__all__ = ["eks", "eks_server", "own_home"]
OTHER = "444455556666"
ROLE = "arn:aws:iam::{}:role/cprec"


@pytest.fixture
def run(tmp_path):
    def run(*arguments, clusters=()):
        (tmp_path / "cprec.yaml").write_text(yaml.safe_dump({"database": "h.db", "clusters": list(clusters)}))
        return cprec("--config", tmp_path / "cprec.yaml", "discover", *arguments)

    return run


def aws(eks):
    return "--aws-region", REGION, "--aws-profile", "dummy", "--endpoint", eks.url


def names(result):
    return [entry["name"] for entry in (yaml.safe_load(result.out) or {"clusters": []})["clusters"]]


def recorded(tmp_path, printed):
    """The printed entries are pasted under those of a config."""
    (tmp_path / "new.yaml").write_text("database: new.db\n" + printed)
    result = cprec("--config", tmp_path / "new.yaml", "check", "--format", "json")
    assert result.status == 0
    return sorted({row["cluster"] for row in result.json["coverage"]})


def test_the_entries_of_unrecorded_clusters_record_them_under_names_that_are_free(run, eks, tmp_path):
    for name in ("shop", "lab", "true"):
        eks.add(name)
    configured = [{"name": "lab", **eks.block("shop")}]
    result = run(*aws(eks), clusters=configured)
    assert result.status == 0 and "2 not in the config, 1 in it" in result.err
    assert recorded(tmp_path, result.out) == [f"lab-{REGION}", "true"]
    assert run(*aws(eks), clusters=configured + yaml.safe_load(result.out)["clusters"]).out == ""
    rows = run(*aws(eks), "--format", "json", clusters=configured).json
    assert rows[0] == {
        "name": f"lab-{REGION}",
        "provider": "eks",
        "cluster": "lab",
        "entry": {"name": f"lab-{REGION}", **eks.block("lab")},
    }
    table = csv.DictReader(io.StringIO(run(*aws(eks), "--format", "csv", clusters=configured).out))
    assert [json.loads(row["entry"]) for row in table] == [row["entry"] for row in rows]


def test_one_name_in_two_accounts_is_two_clusters_and_two_ways_into_one_account_are_one(run, eks):
    own = eks.add("shop").account
    configured = [{"name": "prod", **eks.block("shop")}]
    assert names(run(*aws(eks), "--aws-role-arn", ROLE.format(own), clusters=configured)) == []
    twice = "--aws-role-arn", ROLE.format(own), "--aws-role-arn", ROLE.format(own) + "-too"
    assert names(run(*aws(eks), *twice)) == ["shop"]

    eks.denied.add("eks:DescribeCluster")
    unsure = run(*aws(eks), "--aws-role-arn", ROLE.format(own), clusters=configured)
    assert (unsure.status, names(unsure)) == (3, ["shop"]) and "recorded already" in unsure.err

    eks.add("shop", OTHER)
    configured[0]["eks"]["role_arn"] = ROLE.format(own)
    elsewhere = run(*aws(eks), "--aws-role-arn", ROLE.format(OTHER), clusters=configured)
    assert (elsewhere.status, names(elsewhere)) == (0, ["shop"])


def test_a_scope_that_fails_or_has_gaps_is_told_beside_what_was_found(run, tmp_path):
    with google.Gke() as gke:
        gke.add("data", "acme")
        gke.add("data", "labs")
        options = ["--endpoint", gke.url, "--token-file", gke.block("data", tmp_path)["gke"]["token_file"]]
        options += [word for project in ("acme", "labs", "locked") for word in ("--gcp-project", project)]
        gke.fail("/projects/locked/", google.error(403))
        result = run(*options)
        assert result.status == 3 and "project locked" in result.err and "container.clusters.list" in result.err
        assert recorded(tmp_path, result.out) == ["data-acme", "data-labs"]
        gke.heal()
        gke.missing_zones = ["europe-west1-c"]
        result = run(*options)
        assert result.status == 3 and "europe-west1-c" in result.err and len(names(result)) == 2


def test_azure_names_match_in_any_case(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "..")
    with azure.Aks() as aks:
        aks.add("corp")
        aks.add("edge")
        block = aks.block("corp", tmp_path)["aks"] | {"name": "CORP", "resource_group": "PLATFORM"}
        options = "--azure-subscription", azure.SUBSCRIPTION, "--endpoint", aks.url
        result = run(*options, "--token-file", f"{tmp_path.name}/azure-token", clusters=[{"name": "a", "aks": block}])
        assert recorded(tmp_path, result.out) == ["edge"]


def test_a_mistake_in_the_options_is_refused_before_anything_is_sent(run, eks):
    mistakes = {
        (): "nowhere to look",
        ("--aws-profile", "dummy"): "Add --aws-region",
        ("--aws-region", "EU West"): "--aws-region must be a region",
        ("--gcp-project", "a/b"): "--gcp-project must be one name",
        (*aws(eks), "--aws-role-arn", "admin"): "--aws-role-arn must be like",
        (*aws(eks), "--endpoint", f"{eks.url}?a"): "--endpoint must be a URL",
        (*aws(eks), "--timeout", "soon"): "--timeout",
        ("--gcp-project", "a", "--azure-subscription", "b", "--token-file", "t"): "for one provider",
    }
    sent = len(eks.requests)
    for arguments, words in mistakes.items():
        result = run("--endpoint", eks.url, *arguments)
        assert result.status == 2 and words in result.err
    assert len(eks.requests) == sent
