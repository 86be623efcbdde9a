"""What AWS, or something in its place, can answer instead. None of it may look like a deletion."""

import pytest

from collectors.clouds.api import Gone
from collectors.clouds.eks.client import connect
from collectors.deadline import Deadline
from schemas.config import Eks
from schemas.errors import SourceError
from tests.support.cli import named, only
from tests.support.clouds.eks import NOT_FOUND, NOT_OFFERED, THROTTLED, error, xml_error
from tests.support.clouds.eks_world import cluster, eks, eks_server, with_everything, world
from tests.support.clouds.server import BARE_404, HANG, HANG_UP, HTML, Response

__all__ = ["cluster", "eks", "eks_server", "world"]


@pytest.fixture
def cloud(eks, cluster, tmp_path):
    return connect(Eks(**eks.block("shop")["eks"]), tmp_path)


def gaps(report):
    return {row["source"]: row for row in report["coverage"] if row["outcome"] in ("partial", "failed", "denied")}


@pytest.mark.parametrize(
    ("pattern", "response"),
    [
        ("shop/|versions", HTML),
        ("shop/|versions", BARE_404),
        ("shop/.*/", BARE_404),
        ("shop/.*/", Response({})),
        ("nextToken", NOT_FOUND),
        ("shop$", HTML),
        ("shop$", NOT_FOUND),
        ("^/$", HTML),
    ],
)
def test_a_bad_reply_is_blindness_and_loses_nothing(eks, cluster, world, pattern, response):
    with_everything(cluster)
    eks.page_size = 2
    world.run("snapshot")
    eks.fail(pattern, response)
    result = world.run("check", "--format", "json")
    assert (result.status, {kind for kind, _, _ in named(result.json["findings"])}) == (3, {"blind"})
    assert world.changes() == {}


def test_a_reset_during_a_blind_spell_is_found_after_it(eks, cluster, world):
    world.run("snapshot")
    eks.fail("addons", HTML)
    cluster.update_addon("coredns", configurationValues=None)
    assert only(world.check())["kind"] == "blind"
    eks.heal()
    found = only(world.check())
    assert (found["kind"], found["trigger"]) == ("reset", "provider-update")


def test_a_denial_names_the_permission_and_blinds_only_its_source(eks, world):
    eks.denied = {"eks:DescribeAccessEntry", "ec2:DescribeLaunchTemplateVersions"}
    first = gaps(world.data("check"))
    assert {source: row["outcome"] for source, row in first.items()} == {
        "eks:access-entries": "denied",
        "eks:access-policies": "failed",
        "eks:launch-templates": "denied",
    }
    assert "Grant eks:DescribeAccessEntry." in first["eks:access-entries"]["detail"]
    assert "Grant ec2:DescribeLaunchTemplateVersions." in first["eks:launch-templates"]["detail"]
    assert gaps(world.data("check")) == first


def test_an_add_on_that_goes_between_the_list_and_its_description_is_deleted(eks, world):
    world.run("snapshot")
    eks.fail("addons/kube-proxy", NOT_FOUND)
    assert world.run("snapshot").status == 0
    assert {subject for subject, _ in world.changes()} == {"eks/addon/kube-proxy"}


def test_a_deleted_launch_template_that_is_still_in_use_stands(cluster, world):
    world.run("snapshot")
    cluster.launch_templates.clear()
    assert "1 node group (main)" in gaps(world.data("check"))["eks:launch-templates"]["detail"]
    assert world.shown("eks/launch-template/main")["MetadataOptions.HttpTokens"]["stale"]


def test_a_feature_that_the_region_lacks_is_no_gap_unless_it_was_there(eks, cluster, world):
    cluster.add_capability("argo")
    eks.fail("capabilities", NOT_OFFERED)
    assert [world.run("check").status for _ in range(2)] == [0, 0]
    eks.heal()
    world.run("snapshot")
    eks.fail("capabilities", NOT_OFFERED)
    assert world.run("check").status == 3
    assert world.changes() == {}


def test_a_history_that_was_read_in_part_is_carried_on(eks, cluster, world):
    for _ in range(30):
        cluster.record("LoggingUpdate")
    eks.fail(max(cluster.updates), BARE_404)
    assert gaps(world.data("check"))["eks:updates"]["outcome"] == "partial"
    eks.heal()
    eks.calls.clear()
    assert world.run("check").status == 0
    assert 1 <= eks.calls.count("eks:DescribeUpdate") <= 8


@pytest.mark.parametrize("response", [THROTTLED, error(503, "ServiceUnavailableException"), HANG_UP])
def test_a_passing_fault_is_tried_again(eks, cloud, response):
    eks.fail("addons", response, times=1)
    assert cloud.call("ListAddons", Deadline(10)) == ["coredns", "kube-proxy", "vpc-cni"]
    assert len(eks.requests) == 2


def test_ec2_s_own_word_for_throttling_is_tried_more_often_than_a_fault(eks, cluster, cloud):
    eks.fail("^/$", xml_error(503, "RequestLimitExceeded"), times=3)
    template = cluster.nodegroups["main"]["launchTemplate"]["id"]
    assert len(cloud.call("DescribeLaunchTemplateVersions", Deadline(10), LaunchTemplateId=template, Versions="1")) == 1


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (error(429, "ThrottlingException", **{"Retry-After": "60"}), "throttled"),
        (HANG, "timed out after 1s"),
        (Response({"addons": ["a"], "nextToken": "again"}), "pages do not end"),
        (Response({"addons": None}), "not AWS's"),
        (Response({"addons": [{}]}), "not AWS's"),
        (Response([]), "not AWS's"),
        (Response(b"Forbidden", 403), "HTTP 403 that is not AWS's"),
        (Response(b"", 302, {"Location": "/clusters"}), "HTTP 302"),
        (BARE_404, "HTTP 404 that is not AWS's"),
        (error(400, "InvalidRequestException", "hunter2"), "answered InvalidRequestException"),
        (error(403, "AccessDeniedException", "hunter2 in a service control policy"), "service control policy"),
    ],
)
def test_a_lasting_fault_is_told_in_the_recorder_s_own_words(eks, cloud, response, told):
    cloud.call("ListAddons", Deadline(10))  # so that the short deadline is not spent on making a client
    eks.fail("addons", response)
    with pytest.raises(SourceError, match=told) as raised:
        cloud.call("ListAddons", Deadline(1))
    assert not isinstance(raised.value, Gone)
    assert "hunter2" not in str(raised.value)
