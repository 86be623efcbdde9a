"""The waivers file: reading it, and editing it while all else stays."""

import re
from contextlib import suppress

import yaml
from msgspec.structs import replace

from recorder.waivers.editing import with_waivers
from recorder.waivers.matching import Accepted
from recorder.waivers.reading import parse
from schemas import times, yamltext
from schemas.errors import FileError
from schemas.findings import Finding
from schemas.waivers import Waiver
from tests.fuzz.target import target

NEW = Waiver(subject="a/b", value=["x", 1], reason="New: é", owner="me", until="2999-01-01")
FINDING = Finding(kind="drift", subject="kubelet/w1", setting="maxPods", severity="low", message="", value=250)
SEEDS = [
    """# top é😀
waivers:  # beside
  - subject: kubelet/*  # one
    setting: maxPods
    value: 250
    declared: null
    # inside
    severity: medium
    reason: >
      Dense
      pool
    owner: 'nodes'
    until: 2027-03-31  # two
    approver: sam
    # under

  - {kind: skew, value: [a, {b: 1.5}], reason: r, owner: o, until: "2030-01-01T03:00:00+02:00"}  # three
exclusions:
- kind: undeclared  # four
  reason: Sandboxes
""",
    "---\r\nwaivers:\r\n- &a\r\n  kind: drift\r\n  value:\r\n  - 1 # one\r\n  reason: |\r\n    a\r\n  owner: o\r\n"
    "  until: # two\r\n    2030-01-01\r\n  ticket:\r\n- <<: *a\r\n  cluster: b\r\n...\r\n",
    '{"waivers": [{"setting": "x", "value": null, "reason": "r", "owner": "o", "until": "2030-01-01"}]} # end',
    "waivers: [ # none yet\n]\nexclusions: ~\n",
]
WORDS = [" # note\n", "\n- ", "waivers:", "exclusions:", "&a ", "*a", "? ", "!!str ", "|+\n", "previous: 1", "ticket: "]
WORDS += ["9999-12-31T23:59:59-23:00", "\\ud800", "\ufeff", "\u2028", "\r", "[!", "---\n", "%YAML 1.1\n"]


def entries(text):
    return [entry for entry, _ in parse(text, "w.yaml")]


def comments(text):
    """What lies between YAML's own tokens."""
    text, found, done = text.removeprefix("\ufeff"), [], 0
    for token in yaml.scan(text, yaml.SafeLoader):
        found += re.findall(r"#[^\r\n\x85\u2028\u2029]*", text[done : token.start_mark.index])
        done = max(done, token.end_mark.index)
    return found


@target(SEEDS, WORDS, rounds=400)
def reading(data):
    try:
        found = entries(data)
    except FileError:
        return
    list(Accepted(found, "prod", 0).covering(FINDING))
    for entry in found:
        assert entry.reason
        if isinstance(entry, Waiver):
            assert entry.owner and times.readable(entry.last_instant) and entry.expired(2**62)
    if document := next(iter(yamltext.load_all(data, "")), None):
        assert len(found) == sum(len(items or ()) for items in document.value.values())


@target(SEEDS, WORDS, rounds=250)
def editing(data):
    try:
        text = yamltext.decode(data, "w.yaml")
        before = entries(text)
    except FileError:
        return
    terms = {"until": "2998-01-01", "reason": "Again # yes", "ticket": "T-1", "approver": None}
    old = [entry for entry in before if isinstance(entry, Waiver)]
    for waiver in (NEW, *(replace(entry, **terms) for entry in old[:2])):
        try:
            edited = with_waivers(text, "w.yaml", [waiver])
        except FileError:
            continue
        after = entries(edited.text)
        assert len(after) == len(before) + len(edited.added) and waiver.reason in {entry.reason for entry in after}
        others = [entry for entry in after if entry not in (*edited.added, *edited.renewed)]
        assert others == [entry for entry in before if entry in others]
        assert len(others) >= len(before) - len(edited.renewed) or waiver in before
        assert with_waivers(edited.text, "w.yaml", [waiver]).text == edited.text
        with suppress(yaml.YAMLError):  # PyYAML's own scanner refuses some tabs that libyaml takes
            kept = iter(comments(edited.text))
            assert all(comment in kept for comment in comments(text))
