"""Taking out of a provider's reply what is not worth recording."""

import hashlib
from collections.abc import Iterable

from schemas.records import Json


def drop(tree: Json, noise: Iterable[str]) -> None:
    """Each is a dotted path, in which `*` stands for every key or item."""
    for path in noise:
        key, _, rest = path.partition(".")
        if key == "*" and isinstance(tree, dict | list):
            for item in tree.values() if isinstance(tree, dict) else tree:
                drop(item, [rest])
        elif isinstance(tree, dict) and rest:
            drop(tree.get(key), [rest])
        elif isinstance(tree, dict):
            tree.pop(key, None)


def certificate_digest(certificate: str) -> str:
    """What stands for a certificate, which is public but long."""
    return f"sha256:{hashlib.sha256(certificate.encode()).hexdigest()}"
