"""Audit logs in a snapshot: their coverage, the stored writes, `out-of-band`, and upkeep."""

import sqlite3
import subprocess

import pytest

from collectors.ssh.session import Completed
from recorder.clock import wall_clock
from recorder.recording import COMPARING, Recorder
from recorder.setup import find_setup
from recorder.store import database, writes
from tests.support.auditlog import append, line, switch_on
from tests.support.cli import named, only
from tests.support.installed import Installed
from tests.support.probe import Probe, file
from tests.support.sshd import serve
from tests.support.world import pod_host

VIEW, BINDING = "ClusterRole/view", "ClusterRoleBinding/backdoor"
SOURCE = "audit:file:audit.log"


@pytest.fixture
def log(world):
    switch_on(world)
    world.cluster |= {"audit": {"files": ["audit.log"]}, "trusted_actors": ["ci-*", "group:platform"]}
    append(path := world.folder / "audit.log", line("founder", "create", VIEW, at=wall_clock() - 1000))
    return path


def kept(world, pattern=None):
    with database.readable(world.database) as db:
        return [(write.actor, write.verb, write.subject) for write, _ in writes.between(db, 1, 0, 2**62, pattern)]


def entries(world):
    with database.readable(world.database) as db:
        return db.execute("SELECT count(*) FROM chain").fetchone()[0]


def test_a_write_by_anyone_who_is_not_trusted_is_a_finding_until_it_is_acknowledged(world, log):
    assert named(world.check()) == set()  # the backlog raises none
    controller = "system:serviceaccount:kube-system:clusterrole-aggregation-controller"
    append(
        log,
        line("ci-deploy", "patch", VIEW, impersonatedUser={"username": "mallory"}),
        line("erin", "patch", VIEW, groups=["platform"]),
        line(controller, "patch", VIEW),
        line("system:apiserver", "update", VIEW),
        line("mallory", "create", BINDING, impersonatedUser={"username": "system:apiserver", "groups": ["platform"]}),
        line("trudy", "delete", BINDING),
        line("system:node:w1", "patch", "Role/shop/a"),
        line("system:serviceaccount:kube-system:mine", "patch", "Role/shop/b"),
    )
    findings = world.check()
    assert named(findings) == {("out-of-band", subject, None) for subject in (BINDING, "Role/shop/a", "Role/shop/b")}
    found = only(findings, subject=BINDING)
    assert found["value"] == ["mallory", "trudy"] and found["message"].startswith("trudy deleted it at 2")
    assert kept(world, "ClusterRoleBinding") == [("mallory", "create", BINDING), ("trudy", "delete", BINDING)]
    assert f"cprec ack {found['id']}" in world.data("fix", found["id"])["codify"]["summary"]

    before = entries(world)
    assert only(world.check(), subject=BINDING)["first_seen"] == found["first_seen"]
    assert entries(world) == before + 1

    assert (
        world.run("ack", *(row["id"] for row in findings if row["kind"] == "out-of-band"), "--reason", "ok").status == 0
    )
    log.with_name("copy.log").write_bytes(log.read_bytes())
    world.cluster["audit"]["files"].append("copy.log")
    assert named(world.check()) == set()
    assert len(kept(world)) == 9

    append(log, line("mallory", "create", BINDING))
    world.cluster["severities"] = [{"kind": "out-of-band", "subject": "ClusterRoleBinding/*", "severity": "critical"}]
    again = only(world.check())
    assert (again["id"], again["value"], again["severity"]) == (found["id"], ["mallory"], "critical")


def test_reusing_an_audit_id_hides_nothing(world, log):
    world.run("snapshot")
    append(log, line("ci-1", "patch", VIEW, auditID="a"), line("mallory", "patch", VIEW, auditID="a"))
    assert only(world.check())["value"] == ["mallory"]


def test_a_log_that_cannot_be_read_is_blind_and_loses_nothing(world, log):
    world.run("snapshot")
    append(log, b"junk\n", line("mallory", "patch", VIEW))
    away = log.rename(log.with_name("away"))
    assert named(world.check()) == {("blind", SOURCE, None)}
    away.rename(log)
    assert named(world.check("--no-record")) == {("out-of-band", VIEW, None)}
    result = world.data("check")
    assert named(result["findings"]) == {("out-of-band", VIEW, None)}
    (row,) = (row for row in result["coverage"] if row["source"] == SOURCE)
    assert (row["outcome"], row["detail"]) == ("ok", "Skipped 1 malformed line.")


def test_the_log_of_a_refused_cluster_is_not_read_and_its_backlog_raises_nothing(world, log):
    world.run("snapshot")
    world.api.uid = "another-cluster"
    append(log, line("installer", "create", BINDING))
    assert world.coverage()[SOURCE]["detail"] == "not tried, because api:identity failed."
    assert len(kept(world)) == 1
    assert world.run("cluster", "confirm", "prod").status == 0
    assert named(world.check()) == set()
    assert len(kept(world)) == 2


