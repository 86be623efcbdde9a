"""The report, from the database alone."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from recorder.controls.period import over_period
from recorder.evidence.report import commits, coverage, model, summary, waivers
from recorder.evidence.report.findings import findings
from recorder.evidence.report.method import METHOD
from recorder.evidence.report.own_changes import own_changes
from recorder.evidence.report.scope import Scope, identity_after, is_retired_after
from recorder.forensics.register import Entry, changes_over
from recorder.store import spans
from recorder.store.clusters import ClusterRow
from recorder.store.spans import Choice
from schemas import times
from schemas.clouds.subjects import PROVIDERS
from schemas.controls.frameworks import CAVEAT
from schemas.controls.model import Control, ControlPeriod, Result
from schemas.records import Document

_iso = lru_cache(maxsize=256)(times.iso)  # the changes of one snapshot share their times


def gather(
    db: sqlite3.Connection, clusters: Sequence[ClusterRow], start: int, end: int, controls: Sequence[Control]
) -> model.Report:
    reported = [_cluster(Scope(db, row, start, end), controls) for row in sorted(clusters, key=lambda row: row.name)]
    used = {item.control for cluster in reported for item in cluster.controls}
    defined = [control for control in controls if control.id in used]
    return model.Report(
        start=times.iso(start),
        end=times.iso(end),
        milliseconds=end - start,
        summary=summary.summary(reported),
        clusters=reported,
        controls=defined,
        frameworks=summary.frameworks(reported, defined),
        caveat=CAVEAT,
        method=METHOD,
    )


def _cluster(scope: Scope, controls: Sequence[Control]) -> model.Cluster:
    taken, terms = coverage.snapshot_times(scope), list(waivers.terms(scope))
    inside = [at for at in taken if scope.start <= at <= scope.end]
    events = [event for _, event in scope.events]
    platform = next((name for name in PROVIDERS if name in scope.config), None)
    return model.Cluster(
        name=scope.cluster.name,
        uid=scope.cluster.uid,
        identity=identity_after(events),
        state="retired" if is_retired_after(events) else "active" if scope.last else "not recorded",
        labels=scope.config.get("labels", {}),
        platform=platform,
        versions=_versions(scope, f"{platform}/cluster" if platform else "Cluster"),
        first_snapshot=times.iso(inside[0]) if inside else None,
        last_snapshot=times.iso(inside[-1]) if inside else None,
        severities=scope.config.get("severities", []),
        coverage=coverage.coverage(scope, taken),
        controls=list(map(_assessed, over_period(scope.db, scope.cluster, scope.start, scope.end, controls))),
        changes=_changes(scope),
        findings=findings(scope),
        waivers=list(map(waivers.described, terms)),
        recorder_changes=own_changes(scope, terms),
    )


def _versions(scope: Scope, subject: str) -> list[str]:
    if scope.period is None or scope.last is None:
        return []
    rows = spans.chosen(scope.db, scope.cluster.id, scope.period.first.number, scope.last.number, [Choice(subject)])
    rows = sorted((span for span in rows if span.slot.view == "running" and not span.erased), key=lambda row: row.since)
    seen = (spans.content(scope.db, span.document, Document).facts.get("version") for span in rows)
    return list(dict.fromkeys(filter(None, seen)))


def _assessed(found: ControlPeriod) -> model.Assessed:
    spent: Counter[Result] = Counter()
    spells = []
    for item in found.stretches:
        length, waiver = item.end - item.start, waivers.id_of(item.waiver) if item.waiver else None
        spent[item.result] += length
        start, end = _iso(item.start), _iso(item.end)
        spells.append(model.Spell(item.result, start, end, length, item.subjects, item.count, item.detail, waiver))
    waived = sum(spell.milliseconds for spell in spells if spell.waiver)
    return model.Assessed(found.control.id, found.result, summary.in_order(spent), waived, spells)


def _changes(scope: Scope) -> list[model.Change]:
    if scope.period is None:
        return []
    entries = list(changes_over(scope.db, scope.cluster, scope.period, None, ["running"]))
    codes = commits.matches(scope, [entry for entry in entries if not entry.is_turnover])
    return [_change(entry, codes.get(entry.id, commits.NO_MATCH)) for entry in entries]


def _change(entry: Entry, code: model.Code) -> model.Change:
    # A gate that somebody set is also a change to the component's flags.
    by_default = (entry.by_default or entry.subject.startswith("FeatureGates/")) and entry.severity == "info"
    return model.Change(
        id=entry.id,
        earliest=_iso(entry.between[0]),
        latest=_iso(entry.between[1]),
        snapshots=entry.snapshots,
        subject=entry.subject,
        setting=entry.setting,
        change=entry.change,
        before=entry.before,
        after=entry.after,
        severity=entry.severity,
        effect=entry.effect,
        routine="node" if entry.is_turnover else "default" if by_default else None,
        actor=entry.attribution.actor,
        confidence=entry.attribution.confidence,
        evidence=entry.attribution.evidence,
        recreated=entry.recreated,
        code=code,
    )
