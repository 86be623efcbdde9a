"""The settings in force at an instant, a few subjects at a time."""

from collections import Counter

from recorder.forensics import cautions, instants
from recorder.forensics.focus import matching, names_one
from recorder.forensics.settings import commits, rows_of, settings_at, views_at, worth_a_row
from recorder.web.asking import Answer, Asked, blaming, pin
from schemas.records import COMPONENTS, component_of

_SUBJECTS = 10


def answer(asked: Asked) -> Answer:
    db, cluster, view, instant = asked.db, asked.cluster, asked.view, asked.instant("at")
    pattern, number = asked.given.get("subject"), instant.snapshot.number
    (views,) = views_at(db, cluster.id, number)
    every = sorted(views.subjects(view), key=lambda name: (_rank(name), name))
    subjects = [name for name in every if name == pattern or matching(name, pattern)]
    if not subjects:
        with blaming("subject" if pattern else "view" if "view" in asked.given else "at"):
            settings_at(db, cluster, number, view, pattern)  # it says why there is nothing
    listed, paging = asked.paged(subjects, _SUBJECTS)
    rows = {name: list(rows_of(views, name, view)) for name in listed}
    flat = [row for own in rows.values() for row in own]
    about = [instants.described(cluster, instant, asked.now)]
    if view == "declared":
        known = ", ".join(commits(flat))
        about.append(f"code as of commit {known}" if known else "the code's commit is not known")
    in_full = names_one(pattern) and view != "declared"
    tables = {
        name: [row for row in own if asked.everything or _is_object(name) or worth_a_row(row, in_full)]
        for name, own in rows.items()
    }
    coverage = views.state.coverage.values()
    return Answer(
        about,
        cautions.at_instant(db, cluster, instant, asked.now, [pattern] if pattern else None, view, coverage),
        {**paging, "rows": [row._asdict() for row in flat]},
        {
            "tables": tables,
            "left_out": len(flat) - sum(map(len, tables.values())),
            "kinds": Counter(map(component_of, every)),
            "neighbours": asked.neighbours(instant),
        },
        {"at": pin(instant)},
    )


def _is_object(subject: str) -> bool:
    """It has no defaults to leave out."""
    return subject[:1].isupper() and component_of(subject) != "FeatureGates"


def _rank(subject: str) -> tuple[int, bool]:
    kind = component_of(subject)
    return COMPONENTS.index(kind) if kind in COMPONENTS else len(COMPONENTS), kind[:1].isupper()
