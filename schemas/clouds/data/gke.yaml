# GKE. schemas/clouds/model.py explains each key.
# The API leaves out a plain false or zero, so most absences mean that. Where it spells out false, or leaves out a whole
# message, `absence` says what follows.
provider: gke
subjects:
  cluster:
    settings:
      currentMasterVersion: {type: version, moves: true}

      # Who can reach the API server
      controlPlaneEndpointsConfig.ipEndpointsConfig.enabled:
        type: bool
        absence: default
        defaults: [&recorded-on {value: true, source: &recorded "Recorded replies of new 1.34 and 1.35 clusters"}]
        rules:
          - weakens: set
            when:
              controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint: true
              controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled: false
            severity: high
            why: &everyone Anyone on the internet can reach the API server.
          - {weakens: set, severity: medium, why: "The API server can be reached by address, past IAM's check."}
      controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint:
        type: bool
        absence: unknown
        only_with: &by-address {controlPlaneEndpointsConfig.ipEndpointsConfig.enabled: true}
        defaults: [{value: true, source: &terraform "The Terraform provider's schema"}]
        rules: [{weakens: set, severity: high, why: "The API server has an address on the internet."}]
      controlPlaneEndpointsConfig.ipEndpointsConfig.globalAccess:
        type: bool
        only_with: *by-address
        defaults: [&recorded-off {value: false, source: *recorded}]
      controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled:
        type: bool
        only_with: *by-address
        defaults: [*recorded-off]
        rules:
          - weakens: unset
            when: {controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint: true}
            severity: high
            why: *everyone
          - {weakens: unset, severity: medium, why: "Any address with a route to the API server can reach it."}
      controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks:  # reduced to the ranges
        type: networks
        only_with: &restricted
          controlPlaneEndpointsConfig.ipEndpointsConfig.enabled: true
          controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled: true
        defaults: [&recorded-empty {value: [], source: *recorded}]
        rules:
          - {weakens: opens, severity: high, why: *everyone}
          - {weakens: widens, severity: medium, why: "More addresses can reach the API server."}
      controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.gcpPublicCidrsAccessEnabled:
        type: bool
        absence: unknown
        only_with: *restricted
        defaults:
          - value: true
            when: {controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled: false}
            source: *recorded
        rules: [{weakens: set, severity: high, why: "Anyone who rents a Google Cloud VM can reach the API server."}]
      controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.privateEndpointEnforcementEnabled:
        type: bool
        absence: unknown
        only_with: *restricted
        rules: [{weakens: unset, severity: medium, why: "Any address in the network can reach the private endpoint."}]
      controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic:
        type: bool
        absence: unknown
        defaults: [&assumed-off {value: false, source: &assumed "Assumed; no document confirms it", verified: false}]
        rules:
          - {weakens: set, severity: medium, why: "IAM users can reach the API server past the authorized networks."}
      controlPlaneEndpointsConfig.dnsEndpointConfig.enableK8sTokensViaDns: &via-dns
        type: bool
        absence: unknown
        only_with: {controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic: true}
        defaults: [*recorded-off]
        rules: [{weakens: set, severity: medium, why: "Kubernetes credentials work from anywhere, without IAM."}]
      controlPlaneEndpointsConfig.dnsEndpointConfig.enableK8sCertsViaDns: *via-dns
      controlPlaneEgress.mode:
        type: word
        absence: unknown
        defaults: [{value: VIA_CONTROL_PLANE, source: *recorded}]
        rules:
          - weakens: becomes
            values: [VIA_CONTROL_PLANE]
            severity: medium
            why: The control plane can send requests to the internet.

      # Who is let in
      anonymousAuthenticationConfig.mode:
        type: word
        absence: unknown
        by_creation: true
        defaults: [{value: ENABLED, source: *recorded}, {value: LIMITED, since: "1.35", source: *recorded}]
        rules:
          - weakens: becomes
            values: [ENABLED]
            severity: high
            why: Requests without credentials get whatever is granted to system:unauthenticated.
      rbacBindingConfig.enableInsecureBindingSystemUnauthenticated:
        type: bool
        absence: unknown
        defaults: [*recorded-on]
        rules: [{weakens: set, severity: high, why: "A role can be bound to users who have no credentials."}]
      rbacBindingConfig.enableInsecureBindingSystemAuthenticated:
        type: bool
        absence: unknown
        defaults: [*recorded-on]
        rules: [{weakens: set, severity: high, why: "A role can be bound to everyone who has a Google account."}]
      legacyAbac.enabled:
        type: bool
        defaults: [&terraform-off {value: false, source: *terraform}]
        rules: [{weakens: set, severity: high, why: "Service accounts get broad rights that RBAC never granted."}]
      masterAuth.clientCertificate:  # reduced to true; shown only to those with container.clusters.getCredentials
        type: bool
        absence: unknown
        defaults: [{value: false, source: "GKE API reference, MasterAuth"}]
        rules: [{weakens: set, severity: high, why: "The cluster has a client certificate that cannot be revoked."}]
      authenticatorGroupsConfig.securityGroup:
        type: word
        defaults: [&recorded-none {value: null, source: *recorded}]
        rules: [{weakens: set, severity: medium, why: "Members of Google groups get what RBAC grants those groups."}]
      identityServiceConfig.enabled:
        type: bool
        defaults: [*recorded-off]
        rules: [{weakens: set, severity: medium, why: "An outside identity provider can sign users in."}]
      workloadIdentityConfig.workloadPool:
        type: string
        defaults: [*recorded-none]  # Autopilot always has one, named for the project
        rules: [{weakens: unset, severity: high, why: "Pods act as their node's service account."}]

      # Secrets, images and nodes
      databaseEncryption.state:
        type: word
        absence: default
        aliases: {ALL_OBJECTS_ENCRYPTION_ENABLED: ENCRYPTED}
        defaults: [{value: DECRYPTED, source: *recorded}]
        rules:
          - {weakens: becomes, values: [DECRYPTED], severity: high, why: "Your key no longer encrypts Secrets."}
      databaseEncryption.keyName: {type: string, only_with: {databaseEncryption.state: ENCRYPTED}}
      secretManagerConfig.enabled: &off-by-default {type: bool, defaults: [*recorded-off]}
      binaryAuthorization.evaluationMode:
        type: word
        absence: default
        aliases: {EVALUATION_MODE_UNSPECIFIED: DISABLED}
        defaults: [{value: DISABLED, source: *recorded}]
        rules: [{weakens: becomes, values: [DISABLED], severity: high, why: "Images run without being checked."}]
      shieldedNodes.enabled:
        type: bool
        defaults: [&terraform-on {value: true, source: *terraform}]
        rules: [{weakens: unset, severity: high, why: "Stolen bootstrap credentials can pass for a node."}]
      confidentialNodes.enabled: *off-by-default
      autopilot.enabled: {type: bool}
      autopilot.workloadPolicyConfig.allowNetAdmin:
        type: bool
        defaults: [*recorded-off]
        rules: [{weakens: set, severity: medium, why: "Pods may reconfigure networking."}]
      nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled: &read-only-port
        type: bool
        absence: unknown
        by_creation: true
        defaults:
          - {value: true, source: &port "GKE documentation of the kubelet's read-only port"}
          - {value: false, since: "1.32", source: *port}
        rules: [{weakens: set, severity: high, why: "Port 10255 shows each node's pods to anyone who can reach it."}]
      nodePoolAutoConfig.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled: *read-only-port
      enableKubernetesAlpha: {type: bool}
      enableK8sBetaApis.enabledApis: {type: set, defaults: [*recorded-empty]}

      # The network
      network: {type: string}
      subnetwork: {type: string}
      networkConfig.defaultEnablePrivateNodes:
        type: bool
        defaults: [*recorded-off]
        rules: [{weakens: unset, severity: medium, why: "New nodes get addresses on the internet."}]
      networkPolicy.enabled:
        type: bool
        defaults: [*recorded-off]
        rules:
          - weakens: unset
            when: {networkConfig.datapathProvider: LEGACY_DATAPATH}  # Dataplane V2 enforces them regardless
            severity: high
            why: NetworkPolicies are no longer enforced.
      networkConfig.datapathProvider:
        type: word
        absence: default
        aliases: {DATAPATH_PROVIDER_UNSPECIFIED: LEGACY_DATAPATH}
        defaults:
          - {value: LEGACY_DATAPATH, source: *terraform}
          - {value: ADVANCED_DATAPATH, mode: autopilot, source: &autopilot "A recorded reply of an Autopilot cluster"}
        rules:
          - weakens: becomes
            values: [LEGACY_DATAPATH]
            when: {networkPolicy.enabled: false}
            severity: high
            why: NetworkPolicies are no longer enforced.
      networkConfig.serviceExternalIpsConfig.enabled:
        type: bool
        defaults: [*recorded-off]
        rules: [{weakens: set, severity: medium, why: "Whoever can make a Service can take traffic for any address."}]
      networkConfig.inTransitEncryptionConfig:
        type: word
        absence: default
        aliases: {IN_TRANSIT_ENCRYPTION_CONFIG_UNSPECIFIED: IN_TRANSIT_ENCRYPTION_DISABLED}
        defaults: [{value: IN_TRANSIT_ENCRYPTION_DISABLED, source: *assumed, verified: false}]
        rules:
          - weakens: becomes
            values: [IN_TRANSIT_ENCRYPTION_DISABLED]
            severity: medium
            why: GKE no longer encrypts the traffic between nodes.
      networkConfig.enableIntraNodeVisibility: &on-in-autopilot
        type: bool
        defaults: [*recorded-off, {value: true, mode: autopilot, source: *autopilot}]
      networkConfig.defaultSnatStatus.disabled: *off-by-default

      # What is seen. Audit logs are set in the project's IAM policy, which this API does not show.
      loggingConfig.componentConfig.enableComponents:
        type: set
        defaults: [{value: [SYSTEM_COMPONENTS, WORKLOADS], source: *recorded}]
        rules:
          - weakens: loses
            values: [APISERVER, SYSTEM_COMPONENTS]
            severity: high
            why: The API server's or the system's logs are no longer kept, so an incident cannot be traced.
          - {weakens: loses, severity: medium, why: "A log is no longer kept."}
      monitoringConfig.componentConfig.enableComponents: {type: set}  # GKE keeps adding to the default
      monitoringConfig.managedPrometheusConfig.enabled: {type: bool}
      securityPostureConfig.mode:
        type: word
        absence: unknown
        aliases: {MODE_UNSPECIFIED: null}
        defaults: [{value: BASIC, source: *recorded}]
        rules: [{weakens: becomes, values: [DISABLED], severity: medium, why: "Workloads are no longer audited."}]
      securityPostureConfig.vulnerabilityMode:
        type: word
        absence: default
        aliases: {VULNERABILITY_MODE_UNSPECIFIED: VULNERABILITY_DISABLED}
        moves: true  # Google is retiring its tiers
        defaults: [{value: VULNERABILITY_DISABLED, source: *recorded}]
      notificationConfig.pubsub.enabled: *off-by-default

      # Upgrades
      releaseChannel.channel:
        type: word
        aliases: {UNSPECIFIED: null}
        defaults: [{value: REGULAR, source: "Recorded for 1.35, while 1.34 got STABLE", verified: false}]
        rules: [{weakens: unset, severity: medium, why: "Nodes can be left without security patches."}]
      maintenancePolicy.window.dailyMaintenanceWindow.startTime:  # one kind of window replacing another is no reset
        type: string
        only_with:
          maintenancePolicy.window.recurringWindow.recurrence: null
          maintenancePolicy.window.recurringMaintenanceWindow.recurrence: null
        defaults: [*recorded-none]
      maintenancePolicy.window.recurringWindow.recurrence:
        type: string
        aliases: {"FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU": FREQ=DAILY}
        only_with:
          maintenancePolicy.window.dailyMaintenanceWindow.startTime: null
          maintenancePolicy.window.recurringMaintenanceWindow.recurrence: null
        defaults: [*recorded-none]
      maintenancePolicy.window.recurringWindow.window.startTime: &of-recurring
        type: string
        only_with: {maintenancePolicy.window.recurringWindow.recurrence: "?*"}
      maintenancePolicy.window.recurringWindow.window.endTime: *of-recurring
      maintenancePolicy.window.recurringMaintenanceWindow.recurrence:
        type: string
        only_with:
          maintenancePolicy.window.dailyMaintenanceWindow.startTime: null
          maintenancePolicy.window.recurringWindow.recurrence: null
        defaults: [*recorded-none]
      maintenancePolicy.window.maintenanceExclusions: {type: map}  # meant to end, so their going is no reset

      # Scaling and add-ons
      autoscaling.enableNodeAutoprovisioning: *on-in-autopilot
      autoscaling.autoscalingProfile:
        type: word
        absence: default
        aliases: {PROFILE_UNSPECIFIED: BALANCED}
        defaults:
          - {value: BALANCED, source: *recorded}
          - {value: OPTIMIZE_UTILIZATION, mode: autopilot, source: *autopilot}
      verticalPodAutoscaling.enabled: *on-in-autopilot
      defaultMaxPodsConstraint.maxPodsPerNode: {type: int}
      resourceLabels: {type: map}
      addonsConfig.httpLoadBalancing.disabled: &on-unless-disabled {type: bool, defaults: [*assumed-off]}
      addonsConfig.horizontalPodAutoscaling.disabled: *on-unless-disabled
      addonsConfig.networkPolicyConfig.disabled: {type: bool, absence: default, defaults: [*recorded-on]}
      addonsConfig.cloudRunConfig.disabled:
        type: bool
        absence: default
        defaults: [{value: true, source: *assumed, verified: false}]
      addonsConfig.kubernetesDashboard.disabled:
        type: bool
        absence: default
        defaults: [*recorded-on]
        rules: [{weakens: unset, severity: medium, why: "The dashboard runs with a privileged service account."}]
      addonsConfig.gcePersistentDiskCsiDriverConfig.enabled: {type: bool, defaults: [*recorded-on]}
      addonsConfig.gcpFilestoreCsiDriverConfig.enabled: *on-in-autopilot
      addonsConfig.gkeBackupAgentConfig.enabled: *off-by-default
      addonsConfig.configConnectorConfig.enabled: *off-by-default
      addonsConfig.dnsCacheConfig.enabled: {type: bool}  # these two became defaults at versions that are not known
      addonsConfig.gcsFuseCsiDriverConfig.enabled: {type: bool}

  nodepool:
    settings:
      version: {type: version, moves: true}
      locations: {type: set}
      management.autoUpgrade:
        type: bool
        defaults: [*terraform-on]
        rules: [{weakens: unset, severity: medium, why: "The nodes no longer get security patches."}]
      management.autoRepair: {type: bool, defaults: [*terraform-on]}
      autoscaling.enabled: *off-by-default
      autoscaling.minNodeCount: &limit {type: int, only_with: {autoscaling.enabled: true}}
      autoscaling.maxNodeCount: *limit
      autoscaling.totalMinNodeCount: *limit
      autoscaling.totalMaxNodeCount: *limit
      upgradeSettings.maxSurge: &surge {type: int, only_with: {upgradeSettings.strategy: SURGE}}
      upgradeSettings.maxUnavailable: *surge
      upgradeSettings.strategy:
        type: word
        absence: default
        aliases: {NODE_POOL_UPDATE_STRATEGY_UNSPECIFIED: SURGE}
        defaults: [{value: SURGE, source: *recorded}]
      maxPodsConstraint.maxPodsPerNode: {type: int}
      networkConfig.enablePrivateNodes:  # where it is absent, the cluster's setting counts
        type: bool
        absence: unknown
        defaults:
          - *assumed-off
          - value: true
            when: {"cluster:networkConfig.defaultEnablePrivateNodes": true}
            source: GKE API reference, NodeNetworkConfig
        rules: [{weakens: unset, severity: medium, why: "The nodes get addresses on the internet."}]

      config.machineType: {type: string}
      config.imageType: {type: word}
      config.diskSizeGb: {type: int}
      config.diskType: {type: string}
      config.spot: {type: bool}
      config.preemptible: {type: bool}
      config.labels: {type: map}
      config.resourceLabels: {type: map}
      config.taints: {type: set}
      config.tags: {type: set}
      config.oauthScopes: {type: set}
      config.linuxNodeConfig.sysctls: {type: overrides, defaults: [*recorded-none]}
      config.bootDiskKmsKey:
        type: string
        defaults: [*recorded-none]
        rules: [{weakens: unset, severity: medium, why: "Your key no longer encrypts the boot disks."}]
      config.sandboxConfig.type:
        type: word
        defaults: [*recorded-none]
        rules: [{weakens: unset, severity: medium, why: "Pods can no longer be kept from the node's kernel."}]
      config.serviceAccount:
        type: word
        absence: default
        defaults: [{value: default, source: *recorded}]
        rules:
          - weakens: becomes
            values: [default]
            severity: high
            why: The nodes act as Compute Engine's default service account, which can often edit the whole project.
      config.workloadMetadataConfig.mode:
        type: word
        aliases: {MODE_UNSPECIFIED: null}
        defaults:
          - *recorded-none
          - value: GKE_METADATA
            when: {"cluster:workloadIdentityConfig.workloadPool": "?*"}
            source: *assumed
            verified: false
        rules:
          - weakens: order
            values: [GCE_METADATA, GKE_METADATA]
            severity: high
            why: Pods can read their node's credentials from the metadata server.
      config.shieldedInstanceConfig.enableSecureBoot:
        type: bool
        defaults: [*terraform-off]
        rules: [{weakens: unset, severity: medium, why: "Nodes boot without checking signatures."}]
      config.shieldedInstanceConfig.enableIntegrityMonitoring:
        type: bool
        defaults: [*terraform-on]
        rules: [{weakens: unset, severity: medium, why: "Tampering with a node's boot goes unnoticed."}]
      config.metadata.disable-legacy-endpoints:
        type: word
        absence: unknown
        defaults: [{value: "true", source: *recorded}]
        rules:
          - {weakens: becomes, values: ["false"], severity: medium, why: "Metadata is served without a header check."}

      config.kubeletConfig.insecureKubeletReadonlyPortEnabled: *read-only-port
      config.kubeletConfig.podPidsLimit:
        type: int
        defaults: [*recorded-none]
        rules: [{weakens: unset, severity: medium, why: "One pod can use up its node's process IDs."}]
      config.kubeletConfig.allowedUnsafeSysctls:
        type: set
        defaults: [*recorded-empty]
        rules: [{weakens: gains, severity: medium, why: "Pods may set kernel parameters that affect other pods."}]
      config.kubeletConfig.cpuManagerPolicy:
        type: word
        absence: default
        defaults: [{value: none, source: &kubelet "GKE API reference, NodeKubeletConfig"}]
      config.kubeletConfig.cpuCfsQuota:
        type: bool
        absence: default
        defaults: [{value: true, source: *kubelet}]
        rules: [{weakens: unset, severity: medium, why: "CPU limits are no longer enforced."}]
      config.kubeletConfig.cpuCfsQuotaPeriod:
        {type: duration, absence: default, defaults: [{value: 100ms, source: "The kubelet's own default"}]}
      config.kubeletConfig.imageGcLowThresholdPercent:
        {type: int, absence: default, defaults: [{value: 80, source: *kubelet}]}
      config.kubeletConfig.imageGcHighThresholdPercent:
        {type: int, absence: default, defaults: [{value: 85, source: *kubelet}]}
      config.kubeletConfig.imageMinimumGcAge:
        {type: duration, absence: default, defaults: [{value: 2m0s, source: *kubelet}]}
      config.kubeletConfig.imageMaximumGcAge:
        {type: duration, absence: default, defaults: [{value: 0s, source: *kubelet}]}
      config.kubeletConfig.containerLogMaxSize:
        {type: quantity, absence: default, defaults: [{value: 10Mi, source: *kubelet}]}
      config.kubeletConfig.containerLogMaxFiles:
        {type: int, absence: default, defaults: [{value: 5, source: *kubelet}]}
      config.kubeletConfig.maxParallelImagePulls: {type: int, moves: true}  # GKE picks 2 or 3 by the disk type
