import json

import pytest

from collectors.terraform.hcl import budget
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.root import evaluate_root
from collectors.terraform.hcl.variables import Given
from collectors.terraform.resource import Missing
from schemas.errors import FileError
from schemas.objects.documents import UNKNOWN
from tests.support.hcl import write

CLUSTER = """\
variable "net" { type = object({ public = bool, private = optional(bool, true) }) }
variable "logs" { default = ["api"] }
resource "aws_eks_cluster" "this" {
  name                      = "shop"
  enabled_cluster_log_types = var.logs
  vpc_config {
    endpoint_public_access  = var.net.public
    endpoint_private_access = var.net.private
  }
}
output "id" { value = aws_eks_cluster.this.id }
output "name" { value = aws_eks_cluster.this.name }
"""


@pytest.fixture
def evaluated(tmp_path):
    def run(files, root="."):
        write(tmp_path, files if isinstance(files, dict) else {"main.tf": files})
        disk = Disk(tmp_path, confined=False)
        return evaluate_root(disk.at(tmp_path / root), Given(), disk)

    return run


@pytest.fixture
def resources(evaluated):
    return lambda *arguments: {each.address: each for each in evaluated(*arguments).resources}


def test_a_value_is_traced_through_a_module_to_the_line_that_sets_it(resources):
    main = """\
variable "public" {}
locals { net = { public = var.public } }
module "cluster" {
  source = "../../modules/cluster"
  net    = local.net
}
resource "aws_eks_addon" "by_id" { cluster_name = module.cluster.id }
resource "aws_eks_addon" "by_name" { cluster_name = try(module.cluster.name, null) }
"""
    files = {"envs/a/main.tf": main, "envs/a/terraform.tfvars": '\npublic = "false"', "modules/cluster/c.tf": CLUSTER}
    found = resources(files, "envs/a")
    cluster, public = found["module.cluster.aws_eks_cluster.this"], "vpc_config.0.endpoint_public_access"
    assert cluster.get("vpc_config") == [{"endpoint_public_access": False, "endpoint_private_access": True}]
    assert (cluster.place(public), cluster.inputs[public]) == ("envs/a/terraform.tfvars:2", "net.public")
    assert (cluster.at, cluster.place("vpc_config.0.other")) == ("modules/cluster/c.tf:3", "modules/cluster/c.tf:6")
    assert ["enabled_cluster_log_types" in cluster.defaulted, public in cluster.defaulted] == [True, False]
    addons = [found["aws_eks_addon.by_id"], found["aws_eks_addon.by_name"]]
    assert [each.get("cluster_name") for each in addons] == [UNKNOWN, "shop"]
    assert [each.references["cluster_name"] for each in addons] == [cluster.address] * 2


def test_count_and_for_each_make_instances_or_a_note(evaluated):
    found = evaluated("""\
resource "aws_eks_addon" "none" { count = 0 }
resource "aws_eks_addon" "open" { for_each = data.a.b.names }
resource "aws_eks_addon" "endless" { count = 1e30 }
resource "aws_eks_addon" "each" {
  for_each   = { dns = data.a.b.id }
  addon_name = each.key
}
resource "aws_iam_role" "unmapped" { count = data.a.b.count }
""")
    assert [(each.address, each.attributes) for each in found.resources] == [
        ('aws_eks_addon.each["dns"]', {"addon_name": "dns"})
    ]
    assert [note.split(": ")[:2] for note in found.notes] == [
        ["main.tf:2", "no opinion on aws_eks_addon.open"],
        ["main.tf:3", "no opinion on aws_eks_addon.endless"],
    ]


def test_dynamic_blocks_join_the_written_ones_in_order(resources):
    [group] = resources("""resource "aws_eks_node_group" "a" {
      taint { key = "first" }
      dynamic "taint" {
        for_each = { b = [1], a = [] }
        iterator = it
        content {
          key = it.key
          dynamic "inner" {
            for_each = it.value
            content { both = "${it.key}${inner.value}" }
          }
        }
      }
      dynamic "remote_access" {
        for_each = data.a.b.keys
        content {}
      }
    }""").values()
    taints = [{"key": "first"}, {"key": "a", "inner": []}, {"key": "b", "inner": [{"both": "b1"}]}]
    assert group.attributes == {"taint": taints, "remote_access": UNKNOWN}


