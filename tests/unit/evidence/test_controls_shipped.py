"""Each shipped control can hold, and can be breached."""

import re
from pathlib import Path

import pytest

from recorder.store import database
from schemas.clouds.subjects import RESOURCE, source_of
from schemas.controls.frameworks import CHANGE_RECORD, FRAMEWORKS
from schemas.controls.model import FILE_ROLES
from schemas.controls.reading import shipped
from schemas.records import FILE, FLAGS, OBJECT, Document, Observation, Reading
from tests.support.controls import Cluster, binding, role

STRONG = ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]
PATHS = """kubelet-client-certificate kubelet-client-key kubelet-certificate-authority audit-log-path audit-policy-file
    service-account-key-file etcd-certfile etcd-keyfile etcd-cafile tls-cert-file tls-private-key-file client-ca-file
    encryption-provider-config"""
HARDENED = {
    "kube-apiserver/cp1": dict.fromkeys(PATHS.split(), "/etc/x")
    | {"anonymous-auth": False, "profiling": False, "service-account-extend-token-expiration": False}
    | {"authorization-mode": ["Node", "RBAC"], "tls-cipher-suites": STRONG}
    | {"enable-admission-plugins": ["DenyServiceExternalIPs", "EventRateLimit", "AlwaysPullImages", "NodeRestriction"]}
    | {"audit-log-maxage": 30, "audit-log-maxbackup": 10, "audit-log-maxsize": 100},
    "kube-controller-manager/cp1": {"profiling": False, "use-service-account-credentials": True}
    | {"service-account-private-key-file": "/k", "root-ca-file": "/c", "bind-address": "127.0.0.1"},
    "kube-scheduler/cp1": {"profiling": False, "bind-address": "::1"},
    "etcd/cp1": dict.fromkeys(["cert-file", "key-file", "peer-cert-file", "peer-key-file"], "/etc/x")
    | {"listen-client-urls": ["https://10.0.0.1:2379"], "listen-peer-urls": ["https://10.0.0.1:2380"]}
    | {"client-cert-auth": True, "peer-client-cert-auth": True},
    "kubelet/cp1": {"authentication.x509.clientCAFile": "/c", "serverTLSBootstrap": True, "rotateCertificates": True}
    | {"tlsCipherSuites": STRONG, "podPidsLimit": 4096, "seccompDefault": True},
    "Namespace/shop": {},
    "NetworkPolicy/shop/deny": {},
    "ServiceAccount/shop/default": {"automountServiceAccountToken": False},
    "ClusterRole/reader": role("get", "pods"),
    "ClusterRoleBinding/readers": binding("ClusterRole/reader"),
}
WEAK = {
    "kube-apiserver/cp1": {"token-auth-file": "/t", "profiling": True, "service-account-lookup": False}
    | {"authorization-mode": ["AlwaysAllow", "ABAC"], "tls-cipher-suites": [*STRONG, "TLS_RSA_WITH_RC4_128_SHA"]}
    | {"enable-admission-plugins": ["AlwaysAdmit"]}
    | {"disable-admission-plugins": ["ServiceAccount", "NamespaceLifecycle"]},
    "kube-controller-manager/cp1": {"terminated-pod-gc-threshold": 0}
    | {"feature-gates.RotateKubeletServerCertificate": False},
    "kube-scheduler/cp1": {},
    "etcd/cp1": {"auto-tls": True, "peer-auto-tls": True},
    "kubelet/cp1": {
        "authentication.anonymous.enabled": True,
        "authorization.mode": "AlwaysAllow",
        "readOnlyPort": 10255,
    }
    | {"makeIPTablesUtilChains": False, "tlsCertFile": "/var/lib/kubelet/pki/kubelet.crt"},
    "Namespace/shop": {},
    "ServiceAccount/shop/default": {},
    "ClusterRole/all": role("*", "*", "*"),
    "ClusterRoleBinding/all": binding("ClusterRole/all"),
}
# What only matters once something else is on.
HALF_DONE = HARDENED | {
    "kube-apiserver/cp1": {"audit-log-path": "/a", "audit-log-maxage": 29, "encryption-provider-config": "/e"},
    "kubelet/cp1": {"serverTLSBootstrap": True, "featureGates.RotateKubeletServerCertificate": False},
}

