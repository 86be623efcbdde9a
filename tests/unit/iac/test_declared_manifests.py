import codecs
import json

import pytest

from schemas.config import Code
from schemas.records import Unread
from tests.support.world import cprec

RBAC = "apiVersion: rbac.authorization.k8s.io/v1\n"
ROLE = RBAC + "kind: Role\nmetadata:\n  name: reader\nrules:\n- verbs: [get]\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: hunter2}\nstringData: {hunter2: a, hunter2: hunter2}\n"
POLICY = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p}\nspec:\n  text: "
SHOP = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}


def documents(declared):
    assert [reading.outcome for reading in declared.readings] == ["ok"], declared.readings
    return {seen.subject: seen.document for seen in declared.readings[0].observations}


def test_an_object_has_its_place_and_the_line_of_each_setting(declare):
    [seen] = declare({"r.yaml": "# note\n" + ROLE}).readings[0].observations
    assert (seen.subject, seen.view, seen.part) == ("Role/default/reader", "declared", "object@r.yaml")
    assert (seen.document.settings, seen.document.locations) == ({"rules": [{"verbs": ["get"]}]}, {"rules": "r.yaml:6"})
    assert seen.document.facts == {"apiVersion": "rbac.authorization.k8s.io/v1", "at": "r.yaml:2", "format": "manifest"}


def test_only_a_subject_that_a_file_declares_twice_is_numbered(declare):
    text = "---\n".join([ROLE, ROLE.replace("reader", "other"), ROLE.replace("reader", "reader\n  namespace: default")])
    parts = [seen.part for seen in declare({"r.yaml": text}).readings[0].observations]
    assert parts == ["object@r.yaml#1", "object@r.yaml", "object@r.yaml#2"]


def test_the_namespace_is_filled_in_or_dropped_where_the_scope_is_known(declare):
    stray = RBAC + "kind: ClusterRole\nmetadata: {name: c, namespace: x}\n"
    files = {"r.yaml": "---\n".join([ROLE, stray, POLICY + "a\n"])}
    found = documents(declare(files, [Code(path="r.yaml", namespace="shop")], kinds=["clusterpolicies"]))
    assert list(found) == ["Role/shop/reader", "ClusterRole/c", "ClusterPolicy.kyverno.io/p"]
    assert [each.facts.get("namespace") for each in found.values()] == [None, None, "shop"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [SHOP]}, indent="\t"),
        "apiVersion: v1\nkind: NamespaceList\nitems:\n- metadata: {name: shop}\n",
        json.dumps({"apiVersion": "v1", "kind": "List", "items": []}) + json.dumps(SHOP),
        codecs.BOM_UTF8 + json.dumps(SHOP).encode(),
        "---\r\n---\r\napiVersion: v1\r\nkind: Namespace\r\nmetadata:\r\n  name: shop\r\n".encode("utf-16"),
        "# first\n---\n\ufeffapiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n",
    ],
)
def test_lists_streams_and_encodings_read_alike(declare, content):
    assert list(documents(declare({"a/n.json": content}, ["a"]))) == ["Namespace/shop"]


def test_a_merge_overrides_the_keys_before_it_as_in_kubectl(declare):
    declared = declare({"r.yaml": ROLE + "- &r {verbs: [list]}\n- verbs: [watch]\n  <<: *r\n"})
    assert documents(declared)["Role/default/reader"].settings["rules"][2] == {"verbs": ["list"]}
    assert declared.notes == ["r.yaml:9: duplicate key 'verbs'; the one from `<<` counts"]


def test_a_file_may_mix_kubeadm_documents_and_objects(declare):
    kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 9\n"
    declared = declare({"k.yaml": "---\n".join([kubelet, ROLE, SECRET])})
    assert list(documents(declared)) == ["kubelet/*", "Role/default/reader"]
    assert declared.notes == ["Secret: 1 skipped. They are never recorded."]


def test_nothing_of_other_kinds_is_kept_or_cached(declare, tmp_path):
    maps = [
        f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: kube-system}}\ndata: {{a: {value}}}\n"
        for name, value in (("coredns", "b"), ("kubeadm-config", "hunter2"), ("app", "hunter2"))
    ]
    declared = declare({"a.yaml": "---\n".join([SECRET, SECRET, *maps])}, kinds=["secrets"], cache=tmp_path / "c")
    assert list(documents(declared)) == ["ConfigMap/kube-system/coredns"]
    assert [note.partition(".")[0] for note in declared.notes] == ["ConfigMap: 2 skipped", "Secret: 2 skipped"]
    [kept] = (tmp_path / "c/declared").iterdir()
    assert "hunter2" not in repr(declared) and b"hunter2" not in kept.read_bytes()


