"""The resources of all providers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.clouds import aks, eks, gke
from collectors.terraform.resource import Resource
from schemas.clouds.subjects import kind_of

MAPPED = {"eks": eks.MAPPED, "gke": gke.MAPPED, "aks": aks.MAPPED}
TYPES = frozenset(mapped.type for several in MAPPED.values() for mapped in several)


def statements(resources: Sequence[Resource], parsing: Parsing, gaps: list[str]) -> list[Statement]:
    """Of one state, plan or root module. Those of one subject are numbered, as several clusters can have it.

    `gaps` has the notes on what of it is not compared, and gains more.
    """
    found = [each for provider in (eks, gke, aks) for each in provider.statements(resources, parsing, gaps)]
    seen: Counter[str] = Counter()
    numbered = []
    for each in found:
        document = each.document
        if gaps and kind_of(each.subject) == "cluster":
            document = msgspec.structs.replace(document, facts=document.facts | {"gaps": True})
        numbered.append(replace(each, document=document, number=seen[each.subject] + 1 if seen[each.subject] else None))
        seen[each.subject] += 1
    return numbered
