"""What `verify` reads: bundles, checkpoints, keys and a database's rows; and a user's controls."""

import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from recorder.cli.verdicts import of_bundle, of_database
from recorder.evidence import signing, trust
from recorder.evidence.bundle import checking, format, writing
from recorder.evidence.bundle.archive import Archive, RefusedError
from recorder.evidence.bundle.excerpt import Excerpt
from recorder.evidence.checkpoints import comparing, signed
from recorder.setup import find_setup
from recorder.store import clusters, database, keyfile, verify
from recorder.store.chain import Link
from schemas.controls.reading import read_controls
from schemas.errors import CprecError, FileError
from schemas.state import canonical, digest
from tests.fuzz.target import target
from tests.support.bundles import day, with_every_entry
from tests.support.controls import Cluster

_FOLDER = TemporaryDirectory()
_FILE = Path(_FOLDER.name) / "input"
_OLD, _PRIVATE = (Ed25519PrivateKey.from_private_bytes(bytes([number]) * 32) for number in (1, 2))
_OLD_KEY, _KEY = (private.public_key().public_bytes_raw() for private in (_OLD, _PRIVATE))
_HANDOVER = trust.Succession(_OLD_KEY, _KEY, _OLD.sign(trust.Succession.message(_KEY)))
_SIGNER = signing.Signer(_PRIVATE.sign, trust.Signatory(_KEY, (_HANDOVER,)), [])
_WORDS = ["[" * 5000, '{"a":' * 5000, "9" * 19, "-" + "9" * 17, "0" * 64, f'"{"0" * 64}"', "2", "1.5"]


def _written(data):
    _FILE.write_bytes(data)
    return _FILE


def _record():
    """The same in each run, so that a failing input fails again."""
    with patch("secrets.token_hex", return_value="ab" * 16):
        estate = with_every_entry(Path(_FOLDER.name) / "estate")
    with database.readable(estate.path) as db:
        db.backup(copy := sqlite3.connect(":memory:", isolation_level=None))
    return copy


_DB = _record()
_ROW = clusters.named(_DB, "prod")
_CHECKPOINT = signed.take(_DB, day(8))
_INDEX = format.Index(1, _SIGNER.signatory, day(3), day(8), (format.Excerpted(_ROW.uid, "prod"),), "1")
_MEMBERS = {format.INDEX: canonical(_INDEX)} | {
    name: b"".join(chunks) for name, chunks in Excerpt(_DB, _ROW, _INDEX.start, _INDEX.end).members()
}


def _packed(members):
    writing.pack(_FILE, [(name, [body]) for name, body in members.items()], _SIGNER)
    return _FILE


