"""Where in the code a setting is written, or would be."""

from collections.abc import Sequence
from dataclasses import dataclass

from recorder.compare.statements import matches, statements
from recorder.fixes.components.spelling import is_key
from recorder.fixes.components.target import Target
from recorder.fixes.model import Edit, file_of
from schemas import paths
from schemas.records import Document, View


@dataclass(frozen=True)
class Place:
    documents: Sequence[Document]  # the statements on the component, from the most specific
    written: Document | None = None  # the statement that sets it, or another key of its map
    name: str = ""  # of that setting there
    home: Document | None = None  # the statement that takes the component's further settings
    pattern: str | None = None  # of the expectation that sets it

    @property
    def document(self) -> Document | None:
        return self.written or self.home

    @property
    def location(self) -> str | None:
        return self.written.locations[self.name] if self.written else None

    @property
    def path(self) -> str | None:
        return file_of(self.location) or self.home_path

    @property
    def home_path(self) -> str | None:
        return file_of(self.home.facts.get("at")) if self.home else None

    @property
    def key(self) -> list[str]:
        """The installer's own key behind it."""
        return paths.split(self.written.facts.get("keys", {}).get(self.name, "")) if self.written else []

    @property
    def home_key(self) -> list[str]:
        return paths.split(self.home.facts.get("home", "")) if self.home else []

    @property
    def view(self) -> View:
        """The view whose other keys a map keeps."""
        return "declared" if self.document else "running"


def place_of(target: Target) -> Place:
    views = target.views
    slots = statements(views.topology, target.subject, "declared")
    documents = [views.state.entries[slot].document for slot in reversed(slots)]
    home = next((each for each in documents if "home" in each.facts), next(iter(documents), None))
    for document in documents:
        if name := _written_in(document, target):
            return Place(documents, document, name, home)
    for pattern, slot in views.expectations:
        document = views.state.entries[slot].document
        names = (name for name in document.locations if target.baseline.field(name) == target.setting)
        if matches(target.subject, pattern) and (name := next(names, None)):
            return Place(documents, document, name, home, pattern)
    return Place(documents, home=home)


def _written_in(document: Document, target: Target) -> str | None:
    names = {target.baseline.name(name): name for name in document.locations}
    parent = paths.join(target.keys[:-1]) if is_key(target) else None
    siblings = (name for name in document.locations if parent and paths.within(name, parent))
    return names.get(target.setting) or next(siblings, None)


def merge_into(path: str | None, otherwise: str, replacing: str = "") -> str:
    instead = f", in place of any {replacing} there" if replacing else ""
    return f"Merge this into {path or otherwise}{instead}." + ("" if path else " List that file under `declared`.")


def taken_out(target: Target, place: Place, otherwise: str) -> Edit:
    where = f"at {place.location}" if place.location else f"of {place.path or otherwise}"
    return Edit(f"Take {target.setting} out {where}.", path=place.path)
