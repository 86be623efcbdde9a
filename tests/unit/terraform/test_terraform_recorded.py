"""Files from a real Terraform, against the objects that a real API server then held."""

import json

import pytest

from collectors.iac.collect import read_declared
from collectors.iac.objects import statement
from collectors.terraform.typed_attributes import BOOKKEEPING, PATCHES, TYPED
from schemas.objects import kinds
from schemas.objects.documents import tree_of

FORMS = ("terraform.tfstate", "show.json", "first-plan.json", "plan.json")
SERVER_DEFAULTS = {
    "apiGroup": "rbac.authorization.k8s.io",
    "defaultRequest": {"cpu": "500m", "memory": "512Mi"},
    "immutable": False,
    "lendablePercent": 0,
    "matchingPrecedence": 1000,
    "matchPolicy": "Equivalent",
    "namespaceSelector": {},
    "objectSelector": {},
    "policyTypes": ["Ingress"],
    "preemptionPolicy": "PreemptLowerPriority",
    "protocol": "TCP",
    "scope": "*",
}
QUANTITIES = {"0.5": "500m", "1000m": "1", "1024Mi": "1Gi", "3072Mi": "3Gi"}


def assert_alike(declared, live, where):
    if isinstance(live, dict):
        assert declared.keys() <= live.keys(), where
        for key, value in live.items():
            if key in declared:
                assert_alike(declared[key], value, f"{where}.{key}")
            elif not (key == "namespace" and live.get("kind") in ("User", "Group")):
                assert (key, value) in SERVER_DEFAULTS.items(), where
    elif isinstance(live, list):
        order = sorted if isinstance(live[0], str) else list
        for mine, theirs in zip(order(declared), order(live), strict=True):
            assert_alike(mine, theirs, where)
    else:
        assert (type(declared), QUANTITIES.get(declared, declared)) == (type(live), live), where


def live_settings(body, parsing):
    if body["kind"] == "Namespace":
        del body["spec"], body["metadata"]["labels"]["kubernetes.io/metadata.name"]
    if "aggregationRule" in body:
        del body["rules"]
    found = statement(body, path="live", line=1, form="live", parsing=parsing)
    return found.subject, found.document.settings


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("folder", ["shop", "corners"])
def test_declared_objects_are_the_live_ones_but_for_server_defaults(recorded, documents, parsing, folder, form):
    live = dict(live_settings(body, parsing) for body in json.loads(recorded[f"{folder}/live.json"]))
    declared = documents(recorded[f"{folder}/{form}"])
    unnamed = {name for name in live if name.startswith("Namespace/gen-") or name == "ClusterRole/hidden"}
    assert declared.keys() == live.keys() - (unnamed if form == "first-plan.json" else set())
    for subject, document in declared.items():
        hidden = tuple(document.unknown) if document.complete else ("",)
        known = {name: value for name, value in live[subject].items() if not name.startswith(hidden)}
        assert_alike(tree_of(document.settings), tree_of(known), subject)


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_code_is_read_whole_and_without_notes(recorded, read, form):
    declaration = read(recorded[f"shop/{form}"])
    assert len(declaration.statements) == 20 and declaration.notes == []
    assert all(each.document.complete and not each.document.unknown for each in declaration.statements)


def test_a_refresh_changes_nothing_though_a_controller_filled_in_rules(recorded, documents):
    before, after = (documents(recorded[f"shop/{name}.tfstate"]) for name in ("terraform", "refreshed"))
    assert {name: each.settings for name, each in after.items()} == {
        name: each.settings for name, each in before.items()
    }


@pytest.mark.parametrize("form", FORMS)
def test_each_object_has_its_address_and_line(recorded, documents, form):
    text = json.dumps(json.loads(recorded[f"shop/{form}"]), indent=1, sort_keys=form == "plan.json")
    found = documents(text)
    assert found["Role/shop/reader"].facts["address"] == "module.shop.kubernetes_role_v1.reader"
    assert found["RuntimeClass/sandboxed"].facts["address"] == "kubernetes_runtime_class_v1.sandboxed[0]"
    assert found["ClusterRole/monitoring-pods"].facts["address"] == 'kubernetes_cluster_role_v1.monitoring_part["pods"]'
    for subject, document in found.items():
        line = int(document.facts["at"].removeprefix("tf.json:"))
        resource, _ = json.JSONDecoder().raw_decode("".join(text.splitlines()[line - 1 :]).lstrip())
        assert f'"name": "{kinds.parts(subject)[2]}"' in json.dumps(resource)
        assert document.facts["format"] == ("terraform-plan" if "plan" in form else "terraform-state")


