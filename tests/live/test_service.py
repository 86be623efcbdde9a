"""The built wheel and its unit on a host of their own, installed by the commands in docs/operations.md.

admin1 has no Python and no route out. conda-forge's Python stands in for the host's. In place of the download that
`pip install -c requirements.lock .` makes, the dependencies are copied from this environment, and pip then installs the
wheel and checks them without an index.

It has its own cluster, since its grants and its edit would be findings in the others. The tests run in their order.
"""

import json
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support import least_privilege
from tests.support.cli import named
from tests.support.lab import cluster, eventually, lab, state
from tests.support.least_privilege import install, kubectl

TOP = Path(__file__).parents[2]
CONFIG = "/etc/cprec/cprec.yaml"
FILES = "/root/cprec-files"
PIP = "sudo /opt/cprec/bin/pip install -c requirements.lock ."
NOT_DEPENDENCIES = ("pip", "pip-*", "setuptools*", "*control_plane_recorder*", "mypy", "mypyc")
WEBHOOK = """
from http.server import BaseHTTPRequestHandler, HTTPServer

class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        with open("/root/hooked", "ab") as log:
            log.write(self.rfile.read(int(self.headers["Content-Length"])).replace(b"\\n", b"") + b"\\n")
        self.send_response(204)
        self.end_headers()

HTTPServer(("127.0.0.1", 8099), Hook).serve_forever()
"""
CREDENTIAL = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}


def admin(script):
    return lab("on", "admin1", "sh", "-ec", f"cd /root; {script}")


def cprec(arguments):
    return json.loads(admin(f"sudo -u cprec cprec {arguments} --format json"))


def unit(name):
    return admin(f"systemctl show cprec --value -p {name}").strip()


def snapshots():
    """How many complete ones this process has stored."""
    metrics = admin("curl -s http://127.0.0.1:9753/metrics || true")
    return sum(map(float, re.findall(r'^cprec_snapshots_total\{.*result="complete"\} (\S+)', metrics, re.MULTILINE)))


def cycles(count=2):
    wanted = snapshots() + count
    eventually(lambda: snapshots() >= wanted, 60)


def hooked():
    return admin("touch hooked; cat hooked").splitlines()


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    folder, packages = tmp_path_factory.mktemp("service"), sysconfig.get_path("purelib")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, TOP], check=True)
    minor = sysconfig.get_python_version()
    brought = lab("python", minor).strip()
    lab("tools")
    install_steps = (TOP / "docs/operations.md").read_text().partition("## Install")[2].partition("\n##")[0]
    program, account, access, start = re.findall(r"```sh\n(.*?)```", install_steps, re.DOTALL)
    assert PIP in program
    left_out = " ".join(f"--exclude='./{name}'" for name in NOT_DEPENDENCIES)
    offline = f"tar -C {packages} {left_out} -c . | tar -C /opt/cprec/lib/python{minor}/site-packages -x\n"
    offline += "/opt/cprec/bin/pip install -q --no-index /srv/*.whl"
    with cluster("1.33.4"):
        lab("boot", "admin1", packages)
        (wheel,) = folder.glob("*.whl")
        lab("on", "admin1", "sh", "-c", f"base64 -d >/srv/{wheel.name}", stdin=subprocess.getoutput(f"base64 {wheel}"))
        for path in (f"{brought}/bin/python3", f"{brought}/bin/git", "/opt/lab/tools/bin/helm"):
            wrapper = f'#!/bin/sh\nGIT_EXEC_PATH={brought}/libexec/git-core exec {path} "$@"\n'
            install("admin1", f"/usr/local/bin/{Path(path).name}", wrapper, "755")  # a link would lose its libraries
        admin(program.replace(PIP, offline) + account)
        grant(folder)
        admin(f"cd {FILES}\n{access}")
        yield SimpleNamespace(start=start)


def grant(folder):
    """With the files that the installed package wrote out."""
    for name in ("clusterrole.yaml", "cprec.sudoers", "cprec-probe", "recorder-key.pub"):
        (folder / name).write_text(admin(f"cat {FILES}/{name}"))
    key, probe = ((folder / name).read_text() for name in ("recorder-key.pub", "cprec-probe"))
    least_privilege.grant_on_host("cp1", key, shipped=folder, probe=probe)
    least_privilege.grant_in_cluster(folder / "kubeconfig", shipped=folder)
    kubeconfig = yaml.safe_load((folder / "kubeconfig").read_text())
    user = kubeconfig["users"][0]["user"]
    reply = json.dumps(CREDENTIAL | {"status": {"token": user.pop("token")}})
    user["exec"] = {"apiVersion": CREDENTIAL["apiVersion"], "command": "python3", "args": ["-c", f"print({reply!r})"]}
    install("admin1", f"{FILES}/prod.kubeconfig", yaml.safe_dump(kubeconfig), "600")
    install("admin1", f"{FILES}/known_hosts", (state() / "known_hosts").read_text(), "644")


