# The numbers are the benchmark's, and the wording is ours. docs/reference/controls.md explains each key.
benchmark: {name: CIS Kubernetes Benchmark, version: "1.12", prefix: cis}
mappings: {nist-800-53: [CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
controls:

  # Files on control-plane nodes
  - number: "1.1.1"
    title: Permissions on the API server's manifest are within 0600
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: &access {nist-800-53: [AC-6, CM-6], soc2: [CC6.1, CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    subjects: kube-apiserver
    files: {role: kube-apiserver-manifest, mode: "0600"}
  - number: "1.1.2"
    title: Only root owns the API server's manifest
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: kube-apiserver
    files: {role: kube-apiserver-manifest, owner: "root:root"}
  - number: "1.1.3"
    title: Permissions on the controller manager's manifest are within 0600
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: kube-controller-manager
    files: {role: kube-controller-manager-manifest, mode: "0600"}
  - number: "1.1.4"
    title: Only root owns the controller manager's manifest
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: kube-controller-manager
    files: {role: kube-controller-manager-manifest, owner: "root:root"}
  - number: "1.1.5"
    title: Permissions on the scheduler's manifest are within 0600
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: kube-scheduler
    files: {role: kube-scheduler-manifest, mode: "0600"}
  - number: "1.1.6"
    title: Only root owns the scheduler's manifest
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: kube-scheduler
    files: {role: kube-scheduler-manifest, owner: "root:root"}
  - number: "1.1.7"
    title: Permissions on etcd's manifest are within 0600
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: etcd
    files: {role: etcd-manifest, mode: "0600"}
  - number: "1.1.8"
    title: Only root owns etcd's manifest
    why: Whoever can write a static pod's manifest can run anything on the node.
    mappings: *access
    subjects: etcd
    files: {role: etcd-manifest, owner: "root:root"}
  - number: "1.1.9"
    title: Permissions on the CNI's files are within 0600
    why: They decide which programs set up each pod's network.
    mappings: *access
    subjects: kube-apiserver
    files: {role: cni, mode: "0600"}
  - number: "1.1.10"
    title: Only root owns the CNI's files
    why: They decide which programs set up each pod's network.
    mappings: *access
    subjects: kube-apiserver
    files: {role: cni, owner: "root:root"}
  - number: "1.1.11"
    title: Permissions on etcd's data folder are within 0700
    why: It holds every object of the cluster, Secrets included.
    mappings: *access
    subjects: etcd
    files: {role: etcd-data, mode: "0700"}
  - number: "1.1.12"
    title: Only etcd owns etcd's data folder
    why: It holds every object of the cluster, Secrets included.
    mappings: *access
    subjects: etcd
    files: {role: etcd-data, owner: "etcd:etcd"}
  - number: "1.1.13"
    title: Permissions on the administrators' kubeconfigs are within 0600
    why: Whoever reads one can do anything in the cluster.
    mappings: *access
    subjects: kube-apiserver
    files: {role: admin-kubeconfig, mode: "0600"}
  - number: "1.1.14"
    title: Only root owns the administrators' kubeconfigs
    why: Whoever reads one can do anything in the cluster.
    mappings: *access
    subjects: kube-apiserver
    files: {role: admin-kubeconfig, owner: "root:root"}
  - number: "1.1.15"
    title: Permissions on the scheduler's kubeconfig are within 0600
    why: Whoever reads it can act as the scheduler.
    mappings: *access
    subjects: kube-scheduler
    files: {role: scheduler-kubeconfig, mode: "0600"}
  - number: "1.1.16"
    title: Only root owns the scheduler's kubeconfig
    why: Whoever reads it can act as the scheduler.
    mappings: *access
    subjects: kube-scheduler
    files: {role: scheduler-kubeconfig, owner: "root:root"}
  - number: "1.1.17"
    title: Permissions on the controller manager's kubeconfig are within 0600
    why: Whoever reads it can read every Secret.
    mappings: *access
    subjects: kube-controller-manager
    files: {role: controller-manager-kubeconfig, mode: "0600"}
  - number: "1.1.18"
    title: Only root owns the controller manager's kubeconfig
    why: Whoever reads it can read every Secret.
    mappings: *access
    subjects: kube-controller-manager
    files: {role: controller-manager-kubeconfig, owner: "root:root"}
  - number: "1.1.19"
    title: Only root owns the PKI folder and its files
    why: Their owner can replace the authorities that the cluster trusts.
    mappings: *access
    subjects: kube-apiserver
    files: {role: pki, owner: "root:root"}
  - number: "1.1.20"
    title: Permissions on the PKI's certificates are within 0644
    why: Whoever can write one chooses whom the cluster trusts.
    mappings: *access
    subjects: kube-apiserver
    files: {role: pki-certificates, mode: "0644"}
  - number: "1.1.21"
    title: Permissions on the PKI's keys are within 0600
    why: Whoever reads the CA's key can issue any identity.
    mappings: *access
    subjects: kube-apiserver
    files: {role: pki-keys, mode: "0600"}

  # The API server
  - number: "1.2.1"
    title: The API server turns away anonymous requests
    why: Otherwise one careless binding opens the cluster to anyone who can reach it.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: anonymous-auth, equals: false}
  - number: "1.2.2"
    title: The API server has no file of static tokens
    why: They lie on disk in the clear, and last until a restart.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: token-auth-file, set: false}
  - number: "1.2.3"
    title: Services cannot claim external addresses
    why: Whoever can make a Service could take the traffic for any address.
    subjects: kube-apiserver
    require: {setting: admission-plugins, includes: DenyServiceExternalIPs}
  - number: "1.2.4"
    title: The API server shows kubelets a client certificate
    why: Without one, kubelets would have to admit anonymous callers.
    mappings: *access
    subjects: kube-apiserver
    require:
      - {setting: kubelet-client-certificate, set: true}
      - {setting: kubelet-client-key, set: true}
  - number: "1.2.5"
    title: The API server checks the kubelets' certificates
    why: Otherwise logs and exec sessions can be intercepted.
    subjects: kube-apiserver
    require: {setting: kubelet-certificate-authority, set: true}
  - number: "1.2.6"
    title: No authorizer of the API server allows everything
    why: With AlwaysAllow, roles mean nothing.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: authorization-mode, excludes: AlwaysAllow}
  - number: "1.2.7"
    title: The Node authorizer is on
    why: It keeps each kubelet to what its own pods need.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: authorization-mode, includes: Node}
  - number: "1.2.8"
    title: RBAC is on
    why: Without it, roles and bindings have no effect.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: authorization-mode, includes: RBAC}
  - number: "1.2.9"
    title: The rate of events is limited
    why: One workload could flood the API server with them.
    subjects: kube-apiserver
    require: {setting: admission-plugins, includes: EventRateLimit}
  - number: "1.2.10"
    title: The AlwaysAdmit plugin is off
    why: It is deprecated, and checks nothing.
    subjects: kube-apiserver
    require: {setting: admission-plugins, excludes: AlwaysAdmit}
  - number: "1.2.11"
    title: Images are pulled for every pod
    why: Otherwise any pod can run a private image that its node has cached.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: admission-plugins, includes: AlwaysPullImages}
  - number: "1.2.12"
    title: The ServiceAccount plugin is on
    why: It gives each pod an identity, and checks that it exists.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: admission-plugins, includes: ServiceAccount}
  - number: "1.2.13"
    title: The NamespaceLifecycle plugin is on
    why: It guards the system namespaces, and keeps objects out of those that are going.
    subjects: kube-apiserver
    require: {setting: admission-plugins, includes: NamespaceLifecycle}
  - number: "1.2.14"
    title: The NodeRestriction plugin is on
    why: It stops a kubelet from editing other nodes and their pods.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: admission-plugins, includes: NodeRestriction}
  - number: "1.2.15"
    title: The API server serves no profiles
    why: Profiles give away internals, and cost CPU to make.
    subjects: kube-apiserver
    require: {setting: profiling, equals: false}
  - number: "1.2.16"
    title: Audit logging has a file to write to
    why: Without an audit log, nobody can find out who did what.
    mappings: &audit {nist-800-53: [AU-12, CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    subjects: kube-apiserver
    require: &logged {setting: audit-log-path, set: true, not_equals: /dev/null}
  - number: "1.2.17"
    title: Audit logs are kept for 30 days or more
    why: An investigation needs the events from before the incident was noticed.
    mappings: *audit
    subjects: kube-apiserver
    when: {setting: audit-log-path, not_equals: "-"}
    require: [*logged, {setting: audit-log-maxage, at_least: 30}]
  - number: "1.2.18"
    title: Ten or more old audit logs are kept
    why: An investigation needs the events from before the incident was noticed.
    mappings: *audit
    subjects: kube-apiserver
    when: {setting: audit-log-path, not_equals: "-"}
    require: [*logged, {setting: audit-log-maxbackup, at_least: 10}]
  - number: "1.2.19"
    title: An audit log may grow to 100 MB or more
    why: An investigation needs the events from before the incident was noticed.
    mappings: *audit
    subjects: kube-apiserver
    when: {setting: audit-log-path, not_equals: "-"}
    require: [*logged, {setting: audit-log-maxsize, at_least: 100}]
  - number: "1.2.20"
    title: The request timeout suits the cluster
    manual: No one value is right. Write a control for yours, on request-timeout.
  - number: "1.2.21"
    title: A service account's token is looked up before it is accepted
    why: Otherwise a deleted token goes on working.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: service-account-lookup, equals: true}
  - number: "1.2.22"
    title: Service-account tokens are verified with a key of their own
    why: Otherwise the serving key is used, and neither can be rotated alone.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: service-account-key-file, set: true}
  - number: "1.2.23"
    title: The API server shows etcd a client certificate
    why: It lets etcd turn everyone else away.
    mappings: *access
    subjects: kube-apiserver
    require:
      - {setting: etcd-certfile, set: true}
      - {setting: etcd-keyfile, set: true}
      - &etcd-over-tls {setting: etcd-servers, not_matches: "http://*"}
  - number: "1.2.24"
    title: The API server is given a serving certificate
    why: Otherwise it signs its own, which clients cannot verify.
    subjects: kube-apiserver
    require:
      - {setting: tls-cert-file, set: true}
      - {setting: tls-private-key-file, set: true}
  - number: "1.2.25"
    title: The API server has an authority for client certificates
    why: Components prove who they are with them.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: client-ca-file, set: true}
  - number: "1.2.26"
    title: The API server checks etcd's certificate
    why: Otherwise another server can pose as etcd.
    subjects: kube-apiserver
    require: [{setting: etcd-cafile, set: true}, *etcd-over-tls]
  - number: "1.2.27"
    title: The API server has an encryption config
    why: Without one, Secrets reach etcd and its backups in the clear.
    subjects: kube-apiserver
    require: {setting: encryption-provider-config, set: true}
  - number: "1.2.28"
    title: Secrets are written through a sound encryption provider
    why: Only the first provider writes, and identity encrypts nothing.
    subjects: kube-apiserver
    require: {setting: encryption-provider-config.resources, encrypts: secrets}
  - number: "1.2.29"
    title: The API server offers only strong ciphers
    why: Older suites lack forward secrecy or authenticated encryption.
    subjects: kube-apiserver
    require:
      any:
        - {setting: tls-min-version, equals: VersionTLS13}
        - setting: tls-cipher-suites
          only: &strong
            - TLS_AES_128_GCM_SHA256
            - TLS_AES_256_GCM_SHA384
            - TLS_CHACHA20_POLY1305_SHA256
            - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
            - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
            - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
            - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
            - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
            - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
            - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305
            - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
  - number: "1.2.30"
    title: The life of a pod's token is not extended
    why: An extended token that is stolen works for a year.
    mappings: *access
    subjects: kube-apiserver
    require: {setting: service-account-extend-token-expiration, equals: false}

  # The controller manager and the scheduler
  - number: "1.3.1"
    title: Ended pods are cleared away
    why: They pile up in etcd until it slows down.
    subjects: kube-controller-manager
    require: {setting: terminated-pod-gc-threshold, at_least: 1}
  - number: "1.3.2"
    title: The controller manager serves no profiles
    why: Profiles give away internals, and cost CPU to make.
    subjects: kube-controller-manager
    require: {setting: profiling, equals: false}
  - number: "1.3.3"
    title: Each controller has its own service account
    why: Otherwise each has the rights of all.
    mappings: *access
    subjects: kube-controller-manager
    require: {setting: use-service-account-credentials, equals: true}
  - number: "1.3.4"
    title: The controller manager has a key for signing tokens
    why: A key for that alone can be rotated by itself.
    subjects: kube-controller-manager
    require: {setting: service-account-private-key-file, set: true}
  - number: "1.3.5"
    title: Pods are handed the cluster's authority
    why: They need it to verify the API server.
    subjects: kube-controller-manager
    require: {setting: root-ca-file, set: true}
  - number: "1.3.6"
    title: The controller manager allows kubelets to renew their serving certificates
    why: A certificate that is never renewed runs out, or is made to last too long.
    subjects: kube-controller-manager
    require: {setting: feature-gates.RotateKubeletServerCertificate, equals: true}
  - number: "1.3.7"
    title: The controller manager listens on loopback only
    why: Its health and metrics port need not be on the network.
    subjects: kube-controller-manager
    require: {setting: bind-address, one_of: [127.0.0.1, "::1"]}
  - number: "1.4.1"
    title: The scheduler serves no profiles
    why: Profiles give away internals, and cost CPU to make.
    subjects: kube-scheduler
    require: {setting: profiling, equals: false}
  - number: "1.4.2"
    title: The scheduler listens on loopback only
    why: Its health and metrics port need not be on the network.
    subjects: kube-scheduler
    require: {setting: bind-address, one_of: [127.0.0.1, "::1"]}

  # etcd
  - number: "2.1"
    title: etcd has a certificate for its clients
    why: Secrets would cross the network in the clear.
    subjects: etcd
    require:
      - {setting: cert-file, set: true}
      - {setting: key-file, set: true}
      - &clients-over-tls {setting: listen-client-urls, not_matches: "http://*"}
  - number: "2.2"
    title: etcd asks its clients for a certificate
    why: Whoever reaches it could read and write the whole cluster.
    mappings: *access
    subjects: etcd
    require: [{setting: client-cert-auth, equals: true}, *clients-over-tls]
  - number: "2.3"
    title: etcd does not sign its own certificate for clients
    why: Nobody can verify one that it made itself.
    subjects: etcd
    require: {setting: auto-tls, equals: false}
  - number: "2.4"
    title: etcd has a certificate for its peers
    why: Replication would cross the network in the clear.
    subjects: etcd
    require:
      - {setting: peer-cert-file, set: true}
      - {setting: peer-key-file, set: true}
      - &peers-over-tls {setting: listen-peer-urls, not_matches: "http://*"}
  - number: "2.5"
    title: etcd asks its peers for a certificate
    why: Any host could pose as a member.
    mappings: *access
    subjects: etcd
    require: [{setting: peer-client-cert-auth, equals: true}, *peers-over-tls]
  - number: "2.6"
    title: etcd does not sign its own certificate for peers
    why: Nobody can verify one that it made itself.
    subjects: etcd
    require: {setting: peer-auto-tls, equals: false}
  - number: "2.7"
    title: etcd trusts an authority that nothing else uses
    mappings: *access
    manual: >-
      The record does not say what else an authority has signed. Start from trusted-ca-file.keys and the API server's
      client-ca-file.keys.

  # Signing in, and the audit policy
  - number: "3.1.1"
    title: People do not sign in with client certificates
    mappings: *access
    manual: The record does not say how people sign in.
  - number: "3.1.2"
    title: People do not sign in with service-account tokens
    mappings: *access
    manual: The record does not say how people sign in.
  - number: "3.1.3"
    title: People do not sign in with bootstrap tokens
    mappings: *access
    manual: The record does not say how people sign in.
  - number: "3.2.1"
    title: The API server has an audit policy
    why: Without one it logs no event, even with a log file.
    mappings: *audit
    subjects: kube-apiserver
    require: {setting: audit-policy-file, set: true}
  - number: "3.2.2"
    title: The audit policy takes in what matters for security
    mappings: *audit
    manual: It takes judgement. The rules are recorded, as audit-policy-file.rules.

  # Files on every node
  - number: "4.1.1"
    title: Permissions on the kubelet's unit files are within 0600
    why: Whoever can write them runs commands as root.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-unit, mode: "0600"}
  - number: "4.1.2"
    title: Only root owns the kubelet's unit files
    why: Whoever can write them runs commands as root.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-unit, owner: "root:root"}
  - number: "4.1.3"
    title: Permissions on kube-proxy's kubeconfig are within 0600
    why: Whoever reads it can act as kube-proxy.
    mappings: *access
    subjects: kubelet
    files: {role: proxy-kubeconfig, mode: "0600"}
  - number: "4.1.4"
    title: Only root owns kube-proxy's kubeconfig
    why: Whoever reads it can act as kube-proxy.
    mappings: *access
    subjects: kubelet
    files: {role: proxy-kubeconfig, owner: "root:root"}
  - number: "4.1.5"
    title: Permissions on the kubelet's kubeconfig are within 0600
    why: Whoever reads it may be able to act as the node.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-kubeconfig, mode: "0600"}
  - number: "4.1.6"
    title: Only root owns the kubelet's kubeconfig
    why: Whoever reads it may be able to act as the node.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-kubeconfig, owner: "root:root"}
  - number: "4.1.7"
    title: Permissions on the kubelet's client CA file are within 0644
    why: Whoever can write it chooses whom the kubelet trusts.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-ca, mode: "0644"}
  - number: "4.1.8"
    title: Only root owns the kubelet's client CA file
    why: Whoever can write it chooses whom the kubelet trusts.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-ca, owner: "root:root"}
  - number: "4.1.9"
    title: Permissions on the kubelet's config file are within 0600
    why: Whoever can write it can switch off the kubelet's defences.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-config, mode: "0600"}
  - number: "4.1.10"
    title: Only root owns the kubelet's config file
    why: Whoever can write it can switch off the kubelet's defences.
    mappings: *access
    subjects: kubelet
    files: {role: kubelet-config, owner: "root:root"}

  # The kubelet and kube-proxy
  - number: "4.2.1"
    title: Kubelets turn away anonymous requests
    why: Their API runs commands in any pod of the node.
    mappings: *access
    subjects: kubelet
    require: {setting: authentication.anonymous.enabled, equals: false}
  - number: "4.2.2"
    title: Kubelets ask the API server who may do what
    why: Otherwise anyone who is let in can run commands in pods.
    mappings: *access
    subjects: kubelet
    require: {setting: authorization.mode, equals: Webhook}
  - number: "4.2.3"
    title: Kubelets have an authority for client certificates
    why: The API server proves who it is with one.
    mappings: *access
    subjects: kubelet
    require: {setting: authentication.x509.clientCAFile, set: true}
  - number: "4.2.4"
    title: The kubelets' read-only port is closed
    why: It shows a node's pods to anyone who can reach it.
    mappings: *access
    subjects: kubelet
    require: {setting: readOnlyPort, equals: 0}
  - number: "4.2.5"
    title: Idle streams to a kubelet time out
    why: Forgotten sessions stay open, and use up ports.
    subjects: kubelet
    require: {setting: streamingConnectionIdleTimeout, not_equals: 0s}
  - number: "4.2.6"
    title: Kubelets keep their own iptables chains
    why: Rules kept by hand fall out of step with the pods.
    subjects: kubelet
    require: {setting: makeIPTablesUtilChains, equals: true}
  - number: "4.2.7"
    title: Kubelets go by their host's name
    why: Another name can break certificate checks, and confuses logs.
    subjects: kubelet
    require: {setting: hostname-override, set: false}
  - number: "4.2.8"
    title: The kubelets' limit on events loses none that matter
    mappings: *audit
    manual: No one value is right. Write a control for yours, on eventRecordQPS.
  - number: "4.2.9"
    title: Kubelets are given a serving certificate, or request one
    why: Otherwise they sign their own, which the API server cannot verify.
    subjects: kubelet
    require:
      any:
        - {setting: serverTLSBootstrap, equals: true}
        - all:
            - {setting: tlsCertFile, set: true}
            - {setting: tlsPrivateKeyFile, set: true}
  - number: "4.2.10"
    title: Kubelets renew their client certificates
    why: A certificate that is never renewed runs out, or is made to last too long.
    subjects: kubelet
    require: {setting: rotateCertificates, equals: true}
  - number: "4.2.11"
    title: Kubelets that request a serving certificate renew it
    why: A certificate that is never renewed runs out, or is made to last too long.
    subjects: kubelet
    when: {setting: serverTLSBootstrap, equals: true}
    require: {setting: featureGates.RotateKubeletServerCertificate, equals: true}
  - number: "4.2.12"
    title: Kubelets offer only strong ciphers
    why: Older suites lack forward secrecy or authenticated encryption.
    subjects: kubelet
    require:
      any:
        - {setting: tlsMinVersion, equals: VersionTLS13}
        - {setting: tlsCipherSuites, only: *strong}
  - number: "4.2.13"
    title: A pod's processes are limited
    why: One pod could use up its node's process IDs.
    subjects: kubelet
    require: {setting: podPidsLimit, at_least: 1}
  - number: "4.2.14"
    title: Pods get the runtime's seccomp profile by default
    why: Without one, a container can make any system call.
    subjects: kubelet
    require: {setting: seccompDefault, equals: true}
  - number: "4.3.1"
    title: kube-proxy serves metrics on loopback only
    manual: Its process is not recorded, and may not use its ConfigMap.

  # RBAC
  - number: "5.1.1"
    title: No added binding gives the rights of cluster-admin
    why: Its holders can do anything, and hide that they did.
    mappings: *access
    query: cluster-admin
  - number: "5.1.2"
    title: No added binding gives wide access to Secrets
    why: They hold the credentials of other workloads.
    mappings: *access
    query: read-secrets
  - number: "5.1.3"
    title: No added role has a wildcard
    why: It also grants whatever is added to the cluster later.
    mappings: *access
    query: wildcards
  - number: "5.1.4"
    title: No added binding gives a wide right to create pods
    why: A pod can use any Secret and service account of its namespace.
    mappings: *access
    query: create-pods
  - number: "5.1.5"
    title: Default service accounts have no role and no mounted token
    why: Every pod that names no account would share them.
    mappings: *access
    query: default-accounts
  - number: "5.1.6"
    title: Tokens are mounted only in pods that need them
    mappings: *access
    manual: Pods are not recorded.
  - number: "5.1.7"
    title: Nobody works as a member of system:masters
    mappings: *access
    manual: Membership is written in certificates and tokens, of which the cluster keeps no list.
  - number: "5.1.8"
    title: No added binding gives a wide right to bind, escalate or impersonate
    why: Each lets its holder take more rights than they have.
    mappings: *access
    query: escalate
  - number: "5.1.9"
    title: No added binding allows creating PersistentVolumes
    why: A volume can be any path on a node.
    mappings: *access
    query: create-volumes
  - number: "5.1.10"
    title: No added binding reaches the kubelets through nodes/proxy
    why: That runs commands in any pod, past admission control.
    mappings: *access
    query: node-proxy
  - number: "5.1.11"
    title: No added binding allows approving certificate requests
    why: An approved certificate can name any user.
    mappings: *access
    query: approve-certificates
  - number: "5.1.12"
    title: No added binding allows changing admission webhooks
    why: A webhook can read or rewrite each object, and removing one lifts a policy.
    mappings: *access
    query: edit-webhooks
  - number: "5.1.13"
    title: No added binding gives a wide right to make tokens
    why: Its holder can act as other service accounts.
    mappings: *access
    query: create-tokens

  # Workloads and the network
  - number: "5.2.1"
    title: Some admission policy governs every workload
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.2"
    title: Privileged containers are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.3"
    title: Pods that share the host's processes are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.4"
    title: Pods that share the host's IPC are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.5"
    title: Pods on the host's network are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.6"
    title: Containers that can gain privileges are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.7"
    title: Containers that run as root are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.8"
    title: Containers with NET_RAW are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.9"
    title: Containers that keep capabilities are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.10"
    title: Windows HostProcess containers are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.11"
    title: Pods that mount host paths are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.12"
    title: Pods that open host ports are kept out
    mappings: *access
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.3.1"
    title: The network plugin enforces NetworkPolicies
    manual: The plugin is not recorded.
  - number: "5.3.2"
    title: Each namespace for workloads has a NetworkPolicy
    why: Without one, any pod can reach its pods.
    mappings: *access
    query: network-policies
  - number: "5.4.1"
    title: Secrets reach containers as files, not variables
    manual: Pods are not recorded.
  - number: "5.4.2"
    title: A store for secrets outside the cluster was weighed
    manual: It is a decision, not a setting.
  - number: "5.5.1"
    title: Admission checks where images come from
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.6.1"
    title: Namespaces keep teams and applications apart
    mappings: *access
    manual: It takes knowing the organisation.
  - number: "5.6.2"
    title: Pods ask for the runtime's seccomp profile
    manual: Pods are not recorded.
  - number: "5.6.3"
    title: Pods and containers have a security context
    manual: Pods are not recorded.
  - number: "5.6.4"
    title: Nothing runs in the default namespace
    manual: Pods are not recorded.
