"""The unit, the example config and the alert rules, each put to the program that reads it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from recorder.configfile import read_config
from recorder.install import shipped
from tests.support.daemon import Daemon

TOP = Path(__file__).parents[3]
RULES = shipped.folder() / "prometheus-rules.yaml"
CASES = Path(__file__).with_name("shipped_rule_cases.yaml")


def tool(name, *arguments, stdin=None):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *map(str, arguments)], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_example_config_loads_and_keeps_its_record_where_the_unit_may_write():
    config = read_config(shipped.folder() / "cprec.yaml")
    assert Path(config.database).parent == Path(config.waivers).parent == shipped.STATE


def test_it_also_loads_with_every_example_switched_on(tmp_path):
    text = re.sub(r"(?m)^( *)#(?=\S|  )", r"\1", (shipped.folder() / "cprec.yaml").read_text())
    (tmp_path / "cprec.yaml").write_text(text)
    config = read_config(tmp_path / "cprec.yaml")
    assert [cluster.place and cluster.place.provider for cluster in config.clusters] == [None, "eks", "gke", "aks"]
    assert config.retention and config.alerts.routes and config.clusters[0].ssh.sudo and config.clusters[0].cron


def test_systemd_understands_the_unit_for_a_program_with_an_odd_path_and_rates_it_well(tmp_path, monkeypatch):
    program = tmp_path / "100% odd" / "cprec"
    program.parent.mkdir()
    program.touch(0o755)
    monkeypatch.setattr("sysconfig.get_path", lambda _: program.parent)
    unit = tmp_path / shipped.UNIT
    unit.write_text(shipped.files()[shipped.UNIT].text)
    assert shipped.UNIT not in tool("systemd-analyze", "verify", unit)
    tool("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_rules_pass_promtools_checks():
    tool("promtool", "check", "rules", "--lint-fatal", RULES)


def test_each_rule_fires_when_it_should_and_only_then(tmp_path):
    """The cases name only what fires, and get each rule's labels from ALERTS, so rewording a rule breaks none."""
    cases = yaml.safe_load(CASES.read_text())
    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": [{"series": series, "values": values} for series, values in case["series"].items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname, cluster) (ALERTS{alertstate="firing"})',
                    "eval_time": time,
                    "exp_samples": [{"labels": labels, "value": 1} for labels in firing],
                }
                for time, firing in case["firing"].items()
            ],
        }
        for name, case in cases.items()
    ]
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    tool("promtool", "test", "rules", tmp_path / "tests.yaml")
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    for text in (CASES.read_text(), (TOP / "docs/reference/daemon.md").read_text()):
        assert set(re.findall(r"Cprec\w+", text)) == alerts


@pytest.fixture
def metrics(world):
    world.flags({"profiling": "false"})
    with Daemon(world.folder, [world.cluster]) as daemon:
        daemon.cycles(1)
        return daemon.get("/metrics")[1]


def test_the_real_metrics_are_those_that_are_documented_and_cover_the_rules_and_promtool_likes_them(metrics):
    def names(text):
        return set(re.findall(r"\bcprec_[a-z_]+", text))

    served = set(re.findall(r"(?m)^cprec_\w+", metrics))
    assert names((TOP / "docs/reference/daemon.md").read_text()) == served
    assert names("".join(path.read_text() for path in (RULES, CASES, *TOP.glob("docs/**/*.md")))) <= served
    tool("promtool", "check", "metrics", stdin=metrics)
