"""Findings on Kubernetes objects: when they open, what stands in for what, and how they end."""

import copy

import pytest
import yaml

from recorder.recording import Recorder
from recorder.setup import find_setup
from tests.support.apiserver import status
from tests.support.cli import named, only

RBAC = "rbac.authorization.k8s.io"
PODS = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
SECRETS = PODS | {"resources": ["secrets"]}
READER, GLASS, DENY = "Role/shop/reader", "ClusterRoleBinding/break-glass", "NetworkPolicy/shop/deny"


def body(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def binding(name, role, who, namespace=None, role_kind="ClusterRole"):
    kind = "RoleBinding" if namespace else "ClusterRoleBinding"
    subjects = [{"apiGroup": RBAC, "kind": "Group", "name": group} for group in who]
    reference = {"apiGroup": RBAC, "kind": role_kind, "name": role}
    return body(f"{RBAC}/v1", kind, name, namespace, roleRef=reference, subjects=subjects)


ROLE = body(f"{RBAC}/v1", "Role", "reader", "shop", rules=[PODS])
READERS = binding("readers", "reader", ["dev"], "shop", "Role")
POLICY = body(
    "networking.k8s.io/v1", "NetworkPolicy", "deny", "shop", spec={"podSelector": {}, "policyTypes": ["Ingress"]}
)
ROOT = body(f"{RBAC}/v1", "ClusterRole", "root", rules=[{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])
BREAK_GLASS = binding("break-glass", "root", ["oncall"])


@pytest.fixture
def shop(world):
    for each in (body("v1", "Namespace", "shop"), ROLE, READERS, POLICY, ROOT):
        world.api.apply(each)
    return world


def declare(world, **files):
    (world.folder / "code").mkdir(exist_ok=True)
    for name, objects in files.items():
        (world.folder / "code" / f"{name}.yaml").write_text(yaml.safe_dump_all(copy.deepcopy(objects), sort_keys=False))
    world.cluster["declared"] = ["code"]


def test_an_added_rule_is_drift_told_as_access_gained(shop):
    declare(shop, access=[ROLE, READERS])
    assert shop.check() == []
    shop.api.objects[READER]["rules"].append(SECRETS)
    finding = only(shop.check())
    assert finding.items() >= {"kind": "drift", "subject": READER, "setting": "rules", "severity": "high"}.items()
    assert (finding["value"], finding["declared"], finding["declared_at"]) == (
        [PODS, SECRETS],
        [PODS],
        "code/access.yaml:6",
    )
    assert "dev can now get secrets in shop" in finding["message"]
    assert "dev can now get secrets in shop" in shop.data("diff", "prod")[0]["effect"]
    assert shop.shown(READER, "--view", "declared")["rules"]["value"] == [PODS]


def test_a_change_of_order_is_recorded_but_is_no_change(shop):
    shop.api.objects[READER]["rules"] = [PODS, SECRETS]
    shop.check()
    shop.api.objects[READER]["rules"].reverse()
    assert shop.check() == []
    assert shop.changes() == {}
    assert shop.shown(READER)["rules"]["value"] == [SECRETS, PODS]


def test_a_list_that_fails_is_no_deletion_and_resolves_nothing(shop):
    declare(shop, all=[ROLE | {"rules": [SECRETS]}, POLICY])
    shop.check()
    shop.api.faults = {"/apis/*/v1/roles": status(403), "/apis/*/v1/networkpolicies": status(403)}
    shop.api.objects[READER]["rules"] = [SECRETS]
    shop.api.delete(DENY)
    blind = {("blind", "api:roles", None), ("blind", "api:networkpolicies", None)}
    assert named(shop.check()) == {("drift", READER, "rules")} | blind
    shop.api.faults = {"*": status(401)}
    assert named(shop.check(), "drift") == {(READER, "rules")}
    assert shop.changes() == {}
    shop.api.faults = {}
    assert named(shop.check()) == {("drift", DENY, None)}


def test_an_object_whose_kind_was_never_listed_is_not_missing(shop):
    declare(shop, all=[POLICY])
    shop.api.faults["/apis/*/v1/networkpolicies"] = status(403)
    assert named(shop.check()) == {("blind", "api:networkpolicies", None)}


def test_undeclared_objects_count_only_in_the_kinds_that_are_governed(shop):
    declare(shop, all=[ROLE])
    shop.api.apply(BREAK_GLASS)
    assert shop.check() == []
    shop.cluster["governs"] = ["ClusterRoleBinding"]
    assert only(shop.check()).items() >= {"kind": "undeclared", "subject": GLASS, "severity": "critical"}.items()
    declare(shop, more=[BREAK_GLASS])
    assert shop.check() == []


def test_a_new_undeclared_binding_is_one_finding_however_it_then_changes(shop):
    shop.cluster["governs"] = ["ClusterRoleBinding"]
    declare(shop, all=[ROLE])
    shop.check()
    shop.api.apply(BREAK_GLASS)
    assert named(shop.check()) == {("undeclared", GLASS, None)}
    shop.api.apply(binding("break-glass", "root", ["oncall", "interns"]))
    assert named(shop.check()) == {("undeclared", GLASS, None)}
    shop.api.delete(GLASS)
    assert shop.check() == []


@pytest.mark.parametrize("read_before", [True, False])
def test_what_a_broken_file_declared_does_not_turn_undeclared_and_the_rest_is_compared(shop, read_before):
    shop.cluster["governs"] = ["NetworkPolicy"]
    declare(shop, access=[ROLE], network=[POLICY])
    if read_before:
        shop.check()
    with (shop.folder / "code/network.yaml").open("a") as file:
        file.write("  - [\n")
    shop.api.objects[READER]["rules"].append(SECRETS)
    found = shop.check()
    assert named(found) == {("drift", READER, "rules"), ("blind", "declared:code", None)}
    assert "code/network.yaml:10" in only(found, kind="blind")["message"]


def test_what_a_file_that_was_never_read_declares_is_not_undeclared_when_another_breaks_too(shop):
    shop.cluster["governs"] = ["NetworkPolicy"]
    declare(shop, access=[ROLE], network=[POLICY])
    for name in ("network", "access"):
        with (shop.folder / f"code/{name}.yaml").open("a") as file:
            file.write("  - [\n")
        assert named(shop.check()) == {("blind", "declared:code", None)}


def test_a_file_that_was_emptied_by_accident_resolves_nothing(shop):
    declare(shop, access=[ROLE | {"rules": [SECRETS]}], network=[POLICY])
    shop.check()
    (shop.folder / "code/access.yaml").write_text("")
    assert named(shop.check()) == {("drift", READER, "rules"), ("blind", "declared:code", None)}


def test_two_files_that_declare_one_object_differently_are_one_conflict(shop):
    declare(shop, a=[ROLE], b=[ROLE | {"rules": [PODS, PODS]}])
    assert shop.check() == []
    declare(shop, b=[ROLE | {"rules": [SECRETS]}])
    finding = only(shop.check())
    assert (finding["kind"], finding["declared_at"]) == ("conflict", "code/a.yaml:6") and "code/b.yaml:6" in finding[
        "message"
    ]
    shop.api.objects[READER]["rules"] = [PODS, SECRETS]
    assert named(shop.check()) == {("conflict", READER, "rules"), ("drift", READER, "rules")}


def test_with_no_code_a_dangerous_change_is_risky_until_it_is_undone(shop):
    shop.check()
    shop.api.apply(BREAK_GLASS)
    shop.api.delete(DENY)
    shop.api.objects[READER]["rules"].append(SECRETS)
    risky = {("risky-change", GLASS, None), ("risky-change", DENY, None), ("risky-change", READER, "rules")}
    for _ in range(2):
        assert named(shop.check()) == risky
    shop.api.delete(GLASS)
    shop.api.apply(POLICY)
    shop.api.apply(ROLE)
    assert shop.check() == []


def test_a_risky_change_ends_when_it_is_declared_or_acknowledged(shop):
    shop.check()
    shop.api.apply(BREAK_GLASS)
    shop.api.delete(DENY)
    shop.run("ack", only(shop.check(), subject=DENY)["id"], "--reason", "moved to Cilium")
    declare(shop, all=[BREAK_GLASS])
    assert shop.check() == []


def test_a_change_made_while_blind_is_seen_afterwards_but_a_first_sight_is_no_change(shop):
    shop.api.apply(BREAK_GLASS)
    shop.api.faults["/apis/*/v1/clusterrolebindings"] = status(403)
    shop.check()
    shop.api.faults.clear()
    assert shop.check() == []
    shop.api.faults["*"] = status(401)
    shop.check()
    shop.api.apply(binding("another", "root", ["interns"]))
    shop.api.faults.clear()
    assert named(shop.check()) == {("risky-change", "ClusterRoleBinding/another", None)}


def test_what_goes_with_its_namespace_or_with_its_code_is_not_risky(shop):
    other = shop.api.apply(POLICY | {"metadata": {"name": "deny", "namespace": "old"}})
    shop.api.apply(body("v1", "Namespace", "old"))
    declare(shop, all=[ROLE, POLICY])
    shop.check()
    declare(shop, all=[ROLE])
    shop.check()
    for subject in (DENY, other):
        shop.api.delete(subject)
    shop.api.objects["Namespace/old"]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert shop.check() == []
    shop.api.delete("Namespace/old")
    assert shop.check() == []


@pytest.mark.parametrize(
    ("namespaced", "subject"), [(True, "Policy.kyverno.io/default/x"), (False, "Policy.kyverno.io/x")]
)
def test_a_users_kind_is_compared_in_the_scope_that_the_cluster_gives_it(world, namespaced, subject):
    world.api.serve_kind("kyverno.io/v1", "Policy", "policies", namespaced)
    world.cluster["kinds"] = ["Policy.kyverno.io"]
    policy = body("kyverno.io/v1", "Policy", "x", spec={"validationFailureAction": "Enforce"})
    declare(world, all=[policy])
    world.api.apply(policy)
    assert world.check() == []
    world.api.objects[subject]["spec"]["validationFailureAction"] = "Audit"
    assert only(world.check()).items() >= {"subject": subject, "severity": "high"}.items()


def test_declared_objects_that_are_not_recorded_are_not_a_pass(shop):
    declare(shop, all=[ROLE | {"rules": [SECRETS]}])
    shop.check()
    shop.cluster["objects"] = False
    assert shop.run("check").status == 3
    assert shop.ended() == [("drift", "rules", "superseded")]


def test_secrets_in_the_configs_own_entries_are_not_recorded(shop):
    shop.cluster["declared"] = [
        {"command": ["true", "--password=hunter2"]},
        {"git": f"file://deploy:hunter2@{shop.folder}/none"},
        {"helm": "none", "set": {"password": "hunter2"}},
    ]
    result = shop.run("check")
    assert result.status == 3 and "hunter2" not in result.out + result.err
    assert b"declared:command:true" in shop.database.read_bytes() and b"hunter2" not in shop.database.read_bytes()


def cluster_role(name, rule):
    return body(f"{RBAC}/v1", "ClusterRole", name, rules=[rule])


ALL = ROOT["rules"][0]
OPERATOR, ITS_BINDING = cluster_role("op", ALL), binding("break-glass", "op", ["oncall"])


@pytest.mark.parametrize(
    ("by_hand", "code_before", "code_after", "subject"),
    [
        (ITS_BINDING, ROLE, OPERATOR, GLASS),
        (ITS_BINDING, cluster_role("op", PODS), OPERATOR, GLASS),
        (OPERATOR, ROLE, ITS_BINDING, "ClusterRole/op"),
    ],
)
def test_a_hand_made_half_of_a_grant_is_risky_once_code_supplies_the_other(
    shop, by_hand, code_before, code_after, subject
):
    for each in (by_hand, code_before):
        shop.api.apply(each)
    declare(shop, all=[code_before])
    assert shop.check() == []
    shop.api.apply(code_after)
    declare(shop, all=[code_after])
    for _ in range(2):
        assert (
            only(shop.check()).items() >= {"kind": "risky-change", "subject": subject, "severity": "critical"}.items()
        )


def test_a_risky_binding_does_not_resolve_because_its_role_is_away_for_a_while(shop):
    shop.check()
    shop.api.apply(BREAK_GLASS)
    shop.check()
    shop.api.delete("ClusterRole/root")
    assert only(shop.check())["severity"] == "low"
    shop.api.apply(ROOT)
    assert only(shop.check(), subject=GLASS).items() >= {"severity": "critical", "episode": 1}.items()


@pytest.mark.parametrize("name", ["default", "kube-system"])
def test_pod_security_taken_off_a_built_in_namespace_is_risky(world, name):
    subject = world.api.apply(body("v1", "Namespace", name))
    world.api.objects[subject]["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    world.check()
    del world.api.objects[subject]["metadata"]["labels"]
    assert only(world.check()).items() >= {"kind": "risky-change", "severity": "high"}.items()


def test_code_that_has_no_opinion_does_not_vouch_for_a_change_and_says_so(shop):
    declare(shop, all=[binding("break-glass", "root", ["${GROUP}"])])
    shop.check()
    shop.api.apply(binding("break-glass", "root", ["system:unauthenticated"]))
    assert GLASS in shop.coverage()["note:no-opinion"]["detail"]
    assert named(shop.data("findings")) == {("risky-change", GLASS, None)}


@pytest.mark.parametrize("how", ["file removed", "value unknown", "no longer governed"])
def test_a_finding_that_ends_with_nothing_put_right_is_not_called_resolved(shop, how):
    governed = how == "no longer governed"
    declare(shop, access=[ROLE if governed else ROLE | {"rules": [SECRETS]}], more=[READERS])
    shop.cluster["governs"] = ["NetworkPolicy"] if governed else []
    finding = only(shop.check())
    shop.cluster["governs"] = []
    if how == "file removed":
        (shop.folder / "code/access.yaml").unlink()
    elif how == "value unknown":
        declare(shop, access=[ROLE | {"rules": [PODS | {"verbs": ["${VERB}"]}]}])
    assert shop.check() == []
    assert shop.ended() == [(finding["kind"], finding["setting"], "superseded")]


def test_a_waiver_on_a_binding_ends_when_its_role_grows(shop):
    shop.cluster["governs"] = ["ClusterRoleBinding"]
    for rule, open_before_waiving in ((SECRETS, 1), (SECRETS, 0), (ALL, 1)):
        declare(shop, all=[cluster_role("op", rule)])
        for each in (cluster_role("op", rule), ITS_BINDING):
            shop.api.apply(each)
        found = shop.check()
        assert len(found) == open_before_waiving
        for finding in found:
            assert shop.run("waive", finding["id"], "--reason", "r", "--owner", "o", "--until", "30d").status == 0


def test_an_object_that_code_dropped_long_ago_is_watched_like_any_other(shop):
    declare(shop, all=[ROLE, POLICY])
    shop.run("defaults")  # writes the config
    setup = find_setup(shop.config, None)
    Recorder(setup, clock=lambda: 0).record(setup.clusters([])[0], None, len)
    declare(shop, all=[ROLE])
    shop.check()
    shop.api.delete(DENY)
    assert named(shop.check()) == {("risky-change", DENY, None)}