IP = "controlPlaneEndpointsConfig.ipEndpointsConfig."
CLOUDS = {  # each setting's sound value, and its weak one
    "eks/cluster": {
        "logging.clusterLogging": (["api", "audit", "authenticator", "controllerManager", "scheduler"], ["api"]),
        "encryptionConfig.provider.keyArn": ("arn:aws:kms:x", None),
        "resourcesVpcConfig.endpointPublicAccess": (False, True),
        "resourcesVpcConfig.endpointPrivateAccess": (True, True),
        "resourcesVpcConfig.publicAccessCidrs": (["0.0.0.0/0"], ["0.0.0.0/1", "128.0.0.0/1"]),
    },
    "gke/cluster": {
        "workloadIdentityConfig.workloadPool": ("acme.svc.id.goog", None),
        "databaseEncryption.state": ("ALL_OBJECTS_ENCRYPTION_ENABLED", None),
        "releaseChannel.channel": ("STABLE", "RAPID"),
        "shieldedNodes.enabled": (True, None),
        "ipAllocationPolicy.useIpAliases": (True, None),
        f"{IP}enabled": (True, True),
        f"{IP}enablePublicEndpoint": (False, True),
        f"{IP}authorizedNetworksConfig.enabled": (True, True),
        f"{IP}authorizedNetworksConfig.cidrBlocks": (["10.0.0.0/8"], ["0.0.0.0/0"]),
        "loggingConfig.componentConfig.enableComponents": (["SYSTEM_COMPONENTS"], ["SYSTEM_COMPONENTS"]),
        "monitoringConfig.componentConfig.enableComponents": (["SYSTEM_COMPONENTS"], None),
        "authenticatorGroupsConfig.securityGroup": ("gke-security-groups@example.com", None),
        "legacyAbac.enabled": (None, True),
        "addonsConfig.kubernetesDashboard.disabled": (None, False),
        "enableKubernetesAlpha": (None, True),
        "securityPostureConfig.mode": ("BASIC", "DISABLED"),
    },
    "gke/nodepool/main": {
        "config.serviceAccount": ("nodes@acme.iam.gserviceaccount.com", "1-compute@developer.gserviceaccount.com"),
        "config.workloadMetadataConfig.mode": ("GKE_METADATA", "GCE_METADATA"),
        "config.imageType": ("cos_containerd", "UBUNTU_CONTAINERD"),
        "config.bootDiskKmsKey": ("projects/acme/key", None),
        "networkConfig.enablePrivateNodes": (True, False),
        **dict.fromkeys(["management.autoRepair", "management.autoUpgrade"], (True, None)),
        "config.shieldedInstanceConfig.enableIntegrityMonitoring": (True, None),
        "config.shieldedInstanceConfig.enableSecureBoot": (True, None),
    },
    "aks/cluster": {
        "securityProfile.azureKeyVaultKms.enabled": (True, None),
        "apiServerAccessProfile.enablePrivateCluster": (True, None),
        "networkProfile.networkPolicy": ("cilium", "none"),
        **dict.fromkeys(["aadProfile.managed", "aadProfile.enableAzureRBAC"], (True, None)),
    },
    "aks/nodepool/main": {"enableNodePublicIP": (None, True)},
    "aks/diagnostics": {"logs": (["kube-audit", "kube-audit-admin"], ["kube-audit-admin"])},
}


@pytest.fixture
def cluster(tmp_path):
    with database.writable(tmp_path / "history.db") as db, database.transaction(db):
        yield Cluster(db)


def decided(benchmark):
    return [item for item in shipped() if not item.manual and re.fullmatch(rf"{benchmark}-[0-9.]+", item.id)]


def with_result(found, result):
    return {name for name, stretch in found.items() if stretch.result == result}


def files(mode, owner, providers, flags):
    modes = {f"{name}.mode": mode for name in FILE_ROLES} | {f"{name}.owner": owner for name in FILE_ROLES}
    entries = [{"resources": ["secrets"], "providers": [{name: {}} for name in providers]}]
    return {
        ("Permissions/cp1", OBJECT): modes | {"etcd-data.owner": ["etcd:etcd", *owner[1:]]},
        ("kube-apiserver/cp1", f"{FILE}encryption-provider-config"): {"encryption-provider-config.resources": entries},
        ("kubelet/cp1", FLAGS): flags,
    }


def test_each_kubernetes_control_holds_on_a_hardened_cluster_and_is_breached_on_a_weak_one(cluster):
    controls, breached = decided("cis"), set()
    cluster.nodes.pop("w1")
    cluster.settings, cluster.files = HARDENED, files("0400", ["root:root"], ["kms", "identity"], {})
    assert with_result(cluster.seen(controls), "held") == {item.id for item in controls}
    cluster.files = files("0660", ["root:root", "ann:ann"], ["identity", "kms"], {"hostname-override": "x"})
    for cluster.settings in (WEAK, HALF_DONE):
        breached |= with_result(cluster.seen(controls), "breached")
    # In a file, zero selects the default, so only /configz or a flag can show it.
    idle = Observation("kubelet/cp1", "running", "config", Document(settings={"streamingConnectionIdleTimeout": "0s"}))
    cluster.settings, cluster.more = {}, [Reading("ssh:other", "ok", observations=(idle,))]
    breached |= with_result(cluster.seen(controls), "breached")
    assert breached == {item.id for item in controls}


