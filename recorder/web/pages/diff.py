"""What changed between two instants."""

from collections.abc import Sequence

from recorder.compare.changes import Change
from recorder.compare.changes import changes as compared
from recorder.forensics import instants
from recorder.forensics.difference import Difference, difference
from recorder.forensics.focus import matching
from recorder.forensics.periods import Period
from recorder.present import changes
from recorder.present.changes import DIFF_KEYS
from recorder.web.asking import CHOICES, Answer, Asked, blaming, keyed, pin

_CHANGES = 100


def answer(asked: Asked) -> Answer:
    cluster, given, now = asked.cluster, asked.given, asked.now
    counts: dict[str, int] = {}

    def pick(every: list[Change]) -> Sequence[Change]:
        wanted = [change for change in every if matching(change.subject, given.get("subject"))]
        worth = [change for change in wanted if asked.everything or not changes.is_routine(change)]
        listed, paging = asked.paged(worth, _CHANGES)
        counts.update(paging, left_out=len(wanted) - len(worth), of_others=len(every) - len(wanted))
        return listed

    asked.instant("to")  # so that its faults are not put down to `from`
    with blaming("from"):
        found = difference(asked.db, cluster, given.get("from"), given.get("to"), asked.view, now, pick)
    if not counts["total"] + counts["left_out"]:
        asked.require_subject(Period(found.first.snapshot, found.last.snapshot))
    of_others = counts.pop("of_others")
    ends = {"from": found.first, "to": found.last}
    return Answer(
        [f"{word} {instants.described(cluster, instant, now)}" for word, instant in ends.items()],
        found.cautions,
        {**counts, "rows": [keyed(DIFF_KEYS, changes.row(one)) for one in found.entries]},
        {
            "entries": found.entries,
            "whole": all(
                item.complete for views in (found.then, found.later) for item in views.state.coverage.values()
            ),
            "elsewhere": _elsewhere(found, counted=counts["pages"] == 1) if asked.view == "running" else {},
            "of_others": of_others,
        },
        {word: pin(instant) for word, instant in ends.items()},
    )


def _elsewhere(found: Difference, counted: bool) -> dict[str, int | None]:
    """The other views that changed, lest a short diff read as all there is. A long one names them all, uncounted."""
    others = CHOICES["view"][1:]
    if not counted:
        return dict.fromkeys(others)
    counts = {view: sum(not one.by_default for one in compared(found.then, found.later, view)) for view in others}
    return {view: count for view, count in counts.items() if count}
