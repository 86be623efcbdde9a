"""What each release stored opens whole today, and what it offered is still offered."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.releases import estate, interface
from tests.support.alerting import HOUR, Alerting
from tests.support.apiserver import ApiServer
from tests.support.fixtures import own_home, set_clock
from tests.support.receiver import Receiver
from tests.support.world import cprec

__all__ = ["own_home"]
RELEASES = sorted(path.parent for path in Path(estate.__file__).parent.glob("*/history.db"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A copy of its files, just after they were made."""
    folder = shutil.copytree(request.param, tmp_path / "release")
    for path in folder.iterdir():
        path.chmod(0o600)
    kept = SimpleNamespace(folder=folder, **json.loads((folder / "answers.json").read_text()))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CPREC_CONFIG", "cprec.yaml")
    set_clock(monkeypatch, kept.at)
    return kept


def as_then(now, then):
    """Without the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def standing():
    """The audit log is a new file in each test, which is rightly a hole in the coverage."""
    rows = cprec("findings", "prod", "--all", "--format", "json").json
    return {(row["id"], row["state"]) for row in rows if "audit:file" not in row["subject"]}


def test_there_is_a_release_to_test():
    assert RELEASES


def test_its_database_and_bundle_verify_against_its_key_and_checkpoints(release):
    for name in ("history.db", "bundle.zip"):
        verdict = cprec(
            "verify", name, "--key", "recorder.pem", "--checkpoints", "checkpoints.ndjson", "--format", "json"
        )
        assert verdict.status == 0 and verdict.json["ok"] and verdict.json["confirmed"], verdict


def test_its_questions_get_the_same_answers(release):
    for kept in release.answers:
        result = cprec(*kept["command"], "--format", "json")
        assert (result.status, as_then(result.json, kept["json"])) == (kept["status"], kept["json"]), kept["command"]


def test_its_feed_gives_the_same_events_and_its_cursor_repeats_none(release):
    assert as_then(list(map(json.loads, cprec("feed").out.splitlines())), release.feed) == release.feed
    resumed = cprec("feed", "--cursor-file", "feed.cursor")
    assert (resumed.status, resumed.out) == (0, "")


def test_recording_goes_on_with_its_findings_waivers_and_keys(release, tmp_path):
    before = standing()
    with ApiServer(tmp_path) as api:
        shutil.copy(api.kubeconfig, "kubeconfig")
        Path("audit.log").touch()
        estate.harden(api)
        estate.upgrade(api)
        assert cprec("snapshot", "prod").status in (0, 3)
    assert standing() == before and "waived" in {state for _, state in before}
    assert cprec("export", "prod", "--output", "next.zip").status == 0
    assert cprec("verify", "next.zip", "--key", "recorder.pem").status == 0
    assert cprec("prune", "prod", "--before", "hardened").status == 0
    assert cprec("verify", "--checkpoints", "checkpoints.ndjson", "--key", "recorder.pem").status == 0


def test_its_waiting_alerts_are_delivered_and_those_that_were_sent_are_not_sent_again(release, monkeypatch):
    waiting = {row["delivery"] for row in cprec("alerts", "list", "--format", "json").json}
    with Receiver() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        rig = Alerting(release.folder, hook)
        rig.settings, rig.now = yaml.safe_load(rig.config.read_text()), release.at + HOUR
        rig.restart()
    assert {body["delivery"] for body in hook.bodies} == waiting != set()


def test_all_that_it_offered_is_still_offered(release):
    assert set(Path("interface.txt").read_text().splitlines()) - set(interface.names("history.db")) == set()
