"""Objects that EKS, GKE or AKS made. Their rules are not published, so a role is judged by who holds it."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import cache

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.access import BINDINGS, ROLES, role_of
from recorder.compare.objects.ownership import managers, rbac, upstream
from schemas import paths
from schemas.objects import awsauth, kinds
from schemas.objects.kinds import EKS_ADDONS
from schemas.objects.stock.providers import NODE_IDENTITIES, PROVIDERS, Provider
from schemas.objects.stock.recorded import recorded
from schemas.records import Document

_ADMIN_ROLES = ("ClusterRole/cluster-admin", "ClusterRole/admin", "ClusterRole/edit")


def maker(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> str | None:
    provider = PROVIDERS.get(inventory.provider or "")
    if provider is None:
        return None
    if subject == awsauth.AWS_AUTH:
        made = inventory.provider == "eks" and _maps_only_nodes(document)
    elif subject in EKS_ADDONS:
        made = not managers.edited(document)
    elif not _marked(provider, subject, document):
        made = False
    elif subject.partition("/")[0] in BINDINGS:
        given = rbac.identities(subject, document.settings.get("subjects"))
        made = _sound_binding(provider, subject, document) or (
            all(_system_identity(provider, identity) for identity in given) and not dangerous()
        )
    elif subject.partition("/")[0] in ROLES:
        made = not dangerous() or _sound_role(provider, subject, document, inventory)
    else:
        made = (_named(provider, subject) and not managers.edited(document)) or not dangerous()
    return provider.name if made else None


def _marked(provider: Provider, subject: str, document: Document) -> bool:
    if _named(provider, subject):
        return True
    namespace = kinds.parts(subject)[1]
    return (namespace is None or _among(provider.namespaces, namespace)) and any(
        _among(value, str(document.settings[setting]))
        for key, value in provider.labels.items()
        if (setting := _label(key)) in document.settings
    )


def _named(provider: Provider, subject: str) -> bool:
    kind, namespace, name = kinds.parts(subject)
    if kind not in ROLES + BINDINGS:
        return _among(provider.objects, subject)
    return (namespace is None or _among(provider.namespaces, namespace)) and _among(provider.rbac, name)


def _system_identity(provider: Provider, identity: str) -> bool:
    if identity.startswith("ServiceAccount/"):
        return _among(provider.namespaces, identity.split("/")[1])
    return _among(provider.identities, identity) or _among(NODE_IDENTITIES, identity)


def _sound_binding(provider: Provider, subject: str, document: Document) -> bool:
    """Whether a binding is the provider's, however much it gives."""
    given, role = rbac.identities(subject, document.settings.get("subjects")), role_of(subject, document)
    if managers.edited(document):
        return False
    if role in _ADMIN_ROLES:
        return subject in provider.admins and given <= set(provider.admins[subject].split())
    others = {identity for identity in given if not _among(provider.identities, identity)}
    if not others:
        return True
    # Nodes and pods are within a customer's reach, so a label is not enough, and neither is just any role.
    return (
        _named(provider, subject)
        and (_named(provider, role) or role in ("ClusterRole/system:node-proxier", "ClusterRole/system:auth-delegator"))
        and all(
            _among(NODE_IDENTITIES, identity) or _among(provider.accounts, identity.removeprefix("ServiceAccount/"))
            for identity in others
        )
    )


def _sound_role(provider: Provider, subject: str, document: Document, inventory: Inventory) -> bool:
    if managers.edited(document) or not upstream.same_aggregation(document, recorded().objects.get(subject)):
        return False
    bindings = [
        (binding, its_document)
        for kind in BINDINGS
        for binding, its_document in inventory.of_kind(kind).items()
        if its_document.settings.get("roleRef.name") == subject.rpartition("/")[2]
        if role_of(binding, its_document) == subject
    ]
    if not bindings:
        return kinds.parts(subject)[2] in provider.rbac.split()  # its very name, and not just a prefix
    return all(_marked(provider, *binding) and _sound_binding(provider, *binding) for binding in bindings)


def _maps_only_nodes(document: Document) -> bool:
    data = {name: value for name, value in document.settings.items() if value and not name.startswith("metadata.")}
    roles = awsauth.mapped(awsauth.ROLES, data.pop(awsauth.ROLES, None))
    return not data and all(map(_is_node, roles))


def _is_node(role: awsauth.Mapped) -> bool:
    return role.understood and role.username.startswith("system:node:") and awsauth.NODE_GROUPS.issuperset(role.groups)


def _among(patterns: str, text: str) -> bool:
    return _compiled(patterns).match(text) is not None


@cache
def _compiled(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())))


@cache
def _label(key: str) -> str:
    return paths.join(("metadata", "labels", key))
