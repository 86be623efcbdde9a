"""`check` as SARIF and as Markdown, and objects' values in a table."""

import pytest
from markdown_it import MarkdownIt

from recorder.cli.markdown import markdown
from recorder.cli.outcome import Outcome
from recorder.cli.sarif import sarif
from recorder.present.findings import values
from recorder.setup import Setup
from schemas.config import Config
from schemas.findings import KINDS, Episode, Finding
from schemas.state import Coverage
from tests.support.apiserver import status
from tests.support.cli import only
from tests.support.waiving import waive

ODD = "`` <img src=x> [a](http://example.com) @team #1 **b** {0}\n\n# c | `"


@pytest.fixture
def world(world):
    world.cluster["objects"] = False
    return world


def episode(number=0, **fields):
    fields = {"kind": "drift", "subject": f"Role/a/{number}", "severity": "low", "message": "m"} | fields
    finding = Finding(**fields)
    return Episode(
        id=f"{number:012}", cluster="c", number=1, state="open", first_seen=0, changed=0, note=None, finding=finding
    )


def run_of(world):
    result = world.run("check", "--format", "sarif")
    (run,) = result.json["runs"]
    return result.status, run


def test_sarif_has_rules_levels_places_and_suppressions(world):
    world.declare({"request-timeout": "90s"})
    exit_status, run = run_of(world)
    (result,) = run["results"]
    rules = run["tool"]["driver"]["rules"]
    assert (exit_status, run["invocations"][0]["executionSuccessful"]) == (1, True)
    assert [rule["id"] for rule in rules] == list(KINDS)
    assert (rules[result["ruleIndex"]]["id"], result["level"], result["suppressions"]) == ("drift", "warning", [])
    place = {"artifactLocation": {"uri": "kubeadm.yaml"}, "region": {"startLine": 3}}
    assert result["locations"][0]["physicalLocation"] == place
    waive(world, only(world.data("findings"))["id"])
    exit_status, run = run_of(world)
    assert (exit_status, run["results"][0]["partialFingerprints"]) == (0, result["partialFingerprints"])
    assert run["results"][0]["suppressions"][0]["justification"].startswith("Load test")


@pytest.mark.parametrize(
    ("declared_at", "uri", "line"),
    [
        ("../code/a b.yaml:7@0123456789ab+dirty", "code/a%20b.yaml", 7),
        ("../code", "code/kustomization.yaml", 1),
        ("command:terraform show:12", "etc/cprec.yaml", 1),
        (None, "etc/cprec.yaml", 1),
    ],
)
def test_a_sarif_location_starts_at_the_git_root(tmp_path, declared_at, uri, line):
    for name in (".git/HEAD", "etc/cprec.yaml", "code/a b.yaml", "code/kustomization.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    setup = Setup(Config(), tmp_path / "etc/cprec.yaml", tmp_path / "db")
    log = sarif(Outcome([episode(declared_at=declared_at)], {}, [], "medium"), setup)
    place = log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (uri, line)


def test_neither_format_is_clean_while_coverage_is_incomplete_even_if_that_is_waived(world):
    assert world.run("check", "--format", "markdown").out.startswith("## cprec: passed")
    world.api.faults["/api/v1/namespaces/kube-system/pods"] = status(403)
    waive(world, only(world.check())["id"])
    exit_status, run = run_of(world)
    (invocation,) = run["invocations"]
    assert (exit_status, invocation["executionSuccessful"]) == (3, False)
    assert "api:pods denied" in invocation["toolExecutionNotifications"][0]["message"]["text"]
    result = world.run("check", "--format", "markdown")
    assert (result.status, result.out.splitlines()[0]) == (3, "## cprec: incomplete, so this is not an all-clear")
    assert "`api:pods` denied" in result.out


def test_a_cluster_that_could_not_be_checked_shows_in_both(tmp_path):
    outcome = Outcome([], {"c": []}, ["other: its database is locked"], "medium")
    assert "not an all-clear" in markdown(outcome)
    assert not sarif(outcome, Setup(Config(), None, tmp_path))["runs"][0]["invocations"][0]["executionSuccessful"]


def test_cluster_text_stays_inside_code_spans():
    found = episode(subject=ODD, setting=ODD, message=ODD, value={ODD: ODD}, declared=ODD, declared_at=ODD)
    text = markdown(Outcome([found], {ODD: [Coverage(ODD, "failed", ODD)]}, [ODD], "low"))
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not set("@<#[|`") & set("".join(child.content for child in inline if child.type == "text"))


def test_a_long_comment_is_cut_from_the_least_severe_end_and_says_so():
    many = [episode(number, message=f"{number} {'語' * 900}") for number in range(200)]
    gaps = {f"c{number}": [Coverage("語" * 900, "failed", "語" * 900)] for number in range(300)}
    text = markdown(Outcome([*many, episode(200, subject="Role/z/worst", severity="critical")], gaps, [], "medium"))
    assert len(text.encode()) < 65_536
    assert text.startswith("## cprec: failed, with 1 finding at medium or above, and coverage is incomplete")
    assert "Role/z/worst" in text
    assert f"Left out for length: {201 - text.count('- **drift**')} more findings" in text


def test_a_whole_object_is_shown_briefly_and_without_a_default():
    settings = {"metadata.labels.a": "b", "roleRef.name": "admin", "subjects": [{"kind": "User", "name": "sam"}]}
    shown = "roleRef.name: admin; subjects: [{kind: User, name: sam}]; metadata.labels.a: b"
    assert dict(values(episode(declared=settings).finding)) == {"running": "(absent)", "declared": shown}
    large = dict(values(episode(value={f"k{n}": "v" * 500 for n in range(50)}).finding))
    assert len(large["running"]) < 300
    assert large["running"].endswith("and 48 more")
