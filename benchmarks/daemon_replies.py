"""A cluster's replies: those that the demo recorded from a real API server, with more nodes and objects.

They are templates, whose marks the server fills in for each cluster and each pass.
"""

import gzip
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.objects import PLURALS, generated

CLUSTER, PASS, CHANGE = "~CLUSTER~", "~PASS~", "~CHANGE~"
CONFIGZ = "/api/v1/nodes/*/proxy/configz"
IDENTITY = "/api/v1/namespaces/kube-system"
_RECORDING = Path(__file__).parents[1] / "recorder" / "demo" / "recording.json.gz"
_NODES, _PODS = "/api/v1/nodes", "/api/v1/namespaces/kube-system/pods"
_CHANGING = 3  # objects
_IMAGES = 30  # in each node's status


def templates(objects: int, kubelets: int) -> dict[str, bytes]:
    """The body for each path. A later page is under its path, `#` and its continue token."""
    replies, lists, limits = {}, {}, {}
    for target, reply in json.loads(gzip.decompress(_RECORDING.read_bytes()))[0]["by_path"].items():
        url, text = urlsplit(target), reply["text"].replace("cp1", f"cp1-{CLUSTER}")
        if "error" in reply:
            continue
        if limit := re.search(r"limit=(\d+)", url.query):
            lists[url.path], limits[url.path] = json.loads(text), int(limit[1])
        else:
            replies[CONFIGZ if url.path.endswith("/configz") else url.path] = text
    replies[IDENTITY] = re.sub(r'"uid":"\w+', f'"uid":"{CLUSTER}', replies[IDENTITY])
    control_plane, worker = lists[_NODES]["items"]
    lists[_NODES]["items"] = [control_plane, *(_node(worker, number) for number in range(1, kubelets))]
    stock = sum(len(listed["items"]) for path, listed in lists.items() if path not in (_NODES, _PODS))
    for number in range(objects - stock):
        body = generated(number)
        lists[f"/apis/{body['apiVersion']}/{PLURALS[body['kind']]}"]["items"].append(_served(body, number))
    for path, listed in lists.items():
        items, limit = listed["items"], limits[path]
        for start in range(0, len(items) or 1, limit):
            more = {"continue": str(start + limit)} if items[start + limit :] else {}
            page = listed | {"metadata": {"resourceVersion": "1"} | more, "items": items[start : start + limit]}
            replies[f"{path}#{start}" if start else path] = _compact(page)
    # Every resourceVersion moves, which is harsher than life.
    return {path: re.sub(r'(?<="resourceVersion":")', PASS, text).encode() for path, text in replies.items()}


def _node(worker: dict, number: int) -> dict:
    node = json.loads(_compact(worker).replace('"w1"', f'"w{number}-{CLUSTER}"'))
    node["metadata"]["uid"] = f"{number:08}-{CLUSTER}"
    node["status"]["nodeInfo"]["machineID"] = f"{number:024}{CLUSTER}"
    node["status"]["images"] = [
        {"names": [f"images.invalid/app-{n}@sha256:{n:064}", f"images.invalid/app-{n}:1.0"], "sizeBytes": 10**8}
        for n in range(_IMAGES)
    ]
    return node


def _served(body: dict, number: int) -> dict:
    """As an API server lists what kubectl applied. No other cluster has its like."""
    body = json.loads(_compact(body).replace('"app-', f'"app-{CLUSTER}-'))
    annotations = {"example.com/release": CHANGE} if number < _CHANGING else {}
    annotations["kubectl.kubernetes.io/last-applied-configuration"] = _compact(body) + "\n"
    api_version, _, metadata = body.pop("apiVersion"), body.pop("kind"), body.pop("metadata")
    stamp = "2025-01-01T00:00:00Z"
    fields = _fields({"metadata": {"annotations": annotations, "labels": metadata["labels"]}, **body})
    manager = {"manager": "kubectl-client-side-apply", "operation": "Update", "apiVersion": api_version, "time": stamp}
    metadata |= {"uid": f"{CLUSTER}-0000-0000-0000-{number:012}", "resourceVersion": str(number)}
    metadata |= {"creationTimestamp": stamp, "annotations": annotations}
    return {"metadata": metadata | {"managedFields": [manager | {"fieldsType": "FieldsV1", "fieldsV1": fields}]}} | body


def _fields(value: object) -> dict:
    return {f"f:{key}": _fields(item) for key, item in value.items()} if isinstance(value, dict) else {}


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
