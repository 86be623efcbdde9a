"""Exports, checked by compliance-trestle. It needs no lab, and its dependencies need an environment of their own."""

import json
import subprocess
import sys
from functools import partial

import platformdirs
import pytest

from recorder.demo.replay import replay
from tests.support.fixtures import make_world, own_home, world
from tests.support.reports import Exported, export, hostile_estate
from tests.support.world import cprec

__all__ = ["make_world", "own_home", "world"]

TRESTLE = "5.2.0"
_CACHE = platformdirs.user_cache_path("cprec-tests")


@pytest.fixture(scope="module")
def trestle():
    folder = _CACHE / f"trestle-{TRESTLE}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", f"compliance-trestle=={TRESTLE}"], check=True)
        (folder / "installed").touch()
    return folder / "bin/trestle"


@pytest.fixture
def validate(trestle, tmp_path):
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    run = partial(subprocess.run, cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    run([trestle, "init"], check=True)

    def validated(content):
        file = workspace / "assessment-results/export/assessment-results.json"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
        return run([trestle, "validate", "--file", file])

    return validated


def assert_valid(done):
    assert done.returncode == 0 and done.stdout.startswith("VALID") and "warn" not in done.stdout.lower(), done.stdout


def test_the_demo_is_valid_and_a_spoiled_copy_is_not(validate, tmp_path):
    list(replay(tmp_path / "demo.db"))
    report = Exported(partial(cprec, "--db", tmp_path / "demo.db"), tmp_path, "--all")
    assert_valid(validate(report.files["oscal.json"]))
    spoiled = report.oscal
    spoiled["results"][0]["findings"][0]["target"]["status"]["state"] = "unobserved"
    assert validate(json.dumps({"assessment-results": spoiled}).encode()).returncode != 0


def test_an_estate_with_hostile_names_is_valid(validate, world):
    hostile_estate(world)
    assert_valid(validate(export(world, -5, 60, "--all").files["oscal.json"]))
