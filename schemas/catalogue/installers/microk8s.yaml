all:
  source: MicroK8s's default-args files
  first: "1.29"
  last: "1.31"
  complete: true

kube-apiserver:
  values:
    allow-privileged: true
    authorization-mode: [AlwaysAllow]
    enable-admission-plugins: [EventRateLimit]
    event-ttl: 5m0s
    profiling: false
    requestheader-allowed-names: [front-proxy-client]
    requestheader-extra-headers-prefix: [X-Remote-Extra-]
    requestheader-group-headers: [X-Remote-Group]
    requestheader-username-headers: [X-Remote-User]
    secure-port: 16443
    service-account-issuer: ["https://kubernetes.default.svc"]
  per_cluster: [admission-control-config-file, anonymous-auth, cert-dir, client-ca-file, etcd-cafile, etcd-certfile,
    etcd-keyfile, etcd-servers, kubelet-certificate-authority, kubelet-client-certificate, kubelet-client-key,
    kubelet-preferred-address-types, proxy-client-cert-file, proxy-client-key-file, requestheader-client-ca-file,
    service-account-key-file, service-account-signing-key-file, service-cluster-ip-range, tls-cert-file,
    tls-cipher-suites, tls-private-key-file]

kube-controller-manager:
  complete: false  # only much older revisions of its file were at hand

kube-scheduler:
  values:
    leader-elect-lease-duration: 1m0s
    leader-elect-renew-deadline: 30s
    profiling: false
  per_cluster: [kubeconfig]

kubelet:
  complete: false  # from an older revision of its file
  values:
    authentication.anonymous.enabled: false
    authentication.webhook.enabled: true
    evictionHard."imagefs.available": 1Gi
    evictionHard."imagefs.inodesFree": "0"
    evictionHard."memory.available": 100Mi
    evictionHard."nodefs.available": 1Gi
    evictionHard."nodefs.inodesFree": "0"
    failSwapOn: false
    maxPods: 110
    readOnlyPort: 0
