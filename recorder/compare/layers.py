"""Stored documents as the layers from which effective settings are merged."""

from collections.abc import Sequence

from recorder.compare.baseline import Baseline, Prepared
from recorder.compare.effective import Layer
from recorder.compare.topology import rank
from schemas.records import CONFIG, FLAGS, Document
from schemas.state import Slot, State


def layer_of(
    state: State, baseline: Baseline | None, part: str, document: Document, slots: Sequence[Slot], kind: bytes = b""
) -> Layer:
    """`kind` tells apart the documents that are derived from the same slots."""
    entries = [state.entries[slot] for slot in slots]
    if baseline is None:
        origins = {name: document.origins.get(name, document.origin) for name in document.settings}
        prepared = Prepared(document.settings, origins, frozenset(document.settings))
    else:
        main = part == (CONFIG if baseline.defaults.component == "kubelet" else FLAGS)
        key = b"".join([kind, part.encode(), *(entry.hash for entry in entries)])
        prepared = baseline.prepare(key, document, main, part == CONFIG)
    read = min(state.last_read(slot) for slot in slots)
    since = max(entry.since for entry in entries)
    source = slots[0].source
    return Layer(source, rank(source), document, prepared, since, read, read != state.snapshot)
