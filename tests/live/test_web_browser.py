"""The web view in a real browser."""

from urllib.parse import urlencode

import pytest

from tests.support.browser import CHROMIUM, browsing
from tests.support.fixtures import make_world, own_home, world
from tests.support.web import HOSTILE, Page, record_hostile_history, serving

__all__ = ["make_world", "own_home", "world"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
FOCUSED = """(() => {
    const it = document.activeElement, style = getComputedStyle(it), box = it.getBoundingClientRect();
    return {
        name: it.getAttribute("aria-label") || it.getAttribute("name") || it.textContent.trim(),
        shows: style.outlineStyle == "solid" && box.width > 5 && box.bottom > 0 && box.top < innerHeight,
    };
})()"""


@pytest.fixture
def site(world):
    record_hostile_history(world)
    with serving("--config", world.config) as started:
        yield started


@pytest.fixture
def tab(site, tmp_path):
    with browsing(tmp_path / "profile") as opened:
        opened.visit(site.link)
        yield opened
        assert opened.told("Log.entryAdded") == []  # a style or a load that the policy refused would be here
        asked = [item["request"]["url"] for item in opened.told("Network.requestWillBeSent")]
        assert asked and all(url.startswith(f"{site.url}/") for url in asked)


def tab_to(tab, text):
    """The names of the stops on the way. Each must show that it has the focus."""
    stops = []
    while not stops or text not in stops[-1]:
        assert len(stops) < 80, stops
        tab.press("Tab")
        focused = tab.value(FOCUSED)
        assert focused["shows"], focused
        stops.append(focused["name"])
    return stops


def follow(tab):
    with tab.loading():
        tab.press("Enter")
    return tab.value("location.pathname + location.search")


def test_hostile_names_stay_text_and_no_page_is_wider_than_a_phone(world, site, tab):
    finding = next(row["id"] for row in world.data("findings") if row["kind"] == "risky-change")
    subject = f"ClusterRoleBinding/{HOSTILE}"
    pages = {"/timeline": {}, "/findings": {}, "/finding": {"id": finding}, "/search": {"q": HOSTILE}}
    pages |= {"/diff": {"from": "@1"}, "/state": {"subject": subject}, "/history": {"subject": subject}}
    tab.call("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=False)
    for path, parameters in pages.items():
        tab.visit(f"{site.url}{path}?{urlencode({'cluster': 'prod', **parameters})}")
        page = Page(tab.value("document.documentElement.outerHTML"))
        assert subject in page.text  # so the cookie was taken, and sent back
        assert not page.tags & {"img", "script"} and "onerror" not in page.attributes
        assert tab.value("[...document.querySelectorAll('html, .scroll')].every(e => e.scrollWidth <= e.clientWidth)")


def test_the_keyboard_leads_from_the_estate_through_a_mark_and_the_forms(site, tab):
    assert tab_to(tab, "Skip") == ["Skip to the content"]
    tab.press("Enter")
    assert tab_to(tab, "prod")[0] == "Link for a ticket"
    timeline = follow(tab)
    assert timeline == "/timeline?cluster=prod"
    stops = tab_to(tab, "ClusterRoleBinding, ")
    fields = ["Search", "Search", "from", "to", "subject", "actor", "severity", "view", "Show"]
    assert [name for name in stops if name in fields] == fields
    assert any(name.startswith("kube-apiserver, ") and "2 resets" in name for name in stops)
    assert follow(tab) == "/diff?cluster=prod&from=@1&to=@2&subject=ClusterRoleBinding"

    tab.visit(site.url + timeline)
    tab_to(tab, "Skip the lanes")
    tab.press("Enter")
    assert not any("resets" in name for name in tab_to(tab, "Events, the latest first"))

    tab.visit(site.url + timeline)
    tab_to(tab, "Compare")
    assert follow(tab) == "/diff?cluster=prod&from=%401&to=%404"
    tab_to(tab, "subject")
    tab.call("Input.insertText", text="kube-apiserver")
    assert "subject=kube-apiserver&" in follow(tab)
    assert "profiling" in tab.value("document.querySelector('table').innerText")
