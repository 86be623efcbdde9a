"""What is etcd's own: its config file, and its answers about its version and members."""

import msgspec

from collectors.flags import typed
from schemas import paths, versions
from schemas.catalogue.model import Defaults
from schemas.loose import items, text
from schemas.records import Document, Json
from schemas.secrets import Fingerprinter
from schemas.values import normalise

_SECTIONS = {"client-transport-security": "", "peer-transport-security": "peer-", "socket-options": "socket-"}
_FLAGS = {
    "allowed-hostname": "client-cert-allowed-hostname",
    "peer-allowed-hostname": "peer-cert-allowed-hostname",
    "peer-allowed-cn": "peer-cert-allowed-cn",
}


def config_document(flags: Document, config: dict[str, Json], defaults: Defaults, secrets: Fingerprinter) -> Document:
    """The file's settings under the names of their flags, beside the `config-file` that `flags` holds."""
    settings: dict[str, Json] = {}
    for keys, value in paths.leaves(config):
        name = paths.join(keys)
        if keys[0] in _SECTIONS:
            name = _SECTIONS[keys[0]] + paths.join(keys[1:])
            name = _FLAGS.get(name, name)
        if value is None or value in ("", {}):  # the sample file lists every key, most with no value
            continue
        if defaults.type_of(name) == "duration" and isinstance(value, int):  # as k3s and RKE2 write them
            value = f"{value}ns"
        if isinstance(value, str) and len(keys) == 1:
            settings |= typed([(keys[0], value)], defaults)
        else:
            settings[name] = normalise(defaults.type_of(name), value)
    return Document(
        settings=secrets.redact(settings | flags.settings),
        origin="file",
        origins={name: flags.origins.get(name, flags.origin) for name in flags.settings},
    )


def version_in(answer: str | None) -> str | None:
    return versions.release(text(_json(answer), "etcdserver"))


def members_document(answer: str | None, secrets: Fingerprinter) -> Document | None:
    """From the client API's list, or from the bare list that peers get."""
    body = _json(answer)
    listed = body.get("members") if isinstance(body, dict) else body
    if not isinstance(listed, list) or not listed or not all(isinstance(member, dict) for member in listed):
        return None
    members = [
        {
            "name": str(member.get("name") or ""),
            "peerURLs": sorted(map(str, items(member, "peerURLs"))),
            "clientURLs": sorted(map(str, items(member, "clientURLs"))),
            "isLearner": bool(member.get("isLearner")),
        }
        for member in listed
    ]
    return Document(settings=secrets.redact({"members": sorted(members, key=repr)}))


def _json(answer: str | None) -> Json:
    try:
        return msgspec.json.decode(answer or "")
    except (ValueError, RecursionError):
        return None
