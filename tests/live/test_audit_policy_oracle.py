"""Which writes a policy is said to leave out, against what a real API server logs under it."""

import itertools
import json
import time

import urllib3

from recorder.compare.auditpolicy import unlogged_writes
from schemas.objects.kinds import STANDARD
from tests.support.controlplane import control_plane

RBAC = "rbac.authorization.k8s.io"
KINDS = [STANDARD[name] for name in ("ClusterRole", "Role", "Namespace", "LimitRange", "NetworkPolicy")]
METHODS = {"create": "POST", "update": "PUT", "patch": "PATCH", "delete": "DELETE", "deletecollection": "DELETE"}
ALL, NONE = {"level": "Metadata"}, {"level": "None"}


def resources(group, *names, **more):
    return {"resources": [{"group": group, "resources": list(names), **more}]}


POLICIES = [
    [ALL],
    [NONE],
    [ALL | {"omitStages": ["ResponseComplete"]}, ALL],
    [ALL | {"omitStages": ["RequestReceived"], "verbs": ["patch", "delete"]}],
    [ALL | {"verbs": ["*"]}],
    [ALL | {"verbs": ["create", "update", "patch", "delete"]}],
    [ALL | {"namespaces": [""]}],
    [ALL | {"namespaces": ["elsewhere"]}],
    [NONE | {"nonResourceURLs": ["*"]}, ALL | resources(RBAC)],
    [ALL | resources("", "*")],
    [ALL | resources(RBAC, "roles/*")],
    [ALL | resources(RBAC, "*roles")],
    [ALL | resources(RBAC, "*/status")],
    [ALL | resources(RBAC, "roles", resourceNames=["other"])],
    [ALL | {"userGroups": ["system:authenticated"]}],
    [ALL | {"userGroups": ["system:authenticated"], "namespaces": ["elsewhere"]}],
    [NONE | {"userGroups": ["system:nodes"]}, ALL],
]


def request(verb, kind):
    root = f"/apis/{kind.group}/v1" if kind.group else "/api/v1"
    collection = f"{root}{'/namespaces/shop' if kind.namespaced else ''}/{kind.plural}"
    return METHODS[verb], collection if verb in ("create", "deletecollection") else f"{collection}/thing"


def test_the_writes_that_are_said_to_be_left_out_are_those_that_are(binaries, tmp_path):
    """One server tries them all: each policy's rules are given to a user of its own, whose refusals are logged too."""
    users = {f"user-{number}": rules for number, rules in enumerate(POLICIES)}
    rules = [rule | {"users": [user]} for user, own in users.items() for rule in own] + [ALL | {"users": ["last"]}]
    policy, log = tmp_path / "policy.json", tmp_path / "audit.log"
    policy.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}))
    flags = [f"--audit-policy-file={policy}", f"--audit-log-path={log}"]
    with control_plane(binaries, tmp_path, users=dict.fromkeys([*users, "last"], "people"), flags=flags) as plane:
        config = json.loads(plane.kubeconfig.read_text())
        server = config["clusters"][0]["cluster"]
        tokens = {user["name"]: user["user"]["token"] for user in config["users"]}
        with urllib3.PoolManager(ca_certs=server["certificate-authority"]) as http:
            for user, kind, verb in itertools.product([*users, "last"], KINDS, METHODS):
                method, path = request(verb, kind)
                reply = http.request(
                    method, server["server"] + path, headers={"Authorization": f"Bearer {tokens[user]}"}
                )
                assert reply.status == 403
        give_up = time.monotonic() + 30
        while log.read_text().count('"username":"last"') < 2 * len(KINDS) * len(METHODS):  # two stages of each
            assert time.monotonic() < give_up
            time.sleep(0.1)
    logged = {
        (event["user"]["username"], event["objectRef"]["resource"], event["verb"])
        for event in map(json.loads, log.read_text().splitlines())
        if event["stage"] == "ResponseComplete"
    }
    logged |= {(user, "namespaces", "deletecollection") for user in users}  # which no server carries out
    wrong = [
        (own, kind.kind, said, real)
        for (user, own), kind in itertools.product(users.items(), KINDS)
        if (said := unlogged_writes(own, None, kind.group, kind.plural, kind.namespaced))
        != (real := [verb for verb in METHODS if (user, kind.plural, verb) not in logged])
    ]
    assert wrong == []
