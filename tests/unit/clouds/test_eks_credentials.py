"""Who the recorder is to AWS and to the cluster, and what it may do."""

import base64
import hashlib
import hmac
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from collectors.clouds import aws
from collectors.clouds.discovery import Scope
from collectors.clouds.eks import client, discovery
from collectors.deadline import Deadline
from schemas.config import Eks
from schemas.errors import SourceError
from tests.support.apiserver import ApiServer, encoded
from tests.support.clouds.eks_world import cluster, eks, eks_server, with_everything, world

__all__ = ["cluster", "eks", "eks_server", "world"]
POLICY = Path(__file__).parents[3] / "systemd/eks-policy.json"


def cloud_of(eks, name, **changes):
    return client.connect(Eks(**eks.block(name)["eks"] | changes), Path())


def signed_for(token, name):
    """Whether STS would accept the token's request with this cluster's name in it, by Signature Version 4."""
    url = urlsplit(base64.urlsafe_b64decode(token.removeprefix("k8s-aws-v1.") + "==").decode())
    query = dict(parse_qsl(url.query))
    if (query["Action"], query["X-Amz-SignedHeaders"]) != ("GetCallerIdentity", "host;x-k8s-aws-id"):
        return False
    unsigned = "&".join(sorted(pair for pair in url.query.split("&") if not pair.startswith("X-Amz-Signature=")))
    headers, scope = f"host:{url.netloc}\nx-k8s-aws-id:{name}\n", query["X-Amz-Credential"].partition("/")[2]
    request = "\n".join(["GET", "/", unsigned, headers, "host;x-k8s-aws-id", hashlib.sha256().hexdigest()])
    text = "\n".join(["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, hashlib.sha256(request.encode()).hexdigest()])
    key = b"AWS4role-secret-hunter2" if "X-Amz-Security-Token" in query else b"AWS4dummy"
    for step in (*scope.split("/"), text):
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex() == query["X-Amz-Signature"]


class Authenticator:
    """In the place of the API server's set of accepted headers."""

    def __contains__(self, header):
        return signed_for(header.removeprefix("Bearer "), "shop")


@pytest.fixture
def api(cluster, world, tmp_path):
    with ApiServer(tmp_path, control_plane=()) as server:
        server.authorizations, server.configmaps = Authenticator(), {}
        cluster.body |= {"endpoint": server.url, "certificateAuthority": {"data": encoded(server.authority.pem)}}
        world.cluster["eks"]["kubernetes"] = True
        yield server


@pytest.fixture
def signings(monkeypatch):
    made, sign = [], client.EksCloud.token
    monkeypatch.setattr(client.EksCloud, "token", lambda *given: made.append(sign(*given)) or made[-1])
    return made


def test_the_shipped_policy_is_exactly_what_a_snapshot_and_a_discovery_need(eks, cluster, world):
    with_everything(cluster)
    world.run("snapshot")
    discovery.clusters(Scope(name="eu-west-1", profile="dummy", endpoint=eks.url), Path(), 10)
    granted = {action for statement in json.loads(POLICY.read_text())["Statement"] for action in statement["Action"]}
    assert granted == set(eks.calls) == set(client.PERMISSIONS.values())


def test_discovery_lists_all_pages_of_the_role_s_account(eks, cluster):
    eks.page_size = 1
    for name in ("b", "a"):
        eks.add(name, account="444455556666")
    places = [Eks(**eks.block(name)["eks"]) for name in "ab"]
    scope = Scope(name="eu-west-1", profile="dummy", role_arn=places[0].role_arn, endpoint=eks.url)
    assert discovery.clusters(scope, Path(), 10).places == places


@pytest.mark.parametrize(
    ("service", "method", "arguments"),
    [
        ("eks", "delete_cluster", {"name": "shop"}),
        ("eks", "update_cluster_config", {"name": "shop"}),
        ("ec2", "delete_launch_template", {"LaunchTemplateId": "lt-1"}),
        ("s3", "put_object", {"Bucket": "states", "Key": "a"}),
        ("sts", "get_session_token", {}),
    ],
)
def test_the_sdk_can_send_nothing_but_the_recorder_s_reads(eks, service, method, arguments):
    sdk = aws.client(service, region="eu-west-1", profile="dummy", role_arn=None, endpoint=eks.url)
    with pytest.raises(SourceError, match="was not sent"):
        getattr(sdk, method)(**arguments)
    assert eks.requests == []


def test_clusters_of_an_account_share_one_assumed_role(eks):
    for name in "ab":
        arn = eks.add(name, account="100000000001").arn
        assert cloud_of(eks, name).call("DescribeCluster", Deadline(10))["arn"] == arn
    assert eks.calls.count("sts:AssumeRole") == 1


def test_a_role_is_assumed_again_before_it_expires(eks):
    eks.add("a", account="100000000002")
    eks.role_lifetime = timedelta(minutes=2)
    cloud_of(eks, "a").call("ListAddons", Deadline(10))
    eks.calls.clear()
    cloud_of(eks, "a").call("ListAddons", Deadline(10))
    assert (eks.calls[0], eks.calls[-1]) == ("sts:AssumeRole", "eks:ListAddons")


def test_a_role_that_was_denied_is_named_and_tried_again(eks):
    eks.add("a", account="100000000003")
    eks.denied.add("sts:AssumeRole")
    with pytest.raises(SourceError, match=r"100000000003:role/cprec was denied\. Grant sts:AssumeRole") as raised:
        cloud_of(eks, "a").call("ListAddons", Deadline(10))
    assert raised.value.outcome == "denied"
    eks.denied.clear()
    assert len(cloud_of(eks, "a").call("ListAddons", Deadline(10))) == 3


def test_a_profile_that_appears_and_keys_that_are_replaced_are_found_without_a_restart(
    eks, cluster, tmp_path, monkeypatch
):
    def with_key(key):
        file.write_text(f"[rotated]\naws_access_key_id = {key}\naws_secret_access_key = dummy\n")

    file, cloud = tmp_path / "credentials", cloud_of(eks, "shop", profile="rotated")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    with pytest.raises(SourceError, match="profile does not exist"):
        cloud.call("ListAddons", Deadline(10))
    with_key("old")
    eks.expired.add("old")
    with pytest.raises(SourceError, match="refused the credentials"):
        cloud.call("ListAddons", Deadline(10))
    with_key("new")
    assert len(cloud.call("ListAddons", Deadline(10))) == 3


def test_a_token_is_signed_for_its_own_cluster_and_lasts_under_fifteen_minutes(eks):
    for name in "ab":
        eks.add(name, account="100000000004")
    (one, expiry), (other, _) = (cloud_of(eks, name).token(Deadline(10)) for name in "ab")
    assert (signed_for(one, "a"), signed_for(one, "b"), signed_for(other, "b")) == (True, False, True)
    assert "=" not in one
    assert timedelta(minutes=10) < expiry - datetime.now(UTC) < timedelta(minutes=15)


def test_the_kubernetes_api_is_read_with_the_cloud_s_credentials_alone(api, world, signings):
    result = world.run("check", "--format", "json")
    outcomes = {row["source"]: row["outcome"] for row in result.json["coverage"]}
    assert (result.status, outcomes["api:nodes"], outcomes["eks:control-plane"]) == (0, "ok", "hidden"), result.out
    assert len(signings) == 1


def test_a_token_whose_time_is_up_is_signed_again(api, world, signings, monkeypatch):
    monkeypatch.setattr(client, "_TOKEN_LIFE", timedelta(0))
    assert world.run("snapshot").status == 0
    assert len(signings) == len(api.requests) > 1


def test_an_identity_that_the_cluster_does_not_know_is_told_to_get_an_access_entry(api, world):
    api.authorizations = set()
    coverage = world.coverage()
    assert "access entry" in coverage["api:identity"]["detail"]
    assert coverage["eks:addons"]["outcome"] == "ok"


def test_a_token_is_not_sent_to_an_endpoint_without_tls(eks, cluster, world):
    cluster.body["endpoint"], world.cluster["eks"]["kubernetes"] = eks.url, True
    assert "names no endpoint" in world.coverage()["api:identity"]["detail"]
    assert not any("Bearer" in request.headers["Authorization"] for request in eks.requests)
