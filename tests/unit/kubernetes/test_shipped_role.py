"""The roles in systemd/ grant all that a snapshot asks for, and nothing that it does not."""

import fnmatch
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from collectors.kubernetes.mirrors import SMALL_CLUSTER
from collectors.kubernetes.sources.gitops import TOOLS
from schemas.objects.kinds import CONFIGMAPS, KUBEADM_CONFIGMAPS, STANDARD
from tests.support.apiserver import ApiServer
from tests.support.world import World

SHIPPED = Path(__file__).parents[3] / "systemd"
FILES = ("clusterrole.yaml", "clusterrole-nodes-proxy.yaml", "clusterrole-nodes-configz.yaml")
LISTED = (*STANDARD.values(), *(tool.resource for tool in TOOLS))
_RESOURCE = re.compile(r"/(?:api|apis/([^/]+))/v\w+/(?:namespaces/([^/]+)/)?([^/]+)(?:/([^/]+)(/[^/]+)?.*)?")


class Right(NamedTuple):
    verb: str
    resource: str  # or a URL
    group: str = ""
    namespace: str = ""
    name: str = ""


def shipped(name):
    return list(yaml.safe_load_all((SHIPPED / name).read_text()))


def granted(name):
    rights = set()
    for role in shipped(name):
        for rule in role.get("rules", ()):
            resources = rule.get("resources") or rule["nonResourceURLs"]
            where = [role["metadata"].get("namespace", "")], rule.get("resourceNames", [""])
            rights.update(itertools.product(rule["verbs"], resources, rule.get("apiGroups", [""]), *where))
    return set(map(Right._make, rights))


def needed(request):
    """The narrowest right that allows a request. Nodes and API groups cannot be named beforehand."""
    path = request.partition("?")[0]
    if path.startswith("kubelet:"):
        return Right("get", f"nodes/{path.partition('/')[2]}")
    if not (match := _RESOURCE.fullmatch(path)):
        return Right("get", next((glob for glob in ("/api/*", "/apis/*") if fnmatch.fnmatch(path, glob)), path))
    group, namespace, resource, name, below = match.groups("")
    return Right("get" if name else "list", resource + below, group, namespace, "" if below else name)


@pytest.fixture
def world(tmp_path):
    """A cluster that serves every optional kind."""
    with ApiServer(tmp_path) as api:
        for one in LISTED:
            api.serve_kind(f"{one.group}/v1".lstrip("/"), one.kind, one.plural, one.namespaced)
        yield World(tmp_path, api, None)


def asked(world, kubelet_config):
    world.api.requests.clear()
    world.cluster["kubelet_config"] = kubelet_config
    result = world.run("snapshot")
    assert result.status == 0, result.out
    return set(map(needed, world.api.requests))


def test_the_role_is_exactly_what_snapshots_ask_for(world):
    small = asked(world, "off")
    world.api.aggregated_discovery = False
    for number in range(SMALL_CLUSTER):
        world.api.add_node(f"node{number}")
    assert small | asked(world, "off") == granted("clusterrole.yaml")


@pytest.mark.parametrize(("mode", "name"), [("proxy", FILES[1]), ("direct", FILES[2])])
def test_each_way_to_the_kubelets_needs_exactly_its_own_file(world, mode, name):
    for node in world.api.nodes:
        world.api.serve_kubelet(node)
    assert asked(world, mode) - granted("clusterrole.yaml") == granted(name)


def test_the_role_names_the_standard_kinds_and_configmaps_and_no_others():
    rights = granted("clusterrole.yaml")
    everywhere = {(right.group, right.resource) for right in rights if right.verb == "list" and not right.namespace}
    assert everywhere == {(one.group, one.plural) for one in LISTED} | {("", "nodes")}
    named = {f"ConfigMap/{right.namespace}/{right.name}" for right in rights if right.resource == "configmaps"}
    assert named == {*CONFIGMAPS, *KUBEADM_CONFIGMAPS}


@pytest.mark.parametrize("name", FILES)
def test_nothing_is_written_and_no_secret_is_read(name):
    assert {right.verb for right in granted(name)} <= {"get", "list"}
    assert not {right.resource for right in granted(name)} & {"secrets", "*"}


@pytest.mark.parametrize("name", FILES)
def test_each_role_is_bound_to_the_shipped_account_alone(name):
    (account,) = (
        {"kind": one["kind"], **one["metadata"]} for one in shipped(FILES[0]) if one["kind"] == "ServiceAccount"
    )
    roles = [
        (one["kind"], one["metadata"]["name"], one["metadata"].get("namespace"))
        for one in shipped(name)
        if "rules" in one
    ]
    bindings = [one for one in shipped(name) if "roleRef" in one]
    assert [
        (one["roleRef"]["kind"], one["roleRef"]["name"], one["metadata"].get("namespace")) for one in bindings
    ] == roles
    assert [one["subjects"] for one in bindings] == [[account]] * len(roles)