@pytest.mark.parametrize("form", FORMS)
def test_nothing_sensitive_is_kept_or_quoted(recorded, read, form):
    text = recorded[f"corners/{form}"]
    for secret in ("marked-sensitive", "inside-a-secret"):
        assert secret in text and secret not in repr(read(text))


def test_values_unknown_until_apply_are_no_opinion_and_listed(recorded, read, documents):
    text = recorded["corners/first-plan.json"]
    assert {name: each.unknown for name, each in documents(text).items() if each.unknown} == {
        "ConfigMap/kube-system/aws-auth": ("data.hidden",),
        "Namespace/edge": ('metadata.annotations."example.com/x"', "metadata.labels"),
        "NetworkPolicy/default/m": ("metadata.labels.a", "metadata.labels.s"),
        "Role/default/r": ("rules",),
        "RoleBinding/default/b": ("roleRef.name", "subjects"),
    }
    notes = "\n".join(read(text).notes)
    assert "rules of Role/default/r is sensitive or not yet known" in notes
    assert "kubernetes_namespace.gen is not compared: its name" in notes
    assert "kubernetes_labels.l is not compared: it only patches" in notes
    assert "skipped 1 of kubernetes_secret_v1" in notes


def test_a_plan_declares_what_will_be_there_afterwards(recorded, read, documents):
    edited = recorded["shop/edited-plan.json"]
    assert len(read(edited).statements) == 19 and "RuntimeClass/sandboxed" not in documents(edited)
    assert documents(edited)["PriorityClass/important"].settings["value"] == 5
    assert documents(edited)["StorageClass/fast"].facts["address"] == "kubernetes_storage_class_v1.quick"
    assert read(recorded["shop/destroy-plan.json"]).statements == []


@pytest.mark.parametrize("name", ["target", "refresh-only"])
def test_what_a_plan_leaves_out_is_still_declared_with_a_note(recorded, read, name):
    declaration = read(recorded[f"shop/{name}-plan.json"])
    assert len(declaration.statements) == 20
    assert ["leaves resources out" in note for note in declaration.notes] == [True]


def test_a_state_in_a_folder_is_found_even_as_utf16_and_its_backup_is_not(recorded, parsing, tmp_path):
    (tmp_path / "infra").mkdir()
    (tmp_path / "infra/terraform.tfstate").write_text(recorded["shop/terraform.tfstate"], "utf-16", newline="\r\n")
    (tmp_path / "infra/terraform.tfstate.backup").write_text(recorded["corners/terraform.tfstate"])
    (reading,) = read_declared(["infra"], tmp_path, parsing).readings
    assert (reading.outcome, len(reading.observations)) == ("ok", 20)


def assert_table_fits(table, shape, where):
    types = {"number": ["number"], "flag": ["bool"], "map": [["map", "string"]]}
    types["texts"] = [["list", "string"], ["set", "string"]]
    assert shape.keys() - BOOKKEEPING <= table.keys(), where
    assert table.keys() - {"namespace"} <= shape.keys(), where
    for name in table.keys() & shape.keys():
        attribute, real = table[name], shape[name]
        if attribute.inside:
            # The API has a list of topologies, of which the provider takes one.
            assert real["single"] == (attribute.form != "many" or name == "allowed_topologies"), f"{where}.{name}"
            assert_table_fits(attribute.inside, real["inside"], f"{where}.{name}")
        else:
            assert real in types.get(attribute.form, ["string"]), f"{where}.{name}"


def test_the_tables_have_every_attribute_of_the_real_providers_schema(recorded):
    schema = json.loads(recorded["schema.json"])
    spelled = {f"kubernetes{kind}{end}".lower() for kind in (*kinds.STANDARD, "ConfigMap") for end in ("", "v1")}
    wanted = {name for name in schema if name.replace("_", "") in spelled}
    assert len(wanted) == 30 and wanted <= TYPED.keys() and schema.keys() >= PATCHES
    for name in wanted:
        assert_table_fits(TYPED[name].attributes, schema[name], name)
