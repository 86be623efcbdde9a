"""One finding: its values side by side, the change behind it, and the ways out."""

from recorder.compare.effective import Value
from recorder.fixes.plan import planned
from recorder.forensics import cautions, instants, periods
from recorder.forensics.history import history
from recorder.forensics.register import Entry
from recorder.forensics.replay import replay_of
from recorder.forensics.triage import triaged
from recorder.overview import schedule_of
from recorder.present import changes
from recorder.present.findings import finding_row, values
from recorder.present.fixes import fix_row
from recorder.present.text import brief_text
from recorder.store import episodes, snapshots
from recorder.store.database import DamagedError
from recorder.store.snapshots import Snapshot
from recorder.waivers.matching import as_of
from recorder.web.asking import Answer, Asked, ParameterError, keyed
from schemas import times
from schemas.errors import CprecError
from schemas.findings import Episode, Finding
from schemas.records import View

_LACKING = {
    "previous": "none noted",
    "running": "unknown",
    "on disk": "unknown",
    "declared": "none known",
    "default": "none known",
}


def answer(asked: Asked) -> Answer:
    db, cluster, now, present = asked.db, asked.cluster, asked.now, asked.instant("at")
    every = [item for item in episodes.at_entry(db, cluster, cluster.head, True) if item.id == asked.required("id")]
    (episode,) = triaged(db, cluster, [as_of(_chosen(asked, every), now)])
    finding, stands = episode.finding, episode.state in ("open", "waived")
    about = [instants.described(cluster, present, now)]
    told = cautions.of_findings(db, cluster, present, now, schedule_of(db, asked.setup, cluster))
    seen = present.snapshot if stands else snapshots.in_force(db, cluster.id, episode.changed - 1)
    if not stands:
        about.append(f"It ended at {times.readable(episode.changed)}. The values are those from just before.")
    on_disk, cause = None, None
    if seen and seen.number >= cluster.first and finding.kind not in ("blind", "out-of-band"):
        on_disk, cause = _on_disk(asked, finding, seen), _last_change(asked, finding, seen)
    plan = planned(db, asked.setup, episode) if stands else None
    data = {
        "finding": finding_row(episode),
        "on_disk": on_disk and {"value": on_disk.value, "snapshot": on_disk.layer.read, "stale": on_disk.stale},
        "change": cause and keyed(changes.KEYS, changes.row(cause)) | {"view": cause.view},
        "fix": plan and fix_row(episode, plan),
        "episodes": [item.number for item in every],
    }
    shown = {"episode": episode, "values": _side_by_side(finding, on_disk), "cause": cause}
    return Answer(about, [*told, *(plan.warnings if plan else ())], data, shown, {"episode": str(episode.number)})


def _chosen(asked: Asked, every: list[Episode]) -> Episode:
    if not every:
        raise ParameterError("id", f"the record of {asked.cluster.name} has no finding {asked.required('id')!r}.")
    numbered = {str(item.number): item for item in every}
    if (number := asked.given.get("episode", str(every[-1].number))) not in numbered:
        raise ParameterError("episode", f"the record has {', '.join(numbered)}.")
    return numbered[number]


def _on_disk(asked: Asked, finding: Finding, seen: Snapshot) -> Value | None:
    if finding.setting is None:
        return None
    replay = replay_of(asked.db, asked.cluster.id, seen.number, seen.number, finding.subject, ["on-disk"])
    views = replay.views(finding.subject)
    has_files = finding.subject in views.subjects("on-disk")
    return views.of(finding.subject, "on-disk").get(finding.setting) if has_files else None


def _last_change(asked: Asked, finding: Finding, seen: Snapshot) -> Entry | None:
    """In the view that moved, and for an event no later than the snapshot that saw it."""
    view: View = "on-disk" if finding.kind == "pending" else "declared" if finding.code_moved else "running"
    try:
        period = periods.resolve(asked.db, asked.cluster, None, f"@{finding.snapshot or seen.number}", asked.now)
        held = history(asked.db, asked.cluster, period, finding.subject, finding.setting, view=view).values
    except DamagedError:
        raise
    except CprecError:  # it was pruned, or is about a pool or about something that was never there
        return None
    return next((item.entry for item in reversed(held) if item.entry), None)


def _side_by_side(finding: Finding, on_disk: Value | None) -> list[tuple[str, str, bool]]:
    """Each label, its text, and whether that is a value."""
    known = dict(values(finding))
    if on_disk:
        stale = f" (stale, from @{on_disk.layer.read})" if on_disk.stale else ""
        known["on disk"] = known.get("on disk", brief_text(on_disk.value)) + stale
    columns = _LACKING | known if "running" in known else known
    return [(label, text, label in known) for label, text in columns.items()]
