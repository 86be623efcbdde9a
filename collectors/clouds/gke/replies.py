"""What the SDK parsed, as JSON, with the fields and enum values that it does not know put back."""

from typing import Any

from google.protobuf.json_format import MessageToDict

from schemas.records import Json


def whole(message: Any, raw: dict[str, Json]) -> dict[str, Json]:
    """A plain false or zero is left out, however it was sent."""
    proto = type(message).pb(message)
    parsed = MessageToDict(proto)
    _restore(parsed, raw, proto.DESCRIPTOR)
    return parsed


def is_foreign(message: Any, raw: dict[str, Json]) -> bool:
    """The SDK takes any JSON object for an empty reply, a gateway's included."""
    return bool(raw) and raw.keys().isdisjoint(type(message).pb(message).DESCRIPTOR.fields_by_camelcase_name)


def _restore(parsed: dict[str, Json], raw: dict[str, Json], descriptor: Any) -> None:
    for key, value in raw.items():
        field = descriptor.fields_by_camelcase_name.get(key) or descriptor.fields_by_name.get(key)
        if value is None:
            continue
        if field is None:
            parsed[key] = value
        elif field.enum_type:
            if isinstance(value, list) and value:
                parsed[field.json_name] = [_enum_name(field.enum_type, item) for item in value]
            elif isinstance(value, str) and value not in field.enum_type.values_by_name:
                parsed[field.json_name] = value
        elif field.message_type and field.json_name in parsed:
            _restore_messages(parsed[field.json_name], value, field.message_type)


def _restore_messages(parsed: Json, raw: Json, descriptor: Any) -> None:
    if descriptor.GetOptions().map_entry:
        descriptor = descriptor.fields_by_name["value"].message_type
        pairs = [(parsed[key], raw[key]) for key in parsed] if descriptor else []
    else:
        pairs = list(zip(parsed, raw, strict=True)) if isinstance(parsed, list) else [(parsed, raw)]
    for one, other in pairs:
        if isinstance(one, dict) and isinstance(other, dict):  # a time or a duration is a message spelled as text
            _restore(one, other, descriptor)


def _enum_name(enum: Any, item: Json) -> Json:
    return enum.values_by_number[item].name if isinstance(item, int) and item in enum.values_by_number else item