@pytest.fixture(scope="module")
def untouched(watch):
    """What `doctor` says of the config as `init` wrote it."""
    return json.loads(admin("sudo cprec doctor --format json || [ $? = 3 ]"))


@pytest.fixture(scope="module")
def started(watch, untouched):
    """The code is a chart in Git that holds the shipped role, so that both programs run inside the unit."""
    install("admin1", "/srv/code/kubeadm.yaml", (state() / "kubeadm.yaml").read_text(), "644")
    install("admin1", "/srv/code/chart/Chart.yaml", "{apiVersion: v2, name: grants, version: 1.0.0}", "644")
    admin(f"""install -D -m 644 -t /srv/code/chart/templates {FILES}/clusterrole.yaml; cd /srv/code
        git init -q; git add .; git -c user.name=lab -c user.email=lab@localhost commit -qm code; chown -R cprec: .""")
    install("admin1", "/srv/webhook.py", WEBHOOK, "644")
    admin("systemd-run -q python3 /srv/webhook.py")
    config = re.sub(r"#(?=ssh:|kubelet_config:)", "", admin(f"cat {CONFIG}")).replace("interval: 5m", "interval: 2s")
    config += "    declared: [{git: /srv/code, paths: [kubeadm.yaml, {helm: chart}]}]\n"
    config += "alerts: {routes: [{webhook: 'http://127.0.0.1:8099/'}], after: 0s}\n"
    lab("on", "admin1", "tee", CONFIG, stdin=config)
    admin(watch.start)
    cycles()


def test_doctor_runs_as_the_service_names_the_missing_grant_and_leaves_no_file(untouched):
    (missing,) = [row for row in untouched if row["result"] in ("incomplete", "fatal")]
    assert missing["check"] == "api:configz" and "clusterrole-nodes-configz.yaml" in missing["fix"]
    assert next(row["detail"] for row in untouched if row["check"] == "user").startswith("cprec,")
    assert admin("ls -A /var/lib/cprec").split() == [".ssh"]


def test_it_records_completely_and_quietly_with_only_the_shipped_grants(started):
    (row,) = cprec("status")["clusters"]
    assert row["incomplete"] == [] and row["objects"]["codified"] == 5  # all but the ServiceAccount
    assert named(cprec("findings")) == set() and hooked() == []
    assert cprec("show kubernetes kubelet/cp1 --view on-disk")
    assert admin("curl -sf http://127.0.0.1:9753/healthz") and unit("StatusText") == "recording 1 cluster"
    assert admin(f"ps -o user= -p {unit('MainPID')}").strip() == "cprec"
    fed = unit("WatchdogTimestampMonotonic")
    eventually(lambda: unit("WatchdogTimestampMonotonic") != fed, 30)


def test_systemd_rates_the_unit_2_or_better(started):
    assert float(re.search(r"Overall exposure level.*: ([\d.]+)", admin("systemd-analyze security cprec"))[1]) <= 2
    assert "Seccomp:\t2" in admin(f"cat /proc/{unit('MainPID')}/status")
    assert admin(f"ls /proc/{unit('MainPID')}/root/root") == ""


def test_one_edit_alerts_once(started):
    kubectl("create", "clusterrolebinding", "backdoor", "--clusterrole=cluster-admin", "--user=mallory")
    eventually(hooked, 60)
    cycles()
    (message,) = hooked()
    event = json.loads(message)
    assert event["event"] == "opened" and [row["subject"] for row in event["findings"]] == [
        "ClusterRoleBinding/backdoor"
    ]
    assert "backdoor" in admin("journalctl -u cprec -p warning")


def test_a_reload_refuses_a_bad_config_and_takes_a_good_one(started):
    process = unit("MainPID")
    admin(f"echo 'retenton: 400d' >>{CONFIG}; systemctl reload cprec")
    eventually(lambda: "Did you mean 'retention'" in unit("StatusText"), 30)
    admin(f"sed -i -e /^retenton/d -e 's/^interval: 2s/interval: 3s/' {CONFIG}; systemctl reload cprec")
    eventually(lambda: cprec("status")["clusters"][0]["schedule"]["interval"] == "3s", 30)
    assert (unit("MainPID"), unit("StatusText")) == (process, "recording 1 cluster")


def test_it_comes_back_after_a_kill_and_does_not_alert_again(started):
    before, process = hooked(), unit("MainPID")
    admin("systemctl kill -s KILL cprec")
    eventually(lambda: unit("MainPID") not in ("0", process) and unit("SubState") == "running", 60)
    cycles()
    assert hooked() == before
    admin("sudo -u cprec cprec verify; systemctl stop cprec")
    assert (unit("NRestarts"), unit("Result")) == ("1", "success")


def test_doctor_names_a_file_of_roots_and_its_fix_works(started):
    admin("chown root: /var/lib/cprec/history.db.locks/*")
    rows = json.loads(admin("sudo cprec doctor --format json || [ $? = 2 ]"))
    (fatal,) = [row for row in rows if row["result"] == "fatal"]
    admin(f"{fatal['fix'].split('`')[1]}; sudo -u cprec cprec snapshot")
