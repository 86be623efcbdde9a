"""Formats are imported only when a file may be of them."""

import subprocess
import sys

from collectors.iac.registry import FORMATS, SUFFIXES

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