def test_ignored_changes_are_no_opinion_even_where_nothing_is_written(resources):
    found = resources("""
    resource "aws_eks_node_group" "some" {
      labels = { a = 1, b = 2 }
      scaling_config {
        min_size = 1
        max_size = 2
      }
      lifecycle { ignore_changes = [scaling_config[0].min_size, labels["a"], "taint", update_config.0.max_unavailable] }
    }
    resource "aws_eks_cluster" "all" {
      name    = "shop"
      version = "1.33"
      lifecycle { ignore_changes = all }
    }""")
    assert found["aws_eks_node_group.some"].attributes == {
        "labels": {"a": UNKNOWN, "b": 2},
        "scaling_config": [{"min_size": UNKNOWN, "max_size": 2}],
        "taint": UNKNOWN,
        "update_config": UNKNOWN,
    }
    wanted = ("name", "version", "enabled_cluster_log_types")
    assert list(map(found["aws_eks_cluster.all"].get, wanted)) == ["shop", UNKNOWN, UNKNOWN]


def test_overrides_replace_attributes_and_blocks_and_tofu_files_replace_their_namesakes(resources):
    override = 'resource "aws_eks_cluster" "this" {\n name = "new"\n vpc_config { subnet_ids = [] }\n}'
    [cluster] = resources({"z.tofu": CLUSTER, "z.tf": "{", ".z.tf": "{", "a_override.tf": override}).values()
    assert (cluster.get("name"), cluster.place("name")) == ("new", "a_override.tf:2")
    assert cluster.get("enabled_cluster_log_types") == ["api"]
    assert cluster.get("vpc_config.0.endpoint_public_access") is Missing.ATTRIBUTE


def test_json_tells_blocks_from_maps_and_has_lines(resources):
    body = {
        "//": "a comment",
        "labels": {"a": "${var.a}"},
        "scaling_config": {"min_size": "${1 + 1}"},
        "dynamic": {"taint": {"for_each": {"k": 1}, "content": {"key": "${taint.key}"}}},
        "lifecycle": {"ignore_changes": ["version"]},
    }
    code = {"resource": {"aws_eks_node_group": {"a": body}}, "variable": {"a": {"default": "${as it is}"}}}
    [group] = resources({"main.tf.json": json.dumps(code, indent=1)}).values()
    blocks = {"scaling_config": [{"min_size": 2}], "taint": [{"key": "k"}]}
    assert group.attributes == {"labels": {"a": "${as it is}"}, "version": UNKNOWN, **blocks}
    assert group.place("scaling_config.0.min_size") == "main.tf.json:10"


def test_providers_are_inherited_aliased_and_passed_on_without_their_credentials(resources):
    main = """
    provider "aws" {
      region     = "eu-west-1"
      secret_key = "hunter2"
    }
    provider "aws" {
      alias  = "us"
      region = "us-${"east"}-1"
    }
    resource "aws_eks_cluster" "aliased" { provider = aws.us }
    module "inherits" { source = "./m" }
    module "passed" {
      source    = "./m"
      providers = { aws = aws.us }
    }"""
    found = resources({"main.tf": main, "m/main.tf": CLUSTER + 'provider "aws" {}'})
    assert {address.split(".")[1]: each.provider for address, each in found.items()} == {
        "aliased": {"region": "us-east-1"},
        "inherits": {"region": "eu-west-1"},
        "passed": {"region": "us-east-1"},
    }


@pytest.mark.parametrize(
    ("constraint", "locked", "major"),
    [("~> 5.0", None, 5), (">= 5.1, < 6", None, 5), ("6.2.0", None, 6), (">= 5", None, None), (">= 5", "6.1.0", 6)],
)
def test_the_providers_major_version_is_the_locked_one_or_the_only_one_allowed(resources, constraint, locked, major):
    files = {"main.tf": CLUSTER + f'terraform {{\nrequired_providers {{\naws = {{ version = "{constraint}" }}\n}}\n}}'}
    lock = {".terraform.lock.hcl": f'provider "example.org/hashicorp/aws" {{ version = "{locked}" }}'} if locked else {}
    assert resources(files | lock)["aws_eks_cluster.this"].provider_major == major


