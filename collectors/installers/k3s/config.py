"""config.yaml and the drop-ins in config.yaml.d, merged as k3s and RKE2 merge them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from collectors.context import Parsing
from collectors.installers.k3s import keys
from collectors.installers.k3s.flags import Merged, add_flags, entries_of
from collectors.installers.opinions import KUBELET, Opinions
from collectors.installers.scopes import SERVER, WORKER, Scope, Whole, role_in
from collectors.installers.texts import unmapped_note, written
from collectors.kubeadm.fields import Field, unresolved

_TEMPLATE = re.compile(r"\.(?:j2|tpl|tmpl|tftpl|template)$")
_DROP_IN = re.compile(r"(.*\.ya?ml)\.d/[^/]+")
_MAIN_NAME = re.compile(r"config|k3s|rke2|server|agent|master|worker", re.IGNORECASE)
_RKE2_SUPERVISOR = ":9345"


def main_file(path: str) -> str:
    """The file that this one is merged into, which need not exist."""
    drop_in = _DROP_IN.fullmatch(path)
    return drop_in[1] if drop_in else _TEMPLATE.sub("", path)


def is_drop_in(path: str) -> bool:
    return bool(_DROP_IN.fullmatch(path))


def plain_key(key: str) -> str:
    return keys.ALIASES.get(key.removesuffix("+"), key.removesuffix("+"))


def key_notes(config: Field) -> list[str]:
    fields = written(config)
    lists = (field for key, field in fields.items() if plain_key(key) in keys.ARGUMENTS.values())
    return unmapped_note(field for key, field in fields.items() if plain_key(key) not in keys.MAPPED) + [
        f"{entry.where}: a placeholder names flags, so those not listed may be set too."
        for field in lists
        for entry in entries_of(field)
        if isinstance(entry.value, str) and unresolved(entry.value.partition("=")[0])
    ]


def whole_of(tops: Sequence[Field], parsing: Parsing) -> Whole:
    """Of a main file and its drop-ins, in the order in which they are loaded. Raises FileError."""
    merged: Merged = {}
    main = tops[0]
    homes = {key: replace(main, keys=(f"{key}+" if is_drop_in(main.file) else key,)) for key in keys.ARGUMENTS.values()}
    for top in tops:
        for spelled, field in written(top).items():
            key = plain_key(spelled)
            merged[key] = [*(merged.get(key, ()) if spelled.endswith("+") else ()), *entries_of(field)]
            homes[key] = field
    scope = _scope(merged, main_file(main.file))
    opinions = Opinions(_installer(merged, main.file), parsing)
    add_flags(merged, opinions, agent=scope.role == WORKER)
    opinions.homes = {
        component: homes[key] for component, key in keys.ARGUMENTS.items() if scope.role or component == KUBELET
    }
    is_main = not is_drop_in(main.file) and bool(_MAIN_NAME.search(main.file.rpartition("/")[2]))
    plain = not any(top.gaps or top.opaque or top.document.warnings for top in tops)
    return Whole(scope, opinions, main, complete=is_main and plain and scope.role is not None)


def _text(merged: Merged, key: str) -> str:
    return merged[key][-1].text() if merged.get(key) else ""


def _installer(merged: Merged, path: str) -> str:
    """Both take the same file, so one with no sign of RKE2 is taken for k3s."""
    named = re.findall(r"k3s|rke2", path.lower())
    by_keys = not keys.ONLY_RKE2.isdisjoint(merged) or _text(merged, "server").rstrip("/").endswith(_RKE2_SUPERVISOR)
    return "rke2" if by_keys or named[-1:] == ["rke2"] else "k3s"


def _scope(merged: Merged, path: str) -> Scope:
    """A server that joins has `server` too, but it must repeat the first one's options."""
    role = SERVER if not keys.ONLY_SERVERS.isdisjoint(merged) else role_in(path)
    name = _text(merged, "node-name").lower()
    is_plain = name and not unresolved(name) and "with-node-id" not in merged
    return Scope(role or (WORKER if "server" in merged else None), name=name if is_plain else None)
