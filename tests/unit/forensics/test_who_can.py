"""`who-can` and `what-can` on one recorded cluster, from its database alone."""

import csv
import shlex
import shutil

import pytest

from tests.support.apiserver import ApiServer
from tests.support.rbac import GROUP, binding, namespace, role, rule
from tests.support.world import World, cprec

OBJECTS = (
    *map(namespace, ("shop", "bank")),
    role("cluster-admin", rule("*", "*", "*"), rule("*", "/x") | {"nonResourceURLs": ["*"]}),
    binding("shop/owner", "cluster-admin", "User olga"),
    role("secret-reader", rule("get list", "secrets"), labels={"feeds": "auditor"}),
    role("auditor", aggregates={"feeds": "auditor"}),
    binding("auditors", "auditor", "Group audit"),
    role("shop/one-secret", rule("get", "secrets", names="db")),
    binding("shop/web", "shop/one-secret", "ServiceAccount web"),
    role("shell", rule("create", "pods/exec")),
    binding("bank/shell", "shell", "User system:serviceaccount:shop:web", "User \x1b[2J=evil"),
    role("scaler", rule("patch", "*/scale", "*"), rule("get", "deployments", "apps"), rule("get", "deploy pods/*")),
    binding("scalers", "scaler", "Group system:serviceaccounts:shop"),
    role("urls", rule("get", "/metrics /api/*")),
    binding("urls", "urls", "Group system:authenticated"),
    role("health", rule("get", "/healthz")),
    binding("health", "health", "Group system:unauthenticated"),
    role("custom", rule("get", "widgets gears gears/spin", "apps a.example"), rule("get", "widgets", "b.example")),
    role("calico", rule("get", "networkpolicies", "projectcalico.org")),
    binding("custom", "custom", "User carl"),
    binding("dangling", "gone", "User carl"),
    role("binder", rule("*", "clusterroles", GROUP), rule("get", "nodes namespaces"), rule("get", "/metrics")),
    binding("bank/binder", "binder", "User bea"),
)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """The cluster, its config and the key are gone, and the database cannot be written."""
    folder, media = tmp_path_factory.mktemp("live"), tmp_path_factory.mktemp("media")
    with ApiServer(folder) as api:
        world = World(folder, api, None)
        for body in OBJECTS:
            api.apply(body)
        api.apply(binding("intruder", "secret-reader", "User mallory"))
        world.run("snapshot", "--tag", "incident")
        api.delete("ClusterRoleBinding/intruder")
        world.run("snapshot")
    shutil.copy(world.database, media / "copy.db")
    shutil.rmtree(folder)
    (media / "copy.db").chmod(0o400)

    def run(line, form="json"):
        command, *rest = shlex.split(line)
        return cprec("--db", media / "copy.db", command, "prod", *rest, "--format", form)

    return run


