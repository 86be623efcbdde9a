"""The resources that a cluster is known to have, and which one a user's word means.

Discovery is not recorded, so a custom resource is known only if it is a recorded kind or a role names it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac.rules import URL, Permission
from recorder.forensics.access.remarks import Remark
from schemas.access.model import built_in
from schemas.errors import CprecError, suggestion
from schemas.objects import kinds

NAMESPACES = ("", "namespaces")
# Outside namespaces, but for these verbs the request has one: the namespace itself, or that of the new RoleBinding.
_REACHED = {
    NAMESPACES: ("*", "get", "update", "patch", "delete"),
    ("rbac.authorization.k8s.io", "clusterroles"): ("bind",),
}
_VERSION = re.compile(r"v\d+(?:(?:alpha|beta)\d+)?(?:\.|$)")
_OF_CUSTOM = frozenset(("status", "scale"))


class Resource(NamedTuple):
    group: str
    plural: str
    namespaced: bool | None = None  # None: not known
    aliases: frozenset[str] = frozenset()
    subresources: frozenset[str] = _OF_CUSTOM
    built_in: bool = False

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def is_called(self, word: str) -> bool:
        return word in self.aliases or self.plural in (word, f"{word}s", f"{word}es", re.sub("y$", "ies", word))

    @property
    def verbs_in_namespace(self) -> tuple[str, ...] | None:
        """Those that a RoleBinding can grant on it. None: any."""
        return _REACHED.get((self.group, self.plural), ()) if self.namespaced is False else None


class Vocabulary:
    def __init__(self, inventory: Inventory, named: Iterable[Permission]) -> None:
        """`named` is what the cluster's roles allow."""
        # A rule for several groups and resources also names pairs that do not exist, such as `secrets.apps`.
        self._closed_groups = {"*", "extensions", *built_in()}
        self._known = {
            (group, plural): Resource(
                group, plural, not one.cluster, frozenset(one.also.split()), frozenset(one.sub.split()), True
            )
            for group, resources in built_in().items()
            for plural, one in resources.items()
        }
        for label, kind in inventory.kinds.items():
            key = kind.group, kind.plural
            aliases = frozenset(filter(None, (label.partition(".")[0].lower(), kinds.SHORT_NAMES.get(label))))
            self._known.setdefault(key, Resource(*key, kind.namespaced, aliases))
        distinct = set(named)
        self.verbs = {one.verb for one in distinct if one.group != URL}
        self.urls = frozenset(one for one in distinct if one.group == URL)
        for group, resource in sorted({(one.group, one.resource) for one in distinct - self.urls}):
            plural, _, subresource = resource.partition("/")
            known = self.get(group, plural)
            if plural != "*" and not known.built_in:
                self._known[group, plural] = known._replace(subresources=known.subresources | {subresource} - {""})

    def get(self, group: str, plural: str) -> Resource:
        return self._known.get((group, plural)) or Resource(group, plural)

    def meant_by(self, text: str) -> tuple[Resource, list[Remark]]:
        """`text` is as for kubectl: `deploy`, `deployments.apps` or `deployments.v1.apps`."""
        word, dot, group = text.lower().partition(".")
        group = _VERSION.sub("", group, count=1) if _VERSION.match(group) else group
        group = "" if group == "core" else group
        if word == "*":
            return Resource(group if dot else "*", "*", True), self._unknown_group(group)
        called = [one for one in self._known.values() if one.is_called(word)]
        if dot:
            exact = [one for one in called if one.group == group]
            called = exact or [one for one in called if group and one.group.startswith(f"{group}.")]
        # A role that names `pod` or `deploy` by mistake must not take the word from the real resource.
        called.sort(key=lambda one: (not one.built_in, not self._is_likely(one), one.plural != word))
        if not called:
            return self._unknown(text, Resource(group, word), qualified=bool(dot))
        first = called[0]
        rivals = [one for one in called if self._is_likely(one) and one.group not in (first.group, "metrics.k8s.io")]
        others = " or ".join(map(str, rivals))
        if rivals and not first.built_in:
            raise CprecError(f"{text!r} is in more than one API group. Write {first} or {others}.")
        if not self._is_likely(first) and not dot:
            return first, [Remark("warning", f"the API group of {text!r} is not known. Write {first.plural}.GROUP.")]
        taken = f"{text!r} is taken as {first.plural}.{first.group or 'core'}."
        return first, [Remark("note", f"{taken} Ask again for {others}.")] if rivals else []

    def _is_likely(self, resource: Resource) -> bool:
        return resource.namespaced is not None or resource.group not in self._closed_groups

    def _unknown(self, text: str, taken: Resource, qualified: bool) -> tuple[Resource, list[Remark]]:
        near = suggestion(text.lower(), (str(one) if qualified else one.plural for one in self._known.values()))
        problem = f"{text!r} is not built in, and no recorded role or kind names it"
        if near and not qualified:
            raise CprecError(f"{problem}.{near} For a custom resource, write PLURAL.GROUP.")
        advice = near if qualified else " For a custom resource, write PLURAL.GROUP."
        return taken, [Remark("warning", f"{problem}, so only wildcards can match.{advice}")]

    def _unknown_group(self, group: str) -> list[Remark]:
        groups = {"*", *(one.group for one in self._known.values())}
        problem = f"no known resource is in the API group {group!r}."
        return [] if group in groups else [Remark("warning", problem + suggestion(group, groups))]
