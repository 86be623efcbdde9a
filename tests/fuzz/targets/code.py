"""YAML, and the formats of code: manifests, kubeadm's files, the installers' and expectations.

An input of a format is one or more files, each after a line `=== NAME`.
"""

import re
from functools import cache

import msgspec

from collectors.context import Parsing
from collectors.iac import formats
from collectors.iac.selection import Selection
from collectors.kubeadm.fields import PLACEHOLDER
from collectors.kubeadm.patches import patch_observations
from collectors.kubeadm.regenerated import regenerated
from schemas import yamltext
from schemas.catalogue.lookup import Catalogue
from schemas.errors import FileError, SourceError
from schemas.secrets import Fingerprinter
from tests.fuzz.target import target

YAML_WORDS = ["- ", ": ", "\n---\n", "&a ", "*a", "<<: ", "|\n", "!!int ", "'", '"', " #", "\t", "\n  ", "? ", "~"]
WORDS = [*YAML_WORDS, "{{ a }}", '"{{ a }}"', "${A}", "\n{% if a %}\n", "\n{% endif %}\n", "\n{{ a }}\n", '"a.b"', "="]
ROUNDS = 60


@cache
def parsing():
    return Parsing(Catalogue.installed(), Fingerprinter(b"key"))


def files_in(data):
    _, *pieces = re.split(rb"(?m)^=== ([\w./+-]+)\n", data)
    return {name.decode(): content for name, content in zip(pieces[::2], pieces[1::2], strict=True)}


def parsed(files):
    found = {name: formats.parse(name, content, None, parsing(), Selection()) for name, content in files.items()}
    waiting = {name: each for name, each in found.items() if isinstance(each, formats.Waiting)}
    return found | dict(zip(waiting, formats.parse_together(list(waiting.values()), parsing()), strict=True))


def is_broken_yaml(name, content):
    """Not counting what may be a template, hold a reference to a secret, or be an inventory in INI."""
    may_differ = re.search(rb"\{[{%#]|%\{|[$@]|__|<[%A-Za-z]|://|vault:|ENC\[|(?m:^\s*\[kube)", content)
    return not may_differ and not name.endswith(".ini") and loaded(yamltext.load_all, content) is None


def check_files(data):
    files = files_in(data)
    results = parsed(files)
    ends = {name: len(re.findall("[\r\n\x85\u2028\u2029]", files[name].decode(errors="replace"))) + 1 for name in files}
    for name, result in results.items():
        msgspec.json.encode(result)
        if result.problem:
            assert not result.observations
            assert "which is broken" in result.problem or 1 <= result.line <= ends[result.culprit or name]
        assert len({(each.subject, each.part) for each in result.observations}) == len(result.observations)
        for each in result.observations:
            document = each.document
            assert PLACEHOLDER not in str((each.subject, document.settings))
            assert document.settings.keys() <= document.locations.keys()
            for place in (document.facts["at"], *document.locations.values()):
                file, _, line = place.rpartition(":")
                assert 1 <= int(line) <= ends[file]
    for name in filter(lambda name: is_broken_yaml(name, files[name]), files):
        assert results[name].problem or results[name].empty or "Ansible does not load it" in str(results[name].notes)
    if b"\r" not in data and b"\xff" not in data:  # the line ends of Windows change nothing
        again = parsed({name: content.replace(b"\n", b"\r\n") for name, content in files.items()})
        assert [each.observations for each in again.values()] == [each.observations for each in results.values()]


def of_files(*seeds, words=()):
    return target(seeds, [*WORDS, *words], ROUNDS)(check_files)


def loaded(load, text):
    try:
        return load(text, "f")
    except FileError as error:
        assert error.line >= 1
        return None


@target(
    seeds=[
        "a: b c # d\nlist:\n- 1\n- k: 'x'\n  m: {n: [1, no]}\n  o:\n    - \"p\"\n"
        "---\nurl: http://h:1/#x\nnone:\nz: 0o17\n",
        "base: &a {x: 1}\nmore:\n  <<: *a\n  text: |\n    line\n--- # next\n- -1\n- 1e3\n...\n",
        '{"a": ["\\ud83d\\ude00", 1.5],\n\t"b": null}\n{"c": true}\n',
    ],
    words=[*YAML_WORDS, "%YAML 1.1\n", "...", "\u2028", "\ufeff", "\xa0", "[", "]", "{", "}", ","],
    rounds=1000,
)
def yaml(data):
    """The quick reader, wherever it takes a text, gives the values and the lines that PyYAML's parser does."""
    text = data.decode(errors="replace").replace("\n\ufeff", "\n")
    documents = loaded(yamltext.load_all, text)
    assert repr(documents) == repr(loaded(yamltext._whole, text))
    msgspec.json.encode([each.value for each in documents or ()])


