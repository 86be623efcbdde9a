"""What the Kubernetes API answers, and the kubeconfigs that lead to it."""

import json
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import msgspec

from collectors.deadline import Deadline
from collectors.kubernetes import mirrors
from collectors.kubernetes.client import Client
from collectors.kubernetes.entries import Entry
from collectors.kubernetes.inventory import node_state
from collectors.kubernetes.kubeconfig import resolve
from collectors.kubernetes.objects import get_list
from collectors.kubernetes.sources import configz, listing, metrics
from schemas.errors import CprecError, SourceError
from schemas.objects.kinds import KindInfo
from tests.fuzz.target import target
from tests.fuzz.targets.shell import PARSING


def answering(data):
    """A survey whose API gives each line as a page, and then the last for ever."""
    pages = data.split(b"\n")
    api = SimpleNamespace(get=lambda *_: pages.pop(0) if pages[1:] else pages[0])
    return SimpleNamespace(api=api, parsing=PARSING, nodes=())


def paged(kind, *items):
    pages = [{"kind": f"{kind}List", "metadata": {"continue": "next"}, "items": [item]} for item in items]
    return "\n".join(map(json.dumps, [*pages[:-1], pages[-1] | {"metadata": {}}]))


def served(data):
    """How many items there are up to the page that says that it is the last."""
    count = 0
    for line in data.split(b"\n"):
        page = json.loads(line.decode(errors="replace"), parse_int=str)
        count += len(page["items"])
        if (page.get("metadata") or {}).get("continue") in (None, ""):
            return count
    return None


NODE = {
    "metadata": {"name": "a", "labels": {"node-role.kubernetes.io/master": ""}, "creationTimestamp": "2026-01-01T00Z"},
    "spec": {"taints": [{"key": "k"}], "providerID": "azure://x"},
    "status": {"addresses": [{"type": "InternalIP", "address": "a"}], "nodeInfo": {"kubeletVersion": "v1.33.4+k3s1"}},
}
ROLE = {
    "metadata": {
        "name": "a",
        "namespace": "n",
        "annotations": {"a": "b"},
        "labels": {"c": "d"},
        "ownerReferences": [{"kind": "K"}],
        "managedFields": [{"manager": "m", "time": "2026-01-01T00:00:00Z"}, {"manager": "n"}],
    },
    "rules": [{"verbs": ["get"]}],
}
MIRROR = {
    "metadata": {"name": "etcd-a", "annotations": {"kubernetes.io/config.mirror": ""}},
    "spec": {"nodeName": "a", "containers": [{"name": "c", "command": ["etcd", "--name=a"]}]},
    "status": {"containerStatuses": [{"name": "c", "containerID": "r://1", "state": {"running": {}}}]},
}


@target(seeds=[paged("Node", NODE, NODE), paged("Role", ROLE, ROLE | {"other": {"a": 1}}), paged("Pod", MIRROR)])
def lists(data):
    survey, deadline = answering(data), Deadline(60)
    try:
        if b"RoleList" in data:
            kind = KindInfo("api:roles", "rbac.authorization.k8s.io/v1", "roles", True)
            found = listing.read(survey, "Role", kind, deadline).observations
        elif b"NodeList" in data:
            found = get_list(survey.api, "/api/v1/nodes", "Node", deadline, node_state)
        else:
            assert len(mirrors.find(survey, (), deadline)) <= served(data)
            return
    except SourceError:
        return
    msgspec.json.encode(found)
    assert len(found) == served(data)


CONFIG = {"maxPods": 110, "syncFrequency": "1m0s", "evictionHard": {"memory.available": "100Mi"}, "clusterDNS": ["a"]}


@target(seeds=[json.dumps({"kubeletconfig": CONFIG | {"staticPodURLHeader": {"Authorization": ["a"]}}})])
def kubelet_configz(data):
    try:
        document = configz._document(PARSING, data, "v1.33.4", ())
    except SourceError:
        return
    assert document.settings and msgspec.json.decode(msgspec.json.encode(document.settings)) == document.settings
    headers = document.settings.get("staticPodURLHeader.Authorization", [])
    assert "a" not in headers


@target(
    seeds=[
        "# TYPE kubernetes_feature_enabled gauge\n"
        'kubernetes_feature_enabled{name="A",stage="BETA"} 1\nkubernetes_feature_enabled{a="",name="B"} 0 17\nup 1\n'
    ]
)
def feature_gate_metrics(data):
    try:
        gates = metrics.gates_in(b"\n" + data)
    except SourceError:
        return
    lines = [line for line in data.split(b"\n") if line.startswith(b"kubernetes_feature_enabled{")]
    assert all(any(f'name="{name}"'.encode() in line for name in gates) for line in lines)
    for name, on in gates.items():
        assert any(f'name="{name}"'.encode() in line and b"} %d" % on in line for line in lines)


KUBECONFIG = """\
current-context: c
contexts:
- {name: c, context: {cluster: k, user: u}}
clusters:
- name: k
  cluster:
    server: https://[::1]:6443/prefix
    certificate-authority-data: YQ==
    proxy-url: socks5://localhost:1
users:
- name: u
  user:
"""


@target(
    seeds=[
        KUBECONFIG + "    token: SECRET\n    as: me\n    as-groups: [g]\n    as-user-extra: {a: [b]}\n",
        KUBECONFIG + "    exec: {apiVersion: client.authentication.k8s.io/v1, command: ./p, env: [{name: A}]}\n",
        KUBECONFIG + "    auth-provider:\n      name: oidc\n      config:\n        id-token: SECRET\n",
    ],
    words=["client-certificate", "tokenFile", "insecure-skip-tls-verify", "http", "@", ":"],
    rounds=100,
)
def kubeconfig(data):
    def confined(entry, key):
        return entry.file if entry.text(key) else None

    with tempfile.TemporaryDirectory() as folder, patch.object(Entry, "path", confined):
        (path := Path(folder, "config")).write_bytes(data.replace(b"token: SECRET", b"token: hunter2"))
        try:
            access = resolve([path], None)
        except CprecError as error:
            said = str(error)
        else:
            Client(access).close()  # which contacts nothing before its first request
            assert access.server.url.lower().lstrip().startswith("https") or not access.user.token
            said = repr(access)
    assert "hunter2" not in said.replace("token: hunter2", "")  # with its key, it has become part of a name
