"""Recorded objects as manifests that kubectl takes."""

from typing import NamedTuple

from recorder.compare.views import Views
from recorder.fixes.objects.manifests import body
from recorder.fixes.snippets import FILL_IN, blanked, holds_secret, snippet
from recorder.forensics.focus import matching
from schemas.records import OBJECT, View, component_of

_FIRST = ("CustomResourceDefinition", "Namespace")  # others cannot be created without them


class Manifests(NamedTuple):
    text: str
    faults: list[str]  # why some are not as they were
    others: list[str]  # the subjects that are no Kubernetes objects


def manifests(views: Views, view: View, pattern: str | None) -> Manifests:
    state, documents, faults, others = views.state, [], list[str](), []
    subjects = (subject for subject in views.subjects(view) if matching(subject, pattern))
    for subject in sorted(subjects, key=lambda subject: component_of(subject) not in _FIRST):
        held = (state.entries[slot].document for slot in state.slots(subject, view) if slot.part.startswith(OBJECT))
        objects = [document for document in held if "apiVersion" in document.facts]
        if not objects and views.of(subject, view).names():
            others.append(subject)
        for document in objects:
            tree, notes = body(subject, document), []
            if holds_secret(tree):
                notes.append(f"Secrets are not recorded: replace each {FILL_IN} before you apply it.")
            if document.unknown:
                notes.append("Values that the code does not settle are left out.")
            faults += (f"{subject}: {note}" for note in notes)
            documents.append("".join(f"# {note}\n" for note in notes) + blanked(snippet(tree)))
    return Manifests("---\n".join(documents), faults, others)
