"""Findings of a pool, which outlive its nodes: what is lost or weakened as members are replaced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from recorder.compare.case import Case
from recorder.compare.direction import weakened_by
from recorder.compare.events import after, restored
from recorder.compare.peers import Member, comparable_across_nodes, majority, peer_group, size_class
from recorder.compare.views import Views
from schemas.findings import Finding, Trigger
from schemas.records import CONFIG, FLAGS, Json, component_of

POOL = "Pool/"


def pool_of(views: Views, subject: str) -> str:
    """The subject that stands for a component's peers: `Pool/NAME` for kubelets, else one like `etcd/*`."""
    component, group = peer_group(views, subject)
    return POOL + group if component == "kubelet" else f"{component}/*" + (f"/{group}" if group else "")


def is_pool(subject: str) -> bool:
    return subject.startswith(POOL) or subject.split("/")[1:2] == ["*"]


def members_by_pool(views: Views) -> dict[str, list[str]]:
    pools: dict[str, list[str]] = {}
    for subject in read_components(views):
        pools.setdefault(pool_of(views, subject), []).append(subject)
    return pools


def read_components(views: Views) -> list[str]:
    """Those whose settings are known."""
    return [subject for subject in views.topology.components if _is_read(views, subject)]


def _is_read(views: Views, subject: str) -> bool:
    return bool(views.of(subject).parts.get(CONFIG if component_of(subject) == "kubelet" else FLAGS))


