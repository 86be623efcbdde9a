"""Resets, moved defaults and risky changes on an EKS cluster that no code declares."""

from tests.support.cli import named, only
from tests.support.clouds.eks_replies import components
from tests.support.clouds.eks_world import cluster, eks, eks_server, with_everything, world

__all__ = ["cluster", "eks", "eks_server", "world"]
TTL = "kubeApiServerConfig.eventTtl"
SYNC = "kubeControllerManagerConfig.horizontalPodAutoscalerControllerConfig.horizontalPodAutoscalerSyncPeriod"


def summary(findings, *keys):
    serious = (row for row in findings if row["severity"] != "info")
    return {(row["subject"], row["setting"]): tuple(row[key] for key in keys) for row in serious}


def test_audit_logging_that_goes_off_in_an_upgrade_is_a_reset_until_it_is_back(cluster, world):
    world.run("snapshot")
    cluster.upgrade("1.34")
    cluster.set_logging()
    found = only(world.check())
    assert (found["kind"], found["setting"]) == ("reset", "logging.clusterLogging")
    assert (found["severity"], found["trigger"]) == ("high", "upgrade")
    cluster.set_logging("authenticator", "audit", "api")
    assert named(world.check()) == set()


def test_a_new_platform_version_counts_as_an_upgrade(cluster, world):
    world.run("snapshot")
    cluster.body |= {"platformVersion": "eks.13", "deletionProtection": False}
    assert only(world.check(), kind="reset")["trigger"] == "upgrade"


def test_an_update_explains_only_the_resets_of_what_it_updated(cluster, world):
    world.run("snapshot")
    cluster.update_addon("coredns", configurationValues=None)
    cluster.record("ConfigUpdate", of={"nodegroupName": "batch"})
    del cluster.nodegroups["batch"]["taints"], cluster.addons["vpc-cni"]["serviceAccountRoleArn"]
    cluster.body["resourcesVpcConfig"]["publicAccessCidrs"] = ["0.0.0.0/0"]
    findings = world.check()
    assert summary(findings, "kind", "trigger") == {
        ("eks/addon/coredns", "configurationValues"): ("reset", "provider-update"),
        ("eks/nodegroup/batch", "taints"): ("reset", "provider-update"),
        ("eks/addon/vpc-cni", "serviceAccountRoleArn"): ("reset", "none"),
        ("eks/cluster", "resourcesVpcConfig.publicAccessCidrs"): ("reset", "none"),
    }
    assert only(findings, subject="eks/cluster")["severity"] == "high"


def test_a_node_group_upgrade_onto_a_template_without_metadata_options_is_a_reset(cluster, world):
    world.run("snapshot")
    cluster.upgrade_nodegroup("main", version="1.34", launchTemplate=cluster.add_launch_template("main"))
    del cluster.template()["MetadataOptions"]
    found = only(world.check(), setting="MetadataOptions.HttpTokens")
    assert (found["kind"], found["subject"], found["trigger"]) == ("reset", "eks/launch-template/main", "upgrade")


def test_a_routine_upgrade_and_what_eks_adds_by_itself_are_quiet(cluster, world):
    world.run("snapshot")
    cluster.upgrade("1.34")
    cluster.upgrade_nodegroup("main", launchTemplate=cluster.add_launch_template("main", ImageId="ami-2"))
    cluster.update_addon("coredns", addonVersion="v1.13.0-eksbuild.1")
    cluster.add_nodegroup("more", launchTemplate=cluster.add_launch_template("more"))
    cluster.add_node_entry(cluster.role("more-nodes"))
    cluster.add_node_entry(cluster.role("auto-nodes"), "AmazonEKSAutoNodePolicy", type="EC2")
    cluster.associate(next(name for name in cluster.access_entries if "ServiceRole" in name), "AmazonEKSComputePolicy")
    cluster.body["computeConfig"] = {"enabled": True, "nodePools": ["system"]}
    cluster.add_authority(signingStatus="NOT_USED")
    cluster.add_pod_identity("kube-system", "aws-node")
    assert named(world.check()) == set()


def test_a_default_that_eks_publishes_anew_has_moved(eks, cluster, world):
    eks.published["1.34"] = {"controlPlaneComponentConfig": components(event_ttl="30m")}
    world.run("snapshot")
    cluster.upgrade("1.34")
    found = only(world.check())
    assert (found["kind"], found["setting"]) == ("default-moved", TTL)
    assert (found["previous"], found["value"]) == ("1h0m0s", "30m0s")


