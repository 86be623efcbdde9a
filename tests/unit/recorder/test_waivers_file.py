"""Reading and editing the waivers file, and the values that a waiver holds."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from recorder.waivers.drafting import Terms, drafted
from recorder.waivers.editing import with_waivers
from recorder.waivers.matching import Accepted
from recorder.waivers.reading import parse, read_waivers
from recorder.waivers.writing import add_waivers
from schemas import times
from schemas.errors import FileError
from schemas.findings import Episode, Finding
from schemas.secrets import Fingerprinter
from schemas.waivers import Waiver

NEW = Waiver(subject="a/b", value=1, reason="New", owner="me", until="2999-01-01")
OLD = "{subject: x/y, value: 2, reason: r, owner: o, until: 2030-01-01}"
LAYOUTS = [
    "",
    "# note",
    "--- # note\n",
    "waivers: # note\n",
    "waivers: [] # note\nexclusions: []",
    "waivers: ~\n# note\n",
    "waivers: # note\n  null\n",
    "waivers: [ # note\n]\n",
    "exclusions:\n- kind: skew # note\n  reason: >\n    Long\n    text\n",
    f"waivers:\n- {OLD} # note\n\nexclusions:\n",
    f"---\n  waivers:\n      -   {OLD}\n# note é😀\n...\n",
    f"waivers: [{OLD},] # note",
    '{"exclusions": []} # note',
    '{"waivers": null} # note',
    "waivers:\n  -\n    kind: skew\n    value:\n    - 1\n    owner: o\n"
    "    until: 2030-01-01\n    reason: |\n      a\n\n# note\n",
]


def entries(text):
    return [entry for entry, _ in parse(text, "w.yaml")]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", LAYOUTS)
def test_adding_and_renewing_keep_the_rest_in_any_layout(text, newline):
    text = text.replace("\n", newline)
    added = with_waivers(text, "w.yaml", [NEW]).text
    again = replace(NEW, until="3000-01-01", ticket="#1: yes", severity="low")
    renewed = with_waivers(added, "w.yaml", [again]).text
    assert [entry for entry in entries(renewed) if entry != again] == entries(text)
    assert entries(renewed).count(again) == 1
    assert renewed.count("# note") == text.count("# note")
    assert "\r\n" not in text or renewed.count("\n") == renewed.count("\r\n")


def test_a_renewal_changes_only_the_terms():
    text = """\
waivers:
  # Before
  - until: 2020-01-01  # the audit
    subject: a/b
    # Inside
    value: 1
    reason: >
      Old
    owner: me
    # After
