"""Which local user is at the other end of a loopback connection, as Linux tells it."""

import struct
from ipaddress import ip_address
from pathlib import Path

_ESTABLISHED = "01"  # a socket that is closing is listed as root's


def user_at(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """None on another system, or when the connection has gone."""
    table = Path("/proc/net/tcp6" if ":" in client[0] else "/proc/net/tcp")
    if not table.exists():
        return None
    wanted = [_listed(*client), _listed(*server), _ESTABLISHED]
    with table.open() as lines:
        return next((int(row[7]) for row in map(str.split, lines) if row[1:4] == wanted), None)


def _listed(host: str, port: int) -> str:
    words = struct.iter_unpack("=I", ip_address(host).packed)
    return "".join(f"{word:08X}" for (word,) in words) + f":{port:04X}"
