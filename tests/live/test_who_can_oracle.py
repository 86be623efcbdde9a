"""`who-can` and `what-can` against a real API server's SubjectAccessReview, on seeded random roles and questions."""

import http.client
import json
import random
import ssl
from collections import Counter
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from recorder.forensics.access.holdings import Holdings
from recorder.forensics.access.question import EVERY_NAMESPACE, Words, understood
from recorder.forensics.access.what import Someone, what_can
from recorder.forensics.access.who import who_can
from recorder.forensics.settings import views_at
from recorder.store import clusters, database
from schemas.access.model import built_in
from tests.support.controlplane import control_plane
from tests.support.lab import eventually
from tests.support.rbac import GROUP, binding, namespace, role, rule
from tests.support.world import cprec

SEED, QUESTIONS = 20260304, 1000
NAMESPACES, NAMES = ["red", "green", "blue"], ["one", "two", "red"]
VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "impersonate"]
# As RBAC has them, and as a user might write them.
RESOURCES = {
    ("", "pods"): ["pods", "po", "Pod"],
    ("", "pods/exec"): ["pods/exec", "po/exec"],
    ("", "pods/log"): ["pods/log"],
    ("", "secrets"): ["secrets", "secret"],
    ("", "serviceaccounts"): ["sa"],
    ("", "replicationcontrollers/scale"): ["rc/scale"],
    ("", "nodes"): ["nodes", "no"],
    ("", "nodes/proxy"): ["nodes/proxy"],
    ("", "namespaces"): ["ns"],
    ("apps", "deployments"): ["deployments", "deploy", "deployments.apps", "deployments.v1.apps"],
    ("apps", "deployments/scale"): ["deployments/scale", "deploy.apps/scale"],
    ("batch", "jobs"): ["job"],
    ("networking.k8s.io", "ingresses"): ["ing", "ingress"],
    ("storage.k8s.io", "csinodes"): ["csinodes"],
    (GROUP, "rolebindings"): ["rolebindings", "rolebindings.rbac"],
    ("example.com", "widgets"): ["widgets.example.com"],
    ("example.com", "widgets/status"): ["widgets.example.com/status"],
}
URLS = ["/metrics", "/metrics/slis", "/healthz", "/logs/", "/logs/kube", "/debug/pprof", "/api", "/api/*", "/version"]
URL_RULES = ["/metrics", "/metrics*", "/logs/*", "/debug/*", "/debug/pprof/", "*"]
USERS = [f"user{number}" for number in range(10)]
GROUPS = [f"group{number}" for number in range(8)]
ACCOUNTS = [f"system:serviceaccount:{place}:{name}" for place in NAMESPACES for name in ("web", "job")]
STOCK = ["system:kube-scheduler", "system:anonymous", "system:serviceaccount:kube-system:deployment-controller"]
IMPLICIT = ["system:authenticated", "system:unauthenticated", "system:serviceaccounts", "system:serviceaccounts:red"]


class Api:
    """One connection, since a kubectl for each review would take minutes."""

    def __init__(self, plane):
        config = json.loads(plane.kubeconfig.read_text())
        server, self._token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        context = ssl.create_default_context(cafile=server["certificate-authority"])
        self.connection = http.client.HTTPSConnection(urlsplit(server["server"]).netloc, context=context, timeout=60)

    def call(self, path, body=None, user=None):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        headers |= {"Impersonate-User": user} if user else {}
        self.connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return json.load(self.connection.getresponse())

    def create(self, body):
        place = body["metadata"].get("namespace")
        base = "/api/v1" if body["apiVersion"] == "v1" else f"/apis/{body['apiVersion']}"
        made = self.call(f"{base}{f'/namespaces/{place}' if place else ''}/{body['kind'].lower()}s", body)
        assert made["kind"] == body["kind"], made

    def groups_of(self, user):
        if user == "system:anonymous":  # who may not ask
            return ["system:unauthenticated"]
        review = self.call("/apis/authentication.k8s.io/v1/selfsubjectreviews", {"kind": "SelfSubjectReview"}, user)
        return review["status"]["userInfo"]["groups"]

    def review(self, user, groups, attributes):
        key = "nonResourceAttributes" if "path" in attributes else "resourceAttributes"
        spec = {"user": user, "groups": groups, key: attributes}
        return self.call("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"]

    def served(self):
        groups = (group["preferredVersion"]["groupVersion"] for group in self.call("/apis")["groups"])
        for path, group in [("/api/v1", ""), *((f"/apis/{name}", name.partition("/")[0]) for name in groups)]:
            yield from (((group, one["name"]), one) for one in self.call(path)["resources"])


