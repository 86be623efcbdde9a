"""Which of Kubespray's variables become which settings.

From Kubespray's templates of the kubeadm configuration (v1beta4), the kubelet's configuration and environment, and
etcd's environment, and from the defaults of its roles. Rows are in the templates' order, so a later one wins.
"""

from string import Formatter
from typing import Literal, NamedTuple

from schemas.records import Json


class Row(NamedTuple):
    setting: str
    template: str  # `{name}` is a variable's value
    when: tuple[str, ...] = ()  # each must hold: `name`, `!name`, `name=value`, or several joined by `|`
    # `pairs`: a mapping of flags or fields. `words`: a command line. `changed`: see CHANGED_SINCE.
    form: Literal["value", "pairs", "words", "changed"] = "value"

    @property
    def variables(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.template) if name]

    @property
    def switches(self) -> list[str]:
        return [term.lstrip("!").partition("=")[0] for condition in self.when for term in condition.split("|")]


# Kubespray's releases for earlier versions took these from other variables on control-plane nodes.
CHANGED_SINCE = (1, 32)
VERSION = "kube_version"
PATCHES = "kubeadm_patches"
# Only those that a row needs when its switch is the one variable that is written.
DEFAULTS: dict[str, Json] = {
    "audit_log_path": "/var/log/audit/kube-apiserver-audit.log",
    "audit_policy_file": "{kube_config_dir}/audit-policy/apiserver-audit-policy.yaml",
    "audit_webhook_config_file": "{kube_config_dir}/audit-policy/apiserver-audit-webhook-config.yaml",
    "audit_webhook_mode": "batch",
    "ipv4_stack": True,
    "kube_cert_dir": "{kube_config_dir}/ssl",
    "kube_config_dir": "/etc/kubernetes",
    "kube_network_plugin": "calico",
    "kubelet_fail_swap_on": True,
}
FOLDERS = ("kube_config_dir", "kube_cert_dir")  # which only fill in the paths of other rows
_IPV6 = "ipv6_stack|enable_dual_stack_networks"
_NO_IPV6 = ("!ipv6_stack", "!enable_dual_stack_networks")
_AUDIT, _AUDIT_HOOK, _OIDC = ("kubernetes_audit",), ("kubernetes_audit_webhook",), ("kube_oidc_auth",)
_BATCHES = (*_AUDIT_HOOK, "audit_webhook_mode=batch")
_NO_AUTHORIZATION_FILE = "!kube_apiserver_use_authorization_config_file"
_NODE_RANGES = "!kube_network_plugin=calico|calico_ipam_host_local"
_ETCD_UNIT = ("!etcd_deployment_type=kubeadm", "!etcd_kubeadm_enabled")


def _plain(pairs: dict[str, str], *when: str) -> list[Row]:
    return [Row(setting, f"{{{variable}}}", when) for setting, variable in pairs.items()]


def _switched(setting: str, template: str, switch: str, *more: str) -> list[Row]:
    """A switch that is written as off declares its flag empty."""
    return [Row(setting, template, (switch, *more)), Row(setting, "", (f"!{switch}",))]


def _subnets(setting: str, variable: str, *when: str) -> list[Row]:
    four, six = f"{{{variable}}}", f"{{{variable}_ipv6}}"
    return [
        Row(setting, four, ("ipv4_stack", *_NO_IPV6, *when)),
        Row(setting, f"{four},{six}", ("ipv4_stack", _IPV6, *when)),
        Row(setting, six, ("!ipv4_stack", _IPV6, *when)),
    ]


def _gates(own: str, setting: str = "feature-gates") -> list[Row]:
    return [Row(setting, "{kube_feature_gates}", (f"!{own}",)), Row(setting, f"{{{own}}}")]


def _reserved(scope: str) -> list[Row]:
    return [
        Row(f"{scope}ReservedCgroup", f"{{{scope}_reserved_cgroups}}", (f"{scope}_reserved",)),
        *(
            Row(f"{scope}Reserved.{resource}", f"{{{scope}_{resource.replace('-', '_')}_reserved}}", form="changed")
            for resource in ("cpu", "memory", "ephemeral-storage", "pid")
        ),
    ]


