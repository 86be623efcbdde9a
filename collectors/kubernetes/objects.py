"""Kubernetes objects and lists out of raw replies. A reply that is not what was asked for is an error."""

from collections.abc import Callable, Iterator
from typing import TypeVar
from urllib.parse import urlencode

import msgspec

from collectors.deadline import Deadline
from collectors.kubernetes.api import Api, Expired
from schemas.errors import SourceError
from schemas.loose import at, text
from schemas.objects.kinds import STANDARD
from schemas.records import Json

T = TypeVar("T")
PAGE = 250
_Decode = Callable[[Json], Json]


class _PageMetadata(msgspec.Struct):
    token: str | None = msgspec.field(default=None, name="continue")


class _Page(msgspec.Struct):
    kind: str
    items: list[msgspec.Raw]  # decoded one at a time, so that a page never exists as Python objects
    metadata: _PageMetadata | None = None


def unexpected(path: str, wanted: str) -> SourceError:
    return SourceError(
        f"the reply to {path.partition('?')[0]} is not {wanted}. "
        "Check `server` in the kubeconfig, and any proxy in between."
    )


def decoded(body: bytes | msgspec.Raw, path: str, decode: _Decode = msgspec.json.decode) -> Json:
    try:
        return decode(body)
    except (ValueError, RecursionError):
        raise unexpected(path, "whole, valid JSON") from None


def get_object(api: Api, path: str, kind: str, deadline: Deadline, decode: _Decode = msgspec.json.decode) -> Json:
    found = decoded(api.get(path, deadline), path, decode)
    if at(found, "kind") != kind:
        raise unexpected(path, f"a {kind}")
    return found


def get_list(
    api: Api,
    path: str,
    kind: str,
    deadline: Deadline,
    reduce: Callable[[Json], T | None],
    page: int = PAGE,
    decode: _Decode = msgspec.json.decode,
    selectors: dict[str, str] | None = None,
) -> list[T]:
    """What `reduce` keeps of each item of the whole list.

    When its continue token expires the list starts again, since the rest would be of another moment. The last
    try asks for everything at once, which cannot expire.
    """

    def read(query: dict[str, str]) -> list[T]:
        kept = []
        for raw in _items(api, path, kind, deadline, query):
            item = decoded(raw, path, decode)
            if not text(item, "metadata", "name"):
                raise unexpected(path, f"a list of named {kind}s")
            if (reduced := reduce(item)) is not None:
                kept.append(reduced)
        return kept

    selectors = selectors or {}
    for _ in range(2):
        try:
            return read(selectors | {"limit": str(page)})
        except Expired:
            continue
    return read(selectors)


def _items(api: Api, path: str, kind: str, deadline: Deadline, query: dict[str, str]) -> Iterator[msgspec.Raw]:
    tokens: set[str] = set()
    custom = path.startswith("/apis/") and kind not in STANDARD  # its definition may call the list anything
    while True:
        deadline.left(f"listing {path}")
        body = api.get(f"{path}?{urlencode(query)}" if query else path, deadline)
        try:
            page = msgspec.json.decode(body, type=_Page)
        except (ValueError, RecursionError):
            raise unexpected(path, f"a whole {kind}List with items") from None
        token = page.metadata.token if page.metadata else None
        fits = page.kind == f"{kind}List" or (custom and page.kind not in ("", "Status", "Table"))
        if not fits or token in tokens:
            raise unexpected(path, f"the next page of a {kind}List" if tokens else f"a {kind}List")
        yield from page.items
        if not token:
            return
        del body, page
        tokens.add(token)
        query = query | {"continue": token}
