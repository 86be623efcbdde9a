"""Who changed an EKS cluster, from CloudTrail and CloudWatch Logs."""

import itertools
import json
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

from collectors.audit.clouds import sweep
from collectors.clouds import aws
from collectors.clouds.eks import client
from recorder.clock import wall_clock
from recorder.recording import Recorder
from recorder.setup import find_setup
from schemas.errors import SourceError
from tests.support.apiserver import ApiServer
from tests.support.auditlog import line
from tests.support.clouds.eks_replies import POLICY
from tests.support.clouds.logs import SECRET, LoggedEks, json_error, session
from tests.support.clouds.logs_world import Audited
from tests.support.clouds.server import HTML
from tests.support.world import cprec

ACCOUNTS = map(str, itertools.count(600000000001))  # what is read of an account is kept for the process
TRAIL, WATCH = "audit:cloudtrail", "audit:cloudwatch"


@pytest.fixture
def eks():
    with LoggedEks() as server:
        yield server


@pytest.fixture
def shop(eks):
    return eks.add("shop", next(ACCOUNTS))


@pytest.fixture
def world(eks, shop, tmp_path):
    return Audited(tmp_path, **eks.block("shop"), audit={"cloudtrail": True})


def test_each_kind_of_call_names_the_person_behind_its_change(eks, shop, world):
    admin, dev, old = shop.role("admin"), shop.role("team/dev"), shop.role("old")
    shop.add_access_entry(old, "AmazonEKSViewPolicy")
    shop.add_nodegroup("latest", launchTemplate=shop.add_launch_template("latest") | {"version": "$Latest"})
    floating = shop.launch_templates[shop.nodegroups["latest"]["launchTemplate"]["id"]]
    floating["$Latest"] = floating["1"]
    world.run("snapshot")

    shop.set_logging("api")
    eks.called(shop, "UpdateClusterConfig", "ann")
    shop.update_addon("coredns", configurationValues=None)
    eks.called(shop, "UpdateAddon", "bob", addonName="coredns", configurationValues=SECRET)
    template = shop.nodegroups["main"]["launchTemplate"] = shop.add_launch_template("main", SecurityGroupIds=["sg-9"])
    eks.called(shop, "UpdateNodegroupVersion", "cy", nodegroupName="main", launchTemplate=template)
    shop.add_access_entry(dev)
    eks.called(shop, "CreateAccessEntry", "di", principalArn=dev)
    shop.associate(dev, "AmazonEKSEditPolicy")
    policy = POLICY + "AmazonEKSEditPolicy"
    eks.called(shop, "AssociateAccessPolicy", "ed", principalArn=quote(dev, safe=""), policyArn=policy)
    del shop.access_entries[old]
    eks.called(shop, "DeleteAccessEntry", "flo", principalArn=quote(old, safe=""))
    shop.add_identity_provider("okta")
    eks.called(shop, "AssociateIdentityProviderConfig", "gus", oidc={"identityProviderConfigName": "okta"})
    _, gone = shop.pod_identities.popitem()
    reply = {"responseElements": {"association": gone}}
    eks.called(shop, "DeletePodIdentityAssociation", "hal", event=reply, associationId=gone["associationId"])
    for who, part, key in (
        ("ida", shop.nodegroups["batch"], "nodegroupArn"),
        ("jo", shop.access_entries[admin], "accessEntryArn"),
    ):
        part["tags"] = {"team": who}
        eks.called(shop, "TagResource", who, event={"requestParameters": {"resourceArn": quote(part[key], safe="")}})
    floating["$Latest"] = floating["1"] | {"SecurityGroupIds": ["sg-9"]}
    request = {"CreateLaunchTemplateVersionRequest": {"LaunchTemplateName": "latest"}}
    ec2 = {"eventSource": "ec2.amazonaws.com", "requestParameters": request}
    eks.called(shop, "CreateLaunchTemplateVersion", "kim", event=ec2)
    shop.add_fargate("jobs")
    eks.called(shop, "CreateFargateProfile", "lu", fargateProfileName="jobs")
    world.run("snapshot")

    assert world.actors() == {
        f"eks/{subject}": session(shop, who)
        for subject, who in {
            "cluster": "ann",
            "addon/coredns": "bob",
            "nodegroup/main": "cy",
            "launch-template/main": "cy",
            f"access-entry/{dev}": "di",
            f"access-policy/{dev}/AmazonEKSEditPolicy": "ed",
            f"access-entry/{old}": "flo",
            f"access-policy/{old}/AmazonEKSViewPolicy": "flo",
            "identity-provider/okta": "gus",
            "pod-identity/shop/checkout": "hal",
            "nodegroup/batch": "ida",
            f"access-entry/{admin}": "jo",
            "launch-template/latest": "kim",
            "fargate/jobs": "lu",
        }.items()
    }
    first = world.writes()[0]
    assert (first.acting_as, first.operation) == (shop.role("Admin"), "UpdateClusterConfig")
    assert SECRET not in world.stored()


