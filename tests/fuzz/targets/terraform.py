"""Terraform's code, states and plans, and eksctl's files."""

import json
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import hcl2
from lark import LarkError

from collectors.context import Parsing
from collectors.iac import eksctl
from collectors.iac.model import CodeFile
from collectors.terraform.clouds import registry
from collectors.terraform.format import FORMAT
from collectors.terraform.hcl import budget, native
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.expressions import evaluate
from collectors.terraform.hcl.functions import FUNCTIONS
from collectors.terraform.hcl.root import evaluate_root
from collectors.terraform.hcl.syntax import Block
from collectors.terraform.hcl.values import NOT_KNOWN, made, plain
from collectors.terraform.hcl.variables import Given
from collectors.terraform.typed_attributes import TYPED
from schemas.catalogue.lookup import Catalogue
from schemas.errors import FileError
from schemas.objects.documents import UNKNOWN, holds_unknown
from schemas.secrets import Fingerprinter
from schemas.state import canonical
from tests.fuzz.target import target
from tests.support.hcl import EXPRESSIONS, write

SECRET = "hunter2"
FEW_STEPS = patch.object(budget, "MAX_STEPS", 20_000)  # all of them would look like a hang under instrumentation
SIGNS = ["${", "%{", "~}", "}", "<<E\n", "<<-E\n", "\nE\n", "/*", "*/", "#", "\n", "...", "[*]", ".*", "?", ":", "=>"]
MAPPED = [mapped for several in registry.MAPPED.values() for mapped in several]
ATTRIBUTES = sorted({key for mapped in MAPPED for row in mapped.rows for key in row.attribute.split(".")})
JUNK = ["null", "true", "0", "1.5", '""', '"a"', '"false"', "[]", "[null]", "[[1]]", '["a"]', "{}", '[{"a": [1]}]']


@cache
def parsing():
    return Parsing(Catalogue.installed(), Fingerprinter(b"key"))


def stored(statements):
    """As the store takes them, which refuses what is not plain data."""
    for each in statements:
        assert not holds_unknown(each.document.settings) and UNKNOWN not in each.subject
        assert not each.document.settings.keys() & set(each.document.unknown)
    return b"".join(canonical([each.subject, each.document]) for each in statements).decode()


def agrees(partial, whole):
    if isinstance(partial, dict) and isinstance(whole, dict):
        return partial.keys() == whole.keys() and all(agrees(partial[key], whole[key]) for key in partial)
    if isinstance(partial, list) and isinstance(whole, list):
        return len(partial) == len(whole) and all(map(agrees, partial, whole))
    # Beside something unknown, the type of a number or a boolean cannot be known.
    return UNKNOWN in (partial, whole) or as_text(partial) == as_text(whole)


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


@target(
    seeds=[
        *EXPRESSIONS,
        'try(u.a, [for k, v in u : v if k != "a"], coalesce(u, "b"))',
        "[merge({ a = 1 }, u, { b = u }).b, u == null ? 1 : 2, can(u[0]) && u[1] > 0, u[*], compact([u])]",
        '[lookup({ a = u }, "a", 1), length(toset([u, "a"])), contains([u, 1], 1), alltrue([u]), "a${u}"]',
    ],
    words=[*FUNCTIONS, *SIGNS, *JUNK, "u", "[u]", "{ a = u }", "range(1000)", '"%99[1]s"', '"(a+)+{9}"'],
    rounds=300,
)
@FEW_STEPS
def expression(data):
    """What is known while `u` is not must hold for whatever `u` turns out to be."""

    def value(u):
        return plain(evaluate(node, lambda name: u if name == "u" else NOT_KNOWN, {}, budget.Budget()))

    with suppress(FileError, RecursionError):
        if node := native.parse_file("a.tf", f"a = {data.decode(errors='replace')}\n").attributes.get("a"):
            partial = value(NOT_KNOWN)
            canonical(partial)
            for u in (None, True, 2, "", "a", [], ["a", "b"], {"a": 1}):
                assert agrees(partial, value(made(u))), u


def outline(block):
    return sorted(block.attributes), [(each.type, len(each.labels), outline(each)) for each in block.blocks]


def outline_of_tree(body):
    attributes, blocks = [], []
    for item in body.children:
        name, *rest = [each for each in item.children if getattr(each, "data", "new_line").find("new_line")] or [None]
        if item.data == "attribute":
            attributes.append(str(name.children[0]))
        elif item.data == "block":
            blocks.append((str(name.children[0]), len(rest) - 1, outline_of_tree(rest[-1])))
    return sorted(attributes), blocks


