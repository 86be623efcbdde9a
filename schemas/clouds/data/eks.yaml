# EKS. schemas/clouds/model.py explains each key.
provider: eks
subjects:
  cluster:
    settings:
      resourcesVpcConfig.endpointPublicAccess:
        type: bool
        defaults: [{value: true, source: "EKS API model, VpcConfigRequest"}]
        rules:
          - {weakens: set, severity: high, why: "The API server can be reached from the internet."}
      resourcesVpcConfig.publicAccessCidrs:
        type: networks
        only_with: {resourcesVpcConfig.endpointPublicAccess: true}
        defaults:
          - {value: [0.0.0.0/0], source: "EKS API model, VpcConfigRequest"}
          - value: [0.0.0.0/0, "::/0"]
            when: {kubernetesNetworkConfig.ipFamily: ipv6}
            source: EKS API model, for clusters made after October 2024
        rules:
          - {weakens: opens, severity: high, why: "Anyone on the internet can reach the API server."}
          - {weakens: widens, severity: medium, why: "More addresses can reach the API server."}
      logging.clusterLogging:  # reduced to the types that are enabled
        type: set
        defaults: [{value: [], source: "EKS API model, CreateCluster"}]
        rules:
          - weakens: loses
            values: [audit]
            severity: high
            why: Audit events are no longer written, so nobody can find out who did what.
          - {weakens: loses, severity: medium, why: "A control-plane log is no longer kept."}
      version: {type: version, moves: true}
  addon:
    settings:
      addonVersion: {type: version, moves: true}
      configurationValues:
        type: overrides
        defaults: [{value: null, source: "Recorded DescribeAddon replies"}]
  access-entry:  # eks/access-entry/PRINCIPAL_ARN; kubernetesGroups and username are also judged against RBAC
    settings:
      kubernetesGroups: {type: set}
      username: {type: string}
  access-policy:  # eks/access-policy/PRINCIPAL_ARN/POLICY_NAME; a new subject is judged as if each setting had been unset
    settings:
      policyArn: {type: string}
      accessScope.namespaces: {type: set}
      accessScope.type:
        type: word
        rules:
          - weakens: becomes
            values: [cluster]
            when: {policyArn: "*/AmazonEKSClusterAdminPolicy"}
            severity: critical
            why: The principal can do anything in the cluster, as with a binding to cluster-admin.
