all:
  source: the kubelet-config template of Bottlerocket's package for Kubernetes 1.33
  first: "1.33"
  last: "1.33"
  complete: true

kubelet:
  values:
    authentication.x509.clientCAFile: /etc/kubernetes/pki/ca.crt
    cgroupDriver: systemd
    cgroupRoot: /
    failSwapOn: false
    hairpinMode: hairpin-veth
    podPidsLimit: 1048576
    protectKernelDefaults: true
    readOnlyPort: 0
    runtimeRequestTimeout: 15m0s
    serializeImagePulls: false
    staticPodPath: /etc/kubernetes/static-pods/
    volumePluginDir: /var/lib/kubelet/plugins/volume/exec
  per_cluster: [clusterDNS, clusterDomain, enableDebuggingHandlers, featureGates, kubeAPIBurst, kubeAPIQPS,
    kubeReserved, kubeReservedCgroup, maxPods, serverTLSBootstrap, systemReservedCgroup, tlsCipherSuites]
