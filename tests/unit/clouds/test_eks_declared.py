"""EKS clusters against the aws provider's resources, in states and in code."""

import pytest

from collectors.context import Parsing
from collectors.terraform.clouds.eks import MAPPED, statements
from collectors.terraform.resource import Resource
from schemas.catalogue.lookup import Catalogue
from schemas.clouds.model import shipped
from schemas.clouds.subjects import kind_of
from schemas.secrets import Fingerprinter
from tests.support.cli import named, only
from tests.support.clouds.eks import ACCOUNT, Eks
from tests.support.clouds.eks_code import ROLE, equip, resources
from tests.support.clouds.eks_replies import POLICY, REGION
from tests.support.clouds.terraform import hcl
from tests.support.clouds.world import Managed

ROWS = {(mapped.kind, row.setting) for mapped in MAPPED for row in mapped.rows}
CLUSTER = 'resource "aws_eks_cluster" "this" {\n  name = "shop"\n}\n'


@pytest.fixture
def eks():
    with Eks() as server:
        yield server


@pytest.fixture
def cluster(eks):
    return equip(eks.add("shop"))


@pytest.fixture
def world(eks, cluster, tmp_path):
    return Managed(tmp_path, **eks.block("shop"))


def declare(world, form, by_address):
    if form == "state":
        world.state(*by_address.items())
    else:
        world.declare("infra/main.tf", hcl(by_address))


def rows(world, text):
    world.declare("infra/main.tf", text)
    result = world.run("declared", world.folder / "infra", "--format", "json")
    return {(row["subject"], row["setting"]): row["value"] for row in result.json}, result.err


def change_all_but_switches(cluster):
    """Switches are left alone, because what they govern would no longer be compared."""
    body, main, batch = cluster.body, cluster.nodegroups["main"], cluster.nodegroups["batch"]
    body["resourcesVpcConfig"] |= {
        "publicAccessCidrs": ["0.0.0.0/0"],
        "securityGroupIds": [],
        "subnetIds": ["subnet-9"],
        "controlPlaneEgressMode": "CUSTOMER_ROUTED",
    }
    body["kubernetesNetworkConfig"] |= {"ipFamily": "ipv6", "serviceIpv4Cidr": "10.100.0.0/16"}
    body["computeConfig"] |= {"nodePools": ["general-purpose"], "nodeRoleArn": ROLE + "other"}
    body |= {"version": "1.34", "roleArn": ROLE + "other", "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"}}
    body |= {"upgradePolicy": {"supportType": "EXTENDED"}, "controlPlaneScalingConfig": {"tier": "tier-xl"}}
    cluster.set_logging("api")
    for part in ("encryptionConfig", "remoteNetworkConfig", "kubeApiServerConfig", "kubeSchedulerConfig"):
        del body[part]
    del body["kubeControllerManagerConfig"]
    options = {"HttpTokens": "optional", "HttpPutResponseHopLimit": 2, "HttpEndpoint": "disabled"}
    options["InstanceMetadataTags"] = "enabled"
    cluster.add_launch_template("other")
    main["launchTemplate"] = cluster.add_launch_template("other", MetadataOptions=options, KeyName="mine")
    main["updateConfig"] = {"maxUnavailablePercentage": 90, "updateStrategy": "DEFAULT"}
    batch |= {"version": "1.34", "releaseVersion": "1.34.0-20251002", "amiType": "BOTTLEROCKET_x86_64", "diskSize": 20}
    batch |= {"capacityType": "ON_DEMAND", "instanceTypes": ["m5.large", "m6i.large"], "nodeRole": ROLE + "other"}
    batch |= {"subnets": ["subnet-9"], "labels": {}, "taints": [], "remoteAccess": {"ec2SshKey": "mine"}}
    batch |= {"scalingConfig": {"minSize": 0, "maxSize": 9, "desiredSize": 3}, "updateConfig": {"maxUnavailable": 4}}
    cluster.update_addon("coredns", addonVersion="v1.12.1-eksbuild.3", configurationValues='{"replicaCount": 2}')
    cluster.update_addon("vpc-cni", serviceAccountRoleArn=None)
    cluster.access_entries[ROLE + "dev"] |= {"kubernetesGroups": [], "username": "root", "type": "EC2"}
    policy = cluster.associate(ROLE + "dev", "AmazonEKSEditPolicy", "kube-system")
    policy["policyArn"] = policy["policyArn"].replace(":aws:", ":aws-cn:", 1)
    provider = cluster.identity_providers["corp"]
    provider |= dict.fromkeys(("clientId", "usernameClaim", "usernamePrefix", "groupsClaim", "groupsPrefix"), "other")
    provider |= {"issuerUrl": "https://other.example.com", "requiredClaims": {}}
    next(iter(cluster.pod_identities.values())).update(roleArn=ROLE + "other", targetRoleArn=ROLE + "other")
    cluster.fargate["jobs"] |= {"podExecutionRoleArn": ROLE + "other", "subnets": ["subnet-9"]}
    cluster.fargate["jobs"]["selectors"].pop()


