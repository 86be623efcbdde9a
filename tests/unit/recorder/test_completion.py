"""Tab, through the script that `--show-completion` prints and a real bash."""

import os
import subprocess
import sysconfig

import pytest

from tests.support.world import cprec


def tab(line):
    script = """eval "$(cprec --show-completion; :)"; read -ra COMP_WORDS <<<"$1"; [[ $1 == *' ' ]] && COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cprec_completion cprec; echo "${COMPREPLY[*]}" """
    path = {"PATH": os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))}
    done = subprocess.run(["bash", "-c", script, "bash", line], env=os.environ | path, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.split()


@pytest.fixture
def offered(monkeypatch):
    """As `tab`, in this process."""

    def ask(line):
        with monkeypatch.context() as patch:
            patch.setenv("_CPREC_COMPLETE", "complete_bash")
            patch.setenv("COMP_WORDS", line)
            patch.setenv("COMP_CWORD", str(len(line.split(" ")) - 1))
            return cprec().out.split()

    return ask


def test_bash_completes_a_command():
    assert tab("cprec wh") == ["who-can", "what-can"]


def test_options_and_their_choices_are_offered(offered):
    assert offered("cprec check --f") == ["--fail-on", "--format"]
    assert offered("cprec check --format s") == ["sarif"]
    assert offered("cprec cluster re") == ["rename", "retire", "resume"]
    assert offered("cprec defaults show kube-a") == ["kube-apiserver"]


def test_what_is_recorded_is_offered_without_asking_the_cluster(world, offered):
    world.flags({"profiling": "false"})
    world.run("snapshot", "--tag", "before")
    ids = sorted(row["id"] for row in world.data("findings"))
    world.api.stop()
    assert offered(f"cprec --config {world.config} check ") == ["prod"]
    assert offered(f"cprec show --db {world.database} prod kubelet/") == ["kubelet/cp1", "kubelet/w1"]
    assert offered(f"cprec --db {world.database} diff prod --from ") == ["before"]
    assert offered(f"cprec --db {world.database} fix ") == ids != []


def test_a_name_that_a_shell_would_evaluate_is_not_offered(world, offered):
    for name in ("plain", "a$(id)", "a`id`", "a;b", "a b", "a\\", "a)"):
        world.api.apply(
            {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}
        )
    world.run("snapshot")
    assert offered(f"cprec --db {world.database} show prod ClusterRole/") == ["ClusterRole/plain"]


def test_a_missing_record_or_a_broken_config_offers_nothing_and_makes_no_file(tmp_path, offered):
    (tmp_path / "broken.yaml").write_text("clusters: [")
    assert (
        offered(f"cprec --db {tmp_path}/none.db show ") == offered(f"cprec --config {tmp_path}/broken.yaml show ") == []
    )
    assert [path.name for path in tmp_path.iterdir()] == ["broken.yaml"]
