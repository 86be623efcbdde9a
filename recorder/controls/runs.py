"""Each subject's verdicts over a range of snapshots. Only a subject whose inputs moved is judged again."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from recorder.compare.topology import rank
from recorder.controls.conditions import relative, tests_in, verdict_of
from recorder.controls.queries import Queries, is_asked_of
from recorder.controls.reach import Reach, is_for, takes_in
from recorder.controls.scene import Move, Scene
from recorder.controls.verdicts import REDACTED, STALE, UNCONCERNED, Verdict
from recorder.forensics.focus import names_one
from schemas.controls.model import Control
from schemas.records import component_of

UNLISTED = ""  # in place of a subject: all those that the record lacks
Verdicts = tuple[tuple[int, Verdict], ...]  # each with its control's position
_REMEMBERED = 2000


class Run(NamedTuple):
    subject: str
    first: int
    last: int


class _Plan(NamedTuple):
    """The controls that are about a subject."""

    positions: tuple[int, ...]
    asked: tuple[int, ...]  # those that have something to say of it, when it is known
    relatives: tuple[str | None, ...]


def runs_of(
    db: sqlite3.Connection, cluster: int, first: int, last: int, controls: Sequence[Control]
) -> dict[Verdicts, list[Run]]:
    """Thousands of nodes come and go with the same verdicts, so the runs are kept by those."""
    scene = Scene(db, cluster, first, last)
    judge = _Judge(scene, controls)
    runs: dict[int, list[Run]] = defaultdict(list)
    standing: dict[str, tuple[int, int]] = {}
    for move in scene.moves():
        for subject, now in judge.anew(move):
            was, since = standing.get(subject, (0, 0))
            if now != was:
                if was:
                    runs[was].append(Run(subject, since, move.number - 1))
                    del standing[subject]
                if now:
                    standing[subject] = now, move.number
    for subject, (was, since) in standing.items():
        runs[was].append(Run(subject, since, last))
    return {verdicts: runs[number] for verdicts, number in judge.numbers.items() if number in runs}


class _Judge:
    def __init__(self, scene: Scene, controls: Sequence[Control]) -> None:
        self._scene, self._controls = scene, controls
        self.numbers: dict[Verdicts, int] = {(): 0}
        self._patterns: dict[str, list[str]] = defaultdict(list)  # by kind
        self._watched: set[str] = set()  # the kinds for which it matters whether some one subject is there
        for control in controls:
            for pattern in control.subjects:
                if pattern not in self._patterns[kind := component_of(pattern)]:
                    self._patterns[kind].append(pattern)
                if control.must_exist or names_one(pattern):
                    self._watched.add(kind)
        self._plans: dict[tuple[str, ...], _Plan] = {}
        self._alike: dict[tuple[object, ...], int] = {}

    def anew(self, move: Move) -> list[tuple[str, int]]:
        if move.broad:
            self._plans.clear()
        if move.broad or len(self._alike) > _REMEMBERED:
            self._alike.clear()
        found, reach_moved = [], move.broad
        for subject in move.subjects:
            if (kind := component_of(subject)) in self._patterns:
                present = self._scene.of_kind[kind]
                found.append((subject, self._judged(subject, kind) if subject in present else 0))
                reach_moved = reach_moved or kind in self._watched or not present or present <= move.subjects
        if reach_moved:
            found.append((UNLISTED, self._number(tuple(enumerate(map(Reach(self._scene).of, self._controls))))))
        return found

    def _judged(self, subject: str, kind: str) -> int:
        scene = self._scene
        patterns = tuple(item for item in self._patterns[kind] if item == kind or takes_in(item, subject))
        plan = self._plans.get(patterns) or self._plan(patterns, kind)
        if subject in scene.redacted:
            return self._number(tuple((position, REDACTED) for position in plan.positions))
        family = [relative(subject, of) for of in plan.relatives]
        if kind != "kubelet" or not all(map(scene.fresh, family)) or scene.beside_server(subject):
            return self._number(self._verdicts(subject, plan, family))
        parts = ((slot.part, rank(slot.source), it.hash) for name in family for slot, it in scene.entries(name).items())
        key = (patterns, *parts)
        if key not in self._alike:
            self._alike[key] = self._number(self._verdicts(subject, plan, family))
        return self._alike[key]

    def _plan(self, patterns: tuple[str, ...], kind: str) -> _Plan:
        chosen = {
            position: control
            for position, control in enumerate(self._controls)
            if is_for(control, self._scene) and any(pattern in control.subjects for pattern in patterns)
        }
        tests = (test for item in chosen.values() for rule in (item.when, item.require) for test in tests_in(rule))
        asked = tuple(position for position, control in chosen.items() if is_asked_of(control.query, kind))
        relatives = tuple(dict.fromkeys([None, *(test.of for test in tests)]))
        self._plans[patterns] = _Plan(tuple(chosen), asked, relatives)
        return self._plans[patterns]

    def _verdicts(self, subject: str, plan: _Plan, family: list[str]) -> Verdicts:
        scene, views, queries, found = self._scene, None, None, []
        if scene.fresh(subject) and subject[:1].isupper() and (document := scene.document(subject)):
            queries = Queries(scene, subject, document)
        for position in plan.asked if queries else plan.positions:
            control = self._controls[position]
            if control.query:
                verdict = queries.answer(control.query) if queries else STALE
            else:
                views = views or scene.views_of(family)
                verdict = verdict_of(control, views, subject)
            if verdict is not UNCONCERNED:
                found.append((position, verdict))
        return tuple(found)

    def _number(self, verdicts: Verdicts) -> int:
        return self.numbers.setdefault(verdicts, len(self.numbers))
