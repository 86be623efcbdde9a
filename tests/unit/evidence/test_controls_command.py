"""`cprec controls`, and the user's own controls."""

import csv
import io
import re

import pytest

from recorder.demo.replay import replay
from recorder.store import database
from schemas.controls.reading import read_controls
from schemas.errors import FileError
from tests.support.controls import Cluster
from tests.support.world import cprec

AUDIT = "cis-1.2.16"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("controls") / "demo.db"
    list(replay(path))
    return lambda *arguments: cprec("--db", path, "controls", *arguments)


def results(run, *arguments):
    return {row["id"]: row["result"] for row in run(*arguments, "--format", "json").json}


def test_in_the_demo_audit_logging_holds_while_hardened_and_is_breached_from_the_upgrade_on(demo):
    rows = demo("demo", AUDIT, "--from", "hardened", "--format", "json").json
    assert [(row["result"], row["subjects"]) for row in rows] == [("held", []), ("breached", ["kube-apiserver/cp1"])]
    assert rows[1]["seconds"] > 60
    assert results(demo, "demo", AUDIT, "--at", "hardened") == {AUDIT: "held"}
    assert results(demo, "demo", AUDIT) == {AUDIT: "breached"}


def test_the_roles_that_kubernetes_and_kubeadm_made_breach_nothing(demo):
    found = results(demo, "demo", "cis-5.1.*")
    assert "breached" not in found.values()
    assert found["cis-5.1.1"] == found["cis-5.1.3"] == "held"


def test_long_after_the_last_snapshot_nothing_holds(demo):
    assert "held" not in results(demo, "demo", "--at", "2199-01-01").values()


def test_the_table_gives_causes_and_counts_what_it_leaves_out(demo):
    text = " ".join(demo("simulated-eks").out.split())
    assert "endpointPublicAccess is true, and should be false (eks/cluster)" in text
    assert "66 hidden" in text
    assert "cis-1.2.1 " not in text
    text = " ".join(demo("demo", AUDIT, "--to", "upgraded").out.split())
    assert re.search(r"held for \d+[sm], breached for \d+[sm]", text)


def test_results_can_be_narrowed_by_result_and_by_requirement(demo):
    done = demo("demo", "--result", "breached,manual", "--framework", "nist-800-53:au-12", "--format", "csv")
    rows = {row["id"]: row["result"] for row in csv.DictReader(io.StringIO(done.out))}
    breached = dict.fromkeys((AUDIT, "cis-1.2.17", "cis-1.2.18", "cis-1.2.19", "cis-3.2.1"), "breached")
    assert rows == breached | {"cis-3.2.2": "manual", "cis-4.2.8": "manual"}
    assert "no certification" in done.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--at", "@1", "--from", "@1"], "one or the other"),
        (["--from", "@3", "--to", "@1"], "Swap them"),
        (["--result", "breach"], "Did you mean 'breached'"),
        (["--framework", "soc"], "Did you mean 'soc2'"),
        (["--framework", "soc2:CC9"], "CC6.1, CC7.1"),
        (["cis-1.2.99"], "no control is called"),
    ],
)
def test_a_mistaken_question_is_explained(demo, arguments, said):
    done = demo("demo", *arguments)
    assert done.status == 2
    assert said in done.err


OWN = """\
controls:
  - id: own-timeout
    title: Requests end within five minutes
    subjects: kube-apiserver
    require: {setting: request-timeout, at_most: 5m}
"""


def test_a_users_control_is_decided_and_can_be_waived_by_its_name(world):
    (world.folder / "own.yaml").write_text(OWN)
    (world.folder / "waivers.yaml").write_text(
        "waivers: [{setting: 'control:own-timeout', value: null, reason: Big lists, owner: ann, until: 2199-01-01}]"
    )
    world.settings["controls"] = ["own.yaml"]
    for timeout in ("300s", "10m"):
        world.flags({"request-timeout": timeout})
        world.run("snapshot")
    assert world.data("controls", "prod", "own-*", "--at", "@1")[0]["result"] == "held"
    [row] = world.data("controls", "prod", "own-*")
    assert (row["result"], row["waiver"]["owner"]) == ("breached", "ann")
    (world.folder / "own.yaml").write_text(OWN.replace("own-timeout", "CIS-1.2.1"))
    assert "own.yaml:2: the id 'CIS-1.2.1' is that of a shipped control" in world.run("controls", "prod").err


def test_what_was_redacted_or_pruned_is_unobserved(world):
    def results_since_2020():
        return [row["result"] for row in world.data("controls", "prod", "cis-1.2.15", "--from", "2020-01-01")]

    for path in ("/leaked-path-1234", "/other", "/other"):
        world.flags(flags := {"profiling": "false", "cert-dir": path})
        world.in_configmap(flags)
        world.run("snapshot")
    assert results_since_2020() == ["unobserved", "held"]
    (world.folder / "leak").write_text("/leaked-path-1234")
    assert world.run("redact", "--text-from", world.folder / "leak", "--reason", "Leak").status == 0
    assert results_since_2020() == ["unobserved", "unobserved", "held"]
    assert world.run("prune", "--before", "@3").status == 0
    rows = world.data("controls", "prod", "cis-1.2.15", "--from", "2020-01-01")
    assert [(row["result"], "pruned" in row["detail"]) for row in rows] == [("unobserved", True), ("held", False)]


