"""What checkpoints expose, and how they leave the host."""

import json
import shutil

import pytest
from msgspec.structs import replace

from recorder.daemon.health import Health
from recorder.evidence import trust
from recorder.evidence.checkpoints import signed
from recorder.evidence.checkpoints.sender import CheckpointSender
from recorder.setup import find_setup
from recorder.store import database
from recorder.store.chain import ClusterEvent
from schemas.errors import CprecError
from tests.support.bundles import Estate, day, verified
from tests.support.daemon import Daemon, eventually
from tests.support.receiver import Receiver
from tests.support.world import cprec


class Watched(Estate):
    def checkpoint(self, number, change=lambda taken: taken):
        with database.readable(self.path) as db, (self.folder / "checkpoints").open("ab") as file:
            file.write(signed.line(change(signed.take(db, day(number))), self.signer))

    def against(self, path=None, checkpoints="checkpoints"):
        (key := self.folder / "key.pem").write_text(trust.pem(self.signer.signatory.key))
        return verified(path or self.path, "--checkpoints", self.folder / checkpoints, "--key", key)

    def go_back(self):
        shutil.copy(self.folder / "earlier.db", self.path)
        return self

    def configured(self, **block):
        (self.folder / "cprec.yaml").write_text(json.dumps({"database": "history.db", "checkpoints": block}))
        return find_setup(self.folder / "cprec.yaml", None)


@pytest.fixture
def estate(tmp_path):
    estate = Watched(tmp_path / "estate").record("prod", [0, 1])
    estate.checkpoint(1.5)
    shutil.copy(estate.path, estate.folder / "earlier.db")
    estate.record("prod", [2, 3], token="a-leaked-token").record("shop", [3]).checkpoint(3.5)
    return estate


def test_an_honest_history_passes_with_its_renames_redactions_and_prunes_and_the_rest_is_named(estate):
    estate.record("prod", [4]).append("prod", 4.1, ClusterEvent("rename", name="main"))
    estate.redact("a-leaked-token", 4.2)
    estate.prune("main", 3, 4.3)
    estate.record("prod", [5])  # another cluster takes the name
    result = estate.against()
    assert result["ok"] and [text.split(",")[0] for text in result["confirmed"]] == [
        "main: up to entry 5",
        "shop: up to entry 2",
    ]
    assert result["unchecked"] == [
        "main: 1 checkpoint, whose entries are pruned",
        "main: entries 6 to 9, after the last checkpoint that applies",
        "prod: all of its history, since no checkpoint has an entry of it",
    ]
    assert estate.against(estate.export("--all"))["ok"]
    estate.prune("main", 5, 6)
    result = estate.against()
    assert result["ok"] and "main: all of its history, since no checkpoint has an entry of it" in result["unchecked"]


def test_a_bundle_is_not_cut_short_by_what_came_after_its_period(estate):
    result = estate.against(estate.export("prod", days=(0, 2)))
    assert result["ok"] and result["confirmed"][0].startswith("prod: up to entry 3")


def test_a_history_that_was_rewritten_is_exposed_though_it_verifies_by_itself(estate):
    estate.go_back().record("prod", [2, 3, 4], token="harmless")
    assert verified(estate.path)["ok"]
    for path in (estate.path, estate.export("prod")):
        assert "prod: its history was rewritten: entry 5" in estate.against(path)["problems"][0]


def test_a_history_that_was_cut_short_or_lost_a_cluster_is_exposed(estate):
    short, lost = estate.go_back().against()["problems"]
    assert "prod: its history was cut short" in short and "shop: its chain is gone" in lost
    assert "cut short" in estate.against(estate.export("prod", days=(0, 4)))["problems"][0]


def test_a_history_that_was_made_anew_is_exposed(estate):
    for path in estate.folder.glob("history.db*"):
        if "signing" not in path.name:
            path.unlink()
    estate.record("prod", range(4))
    for path in (estate.path, estate.export("prod")):
        assert "made afterwards" in estate.against(path)["problems"][0]


def test_a_rewrite_cannot_hide_behind_a_prune_of_all_that_was_signed(estate):
    estate.go_back().record("prod", [1.6, 1.7, 1.8, 1.9, 2, 3]).prune("prod", 6, 4)
    assert "prod: its history was rewritten" in estate.against()["problems"][0]


