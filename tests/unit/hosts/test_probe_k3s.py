"""k3s, whose components' arguments are only in its log, through the real probe."""

import json
import os
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from schemas.records import CONFIG, FILE, FLAGS, OBJECT, PROCESS
from tests.support.cli import named
from tests.support.probe import certificate, document, unread

API, KUBELET = "kube-apiserver/node1", "kubelet/node1"
SECRET = "hunter2-of-the-cluster"
JOURNALCTL = '#!/bin/sh\nfor last do :; done\ncat "{0}/journal/${{last#*=}}"\n'


class K3s:
    """It started 60 s ago, and has since written its files and started its components."""

    def __init__(self, host, role="server", version="1.32.2", parent=1, unit=True):
        self.host, self.role, self.version, self.data = host, role, version, host.folder / "k3s"
        host.boot(-60)
        secrets = f"K3S_TOKEN={SECRET}", f"K3S_DATASTORE_ENDPOINT=postgres://k3s:{SECRET}@db/k3s"
        self.pid = host.process(f"/usr/local/bin/k3s {role}", "", "", parent=parent, environment=secrets)
        (host.folder / f"proc/{self.pid}/exe").symlink_to(self.data / "data/0123/bin/k3s")
        (host.folder / f"proc/{self.pid}/fd").mkdir()
        if unit:
            host.write("units/show", "")
            host.unit("k3s.service", f"ExecStart=/usr/local/bin/k3s {role} --token {SECRET}", self.pid)
        host.write("bin/journalctl", JOURNALCTL.format(host.folder)).chmod(0o755)
        host.write("k3s/server/token", SECRET)
        self.ca = host.write("k3s/server/tls/client-ca.crt", certificate("ca"))
        self.policy = host.write("audit.yaml", "kind: Policy\nrules: [{level: Metadata}]\n")
        self.drop_ins = host.write(
            "k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf",
            "kind: KubeletConfiguration\nauthentication: {anonymous: {enabled: false}}\nsyncFrequency: 0s\n",
        ).parent

    def lines(self, api="--profiling=false", kubelet="--read-only-port=0"):
        servers = [
            f"Running kube-apiserver --audit-policy-file={self.policy} --client-ca-file={self.ca} {api}",
            "Running kube-scheduler --profiling=false",
            "Running kube-controller-manager --profiling=false",
        ]
        return [
            f"Starting k3s {'agent ' * (self.role == 'agent')}v{self.version}+k3s1 (0123abcd)",
            *(servers if self.role == "server" else ()),
            f"Running kubelet --config-dir={self.drop_ins} --hostname-override=node1 {kubelet}".strip(),
        ]

    def log(self, lines, after=70):
        zone = timezone(-timedelta(hours=3, minutes=30))
        stamp = datetime.fromtimestamp(self.host.booted + after, zone).isoformat()
        return [f'time="{stamp}" level=info msg={json.dumps(line)}\n' for line in lines]

    def journal(self, lines, after=70):
        entries = (f"{self.host.booted + after}.000001 node1 k3s[{self.pid}]: {line}" for line in self.log(lines))
        self.host.write(f"journal/run{self.pid}", "".join(entries))
        return self

    def stop(self):
        self.host.write(f"proc/{self.pid}/cmdline", "")


@pytest.fixture
def k3s(host):
    return K3s(host)


@pytest.fixture
def record(host, world):
    """Takes a snapshot of the host as it is now, and gives the findings."""
    world.without_api()

    def record():
        host.read()
        world.host(SimpleNamespace(hostname="node1", output=lambda: host.output))
        return world.check()

    return record