def flip_switches(cluster):
    body = cluster.body
    body["resourcesVpcConfig"] |= {"endpointPublicAccess": False, "endpointPrivateAccess": False}
    body["kubernetesNetworkConfig"]["elasticLoadBalancing"]["enabled"] = False
    body |= {"deletionProtection": False, "zonalShiftConfig": {"enabled": False}, "computeConfig": {"enabled": False}}
    del body["storageConfig"], cluster.nodegroups["main"]["nodeRepairConfig"]
    next(iter(cluster.pod_identities.values()))["disableSessionTags"] = True
    cluster.access_policies[ROLE + "dev"][0]["accessScope"] = {"type": "cluster", "namespaces": []}


@pytest.mark.parametrize("form", ["state", "code"])
def test_a_cluster_that_matches_is_quiet_and_every_mapped_setting_is_found_when_it_drifts(world, cluster, form):
    declare(world, form, resources(cluster))
    assert [row for row in world.check() if row["kind"] in ("drift", "conflict", "blind")] == []
    found = set()
    for change in (change_all_but_switches, flip_switches):
        change(cluster)
        found |= {(kind_of(row["subject"]), row["setting"]) for row in world.check() if row["declared_at"]}
    assert found == ROWS


def test_every_mapped_setting_is_in_the_catalogue():
    assert [row for row in ROWS if shipped("eks").spec(*row) is None] == []


def test_code_and_its_state_agree_until_one_of_them_changes(world, cluster):
    declared = resources(cluster)
    declare(world, "state", declared)
    declare(world, "code", declared)
    assert named(world.check()) == set()
    declared["aws_eks_node_group.batch"]["disk_size"] = 80
    declare(world, "state", declared)
    assert named(world.check()) == {("conflict", "eks/nodegroup/batch", "diskSize")}


def test_code_that_leaves_settings_out_has_an_opinion_only_where_an_apply_would_change_them(world):
    world.declare("infra/main.tf", CLUSTER)
    assert {setting for _, setting in named(world.check(), "drift")} == {
        "resourcesVpcConfig.endpointPrivateAccess",
        "resourcesVpcConfig.securityGroupIds",
        "logging.clusterLogging",
        "encryptionConfig.provider.keyArn",
        "remoteNetworkConfig.remoteNodeNetworks",
        "remoteNetworkConfig.remotePodNetworks",
        "zonalShiftConfig.enabled",
    }


def test_a_state_of_provider_4_says_nothing_of_what_came_later(world, cluster):
    whole = resources(cluster)["aws_eks_cluster.this"]
    old = ("name", "arn", "version", "role_arn", "vpc_config", "enabled_cluster_log_types", "encryption_config")
    world.state(("aws_eks_cluster.this", {key: whole[key] for key in old}))
    assert named(world.check()) == set()


@pytest.mark.parametrize(
    "other",
    [f"us-east-1:{ACCOUNT}:cluster/shop", f"{REGION}:999988887777:cluster/shop", f"{REGION}:{ACCOUNT}:cluster/lab"],
)
def test_of_several_clusters_in_a_state_only_this_one_is_compared(world, cluster, other):
    ours = resources(cluster)["aws_eks_cluster.this"]
    name = other.rpartition("/")[2]
    theirs = ours | {"name": name, "arn": f"arn:aws:eks:{other}", "enabled_cluster_log_types": []}

    def addon(owner, replicas):
        arn = owner["arn"].replace(":cluster/", ":addon/") + "/coredns/1"
        values = f'{{"replicaCount": {replicas}}}'
        return {"cluster_name": owner["name"], "arn": arn, "addon_name": "coredns", "configuration_values": values}

    world.state(
        ("aws_eks_cluster.theirs", theirs),
        ("aws_eks_cluster.ours", ours),
        ("aws_eks_addon.theirs", addon(theirs, 9)),
        ("aws_eks_addon.ours", addon(ours, 4)),
    )
    assert only(world.check())["declared"] == {"replicaCount": 4}


