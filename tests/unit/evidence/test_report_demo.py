import base64
import hashlib
import re
from functools import partial

import pytest

from recorder.demo.replay import replay
from recorder.look.wording import duration, share
from schemas import times
from tests.support import past
from tests.support.reports import Exported, export
from tests.support.world import cprec

AUDIT_LOGGING = "cis-1.2.16"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A way to export the demo, and the time of each of its snapshots."""
    folder = tmp_path_factory.mktemp("demo")
    taken = {tag: times.iso(result.at) for tag, result in replay(folder / "demo.db")}
    return partial(Exported, partial(cprec, "--db", folder / "demo.db"), folder), taken


@pytest.fixture(scope="module")
def report(demo):
    return demo[0]("demo")


def test_audit_logging_held_and_was_then_breached_at_the_upgrade(demo, report):
    taken = demo[1]
    before, held, breached = (row for row in report.rows("control-stretches") if row["control"] == AUDIT_LOGGING)
    assert (before["result"], held["result"], breached["result"]) == ("breached", "held", "breached")
    assert held["start"] == taken["hardened"] < taken["unchanged"] < breached["start"] < taken["upgrading"]
    assert (breached["subjects"], breached["end"] >= taken["restarted"]) == ('["kube-apiserver/cp1"]', True)
    _, lost = (item for item in report.cluster["changes"] if item["setting"] == "audit-log-path")
    assert (lost["after"], lost["latest"], lost["code"]["match"]) == ("", taken["upgrading"], "none")
    assert "upgrade from 1.33.4 to 1.34.3" in lost["evidence"]
    last_held = taken["unchanged"][:19].replace("T", " ")
    assert f"Audit logging has a file to write to {last_held}" in report.page.text("summary")
    assert lost["id"] in report.page.text("changes")


def test_kubeadms_real_files_fail_only_where_its_stock_modes_and_owners_fall_short(report):
    files = [item for item in report.cluster["controls"] if item["control"].startswith(("cis-1.1.", "cis-4.1."))]
    assert {item["control"]: item["result"] for item in files if item["result"] != "held"} == {
        **dict.fromkeys(("cis-1.1.12", "cis-4.1.1", "cis-4.1.9"), "breached"),
        **dict.fromkeys(("cis-1.1.9", "cis-1.1.10", "cis-4.1.3", "cis-4.1.4"), "not-applicable"),  # no CNI or proxy
    }


def test_the_gates_that_an_upgrade_moved_are_routine(report):
    assert {item["routine"] for item in report.cluster["changes"] if "FeatureGates" in item["subject"]} == {"default"}


def test_the_first_page_says_that_a_source_was_blind(world):
    past.record(world, 0)
    world.api.stop()
    past.record(world, 5)
    report = export(world, 0, 5)
    assert "This period is only partly covered." in report.page.text("summary")
    assert "api:identity could not be read in full" in report.page.text("summary")
    (lapse,) = report.rows("coverage")
    assert (lapse["kind"], lapse["source"]) == ("blind", "api:identity")
    assert re.search(r"So \d\d other sources could not be tried", lapse["detail"])


def test_the_formats_agree(report):
    cluster = report.cluster
    for name in ("changes", "findings"):
        assert [row["id"] for row in report.rows(name)] == [item["id"] for item in cluster[name]] != []
    for row, item in zip(report.rows("controls"), cluster["controls"], strict=True):
        assert (row["control"], row["result"]) == (item["control"], item["result"])
        spent = [int(value) for key, value in row.items() if key.endswith("_ms") and key != "waived_ms"]
        assert sum(spent) == report.json["milliseconds"]
    shown = set(re.findall(r"cis-[a-z-]*[0-9.]*[0-9]", report.page.text("controls")))
    assert shown >= {item["control"] for item in cluster["controls"]}


def test_a_report_has_nothing_of_other_clusters_and_comes_out_the_same_again(demo, report):
    assert not [name for name, content in report.files.items() if b"simulated" in content or b"111122223333" in content]
    assert demo[0]("demo").files == report.files


def test_a_change_keeps_its_id_in_another_period(demo, report):
    part = demo[0]("demo", "--from", "hardened", "--to", "upgrading").cluster["changes"]
    assert 0 < len(part) < len(report.cluster["changes"])
    assert all(item in report.cluster["changes"] for item in part)


def test_a_period_of_one_instant_has_the_results_of_its_snapshot(demo):
    controls = demo[0]("demo", "--from", "stock", "--to", "stock").cluster["controls"]
    assert [item["result"] for item in controls if item["control"] == AUDIT_LOGGING] == ["breached"]


def test_the_page_can_run_and_fetch_nothing(report):
    page = report.page
    (policy,) = (found["content"] for _, found in page.tags if found.get("http-equiv") == "Content-Security-Policy")
    (style,) = re.findall(rb"<style>(.*?)</style>", report.files["report.html"], re.DOTALL)
    assert policy.startswith("default-src 'none';") and "unsafe" not in policy
    assert f"'sha256-{base64.b64encode(hashlib.sha256(style).digest()).decode()}'" in policy
    assert not [found for _, found in page.tags if found.keys() & {"src", "style"}]
    targets = {f"#{found['id']}" for _, found in page.tags if "id" in found}
    assert {found["href"] for _, found in page.tags if "href" in found} <= targets


def test_frameworks_are_given_as_supporting_evidence_only(report):
    assert "no certification" in report.page.text("summary") and "no certification" in report.page.text("frameworks")
    rows = {row["requirement"]: row for row in report.rows("frameworks")}
    assert AUDIT_LOGGING in rows["AU-12"]["controls"] and "register of changes" in rows["CC8.1"]["evidence"]


def test_oscal_calls_nothing_satisfied_that_did_not_hold_throughout(demo):
    estate = demo[0]("--all")
    states = set()
    for cluster, result in zip(estate.json["clusters"], estate.oscal["results"], strict=True):
        found = {item["target"]["target-id"]: item["target"]["status"]["state"] for item in result["findings"]}
        states |= {(item["result"], found.get(item["control"])) for item in cluster["controls"]}
        assert len(result["observations"]) == len(cluster["controls"])
    assert states == {
        ("held", "satisfied"),
        *((result, "not-satisfied") for result in ("breached", "unobserved", "hidden")),
        *((result, None) for result in ("manual", "not-applicable")),
    }


def test_times_and_shares_are_never_rounded_to_all_or_nothing():
    assert [share(part, 10**6) for part in (0, 1, 500_000, 999_999, 10**6)] == ["0%", "<0.1%", "50%", "99.9%", "100%"]
    assert list(map(duration, (0, 1, 61_000, 86_460_000))) == ["0 s", "under 1 s", "1 min 1 s", "1 d"]
