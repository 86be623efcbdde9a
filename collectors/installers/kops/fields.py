"""The flag behind each field, from the struct tags in kOps' componentconfig.go.

A bare field's flag is its name in lower case with dashes. Fields are spelled as in v1alpha2.
"""

import re
from functools import cache

from collectors.installers.opinions import API, KUBELET, MANAGER, SCHEDULER

SECTIONS = {API: "kubeAPIServer", MANAGER: "kubeControllerManager", SCHEDULER: "kubeScheduler", KUBELET: "kubelet"}
_ALL = "logLevel=v logFormat=logging-format featureGates"
_CONTROLLERS = f"""{_ALL} master enableProfiling=profiling tlsCertFile tlsPrivateKeyFile authenticationKubeconfig
    authorizationKubeconfig authorizationAlwaysAllowPaths leaderElection.leaderElect
    leaderElection.leaderElectLeaseDuration leaderElection.leaderElectRenewDeadlineDuration=leader-elect-renew-deadline
    leaderElection.leaderElectResourceLock leaderElection.leaderElectResourceName
    leaderElection.leaderElectResourceNamespace leaderElection.leaderElectRetryPeriod"""
_FIELDS = {
    API: f"""{_ALL} cloudProvider securePort advertiseAddress bindAddress enableBootstrapTokenAuth
        enableAggregatorRouting admissionControl enableAdmissionPlugins disableAdmissionPlugins
        admissionControlConfigFile serviceClusterIPRange serviceNodePortRange etcdServers etcdServersOverrides
        clientCAFile tlsCipherSuites tlsMinVersion tokenAuthFile apiServerCount=apiserver-count runtimeConfig
        kubeletCertificateAuthority anonymousAuth kubeletPreferredAddressTypes storageBackend oidcUsernameClaim
        oidcUsernamePrefix oidcGroupsClaim oidcGroupsPrefix oidcIssuerURL oidcClientID oidcRequiredClaim oidcCAFile
        auditLogFormat auditLogPath auditLogMaxAge=audit-log-maxage auditLogMaxBackups=audit-log-maxbackup
        auditLogMaxSize=audit-log-maxsize auditPolicyFile auditWebhookBatchBufferSize auditWebhookBatchMaxSize
        auditWebhookBatchMaxWait auditWebhookBatchThrottleBurst auditWebhookBatchThrottleEnable
        auditWebhookBatchThrottleQps auditWebhookConfigFile auditWebhookInitialBackoff auditWebhookMode
        authenticationTokenWebhookConfigFile authenticationTokenWebhookCacheTtl authorizationMode
        authorizationWebhookConfigFile authorizationWebhookCacheAuthorizedTtl authorizationWebhookCacheUnauthorizedTtl
        encryptionProviderConfig requestheaderUsernameHeaders requestheaderGroupHeaders
        requestheaderExtraHeaderPrefixes=requestheader-extra-headers-prefix requestheaderAllowedNames
        maxRequestsInflight maxMutatingRequestsInflight http2MaxStreamsPerConnection requestTimeout minRequestTimeout
        serviceAccountKeyFile serviceAccountSigningKeyFile serviceAccountIssuer
        serviceAccountJWKSURI=service-account-jwks-uri apiAudiences eventTTL enableProfiling=profiling
        corsAllowedOrigins defaultNotReadyTolerationSeconds defaultUnreachableTolerationSeconds""",
    MANAGER: f"""{_CONTROLLERS} cloudProvider clusterName clusterCIDR allocateNodeCIDRs=allocate-node-cidrs
        nodeCIDRMaskSize configureCloudRoutes controllers cidrAllocatorType attachDetachReconcileSyncPeriod
        disableAttachDetachReconcileSync terminatedPodGCThreshold nodeMonitorPeriod nodeMonitorGracePeriod
        useServiceAccountCredentials horizontalPodAutoscalerSyncPeriod horizontalPodAutoscalerDownscaleDelay
        horizontalPodAutoscalerDownscaleStabilization horizontalPodAutoscalerUpscaleDelay
        horizontalPodAutoscalerInitialReadinessDelay horizontalPodAutoscalerCpuInitializationPeriod
        horizontalPodAutoscalerTolerance tlsCipherSuites tlsMinVersion minResyncPeriod kubeAPIQPS=kube-api-qps
        kubeAPIBurst concurrentDeploymentSyncs concurrentEndpointSyncs concurrentNamespaceSyncs
        concurrentReplicasetSyncs concurrentServiceSyncs concurrentResourceQuotaSyncs
        concurrentServiceaccountTokenSyncs concurrentRcSyncs externalCloudVolumePlugin enableLeaderMigration
        concurrentJobSyncs concurrentHorizontalPodAustoscalerSyncs=concurrent-horizontal-pod-autoscaler-syncs""",
    SCHEDULER: _CONTROLLERS,
    KUBELET: f"""{_ALL} anonymousAuth authorizationMode bootstrapKubeconfig tlsCertFile tlsPrivateKeyFile
        tlsCipherSuites tlsMinVersion kubeconfigPath=kubeconfig podManifestPath podInfraContainerImage
        enableDebuggingHandlers registerNode nodeStatusUpdateFrequency clusterDomain clusterDNS cloudProvider
        kubeletCgroups runtimeCgroups readOnlyPort systemCgroups cgroupRoot hairpinMode maxPods podCIDR resolvConf
        serializeImagePulls imageGCHighThresholdPercent=image-gc-high-threshold
        imageGCLowThresholdPercent=image-gc-low-threshold evictionHard evictionSoft evictionSoftGracePeriod
        evictionPressureTransitionPeriod evictionMaxPodGracePeriod evictionMinimumReclaim
        volumePluginDirectory=volume-plugin-dir kernelMemcgNotification kubeReserved kubeReservedCgroup systemReserved
        systemReservedCgroup enforceNodeAllocatable runtimeRequestTimeout volumeStatsAggPeriod failSwapOn
        allowedUnsafeSysctls streamingConnectionIdleTimeout rootDir authenticationTokenWebhook
        authenticationTokenWebhookCacheTtl cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy registryPullQPS=registry-qps
        registryBurst topologyManagerPolicy rotateCertificates protectKernelDefaults cgroupDriver housekeepingInterval
        eventQPS eventBurst containerLogMaxSize containerLogMaxFiles podPidsLimit=pod-max-pids""",
}
IN_KUBELET_FILE = ("shutdownGracePeriod", "shutdownGracePeriodCriticalPods")
REPEATED = {"oidc-required-claim", "service-account-key-file"}
# kOps takes a zero in these for unset.
ZERO_IS_UNSET = {"v", "secure-port", "max-requests-inflight", "max-mutating-requests-inflight", "event-qps"}
ZERO_IS_UNSET |= {"eviction-max-pod-grace-period", "eviction-pressure-transition-period"}
# Lists and maps that the spec takes as one text, as the flag does.
AS_TEXT = {"authorization-mode", "cluster-dns", "enforce-node-allocatable", "service-cluster-ip-range", "cluster-cidr"}
AS_TEXT |= {"eviction-hard", "eviction-soft", "eviction-soft-grace-period", "eviction-minimum-reclaim"}
# Fields outside the components' sections, under which those are laid. v1alpha3 has moved some.
_SERVICES = (API, "service-cluster-ip-range")
ELSEWHERE = {
    "serviceClusterIPRange": _SERVICES,
    "networking.serviceClusterIPRange": _SERVICES,
    "clusterDNSDomain": (KUBELET, "cluster-domain"),
    "authentication.oidc.issuerURL": (API, "oidc-issuer-url"),
    "authentication.oidc.clientID": (API, "oidc-client-id"),
    "authentication.oidc.usernameClaim": (API, "oidc-username-claim"),
    "authentication.oidc.usernamePrefix": (API, "oidc-username-prefix"),
    "authentication.oidc.groupsClaims": (API, "oidc-groups-claim"),
    "authentication.oidc.groupsPrefix": (API, "oidc-groups-prefix"),
}
# Fields of a section that are about its pod. Any other that is not known may stand for a flag.
OF_THE_POD = {"image", "cpuRequest", "cpuLimit", "memoryRequest", "memoryLimit", "env"}
# What these keys of the spec do to the API server is not worked out.
MOVES = {
    "authentication": "authentication-token-webhook-config-file oidc-required-claim",
    "encryptionConfig": "encryption-provider-config",
    "serviceAccountIssuerDiscovery": "anonymous-auth",
}
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@cache
def flags_of(component: str) -> dict[str, str]:
    """By field."""
    pairs = (word.partition("=") for word in _FIELDS[component].split())
    return {field: flag or _WORD_BREAK.sub("-", field.rpartition(".")[2]).lower() for field, _, flag in pairs}
