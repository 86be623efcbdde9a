"""What states and plans hand to the mappings."""

import json

import msgspec
import pytest

from collectors.context import Parsing
from collectors.iac.model import CodeFile
from collectors.terraform.configuration import Configuration
from collectors.terraform.files import Top
from collectors.terraform.format import FORMAT
from collectors.terraform.resource import Resource
from schemas.catalogue.lookup import Catalogue
from schemas.secrets import Fingerprinter
from tests.support.fixtures import own_home
from tests.support.world import cprec

__all__ = ["own_home"]
CLUSTER = 'module.team["a.b"].aws_eks_cluster.this[0]'
CIDRS = "resourcesVpcConfig.publicAccessCidrs"
VALUES = {"name": "shop", "version": "1.33", "vpc_config": [{"public_access_cidrs": ["10.0.0.0/8", "10.1.0.0/16"]}]}


def constant(value):
    return {"constant_value": value}


def uses(*names):
    return {"references": list(names)}


def configuration(expressions, *, inputs=None, provider=None, constraint="", beside=()):
    inner = {
        "resources": [
            {"address": "aws_eks_cluster.this", "provider_config_key": "team:aws", "expressions": expressions}
        ],
        "variables": {"release": {"default": None}, "cidrs": {"default": ["10.0.0.0/8"]}},
        "outputs": {"name": {"expression": uses("aws_eks_cluster.this[0].id", "aws_eks_cluster.this[0]")}},
    }
    root = {"resources": list(beside), "module_calls": {"team": {"expressions": inputs or {}, "module": inner}}}
    root["variables"] = {"region": {}, "env": {}, "hidden": {"sensitive": True}}
    aws = {"expressions": provider or {}, "version_constraint": constraint}
    given = {"region": {"value": "eu-west-1"}, "env": {"value": "prod"}, "hidden": {"value": "us-east-1"}}
    return {"configuration": {"root_module": root, "provider_config": {"aws": aws}}, "variables": given}


def explained(plan, address=CLUSTER, others=()):
    resource = Resource(type="any", address=address, form="terraform-plan", at="plan.json:1", attributes=VALUES)
    top = msgspec.json.decode(json.dumps(plan), type=Top)
    return Configuration(top, [CLUSTER, address, *others]).explained(resource)


@pytest.mark.parametrize(
    ("expression", "inputs", "written"),
    [
        (constant("1.33"), {}, True),
        (constant(1.33), {}, True),
        (constant("1.32"), {}, False),  # as under ignore_changes
        (constant(None), {}, False),
        (uses("var.release"), {}, False),
        (uses("var.release"), {"release": constant("1.33")}, True),
        (uses("var.release"), {"release": uses("local.release")}, True),
        (uses("var.release.next", "var.release"), {"release": constant({"last": "1.32"})}, False),
        ({}, {}, True),  # a function of constants
    ],
)
def test_a_planned_value_is_the_codes_own_unless_that_is_null_or_ignored(expression, inputs, written):
    assert ("version" in explained(configuration({"version": expression}, inputs=inputs)).written) is written


def test_a_block_is_written_only_as_far_as_its_attributes_are():
    path = "vpc_config.0.public_access_cidrs"
    assert explained(configuration({"vpc_config": [{}]})).written == {"vpc_config.0"}
    reordered = {"vpc_config": [{"public_access_cidrs": constant(["10.1.0.0/16", "10.0.0.0/8"])}]}
    assert path in explained(configuration(reordered)).written


def test_a_reference_is_followed_through_outputs_and_to_the_instance_with_the_same_key():
    def target(*names, others=()):
        addon = {"address": "aws_eks_addon.dns", "expressions": {"cluster_name": uses(*names)}}
        return explained(configuration({}, beside=[addon]), 'aws_eks_addon.dns["x"]', others).references

    assert target('module.team["a.b"].name', 'module.team["a.b"]') == {"cluster_name": CLUSTER}
    both = ['aws_eks_cluster.each["x"]', 'aws_eks_cluster.each["y"]']
    assert target("aws_eks_cluster.each", "each.key", others=both) == {"cluster_name": both[0]}
    assert target("aws_eks_cluster.each", "local.which", others=both) == {}


def test_of_a_provider_only_its_place_is_kept_and_only_where_that_is_certain():
    block = {"region": uses("var.region"), "project": uses("var.env"), "secret_key": constant("hunter2")}
    found = explained(configuration({}, provider=block, constraint=">= 5.9.0, < 6.0.0"))
    assert (found.provider, found.provider_major) == ({"region": "eu-west-1"}, 5)
    found = explained(configuration({}, provider={"region": uses("var.hidden")}, constraint=">= 5.9.0"))
    assert (found.provider, found.provider_major) == ({}, None)


