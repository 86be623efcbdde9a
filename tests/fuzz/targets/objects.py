"""Kubernetes objects as they are compared and judged, who-can over them, and the fixes that are printed."""

import json
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from unicodedata import is_normalized

import msgspec
import yaml
from msgspec.structs import replace

from recorder.compare.objects.census import owner
from recorder.compare.objects.meaning.compare import differences
from recorder.compare.objects.meaning.effect import MOST_TEXT, effects
from recorder.compare.views import Views
from recorder.fixes import shell, snippets
from recorder.fixes.clouds import hcl
from recorder.fixes.dispatch import fix_for
from recorder.fixes.model import Problem
from recorder.forensics.access.holdings import Holdings
from recorder.forensics.access.question import Words, understood
from recorder.forensics.access.what import Someone, what_can
from recorder.forensics.access.who import who_can
from schemas import yamltext
from schemas.catalogue.lookup import Catalogue
from schemas.findings import Finding
from schemas.loose import mapping
from schemas.objects import configmaps, kinds
from schemas.objects.awsauth import AWS_AUTH
from schemas.objects.documents import manifest
from schemas.records import OBJECT
from schemas.rules.model import shipped
from schemas.state import Entry, Slot, State
from tests.fuzz.target import target
from tests.support import hcl as terraform
from tests.support.meaning import document, inventory

RULE = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods, secrets], scope: '*'}"
SELECTOR = "{matchLabels: {app: web}, matchExpressions: [{key: skip, operator: NotIn, values: [x]}]}"
HOOK = f"rules: [{RULE}], namespaceSelector: {SELECTOR}, failurePolicy: Ignore, timeoutSeconds: 5"
SECRETS = "{apiGroups: [''], resources: [secrets], verbs: [get], resourceNames: [db]}"
SOUND = {
    subject: yaml.safe_load(text)
    for subject, text in {
        "ClusterRole/view": f"""{{metadata: {{labels: {{app: web, aggregate-to-x: 'true'}}}},
            rules: [{SECRETS}, {{nonResourceURLs: [/metrics], verbs: [get]}}]}}""",
        "ClusterRole/all": f"aggregationRule: {{clusterRoleSelectors: [{SELECTOR}]}}",
        "RoleBinding/shop/b": """{roleRef: {kind: ClusterRole, name: all},
            subjects: [{kind: Group, name: ops}, {kind: ServiceAccount, namespace: shop, name: web}]}""",
        "MutatingWebhookConfiguration/m": f"""webhooks: [{{name: a, clientConfig: {{url: 'https://a.io'}}, {HOOK}}},
            {{name: b, clientConfig: {{caBundle: Y2E=, service: {{name: b, namespace: shop}}}}}}]""",
        "ValidatingAdmissionPolicy/p": f"""spec: {{matchConstraints: {{resourceRules: [{RULE}]}},
            validations: [{{expression: a}}], variables: [{{name: v, expression: b}}]}}""",
        "ValidatingAdmissionPolicyBinding/b": f"""spec: {{policyName: p, validationActions: [Deny],
            paramRef: {{name: x}}, matchResources: {{objectSelector: {SELECTOR}}}}}""",
        "NetworkPolicy/shop/n": f"""spec: {{podSelector: {{}}, egress: [{{to: [{{namespaceSelector: {SELECTOR}}}]}}],
            ingress: [{{from: [{{ipBlock: {{cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}}}], ports: [{{port: 80}}]}}]}}""",
        "Namespace/shop": "metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, skip: x}}",
        "LimitRange/shop/l": "spec: {limits: [{type: Container, max: {cpu: 500m}}]}",
        "APIService/v1.a.b": "spec: {group: a.b, service: {name: a, namespace: shop}, insecureSkipTLSVerify: true}",
        "Deployment/shop/d": """spec: {template: {spec: {volumes: [{name: v, hostPath: {path: /}}],
            containers: [{name: c, image: a, env: [{name: PASSWORD, value: hunter2}], args: [--a=b]}]}}}""",
        "Service/shop/s": "spec: {clusterIP: None, ports: [{port: 80, nodePort: 30080}]}",
        "ClusterPolicy.kyverno.io/p": """spec: {validationFailureAction: Enforce,
            rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: {a: b}}}]}""",
        "Repos.constraints.gatekeeper.sh/c": "spec: {enforcementAction: deny, match: {namespaces: [shop]}}",
        AWS_AUTH: """data: {mapRoles: '[{rolearn: "arn:aws:iam::111122223333:role/a", username: "a:{{SessionName}}",
            groups: [ops]}]', mapAccounts: '["444455556666"]'}""",
        "ConfigMap/kube-system/coredns": 'data: {Corefile: ".:53 {\\n  log\\n  forward . 10.0.0.2\\n}\\n"}',
    }.items()
}
ADDED = {subject.partition("/")[0]: {} for subject in SOUND if subject.partition("/")[0] not in kinds.STANDARD}
SEEDS = [f"{number:x}{json.dumps(body, indent=0)}" for number, body in enumerate(SOUND.values())]
WORDS = ['"*"', '"system:masters"', '"$(id)"', '"it\'s"', '"-n"', '"a.b"', '"a/~b"', '"\\n"', '"\\u001b"', '{"a":{}}']


def damaged(data):
    """A subject and its object, if a reader of code would hand that on."""
    try:
        subject, body = list(SOUND)[int(data[:1], 16)], msgspec.json.decode(data[1:])
    except (ValueError, RecursionError):
        return None, None
    if not isinstance(body, dict) or not isinstance(metadata := body.get("metadata", {}), dict):
        return None, None
    kept = {key: metadata[key] for key in ("labels", "annotations") if isinstance(metadata.get(key), dict)}
    return subject, body | {"apiVersion": "v1", "metadata": kept}