@pytest.mark.parametrize(
    ("metadata", "why"),
    [
        ("generateName: a-", "the server chooses its name"),
        ("name: a\n  annotations: {helm.sh/hook: pre-install}", "Helm hook"),
        ("name: a\n  annotations: {config.kubernetes.io/local-config: 'true'}", "local configuration"),
        ("name: {{ .Release.Name }}-a", "decides its name"),
        ("name: a-${TEAM}", "decides its name"),
        ("name: a\n  namespace: $NAMESPACE", "decides its namespace"),
    ],
)
def test_some_objects_are_only_a_note(declare, metadata, why):
    declared = declare({"r.yaml": ROLE.replace("name: reader", metadata)})
    assert documents(declared) == {} and why in declared.notes[0]


@pytest.mark.parametrize(
    "rules", ["- verbs: [get, '${VERB}']", "- verbs:\n  - {{ verb }}", "- verbs: [get]\n{{- if .x }}\n- {}\n{{- end }}"]
)
def test_a_setting_with_a_placeholder_is_unknown_and_noted(declare, rules):
    declared = declare({"r.yaml": ROLE.replace("- verbs: [get]", rules)})
    document = documents(declared)["Role/default/reader"]
    assert (document.settings, document.unknown) == ({}, ("rules",))
    assert declared.notes[0].startswith("r.yaml:5: a placeholder decides rules of")


@pytest.mark.parametrize("text", ["{{ request.object.spec }}", "$(VAR)", "{$ENV}", "${pvc.name}", "$${VAR}", "$HOME"])
def test_text_that_only_looks_like_a_placeholder_is_compared(declare, text):
    [document] = documents(declare({"p.yaml": POLICY + json.dumps(text)}, kinds=["ClusterPolicy"])).values()
    assert document.settings == {"spec.text": text}


def test_the_variables_of_aws_auth_are_its_own(declare):
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: aws-auth, namespace: kube-system}\n"
    data = "data:\n  mapRoles: |\n    - username: a:{{SessionName}}\n  mapUsers: |\n    - userarn: a:{{ account }}\n"
    [document] = documents(declare({"a.yaml": head + data})).values()
    assert (list(document.settings), document.unknown) == (["data.mapRoles"], ("data.mapUsers",))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (ROLE + "  x: [\n", "7: not valid YAML"),
        (ROLE.replace("[get]", "\n  - get\n  - no"), "8: Kubernetes takes only text"),
        (ROLE.replace("reader", "a\n  labels: {b: on}"), "5: Kubernetes takes only text"),
        (ROLE.replace("reader", "no"), "1: Role: `metadata.name` is not text"),
        (ROLE.replace("name:", "nam:"), "1: Role: `metadata.name` is missing"),
        (ROLE.replace("Role", "role"), "2: no such kind. Did you mean 'Role'?"),
        (ROLE.replace("kind: Role\n", ""), "1: `kind` is missing"),
        (ROLE.removeprefix(RBAC), "1: `apiVersion` is missing"),
        (ROLE + "a: " + "[" * 200, "7: nested more than"),
    ],
)
def test_a_broken_file_has_its_line_and_keeps_what_it_declared(declare, text, says):
    before = [("Role/default/a", "object@a/bad.yaml"), ("Role/default/b", "object@a/deleted.yaml")]
    [reading] = declare({"a/bad.yaml": text, "a/ok.yaml": ROLE}, ["a"], previous=lambda source: before).readings
    assert (reading.outcome, len(reading.observations)) == ("partial", 1)
    assert reading.detail.startswith(f"a/bad.yaml:{says}")
    assert reading.unread == (Unread("Role/default/a", "declared", "object@a/bad.yaml"),)


def test_the_command_lists_objects_unknown_settings_and_other_kinds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "a.yaml").write_text("\n---\n".join([json.dumps(SHOP), POLICY + "${X}"]))
    assert [tuple(row.values()) for row in cprec("declared", "a.yaml", "--kind", "cpol", "--format", "json").json] == [
        ("ClusterPolicy.kyverno.io/p", "spec.text", None, "a.yaml:7", None, True, None),
        ("Namespace/shop", None, None, "a.yaml:1", None, False, None),
    ]
    assert "unknown" in cprec("declared", "a.yaml", "--kind", "cpol").out
    assert cprec("declared", "a.yaml", "--kind", "secrets").status == 2