class Recorded(NamedTuple):
    api: Api
    database: object
    holdings: Holdings


def random_rule(dice, with_urls):
    if with_urls and dice.random() < 0.15:
        return rule(dice.choice(["get", "post", "*"]), "/x") | {"nonResourceURLs": dice.sample(URL_RULES, 2)}
    picked = dice.sample(sorted(RESOURCES), 3)
    groups = ["*"] if dice.random() < 0.15 else [group for group, _ in picked]
    resources = [resource for _, resource in picked]
    resources += dice.choices(["*", "*/scale", "*/status", "pods/*", "pod"], k=dice.random() < 0.35)
    verbs = "*" if dice.random() < 0.15 else " ".join(dice.sample(VERBS, 3))
    return rule(verbs, " ".join(resources), " ".join(groups), dice.choice(["", "", "", "one", "two red"]))


def random_subject(dice, in_namespace):
    _, _, place, name = (account := dice.choice(ACCOUNTS)).split(":")
    choices = {
        f"User {dice.choice(USERS)}": 8,
        f"Group {dice.choice(GROUPS)}": 6,
        f"ServiceAccount {place}/{name}": 3,
        f"ServiceAccount {name}": 2 * in_namespace,
        f"User {account}": 2,
        f"Group {dice.choice(IMPLICIT)}": 1,
        f"User {dice.choice(GROUPS)}": 1,  # which must not count for the group
    }
    return dice.choices(list(choices), list(choices.values()))[0]


def random_objects(dice):
    def rules(with_urls):
        return [random_rule(dice, with_urls) for _ in range(dice.randint(1, 3))]

    yield from map(namespace, NAMESPACES)
    labels = [{}, {}, {"tier": "low"}, {"tier": "high"}, {f"{GROUP}/aggregate-to-view": "true"}]
    yield from (role(f"r{number}", *rules(True), labels=labels[number % 5]) for number in range(20))
    yield role("low", aggregates={"tier": "low"}, labels={"tier": "high"})
    yield role("high", aggregates={"tier": "high"})
    shared = [*(f"r{number}" for number in range(20)), "low", "high", "view", "edit", "missing"]
    for number in range(25):
        yield binding(f"b{number}", shared[number], random_subject(dice, False))
    for place in NAMESPACES:
        yield from (role(f"{place}/r{number}", *rules(False)) for number in range(6))
        for number in range(14):
            held = dice.choice([f"{place}/r{dice.randrange(7)}", dice.choice([*shared, "admin", "cluster-admin"])])
            yield binding(f"{place}/b{number}", held, random_subject(dice, True), random_subject(dice, True))
    yield binding("red/owner", "cluster-admin", "User owner")


def caught_up(api):
    """Whether each aggregated role has the rules of those that it selects."""
    roles = api.call(f"/apis/{GROUP}/v1/clusterroles")["items"]
    return all(
        one in (whole["rules"] or [])
        for whole in roles
        for selector in whole.get("aggregationRule", {}).get("clusterRoleSelectors", [])
        for part in roles
        if selector["matchLabels"].items() <= part["metadata"].get("labels", {}).items()
        for one in part["rules"] or []
    )


