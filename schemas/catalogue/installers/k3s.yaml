all:
  source: k3s's daemons/control/server.go, daemons/agent and etcd.go, and its issue on the read-only port
  first: "1.29"
  last: "1.35"
  complete: true

kube-apiserver:
  values:
    allow-privileged: true
    anonymous-auth: false
    authorization-mode: [Node, RBAC]
    bind-address: 127.0.0.1
    enable-admission-plugins: [NodeRestriction]
    enable-bootstrap-token-auth: true
    profiling: false
    requestheader-extra-headers-prefix: [X-Remote-Extra-]
    requestheader-group-headers: [X-Remote-Group]
    requestheader-username-headers: [X-Remote-User]
    storage-backend: etcd3
  per_cluster: [advertise-port, api-audiences, cert-dir, client-ca-file, egress-selector-config-file,
    enable-aggregator-routing, encryption-provider-config-automatic-reload, etcd-cafile, etcd-certfile, etcd-keyfile,
    etcd-servers, kubelet-certificate-authority, kubelet-client-certificate, kubelet-client-key,
    kubelet-preferred-address-types, proxy-client-cert-file, proxy-client-key-file, requestheader-allowed-names,
    requestheader-client-ca-file, secure-port, service-account-issuer, service-account-key-file,
    service-account-signing-key-file, service-cluster-ip-range, tls-cert-file, tls-cipher-suites, tls-private-key-file,
    v, vmodule]

kube-controller-manager:
  values:
    allocate-node-cidrs: true
    bind-address: 127.0.0.1
    profiling: false
    use-service-account-credentials: true
  per_cluster: [authentication-kubeconfig, authorization-kubeconfig, cluster-cidr,
    cluster-signing-kube-apiserver-client-cert-file, cluster-signing-kube-apiserver-client-key-file,
    cluster-signing-kubelet-client-cert-file, cluster-signing-kubelet-client-key-file,
    cluster-signing-kubelet-serving-cert-file, cluster-signing-kubelet-serving-key-file,
    cluster-signing-legacy-unknown-cert-file, cluster-signing-legacy-unknown-key-file, configure-cloud-routes,
    controllers, kubeconfig, leader-elect, root-ca-file, service-account-private-key-file, service-cluster-ip-range,
    tls-cert-file, tls-private-key-file, v, vmodule]

kube-scheduler:
  values:
    bind-address: 127.0.0.1
    profiling: false
  per_cluster: [authentication-kubeconfig, authorization-kubeconfig, kubeconfig, leader-elect, tls-cert-file,
    tls-private-key-file, v, vmodule]

etcd:
  complete: false
  values:
    client-cert-auth: true
    election-timeout: 5000
    heartbeat-interval: 500
    peer-client-cert-auth: true
    snapshot-count: 10000
  per_node: [listen-client-http-urls, listen-metrics-urls]

kubelet:
  values:
    evictionHard."imagefs.available": 5%
    evictionHard."imagefs.inodesFree": "0"
    evictionHard."memory.available": "0"
    evictionHard."nodefs.available": 5%
    evictionHard."nodefs.inodesFree": "0"
    evictionMinimumReclaim."imagefs.available": 10%
    evictionMinimumReclaim."nodefs.available": 10%
    failSwapOn: false
    readOnlyPort: 0
    serializeImagePulls: false
  periods:
  # The generated drop-in left the zero out, and without --config the kubelet's default is the open port.
  - {since: "1.32", before: 1.32.4, values: {readOnlyPort: 10255}}
  per_cluster: [address, allowedUnsafeSysctls, authentication.x509.clientCAFile, cert-dir, cloud-provider, clusterDNS,
    clusterDomain, config-dir, containerd, featureGates.CloudDualStackNodeIPs, featureGates.KubeletInUserNamespace,
    healthzBindAddress, image-credential-provider-bin-dir, image-credential-provider-config, imageServiceEndpoint,
    kubeconfig, logging.verbosity, logging.vmodule, root-dir, staticPodPath]
  per_node: [cgroupDriver, cpuCFSQuota, kubeletCgroups, runtime-cgroups]
