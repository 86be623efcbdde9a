"""The stand-in cluster as other installers than kubeadm leave it, written from their sources, not from the catalogue.

Installed(world, "rke2").upgrade("1.34.1")      # writes every pod and kubelet anew, with nothing customised
"""

import copy

from tests.support.apiserver import _with_defaults

_HEADERS = (
    "requestheader-extra-headers-prefix=X-Remote-Extra- requestheader-group-headers=X-Remote-Group "
    "requestheader-username-headers=X-Remote-User"
)
_SERVER = (
    f"{_HEADERS} allow-privileged=true anonymous-auth=false client-ca-file=DIR/ca.crt tls-cert-file=DIR/server.crt "
    "etcd-servers=https://127.0.0.1:2379 service-cluster-ip-range=10.43.0.0/16 advertise-address=ADDRESS"
)
_FLAGS = {
    "rke2": {
        "kube-apiserver": f"{_SERVER} admission-control-config-file=/etc/rancher/rke2/rke2-pss.yaml profiling=false "
        "authorization-mode=Node,RBAC bind-address=0.0.0.0 enable-admission-plugins=NodeRestriction secure-port=6443 "
        "enable-bootstrap-token-auth=true enable-aggregator-routing=true storage-backend=etcd3 "
        "encryption-provider-config=DIR/encryption-config.json service-node-port-range=30000-32767",
        "kube-controller-manager": "permit-port-sharing=true flex-volume-plugin-dir=/var/lib/kubelet/volumeplugins "
        "terminated-pod-gc-threshold=1000 allocate-node-cidrs=true bind-address=127.0.0.1 profiling=false "
        "cluster-cidr=10.42.0.0/16 controllers=*,tokencleaner,-service use-service-account-credentials=true",
        "kube-scheduler": "permit-port-sharing=true bind-address=127.0.0.1 profiling=false secure-port=10259",
        "etcd": "config-file=DIR/etcd/config",
    },
    "kops": {
        "kube-apiserver": f"{_SERVER} api-audiences=kubernetes.svc.default apiserver-count=2 secure-port=443 v=2 "
        "authorization-mode=Node,RBAC enable-admission-plugins=LimitRanger,NamespaceLifecycle,NodeRestriction "
        "kubelet-preferred-address-types=InternalIP,Hostname,ExternalIP requestheader-allowed-names=aggregator "
        "storage-backend=etcd3",
        "kube-controller-manager": "allocate-node-cidrs=true attach-detach-reconcile-sync-period=1m0s v=2 "
        "cloud-provider=external cluster-name=shop.example.com leader-elect=true use-service-account-credentials=true",
        "kube-scheduler": "config=/var/lib/kube-scheduler/config.yaml leader-elect=true v=2",
    },
    "talos": {
        "kube-apiserver": f"{_SERVER} audit-log-maxage=30 audit-log-maxbackup=10 audit-log-maxsize=100 "
        "audit-log-path=/var/log/audit/kube/kube-apiserver.log audit-policy-file=DIR/auditpolicy.yaml profiling=false "
        "authorization-config=DIR/authorization-config.yaml enable-admission-plugins=NodeRestriction "
        "enable-bootstrap-token-auth=true kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname "
        "requestheader-allowed-names=front-proxy-client tls-min-version=VersionTLS13",
        "kube-controller-manager": "use-service-account-credentials allocate-node-cidrs=true bind-address=127.0.0.1 "
        "configure-cloud-routes=false profiling=false tls-min-version=VersionTLS13 controllers=*,tokencleaner",
        "kube-scheduler": "authentication-tolerate-lookup-failure=false bind-address=127.0.0.1 profiling=false "
        "config=DIR/scheduler-config.yaml tls-min-version=VersionTLS13",
    },
}
_KUBESPRAY = {
    "apiServer": {
        "apiserver-count": "2",
        "bind-address": "::",
        "kubelet-preferred-address-types": "InternalDNS,InternalIP,Hostname,ExternalDNS,ExternalIP",
        "profiling": "False",
        "service-node-port-range": "30000-32767",
        "storage-backend": "etcd3",
    },
    "controllerManager": {"bind-address": "::", "node-monitor-grace-period": "40s", "profiling": "False"},
    "scheduler": {"bind-address": "::", "config": "/etc/kubernetes/kubescheduler-config.yaml", "profiling": "False"},
}
_ETCD = {
    "endpoints": ["https://127.0.0.1:2379"],
    "caFile": "/etc/kubernetes/pki/etcd/ca.crt",
    "certFile": "/etc/kubernetes/pki/apiserver-etcd-client.crt",
    "keyFile": "/etc/kubernetes/pki/apiserver-etcd-client.key",
}
_K3S_KUBELET = {
    "evictionHard": {"imagefs.available": "5%", "nodefs.available": "5%"},
    "evictionMinimumReclaim": {"imagefs.available": "10%", "nodefs.available": "10%"},
    "failSwapOn": False,
    "serializeImagePulls": False,
    "staticPodPath": "/var/lib/rancher/k3s/agent/pod-manifests",
}
_KUBELETS = {
    "k3s": _K3S_KUBELET,
    "rke2": _K3S_KUBELET
    | {"fileCheckFrequency": "5s", "syncFrequency": "30s", "volumePluginDir": "/var/lib/kubelet/volumeplugins"},
    "kops": {"cgroupDriver": "systemd", "cgroupRoot": "/", "protectKernelDefaults": True},
    "kubespray": {
        "cgroupDriver": "systemd",
        "kubeReserved": {"cpu": "100m"},
        "protectKernelDefaults": True,
        "rotateCertificates": True,
        "shutdownGracePeriod": "1m0s",
        "shutdownGracePeriodCriticalPods": "20s",
        "staticPodPath": "/etc/kubernetes/manifests",
    },
    "talos": {
        "failSwapOn": False,
        "logging": {"format": "json"},
        "oomScoreAdj": -450,
        "protectKernelDefaults": True,
        "rotateCertificates": True,
        "serializeImagePulls": False,
        "streamingConnectionIdleTimeout": "5m0s",
        "tlsMinVersion": "VersionTLS13",
    },
    "microk8s": {"failSwapOn": False, "authorization": {"mode": "AlwaysAllow"}},
    "bottlerocket": {"cgroupDriver": "systemd", "hairpinMode": "hairpin-veth", "protectKernelDefaults": True},
}
_OWN_TO_NODE = {
    "kubespray": lambda number: {"address": f"192.0.2.{number}"},
    "talos": lambda number: {"staticPodURL": f"http://127.0.0.1:4000{number}"},
    "k3s": lambda number: {"cgroupDriver": ("cgroupfs", "systemd")[number % 2]},
}
_SUFFIXES = {"k3s": "+k3s1", "rke2": "+rke2r1"}
_SYSTEMS = {"talos": "Talos (v1.10.6)", "bottlerocket": "Bottlerocket OS 1.44.0 (aws-k8s-1.33)"}
_ROLE = "node-role.kubernetes.io/control-plane"