@dataclass(frozen=True)
class Pool:
    subject: str
    members: Sequence[Case]
    elders: Sequence[Case]  # the last members that it had before this snapshot

    def findings(self, earlier: Sequence[Finding], inherited: Sequence[Finding]) -> Iterator[Finding]:
        """`inherited` are the events of members that have left, and that no other member reports."""
        found = {(item.kind, item.setting): item for item in earlier if not self._mended(item)}
        for finding in inherited:
            if self._outlives_its_node(finding):
                found.setdefault((finding.kind, finding.setting), replace(finding, subject=self.subject))
        for finding in (*self._of_newcomers(), *self._of_departures()):
            found.setdefault((finding.kind, finding.setting), finding)
        return iter(found.values())

    def _of_newcomers(self) -> Iterator[Finding]:
        newcomers = [case for case in self.members if case.then is None or not _is_read(case.then, case.subject)]
        both = (*self.elders, *newcomers) if newcomers else ()
        names = {name for case in both for name in case.running.notable()}
        baselines = {case.running.baseline for case in both}
        names |= {name for each in baselines if each and len(baselines) > 1 for name in each.stock}
        for setting in sorted(names):
            usual: dict[Json, Member | None] = {}
            for case in newcomers:
                if (size := size_class(case, setting)) not in usual:
                    usual[size] = self._last_value(setting, size)
                if (old := usual[size]) and (finding := self._of_newcomer(case, old, setting)):
                    yield finding
                    break

    def _of_newcomer(self, case: Case, old: Member, setting: str) -> Finding | None:
        if case.running.may_hide(setting, old.case.running):
            return None
        if old.case.running.customised(setting, old.value.value) and (lost := self._lost(case, old, setting)):
            # While a member of the control plane still has the setting, that is skew.
            return lost if self.subject.startswith(POOL) else None
        new = case.fresh(setting)
        if new is None or case.declared(setting) is not None or not comparable_across_nodes(case, setting):
            return None
        if not weakened_by(case.running, setting, old.value.value, new.value):
            return None
        if not case.running.customised(setting, new.value):
            return self._moved(case, old, setting, new.value)
        what = "New nodes come up with a weaker value, and no code covers it."
        finding = case.finding("risky-change", setting, what, (old.value.value, new.value))
        return replace(finding, subject=self.subject, previous=old.value.value, snapshot=case.now.state.snapshot)

    def _moved(self, case: Case, old: Member, setting: str, value: Json) -> Finding | None:
        """Where nodes are replaced rather than upgraded, no node sees its default get weaker."""
        was, baselines = old.value.value, (old.case.running.baseline, case.running.baseline)
        before, now = old.case.now.topology.version(old.case.subject), case.now.topology.version(case.subject)
        if not before or not now or before == now or old.case.running.customised(setting, was):
            return None
        if any(baseline is None or baseline.assumed or baseline.is_gate(setting) for baseline in baselines):
            return None
        what = f"Nobody set it, and the newer nodes have a weaker default{after('upgrade', (before, now))}."
        finding = replace(
            case.finding("default-moved", setting, what, (was, value)), subject=self.subject, previous=was
        )
        return replace(finding, trigger="upgrade", versions=(before, now), snapshot=case.now.state.snapshot)

    def _of_departures(self) -> Iterator[Finding]:
        """A control-plane setting that went with the last member that had it."""
        if self.subject.startswith(POOL) or not self.members:
            return
        present = {case.subject for case in self.members}
        for elder in (case for case in self.elders if case.subject not in present):
            for setting in sorted(elder.running.notable()):
                value = elder.running.get(setting)
                if value and comparable_across_nodes(elder, setting) and elder.running.customised(setting, value.value):
                    lost = [self._lost(case, Member(elder, value), setting) for case in self.members]
                    if lost[0] and all(lost):
                        yield lost[0]

    def _last_value(self, setting: str, size: Json) -> Member | None:
        """What most of the pool had, unless its newest nodes had already broken with that."""
        alike = (
            case for case in self.elders if comparable_across_nodes(case, setting) and size_class(case, setting) == size
        )
        known = [Member(case, value) for case in alike if (value := case.running.get(setting))]
        if not known:
            return None
        reference, odd = majority(known, setting)
        broken_with = {member.case.subject for member in odd}
        newest = max(known, key=lambda member: (member.value.layer.since, member.case.subject not in broken_with))
        return reference if 2 * len(odd) < len(known) and newest.case.subject not in broken_with else None

    def _lost(self, case: Case, old: Member, setting: str) -> Finding | None:
        new, running, was = case.fresh(setting), case.running, old.value.value
        if new is None or running.customised(setting, new.value) or running.same(setting, was, new.value):
            return None
        baseline = running.baseline
        removed = baseline is not None and not baseline.assumed and not baseline.knows(setting)
        if removed or running.lacks_file(setting) or case.declares(setting, new.value):
            return None
        earlier = old.case.running.baseline
        if earlier and not earlier.is_certain(setting) and not old.case.declares(setting, was):
            return None  # it may have been the installer's own value
        before, now = old.case.now.topology.version(old.case.subject), case.now.topology.version(case.subject)
        versions = (before, now) if before and now and before != now else None
        declared = case.declared(setting)
        if declared is not None and running.same(setting, declared.value, new.value):
            used_to = old.case.declared(setting)
            if versions is None or (used_to is not None and running.same(setting, used_to.value, was)):
                return None  # the new node follows the code, and it is the old ones that differ from it
        trigger: Trigger = "upgrade" if versions else "none"
        what = f"The newer nodes have the default{after(trigger, versions)}."
        return replace(
            case.finding("reset", setting, what, (was, new.value)),
            subject=self.subject,
            previous=was,
            trigger=trigger,
            versions=versions,
            snapshot=case.now.state.snapshot,
        )

    def _values(self, setting: str) -> list[Member]:
        return [Member(case, value) for case in self.members if (value := case.running.get(setting))]

    def _outlives_its_node(self, finding: Finding) -> bool:
        setting = finding.setting or ""
        values = self._values(setting)
        return not values or all(case.running.same(setting, finding.value, value.value) for case, value in values)

    def _mended(self, finding: Finding) -> bool:
        """Not when the node that showed it leaves, but when code asks for it, or a later read has the value again."""
        setting = finding.setting or ""
        values = self._values(setting)
        if any(case.declares(setting, finding.value) for case in self.members):
            return True
        lacking = any(case.running.same(setting, finding.value, value.value) for case, value in values)
        return not lacking and any(
            not value.stale
            and value.layer.since > (finding.snapshot or 0)
            and (restored(case.running, setting, finding, value.value) or case.declares(setting, value.value))
            for case, value in values
        )
