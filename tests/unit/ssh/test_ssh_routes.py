import socket
import sys
import threading

import paramiko
import pytest

from collectors.ssh.session import SshTarget
from collectors.ssh.target import Destination, destination
from tests.support.sshd import Behaviour, Key, needs_ssh, openssh, serve
from tests.unit.ssh.client import failure, hide_ssh, output, resolve_only

RELAY = """
import os, select, socket, sys
far = socket.create_connection((sys.argv[1], int(sys.argv[2])))
if sys.argv[3] == "yes":
    socket.send_fds(socket.socket(fileno=1), [b"x"], [far.fileno()])
    sys.exit()
while True:
    for end in select.select([0, far.fileno()], [], [])[0]:
        os.write(1 if end else far.fileno(), os.read(end, 65536) or sys.exit())
"""


@pytest.fixture(params=[pytest.param("ssh -G", marks=needs_ssh), "paramiko's parser"])
def either_reader(request, monkeypatch):
    if request.param != "ssh -G":
        hide_ssh(monkeypatch)


@pytest.fixture
def server(tmp_path, monkeypatch):
    resolve_only(monkeypatch)
    with serve(tmp_path, b"hello\n") as server:
        yield server


def without_host_name(server):
    server.config.write_text(server.config.read_text().replace("HostName 127.0.0.1\n", ""))


@pytest.mark.parametrize(
    ("text", "jump", "expected"),
    [
        ("a@corp@cp1", False, Destination("cp1", "a@corp")),
        ("fd00::1", False, Destination("fd00::1")),
        ("ssh://a%40corp@[fd00::1]:2222/", False, Destination("fd00::1", "a@corp", 2222)),
        ("a@[10.0.0.1]:22", True, Destination("10.0.0.1", "a", 22)),
    ],
)
def test_a_destination_is_read_as_ssh_reads_it(text, jump, expected):
    assert destination(text, jump=jump) == expected


@pytest.mark.parametrize(
    "host",
    ["", "-V", "a b", "a;b", "$(a)", "`a`", "a\n", "a'", "../a", "%d", "-l@a", "ssh://%24a@b", "a\x1b", "é"],
)
def test_a_name_that_could_be_an_option_or_shell_text_starts_nothing(server, tmp_path, host):
    server.config.write_text(f"ProxyCommand touch {tmp_path}/started\n{server.config.read_text()}")
    message = str(failure(server.target(host=host)))
    assert "is not a valid SSH" in message
    assert message.isprintable()
    assert not (tmp_path / "started").exists()


def test_the_user_in_the_host_beats_the_targets_which_beats_the_configs(server, either_reader):
    output(server.target())
    output(server.target(user="given"))
    output(server.target(host="typed@host", user="given"))
    server.configure("Port 1")
    output(server.target(host=f"ssh://uri@host:{server.port}"))
    assert server.logins == ["auditor", "given", "typed", "uri"]


def test_wildcards_match_and_tokens_apply(server, tmp_path, monkeypatch, either_reader):
    monkeypatch.setenv("KEYS", str(tmp_path))
    server.identity.rename(tmp_path / "host 127.0.0.1-matched%")
    server.known_hosts.rename(tmp_path / f"known-{server.port}")
    server.configure(
        "Match originalhost ho*,!other",
        "User matched",
        "Host h?st",
        'IdentityFile "${KEYS}/%n %h-%r%%"',
        "UserKnownHostsFile ${KEYS}/known-%p",
    )
    assert output(server.target()) == b"hello\n"
    assert server.logins == ["matched"]


@needs_ssh
def test_a_host_defined_through_include_is_reached(server, tmp_path):
    (main := tmp_path / "main").write_text(f"Include {tmp_path}/ssh_c*\n")
    assert output(server.target(config=main)) == b"hello\n"


@pytest.mark.parametrize("line", ["Include other", "Match exec true", "Match tagged x", "Ciphers +aes128-cbc"])
def test_without_ssh_a_config_that_needs_it_says_so(server, monkeypatch, line):
    hide_ssh(monkeypatch)
    server.configure(line)
    message = str(failure(server.target()))
    assert message.startswith(f"{server.config}:2: this {line.split()[0]} needs the ssh program")


@pytest.mark.parametrize("port", ["many", "\u00b2", "65536"])
def test_a_broken_or_missing_config_is_named(server, tmp_path, either_reader, port):
    server.configure(f"Port {port}")
    assert f"{server.config}:2" in str(failure(server.target())).replace(" line ", ":")
    assert f"{tmp_path}/missing" in str(failure(SshTarget(host="host", config=tmp_path / "missing")))


