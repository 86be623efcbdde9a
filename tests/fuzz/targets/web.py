"""The addresses and Host headers that the web view is sent, and the feed's cursor."""

import asyncio
import json
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl

import msgspec

from recorder.demo.replay import replay
from recorder.forensics import feed_cursor
from recorder.forensics.feed import Feed
from recorder.setup import Setup
from recorder.store import database
from recorder.web.app import PAGES, application
from recorder.web.guard import Guard
from schemas.config import Config
from schemas.errors import CprecError
from tests.fuzz.target import target
from tests.support.web import Page


class _Scratch(Setup):
    cache = property(lambda self: self.database.parent)


@cache
def _site():
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "demo.db")
    list(replay(path))
    return Guard(application(_Scratch(Config(), None, path), debug=True), "127.0.0.1"), path, folder


def _get(path, query=b"", host=b"localhost"):
    guard, sent = _site()[0], []

    async def send(message):
        sent.append(message)

    headers = [(b"host", host), (b"authorization", f"Bearer {guard.token}".encode())]
    scope = {"type": "http", "method": "GET", "path": path, "query_string": query, "headers": headers}
    asyncio.run(guard(scope | {"client": ("127.0.0.1", 1), "server": ("127.0.0.1", 2)}, None, send))
    assert dict(sent[0]["headers"])[b"content-security-policy"].startswith(b"default-src 'none'")
    return sent[0]["status"], b"".join(message["body"] for message in sent[1:]).decode()


@target(
    seeds=[
        "/?format=html",
        "/findings?cluster=demo&at=2h ago&all=true&page=1",
        "/finding?cluster=demo&id=f9c110bf7ba1&episode=1",
        "/timeline?cluster=simulated-eks&from=@1&to=now&subject=eks/*&severity=low&actor=unknown&view=running",
        "/state?cluster=demo&at=upgraded&subject=kubelet/cp1&view=on-disk",
        "/diff?cluster=simulated-eks&from=2020-01-01T00:00:00Z&to=@5&subject=eks/cluster",
        "/history?cluster=demo&subject=etcd/cp1&setting=name&from=@2&to=@3&view=regenerated",
        "/search?q=audit-log&cluster=simulated-eks",
    ],
    words=[
        *("%00", "%ff", "%ED%A0%80", "%22", "[", "[z-a]", "<script>", "@0", "9999-12-31T23:59:59-23:59", "0001-01-01"),
        *("99999999999d ago", "&from=", "&to=", "&view=declared", "&page=2", "&subject=", "&setting=", "&token="),
    ],
    rounds=40,
)
def address(data):
    path, _, query = data.partition(b"?")
    path = "/" + path[1:].decode("latin-1")
    given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    status, text = _get(path, query)
    if "token" in given or path not in PAGES:
        assert status == (303 if "token" in given else 404)
        return
    assert status in (200, 400), text[-400:]
    if given.get("format") != "json":
        assert not Page(text).tags & {"script", "img"}
    if status == 400 and "format" not in given:
        told = json.loads(_get(path, query + b"&format=json")[1])
        assert told["parameter"] in (*(name[:80] for name in given), *PAGES[path].parameters.split())
        assert repr(told["parameter"]) in told["error"]


@target(seeds=["localhost:9754", "127.0.0.1", "[::1]:80"], words=["@", ".", ":", "\n", "example.invalid"], rounds=100)
def host(data):
    status, _ = _get("/nowhere", host=data)
    name, _, port = data.lower().rpartition(b":")
    ours = (b"localhost", b"127.0.0.1", b"[::1]")
    assert status == (404 if data.lower() in ours or (name in ours and port.isdigit() and len(port) < 6) else 400)


_CURSOR = {"a" * 32: feed_cursor.Position(77, (b"12345678", b""))}


@target(seeds=[feed_cursor.encoded(_CURSOR)], words=["c1.", "=", "\n"])
def damaged_cursor(data):
    try:
        found = feed_cursor.decoded(data.decode(errors="surrogateescape"), "--cursor")
    except CprecError:
        return
    assert found == _CURSOR


@target(
    seeds=['[3, ["MTIzNDU2Nzg=", ""]]', "[900, []]"], words=[str(2**63), str(2**64 - 1), str(2**62), "-7"], rounds=60
)
def cursor_position(data):
    """With a right checksum. No entry of the record has these hashes, so it must never go on as if all were well."""
    try:
        position = msgspec.json.decode(data, type=tuple[int, tuple[bytes, ...]])
        with database.readable(_site()[1]) as db:
            (uid,) = db.execute("SELECT uid FROM cluster_index WHERE name = 'demo'").fetchone()
            text = feed_cursor.encoded({uid: position}) if -(2**63) <= position[0] < 2**64 else ""
            first = next(Feed(db, feed_cursor.decoded(text, "--cursor"), ["running"], 0).events(["demo"]))
    except (msgspec.DecodeError, UnicodeDecodeError, CprecError):
        return
    assert (first["type"], first["resumed_after"]) == ("gap", 0)
