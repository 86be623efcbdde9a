"""Looking into JSON whose shape nobody has checked: what is missing or has the wrong type reads as empty."""

from schemas.records import Json


def strings(value: Json) -> list[str]:
    return [str(item) if item is not None else "" for item in value] if isinstance(value, list) else []


def mappings(value: Json) -> list[dict[str, Json]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Json, *keys: str) -> str | None:
    found = at(value, *keys)
    return found if isinstance(found, str) and found else None


def mapping(value: Json, *keys: str) -> dict[str, Json]:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: Json, *keys: str) -> list[Json]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []
