"""What to say of a subject that is not there: when or where it was, or else which one was probably meant."""

import difflib
import sqlite3
from collections.abc import Collection

from recorder.forensics.focus import INSTALLER_VIEWS, matching
from recorder.store import snapshots, spans, states, writes
from recorder.store.clusters import ClusterRow
from recorder.store.spans import Choice
from schemas import times
from schemas.records import COMPONENTS, View, component_of
from schemas.wording import counted

_END = 2**62


def subject_hint(db: sqlite3.Connection, cluster: ClusterRow, pattern: str, view: View, first: int, last: int) -> str:
    """To append to a message, which is about these snapshots. Empty when there is nothing to add."""
    known: dict[str, set[str]] = {}
    for subject, its_view in spans.subjects(db, cluster.id):
        known.setdefault(subject, set()).add(its_view)
    if matches := sorted(subject for subject in known if matching(subject, pattern)):
        name = next((subject for subject in matches if view in known[subject]), matches[0])
        when = _when(db, cluster, name, view, first, last)
        if not when and view not in known[name]:
            return f" {name} is in another view: --view {min(known[name], key=lambda item: item != 'running')}."
        return f" {name} {when}.{_logged(db, cluster, pattern)}" if when else ""
    if logged := _logged(db, cluster, pattern):
        return logged
    if cluster.first > 1 and (number := states.last_present(db, cluster.id, pattern, 1, view)):
        return f" It was last there at @{number}, which was pruned. Open an older backup with --db."
    pruned = f" The history before @{cluster.first} was pruned." if cluster.first > 1 else ""
    if near := _nearest(pattern, known):
        when = _when(db, cluster, near, view, first, last)
        return f" Did you mean {near!r}?{f' It {when}.' if when else ''}{pruned}"
    return pruned


def closest(word: str, known: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word, known, n=1)), None)


def at_snapshot(db: sqlite3.Connection, cluster: ClusterRow, number: int) -> str:
    found = snapshots.numbered(db, cluster.id, number)
    return f"@{number} ({times.readable(found.at) if found else 'pruned'})"


def _logged(db: sqlite3.Connection, cluster: ClusterRow, pattern: str) -> str:
    """What came and went between two snapshots was there all the same."""
    made = [one for one, _ in writes.between(db, cluster.id, 0, _END, pattern) if not one.subject.endswith("*")]
    if not made:
        return ""
    last = f"the last by {made[-1].actor} at {times.readable(made[-1].at)}"
    return f" An audit log shows {counted(len(made), 'write')} to it, {last}: see `cprec timeline --subject`."


def _nearest(word: str, subjects: Collection[str]) -> str | None:
    """A name without its kind, or in another case, is nearer than any misspelling."""
    kinds = {component_of(subject) for subject in subjects}
    lowered = {name.lower(): name for name in sorted((*subjects, *kinds), reverse=True)}
    word = word.lower()
    if exact := lowered.get(word) or min(
        (name for name in subjects if name.lower().endswith(f"/{word}")), default=None
    ):
        return exact
    alike = [name for name in lowered if component_of(name) == component_of(word)]
    return lowered.get(closest(word, alike or lowered) or "")


def _when(db: sqlite3.Connection, cluster: ClusterRow, subject: str, view: View, first: int, last: int) -> str:
    """Of its stay that is nearest to these snapshots. Empty if it was there in them, or never."""
    seen = "running" if view in INSTALLER_VIEWS and component_of(subject) in COMPONENTS else view
    rows = (span for span in spans.chosen(db, cluster.id, 1, _END, [Choice(subject)]) if span.slot.view == seen)
    stays: list[list[int]] = []
    for since, until in sorted((span.since, span.until or _END) for span in rows):
        if stays and since <= stays[-1][1]:
            stays[-1][1] = max(stays[-1][1], until)
        else:
            stays.append([since, until])
    if not stays or any(since <= last and until > first for since, until in stays):
        return ""
    since, until = min(stays, key=lambda stay: max(stay[0] - last, first - stay[1]))
    end = "on" if until == _END else f"to {at_snapshot(db, cluster, until - 1)}"
    return f"was recorded from {at_snapshot(db, cluster, since)} {end}"
