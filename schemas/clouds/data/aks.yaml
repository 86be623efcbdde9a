# AKS. schemas/clouds/model.py explains each key. Names leave out the API's leading `properties.`.
# Resource IDs are words, as their letter case means nothing. So is each enum that is listed only for its history.
provider: aks
subjects:
  cluster:
    settings:
      # Who may sign in
      disableLocalAccounts:
        type: bool
        defaults:
          - &off {value: false, source: &recorded "Recorded reply for a 1.32 cluster made with no options"}
          - &automatic-likely
            {value: true, mode: automatic, verified: false, source: &likely "Inferred for the Automatic SKU"}
        rules:
          - weakens: unset
            severity: high
            why: Local accounts hand out a cluster-admin certificate that bypasses Entra ID and names nobody.
      enableRBAC:
        type: bool
        absence: default
        defaults: [&on {value: true, source: *recorded}]
        rules: [{weakens: unset, severity: critical, why: "Whoever can sign in can do anything in the cluster."}]
      aadProfile.managed:
        type: bool
        defaults:
          - *off
          - &automatic-on {value: true, mode: automatic, source: &automatic "AKS documentation of the Automatic SKU"}
        rules: [{weakens: unset, severity: high, why: "People no longer sign in to the cluster through Entra ID."}]
      aadProfile.enableAzureRBAC:
        type: bool
        only_with: {aadProfile.managed: true}
        defaults: [*off, *automatic-on]
        rules: [{weakens: unset, severity: medium, why: "Azure role assignments no longer decide who may do what."}]
      aadProfile.adminGroupObjectIDs:
        type: words
        defaults: [&none {value: null, source: *recorded}]
        rules:
          - weakens: gains
            severity: critical
            why: The group's members can do anything in the cluster, as with a binding to cluster-admin.
      aadProfile.tenantID: {type: word}
      identity.type: {type: word}
      oidcIssuerProfile.enabled:
        type: bool
        by_creation: true
        defaults: [*off, {value: true, since: "1.34", source: "AKS documentation of the OIDC issuer"}, *automatic-on]
      securityProfile.workloadIdentity.enabled: {type: bool, defaults: [*off, *automatic-on]}
      podIdentityProfile.allowNetworkPluginKubenet:
        type: bool
        defaults: [*off]
        rules:
          - weakens: set
            severity: medium
            why: A pod can take another's Azure identity by spoofing its address.

      # Who can reach the API server
      apiServerAccessProfile.authorizedIPRanges:
        type: networks
        only_with: {apiServerAccessProfile.enablePrivateCluster: false}
        defaults: [*none]
        rules:
          - {weakens: opens, values: [null], severity: high, why: "Anyone on the internet can reach the API server."}
          - {weakens: widens, values: [null], severity: medium, why: "More addresses can reach the API server."}
      apiServerAccessProfile.enablePrivateCluster:
        type: bool
        defaults: [*off]
        rules: [{weakens: unset, severity: high, why: "The API server has an address on the internet."}]
      apiServerAccessProfile.enablePrivateClusterPublicFQDN:
        type: bool
        only_with: {apiServerAccessProfile.enablePrivateCluster: true}
        defaults: [{value: true, source: "AKS documentation of private clusters; Terraform sends false"}]
        rules: [{weakens: set, severity: low, why: "Public DNS gives away the API server's private address."}]
      apiServerAccessProfile.disableRunCommand:
        type: bool
        defaults: [*off]
        rules:
          - weakens: unset
            severity: medium
            why: Commands can be run in the cluster through Azure, past its network restrictions.
      apiServerAccessProfile.enableVnetIntegration: {type: bool, defaults: [*off, *automatic-on]}
      apiServerAccessProfile.privateDNSZone: &enum {type: word, history: true}
      publicNetworkAccess:
        type: word
        absence: default
        defaults: [{value: Enabled, source: "Recorded replies leave it out for clusters that are public"}]
        rules:
          - {weakens: becomes, values: [enabled], severity: medium, why: "Public networks are no longer shut out."}

      # Encryption
      securityProfile.azureKeyVaultKms.enabled:
        type: bool
        defaults: [{value: false, source: "AKS API model, AzureKeyVaultKms"}]
        rules: [{weakens: unset, severity: high, why: "Secrets in etcd are no longer encrypted with your own key."}]
      securityProfile.azureKeyVaultKms.keyId:
        {type: word, only_with: &kms {securityProfile.azureKeyVaultKms.enabled: true}}
      securityProfile.azureKeyVaultKms.keyVaultNetworkAccess:
        type: word
        absence: default
        only_with: *kms
        defaults: [{value: Public, source: "AKS API model, AzureKeyVaultKms"}]
        rules:
          - weakens: becomes
            values: [public]
            severity: medium
            why: The key vault is reached over public networks.
      securityProfile.kubernetesResourceObjectEncryptionProfile.infrastructureEncryption:
        type: word
        aliases: {Disabled: null}
        defaults: [*none]
        rules: [{weakens: unset, severity: medium, why: "Azure no longer encrypts Kubernetes objects in etcd."}]
      diskEncryptionSetID:
        type: word
        defaults: [*none]
        rules: [{weakens: unset, severity: medium, why: "Disks are no longer encrypted with your own key."}]
      enableFIPS: &fips
        type: bool
        defaults: [*off]
        rules: [{weakens: unset, severity: medium, why: "Nodes no longer keep to FIPS-validated cryptography."}]
      securityProfile.customCATrustCertificates:
        type: set
        rules: [{weakens: gains, severity: medium, why: "Nodes trust another certificate authority."}]

      # Protection and monitoring
      securityProfile.defender.securityMonitoring.enabled:
        type: bool
        defaults: [*off]
        rules:
          - weakens: unset
            severity: medium
            why: Microsoft Defender no longer watches the cluster for threats.
      securityProfile.defender.logAnalyticsWorkspaceResourceId:
        {type: word, only_with: {securityProfile.defender.securityMonitoring.enabled: true}}
      securityProfile.imageCleaner.enabled:
        type: bool
        defaults: [*off, *automatic-on]
        rules: [{weakens: unset, severity: low, why: "Unused images with known flaws stay on the nodes."}]
      securityProfile.imageCleaner.intervalHours: {type: int, only_with: {securityProfile.imageCleaner.enabled: true}}
      nodeResourceGroupProfile.restrictionLevel:
        type: word
        absence: default
        defaults:
          - {value: Unrestricted, source: "AKS API model, ManagedClusterNodeResourceGroupProfile"}
          - {value: ReadOnly, mode: automatic, source: *automatic}
        rules:
          - weakens: becomes
            values: [unrestricted]
            severity: medium
            why: The nodes' machines and networks can be changed behind the cluster's back.
      azureMonitorProfile.metrics.enabled: {type: bool, defaults: [*off]}
      metricsProfile.costAnalysis.enabled: &switch {type: bool, defaults: [*off]}

      # Add-ons, by their keys in lower case
      addonProfiles.azurepolicy.enabled:
        type: bool
        defaults: [*off, *automatic-likely]
        rules:
          - weakens: unset
            severity: medium
            why: Azure Policy no longer checks what is admitted to the cluster.
      addonProfiles.omsagent.enabled:
        type: bool
        defaults: [*off]
        rules: [{weakens: unset, severity: medium, why: "Containers' logs are no longer collected."}]
      addonProfiles.omsagent.config.logAnalyticsWorkspaceResourceID:
        {type: word, only_with: {addonProfiles.omsagent.enabled: true}}
      addonProfiles.omsagent.config.useAADAuth: {type: bool, history: true}
      addonProfiles.azurekeyvaultsecretsprovider.enabled: {type: bool, defaults: [*off, *automatic-likely]}
      addonProfiles.azurekeyvaultsecretsprovider.config.enableSecretRotation:
        type: bool
        only_with: {addonProfiles.azurekeyvaultsecretsprovider.enabled: true}
        defaults: [{value: false, source: &azurerm "The azurerm provider's documentation"}, *automatic-likely]
        rules: [{weakens: unset, severity: medium, why: "Pods keep a secret after it was rotated in the key vault."}]
      addonProfiles.azurekeyvaultsecretsprovider.config.rotationPollInterval:
        type: duration
        absence: default
        only_with: {addonProfiles.azurekeyvaultsecretsprovider.config.enableSecretRotation: true}
        defaults: [{value: 2m, source: *azurerm}]
      addonProfiles.httpapplicationrouting.enabled:
        type: bool
        defaults: [*off]
        rules:
          - weakens: set
            severity: medium
            why: A retired ingress add-on publishes services under public names.
      addonProfiles.ingressapplicationgateway.enabled: *switch
      addonProfiles.openservicemesh.enabled: *switch
      ingressProfile.webAppRouting.enabled: &automatic-switch {type: bool, defaults: [*off, *automatic-likely]}
      workloadAutoScalerProfile.keda.enabled: *automatic-switch
      workloadAutoScalerProfile.verticalPodAutoscaler.enabled: *automatic-switch
      storageProfile.blobCSIDriver.enabled: *switch
      storageProfile.diskCSIDriver.enabled: &driver {type: bool, absence: default, defaults: [*on]}
      storageProfile.fileCSIDriver.enabled: *driver
      storageProfile.snapshotController.enabled: *driver
      serviceMeshProfile.mode: {type: word, aliases: {Disabled: null}, defaults: [*none]}

      # Networking
      networkProfile.networkPolicy:
        type: word
        aliases: {none: null}
        # Cilium's data plane allows nothing but `cilium`. As a default, that would make moving to it a reset.
        defaults: [{value: none, source: *recorded}]
        rules: [{weakens: unset, severity: high, why: "NetworkPolicies are no longer enforced."}]
      networkProfile.outboundType:
        type: word
        absence: default
        defaults:
          - {value: loadBalancer, source: *recorded}
          - {value: managedNATGateway, mode: automatic, verified: false, source: *likely}
        rules:
          - weakens: order
            values: [loadbalancer, managednatgateway, userassignednatgateway, userdefinedrouting, none, block]
            severity: medium
            why: Traffic leaves the cluster by a way that you control less.
      networkProfile.networkPlugin: {type: word}
      networkProfile.networkDataplane: {type: word, absence: unknown}
      networkProfile.networkPluginMode: *enum
      networkProfile.networkMode: *enum
      networkProfile.loadBalancerSku: *enum
      networkProfile.loadBalancerProfile.backendPoolType: *enum
      networkProfile.advancedNetworking.security.transitEncryption.type:
        type: word
        aliases: {None: null}
        defaults: [*none]
        rules: [{weakens: unset, severity: medium, why: "Traffic between pods is no longer encrypted."}]

      # Versions and upgrades
      kubernetesVersion: {type: version, moves: true}
      autoUpgradeProfile.upgradeChannel:
        type: word
        aliases: {none: null}
        defaults:
          - {value: none, source: "AKS API model, ManagedClusterAutoUpgradeProfile"}
          - {value: stable, mode: automatic, source: *automatic}
        rules: [{weakens: unset, severity: medium, why: "Kubernetes no longer gets its security patches by itself."}]
      autoUpgradeProfile.nodeOSUpgradeChannel:
        type: word
        absence: unknown
        defaults: [{value: NodeImage, source: *recorded}]
        rules:
          - weakens: becomes
            values: [none]
            severity: medium
            why: The nodes' operating system is no longer patched.
      upgradeSettings.overrideSettings.forceUpgrade:
        type: bool
        rules: [{weakens: set, severity: low, why: "An upgrade goes ahead although APIs that it removes are in use."}]
      sku.tier:
        type: word
        absence: default
        aliases: {Paid: Standard}
        defaults: [{value: Free, source: *recorded}, {value: Standard, mode: automatic, source: *automatic}]
        rules:
          - weakens: becomes
            values: [free]
            severity: medium
            why: The control plane has no uptime commitment.
      supportPlan: {type: word, absence: default, defaults: [{value: KubernetesOfficial, source: *recorded}]}
      sku.name: *enum
      kind: *enum
      location: *enum
      nodeResourceGroup: *enum
      bootstrapProfile.artifactSource: *enum
      nodeProvisioningProfile.defaultNodePools: *enum
      nodeProvisioningProfile.mode:
        type: word
        absence: default
        defaults: [{value: Manual, source: *recorded}, {value: Auto, mode: automatic, verified: false, source: *likely}]
      tags: &tags {type: map, history: true}

      # The cluster autoscaler. A profile that was cleared is left out, or comes back filled with these.
      autoScalerProfile.balance-similar-node-groups:
        {type: bool, absence: default, defaults: [{value: false, source: &scaler "Recorded autoscaler profiles"}]}
      autoScalerProfile.expander: {type: word, absence: default, defaults: [{value: random, source: *scaler}]}
      autoScalerProfile.max-empty-bulk-delete: {type: int, absence: default, defaults: [{value: 10, source: *scaler}]}
      autoScalerProfile.max-graceful-termination-sec:
        {type: int, absence: default, defaults: [{value: 600, source: *scaler}]}
      autoScalerProfile.max-node-provision-time:
        {type: duration, absence: default, defaults: [{value: 15m, source: *scaler}]}
      autoScalerProfile.max-total-unready-percentage:
        {type: int, absence: default, defaults: [{value: 45, source: *scaler}]}
      autoScalerProfile.new-pod-scale-up-delay:
        {type: duration, absence: default, defaults: [{value: 0s, source: *scaler}]}
      autoScalerProfile.ok-total-unready-count: {type: int, absence: default, defaults: [{value: 3, source: *scaler}]}
      autoScalerProfile.scan-interval:
        &10s {type: duration, absence: default, defaults: [{value: 10s, source: *scaler}]}
      autoScalerProfile.scale-down-delay-after-add:
        &10m {type: duration, absence: default, defaults: [{value: 10m, source: *scaler}]}
      autoScalerProfile.scale-down-delay-after-delete: *10s
      autoScalerProfile.scale-down-delay-after-failure:
        {type: duration, absence: default, defaults: [{value: 3m, source: *scaler}]}
      autoScalerProfile.scale-down-unneeded-time: *10m
      autoScalerProfile.scale-down-unready-time:
        {type: duration, absence: default, defaults: [{value: 20m, source: *scaler}]}
      autoScalerProfile.scale-down-utilization-threshold:
        {type: string, absence: default, defaults: [{value: "0.5", source: *scaler}]}
      autoScalerProfile.skip-nodes-with-local-storage:
        type: bool
        absence: default
        defaults: [{value: false, source: "Recorded autoscaler profiles; the API model says true"}]
      autoScalerProfile.skip-nodes-with-system-pods:
        {type: bool, absence: default, defaults: [{value: true, source: *scaler}]}
      # A profile that is older than these three does not list them.
      autoScalerProfile.daemonset-eviction-for-empty-nodes: &newer
        {type: bool, absence: unknown, defaults: [{value: false, source: *azurerm}]}
      autoScalerProfile.daemonset-eviction-for-occupied-nodes:
        {type: bool, absence: unknown, defaults: [{value: true, source: *azurerm}]}
      autoScalerProfile.ignore-daemonsets-utilization: *newer

  nodepool:
    settings:
      enableNodePublicIP:
        type: bool
        defaults: [*off]
        rules: [{weakens: set, severity: medium, why: "Each node has an address on the internet."}]
      enableEncryptionAtHost:
        type: bool
        defaults: [*off]
        rules: [{weakens: unset, severity: medium, why: "The nodes' temporary disks and caches are not encrypted."}]
      enableFIPS: *fips
      securityProfile.sshAccess:
        type: word
        absence: default
        defaults: [{value: LocalUser, source: "AKS documentation of SSH access to nodes"}]
        rules:
          - weakens: order
            values: [localuser, entraid, disabled]
            severity: medium
            why: More ways of SSH into the nodes are open.
      securityProfile.enableSecureBoot:
        type: bool
        defaults: [*off]
        rules: [{weakens: unset, severity: medium, why: "Nodes boot kernels and drivers that are not signed."}]
      securityProfile.enableVTPM:
        type: bool
        defaults: [*off]
        rules: [{weakens: unset, severity: medium, why: "What the nodes booted can no longer be attested."}]
      networkProfile.allowedHostPorts:
        type: set
        rules: [{weakens: gains, severity: medium, why: "More of the nodes' ports are open to the network."}]
      nodeTaints:
        type: set
        defaults: [*none]
        rules: [{weakens: loses, severity: low, why: "Pods that were kept off these nodes can be scheduled on them."}]
      nodeLabels: {type: map, defaults: [*none]}

      kubeletConfig.allowedUnsafeSysctls:
        type: set
        defaults: [*none]
        rules: [{weakens: gains, severity: medium, why: "A pod can change kernel settings that affect its whole node."}]
      kubeletConfig.podMaxPids:
        type: int
        aliases: {"-1": null}
        defaults: [*none]
        rules:
          - {weakens: unset, severity: medium, why: &pids "One pod can use up all of its node's process IDs."}
          - {weakens: higher, severity: low, why: *pids}
      kubeletConfig.cpuManagerPolicy:
        &policy {type: word, absence: default, defaults: [{value: none, source: &kubelet "AKS API model"}]}
      kubeletConfig.topologyManagerPolicy: *policy
      kubeletConfig.cpuCfsQuota: {type: bool, absence: default, defaults: [{value: true, source: *kubelet}]}
      kubeletConfig.cpuCfsQuotaPeriod: {type: duration, absence: default, defaults: [{value: 100ms, source: *kubelet}]}
      kubeletConfig.imageGcHighThreshold: {type: int, absence: default, defaults: [{value: 85, source: *kubelet}]}
      kubeletConfig.imageGcLowThreshold: {type: int, absence: default, defaults: [{value: 80, source: *kubelet}]}
      kubeletConfig.containerLogMaxSizeMB: &number {type: int, defaults: [*none]}
      kubeletConfig.containerLogMaxFiles: *number
      linuxOSConfig.swapFileSizeMB: *number
      linuxOSConfig.transparentHugePageEnabled: &word {type: word, defaults: [*none]}
      linuxOSConfig.transparentHugePageDefrag: *word
      linuxOSConfig.sysctls: {type: overrides, defaults: [*none]}

      orchestratorVersion: {type: version, moves: true}
      upgradeSettings.maxSurge:
        type: string
        absence: default
        defaults:
          - {value: "1", verified: false, source: "AKS release notes, which announced the rise for 1.27"}
          - {value: 10%, since: "1.28", source: &upgrades "AKS API model, AgentPoolUpgradeSettings"}
      upgradeSettings.maxUnavailable: {type: string, absence: default, defaults: [{value: "0", source: *upgrades}]}
      upgradeSettings.drainTimeoutInMinutes: {type: int, absence: default, defaults: [{value: 30, source: *upgrades}]}
      upgradeSettings.nodeSoakDurationInMinutes:
        {type: int, absence: default, defaults: [{value: 0, source: *upgrades}]}
      upgradeSettings.undrainableNodeBehavior: *enum

      enableAutoScaling: *switch
      minCount: &bound {type: int, only_with: {enableAutoScaling: true}}
      maxCount: *bound
      count: {type: int, absence: unknown, only_with: {enableAutoScaling: false}}
      scaleDownMode: {type: word, absence: default, defaults: [{value: Delete, source: *recorded}]}
      scaleSetPriority: {type: word, aliases: {Regular: null}}
      mode: {type: word}
      vmSize: {type: word}
      maxPods: {type: int}
      availabilityZones: {type: set}
      vnetSubnetID: {type: word}
      osType: {type: word}
      osSKU: {type: word, aliases: {CBLMariner: AzureLinux, Mariner: AzureLinux}}
      osDiskSizeGB: {type: int}
      osDiskType:
        type: word
        defaults:  # on other sizes it depends on whether the machine's cache can hold the disk
          - {value: Ephemeral, when: {vmSize: "*ds_v*"}, source: "AKS API model, OSDiskType; Terraform sends Managed"}
      type: *enum
      kubeletDiskType: *enum
      workloadRuntime: *enum
      scaleSetEvictionPolicy: *enum
      tags: *tags

  maintenance:
    removed: {severity: medium, why: "Azure may now upgrade and restart the cluster at any hour."}
    settings:
      timeInWeek: {type: set}
      notAllowedTime: {type: set}
      maintenanceWindow.notAllowedDates: {type: set}
      maintenanceWindow.durationHours: {type: int}
      maintenanceWindow.startTime: {type: string}
      maintenanceWindow.utcOffset: {type: string, aliases: {"+00:00": null, "-00:00": null}}
      maintenanceWindow.schedule.daily.intervalDays: {type: int}
      maintenanceWindow.schedule.weekly.intervalWeeks: {type: int}
      maintenanceWindow.schedule.weekly.dayOfWeek: {type: word}
      maintenanceWindow.schedule.absoluteMonthly.intervalMonths: {type: int}
      maintenanceWindow.schedule.absoluteMonthly.dayOfMonth: {type: int}
      maintenanceWindow.schedule.relativeMonthly.intervalMonths: {type: int}
      maintenanceWindow.schedule.relativeMonthly.weekIndex: {type: word}
      maintenanceWindow.schedule.relativeMonthly.dayOfWeek: {type: word}

  trusted-access:
    settings:
      sourceResourceId: {type: word}
      roles:
        type: words
        rules:
          - weakens: gains
            severity: medium
            why: Another Azure resource can use the Kubernetes API, past the cluster's network restrictions.

  identity-binding:
    settings:
      managedIdentity.resourceId:
        type: word
        rules: [{weakens: set, severity: medium, why: "Workloads in the cluster can act as another Azure identity."}]

  # Only compared with code. What is logged is judged once, over all of them, under `diagnostics`.
  diagnostic-setting:
    settings:
      logs: {type: words}  # reduced to the categories and groups that are enabled
      metrics: {type: words, history: true}
      workspaceId: {type: word}
      storageAccountId: {type: word}
      eventHubAuthorizationRuleId: {type: word}
      eventHubName: {type: word}
      marketplacePartnerId: {type: word}
      logAnalyticsDestinationType: {type: word, aliases: {AzureDiagnostics: null}}

  diagnostics:
    settings:
      logs:  # kube-audit brings kube-audit-admin with it, so that losing the latter is losing both
        type: set
        defaults: [{value: [], source: "AKS documentation of monitoring: no diagnostic setting is made"}]
        rules:
          - weakens: loses
            values: [kube-audit-admin]
            severity: high
            why: Audit events are no longer kept, so nobody can find out who did what.
          - weakens: loses
            values: [kube-audit]
            severity: medium
            why: Reads, also of Secrets, are no longer audited.
          - {weakens: loses, severity: medium, why: "A control-plane log is no longer kept."}
      destinations: {type: set, history: true}