exclusions:
"""
    assert with_waivers(text, "w", [NEW]).text == text.replace("2020", "2999").replace(">\n      Old", "New")
    assert "# After\n  - subject: c/d\n" in with_waivers(text, "w", [replace(NEW, subject="c/d")]).text


def test_a_renewal_that_would_reach_another_entry_through_an_anchor_is_refused():
    text = "waivers:\n- &a {subject: a/b, value: 1, reason: r, owner: o, until: 2030-01-01}\n- {<<: *a, value: 2}\n"
    with pytest.raises(FileError, match="anchors"):
        with_waivers(text, "w", [NEW])
    assert [entry.until for entry in entries(with_waivers(text, "w", [replace(NEW, value=2)]).text)] == [
        "2030-01-01",
        "2999-01-01",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_writers_at_once_lose_nothing_and_keep_the_mode_the_link_and_the_encoding(tmp_path, encoding):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.write_text("# é\n", encoding)
    real.chmod(0o640)
    link.symlink_to(real)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda value: add_waivers(link, [replace(NEW, value=value)]), range(16)))
    assert sorted(entry.value for entry, _ in read_waivers(link)) == list(range(16))
    assert real.read_bytes().startswith("# é\n".encode(encoding))
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (True, 0o640, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("waiver: []", "w.yaml:1: unknown key 'waiver'. Did you mean 'waivers'?"),
        (f"waivers:\n- {OLD.replace('until', 'expires')}", ":2: unknown key 'expires'. Did you mean 'until'?"),
        (f"waivers:\n- {OLD}\n- {OLD.replace('reason: r', 'reason: ')}", ":3: this waiver has no `reason`"),
        (f"waivers:\n- {OLD.replace('owner: o, ', '')}", "no `owner`"),
        (f"waivers:\n- {OLD.replace(', until: 2030-01-01', '')}", "no `until`"),
        (f"waivers:\n- {OLD.replace('value: 2, ', '')}", "no `value`"),
        (f"waivers:\n- {OLD.replace('2030-01-01', '30d')}", "not a fixed time"),
        (f"waivers:\n- {OLD.replace('2030-01-01', '01/02/2030')}", "not a fixed time"),
        (f"waivers: {OLD}", "must be a list"),
        ("exclusions:\n- reason: r", "names no findings"),
        ("exclusions:\n- reason: r\n  kind: skew\n  subject:", ":4: `subject` is empty"),
        ("exclusions:\n- {kind: skew}", "no `reason`"),
        ("exclusions:\n- {kind: blind, reason: r}", "cannot be excluded"),
        ("exclusions:\n- {kind: skew, reason: r, until: 2030-01-01}", "has no `until`"),
        ("exclusions:\n- kind: skew\n  reason: r\n  kind: drift", ":4: duplicate key 'kind'"),
    ],
)
def test_a_mistake_names_its_line_and_its_fix(text, message):
    with pytest.raises(FileError) as raised:
        entries(text)
    assert message in str(raised.value)


def test_a_date_lasts_through_its_day():
    midnight = times.instant("2999-01-02", 0)
    assert (NEW.expired(midnight - 1), NEW.expired(midnight)) == (False, True)


def drift(value, subject="Role/shop/a", setting=None):
    return Finding(kind="drift", subject=subject, setting=setting, severity="low", message="m", value=value)


def still_waived(was, now):
    episode = Episode(id="1", cluster="c", number=1, state="open", first_seen=0, changed=0, note=None, finding=was)
    waivers = drafted([episode], Terms("r", "o", "2999-01-01", None, None), peers=False, cluster=None, subject=None)
    return any(Accepted(entries(with_waivers("", "w", waivers).text), "c", 0).covering(now))


SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e30, 1e30) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(VALUES | st.sampled_from(["no", "on", "1e3", "0x1", "null", "a #b", {"<<": 1}]), st.text())
def test_a_waiver_that_went_through_the_file_covers_its_value_and_no_other(value, name):
    finding = drift(value, f"Role/{name}", f"a{name}")
    assert still_waived(finding, finding)
    assert not still_waived(finding, replace(finding, value=[value]))


def test_a_name_that_looks_like_a_glob_covers_only_itself():
    assert not still_waived(drift(1, "ClusterRole/*"), drift(1, "ClusterRole/admin"))


@pytest.mark.parametrize("padding", ["", "x" * 300])
def test_a_secret_counts_only_under_the_same_key(padding):
    def holding(key, secret, rest=""):
        return drift({"token": Fingerprinter(key).of_text(secret), "rest": padding + rest})

    assert still_waived(holding(b"1", "a"), holding(b"2", "a"))
    assert not still_waived(holding(b"1", "a"), holding(b"1", "b"))
    assert not still_waived(holding(b"1", "a"), holding(b"2", "a", "more"))


@pytest.mark.parametrize(("setting", "waived"), [("tls-cipher-suites", True), ("authorization-mode", False)])
def test_order_counts_only_where_the_component_minds_it(setting, waived):
    was, now = (drift(value, "kube-apiserver/cp1", setting) for value in (["b", "a"], ["a", "b"]))
    assert still_waived(was, now) == waived


def test_a_renewal_keeps_a_comment_between_a_key_and_its_value():
    text = "waivers:\n- subject: a/b\n  value: 1\n  reason: New\n  owner: me\n  until: # note\n    2030-01-01\n"
    assert with_waivers(text, "w.yaml", [NEW]).text == text.replace("2030", "2999")
