import pytest

from collectors.context import Parsing
from collectors.iac.collect import read_declared
from schemas.catalogue.lookup import Catalogue
from schemas.secrets import Fingerprinter

PARSING = Parsing(Catalogue.installed(), Fingerprinter(b"key"))
ALL, CLUSTER = "group_vars/all.yml", "group_vars/k8s_cluster.yml"
VAULT = "$ANSIBLE_VAULT;1.1;AES256\n6162\n"
INI = """\
[kube_control_plane]
cp1 ansible_host=192.0.2.1 ansible_password=hunter2  # the first
[etcd:children]
kube_control_plane
[kube_node]
w[01:03]:2222
[gpu]
w02
[kube_node:children]
gpu
[k8s_cluster:children]
kube_control_plane
kube_node
"""
YAML = """\
all:
  children:
    etcd: {children: {kube_control_plane: }}
    k8s_cluster:
      children:
        kube_control_plane:
          hosts:
            cp1: {ansible_password: hunter2}
        kube_node:
          hosts:
            w[01:03]:
          children:
            gpu: {hosts: {w02: }}
"""


class Read:
    def __init__(self, declared):
        (self.reading,) = declared.readings
        self.notes, self.whole = "\n".join(declared.notes), repr(declared)
        self.settings, self.places, self.keys = {}, {}, {}
        for each in self.reading.observations:
            document = each.document
            scope = " ".join([each.subject, *document.facts.get("nodes", {}).values()])
            self.settings.setdefault(scope, {}).update(document.settings | dict.fromkeys(document.unknown, "?"))
            self.places |= document.locations
            self.keys |= document.facts["keys"]


