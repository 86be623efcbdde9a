"""The evidence of a provider's history of updates."""

from fnmatch import fnmatchcase

from recorder.attribution.model import Attribution, Case
from schemas import times
from schemas.clouds import subjects
from schemas.clouds.subjects import Update
from schemas.objects.kinds import EKS_ADDONS


def updates_behind(case: Case) -> list[Update]:
    """Those of the subject that ran at some time between the reads, oldest first."""
    subject = EKS_ADDONS.get(case.change.subject, case.change.subject)
    provider = subjects.provider_of(subject)
    if provider is None or case.view != "running":
        return []

    def overlaps(update: Update, last_running: int) -> bool:
        # Where the provider gives no end, an update that a snapshot saw running lasted until that one at least.
        ended = update.ended or update.started
        return any(
            update.started <= new.at and (ended >= old.started or last_running >= old.number)
            for old, new in case.intervals
        )

    return [
        update
        for update, last_running in case.record.updates(provider)
        if overlaps(update, last_running)
        and (subject == case.change.subject or update.overwrites)
        and any(subject == name or fnmatchcase(subject, name) for name in update.subjects)
    ]


def from_provider(case: Case) -> Attribution | None:
    updates = updates_behind(case)
    if not updates:
        return None
    last = updates[-1]
    said = f"The provider's history has an update ({last.type}) from {times.readable(last.started)}"
    if all(update.automatic for update in updates):
        provider = subjects.provider_of(last.subjects[0]) or "the provider"
        return Attribution(provider, "likely", f"{said}, which it started itself.", last.started)
    return Attribution(evidence=f"{said}, and does not say who asked for it.", at=last.started)
