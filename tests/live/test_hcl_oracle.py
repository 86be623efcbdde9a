"""The evaluation of .tf files against real Terraform, which needs no provider for this. Known values must be equal."""

import itertools
import json
import subprocess

import pytest

from collectors.terraform.hcl import root
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.functions import FUNCTIONS
from collectors.terraform.hcl.variables import Given
from schemas.objects.documents import UNKNOWN, holds_unknown
from tests.support.hcl import EXPRESSIONS, as_outputs, outputs, write

SCALARS = ["null", "true", "0", "2", "-1", "1.5", '""', '"a b"', '"1"', '"é"']
COLLECTIONS = ["[]", '["b", "a", "b"]', '[2, "a"]', "[[1], [null]]", 'toset(["b", "a"])', "tolist([2, 1])"]
MAPS = ["{}", '{ a = 1, "1" = "x" }', 'tomap({ a = "x" })', "{ a = [1], b = null }"]
OPERANDS = SCALARS + COLLECTIONS + MAPS
FEW = ["null", "2", '"a"', '"1"', "[]", '["b", "a"]', 'toset(["b", "a"])', 'tomap({ a = "x" })']
OF_TWO = (
    "coalesce coalescelist concat contains element endswith format formatlist index join lookup max merge range regex "
    "regexall setintersection setproduct setsubtract setunion split trim trimprefix zipmap"
)
OF_THREE = {
    "lookup": (MAPS, ['"a"', '"z"'], OPERANDS),
    "substr": (['"abcde"'], ["-9", "-2", "0", "2", "9"], ["-1", "0", "2", "9"]),
    "slice": (COLLECTIONS, ["0", "1"], ["0", "2", "9"]),
    "replace": (['"abab"', '""'], ['""', '"a"', '"/a*/"', '"/(a)|c/"', '"/^|$/"'], ['"-"', '"$1x$$"', '"<$0$1>"']),
    "format": (['"%5s|%d"', '"%v %v"', '"%-4d|%t"', '"%[2]s"', '"%q%f"'], SCALARS, ["3", '"true"']),
    "range": (["0", "3"], ["3", "0.5"], ["1", "-1", "0", "0.25"]),
    "cidrsubnet": (['"10.0.0.9/24"', '"fd00::/56"'], ["0", "8", "9"], ["0", "255", "256"]),
}
TYPES = ["string", "number", "bool", "list(string)", "set(string)", "list(any)", "map(any)", "map(string)", "any"]

TREE = {
    "main.tf": """
        variable "pools" {
          type = map(object({ size = optional(number, 2), disk = optional(object({ gb = optional(string, 20) }), {}) }))
        }
        variable "tier" { default = "default" }
        variable "zones" { type = set(string) }
        locals { prefix = "old" }
        module "pool" {
          source   = "./pool"
          for_each = var.pools
          name     = "${local.prefix}-${each.key}-${var.tier}"
          shape    = each.value
          copies   = null
        }
        resource "terraform_data" "zone" {
          for_each = var.zones
          input    = { zone = each.value, pools = [for one in module.pool : one.names], first = module.pool["a"].size }
        }
        resource "terraform_data" "none" { count = length(var.zones) > 5 ? 1 : 0 }
        resource "terraform_data" "last" {
          input = [terraform_data.zone["1"].input.zone, one(terraform_data.none[*].input), module.pool["b"].id]
        }
    """,
    "a_override.tf": 'locals { prefix = "new" }\n',
    "terraform.tfvars": 'tier = "first"\npools = { a = { size = "3" }, b = { size = null, disk = { gb = 5 } } }\n',
    "terraform.tfvars.json": '{"tier": "second", "zones": ["${x}", 1]}',
    "b.auto.tfvars": 'tier = "last"\n',
    "a.auto.tfvars.json": '{"tier": "third"}',
    "pool/main.tf.json": json.dumps(
        {
            "//": "a comment",
            "variable": {"name": {}, "shape": {}, "copies": {"type": "number", "default": "2", "nullable": False}},
            "resource": {
                "terraform_data": {"node": {"count": "${var.copies}", "input": ["${var.name}-${count.index}", 1.5]}}
            },
            "output": {
                "names": {"value": "${terraform_data.node[*].input[0]}"},
                "size": {"value": {"${var.name}": "${var.shape}"}},
                "id": {"value": "${terraform_data.node[0].id}"},
            },
        }
    ),
}


