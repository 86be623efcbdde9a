import copy
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.iac.model import CodeFile, Declaration
from collectors.terraform.format import FORMAT
from schemas.errors import FileError


def state(*resources):
    return {"version": 4, "terraform_version": "1.9.0", "lineage": "l", "resources": list(resources)}


def resource(kind, name, attributes, *, mode="managed", **instance):
    attributes = {"metadata": [{"name": name}]} | attributes
    instances = [{"attributes": attributes, **instance}]
    return {"mode": mode, "type": f"kubernetes_{kind}", "name": name, "instances": instances}


def path(*keys):
    return [{"type": "index", "value": {"value": key}} for key in keys]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ({"version": 3, "serial": 1, "modules": []}, "state version 3, and only 4 is read. Apply once"),
        ({"version": 5, "lineage": "l"}, "terraform show -json"),
        ({"version": 3, "serial": 1, "lineage": "l", "backend": {"config": {"key": "hush"}}}, "state, pull"),
        ({"serial": 1, "lineage": "l", "encrypted_data": "hush", "encryption_version": "v0"}, "encrypted by OpenTofu"),
        ({"format_version": "1.0"}, "found no state"),
        ({"format_version": "2.0", "values": {}}, "newer JSON format"),
        ({"format_version": "1.2", "planned_values": {}, "errored": True}, "a plan that failed"),
        (state() | {"resources": "hush"}, "not listed as Terraform lists them"),
        ('{"@level":"info","@message":"hush","@module":"terraform.ui"}\n{}', "-out=PLAN"),
        ('{"version": 4, "serial": 1,\n"outputs": hush}', "tf.json:2: not the JSON that Terraform writes"),
        ('{"version": 4, "serial": 1,\n"outputs": {\n"a": "hush', "tf.json:3: this Terraform file is cut off"),
        pytest.param('{"version": 4, "serial": 1, "outputs": ' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_file_that_cannot_be_read_is_an_error_with_the_fix_and_none_of_its_content(read, content, advice):
    error = read(content)
    assert isinstance(error, FileError) and advice in str(error) and "hush" not in str(error)


def test_a_binary_plan_is_an_error_with_the_fix(parsing):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("tfplan", "hush")
    file = CodeFile("plan", stream.getvalue(), "")
    assert FORMAT.recognises(file)
    assert "terraform show -json PLAN" in str(FORMAT.read([file], parsing)["plan"])


@pytest.mark.parametrize("form", ["terraform.tfstate", "show.json", "plan.json"])
def test_a_file_cut_off_anywhere_declares_nothing(recorded, read, form):
    text = recorded[f"shop/{form}"]
    for end in range(60, len(text) - 2, 997):
        assert "cut off" in str(read(text[:end]))


@pytest.mark.parametrize(
    "content",
    [
        {"apiVersion": "v1", "kind": "ConfigMap", "data": {"terraform_version": "1", "state": json.dumps(state())}},
        {"terraform_version": "1.9.0", "region": "eu"},
        {"version": 4, "name": "a package"},
    ],
)
def test_other_json_is_not_taken_for_terraforms(content):
    text = json.dumps(content)
    assert not FORMAT.recognises(CodeFile("a.json", text.encode(), text))


def test_a_resource_that_does_not_decode_is_no_opinion_and_the_rest_is_read(read):
    declaration = read(state(resource("cluster_role", "odd", {"rule": "hush"}), resource("namespace", "fine", {})))
    assert [(each.subject, each.document.complete) for each in declaration.statements] == [
        ("ClusterRole/odd", False),
        ("Namespace/fine", True),
    ]
    assert declaration.notes == [
        "tf.json:11: kubernetes_cluster_role.odd is not compared: `rule` has an unexpected type."
    ]


def test_data_sources_and_deposed_objects_declare_nothing(read):
    stored = state(resource("namespace", "a", {}, mode="data"), resource("namespace", "b", {}, deposed="00aa"))
    deposed = {"type": "kubernetes_namespace", "deposed_key": "00aa", "values": {"metadata": [{"name": "b"}]}}
    shown = {"format_version": "1.0", "values": {"root_module": {"resources": [deposed]}}}
    assert read(stored) == read(shown) == Declaration(gaps=[])


def test_other_provider_versions_are_read_as_far_as_they_are_known(read):
    rule = {"api_groups": [None], "verbs": ["get"], "novelty": "hush"}
    declaration = read(
        state(
            resource("role", "r", {"rule": [rule], "unset_novelty": None}),
            resource("priority_class", "p", {"value": "-5", "global_default": "true"}),
            resource("network_policy", "n", {"spec": [{"pod_selector": [None], "ingress": [None], "egress": []}]}),
        )
    )
    assert {each.subject: each.document.settings for each in declaration.statements} == {
        "Role/default/r": {"rules": [{"apiGroups": [""], "verbs": ["get"]}]},
        "PriorityClass/p": {"value": -5, "globalDefault": True},
        "NetworkPolicy/default/n": {"spec.podSelector": {}, "spec.ingress": [{}]},
    }
    assert declaration.notes == ["tf.json:11: `novelty` of kubernetes_role.r is not an attribute that is read."]


def test_a_sensitive_ca_bundle_leaves_the_rest_of_the_webhook_compared(documents):
    webhook = {"name": "w", "failure_policy": "Fail", "client_config": [{"ca_bundle": "hush", "url": "https://w"}]}
    marks = [path("webhook", 0, "client_config", 0, "ca_bundle")]
    stored = resource("mutating_webhook_configuration", "w", {"webhook": [webhook]}, sensitive_attributes=marks)
    assert documents(state(stored))["MutatingWebhookConfiguration/w"].settings == {
        "webhooks": [{"name": "w", "failurePolicy": "Fail", "clientConfig": {"url": "https://w"}}]
    }


def test_a_mark_that_cannot_be_followed_hides_all_that_it_reached(documents):
    marks = [path("rule", 0, "verbs", "hush")]
    stored = resource("role", "r", {"rule": [{"verbs": ["hush"]}]}, sensitive_attributes=marks)
    document = documents(state(stored))["Role/default/r"]
    assert (document.settings, document.unknown) == ({}, ("rules",))


def test_a_secret_in_a_manifest_is_not_kept_though_nobody_marked_it(read):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": "hush"}}
    assert "hush" not in repr(read(state(resource("manifest", "s", {"manifest": {"value": secret, "type": []}}))))


def test_an_imported_manifest_is_declared_but_its_live_values_are_not_taken_for_code(documents):
    served = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "r"}, "handler": "runc"}
    stored = resource("manifest", "r", {"manifest": None, "object": {"value": served, "type": []}})
    document = documents(state(stored))["RuntimeClass/r"]
    assert (document.settings, document.complete) == ({}, False)


