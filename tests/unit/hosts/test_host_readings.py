"""From the probe's output to a reading."""

import pytest

from collectors.hosts.collect import parse
from schemas.records import CONFIG, FILE, FLAGS, OBJECT, PATCH, PROCESS, Node
from tests.support.probe import (
    AFTER,
    BEFORE,
    STARTED,
    Probe,
    certificate,
    document,
    file,
    previous_in,
    unread,
)

API = "kube-apiserver/cp1"


def stock(**more):
    probe = Probe(**more).kubelet({"maxPods": 250}).static_pod("etcd").static_pod("kube-scheduler")
    return probe.static_pod("kube-apiserver", "--profiling=false")


def parsed(parsing, stdout, stderr=b"", status=0):
    return parse("cp1", status, stdout, stderr, [], previous_in(None), parsing)


def test_a_healthy_host_is_ok_and_has_no_note_about_what_it_does_not_run(parsing):
    reading = stock().reading(parsing)
    assert (reading.source, reading.outcome, reading.detail, reading.unread) == ("ssh:cp1", "ok", "", ())
    assert document(reading, "kube-scheduler/cp1", PROCESS).facts == {
        "version": "1.33.4",
        "instance": "boot:10000",
        "runs_as": "static-pod",
        "installer": "kubeadm",
    }
    assert stock().reading(parsing, after=reading) == reading


def test_a_login_banner_is_ignored(parsing):
    assert parsed(parsing, b"Welcome \xff\ncprec-end" + stock().output()) == stock().reading(parsing)


def test_a_reply_cut_off_anywhere_has_failed(parsing):
    whole = stock().output().rstrip()
    readings = [parsed(parsing, whole[:size]) for size in range(0, len(whole), 7)]
    assert {(reading.outcome, reading.observations) for reading in readings} == {("failed", ())}


@pytest.mark.parametrize(
    "record",
    [
        ("arg", "--of-no-process"),
        ("|of no text",),
        ("answer", "host", "rke2-started", "soon"),
        ("answer", "host", "modes", "pki rw 0:0"),
        ("process", "etcd", 1, "9" * 400, "unit", ""),
    ],
)
def test_a_record_that_makes_no_sense_fails_the_whole_reply(parsing, record):
    reading = Probe().record(*record).kubelet().reading(parsing)
    assert reading.outcome == "failed" and "garbled" in reading.detail


def test_a_member_whose_name_could_not_be_stored_leaves_the_members_unread(parsing):
    probe = Probe().process("etcd").record("answer", 1, "members", r'[{"name": "\ud800"}]')
    assert unread(probe.reading(parsing), "etcd/cp1", OBJECT)


def test_a_missing_tool_and_a_timeout_are_named(parsing):
    assert "lacks awk" in parsed(parsing, b"cprec-probe\t1\nlacks\tawk\n", status=1).detail
    assert "timed out" in parsed(parsing, b"cprec-probe\t1\n", status=124).detail


@pytest.mark.parametrize(
    ("before", "stderr", "said"),
    [
        (b"", b"", "ssh.sudo: true"),
        (b"cprec-sudo 127\n", b"", "not installed"),
        (b"cprec-sudo 1\n", b"sudo: a password is required", "wants a password"),
    ],
)
def test_without_root_the_reading_says_why(parsing, before, stderr, said):
    reading = parsed(parsing, before + stock(root=False).output(), stderr)
    assert reading.outcome == "partial" and said in reading.detail
    assert document(reading, "etcd/cp1", FLAGS).complete is False
    assert unread(reading, API, FLAGS, "on-disk") and unread(reading, "kube-controller-manager/cp1", FLAGS)


def test_losing_root_does_not_make_what_is_known_of_a_process_poorer(parsing):
    first = stock().reading(parsing)
    second = stock(root=False).reading(parsing, after=first)
    for subject, part in (("etcd/cp1", FLAGS), ("kubelet/cp1", CONFIG)):
        assert unread(second, subject, part) and not document(second, subject, part)
    assert document(second, API, PROCESS) == document(first, API, PROCESS)
    rebooted = stock(root=False, boot_id="other").reading(parsing, after=first)
    assert document(rebooted, "kubelet/cp1", CONFIG) and "version" not in document(rebooted, API, PROCESS).facts


def test_a_stopped_component_is_unread_and_the_rest_is_recorded(parsing):
    reading = Probe().kubelet().manifest("kube-apiserver").reading(parsing)
    assert reading.outcome == "partial" and f"{API} is not running" in reading.detail
    assert unread(reading, API, FLAGS) and document(reading, API, FLAGS, "on-disk")
    assert document(reading, "kubelet/cp1", CONFIG)