@pytest.fixture
def plan(tools, tmp_path):
    def run(files):
        write(tmp_path, files | {"rc": f'provider_installation {{\n filesystem_mirror {{ path = "{tmp_path}" }}\n}}\n'})
        environment = {"CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": str(tmp_path / "rc"), "HOME": str(tmp_path)}
        for arguments in (["get"], ["plan", "-input=false", "-out=plan"], ["show", "-json", "plan"]):
            command = [tools / "bin" / "terraform", arguments[0], "-no-color", *arguments[1:]]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def agrees(ours, theirs):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(agrees(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(agrees, ours, theirs))
    return ours == UNKNOWN or (ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool))


def combinations():
    pairs, few = list(itertools.product(OPERANDS, repeat=2)), list(itertools.product(FEW, repeat=2))
    yield from (f"{name}({each})" for name in FUNCTIONS if name.isidentifier() for each in OPERANDS)
    yield from (f"{name}({left}, {right})" for name in OF_TWO.split() for left, right in few)
    yield from (f"{name}({', '.join(each)})" for name, its in OF_THREE.items() for each in itertools.product(*its))
    yield from (f"({left}) {sign} ({right})" for sign in ("+", "/", "%", "<", "&&", "||") for left, right in few)
    for form in ("({}) == ({})", "true ? {} : {}", "({})[{}]"):
        yield from (form.format(*pair) for pair in pairs)
    for form in (
        "!({})",
        "-({})",
        "({})[*]",
        '"x${{{}}}"',
        "[for k, v in {} : [k, v]]",
        "{{ ({}) = 1 }}",
        "{} ? 1 : 2",
    ):
        yield from map(form.format, OPERANDS)


def test_the_table_of_expressions_is_what_terraform_gets(plan):
    found = plan({"main.tf": as_outputs(EXPRESSIONS)})["planned_values"]["outputs"]
    assert {each: found[f"o{n}"]["value"] for n, each in enumerate(EXPRESSIONS)} == EXPRESSIONS


def test_every_function_and_operator_agrees_on_odd_arguments_and_on_what_is_an_error(plan, tmp_path):
    expressions = list(combinations())
    listed = "".join(f'try([{each}], "error"),\n' for each in expressions)
    theirs = plan({"main.tf": as_outputs([f"[{listed}]"])})["planned_values"]["outputs"]["o0"]["value"]
    rows = list(zip(expressions, outputs(tmp_path)["o0"], theirs, strict=True))
    wrong = [row for row in rows if not agrees(*row[1:])]
    assert not wrong, "\n".join(map(str, wrong))
    valid = [ours for _, ours, value in rows if value != "error"]
    assert sum(map(holds_unknown, valid)) < len(valid) / 5


def test_variables_are_converted_as_terraform_converts_them(plan, tmp_path):
    fitting = {"string": SCALARS, "number": ["2", '"1.50"'], "bool": ['"true"', '"0"'], "any": OPERANDS}
    flat = [each for each in COLLECTIONS if "[[" not in each]
    cases = [(kind, each) for kind in TYPES for each in fitting.get(kind, MAPS[:3] if "map" in kind else flat)]
    files = {
        "main.tf": "".join(
            f'module "m{n}" {{\nsource = "./{TYPES.index(t)}"\nv = {v}\n}}\n' for n, (t, v) in enumerate(cases)
        ),
        "outputs.tf": as_outputs([f"[{', '.join(f'module.m{n}.o0' for n in range(len(cases)))}]"]),
    }
    files |= {f"{n}/main.tf": f'variable "v" {{ type = {t} }}\n{as_outputs(["var.v"])}' for n, t in enumerate(TYPES)}
    theirs = plan(files)["planned_values"]["outputs"]["o0"]["value"]
    assert list(zip(cases, outputs(tmp_path)["o0"], strict=True)) == list(zip(cases, theirs, strict=True))


def test_a_tree_of_modules_gives_the_resources_that_terraform_plans(plan, tmp_path, monkeypatch):
    theirs = {each["address"]: each["change"]["after"]["input"] for each in plan(TREE)["resource_changes"]}
    monkeypatch.setattr(root, "TYPES", {"terraform_data"})
    disk = Disk(tmp_path, confined=False)
    ours = {each.address: each.get("input") for each in root.evaluate_root(disk.at(tmp_path), Given(), disk).resources}
    assert ours.pop("terraform_data.last") == [*theirs.pop("terraform_data.last")[:2], UNKNOWN]
    assert ours == theirs
    assert len(ours) == 6
