import pytest

from collectors.installers.kops.fields import SECTIONS, flags_of
from schemas.catalogue.lookup import Catalogue
from tests.support.cli import named, only
from tests.support.declared_files import RESAVED, declare, read
from tests.support.installed import Installed

API = "kube-apiserver/*"
HEAD = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: shop}\nspec:\n"
GROUP = "apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata: {name: nodes}\nspec:\n  role: Node\n"
SPEC = f"""{HEAD}\
  kubeAPIServer:
    auditLogMaxBackups: 3
    enableProfiling: false
    featureGates: {{APIServerTracing: "false"}}
    appendAdmissionPlugins: [AlwaysPullImages]
    oidcIssuerURL: "{{{{ .issuer }}}}"
    maxRequestsInflight: 0
    cpuRequest: 1
  kubeScheduler:
    leaderElection: {{leaderElectRenewDeadlineDuration: 20s}}
  kubelet:
    evictionHard: memory.available<1Gi
    shutdownGracePeriod: 1m
  etcdClusters:
  - name: main
    manager:
      env:
      - {{name: ETCD_QUOTA_BACKEND_BYTES, value: "4096"}}
      - {{name: ETCD_SNAPSHOT_COUNT, value: "5"}}
      - {{name: AWS_SECRET_ACCESS_KEY, value: HIDDEN}}
  - name: events
    manager:
      env: [{{name: ETCD_QUOTA_BACKEND_BYTES, value: "4096"}}]
"""


@pytest.mark.parametrize("saved", RESAVED)
def test_fields_become_flags_however_the_file_is_saved(tmp_path, saved):
    found = read(tmp_path, {"cluster.yaml": RESAVED[saved](SPEC)})
    assert found.values == {
        (API, "audit-log-maxbackup"): 3,
        (API, "profiling"): False,
        (API, "feature-gates.APIServerTracing"): False,
        (API, "enable-admission-plugins"): ["NodeRestriction", "AlwaysPullImages"],
        (API, "oidc-issuer-url"): None,
        ("kube-scheduler/*", "leader-elect-renew-deadline"): "20s",
        ("kubelet/*", 'evictionHard."memory.available"'): "1Gi",
        ("kubelet/*", "shutdownGracePeriod"): "1m0s",
        ("etcd/*", "quota-backend-bytes"): 4096,
        ("etcd/*", "snapshot-count"): None,
    }
    assert "no mapping for spec.kubeAPIServer.cpuRequest" in found.err
    assert "HIDDEN" not in found.text and "skipped" not in found.err


def test_every_field_stands_for_a_real_flag():
    catalogue = Catalogue.installed()
    assert not [
        flag for name in SECTIONS for flag in flags_of(name).values() if flag not in catalogue.get(name, "1.30").flags
    ]


def test_v1alpha3_has_its_own_names(tmp_path):
    body = "  controlPlaneKubelet: {maxPods: 9}\n  authentication:\n    oidc: {clientID: shop}\n"
    values = read(tmp_path, {"cluster.yaml": HEAD.replace("alpha2", "alpha3") + body}).values
    assert values == {("kubelet/*", "maxPods"): 9, (API, "oidc-client-id"): "shop"}


def test_a_wrong_shape_or_version_is_named(tmp_path):
    assert "cluster.yaml:5: spec.kubelet must hold" in read(tmp_path, {"cluster.yaml": f"{HEAD}  kubelet: [1]\n"}).err
    assert "must be one of kOps' own" in read(tmp_path, {"cluster.yaml": HEAD.replace("Cluster", "cluster")}).err
    assert "must end in v1alpha2 or v1alpha3" in read(tmp_path, {"cluster.yaml": HEAD.replace("alpha2", "alpha1")}).err


def test_each_kubelet_gets_its_roles_and_its_groups_fields(world):
    Installed(world, "kops")
    cluster = f"{HEAD}  kubelet: {{maxPods: 50, podPidsLimit: 9}}\n  masterKubelet: {{maxPods: 60}}\n"
    cluster += "  kubeAPIServer: {eventTTL: 2h}\n"
    declare(world, {"cluster.yaml": cluster, "nodes.yaml": f"{GROUP}  kubelet:\n    podPidsLimit: 7\n"})
    world.flags({"event-ttl": "2h0m0s"})
    world.api.kubelet_configs["cp1"] |= {"maxPods": 60, "podPidsLimit": 9}
    world.api.kubelet_configs["w1"] |= {"maxPods": 50, "podPidsLimit": 7}
    assert named(world.check()) == set()
    world.api.kubelet_configs["w1"]["podPidsLimit"] = 9
    world.flags({"request-timeout": "5s"})
    findings = world.check()
    assert named(findings, "drift") == {("kubelet/w1", "podPidsLimit"), ("kube-apiserver/cp1", "request-timeout")}
    assert only(findings, setting="podPidsLimit")["declared_at"] == "code/nodes.yaml:7"
