"""What `verify` and the documented recipe make of a bundle that is not as it was signed."""

import json
import re
import shutil
import stat
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

from recorder.evidence import trust
from recorder.evidence.bundle import checking
from recorder.store.chain import Link
from tests.support.bundles import Estate, members_of, named, repack, rows, verified
from tests.support.world import cprec

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")
DOC = Path(__file__).parents[3] / "docs/reference/bundles.md"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    estate = Estate(tmp_path_factory.mktemp("made")).record("prod", range(5), steady="the same")
    return estate, estate.export("prod", days=(1, 4)).read_bytes(), estate.key()


@pytest.fixture
def estate(made):
    made[0].zip.write_bytes(made[1])
    return made[0]


def problems(estate):
    return "; ".join(checking.check(estate.zip, {estate.signer.signatory.key}, (), len).problems)


def variants(members):
    for name, body in members.items():
        yield f"changed {name}", members | {name: body[:-1] + bytes([body[-1] ^ 1])}
        yield f"removed {name}", {other: body for other, body in members.items() if other != name}
    yield "added", members | {"errata.html": b"All is well."}
    yield "duplicated", [("report.json", b"{}"), *members.items()]
    yield "duplicated as it is", [*members.items(), ("report.json", members["report.json"])]


def test_changing_adding_removing_or_duplicating_any_member_fails(estate, made):
    members = members_of(estate.zip)
    assert verified(repack(estate.zip, members, zipfile.ZIP_STORED), "--key", made[2])["ok"]
    for what, altered in variants(members):
        repack(estate.zip, altered)
        assert problems(estate), what
    result = cprec("verify", estate.zip)
    assert result.status == 1 and "report.json is there twice" in result.out


