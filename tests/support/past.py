"""Recording a world at chosen times."""

import yaml

from recorder.recording import Recorder
from recorder.setup import find_setup
from schemas import times

START = times.instant("2026-03-04T03:00Z", 0)
MINUTE = 60_000


def time(minute):
    return times.iso(START + round(minute * MINUTE))


def record(world, minute, tag=None):
    world.config.write_text(yaml.safe_dump(world.settings | {"clusters": [world.cluster]}))
    setup = find_setup(world.config, None)
    return Recorder(setup, clock=lambda: START + minute * MINUTE).record(setup.clusters([])[0], tag, lambda _: None)


def rbac(kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata, **fields}


def role(name, *resources, namespace=None):
    rules = [{"apiGroups": [""], "resources": list(resources), "verbs": ["get"]}]
    return rbac("Role" if namespace else "ClusterRole", name, namespace, rules=rules)


def binding(name, user, to="cluster-admin", namespace=None):
    group = {"apiGroup": "rbac.authorization.k8s.io"}
    return rbac(
        "RoleBinding" if namespace else "ClusterRoleBinding",
        name,
        namespace,
        subjects=[group | {"kind": "User", "name": user}],
        roleRef=group | {"kind": "Role" if namespace else "ClusterRole", "name": to},
    )