ETCD, API = "etcd/cp1", "kube-apiserver/cp1"
NO_LOG = {"cis-1.2.16", "cis-1.2.17", "cis-1.2.18", "cis-1.2.19"}


@pytest.mark.parametrize(
    ("subject", "settings", "breached"),
    [
        (ETCD, {"listen-client-urls": ["https://10.0.0.1:2379", "http://0.0.0.0:4001"]}, {"cis-2.1", "cis-2.2"}),
        (ETCD, {"listen-peer-urls": ["http://10.0.0.1:2380"]}, {"cis-2.4", "cis-2.5"}),
        (API, {"etcd-servers": ["http://10.0.0.1:2379"]}, {"cis-1.2.23", "cis-1.2.26"}),
        (API, {"audit-log-path": "/dev/null"}, NO_LOG),
        (API, {"audit-log-path": ""}, NO_LOG),
        ("ClusterRole/urls", {"rules": [{"verbs": ["get"], "nonResourceURLs": ["*"]}]}, {"cis-5.1.3"}),
        ("ClusterRole/urls", {"rules": [{"verbs": ["get"], "nonResourceURLs": ["/healthz/*"]}]}, set()),
        ("RoleBinding/shop/all", binding("ClusterRole/reader", "system:serviceaccounts:shop", "Group"), {"cis-5.1.5"}),
    ],
)
def test_a_setting_that_leaves_the_right_flags_without_effect_is_a_breach(cluster, subject, settings, breached):
    cluster.nodes.pop("w1")
    cluster.files = files("0400", ["root:root"], ["kms"], {})
    cluster.settings = HARDENED | {subject: HARDENED.get(subject, {}) | settings}
    assert with_result(cluster.seen(decided("cis")), "breached") == breached


@pytest.mark.parametrize("provider", ["eks", "gke", "aks"])
def test_each_control_of_a_provider_holds_and_is_breached(cluster, provider):
    controls = decided(f"cis-{provider}")
    cluster.settings = {}
    for side, result in enumerate(["held", "breached"]):
        cluster.more = []
        for subject, pairs in CLOUDS.items():
            document = Document(settings={name: pair[side] for name, pair in pairs.items() if pair[side] is not None})
            if subject.startswith(provider):
                seen = Observation(subject, "running", RESOURCE, document)
                cluster.more.append(Reading(source_of(subject), "ok", observations=(seen,)))
        found = cluster.seen(controls)
        assert controls
        assert {name: stretch.result for name, stretch in found.items()} == dict.fromkeys(found, result)


@pytest.mark.parametrize(("let_in", "result"), [(False, "held"), (True, "breached")])
def test_authorized_networks_that_let_in_all_of_google_cloud_do_not_hold(cluster, let_in, result):
    networks = {"enabled": True, "cidrBlocks": ["203.0.113.0/24"], "gcpPublicCidrsAccessEnabled": let_in}
    settings = {f"{IP}authorizedNetworksConfig.{name}": value for name, value in networks.items()}
    document = Document(settings=settings | {f"{IP}enabled": True, f"{IP}enablePublicEndpoint": True})
    seen = Observation("gke/cluster", "running", RESOURCE, document)
    cluster.settings, cluster.more = {}, [Reading("gke:cluster", "ok", observations=(seen,))]
    assert cluster.result("cis-gke-5.6.3") == result


def test_each_section_of_a_benchmark_is_numbered_without_a_hole():
    sections = {}
    for control in shipped():
        section, _, number = control.id.rpartition(".")
        sections.setdefault(section, []).append(int(number))
    assert all(numbers == list(range(1, len(numbers) + 1)) for numbers in sections.values())


def test_every_requirement_of_the_frameworks_has_evidence_and_no_mapping_names_another():
    mappings = [item.mappings for item in (*shipped(), *CHANGE_RECORD)]
    used = {(key, name) for mapping in mappings for key, names in mapping.items() for name in names}
    assert used == {(key, name) for key, framework in FRAMEWORKS.items() for name in framework.requirements}


def test_the_manual_names_each_control_that_is_left_to_people():
    text = (Path(__file__).parents[3] / "docs/reference/controls.md").read_text()
    rows = [line for line in text.splitlines() if line.startswith("|")]
    for control in shipped():
        if control.manual:
            assert any(control.number in re.split(r"[ ,|]+", row) and control.manual in row for row in rows), control.id
