# EKS. schemas/clouds/model.py explains each key.
provider: eks
subjects:
  cluster:
    settings:
      version: {type: version, moves: true}
      platformVersion: {type: string, moves: true, history: true}
      roleArn: {type: string}

      # Who can reach it
      resourcesVpcConfig.endpointPublicAccess:
        type: bool
        absence: unknown
        defaults: [{value: true, source: "EKS API model, VpcConfigRequest"}]
        rules:
          - {weakens: set, severity: high, why: "The API server can be reached from the internet."}
      resourcesVpcConfig.endpointPrivateAccess:
        type: bool
        absence: unknown
        defaults: [{value: false, source: "EKS API model, VpcConfigRequest"}]
        rules:
          - {weakens: unset, severity: medium, why: "Nodes must leave the VPC to reach the API server."}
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
      resourcesVpcConfig.securityGroupIds:
        type: set
        defaults: [{value: [], source: "Recorded DescribeCluster replies"}]
        rules:
          - {weakens: gains, severity: medium, why: "Whatever the security group admits can reach the API server."}
      resourcesVpcConfig.subnetIds: {type: set}
      resourcesVpcConfig.controlPlaneEgressMode:
        type: word
        absence: default
        defaults: [{value: AWS_MANAGED, source: "EKS API model, VpcConfigRequest"}]
        rules:
          - weakens: becomes
            values: [AWS_MANAGED]
            severity: medium
            why: The control plane's outgoing traffic no longer passes your routes and firewalls.
      kubernetesNetworkConfig.ipFamily: {type: word}
      kubernetesNetworkConfig.serviceIpv4Cidr: {type: string}
      remoteNetworkConfig.remoteNodeNetworks:  # reduced to its ranges, as is the next
        type: networks
        defaults: [{value: [], source: "Recorded DescribeCluster replies"}]
        rules:
          - {weakens: widens, severity: medium, why: "Machines in more networks outside AWS can join as nodes."}
      remoteNetworkConfig.remotePodNetworks:
        type: networks
        defaults: [{value: [], source: "Recorded DescribeCluster replies"}]

      # Who can log in. Replies leave out bootstrapClusterCreatorAdminPermissions, so it is not here.
      accessConfig.authenticationMode:
        type: word
        absence: unknown
        defaults: [{value: CONFIG_MAP, source: "EKS API model, CreateAccessConfigRequest; the console differs"}]
        rules:
          - weakens: order
            values: [CONFIG_MAP, API_AND_CONFIG_MAP, API]
            severity: medium
            why: Whoever can edit the aws-auth ConfigMap can let any IAM principal in.

      # What is kept and protected
      logging.clusterLogging:  # reduced to the types that are enabled
        type: set
        absence: unknown
        defaults: [{value: [], source: "EKS API model, CreateCluster"}]
        rules:
          - weakens: loses
            values: [audit]
            severity: high
            why: Audit events are no longer written, so nobody can find out who did what.
          - {weakens: loses, severity: medium, why: "A control-plane log is no longer kept."}
      encryptionConfig.provider.keyArn:
        type: string
        defaults: [{value: null, source: "EKS user guide: from 1.28 a key of AWS's own is used instead"}]
        rules:
          - {weakens: unset, severity: high, why: "Secrets are no longer encrypted under a key that you control."}
      encryptionConfig.resources: {type: set}
      deletionProtection:
        type: bool
        defaults: [{value: false, source: "EKS API model, CreateCluster"}]
        rules:
          - {weakens: unset, severity: medium, why: "One call can delete the cluster."}
      upgradePolicy.supportType:
        type: word
        absence: unknown
        defaults: [{value: EXTENDED, source: "EKS API model, UpgradePolicyRequest"}]
      zonalShiftConfig.enabled:
        type: bool
        defaults: [{value: false, verified: false, source: "Left out of recorded replies unless it was enabled"}]

      # Auto Mode
      computeConfig.enabled:
        type: bool
        defaults: [{value: false, verified: false, source: "Left out of recorded replies unless it was enabled"}]
      computeConfig.nodePools: {type: set}
      computeConfig.nodeRoleArn: {type: string}
      storageConfig.blockStorage.enabled: {type: bool}
      kubernetesNetworkConfig.elasticLoadBalancing.enabled: {type: bool}

      # The components. What EKS publishes for the cluster's version and tier is laid over these defaults.
      controlPlaneScalingConfig.tier:
        type: word
        absence: default
        defaults: [{value: standard, source: "Recorded DescribeCluster replies"}]
      kubeApiServerConfig.eventTtl:
        type: duration
        absence: default
        defaults: [{value: 1h, source: "Documentation derived from the Terraform provider"}]
      kubeApiServerConfig.serviceNodePortRange.minPort:
        type: int
        absence: default
        defaults: [{value: 30000, source: "Documentation derived from the Terraform provider"}]
        rules:
          - {weakens: lower, severity: medium, why: "A Service can open more ports on every node."}
      kubeApiServerConfig.serviceNodePortRange.maxPort:
        type: int
        absence: default
        defaults: [{value: 32767, source: "Documentation derived from the Terraform provider"}]
      kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.type:
        type: word
        absence: default
        defaults: [{value: LeastAllocated, source: "Documentation derived from the Terraform provider"}]
      kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.resources:
        type: set
        absence: default
        defaults:
          - value: [{name: cpu, weight: 1}, {name: memory, weight: 1}]
            verified: false
            source: The scheduler's own default
      kubeControllerManagerConfig.horizontalPodAutoscalerControllerConfig.horizontalPodAutoscalerSyncPeriod:
        type: duration
        absence: default
        defaults: [{value: 15s, source: "Documentation derived from the Terraform provider"}]
      kubeControllerManagerConfig.podGcControllerConfig.terminatedPodGcThreshold:
        type: int
        absence: default
        defaults: [{value: 12500, verified: false, source: "The controller manager's own default"}]
      outpostConfig.outpostArns: {type: set}

  nodegroup:
    settings:
      version: {type: version, moves: true}
      releaseVersion: {type: string, moves: true}
      amiType: {type: word}
      capacityType: {type: word}
      instanceTypes: {type: list}  # in order of priority
      diskSize: {type: int}
      nodeRole: {type: string}
      subnets: {type: set}
      labels: {type: map}
      taints:  # each is {key, value, effect}, without a value that is empty
        type: set
        defaults: [{value: [], source: "Recorded DescribeNodegroup replies"}]
      scalingConfig.minSize: {type: int}
      scalingConfig.maxSize: {type: int}
      updateConfig.maxUnavailable: {type: int}
      updateConfig.maxUnavailablePercentage: {type: int}
      updateConfig.updateStrategy: {type: word, aliases: {DEFAULT: null}}
      nodeRepairConfig.enabled:
        type: bool
        defaults: [{value: false, verified: false, source: "Left out of recorded replies unless it was enabled"}]
      nodeRepairConfig.nodeRepairConfigOverrides: {type: set}
      warmPoolConfig.enabled: {type: bool}
      remoteAccess.ec2SshKey:
        type: string
        defaults: [{value: null, source: "Recorded DescribeNodegroup replies"}]
        rules:
          - {weakens: set, severity: medium, why: "Whoever holds the key can log in to the nodes."}
      remoteAccess.sourceSecurityGroups:
        type: set
        only_with: {remoteAccess.ec2SshKey: "?*"}
        defaults: [{value: [], source: "EKS API model, RemoteAccessConfig"}]
        rules:
          - {weakens: unset, severity: high, why: "With no source group, SSH on the nodes is open to every address."}
      launchTemplate.id: {type: string}
      launchTemplate.name: {type: string}
      launchTemplate.version:
        type: string
        defaults: [{value: null, source: "Recorded DescribeNodegroup replies"}]

  launch-template:  # eks/launch-template/NODEGROUP_NAME: the version that the group uses
    settings:
      MetadataOptions.HttpTokens:
        type: word
        defaults: [{value: null, source: "EC2 API model: unless it is set, the account and the image decide"}]
        rules:
          - weakens: becomes
            values: [optional]
            severity: high
            why: Any request that a pod can be made to send can fetch the node's AWS credentials.
          - {weakens: unset, severity: medium, why: "The image now decides whether IMDSv1 is allowed."}
      MetadataOptions.HttpPutResponseHopLimit:
        type: int
        defaults: [{value: null, source: "EKS user guide: there is no single default"}]
        rules:
          - {weakens: higher, severity: medium, why: "Beyond one hop, pods can fetch the node's AWS credentials."}
      MetadataOptions.HttpEndpoint: {type: word}
      MetadataOptions.InstanceMetadataTags: {type: word}
      KeyName:
        type: string
        rules:
          - {weakens: set, severity: medium, why: "Whoever holds the key can log in to the nodes."}
      ImageId: {type: string}
      InstanceType: {type: string}
      Monitoring.Enabled: {type: bool}
      SecurityGroupIds: {type: set}
      BlockDeviceMappings: {type: set}
      NetworkInterfaces: {type: set}
      TagSpecifications: {type: set, history: true}
      UserData: {type: string, history: true}  # a fingerprint

  addon:
    settings:
      addonVersion: {type: version, moves: true}
      configurationValues:
        type: overrides
        defaults: [{value: null, source: "Recorded DescribeAddon replies"}]
      serviceAccountRoleArn:
        type: string
        defaults: [{value: null, source: "EKS API model, CreateAddon"}]
        rules:
          - weakens: unset
            severity: medium
            why: Unless it has a Pod Identity, the add-on now uses the node's role, which other pods may share.
      podIdentityAssociations: {type: set, history: true}  # their ARNs; each is a subject of its own
      namespaceConfig.namespace: {type: string}

  access-entry:  # eks/access-entry/PRINCIPAL_ARN; kubernetesGroups and username are also judged against RBAC
    settings:
      type: {type: word}
      username: {type: string}
      kubernetesGroups:
        type: set
        rules:
          - weakens: gains
            values: ["system:masters"]
            severity: critical
            why: The principal can do anything in the cluster, and RBAC cannot take that away.

  # eks/access-policy/PRINCIPAL_ARN/POLICY_NAME; a new subject is judged as if each setting had been unset.
  # The policies that EKS gives to nodes and to its own roles have no rule.
  access-policy:
    settings:
      policyArn: {type: string}
      accessScope.type:
        type: word
        rules:
          - weakens: becomes
            values: [cluster]
            when: {policyArn: "*/AmazonEKSClusterAdminPolicy"}
            severity: critical
            why: The principal can do anything in the cluster, as with a binding to cluster-admin.
          - weakens: becomes
            values: [cluster]
            when: {policyArn: ["*/AmazonEKSAdminPolicy", "*/AmazonEKSEditPolicy"]}
            severity: high
            why: The principal can run pods and read Secrets in every namespace, kube-system included.
          - weakens: becomes
            values: [cluster]
            when: {policyArn: ["*/AmazonEKSAdminViewPolicy", "*/AmazonEKSSecret*Policy"]}
            severity: high
            why: The principal can read every Secret in the cluster.
      accessScope.namespaces:
        type: set
        only_with: {accessScope.type: namespace}
        rules:
          - weakens: gains
            values: [kube-system, "kube-*", "*"]
            when: &powerful
              policyArn:
                - "*/AmazonEKSClusterAdminPolicy"
                - "*/AmazonEKSAdminPolicy"
                - "*/AmazonEKSEditPolicy"
                - "*/AmazonEKSAdminViewPolicy"
                - "*/AmazonEKSSecret*Policy"
            severity: high
            why: The principal can reach the Secrets of kube-system, where the cluster's own controllers run.
          - weakens: gains
            when: *powerful
            severity: medium
            why: The principal can reach the Secrets of another namespace.

  identity-provider:
    removed: {severity: medium, why: "Those who logged in through this provider no longer can."}
    settings:
      oidc.issuerUrl:
        type: string
        rules:
          - {weakens: gains, severity: high, why: "The issuer can vouch for any user and group that RBAC knows."}
      oidc.clientId: {type: string}
      oidc.usernameClaim: {type: string}
      oidc.usernamePrefix: {type: string}
      oidc.groupsClaim: {type: string}
      oidc.groupsPrefix:
        type: string
        rules:
          - {weakens: unset, severity: medium, why: "The issuer's groups can now pass for the cluster's own."}
      oidc.requiredClaims:
        type: map
        rules:
          - {weakens: loses, severity: medium, why: "Tokens that were refused for lack of a claim are accepted."}

  pod-identity:  # eks/pod-identity/NAMESPACE/SERVICE_ACCOUNT
    settings:
      roleArn: {type: string}
      targetRoleArn: {type: string}
      disableSessionTags: {type: bool}
      policy:
        type: string
        rules:
          - {weakens: unset, severity: medium, why: "The pods get all of the role's permissions."}

  fargate:
    settings:
      podExecutionRoleArn: {type: string}
      subnets: {type: set}
      selectors: {type: set}  # each is {namespace, labels}, without labels that are empty

  capability:
    settings:
      type: {type: word}
      roleArn: {type: string}
      version: {type: string, moves: true, history: true}
      configuration.argoCd.rbacRoleMappings: {type: set}
      configuration.argoCd.networkAccess.vpceIds:
        type: set
        defaults: [{value: [], source: "EKS API model, ArgoCdNetworkAccessConfigRequest"}]
        rules:
          - {weakens: unset, severity: high, why: "Argo CD's server can be reached from the internet."}
      configuration.ack.disabledServices: {type: set}
      configuration.ack.enableCrossNamespace:
        type: bool
        defaults: [{value: false, source: "EKS API model, AckConfigResponse"}]
        rules:
          - {weakens: set, severity: medium, why: "One namespace can refer to the AWS resources of another."}

  certificate-authority: {}  # history only, since EKS rotates them by itself