def test_a_policy_association_that_does_not_say_where_it_is_follows_its_access_entry(world, cluster):
    ours = resources(cluster)["aws_eks_cluster.this"]
    theirs = ours | {"arn": ours["arn"].replace(ACCOUNT, "999988887777")}
    declared = [("aws_eks_cluster.ours", ours), ("aws_eks_cluster.theirs", theirs)]
    for name, owner in (("dev", ours), ("guest", theirs)):
        entry = {"cluster_name": "shop", "principal_arn": ROLE + name}
        policy = {"policy_arn": POLICY + "AmazonEKSViewPolicy", "access_scope": [{"type": "cluster"}]}
        arn = owner["arn"].replace(":cluster/", ":access-entry/")
        declared += [(f"aws_eks_access_entry.{name}", entry | {"access_entry_arn": arn})]
        declared += [(f"aws_eks_access_policy_association.{name}", entry | policy)]
    world.state(*declared)
    assert named(world.check()) == {("drift", f"eks/access-policy/{ROLE}dev/AmazonEKSViewPolicy", None)}


def test_a_group_that_code_names_by_a_prefix_is_found_with_the_template_that_it_refers_to(world, cluster):
    name = "web-20250704120000000000000001"
    cluster.add_nodegroup(name, labels={}, launchTemplate=cluster.add_launch_template("web"))
    declare(world, "code", {"aws_eks_cluster.this": resources(cluster)["aws_eks_cluster.this"]})
    world.declare(
        "infra/nodes.tf",
        """resource "aws_launch_template" "web" {
          metadata_options { http_put_response_hop_limit = 3 }
        }
        resource "aws_eks_node_group" "web" {
          cluster_name           = aws_eks_cluster.this.id
          node_group_name_prefix = "web-"
          launch_template {
            id      = aws_launch_template.web.id
            version = aws_launch_template.web.latest_version
          }
        }""",
    )
    finding = only(world.check())
    assert (finding["subject"], finding["value"], finding["declared"]) == (f"eks/launch-template/{name}", 1, 3)
    assert finding["declared_at"] == "infra/nodes.tf:2"


def test_a_template_is_not_held_against_a_group_that_uses_an_earlier_version_of_it(world, cluster):
    declared = resources(cluster)
    declared["aws_launch_template.main"] |= {"latest_version": 2, "metadata_options": [{"http_tokens": "optional"}]}
    declare(world, "state", declared)
    assert named(world.check()) == set()
    assert "may use an earlier version" in world.run("declared", world.folder / "terraform.tfstate").err


def test_what_cannot_be_named_or_tied_to_a_cluster_is_a_note(world):
    found, notes = rows(
        world,
        CLUSTER
        + """resource "aws_eks_access_entry" "ops" {
          cluster_name  = "shop"
          principal_arn = aws_iam_role.ops.arn
        }
        resource "aws_eks_addon" "dns" {
          cluster_name = data.aws_eks_cluster.other.id
          addon_name   = "coredns"
        }
        resource "aws_eks_addon" "cni" {
          cluster_name         = "shop"
          addon_name           = "vpc-cni"
          configuration_values = "{ hunter2"
        }""",
    )
    assert {subject for subject, _ in found} == {"eks/cluster", "eks/addon/vpc-cni"}
    assert "main.tf:4: aws_eks_access_entry.ops is not compared, because what names it" in notes
    assert "main.tf:8: aws_eks_addon.dns is not compared, because its cluster" in notes
    assert "hunter2" not in notes + str(found)


@pytest.mark.parametrize(
    ("said", "overwrites"),
    [
        ({"resolve_conflicts": "OVERWRITE"}, True),
        ({"resolve_conflicts_on_update": "OVERWRITE", "resolve_conflicts": None}, True),
        ({"resolve_conflicts_on_create": "OVERWRITE", "resolve_conflicts_on_update": "PRESERVE"}, None),
    ],
)
def test_an_add_on_overwrites_edits_only_if_its_updates_do(said, overwrites):
    attributes = {"cluster_name": "shop", "addon_name": "coredns", **said}
    addon = Resource(type="aws_eks_addon", address="a", form="terraform-state", at="s:1", attributes=attributes)
    [found] = statements([addon], Parsing(Catalogue.installed(), Fingerprinter(b"key")), [])
    assert found.document.facts.get("overwrites") == overwrites


def test_a_secret_in_an_add_ons_values_is_compared_without_being_stored(world, cluster):
    text = "auth:\n  password: hunter2-declared\nagent: {config: 'api_key: hunter2-declared'}\n"
    cluster.add_addon("agent", configurationValues=text)
    world.state(("aws_eks_addon.a", {"cluster_name": "shop", "addon_name": "agent", "configuration_values": text}))
    assert named(world.check()) == set()
    cluster.addons["agent"]["configurationValues"] = text.replace("hunter2-declared", "other")
    assert only(world.check())["subject"] == "eks/addon/agent"
    assert b"hunter2-declared" not in world.database.read_bytes()