def test_only_a_successful_call_of_a_stranger_about_this_cluster_is_out_of_band(eks, shop, world):
    world.cluster["trusted_actors"] = [session(shop, "*", "Terraform")]
    world.run("snapshot")
    eks.called(eks.add("shop-2", shop.account), "UpdateClusterConfig", "neighbour")
    for event in ({"errorCode": "AccessDenied"}, {"awsRegion": "us-east-1"}, {"recipientAccountId": "999999999999"}):
        eks.called(shop, "UpdateClusterConfig", "other", event=event)
    eks.called(shop, "TagResource", "other", event={"requestParameters": {"resourceArn": f"{shop.arn}-2"}})
    eks.called(shop, "UpdateNodegroupConfig", "scaler", nodegroupName="main", scalingConfig={"desiredSize": 4})
    eks.called(shop, "UpdateAddon", "ci", role="Terraform", addonName="coredns")
    own = "aws-service-role/eks-nodegroup.amazonaws.com/AWSServiceRoleForAmazonEKSNodegroup"
    eks.called(shop, "CreateAccessEntry", "EKS", role=own, principalArn=shop.role("node"))
    eks.called(shop, "UpdateAddon", "mallory", addonName="vpc-cni")
    eks.called(shop, "UpdateAddon", "nobody", addonName="kube-proxy", event={"userIdentity": None})
    eks.called(shop, "UpdateAddon", "nobody", addonName="kube-proxy", event={"eventTime": 7})

    assert world.out_of_band() == {"eks/addon/vpc-cni"}
    assert "Skipped 2 " in world.coverage()[TRAIL]["detail"]
    assert [write.actor.rpartition("/")[2] for write in world.writes()] == ["ci", "eks", "mallory"]


def test_a_call_that_arrives_late_explains_a_change_that_showed_a_snapshot_after_it(eks, shop, world):
    world.run("snapshot")
    eks.held_back = True
    eks.called(shop, "UpdateClusterConfig", "ann")
    update = shop.record("LoggingUpdate", status="InProgress")
    world.run("snapshot")
    update["status"] = "Successful"
    shop.set_logging("api")
    world.run("snapshot")
    assert world.actors() == {"eks/cluster": "unknown"}
    eks.held_back = False
    eks.called(shop, "UpdateAddon", "bob", ago=20 * 60, addonName="coredns")
    world.run("snapshot")
    assert world.actors("--from", "@2", "--to", "@3") == {"eks/cluster": session(shop, "ann")}
    assert len(world.writes()) == 2


def test_the_clusters_of_an_account_share_one_read_of_cloudtrail(eks, shop, world):
    every = [shop, *(eks.add(name, shop.account) for name in ("b", "c"))]
    for cluster in every:
        eks.called(cluster, "UpdateClusterConfig", f"of-{cluster.name}")
    blocks = [{"name": cluster.name, **eks.block(cluster.name), "audit": {"cloudtrail": True}} for cluster in every]
    world.config.write_text(yaml.safe_dump(world.settings | {"clusters": blocks}))
    for reads in (1, 2):
        assert cprec("--config", world.config, "snapshot").status == 0
        assert sum("EndTime" not in asked for asked in eks.log_reads) == reads
    for cluster in every:
        assert [write.actor for write in world.writes(cluster.name)] == [session(shop, f"of-{cluster.name}")]


