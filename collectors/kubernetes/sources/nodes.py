"""api:nodes: each node with its pool and system, and its kubelet's version."""

from collectors.deadline import Deadline
from collectors.kubernetes.api import Api
from collectors.kubernetes.inventory import NodeList, NodeState, node_state
from collectors.kubernetes.objects import get_list
from collectors.kubernetes.survey import failure
from schemas import versions
from schemas.records import OBJECT, PROCESS, Document, Json, Observation, Reading

NODES = "api:nodes"
PATH = "/api/v1/nodes"


def read_nodes(api: Api, deadline: Deadline) -> NodeList:
    try:
        named = {state.name: state for state in get_list(api, PATH, "Node", deadline, node_state)}
    except Exception as error:
        return NodeList(failure(NODES, error))
    states = tuple(named[name] for name in sorted(named))
    observations = tuple(observation for state in states for observation in _observations(state))
    return NodeList(Reading(NODES, "ok", observations=observations), states)


def _observations(state: NodeState) -> tuple[Observation, Observation]:
    node = state.node
    settings = {
        "pool": state.pool,
        "instanceType": state.instance_type,
        **state.system,
        "roles": list(state.roles),
    }
    facts = {
        "address": node.address,
        "hostname": node.hostname,
        "machine_id": node.machine_id,
        "uid": state.uid,
        "provider": state.provider,
        "installer": state.installer,
    }
    kubelet = {"version": versions.release(state.system.get("kubeletVersion")), "installer": state.installer}
    return (
        Observation(f"Node/{node.name}", "running", OBJECT, Document(settings=_known(settings), facts=_known(facts))),
        Observation(f"kubelet/{node.name}", "running", PROCESS, Document(facts=_known(kubelet))),
    )


def _known(values: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in values.items() if value is not None}
