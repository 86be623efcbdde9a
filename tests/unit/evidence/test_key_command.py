"""The signing key: made once, kept apart, and rotated."""

import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from recorder.evidence import signing
from tests.support.bundles import Estate, members_of, verified
from tests.support.world import cprec


@pytest.fixture
def estate(tmp_path):
    return Estate(tmp_path / "estate").record("prod", range(2))


def test_the_key_is_made_once_is_private_and_is_in_no_database_backup_or_bundle(estate, tmp_path):
    first, second = estate.run("key"), estate.run("key")
    assert first.out == second.out and first.out.startswith("-----BEGIN PUBLIC KEY-----")
    assert "made the signing key" in first.err and not second.err
    path = signing.key_file(estate.setup)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert estate.run("backup", tmp_path / "backup.db").status == 0
    secret = path.read_bytes().splitlines()[1]
    for content in ((tmp_path / "backup.db").read_bytes(), *members_of(estate.export("prod")).values()):
        assert secret not in content
    path.chmod(0o644)
    assert "chmod 600" in estate.run("key").err


def test_those_who_use_it_first_together_get_one_key(estate):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: estate.signer.signatory.key, range(8)))) == 1


def test_the_config_names_its_place_and_a_file_that_is_no_key_is_left_alone(tmp_path):
    (config := tmp_path / "cprec.yaml").write_text("signing_key: keys/signing.pem\n")
    assert cprec("--config", config, "key").status == 0
    path = tmp_path / "keys" / "signing.pem"
    assert "PRIVATE KEY" in path.read_text()
    path.write_text("something else")
    for arguments in ((), ("--rotate",)):
        result = cprec("--config", config, "key", *arguments)
        assert result.status == 2 and "not an Ed25519 private key" in result.err
    assert path.read_text() == "something else"


def test_after_rotations_the_first_key_vouches_for_the_last_and_old_bundles_still_verify(estate, tmp_path):
    first, old = estate.key(name="first.pem"), shutil.copy(estate.export("prod"), tmp_path / "old.zip")
    checkpoints = estate.run("key", "--checkpoint").out
    estate.run("key", "--rotate")
    last, every = estate.key("--rotate", name="last.pem"), estate.key("--all", name="all.pem")
    (tmp_path / "checkpoints").write_text(checkpoints + estate.run("key", "--checkpoint").out)
    assert every.read_text().count("BEGIN") == 3
    new = estate.export("prod")
    result = verified(new, "--key", first, "--checkpoints", tmp_path / "checkpoints")
    assert result["ok"] and result["key"] != result["trusted_key"] and result["checkpoints"] == 2
    assert verified(new, "--key", last)["ok"] and verified(old, "--key", every)["ok"]
    assert "cprec key --all" in verified(old, "--key", last)["problems"][0]


def test_a_succession_that_the_old_key_did_not_sign_counts_for_nothing(estate, tmp_path):
    honest, forger = estate.key(), Estate(tmp_path / "forger").record("prod", [0])
    forger.key(), forger.key("--rotate")
    own, path = (signing.history_file(signing.key_file(each.setup)) for each in (estate, forger))
    history = json.loads(path.read_text())
    history["successions"][0]["old"] = json.loads(own.read_text())["keys"][0]
    path.write_text(json.dumps(history))
    assert not verified(forger.export("prod"), "--key", honest)["ok"]


def test_a_lost_key_leaves_its_public_half_and_vouches_for_nothing(estate):
    lost = estate.key()
    signing.key_file(estate.setup).unlink()
    assert "no signing key to rotate" in estate.run("key", "--rotate").err
    result = estate.run("key", "--all")
    assert "cannot vouch" in result.err and result.out.endswith(lost.read_text())
    assert not verified(estate.export("prod"), "--key", lost)["ok"]


@pytest.mark.parametrize("text", [b'{"a":' * 5000, b'{"format":1,"keys":["\xff"]}'], ids=["deep", "not UTF-8"])
def test_a_damaged_list_of_public_keys_is_named(estate, text):
    signing.history_file(signing.key_file(estate.setup)).write_bytes(text)
    result = estate.run("key")
    assert result.status == 2 and "not a list of public keys" in result.err
