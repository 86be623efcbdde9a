"""Keeping an edit to the ConfigMap of an EKS add-on whose updates overwrite it."""

from dataclasses import replace

from recorder.compare.objects.inventory import Inventory
from recorder.fixes.clouds.target import Target
from recorder.fixes.model import Fix, Problem, Way
from recorder.fixes.objects.reverts import Revert
from schemas import paths
from schemas.objects.kinds import EKS_ADDONS
from schemas.records import Document, Json

_VALUES = "configurationValues"
_RESOLVE = "resolve_conflicts_on_update"
_PRESERVE = "With PRESERVE, updates leave the file alone, and so also bring it nothing that a new version needs."


def addon_fix(problem: Problem) -> Fix:
    finding, inventory = problem.finding, Inventory(problem.views.state)
    target, setting = Target(problem.views, EKS_ADDONS[finding.subject]), finding.setting or ""
    edited = finding.previous if finding.kind == "reset" else finding.value
    keep = _through_values(target, _as_values(setting, edited))
    if finding.kind == "at-risk":
        undo = Fix(revert=Way("Undo the edit by hand, or let the add-on's next update do it. EKS's file is not known."))
        if stock := finding.expected:
            wanted = Document(settings=stock if isinstance(stock, dict) else {setting: stock})
            undo = Revert(problem, inventory, "as EKS wrote it").towards(wanted)
        keep = keep or Fix(_preserving(target), notes=(_PRESERVE, *target.applying(_VALUES)[1]))
        return Fix(keep.codify, undo.revert, (*keep.notes, *undo.notes))
    accept = Way(f"Keep EKS's file, and close this with {problem.ack}.")
    if keep:
        return Fix(accept, keep.codify, keep.notes)
    again = Revert(problem, inventory, "as it was before").towards(finding.before)
    lasting = f"The next update overwrites it again, unless it is made with PRESERVE: {_switch(target)}."
    return Fix(accept, again.revert, (lasting, _PRESERVE, *again.notes))


def _as_values(setting: str, edited: Json) -> dict[str, Json]:
    """As much of the file as the add-on's values are known to have a key for."""
    if setting == "data.Corefile" and isinstance(edited, str):
        return {"corefile": edited}
    if not isinstance(edited, dict) or edited.get(f"{setting}.mode") in (None, "", "iptables"):
        return {}
    scheduler = edited.get(f"{setting}.ipvs.scheduler")
    return {"mode": edited[f"{setting}.mode"], **({"ipvs": {"scheduler": scheduler}} if scheduler else {})}


def _through_values(target: Target, values: dict[str, Json]) -> Fix | None:
    declared = target.code.get(_VALUES)
    has = declared if declared and declared.origin == "file" else target.running.get(_VALUES)
    others = has.value if has and isinstance(has.value, dict) else {}
    way = target.edit(_VALUES, others | values) if values else None
    if way is None:
        return None
    steps, notes = target.applying(_VALUES)
    summary = f"Move the edit into the add-on's values, which outlast updates. {way.summary} Then apply it."
    if "corefile" not in values:
        notes += ("Only the mode is carried over. `aws eks describe-addon-configuration` lists the other keys.",)
    notes += (f"Or keep editing it in the cluster: {_switch(target)}. {_PRESERVE}",)
    return Fix(replace(way, summary=summary, steps=steps), notes=notes)


def _key(target: Target) -> tuple[str | None, str, str]:
    """The input or eksctl key, if there is one; its last part; and the value that keeps edits."""
    last, value = ("resolveConflicts", "preserve") if target.is_eksctl else (_RESOLVE, "PRESERVE")
    beside = target.input(_VALUES) or target.input("addonVersion")
    return beside and paths.join([*paths.split(beside)[:-1], last]), last, value


def _switch(target: Target) -> str:
    _, last, value = _key(target)
    return f"set {last} to {value} in {target.named()}"


def _preserving(target: Target) -> Way:
    name, last, value = _key(target)
    way = target.merge(_VALUES, name, last, value)
    summary = f"Have updates keep the edit. {way.summary} Then apply it."
    return replace(way, summary=summary, steps=target.applying(_VALUES)[0])
