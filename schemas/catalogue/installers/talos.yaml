# What has differed between releases of Talos is under per_cluster, since it does not follow the Kubernetes version.
all:
  source: Talos's controllers control_plane_final.go and kubelet_spec.go
  first: "1.29"
  last: "1.35"
  complete: true

kube-apiserver:
  values:
    allow-privileged: true
    anonymous-auth: false
    audit-log-maxage: 30
    audit-log-maxbackup: 10
    audit-log-maxsize: 100
    authorization-mode: [Node, RBAC]
    enable-admission-plugins: [NodeRestriction]
    enable-bootstrap-token-auth: true
    kubelet-preferred-address-types: [InternalIP, ExternalIP, Hostname]
    profiling: false
    requestheader-allowed-names: [front-proxy-client]
    requestheader-extra-headers-prefix: [X-Remote-Extra-]
    requestheader-group-headers: [X-Remote-Group]
    requestheader-username-headers: [X-Remote-User]
  per_cluster: [admission-control-config-file, api-audiences, audit-log-path, audit-policy-file, authentication-config,
    authorization-config, client-ca-file, cloud-provider, encryption-provider-config, etcd-cafile, etcd-certfile,
    etcd-keyfile, etcd-servers, feature-gates.StructuredAuthorizationConfiguration, kubelet-client-certificate,
    kubelet-client-key, proxy-client-cert-file, proxy-client-key-file, requestheader-client-ca-file, secure-port,
    service-account-issuer, service-account-key-file, service-account-signing-key-file, service-cluster-ip-range,
    tls-cert-file, tls-cipher-suites, tls-min-version, tls-private-key-file]

kube-controller-manager:
  values:
    allocate-node-cidrs: true
    bind-address: 127.0.0.1
    configure-cloud-routes: false
    profiling: false
    tls-min-version: VersionTLS13
    use-service-account-credentials: true
  per_cluster: [authentication-kubeconfig, authorization-kubeconfig, cloud-provider, cluster-cidr,
    cluster-signing-cert-file, cluster-signing-key-file, controllers, kubeconfig, root-ca-file,
    service-account-private-key-file, service-cluster-ip-range, terminated-pod-gc-threshold]

kube-scheduler:
  values:
    authentication-tolerate-lookup-failure: false
    bind-address: 127.0.0.1
    profiling: false
    tls-min-version: VersionTLS13
  per_cluster: [authentication-kubeconfig, authorization-kubeconfig, config, kubeconfig]

kubelet:
  values:
    failSwapOn: false
    logging.format: json
    protectKernelDefaults: true
    rotateCertificates: true
    serializeImagePulls: false
    streamingConnectionIdleTimeout: 5m0s
    tlsMinVersion: VersionTLS13
  per_cluster: [authentication.x509.clientCAFile, cgroupRoot, clusterDNS, clusterDomain,
    featureGates.LocalStorageCapacityIsolationFSQuotaMonitoring, imageGCHighThresholdPercent,
    imageGCLowThresholdPercent, kubeletCgroups, oomScoreAdj, seccompDefault, shutdownGracePeriod,
    shutdownGracePeriodCriticalPods, staticPodPath, systemCgroups, systemReserved]
  per_node: [staticPodURL]  # a port on loopback that Talos picks as it starts
