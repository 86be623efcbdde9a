all:
  source: Kubespray's templates of the kubeadm and kubelet configurations, and the defaults of its roles
  first: "1.29"
  last: "1.35"
  complete: true
  over_kubeadm: true

kube-apiserver:
  values:
    kubelet-preferred-address-types: [InternalDNS, InternalIP, Hostname, ExternalDNS, ExternalIP]
    profiling: false
    service-node-port-range: 30000-32767
    storage-backend: etcd3
  per_cluster: [apiserver-count, bind-address, client-ca-file, etcd-cafile, etcd-servers, etcd-servers-overrides,
    kubelet-client-certificate, kubelet-client-key, proxy-client-cert-file, proxy-client-key-file,
    requestheader-client-ca-file, service-account-issuer, service-account-key-file, service-account-signing-key-file,
    service-cluster-ip-range, tls-cert-file, tls-private-key-file]
  per_node: [etcd-certfile, etcd-keyfile]

kube-controller-manager:
  values:
    node-monitor-grace-period: 40s
    profiling: false
  per_cluster: [allocate-node-cidrs, bind-address, client-ca-file, cluster-cidr, cluster-name,
    cluster-signing-cert-file, cluster-signing-key-file, configure-cloud-routes, flex-volume-plugin-dir,
    node-cidr-mask-size, node-cidr-mask-size-ipv4, node-cidr-mask-size-ipv6, requestheader-client-ca-file,
    root-ca-file, service-account-private-key-file, service-cluster-ip-range]

kube-scheduler:
  per_cluster: [bind-address, config, contention-profiling, kubeconfig, profiling]  # its file overrides the last three

etcd:  # a unit of its own, unless the inventory leaves it to kubeadm
  complete: false
  over_kubeadm: false
  per_node: [cert-file, key-file, listen-metrics-urls, peer-cert-file, peer-key-file]

kubelet:
  over_kubeadm: false
  values:
    cgroupDriver: systemd
    protectKernelDefaults: true
    readOnlyPort: 0
    rotateCertificates: true
    shutdownGracePeriod: 1m0s
    shutdownGracePeriodCriticalPods: 20s
    staticPodPath: /etc/kubernetes/manifests
  per_cluster: [authentication.x509.clientCAFile, cloud-provider, clusterDNS, clusterDomain, config,
    enforceNodeAllocatable, eventRecordQPS, failCgroupV1, kubeReserved, kubeReservedCgroup, kubeconfig,
    logging.verbosity, maxParallelImagePulls, memorySwap, nodeStatusReportFrequency, serializeImagePulls,
    systemReserved, systemReservedCgroup, volumePluginDir]
  per_node: [address, cgroupRoot, kubeletCgroups, runtime-cgroups, systemCgroups]
