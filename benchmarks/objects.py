"""`cprec check` beside kubectl, on 10,000 declared objects in a real API server on loopback.

Usage: python -m benchmarks.objects FOLDER_OF_KUBERNETES_BINARIES [--skip-diff]. Exits with 1 when a target is missed.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3
import yaml

from benchmarks.process import CPREC, compile_as_pip_does, measure
from tests.support.controlplane import control_plane

NAMESPACES, OBJECTS, ROUNDS = 100, 10_000, 7
RBAC = "rbac.authorization.k8s.io"
PLURALS = {"Role": "roles", "RoleBinding": "rolebindings", "NetworkPolicy": "networkpolicies"}


def generated(number: int) -> dict:
    """No two are alike, and they leave out what the server fills in, as written manifests do."""
    app = f"app-{number // 3}"
    metadata = {"name": app, "namespace": f"team-{number // 3 % NAMESPACES}", "labels": {"app": app}}
    if number % 3 == 0:
        rules = [
            {"apiGroups": [""], "resources": ["pods", "services"], "verbs": ["get", "list", "watch"]},
            {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [app], "verbs": ["get"]},
        ]
        return {"apiVersion": f"{RBAC}/v1", "kind": "Role", "metadata": metadata, "rules": rules}
    if number % 3 == 1:
        subjects = [{"kind": "Group", "name": f"{app}-developers"}, {"kind": "ServiceAccount", "name": app}]
        body = {"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": app}, "subjects": subjects}
        return {"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding", "metadata": metadata, **body}
    ingress = [{"from": [{"podSelector": {"matchLabels": {"client-of": app}}}], "ports": [{"port": 8080}]}]
    spec = {"podSelector": {"matchLabels": {"app": app}}, "ingress": ingress}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}


def populate(plane, code: Path) -> None:
    """One file to a namespace. Objects are posted directly, which is many times faster than kubectl."""
    config = json.loads(plane.kubeconfig.read_text())
    server = config["clusters"][0]["cluster"]
    headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
    http = urllib3.PoolManager(maxsize=8, ca_certs=server["certificate-authority"], headers=headers)

    def post(path: str, body: dict) -> None:
        reply = http.request("POST", server["server"] + path, json=body)
        assert reply.status == 201, reply.data

    def fill(namespace: str, objects: list[dict]) -> None:
        post("/api/v1/namespaces", {"metadata": {"name": namespace}})
        (code / f"{namespace}.yaml").write_text(yaml.dump_all(objects, Dumper=yaml.CSafeDumper, sort_keys=False))
        for body in objects:
            applied = {
                "kubectl.kubernetes.io/last-applied-configuration": json.dumps(body, separators=(",", ":")) + "\n"
            }
            path = f"/apis/{body['apiVersion']}/namespaces/{namespace}/{PLURALS[body['kind']]}"
            post(path, body | {"metadata": body["metadata"] | {"annotations": applied}})

    grouped: dict[str, list[dict]] = {}
    for body in map(generated, range(OBJECTS)):
        grouped.setdefault(body["metadata"]["namespace"], []).append(body)
    code.mkdir()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(fill, grouped, grouped.values()))


def main(binaries: Path, folder: Path, with_diff: bool) -> int:
    compile_as_pip_does()
    os.environ["XDG_CACHE_HOME"] = str(folder / "own" / "cache")
    with control_plane(binaries, folder) as plane:
        populate(plane, folder / "code")
        cluster = {"name": "c", "kubeconfig": "kubeconfig", "declared": ["code"], "governs": list(PLURALS)}
        (folder / "cprec.yaml").write_text(json.dumps({"database": "own/history.db", "clusters": [cluster]}))
        kubectl = (binaries / "kubectl", "--kubeconfig", plane.kubeconfig, "--cache-dir", folder / "cache")
        check = (CPREC, "check", "--config", folder / "cprec.yaml")
        runs: dict[str, list[tuple[float, float]]] = {"kubectl get": [], "first check": [], "repeated check": []}
        for _ in range(ROUNDS):
            shutil.rmtree(folder / "own", ignore_errors=True)
            runs["kubectl get"].append(measure(*kubectl, "get", ",".join(PLURALS.values()), "-A", "-o", "json"))
            runs["first check"].append(measure(*check))
            runs["repeated check"].append(measure(*check))
        if with_diff:
            runs["kubectl diff"] = [measure(*kubectl, "diff", "-f", folder / "code", statuses=(0, 1))]
        plane.kubectl("delete", "networkpolicy", "-n", "team-7", "app-7")
        runs["check with one finding"] = [measure(*check, statuses=(1,))]
    seconds = {name: statistics.median(run[0] for run in results) for name, results in runs.items()}
    peak = {name: max(run[1] for run in results) for name, results in runs.items()}
    for name, results in runs.items():
        print(f"{name}: {seconds[name]:.2f} s, {peak[name]:.0f} MiB ({len(results)} runs)")
    targets = [
        ("repeated check / kubectl get", seconds["repeated check"] / seconds["kubectl get"], 0.6),
        ("first check / kubectl get", seconds["first check"] / seconds["kubectl get"], 2),
        ("MiB of a repeated check", peak["repeated check"], 150),
    ]
    if with_diff:
        targets.append(
            ("150 repeated checks / kubectl diff", 150 * seconds["repeated check"] / seconds["kubectl diff"], 1)
        )
    for name, value, limit in targets:
        print(f"{name}: {value:.2f}, at most {limit}: {'met' if value <= limit else 'MISSED'}")
    return int(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1]), Path(scratch), "--skip-diff" not in sys.argv))
