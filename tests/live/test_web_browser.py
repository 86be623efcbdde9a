"""The web view in a real browser."""

import json
import os
import shutil
import subprocess
from urllib.parse import urlencode

import pytest

from tests.support.fixtures import make_world, own_home, world
from tests.support.web import HOSTILE, Page, record_hostile_history, serving

__all__ = ["make_world", "own_home", "world"]
CHROMIUM = shutil.which("chromium")
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--dump-dom"),
    "--disable-features=AutofillServerCommunication",  # the browser would ask its maker about each form
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)


def visit(url, folder):
    """The document as the browser built it, its console's lines, and each request with the origin that made it."""
    log = folder / "net.json"
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={folder}", f"--log-net-log={log}", url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    events = (event.get("params", {}) for event in json.loads(log.read_text())["events"])
    requests = [item for item in events if {"url", "initiator", "network_isolation_key"} <= item.keys()]
    return Page(done.stdout), [line for line in done.stderr.splitlines() if ":CONSOLE" in line], requests


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_hostile_names_stay_text_and_nothing_else_is_loaded(world, tmp_path):
    record_hostile_history(world)
    finding = next(row["id"] for row in world.data("findings") if row["kind"] == "risky-change")
    pages = {"/timeline": {}, "/finding": {"id": finding}, "/search": {"q": HOSTILE}}
    with serving("--config", world.config) as site:
        for path, parameters in pages.items():
            query = urlencode({"cluster": "prod", **parameters, "token": site.token})
            page, console, requests = visit(f"{site.url}{path}?{query}", tmp_path / path[1:])
            assert f"ClusterRoleBinding/{HOSTILE}" in page.text  # so the cookie was taken, and sent back
            assert not page.tags & {"img", "script"} and "onerror" not in page.attributes
            assert console == []  # a style or a load that the policy refused would be here
            # The browser's own errands belong to no page of this site.
            ours = {item["url"].partition("?")[0] for item in requests if "127.0.0.1" in item["network_isolation_key"]}
            assert ours - {f"{site.url}/favicon.ico"} == {site.url + path}
