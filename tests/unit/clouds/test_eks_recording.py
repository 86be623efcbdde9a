"""What is recorded of an EKS cluster, and what is not."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import botocore.session
import pytest
from botocore.validate import ParamValidator

from collectors.clouds.eks.addonvalues import parsed_values
from collectors.clouds.eks.client import EksCloud
from collectors.deadline import Deadline
from schemas.config import Eks
from schemas.secrets import Fingerprinter
from tests.support.cli import named
from tests.support.clouds.eks import error
from tests.support.clouds.eks_replies import USER_DATA, encoded
from tests.support.clouds.eks_world import cluster, eks, eks_server, with_everything, world

__all__ = ["cluster", "eks", "eks_server", "world"]


def documents(world):
    with closing(sqlite3.connect(world.database)) as database:
        return database.execute("select count(*) from documents").fetchone()[0]


def values(world):
    return {(row["subject"], row["setting"]): row["value"] for row in world.data("show", "prod", "eks/*", "--all")}


def test_every_part_is_recorded_across_pages_and_a_stock_cluster_is_quiet(eks, cluster, world):
    eks.page_size = 1
    with_everything(cluster).body["remoteNetworkConfig"] = {"remoteNodeNetworks": [{"cidrs": ["10.9.0.0/16"]}]}
    result = world.run("check", "--format", "json")
    assert (result.status, named(result.json["findings"])) == (0, set())
    assert [row["source"] for row in result.json["coverage"] if row["outcome"] != "ok"] == ["eks:control-plane"]
    admin, (authority,) = cluster.role("admin"), cluster.authorities
    expected = {
        ("eks/cluster", "logging.clusterLogging"): ["api", "audit", "authenticator"],
        ("eks/cluster", "encryptionConfig.provider.keyArn"): "arn:aws:kms:eu-west-1:111122223333:key/k1",
        ("eks/cluster", "remoteNetworkConfig.remoteNodeNetworks"): ["10.9.0.0/16"],
        ("eks/cluster", "kubeApiServerConfig.eventTtl"): "1h0m0s",
        ("eks/nodegroup/batch", "instanceTypes"): ["m6i.large", "m5.large"],
        ("eks/launch-template/main", "MetadataOptions.HttpTokens"): "required",
        ("eks/addon/coredns", "configurationValues"): {"replicaCount": 3},
        ("eks/addon/vpc-cni", "serviceAccountRoleArn"): cluster.role("cni"),
        (f"eks/access-entry/{cluster.role('node')}", "kubernetesGroups"): ["system:nodes"],
        (f"eks/access-policy/{admin}/AmazonEKSClusterAdminPolicy", "accessScope.type"): "cluster",
        ("eks/identity-provider/okta", "oidc.requiredClaims"): {"hd": "example.com"},
        ("eks/pod-identity/shop/checkout", "roleArn"): cluster.role("checkout"),
        ("eks/fargate/jobs", "podExecutionRoleArn"): cluster.role("fargate"),
        ("eks/capability/argo", "type"): "ARGOCD",
        (f"eks/certificate-authority/{authority}", "signingStatus"): "IN_USE",
    }
    shown = values(world)
    assert {key: shown.get(key) for key in expected} == expected


def test_order_times_health_and_autoscaler_counts_store_nothing_new(cluster, world):
    def shuffle(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key == "modifiedAt":
                value[key] += 60
            elif key == "issues":
                item.append({"code": "InternalFailure"})
            elif isinstance(item, dict | list) and key != "instanceTypes":
                shuffle(item)
        if isinstance(value, list):
            value.reverse()

    with_everything(cluster).add_access_entry(cluster.role("dev"), kubernetesGroups=["a", "b"])
    cluster.associate(cluster.role("dev"), "AmazonEKSViewPolicy", "shop", "web")
    cluster.nodegroups["batch"]["taints"].append({"key": "gpu", "effect": "NO_EXECUTE"})
    world.run("snapshot")
    stored = documents(world)
    shuffle(vars(cluster))
    cluster.nodegroups["main"]["scalingConfig"]["desiredSize"] = 6
    cluster.nodegroups["main"]["resources"] = {"autoScalingGroups": [{"name": "another"}]}
    cluster.nodegroups["batch"]["taints"][0]["value"] = ""
    cluster.addons["coredns"]["configurationValues"] = "# more of them\nreplicaCount:   3\n"
    assert world.run("snapshot").status == 0
    assert documents(world) == stored


def test_a_field_that_the_sdk_does_not_know_is_kept_as_history(cluster, world):
    cluster.body["quantumConfig"] = {"qubits": 4}
    world.run("snapshot")
    cluster.body["quantumConfig"]["qubits"] = 8
    assert named(world.check()) == set()
    assert world.changes() == {("eks/cluster", "quantumConfig.qubits"): (4, 8)}


def test_fields_that_come_with_a_new_sdk_are_no_change(cluster, world, monkeypatch):
    world.run("snapshot")
    monkeypatch.setattr(EksCloud, "reader", "botocore 9.0.0")
    cluster.template()["EbsOptimized"] = True
    assert named(world.check()) == set()
    assert world.changes() == {}


def test_no_secret_reaches_the_database_and_a_rotation_still_shows(eks, cluster, world):
    world.cluster["eks"]["role_arn"] = cluster.role("cprec")
    cluster.body["connectorConfig"] = {"activationId": "hunter2", "activationCode": "hunter2", "provider": "OTHER"}
    cluster.body["clientRequestToken"] = "hunter2"
    cluster.add_pod_identity("shop", "pay", externalId="hunter2")
    cluster.add_addon("broken", configurationValues="{hunter2: [")
    secrets = {
        "apiKey": "hunter2",
        "licenseKey": "hunter2",
        "headers": {"Authorization": "hunter2"},
        "env": [{"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "DD_APP_KEY", "value": "hunter2"}],
        "output": "[OUTPUT]\n  HTTP_Passwd hunter2\n",
        "proxy": "http://me:hunter2@proxy",
    }
    cluster.update_addon("coredns", configurationValues=json.dumps(secrets))
    assert world.run("snapshot").status == 0
    cluster.template()["UserData"] = encoded("hunter2 again")
    world.run("snapshot")
    assert list(world.changes()) == [("eks/launch-template/main", "UserData")]
    with closing(sqlite3.connect(world.database)) as database:
        bodies = b"".join(row[0] for row in database.execute("select cast(body as blob) from documents"))
    assert b"licenseKey" in bodies
    assert b"hunter2" not in bodies
    assert encoded(USER_DATA).encode() not in bodies


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("", None),
        (" {} ", None),
        ("env:\n  WARM_IP_TARGET: '5'", {"env": {"WARM_IP_TARGET": "5"}}),
        ('{"corefile": ".:53 {\\n forward . 10.0.0.2\\n}"}', {"corefile": ".:53 {\n forward . 10.0.0.2\n}"}),
        ("tolerations: [{key: token-pool}]", {"tolerations": [{"key": "token-pool"}]}),
    ],
)
def test_harmless_add_on_values_stay_readable(text, meant):
    assert parsed_values(text, Fingerprinter(b"key")) == meant


def test_all_that_lies_under_a_secret_name_of_an_add_on_is_a_fingerprint_but_for_switches():
    secrets = Fingerprinter(b"key")
    assert parsed_values("licenseKey: {keys: [hunter2], used: true}\ningestKey: 271828", secrets) == {
        "licenseKey": {"keys": [secrets.of_text("hunter2")], "used": True},
        "ingestKey": secrets.of_text("271828"),
    }


def test_a_cluster_in_config_map_mode_is_not_asked_for_access_entries(eks, cluster, world):
    cluster.body["accessConfig"]["authenticationMode"] = "CONFIG_MAP"
    result = world.run("check", "--format", "json")
    off = {row["source"]: row["detail"] for row in result.json["coverage"] if row["outcome"] == "off"}
    assert (result.status, set(off)) == (0, {"eks:access-entries", "eks:access-policies"})
    assert "aws-auth" in off["eks:access-policies"]
    assert "eks:ListAccessEntries" not in eks.calls


def test_an_old_cluster_that_reports_no_mode_has_no_access_entries_once_aws_says_so(eks, cluster, world):
    del cluster.body["accessConfig"]
    assert world.run("check").status == 0
    assert world.coverage()["eks:access-entries"]["outcome"] == "off"
    eks.fail("access-entries", error(400, "InvalidRequestException"))
    assert world.coverage()["eks:access-entries"]["outcome"] == "failed"


def test_a_reply_that_could_not_be_stored_fails_only_its_source(cluster, world):
    cluster.addons["coredns"]["tags"] = {"team": "\ud800"}
    failed = [row["detail"] for row in world.coverage().values() if row["outcome"] == "failed"]
    assert len(failed) == 1 and "DescribeAddon failed: the reply is not AWS's" in failed[0]


def test_a_long_history_is_read_once(eks, cluster, world):
    for age in range(120):
        cluster.record("ConfigUpdate", of={"nodegroupName": "main"}, createdAt=cluster.created + 1000 + age)
    running = cluster.record("LoggingUpdate", status="InProgress")

    def described():
        eks.calls.clear()
        assert world.run("snapshot").status == 0
        return eks.calls.count("eks:DescribeUpdate")

    assert described() == 122
    running["status"] = "Successful"
    assert described() == 1
    stored = documents(world)
    assert (described(), documents(world)) == (0, stored)


def test_the_stand_in_answers_as_the_sdk_s_own_model_says(eks, cluster, world):
    with_everything(cluster).update_addon("coredns")
    world.run("snapshot")
    model = botocore.session.get_session().get_service_model("eks")
    checked = set()
    for request in list(eks.requests):
        body, (service, operation) = eks.answer(request).body, eks.calls[-1].split(":")
        if service == "eks":
            shape = model.operation_model(operation).output_shape
            report = ParamValidator().validate(as_the_sdk_has_it(body, shape), shape)
            assert not report.has_errors(), report.generate_report()
            checked.add(operation)
    assert len(checked) == 21
    (template,) = EksCloud(Eks(**world.cluster["eks"])).call(
        "DescribeLaunchTemplateVersions",
        Deadline(5),
        LaunchTemplateId=cluster.nodegroups["main"]["launchTemplate"]["id"],
        Versions="1",
    )
    assert template["LaunchTemplateData"] == cluster.template()


def as_the_sdk_has_it(value, shape):
    """The validator knows nothing of enums, nulls or times in seconds."""
    if shape.type_name == "structure":
        return {key: as_the_sdk_has_it(item, shape.members[key]) for key, item in value.items() if item is not None}
    if shape.type_name == "list":
        return [as_the_sdk_has_it(item, shape.member) for item in value]
    assert value in (getattr(shape, "enum", None) or [value])
    return datetime.fromtimestamp(value, UTC) if shape.type_name == "timestamp" else value
