"""What an installer makes of its configuration: stock values, then the config, then patches."""

from collections.abc import Sequence

from recorder.compare.baseline import Baseline
from schemas import paths
from schemas.records import Document, Json, Origin
from schemas.values import normalise

_ONE_FORMAT = {"k3s", "rke2"}


def composed(baseline: Baseline, configs: Sequence[Document], patches: Sequence[Document], seen: bool) -> Document:
    """One document for all of them, in which stock values have the origin `default`.

    `seen`: the cluster shows the installer's marks, so it is not only the code that names it.
    """
    whole = [config for config in configs if config.complete and _stock_is_known(baseline, config)]
    complete = bool(whole)
    settings, left_open = _stock_under(baseline, whole, seen) if whole else ({}, set())
    written: set[str] = set()
    unknown: set[str] = set()
    locations: dict[str, str] = {}
    for layer in (*configs, *patches):
        mode = layer.facts.get("mode")
        if mode in ("replace", "unknown"):
            settings, written, unknown, left_open, locations = {}, set(), set(), set(), {}
            complete = mode == "replace"
        for spelled, value in layer.settings.items():
            name = baseline.name(spelled)
            if value is None:
                settings = {key: kept for key, kept in settings.items() if not paths.within(key, name)}
            elif baseline.selects_default(name, value):
                continue
            elif mode == "add" and _adds_up(baseline, name):
                kind = baseline.defaults.type_of(name)
                settings[name] = [*normalise(kind, settings.get(name) or []), *normalise(kind, value)]
            else:
                settings = _less_stock_keys(baseline, settings, name, written) | {name: value}
            written.add(name)
            unknown.discard(name)
            if spelled in layer.locations:
                locations[name] = layer.locations[spelled]
        unknown.update(map(baseline.name, layer.unknown))
    unknown |= left_open - written
    origins: dict[str, Origin] = dict.fromkeys(settings.keys() - written, "default")
    return Document(
        settings=settings,
        origin="file",
        origins=origins,
        complete=complete,
        unknown=tuple(sorted(unknown)),
        locations=locations,
        facts={"at": next((config.facts.get("at") for config in configs if config.complete), None)},
    )


def _stock_is_known(baseline: Baseline, config: Document) -> bool:
    """What code leaves out means something only if the cluster is its installer's work, and that is known in full."""
    stock, named = baseline.installer, config.facts.get("installer")
    if named == "kubeadm" and stock.installer in (None, "kubeadm", "kubespray"):
        return True
    if named is None and stock.installer in (None, "kubeadm", "none"):
        return True
    its_own = named == stock.installer or {named, stock.installer} == _ONE_FORMAT
    return its_own and stock.complete and not stock.assumed


def _stock_under(baseline: Baseline, configs: Sequence[Document], seen: bool) -> tuple[dict[str, Json], set[str]]:
    """The stock values, and the settings on which they are in doubt."""
    stock = baseline.installer
    if stock.installer != "kubespray":
        return dict(baseline.stock), set()
    kubeadm = baseline.named(stock.kubeadm)
    if all(config.facts.get("installer") == "kubeadm" for config in configs):  # which spells out what Kubespray adds
        return kubeadm, set()
    doubted = () if seen else {*baseline.stock, *kubeadm}
    added = {name for name in doubted if baseline.stock.get(name) != kubeadm.get(name)}
    return dict(baseline.stock), added


def _less_stock_keys(baseline: Baseline, settings: dict[str, Json], name: str, written: set[str]) -> dict[str, Json]:
    """One of the kubelet's maps, such as its eviction thresholds, takes the place of the installer's whole."""
    parent = paths.split(name)[0]
    spec = baseline.defaults.config.get(parent)
    if spec is None or spec.type != "map" or baseline.is_gate(name):
        return settings
    return {key: value for key, value in settings.items() if key in written or not paths.within(key, parent)}


def _adds_up(baseline: Baseline, setting: str) -> bool:
    """A repeated flag adds to its list, whereas a patch replaces a list in the kubelet's file."""
    return baseline.defaults.component != "kubelet" and baseline.defaults.type_of(setting) in (
        "list",
        "array",
    )