def _unpacked(data):
    with zipfile.ZipFile(io.BytesIO(data)) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def _stored(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as bundle:
        for name, body in members.items():
            bundle.writestr(zipfile.ZipInfo(name), body)
    return file.getvalue()


_ZIP = _packed(_MEMBERS).read_bytes()


def _passes(path):
    """With the checkpoint, which is what holds a signer to the past."""
    verdict = checking.check(path, {_OLD_KEY}, {head.seq for head in _CHECKPOINT.heads}, len)
    of_bundle(verdict)
    if verdict.problems:
        return False
    result = comparing.with_excerpts([item.held for item in verdict.excerpts], [_CHECKPOINT], verdict.index.end)
    return bool(result.confirmed) and not result.problems and not any(it.redacted_outside for it in verdict.excerpts)


assert _passes(_written(_ZIP))


@target(seeds=[_stored({"a/b.txt": b"one", "c": b""}), _ZIP], words=[b"PK\1\2", b"PK\3\4", b"\xff" * 4], rounds=150)
def archive(data):
    try:
        strict = Archive(io.BytesIO(data))
        members = {name: strict.read(name) for name in strict.members}
    except RefusedError:
        return
    with suppress(NotImplementedError):  # of the version that the headers ask for
        assert members == _unpacked(data)


@target(seeds=[_ZIP, _stored(_unpacked(_ZIP))], rounds=60)
def bundle(data):
    assert not _passes(_written(data)) or _unpacked(data) == _unpacked(_ZIP)


def _proven(members):
    """What the hashes vouch for, whoever signs."""
    start, entries, documents = (members[name] for name in format.paths(_ROW.uid))
    start = msgspec.json.decode(start, type=format.Start)
    entries = [msgspec.json.decode(line, type=format.Entry) for line in entries.splitlines()]
    documents = [msgspec.json.decode(line, type=format.Stored) for line in documents.splitlines()]
    return (
        (start.seq, start.previous, start.snapshot, sorted(start.slots)),
        [(item.seq, item.type, item.at, item.snapshot, bytes(item.payload)) for item in entries],
        {item.hash: bytes(item.body) for item in documents},
    )


@target(seeds=[b"%d%s" % pair for pair in enumerate(_MEMBERS.values())], words=_WORDS, rounds=120)
def signed_member(data):
    """The first byte says which member the rest replaces."""
    members = _MEMBERS | {list(_MEMBERS)[sum(data[:1]) % len(_MEMBERS)]: data[1:]}
    try:
        assert not _passes(_packed(members)) or _proven(members) == _proven(_MEMBERS)
    except CprecError as error:
        assert "Upgrade cprec" in str(error) and json.loads(members[format.INDEX])["format"] > 1


_LINE = signed.line(_CHECKPOINT, _SIGNER)


@target(seeds=[_LINE * 2, json.dumps([json.loads(_LINE)], indent=1)], words=_WORDS, rounds=100)
def checkpoints(data):
    with suppress(FileError):
        found = signed.read([_written(data)], {_OLD_KEY})
        assert set(found.checkpoints) <= {_CHECKPOINT} and (found.checkpoints or found.problems)


@target(seeds=[canonical(_CHECKPOINT)], words=_WORDS, rounds=100)
def signed_checkpoint(data):
    try:
        line = signed.line(json.loads(data), _SIGNER)
    except (ValueError, RecursionError):
        return
    try:
        found = signed.read([_written(line)], {_KEY})
    except FileError as error:
        assert "Upgrade cprec" in str(error) and json.loads(data)["format"] > 1
        return
    assert len(found.checkpoints) + len(found.problems) == 1
    if comparing.with_database(_DB, found.checkpoints).confirmed:
        hashes = {content_hash.hex() for (content_hash,) in _DB.execute("SELECT hash FROM chain")}
        assert hashes.intersection(head.hash for head in found.checkpoints[0].heads)


_PEM = _PRIVATE.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
_HISTORY = canonical({"format": 1, "keys": [_OLD_KEY, _KEY], "successions": [_HANDOVER]})
_SETUP = find_setup(None, Path(_FOLDER.name) / "keyed.db")


@target(seeds=[trust.pem(_OLD_KEY) + trust.pem(_KEY), _PEM, _HISTORY, "0f" * 32 + "\n"], words=_WORDS, rounds=80)
def keys(data):
    def as_signer(key, history):
        (path := signing.key_file(_SETUP)).write_bytes(key)
        signing.history_file(path).write_bytes(history)
        signer = signing.signer(_SETUP, len)
        assert trust.holds(signer.signatory.key, signer.sign(b"text"), b"text")
        assert signer.signatory.voucher({_OLD_KEY}) is None or signer.signatory.key == _KEY

    for read in (
        lambda: list(map(trust.key_id, trust.read_keys([_written(data)]))),
        lambda: keyfile.fingerprinter(_written(data), False),
        lambda: as_signer(data, _HISTORY),
        lambda: as_signer(_PEM, data),
    ):
        try:
            read()
        except FileError as error:
            assert _PEM.split()[3].decode() not in str(error)


_ENTRIES = _DB.execute("SELECT seq, type, at, payload FROM chain").fetchall()
(_BASE,) = _DB.execute("SELECT body FROM bases").fetchone()
(_WRITE,) = _DB.execute("SELECT body FROM documents WHERE id IN (SELECT document FROM writes)").fetchone()


def _forge(db, number, kind, at, text):
    """As someone would who knows how the hashes are made."""
    if kind == "base":
        db.execute("UPDATE bases SET body = ?", (text,))
        renamed = digest(_BASE.encode()), digest(text.encode())
    elif kind == "document":
        renamed = digest(_WRITE.encode()), digest(text.encode())
        db.execute("UPDATE OR IGNORE documents SET hash = ?2, body = ?3 WHERE hash = ?1", (*renamed, text))
    else:
        db.execute("UPDATE chain SET type = ?, at = ?, payload = ? WHERE seq = ?", (kind, at, text, number))
        renamed = b"", b""
    db.execute("UPDATE chain SET payload = replace(payload, ?, ?)", [item.hex() for item in renamed])
    previous = bytes.fromhex(json.loads(_BASE)["previous"])
    for row in db.execute("SELECT * FROM chain ORDER BY seq").fetchall():
        previous = Link._make(row[:-1]).hash(previous)
        db.execute("UPDATE chain SET hash = ? WHERE seq = ?", (previous, row[1]))


@target(
    seeds=[*(" ".join(map(str, row)) for row in _ENTRIES), f"0 base 0 {_BASE}", f"0 document 0 {_WRITE}"],
    words=_WORDS,
    rounds=40,
)
def stored_rows(data):
    """`SEQ TYPE AT PAYLOAD` replaces that entry, and the chain is hashed anew."""
    if not (parts := re.fullmatch(r"(\S+) (\S+) (\S+) (.*)", data.decode(errors="replace"), re.DOTALL)):
        return
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        _DB.backup(db)
        _forge(db, *parts.groups())
        is_same = all(
            db.execute(query).fetchall() == _DB.execute(query).fetchall()
            for query in ("SELECT * FROM chain", "SELECT * FROM bases", "SELECT * FROM documents")
        )
        problems = of_database(verify.verify(db, len)).problems or comparing.with_database(db, [_CHECKPOINT]).problems
        assert bool(problems) != is_same


@cache
def _cluster():
    database.migrate(db := sqlite3.connect(":memory:", isolation_level=None))
    cluster = Cluster(db)
    cluster.settings["kube-apiserver/cp1"] = {"profiling": False, "authorization-mode": ["RBAC"], "v": 2}
    cluster.settings["Namespace/shop"] = {"labels.team": "a", "rules": [{"verbs": ["*"]}, None, 1.5]}
    cluster.record()
    return cluster


_CONTROLS = """benchmark: {name: Ours, version: "1", prefix: our}
mappings: {soc2: [CC6.1]}
controls:
  - number: "1.1"
    title: Flags
    subjects: [kube-apiserver]
    must_exist: true
    when: {any: [{setting: roles, of: Node, includes: control-plane}, {setting: v, at_most: 4}]}
    require:
      - {setting: profiling, equals: false}
      - {setting: request-timeout, at_least: 30s}
      - {setting: authorization-mode, only: [RBAC, Node], not_matches: "Always*"}
"""
_OTHERS = """controls:
  - {id: a, title: T, subjects: kubelet/*, files: {role: pki, mode: "0600", owner: root}}
  - {id: b, title: T, query: wildcards, platforms: [self-managed]}
  - {id: c, title: T, manual: Ask}
  - {id: d, title: T, subjects: Namespace, require: {setting: rules, restricts: true, encrypts: secrets}}
  - {id: e, title: T, subjects: [gke/nodepool, Namespace], require: {setting: labels.team, one_of: [a, 1], set: true}}
"""


@target(seeds=[_CONTROLS, _OTHERS], words=[*_WORDS, "excludes", "matches", "all", ".nan", "2026-01-01"], rounds=80)
def controls(data):
    """A file that is accepted can be decided, and put in a report."""
    try:
        found = [item.control for item in read_controls(_written(data))]
    except FileError:
        return
    assert all([item.require, item.query, item.manual].count(None) == 2 for item in found)
    msgspec.json.encode([found, _cluster().seen(found, 1)])
