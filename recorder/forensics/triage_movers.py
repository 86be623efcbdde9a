"""Who moved the cluster: its provider, a controller, or else somebody."""

import re
from typing import Literal

from recorder.compare.clouds import resources
from recorder.compare.clouds.causes import cause_of
from recorder.compare.objects.ownership import managers
from recorder.compare.views import Views
from recorder.forensics.triage_moves import Move, Record
from recorder.store import snapshots, states
from schemas.clouds import subjects
from schemas.clouds.subjects import Provider
from schemas.findings import Finding
from schemas.records import Document
from schemas.state import State

Mover = Literal["out-of-band", "controller", "provider"]

_PROVIDERS_MANAGERS = re.compile(r"eks|eks[-:].*|kube-addon-manager|gke-common-webhooks|aksService|admissionsenforcer")
_HELD_BACK = 48  # the snapshots by which a finding may follow its change, while it waits for an update to end
_UPDATES_LAG = 12  # and those by which the provider's history may


def of_object(drift: Finding, move: Move) -> Mover:
    """Whatever is not plainly a controller's doing is somebody's, since that is the label which gets looked at."""
    before, after = move
    if before is None or after is None or drift.value is None:
        return "out-of-band"  # managedFields do not say who removed something
    writers = after.facts.get("wrote_last") or managers.of(after)
    by_hand = managers.personal(after)
    if not writers or by_hand.intersection(writers) or by_hand - managers.personal(before):
        return "out-of-band"
    if all(map(_PROVIDERS_MANAGERS.fullmatch, writers)):
        return "provider"
    # Whoever deploys an object is not another controller, under whatever name.
    alone = managers.of(after) == managers.of(before) == writers and not managers.API_SERVER.issuperset(writers)
    only_helm = managers.helm(Document(facts={"managers": writers}))
    return "out-of-band" if alone or only_helm else "controller"


def of_resource(record: Record, provider: Provider, drift: Finding, seen: int, known: int) -> Mover | None:
    """A provider's history also lists what people asked of it, so only its own updates and new versions count."""
    subject, earliest = drift.subject, max(seen - _HELD_BACK, 0)
    number = next((n for n in range(seen, earliest, -1) if record.cluster_move(subject, drift.setting, n)), seen)
    if record.is_first_look(number):
        return None
    log = subjects.subject(provider, subjects.UPDATES)
    wanted = [subject, subjects.subject(provider, "cluster"), log]
    then, now = (record.state(at, wanted) for at in (number - 1, number))
    later = record.state(min(seen + _UPDATES_LAG, known), [log])
    now = State(number, now.entries | {k: v for k, v in later.entries.items() if k.subject == log}, now.coverage)
    read = min(map(then.last_read, then.slots(subject, "running")), default=number - 1)
    start, end = (snapshots.numbered(record.db, record.cluster.id, at) for at in (read, number))
    between = (start.started if start else 0, end.at if end else 2**62)
    recorded = min(number, record.latest)
    catalogue = states.catalogue(record.db, record.cluster.id, recorded)
    rules = states.rules(record.db, record.cluster.id, recorded)
    after = Views(now, catalogue, rules)
    cause = cause_of(subject, Views(then, catalogue, rules), after, between)
    if not cause.unasked:
        return "out-of-band"
    if drift.setting is None or after.resource(subject).spec(drift.setting).type != "version":
        return "provider"
    # A new version explains what came with it, but not itself.
    updates = [
        update
        for update in resources.updates(now, provider)
        if subject in update.subjects and update.started <= between[1] and (update.ended or between[1]) >= between[0]
    ]
    earlier = {update.id for update in resources.updates(then, provider) if update.done}
    return "provider" if any(update.automatic and update.id not in earlier for update in updates) else None