def test_checkpoints_that_are_altered_foreign_or_torn_fail_and_none_at_all_is_an_error(estate, tmp_path):
    path = estate.folder / "checkpoints"
    honest = path.read_text()
    foreign = Estate(tmp_path / "other").record("prod", [0]).run("key", "--checkpoint").out
    for text, told in (
        (honest.replace('"seq":5', '"seq":4'), "checkpoints:2: the checkpoint does not match its signature"),
        (honest + foreign, "checkpoints:3: the checkpoint is signed by the key"),
        (honest[:-30], "checkpoints:2: this is not a checkpoint"),
    ):
        path.write_text(text)
        assert told in estate.against()["problems"][0]
    path.write_text(json.dumps([json.loads(line) for line in honest.splitlines()], indent=2))
    assert estate.against()["checkpoints"] == 2
    assert "proves nothing" in verified(estate.path, "--checkpoints", path)["unchecked"][0]
    path.write_text("\n")
    assert estate.run("verify", "--checkpoints", path).status == 2
    estate.checkpoint(4, lambda taken: replace(taken, format=2))
    assert "Upgrade cprec" in estate.run("verify", "--checkpoints", path).err


def test_one_is_sent_by_hand_to_a_webhook_a_file_and_a_folder(estate, monkeypatch):
    (estate.folder / "drop").mkdir()
    monkeypatch.setenv("TOKEN", "Bearer abc")
    with Receiver() as receiver:
        headers = {"Authorization": {"env": "TOKEN"}}
        setup = estate.configured(webhook=receiver.url, headers=headers, file="sent", folder="drop")
        result = cprec("--config", setup.config_file, "key", "--checkpoint", "--send")
        assert receiver.bodies == [result.json] and receiver.requests[0].headers["Authorization"] == "Bearer abc"
        receiver.answer = 503
        result = cprec("--config", setup.config_file, "key", "--send")
    assert result.status == 2 and "answered 503" in result.err and "s3cret" not in result.err
    assert [estate.against(checkpoints=name)["checkpoints"] for name in ("sent", "drop")] == [2, 2]


def test_each_destination_keeps_its_schedule_and_a_failure_is_retried_and_unhealthy_until_it_ends(estate):
    now = [day(4)]
    health = Health(lambda: now[0])

    def after(seconds):
        now[0] += seconds * 1000
        sender.worker.step()
        return len(receiver.requests), len((estate.folder / "sent").read_text().splitlines())

    with Receiver() as receiver:
        receiver.answer = 503
        sender = CheckpointSender(estate.configured(webhook=receiver.url, file="sent"), health, lambda: now[0])
        assert [after(0), after(1), after(4), after(5)] == [(1, 1), (1, 1), (2, 1), (2, 1)]
        assert "webhook: the receiver answered 503" in health.problems()["checkpoints"]
        receiver.answer = 200
        assert after(5) == (3, 1) and not health.problems()
        assert [after(3000), after(600), after(-86400)] == [(3, 1), (4, 2), (5, 3)]


@pytest.mark.parametrize(
    ("block", "told"),
    [
        ({}, "names nowhere"),
        ({"file": "sent", "every": "often"}, "length of time"),
        ({"file": "sent", "ca": "ca.pem"}, "goes with `webhook`"),
        ({"webhook": {"env": "NOT_SET_ANYWHERE"}}, "empty or not set"),
    ],
)
def test_a_block_that_cannot_work_is_refused(tmp_path, block, told):
    with pytest.raises(CprecError, match=told):
        CheckpointSender(Watched(tmp_path).configured(**block), Health(int), int)


def test_the_daemon_sends_them_reports_a_failure_and_follows_a_reload(world, tmp_path):
    with Receiver() as receiver, Daemon(tmp_path, [world.cluster], checkpoints={"folder": "unmounted"}) as daemon:
        eventually(lambda: daemon.events("checkpoint-failed"))
        eventually(lambda: "checkpoints do not reach their folder" in daemon.get("/healthz")[1])
        daemon.settings["checkpoints"] = {"webhook": receiver.url}
        daemon.reload()
        eventually(lambda: receiver.bodies and daemon.get("/healthz")[0] == 200)
        assert daemon.stop() == 0
    (tmp_path / "received").write_text(json.dumps(receiver.bodies))
    result = verified(world.database, "--checkpoints", tmp_path / "received", "--key", Estate(tmp_path).key())
    assert result["ok"] and result["confirmed"]


def test_a_file_of_other_text_fails_and_is_not_read_to_its_end(tmp_path):
    (tmp_path / "log").write_text("not JSON\n" * 5000)
    assert len(signed.read([tmp_path / "log"], ()).problems) == 100


def test_only_a_higher_number_is_a_newer_format_of_checkpoint(estate):
    estate.checkpoint(4, lambda taken: replace(taken, format=None))
    assert estate.against()["problems"][0].endswith("checkpoints:3: this is not a checkpoint")
    estate.checkpoint(4, lambda taken: replace(taken, format=2))
    with pytest.raises(CprecError, match=r"checkpoints: a checkpoint's format \(2\) is newer"):
        signed.read([estate.folder / "checkpoints"], ())
