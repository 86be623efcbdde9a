import pytest

from collectors.terraform.hcl import budget
from schemas.errors import FileError
from schemas.objects.documents import UNKNOWN, holds_unknown
from tests.support.hcl import EXPRESSIONS, as_outputs, outputs, write

AROUND = """
variable "open" {}
variable "secret" {
  default   = "hunter2"
  sensitive = true
}
resource "thing" "it" {
  name = "written"
  size = 1
  lifecycle { ignore_changes = [size] }
}
locals {
  merged = merge({ a = 1 }, var.open, { b = 2 })
  ring   = [1, local.ring]
}
"""
PARTLY_KNOWN = {
    "[1, var.open, { a = var.secret, b = 2 }]": [1, UNKNOWN, {"a": UNKNOWN, "b": 2}],
    "[thing.it.name, thing.it.size, thing.it.id, thing.it]": ["written", UNKNOWN, UNKNOWN, UNKNOWN],
    '"a-${var.open}"': UNKNOWN,
    "var.open ? { a = 1, b = 2 } : { a = 1, b = 3 }": {"a": 1, "b": UNKNOWN},
    "[false && var.open, true && var.open, true || var.open]": [False, UNKNOWN, True],
    "[local.merged.a, local.merged.b, can(local.merged.c), local.merged]": [UNKNOWN, 2, UNKNOWN, UNKNOWN],
    'try(var.open.a, "fallback")': UNKNOWN,
    "try({ a = var.open.a, b = 1 }, {})": UNKNOWN,
    "try({ a = var.open, b = 1 }, {})": {"a": UNKNOWN, "b": 1},
    'try(thing.it.arn, "fallback")': UNKNOWN,
    'try(file("main.tf"), "fallback")': UNKNOWN,
    '[coalesce("a", var.open), coalesce(var.open, "a")]': ["a", UNKNOWN],
    '[contains(["a", var.open], "a"), contains(["a", var.open], "b")]': [True, UNKNOWN],
    '[length(["a", var.open]), length(toset(["a", var.open]))]': [2, UNKNOWN],
    "[for x in [1, var.open] : x if x > 0]": UNKNOWN,
    "[flatten([var.open]), compact([var.open]), jsonencode([var.open])]": [UNKNOWN] * 3,
    "[timestamp(), path.module, terraform.workspace, sensitive(1), provider::a::b(1)]": [UNKNOWN] * 5,
    "[tolist([]) == [], [1] == [2], [1] != null]": [UNKNOWN, False, True],
    "local.ring": [1, UNKNOWN],
    "[1 / 0, 1e999]": [UNKNOWN] * 2,
    "{}.a": UNKNOWN,
}


def values_of(folder, expressions, around=""):
    write(folder, {"main.tf": around + as_outputs(expressions)})
    return dict(zip(expressions, outputs(folder).values(), strict=True))


def test_expressions_have_the_values_that_terraform_gives_them(tmp_path):
    assert values_of(tmp_path, EXPRESSIONS) == EXPRESSIONS


def test_only_what_is_certain_is_known(tmp_path):
    assert values_of(tmp_path, PARTLY_KNOWN, AROUND) == PARTLY_KNOWN


@pytest.mark.parametrize("twice", ["[X, X]", '"${X}${X}"', "X * X", 'replace(X, "", X)', 'format("%s%[1]s", X)'])
def test_a_value_that_doubles_again_and_again_becomes_unknown(tmp_path, twice):
    chain = "".join(f"l{n + 1} = {twice.replace('X', f'local.l{n}')}\n" for n in range(18))
    start = f'"{"9" * 50}"'
    found = values_of(tmp_path, ["local.l18"], f"locals {{\nl0 = {start}\n{chain}}}\n")["local.l18"]
    assert holds_unknown(found)


@pytest.mark.parametrize(
    "expression",
    [
        'regex("((a{1000}){1000}){1000}", "a")',
        f'regex("{"(" * 40}a{"+)" * 40}", "a")',
        f'formatlist("{"%[2]s" * 600}%[1]s", range(1000), "{"a" * 4000}")',
        "setproduct(range(1000), range(1000), range(1000))",
        f'[for a in range(1000) : "${{a}}{"a" * 50_000}"]',
        "sum([for n in range(1, 1000) : 1 / n])",
        '"a' + "\u0301\u0316" * 1000 + '"',
    ],
    ids=lambda expression: expression[:12],
)
def test_what_would_take_too_long_or_too_much_memory_is_unknown(tmp_path, expression):
    assert values_of(tmp_path, [expression]) == {expression: UNKNOWN}


def test_slow_steps_are_limited_by_the_time_that_they_take(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "MAX_SECONDS", -1)
    with pytest.raises(FileError, match=r"^main\.tf:2: the module expands to too much"):
        values_of(tmp_path, ["1"])


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("locals {\n  a = hunter2 + * 1\n}\n", 2, "not valid HCL"),
        ('locals {\n  a = "hunter2\n}\n', 2, "string is not closed"),
        ("locals {\n  a = [\n  1,\n", 2, "not closed"),
        ("locals {\n}\n}\n", 3, "closes nothing"),
        ("\n/* hunter2\n", 2, "comment is not closed"),
        ("locals {\n  a = <<E\nhunter2\n}\n", 2, "heredoc is not closed"),
        ("locals {\n  a = <<E\n\n${hunter2 1}\nE\n}\n", 4, "not valid HCL"),
        ('locals {\n  a = "%{ if true }hunter2"\n}\n', 2, "do not pair up"),
        ('locals {\n  a = "\\hunter2"\n}\n', 2, "backslash"),
        ("locals {\n  a = 1\n  a = 2\n}\n", 3, "set twice"),
        ("locals {\n<<<<<<< HEAD\n  a = 1\n=======\n}\n", 2, "not valid HCL"),
        ('resource "a" {}\n', 1, "number of labels"),
        ('variable "a" {}\nvariable "a" {}\n', 2, "also at main.tf:1"),
        ("# hunter2\rlocals {}\r", 1, "carriage return"),
        ("a = 1\n", 1, "outside a block"),
        ("locals {\n  a = " + "[" * 600 + "]" * 600 + "\n}\n", 1, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_broken_code_is_named_by_its_line_and_never_quoted(tmp_path, text, line, problem):
    write(tmp_path, {"main.tf": text})
    with pytest.raises(FileError, match=f"^main.tf:{line}: .*{problem}") as raised:
        outputs(tmp_path)
    assert "hunter2" not in str(raised.value)
