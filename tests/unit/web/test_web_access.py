import os
import signal
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from recorder.web.app import PAGES
from tests.support.web import serving
from tests.support.world import cprec


def test_no_page_answers_without_the_token(site):
    for path in (*PAGES, "/nowhere"):
        assert site.bare(f"{path}?cluster=prod").status_code == 401
    for wrong in ("", "x", "%C3%A9", site.token[:-1]):
        reply = site.bare(f"/?token={wrong}", Authorization=f"Bearer {wrong}".strip())
        assert (reply.status_code, "Set-Cookie" in reply.headers) == (401, False)


def test_the_link_trades_its_token_for_a_cookie_of_that_port(site):
    reply = site.bare(f"/state?cluster=prod&token={site.token}&at=@2")
    assert (reply.status_code, reply.headers["Location"]) == (303, "/state?cluster=prod&at=@2")
    cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
    name, _, value = cookie.partition("=")
    assert name == f"cprec_{site.url.rpartition(':')[2]}"
    assert {"HttpOnly", "SameSite=lax"} <= set(attributes)
    page = site.bare("/", Cookie=f"other=1; {cookie}")
    assert page.status_code == 200
    assert site.token not in page.text + value
    assert site.bare(f"/?token={value}").status_code == 401


def test_the_redirect_never_leaves_the_server(site):
    assert site.bare(f"//example.invalid/?token={site.token}").headers["Location"] == "/"


@pytest.mark.parametrize(
    ("host", "status"),
    [("example.invalid", 400), ("localhost.example.invalid:80", 400), ("a@localhost", 400), ("localhost:1234", 200)],
)
def test_the_host_header_must_name_loopback(site, host, status):
    assert site.bare("/", Host=host, Authorization=f"Bearer {site.token}").status_code == status


def test_only_get_is_taken(site):
    for method in ("POST", "PUT", "DELETE", "HEAD", "OPTIONS"):
        assert site.bare("/", method, Authorization=f"Bearer {site.token}").status_code == 405


def test_every_reply_has_the_strict_policy(site):
    replies = (site.get("/"), site.get("/", format="json"), site.get("/nowhere"), site.get("/state"), site.bare("/"))
    assert [reply.status_code for reply in replies] == [200, 200, 404, 400, 401]
    for reply in replies:
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';") and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("/state?", "cluster"),
        ("/state?cluster=prd", "cluster"),
        ("/state?cluster=prod&cluster=prod", "cluster"),
        ("/state?cluster=prod&at=soon", "at"),
        ("/state?cluster=prod&at=0001-01-01", "at"),
        ("/state?cluster=prod&at=@99", "at"),
        ("/state?cluster=prod&view=live", "view"),
        ("/state?cluster=prod&view=declared", "view"),
        ("/state?cluster=prod&page=0", "page"),
        ("/state?cluster=prod&page=999", "page"),
        ("/state?cluster=prod&subjet=x", "subjet"),
        ("/state?cluster=prod&subject=%00%ff[", "subject"),
        ("/diff?cluster=prod&from=@3&to=@2", "from"),
        ("/diff?cluster=prod&to=never", "to"),
        ("/diff?cluster=prod&subject=kublet", "subject"),
        ("/timeline?cluster=prod&subject=kublet", "subject"),
        ("/timeline?cluster=prod&from=9999-12-31", "from"),
        ("/timeline?cluster=prod&severity=dire", "severity"),
        ("/history?cluster=prod&subject=kubelet/w9&setting=maxPods", "subject"),
        ("/history?cluster=prod&subject=kubelet/w1&setting=maxPod", "setting"),
        ("/finding?cluster=prod", "id"),
        ("/finding?cluster=prod&id=nothing", "id"),
        pytest.param("/search?q=" + "x" * 2001, "q", id="long"),
    ],
)
def test_a_bad_parameter_gets_a_400_that_names_it(site, target, name):
    page, data = site.get(target), site.get(target, format="json")
    assert (page.status_code, data.status_code, data.json()["parameter"]) == (400, 400, name)
    assert f"Bad parameter &#39;{name}&#39;" in page.text


def test_it_refuses_to_start_without_a_record_or_a_loopback_port(past, site, tmp_path):
    for database, listen, told in (
        (tmp_path / "none.db", "127.0.0.1:0", "there is no database here"),
        (past.database, "0.0.0.0:0", "not on loopback"),
        (past.database, "9754", "must be HOST:PORT"),
        (past.database, site.url.removeprefix("http://"), "already in use"),
    ):
        result = cprec("serve", "--db", database, "--listen", listen)
        assert (result.status, result.out) == (2, "")
        assert told in result.err


def test_a_record_that_goes_away_is_an_error_and_ctrl_c_ends_it_quietly(past, site, tmp_path):
    copy = tmp_path / "copy.db"
    copy.write_bytes(past.database.read_bytes())
    with serving("--db", copy) as other:
        assert other.token != site.token
        other.page("/")
        assert copy.read_bytes() == past.database.read_bytes()
        copy.unlink()
        reply = other.get("/")
        assert reply.status_code == 500 and "there is no database here" in reply.text
        other.process.send_signal(signal.SIGINT)
        assert other.process.wait(30) == 0


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux, to be a second user")
@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::1]:0"])
def test_a_cookie_is_no_good_to_another_local_user(past, listen):
    with serving("--db", past.database, "--listen", listen) as site:
        url, cookie = urlsplit(site.url), site.bare(f"/?token={site.token}").headers["Set-Cookie"].partition(";")[0]

        def status(user):
            with closing(HTTPConnection(url.hostname, url.port)) as connection:
                os.seteuid(user)  # a socket is its maker's
                try:
                    connection.connect()
                finally:
                    os.seteuid(0)
                connection.request("GET", "/nowhere", headers={"Cookie": cookie})
                return connection.getresponse().status

        assert (status(0), status(65534)) == (404, 401)