@target(
    seeds=[
        'a "b" c {\n  d = [1, # e\n    2.5, -f.g[0].*.h] // "\n  /* { */ i { j = { k = !l, m : (n\n+ 1) } }\n}\n',
        'a = { for k, v in b : k => v... if c }\nd = e(f, g...) ? "}#" : "${h("/*")}"\ni = <<E\n}\nE\nj = 1\n',
        "a = {\n  b = 1 /* c */\n  d = [for e in f : e * -1]\n  (g) = h /* i */ . j\n}\r\nk {}\r\n",
    ],
    words=SIGNS,
    rounds=200,
)
def scanner(data):
    """Where python-hcl2 reads the text as it is, it reads the same after the scanner."""
    text = data.decode(errors="replace")
    with suppress(FileError, RecursionError):
        ours = native.parse_file("a.tf", text)
        try:
            body = hcl2.parses_to_tree(text).children[0]
        except LarkError:
            return
        assert outline(ours) == outline_of_tree(body)
        # Templates are not python-hcl2's to read, and it takes a comment for a part of the operator after it.
        if not re.search(r'"|<<|(?:\*/|(?:#|//).*\n)\s*[-+*/%<>=!&|]', text):
            source = native.Source("a.tf", text)
            reader = native._Reader(source, native.Scanned(0, len(text), text, {}), "")
            assert ours == reader.block(Block("", (), source.at(0)), body)


FILES = re.compile(r"^--- ((?:m/|\.terraform/modules/)?[a-z_]{1,20}\.(?:tf|tfvars|json|tf\.json|tfvars\.json))\n", re.M)
TREE = """variable "pools" { type = map(object({ size = optional(number, 2), tags = optional(set(string), []) })) }
variable "key" { sensitive = true }
provider "google" { project = "acme" }
terraform { required_providers { google = { version = "~> 6.1" } } }
locals { ring = [1, local.ring] }
resource "google_container_cluster" "c" {
  name = "shop"
  database_encryption { key_name = "k${var.key}" }
  private_cluster_config { enable_private_endpoint = "false" }
  dynamic "node_pool" {
    for_each = var.pools
    iterator = it
    content { name = it.key }
  }
  lifecycle { ignore_changes = [node_pool[0].version] }
}
module "m" {
  source   = "./m"
  for_each = var.pools
  pool     = merge(each.value, { cluster = google_container_cluster.c.id, key = var.key })
}
--- terraform.tfvars
pools = { a = { size = "1" }, b = { tags = ["x"] } }
--- m/main.tf
variable "pool" { default = null }
output "o" { value = google_container_node_pool.p[*].name }
resource "google_container_node_pool" "p" {
  count   = var.pool.size
  name    = "p${count.index}"
  cluster = var.pool.cluster
  node_config {
    tags   = var.pool.tags
    labels = { a = var.pool.key }
  }
}
"""
EKS_MODULE = """module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 20.1"
  cluster_name = "shop"
  cluster_encryption_config = { provider_key_arn = var.key }
  create_security_group = false
  cluster_addons = { coredns = { configuration_values = jsonencode({ a = 1 }) } }
  access_entries = { a = { principal_arn = "r", policy_associations = { b = { policy_arn = "p/q" } } } }
  eks_managed_node_group_defaults = { min_size = 2, metadata_options = { http_tokens = "optional" } }
  eks_managed_node_groups = { a = { name = "n", labels = { a = 1 }, taints = { t = { key = "k" } } } }
  fargate_profiles = { f = { selectors = [{ namespace = "a", labels = { b = "c" } }] } }
}
variable "key" { sensitive = true }
resource "aws_eks_addon" "a" { cluster_name = module.eks.cluster_name }
module "far" { source = "a/b/c" }
--- .terraform/modules/modules.json
{"Modules": [{"Key": "far", "Source": "a/b/c", "Version": "1.0.0", "Dir": "m"}]}
--- m/main.tf
module "again" {
  source = "./"
  count  = 0
}
"""
AS_JSON = """--- a.tf.json
{"variable": {"v": {"type": "list(object({ n = string }))", "default": [{"n": "x"}]}},
 "locals": {"a": "${var.v[0].n}", "//": 1.5},
 "resource": {"azurerm_kubernetes_cluster": {"c": {"name": "${local.a}",
  "default_node_pool": {"name": "p", "zones": [1], "node_labels": {"a": true}},
  "dynamic": {"maintenance_window": {"for_each": [1], "content": {"allowed": [{"day": "Monday", "hours": [1]}]}}},
  "lifecycle": {"ignore_changes": ["sku_tier"]}}}}}
--- a_override.tf
resource "azurerm_kubernetes_cluster" "c" { sku_tier = "Free" }
--- terraform.tfvars.json
{"v": [{"n": "${y}"}]}
"""


