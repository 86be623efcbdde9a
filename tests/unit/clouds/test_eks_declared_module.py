"""Calls of terraform-aws-modules/eks."""

import pytest

from collectors.context import Parsing
from collectors.terraform.clouds import eks as mapping
from collectors.terraform.modules import eks as module
from collectors.terraform.modules.call import Call
from collectors.terraform.modules.eks_versions import majors
from schemas.catalogue.lookup import Catalogue
from schemas.objects.documents import UNKNOWN
from schemas.secrets import Fingerprinter
from tests.support.cli import named
from tests.support.clouds.eks import Eks
from tests.support.clouds.eks_code import KEY, ROLE, equip
from tests.support.clouds.eks_replies import POLICY
from tests.support.clouds.world import Managed

SOURCE = "terraform-aws-modules/eks/aws"
GIT = "terraform-aws-modules/terraform-aws-eks"
MAIN = "main-2025070412000000000000000a"
HOPS = "MetadataOptions.HttpPutResponseHopLimit"
# `~` stands for the prefix that inputs had before version 21.
CALL = f"""module "eks" {{
  source  = "{SOURCE}"
  version = "VERSION"

  ~name                         = "shop"
  ~endpoint_public_access       = true
  ~endpoint_public_access_cidrs = ["198.51.100.0/24", "203.0.113.7/32"]
  authentication_mode           = "API"
  subnet_ids                    = module.vpc.private_subnets
  ~zonal_shift_config           = {{ enabled = true }}
  ~compute_config               = {{ enabled = true, node_pools = ["system"] }}
  ~remote_network_config = {{
    remote_node_networks = {{ cidrs = ["10.52.0.0/16"] }}
    remote_pod_networks  = {{ cidrs = ["10.53.0.0/16"] }}
  }}
  ~addons = {{
    coredns    = {{ configuration_values = jsonencode({{ replicaCount = 3 }}) }}
    kube-proxy = {{}}
    vpc-cni    = {{ before_compute = true, service_account_role_arn = module.irsa.arn }}
  }}
  access_entries = {{
    dev = {{
      principal_arn     = "{ROLE}dev"
      kubernetes_groups = ["developers"]
      policy_associations = {{
        edit = {{
          policy_arn   = "{POLICY}AmazonEKSEditPolicy"
          access_scope = {{ type = "namespace", namespaces = ["shop", "web"] }}
        }}
      }}
    }}
  }}
  ~identity_providers = {{
    corp = {{
      issuer_url      = "https://login.example.com"
      client_id       = "kubernetes"
      username_claim  = "email"
      username_prefix = "corp:"
      groups_claim    = "groups"
      groups_prefix   = "oidc:"
      required_claims = {{ hd = "example.com" }}
    }}
  }}
  eks_managed_node_groups = {{
    main = {{ max_size = 6, labels = {{ pool = "main" }}, node_repair_config = {{ enabled = true }} }}
    batch = {{
      use_name_prefix            = false
      use_custom_launch_template = false
      max_size                   = 6
      disk_size                  = 50
      capacity_type              = "SPOT"
      labels                     = {{ pool = "batch" }}
      taints                     = {{ only = {{ key = "batch", value = true, effect = "NO_SCHEDULE" }} }}
      update_config              = {{ max_unavailable = 1 }}
      remote_access              = {{ ec2_ssh_key = "ops", source_security_group_ids = ["sg-0bastion"] }}
    }}
  }}
  fargate_profiles = {{
    jobs = {{ selectors = [{{ namespace = "jobs" }}, {{ namespace = "web", labels = {{ on = "fargate" }} }}] }}
  }}
}}

resource "aws_eks_pod_identity_association" "checkout" {{
  cluster_name    = module.eks.cluster_name
  namespace       = "shop"
  service_account = "checkout"
  role_arn        = "{ROLE}checkout"
  target_role_arn = "{ROLE}target"
}}
"""


def call(version, **inputs):
    return Call(address="module.eks", source=SOURCE, version=version, at="main.tf:1", inputs=inputs)


def declared(version, **inputs):
    """The documents by subject, and the notes."""
    made, parsing = module.expand(call(version, **inputs)), Parsing(Catalogue.installed(), Fingerprinter(b"key"))
    return {each.subject: each.document for each in mapping.statements(made.resources, parsing, made.notes)}, made.notes