def test_a_setting_that_falls_back_to_its_tier_s_default_is_a_reset(eks, cluster, world):
    tier = {"tierName": "tier-xl", "controlPlaneComponentConfigOverrides": components(sync_period="10s")}
    eks.published["1.33"] = {"controlPlaneScalingTiers": [tier]}
    cluster.body["controlPlaneScalingConfig"]["tier"] = "tier-xl"
    _, group, name = SYNC.split(".")
    cluster.body["kubeControllerManagerConfig"] = {group: {name: "12s"}}
    world.run("snapshot")
    del cluster.body["kubeControllerManagerConfig"]
    found = only(world.check())
    assert (found["kind"], found["setting"], found["value"]) == ("reset", SYNC, "10s")


def test_a_version_without_published_defaults_has_the_catalogue_s(eks, cluster, world):
    eks.published["1.33"] = None
    cluster.body["kubeApiServerConfig"] = {"eventTtl": "20m"}
    assert world.run("snapshot").status == 0
    cluster.body["kubeApiServerConfig"] = {"eventTtl": "60m"}
    assert named(world.check()) == {("reset", "eks/cluster", TTL)}


def test_new_access_ranks_by_its_policy_and_scope(cluster, world):
    world.run("snapshot")
    grants = {
        "a": ("AmazonEKSClusterAdminPolicy",),
        "b": ("AmazonEKSEditPolicy",),
        "c": ("AmazonEKSAdminViewPolicy",),
        "d": ("AmazonEKSAdminPolicy", "kube-system"),
        "e": ("AmazonEKSClusterAdminPolicy", "shop"),
        "f": ("AmazonEKSViewPolicy",),
    }
    for name, grant in grants.items():
        cluster.add_access_entry(cluster.role(name))
        cluster.associate(cluster.role(name), *grant)
    ranks = {subject.split("/")[3]: rank for (subject, _), (rank,) in summary(world.check(), "severity").items()}
    assert ranks == {"a": "critical", "b": "high", "c": "high", "d": "high", "e": "medium"}


def test_changes_that_weaken_security_are_found(cluster, world):
    with_everything(cluster).add_nodegroup("ssh", remoteAccess={"ec2SshKey": "ops", "sourceSecurityGroups": ["sg-1"]})
    world.run("snapshot")
    cluster.set_logging("api")
    cluster.body["resourcesVpcConfig"]["publicAccessCidrs"].append("192.0.2.0/24")
    cluster.template()["MetadataOptions"] |= {"HttpTokens": "optional", "HttpPutResponseHopLimit": 2}
    del cluster.nodegroups["ssh"]["remoteAccess"]["sourceSecurityGroups"]
    cluster.identity_providers["okta"]["issuerUrl"] = "https://other.example.com"
    del cluster.capabilities["argo"]["configuration"]["argoCd"]["networkAccess"]
    assert summary(world.check(), "severity") == {
        ("eks/cluster", "logging.clusterLogging"): ("high",),
        ("eks/cluster", "resourcesVpcConfig.publicAccessCidrs"): ("medium",),
        ("eks/launch-template/main", "MetadataOptions.HttpTokens"): ("high",),
        ("eks/launch-template/main", "MetadataOptions.HttpPutResponseHopLimit"): ("medium",),
        ("eks/nodegroup/ssh", "remoteAccess.sourceSecurityGroups"): ("high",),
        ("eks/identity-provider/okta", "oidc.issuerUrl"): ("high",),
        ("eks/capability/argo", "configuration.argoCd.networkAccess.vpceIds"): ("high",),
    }


def test_a_reset_waits_until_the_update_is_over(cluster, world):
    world.run("snapshot")
    cluster.body["status"] = "UPDATING"
    cluster.set_logging()
    update = cluster.record("LoggingUpdate", status="InProgress")
    assert named(world.check(), "reset") == set()
    cluster.body["status"], update["status"] = "ACTIVE", "Successful"
    assert only(world.check(), kind="reset")["trigger"] == "provider-update"


def test_a_recreated_cluster_is_refused_and_then_is_no_reset(eks, world):
    world.run("snapshot")
    again = eks.add("shop")
    again.body["createdAt"] += 86400
    again.set_logging()
    assert "cprec cluster confirm prod" in only(world.check(), kind="blind")["message"]
    assert world.run("cluster", "confirm", "prod").status == 0
    assert named(world.check()) == set()
