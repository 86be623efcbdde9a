"""The resources of all providers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.clouds import aks, eks, gke
from collectors.terraform.resource import Resource

MAPPED = {"eks": eks.MAPPED, "gke": gke.MAPPED, "aks": aks.MAPPED}
TYPES = frozenset(mapped.type for several in MAPPED.values() for mapped in several)


def statements(resources: Sequence[Resource], parsing: Parsing, notes: list[str]) -> list[Statement]:
    """Of one state, plan or root module. Those of one subject are numbered, as several clusters can have it."""
    seen: Counter[str] = Counter()
    numbered = []
    for provider in (eks, gke, aks):
        for each in provider.statements(resources, parsing, notes):
            numbered.append(replace(each, number=seen[each.subject] + 1 if seen[each.subject] else None))
            seen[each.subject] += 1
    return numbered