def shown(values=VALUES, **more):
    resource = {"address": CLUSTER, "type": "aws_eks_cluster", "values": values, **more}
    return {"root_module": {"child_modules": [{"resources": [resource]}]}}


def stored(values=VALUES, **more):
    resource = {"type": "aws_eks_cluster", "name": "a", "instances": [{"attributes": values, **more}]}
    return {"version": 4, "lineage": "a", "resources": [resource]}


@pytest.fixture
def declared(tmp_path):
    def run(content, *options):
        (tmp_path / "tf.json").write_text(json.dumps(content, indent=2))
        return cprec("--db", tmp_path / "unused.db", "declared", tmp_path / "tf.json", *options)

    return run


def test_each_layout_declares_the_same_at_the_line_of_each_attribute(declared):
    plan = {"format_version": "1.2", "planned_values": shown()}
    for content in (stored(), {"format_version": "1.0", "values": shown()}, plan):
        rows = {row["setting"]: row for row in declared(content, "--format", "json").json}
        assert rows[CIDRS]["value"] == ["10.0.0.0/8", "10.1.0.0/16"] and rows[CIDRS]["cluster"] == {"name": "shop"}
        line = int(rows[CIDRS]["declared_at"].rpartition(":")[2])
        assert "public_access_cidrs" in json.dumps(content, indent=2).splitlines()[line - 1]


def test_what_a_plan_leaves_out_counts_as_state():
    plan = {"format_version": "1.2", "planned_values": {}, "prior_state": {"values": shown()}}
    text = json.dumps(plan | configuration({"version": constant("1.33")}))
    parsing = Parsing(Catalogue.installed(), Fingerprinter(b"key"))
    [statement] = FORMAT.read([CodeFile("p", text.encode(), text)], parsing)["p"].statements
    assert (statement.document.facts["form"], statement.document.origin) == ("terraform-state", "api")
    assert statement.document.origins == {}


def test_a_sensitive_value_is_no_opinion_and_is_said_to_be(declared):
    state = stored(sensitive_attributes=[[{"type": "get_attr", "value": "vpc_config"}]])
    [row] = [row for row in declared(state, "--format", "json").json if row["setting"] == CIDRS]
    assert (row["value"], row["unknown"]) == (None, True)
    table = " ".join(declared(state).out.split())
    assert "eks/cluster of shop" in table and "unknown, so no" in table and "10.0.0.0" not in table
    assert "deletionProtection" in table.partition("No opinion on")[2]


def test_a_cloud_resource_that_does_not_decode_fails_the_file(declared):
    result = declared(stored("hunter2"))
    assert result.status == 2 and "aws_eks_cluster.a cannot be read" in result.err and "hunter2" not in result.err


def test_a_variable_that_many_ways_lead_to_is_followed_once():
    both = uses("var.a", "var.b")
    cluster = {"address": "aws_eks_cluster.c", "expressions": {"version": both, "²": {"references": 1}}}
    module = {"resources": [cluster]}
    for _ in range(40):
        module = {"module_calls": {"m": {"expressions": {"a": both, "b": both}, "module": module}}}
    module["module_calls"]["m"]["expressions"] = {"a": constant("1.33"), "b": uses("aws_eks_cluster.other.version")}
    plan = {"configuration": {"root_module": module}}
    found = explained(plan, "module.m." * 40 + "aws_eks_cluster.c", ["aws_eks_cluster.other"])
    assert "version" in found.written and found.references == {"version": "aws_eks_cluster.other"}


def test_gke_switches_may_be_quoted_and_a_misshapen_value_is_unknown(tmp_path):
    (tmp_path / "main.tf").write_text("""
        resource "google_container_cluster" "c" {
          name            = "shop"
          resource_labels = "none"
          private_cluster_config { enable_private_endpoint = "false" }
          binary_authorization { enabled = "true" }
          node_config { labels = { a = true, b = null } }
        }
    """)
    rows = cprec("--db", tmp_path / "unused.db", "declared", tmp_path / "main.tf", "--format", "json").json
    found = {row["setting"]: "unknown" if row["unknown"] else row["value"] for row in rows}
    assert found["controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint"] is True
    assert found["binaryAuthorization.evaluationMode"] == "PROJECT_SINGLETON_POLICY_ENFORCE"
    assert (found["resourceLabels"], found["config.labels"]) == ("unknown", {"a": "true"})