def views_of(cluster, *more):
    state = cluster.state
    return Views(State(1, state.entries | dict(more), state.coverage), Catalogue({}), shipped())


@target(SEEDS, WORDS, rounds=250)
def judging(data):
    subject, body = damaged(data)
    if subject is None:
        return
    cluster = inventory(SOUND | {subject: body}, defaults=ADDED, provider="aks")
    odd, sound = document(subject, body), document(subject, SOUND[subject])
    owner(subject, odd, cluster)
    for mode in ("declared", "observed"):
        for before, after in ((odd, sound), (sound, odd), (odd, None), (None, odd)):
            found = effects(subject, before, after, cluster, mode=mode)
            assert all(0 < len(one.text) <= MOST_TEXT for one in found)
            assert len({one.setting for one in found}) == len(found)
    there, back = (differences(subject, *pair, cluster, mode="observed") for pair in ((odd, sound), (sound, odd)))
    assert [one.setting for one in there] == [one.setting for one in back]
    if subject.startswith("ConfigMap/") and not all(
        isinstance(text, str) for text in mapping(body.get("data")).values()
    ):
        return  # no server would hold it, so it never becomes a manifest
    assert not differences(subject, document(subject, manifest(subject, odd), "file"), odd, cluster, mode="declared")


@target(
    seeds=[
        '- rolearn: arn:aws:iam::111122223333:role/a\n  username: "a:{{SessionName}}"\n  groups:\n  - system:masters\n'
    ],
    words=["  Groups: []\n", "  groups: ", "- userarn: b\n", "- ", "&a ", "*a", "---\n"],
    rounds=150,
)
def aws_auth(data):
    """However it is damaged, an administrator in it is listed, or the answer says that it is incomplete."""
    body = {"data": {"mapRoles": data.decode(errors="replace")}}
    cluster, live = inventory({AWS_AUTH: body}, defaults=ADDED), document(AWS_AUTH, body)
    holdings = Holdings(views_of(cluster))
    rows, remarks = who_can(holdings, understood(Words("get", "secrets"), holdings.vocabulary)[0])
    roles = live.settings["data.mapRoles"]
    in_groups = [value for entry in roles if isinstance(entry, dict) for key, value in entry.items() if key == "groups"]
    if isinstance(roles, str) or any(value == "system:masters" or value == ["system:masters"] for value in in_groups):
        assert any(row["kind"] == "IAM" for row in rows) or any(one.level == "incomplete" for one in remarks)
        assert any(one.weakens for one in effects(AWS_AUTH, None, live, cluster, mode="observed"))


@target([*SEEDS[:3], SEEDS[14]], WORDS, rounds=100)
def access(data):
    """who-can and what-can agree."""
    subject, body = damaged(data)
    if subject is None:
        return
    holdings = Holdings(views_of(inventory(SOUND | {subject: body}, defaults=ADDED)))
    rows, _ = who_can(holdings, understood(Words("get", "secrets/db", "shop"), holdings.vocabulary)[0])
    held, _ = what_can(holdings, Someone(groups=["ops"]), "shop")
    can = any(
        {"get", "*"} & {*row["verbs"]}
        and (
            row["api_group"] in ("", "*")
            and row["resource"] in ("secrets", "*")
            and row["resource_name"] in ("db", None)
        )
        for row in held
        if row["name"] == "ops"
    )
    assert can == any((row["kind"], row["name"]) == ("Group", "ops") for row in rows)


@target(SEEDS, WORDS, rounds=150)
def object_fixes(data):
    """Each command is one printable line, in which whatever came from the object is inside one word of JSON."""
    subject, body = damaged(data)
    if subject is None:
        return
    for written, live in ((body, SOUND[subject]), (SOUND[subject], body)):
        cluster, code = inventory({subject: live}, defaults=ADDED), document(subject, written, "file")
        code = replace(code, facts=code.facts | {"at": "code.yaml:1"})
        views = views_of(cluster, (Slot("declared:x", subject, "declared", f"{OBJECT}@1"), Entry(code, b"", 1)))
        for found in differences(subject, code, cluster.get(subject), cluster, mode="declared")[:3]:
            finding = Finding(kind="drift", subject=subject, setting=found.setting, severity="high", message="")
            fix = fix_for(Problem("0123456789ab", finding, views, shell.Reach()))
            assert "hmac:" not in repr(fix) or b"hmac:" in data
            for step in fix.revert.steps if fix.revert else ():
                words = shlex.split(step.command)
                assert step.command.isprintable()
                assert json.loads(words[2] if words[0] == "printf" else words[-1])


@target(
    seeds=['it\'s $(id) `a` ${b} %{c} $${d} \\ "e"\n#f: g\n', "no", "1e3", "\U0001f600\u202e\x1b[2J", "- a\n\n...\n"],
    words=["$", "%", "{", "\n", "'", '"', ": ", " #", "0o7", "~", "\u2028", "<<"],
    rounds=150,
)
def quoting(data):
    text = data.decode(errors="replace")
    tree = {"a": {text: [text]}}
    assert shell.word(text).isprintable()
    if text.isprintable():
        assert shlex.split(shell.line("a", text)) == ["a", text]
    assert yamltext.load_mapping(snippets.snippet(tree), "snippet") == tree
    assert yaml.safe_load(snippets.quoted(text)) == text
    assert configmaps.parsed("kube-proxy", configmaps.written("kube-proxy", {"config": tree})) == {"config": tree}
    if is_normalized("NFC", text):  # as Terraform makes all text
        with TemporaryDirectory() as folder:
            terraform.write(Path(folder), {"main.tf": terraform.as_outputs([hcl.expression(tree)])})
            assert terraform.outputs(Path(folder)) == {"o0": tree}
