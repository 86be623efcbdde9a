"""Settings whose effective value comes from other settings, such as a flag that has moved into a file."""

from collections.abc import Callable
from typing import NamedTuple

from schemas.records import Json

UNSAID = object()  # the file leaves the setting to its flag


class Moved(NamedTuple):
    """While `pointer` names a file, a flag's value is `read` from that file's `field`."""

    pointer: str
    field: str
    read: Callable[[Json], Json]
    overrides: bool = False  # the component then ignores the flag


def _first(*keys: str | int, otherwise: Json = UNSAID) -> Callable[[Json], Json]:
    def read(value: Json) -> Json:
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return otherwise
        return otherwise if value is None else value

    return read


def _authorizers(value: Json) -> Json:
    return [item.get("type") for item in value if isinstance(item, dict)] if isinstance(value, list) else UNSAID


_AUTHN, _AUTHZ = "authentication-config", "authorization-config"
_JWT = {
    "oidc-issuer-url": ("issuer", "url"),
    "oidc-client-id": ("issuer", "audiences", 0),
    "oidc-username-claim": ("claimMappings", "username", "claim"),
    "oidc-username-prefix": ("claimMappings", "username", "prefix"),
    "oidc-groups-claim": ("claimMappings", "groups", "claim"),
    "oidc-groups-prefix": ("claimMappings", "groups", "prefix"),
}
MOVED: dict[str, dict[str, Moved]] = {
    "kube-apiserver": {
        "anonymous-auth": Moved(_AUTHN, "anonymous.enabled", _first()),
        "authorization-mode": Moved(_AUTHZ, "authorizers", _authorizers),
        **{flag: Moved(_AUTHN, "jwt", _first(0, *keys)) for flag, keys in _JWT.items()},
    },
    "kube-scheduler": {
        "profiling": Moved("config", "enableProfiling", _first(otherwise=True), overrides=True),
        "contention-profiling": Moved("config", "enableContentionProfiling", _first(otherwise=True), overrides=True),
        "kube-api-qps": Moved("config", "clientConnection.qps", _first(), overrides=True),
        "kube-api-burst": Moved("config", "clientConnection.burst", _first(), overrides=True),
        "kubeconfig": Moved("config", "clientConnection.kubeconfig", _first()),
        "leader-elect": Moved("config", "leaderElection.leaderElect", _first()),
    },
}
# The kubelet's switches that are on if either the field or the flag is. Its other flags overwrite their fields.
OR_FLAG = {"seccompDefault": "seccomp-default"}
# A file takes the place of every flag that starts so. The rest of them have no value of their own to compare.
_REPLACED = {"kube-apiserver": {"oidc-": _AUTHN, "authorization-webhook-": _AUTHZ}}


def replacing_file(component: str, setting: str) -> str | None:
    prefixes = _REPLACED.get(component, {})
    return next((pointer for prefix, pointer in prefixes.items() if setting.startswith(prefix)), None)


def anonymous_paths(conditions: Json) -> str | None:
    """Anonymous access that is limited to some paths is neither on nor off."""
    items = conditions if isinstance(conditions, list) else []
    listed = [str(item.get("path")) for item in items if isinstance(item, dict)]
    return "only " + ", ".join(sorted(listed)) if listed else None
