"""Reading a log's files: each test runs on the local reader, and on the real script under each awk that is there."""

import gzip
import os
import shutil
import subprocess
from dataclasses import dataclass

import msgspec
import pytest

from collectors.audit.logfiles import local, progress, remote
from collectors.audit.model import Asked
from collectors.deadline import Deadline
from schemas.audit import LOST
from schemas.config import Cluster
from schemas.errors import SourceError
from schemas.objects.kinds import DISCOVERY, KINDS_SUBJECT
from schemas.records import OBJECT, Document
from schemas.state import Entry, Slot, State
from tests.support.auditlog import append, line

VIEW = "ClusterRole/view"
CALICO = {"Tier.projectcalico.org": {"source": "api:tiers", "api_version": "projectcalico.org/v3", "plural": "tiers"}}
STATE = State(entries={Slot(DISCOVERY, KINDS_SUBJECT, "running", OBJECT): Entry(Document(facts=CALICO), b"", 1)})


@dataclass
class Shell:
    """A host, less the SSH."""

    tools: object
    sent: bytes = b""

    def run(self, target, command, stdin, deadline):
        script = stdin.replace(b"\nPATH=", f"\nPATH={self.tools}:".encode())
        done = subprocess.run(["sh", "-c", command], input=script, capture_output=True, timeout=60)
        assert done.stderr == b""
        self.sent += done.stdout
        return done.returncode, done.stdout, done.stderr


class Log:
    sudo = False

    def __init__(self, folder, host):
        self.path, self.host, self.cursor = folder / "it's audit.log", host, None

    def add(self, *users):
        append(self.path, *(line(user, "patch", VIEW) for user in users))

    def rotate(self, name, packed=False):
        rotated = self.path.rename(self.path.with_name(name))
        self.path.touch()
        return pack(rotated) if packed else rotated

    def read(self):
        asked = Asked(
            cluster=Cluster(name="prod"),
            base=self.path.parent,
            outside=self.host,
            state=STATE,
            now=0,
            since=0,
            cursor=self.cursor,
            deadline=Deadline(60),
        )
        done = remote.read(None, self.sudo, str(self.path), asked) if self.host else local.read(self.path.name, asked)
        self.cursor = msgspec.json.decode(msgspec.json.encode(done.cursor))
        return done

    def actors(self):
        done = self.read()
        assert (done.outcome, done.detail, done.skipped) == ("ok", "", 0)
        return sorted(write.actor for write in done.writes)