def test_a_pruned_write_goes_and_is_never_raised_again(world, log):
    world.run("snapshot")
    append(log, line("mallory", "patch", VIEW))
    world.run("ack", only(world.check())["id"], "--reason", "seen")
    append(log, line("ci-1", "patch", VIEW))
    world.run("snapshot")
    assert world.run("prune", "prod", "--before", "@3").status == 0
    assert kept(world) == [("ci-1", "patch", VIEW)]
    assert b"mallory" not in world.database.read_bytes()
    with sqlite3.connect(world.database) as db:
        db.execute("DELETE FROM cursors")
    assert named(world.check()) == set()
    assert kept(world) == [("ci-1", "patch", VIEW)]
    assert world.run("verify").status == 0


def test_a_redacted_write_keeps_its_outline_and_verify_notices_an_edited_name(world, log):
    append(log, line("ci-1", "patch", VIEW, userAgent="tool/hunter2-hunter2"))
    world.run("snapshot")
    (secret := world.folder / "secret").write_text("hunter2-hunter2")
    assert world.run("redact", "--text-from", secret, "--reason", "a leak").status == 0
    assert b"hunter2" not in world.database.read_bytes()
    with sqlite3.connect(world.database) as db:
        db.execute("DELETE FROM cursors")
    world.run("snapshot")
    assert kept(world) == [("founder", "create", VIEW), ("(redacted)", "patch", VIEW)]
    assert world.run("verify").status == 0
    with sqlite3.connect(world.database) as db:
        db.execute("UPDATE writes SET actor = 'alice' WHERE actor = 'founder'")
    assert "the index writes differs" in "".join(vars(world.run("verify"))[key] for key in ("out", "err"))


def test_a_log_is_read_over_ssh_from_the_hosts_that_run_an_api_server(make_world):
    world, asked = make_world(control_plane=("cp1", "cp2")), []

    def host(name, probe):
        def answer(command, stdin):
            if b"cprec-audit" not in stdin:
                return probe.output()
            asked.append(name)
            done = subprocess.run(["sh", "-c", command], input=stdin, capture_output=True, timeout=60)
            return Completed(done.returncode, done.stdout, done.stderr)

        return serve(world.folder, answer, names=[name])

    switch_on(world)
    world.flags({"audit-policy-file": "/etc/audit.yaml", "audit-log-path": "/var/log/audit.log"}, node="cp2")
    append(log := world.folder / "audit.log", line("alice", "patch", VIEW))
    pods = {name: Probe(name).static_pod("kube-apiserver", *world.arguments(node=name)) for name in ("cp1", "cp2")}
    with host("cp1", pods["cp1"]) as server, host("cp2", pods["cp2"]), host("w1", Probe("w1")):
        world.cluster |= {"ssh": {"config": str(server.config), "hosts": ["cp1", "w1"]}, "audit": {"ssh": [str(log)]}}
        coverage = world.coverage()
        assert coverage[f"audit:ssh:cp1:{log}"]["outcome"] == "ok"
        assert "API servers on cp2 are not read" in coverage["audit:ssh"]["detail"]
        world.cluster["ssh"]["hosts"].append("cp2")
        append(log, line("bob", "patch", VIEW))
        assert {row["outcome"] for source, row in world.coverage().items() if source.startswith("audit")} == {"ok"}
    assert sorted(asked) == ["cp1", "cp1", "cp2"]
    assert kept(world) == [("alice", "patch", VIEW), ("bob", "patch", VIEW)]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"trusted_actors": ["ci"]}, "does nothing without a log"),
        ({"audit": {"cloudtrail": True}}, "is a log of EKS"),
        ({"audit": {"ssh": ["/var/log/audit.log"]}}, "needs the cluster's `ssh` block"),
        ({"audit": {"ssh": ["audit.log"]}, "ssh": {}}, "not an absolute path"),
        ({"audit": {"files": ["audit*.log"]}}, "its rotations are found"),
    ],
)
def test_a_config_that_could_not_work_is_refused_with_its_line(world, keys, said):
    world.cluster |= keys
    result = world.run("snapshot")
    assert result.status == 2 and "cprec.yaml:" in result.err and said in " ".join(result.err.split())


def test_reading_logs_is_a_step_of_its_own_so_that_the_daemon_can_set_a_hung_one_aside(world, log):
    world.run("snapshot")
    setup, steps = find_setup(world.config, None), []
    Recorder(setup).record(setup.config.clusters[0], None, steps.append)
    assert steps[-2:] == ["reading the audit logs", COMPARING]


@pytest.mark.parametrize("flag", ["audit-policy-file", "audit-log-path"])
def test_a_log_that_the_api_server_writes_nothing_to_is_no_all_clear(world, log, flag):
    assert world.coverage()[SOURCE]["outcome"] == "ok"
    world.flags({flag: None})
    assert f"kube-apiserver/cp1 writes no event without --{flag}" in only(world.check(), kind="blind")["message"]
    assert world.run("doctor").status == 3


