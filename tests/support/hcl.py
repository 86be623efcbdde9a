"""Terraform code for tests, and what is made of it."""

from collectors.terraform.hcl import calls
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.run import Run
from collectors.terraform.hcl.scope import Scope
from collectors.terraform.hcl.values import plain
from collectors.terraform.hcl.variables import Given

# Each with its value, which a live test holds against Terraform's.
EXPRESSIONS = {
    "1 + 2 * 3 - -4": 11,
    "(1\n - 2) / 4": -0.25,
    "/* a */ 7 % 4 // b": 3,
    "1e3 > 999 && !false || false": True,
    '"1" + 1': 2,
    '1 == "1"': False,
    '"${1.30}"': 1.3,
    '"v${1.30}-${true}"': "v1.3-true",
    r'"a\tb\"\\\u00e9 $${c} %%{d} $ % # //"': 'a\tb"\\é ${c} %{d} $ % # //',
    '"a ${~ "b" ~} c"': "abc",
    '"${\n  upper("${"}"}x")\n}!"': "}X!",
    '"%{ for n, x in ["a", "b"] }%{ if n > 0 },%{ else }>%{ endif }${x}%{ endfor }"': ">a,b",
    '<<EOT\n  a\\n "${1 + 1}"\nEOT': '  a\\n "2"\n',
    "<<-EOT\n    a\n\n      b\n    ${1}\n  EOT": "a\n\n  b\n1\n",
    "<<-_E\n  %{ for x in [1, 2] ~}\n  - ${x}\n  %{ endfor ~}\n_E": "  - 1\n  - 2\n",
    "chomp(<<E\nx\nE\n)": "x",
    '{ a = 1, "b.c" : 2, (upper("d")) = 3, null = 4, in = 5, größe = 6 }': (
        {"a": 1, "b.c": 2, "D": 3, "null": 4, "in": 5, "größe": 6}
    ),
    'true ? 1 : "a"': "1",
    'true ? { a = 1, b = "x" } : {}': {"a": "1", "b": "x"},
    "false ? [][0] : 2": 2,
    "[for k, v in { b = 1, a = 2 } : k if v > 0]": ["a", "b"],
    '[for k, v in toset(["b", "a", "b"]) : k]': ["a", "b"],
    '{\n for x in ["a1", "a2", "b1"] :\n substr(x, 0, 1)\n => x...\n}': {"a": ["a1", "a2"], "b": ["b1"]},
    "[{ a = [1, 2] }, { a = [3, 4] }][*].a[0]": [1, 3],
    "[{ a = [1, 2] }, { a = [3, 4] }].*.a[0]": [1, 2],
    "[{ a = [{ b = 1 }] }, { a = [] }][*].a[*].b": [[1], []],
    "({ a = [[5]] }\n.a.0[0])": 5,
    "[try({ a = 1 }./* b */a, 2), try(({ a = 1 }.\n a), 2)]": [1, 1],
    '[anytrue([false, "true"]), alltrue([true, null]), try(anytrue([true, "a"]), 2)]': [True, False, 2],
    r'trimspace("\u00a0\u001fa\n")': "\x1fa",
    "[null[*], 1[*]]": [[], [1]],
    "try({ a = 1 }.b, [1][3], null.a, 7)": 7,
    '[can(regex("^a", "b")), can({ a = 1 }.a)]': [False, True],
    "merge({ a = 1, b = 1 }, null, [{ b = 2 }, { c = 3 }]...)": {"a": 1, "b": 2, "c": 3},
    'concat(["a"], [], [1])': ["a", 1],
    '[lookup({ a = 1 }, "a", 2), lookup({ a = 1 }, "b", 2), lookup({ a = null }, "a", 2)]': [1, 2, None],
    'coalesce(null, "", "a")': "a",
    'coalescelist([], ["a"])': ["a"],
    'compact(distinct(flatten([["a", ""], [["a", "b"]]])))': ["a", "b"],
    "zipmap(keys({ b = 1, a = 2 }), reverse(values({ b = 1, a = 2 })))": {"a": 1, "b": 2},
    '[element(["a", "b"], 3), one([]), index(["a", "b"], "b"), contains(["a"], "b")]': ["b", None, 1, False],
    'setsubtract(setunion(["c"], ["a", "b"]), setintersection(["b"], ["b", "c"]))': ["a", "c"],
    '[for x in toset([{ a = 9, b = "x" }, { a = 10, b = "y" }, { a = 9, b = null }]) : x.b]': ["y", "x", None],
    '[for x in toset([{ n = "b" }, { n = "a", z = 1 }, { n = "c", a = true }]) : x.n]': ["c", "a", "b"],
    'toset([["a"], ["a", "b"], [], ["a b"]])': [["a b"], ["a", "b"], ["a"], []],
    'lookup(tomap({ a = "x" }), "b", true)': "true",
    'setproduct(["a", "b"], [1])': [["a", 1], ["b", 1]],
    'format("%s-%03d %-3s|%v %t %% %[1]s", "a", 7, "b", 12, true)': "a-007 b  |12 true % a",
    'formatlist("%s/%d", ["a", "b"], 32)': ["a/32", "b/32"],
    'join("+", sort(slice(split(",", "c,b,a"), 0, 2)))': "b+c",
    '[replace("a.b", ".", "-"), replace("1.33.4", "/^(\\\\d+)\\\\.(\\\\d+).*/", "$2-$${1}x")]': ["a-b", "33-1x"],
    'regexall("(?P<n>[0-9]+)", "a1b22")': [{"n": "1"}, {"n": "22"}],
    'title(trimsuffix(trimprefix(trimspace(" xa b-cy "), "x"), "y"))': "A B-C",
    "[range(3), range(5, 1, -2), max(1, 2), sum([1, 2]), ceil(1.2)]": [[0, 1, 2], [5, 3], 2, 3, 2],
    '[cidrsubnet("10.1.0.0/16", 4, 2), cidrhost("10.1.0.0/16", -2)]': ["10.1.32.0/20", "10.1.255.254"],
    'jsonencode({ b = [1, 0.5, null], a = "<é>" })': '{"a":"\\u003cé\\u003e","b":[1,0.5,null]}',
    'jsondecode("{\\"a\\": [1.5, true]}")': {"a": [1.5, True]},
    'yamlencode({ b = [1, { c = null }], a = "x\\ny\\n", d = {}, e = "true" })': (
        '"a": |\n  x\n  y\n"b":\n- 1\n- "c": null\n"d": {}\n"e": "true"\n'
    ),
    '[base64decode(base64encode("é")), substr(md5("a"), 0, 4)]': ["é", "0cc1"],
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def as_outputs(expressions):
    return "".join(f'output "o{n}" {{\n  value = {each}\n}}\n' for n, each in enumerate(expressions))


def outputs(folder):
    """Of the root module there, by name."""
    disk = Disk(folder, confined=False)
    run = Run(disk.at(folder), Given(), disk)
    scope = Scope(run, run.module(run.root), calls.outputs_of)
    return {name: plain(scope.output(name)) for name in scope.module.blocks["output"]}
