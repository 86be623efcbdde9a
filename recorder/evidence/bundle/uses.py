"""Which documents an excerpt of a chain needs. Writing and checking share it, so they cannot disagree."""

from recorder.evidence.bundle.format import Start
from recorder.store.chain import AckEvent, FindingEvent, Payload, SnapshotTaken, WaiverEvent, WritesLogged


def at_start(start: Start) -> dict[str, int]:
    """Each one's hash, and the entry from which it is in use."""
    named = (
        *(slot[4] for slot in start.slots),
        *(item for finding in start.findings for item in (finding.document, finding.waiver)),
        *(waiver.document for waiver in start.waivers),
    )
    return dict.fromkeys(filter(None, named), start.seq)


def by_entry(payload: Payload) -> list[str]:
    match payload:
        case SnapshotTaken():
            return [item[4] for item in payload.set]
        case FindingEvent():
            return [payload.document, *filter(None, [payload.waiver])]
        case WaiverEvent():
            return [payload.document]
        case AckEvent():
            return [payload.reason]
        case WritesLogged():
            return list(payload.writes)
    return []
