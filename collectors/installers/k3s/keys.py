"""The keys of config.yaml, from the server and agent commands and the executors in the sources of k3s and RKE2."""

from collectors.installers.opinions import API, ETCD, KUBELET, MANAGER, SCHEDULER

ARGUMENTS = {
    API: "kube-apiserver-arg",
    MANAGER: "kube-controller-manager-arg",
    SCHEDULER: "kube-scheduler-arg",
    ETCD: "etcd-arg",
    KUBELET: "kubelet-arg",
}
ALIASES = {"kube-controller-arg": "kube-controller-manager-arg"}
# A key whose value is handed on as it is, to these flags.
FLAGS = {
    "cluster-cidr": ((MANAGER, "cluster-cidr"),),
    "service-cidr": ((API, "service-cluster-ip-range"), (MANAGER, "service-cluster-ip-range")),
    "service-node-port-range": ((API, "service-node-port-range"),),
    "cluster-dns": ((KUBELET, "cluster-dns"),),
    "cluster-domain": ((KUBELET, "cluster-domain"),),
    "protect-kernel-defaults": ((KUBELET, "protect-kernel-defaults"),),
    "resolv-conf": ((KUBELET, "resolv-conf"),),
    "node-taint": ((KUBELET, "register-with-taints"),),
    "audit-policy-file": ((API, "audit-policy-file"),),
    "pod-security-admission-config-file": ((API, "admission-control-config-file"),),
}
RKE2_AUDIT = {"audit-log-maxage": "30", "audit-log-maxbackup": "10", "audit-log-maxsize": "100"}
RKE2_AUDIT_POLICY = "/etc/rancher/rke2/audit-policy.yaml"

_DATASTORE = {API: "etcd-servers etcd-cafile etcd-certfile etcd-keyfile"}
_DATASTORE |= dict.fromkeys((MANAGER, SCHEDULER), "leader-elect")
_CLOUD = dict.fromkeys((API, KUBELET), "cloud-provider cloud-config")
_CLOUD |= {MANAGER: "cloud-provider cloud-config controllers configure-cloud-routes"}
_RUNTIME = {KUBELET: "container-runtime-endpoint image-service-endpoint containerd cgroup-driver"}
_TUNNEL = {API: "egress-selector-config-file enable-aggregator-routing kubelet-preferred-address-types"}
_LOGS = dict.fromkeys((API, MANAGER, SCHEDULER, KUBELET), "v vmodule")
_PROVIDERS = {KUBELET: "image-credential-provider-bin-dir image-credential-provider-config"}
# A key that moves these flags in a way that depends on the version or the node.
MOVES: dict[str, dict[str, str]] = {
    "service-cidr": {KUBELET: "cluster-dns", API: "bind-address"},
    "cluster-domain": {API: "service-account-issuer api-audiences"},
    "secrets-encryption": {API: "encryption-provider-config-automatic-reload"},
    "profile": {API: "service-account-extend-token-expiration"},
    "https-listen-port": {API: "secure-port advertise-port"},
    "advertise-port": {API: "advertise-port"},
    "advertise-address": {API: "advertise-address"},
    "bind-address": {API: "bind-address", KUBELET: "address"},
    "node-ip": {API: "advertise-address", KUBELET: "node-ip address healthz-bind-address"},
    "node-external-ip": {API: "advertise-address"},
    "node-name": {KUBELET: "hostname-override"},
    "node-label": {KUBELET: "node-labels"},
    "pause-image": {KUBELET: "pod-infra-container-image"},
    "system-default-registry": {KUBELET: "pod-infra-container-image"},
    "etcd-expose-metrics": {ETCD: "listen-metrics-urls"},
    **dict.fromkeys(("cluster-init", "server", "disable-etcd", "datastore-endpoint"), _DATASTORE),
    **dict.fromkeys(("datastore-cafile", "datastore-certfile", "datastore-keyfile"), _DATASTORE),
    **dict.fromkeys(("disable-cloud-controller", "cloud-provider-name", "cloud-provider-config"), _CLOUD),
    **dict.fromkeys(("container-runtime-endpoint", "image-service-endpoint", "docker"), _RUNTIME),
    **dict.fromkeys(("egress-selector-mode", "flannel-external-ip", "disable-agent"), _TUNNEL),
    **dict.fromkeys(("v", "vmodule", "debug", "log", "alsologtostderr"), _LOGS),
    **dict.fromkeys(("image-credential-provider-bin-dir", "image-credential-provider-config"), _PROVIDERS),
}
MOVES_ALL = {"data-dir", "rootless"}
MAPPED = {*ARGUMENTS.values(), *FLAGS, "secrets-encryption", "profile"}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ONLY_RKE2 = _words(
    "profile cni audit-policy-file pod-security-admission-config-file cloud-provider-name cloud-provider-config "
    "ingress-controller enable-servicelb kubelet-path runtime-image"
)
# Agents ignore these.
ONLY_SERVERS = _words(
    "cluster-cidr service-cidr service-node-port-range cluster-dns cluster-domain cluster-init cluster-reset tls-san "
    "tls-san-security secrets-encryption secrets-encryption-provider https-listen-port advertise-port "
    "advertise-address write-kubeconfig write-kubeconfig-mode write-kubeconfig-group disable disable-scheduler "
    "disable-cloud-controller disable-kube-proxy disable-network-policy disable-helm-controller disable-apiserver "
    "disable-controller-manager disable-etcd disable-agent flannel-backend flannel-external-ip flannel-ipv6-masq "
    "egress-selector-mode agent-token agent-token-file datastore-endpoint datastore-cafile datastore-certfile "
    "datastore-keyfile kube-apiserver-arg kube-controller-manager-arg kube-scheduler-arg etcd-arg "
    "kube-cloud-controller-manager-arg etcd-expose-metrics etcd-disable-snapshots default-local-storage-path "
    "embedded-registry supervisor-metrics servicelb-namespace helm-job-image cni ingress-controller enable-servicelb"
)
_ELSEWHERE = _words(
    "token token-file with-node-id node-internal-dns node-external-dns selinux lb-server-port private-registry "
    "snapshotter default-runtime flannel-iface flannel-conf flannel-cni-conf kube-proxy-arg enable-pprof "
    "prefer-bundled-bin vpn-auth vpn-auth-file nonroot-devices disable-default-registry-endpoint "
    "disable-apiserver-lb airgap-extra-registry"
)
_FAMILIES = ("etcd-s3", "etcd-snapshot-", "control-plane-")
_POD_OPTIONS = ("-image", "-extra-mount", "-extra-env")
_KNOWN = {*MAPPED, *MOVES, *MOVES_ALL, *ALIASES, *ONLY_RKE2, *ONLY_SERVERS, *_ELSEWHERE}


def is_known(key: str) -> bool:
    of_a_pod = key.startswith(("kube-", "etcd-", "cloud-controller-")) and key.endswith(_POD_OPTIONS)
    return key in _KNOWN or key.startswith(_FAMILIES) or of_a_pod
