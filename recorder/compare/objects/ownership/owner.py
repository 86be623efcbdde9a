"""Who made an object, if it was not a person."""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.ownership import claims, provider, unrecorded, upstream
from schemas.records import Document

Category = Literal["built-in", "elsewhere"]
_Rule = Callable[[str, Document, Inventory, Callable[[], bool]], str | None]


class Owner(NamedTuple):
    category: Category
    name: str


# Providers install add-ons with Helm, and controllers copy their parent's Helm marks, so Helm comes last.
_RULES: tuple[tuple[Category, _Rule], ...] = (
    ("built-in", upstream.maker),
    ("built-in", unrecorded.maker),
    ("elsewhere", claims.lister),
    ("built-in", provider.maker),
    ("built-in", claims.controller),
    ("elsewhere", claims.release),
)


def owner_of(subject: str, document: Document, inventory: Inventory, dangerous: Callable[[], bool]) -> Owner | None:
    """None for an unmanaged object. `dangerous` is asked at most once, and only when the evidence is weak."""
    ask_once = cache(dangerous)
    for category, rule in _RULES:
        if name := rule(subject, document, inventory, ask_once):
            return Owner(category, name)
    return None
