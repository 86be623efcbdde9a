"""A state in S3, through boto3."""

import json
import subprocess

import pytest

from tests.support.cli import named
from tests.support.clouds.eks_world import cluster, eks, eks_server, world
from tests.support.clouds.s3 import S3, error
from tests.support.clouds.server import BARE_404, HTML, Response
from tests.support.fixtures import own_home
from tests.support.lab import CPREC

__all__ = ["cluster", "eks", "eks_server", "own_home", "world"]
URL = "s3://states/env:/prod/shop cluster.tfstate"
SOURCE = f"declared:{URL}"
DRIFT = {("drift", "eks/cluster", "deletionProtection")}


def state(protected):
    attributes = {"name": "shop", "deletion_protection": protected, "tags": {"owner": "hunter2"}}
    resources = [
        {"type": "aws_eks_cluster", "name": "shop", "instances": [{"attributes": attributes}]},
        {"type": "aws_db_instance", "name": "shop", "instances": [{"attributes": {"password": "hunter2"}}]},
    ]
    return json.dumps({"version": 4, "terraform_version": "1.9.0", "lineage": "a", "resources": resources})


@pytest.fixture(scope="module")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server, world):
    s3_server.reset()
    s3_server.put(URL, state(False))
    world.cluster["declared"] = [s3_server.entry(URL)]
    return s3_server


def test_an_unchanged_state_is_not_downloaded_again_and_is_still_declared(world, s3, tmp_path):
    assert named(world.check()) == named(world.check()) == DRIFT
    command = [CPREC, "--config", world.config, "check", "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)
    assert named(report["findings"]) == DRIFT
    assert s3.statuses == [200, 304, 304]
    kept = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.suffix == ".parsed" for path in kept)
    assert not any(b"hunter2" in path.read_bytes() for path in kept)

    s3.put(URL, state(True))
    world.check()
    assert world.shown("eks/cluster", "--view", "declared")["deletionProtection"]["value"] is True
    assert s3.statuses[3:] == [200]


def test_a_state_that_cannot_be_read_is_blind_and_what_it_declared_stands(world, s3, monkeypatch):
    monkeypatch.setattr("collectors.iac.s3.MAX_BYTES", 2**20)
    world.check()
    faults = [
        (error(403, "AccessDenied"), "denied", "s3:GetObject on it (and kms:Decrypt"),
        (error(404, "NoSuchKey"), "failed", "does not exist"),
        (BARE_404, "failed", "not AWS's"),
        (HTML, "failed", "a web page"),
        (Response(b"\n", headers={"ETag": '"e"'}), "failed", "it is empty"),
        (Response(b" " * (2**20 + 1)), "failed", "larger than 1 MiB"),
        (Response(state(True)[:-9].encode()), "failed", "cut off"),
    ]
    for response, outcome, words in faults:
        s3.heal()
        s3.fail("", response)
        report = world.data("check")
        [coverage] = [row for row in report["coverage"] if row["source"] == SOURCE]
        assert coverage["outcome"] == outcome and words in coverage["detail"]
        assert named(report["findings"]) == DRIFT | {("blind", SOURCE, None)}
    s3.heal()
    assert named(world.check()) == DRIFT


def test_a_304_that_was_not_asked_for_declares_nothing(world, s3):
    s3.fail("", Response(status=304))
    assert world.coverage()[SOURCE]["outcome"] == "failed"


def test_the_role_is_assumed_and_throttling_is_waited_out(world, s3):
    world.cluster["declared"][0]["role_arn"] = "arn:aws:iam::444455556666:role/states"
    s3.fail("/states/", error(503, "SlowDown"), times=1)
    assert named(world.check()) == DRIFT
    assert "Credential=ASIAASSUMED/" in s3.requests[-1].headers["Authorization"]
