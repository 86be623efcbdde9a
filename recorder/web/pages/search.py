"""Clusters, findings, subjects and settings that hold a text."""

from collections.abc import Iterator, Sequence
from itertools import islice

from recorder.forensics import cautions, instants
from recorder.forensics.instants import Instant
from recorder.forensics.settings import Shown, rows_of, views_at
from recorder.overview import schedule_of
from recorder.present.findings import finding_row, ordered
from recorder.present.text import value_text
from recorder.store import clusters, episodes, snapshots, spans
from recorder.store.clusters import ClusterRow
from recorder.waivers.matching import as_of
from recorder.web.asking import Answer, Asked
from schemas.records import COMPONENTS, Json, component_of

_HITS = 50
_MOST_CLUSTERS = 5  # whose settings are searched at once
Row = dict[str, Json]


def answer(asked: Asked) -> Answer:
    db, now, text = asked.db, asked.now, asked.given.get("q", "").strip().lower()
    every = [asked.cluster] if "cluster" in asked.given else clusters.every(db)
    chosen = [(row, instants.resolve(db, row, None, now)) for row in every if snapshots.latest(db, row.id)]
    told = [
        caution
        for row, instant in chosen
        for caution in cautions.of_findings(db, row, instant, now, schedule_of(db, asked.setup, row))
    ]
    few = len(chosen) <= _MOST_CLUSTERS
    if not few:
        told.append(f"Settings were not searched, as there are more than {_MOST_CLUSTERS} clusters. Name one.")
    searches: dict[str, Iterator[Row]] = {
        "clusters": ({"cluster": row.name} for row in every if text in row.name.lower()),
        "findings": _findings(asked, every, text),
        "subjects": _subjects(asked, every, text),
        "settings": (hit for row, instant in chosen if few for hit in _settings(asked, row, instant, text)),
    }
    hits = {name: list(islice(found, _HITS + 1)) if text else [] for name, found in searches.items()}
    data: dict[str, Json] = {name: found[:_HITS] for name, found in hits.items()}
    about = [instants.described(row, instant, now) for row, instant in chosen]
    more = [name for name, found in hits.items() if len(found) > _HITS]
    return Answer(about if few else ["Each cluster as of its last snapshot"], told, data | {"more": more})


def _findings(asked: Asked, every: Sequence[ClusterRow], text: str) -> Iterator[Row]:
    stood = (as_of(item, asked.now) for row in every for item in episodes.at_entry(asked.db, row, row.head, True))
    for item in sorted(ordered(stood), key=lambda item: item.state != "open"):
        finding = item.finding
        if text in f"{item.id} {finding.kind} {finding.subject} {finding.setting or ''} {finding.message}".lower():
            yield finding_row(item)


def _subjects(asked: Asked, every: Sequence[ClusterRow], text: str) -> Iterator[Row]:
    """Those that have gone too."""
    for row in every:
        views: dict[str, str] = {}
        for subject, view in spans.subjects(asked.db, row.id):
            if text in subject.lower() and views.get(subject) != "running":
                views[subject] = view
        yield from ({"cluster": row.name, "subject": name, "view": views[name]} for name in sorted(views))


def _settings(asked: Asked, cluster: ClusterRow, instant: Instant, text: str) -> Iterator[Row]:
    """By name, defaults included; and by value, where a stored document has it."""
    (views,) = views_at(asked.db, cluster.id, instant.snapshot.number)
    holding = spans.holding(asked.db, cluster.id, text)
    matched: dict[object, set[str]] = {}

    def matches(row: Shown) -> bool:
        return text in row.setting.lower() or text in value_text(row.value).lower()

    def by_value(subject: str) -> set[str]:
        """A pool's kubelets have hundreds of settings each, all alike but the version."""
        key = views.of(subject).basis() if component_of(subject) in COMPONENTS else subject
        if key not in matched:
            matched[key] = {"version", *(row.setting for row in filter(matches, rows_of(views, subject, "running")))}
        return matched[key]

    for subject in sorted(views.subjects("running"), key=lambda name: (name not in holding, name[:1].isupper())):
        if subject in holding or subject[:1].islower():  # a kind of object has a capital, and no defaults
            wanted = by_value(subject).__contains__ if subject in holding else lambda name: text in name.lower()
            for row in filter(matches, rows_of(views, subject, "running", wanted)):
                yield {"cluster": cluster.name, **row._asdict()}
