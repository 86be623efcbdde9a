"""The defaults that the server fills into a user's kinds, from their OpenAPI schemas."""

from collections.abc import Iterator
from functools import cache
from urllib.parse import parse_qs

from msgspec.structs import replace

from collectors.deadline import Deadline
from collectors.kubernetes.api import Api
from collectors.kubernetes.discovery import base_path
from collectors.kubernetes.objects import decoded, unexpected
from collectors.kubernetes.survey import as_source_error
from schemas import paths
from schemas.loose import at, items, mapping, text
from schemas.objects.kinds import KindInfo
from schemas.records import Json

_INDEX = "/openapi/v3"
# These schemas give Go's zero values as defaults, which the server does not write.
_BUILT_IN = ("io.k8s.api.", "io.k8s.apiextensions-apiserver.")


def with_defaults(
    api: Api, wanted: dict[str, KindInfo], earlier: dict[str, KindInfo], deadline: Deadline
) -> tuple[dict[str, KindInfo], list[str]]:
    """The kinds with their defaults, and what went wrong. Where a schema cannot be read, the last one stands."""

    @cache
    def fetched(path: str, *keys: str) -> dict[str, Json]:
        if found := mapping(decoded(api.get(path, deadline), path), *keys):
            return found
        raise unexpected(path, "an OpenAPI document")

    result, problems = {}, []
    for label, kind in wanted.items():
        old = earlier.get(label)
        if old and old.api_version == kind.api_version:
            kind = replace(kind, defaults=old.defaults, schema_hash=old.schema_hash)
        try:
            base = base_path(kind.api_version)
            url = text(fetched(_INDEX, "paths"), base[1:], "serverRelativeURL")  # a new kind takes a moment to appear
            current = parse_qs((url or "").partition("?")[2]).get("hash", [""])[0]
            if url and (not current or current != kind.schema_hash):
                # Without the hash, since one that has just become outdated is answered with a redirect.
                schemas = fetched(_INDEX + base, "components", "schemas")
                kind = replace(kind, defaults=_defaults(schemas, label.partition(".")[0]), schema_hash=current)
        except Exception as error:
            problems.append(f"schema defaults are not known: {as_source_error(error)}")
        result[label] = kind
    return result, list(dict.fromkeys(problems))


def _defaults(schemas: dict[str, Json], kind: str) -> dict[str, Json]:
    for name, schema in schemas.items():
        if [at(one, "kind") for one in items(schema, "x-kubernetes-group-version-kind")] == [kind]:
            return {
                paths.join(keys): value
                for key, child in mapping(schema, "properties").items()
                if key not in ("metadata", "status")
                for keys, value in _walk(child, (key,), schemas, (name,))
                if value or not name.startswith(_BUILT_IN)
            }
    return {}


def _walk(
    schema: Json, keys: tuple[str, ...], schemas: dict[str, Json], inside: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Json]]:
    if not isinstance(schema, dict):
        return
    if schema.get("default") is not None:
        yield keys, schema["default"]
    for part in (schema, *items(schema, "allOf")):
        name = (text(part, "$ref") or "").rpartition("/")[2]
        if name and name not in inside:
            yield from _walk(schemas.get(name), keys, schemas, (*inside, name))
    for key, child in mapping(schema, "properties").items():
        yield from _walk(child, (*keys, key), schemas, inside)
    for any_one in ("items", "additionalProperties"):
        yield from _walk(schema.get(any_one), (*keys, "*"), schemas, inside)
