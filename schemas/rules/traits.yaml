# How settings compare, by component. Names are globs.
#   ordered   The order of the list matters. Any other list of plain values is a set.
#   per-node  Part of the node's identity: never skew, and an installer's config has no opinion unless it sets it.
#   run-time  The component fills it in when it starts, so a file that leaves it out says nothing.
#   sized     Follows the node's size, so peers compare only within an instance type.
#   history   Recorded and shown in diffs, but never a finding.
"*":
  history: [version]

kube-apiserver:
  ordered:
    - authorization-mode
    - kubelet-preferred-address-types
    - requestheader-*-headers
    - service-account-issuer  # the first one signs
    - service-cluster-ip-range
    - tls-sni-cert-key
  per-node: [advertise-address, peer-advertise-ip, secure-port]
  history:
    - admission-plugins  # follows from the two flags, which carry the findings
    - authentication-config.anonymous.enabled  # compared as anonymous-auth

kube-controller-manager:
  ordered: [cluster-cidr, requestheader-*-headers, service-cluster-ip-range, tls-sni-cert-key]

kube-scheduler:
  ordered: [requestheader-*-headers, tls-sni-cert-key]
  history: [config.enableProfiling, config.enableContentionProfiling]  # compared as their flags

etcd:
  per-node: [name, advertise-client-urls, initial-advertise-peer-urls, listen-client-urls, listen-peer-urls]
  # These count only on a member's first start, and an upgrade writes them anew.
  history: [initial-cluster, initial-cluster-state, initial-cluster-token, members]

kubelet:
  ordered: [clusterDNS]
  per-node:
    - containerRuntimeEndpoint
    - hostname-override
    - node-ip
    - node-labels.*
    - podCIDR
    - providerID
    - registerWithTaints
    - resolvConf  # kubeadm sets it on the hosts that run systemd-resolved
  run-time:
    - crashLoopBackOff.maxContainerRestartPeriod  # has a default only while its feature gate is on
    - imagePullCredentialsVerificationPolicy  # likewise
    - tlsCertFile
    - tlsPrivateKeyFile
  sized:
    - evictionHard."memory.available"
    - evictionSoft."memory.available"
    - kubeReserved.*
    - maxPods
    - reservedMemory
    - reservedSystemCPUs
    - systemReserved.*
  history:
    - bootstrap-kubeconfig  # changes nothing on a node that has joined
    - pod-infra-container-image  # kubeadm adds and removes it by itself
    - seccomp-default  # compared as seccompDefault
    - staticPodURLHeader.*  # secret, and masked in some views
