"""Finding the lines of known_hosts that speak of a host. They are only ever read."""

import base64
import hmac
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from collectors.ssh import keys

AUTHORITY = "@cert-authority"
REVOKED = "@revoked"
_LINE = re.compile(rf"\s*(?:({AUTHORITY}|{REVOKED})\s+)?([^\s#@]\S*)\s+(.+)")


class Entry(Struct, frozen=True):
    name: str  # the one that it matched
    marker: str | None
    key: bytes
    place: str


def entries(text: str, origin: str, names: Sequence[str]) -> Iterator[Entry]:
    for number, line in enumerate(text.split("\n"), 1):
        if match := _LINE.match(line):
            marker, hosts, rest = match.groups()
            for name in names:
                if _matches(hosts, name) and (key := keys.parse(rest)):
                    yield Entry(name, marker, key, f"{origin}:{number}")


def _matches(hosts: str, name: str) -> bool:
    if hosts.startswith("|"):
        try:
            salt, digest = map(base64.b64decode, hosts.removeprefix("|1|").split("|"))
        except ValueError:
            return False
        return hmac.digest(salt, name.encode(), "sha1") == digest
    matching = [pattern for pattern in hosts.lower().split(",") if _fits(pattern.removeprefix("!"), name)]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return fnmatchcase(name, pattern.replace("[", "[[]"))  # the brackets of [host]:port are no set of characters
