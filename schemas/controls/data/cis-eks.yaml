# The numbers are the benchmark's, and the wording is ours. docs/reference/controls.md explains each key.
benchmark: {name: CIS Amazon EKS Benchmark, version: "1.8.0", prefix: cis-eks}
platforms: [eks]
mappings: {nist-800-53: [CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
controls:
  - number: "2.1.1"
    title: All five control-plane logs are on, audit included
    why: Without an audit log, nobody can find out who did what.
    mappings: &audit {nist-800-53: [AU-12, CM-6], soc2: [CC7.1], iso-27001: [A.8.9], pci-dss: ["2.2"]}
    subjects: eks/cluster
    require: {setting: logging.clusterLogging, includes: [api, audit, authenticator, controllerManager, scheduler]}
  - number: "2.1.2"
    title: Audit logs are gathered, kept and read
    mappings: *audit
    manual: What becomes of them in CloudWatch is not recorded.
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
    title: Images come only from approved registries
    manual: Any policy engine may enforce it, and what its rules mean is not worked out.
  - number: "5.2.1"
    title: Workloads have AWS roles of their own
    mappings: *access
    manual: Pods are not recorded.
  - number: "5.3.1"
    title: Secrets are encrypted under your own KMS key
    why: You can then audit and withdraw the use of the key.
    subjects: eks/cluster
    require: {setting: encryptionConfig.provider.keyArn, set: true}
  - number: "5.4.1"
    title: Only known addresses reach the API server
    why: Otherwise anyone on the internet can try credentials and exploits on it.
    mappings: *access
    subjects: eks/cluster
    require:
      any:
        - {setting: resourcesVpcConfig.endpointPublicAccess, equals: false}
        - {setting: resourcesVpcConfig.publicAccessCidrs, restricts: true}
  - number: "5.4.2"
    title: The API server has only a private endpoint
    why: An address on the internet is one mistake away from being open.
    mappings: *access
    subjects: eks/cluster
    require:
      - {setting: resourcesVpcConfig.endpointPrivateAccess, equals: true}
      - {setting: resourcesVpcConfig.endpointPublicAccess, equals: false}
  - number: "5.4.3"
    title: Nodes have no public addresses
    mappings: *access
    manual: That depends on their subnets, which are not recorded.
  - number: "5.4.4"
    title: NetworkPolicies are enforced
    mappings: *access
    manual: Any network plugin may do it, and those outside EKS's add-ons are not recorded.
  - number: "5.4.5"
    title: Load balancers use TLS
    manual: Services and load balancers are not recorded.
  - number: "5.5.1"
    title: People sign in through IAM, with current tools
    mappings: *access
    manual: Their tools are not recorded.
