"""What comes from a host, and the files that say how to reach one."""

import base64
import hmac
import re
import tempfile
from pathlib import Path

import msgspec

from collectors.hosts.gathered import Gathered
from collectors.hosts.host import record_host
from collectors.hosts.reply import read_reply
from collectors.ssh import keys, known_hosts, plain_config
from collectors.ssh.target import destination
from schemas.errors import SourceError
from tests.fuzz.target import target
from tests.fuzz.targets.shell import PARSING
from tests.support.probe import Probe, certificate, file

FILES = [
    file("config", "/a", {"rules": [{"level": "None"}]}),
    file("admission", "/b", {"plugins": [{"name": "P", "path": "../a"}, {"name": "Q", "configuration": {"x": 1}}]}),
    file("certificate", "/c", certificate("ca")),
    file("secret", "/k", "key"),
]
POINTING = ("--audit-policy-file=/a", "--admission-control-config-file=/b", "--client-ca-file=/c", "--etcd-keyfile=/k")
ETCD = [file("settings", "/e", {"name": "a", "client-transport-security": {"auto-tls": True}, "corrupt-check-time": 5})]
REPLIES = [
    Probe().kubelet({"maxPods": 250}).static_pod("kube-apiserver", *POINTING, files=FILES),
    Probe()
    .process("etcd", "--config-file=/e", version="3.5.21", files=ETCD, facts={"since": 1700000200})
    .record("answer", 1, "members", '{"members":[{"name":"a","peerURLs":["https://a:2380"]}]}')
    .record("answer", "host", "rke2-started", 1700000100)
    .record("answer", "host", "owners", "0:0:root:root\n")
    .record("answer", "host", "modes", "pki rwxr-xr-x 0:0\ncni unknown\n")
    .patches("/p", {"etcd+merge.yaml": "spec: {}"}),
]


@target(
    seeds=[probe.output() for probe in REPLIES],
    words=["\t", "%0A", "\n|", "\ncprec-end\n", "\nhidden\n", "\nfact\tunlogged\t1\n", "\nbundle\tk3s\n"],
    rounds=150,
)
def probe_reply(data):
    gathered = Gathered("ssh:h", PARSING, lambda *_: None)
    try:
        reply = read_reply(data)
    except SourceError:
        return
    if reply:
        assert re.search(rb"\ncprec-end(\r?\n|\Z)", data)
        record_host("h", reply, [], gathered)
        msgspec.json.encode(reading := gathered.reading())
        assert reading.detail.isprintable()
        assert not [seen for seen in reading.observations if seen.view == "on-disk" and not reply.root]


KEY = keys.written(keys.pack("ssh-ed25519", bytes(32)))
HASHED = "|".join(base64.b64encode(each).decode() for each in (b"salt", hmac.digest(b"salt", b"cp1", "sha1")))


def glob_fits(pattern, name):
    ends = {0}
    for letter in pattern:
        if letter == "*":
            ends = set(range(min(ends), len(name) + 1)) if ends else ends
        else:
            ends = {end + 1 for end in ends if end < len(name) and letter in ("?", name[end])}
    return len(name) in ends


@target(
    seeds=[f"# a\ncp*,!cp2 {KEY} note\n@cert-authority [c?1]:2* {KEY}\n", f"|1|{HASHED} {KEY}\n@revoked * {KEY}\n"],
    words=["*", "?", "!", ",", "[", "]", "|", "@"],
)
def known_host_lines(data):
    text, names = data.decode(errors="replace"), ["[cp1]:2222", "cp1"]
    for entry in known_hosts.entries(text, "f", names):
        words = text.split("\n")[int(entry.place[2:]) - 1].split()
        assert entry.marker == (words.pop(0) if words[0].startswith("@") else None)
        assert (words[1], base64.b64decode(words[2])) == (keys.type_of(entry.key), entry.key)
        fitting = [each for each in words[0].lower().split(",") if glob_fits(each.removeprefix("!"), entry.name)]
        assert words[0].startswith("|") or (fitting and not any(each.startswith("!") for each in fitting))


@target(
    seeds=[
        'Host cp* !cp2\n  HostName %h.example # a\n  Port=2222\n  IdentityFile "~/a b"\n  ProxyJump j\n',
        "Match host cp1 !user x\n  ProxyCommand none\n  Ciphers aes256-ctr\nMatch all\n  User me\n",
    ],
    words=["=", '"', "'", "%", "Match ", "Host ", "Port "],
    rounds=100,
)
def ssh_config(data):
    if re.search(rb"exec|canonical", re.sub(rb"['\"\\]", b"", data.lower())):
        return  # should the refusal of these fail, paramiko would run a program or look up a name
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "config")).write_bytes(data)
        try:
            options = plain_config.lookup(destination("admin@cp1"), path, Path(folder))
        except SourceError:
            return
    assert options["user"] == ["admin"] and options["hostname"] and 0 < int(options["port"][0]) < 65536
    assert not {"proxycommand", "proxyjump"} <= options.keys()
