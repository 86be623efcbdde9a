"""Addresses of pages. Names go in the query, since those of clusters and subjects may hold anything."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode


def link(path: str, given: Mapping[str, object] | None = None, /, **changed: object) -> str:
    """With these parameters, less those that are changed to None."""
    kept = {name: value for name, value in {**(given or {}), **changed}.items() if value is not None}
    return f"{path}?{urlencode(kept, quote_via=quote, safe='@/:')}" if kept else path