@pytest.fixture
def read(tmp_path):
    def run(files, **options):
        for name, text in files.items():
            (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "code" / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Read(read_declared(["."], tmp_path / "code", PARSING, **options))

    return run


HARDENED = """\
kube_apiserver_node_port_range: 30000-50000
kube_profiling: False
kubernetes_audit: yes
audit_log_maxage: 90
kube_encrypt_secret_data: true
kube_cert_dir: "{{ kube_config_dir }}/ssl"
kube_oidc_auth: false
kube_oidc_url: https://id.example.com
kube_apiserver_enable_admission_plugins: [NodeRestriction, AlwaysPullImages]
kube_feature_gates:
  - KubeletTracing=true
kube_scheduler_feature_gates: [SchedulerQueueingHints=False]
kube_kubeadm_apiserver_extra_args:
  request-timeout: 300s
etcd_extra_vars: {ETCD_MAX_WALS: 9, GOGC: 50}
kubelet_config_extra_args:
  evictionHard: {nodefs.available: 5%}
  imageMinimumGCAge: 120s
kubelet_custom_flags: ["--eviction-hard=memory.available<1Gi", "--max-pods 200"]
kubelet_max_pods: 150
"""
QUOTED = (
    HARDENED.replace("False\n", "'false'\n")
    .replace("yes", '"yes"')
    .replace("90", '"90"')
    .replace("auth: false", "auth: 'no'")
    .replace("30000-50000", "'30000-50000'")
)


@pytest.mark.parametrize(
    "text",
    [HARDENED, "\ufeff" + HARDENED, HARDENED.replace("\n", "\r\n"), HARDENED.encode("utf-16"), QUOTED],
    ids=["plain", "bom", "crlf", "utf-16", "quoted"],
)
def test_variables_become_typed_settings_however_the_file_was_saved(read, text):
    found = read({CLUSTER: text, ALL: "etcd_heartbeat_interval: '250'\n", "hosts.ini": INI})
    assert found.settings == {
        "kube-apiserver/*": {
            "service-node-port-range": "30000-50000",
            "profiling": False,
            "audit-log-path": "/var/log/audit/kube-apiserver-audit.log",
            "audit-policy-file": "/etc/kubernetes/audit-policy/apiserver-audit-policy.yaml",
            "audit-log-maxage": 90,
            "encryption-provider-config": "/etc/kubernetes/ssl/secrets_encryption.yaml",
            "oidc-issuer-url": "",
            "enable-admission-plugins": ["NodeRestriction", "AlwaysPullImages"],
            "feature-gates.KubeletTracing": True,
            "request-timeout": "5m0s",
        },
        "kube-controller-manager/*": {"profiling": False, "feature-gates.KubeletTracing": True},
        "kube-scheduler/*": {"profiling": False, "feature-gates.SchedulerQueueingHints": False},
        "etcd/*": {"max-wals": 9, "heartbeat-interval": 250},
        "kubelet/*": {
            "featureGates.KubeletTracing": True,
            "imageMinimumGCAge": "2m0s",
            'evictionHard."memory.available"': "1Gi",
            "maxPods": 200,
        },
    }
    lines = {"audit-log-path": 3, "feature-gates.KubeletTracing": 11, "request-timeout": 14, "imageMinimumGCAge": 18}
    assert {name: found.places[name] for name in lines} == {name: f"{CLUSTER}:{at}" for name, at in lines.items()}
    assert found.keys["request-timeout"] == "kube_kubeadm_apiserver_extra_args.request-timeout"


@pytest.mark.parametrize(
    "hosts", [{"inventory.ini": INI}, {"hosts": "\ufeff" + INI.replace("\n", "\r\n")}, {"hosts.yaml": YAML}]
)
def test_a_child_group_beats_its_parent_and_a_host_beats_both(read, hosts):
    files = {
        ALL: "kubelet_max_pods: 1\nkube_read_only_port: 0\n",
        "group_vars/kube_node/b.yml": "kubelet_max_pods: 3\n",
        "group_vars/kube_node/a.yml": "kubelet_max_pods: 2\n",
        "group_vars/gpu.yml": "kubelet_max_pods: 4\n",
        "group_vars/spare.yml": "kubelet_max_pods: 9\n",
        "host_vars/w03": "kubelet_max_pods: 5\n",
    }
    found = read(files | hosts)
    assert found.settings == {
        "kubelet/*": {"readOnlyPort": 0},
        "kubelet/* control-plane": {"maxPods": 1},
        "kubelet/w01": {"maxPods": 3},
        "kubelet/w02": {"maxPods": 4},
        "kubelet/w03": {"maxPods": 5},
    }
    assert "no host in the group spare" in found.notes and "hunter2" not in found.whole


@pytest.mark.parametrize(("priority", "pods"), [("", 2), ("[a:vars]\nansible_group_priority=5\n", 1)])
def test_groups_of_one_depth_go_by_priority_and_then_name(read, priority, pods):
    hosts = f"[kube_node]\nw1\n[b]\nw1\n[a]\nw1\n[b:vars]\nkubelet_max_pods=7\nkubelet_fail_swap_on=False\n{priority}"
    found = read({"hosts": hosts, "group_vars/a": "kubelet_max_pods: 1", "group_vars/b": "kubelet_max_pods: 2"})
    assert found.settings == {"kubelet/*": {"maxPods": pods, "failSwapOn": False}}
    assert found.places["failSwapOn"] == "hosts:9"


def test_a_dictionary_replaces_the_one_before_it_and_extra_variables_win(read):
    files = {
        ALL: "kube_kubeadm_apiserver_extra_args: {v: 4, event-ttl: 2h}\n",
        CLUSTER: "kube_kubeadm_apiserver_extra_args: {v: 5}\nkube_api_anonymous_auth: true\n",
        "hardening.yaml": "kube_api_anonymous_auth: false\n",
        "roles/x/defaults/main.yml": "kube_apiserver_count: 7\n",
    }
    assert read(files).settings == {"kube-apiserver/*": {"v": 5, "anonymous-auth": False}}


def test_a_folder_hides_the_file_of_its_name(read):
    found = read({ALL: "kubelet_max_pods: 1\nkube_log_level: 4\n", "group_vars/all/a.yml": "kubelet_max_pods: 2\n"})
    assert found.settings == {"kubelet/*": {"maxPods": 2}}
    assert f"{ALL}:1: skipped: Ansible does not load it, since all/ is found first." in found.notes


def test_without_a_hosts_file_what_depends_on_groups_is_no_opinion(read):
    files = {
        CLUSTER: "kubelet_max_pods: 1\nkube_log_level: 2\nkubelet_config_extra_args: {port: 9}\n",
        "group_vars/kube_node.yml": "kube_read_only_port: 0\n",
        "group_vars/gpu.yml": "kubelet_max_pods: 4\n",
        "host_vars/w1.yml": "kubelet_max_pods: 5\nkubelet_config_extra_args: {}\n",
    }
    found = read(files)
    assert found.settings["kubelet/*"]["logging.verbosity"] == 2
    assert found.settings["kubelet/* worker"]["readOnlyPort"] == 0
    assert found.settings["kubelet/* control-plane"]["readOnlyPort"] == "?"
    assert found.settings["kubelet/w1"] == {"maxPods": 5, "port": "?"}
    assert "group_vars/gpu.yml:1: no opinion on maxPods of kubelet: it depends on each host's groups" in found.notes


def test_two_inventories_that_disagree_are_no_opinion(read):
    found = read({f"a/{ALL}": "kubelet_max_pods: 1\n", f"b/{ALL}": "kubelet_max_pods: 2\n"})
    assert found.settings == {"kubelet/*": {"maxPods": "?"}} and "one of 2 inventories" in found.notes


@pytest.mark.parametrize(
    "value",
    [
        '"{{ pods }}"',
        "{{ pods }}",
        "${PODS}",
        "<pods>",
        "!unsafe 12",
        "!vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162",
        ">-\n  {%- if big -%}\n  250\n  {%- endif -%}",
        "\"{{ lookup('pipe', 'echo hunter2') }}\"",
    ],
)
def test_a_template_is_no_opinion_and_still_hides_the_value_below_it(read, value):
    found = read({ALL: "kubelet_max_pods: 1\n", CLUSTER: f"kube_log_level: 2\nkubelet_max_pods: {value}\n"})
    assert found.settings == {"kubelet/*": {"maxPods": "?", "logging.verbosity": 2}}
    assert f"{CLUSTER}:2: no opinion on maxPods of kubelet: a placeholder decides." in found.notes
    assert "hunter2" not in found.whole


def test_a_template_in_a_switch_a_flag_or_a_whole_map_takes_only_what_it_decides(read):
    text = """\
kubernetes_audit: "{{ audited }}"
kube_encrypt_secret_data: false
kube_kubeadm_apiserver_extra_args: "{{ more }}"
kubelet_custom_flags: ["--max-pods={{ pods }}", "--pods-per-core=4"]
"""
    found = read({CLUSTER: text})
    assert found.settings == {
        "kube-apiserver/*": {"audit-log-path": "?", "audit-policy-file": "?"},
        "kubelet/*": {"maxPods": "?", "podsPerCore": 4},
    }
    assert f"{CLUSTER}:3: a placeholder decides what kube_kubeadm_apiserver_extra_args sets" in found.notes


def test_extra_arguments_beat_a_switch_that_is_off(read):
    text = "kubernetes_audit: false\nkube_kubeadm_apiserver_extra_args: {audit-log-path: '-'}\n"
    assert read({CLUSTER: text}).settings == {"kube-apiserver/*": {"audit-log-path": "-"}}


def test_other_variables_are_listed_briefly_and_no_secret_is_kept(read, tmp_path):
    others = "".join(f"addon_{number}: hunter2\n" for number in range(30))
    files = {
        "group_vars/all/addons.yml": others,
        "group_vars/all/vault.yml": VAULT,
        "group_vars/all/none.yml": "---\n# kube_profiling: true\n",
        CLUSTER: "kubeadm_token: hunter2\nkubelet_max_pod: 1\nkube_kubeadm_apiserver_extra_args: {a-token: hunter2}\n",
    }
    found = read(files, cache=tmp_path / "cache")
    assert (found.reading.outcome, found.reading.detail) == ("ok", "")
    for part in (
        "addon_7 and 22 more.",
        "vault.yml:1: no opinion",
        "none.yml:1: the file is empty",
        "'kubelet_max_pods'?",
    ):
        assert part in found.notes
    kept = [path.read_bytes() for path in (tmp_path / "cache").rglob("*.parsed")]
    assert kept and b"hunter2" not in b"".join(kept) and "hunter2" not in found.whole


def test_the_variables_of_some_other_playbook_declare_nothing(read):
    found = read({ALL: "cluster_name: shop\ntls_min_version: '1.2'\n"})
    assert (found.reading.outcome, found.settings) == ("ok", {})


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (CLUSTER, "a: 1\n\tb: 2\n", ":2: not valid YAML"),
        (CLUSTER, "a: 1\n---\nb: 2\n", ":3: Ansible reads one document"),
        (CLUSTER, "- a\n", ":1: Ansible takes only"),
        (
            CLUSTER,
            "a: 1\nkube_kubeadm_apiserver_extra_args: [v=2]\n",
            ":2: kube_kubeadm_apiserver_extra_args must hold",
        ),
        (CLUSTER, "kubelet_max_pods: [1]\n", ":1: kubelet_max_pods must be one value"),
        ("hosts.ini", "[kube_node]\nw1 hunter2\n", ":2: a variable is written as name=value"),
        ("hosts.ini", "[kube_node]\nw[0:99999]\n", ":2: more than 10,000 hosts"),
        ("hosts.ini", "[kube_node:children]\nkube_node\n", ":1: the group kube_node is its own child"),
    ],
)
def test_a_broken_file_leaves_all_that_the_inventory_declared_standing(read, name, text, problem):
    before = [("kubelet/*", f"config@{ALL}")]
    found = read({ALL: "kubelet_max_pods: 1\n", name: text}, previous=lambda source: before)
    assert found.reading.outcome == "partial" and found.reading.detail.startswith(name + problem)
    assert found.reading.detail.count(problem) == 1 and "hunter2" not in found.whole
    assert [(each.subject, each.part) for each in found.reading.unread] == before and not found.settings


def test_a_file_that_was_encrypted_since_keeps_what_it_declared(read):
    found = read({ALL: VAULT}, previous=lambda source: [("kubelet/*", f"config@{ALL}")])
    assert found.reading.unread and "it is encrypted now" in found.reading.detail
