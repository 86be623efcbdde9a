"""How components are started: flags, shell scripts, static pods, and the kubelet's files."""

import shlex

import msgspec

from collectors import flags, shellwords
from collectors.context import Parsing
from collectors.kubelet import config_settings, kubelet_documents
from collectors.shellwords import UNKNOWN
from collectors.staticpods import component_in, subjects
from schemas import paths, yamltext
from schemas.catalogue.lookup import Catalogue
from schemas.errors import FileError
from schemas.secrets import Fingerprinter
from tests.fuzz.target import target

PARSING = Parsing(Catalogue.installed(), Fingerprinter(b"key"))
API_SERVER, KUBELET = (PARSING.catalogue.get(name, "1.33") for name in ("kube-apiserver", "kubelet"))


def storable(document):
    """It can be written as JSON, and holds no stand-in for an unknown value."""
    assert b"\\u0000" not in msgspec.json.encode(document).replace(b"\\\\", b"")


@target(
    seeds=["exec kube-apiserver --a='b c' \\\n --d=$E 2>&1 | tee /log # note\n", 'A=1 etcd --name "$(hostname)"; true'],
    words=["'", '"', "$(", "${", "`", "\\\n", ">>", "&&", "#"],
)
def script(data):
    text = data.decode(errors="replace").replace(UNKNOWN, "")
    assert all(shellwords.commands(text))
    words = ["etcd", *text.split(" ")]
    assert list(shellwords.commands(shlex.join(words))) == [words]
    plain = "etcd " + text.translate(dict.fromkeys(map(ord, "$`;&|()<>#\n\v\f")))
    try:
        expected = shlex.split(plain)
    except ValueError:
        return
    assert list(shellwords.commands(plain)) == [expected]


def as_pflag_reads(words):
    """None where the API server would refuse to start."""
    pairs, rest = [], iter(words)
    for word in rest:
        if word == "--":
            break
        if word.startswith("-v"):
            name, given = "v", word[2:].removeprefix("=") or None
            if given is not None and not (given.isascii() and given.isdigit()):
                return None
        elif word.startswith("--"):
            name, equals, given = word[2:].partition("=")
            name, given = name.replace("_", "-"), given if equals else None
        elif word:
            return None
        else:
            continue
        if (spec := API_SERVER.flags.get(name)) is None or word == "-v=":
            return None
        if given is None and (given := "true" if spec.type == "bool" else spec.bare or next(rest, None)) is None:
            return None
        pairs.append((name, given))
    return pairs


@target(
    seeds=[
        "--profiling\n--audit-log-path\n-\n-v2\n--anonymous_auth=F\n--event-ttl\n90m\n--version\n",
        "--feature-gates=kube:A=true,B=f\n--runtime-config\napi/all\n--etcd-servers=a,b\n--etcd-servers\n--\n-v\n4\n",
    ],
    words=["\n", "\n--\n", "=", "--", "--oidc-required-claim=urn:a=b\n", "--service-account-issuer"],
)
def command_line(data):
    words = data.decode(errors="replace").split("\n")
    storable(document := flags.flags_document(words, API_SERVER, PARSING.secrets, {}))
    if UNKNOWN not in "".join(words) and (pairs := as_pflag_reads(words)) is not None:
        assert flags.tokenise(words, API_SERVER) == pairs
        assert {paths.split(name)[0] for name in document.settings} == {name for name, _ in pairs}
        assert document.complete


POD = """\
metadata: {annotations: {kubeadm.kubernetes.io/a: b}}
spec:
  containers:
  - image: x/etcd:3.5.21
    env:
    - {name: IP, valueFrom: {}}
    - {name: ETCD_NAME, value: "n-$(IP)"}
    command:
"""


@target(
    seeds=[
        POD + "    - etcd\n    - --listen-client-urls=https://$(IP):2379\n    - --feature-gates=A=true\n",
        POD + "    - sh\n    - -c\n    - exec kube-apiserver --v=2 --feature-gates=$G $MORE\n",
        POD + "    - /go-runner\n    args: [--log-file=/l, /bin/kube-scheduler, --v, $(IP)]\n",
    ],
    words=["$(IP)", "$X", "$$", "--config-file=", "envFrom", "--token="],
    rounds=150,
)
def static_pod(data):
    try:
        found = component_in(yamltext.load_mapping(data, "pod"))
    except FileError:
        return
    if found:
        storable(document := found.document(PARSING))
        assert subjects("n", [(found.component, document)]) == [f"{found.component}/n"]


@target(
    seeds=[
        "--config=/c --max-pods=3 --eviction-hard=memory.available<1Gi --register-with-taints=a=b:NoSchedule\n"
        "maxPods: 1\nfeatureGates: {A: true}\nsyncFrequency: 60s\nauthentication: {anonymous: {enabled: false}}\n"
        "---\nfeatureGates: {B: false}\nkubeReserved: {cpu: 0.5}\n---\nauthentication:\nclusterDNS: [a]\n",
        "--config-dir=/d --vmodule=a=1 --reserved-memory=0:memory=1Gi;1:memory=2Gi --manifest-url-header=A:b=\n"
        "featureGates: {}\n---\nfeatureGates: {A: true}\n",
    ],
    rounds=150,
)
def kubelet_files(data):
    line, _, text = data.replace(b"\0", b"").partition(b"\n")
    try:
        files = [("/f", each.value) for each in yamltext.load_all(text, "f") if isinstance(each.value, dict)]
    except FileError:
        return
    words = line.decode(errors="replace").split()
    msgspec.json.encode(kubelet_documents(words, files, KUBELET, PARSING.secrets))
    settings = kubelet_documents([], files, KUBELET, PARSING.secrets)[1].settings
    assert not any(paths.within(one, other) for one in settings for other in settings if one != other)
    assert kubelet_documents([], files + files[-1:], KUBELET, PARSING.secrets)[1].settings == settings
    last = PARSING.secrets.redact(config_settings(files[-1][1], KUBELET)) if files else {}
    assert all(settings[name] == value for name, value in last.items() if value != {})
