"""When two values mean the same."""

import json
from collections.abc import Sequence
from functools import partial

from schemas import secrets
from schemas.records import Json
from schemas.values import is_empty, normalise

# What an empty value means, where the component's printed default does not say.
_WHEN_EMPTY = {
    "tls-min-version": ("VersionTLS12", "TLS1.2"),
    "tlsMinVersion": ("VersionTLS12",),
    "tlsCertFile": ("/var/lib/kubelet/pki/kubelet.crt",),  # the self-signed one
    "tlsPrivateKeyFile": ("/var/lib/kubelet/pki/kubelet.key",),
}


def comparable(setting: str, value: Json, ordered: bool, default_plugins: Sequence[str]) -> Json:
    """A value with everything taken out that makes no difference to the component."""
    if isinstance(value, list) and not ordered and all(isinstance(item, str) for item in value):
        on_anyway = default_plugins if setting == "enable-admission-plugins" else ()
        value = sorted(set(value).difference(on_anyway))
    if setting == "reservedMemory" and isinstance(value, list):
        value = sorted(map(_reservation, value), key=partial(json.dumps, sort_keys=True))
    if is_empty(value) or value in _WHEN_EMPTY.get(setting, ()):
        return None
    if isinstance(value, str) and value.startswith("unix:///var/run/"):  # /var/run is a link to /run
        return value.replace("/var/run/", "/run/", 1)
    return value


def _reservation(item: Json) -> Json:
    """The catalogue has no types for what is inside a list, and /configz spells quantities its own way."""
    if not isinstance(item, dict) or not isinstance(limits := item.get("limits"), dict):
        return item
    amounts = {name: normalise("quantity", amount) for name, amount in limits.items()}
    return {"numaNode": 0} | item | {"limits": amounts}


def equal(one: Json, other: Json) -> bool:
    """Fingerprints made under different keys cannot be compared, so they never count as a change."""
    if one == other:
        return True
    first, second = json.dumps(one, sort_keys=True), json.dumps(other, sort_keys=True)
    return secrets.incomparable(first, second)
