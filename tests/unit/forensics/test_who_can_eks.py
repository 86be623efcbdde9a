"""Access entries, their policies and aws-auth, joined with RBAC."""

import pytest
import yaml

from recorder.compare.objects.meaning.rbac.rules import Permission, allows, permissions
from schemas.access.model import policy_rules
from tests.support.apiserver import ApiServer
from tests.support.clouds.eks import ACCOUNT, Eks
from tests.support.clouds.world import Managed
from tests.support.rbac import binding, role, rule

IAM, SESSION = f"arn:aws:iam::{ACCOUNT}:", f"arn:aws:sts::{ACCOUNT}:assumed-role/"
AWS_AUTH = "ConfigMap/kube-system/aws-auth"


def aws_auth(**data):
    texts = {key: value if isinstance(value, str) else yaml.safe_dump(value) for key, value in data.items()}
    metadata = {"name": "aws-auth", "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": texts}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Each snapshot is tagged with what is special about it."""
    folder = tmp_path_factory.mktemp("eks")
    with Eks() as eks, ApiServer(folder, control_plane=()) as api:
        cluster = eks.add("shop")
        world = Managed(folder, **eks.block("shop"), kubeconfig=str(api.kubeconfig))
        api.apply(role("reader", rule("get", "secrets")))
        api.apply(binding("readers", "reader", "Group readers", "User ci:deploy", "User system:kube-scheduler"))
        api.apply(role("version", rule("get", "/version")))
        api.apply(binding("version", "version", "Group system:authenticated"))
        cluster.add_access_entry(f"{IAM}role/team/dev", "AmazonEKSViewPolicy")
        cluster.associate(f"{IAM}role/team/dev", "AmazonEKSEditPolicy", "dev-*")
        cluster.add_access_entry(f"{IAM}role/audit", kubernetesGroups=["readers"])
        cluster.add_access_entry(f"{IAM}role/ci", username="ci:{{SessionName}}")
        cluster.add_access_entry(f"{IAM}role/new")
        cluster.associate(f"{IAM}role/new", "AmazonEKSFuturePolicy", "lab")
        roles = [{"rolearn": f"{IAM}role/{name}", "groups": ["system:masters"]} for name in ("dev", "legacy")]
        roles.append({"rolearn": f"{IAM}role/free", "username": "{{SessionName}}"})
        users = [{"userARN": f"{IAM}user/una", "username": "una", "groups": ["readers"]}]
        api.apply(aws_auth(mapRoles=roles, mapUsers=users, mapAccounts=["444455556666"]))

        def record(tag, mode):
            cluster.body["accessConfig"]["authenticationMode"] = mode
            world.run("snapshot", "--tag", tag)

        record("old", "CONFIG_MAP")
        record("both", "API_AND_CONFIG_MAP")
        record("entries", "API")
        api.apply(aws_auth(mapRoles="- [unclosed"))
        eks.denied.add("eks:ListAssociatedAccessPolicies")
        record("broken", "API_AND_CONFIG_MAP")
    return world


def ask(world, line, at="both"):
    command, *rest = line.split()
    result = world.run(command, "prod", *rest, "--at", at, "--format", "json")
    return result, {row["name"].removeprefix(IAM): row for row in result.json if row["kind"] == "IAM"}


@pytest.mark.parametrize(
    ("at", "principals", "told"),
    [
        ("old", "role/dev role/legacy user/una", "created the cluster"),
        ("both", "role/admin role/audit role/ci role/legacy user/una", f"have an access entry: {IAM}role/dev."),
        ("entries", "role/admin role/audit role/ci", "aws-auth is ignored, as the authentication mode is API"),
    ],
)
def test_the_authentication_mode_decides_who_counts_and_an_entry_beats_aws_auth(world, at, principals, told):
    result, rows = ask(world, "who-can get secrets", at)
    assert (set(rows), result.status) == (set(principals.split()), 0)
    assert told in result.err


def test_a_row_says_how_the_principal_gets_there(world):
    _, rows = ask(world, "who-can get secrets -n dev-1")
    told = {name: (row["binding"], row["via"], row["mapped_by"]) for name, row in rows.items()}
    assert told["user/una"] == ("ClusterRoleBinding/readers", "Group readers", AWS_AUTH)
    assert told["role/ci"] == ("ClusterRoleBinding/readers", "User ci:deploy", f"eks/access-entry/{IAM}role/ci")
    assert "only in a session" in rows["role/ci"]["note"]
    dev = rows["role/team/dev"]
    assert dev["binding"] == f"eks/access-policy/{IAM}role/team/dev/AmazonEKSEditPolicy"
    assert (dev["role"], dev["scope"]) == ("AmazonEKSEditPolicy", "dev-*")


def test_an_unknown_policy_makes_the_answer_incomplete_where_it_applies(world):
    result, _ = ask(world, "who-can get secrets -n lab")
    assert result.status == 3
    assert f"incomplete: what AmazonEKSFuturePolicy allows is not known, and {IAM}role/new holds it" in result.err
    assert "note: what AmazonEKSClusterInsightsPolicy allows is not known" in result.err


def test_stale_policies_and_an_unparsed_aws_auth_are_reported(world):
    result, rows = ask(world, "who-can get secrets", "broken")
    assert (result.status, rows["role/admin"]["stale"], rows["role/audit"]["stale"]) == (3, True, False)
    assert "access policies: stale, as last read at @3" in result.err
    assert "mapRoles in aws-auth cannot be parsed" in result.err


@pytest.mark.parametrize(
    ("arn", "roles"),
    [
        (f"{SESSION}dev/ann", "AmazonEKSViewPolicy AmazonEKSEditPolicy ClusterRole/version"),
        (f"{SESSION}ci/deploy", "ClusterRole/reader ClusterRole/version"),
        (f"{SESSION}ci/other", "ClusterRole/version"),
        ("arn:aws:iam::444455556666:user/anyone", "ClusterRole/version"),
        (f"{IAM}role/stranger", ""),
    ],
)
def test_the_reverse_takes_an_arn_as_cloudtrail_has_it(world, arn, roles):
    result, _ = ask(world, f"what-can --iam {arn}")
    assert {row["role"] for row in result.json} == set(roles.split())
    assert ("lets " + arn in result.err) == (not roles)


def test_a_user_name_from_an_audit_log_points_to_its_iam_principal(world):
    assert f"use --iam {IAM}role/admin" in ask(world, f"what-can --user {SESSION}admin/ann")[0].err
    assert "is not an IAM principal" in world.run("what-can", "prod", "--iam", "admin").err


def test_eks_read_through_kubernetes_alone_lacks_its_access_entries(make_world):
    world = make_world(version="1.33.4-eks-1234567", control_plane=())
    world.api.apply(aws_auth(mapRoles=[{"rolearn": f"{IAM}role/a/path", "groups": ["system:masters"]}]))
    world.run("snapshot")
    result, rows = ask(world, "who-can get secrets", "now")
    assert result.status == 3 and "with an `eks` block" in result.err
    assert "without a path" in rows["role/a/path"]["note"]


def test_each_policy_allows_more_than_the_one_below():
    view, edit, admin = (permissions(policy_rules(f"AmazonEKS{name}Policy")) for name in ("View", "Edit", "Admin"))
    assert view < edit < admin
    secrets, roles = Permission("get", "", "secrets"), Permission("create", "rbac.authorization.k8s.io", "roles")
    assert [(allows(held, secrets), allows(held, roles)) for held in (view, edit, admin)] == [
        (False, False),
        (True, False),
        (True, True),
    ]