def test_a_closed_port_gives_the_same_message_each_time(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.configure(f"Port {closed.getsockname()[1]}")
        (message,) = {str(failure(server.target())) for _ in range(2)}
    assert "Connection refused" in message


def test_each_address_of_a_name_is_tried(server, monkeypatch):
    resolve_only(monkeypatch, host=["::1", "127.0.0.1"])
    without_host_name(server)
    server.known_hosts.write_text(f"host {server.host_keys[0].public}")
    assert output(server.target()) == b"hello\n"


@pytest.mark.parametrize("on_file", ["host", "127.0.0.1"])
def test_the_address_stands_in_for_a_name_that_does_not_resolve(server, on_file, either_reader):
    without_host_name(server)
    server.known_hosts.write_text(f"[{on_file}]:{server.port} {server.host_keys[0].public}")
    assert "the name host does not resolve" in str(failure(server.target()))
    assert output(server.target(address="127.0.0.1")) == b"hello\n"
    assert "not a valid SSH address" in str(failure(server.target(address="a b")))


def test_settings_for_the_address_apply_when_it_stands_in(server, either_reader):
    without_host_name(server)
    server.config.write_text(server.config.read_text().replace("User auditor\n", "") + "Host 127.*\nUser net\n")
    output(server.target(address="127.0.0.1"))
    assert server.logins == ["net"]


def test_the_address_never_overrides_a_host_name(server, either_reader):
    server.configure("HostName elsewhere")
    assert "elsewhere does not resolve" in str(failure(server.target(address="127.0.0.1")))


def test_the_address_is_tried_when_the_jump_host_cannot_resolve_the_name(server, tmp_path):
    asked = []

    class Jump(Behaviour):
        def check_channel_direct_tcpip_request(self, chanid, origin, place):
            asked.append(place[0])
            if place[0] == "host":  # paramiko's own refusal gives no reason
                refusal = paramiko.Message()
                refusal.add_byte(paramiko.common.cMSG_CHANNEL_OPEN_FAILURE)
                refusal.add(chanid, 2, "Name or service not known", "")
                self.transport._send_message(refusal)
                self.transport._send_message = skip_one(self.transport._send_message)
            return paramiko.OPEN_FAILED_CONNECT_FAILED

    def skip_one(send):
        senders = iter([lambda message: None])
        return lambda message: next(senders, send)(message)

    without_host_name(server)
    with serve(tmp_path, names=["jump"], behaviour=Jump):
        server.configure("ProxyJump jump")
        assert "jump cannot connect to 127.0.0.1" in str(failure(server.target(address="127.0.0.1")))
    assert asked == ["host", "127.0.0.1"]


@pytest.mark.parametrize("nested", [False, True])
def test_each_hop_has_its_own_settings_and_key_check(server, tmp_path, either_reader, nested):
    with (
        openssh(tmp_path, f"PermitOpen 127.0.0.1:{server.port}", names=["second"]) as second,
        openssh(tmp_path, f"PermitOpen 127.0.0.1:{second.port}", names=["first"]) as first,
    ):
        second.authorized_keys.write_text(Key(tmp_path / "own").public)
        second.configure(f"IdentityFile {tmp_path}/own", "ProxyJump first" if nested else "ProxyCommand false")
        server.configure("ProxyJump second" if nested else f"ProxyJump {first.user}@first:{first.port},second")
        assert output(server.target()) == b"hello\n"
        server.known_hosts.write_text(server.known_hosts.read_text().replace(f":{second.port} ", ":1 "))
        assert "host key of second is unknown" in str(failure(server.target()))
        server.configure("ProxyJump first")
        assert "first does not allow forwarding" in str(failure(server.target()))


def test_jump_hosts_that_lead_to_each_other_are_an_error(server, either_reader):
    server.configure("ProxyJump other", "Host other", "ProxyJump host")
    assert "ProxyJump loops" in str(failure(server.target()))


@pytest.mark.parametrize("passes_socket", ["no", "yes"])
def test_a_proxy_command_carries_the_connection(server, tmp_path, monkeypatch, either_reader, passes_socket):
    (tmp_path / "host.py").write_text(RELAY)
    command = f"{sys.executable} -S {tmp_path}/%n.py %h %p {passes_socket}"
    server.configure(f"ProxyCommand {command}", f"ProxyUseFdpass {passes_socket}")
    monkeypatch.delattr(socket, "getaddrinfo")  # a direct connection would need it
    assert output(server.target()) == b"hello\n"


def test_a_failing_proxy_command_gives_its_status_and_none_of_its_words(server, capfd):
    server.configure("ProxyCommand sh -c 'echo secret >&2; exit 9'")
    message = str(failure(server.target()))
    assert "ProxyCommand for host exited with status 9" in message
    assert "secret" not in message + capfd.readouterr().err


def test_a_hardened_sshd_is_reached_and_one_with_nothing_in_common_says_so(tmp_path):
    hardened = ("KexAlgorithms curve25519-sha256", "Ciphers aes256-gcm@openssh.com")
    with openssh(tmp_path, *hardened, "MACs hmac-sha2-512-etm@openssh.com") as server:
        assert output(server.target()) == b"hello\n"
        server.configure("Ciphers aes128-ctr")
        assert "no ciphers in common" in str(failure(server.target()))


def test_a_tunnel_that_is_lost_mid_command_prints_no_traceback(tmp_path, monkeypatch):
    close, crashes, tunnelled = paramiko.Channel.close, [], []

    def close_over_a_dead_connection(channel):  # what paramiko does when it has not yet noticed the loss
        close(channel)
        if getattr(threading.current_thread(), "sock", None) is channel:
            tunnelled.append(threading.current_thread())
            raise EOFError

    class Lost(Behaviour):
        def respond(self, channel, text):
            channel.recv(1)
            self.transport.close()

    monkeypatch.setattr(paramiko.Channel, "close", close_over_a_dead_connection)
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    with serve(tmp_path, behaviour=Lost) as server, openssh(tmp_path, names=["jump"]):
        server.configure("ProxyJump jump")
        assert "did not finish" in str(failure(server.target()))
    for thread in tunnelled:
        thread.join(5)
    assert crashes == []