@pytest.mark.skipif(not all(map(shutil.which, ("openssl", "sha256sum", "unzip"))), reason="needs the recipe's tools")
def test_the_documented_recipe_passes_a_bundle_and_fails_each_altered_one(estate, made, tmp_path):
    [recipe] = [block for block in re.findall(r"```sh\n(.*?)```", DOC.read_text(), re.S) if "pkeyutl" in block]

    def passes(key=made[2]):
        shutil.rmtree(folder := tmp_path / "auditor", ignore_errors=True)
        folder.mkdir()
        shutil.copy(estate.zip, folder / "q1.zip")
        shutil.copy(key, folder / "recorder.pem")
        run = subprocess.run(["sh", "-c", recipe], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
        return run.returncode == 0

    assert passes()
    assert not passes(Estate(tmp_path / "another").key())
    for what, altered in variants(members_of(estate.zip)):
        repack(estate.zip, altered)
        assert not passes(), what


def test_a_bundle_signed_anew_by_someone_else_passes_only_without_a_key_and_says_what_that_is_worth(made, tmp_path):
    forged = Estate(tmp_path / "forger").record("prod", range(5)).export("prod")
    result = cprec("verify", forged)
    assert result.status == 0 and "Verified" not in result.out
    assert "proves nothing about its signer" in " ".join(result.out.split())
    assert "neither holds nor vouches for" in verified(forged, "--key", made[2])["problems"][0]
    assert "proves nothing" not in cprec("verify", made[0].export("prod"), "--key", made[2]).out


def test_a_database_does_not_pass_for_a_signed_bundle(estate, made, tmp_path):
    disguised = shutil.copy(estate.path, tmp_path / "q1.zip")
    assert "has no signature" in verified(disguised, "--key", made[2])["problems"][0]
    assert verified(disguised)["kind"] == "database"
    assert verified(shutil.copy(estate.zip, tmp_path / "history.db"))["kind"] == "bundle"


def test_what_is_done_behind_the_zips_back_fails(estate, made):
    raw = made[1]
    directory = struct.unpack("<L", raw[-6:-2])[0]
    moved = raw[:directory] + b"hidden" + raw[directory:-6] + struct.pack("<L", directory + 6) + raw[-2:]
    for what, altered in {
        "prepended": b"#!/bin/sh\n" + raw,
        "trailing": raw + b"more",
        "a comment": raw[:-2] + b"\4\0more",
        "two zips": raw + raw,
        "before the directory": moved,
        "a local name": raw.replace(b"report.json", b"report.jsom", 1),
        "cut short": raw[: len(raw) // 2],
        "empty": b"",
    }.items():
        estate.zip.write_bytes(altered)
        assert not verified(estate.zip)["ok"], what


def test_no_flipped_byte_outside_the_directory_goes_unnoticed_and_none_crashes(estate, made):
    raw = made[1]
    directory = struct.unpack("<L", raw[-6:-2])[0]
    for place in (*range(60), *range(60, directory, directory // 40), *range(len(raw) - 80, len(raw))):
        estate.zip.write_bytes(raw[:place] + bytes([raw[place] ^ 1]) + raw[place + 1 :])
        assert problems(estate) or directory < place < len(raw) - 22, place


@pytest.mark.parametrize("name", ["../escaped", "/tmp/escaped", "a/../../escaped", "..\\escaped", "C:/escaped", "a\nb"])
def test_a_name_that_leaves_the_bundle_is_refused_though_it_is_signed(estate, name):
    estate.sign_anew(members_of(estate.zip) | {name: b"x"})
    assert "not a plain path" in problems(estate)


def test_a_link_and_a_member_with_a_second_name_are_refused(estate):
    members = members_of(estate.zip)
    link, renamed = zipfile.ZipInfo("report.json"), zipfile.ZipInfo("report.json")
    link.external_attr, renamed.extra = (stat.S_IFLNK | 0o777) << 16, b"up\x0a\0\1\0\0\0\0other"
    for info in (link, renamed):
        repack(estate.zip, [(info if name == "report.json" else name, body) for name, body in members.items()])
        assert "not stored as a plain file" in problems(estate)


def test_a_bomb_is_refused_whether_or_not_its_headers_admit_it(estate):
    def with_size(size):
        raw = estate.sign_anew(members | {"zeros": bytes(3_000_001)}).read_bytes()
        estate.zip.write_bytes(raw.replace(struct.pack("<L", 3_000_001), struct.pack("<L", size)))
        return problems(estate)

    members = members_of(estate.zip)
    assert "it is oversized" in with_size(2**30)
    assert "unpacks to more than its header says" in with_size(100)


def lines(items):
    return b"".join(json.dumps(item, separators=(",", ":"), ensure_ascii=False).encode() + b"\n" for item in items)


def test_a_broken_record_fails_though_it_is_freshly_signed(estate):
    members = members_of(estate.zip)
    entries, documents, [start] = (rows(members, name) for name in ("chain.ndjson", "documents.ndjson", "start.json"))
    steady = next(slot for slot in start["slots"] if slot[1] == "Thing/steady")
    erased = {"hash": documents[0]["hash"], "redacted": {"seq": entries[1]["seq"], "at": 0}}
    last = entries[-1] | {"root": entries[0]["root"]}
    link = Link(0, last["seq"], "snapshot", last["at"], last["snapshot"], bytes.fromhex(last["root"]), "")
    payload = lines([last["payload"]]).decode().strip()
    last["hash"] = link._replace(payload=payload).hash(bytes.fromhex(entries[-2]["hash"])).hex()
    [index] = rows(members, "bundle.json")
    # The first entry sets this slot again, and so puts a false one right.
    false = [[*slot[:4], steady[4]] if slot[1] == "Thing/day" else slot for slot in start["slots"]]
    for ending, items, told in (
        ("chain.ndjson", entries, ""),
        ("chain.ndjson", [entries[0] | {"at": 1}, *entries[1:]], "does not match its hash"),
        ("chain.ndjson", [entries[0], *entries[2:]], "is missing"),
        ("chain.ndjson", [*entries[:-1], last], "does not match its root hash"),
        ("chain.ndjson", entries[:-1], "belongs to no entry"),
        ("chain.ndjson", [[]], "cannot be read"),
        ("start.json", [start | {"slots": [slot for slot in start["slots"] if slot != steady]}], "root hash"),
        ("start.json", [start | {"slots": false}], "root hash"),
        ("start.json", [start | {"slots": false + start["slots"]}], "root hash"),
        ("start.json", [start | {"previous": start["previous"] + "00"}], "cannot be read"),
        ("bundle.json", [index | {"format": 0}], "cannot be read"),
        ("bundle.json", [index | {"cprec": " " * 2**23}], "oversized"),
        ("bundle.json", [index | {"a later key": 1}], ""),
        ("documents.ndjson", [documents[0] | {"body": {}}, *documents[1:]], "does not match its hash"),
        ("documents.ndjson", documents[1:], "is missing"),
        ("documents.ndjson", [erased, *documents[1:]], "no redaction accounts"),
        ("bundle.json", [index | {"start": 0}], "starts later than the period"),
        ("bundle.json", [index | {"clusters": []}], "not those of the clusters"),
    ):
        estate.sign_anew(members | {named(members, ending): lines(items)})
        assert told in problems(estate) and bool(told) == bool(problems(estate)), (ending, told)


def test_a_newer_format_asks_for_a_newer_cprec(estate):
    members = members_of(estate.zip)
    estate.sign_anew(members | {"bundle.json": lines([rows(members, "bundle.json")[0] | {"format": 2}])})
    result = cprec("verify", estate.zip)
    assert result.status == 2 and "Upgrade cprec" in result.err


def test_a_key_that_is_no_public_key_is_an_error(estate, tmp_path):
    (tmp_path / "junk").write_text(trust.pem(bytes(32)).replace("MCow", "AAAA"))
    for key, told in ((tmp_path / "junk", "not an Ed25519"), (f"{estate.path}.signing-key", "private key")):
        result = cprec("verify", estate.zip, "--key", key)
        assert result.status == 2 and told in result.err