@pytest.mark.parametrize(("version", "prefix", "hops"), [("20.37.1", "cluster_", 2), ("~> 21.0", "", 1)])
def test_a_cluster_that_matches_its_call_is_quiet_until_it_leaves_an_input_or_a_default(
    tmp_path, version, prefix, hops
):
    with Eks() as eks:
        cluster = equip(eks.add("shop"))
        cluster.nodegroups[MAIN] = cluster.nodegroups.pop("main") | {"nodegroupName": MAIN}
        cluster.template(MAIN)["MetadataOptions"]["HttpPutResponseHopLimit"] = hops
        world = Managed(tmp_path, **eks.block("shop"))
        world.declare("infra/main.tf", CALL.replace("~", prefix).replace("VERSION", version))
        assert named(world.check()) == set()

        cluster.set_logging("api", "authenticator")
        cluster.body["resourcesVpcConfig"]["publicAccessCidrs"].append("192.0.2.0/24")
        cluster.template(MAIN)["MetadataOptions"]["HttpPutResponseHopLimit"] = 3
        cluster.nodegroups[MAIN]["launchTemplate"] = cluster.add_launch_template("main", **cluster.template(MAIN))
        cluster.nodegroups["batch"]["taints"] = []
        cluster.associate(ROLE + "dev", "AmazonEKSEditPolicy", "shop")
        next(iter(cluster.pod_identities.values()))["roleArn"] = ROLE + "admin"
        del cluster.addons["kube-proxy"], cluster.fargate["jobs"]
        found = {(row["subject"], row["setting"]): row["declared_at"] for row in world.check() if row["declared_at"]}
    assert found == {
        ("eks/cluster", "logging.clusterLogging"): "infra/main.tf:1",
        ("eks/cluster", "resourcesVpcConfig.publicAccessCidrs"): "infra/main.tf:7",
        ("eks/addon/kube-proxy", None): "infra/main.tf:18",
        (f"eks/access-policy/{ROLE}dev/AmazonEKSEditPolicy", "accessScope.namespaces"): "infra/main.tf:28",
        (f"eks/launch-template/{MAIN}", HOPS): "infra/main.tf:45",
        ("eks/nodegroup/batch", "taints"): "infra/main.tf:53",
        ("eks/fargate/jobs", None): "infra/main.tf:59",
        ("eks/pod-identity/shop/checkout", "roleArn"): "infra/main.tf:67",
    }


@pytest.mark.parametrize(
    "source",
    [
        SOURCE,
        f"registry.example.com/{SOURCE}",
        f"tfr:///{SOURCE}?version=20.8.4",
        f"tfr://registry.example.com/{SOURCE}//.?version=20.8.4",
        f"github.com/{GIT}",
        f"git::https://github.com/{GIT}.git?ref=v20.8.4",
        f"git@github.com:{GIT}.git//?ref=v19.21.0",
        f"git::ssh://git@github.com/{GIT}?depth=1&ref=2cb1fac",
    ],
)
def test_each_spelling_of_the_source_is_recognised(source):
    assert module.recognises(source)


@pytest.mark.parametrize(
    "source",
    [f"{SOURCE}//modules/karpenter", f"github.com/{GIT}//modules/aws-auth?ref=v20.0.0", f"./{SOURCE}", "acme/eks/aws"],
)
def test_other_modules_are_not_taken_for_it(source):
    assert not module.recognises(source)


@pytest.mark.parametrize(
    ("version", "inputs", "expected"),
    [
        ("v19.21.0", [], [19]),
        ("~> 20.8", [], [20]),
        (">= 19.0, < 21.0.0", [], [19, 20]),
        (">= 19, < 21.2", ["name"], [21]),
        (">= 19.0", ["cluster_name"], [19, 20]),
        ("2cb1fac", ["cluster_name", "access_entries"], [20]),
    ],
)
def test_the_major_version_follows_from_the_constraint_and_the_inputs(version, inputs, expected):
    assert majors(call(version, **dict.fromkeys(inputs, "x"))) == expected


def test_with_the_major_version_open_only_the_defaults_that_all_share_count():
    found, notes = declared(None, cluster_name="shop")
    assert found["eks/cluster"].settings["logging.clusterLogging"] == ["api", "audit", "authenticator"]
    assert found["eks/cluster"].origins["logging.clusterLogging"] == "default"
    assert "accessConfig.authenticationMode" in found["eks/cluster"].unknown
    assert "Set `version`" in notes[0]
    mode = "accessConfig.authenticationMode"
    assert declared("20.0.0", cluster_name="shop")[0]["eks/cluster"].settings[mode] == "API_AND_CONFIG_MAP"
    assert mode not in declared("19.21.0", cluster_name="shop")[0]["eks/cluster"].settings


