"""All the findings on a cluster's components: each by itself, in its pool, and among its peers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from recorder.compare import events
from recorder.compare.case import Case
from recorder.compare.disagreements import MANIFEST, disagreement, duplicate_manifests
from recorder.compare.past import Past
from recorder.compare.peers import mixed_versions, skews
from recorder.compare.pools import Pool, is_pool, members_by_pool, pool_of
from recorder.compare.views import Views
from schemas.findings import EVENTS, Finding, Kind
from schemas.records import node_of

# On one setting, each stands in for all that follow it.
JUDGES: dict[Kind, Callable[[Case, str, events.Standing], Finding | None]] = {
    "reset": events.reset,
    "pending": partial(disagreement, "pending"),
    "at-risk": partial(disagreement, "at-risk"),
    "drift": partial(disagreement, "drift"),
    "risky-change": events.risky_change,
    "default-moved": events.default_moved,
}


def component_findings(now: Views, past: Past, earlier: Sequence[Finding]) -> Iterator[list[Finding]]:
    """Lists in which the first finding stands in for the others."""
    standing: dict[str, list[Finding]] = {}
    for finding in earlier:
        if finding.kind in JUDGES:
            standing.setdefault(finding.subject, []).extend(finding.unstacked())
    known = set(past.last.topology.components)
    cases = {
        subject: Case(subject, now, past.last if subject in known else past.returned.get(subject))
        for subject in now.topology.components
    }
    groups = list(_of_subjects(cases.values(), standing))
    reported = {(pool_of(now, item.subject), item.kind, item.setting) for group in groups for item in group}
    inherited: dict[str, list[Finding]] = {}
    for subject in sorted(standing.keys() - cases.keys()):
        happened = [] if is_pool(subject) else [item for item in standing[subject] if item.kind in EVENTS]
        if happened and _node_is_gone(now, subject):
            pool = pool_of(past.last, subject)
            inherited.setdefault(pool, []).extend(i for i in happened if (pool, i.kind, i.setting) not in reported)
        else:  # the component is only away, and what happened to it stands
            groups += ([item] for item in happened)
    of_pools = list(_of_pools(now, past, cases, standing, inherited))
    resets = {(group[0].subject, group[0].setting) for group in groups if group[0].kind == "reset"}
    by_pool = {(item.subject, item.setting, item.kind): item for item in of_pools}

    def pool_reports(case: Case, setting: str | None, kind: Kind) -> bool:
        finding = by_pool.get((pool_of(now, case.subject), setting, kind)) if by_pool else None
        value = case.running.get(setting) if finding and setting else None
        return bool(finding and setting and value and case.running.same(setting, finding.value, value.value))

    def explained(case: Case, setting: str) -> bool:
        by_its_pool = pool_reports(case, setting, "reset") or pool_reports(case, setting, "risky-change")
        return by_its_pool or (case.subject, setting) in resets

    for group in groups:  # a pool's reset stands in for what its new nodes would each report
        first, case = group[0], cases.get(group[0].subject)
        if first.kind == "reset" or not (case and pool_reports(case, first.setting, "reset")):
            yield group
    yield from ([item] for item in of_pools)
    yield from ([item] for item in skews(list(cases.values()), [i for i in earlier if i.kind == "skew"], explained))
    if mixed := mixed_versions(now):
        yield [mixed]


def _of_subjects(cases: Iterable[Case], standing: Mapping[str, list[Finding]]) -> Iterator[list[Finding]]:
    """A pool's kubelets are alike, so one that is unchanged and quiet speaks for the others."""
    quiet = set()
    for case in cases:
        if case.subject in standing:
            yield from _of_subject(case, standing[case.subject])
        elif (basis := case.basis()) not in quiet:
            groups = list(_of_subject(case, ()))
            # What a change amounts to depends on the node's own processes too.
            if not groups and not any(map(case.replaced, case.settings())):
                quiet.add(basis)
            yield from groups


def _of_subject(case: Case, earlier: Iterable[Finding]) -> Iterator[list[Finding]]:
    baseline = case.running.baseline
    standing: dict[str, dict[Kind, Finding]] = {}
    for finding in earlier:
        setting = baseline.name(finding.setting or "") if baseline else finding.setting or ""
        standing.setdefault(setting, {})[finding.kind] = finding
    if duplicate := duplicate_manifests(case, standing.pop(MANIFEST, {}).get("pending")):
        yield [duplicate]
    for setting in sorted(case.settings() | standing.keys()):
        found = {
            kind: item for kind, judge in JUDGES.items() if (item := judge(case, setting, standing.get(setting, {})))
        }
        yield from events.stacked(found)


def _of_pools(
    now: Views,
    past: Past,
    cases: Mapping[str, Case],
    standing: Mapping[str, list[Finding]],
    inherited: Mapping[str, list[Finding]],
) -> Iterator[Finding]:
    present, last = members_by_pool(now), members_by_pool(past.last)
    for name in sorted({*present, *inherited, *filter(is_pool, standing)}):
        then = past.last if name in last else past.emptied.get(name)
        elders = last.get(name) or (members_by_pool(then).get(name, []) if then else [])
        members = [cases[subject] for subject in present.get(name, [])]
        pool = Pool(name, members, [Case(subject, then, None) for subject in elders if then])
        yield from pool.findings(standing.get(name, []), inherited.get(name, []))


def _node_is_gone(now: Views, subject: str) -> bool:
    nodes, name = now.state.coverage.get("api:nodes"), node_of(subject)
    if nodes is None or nodes.outcome != "ok" or now.topology.node(name):
        return False
    return name not in now.topology.host_nodes
