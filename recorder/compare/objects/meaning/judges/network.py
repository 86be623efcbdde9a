"""NetworkPolicies, which do two things: isolate the pods that they select, and allow some traffic to them."""

from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.indexes import per_inventory
from recorder.compare.objects.meaning.judges.traffic import Flow, flows
from recorder.compare.objects.meaning.selectors import Selector, includes, selector
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, value_at, weaker, worst
from schemas.loose import mapping, strings
from schemas.objects import kinds
from schemas.records import Document

_PREPOSITIONS = {"ingress": "from", "egress": "to"}


class _Policy(NamedTuple):
    pods: Selector
    allowed: dict[str, list[Flow]]  # for each direction that it isolates

    def denies_all(self, direction: str) -> bool:
        return not self.pods and self.allowed.get(direction) == []


def _policy(document: Document | None) -> _Policy:
    spec = mapping(value_at("NetworkPolicy", document, "spec"))
    types = {name.lower() for name in strings(spec.get("policyTypes"))}
    return _Policy(
        selector(spec.get("podSelector")), {way: flows(spec.get(way)) for way in _PREPOSITIONS if way in types}
    )


@per_inventory
def _by_namespace(inventory: Inventory) -> dict[str | None, dict[str, _Policy]]:
    found: dict[str | None, dict[str, _Policy]] = {}
    for subject, document in inventory.of_kind("NetworkPolicy").items():
        found.setdefault(kinds.parts(subject)[1], {})[subject] = _policy(document)
    return found


def judge(change: Change) -> Verdict | None:
    old, new = _policy(change.before), _policy(change.after)
    field = change.setting.removeprefix("spec.").partition(".")[0]
    if field in _PREPOSITIONS:
        if field not in new.allowed:
            return Verdict(f"The policy does not apply to {field}, so these rules have no effect.")
        if field not in old.allowed:
            return _opened(field, new) or Verdict(f"The policy now limits {field} to these rules.")
        return _reruled(field, old, new)
    if field not in ("", "policyTypes", "podSelector"):
        return None
    moved = field == "podSelector"
    left = [way for way in old.allowed if (not includes(new.pods, old.pods) if moved else way not in new.allowed)]
    reached = [way for way in new.allowed if (not includes(old.pods, new.pods) if moved else way not in old.allowed)]
    verdicts = [*(_released(change, way, old) for way in left), *(_opened(way, new) for way in reached)]
    limits = f"The policy now limits {' and '.join(reached)} of the pods it selects to what policies allow."
    return worst([*verdicts, Verdict(limits) if reached else None])


def _released(change: Change, direction: str, old: _Policy) -> Verdict:
    """Some of the pods that the policy isolated in one direction are out of its reach."""
    neighbours = _by_namespace(change.inventory).get(change.namespace, {})
    others = [policy for subject, policy in neighbours.items() if subject != change.subject]
    if old.denies_all(direction) and not any(other.denies_all(direction) for other in others):
        return weaker("high", f"Pods in {change.namespace} are no longer denied {direction} by default.")
    if _opened(direction, old):
        return Verdict(f"The policy no longer allows all {direction}.")
    if any(direction in other.allowed and includes(other.pods, old.pods) for other in others):
        return Verdict(f"The policy no longer allows {direction} for pods that it selected. Others still isolate them.")
    text = f"Pods in {change.namespace} that the policy isolated can now be open to all {direction}."
    return weaker("medium" if old.pods else "high", text)


def _opened(direction: str, policy: _Policy) -> Verdict | None:
    wide = next((flow for flow in policy.allowed[direction] if flow.any_peer and flow.any_port), None)
    return weaker("high", _allows("now", direction, wide)) if wide else None


def _reruled(direction: str, old: _Policy, new: _Policy) -> Verdict:
    had, has = old.allowed[direction], new.allowed[direction]
    gained = [flow for flow in has if flow not in had and not any(other.covers(flow) for other in had)]
    lost = [flow for flow in had if flow not in has and not any(other.covers(flow) for other in has)]
    verdicts = []
    for flow in gained:
        text = _allows("now", direction, flow)
        if (flow.any_peer and flow.any_port) or old.denies_all(direction):
            verdicts.append(weaker("high", text))
        elif any(flow.covers(other) for other in had) or (flow.any_peer and direction == "ingress"):
            verdicts.append(weaker("medium", text))  # a limit was lifted, rather than one more client named
        else:
            verdicts.append(Verdict(text))
    rest = _allows("no longer", direction, lost[0]) if lost else "The policy allows the same traffic."
    return worst(verdicts) or Verdict(rest)


def _allows(tense: str, direction: str, flow: Flow) -> str:
    peer = clipped(flow.peer_text, 160)
    return f"The policy {tense} allows {direction} {_PREPOSITIONS[direction]} {peer} on {clipped(flow.port_text)}."