@target(seeds=[TREE, EKS_MODULE, AS_JSON], words=[*SIGNS, *JUNK, *JUNK, "var.key", "var.none", "5000"], rounds=60)
@FEW_STEPS
def module(data):
    _, *parts = FILES.split("--- main.tf\n" + data.decode(errors="replace"))
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    with tempfile.TemporaryDirectory() as folder, suppress(FileError):
        secret = {"secret_override.tf": f'variable "key" {{\nsensitive = true\ndefault = "{SECRET}"\n}}\n'}
        write(Path(folder), files | secret)
        disk = Disk(Path(folder), confined=True)
        evaluated = evaluate_root(disk.at(folder), Given(), disk)
        output = stored(registry.statements(evaluated.resources, parsing(), evaluated.notes))
        assert SECRET not in output + str(evaluated.notes)


def read(kind, name, text):
    file = CodeFile(name, text.encode(), text)
    return kind.read([file], parsing())[name] if kind.recognises(file) else None


def tree_with(paths, value):
    """Attributes with that value at each of the paths."""
    tree = {}
    for path in paths:
        *blocks, last = path.split(".0.")
        holder = tree
        for block in blocks:
            if not (isinstance(holder.get(block), list) and holder[block] and isinstance(holder[block][0], dict)):
                holder[block] = [{}]
            holder = holder[block][0]
        holder[last] = json.loads(json.dumps(value))
    return tree


def typed_paths(table, above=""):
    for name, attribute in table.items():
        yield above + name
        yield from typed_paths(attribute.inside, f"{above}{name}.0.")


NAMES = ("name", "cluster", "cluster_name", "node_group_name", "addon_name", "principal_arn", "policy_arn", "namespace")
NAMES += ("service_account", "fargate_profile_name", "oidc.0.identity_provider_config_name", "metadata.0.name")
NAMES += ("default_node_pool.0.name", "node_pool.0.name")
AKS_ID = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/n"
PLACES = [
    *((mapped.type, path) for mapped in MAPPED for row in mapped.rows for path in (row.attribute, *row.older)),
    *((name, path) for name, typed in TYPED.items() if name.endswith("_v1") for path in typed_paths(typed.attributes)),
]
SHAPES = [
    *JUNK,
    '[{"day": "Monday", "hours": [1], "start": "2030-01-01T00:00:00Z", "category": "kube-audit", "key": "k"}]',
    '[{"exclusion_name": "a", "start_time": "2030-01-01T00:00:00Z", "exclusion_options": [{"scope": "b"}]}]',
]


