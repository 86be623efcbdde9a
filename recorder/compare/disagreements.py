"""Findings that another view differs from `running`: `pending`, `at-risk` and `drift`."""

from msgspec.structs import replace

from recorder.compare.case import Case
from recorder.compare.direction import weakened_by
from recorder.compare.effective import Value
from recorder.compare.events import Standing
from schemas.findings import Finding, Kind
from schemas.records import CONFIG, FLAGS, View

MANIFEST = "manifest"
VIEWS: dict[Kind, View] = {"pending": "on-disk", "at-risk": "regenerated", "drift": "declared"}


def disagreement(kind: Kind, case: Case, setting: str, standing: Standing) -> Finding | None:
    earlier, view = standing.get(kind), case.now.of(case.subject, VIEWS[kind])
    running, other = case.fresh(setting), view.get(setting)
    if other is None:
        layers = view.layers(setting)
        # No source feeds the view any more, or code that was read has no opinion. Otherwise it is unknown.
        withdrawn = not layers or (kind == "drift" and not any(layer.stale for layer in layers))
        return None if withdrawn else earlier
    if running is None or (other.stale and kind == "pending"):
        return earlier
    if _agree(kind, case, setting, running, other):
        return earlier if other.stale else None
    if case.running.may_hide(setting, view):
        return None
    change = (other.value, running.value) if kind == "drift" else (running.value, other.value)
    finding = case.finding(kind, setting, _what(kind, case, setting, running, other), change)
    if case.assumed and kind != "pending" and not other.explicit:
        cautious = finding.severity if weakened_by(case.running, setting, *change) else "low"
        finding = replace(finding, severity=cautious, message=f"{finding.message} This version's defaults are assumed.")
    old = case.replaced(setting)
    return replace(
        finding,
        previous=old.value if old else earlier.previous if earlier else None,
        expected=None if kind == "drift" else other.value,
        code_moved=not old and (earlier.code_moved if earlier else _agreed_before(kind, case, setting, running)),
    )


def duplicate_manifests(case: Case, earlier: Finding | None) -> Finding | None:
    """The kubelet loads backups too, so a restart may start any of them."""
    layers = case.now.of(case.subject, "on-disk").parts.get(FLAGS, [])
    if layers and layers[0].stale:
        return earlier
    if not layers or not (files := layers[0].document.facts.get("duplicates")):
        return None
    return Finding(
        kind="pending",
        subject=case.subject,
        setting=MANIFEST,
        severity=case.running.rules.kinds["pending"].severity,
        message="Several files define this pod, and the kubelet may load any of them. Move the spare ones out.",
        expected=files,
    )


def _agree(kind: Kind, case: Case, setting: str, running: Value, other: Value) -> bool:
    view = case.now.of(case.subject, VIEWS[kind])
    if case.running.same(setting, running.value, other.value):
        return True
    if case.running.lacks_file(setting) or view.lacks_file(setting):
        return True  # the flag that points to the file carries the finding
    if kind == "drift" and case.declares(setting, running.value):
        return True
    # Nobody set it on either side, so it only follows another setting, which carries the finding.
    baseline = case.running.baseline
    in_stock = baseline is not None and (setting in baseline.stock or setting in baseline.installer.kubeadm)
    return not (running.explicit or other.explicit or in_stock or case.running.component == "kubelet")


def _agreed_before(kind: Kind, case: Case, setting: str, running: Value) -> bool:
    was = case.then.of(case.subject, VIEWS[kind]).get(setting) if case.then else None
    return kind != "pending" and was is not None and case.running.same(setting, was.value, running.value)


def _what(kind: Kind, case: Case, setting: str, running: Value, other: Value) -> str:
    customised = case.running.customised(setting, running.value)
    if kind == "pending":
        return "The files on disk say otherwise, so the next restart changes it."
    if kind == "drift":
        if not other.explicit:
            return "It is customised, and the code does not say so."
        return "It differs from the code." if customised else "The code declares it, but it is not in force."
    kubelet = case.running.component == "kubelet"
    holder = "kubelet-config" if kubelet else "kubeadm-config"
    if not customised:
        return f"The next upgrade sets it, as the {holder} ConfigMap or a patch says."
    what = f"The next upgrade loses it: the {holder} ConfigMap {'differs' if other.explicit else 'lacks it'}."
    if kubelet and not case.now.of(case.subject, "on-disk").parts.get(CONFIG) and running.origin == "api":
        what += " The API cannot tell where it is set: a flag or a drop-in would survive."
    return what