def test_a_process_that_ends_while_it_is_read_is_in_transition(parsing):
    reading = Probe().kubelet().process("kube-apiserver", facts={"ended": 1}).reading(parsing)
    assert "in transition" in reading.detail and not document(reading, API, FLAGS)


def test_an_old_process_does_not_take_the_version_of_a_new_manifest(parsing):
    probe = Probe().kubelet().process("kube-apiserver").manifest("kube-apiserver", version="1.34.3", changed=AFTER)
    assert "version" not in document(probe.reading(parsing), API, PROCESS).facts
    later = probe.reading(parsing, after=stock().reading(parsing))
    assert document(later, API, PROCESS).facts["version"] == "1.33.4"
    assert document(later, API, FLAGS, "on-disk").facts["version"] == "1.34.3"


def test_a_backup_manifest_wins_and_is_named(parsing):
    reading = stock().manifest("kube-apiserver", "--v=3", name="kube-apiserver.yaml.bak").reading(parsing)
    on_disk = document(reading, API, FLAGS, "on-disk")
    assert (on_disk.settings, len(on_disk.facts["duplicates"])) == ({"v": 3}, 2)


def test_a_kubelet_config_newer_than_the_process_is_on_disk_only(parsing):
    reading = Probe().kubelet({"maxPods": 5}, changed=AFTER).reading(parsing)
    assert reading.outcome == "ok" and unread(reading, "kubelet/cp1", CONFIG).held
    assert document(reading, "kubelet/cp1", CONFIG, "on-disk").settings == {"maxPods": 5}


def test_only_files_known_to_be_in_use_are_held(parsing):
    reading = Probe().kubelet({}, changed=AFTER).reading(parsing)
    assert [gap.part for gap in reading.unread if gap.held] == [CONFIG]


@pytest.mark.parametrize(("delay", "recorded"), [(5, True), (600, False)])
def test_the_kubeconfig_that_a_joining_kubelet_writes_is_its_own(parsing, delay, recorded):
    files = [file("secret", "/k", changed=STARTED + delay)]
    reading = Probe().kubelet({}, "--bootstrap-kubeconfig=/b", "--kubeconfig=/k", files=files).reading(parsing)
    assert bool(document(reading, "kubelet/cp1", FILE + "kubeconfig")) == recorded


def test_a_deleted_drop_in_holds_the_running_config(parsing):
    probe = Probe().kubelet({}, "--config-dir=/d", files=[file("drop-ins", "/d", changed=AFTER)])
    assert unread(probe.reading(parsing), "kubelet/cp1", CONFIG).held


@pytest.mark.parametrize(
    ("kind", "setting", "more", "version", "changed", "held"),
    [
        ("config", "audit-policy-file", [], "1.33.4", AFTER, True),
        ("config", "audit-policy-file", [], "1.33.4", STARTED + 1, False),
        ("config", "authorization-config", [], "1.30.3", AFTER, False),
        ("config", "authorization-config", [], "1.29.4", AFTER, True),
        ("encryption", "encryption-provider-config", [], "1.33.4", AFTER, True),
        (
            "encryption",
            "encryption-provider-config",
            ["--encryption-provider-config-automatic-reload"],
            "1.33.4",
            AFTER,
            False,
        ),
        ("secret", "token-auth-file", [], "1.33.4", AFTER, False),
    ],
)
def test_a_file_changed_since_the_start_runs_only_if_reloaded(parsing, kind, setting, more, version, changed, held):
    files = [file(kind, "/f", "a: 1", changed=changed, modified=BEFORE)]
    probe = Probe().kubelet().static_pod("kube-apiserver", f"--{setting}=/f", *more, version=version, files=files)
    reading = probe.reading(parsing)
    assert reading.outcome == "ok"
    assert (document(reading, API, FILE + setting) is None, bool(unread(reading, API, FILE + setting))) == (
        held,
        held,
    )


def test_a_change_to_anonymous_access_is_not_believed_before_a_restart(parsing):
    def probe(enabled, changed):
        files = [file("config", "/f", {"anonymous": {"enabled": enabled}}, changed=changed)]
        return Probe().kubelet().static_pod("kube-apiserver", "--authentication-config=/f", files=files)

    reading = probe(False, AFTER).reading(parsing, after=probe(True, BEFORE).reading(parsing))
    assert unread(reading, API, FILE + "authentication-config").held


