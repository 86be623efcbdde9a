"""Whether a list of allowed address ranges lets more in."""

from ipaddress import IPv4Network, IPv6Network, ip_network

from schemas.records import Json

Span = tuple[int, int, int]  # IP version, first address, last address
_EVERYONE = ["0.0.0.0/0", "::/0"]
_HALF = {4: 2**31, 6: 2**124}  # of IPv6, only 2000::/3 is given out


def widens(before: Json, after: Json, no_limit: tuple[Json, ...]) -> bool:
    had = _spans(before, no_limit)
    return any(
        not any(version == old[0] and old[1] <= first and last <= old[2] for old in had)
        for version, first, last in _spans(after, no_limit)
    )


def opens(before: Json, after: Json, no_limit: tuple[Json, ...]) -> bool:
    return bool(_open_to(_spans(after, no_limit)) - _open_to(_spans(before, no_limit)))


def _open_to(spans: list[Span]) -> set[int]:
    return {
        version
        for version, half in _HALF.items()
        if sum(last - first + 1 for its, first, last in spans if its == version) >= half
    }


def _spans(value: Json, no_limit: tuple[Json, ...]) -> list[Span]:
    """Ranges that touch are joined."""
    items = _EVERYONE if not value and None in no_limit else value if isinstance(value, list) else []
    networks = filter(None, map(_network, items))
    joined: list[Span] = []
    for version, first, last in sorted((each.version, int(each[0]), int(each[-1])) for each in networks):
        if joined and joined[-1][0] == version and first <= joined[-1][2] + 1:
            joined[-1] = version, joined[-1][1], max(last, joined[-1][2])
        else:
            joined.append((version, first, last))
    return joined


def _network(item: Json) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(str(item), strict=False)
    except ValueError:
        return None