@pytest.mark.parametrize(
    ("source", "version", "used"),
    [("acme/cluster/aws", "~> 1.2", True), ("acme/cluster/aws", "2.0.0", False), ("other/cluster/aws", "1.4.0", False)],
)
def test_an_installed_module_is_used_only_if_it_is_the_one_that_the_code_asks_for(evaluated, source, version, used):
    record = {"Key": "a", "Source": "example.org/acme/cluster/aws", "Version": "1.4.0", "Dir": ".terraform/modules/a"}
    files = {
        "main.tf": f'module "a" {{\n source = "{source}"\n version = "{version}"\n}}',
        ".terraform/modules/modules.json": json.dumps({"Modules": [record]}),
        ".terraform/modules/a/main.tf": CLUSTER,
    }
    found = evaluated(files)
    assert [each.place("enabled_cluster_log_types") for each in found.resources] == (["main.tf:1"] if used else [])
    assert found.missing == ({} if used else {"a": "main.tf:1"})


def test_the_public_eks_module_is_known_by_its_inputs_even_where_they_use_its_outputs(resources):
    found = resources("""
    locals { name = module.eks.cluster_name }
    module "eks" {
      source  = "terraform-aws-modules/eks/aws"
      version = "~> 21.0"
      name    = "shop"
      tags    = { cluster = local.name }
      endpoint_public_access = true
    }
    resource "aws_eks_addon" "a" { cluster_name = local.name }""")
    [cluster] = [each for each in found.values() if each.type == "aws_eks_cluster"]
    assert cluster.place("vpc_config.0.endpoint_public_access") == "main.tf:8"
    addon = found["aws_eks_addon.a"]
    assert (addon.get("cluster_name"), addon.references["cluster_name"]) == ("shop", cluster.address)


def test_recursion_and_expansion_end_in_an_error(evaluated, monkeypatch):
    with pytest.raises(FileError, match=r"main.tf:1: modules call each other"):
        evaluated('module "again" { source = "./" }')
    chain = "".join(f"l{n} = local.l{n + 1}\n" for n in range(400))
    with pytest.raises(FileError, match="nested too deeply"):
        evaluated(f'locals {{\n{chain}}}\nresource "aws_eks_cluster" "a" {{ name = local.l0 }}')
    monkeypatch.setattr(budget, "MAX_STEPS", 20_000)
    loops = "[for a in range(999) : length([for b in range(999) : length([for c in range(999) : 1])])]"
    with pytest.raises(FileError, match=r"main.tf:1: the module expands to too much"):
        evaluated(f'resource "aws_eks_cluster" "a" {{ name = {loops} }}')


@pytest.mark.parametrize(
    "repeat", ["count = -1", 'for_each = true ? ["a"] : var.open', "for_each = { (var.long) = 1 }"]
)
def test_instances_that_cannot_be_told_are_noted_and_not_taken_for_none(evaluated, repeat):
    variables = f'variable "open" {{}}\nvariable "long" {{ default = "{"a" * 2000}" }}\n'
    result = evaluated(f'{variables}resource "aws_eks_addon" "a" {{ {repeat} }}')
    assert not result.resources and "no opinion on aws_eks_addon.a" in result.notes[0]


def test_a_long_key_is_paid_for_with_every_item_beneath_it(evaluated):
    with pytest.raises(FileError, match="expands to too much"):
        evaluated(f'resource "aws_eks_addon" "a" {{ tags = {{ {"a" * 200_000} = range(1000) }} }}')


def test_a_block_that_is_written_as_an_attribute_is_unknown_and_not_left_out(resources):
    found = resources('resource "aws_eks_cluster" "a" { vpc_config = { endpoint_public_access = false } }')
    assert found["aws_eks_cluster.a"].get("vpc_config.0.endpoint_public_access") == UNKNOWN


def test_lookup_gives_its_default_for_an_output_that_a_module_lacks(resources):
    main = 'module "m" { source = "./m" }\nresource "aws_eks_addon" "a" { v = lookup(module.m, "no", 1) }'
    assert resources({"main.tf": main, "m/main.tf": "locals {}"})["aws_eks_addon.a"].get("v") == 1


def test_a_type_with_a_number_for_a_key_gives_no_value(resources):
    main = 'variable "v" {\ntype = object({ 1 = optional(any) })\ndefault = {}\n}\n'
    assert resources(main + 'resource "aws_eks_addon" "a" { v = var.v }')["aws_eks_addon.a"].get("v") == UNKNOWN