@pytest.mark.parametrize(
    ("question", "names", "told"),
    [
        ("get secrets", "audit", "2 grants in single namespaces"),
        ("get secrets --at incident", "audit mallory", "@1 (incident)"),
        ("GET Secret -n shop", "audit olga", "1 grant for named objects"),
        ("get secrets/db -n shop", "audit olga web", "'db' is taken as an object's name"),
        ("get secrets --name other -n shop", "audit olga", "named other in shop"),
        ("get secrets --name db -n bank", "audit", "list and watch"),
        ("create po/exec -n shop", "olga", "WebSocket"),
        ("create pods/db-0/exec -A", "olga web \x1b[2J=evil", "pods/exec named db-0 in any namespace"),
        ("create pods/log --subresource exec -n shop", "olga", "pods/exec named log"),
        ("get pods/log", "", "get pods/log cluster-wide"),
        ("patch sts/scale", "system:serviceaccounts:shop", "statefulsets.apps/scale"),
        ("patch */scale", "system:serviceaccounts:shop", "holds the wildcard itself"),
        ("patch deployments", "", "deployments.apps"),
        ("get deploy", "system:serviceaccounts:shop", "deployments.apps"),
        ("'*' '*' -A", "olga", "in any namespace"),
        ("get /metrics -n bank", "system:authenticated", "-n is ignored"),
        ("get /api/v1", "system:authenticated", "get /api/v1"),
        ("get /healthz", "system:unauthenticated", "the Node authorizer"),
        ("get nodes -n bank", "", "outside namespaces"),
        ("get namespaces -n bank", "bea", "named bank in bank"),
        ("list namespaces -A", "", "cluster-wide"),
        ("bind clusterroles -n bank", "bea", "in bank"),
        ("get gear/spin -n bank", "carl", "taken to be namespaced"),
        ("get gears", "carl", "gears.a.example"),
        ("get widgets.a", "carl", "widgets.a.example"),
        ("get netpol", "", "networkpolicies.networking.k8s.io"),
        ("get networkpolicies", "", "Ask again for networkpolicies.projectcalico.org"),
        ("get pods/logs", "", "Did you mean 'log'?"),
        ("get pods --subresource exce", "", "Did you mean 'exec'?"),
        ("get deployments.app", "", "Did you mean 'deployments.apps'?"),
        ("get *.aps", "", "Did you mean 'apps'?"),
        ("get zzzz -n shop", "olga", "only wildcards can match"),
        ("frobnicate pods -n shop", "olga", "only wildcards can match"),
        ("get /metric", "", "Did you mean '/metrics'?"),
        ("list /metrics", "", "HTTP method"),
        ("get /api/v1/secrets", "system:authenticated", "which is a resource"),
        ("get pods -n shpo", "", "Did you mean 'shop'?"),
    ],
)
def test_a_question_lists_who_can_and_says_how_it_was_read(ask, question, names, told):
    result = ask(f"who-can {question}")
    assert ({row["name"] for row in result.json}, result.status) == ({"system:masters", *names.split()}, 0)
    assert told in result.err


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("who-can get secrest", "Did you mean 'secrets'?"),
        ("who-can get widgets", "widgets.a.example or widgets.b.example"),
        ("who-can delet pods", "Did you mean 'delete'?"),
        ("who-can exec pods", "create pods/exec"),
        ("who-can get pods/*", "--any-name"),
        ("who-can get pods/", "RESOURCE[/NAME][/SUBRESOURCE]"),
        ("who-can get pods/a/log --name b", "already has"),
        ("who-can get pods/a --any-name", "does not go with"),
        ("who-can get /metrics --name a", "is a URL"),
        ("who-can get pods -n shop -A", "do not go together"),
        ("who-can get pods --at 2001-01-01", "not recorded at"),
        ("what-can", "say whose access"),
        ("what-can --user a --iam b", "say whose access"),
        ("what-can --service-account web", "NAMESPACE/NAME"),
        ("what-can --iam arn:aws:iam::111122223333:role/a", "is for EKS"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_with_the_fix(ask, line, told):
    result = ask(line)
    assert (result.status, result.out) == (2, "")
    assert told in result.err


def test_each_row_names_its_binding_and_what_limits_it(ask):
    audit, masters, _, web = ask("who-can get secrets -A --any-name").json
    assert web == {
        "kind": "ServiceAccount",
        "name": "web",
        "namespace": "shop",
        "binding": "RoleBinding/shop/web",
        "role": "Role/shop/one-secret",
        "scope": "shop",
        "resource_names": ["db"],
        "snapshot": 2,
        "stale": False,
        **dict.fromkeys(("via", "mapped_by", "note")),
    }
    assert audit["note"] == "aggregated from ClusterRole/secret-reader, but not copied in yet"
    assert (masters["binding"], masters["note"]) == (None, "needs no binding")


def test_tables_and_csv_keep_cluster_text_as_text(ask):
    table = ask("who-can create pods/exec -n bank", "table").out
    assert "prod @2, taken" in table and "ago" in table
    assert "User \\x1b[2J=evil\n  - RoleBinding/bank/shell -> ClusterRole/shell, in bank\n" in table
    rows = list(csv.DictReader(ask("who-can create pods/exec -n bank", "csv").out.splitlines()))
    assert [row["name"] for row in rows] == ["system:masters", "\\x1b[2J=evil", "web"]


@pytest.mark.parametrize(
    ("who", "bindings", "told"),
    [
        ("--service-account shop/web", "web shell scalers urls", "system:serviceaccounts:shop"),
        ("--user system:serviceaccount:shop:web -n bank", "shell scalers urls", "ServiceAccount shop/web"),
        ("--user system:anonymous", "health", "system:unauthenticated"),
        ("--user carl --group audit", "custom auditors urls", "ClusterRole/gone, which is not recorded"),
        ("--user audit", "urls", "does not store a user's groups"),
        ("--group audti", "urls", "Did you mean 'audit'?"),
        ("--user mallory --at @1", "intruder urls", "@1"),
    ],
)
def test_the_reverse_adds_the_groups_that_signing_in_implies(ask, who, bindings, told):
    result = ask(f"what-can {who}")
    assert {row["binding"].rpartition("/")[2] for row in result.json} == set(bindings.split())
    assert told in result.err


def test_the_reverse_leaves_out_what_a_role_binding_cannot_give(ask):
    table = ask("what-can --user bea", "table").out
    assert (
        "RoleBinding/bank/binder -> ClusterRole/binder, in bank, as User bea\n"
        "  - get: namespaces named bank\n"
        "  - bind: clusterroles.rbac.authorization.k8s.io\n\n"
    ) in table
