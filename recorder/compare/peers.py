"""`skew`: peers whose customisations disagree, and control planes on mixed versions."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from recorder.compare.case import Case, judged
from recorder.compare.effective import Value
from recorder.compare.views import Views
from schemas import versions
from schemas.findings import Finding
from schemas.records import Json, component_of, node_of

_BASELINE = "baseline"
_NAMED_PEERS = 3
# Where a node's own addresses can be learned when the API does not list it.
_OWN_ADDRESSES = (("kube-apiserver", "advertise-address"), ("etcd", "initial-advertise-peer-urls"))


class Member(NamedTuple):
    case: Case
    value: Value


def peer_group(views: Views, subject: str) -> tuple[str, str]:
    component = component_of(subject)
    return component, views.topology.pool(subject) if component == "kubelet" else "/".join(subject.split("/")[2:])


def comparable_across_nodes(case: Case, setting: str) -> bool:
    running = case.running
    if running.traits(setting) & {"per-node", "run-time", "history"}:
        return False
    return not running.is_credential(setting) and not running.lacks_file(setting)


def size_class(case: Case, setting: str) -> Json:
    sized = "sized" in case.running.traits(setting)
    return case.now.topology.node(node_of(case.subject)).get("instanceType") if sized else None


def customisation(member: Member, setting: str) -> str:
    """Equal for peers that are configured alike, though each at its own version and with its own address."""
    running = member.case.running
    if not running.customised(setting, member.value.value):
        return _BASELINE
    text = json.dumps(running.comparable(setting, member.value.value), sort_keys=True)
    for own in _own_names(member.case):
        if own in text:
            text = re.sub(rf"(?<![0-9A-Za-z]){re.escape(own)}(?![0-9A-Za-z])", "NODE", text)
    return text


def majority(members: Sequence[Member], setting: str) -> tuple[Member, list[Member]]:
    """A member that stands for the most common customisation, and those that disagree with it."""
    keys = [customisation(member, setting) for member in members]
    counts = Counter(keys)
    usual = max(counts, key=lambda key: (counts[key], key == _BASELINE))
    reference = members[keys.index(usual)]
    odd = [
        member
        for member, key in zip(members, keys, strict=True)
        if key != usual and not member.case.running.same(setting, member.value.value, reference.value.value)
    ]
    return reference, odd


def skews(
    cases: Sequence[Case], earlier: Sequence[Finding], explained: Callable[[Case, str], bool]
) -> Iterator[Finding]:
    groups: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        groups.setdefault(peer_group(case.now, case.subject), []).append(case)
    standing = {(finding.subject, finding.setting): finding for finding in earlier}
    for group in groups.values():
        subjects = {case.subject for case in group}
        names = {name for case in group for name in case.running.notable()} if len(group) > 1 else set()
        names |= {setting for subject, setting in standing if setting and subject in subjects}
        for setting in sorted(names):
            classes: dict[Json, list[Case]] = {}
            for case in group:
                if comparable_across_nodes(case, setting) and not explained(case, setting):
                    classes.setdefault((size_class(case, setting), _stock_class(case, setting)), []).append(case)
            for peers in classes.values():
                yield from _among(peers, setting, standing)


def _stock_class(case: Case, setting: str) -> object:
    """What may be the installer's own value may move with its version, so it compares only within one."""
    baseline = case.running.baseline
    return None if baseline is None or baseline.is_certain(setting) else id(baseline)


def _among(peers: Sequence[Case], setting: str, standing: dict[tuple[str, str | None], Finding]) -> Iterator[Finding]:
    # A peer that could not be read keeps its last known value: it can neither raise nor resolve a finding.
    known = [Member(case, value) for case in peers if (value := case.running.get(setting))]
    if by_flag := [case for case in peers if case.running.switched_on(setting)]:
        known = [member for member in known if not member.case.running.may_hide(setting, by_flag[0].running)]
    in_version = [member for member in known if _in_version(member.case, setting)]
    known = in_version or known  # a peer whose version lacks the setting does not disagree about it
    unanimous = all(member.value.value == known[0].value.value for member in known)
    reference, odd = (None, []) if unanimous else majority(known, setting)
    differing = {member.case.subject: member for member in odd}
    agreeing = [member for member in known if member.case.subject not in differing]
    confirmed = any(not member.value.stale for member in agreeing)
    for case in peers:
        member, earlier = differing.get(case.subject), standing.get((case.subject, setting))
        if member and reference and confirmed and not member.value.stale:
            yield _finding(member, reference, agreeing, setting)
        elif earlier and (member or case.fresh(setting) is None):
            yield earlier


def _in_version(case: Case, setting: str) -> bool:
    return case.running.baseline is not None and case.running.baseline.knows(setting)


def _finding(member: Member, reference: Member, agreeing: list[Member], setting: str) -> Finding:
    case, change = member.case, (reference.value.value, member.value.value)
    if case.running.component == "kubelet":  # no names or counts, which would change as nodes come and go
        what = f"It differs from the other kubelets of the pool {case.now.topology.pool(case.subject)}."
    else:
        what = f"It differs from {', '.join(str(node_of(peer.case.subject)) for peer in agreeing[:_NAMED_PEERS])}."
    finding = replace(case.finding("skew", setting, what, change), expected=reference.value.value)
    # Whichever side is the weaker, requests reach it too.
    severity, why = judged(case.running, "skew", setting, *reversed(change))
    if finding.severity == "low" and severity != "low":
        return replace(finding, severity="medium", message=f"{what} There: {why[0].lower()}{why[1:]}")
    return finding


def _own_names(case: Case) -> list[str]:
    name = node_of(case.subject)
    node = case.now.topology.node(name)
    names = [node.get("address"), node.get("hostname"), name]
    for component, setting in _OWN_ADDRESSES:
        if case.now.state.slots(f"{component}/{name}", "running"):
            value = case.now.of(f"{component}/{name}").get(setting)
            names += re.findall(r"[0-9]+(?:\.[0-9]+){3}|(?<=\[)[0-9a-f:]+(?=\])", str(value.value)) if value else []
    return sorted({str(item) for item in names if item}, key=lambda item: (-len(item), item))


def mixed_versions(views: Views) -> Finding | None:
    """A rolling upgrade is one note, not a finding for each component."""
    subjects = views.topology.components
    seen = {
        (component_of(subject) == "etcd", version)
        for subject in subjects
        if (version := views.topology.version(subject))
    }
    mixed = [
        f"{'etcd ' if is_etcd else ''}{version}"
        for is_etcd, version in sorted(seen, key=lambda item: (item[0], versions.order(item[1])))
        if sum(other == is_etcd for other, _ in seen) > 1
    ]
    if not mixed:
        return None
    message = "Components run different versions. That is normal while an upgrade rolls out."
    return Finding(kind="skew", subject="Cluster", setting="version", severity="info", message=message, value=mixed)
