"""Which requests a webhook, an admission policy or its binding gets to see."""

from itertools import product
from typing import NamedTuple

from recorder.compare.objects.meaning.selectors import includes, selector
from recorder.compare.objects.meaning.verdicts import Verdict, listed, weaker
from schemas.loose import mapping, mappings, strings
from schemas.records import Json

EVERY_REQUEST = [{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"]}]
_SELECTED = {"namespaceSelector": "Namespaces", "objectSelector": "Objects"}


class Request(NamedTuple):
    resource: str
    subresource: str
    operation: str
    group: str
    version: str
    scope: str
    name: str

    def __str__(self) -> str:
        resource = "all resources" if self.resource == "*" else self.resource
        resource += f"/{self.subresource}" if self.subresource.strip("*") else ""
        return resource if self.operation == "*" else f"{self.operation} of {resource}"


def requests(rules: Json) -> set[Request]:
    found = set()
    for rule in mappings(rules):
        operations = strings(rule.get("operations"))
        operations = ["CREATE", "UPDATE", "DELETE", "CONNECT"] if "*" in operations else operations
        scopes = ["Cluster", "Namespaced"] if rule.get("scope") in (None, "", "*") else [str(rule["scope"])]
        fields = operations, strings(rule.get("apiGroups")), strings(rule.get("apiVersions")), scopes
        for resource in strings(rule.get("resources")):
            main, _, subresource = resource.partition("/")
            names = strings(rule.get("resourceNames")) or ["*"]
            found |= {Request(main, subresource, *rest) for rest in product(*fields, names)}
    return found


def unmatched(rules: Json, by: Json) -> list[str]:
    """The requests that `rules` match and `by` do not, in words."""
    others = requests(by)
    left = (one for one in requests(rules) - others if others.isdisjoint(product(*((field, "*") for field in one))))
    return sorted(set(map(str, left)))


def judge(keys: list[str], old: dict[str, Json], new: dict[str, Json], who: str) -> Verdict | None:
    """A change at `keys` within a webhook or a match. `who` names what does the checking."""
    field = keys[0]
    before, after = old.get(field), new.get(field)
    if field in ("rules", "resourceRules"):
        if lost := unmatched(before, after):
            return weaker("high", f"{who} no longer sees {listed(lost)}.")
        gained = unmatched(after, before)
        return Verdict(f"{who} now also sees {listed(gained)}." if gained else f"{who} sees the same requests.")
    if field == "excludeResourceRules":
        exempt = unmatched(after, before)
        return weaker("high", f"{who} now skips {listed(exempt)}.") if exempt else Verdict(f"{who} skips no more.")
    if field in _SELECTED:
        part = selector(_only(mapping(after), keys[1:]))
        narrowing = sorted({one.key for one in part if not includes(frozenset([one]), selector(before))})
        if narrowing:
            return weaker(
                "high",
                f"{_SELECTED[field]} can now escape {who[0].lower()}{who[1:]}, by the label {listed(narrowing)}.",
            )
        return Verdict(f"{who} applies to at least as many {_SELECTED[field].lower()} by this selector.")
    if field == "matchConditions":
        known = {expression(one) for one in mappings(before)}
        if added := [one.get("name") for one in mappings(after) if expression(one) not in known]:
            return weaker("high", f"{who} now skips requests that fail the condition {listed(added)}.")
        return Verdict(f"{who} has no new condition.")
    if field == "failurePolicy":
        if after == "Ignore":
            return weaker("high", f"{who} now lets requests through when it fails.")
        return Verdict(f"{who} now rejects requests when it fails.")
    if field == "matchPolicy" and after == "Exact":
        return weaker("high", f"{who} no longer sees requests made through other API versions.")
    return None


def expression(item: dict[str, Json]) -> str:
    return " ".join(str(item.get("expression")).split())


def _only(tree: Json, keys: list[str]) -> Json:
    return {keys[0]: _only(tree[keys[0]], keys[1:])} if keys and keys[0] in mapping(tree) else None if keys else tree
