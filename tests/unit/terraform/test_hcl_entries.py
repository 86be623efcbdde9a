import json
import os
import shutil
import subprocess
import sys

import pytest

from collectors.iac.collect import read_declared
from collectors.terraform.hcl import declaration
from schemas.config import Code, recordable
from tests.support.hcl import write

PUBLIC = "resourcesVpcConfig.endpointPublicAccess"
MODULE = """\
variable "public" { default = true }
resource "aws_eks_cluster" "this" {
  name = "shop"
  vpc_config { endpoint_public_access = var.public }
}
"""
CALL = 'module "cluster" {\n  source = "../module"\n  public = false\n}\n'
ENVIRONMENTS = {
    "infra/main.tf": MODULE,
    "infra/dev.tfvars": "public = true",
    "infra/envs/prod.tfvars": "public = false",
}


@pytest.fixture
def declare(tmp_path, parsing):
    """Each call is told what the one before it declared, as a recorder is."""
    last = {}

    def run(files, *entries):
        write(tmp_path, files)
        declared = read_declared(entries, tmp_path, parsing, previous=lambda source: last.get(source, ()))
        for reading in declared.readings:
            if reading.outcome == "ok":
                last[reading.source] = [(each.subject, each.part) for each in reading.observations]
        return declared

    return run


@pytest.fixture
def commit(tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}

    def run(files):
        write(folder := tmp_path / "repository", files)
        for words in ("init", "add --all", "commit --message=change", "rev-parse HEAD"):
            command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *words.split()]
            done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True)
        return done.stdout[:12]

    return run


def public(declared):
    documents = [each.document for reading in declared.readings for each in reading.observations]
    return [(each.settings.get(PUBLIC, "no opinion"), each.locations[PUBLIC]) for each in documents]


def test_a_file_stands_for_its_module_which_counts_once(declare):
    files = {"infra/main.tf": MODULE, "infra/other.tf": "", "infra/terraform.tfvars": "public = false"}
    declared = declare(files, "infra/other.tf", "infra/main.tf")
    assert public(declared) == [(False, "infra/terraform.tfvars:1")]
    assert [(each.outcome, each.detail) for each in declared.readings] == [("ok", "")] * 2


@pytest.mark.parametrize("entries", [["."], ["module", "live"], ["live"]])
def test_a_called_module_is_no_root(declare, entries):
    assert public(declare({"live/main.tf": CALL, "module/main.tf": MODULE}, *entries)) == [(False, "live/main.tf:3")]


def test_folders_that_share_a_linked_file_are_each_a_root(declare, tmp_path):
    write(tmp_path, {"a/main.tf": MODULE, "b/terraform.tfvars": "public = false"})
    (tmp_path / "b/main.tf").symlink_to("../a/main.tf")
    assert public(declare({}, ".")) == [(True, "a/main.tf:1"), (False, "b/terraform.tfvars:1")]


@pytest.mark.parametrize("rival", ["infra/prod.tfvars", "infra/envs/prod/terraform.tfvars", "vars/prod.tfvars"])
def test_a_default_is_no_opinion_while_a_file_that_may_be_in_use_sets_another_value(declare, rival):
    declared = declare({"infra/main.tf": MODULE, rival: "\npublic = false"}, ".")
    assert public(declared) == [("no opinion", "infra/main.tf:4")]
    assert f"{rival}:2: no opinion on var.public" in declared.notes[0]
    assert public(declare({rival: "public = true"}, ".")) == [(True, "infra/main.tf:1")]
    assert public(declare({rival: "public = false"}, "infra", rival)) == [(False, f"{rival}:1")]


def test_files_saved_on_windows_are_read_and_an_empty_one_is_pointed_out(declare):
    files = {"main.tf": f"\ufeff# a\n{MODULE}".replace("\n", "\r\n"), "a.auto.tfvars": ""}
    declared = declare(files | {"terraform.tfvars": "\r\npublic = false\r\n".encode("utf-16")}, ".")
    assert public(declared) == [(False, "terraform.tfvars:2")]
    assert declared.notes == ["a.auto.tfvars:1: the file is empty, and sets no variable."]


def test_defaults_are_no_opinion_under_terragrunt(declare):
    assert public(declare({"main.tf": MODULE, "terragrunt.hcl": ""}, "main.tf")) == [("no opinion", "main.tf:4")]


@pytest.mark.parametrize(
    ("entries", "place"),
    [
        (["infra/envs/prod.tfvars"], "infra/envs/prod.tfvars:1"),
        (["infra/dev.tfvars", "infra/envs/prod.tfvars", "infra"], "infra/envs/prod.tfvars:1"),
        ([Code(path="infra", var_files=("infra/envs/prod.tfvars",))], "infra/envs/prod.tfvars:1"),
        ([Code(path="infra", variables={"public": False})], "infra/main.tf:1"),
    ],
)
def test_the_user_can_say_which_variables_are_in_use(declare, entries, place):
    declared = declare(ENVIRONMENTS, *entries)
    assert (public(declared), declared.notes) == ([(False, place)], [])
    assert {(each.outcome, each.detail) for each in declared.readings} == {("ok", "")}


