"""An object as a manifest that belongs in code: without what tools, controllers and the server write into it."""

import copy
from collections.abc import Sequence

from msgspec.structs import replace

from recorder.compare.objects.meaning import forms, owned
from recorder.compare.objects.meaning.rbac.access import AGGREGATION
from schemas import paths
from schemas.objects.documents import manifest
from schemas.records import Document, Json


def clean(subject: str, document: Document, declared: Sequence[Document] = (), keep: str | None = None) -> Document:
    """What the code writes itself stays, and so does the setting that the finding is about."""
    label = subject.partition("/")[0]
    written = {keep, *(name for code in declared for name in forms.settings_of(label, code))}
    settings = {
        name: copy.deepcopy(value)
        for name, value in document.settings.items()
        if name in written or not _foreign(label, name, value)
    }
    if label == "ClusterRole" and AGGREGATION in settings:
        settings.pop("rules", None)
    for name, hook in forms.webhooks_of(Document(settings=settings)).items():
        if f"{name}.clientConfig.caBundle" not in written and isinstance(hook.get("clientConfig"), dict):
            hook["clientConfig"].pop("caBundle", None)
    return replace(document, settings=settings)


def _foreign(label: str, name: str, value: Json) -> bool:
    if label == "Namespace" and (
        name == forms.NAME_LABEL_SETTING or (name == "spec.finalizers" and value == ["kubernetes"])
    ):
        return True
    return owned.is_bookkeeping(name) or owned.is_ca_bundle(label, name) or name in owned.CHOSEN_LATER.get(label, ())


def replacement(subject: str, wanted: Document, live: Document) -> dict[str, Json]:
    """The wanted object, with what tools need to know it for theirs and what the code has no opinion on."""
    kept = {
        name: value
        for name, value in live.settings.items()
        if owned.is_bookkeeping(name) or any(paths.within(name, unknown) for unknown in wanted.unknown)
    }
    return body(subject, replace(wanted, settings=kept | wanted.settings))


def body(subject: str, document: Document) -> dict[str, Json]:
    # In the order of their names, an empty mapping cannot take the place of what lies within it.
    return manifest(subject, replace(document, settings=dict(sorted(document.settings.items()))))
