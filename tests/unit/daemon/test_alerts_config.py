"""The `alerts` block, its secrets, and the `alerts` commands."""

import pytest
import yaml

from recorder.configfile import read_config
from schemas.errors import CprecError
from tests.support.alerting import MINUTE, finding, rig
from tests.support.receiver import Receiver
from tests.support.world import cprec

__all__ = ["rig"]
URL = "http://127.0.0.1/s3cret"


def command(rig, *arguments):
    result = cprec("--config", rig.config, "alerts", *arguments)
    assert "s3cret" not in result.out + result.err
    return result


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"routes": [{}]}, "exactly one of `webhook` and `apprise`"),
        ({"routes": [URL]}, "expected a mapping"),
        ({"routes": [{"webhook": URL}, {"webhook": URL}]}, "Give each a `name`"),
        ({"routes": [{"webhook": URL, "name": URL}]}, "`name` takes"),
        ({"routes": [{"webhook": "slack://s3cret"}]}, "must be a URL"),
        ({"routes": [{"webhook": URL + "/${TOKEN}"}]}, "not expanded"),
        ({"routes": [{"webhook": {"file": "a", "env": "B"}}]}, "exactly one of `file` and `env`"),
        ({"routes": [{"webhook": {"env": "$s3cret"}}]}, "the name of a variable"),
        ({"routes": [{"apprise": "json://127.0.0.1", "headers": {"A": "s3cret"}}]}, "goes with `webhook` only"),
        ({"routes": [{"webhook": URL, "headers": {"Bearer s3cret": "a"}}]}, "a header's name"),
        ({"routes": [{"webhook": URL, "severity": "hihg"}]}, "Did you mean 'high'"),
        ({"routes": [{"webhook": URL, "kinds": ["resets"]}]}, "`kinds` must be one of"),
        ({"routes": [{"webhook": URL, "digest": "daily"}]}, "a period such as 1d"),
        ({"routes": [{"webhook": URL, "digest": "0s"}]}, "from 1s to a year"),
        ({"after": 10}, "`after` must be a length of time"),
        ({"heartbeat": "s3cret"}, "must be a URL"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_quotes_no_secret(tmp_path, block, message):
    (path := tmp_path / "cprec.yaml").write_text(yaml.safe_dump({"alerts": block}))
    with pytest.raises(CprecError, match=r"cprec.yaml:\d+: ") as caught:
        read_config(path)
    assert message in str(caught.value) and "s3cret" not in str(caught.value).rpartition("cprec.yaml")[2]


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ({"webhook": {"file": "s3cret"}}, "No such file"),
        ({"webhook": {"env": "CPREC_UNSET"}}, "empty or not set"),
        ({"webhook": "http://127.0.0.1:s3cret/"}, "not an http:// or https:// URL"),
        ({"webhook": URL, "headers": {"A": "s3cret\nB: c"}}, "several lines"),
        ({"webhook": URL, "ca": "missing.pem"}, "missing.pem cannot be read"),
        ({"apprise": "nothing://s3cret"}, "not one URL that Apprise can use"),
    ],
)
def test_a_route_that_cannot_work_is_refused_and_the_old_ones_stay(rig, route, message):
    rig.start(after="0s")
    with pytest.raises(CprecError, match=message) as caught:
        rig.alerter.reconfigure(rig.configure(route))
    assert "s3cret" not in str(caught.value) and len(rig.snapshot(finding())) == 1


def test_secrets_come_from_files_and_variables_and_a_rotated_file_takes_effect(rig, monkeypatch):
    monkeypatch.setenv("HOOK", rig.hook.url.replace("//", "//ana:p%40ss@") + "?a=b")
    (token := rig.folder / "token").write_bytes(b"\xef\xbb\xbfold\r\n")
    rig.start({"webhook": {"env": "HOOK"}, "headers": {"X-Token": {"file": "token"}}}, after="0s")
    rig.snapshot(finding())
    token.write_text("new")
    rig.snapshot(resolved=[finding()])
    assert [request.headers["X-Token"] for request in rig.hook.requests] == ["old", "new"]
    first = rig.hook.requests[0]
    assert (first.headers["Authorization"], first.path) == ("Basic YW5hOnBAc3M=", "/hook/s3cret-path?a=b")
    assert first.headers["Idempotency-Key"] == first.body["delivery"]


def test_without_routes_no_outbox_is_made(rig):
    rig.restart()
    rig.snapshot(finding(severity="critical"))
    assert "Nothing waits" in command(rig, "list").out and not rig.outbox.exists()
    refused = command(rig, "test")
    assert refused.status == 2 and "it has no route" in refused.err


def test_the_test_command_tries_each_route_and_trusts_only_the_named_authority(rig, world):
    (rig.folder / "ca.pem").write_bytes(world.api.authority.pem)
    with Receiver(world.api.tls(world.api.authority.issue("127.0.0.1"))) as secure:
        rig.configure(
            {"apprise": f"json://{rig.hook.address}/s3cret"},
            {"name": "trusted", "webhook": secure.url, "ca": "ca.pem"},
            {"name": "unknown", "webhook": secure.url},
        )
        result = command(rig, "test", "--format", "json")
        assert command(rig, "test", "trusted").status == 0
    rows = result.json
    assert [row["delivered"] for row in rows] == [True, True, False] and "TLS failed" in rows[2]["error"]
    assert result.status == 1 and secure.events == ["test", "test"] and len(rig.hook.bodies) == 1


def test_what_was_refused_is_listed_and_can_be_sent_again(rig):
    rig.start(after="0s")
    rig.hook.answer = 400
    for findings in ([finding()], [], []):
        rig.snapshot(*findings)
    (row,) = command(rig, "list", "--format", "json").json
    assert (row["state"], row["attempts"], row["ids"]) == ("refused", 3, [finding().id("prod")])
    assert "answered 400" in command(rig, "list").err
    rig.hook.answer = 200
    assert "1 refused alert" in command(rig, "retry").out
    rig.run(MINUTE)
    assert [body["delivery"] for body in rig.hook.bodies] == [row["delivery"]]