@pytest.mark.parametrize(
    ("rule", "result"),
    [
        ("subjects: kube-apiserver, require: {setting: --request-timeout, equals: 60s}", "held"),
        ("subjects: kube-apiserver, require: {setting: request-timeout, at_least: 30s, at_most: 45s}", "breached"),
        ("subjects: kube-apiserver, require: {setting: request-timeout, at_least: 30}", "unobserved"),
        ("subjects: kube-apiserver, require: {setting: token-auth-fil, set: false}", "unobserved"),
        ("subjects: kube-apiserver, require: {setting: oidc-client-id, not_equals: x}", "unobserved"),
        ("subjects: kube-apiserver, require: {setting: authorization-mode, includes: 'Node,RBAC'}", "held"),
        ("subjects: kubelet, require: {setting: containerLogMaxSize, at_most: 1Gi}", "held"),
        ("subjects: kubelet, require: {setting: maxPods, at_most: 110}", "breached"),
        ("subjects: kubelet/cp*, require: {setting: maxPods, at_most: 110}", "held"),
        (
            "subjects: kubelet, when: {of: Node, setting: pool, equals: c}, require: {setting: maxPods, equals: '110'}",
            "held",
        ),
        ("subjects: Namespace, require: {setting: metadata.labels.team, matches: 'a*'}", "held"),
        ("subjects: NetworkPolicy/shop/deny, require: {setting: spec.ingress, set: false}", "not-applicable"),
        ("subjects: NetworkPolicy/shop/*, must_exist: true, require: {setting: spec.ingress, set: false}", "breached"),
        ("subjects: Deployment, require: {setting: spec.paused, set: false}", "unobserved"),
        ("subjects: gke/cluster, require: {setting: network, set: true}", "not-applicable"),
    ],
)
def test_the_rule_language(tmp_path, rule, result):
    (tmp_path / "own.yaml").write_text(f"controls: [{{id: own, title: Own, {rule}}}]")
    [(control, _)] = read_controls(tmp_path / "own.yaml")
    with database.writable(tmp_path / "history.db") as db, database.transaction(db):
        cluster = Cluster(db)
        cluster.settings["kube-apiserver/cp1"] = {"authorization-mode": ["Node", "RBAC"]}
        cluster.settings["kube-apiserver/cp1"]["oidc-client-id"] = f"hmac:{'0' * 8}:{'0' * 32}"
        cluster.settings |= {"kubelet/w1": {"maxPods": 250}, "Namespace/shop": {"metadata.labels.team": "apps"}}
        assert cluster.seen([control])["own"].result == result


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("at_most", "atmost", 5, "Did you mean 'at_most'"),
        ("5m}", "soon}", 5, "`at_most` takes a number"),
        (", at_most: 5m", "", 5, "says nothing about"),
        ("{setting: request-timeout, at_most: 5m}", "[]", 5, "at least one entry"),
        ("{setting: request-timeout, at_most: 5m}", "", 5, "`key: value` pairs"),
        ("require: {setting: request-timeout, at_most: 5m}", "files: {role: cni, mode: 0600}", 5, "in quotes"),
        ("require: {setting: request-timeout, at_most: 5m}", "query: wildcards", 4, "does not go with"),
        ("kube-apiserver", "apiserver", 4, "Did you mean 'kube-apiserver'"),
        ("kube-apiserver", "Kubelet", 4, "Did you mean 'kubelet'"),
        ("kube-apiserver", "gke/pool", 4, "Did you mean 'gke/nodepool'"),
        ("    subjects: kube-apiserver\n", "", 2, "has no `subjects`"),
        ("own-timeout", "=cmd()", 2, "needs an `id`"),
        ("    title", "    number: 2.10\n    title", 3, "in quotes"),
        ("    title", "    id: other\n    title", 3, "Keep one"),
        ("    title", "    manual: Ask\n    title", 2, "exactly one of"),
        ("    title", "    mappings: {soc: [CC6.1]}\n    title", 3, "Did you mean 'soc2'"),
        ("controls:", "mappings: soc2\ncontrols:", 1, "`key: value` pairs"),
        ("controls:", "rules:", 1, "unknown key 'rules'"),
    ],
)
def test_a_mistake_in_a_file_is_refused_with_its_line(tmp_path, old, new, line, said):
    (tmp_path / "own.yaml").write_text(OWN.replace(old, new))
    with pytest.raises(FileError) as caught:
        read_controls(tmp_path / "own.yaml")
    assert caught.value.line == line
    assert said in caught.value.problem
