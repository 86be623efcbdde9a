import socket
import threading
from contextlib import suppress

import paramiko
import pytest
from msgspec.structs import replace

from collectors import descriptors
from collectors.deadline import Deadline
from collectors.kept import Kept
from collectors.ssh import idle
from schemas.config import Cluster, Ssh
from schemas.errors import SourceError
from tests.support.daemon import eventually
from tests.support.sshd import Behaviour, Key, openssh, serve

PROD = Cluster(name="prod", ssh=Ssh(hosts=("cp1",)))


@pytest.fixture
def kept():
    made = Kept()
    yield made
    made.keep_only([])


@pytest.fixture
def server(tmp_path):
    class Watched(Behaviour):
        def __init__(self, server, answer, transport):
            super().__init__(server, answer, transport)
            self.deaf = self.one_session = False
            server.ends.append(self)

        def check_global_request(self, kind, message):
            if self.deaf:
                over.wait(30)
            return False

        def check_channel_request(self, kind, chanid):
            return paramiko.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED if self.one_session else paramiko.OPEN_SUCCEEDED

    over = threading.Event()
    with serve(tmp_path, b"output", names=["cp1", "w1", "w2"], behaviour=Watched) as made:
        made.ends = []
        yield made
        over.set()


def probe(kept, server, cluster=PROD, **target):
    assert kept.of(cluster).run(server.target(**target), "cat", b"output", Deadline(5)) == (0, b"output", b"")


def still_open(server):
    return sum(end.transport.is_active() for end in server.ends)


def test_one_login_serves_many_snapshots(kept, server):
    for _ in range(3):
        probe(kept, server)
    assert (len(server.ends), len(server.commands)) == (1, 3)


def test_a_jump_host_is_kept_too_until_its_own_settings_change(kept, server, tmp_path):
    def pump(source, sink):
        with suppress(OSError, EOFError), sink:
            while piece := source.recv(2**16):
                sink.sendall(piece)

    def forward(transport):
        channel, onward = transport.accept(30), socket.create_connection(("127.0.0.1", server.port))
        threading.Thread(target=pump, args=(onward, channel), daemon=True).start()
        pump(channel, onward)

    class Jump(Behaviour):
        def check_channel_direct_tcpip_request(self, *_):
            threading.Thread(target=forward, args=(self.transport,), daemon=True).start()
            return paramiko.OPEN_SUCCEEDED

    with serve(tmp_path, names=["jump"], behaviour=Jump) as jump:
        server.configure("ProxyJump jump")
        probe(kept, server)
        probe(kept, server)
        assert len(server.ends) == 1
        jump.configure("User someone")
        probe(kept, server)
        assert (len(server.ends), jump.logins[-1]) == (2, "someone")


def test_one_login_serves_many_snapshots_with_openssh_through_a_jump_host(kept, tmp_path):
    with openssh(tmp_path, names=["jump"]), openssh(tmp_path, names=["cp1"]) as server:
        server.configure("ProxyJump jump")
        for _ in range(3):
            probe(kept, server)
        assert [(tmp_path / f"{name}.log").read_text().count("Accepted publickey") for name in ("jump", "cp1")] == [
            1,
            1,
        ]


@pytest.mark.parametrize(
    "fault",
    [
        lambda end: end.transport.close(),
        lambda end: setattr(end, "deaf", True),
        lambda end: setattr(end, "one_session", True),
    ],
    ids=["closed", "silent", "no second session"],
)
def test_a_connection_that_is_of_no_more_use_costs_no_read(kept, server, fault):
    probe(kept, server)
    fault(server.ends[0])
    probe(kept, server)
    assert len(server.ends) == 2


def test_a_changed_ssh_config_takes_effect(kept, server):
    probe(kept, server)
    server.configure("User someone")
    probe(kept, server)
    assert server.logins[-1] == "someone"
    eventually(lambda: still_open(server) == 1)


@pytest.mark.parametrize(
    "change", [lambda server: server.known_hosts.write_text(""), lambda server: Key(server.identity)]
)
def test_an_open_connection_does_not_hide_a_withdrawn_host_key_or_a_replaced_login_key(kept, server, change):
    probe(kept, server)
    change(server)
    with pytest.raises(SourceError):
        probe(kept, server)
    assert len(server.commands) == 1


def test_an_old_connection_logs_in_again(kept, server, monkeypatch):
    probe(kept, server)
    monkeypatch.setattr(idle, "_LIFE", 0)
    probe(kept, server)
    assert len(server.ends) == 2


def test_each_cluster_has_its_own_connections_which_go_with_it(kept, server):
    probe(kept, server)
    probe(kept, server, replace(PROD, name="other"))
    assert still_open(server) == 2
    kept.keep_only([PROD])
    eventually(lambda: still_open(server) == 1)
    probe(kept, server)
    assert len(server.ends) == 2


def test_hosts_over_the_bound_are_closed_and_do_not_push_out_the_others(kept, server, monkeypatch):
    monkeypatch.setattr(descriptors, "limit", lambda: 32)
    for host in server.names * 2:
        probe(kept, server, host=host)
    assert len(server.ends) == 4
    eventually(lambda: still_open(server) == 2)