manifests = of_files(
    """=== a.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: a
  namespace: b
  labels: {app: x}
roleRef: {kind: Role, name: r}
subjects:
- {kind: User, name: u}
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: aws-auth, namespace: kube-system}
  data:
    mapRoles: |
      - rolearn: a
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: q, annotations: {a: b}}
  spec:
    hard: {cpu: 1}
""",
    """=== a.json
{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicyList", "items": [
  {"metadata": {"name": "a"}, "spec": {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}}]}
""",
    words=["Secret", "Namespace", "generateName", "ClusterRole", "ValidatingWebhookConfiguration"],
)

CLUSTER = """apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.33.1
certificatesDir: /pki
networking: {serviceSubnet: 10.96.0.0/12, podSubnet: 10.0.0.0/16, dnsDomain: a.b}
apiServer:
  extraArgs:
  - {name: feature-gates, value: "A=true,B=false"}
  - name: event-ttl
    value: $(TTL)
  extraEnvs:
  - {name: TTL, value: 2h}
etcd:
  local:
    imageTag: 3.5.1
    extraArgs: {quota-backend-bytes: "9"}
"""
KUBELET = """apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 9
evictionHard: {memory.available: 1Gi}
authentication:
  anonymous: {enabled: false}
"""
kubeadm = of_files(
    f"=== kubeadm.yaml\n{CLUSTER}---\n{KUBELET}",
    f"""=== init.yaml
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
localAPIEndpoint: {{bindPort: 443}}
patches: {{directory: /p}}
nodeRegistration:
  name: cp1
  kubeletExtraArgs: {{register-with-taints: "a=b:NoSchedule", eviction-hard: "a<1"}}
=== cluster.yaml
{CLUSTER}=== kubelet.yaml
{KUBELET}=== conf.d/10-a.conf
{KUBELET}""",
    words=["external", "JoinConfiguration", "controlPlane", "valueFrom", "authorization-config", "fd00::/108"],
)


@target([f"{CLUSTER}---\n{KUBELET}"], WORDS, ROUNDS)
def kubeadm_configmaps(data):
    try:
        documents = [each.value for each in yamltext.load_all(data, "f") if isinstance(each.value, dict)]
        observations = regenerated(*[*documents, None, None][:2], parsing())
    except (FileError, SourceError):
        return
    assert bool(observations) == bool(documents)
    assert PLACEHOLDER not in msgspec.json.encode(observations).decode()


@target(
    seeds=[
        """=== etcd0.yaml
spec:
  containers:
  - name: etcd
    command: [etcd, --name=$(A), --quota-backend-bytes, "9"]
    env:
    - {name: ETCD_LOG_LEVEL, value: debug}
=== etcd1+json.yaml
- {op: add, path: /spec/containers/0/command/-, value: --metrics=basic}
- {op: add, path: /spec/containers/0/env/0, value: {name: A, value: b}}
- {op: replace, path: /spec/containers/0/args, value: [--a=b]}
""",
        """=== kubeletconfiguration.yaml
maxPods: 9
evictionHard: {$patch: replace, a: 1}
=== kubeletconfiguration1+json.json
[{"op": "add", "path": "/featureGates", "value": {"A": true}},
 {"op": "move", "from": "/a", "path": "/clusterDNS/0"}]
""",
    ],
    words=[*WORDS, "$patch", "delete", "remove", "copy", "sh, -c, ", "/spec", "/"],
    rounds=ROUNDS,
)
def kubeadm_patches(data):
    check_files(data)
    observations, notes = patch_observations(list(files_in(data).items()), "cp1", "regenerated", parsing())
    assert notes or all(each.document.facts["mode"] != "unknown" for each in observations)