def test_junk_in_one_resource_costs_at_most_that_object(recorded, read):
    states = [json.loads(recorded[f"{folder}/terraform.tfstate"]) for folder in ("shop", "corners")]
    resources = [each for stored in states for each in stored["resources"]]

    @settings(derandomize=True, max_examples=300, deadline=None, database=None)
    @given(data=st.data())
    def check(data):
        victim = copy.deepcopy(resources[data.draw(st.integers(0, len(resources) - 1))])
        parent, key = victim["instances"][0], data.draw(st.sampled_from(["attributes"] * 5 + ["sensitive_attributes"]))
        while parent[key] and isinstance(parent[key], dict | list) and data.draw(st.integers(0, 6)):
            parent = parent[key]
            key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        parent[key] = copy.deepcopy(
            data.draw(st.sampled_from([None, True, 7, 1.5, "", "a/b", [], [[1]], {}, {"a": [2]}]))
        )
        declaration = read(state(victim, resource("namespace", "fine", {})))
        assert declaration.statements[-1].subject == "Namespace/fine"

    check()


def test_a_name_in_sensitive_metadata_is_not_taken_from_the_served_object(read):
    body = {"value": {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "hush"}}, "type": []}
    marks = [path("manifest", "metadata")]
    declaration = read(state(resource("manifest", "n", {"manifest": body, "object": body}, sensitive_attributes=marks)))
    assert not declaration.statements and "hush" not in repr(declaration)
