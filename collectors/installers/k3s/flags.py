"""The flags that k3s or RKE2 gives its components for a merged configuration."""

import re
from collections.abc import Iterator

from collectors.installers.k3s import keys
from collectors.installers.opinions import API, KUBELET, Opinions
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from schemas.records import COMPONENTS
from schemas.values import normalise

Merged = dict[str, list[Field]]  # each key's values, or the entries of its lists
Uses = dict[tuple[str, str], tuple[list[str], Field]]  # by component and flag
# Among a flag's texts, for what the installer puts there. YAML cannot hold these.
_NOT_KNOWN, _STOCK_KEYS = "\0not known", "\0keys"


def entries_of(value: Field) -> list[Field]:
    """One value may stand for a list."""
    return value.entries() if isinstance(value.value, list) or value.value is None else [value]


def add_flags(merged: Merged, opinions: Opinions, *, agent: bool) -> None:
    """Raises FileError."""
    merged = {key: values for key, values in merged.items() if values and not (agent and key in keys.ONLY_SERVERS)}
    uses: Uses = {(component, flag): (texts, at) for component, flag, texts, at in _derived(merged, opinions.installer)}
    for component, key in keys.ARGUMENTS.items():
        _add_arguments(component, merged.get(key, []), uses, opinions)
    for (component, flag), (texts, source) in uses.items():
        if _NOT_KNOWN in texts:
            opinions.doubt(component, flag, source, "it adds to a value of the installer's that is not known")
        else:
            opinions.flag(component, flag, [text for text in texts if text != _STOCK_KEYS], source)
            if _STOCK_KEYS not in texts:
                opinions.drop_stock_keys(component, flag, source)
    for key in merged:
        for component, flags in keys.MOVES.get(key, {}).items():
            opinions.leave_open(component, flags.split())
        if key in keys.MOVES_ALL or not keys.is_known(key):
            opinions.partial.update(COMPONENTS)
    if agent:  # which the servers hand out
        opinions.leave_open(KUBELET, ("cluster-dns", "cluster-domain", "cloud-provider"))
    if {(KUBELET, "config"), (KUBELET, "config-dir")} & uses.keys():
        opinions.partial.add(KUBELET)
        for flag in ("config", "config-dir"):
            if use := uses.get((KUBELET, flag)):
                opinions.doubt(KUBELET, flag, use[1], "newer versions copy it into a folder of their own")


def _derived(merged: Merged, installer: str) -> Iterator[tuple[str, str, list[str], Field]]:
    last = {key: values[-1] for key, values in merged.items()}
    folder = (last["data-dir"].text() if "data-dir" in last else "") or f"/var/lib/rancher/{installer}"
    if (switch := last.get("secrets-encryption")) and installer == "k3s":  # RKE2 always encrypts
        path = f"{folder.rstrip('/')}/server/cred/encryption-config.json"
        on = normalise("bool", switch.text()) is True
        yield API, "encryption-provider-config", [PLACEHOLDER if switch.opaque else path if on else ""], switch
    profile = last.get("profile")
    if profile and not profile.opaque and not re.fullmatch(r"cis(-[0-9.]+)?|etcd|", profile.text()):
        raise profile.error("must be cis or etcd: RKE2 does not start with another.")
    if profile and (profile.opaque or profile.text().startswith("cis")):
        yield KUBELET, "protect-kernel-defaults", [PLACEHOLDER if profile.opaque else "true"], profile
        yield API, "audit-policy-file", [PLACEHOLDER if profile.opaque else keys.RKE2_AUDIT_POLICY], profile
    else:
        profile = None
    policy = last.get("audit-policy-file")
    if audit := policy if policy and policy.text() else profile:
        log = {"audit-log-path": f"{folder.rstrip('/')}/server/logs/audit.log"}
        for flag, text in (keys.RKE2_AUDIT | log).items():
            yield API, flag, [PLACEHOLDER if audit.opaque else text], audit
    for key, targets in keys.FLAGS.items():
        if text := ",".join(filter(None, (value.text() for value in merged.get(key, ())))):
            for component, flag in targets:
                yield component, flag, [text], merged[key][-1]


def _add_arguments(component: str, entries: list[Field], uses: Uses, opinions: Opinions) -> None:
    """`flag=` takes the place of the installer's value, `flag+=` comes after it, and `flag-=` before it."""
    seen: set[str] = set()
    for entry in entries:
        if isinstance(entry.value, dict):
            raise entry.error('must be text. Write it as "name=value", in quotes if it holds a colon and a space.')
        name, equals, text = entry.text().strip().removeprefix("--").partition("=")
        flag, text = name.rstrip("+-").replace("_", "-"), text if equals else "true"
        if unresolved(flag):
            opinions.partial.add(component)
            continue
        if flag in seen or (name.endswith(("+", "-")) and (component, flag) in uses):
            earlier = uses[component, flag][0]
        else:
            earlier = _stock_texts(component, flag, opinions) if name.endswith(("+", "-")) else []
        uses[component, flag] = [text, *earlier] if name.endswith("-") else [*earlier, text], entry
        seen.add(flag)


def _stock_texts(component: str, flag: str, opinions: Opinions) -> list[str]:
    stock, setting = opinions.stock(component), opinions.setting_of(component, flag)
    spec = opinions.defaults(component).spec(setting)
    if flag == "feature-gates" or (spec and spec.type == "map"):
        return [_STOCK_KEYS]
    if not stock.knows(setting):
        return [_NOT_KNOWN]
    value = stock.values.get(setting, [])
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in normalise("array", value)]
