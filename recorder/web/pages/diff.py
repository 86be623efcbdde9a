"""What changed between two instants."""

from recorder.cli import changes
from recorder.cli.diff import KEYS
from recorder.compare.changes import changes as compared
from recorder.forensics import instants
from recorder.forensics.difference import difference
from recorder.forensics.focus import matching
from recorder.forensics.periods import Period
from recorder.web.asking import CHOICES, Answer, Asked, blaming, keyed, pin

_CHANGES = 200


def answer(asked: Asked) -> Answer:
    cluster, given, now = asked.cluster, asked.given, asked.now
    asked.instant("to")  # so that its faults are not put down to `from`
    with blaming("from"):
        found = difference(asked.db, cluster, given.get("from"), given.get("to"), asked.view, now)
    wanted = [entry for entry in found.entries if matching(entry.subject, given.get("subject"))]
    if not wanted:
        asked.require_subject(Period(found.first.snapshot, found.last.snapshot))
    worth = [entry for entry in wanted if asked.everything or not changes.is_routine(entry)]
    listed, paging = asked.paged(worth, _CHANGES)
    others = CHOICES["view"][1:] if asked.view == "running" else ()
    elsewhere = {view: sum(not one.by_default for one in compared(found.then, found.later, view)) for view in others}
    ends = {"from": found.first, "to": found.last}
    return Answer(
        [f"{word} {instants.described(cluster, instant, now)}" for word, instant in ends.items()],
        found.cautions,
        {**paging, "left_out": len(wanted) - len(worth), "rows": [keyed(KEYS, changes.row(one)) for one in listed]},
        {
            "entries": listed,
            "whole": all(
                item.complete for views in (found.then, found.later) for item in views.state.coverage.values()
            ),
            "elsewhere": {view: count for view, count in elsewhere.items() if count},
            "of_others": len(found.entries) - len(wanted),
        },
        {word: pin(instant) for word, instant in ends.items()},
    )
