"""What is read of a machine config, from Talos' reference and its static pod and kubelet controllers.

The file holds the cluster's root keys, so whatever is not listed here is never looked at.
"""

from collectors.installers.opinions import API, ETCD, KUBELET, MANAGER, SCHEDULER

SECTIONS = {
    API: "cluster.apiServer",
    MANAGER: "cluster.controllerManager",
    SCHEDULER: "cluster.scheduler",
    ETCD: "cluster.etcd",
    KUBELET: "machine.kubelet",
}
KUBELET_FILE = "machine.kubelet.extraConfig"
SECCOMP = "machine.kubelet.defaultRuntimeSeccompProfileEnabled"
TYPE, HOSTNAME, FULL_NAME = "machine.type", "machine.network.hostname", "machine.kubelet.registerWithFQDN"
ENDPOINT = "cluster.controlPlane.endpoint"
# A field whose value is handed on as it is, to these flags.
FLAGS = {
    ENDPOINT: ((API, "api-audiences"), (API, "service-account-issuer")),
    "cluster.controlPlane.localAPIServerPort": ((API, "secure-port"),),
    "cluster.network.podSubnets": ((MANAGER, "cluster-cidr"),),
    "cluster.network.serviceSubnets": ((API, "service-cluster-ip-range"), (MANAGER, "service-cluster-ip-range")),
    "cluster.network.dnsDomain": ((KUBELET, "cluster-domain"),),
    "machine.kubelet.clusterDNS": ((KUBELET, "cluster-dns"),),
}
OVERWRITTEN = ("cluster.network.podSubnets", "cluster.network.serviceSubnets")  # a patch appends to other lists
# Flags that follow the version or fields that are not read.
OPEN = {
    KUBELET: "register-with-taints register-node cloud-provider node-ip resolv-conf hostname-override "
    "image-credential-provider-bin-dir image-credential-provider-config systemReserved.cpu systemReserved.memory "
    "systemReserved.pid systemReserved.ephemeral-storage",
}
# Extra arguments that are added to Talos' own list.
ADDED_TO = {
    (API, "enable-admission-plugins"): ("NodeRestriction",),
    (API, "authorization-mode"): ("Node", "RBAC"),
    (MANAGER, "controllers"): ("*", "tokencleaner"),
}
BY_VERSION = {(API, "tls-cipher-suites"), (API, "service-account-issuer"), (MANAGER, "service-cluster-ip-range")}
REFUSED = {
    API: "etcd-servers client-ca-file requestheader-client-ca-file proxy-client-cert-file proxy-client-key-file "
    "encryption-provider-config etcd-cafile etcd-certfile etcd-keyfile kubelet-client-certificate kubelet-client-key "
    "service-account-key-file service-account-signing-key-file tls-cert-file tls-private-key-file authorization-config",
    MANAGER: "cluster-signing-cert-file cluster-signing-key-file authentication-kubeconfig authorization-kubeconfig "
    "root-ca-file service-account-private-key-file",
    KUBELET: "bootstrap-kubeconfig kubeconfig container-runtime-endpoint config cert-dir",
}
PROTECTED_FIELDS = {"authentication", "authorization", "cgroupRoot", "kubeletCgroups", "port", "protectKernelDefaults"}
PROTECTED_FIELDS |= {"resolvConf", "rotateCertificates", "systemCgroups", "staticPodPath", "seccompDefault"}
# The documents of their own that newer versions have, with where each field used to be.
KINDS = {
    "KubeAPIServerConfig": {
        "extraArgs": "cluster.apiServer.extraArgs",
        "apiPort": "cluster.controlPlane.localAPIServerPort",
    },
    "KubeControllerManagerConfig": {"extraArgs": "cluster.controllerManager.extraArgs"},
    "KubeSchedulerConfig": {"extraArgs": "cluster.scheduler.extraArgs"},
    "KubeletConfig": {"config": KUBELET_FILE}
    | {key: f"machine.kubelet.{key}" for key in ("extraArgs", "clusterDNS", "defaultRuntimeSeccompProfileEnabled")},
    "KubeNetworkConfig": {key: f"cluster.network.{key}" for key in ("dnsDomain", "podSubnets", "serviceSubnets")},
    "HostnameConfig": {"hostname": HOSTNAME},
}
MAPS = (KUBELET_FILE, *(f"{section}.extraArgs" for section in SECTIONS.values()))
VALUES = (*FLAGS, SECCOMP, TYPE, HOSTNAME, FULL_NAME)
# To tell a patch from other programs' files.
TOP_KEYS = {
    "machine": "type token ca acceptedCAs certSANs controlPlane kubelet pods network disks install files env time "
    "sysctls sysfs registries systemDiskEncryption features udev logging kernel seccompProfiles nodeLabels "
    "nodeAnnotations nodeTaints baseRuntimeSpecOverrides",
    "cluster": "id secret controlPlane clusterName network token aescbcEncryptionSecret secretboxEncryptionSecret ca "
    "acceptedCAs aggregatorCA serviceAccount apiServer controllerManager proxy scheduler discovery etcd coreDNS "
    "externalCloudProvider extraManifests extraManifestHeaders inlineManifests adminKubeconfig "
    "allowSchedulingOnControlPlanes allowSchedulingOnMasters",
}