def test_a_renewal_keeps_a_bundles_keys_and_another_ca_adds_one(parsing):
    def read(pem):
        probe = Probe().static_pod("kube-apiserver", "--client-ca-file=/c", files=[file("certificate", "/c", pem)])
        found = document(probe.reading(parsing), API, FILE + "client-ca-file")
        return found and {name.partition(".")[2]: value for name, value in found.settings.items()}

    first = read(certificate("ca", names=["b", "a"]))
    assert (first["issuer"], first["names"], first["expires"]) == (
        "CN=ca",
        ["a", "b"],
        "2040-01-01T00:00:00Z",
    )
    assert read(certificate("ca", expires=2050))["keys"] == first["keys"]
    both = read(certificate("ca") + certificate("other", expires=2030))
    assert (len(both["keys"]), both["subject"], both["expires"][:4]) == (2, "CN=ca", "2030")
    assert read("") is None


def test_etcds_config_file_is_read_under_flag_names_and_silences_the_rest(parsing):
    config = {"snapshot-count": 5, "wal-dir": None, "peer-transport-security": {"client-cert-auth": True}}
    probe = Probe().process(
        "etcd",
        "--config-file=/e",
        "--name=ignored",
        unit="etcd.service",
        version="3.4.16",
        files=[file("settings", "/e", config)],
    )
    flags = document(probe.reading(parsing), "etcd/cp1", FLAGS)
    assert flags.settings == {"snapshot-count": 5, "peer-client-cert-auth": True, "config-file": "/e"}
    assert (flags.origin, flags.origins, flags.complete) == ("file", {"config-file": "flag"}, True)


def test_a_second_etcd_keeps_its_name_while_the_first_is_stopped(parsing):
    events = "--listen-client-urls=https://127.0.0.1:2479"
    probe = Probe().kubelet().manifest("etcd", name="main.yaml").static_pod("etcd", events)
    reading = probe.reading(parsing)
    assert document(reading, "etcd/cp1/2479", FLAGS) and unread(reading, "etcd/cp1", FLAGS)


@pytest.mark.parametrize(("facts", "outcome"), [({"members": "no-curl"}, "ok"), ({"members": "<html>"}, "partial")])
def test_members_that_cannot_be_listed_are_unread(parsing, facts, outcome):
    reading = Probe().process("etcd", unit="etcd.service", facts=facts).reading(parsing)
    assert reading.outcome == outcome and "members" in reading.detail and unread(reading, "etcd/cp1", OBJECT)


@pytest.mark.parametrize(
    ("arguments", "nodes", "name"),
    [
        (["--hostname-override", "Named"], [Node("box")], "named"),
        ([], [Node("a", hostname="BOX"), Node("b", machine_id="m1")], "a"),
        ([], [Node("a", machine_id="m1"), Node("b", machine_id="m2")], "a"),
        ([], [Node("a", machine_id="m1"), Node("b", machine_id="m1")], "box"),
    ],
)
def test_a_nodes_name_outlasts_root_and_the_api(parsing, arguments, nodes, name):
    arguments = ["--kubeconfig=/etc/kubernetes/kubelet.conf", *arguments]
    first = Probe("Box").kubelet({}, *arguments).reading(parsing, nodes=nodes)
    without_api = Probe("Box", root=False).kubelet({}, *arguments).reading(parsing, after=first)
    without_kubelet = Probe("Box", root=False).reading(parsing, nodes=nodes, after=first)
    for reading in (first, without_api, without_kubelet):
        assert document(reading, "Host/Box", OBJECT).facts == {"node": name}


@pytest.mark.parametrize("kubelet", ["stopped", "standalone"])
def test_an_etcd_host_cloned_from_a_nodes_image_keeps_its_own_name(parsing, kubelet):
    probe = Probe("etcd1").process("etcd", unit="etcd.service", version="3.5.21")
    probe = probe.unit("kubelet", "--kubeconfig=/k") if kubelet == "stopped" else probe.kubelet()
    reading = probe.reading(parsing, nodes=[Node("cp1", machine_id="m1")])
    assert document(reading, "Host/etcd1", OBJECT).facts == {"node": "etcd1"}


def test_patches_apply_only_to_components_that_the_host_has(parsing):
    flag = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--v=2"}]
    names = ["kube-apiserver+json.json", "kube-controller-manager+json.json"]
    reading = stock().patches("/p", dict.fromkeys(names, flag)).reading(parsing)
    assert [seen.part for seen in reading.observations if seen.part.startswith(PATCH)] == [PATCH + names[0]]