@pytest.fixture(scope="module")
def recorded(binaries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    with control_plane(binaries, folder, controllers=True) as plane, closing((api := Api(plane)).connection):
        for body in random_objects(random.Random(SEED)):
            api.create(body)
        eventually(lambda: caught_up(api))
        cluster = {"name": "prod", "kubeconfig": str(plane.kubeconfig), "kubelet_config": "off"}
        (folder / "cprec.yaml").write_text(json.dumps({"database": "history.db", "clusters": [cluster]}))
        with pytest.MonkeyPatch.context() as patch:
            for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
                patch.setenv(name, str(folder))
            cprec("--config", folder / "cprec.yaml", "snapshot")
        with database.readable(folder / "history.db") as db:
            (views,) = views_at(db, clusters.named(db, "prod").id, 1)
        yield Recorded(api, folder / "history.db", Holdings(views))


def random_question(dice, outside_namespaces):
    """As it is typed, and the attributes of the request that it stands for."""
    place = dice.choice([*NAMESPACES, *NAMESPACES, "kube-system", None])
    if dice.random() < 0.15:
        verb, url = dice.choice(["get", "get", "post"]), dice.choice(URLS)
        return Words(verb, url, place), {"verb": verb, "path": url}
    (group, resource), spellings = dice.choice(list(RESOURCES.items()))
    plural, _, subresource = resource.partition("/")
    verb, typed = dice.choice(VERBS), dice.choice(spellings)
    name = None if verb in ("list", "watch", "create") else dice.choice([None, *NAMES])
    if (plural, verb) in [("namespaces", each) for each in ("get", "update", "patch", "delete")]:
        name = made_in = name or "green"
    else:
        made_in = None if (group, plural) in outside_namespaces else place
    words = Words(verb, typed, place, name)
    if name and dice.random() < 0.5:
        words = Words(verb, f"{typed.partition('/')[0]}/{name}", place, None, subresource or None)
    attributes = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
    return words, attributes | {"name": name or "", "namespace": made_in or ""}


def is_for(row, user, groups):
    if row["kind"] == "ServiceAccount":
        return user == f"system:serviceaccount:{row['namespace']}:{row['name']}"
    return row["name"] in groups if row["kind"] == "Group" else row["name"] == user


def covers(row, asked):
    """A row of `what-can`, read as its documentation says."""
    if not {"*", asked["verb"]} & set(row["verbs"]) or ("path" in asked) != bool(row["url"]):
        return False
    if row["url"]:
        return asked["path"].startswith(row["url"][:-1]) if row["url"].endswith("*") else asked["path"] == row["url"]
    whole = "/".join(filter(None, (asked["resource"], asked["subresource"])))
    return (
        row["scope"] in (None, asked["namespace"])
        and row["api_group"] in ("*", asked["group"])
        and row["resource"] in ("*", whole, f"*/{asked['subresource']}")
        and row["resource_name"] in (None, asked["name"])
    )


def test_a_thousand_random_questions_get_the_answers_of_the_api_server(recorded):
    api, _, holdings = recorded
    dice, tally, wrong = random.Random(SEED), Counter(), []
    outside = {key for key, one in api.served() if not one["namespaced"]}
    implied = {user: api.groups_of(user) for user in (*USERS, *ACCOUNTS, *STOCK)}
    for _ in range(QUESTIONS):
        user = dice.choice(list(implied))
        given = dice.sample(GROUPS, dice.randrange(3)) + ["system:masters"] * (dice.random() < 0.01)
        groups = given + implied[user]
        words, asked = random_question(dice, outside)
        verdict = api.review(user, groups, asked)
        rows, _ = who_can(holdings, understood(words, holdings.vocabulary)[0])
        forward = {row["binding"] for row in rows if is_for(row, user, groups)}
        rows, _ = what_can(holdings, Someone(user, given), asked.get("namespace") or EVERY_NAMESPACE)
        reverse = {row["binding"] for row in rows if covers(row, asked)}
        # Such as: RBAC: allowed by RoleBinding "b1/red" of Role "r2" to User "user3"
        if reason := verdict["allowed"] and verdict.get("reason"):
            _, _, _, kind, quoted, *_ = reason.split()
            named = "/".join([kind, *reversed(quoted.strip('"').split("/"))])
        if bool(forward) != verdict["allowed"] or forward != reverse or (reason and named not in forward):
            wrong.append((user, groups, words, verdict, forward, reverse))
        tally["path" in asked, verdict["allowed"]] += 1
    assert wrong == []
    assert min(tally[False, True], tally[False, False]) > 250, tally
    assert min(tally[True, True], tally[True, False]) > 30, tally


def test_the_command_agrees_with_real_requests_for_what_is_outside_namespaces(recorded):
    for path, question, allowed in (
        ("/api/v1/namespaces/red/secrets", "list secrets -n red", True),
        ("/api/v1/namespaces/red", "get ns/red", True),
        ("/api/v1/namespaces/blue", "get ns/blue -n red", False),
        ("/api/v1/namespaces", "list ns -n red", False),
        ("/api/v1/persistentvolumes", "list pv -n red", False),
    ):
        result = cprec("--db", recorded.database, "who-can", "prod", *question.split(), "--format", "json")
        assert (any(row["name"] == "owner" for row in result.json), result.status) == (allowed, 0), question
        assert ("red/owner" in result.out) == allowed
        reply = recorded.api.call(path, user="owner")
        shared = any(is_for(row, "owner", ["system:authenticated"]) for row in result.json)
        assert (reply.get("code") != 403) == shared, question


def test_every_served_resource_is_known_by_each_of_its_names(recorded):
    known = built_in()
    for (group, name), served in recorded.api.served():
        plural, _, subresource = name.partition("/")
        assert known[group][plural].cluster != served["namespaced"], name
        words = [plural] if subresource else [plural, served["singularName"], *served.get("shortNames", ())]
        for word in words:
            typed = "/".join(filter(None, (f"{word}.{group or 'core'}", subresource)))
            question, _ = understood(Words("list", typed), recorded.holdings.vocabulary)
            assert question.wanted == ("list", group, name, ""), typed
