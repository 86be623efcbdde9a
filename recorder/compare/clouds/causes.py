"""What lies behind a change: an upgrade, an update in the provider's history, or nothing that is known."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from recorder.compare.clouds import resources
from recorder.compare.views import Views
from schemas.clouds import subjects
from schemas.clouds.subjects import Update
from schemas.findings import Finding, Trigger
from schemas.state import State

_CLOCKS_DIFFER = 60_000  # milliseconds


class Cause(NamedTuple):
    trigger: Trigger
    words: str  # to follow "Back at its default"
    versions: tuple[str, str] | None = None
    unasked: bool = False  # it came with a new version or from the provider, so nobody need have meant it

    def told(self, what: str) -> str:
        return f"{what}{self.words}."


def cause_of(subject: str, then: Views, now: Views, between: tuple[int, int]) -> Cause:
    provider = subjects.provider_of(subject)
    assert provider is not None
    whole = subjects.subject(provider, "cluster")
    is_addon = subjects.kind_of(subject) == "addon"
    moved = _moved(whole, then, now) or (None if is_addon else _moved(subject, then, now))
    if moved:
        return Cause("upgrade", f" after the upgrade from {moved[0]} to {moved[1]}", moved, True)
    if is_addon and (moved := _moved(subject, then, now)):
        return Cause("provider-update", f" after the add-on's update from {moved[0]} to {moved[1]}", None, True)
    update = _behind(subject, then.state, now.state, (between[0] - _CLOCKS_DIFFER, between[1] + _CLOCKS_DIFFER))
    return _by(update) if update else Cause("none", "")


def explained_late(finding: Finding, last: State, now: State) -> Finding:
    """A history can lag by many minutes, or have been unreadable."""
    if finding.trigger != "none" or finding.between is None:
        return finding
    update = _behind(finding.subject, last, now, finding.between)
    if update is None:
        return finding
    what, stop, why = finding.message.partition(". ")
    return replace(finding, trigger="provider-update", message=f"{what}{_by(update).words}{stop}{why}")


def _by(update: Update) -> Cause:
    whose = "the provider's own" if update.automatic else "a provider"
    return Cause("provider-update", f" after {whose} update ({update.type})", None, update.automatic)


def _moved(subject: str, then: Views, now: Views) -> tuple[str, str] | None:
    before, after = then.resource(subject), now.resource(subject)
    was, new = before.fact("version"), after.fact("version")
    if was and new and was != new:
        return was, new
    built, rebuilt = before.fact("platform_version"), after.fact("platform_version")
    return (f"{was} {built}", f"{new} {rebuilt}") if built and rebuilt and built != rebuilt else None


def _behind(subject: str, then: State, now: State, between: tuple[int, int]) -> Update | None:
    """The latest update of the subject that was not over by then, and ran at some time in the period."""
    provider = subjects.provider_of(subject)
    assert provider is not None
    earlier = {update.id: update.done for update in resources.updates(then, provider)}
    for update in reversed(resources.updates(now, provider)):
        if earlier.get(update.id) or not any(subject == name or fnmatchcase(subject, name) for name in update.subjects):
            continue
        still_running = update.id in earlier or not update.done
        if update.started <= between[1] and (still_running or (update.ended or update.started) >= between[0]):
            return update
    return None