def test_a_failure_on_the_second_page_keeps_the_cursor_and_loses_nothing(eks, shop, world):
    world.run("snapshot")
    before, eks.log_page = world.cursors(), 1
    for name in ("coredns", "vpc-cni"):
        eks.called(shop, "UpdateAddon", "ann", addonName=name)
    eks.log_faults[2] = [HTML, json_error("ThrottlingException")]
    failed = world.coverage()[TRAIL]
    assert (failed["outcome"], world.cursors()) == ("failed", before)
    assert "not AWS's" in failed["detail"]
    assert world.coverage()[TRAIL]["outcome"] == "ok"
    assert (len(world.writes()), eks.log_faults[2]) == (2, [])


def test_no_log_is_read_unless_configured_and_the_optional_policy_grants_both(eks, world):
    del world.cluster["audit"]
    world.run("snapshot")
    basic = set(eks.calls)
    world.cluster["audit"] = {"cloudtrail": True, "cloudwatch": True}
    eks.denied = set(client.LOG_PERMISSIONS.values())
    coverage = world.coverage()
    policy = json.loads((Path(__file__).parents[3] / "systemd/eks-audit-policy.json").read_text())
    assert {action for part in policy["Statement"] for action in part["Action"]} == set(eks.calls) - basic == eks.denied
    for source, permission in ((TRAIL, "cloudtrail:LookupEvents"), (WATCH, "logs:FilterLogEvents")):
        assert (coverage[source]["outcome"], permission in coverage[source]["detail"]) == ("denied", True)


def test_the_sdk_can_send_no_write_to_a_log(eks):
    for service, method, arguments in (
        ("logs", "delete_log_group", {"logGroupName": "/aws/eks/shop/cluster"}),
        ("cloudtrail", "stop_logging", {"Name": "trail"}),
    ):
        sdk = aws.client(service, region="eu-west-1", profile="dummy", role_arn=None, endpoint=eks.url)
        with pytest.raises(SourceError, match="was not sent"):
            getattr(sdk, method)(**arguments)
    assert eks.requests == []


def test_a_kubernetes_write_is_by_the_iam_principal_behind_the_mapped_user(eks, shop, world, tmp_path):
    def logged(user, name, arn=None, stream="kube-apiserver-audit-0a1b", **fields):
        event = json.loads(line(user, "create", f"ClusterRole/{name}", requestObject={"data": SECRET})) | fields
        event["user"] |= {"extra": {"arn": [arn], "accessKeyId": [SECRET]}} if arn else {}
        eks.audited(shop, json.dumps(event), stream)

    people = {
        "mapped": ("kubernetes-admin", session(shop, "ann")),
        "plain": ("system:serviceaccount:ci:deploy", None),
        "managed": ("eks:addon-manager", "arn:aws:sts::999999999999:assumed-role/AddonManager/1"),
        "disguised": ("eks:addon-manager", session(shop, "mallory")),
    }
    with ApiServer(tmp_path, control_plane=()) as api:
        world.cluster |= {"kubeconfig": str(api.kubeconfig), "audit": {"cloudwatch": True}}
        world.cluster["trusted_actors"] = [session(shop, "ann"), "system:serviceaccount:ci:*"]
        world.run("snapshot")
        eks.log_page = 2
        for name, (user, arn) in people.items():
            api.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}})
            logged(user, name, arn)
        logged("bob", "timeless", stageTimestamp="soon")
        logged("bob", "elsewhere", stream="authenticator-0a1b")
        logged("bob", "read", verb="get")
        logged("bob", "lease", objectRef={"apiGroup": "coordination.k8s.io", "resource": "leases", "name": "a"})
        assert world.out_of_band() == {"ClusterRole/disguised"}
        assert sum("nextToken" in asked for asked in eks.log_reads) == 2  # so five of the eight were sent
        assert world.actors() == {
            "ClusterRole/mapped": session(shop, "ann"),
            "ClusterRole/plain": "system:serviceaccount:ci:deploy",
            "ClusterRole/managed": "eks:addon-manager",
            "ClusterRole/disguised": session(shop, "mallory"),
        }
        assert "Skipped 1 " in world.coverage()[WATCH]["detail"]
    assert [write.acting_as for write in world.writes()] == ["kubernetes-admin", None, None, "eks:addon-manager"]
    assert SECRET not in world.stored()


