all:
  source: kOps' own test expectations (completed cluster specs, manifests and kubelet files) and pkg/model/components
  first: "1.29"
  last: "1.35"
  complete: true

kube-apiserver:
  values:
    allow-privileged: true
    anonymous-auth: false
    api-audiences: [kubernetes.svc.default]
    authorization-mode: [Node, RBAC]
    enable-admission-plugins: [NodeRestriction]  # with others that are on anyway
    kubelet-preferred-address-types: [InternalIP, Hostname, ExternalIP]
    requestheader-allowed-names: [aggregator]
    requestheader-extra-headers-prefix: [X-Remote-Extra-]
    requestheader-group-headers: [X-Remote-Group]
    requestheader-username-headers: [X-Remote-User]
    secure-port: 443
    storage-backend: etcd3
    v: 2
  per_cluster: [apiserver-count, bind-address, client-ca-file, cloud-config, cloud-provider, enable-aggregator-routing,
    etcd-cafile, etcd-certfile, etcd-keyfile, etcd-servers, etcd-servers-overrides,
    feature-gates.InTreePluginAWSUnregister, feature-gates.InTreePluginGCEUnregister, kubelet-client-certificate,
    kubelet-client-key, proxy-client-cert-file, proxy-client-key-file, requestheader-client-ca-file,
    service-account-issuer, service-account-jwks-uri, service-account-key-file, service-account-signing-key-file,
    service-cluster-ip-range, tls-cert-file, tls-private-key-file]

kube-controller-manager:
  values:
    attach-detach-reconcile-sync-period: 1m0s
    use-service-account-credentials: true
    v: 2
  per_cluster: [allocate-node-cidrs, authentication-kubeconfig, authorization-kubeconfig, cidr-allocator-type,
    cloud-config, cloud-provider, cluster-cidr, cluster-name, cluster-signing-cert-file, cluster-signing-key-file,
    configure-cloud-routes, controllers, feature-gates.InTreePluginAWSUnregister,
    feature-gates.InTreePluginGCEUnregister, flex-volume-plugin-dir, kubeconfig, node-cidr-mask-size, root-ca-file,
    service-account-private-key-file, tls-cert-file, tls-private-key-file]

kube-scheduler:
  values:
    v: 2
  per_cluster: [authentication-kubeconfig, authorization-kubeconfig, config, feature-gates.InTreePluginAWSUnregister,
    feature-gates.InTreePluginGCEUnregister, kubeconfig, tls-cert-file, tls-private-key-file]

etcd:  # etcd-manager starts it
  complete: false
  per_node: [cert-file, data-dir, key-file, listen-metrics-urls, peer-cert-file, peer-key-file, peer-trusted-ca-file,
    trusted-ca-file]

kubelet:
  complete: false  # more follows the cloud, the image and the network plugin
  values:
    authentication.anonymous.enabled: false
    authentication.webhook.enabled: true
    authentication.x509.clientCAFile: /srv/kubernetes/ca.crt
    authorization.mode: Webhook
    cgroupDriver: systemd
    cgroupRoot: /
    evictionHard."imagefs.available": 10%
    evictionHard."imagefs.inodesFree": 5%
    evictionHard."memory.available": 100Mi
    evictionHard."nodefs.available": 10%
    evictionHard."nodefs.inodesFree": 5%
    logging.verbosity: 2
    protectKernelDefaults: true
    readOnlyPort: 0
    staticPodPath: /etc/kubernetes/manifests
  per_cluster: [clusterDNS, clusterDomain, shutdownGracePeriod, shutdownGracePeriodCriticalPods]
  per_node: [volumePluginDir]
