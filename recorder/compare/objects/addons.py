"""The ConfigMaps of the CoreDNS and kube-proxy add-ons of EKS, whose updates can overwrite edits in the cluster."""

from collections.abc import Iterator

from recorder.compare.clouds.causes import Cause, cause_of
from recorder.compare.objects.case import ObjectCase
from recorder.compare.objects.events import Happening
from recorder.compare.objects.ownership import managers
from recorder.compare.past import Past
from recorder.compare.views import Views
from schemas import paths
from schemas.findings import Finding
from schemas.objects.kinds import EKS_ADDONS
from schemas.records import Document, Json

_EKS = "eks"  # the field manager of add-ons
_WHY = "EKS puts its own file back, and warns of nothing. Move the edit into the add-on's configuration values."


def at_risk(case: ObjectCase, happening: Happening | None, now: Views) -> Iterator[Finding]:
    addon = EKS_ADDONS.get(case.subject)
    if addon is None or case.live is None or not now.resource(addon).parts:
        return
    code = sorted(now.resource(addon, "declared").layers(""), key=lambda layer: layer.document.origin == "api")
    if not code or not code[0].document.facts.get("overwrites"):
        return
    before = happening.before if happening else None
    for key in _edited(case.live):
        setting, value = paths.join(["data", key]), _file(case.live, key)
        stock = _file(before, key) if before and key not in _edited(before) else None
        stock = next((item.expected for item in case.stood("at-risk") if item.setting == setting), stock)
        what = f"It was edited in the cluster, and the next update of {addon} overwrites it."
        yield Finding(
            kind="at-risk",
            subject=case.subject,
            setting=setting,
            severity="info" if value == stock else now.rules.kinds["at-risk"].severity,  # the edit was undone
            message=f"{what} {_WHY}",
            value=value,
            expected=stock,
            declared_at=code[0].document.facts.get("at"),
        )


def overwritten(case: ObjectCase, happening: Happening | None, now: Views, past: Past) -> Iterator[Finding]:
    addon = EKS_ADDONS.get(case.subject)
    if addon is None or case.live is None or happening is None or happening.before is None:
        return
    for key in _edited(happening.before):
        setting, was, value = paths.join(["data", key]), _file(happening.before, key), _file(case.live, key)
        if was == value or _EKS not in _writers(case.live).get(key, ()):
            continue
        cause = _cause(addon, happening, now, past)
        effects = [effect for effect in case.since(happening.before) if paths.within(effect.setting or "", setting)]
        yield Finding(
            kind="reset",
            subject=case.subject,
            setting=setting,
            severity="high" if any(effect.weakens for effect in effects) else now.rules.kinds["reset"].severity,
            message=f"{cause.told('An edit was overwritten by the add-on')} {_WHY}",
            value=value,
            previous=was,
            trigger="provider-update" if cause.trigger == "none" else cause.trigger,  # EKS wrote it, whenever that was
            versions=cause.versions,
            snapshot=now.state.snapshot,
            before=happening.before,
        )


def by_its_addon(case: ObjectCase, happening: Happening | None, now: Views, past: Past) -> bool:
    """Whether an update of the add-on wrote all of it. Then the add-on's own settings answer for the change."""
    addon = EKS_ADDONS.get(case.subject)
    if addon is None or case.live is None or happening is None or not _writers(case.live) or _edited(case.live):
        return False
    return _EKS in managers.of(case.live) and _cause(addon, happening, now, past).trigger != "none"


def _cause(addon: str, happening: Happening, now: Views, past: Past) -> Cause:
    timeline = past.timeline
    return cause_of(addon, timeline.at(happening.read), now, (timeline.began(happening.read), timeline.now))


def _writers(document: Document) -> dict[str, list[str]]:
    writers: dict[str, list[str]] = document.facts.get("writers", {})
    return writers


def _edited(document: Document) -> list[str]:
    """The files that EKS does not own. Before it became an add-on, EKS itself applied them with kubectl."""
    adopted = _EKS in managers.of(document) or managers.edited(document)
    return [key for key, names in _writers(document).items() if _EKS not in names] if adopted else []


def _file(document: Document, key: str) -> Json:
    setting = paths.join(["data", key])
    inner = {name: value for name, value in document.settings.items() if paths.within(name, setting)}
    return inner.get(setting, inner or None)