def test_a_server_gives_each_component_and_the_files_that_it_wrote_after_it_started(host, k3s):
    odd = f'--oidc-username-prefix=a "b" \\c --etcd-servers=https://u:{SECRET}@db --profiling=false'
    k3s.journal(k3s.lines(api=odd))
    reading = host.read()
    assert (reading.outcome, reading.detail, reading.unread) == ("ok", "", ())
    for component in ("kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubelet"):
        facts = document(reading, f"{component}/node1", PROCESS).facts
        assert (facts["installer"], facts["runs_as"], facts["version"]) == ("k3s", "embedded", "1.32.2")
    settings = document(reading, API, FLAGS).settings
    assert (settings["profiling"], settings["oidc-username-prefix"]) == (False, 'a "b" \\c')
    assert document(reading, API, FILE + "audit-policy-file").settings["audit-policy-file.rules"]
    assert document(reading, KUBELET, CONFIG).settings["authentication.anonymous.enabled"] is False
    assert not [seen for seen in reading.observations if seen.view == "on-disk" or seen.subject.startswith("etcd")]
    assert SECRET.encode() not in host.output


def test_an_agent_is_a_kubelet_and_a_client_command_is_nothing(host):
    agent = K3s(host, "agent")
    agent.journal(agent.lines())
    host.process("k3s", "kubectl", "logs", "server")
    reading = host.read()
    assert reading.outcome == "ok"
    assert {seen.subject for seen in reading.observations if seen.part == PROCESS} == {KUBELET}


def test_embedded_etcd_is_read_from_its_config_file_while_k3s_has_its_data_open(host, k3s):
    config = {
        "listen-client-urls": "unix://none",
        "client-transport-security": {"client-cert-auth": True},
        "initial-cluster-token": SECRET,
        "grpc-keepalive-timeout": 5_000_000_000,
    }
    host.write("k3s/server/db/etcd/config", json.dumps(config))
    k3s.journal([*k3s.lines(), "Starting etcd for existing cluster member"])
    assert document(host.read(), "etcd/node1", FLAGS) is None  # left over from another datastore
    (host.folder / f"proc/{k3s.pid}/fd/9").symlink_to(k3s.data / "server/db/etcd/member/snap/db")
    settings = document(host.read(), "etcd/node1", FLAGS).settings
    assert (settings["client-cert-auth"], settings["grpc-keepalive-timeout"]) == (True, "5s")
    assert SECRET.encode() not in host.output


def test_what_rotated_lines_said_stands_for_that_process_and_no_other(host, k3s, world, record):
    k3s.journal(k3s.lines())
    assert record() == []
    k3s.journal([])
    assert (record(), world.changes()) == ([], {})
    rows = world.shown(API)
    assert (rows["profiling"]["value"], rows["profiling"]["stale"]) == (False, False)
    assert not rows["audit-policy-file.rules"]["stale"]
    assert rows["client-ca-file.subject"]["stale"]  # it is reloaded, and nothing says any more where it is
    k3s.stop()
    K3s(host).journal([])
    assert {row["kind"] for row in record()} == {"blind"}
    assert world.changes() == {}
    assert all(row["stale"] for row in world.shown(API).values())


def test_a_reloaded_config_that_can_no_longer_be_found_is_a_gap(host, k3s):
    config = host.write("authn.yaml", "kind: AuthenticationConfiguration\njwt: []\n")
    k3s.journal(k3s.lines(api=f"--authentication-config={config}"))
    host.previous = host.read()
    k3s.journal([])
    reading = host.read()
    assert reading.outcome == "partial" and "changes to its authentication-config" in reading.detail


def test_modes_are_still_watched_after_the_lines_have_rotated(host, k3s):
    k3s.journal([])
    host.write("k3s/server/tls/ca.key", "").chmod(0o644)
    assert document(host.read(), "Permissions/node1", OBJECT).settings["pki-keys.mode"] == "0644"


def test_an_upgrade_whose_drop_in_leaves_out_the_read_only_port_opens_it(host, k3s, world, record):
    k3s.journal(k3s.lines())
    record()
    k3s.stop()
    upgraded = K3s(host, version="1.32.3")
    upgraded.journal(upgraded.lines(kubelet=""))
    (finding,) = record()
    assert (finding["subject"], finding["setting"]) == (KUBELET, "readOnlyPort")
    assert (finding["previous"], finding["value"]) == (0, 10255)
    assert finding["severity"] in ("high", "critical")