def test_a_misspelt_variable_is_an_error(declare):
    [reading] = declare(ENVIRONMENTS, Code(path="infra", variables={"pubilc": False})).readings
    assert (reading.outcome, reading.observations) == ("failed", ())
    assert "Did you mean 'public'?" in reading.detail


def test_a_named_file_of_variables_that_is_gone_does_not_bring_the_defaults_back(declare):
    declared = declare({"infra/main.tf": MODULE}, "infra", "infra/prod.tfvars")
    assert [each.outcome for each in declared.readings] == ["failed", "failed"]
    assert declared.readings[0].detail.startswith("infra/prod.tfvars: no such file")


def test_variables_are_recorded_as_fingerprints(parsing):
    [entry] = recordable((Code(path="infra", variables={"token": "hunter2"}),), parsing.secrets)
    assert entry.variables["token"].startswith("hmac:")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"live/main.tf": CALL[:20]}, "live/main.tf:1: "),
        ({"live/main.tf": CALL + "}"}, "live/main.tf:5: "),
        ({"live/terraform.tfvars": "a = 1\nb ="}, "live/terraform.tfvars:2: "),
        ({"live/a.auto.tfvars.json": '{\n"a": }'}, "live/a.auto.tfvars.json:2: "),
        ({"module/main.tf": MODULE + '"'}, "module/main.tf:6: "),
        ({"module/main.tf": ""}, "module/main.tf:1: it is empty now"),
        ({"live/main.tf": CALL.replace("../module", "../gone")}, "live/main.tf:1: no module is in gone"),
    ],
)
def test_what_a_broken_module_declared_stands_as_stale_beside_the_others(declare, change, fault):
    files = {"live/main.tf": CALL, "module/main.tf": MODULE, "other/main.tf": MODULE}
    live, other = declare(files, ".").readings[0].observations
    [reading] = declare(change, ".").readings
    assert (reading.outcome, reading.detail[: len(fault)]) == ("partial", fault)
    assert [(each.subject, each.part) for each in reading.unread] == [(live.subject, live.part)]
    assert reading.observations == (other,)


def test_a_module_that_is_not_installed_is_a_note_unless_it_used_to_declare(declare, tmp_path):
    files = {"main.tf": 'module "a" { source = "acme/cluster/aws" }\nresource "kubernetes_role" "a" {}'}
    declared = declare(files, ".")
    assert declared.readings[0].outcome == "ok"
    assert declared.notes[0].startswith("main.tf:1: skipped: module a is not installed")
    assert declared.notes[1].endswith("To compare them, declare the state or a plan.")
    records = json.dumps({"Modules": [{"Key": "a", "Source": "acme/cluster/aws", "Dir": ".terraform/modules/a"}]})
    installed = {".terraform/modules/modules.json": records, ".terraform/modules/a/main.tf": MODULE}
    [seen] = declare(installed, ".").readings[0].observations
    shutil.rmtree(tmp_path / ".terraform")
    [reading] = declare({}, ".").readings
    assert (reading.outcome, [each.part for each in reading.unread]) == ("partial", [seen.part])


def test_each_location_has_the_commit_of_its_own_file(declare, commit):
    first, second = commit({"module/main.tf": MODULE}), commit({"live/main.tf": CALL})
    declared = declare({}, "repository/live")
    assert public(declared) == [(False, f"repository/live/main.tf:3@{second}")]
    assert declared.readings[0].observations[0].document.facts["at"] == f"repository/module/main.tf:2@{first}"
    edited = declare({"repository/live/main.tf": f"\n{CALL}"}, "repository/live")
    assert public(edited) == [(False, f"repository/live/main.tf:4@{second}+dirty")]


def test_a_followed_branch_is_never_left(declare, commit, tmp_path):
    write(tmp_path, {"outside/main.tf": MODULE})
    climbing = CALL.replace("../module", "../" * 30 + str(tmp_path / "outside"))
    head = commit({"a/main.tf": CALL, "b/main.tf": climbing, "c/main.tf": MODULE, "module/main.tf": MODULE})
    paths = ("a", "b", Code(path="c", var_files=(str(tmp_path / "outside/main.tf"),)))
    declared = declare({}, Code(git="repository", paths=paths))
    assert public(declared) == [(False, f"a/main.tf:3@{head}")]
    assert ["outside the repository" in each.detail for each in declared.readings] == [False, True, True]


def test_a_module_is_worked_out_again_only_when_something_that_it_read_has_changed(declare, monkeypatch):
    runs, evaluate = [], declaration.evaluate_root
    monkeypatch.setattr(declaration, "evaluate_root", lambda *given: runs.append(1) or evaluate(*given))
    files = {"infra/main.tf": MODULE}
    assert public(declare(files, "infra")) == public(declare(files, "infra/main.tf"))
    assert len(runs) == 1
    assert public(declare({"infra/a.auto.tfvars": "public = false"}, "infra"))[0][0] is False
    assert public(declare({"infra/a.auto.tfvars": "public = true "}, "infra"))[0][0] is True


def test_the_parser_is_not_imported_until_terraform_code_is_met():
    code = "import sys, collectors.iac.collect; print({'hcl2', 'lark'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