@target(seeds=SHAPES, words=JUNK, rounds=0)
def attributes(data):
    """Any value in the attributes that are read, of which the length of the input picks a share."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return
    resources = []
    for kind, path in PLACES[len(data) % 16 :: 16]:
        values = tree_with(NAMES, "n") | {"kubernetes_cluster_id": AKS_ID, "target_resource_id": AKS_ID}
        given = tree_with([path], value)
        for key in values.keys() & given.keys():
            if ".0." in path:
                given[key] = [values[key][0] | given[key][0]]
        resources.append({"type": kind, "name": "r", "instances": [{"attributes": values | given}]})
    result = read(FORMAT, "a.tfstate", json.dumps({"version": 4, "resources": resources}))
    if not isinstance(result, FileError):
        stored(result.statements)


def step(key):
    return {"type": "get_attr", "value": key}


def managed(kind, values, *sensitive):
    instance = {"index_key": 0, "attributes": values, "sensitive_attributes": list(sensitive)}
    return {"mode": "managed", "type": kind, "name": "r", "instances": [instance]}


def state(*resources):
    return json.dumps({"version": 4, "lineage": "l", "resources": resources}, indent=1)


def planned(kind, values, expressions):
    shown = {"address": f"module.m[0].{kind}.r", "type": kind, "values": values, "sensitive_values": {"role_arn": True}}
    inner = {
        "resources": [{"address": f"{kind}.r", "provider_config_key": "m:aws", "expressions": expressions}],
        "variables": {"v": {"default": "1.33"}},
        "outputs": {"o": {"expression": {"references": ["var.v", f"{kind}.r.name", f"{kind}.r"]}}},
    }
    call = {"expressions": {"v": {"references": ["module.m[0].o", "var.v.a", "var.v"]}}, "module": inner}
    provider = {"version_constraint": "~> 5.0", "expressions": {"region": {"references": ["var.v"]}}}
    plan = {
        "format_version": "1.2",
        "variables": {"v": {"value": "eu-west-1"}},
        "planned_values": {"root_module": {"child_modules": [{"resources": [shown]}]}},
        "resource_changes": [{"address": shown["address"], "change": {"after_unknown": {"vpc_config": [{"a": True}]}}}],
        "prior_state": {"values": {"root_module": {"resources": [shown | {"address": f"{kind}.old"}]}}},
        "configuration": {"provider_config": {"aws": provider}, "root_module": {"module_calls": {"m": call}}},
    }
    return json.dumps(plan)


MANIFEST = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"b": 1}}, "data": {"c": "@"}}
ARN = "arn:aws:eks:eu-west-1:123456789012:cluster/c"
STATES = [
    state(
        managed(
            "kubernetes_manifest",
            {"manifest": {"value": MANIFEST, "type": []}, "object": {"value": MANIFEST, "type": []}},
            [step("manifest"), step("data")],
        ),
        managed("kubernetes_role", {"metadata": [{"name": "r"}], "rule": [{"verbs": ["@"]}]}, [step("rule"), step(0)]),
    ),
    state(
        managed("aws_eks_cluster", {"name": "c", "arn": ARN, "role_arn": "@"}, [step("role_arn")]),
        managed("aws_eks_node_group", {"cluster_name": "c", "node_group_name": "g", "launch_template": [{"id": "t"}]}),
        managed("aws_launch_template", {"id": "t", "latest_version": 1, "key_name": "@"}, [step("key_name")]),
    ),
    state(
        managed("google_container_cluster", {"name": "c", "node_pool": [{"name": "p", "version": "1.33"}]}),
        managed("azurerm_kubernetes_cluster", {"id": AKS_ID, "name": "n", "sku_tier": "@"}, [step("sku_tier")]),
        managed("azurerm_monitor_diagnostic_setting", {"target_resource_id": AKS_ID, "log": [{"category": "a"}]}),
    ),
    planned(
        "aws_eks_cluster",
        {"name": "c", "version": "1.33", "role_arn": "@", "vpc_config": [{"subnet_ids": ["s"]}]},
        {"version": {"references": ["var.v", "each.key"]}, "vpc_config": [{"subnet_ids": {"constant_value": ["s"]}}]},
    ),
]


def marked(data):
    """Puts the secret in the place of each `@` that a mark covers."""
    if isinstance(data, list):
        return list(map(marked, data))
    if not isinstance(data, dict):
        return data
    data = {key: marked(item) for key, item in data.items()}
    with suppress(TypeError, LookupError, AttributeError):
        for name in (name for name, mark in data["sensitive_values"].items() if mark is True):
            data["values"][name] = data["values"][name].replace("@", SECRET)
    with suppress(TypeError, LookupError, AttributeError):
        for steps in data["sensitive_attributes"]:
            name, *deeper = (each["value"] for each in steps)
            holder = data["attributes"]
            for key in ["value", *deeper] if name == "manifest" else deeper:
                holder, name = holder[name], key
            holder[name] = json.loads(json.dumps(holder[name]).replace("@", SECRET))
    return data


@target(seeds=STATES, words=[*JUNK, *JUNK, *(f'"{name}"' for name in ATTRIBUTES[::8])], rounds=300)
def state_or_plan(data):
    text = data.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        text = json.dumps(marked(json.loads(text)), indent=len(text) % 2 or None)
    result = read(FORMAT, "a.tfstate", text)
    assert SECRET not in (str(result) if isinstance(result, FileError) else stored(result.statements) + str(result))


CLUSTER_CONFIG = """apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: "${REGION}", version: "1.33"}
cloudWatch: {clusterLogging: {enableTypes: [audit, "*"]}}
vpc: {clusterEndpoints: {publicAccess: true}, publicAccessCIDRs: [203.0.113.7/32]}
remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.52.0.0/16]}]}
accessConfig:
  accessEntries:
    - {principalARN: r, accessPolicies: [{policyARN: p/q, accessScope: {type: namespace, namespaces: [a]}}]}
addons:
  - {name: coredns, version: 1.12.1, configurationValues: "a: 1", podIdentityAssociations: []}
managedNodeGroups:
  - name: main
    spot: true
    minSize: 1
    disablePodIMDS: true
    labels: {a: 1}
    taints: [{key: k, effect: NoSchedule}]
    unread: 1
fargateProfiles: [{name: f, selectors: [{namespace: a, labels: {b: c}}]}]
"""


@target(
    seeds=[CLUSTER_CONFIG],
    words=[*JUNK, "${A}", "{{ a }}", "{% if a %}\n", "{% endif %}\n", "---\n", "&a ", "*a", "<<", "2030-01-01", ".nan"],
    rounds=150,
)
def cluster_config(data):
    result = read(eksctl.FORMAT, "a.yaml", data.decode(errors="replace"))
    if result and not isinstance(result, FileError):
        assert "cprecplaceholder" not in stored(result.statements) or b"cprecplaceholder" in data.lower()
        assert any(each.subject == "eks/cluster" for each in result.statements)