def pack(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    return packed


@pytest.fixture(params=["local", *(name for name in ("mawk", "gawk", "busybox") if shutil.which(name))])
def log(request, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    if request.param == "local":
        return Log(tmp_path, None)
    for name in ("awk", "tail", "tr", "stat", "gzip", "ls") if request.param == "busybox" else ["awk"]:
        (tools / name).symlink_to(shutil.which(request.param))
    return Log(tmp_path, Shell(tools))


def test_each_write_is_read_once_and_a_half_written_line_waits(log):
    log.add("alice")
    whole = line("bob", "patch", VIEW)
    append(log.path, whole[:200])
    assert log.actors() == ["alice"]
    assert log.actors() == []
    append(log.path, whole[200:])
    assert log.actors() == ["bob"]


@pytest.mark.parametrize(
    "names", [("-2026-03-04T03-12-00.000.log", "-2026-03-05T03-12-00.000.log"), (".log.2", ".log.1")]
)
def test_the_cursor_follows_a_file_that_is_rotated_and_compressed(log, names):
    first, second = (f"it's audit{name}" for name in names)
    log.add("alice")
    assert log.actors() == ["alice"]
    log.add("bob")
    log.rotate(first, packed=True)
    log.add("carol")
    rotated = log.rotate(second)
    log.add("dave")
    append(log.path.with_name("it's audit-other.log"), line("stranger", "patch", VIEW))
    assert log.actors() == ["bob", "carol", "dave"]
    pack(rotated)
    log.path.with_name(f"{first}.gz").unlink()
    assert log.actors() == []


@pytest.mark.parametrize("hole", [False, True])
def test_the_cursor_survives_copytruncate(log, hole):
    log.add("alice")
    log.read()
    log.add("bob")
    size = shutil.copy(log.path, log.path.with_name(f"{log.path.name}.1")).stat().st_size
    log.path.write_bytes(bytes(size if hole else 0))  # a writer that does not append goes on where it was
    assert log.actors() == ["bob"]
    log.add("carol", "dave", "erin")
    assert log.actors() == ["carol", "dave", "erin"]
    assert log.actors() == []


def test_a_file_that_goes_before_it_is_read_to_its_end_is_said_once(log):
    log.add("alice")
    log.read()
    log.path.write_bytes(line("carol", "patch", VIEW))
    done = log.read()
    assert (done.outcome, [write.actor for write in done.writes]) == ("partial", ["carol"])
    assert done.detail.startswith(LOST)
    assert log.actors() == []


def test_a_log_from_which_lines_were_taken_is_said_and_read_again(log):
    log.add("alice", "mallory")
    log.read()
    log.path.write_bytes(log.path.read_bytes().splitlines(keepends=True)[0] + line("bo", "patch", VIEW) * 2)
    assert "has become shorter" in log.read().detail
    assert log.actors() == ["alice", "bo", "bo"]


def test_a_damaged_rotation_gives_what_it_has_and_is_said_once(log):
    log.add(*(f"user{number}" for number in range(2000)))
    packed = log.rotate(f"{log.path.name}.1", packed=True)
    packed.write_bytes(packed.read_bytes()[:-10_000])
    done = log.read()
    assert "is damaged" in done.detail and 1000 < len(done.writes) < 2000
    assert log.actors() == []


@pytest.mark.parametrize(
    ("suffix", "content"),
    [(".1.gz", gzip.compress(b"{}", mtime=0)[:12]), (".1.gz", b"\x1f"), (".1", b'{"kind":"Ev')],
)
def test_a_rotation_that_is_damaged_before_its_first_event_is_said_once(log, suffix, content):
    log.add("alice")
    log.path.with_name(f"{log.path.name}.3").touch()
    log.path.with_name(f"{log.path.name}.4.gz").write_bytes(gzip.compress(b""))
    log.path.with_name(f"{log.path.name}.3.gz").write_bytes(b"\x1f\x8b")  # it is being written
    assert log.actors() == ["alice"]
    log.path.with_name(log.path.name + suffix).write_bytes(content)
    assert LOST in log.read().detail
    assert log.actors() == []


@pytest.mark.parametrize(
    "body",
    [b'{"a":"\\ud800"}', b'{"a":"\xff"}', b"[1e999,%s]" % (b"9" * 5000), b'{"kind":"DeleteOptions","dryRun":["All"]}'],
    ids=["surrogate", "bytes", "numbers", "options"],
)
def test_the_body_of_a_patch_does_not_hide_it(log, body):
    append(log.path, line("mallory", "patch", VIEW, requestObject="BODY").replace(b'"BODY"', body))
    assert log.actors() == ["mallory"]


def test_a_long_log_is_caught_up_over_several_reads(log, monkeypatch):
    monkeypatch.setattr(progress, "MOST_BYTES", 50_000)
    monkeypatch.setattr(local, "_CHUNK", 2**14)
    users = [f"user{number:03}" for number in range(300)]
    log.add(*users[:150])
    log.rotate(f"{log.path.name}-20260304", packed=True)
    log.add(*users[150:])
    reads = [log.read()]
    while reads[-1].outcome == "partial":
        assert "The next ones go on" in reads[-1].detail and len(reads) < 6
        reads.append(log.read())
    assert len(reads) > 2
    assert sorted(write.actor for done in reads for write in done.writes) == users


def test_malformed_lines_are_counted_and_skipped(log):
    good = line("alice", "patch", VIEW)
    broken = [good[:300] + b"\n", b"\xff\xfe junk\n", good.replace(b'"code":200', b'"x":1'), good[:150] + good]
    append(log.path, *broken, b"\n", good.replace(b"\n", b"\r\n"), good.replace(b'Timestamp":"2', b'Timestamp":"x'))
    done = log.read()
    assert (done.outcome, done.skipped, [write.actor for write in done.writes]) == ("ok", 5, ["alice"])


def test_a_log_that_is_missing_or_not_json_is_a_failure(log):
    with pytest.raises(SourceError, match="does not exist"):
        log.read()
    log.path.write_text('2026-03-04T03:12:00Z AUDIT: id="1" stage="ResponseComplete" method="patch"\n')
    with pytest.raises(SourceError, match="--audit-log-format"):
        log.read()
    log.path.unlink()
    os.mkfifo(log.path)
    with pytest.raises(SourceError, match="cannot be read"):
        log.read()


def test_only_real_writes_to_recorded_kinds_are_kept_and_no_body_leaves(log):
    body = {"data": {"key": 'hunter2 \\" }', "user": {"username": "root"}}, "metadata": {"generateName": "job-"}}
    odd = 'ClusterRole/a"b\\}{ü'
    append(
        log.path,
        line("alice", "get", VIEW, responseObject={"verb": "patch", "a": "hunter2"}),
        line("alice", "patch", VIEW, stage="RequestReceived"),
        line("alice", "patch", VIEW, code=403),
        line("alice", "patch", VIEW, query="?fieldManager=x&dryRun=All"),
        line("alice", "delete", VIEW, requestObject={"kind": "DeleteOptions", "dryRun": ["All"]}),
        line("alice", "patch", "Namespace/shop", target={"subresource": "status"}),
        line("alice", "patch", "Secret/shop/key", requestObject=body),
        line("alice", "patch", "ConfigMap/shop/app", requestObject=body),
        line("alice", "patch", "Role/shop/a", target={"apiGroup": "iam.example.com"}),
        line("system:kube-scheduler", "update", "Lease/kube-system/kube-scheduler"),
        line("system:node:w1", "patch", "Node/w1"),
        line("system:serviceaccount:kube-system:namespace-controller", "deletecollection", "Role/old/*"),
        line("alice", "patch", "Node/w1"),
        line("alice", "update", "ConfigMap/kube-system/aws-auth", requestObject=body, responseObject=body),
        line("alice", "patch", odd, code=201, requestObject=[{"op": "add", "value": body}]),
        line("alice", "create", "Role/shop/*", code=201),
        line("alice", "create", "Role/shop/*", code=201, requestObject=body),
        line("alice", "create", "Role/shop/*", code=201, responseObject={"metadata": {"name": "job-x7"}}),
        line("alice", "deletecollection", "RoleBinding/shop/*", impersonatedUser={"username": "bob"}),
        line("alice", "delete", "Namespace/shop", target={"namespace": "shop"}),
        line("alice", "delete", "Tier/a", target={"resource": "tiers", "apiGroup": "projectcalico.org"}),
    )
    done = log.read()
    assert [(write.verb, write.subject, write.acting_as) for write in done.writes] == [
        ("patch", "Node/w1", None),
        ("update", "ConfigMap/kube-system/aws-auth", None),
        ("create", odd, None),
        ("create", "Role/shop/*", None),
        ("create", "Role/shop/job-*", None),
        ("create", "Role/shop/job-x7", None),
        ("deletecollection", "RoleBinding/shop/*", "bob"),
        ("delete", "Namespace/shop", None),
        ("delete", "Tier.projectcalico.org/a", None),
    ]
    assert {(write.actor, write.groups, write.address) for write in done.writes} == {
        ("alice", ("system:authenticated",), "192.0.2.7")
    }
    assert done.skipped == 0
    assert b"hunter2" not in msgspec.json.encode(done) + (log.host.sent if log.host else b"")


@pytest.mark.parametrize("sudo", ['shift; touch "$0.ran"; exec "$@"', 'touch "$0.ran"; exit 1'])
def test_the_script_runs_through_sudo_or_else_as_the_user(tmp_path, monkeypatch, sudo):
    (tools := tmp_path / "bin").mkdir()
    for name, text in (("id", "echo 1000"), ("sudo", sudo)):
        (tools / name).write_text(f"#!/bin/sh\n{text}\n")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    monkeypatch.setattr(Log, "sudo", True)
    log = Log(tmp_path, Shell(tools))
    log.add("alice")
    assert log.actors() == ["alice"]
    assert (tools / "sudo.ran").exists()


@pytest.mark.skipif(os.getuid() != 0, reason="the installed script trusts only root's files")
def test_the_installed_script_reads_only_the_listed_logs(tmp_path):
    listing, script = tmp_path / "audit-logs", tmp_path / "cprec-audit"
    script.write_text(remote.SCRIPT.read_text().replace(f"list={remote.LOG_LIST}", f"list={listing}"))

    class Installed:
        def run(self, target, command, stdin, deadline):
            request = command.replace("sh -s --", r"printf '%s\n'", 1)
            return 0, subprocess.run(["sh", "-c", f"{request} | sh {script}"], capture_output=True).stdout, b""

    (folder := tmp_path / "logs").mkdir(0o755)
    log = Log(folder, Installed())
    log.add("alice")
    listing.write_text("/var/log/other.log\n")
    listing.chmod(0o644)
    with pytest.raises(SourceError, match="is not listed in"):
        log.read()
    listing.write_text(f"{log.path}\n")
    assert log.actors() == ["alice"]
    append(tmp_path / "elsewhere", line("bob", "patch", VIEW))
    log.path.with_name(f"{log.path.name}.1").symlink_to(tmp_path / "elsewhere")
    done = log.read()
    assert (done.outcome, done.writes) == ("partial", ())
    folder.chmod(0o775)
    with pytest.raises(SourceError, match="others than root"):
        log.read()
    listing.chmod(0o666)
    with pytest.raises(SourceError, match="is not listed in"):
        log.read()
