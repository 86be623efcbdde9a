"""Which code is a cluster's, and what the coverage says of code that is not compared."""

import json

import pytest

from tests.support.cli import named
from tests.support.clouds.eks_plain import CIDRS, OFFICE, WIDER, allow, state
from tests.support.clouds.eks_world import cluster, eks, eks_server, world

__all__ = ["cluster", "eks", "eks_server", "world"]
MODULE = 'module "platform" { source = "acme/platform/aws" }\n'


def root(world, folder, name, cidrs):
    body = f"name = {name}\nvpc_config {{ public_access_cidrs = {json.dumps(cidrs)} }}"
    world.declare(f"{folder}/main.tf", f'variable "name" {{}}\nresource "aws_eks_cluster" "main" {{\n{body}\n}}\n')


def state_in(world, folder, name, account="111122223333"):
    attributes = {"name": name, "arn": f"arn:aws:eks:eu-west-1:{account}:cluster/{name}"}
    resource = {"mode": "managed", "type": "aws_eks_cluster", "name": "main", "instances": [{"attributes": attributes}]}
    top = {"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "a", "resources": [resource]}
    world.declare(f"{folder}/terraform.tfstate", json.dumps(top))


def test_a_module_that_is_not_installed_is_a_gap_until_something_declares_the_cluster(cluster, world):
    world.declare("infra/main.tf", MODULE)
    assert world.run("check").status == 3
    state(world, cluster)
    found = world.coverage()["declared:infra"]
    assert found["outcome"] == "ok" and found["detail"].count("infra/main.tf:1: module platform is not installed") == 1


def test_a_resource_that_is_not_compared_is_named_in_the_coverage(world):
    root(world, "infra", '"shop"', OFFICE)
    addon = 'resource "aws_eks_addon" "a{}" {{\ncluster_name = "shop"\naddon_name = var.name\n}}\n'
    world.declare("infra/more.tf", "".join(map(addon.format, range(3))))
    found = world.coverage()["declared:infra"]
    assert found["outcome"] == "ok" and "infra/more.tf:1: aws_eks_addon.a0 is not compared" in found["detail"]
    assert "And 1 more" in found["detail"]


def test_a_state_that_turns_empty_is_no_all_clear(cluster, world):
    state(world, cluster)
    allow(cluster, WIDER)
    assert world.run("check").status == 1
    world.state()
    assert [world.run("check").status for _ in range(2)] == [3, 3]


def test_workspaces_share_their_code_unless_it_has_another_s_name(world):
    state_in(world, "infra/terraform.tfstate.d/prod", "shop")
    state_in(world, "infra/terraform.tfstate.d/dev", "dev")
    root(world, "infra", "terraform.workspace", WIDER)
    assert ("eks/cluster", CIDRS) in named(world.check(), "drift")
    root(world, "infra", '"dev"', WIDER)
    found = world.coverage()["declared:infra"]
    assert found["outcome"] == "partial" and "its code declares 1 managed cluster" in found["detail"]


@pytest.mark.parametrize(
    ("own", "other", "states"),
    [
        ("var.name", "var.name", {"envs/prod": ["shop"], "envs/dev": ["dev"]}),
        ('"shop"', '"shop"', {"envs/prod": ["shop"], "envs/dev": ["shop", "999999999999"]}),
        ('"shop"', "var.name", {}),
    ],
)
def test_of_root_modules_that_are_copies_only_the_cluster_s_own_counts(world, own, other, states):
    root(world, "envs/prod", own, WIDER)
    root(world, "envs/dev", other, OFFICE)
    for folder, whose in states.items():
        state_in(world, folder, *whose)
    found = [(row["kind"], row["declared_at"]) for row in world.check() if row["setting"] == CIDRS]
    assert found == [("drift", "envs/prod/main.tf:4")]


def test_copies_that_cannot_be_told_apart_are_a_gap_even_beside_a_state(world):
    root(world, "envs/prod", "var.name", WIDER)
    root(world, "envs/dev", "var.name", OFFICE)
    state_in(world, "states", "shop")
    assert world.coverage()["declared:envs"]["outcome"] == "partial"