@pytest.mark.parametrize(("version", "prefix"), [("18.31.2", "cluster_"), ("22.0.0", "")])
def test_of_another_major_version_only_what_is_written_counts(version, prefix):
    found, notes = declared(version, **{f"{prefix}name": "shop", f"{prefix}enabled_log_types": ["audit"]})
    assert found["eks/cluster"].settings["logging.clusterLogging"] == ["audit"]
    assert "resourcesVpcConfig.endpointPublicAccess" in found["eks/cluster"].unknown
    assert "19 to 21 only" in notes[0]


@pytest.mark.parametrize(
    ("version", "inputs", "key"),
    [
        ("20.0.0", {"cluster_encryption_config": {}}, None),
        ("21.0.0", {"encryption_config": {}}, UNKNOWN),
        ("21.1.0", {"encryption_config": None}, None),
        ("19.0.0", {"cluster_encryption_config": {"provider_key_arn": KEY}}, UNKNOWN),
        ("19.0.0", {"cluster_encryption_config": {"provider_key_arn": KEY}, "create_kms_key": False}, KEY),
    ],
)
def test_the_key_is_the_modules_own_unless_it_is_told_otherwise(version, inputs, key):
    settings = declared(version, **inputs)[0]["eks/cluster"].settings
    assert settings.get("encryptionConfig.provider.keyArn", UNKNOWN) == key


@pytest.mark.parametrize(
    ("version", "addon", "overwrites"),
    [
        ("19.21.0", {}, True),
        ("19.21.0", {"resolve_conflicts": "PRESERVE"}, None),
        ("20.0.0", {"resolve_conflicts": "PRESERVE"}, True),
        ("20.0.0", {"resolve_conflicts_on_update": "PRESERVE"}, None),
    ],
)
def test_add_ons_are_overwritten_unless_the_input_of_that_version_says_not(version, addon, overwrites):
    found, _ = declared(version, cluster_name="shop", cluster_addons={"coredns": addon})
    assert found["eks/addon/coredns"].facts.get("overwrites") == overwrites


def test_groups_share_defaults_before_version_21_and_metadata_options_are_taken_whole():
    groups = {"a": {"min_size": 4, "metadata_options": {"http_tokens": "optional"}}, "b": {"name": "web"}}
    shared = {"min_size": 2, "instance_types": ["m5.large"]}
    found, _ = declared("19.0.0", eks_managed_node_groups=groups, eks_managed_node_group_defaults=shared)
    assert [found[f"eks/nodegroup/{name}-*"].settings["scalingConfig.minSize"] for name in ("a", "web")] == [4, 2]
    assert (
        found["eks/nodegroup/a-*"].facts["inputs"]["instanceTypes"] == "eks_managed_node_group_defaults.instance_types"
    )
    assert found["eks/launch-template/a-*"].settings == {"MetadataOptions.HttpTokens": "optional", "KeyName": None}
    assert declared("21.0.0", eks_managed_node_groups=groups)[0]["eks/launch-template/a-*"].settings[HOPS] == 1


def test_what_is_not_created_or_not_known_is_not_declared():
    assert declared("21.0.0", name="shop", create=False) == ({}, [])
    groups = {"off": {"create": False}, "maybe": {"create": UNKNOWN}, "opaque": UNKNOWN}
    found, notes = declared("21.0.0", name="shop", eks_managed_node_groups=groups, addons=UNKNOWN)
    assert list(found) == ["eks/cluster"]
    assert [word for word in ("addons", "maybe", "opaque", '"off"') if word in str(notes)] == [
        "addons",
        "maybe",
        "opaque",
    ]


def test_addresses_are_those_of_the_modules_state():
    made = module.expand(
        call(
            "21.0.0",
            addons={"coredns": {}, "vpc-cni": {"before_compute": True}},
            access_entries={"dev": {"policy_associations": {"edit": {}}}},
            identity_providers={"corp": {}},
            eks_managed_node_groups={"main": {}},
            fargate_profiles={"jobs": {}},
        )
    )
    assert {each.address.removeprefix("module.eks.") for each in made.resources} == {
        "aws_eks_cluster.this[0]",
        'aws_eks_addon.this["coredns"]',
        'aws_eks_addon.before_compute["vpc-cni"]',
        'aws_eks_access_entry.this["dev"]',
        'aws_eks_access_policy_association.this["dev_edit"]',
        'aws_eks_identity_provider_config.this["corp"]',
        'module.eks_managed_node_group["main"].aws_eks_node_group.this[0]',
        'module.eks_managed_node_group["main"].aws_launch_template.this[0]',
        'module.fargate_profile["jobs"].aws_eks_fargate_profile.this[0]',
    }