RBAC, ALL = [{"group": "rbac.authorization.k8s.io"}], {"level": "Metadata"}


def with_policy(world, policy, started=100):
    files = [file("config", "/etc/kubernetes/audit.yaml", policy)]
    world.host(pod_host().static_pod("kube-apiserver", *world.arguments(), files=files, started=started))


@pytest.mark.parametrize(
    ("policy", "left_out"),
    [
        ({"rules": [{"level": "None"}]}, "APIService, ClusterRole, "),
        ({"rules": [ALL], "omitStages": ["ResponseComplete"]}, "APIService, ClusterRole, "),
        ({"rules": [ALL | {"userGroups": ["developers"]}]}, "APIService, ClusterRole, "),
        ({"rules": [ALL | {"resources": RBAC}]}, "APIService, FlowSchema, "),
        (
            {"rules": [{"level": "None", "verbs": ["patch"], "resources": RBAC, "namespaces": [""]}, ALL]},
            "ClusterRole, ClusterRoleBinding. ",
        ),
    ],
)
def test_a_log_whose_policy_leaves_writes_out_is_no_all_clear_until_it_is_mended(world, log, policy, left_out):
    with_policy(world, policy)
    found = world.coverage()[SOURCE]
    assert found["outcome"] == "partial"
    assert f"kube-apiserver/cp1 leaves out writes to {left_out}" in found["detail"]
    with_policy(world, {"rules": [ALL]}, started=200)
    assert world.coverage()[SOURCE]["outcome"] == "ok"


@pytest.mark.parametrize(
    "rules",
    [
        [ALL | {"userGroups": ["system:authenticated"]}],
        [{"level": "None", "verbs": ["get", "list", "watch"]}, ALL | {"omitStages": ["RequestReceived"]}],
        [{"level": "None", "users": ["system:kube-proxy"]}, {"level": "None", "nonResourceURLs": ["/healthz*"]}, ALL],
        [{"level": "None", "resources": [{"group": "", "resources": ["events", "configmaps"]}]}, ALL],
    ],
)
def test_a_policy_that_only_leaves_out_noise_is_not_doubted(world, log, rules):
    with_policy(world, {"rules": rules, "omitStages": ["RequestReceived"]})
    assert world.coverage()[SOURCE]["outcome"] == "ok"
    assert world.shown("kube-apiserver/cp1")["audit-policy-file.rules"]["value"] == rules


def test_the_fix_for_a_policy_names_the_missing_verb_and_a_policy_that_is_not_seen_now_is_said_to_be_old(world, log):
    with_policy(world, {"rules": [ALL | {"verbs": ["create", "update", "patch", "delete"]}]})
    told = " ".join(world.run("fix", only(world.check(), subject=SOURCE)["id"]).out.split())
    assert "Log deletecollection at Metadata" in told and "restart it" in told and "as last seen" not in told
    world.cut_off("cp1")
    assert "kube-apiserver/cp1, as last seen, leaves out" in world.coverage()[SOURCE]["detail"]


def test_a_policy_that_stops_logging_outcomes_is_a_risky_change(world, log):
    with_policy(world, {"rules": [ALL]})
    world.check()
    with_policy(world, {"rules": [ALL], "omitStages": ["RequestReceived"]}, started=200)
    assert named(world.check(), "risky-change") == set()
    with_policy(world, {"rules": [ALL], "omitStages": ["RequestReceived", "ResponseComplete"]}, started=300)
    assert named(world.check(), "risky-change") == {("kube-apiserver/cp1", "audit-policy-file.omitStages")}


def test_a_log_that_a_webhook_feeds_is_not_doubted(world, log):
    world.flags({"audit-log-path": None, "audit-webhook-config-file": "/etc/kubernetes/hook.yaml"})
    assert world.coverage()[SOURCE]["outcome"] == "ok"


def test_a_log_of_an_api_server_whose_flags_are_not_seen_is_not_doubted(world, log):
    Installed(world, "k3s")
    assert world.coverage()[SOURCE]["outcome"] == "ok"


def test_doctor_tries_the_logs_and_leaves_their_writes_for_the_next_snapshot(world, log):
    world.check()
    append(log, line("mallory", "create", BINDING))
    assert {row["check"]: row["result"] for row in world.data("doctor")}[SOURCE] == "ok"
    assert named(world.check(), "out-of-band") == {(BINDING, None)}
    log.unlink()
    assert world.run("doctor").status == 3


def test_a_misspelt_actor_is_not_taken_for_one_who_did_nothing(world, log):
    world.check()
    append(log, line("mallory", "create", BINDING))
    world.check()
    assert "nothing here is attributed" not in world.run("timeline", "--actor", "mallory").err
    for command in (("timeline",), ("history", "prod", "kubelet")):
        assert "nothing here is attributed to 'malory'" in world.run(*command, "--actor", "malory").err
