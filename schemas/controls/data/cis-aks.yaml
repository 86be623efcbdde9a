# The numbers are the benchmark's, and the wording is ours. docs/reference/controls.md explains each key.
benchmark: {name: CIS Azure Kubernetes Service Benchmark, version: "1.7.0", prefix: cis-aks}
platforms: [aks]
mappings: {nist-800-53: [CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
controls:
  - number: "2.1.1"
    title: The audit log is collected
    why: Without an audit log, nobody can find out who did what.
    mappings: &audit {nist-800-53: [AU-12, CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    subjects: aks/diagnostics
    require: {setting: logs, includes: kube-audit}
  - number: "5.1.1"
    title: Images are scanned for known flaws
    manual: Registries are not recorded.
  - number: "5.1.2"
    title: Few people can change the registry
    mappings: &access {nist-800-53: [AC-6, CM-6], soc2: [CC6.1, CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    manual: Access control in Azure is not recorded.
  - number: "5.1.3"
    title: The cluster can only read from the registry
    mappings: *access
    manual: Access control in Azure is not recorded.
  - number: "5.1.4"
    title: Images come only from approved registries
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.1"
    title: Workloads have service accounts of their own
    mappings: *access
    manual: Pods are not recorded.
  - number: "5.3.1"
    title: Secrets are encrypted in etcd through a KMS
    why: Otherwise only the disks beneath etcd are encrypted.
    subjects: aks/cluster
    require:
      any:
        - {setting: securityProfile.azureKeyVaultKms.enabled, equals: true}
        - setting: securityProfile.kubernetesResourceObjectEncryptionProfile.infrastructureEncryption
          equals: Enabled
  - number: "5.4.1"
    title: Only known addresses reach the API server
    why: Otherwise anyone on the internet can try credentials and exploits on it.
    mappings: *access
    subjects: aks/cluster
    require:
      any:
        - {setting: apiServerAccessProfile.enablePrivateCluster, equals: true}
        - {setting: apiServerAccessProfile.authorizedIPRanges, restricts: true}
  - number: "5.4.2"
    title: The API server has only a private endpoint
    why: An address on the internet is one mistake away from being open.
    mappings: *access
    subjects: aks/cluster
    require: {setting: apiServerAccessProfile.enablePrivateCluster, equals: true}
  - number: "5.4.3"
    title: Nodes have no public addresses
    why: A node with a public address can be attacked directly.
    mappings: *access
    subjects: aks/nodepool
    require: {setting: enableNodePublicIP, equals: false}
  - number: "5.4.4"
    title: The cluster has an engine for NetworkPolicies
    why: Without one they are accepted, and ignored.
    mappings: *access
    subjects: aks/cluster
    require: {setting: networkProfile.networkPolicy, set: true}
  - number: "5.4.5"
    title: Load balancers use TLS
    manual: Services and load balancers are not recorded.
  - number: "5.5.1"
    title: People sign in through Entra ID
    why: Access then follows the directory, and ends with the account.
    mappings: *access
    subjects: aks/cluster
    require: {setting: aadProfile.managed, equals: true}
  - number: "5.5.2"
    title: Azure RBAC decides Kubernetes requests
    why: Access is then granted and reviewed in one place.
    mappings: *access
    subjects: aks/cluster
    require: {setting: aadProfile.enableAzureRBAC, equals: true}
