"""`show --format yaml`, held against a real API server."""

import json

from tests.support import past
from tests.support.controlplane import control_plane
from tests.support.world import cprec

OBJECTS = [
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"on": "yes", "n": "1e3"}}},
    past.role("reader", "pods", "secrets", namespace="shop"),
    past.binding("readers", "no", "reader", "shop"),
    {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "deny", "namespace": "shop", "annotations": {"note": "two\nlines"}},
        "spec": {"podSelector": {}, "egress": [{}]},
    },
]


def test_kubectl_takes_every_object_and_puts_back_what_was_deleted(binaries, tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    with control_plane(binaries, tmp_path) as plane:
        config = tmp_path / "cprec.yaml"
        cluster = {"name": "prod", "kubeconfig": str(plane.kubeconfig), "kubelet_config": "off"}
        config.write_text(json.dumps({"database": "history.db", "clusters": [cluster]}))

        def run(*arguments):
            return cprec("--config", config, *arguments)

        def changed():
            run("snapshot")
            rows = run("diff", "prod", "--from", "before", "--format", "json").json
            return {row["subject"] for row in rows if "/shop" in row["subject"]}

        plane.kubectl("create", "-f", "-", stdin="\n".join(map(json.dumps, OBJECTS)))
        run("snapshot", "--tag", "before")
        everything = run("show", "prod", "--format", "yaml").out
        accepted = plane.kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", stdin=everything)
        assert len(accepted.splitlines()) == everything.count("\nkind: ") > 150

        plane.kubectl("delete", "role,rolebinding,networkpolicy", "--all", "-n", "shop")
        assert len(changed()) == 3
        plane.kubectl(
            "apply", "-f", "-", stdin=run("show", "prod", "*/shop*", "--at", "before", "--format", "yaml").out
        )
        assert changed() == set()
