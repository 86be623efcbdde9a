"""The rules of a NetworkPolicy as single flows, and which flow includes which."""

from typing import NamedTuple

from recorder.compare.objects.meaning.selectors import Selector, includes, selector
from recorder.compare.objects.meaning.standard import Network, network
from schemas.loose import mapping, mappings, strings
from schemas.records import Json


class Flow(NamedTuple):
    peer: dict[str, Json] | None  # None: any
    port: dict[str, Json] | None

    @property
    def any_peer(self) -> bool:
        """Every address, or every pod of every namespace."""
        if self.peer is None:
            return True
        if block := mapping(self.peer.get("ipBlock")):
            # Half of all addresses counts, since two such blocks are the whole.
            return any(one.prefixlen <= 1 for one in _networks([block.get("cidr")])) and not block.get("except")
        return _namespaces(self.peer) == frozenset() and not selector(self.peer.get("podSelector"))

    @property
    def any_port(self) -> bool:
        return self.port is None or _range(self.port) == (1, 65535)

    def covers(self, other: "Flow") -> bool:
        return _peer_covers(self.peer, other.peer) and _port_covers(self.port, other.port)

    @property
    def peer_text(self) -> str:
        if self.peer is None:
            return "anywhere"
        if block := mapping(self.peer.get("ipBlock")):
            return str(block.get("cidr"))
        pods, namespaces = selector(self.peer.get("podSelector")), _namespaces(self.peer)
        where = (
            "its namespace"
            if namespaces is None
            else f"namespaces {_by(namespaces)}"
            if namespaces
            else "all namespaces"
        )
        return f"pods {_by(pods)} in {where}" if pods else f"all pods in {where}"

    @property
    def port_text(self) -> str:
        if self.port is None:
            return "any port"
        number = "-".join(str(self.port[key]) for key in ("port", "endPort") if self.port.get(key))
        return f"{_protocol(self.port)} port {number}" if number else f"any {_protocol(self.port)} port"


def flows(rules: Json) -> list[Flow]:
    found: list[Flow] = []
    for rule in mappings(rules):
        peers: list[Json] = mappings(rule.get("from") or rule.get("to"))
        ports: list[Json] = mappings(rule.get("ports"))
        found += [Flow(peer, port) for peer in peers or [None] for port in ports or [None]]
    return found


def _by(requirements: Selector) -> str:
    terms = (
        f"{key}={'|'.join(sorted(values))}" if how == "In" else f"{key} {how}" for key, how, values in requirements
    )
    return "with " + ",".join(sorted(terms))


def _namespaces(peer: dict[str, Json]) -> Selector | None:
    """None is the policy's own."""
    return None if peer.get("namespaceSelector") is None else selector(peer["namespaceSelector"])


def _peer_covers(wide: Json, narrow: Json) -> bool:
    if wide is None or narrow is None:
        return wide is None
    if wide.get("ipBlock") or narrow.get("ipBlock"):
        return _block_covers(mapping(wide.get("ipBlock")), mapping(narrow.get("ipBlock")))
    outer, inner = _namespaces(wide), _namespaces(narrow)
    reaches = (
        outer == inner or outer == frozenset() or (outer is not None and inner is not None and includes(outer, inner))
    )
    return reaches and includes(selector(wide.get("podSelector")), selector(narrow.get("podSelector")))


def _block_covers(wide: dict[str, Json], narrow: dict[str, Json]) -> bool:
    outer, inner = _networks([wide.get("cidr")]), _networks([narrow.get("cidr")])
    if not outer or not inner or not _inside(inner[0], outer[0]):
        return False
    holes = _networks(narrow.get("except"))
    return all(
        not hole.overlaps(inner[0]) or any(_inside(hole, other) for other in holes)
        for hole in _networks(wide.get("except"))
    )


def _inside(inner: Network, outer: Network) -> bool:
    return inner.version == outer.version and inner.prefixlen >= outer.prefixlen and inner.overlaps(outer)


def _networks(texts: Json) -> list[Network]:
    return list(filter(None, map(network, strings(texts))))


def _protocol(port: dict[str, Json]) -> str:
    return str(port.get("protocol") or "TCP")


def _range(port: dict[str, Json]) -> tuple[int, int] | None:
    """None for a named port."""
    first, last = port.get("port"), port.get("endPort") or port.get("port")
    return (1, 65535) if first is None else (first, last) if type(first) is type(last) is int else None


def _port_covers(wide: Json, narrow: Json) -> bool:
    if wide is None or narrow is None:
        return wide is None
    outer, inner = _range(wide), _range(narrow)
    if outer and inner:
        within = outer[0] <= inner[0] and inner[1] <= outer[1]
    else:
        within = outer == (1, 65535) or wide.get("port") == narrow.get("port")
    return within and _protocol(wide) == _protocol(narrow)
