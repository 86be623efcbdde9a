"""What a cluster is pinned to: the UID of kube-system, its provider's ID such as `eks:…`, or both, space-separated."""

from schemas.clouds.subjects import PROVIDERS


def _parts(identity: str | None) -> dict[bool, str]:
    return {part.partition(":")[0] in PROVIDERS: part for part in (identity or "").split()}


def rival(pinned: str | None, seen: str | None) -> str | None:
    """The pinned ID that one of those seen contradicts. One that only the pin or only the read has says nothing."""
    before = _parts(pinned)
    return next((before[kind] for kind, part in _parts(seen).items() if before.get(kind, part) != part), None)


def merged(*identities: str | None) -> str | None:
    parts = {kind: part for identity in identities for kind, part in _parts(identity).items()}
    return " ".join(part for _, part in sorted(parts.items())) or None


def of_api(identity: str | None) -> str | None:
    return _parts(identity).get(False)
