"""The mappings against Terraform's real cloud providers. They get dummy keys, and nothing but loopback to talk to."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from collectors.terraform.clouds import eks_rows, registry
from collectors.terraform.clouds.rows import NO_OPINION
from collectors.terraform.resource import Resource
from recorder.fixes.clouds import hcl
from tests.support import lab
from tests.support.clouds.server import BARE_404, CloudServer
from tests.support.world import cprec

ROWS = [(mapped.type, row) for several in registry.MAPPED.values() for mapped in several for row in mapped.rows]
UNVERIFIED = {f"aws_eks_cluster.{row.attribute}" for row in eks_rows.NEWER}
AWKWARD_TEXTS = ["${a}", "$${a}", "$$${a}", "%{if a}", "%%{a}", "$", "$%{", 'a"\\', "\x1b[2J\n\u202e", "for", "é"]

PROVIDERS = """
terraform {
  required_providers {
    aws     = { source = "hashicorp/aws" }
    google  = { source = "hashicorp/google" }
    azurerm = { source = "hashicorp/azurerm" }
  }
}
"""
CODE = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}
variable "region" { default = "eu-west-1" }
provider "aws" {
  region                      = var.region
  access_key                  = "dummy"
  secret_key                  = "dummy"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  max_retries                 = 1
  endpoints {
    ec2 = "@URL@"
    eks = "@URL@"
    iam = "@URL@"
    sts = "@URL@"
  }
}
module "shop" {
  source  = "./cluster"
  name    = "shop"
  offices = ["203.0.113.0/24", "198.51.100.0/24"]
}
resource "aws_eks_addon" "dns" {
  cluster_name                = module.shop.name
  addon_name                  = "coredns"
  configuration_values        = jsonencode({ replicaCount = 3 })
  resolve_conflicts_on_update = "OVERWRITE"
}
resource "aws_eks_access_entry" "team" {
  for_each          = toset(["dev", "ops"])
  cluster_name      = module.shop.name
  principal_arn     = "arn:aws:iam::111122223333:role/${each.key}"
  kubernetes_groups = [each.key]
}
"""
MODULE = """
variable "name" {}
variable "offices" {}
variable "release" { default = null }
output "name" { value = aws_eks_cluster.this.name }
resource "aws_eks_cluster" "this" {
  name                      = var.name
  version                   = var.release
  role_arn                  = "arn:aws:iam::111122223333:role/cluster"
  enabled_cluster_log_types = ["audit", "api"]
  access_config {
    authentication_mode = "API"
  }
  vpc_config {
    subnet_ids              = ["subnet-1", "subnet-2"]
    endpoint_private_access = true
    public_access_cidrs     = var.offices
  }
}
resource "aws_eks_node_group" "main" {
  cluster_name    = aws_eks_cluster.this.id
  node_group_name = "main"
  node_role_arn   = "arn:aws:iam::111122223333:role/node"
  subnet_ids      = ["subnet-1"]
  instance_types  = ["m6i.large"]
  scaling_config {
    desired_size = 2
    min_size     = 1
    max_size     = 5
  }
}
"""


@pytest.fixture(scope="module")
def terraform(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    program, mirror = Path(lab.lab("tools").strip()) / "bin/terraform", json.dumps(lab.lab("providers").strip())
    (home / "rc").write_text(f"provider_installation {{\n  filesystem_mirror {{ path = {mirror} }}\n}}\n")
    environment = {"PATH": os.defpath, "HOME": str(home), "TF_CLI_CONFIG_FILE": str(home / "rc"), "TF_INPUT": "0"}
    environment |= {"CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}

    def run(folder, *arguments):
        command = [program, *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def schemas(terraform, tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemas")
    (folder / "main.tf").write_text(PROVIDERS)
    terraform(folder, "init")
    providers = json.loads(terraform(folder, "providers", "schema", "-json"))["provider_schemas"].values()
    listed = {name: schema["block"] for each in providers for name, schema in each["resource_schemas"].items()}
    return {name: listed[name] for name in registry.TYPES}


def described(block, path):
    """The schema of an attribute or block, if the path is as a state spells it."""
    name, _, rest = path.partition(".")
    if attribute := block.get("attributes", {}).get(name):
        return attribute if holds(attribute["type"], rest) else None
    inner = block.get("block_types", {}).get(name)
    if not inner or not rest:
        return inner
    if inner["nesting_mode"] == "single":
        return described(inner["block"], rest)
    index, _, rest = rest.partition(".")
    return None if not index.isdigit() else described(inner["block"], rest) if rest else inner


def holds(shape, path):
    key, _, rest = path.partition(".")
    if not path or isinstance(shape, str):
        return not path
    kind, inner = shape[:2]
    if kind == "object":
        return key in inner and holds(inner[key], rest)
    return (kind == "map" or key.isdigit()) and holds(inner, rest)


def first(schemas, kind, row):
    return next(filter(None, (described(schemas[kind], path) for path in (row.attribute, *row.older))), None)


def test_every_mapped_attribute_is_in_its_providers_schema_or_is_said_not_to_be(schemas):
    assert all(registry.MAPPED.values())
    assert {f"{kind}.{row.attribute}" for kind, row in ROWS if not first(schemas, kind, row)} == UNVERIFIED


def test_code_that_leaves_out_a_computed_attribute_has_no_opinion(schemas):
    def omitted(kind, row):
        bare = Resource(type=kind, address=f"{kind}.a", form="terraform-code", at="main.tf:1", attributes={})
        return row.omitted(bare) if callable(row.omitted) else row.omitted

    computed = [(kind, row) for kind, row in ROWS if (first(schemas, kind, row) or {}).get("computed")]
    assert computed
    assert {f"{kind}.{row.attribute}" for kind, row in computed if omitted(kind, row) is not NO_OPINION} == set()


def test_terraform_reads_the_text_in_a_fix_as_text_and_would_not_format_it(terraform, tmp_path):
    value = {"texts": AWKWARD_TEXTS, "keys": dict.fromkeys(AWKWARD_TEXTS, 1), "a": None, "longer": [{"b": True}]}
    (tmp_path / "main.tf").write_text(hcl.body({"locals": hcl.Block(value=value)}))
    terraform(tmp_path, "fmt", "-check")
    (tmp_path / "out.tf").write_text('output "value" { value = local.value }')
    terraform(tmp_path, "apply", "-auto-approve")
    assert json.loads(terraform(tmp_path, "output", "-json", "value")) == value


def test_a_real_plan_declares_what_its_code_does(terraform, tmp_path):
    code = tmp_path / "code"
    (code / "cluster").mkdir(parents=True)
    (code / "cluster/main.tf").write_text(MODULE)
    with CloudServer() as aws:
        aws.fail("", BARE_404)
        (code / "main.tf").write_text(CODE.replace("@URL@", aws.url))
        terraform(code, "init")
        terraform(code, "plan", f"-out={tmp_path / 'plan'}")
    (tmp_path / "plan.json").write_text(terraform(code, "show", "-json", tmp_path / "plan"))

    def declared(path):
        rows = cprec("--db", tmp_path / "unused.db", "declared", path, "--format", "json").json
        assert {(row["cluster"]["name"], row["cluster"]["region"]) for row in rows} == {("shop", "eu-west-1")}
        return {(row["subject"], row["setting"]): row["value"] for row in rows if row["value"]}

    planned = declared(tmp_path / "plan.json")
    assert planned["eks/cluster", "resourcesVpcConfig.publicAccessCidrs"] == ["198.51.100.0/24", "203.0.113.0/24"]
    assert len({subject for subject, _ in planned}) == 5
    assert planned == declared(code)
