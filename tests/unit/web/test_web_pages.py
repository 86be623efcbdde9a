from urllib.parse import parse_qs, urlsplit

import pytest

from recorder.demo.replay import replay
from recorder.web.app import PAGES
from tests.support.cli import only
from tests.support.histories import record, seen
from tests.support.past import time
from tests.support.web import HOSTILE, serving

SERVER = "kube-apiserver/cp1"


@pytest.mark.parametrize(
    ("target", "command", "order"),
    [
        ("/findings?all=true", ("findings", "prod", "--all"), 1),
        (f"/findings?at={time(100)}", ("findings", "prod", "--at", time(100)), 1),
        (f"/state?subject={SERVER}&at={time(7)}", ("show", "prod", SERVER, "--at", time(7)), 1),
        ("/diff?from=@1&all=true", ("diff", "prod", "--from", "@1"), 1),
        ("/timeline?to=@4&all=true", ("timeline", "prod", "--to", "@4"), -1),
        (f"/history?subject={SERVER}&setting=profiling", ("history", "prod", SERVER, "profiling"), -1),
    ],
)
def test_a_page_has_the_rows_and_the_warnings_of_its_command(past, site, target, command, order):
    result, first = past.run(*command, "--format", "json"), site.data(target, cluster="prod")
    rows = [row for n in range(first["pages"]) for row in site.data(target, cluster="prod", page=n + 1)["rows"]]
    assert rows and rows[::order] == result.json
    warnings = [line.removeprefix("warning: ") for line in result.err.splitlines() if line.startswith("warning: ")]
    assert warnings and first["cautions"] == warnings
    text = site.page(target, cluster="prod").text
    assert all(line.replace("`", "") in text for line in warnings)


def test_a_stale_and_blind_cluster_looks_so_on_every_page(past, site):
    finding = site.data("/findings", cluster="prod")["rows"][0]["id"]
    for target in ("/findings", "/timeline?to=now", "/state", "/diff", "/search?q=nowhere", f"/finding?id={finding}"):
        text = site.page(target, cluster="prod").text
        assert "@4" in text and "api:clusterroles denied" in text and "the last snapshot is" in text, target
    assert "overdue, incomplete" in site.page("/").text
    (ours,), (theirs,) = site.data("/")["clusters"], past.data("status")["clusters"]
    assert ours.keys() == theirs.keys() and ours["open"] == theirs["open"]
    assert "stale since @3" in site.page("/state", cluster="prod", subject="ClusterRole").text


def test_a_finding_has_its_values_its_change_and_the_fix_of_the_command(past, site):
    finding = only(past.data("findings"), kind="reset", setting="profiling")
    data = site.data("/finding", cluster="prod", id=finding["id"])
    assert (data["finding"], data["fix"]) == (finding, past.data("fix", finding["id"]))
    assert (data["change"]["before"], data["change"]["after"], data["on_disk"]) == (False, True, None)
    words = " ".join(site.page("/finding", cluster="prod", id=finding["id"]).text.split())
    assert "Previous false Running true On disk unknown Declared none known Default true" in words
    assert site.get("/finding", cluster="prod", id=finding["id"], episode=2).status_code == 400


def test_a_finding_that_has_ended_keeps_the_values_of_its_time_and_has_no_fix(tmp_path):
    list(replay(tmp_path / "demo.db"))
    with serving("--db", tmp_path / "demo.db") as site:
        rows = site.data("/findings", cluster="demo", all="true")["rows"]
        ids = {row["kind"]: row["id"] for row in rows if row["setting"] == "maxPods"}
        at_risk, pending, reset = (
            site.data("/finding", cluster="demo", id=ids[kind]) for kind in ("at-risk", "pending", "reset")
        )
    assert [data["on_disk"]["value"] for data in (at_risk, pending, reset)] == [250, 110, 110]
    assert [data["change"]["view"] for data in (pending, reset)] == ["on-disk", "running"]
    assert [data["fix"] is None for data in (at_risk, pending, reset)] == [True, True, False]


def test_the_lanes_show_resets_upgrades_and_gaps_and_so_do_the_lists(site):
    html, data = site.get("/timeline", cluster="prod").text, site.data("/timeline", cluster="prod")
    lanes = html[html.index('class="lanes"') : html.index("links legend")]
    for name in ("shape-reset", "shape-upgrade", "shape-severe", "band-gap", "band-blind"):
        assert f'class="{name}"' in lanes
    assert {"change", "upgrade", "gap", "blind"} <= {row["type"] for row in data["rows"]}
    assert {row["setting"] for row in data["resets"]} == {"audit-log-path", "profiling"}


