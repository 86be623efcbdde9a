"""Keeping the patterns of expectations files apart from the subjects that code declares."""

from msgspec.structs import replace

from schemas.records import COMPONENTS, EXPECTATIONS, EXPECTED, Observation, Reading, component_of


def patterns_apart(reading: Reading) -> Reading:
    """An expectation of `eks/nodegroup/*` must not pass for code that declares such a resource."""
    if not any(map(_is_pattern, reading.observations)):
        return reading
    moved = (replace(o, subject=f"{EXPECTATIONS}/{o.subject}") if _is_pattern(o) else o for o in reading.observations)
    return replace(reading, observations=tuple(moved))


def _is_pattern(item: Observation) -> bool:
    return item.part.startswith(EXPECTED) and component_of(item.subject) not in COMPONENTS