_TLS = _plain({"tls-min-version": "tls_min_version", "tls-cipher-suites": "tls_cipher_suites"})
_API_SERVER = [
    *_plain(
        {
            "secure-port": "kube_apiserver_port",
            "etcd-compaction-interval": "kube_apiserver_etcd_compaction_interval",
            "default-not-ready-toleration-seconds": "kube_apiserver_pod_eviction_not_ready_timeout_seconds",
            "default-unreachable-toleration-seconds": "kube_apiserver_pod_eviction_unreachable_timeout_seconds",
            "anonymous-auth": "kube_api_anonymous_auth",
            "bind-address": "kube_apiserver_bind_address",
            "enable-admission-plugins": "kube_apiserver_enable_admission_plugins",
            "disable-admission-plugins": "kube_apiserver_disable_admission_plugins",
            "apiserver-count": "kube_apiserver_count",
            "service-node-port-range": "kube_apiserver_node_port_range",
            "kubelet-preferred-address-types": "kubelet_preferred_address_types",
            "profiling": "kube_profiling",
            "request-timeout": "kube_apiserver_request_timeout",
            "enable-aggregator-routing": "kube_api_aggregator_routing",
            "storage-backend": "kube_apiserver_storage_backend",
            "runtime-config": "kube_api_runtime_config",
        }
    ),
    *_subnets("service-cluster-ip-range", "kube_service_addresses"),
    Row("authorization-mode", "{authorization_modes}", (_NO_AUTHORIZATION_FILE,)),
    Row(
        "authorization-config",
        "{kube_config_dir}/apiserver-authorization-config-{kube_apiserver_authorization_config_api_version}.yaml",
        ("kube_apiserver_use_authorization_config_file",),
    ),
    Row("service-account-lookup", "true", ("kube_apiserver_service_account_lookup",)),  # never written as false
    *_switched(
        "admission-control-config-file",
        "{kube_config_dir}/admission-controls.yaml",
        "kube_apiserver_admission_control_config_file",
    ),
    *_switched("oidc-issuer-url", "{kube_oidc_url}", *_OIDC, "kube_oidc_client_id"),
    *(
        Row(f"oidc-{name}", f"{{kube_oidc_{name.replace('-', '_')}}}", (*_OIDC, "kube_oidc_url", "kube_oidc_client_id"))
        for name in ("client-id", "ca-file", "username-claim", "groups-claim", "username-prefix", "groups-prefix")
    ),
    *_switched(
        "authentication-token-webhook-config-file",
        "{kube_config_dir}/webhook-token-auth-config.yaml",
        "kube_webhook_token_auth",
    ),
    *_switched(
        "authorization-webhook-config-file",
        "{kube_config_dir}/webhook-authorization-config.yaml",
        "kube_webhook_authorization",
        _NO_AUTHORIZATION_FILE,
    ),
    *_switched("encryption-provider-config", "{kube_cert_dir}/secrets_encryption.yaml", "kube_encrypt_secret_data"),
    Row("audit-policy-file", "{audit_policy_file}", ("kubernetes_audit|kubernetes_audit_webhook",)),
    *_switched("audit-log-path", "{audit_log_path}", *_AUDIT),
    *_plain(
        {
            "audit-log-maxage": "audit_log_maxage",
            "audit-log-maxbackup": "audit_log_maxbackups",
            "audit-log-maxsize": "audit_log_maxsize",
        },
        *_AUDIT,
    ),
    *_switched("audit-webhook-config-file", "{audit_webhook_config_file}", *_AUDIT_HOOK),
    Row("audit-webhook-mode", "{audit_webhook_mode}", _AUDIT_HOOK),
    Row("audit-webhook-batch-max-size", "{audit_webhook_batch_max_size}", _BATCHES),
    Row("audit-webhook-batch-max-wait", "{audit_webhook_batch_max_wait}", _BATCHES),
    Row("", "{kube_kubeadm_apiserver_extra_args}", form="pairs"),
    *_gates("kube_apiserver_feature_gates"),
    *_TLS,
    Row("event-ttl", "{event_ttl_duration}"),
    Row("kubelet-certificate-authority", "{kube_cert_dir}/ca.crt", ("kubelet_rotate_server_certificates",)),
    Row("tracing-config-file", "{kube_config_dir}/tracing/apiserver-tracing.yaml", ("kube_apiserver_tracing",)),
]
_CONTROLLER_MANAGER = [
    *_plain(
        {
            "cluster-name": "cluster_name",
            "node-monitor-grace-period": "kube_controller_node_monitor_grace_period",
            "node-monitor-period": "kube_controller_node_monitor_period",
            "profiling": "kube_profiling",
            "terminated-pod-gc-threshold": "kube_controller_terminated_pod_gc_threshold",
            "bind-address": "kube_controller_manager_bind_address",
            "leader-elect-lease-duration": "kube_controller_manager_leader_elect_lease_duration",
            "leader-elect-renew-deadline": "kube_controller_manager_leader_elect_renew_deadline",
        }
    ),
    *_subnets("cluster-cidr", "kube_pods_subnet", "!kube_network_plugin=kube-ovn"),
    *_subnets("service-cluster-ip-range", "kube_service_addresses"),
    Row("node-cidr-mask-size-ipv4", "{kube_network_node_prefix}", (_NODE_RANGES, "ipv4_stack"), "changed"),
    Row("node-cidr-mask-size-ipv6", "{kube_network_node_prefix_ipv6}", (_NODE_RANGES, _IPV6)),
    *_gates("kube_controller_feature_gates"),
    Row("", "{kube_kubeadm_controller_extra_args}", form="pairs"),
    Row("flex-volume-plugin-dir", "{kubelet_flexvolumes_plugins_dir}"),
    *_TLS,
]
_SCHEDULER = [
    *_plain({"bind-address": "kube_scheduler_bind_address", "profiling": "kube_profiling"}),
    *_gates("kube_scheduler_feature_gates"),
    Row("", "{kube_kubeadm_scheduler_extra_args}", form="pairs"),
    *_TLS,
]
_ETCD = [
    # The members of a second cluster for events have a folder of their own.
    Row("data-dir", "{etcd_data_dir}", ("!etcd_events_cluster_enabled", "!etcd_events_cluster_setup")),
    *_plain(
        {
            "metrics": "etcd_metrics",
            "election-timeout": "etcd_election_timeout",
            "heartbeat-interval": "etcd_heartbeat_interval",
            "auto-compaction-retention": "etcd_compaction_retention",
            "listen-metrics-urls": "etcd_listen_metrics_urls",
            "snapshot-count": "etcd_snapshot_count",
            "quota-backend-bytes": "etcd_quota_backend_bytes",
            "max-request-bytes": "etcd_max_request_bytes",
            "log-level": "etcd_log_level",
        }
    ),
    *_plain({"client-cert-auth": "etcd_secure_client", "peer-client-cert-auth": "etcd_peer_client_auth"}, *_ETCD_UNIT),
    Row("", "{etcd_extra_vars}", form="pairs"),
]
_KUBELET = [
    *_plain(
        {
            "nodeStatusUpdateFrequency": "kubelet_status_update_frequency",
            "failSwapOn": "kubelet_fail_swap_on",
            "failCgroupV1": "kubelet_fail_cgroup_v1",
            "authentication.webhook.enabled": "kubelet_authentication_token_webhook",
            "enforceNodeAllocatable": "kubelet_enforce_node_allocatable",
            "staticPodPath": "kube_manifest_dir",
            "cgroupDriver": "kubelet_cgroup_driver",
            "containerLogMaxFiles": "kubelet_logfiles_max_nr",
            "containerLogMaxSize": "kubelet_logfiles_max_size",
            "containerRuntimeEndpoint": "cri_socket",
            "maxPods": "kubelet_max_pods",
            "podPidsLimit": "kubelet_pod_pids_limit",
            "address": "kubelet_bind_address",
            "readOnlyPort": "kube_read_only_port",
            "healthzPort": "kubelet_healthz_port",
            "healthzBindAddress": "kubelet_healthz_bind_address",
            "clusterDomain": "dns_domain",
            "protectKernelDefaults": "kubelet_protect_kernel_defaults",
            "rotateCertificates": "kubelet_rotate_certificates",
            "serverTLSBootstrap": "kubelet_rotate_server_certificates",
            "resolvConf": "kube_resolv_conf",
        }
    ),
    Row("authorization.mode", "Webhook", ("kubelet_authorization_mode_webhook",)),
    Row("authorization.mode", "AlwaysAllow", ("!kubelet_authorization_mode_webhook",)),
    Row("clusterDNS", "{nodelocaldns_ip}", ("enable_nodelocaldns",)),
    *_reserved("kube"),
    *_reserved("system"),
    Row("evictionHard", "{eviction_hard}", form="changed"),
    Row("", "{kubelet_config_extra_args}", form="pairs"),
    *_gates("kubelet_feature_gates", "featureGates"),
    *_plain(
        {
            "tlsMinVersion": "tls_min_version",
            "tlsCipherSuites": "tls_cipher_suites",
            "eventRecordQPS": "kubelet_event_record_qps",
            "shutdownGracePeriod": "kubelet_shutdown_grace_period",
            "shutdownGracePeriodCriticalPods": "kubelet_shutdown_grace_period_critical_pods",
            "streamingConnectionIdleTimeout": "kubelet_streaming_connection_idle_timeout",
            "imageGCHighThresholdPercent": "kubelet_image_gc_high_threshold",
            "imageGCLowThresholdPercent": "kubelet_image_gc_low_threshold",
            "makeIPTablesUtilChains": "kubelet_make_iptables_util_chains",
            "seccompDefault": "kubelet_seccomp_default",
            "cpuManagerPolicy": "kubelet_cpu_manager_policy",
            "cpuManagerPolicyOptions": "kubelet_cpu_manager_policy_options",
            "topologyManagerPolicy": "kubelet_topology_manager_policy",
            "topologyManagerScope": "kubelet_topology_manager_scope",
            "maxParallelImagePulls": "kubelet_max_parallel_image_pulls",
            "logging.verbosity": "kube_log_level",
        }
    ),
    Row("memorySwap.swapBehavior", "{kubelet_swap_behavior}", ("!kubelet_fail_swap_on",)),
    Row("tracing.endpoint", "{kubelet_tracing_endpoint}", ("kubelet_tracing",)),
    Row("tracing.samplingRatePerMillion", "{kubelet_tracing_sampling_rate_per_million}", ("kubelet_tracing",)),
    Row("", "{kubelet_custom_flags}", form="words"),
]
ROWS = {
    "kube-apiserver": _API_SERVER,
    "kube-controller-manager": _CONTROLLER_MANAGER,
    "kube-scheduler": _SCHEDULER,
    "etcd": _ETCD,
    "kubelet": _KUBELET,
}
USED_BY = {
    component: frozenset((VERSION, *FOLDERS, *(name for row in rows for name in (*row.variables, *row.switches))))
    for component, rows in ROWS.items()
}
MAPPED = frozenset((PATCHES,)).union(*USED_BY.values())
