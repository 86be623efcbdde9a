"""`cprec sql`: what it refuses, its limits and its output."""

import io
import subprocess
import sys

import pytest

from tests.support.histories import DAY, record, seen
from tests.support.world import cprec

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "history.db"
    record(path, "prod", [(DAY, seen(a="=1+1\x1b[2J"))])
    return path


def sql(path, *arguments):
    return cprec("--db", path, "sql", *arguments)


@pytest.mark.parametrize(
    "query",
    [
        "ATTACH '{}/other.db' AS other",
        "VACUUM INTO '{}/other.db'",
        "PRAGMA user_version = 9",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{}/other')",
        "CREATE TEMP TABLE t AS SELECT 1",
        "WITH t AS (SELECT 1) DELETE FROM chain RETURNING seq",
        "DELETE FROM findings",
        "COMMIT",
    ],
)
def test_anything_but_select_is_refused(path, query):
    before = path.read_bytes()
    result = sql(path, query.format(path.parent))
    assert (result.status, result.out) == (2, "")
    assert "only SELECT is allowed" in result.err
    assert path.read_bytes() == before
    assert not list(path.parent.glob("other*"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["SELECT 1; SELECT 2"], "several statements"),
        (["/* nothing */"], "holds no SELECT"),
        (["SELECT * FROM finding"], "Did you mean 'findings'?"),
        (["SELECT f.severty FROM findings f"], "Did you mean 'severity'?"),
        (["SELEC 1"], "syntax error"),
        (["SELECT '\udcff'"], "not UTF-8"),
        (["SELECT zeroblob(1000000000)"], "longer than 32 MiB"),
        ([ENDLESS + "SELECT max(i) FROM n", "--timeout", "0.05"], "more than 0.05s"),
        (["SELECT 1", "--timeout", "0"], "--timeout"),
    ],
)
def test_an_error_says_what_to_change(path, arguments, said):
    result = sql(path, *arguments)
    assert result.status == 2
    assert said in result.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("query", "timeout", "said"),
    [
        ("SELECT instr(printf('%.*c', 30000000, 'a'), printf('%.*c', 9000000, 'a') || 'b')", "0.1", "more than 0.1s"),
        ("SELECT " + ", ".join(f"zeroblob(30000000) || {n}" for n in range(20)), "60", "more than 256 MiB"),
    ],
    ids=["one endless function", "many large values"],
)
def test_the_limits_hold_within_a_single_row(path, query, timeout, said):
    command = [sys.executable, "-c", "from recorder.cli.main import main; main()", "--db", path, "sql", query]
    done = subprocess.run([*command, "--timeout", timeout], capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert said in done.stderr


def test_rows_are_printed_as_they_come_and_a_cut_off_answer_is_not_valid_json(path):
    result = sql(path, ENDLESS + "SELECT iif(i < 5, i, json('{' || i)) AS i FROM n", "--format", "json")
    assert result.status == 2
    assert result.out.startswith('[\n  {"i": 1},') and "]" not in result.out


def test_each_format_keeps_cluster_text_as_text(path, monkeypatch):
    query = "SELECT value, x'00ff' AS value, NULL AS n, 1e999 AS big FROM settings;"
    monkeypatch.setattr(sys, "stdin", io.StringIO(query))
    assert sql(path, "-", "--format", "json").json == [
        {"value": "=1+1\x1b[2J", "value:1": "00ff", "n": None, "big": "inf"}
    ]
    assert sql(path, query, "--format", "csv").out == "value,value:1,n,big\n'=1+1\\x1b[2J,00ff,,inf\n"
    assert sql(path, query).out == "value        value:1  n  big\n=1+1\\x1b[2J  00ff        inf\n"


def test_an_empty_answer_says_where_the_record_ends_and_what_was_misspelt(path):
    result = sql(path, "SELECT * FROM settings WHERE cluster = 'prd' AND subject = 'Thing/aa'", "--format", "json")
    assert (result.status, result.json) == (0, [])
    for text in ("0 rows. The record ends at 1970-01-02T00:00:00.000Z", "Did you mean 'prod'?", "mean 'Thing/a'?"):
        assert text in result.err


def test_with_no_query_it_lists_the_views(path):
    assert {row["view"]: row["columns"] for row in sql(path, "--format", "json").json}["alerts"][:2] == [
        "cluster",
        "at",
    ]