class Installed:
    def __init__(self, world, installer):
        self.api, self.installer = world.api, installer
        self.servers = [name for name, node in self.api.nodes.items() if _ROLE in node["metadata"]["labels"]]
        self.api.pods.clear()
        if installer == "kubespray":
            cluster = self.api.configmaps["kubeadm-config"]
            cluster["etcd"] = {"external": _ETCD}
            for section, flags in _KUBESPRAY.items():
                cluster[section] = {"extraArgs": [{"name": name, "value": value} for name, value in flags.items()]}
        else:
            self.api.configmaps.clear()
        self.upgrade(self.api.version)

    def upgrade(self, version, nodes=None):
        self.api.upgrade(version, nodes=["none"])
        for number, name in enumerate(self.api.nodes, 1):
            if nodes is None or name in nodes:
                self._node(name, number, version)
                if name in self.servers:
                    self._pods(name, number)
        return self

    def _node(self, name, number, version):
        node, installer, serves = self.api.nodes[name], self.installer, name in self.servers
        labels, info = node["metadata"]["labels"], node["status"]["nodeInfo"]
        info["kubeletVersion"] = f"v{version}{_SUFFIXES.get(installer, '')}"
        info["osImage"] = _SYSTEMS.get(installer, info["osImage"])
        if installer == "kops":
            labels["kops.k8s.io/instancegroup"] = f"control-plane-{name}" if serves else "nodes"
        if installer == "microk8s":
            role = "microk8s-controlplane" if serves else "microk8s-worker"
            node["metadata"]["labels"] = {"microk8s.io/cluster": "true", f"node.kubernetes.io/{role}": role}
        own = _OWN_TO_NODE.get(installer, lambda _: {})(number)
        self.api.kubelet_configs[name] = _with_defaults(copy.deepcopy(_KUBELETS[installer]) | own, version)

    def _pods(self, node, number):
        for component in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
            if self.installer == "kubespray":
                self.api._regenerate(component, node)
        for component, flags in _FLAGS.get(self.installer, {}).items():
            written = flags.replace("DIR", f"/var/lib/{self.installer}").replace("ADDRESS", f"192.0.2.{number}")
            pod = self.api.add_pod(component, node, [f"--{flag}" for flag in written.split()])
            pod["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "0"}
            if self.installer == "kops":
                container = pod["spec"]["containers"][0]
                wrapper = ["/go-runner", "--log-file=/var/log/component.log", f"/usr/local/bin/{component}"]
                container["command"][:1] = wrapper
