import json
import shlex
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from recorder.compare.views import Views
from recorder.fixes.dispatch import fix_for
from recorder.fixes.model import Problem
from recorder.fixes.objects.patches import patch
from recorder.fixes.shell import Reach, word
from recorder.fixes.snippets import quoted, snippet
from schemas import yamltext
from schemas.catalogue.lookup import Catalogue
from schemas.findings import Finding
from schemas.objects import kinds
from schemas.objects.documents import UNKNOWN, object_document
from schemas.records import OBJECT, Document
from schemas.rules.model import shipped
from schemas.secrets import Fingerprinter
from schemas.state import Entry, Slot, State

HOOKS, API = "ValidatingWebhookConfiguration/policy", "admissionregistration.k8s.io/v1"
POLICY = 'webhooks."b.example".failurePolicy'


def document(body, origin="api", **facts):
    found = object_document(body, API, Fingerprinter(b"key"), origin)
    return replace(found, facts=found.facts | facts)


def code(body, at="hooks.yaml:3@abc1234", **facts):
    return document(body, "file", at=at, **facts)


def fix(kind, setting, live, *declared, subject=HOOKS, **more):
    label = subject.partition("/")[0]
    info = {"source": "api:it", "api_version": API, "plural": kinds.STANDARD[label].plural}
    held = {Slot(kinds.DISCOVERY, kinds.KINDS_SUBJECT, "running", OBJECT): Document(facts={label: info})}
    held |= {Slot("api:it", subject, "running", OBJECT): document(live)} if live is not None else {}
    held |= {Slot("declared:x", subject, "declared", f"{OBJECT}@{at}"): item for at, item in enumerate(declared)}
    views = Views(State(1, {slot: Entry(item, b"", 1) for slot, item in held.items()}), Catalogue({}), shipped())
    finding = Finding(kind=kind, subject=subject, setting=setting, severity="high", message="", **more)
    return fix_for(Problem("0123456789ab", finding, views, Reach("prod")))


def hooks(**second):
    return {"webhooks": [{"name": "a.example"}, {"name": "b.example", **second}]}


def test_a_patch_touches_one_setting_and_tests_its_place_and_value():
    live = hooks(failurePolicy="Ignore", timeoutSeconds=1, clientConfig={"caBundle": "Y2E="})
    (step,) = fix("drift", POLICY, live, code(hooks(failurePolicy="Fail"))).revert.steps
    assert shlex.split(step.command)[:3] == ["kubectl", "--context=prod", "patch"]
    assert json.loads(shlex.split(step.command)[-1]) == [
        {"op": "test", "path": "/webhooks/1/name", "value": "b.example"},
        {"op": "test", "path": "/webhooks/1/failurePolicy", "value": "Ignore"},
        {"op": "replace", "path": "/webhooks/1/failurePolicy", "value": "Fail"},
    ]


def test_a_manifest_has_bookkeeping_only_where_the_code_writes_it():
    own = {"app.kubernetes.io/instance": "shop"}
    metadata = {
        "labels": own | {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "x"},
    }
    live = hooks(failurePolicy="Ignore", clientConfig={"caBundle": "Y2E="}) | {"metadata": metadata}
    found = fix("drift", POLICY, live, code(hooks() | {"metadata": {"labels": own}}, format="helm"))
    assert yaml.safe_load(found.codify.snippet)["metadata"] == {"name": "policy", "labels": own}
    assert "caBundle" not in found.codify.snippet and found.codify.path == "hooks.yaml"
    assert "Helm" in found.notes[0] and "caBundle" in found.notes[1]


def test_nobody_is_sent_to_edit_terraforms_state():
    found = fix(
        "drift", POLICY, hooks(failurePolicy="Ignore"), code(hooks(), "terraform.tfstate:1", address="module.a.b")
    )
    assert found.codify.path is None and "module.a.b" in found.notes[0]


@pytest.mark.parametrize("url", [UNKNOWN, "https://user:hunter2@hooks.example"])
def test_an_object_is_not_created_from_unknown_or_secret_values(url):
    found = fix("drift", None, None, code(hooks(clientConfig={"url": url})))
    assert found.revert.steps == () and "hmac:" not in repr(found) and "hunter2" not in repr(found)


def test_a_conflict_names_both_places():
    found = fix(
        "conflict", POLICY, hooks(), code(hooks(), "a.yaml:1"), code(hooks(), "b.yaml:2"), declared_at="a.yaml:1"
    )
    assert "a.yaml:1 and b.yaml:2" in found.codify.summary and found.revert is None


def test_a_name_is_never_an_option():
    (step,) = fix("undeclared", None, {}, subject="ClusterRoleBinding/--all").revert.steps
    assert step.command.endswith("| kubectl --context=prod delete -f -")


def test_a_binding_is_created_again_as_a_whole_and_stays_its_tools():
    annotations = {"meta.helm.sh/release-name": "x"}
    live = {"roleRef": {"name": "admin"}, "subjects": [{"name": "eve"}], "metadata": {"annotations": annotations}}
    wanted = {"roleRef": {"name": "view"}, "subjects": [{"name": "dev"}]}
    (step,) = fix("drift", "roleRef.name", live, code(wanted), subject="ClusterRoleBinding/b").revert.steps
    written = json.loads(shlex.split(step.command)[2])
    assert wanted.items() <= written.items() and written["metadata"]["annotations"] == annotations
    assert "replace --force" in step.command


AWKWARD = st.sampled_from(
    ["y", "N", "on", "1e3", "0o17", "1_0", "12:30", "~", "", "a: b", "a #b", "<<", "x\n...\n", "a\n\n"]
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(AWKWARD | st.text(max_size=12), AWKWARD | st.text(max_size=12))
def test_a_snippet_is_printable_and_reads_back_as_kubectl_reads_it(key, value):
    tree = {"data": {key: value}}
    assert snippet(tree).replace("\n", "").isprintable()
    assert yamltext.load_mapping(snippet(tree), "snippet") == tree


@pytest.mark.parametrize("text", ["a b", "it's", "$(id)`id`", "-n", "two\nlines", "\x1b[2J%s\\", "\u202eé"])
def test_a_word_reaches_the_command_unchanged(text):
    assert word(text).isprintable()
    assert subprocess.check_output(["sh", "-c", f"printf %s {word(text)}"], text=True) == text


@pytest.mark.parametrize(
    ("live", "wanted", "setting"),
    [
        ({"a": {"x": 1}}, {"a": [1]}, "a.x"),
        ({"a": [1]}, {"a": {"x": 1}}, "a.x"),
        ({"clientConfig": {"caBundle": "Y2E="}}, {"clientConfig": "none"}, "clientConfig"),
        ({"webhooks": [{"name": "a"}]}, {"webhooks": 1}, "webhooks"),
    ],
)
def test_a_value_of_another_shape_is_replaced_whole(live, wanted, setting):
    ((key, value),) = wanted.items()
    assert patch("Thing.shop.example", live, wanted, setting).body[-1] == {
        "op": "replace",
        "path": f"/{key}",
        "value": value,
    }


def test_a_flag_in_a_manifest_is_spelled_without_surrogate_pairs_which_yaml_refuses():
    assert quoted("--a=\U0001f600 b") == r'"--a=\U0001F600 b"'
