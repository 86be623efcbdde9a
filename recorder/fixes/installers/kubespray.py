"""Kubespray: a variable of the inventory, and a run of its playbook."""

from collections.abc import Sequence

from collectors.installers.kubespray.mapping import ROWS, Row
from recorder.fixes.components.spelling import etcd_variable, field_tree, flag_of, is_key, plain_texts, written
from recorder.fixes.components.target import Target
from recorder.fixes.installers.place import Place, merge_into, taken_out
from recorder.fixes.model import Edit, Rollout, file_of
from recorder.fixes.snippets import snippet
from schemas import paths
from schemas.records import Json

# Lists that these variables take as one text.
_AS_TEXT = {"kubelet_preferred_address_types", "kubelet_enforce_node_allocatable", "etcd_listen_metrics_urls"}
_AS_TEXT |= {"nodelocaldns_ip"}
_AS_MAPPING = {"eviction_hard", "kubelet_cpu_manager_policy_options"}  # other maps are lists of `key=value`


def config_of(target: Target) -> str:
    return "the inventory's group_vars"


def edit(target: Target, place: Place) -> Edit:
    if target.value is None:
        return taken_out(target, place, config_of(target))
    own = _own_variable(target, place)
    variable, value = (own, _value(own, target, place)) if own else _extra(target, place)
    # Ansible takes a variable whole from one file.
    holders = (
        document.locations[name]
        for document in place.documents
        for name, key in document.facts.get("keys", {}).items()
        if key.partition(".")[0] == variable
    )
    path = file_of(next(holders, None)) or place.path
    advice = merge_into(path, config_of(target)) + ("" if own else f" Keep the other entries of {variable}.")
    others = _served_by(variable)
    notes = (f"{variable} sets this for {', '.join(others)} alike.",) if len(others) > 1 else ()
    return Edit(advice, snippet({variable: value}), path, notes, declares=True)


def _own_variable(target: Target, place: Place) -> str | None:
    """One that holds just this value: the one in use, else one that no switch stands before."""
    names = (target.setting, paths.join(target.keys[:-1]) if is_key(target) else None)
    extras = next(at for at, row in enumerate(ROWS[target.component]) if row.form == "pairs")
    rows = [
        row
        for at, row in enumerate(ROWS[target.component])
        if row.setting in names and _is_plain(row)
        if at > extras or len(_served_by(row.variables[0])) == 1  # else an extra argument spares the other components
    ]
    used = place.key[0] if place.key else None
    if any(row.variables == [used] and row.form in ("pairs", "words") for row in ROWS[target.component]):
        return None
    free = next((row.variables[0] for row in rows if not row.when), None)
    return free or next((row.variables[0] for row in rows if row.variables == [used]), None)


def _served_by(variable: str) -> list[str]:
    return [component for component, rows in ROWS.items() if any(variable in row.variables for row in rows)]


def _is_plain(row: Row) -> bool:
    return len(row.variables) == 1 and row.template == f"{{{row.variables[0]}}}"


def _value(variable: str, target: Target, place: Place) -> Json:
    whole_map = is_key(target) and not any(row.setting == target.setting for row in ROWS[target.component])
    if variable in _AS_MAPPING:
        return target.pairs("running", omit=False)
    if whole_map:
        return ",".join(plain_texts(target, place.view)).split(",")
    return ",".join(target.value) if variable in _AS_TEXT else target.value


def _extra(target: Target, place: Place) -> tuple[str, Json]:
    extras = {row.form: row.variables[0] for row in ROWS[target.component] if not row.setting}
    flag, texts = flag_of(target), plain_texts(target, place.view)
    if target.component != "kubelet":
        name = etcd_variable(target.keys[0]) if target.component == "etcd" else target.keys[0]
        return extras["pairs"], {name: ",".join(texts)}
    # A section among the extra fields would take the place of all of Kubespray's own.
    if flag and (not target.is_field or len(target.keys) > 1 or place.key[:1] == [extras["words"]]):
        return extras["words"], [f"--{flag}={text}" for text in texts]
    return extras["pairs"], written(field_tree(target))


def rollout(target: Target, subjects: Sequence[str]) -> Rollout:
    note = (
        "Some releases write a changed flag into kubeadm's file and never into the manifest. "
        "If the finding outlasts the run, that is the cause."
    )
    return Rollout(
        "Apply it with `ansible-playbook -i INVENTORY -b upgrade-cluster.yml`, at the version that is running.",
        notes=() if target.component in ("kubelet", "etcd") else (note,),
    )