def test_a_drop_in_edited_since_is_not_running_and_not_pending(host, k3s, world, record):
    k3s.journal(k3s.lines())
    record()
    host.write(k3s.drop_ins / "50-mine.conf", "kind: KubeletConfiguration\nmaxPods: 7\n")
    k3s.journal(k3s.lines(), after=10)
    assert (named(record()), world.changes()) == (set(), {})


@pytest.mark.parametrize("holder", ["itself", "k3s init"])
def test_without_a_journal_its_log_file_counts_from_this_start_on(host, holder):
    init = host.process("/usr/local/bin/k3s init") if holder == "k3s init" else 1
    k3s = K3s(host, parent=init, unit=False)
    earlier = k3s.log(k3s.lines(api="--v=1"), after=-3600)
    log = host.write("k3s.log", "".join(earlier))
    link = host.folder / (f"proc/{k3s.pid}/fd/2" if holder == "itself" else f"proc/{init}/fd/7")
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(log)
    reading = host.read()
    assert reading.outcome == "partial" and "Restart k3s" in reading.detail and unread(reading, API, FLAGS)
    log.write_text("".join(earlier + k3s.log(k3s.lines(api="--v=2"))))
    reading = host.read()
    assert (reading.outcome, document(reading, API, FLAGS).settings["v"]) == ("ok", 2)


def test_lines_that_come_later_are_not_believed(host, k3s):
    k3s.journal([*k3s.lines()[:2], "Running kube-apiserver --profiling=true"])
    assert document(host.read(), API, FLAGS).settings["profiling"] is False
    k3s.journal(k3s.lines(), after=3600)
    assert document(host.read(), API, FLAGS) is None


def test_a_line_in_a_log_file_cannot_name_just_any_file(host):
    k3s = K3s(host, unit=False)
    private = host.write("private", "only-for-root\n")
    api = f"--tracing-config-file={k3s.data}/server/token --token-auth-file={private}"
    log = host.write("k3s.log", "".join(k3s.log(k3s.lines(api=api))))
    (host.folder / f"proc/{k3s.pid}/fd/2").symlink_to(log)
    reading = host.read()
    assert unread(reading, API, FILE + "tracing-config-file") and unread(reading, API, FILE + "token-auth-file")
    assert SECRET.encode() not in host.output and "only a log names it" in reading.detail


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to make a file that only root can read")
def test_a_logged_pod_folder_that_others_can_change_leads_to_no_private_file(host, k3s):
    private = host.write("private.yaml", "only: for-root\n")
    private.chmod(0o600)
    container = {"name": "c", "command": ["kube-scheduler", f"--config={private}"]}
    container["volumeMounts"] = [{"name": "all", "mountPath": str(host.folder)}]
    volumes = [{"name": "all", "hostPath": {"path": str(host.folder)}}]
    folder = host.write("pods/a.yaml", json.dumps({"spec": {"containers": [container], "volumes": volumes}})).parent
    k3s.journal(k3s.lines(kubelet=f"--pod-manifest-path={folder}"))
    host.read()
    assert b"for-root" in host.output
    folder.chmod(0o777)
    host.read()
    assert b"for-root" not in host.output


def test_a_k3s_that_is_enabled_and_not_running_is_a_gap(host):
    host.unit("k3s.service", "")
    reading = host.read()
    assert (reading.outcome, reading.detail) == ("partial", "k3s.service is enabled, but not running. See its logs.")


def test_a_k3s_that_a_unit_runs_as_a_user_is_not_followed(host):
    host.unit("k3s.service", "", host.process("k3s", "server", uid=4242), user="4242")
    reading = host.read()
    assert reading.outcome == "partial" and "run as root" in reading.detail and unread(reading, API, FLAGS)
