# The numbers are the benchmark's, and the wording is ours. docs/reference/controls.md explains each key.
benchmark: {name: CIS Google Kubernetes Engine Benchmark, version: "1.8.0", prefix: cis-gke}
platforms: [gke]
mappings: {nist-800-53: [CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
controls:
  - number: "5.1.1"
    title: Images are scanned for known flaws
    manual: Registries are not recorded.
  - number: "5.1.2"
    title: Few people can change the registry
    mappings: &access {nist-800-53: [AC-6, CM-6], soc2: [CC6.1, CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    manual: IAM is not recorded.
  - number: "5.1.3"
    title: The cluster can only read from the registry
    mappings: *access
    manual: IAM is not recorded.
  - number: "5.1.4"
    title: Only trusted images run
    manual: Binary Authorization's policy, which may admit everything, is not recorded.
  - number: "5.2.1"
    title: Nodes do not run as Compute Engine's default account
    why: That account can often edit the whole project.
    mappings: *access
    subjects: gke/nodepool
    require: {setting: config.serviceAccount, matches: "*.iam.gserviceaccount.com"}
  - number: "5.2.2"
    title: Workload Identity is on
    why: Otherwise pods act as their node's account.
    mappings: *access
    subjects: gke/cluster
    require: {setting: workloadIdentityConfig.workloadPool, set: true}
  - number: "5.3.1"
    title: Secrets are encrypted under your own Cloud KMS key
    why: You can then audit and withdraw the use of the key.
    subjects: gke/cluster
    require: {setting: databaseEncryption.state, equals: ENCRYPTED}
  - number: "5.4.1"
    title: Pods see GKE's metadata server, not the node's
    why: The node's gives away its credentials.
    mappings: *access
    subjects: gke/nodepool
    require: {setting: config.workloadMetadataConfig.mode, equals: GKE_METADATA}
  - number: "5.5.1"
    title: Nodes run Container-Optimized OS
    why: It has little to attack, and a read-only root.
    subjects: gke/nodepool
    require: {setting: config.imageType, equals: COS_CONTAINERD}
  - number: "5.5.2"
    title: Broken nodes are repaired automatically
    why: They would otherwise stay broken, and unpatched.
    subjects: gke/nodepool
    require: {setting: management.autoRepair, equals: true}
  - number: "5.5.3"
    title: Nodes are upgraded automatically
    why: They would otherwise miss security patches.
    subjects: gke/nodepool
    require: {setting: management.autoUpgrade, equals: true}
  - number: "5.5.4"
    title: The cluster follows the regular or stable channel
    why: Patches then arrive by themselves, once they are proven.
    subjects: gke/cluster
    require: {setting: releaseChannel.channel, one_of: [REGULAR, STABLE]}
  - number: "5.5.5"
    title: Nodes are shielded
    why: Otherwise stolen bootstrap credentials can pass for a node.
    subjects: gke/cluster
    require: {setting: shieldedNodes.enabled, equals: true}
  - number: "5.5.6"
    title: The nodes' boot is monitored
    why: Tampering would go unnoticed.
    subjects: gke/nodepool
    require: {setting: config.shieldedInstanceConfig.enableIntegrityMonitoring, equals: true}
  - number: "5.5.7"
    title: Nodes use Secure Boot
    why: They would otherwise boot code that is not signed.
    subjects: gke/nodepool
    require: {setting: config.shieldedInstanceConfig.enableSecureBoot, equals: true}
  - number: "5.6.1"
    title: Traffic is logged, also within a node
    mappings: &audit {nist-800-53: [AU-12, CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    manual: >-
      Flow logs are set on the subnet, which is not recorded. The rest is networkConfig.enableIntraNodeVisibility.
  - number: "5.6.2"
    title: The cluster is VPC-native
    why: Firewall rules can then tell pods from nodes.
    subjects: gke/cluster
    require: {setting: ipAllocationPolicy.useIpAliases, equals: true}
  - number: "5.6.3"
    title: Only authorized networks reach the API server's addresses
    why: Otherwise anyone on the internet can try credentials and exploits on it.
    mappings: *access
    subjects: gke/cluster
    require:
      any:
        - {setting: controlPlaneEndpointsConfig.ipEndpointsConfig.enabled, equals: false}
        - all:
            - {setting: controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled, equals: true}
            - any:
                - setting: controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks
                  set: false
                - setting: controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks
                  restricts: true
            - any:  # or else whoever rents a machine from Google is let in too
                - {setting: controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint, equals: false}
                - setting: >-
                    controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.gcpPublicCidrsAccessEnabled
                  equals: false
  - number: "5.6.4"
    title: The API server has no public address
    why: An address on the internet is one mistake away from being open.
    mappings: *access
    subjects: gke/cluster
    require:
      any:
        - {setting: controlPlaneEndpointsConfig.ipEndpointsConfig.enabled, equals: false}
        - {setting: controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint, equals: false}
  - number: "5.6.5"
    title: Nodes have no public addresses
    why: A node with a public address can be attacked directly.
    mappings: *access
    subjects: gke/nodepool
    require: {setting: networkConfig.enablePrivateNodes, equals: true}
  - number: "5.6.6"
    title: Firewall rules guard the nodes
    mappings: *access
    manual: Firewall rules are not recorded.
  - number: "5.6.7"
    title: Load balancers use certificates that Google manages
    manual: Services and load balancers are not recorded.
  - number: "5.7.1"
    title: The system's logs and metrics are collected
    why: Without them an incident leaves no trace outside the cluster.
    mappings: *audit
    subjects: gke/cluster
    require:
      - {setting: loggingConfig.componentConfig.enableComponents, includes: SYSTEM_COMPONENTS}
      - {setting: monitoringConfig.componentConfig.enableComponents, includes: SYSTEM_COMPONENTS}
  - number: "5.7.2"
    title: Nodes send auditd's logs
    mappings: *audit
    manual: A DaemonSet does that, and what it does is not recorded.
  - number: "5.8.1"
    title: The cluster has issued no client certificate
    mappings: *access
    manual: GKE shows the certificate only to those who may fetch credentials, so its absence proves nothing.
  - number: "5.8.2"
    title: RBAC can name Google groups
    why: Access then ends when someone leaves the group.
    mappings: *access
    subjects: gke/cluster
    require: {setting: authenticatorGroupsConfig.securityGroup, set: true}
  - number: "5.8.3"
    title: Legacy ABAC is off
    why: It gives service accounts broad rights that RBAC never granted.
    mappings: *access
    subjects: gke/cluster
    require: {setting: legacyAbac.enabled, equals: false}
  - number: "5.9.1"
    title: Persistent disks are encrypted under your own key
    manual: Disks and volumes are not recorded.
  - number: "5.9.2"
    title: Boot disks are encrypted under your own key
    why: You can then audit and withdraw the use of the key.
    subjects: gke/nodepool
    require: {setting: config.bootDiskKmsKey, set: true}
  - number: "5.10.1"
    title: The dashboard add-on is off
    why: It runs with a privileged service account.
    subjects: gke/cluster
    require: {setting: addonsConfig.kubernetesDashboard.disabled, equals: true}
  - number: "5.10.2"
    title: It is no alpha cluster
    why: Those get no security updates.
    subjects: gke/cluster
    require: {setting: enableKubernetesAlpha, equals: false}
  - number: "5.10.3"
    title: Untrusted workloads run in a sandbox
    manual: The record does not say which workloads are trusted.
  - number: "5.10.4"
    title: Security posture checks are on
    why: They report workloads that are set up unsafely.
    subjects: gke/cluster
    require: {setting: securityPostureConfig.mode, one_of: [BASIC, ENTERPRISE]}
