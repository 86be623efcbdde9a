"""Adding `@commit` to locations. While HEAD and a file stay as they are, its cached marks stand."""

import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from collectors.deadline import Deadline
from collectors.iac import commits
from collectors.iac.entries import Listed
from collectors.iac.reader import Found
from schemas.errors import SourceError
from schemas.records import Observation

_PLACE = re.compile(r"(.*):[0-9]+(@[0-9a-f]{12}(?:\+dirty)?)?", re.DOTALL)


class Marker:
    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._root = cache(commits.root_of)
        self._heads: dict[Path | None, str | None] = {None: ""}  # None where Git failed

    def mark(self, found: Found) -> None:
        deadline = Deadline(commits.SECONDS)
        due: dict[str, Path | None] = {}
        wanted: dict[Path, dict[str, str]] = {}
        for name, result in found.results.items():
            if not result.observations or name not in found.files:
                continue
            root = self._repository(found.files[name], deadline)
            # A template can be edited, and so turn dirty, without changing what is rendered.
            if result.head is None or result.head != self._heads[root] or name in found.rendered:
                due[name] = root
                if root and self._heads[root]:
                    names = {_place(each)[0] for each in result.observations} if name in found.rendered else {name}
                    wanted.setdefault(root, {}).update(
                        {each: found.files[each].real for each in names if each in found.files}
                    )
        # A module's values are written in many files, and those may lie in several repositories.
        spread = [each.document for name in found.modules for each in found.results[name].observations]
        places = {place for each in spread for place in (each.facts["at"], *each.locations.values())}
        for name in sorted({place.rpartition(":")[0] for place in places} & found.files.keys()):
            if (root := self._repository(found.files[name], deadline)) and self._heads[root]:
                wanted.setdefault(root, {})[name] = found.files[name].real
        marks: dict[str, str] = {}
        for root, files in wanted.items():
            try:
                marks |= commits.commit_marks(root, self._heads[root] or "", files, deadline)
            except SourceError as error:
                self._failed(min(files), error)
                self._heads[root] = None
        for name, root in due.items():
            result = found.results[name]
            observations = tuple([_marked(each, marks) for each in result.observations])
            if result.head != self._heads[root] or observations != result.observations:
                found.results[name] = replace(result, observations=observations, head=self._heads[root])
        for name in found.modules if marks else ():
            result = found.results[name]
            observations = tuple([_marked_one_by_one(each, marks) for each in result.observations])
            found.results[name] = replace(result, observations=observations)

    def _repository(self, file: Listed, deadline: Deadline) -> Path | None:
        root = self._root(file.real.rpartition("/")[0])
        if root not in self._heads:
            self._heads[root] = self._head(root, file.name, deadline)
        return root

    def _head(self, root: Path | None, name: str, deadline: Deadline) -> str | None:
        try:
            return commits.head_of(root, deadline) if root else ""
        except SourceError as error:
            self._failed(name, error)
            return None

    def _failed(self, name: str, error: SourceError) -> None:
        self._notes.append(f"{name}:1: its commit is not known: {error}")


def _place(seen: Observation) -> tuple[str, str]:
    """The file that an observation points to, and the mark that it has."""
    match = _PLACE.fullmatch(seen.document.facts["at"])
    return (match[1], match[2] or "") if match else ("", "")


def _marked(seen: Observation, marks: dict[str, str]) -> Observation:
    name, old = _place(seen)
    if (new := marks.get(name, "")) == old:
        return seen
    document = seen.document
    locations = {setting: where.removesuffix(old) + new for setting, where in document.locations.items()}
    facts = document.facts | {"at": document.facts["at"].removesuffix(old) + new}
    return replace(seen, document=replace(document, locations=locations, facts=facts))


def _marked_one_by_one(seen: Observation, marks: dict[str, str]) -> Observation:
    def marked(place: str) -> str:
        return place + marks.get(place.rpartition(":")[0], "")

    document = seen.document
    locations = {setting: marked(place) for setting, place in document.locations.items()}
    facts = document.facts | {"at": marked(document.facts["at"])}
    return replace(seen, document=replace(document, locations=locations, facts=facts))