static_pods = of_files(
    """=== a.yaml
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: kube-system}
spec:
  nodeName: cp1
  containers:
  - name: kube-apiserver
    image: kube-apiserver:v1.33.1
    command: [kube-apiserver, --event-ttl, $(A)]
    args:
    - --feature-gates=A=true
    env:
    - {name: A, value: 2h}
=== b.yaml
apiVersion: v1
kind: Pod
metadata: {name: b}
spec:
  hostNetwork: true
  containers:
  - name: etcd
    command: [sh, -c, "exec etcd --name=a --log-level=debug"]
    env: [{name: ETCD_METRICS, value: basic}]
"""
)
k3s = of_files(
    """=== rke2/config.yaml
profile: cis
node-name: cp1
secrets-encryption: true
service-cidr: 10.0.0.0/16
node-taint: [a=b:NoSchedule]
kube-apiserver-arg:
- enable-admission-plugins+=AlwaysPullImages
- feature-gates+=A=true
kubelet-arg: [eviction-hard=a<1, config=/c]
=== rke2/config.yaml.d/10.yaml
etcd-arg+: quota-backend-bytes=9
""",
    """=== hosts.yml
rke2_servers:
  vars:
    group_rke2_config: {kubelet-arg: [max-pods=9]}
  hosts:
    cp1:
      host_rke2_config:
        kubelet-arg: [v=2]
=== group_vars/all.yml
cluster_rke2_config:
  kube-apiserver-arg: [event-ttl=2h]
""",
    words=["server", "data-dir", "-=", "audit-policy-file", "reserved-memory", "vmodule"],
)
kops = of_files(
    """=== cluster.yaml
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: a}
spec:
  kubernetesVersion: 1.33.1
  authorization: {rbac: {}}
  kubeAPIServer:
    appendAdmissionPlugins: [AlwaysPullImages]
    featureGates: {A: "true"}
    logLevel: 0
  kubeScheduler:
    leaderElection: {leaderElect: true}
  kubelet: {anonymousAuth: false, evictionHard: a<1, shutdownGracePeriod: 9s}
  masterKubelet: {maxPods: 9}
  etcdClusters:
  - manager:
      env: [{name: ETCD_LOG_LEVEL, value: debug}]
      listenMetricsURLs: [a]
=== nodes.yaml
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: nodes, labels: {kops.k8s.io/cluster: a}}
spec:
  role: Node
  kubelet: {maxPods: 5}
""",
    words=["v1alpha3", "Master", "additionalServiceAccountIssuers"],
)
kubespray = of_files(
    """=== hosts.ini
[kube_control_plane]
cp[1:2]:22 kubelet_max_pods=9
[etcd:children]
kube_control_plane
[kube_node]
w[a:b] kubelet_custom_flags="['--v=2']"
[kube_node:vars]
ansible_group_priority=2
eviction_hard={'memory.available': '1Gi'}
=== group_vars/all.yml
kube_version: 1.31.1
kubernetes_audit: true
audit_log_path: "{{ logs }}/a"
kube_feature_gates: [A=true]
kube_kubeadm_apiserver_extra_args: {event-ttl: 2h}
etcd_extra_vars: {ETCD_METRICS: !unsafe basic}
kubelet_config_extra_args:
  evictionSoft: {a: 1}
""",
    """=== hosts.yml
all:
  hosts:
    cp1: {kubelet_max_pods: 9}
  children:
    kube_control_plane:
      hosts: cp1
      vars: {kube_profiling: "yes"}
""",
    """=== group_vars/k8s_cluster/a.yml
kubelet_custom_flags: --max-pods=9 --eviction-hard 'a<1'
kube_pods_subnet: 10.0.0.0/16
=== host_vars/w1.yml
kubelet_custom_flags: [--v=2]
""",
    words=["!vault ", "ipv6_stack", "[all:children]\n", "\\ud800"],
)
talos = of_files(
    """=== controlplane.yaml
version: v1alpha1
machine:
  type: controlplane
  network: {hostname: cp1}
  kubelet:
    clusterDNS: [10.0.0.1]
    extraArgs: {max-pods: 150}
    extraConfig:
      evictionHard: {memory.available: 1Gi}
cluster:
  network: {podSubnets: [10.1.0.0/16]}
  apiServer:
    extraArgs:
      enable-admission-plugins: AlwaysPullImages
  etcd:
    extraArgs: {log-level: debug}
=== a.yaml
- {op: add, path: /cluster/scheduler, value: {extraArgs: {v: 4}}}
- {op: move, from: /machine/kubelet/extraArgs, path: /cluster/etcd/extraArgs}
=== b.yaml
machine:
  kubelet:
    extraConfig: {$patch: delete}
---
apiVersion: v1alpha1
kind: KubeletConfig
config: {maxPods: 9}
""",
    words=["worker", "remove", "op://a/b", "/-", "/machine/kubelet/extraConfig/a"],
)
expectations = of_files(
    """=== e.yaml
expectations:
- subject: kube-apiserver
  setting: feature-gates
  value: [A=true]
""",
    """=== e.yaml
expectations:
- {subject: "kubelet/w*", setting: --max-pods, value: 9, reason: a}
- subject: kubelet/*
  settings:
    evictionHard: {memory.available: 1Gi}
    syncFrequency: 1m
- subject: ClusterRole/a
  settings: {metadata.labels."a.b": c}
""",
    words=["kube-*", "Secret", "featureGates", "eviction-hard"],
)
