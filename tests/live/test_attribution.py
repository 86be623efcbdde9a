"""Two users change RBAC on a real API server, whose audit log rotates meanwhile."""

import json

from recorder.store import database
from tests.live.test_objects import Recorder
from tests.support.cli import named
from tests.support.controlplane import control_plane

RBAC = {"group": "rbac.authorization.k8s.io"}
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "RequestResponse", "resources": [RBAC]}, {"level": "Metadata"}],
}


def test_each_change_gets_the_right_name_and_a_short_lived_binding_is_kept(binaries, tmp_path):
    (policy := tmp_path / "policy.json").write_text(json.dumps(POLICY))
    log = tmp_path / "logs" / "audit.log"
    flags = [
        f"--audit-policy-file={policy}",
        f"--audit-log-path={log}",
        "--audit-log-maxsize=1",
        "--audit-log-compress",
    ]
    with control_plane(
        binaries, tmp_path, users=dict.fromkeys(("alice", "bob"), "system:masters"), flags=flags
    ) as plane:
        recorder = Recorder(tmp_path / "recorder", plane)
        config = json.loads(recorder.config.read_text())
        config["clusters"][0] |= {"audit": {"files": [str(log)]}, "trusted_actors": ["alice"]}
        recorder.config.write_text(json.dumps(config))

        def run(user, command):
            plane.kubectl("--context", user, *command.split())

        def rotate():
            """Each of these lists is logged with its body."""
            before = {path.name.removesuffix(".gz") for path in log.parent.iterdir()}
            while {path.name.removesuffix(".gz") for path in log.parent.iterdir()} == before:
                run("admin", "get clusterroles,clusterrolebindings -o name")

        run("admin", "create clusterrole shared --verb=get --resource=pods")
        run("admin", "create clusterrole doomed --verb=get --resource=pods")
        assert named(recorder.check(), "out-of-band") == set()
        run("alice", "create clusterrolebinding readers --clusterrole=view --user=carol")
        run("bob", "label clusterrole shared team=b")
        rotate()
        run("bob", "create clusterrolebinding backdoor --clusterrole=cluster-admin --user=bob")
        run("bob", "delete clusterrolebinding backdoor")
        run("bob", "delete clusterrolebinding readers --dry-run=server")
        run("bob", "label clusterrolebinding readers a=b --dry-run=server")
        rotate()
        run("alice", "delete clusterrole doomed --as=bob --as-group=system:masters")
        result = recorder.data("check")
        first = recorder.data("diff", "prod")
        run("alice", "label clusterrole shared team=a --overwrite")
        recorder.run("snapshot")

    assert {row["subject"]: row["actor"] for row in first} == {
        "ClusterRoleBinding/readers": "alice",
        "ClusterRole/shared": "bob",
        "ClusterRole/doomed": "alice",
    }
    assert [(row["subject"], row["actor"]) for row in recorder.data("diff", "prod")] == [
        ("ClusterRole/shared", "alice")
    ]
    assert named(result["findings"], "out-of-band") == {
        ("ClusterRole/shared", None),
        ("ClusterRoleBinding/backdoor", None),
    }
    assert [(row["outcome"], row["detail"]) for row in result["coverage"] if "audit" in row["source"]] == [("ok", None)]
    query = "SELECT verb, actor FROM writes WHERE subject = 'ClusterRoleBinding/backdoor' ORDER BY at"
    with database.readable(tmp_path / "recorder" / "history.db") as db:
        assert db.execute(query).fetchall() == [("create", "bob"), ("delete", "bob")]
    assert recorder.run("verify").status == 0
