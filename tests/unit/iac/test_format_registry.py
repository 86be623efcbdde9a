"""Formats are imported only when a file may be of them."""

import json
import subprocess
import sys

from collectors.iac.registry import FORMATS, SUFFIXES
from tests.support.declared_files import read

READ_A_FOLDER = """
import sys
from pathlib import Path
from collectors.context import Parsing
from collectors.iac.collect import read_declared
from schemas.catalogue.lookup import Catalogue
from schemas.secrets import Fingerprinter
[reading] = read_declared(["."], Path(sys.argv[1]), Parsing(Catalogue.installed(), Fingerprinter(b"key"))).readings
print(*(each.subject for each in reading.observations), *sys.modules)
"""


def test_a_folder_of_manifests_imports_no_other_format(tmp_path):
    hook = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: a}\n"
    (tmp_path / "hook.yaml").write_text(hook)
    (tmp_path / "README.md").write_text("Our manifests.")
    printed = subprocess.check_output([sys.executable, "-c", READ_A_FOLDER, tmp_path], text=True).split()
    assert printed[0] == "ValidatingWebhookConfiguration/a"
    assert not {kind.module for kind in FORMATS}.intersection(printed)


def test_a_file_in_a_folder_is_opened_if_any_format_has_its_suffix():
    assert {suffix for kind in FORMATS for suffix in kind.format.suffixes} == SUFFIXES


def test_a_talos_config_in_json_is_not_taken_for_the_policy_inside_it(tmp_path):
    server = {"extraArgs": {"event-ttl": "2h"}, "auditPolicy": {"apiVersion": "audit.k8s.io/v1", "kind": "Policy"}}
    config = {"machine": {"type": "controlplane"}, "cluster": {"apiServer": server}}
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "labels": {"apiServer": "b"}}}
    found = read(tmp_path, {"node.json": json.dumps(config, indent=2), "a.json": json.dumps(manifest, indent=2)})
    assert found.values["kube-apiserver/*", "event-ttl"] == "2h0m0s"
    assert found.values["Namespace/a", "metadata.labels.apiServer"] == "b"
