"""What a later version removes or moves, of what a cluster uses now."""

from collections.abc import Iterator

from msgspec.structs import replace

from recorder.compare.baseline import Baseline
from recorder.compare.case import Case
from recorder.compare.views import Views
from schemas import versions
from schemas.findings import Finding
from schemas.records import CONFIG, component_of
from schemas.state import Coverage

_WONT_START = "The component refuses to start with it, so take it out before the upgrade."
_KUBEADM_ETCD = (((1, 37), "3.7"), ((1, 34), "3.6"), ((0, 0), "3.5"))  # from which Kubernetes version on


def forecast(views: Views, version: str) -> Iterator[Finding]:
    """Findings that hold only for an upgrade to `version`. They are printed and never recorded."""
    targets: dict[int, Baseline] = {}
    for subject in () if _is_past(views, version) else views.topology.components:
        case, component = Case(subject, views, None), component_of(subject)
        baseline, current = case.running.baseline, views.topology.version(subject)
        coming = _etcd_for(views, subject, version) if component == "etcd" else version
        if coming is None or baseline is None or not _is_older(current, coming):
            continue
        if id(baseline) not in targets:
            defaults = views.catalogue.get(component, coming)
            stock = views.catalogue.stock(views.topology.installer(subject), component, version)
            targets[id(baseline)] = Baseline(defaults, stock)
        target = targets[id(baseline)]
        for finding in (*_removed(case, baseline, target), *_moved(case, baseline, target)):
            yield replace(finding, trigger="upgrade", versions=(current or "unknown", coming))


def _is_older(current: str | None, coming: str) -> bool:
    return (versions.minor(current) or ()) < (versions.minor(coming) or ())


def _is_past(views: Views, version: str) -> bool:
    running = (views.topology.version(name) for name in views.topology.components if component_of(name) != "etcd")
    return {_is_older(version, each) for each in running if each} == {True}


def _etcd_for(views: Views, subject: str, version: str) -> str | None:
    """The etcd that kubeadm brings along; None for one that it does not manage, or whose image is pinned."""
    pinned = views.of("ConfigMap/kube-system/kubeadm-config").get("etcd.local.imageTag")
    if views.topology.installer(subject) != "kubeadm" or (pinned and pinned.value):
        return None
    etcd = next(etcd for since, etcd in _KUBEADM_ETCD if (versions.minor(version) or since) >= since)
    return etcd if (versions.minor(etcd) or ()) > (versions.minor(views.topology.version(subject)) or ()) else None


def forecast_coverage(views: Views, version: str) -> Coverage:
    """A version that the catalogue lacks would otherwise look like one that removes nothing."""
    source, target = "catalogue:upgrade", views.catalogue.get("kube-apiserver", version)
    if _is_past(views, version):
        detail = f"the cluster is past {version} already, so there is nothing to forecast. Name a later version."
        return Coverage(source, "partial", detail)
    if target.assumed:
        detail = f"the catalogue lacks {version}, so only the changes up to {target.version} are known."
        return Coverage(source, "partial", f"{detail} `cprec defaults learn` adds it from its binaries.")
    reference = f"{target.version} is known from its published reference, which leaves out hidden flags."
    return Coverage(source, "ok", reference if target.evidence == "reference" else "")


def _removed(case: Case, baseline: Baseline, target: Baseline) -> Iterator[Finding]:
    running, name = case.running, target.defaults.version
    flag_of = {field: flag for flag, field in baseline.defaults.flag_fields.items()}
    for setting in sorted(
        {name for layers in running.parts.values() for layer in layers for name in layer.prepared.settings}
    ):
        value = running.get(setting)
        if value is None or not value.explicit or baseline.pointer(setting) or "history" in running.traits(setting):
            continue
        if setting in baseline.stock and not running.customised(setting, value.value):
            continue  # the installer takes its own flags out
        if baseline.installer.varies(setting) and not case.declares(setting, value.value):
            continue
        by_flag = any(opinion.origin == "flag" for opinion in running.opinions(setting).values())
        gate = target.defaults.gates.get(setting.partition(".")[2]) if baseline.is_gate(setting) else None
        if gate and gate.locked and gate.default != value.value:
            what = f"{name} locks this feature gate to {str(gate.default).lower()}. {_WONT_START}"
        elif by_flag and setting in flag_of and flag_of[setting] not in target.defaults.flags:
            what = f"{name} removes the flag --{flag_of[setting]}. {_WONT_START}"
        elif not baseline.knows(setting) or target.knows(setting):
            continue
        elif target.name(setting) != setting:
            what = f"{name} renames it to {target.name(setting)}, and no longer takes this name."
        elif running.layers(setting) is running.parts.get(CONFIG) and not baseline.is_gate(setting):
            if not running.customised(setting, value.value):
                continue
            what = f"{name} removes this field, and ignores it from then on."
        else:
            what = f"{name} removes this {'feature gate' if baseline.is_gate(setting) else 'flag'}. {_WONT_START}"
        yield replace(case.finding("at-risk", setting, "", (value.value, value.value)), severity="high", message=what)


def _moved(case: Case, baseline: Baseline, target: Baseline) -> Iterator[Finding]:
    running = case.running
    if baseline.assumed or target.assumed:
        return
    for setting, default in sorted(baseline.values.items()):
        if baseline.installer.varies(setting):
            continue
        coming = target.values.get(target.name(setting), default)
        if running.same(setting, default, coming) or baseline.is_gate(setting) or running.traits(setting) & {"history"}:
            continue
        value, next_time = running.get(setting), case.now.of(case.subject, "regenerated").get(setting)
        if value is None or running.customised(setting, value.value):
            continue
        pinned = next_time.explicit if next_time else value.origin in ("flag", "file") and setting not in baseline.stock
        if not pinned:
            what = f"Nobody set it, and its default moves in {target.defaults.version}."
            yield replace(case.finding("default-moved", setting, what, (value.value, coming)), expected=coming)