def test_audit_logging_that_is_off_is_said_and_what_it_logged_before_is_kept(eks, shop, world):
    world.cluster["audit"] = {"cloudwatch": True}
    eks.audited(shop, line("mallory", "delete", "ClusterRole/guard").decode())
    shop.set_logging("api")
    result = world.run("check", "--fail-on", "critical", "--format", "json")
    (found,) = (row for row in result.json["coverage"] if row["source"] == WATCH)
    assert (result.status, "audit logging is off" in found["detail"]) == (3, True)
    assert [write.actor for write in world.writes()] == ["mallory"]
    eks.groups.clear()
    assert "audit logging is off" in world.coverage()[WATCH]["detail"]
    shop.set_logging("audit")
    assert "/aws/eks/shop/cluster does not exist" in world.coverage()[WATCH]["detail"]


def test_a_backlog_of_whole_seconds_is_read_over_several_snapshots(eks, shop, world, monkeypatch):
    monkeypatch.setattr(sweep, "MOST_PAGES", 2)
    eks.log_page = 2
    for minutes in (55, 50, 45, 40, 35, 1):
        event = eks.called(shop, "UpdateClusterConfig", "ann", ago=minutes * 60)
        event["eventTime"] = event["eventTime"][:19] + "Z"
    assert world.caught_up(TRAIL) > 1
    assert len(world.writes()) == 6


def test_a_caller_is_certain_once_late_events_have_had_their_time_whatever_the_other_log_does(eks, shop, world):
    def confidence(minutes):
        setup = find_setup(world.config, None)
        later = wall_clock() + minutes * 60_000
        Recorder(setup, clock=lambda: later).record(setup.clusters([])[0], None, lambda _: None)
        return {row["confidence"] for row in world.data("diff", "prod", "--from", "@1", "--to", "@2")}

    world.cluster["audit"]["cloudwatch"] = True
    shop.set_logging("api")
    assert world.coverage()[WATCH]["outcome"] != "ok"
    shop.body["deletionProtection"] = not shop.body.get("deletionProtection")
    eks.called(shop, "UpdateClusterConfig", "ann")
    assert [confidence(0), confidence(30)] == [{"likely"}, {"certain"}]


def test_one_call_that_writes_two_subjects_is_one_finding(eks, shop, world):
    world.cluster["trusted_actors"] = ["ci"]
    world.run("snapshot")
    template = shop.nodegroups["main"]["launchTemplate"] = shop.add_launch_template("main")
    eks.called(shop, "UpdateNodegroupVersion", "cy", nodegroupName="main", launchTemplate=template)
    (found,) = (row for row in world.check() if row["kind"] == "out-of-band")
    assert found["subject"] == "eks/nodegroup/main" and "also wrote to eks/launch-template/main" in found["message"]


def test_a_name_that_aws_auth_or_a_certificate_gives_is_not_trusted(eks, shop, world, tmp_path):
    outsider = "arn:aws:sts::222222222222:assumed-role/partner/eve"
    people = {
        "component": ("system:kube-controller-manager", session(shop, "mallory")),
        "outsider": ("eks:addon-manager", outsider),
        "namesake": ("eks", None),
        "real": ("system:kube-controller-manager", None),
    }
    with ApiServer(tmp_path, control_plane=()) as api:
        mapped = {"mapRoles": "- {rolearn: 'arn:aws:iam::222222222222:role/partner', username: 'eks:addon-manager'}"}
        metadata = {"name": "aws-auth", "namespace": "kube-system"}
        api.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": mapped})
        world.cluster |= {"kubeconfig": str(api.kubeconfig), "audit": {"cloudwatch": True}, "trusted_actors": ["ci"]}
        world.run("snapshot")
        for name, (user, arn) in people.items():
            event = json.loads(line(user, "create", f"ClusterRole/{name}"))
            event["user"] |= {"extra": {"arn": [arn]}} if arn else {}
            eks.audited(shop, json.dumps(event), "kube-apiserver-audit-0a1b")
        found = {row["subject"]: row["value"] for row in world.check() if row["kind"] == "out-of-band"}
    assert found == {
        "ClusterRole/component": [session(shop, "mallory")],
        "ClusterRole/outsider": [outsider],
        "ClusterRole/namesake": ["user:eks"],
    }