def test_the_link_for_a_ticket_is_pinned_and_gives_the_same_rows(site):
    for path, pinned in (("/state", "at=@4"), ("/diff", "from=@3&to=@4"), ("/timeline", "from=@1&to=@4")):
        data = site.data(path, cluster="prod")
        assert data["link"] == f"{path}?cluster=prod&{pinned}"
        assert site.data(data["link"])["rows"] == data["rows"]


def test_search_finds_names_values_defaults_and_findings(site):
    found = site.data("/search", q="ONERROR")
    assert f"ClusterRole/{HOSTILE}" in {hit["subject"] for hit in found["subjects"]}
    assert "subjects" in {hit["setting"] for hit in found["settings"]}
    assert "risky-change" in {hit["kind"] for hit in found["findings"]}
    assert {hit["subject"] for hit in site.data("/search", q="maxpods")["settings"]} == {"kubelet/cp1", "kubelet/w1"}
    assert site.data("/search", q="e")["more"]
    assert "Nothing matches" in site.page("/search", q="100%_").text


def test_every_sort_of_link_leads_to_a_page_where_hostile_names_stay_text(site):
    waiting, seen_sorts, with_name = ["/", "/search?q=onerror", "/diff?cluster=prod&from=@1"], set(), set()
    while waiting:
        target = waiting.pop(0)
        url = urlsplit(target)
        query = parse_qs(url.query)
        sort = (url.path, query.get("id", [""])[0], "setting" in query, "onerror" in target, "evil" in target)
        if sort in seen_sorts or "format" in query or not url.path or (url.path != "/" and not query):
            continue
        seen_sorts.add(sort)
        page = site.page(target)
        assert not page.tags & {"img", "script"} and not page.attributes & {"onerror", "style", "src"}, target
        assert "\u202e" not in page.text and "\x1b" not in page.text
        assert all(link[0] in "/#" and link[:2] != "//" for link in page.links)
        with_name |= {url.path} if HOSTILE in page.text else set()
        waiting += page.links
    assert with_name == PAGES.keys() - {"/"}


def test_a_busy_timeline_is_bounded_and_earlier_leads_through_all_of_it(tmp_path):
    name = "arn:aws:eks:eu-west-1:1:cluster/a&b"
    record(tmp_path / "busy.db", name, [(1_000_000 + n * 60_000, seen(a=n)) for n in range(150)])
    with serving("--db", tmp_path / "busy.db") as site:
        parts = [site.data("/timeline", cluster=name)]
        while parts[-1]["earlier"]:
            parts.append(site.data(parts[-1]["earlier"]))
        assert [len(part["rows"]) for part in parts] == [60, 60, 29]
        assert [row["after"] for part in parts for row in part["rows"]] == list(range(149, 0, -1))
        whole = site.data("/timeline", cluster=name, page=2, **{"from": "@1"})
        assert (whole["pages"], whole["total"], len(whole["rows"])) == (2, 149, 49)
        record(tmp_path / "busy.db", name, [(99_000_000, seen(a="new"))])
        assert site.data("/timeline", cluster=name)["rows"][0]["after"] == "new"


def test_a_period_too_busy_for_one_list_says_so_and_its_lanes_and_links_cover_the_rest(tmp_path):
    record(tmp_path / "busy.db", "prod", [(1_000_000 + n * 60_000, seen(a=n, b=int(n > 9))) for n in range(200)])
    whole = "/timeline?cluster=prod&from=@1"
    with serving("--db", tmp_path / "busy.db") as site:
        latest, last_page = site.data(whole), site.data(whole, page=2)
        rest = site.data(latest["rest"])
        rows = [row for part in (latest, last_page, rest) for row in part["rows"]]
        assert [row["after"] for row in rows if row["subject"] == "Thing/a"] == list(range(199, 0, -1))
        assert (len(rows), rest["rest"], rest["earlier"]) == (200, None, None)
        assert ["too busy" in " ".join(part["cautions"]) for part in (latest, rest)] == [True, False]
        marks = [parse_qs(urlsplit(link).query) for link in site.page(whole).links if "subject=Thing" in link]
        spans = [(int(mark["from"][0][1:]), int(mark["to"][0][1:])) for mark in marks if "to" in mark]
        assert {n for first, last in spans for n in range(first + 1, last + 1)} == set(range(2, 201))
        searched = site.data(whole, subject="Thing/b")
        assert (searched["total"], searched["rest"]) == (1, None)


def test_a_long_list_shows_what_it_lost_and_gained(tmp_path):
    names = [f"name-{n}" for n in range(99)]
    record(tmp_path / "a.db", "prod", [(10_000, seen(a=[*names, "old"])), (20_000, seen(a=[*names, "new"]))])
    with serving("--db", tmp_path / "a.db") as site:
        assert "lost old gained new" in " ".join(site.page("/diff", cluster="prod").text.split())
