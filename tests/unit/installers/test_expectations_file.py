import pytest

from collectors.context import Parsing
from collectors.iac.collect import read_declared
from schemas.catalogue.lookup import Catalogue
from schemas.secrets import Fingerprinter

PARSING = Parsing(Catalogue.installed(), Fingerprinter(b"key"))
TEXT = """\
expectations:
  - subject: kube-apiserver/*
    setting: --profiling
    value: false
    reason: It exposes the heap.
  - subject: kube-apiserver
    settings:
      request-timeout: 60s
      authorization-mode: Node,RBAC
      feature-gates: KubeletTracing=true
      event-ttl: ${TTL}
      audit-log-path: ""
  - subject: kubelet/w*
    settings:
      max-pods: 110
      authentication: {anonymous: {enabled: false}}
  - {subject: "Namespace/*", setting: metadata.labels.tier, value: 3}
"""


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "e.yaml").write_bytes(text.encode())
        return read_declared(["e.yaml"], tmp_path, PARSING)

    return run


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("false", "'False'").replace("110", '"110"')],
    ids=["plain", "windows", "quoted"],
)
def test_values_take_the_types_of_their_settings(read, text):
    declared = read(text)
    documents = {each.subject: each.document for each in declared.readings[0].observations}
    assert {subject: document.settings for subject, document in documents.items()} == {
        "kube-apiserver/*": {
            "profiling": False,
            "request-timeout": "1m0s",
            "authorization-mode": ["Node", "RBAC"],
            "feature-gates.KubeletTracing": True,
            "audit-log-path": "",
        },
        "kubelet/w*": {"maxPods": 110, "authentication.anonymous.enabled": False},
        "Namespace/*": {"metadata.labels.tier": 3},
    }
    assert documents["kube-apiserver/*"].locations["request-timeout"] == "e.yaml:8"
    assert declared.notes == ["e.yaml:11: no opinion on event-ttl of kube-apiserver/*: a placeholder decides."]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("--profiling", "profilng", "3: kube-apiserver has no flag 'profilng'. Did you mean 'profiling'?"),
        ("value: false", "value: maybe", "3: profiling must be true or false."),
        ("value: false", "value:", "3: profiling has no value."),
        ("value: false", "value: [true, false]", "3: profiling must be one value"),
        ("value: false", "vaule: false", "4: unknown key 'vaule'. Did you mean 'value'?"),
        ("    value: false\n", "", "2: a setting or its value is missing"),
        ("60s", "60", "8: request-timeout must be a duration"),
        ("KubeletTracing", "KubeletTracng", "10: kube-apiserver has no feature gate 'KubeletTracng'."),
        ("{enabled:", "{enable:", "16: kubelet has no setting 'authentication.anonymous.enable'."),
        ("kube-apiserver/*", "apiserver/*", "2: no component is called 'apiserver'. Did you mean 'kube-apiserver'?"),
        ("request-timeout: 60s", "profiling: true", "8: profiling of kube-apiserver/* has another value on line 3."),
        ("  - subject: kubelet", "    subject: kubelet", "13: this key is written twice."),
        ("Namespace/*", "Secret/*", "17: Secrets are never read."),
    ],
)
def test_a_mistake_fails_the_file_and_names_its_line(read, old, new, problem):
    (reading,) = read(TEXT.replace(old, new)).readings
    assert reading.outcome == "failed" and reading.detail.startswith(f"e.yaml:{problem}")


def test_the_mistakes_of_all_entries_come_at_once(read):
    (reading,) = read(TEXT.replace("--profiling", "profilng").replace("110", "many")).readings
    assert reading.detail.endswith("Line 15: maxPods must be a whole number.")


def test_an_unmet_expectation_is_drift_and_a_pattern_that_matches_nothing_is_no_pass(world):
    path = world.folder / "expected.yaml"
    path.write_text(TEXT.rpartition("  - {subject")[0])
    world.cluster["declared"] = [path.name]
    found = [row for row in world.check() if row["severity"] != "info"]
    assert [(row["kind"], row["subject"], row["setting"], row["declared"], row["declared_at"]) for row in found] == [
        ("drift", "kube-apiserver/cp1", "profiling", False, "expected.yaml:3")
    ]
    path.write_text("expectations:\n- {subject: kubelet/gpu-*, setting: maxPods, value: 110}\n")
    result = world.run("check")
    assert result.status == 3 and "kubelet/gpu-*" in result.out
