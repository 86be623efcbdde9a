"""Whom the aws-auth ConfigMap of an EKS cluster lets in."""

from typing import NamedTuple

from schemas.records import Json

AWS_AUTH = "ConfigMap/kube-system/aws-auth"
ROLES, USERS, ACCOUNTS = SETTINGS = ("data.mapRoles", "data.mapUsers", "data.mapAccounts")
NODE_GROUPS = frozenset(("system:bootstrappers", "system:nodes", "system:node-proxier", "eks:kube-proxy-windows"))
_ARN_KEYS = {ROLES: "rolearn", USERS: "userarn"}


class Mapped(NamedTuple):
    arn: str  # or an account's ID; empty if the entry has none
    username: str = ""
    groups: tuple[str, ...] = ()
    understood: bool = True  # if not, the entry may give more than this says


def mapped(setting: str, value: Json) -> list[Mapped]:
    """The entries of one of SETTINGS. What is no list is one entry that is not understood."""
    if not isinstance(value, list):
        return [] if value is None else [Mapped("", understood=False)]
    if setting == ACCOUNTS:
        return [Mapped(str(account), understood=isinstance(account, str)) for account in value]
    return [_entry(entry, _ARN_KEYS[setting]) for entry in value]


def _entry(entry: Json, arn_key: str) -> Mapped:
    if not isinstance(entry, dict):
        return Mapped("", understood=False)
    # The authenticator ignores the case of keys. Which of two spellings it takes is not ours to guess.
    fields = {key.casefold(): value for key, value in sorted(entry.items())}
    arn, username, groups = fields.get(arn_key) or "", fields.get("username") or "", fields.get("groups") or []
    names = groups if isinstance(groups, list) else [groups]
    well_typed = names is groups and all(isinstance(text, str) for text in (arn, username, *names))
    understood = bool(arn) and well_typed and len(fields) == len(entry)
    return Mapped(str(arn), str(username), tuple(map(str, names)), understood)
