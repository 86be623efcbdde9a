"""The attributes of the aws provider's resources, and the EKS setting that each one is."""

from collections.abc import Callable

from collectors.terraform.clouds import eks_values as values
from collectors.terraform.clouds.eks_values import or_none
from collectors.terraform.clouds.rows import NO_OPINION, Mapped, Row, filled, strings
from collectors.terraform.resource import Resource
from schemas.records import Json


def _in_state(value: Json) -> Callable[[Resource], Json]:
    """Code that leaves it out keeps what the cloud has. A state without it says that the cloud had none."""
    return lambda resource: value if resource.form == "terraform-state" else NO_OPINION


def _computed(setting: str, attribute: str) -> Row:
    return Row(setting, attribute, read=filled)


def _optional(setting: str, attribute: str) -> Row:
    return Row(setting, attribute, omitted=None, read=or_none)


# Of provider releases after 6.46, and known from their documentation only.
NEWER = (
    _computed("resourcesVpcConfig.controlPlaneEgressMode", "vpc_config.0.control_plane_egress_mode"),
    _computed("kubeApiServerConfig.eventTtl", "kube_api_server_config.0.event_ttl"),
    _computed(
        "kubeApiServerConfig.serviceNodePortRange.minPort",
        "kube_api_server_config.0.service_node_port_range.0.min_port",
    ),
    _computed(
        "kubeApiServerConfig.serviceNodePortRange.maxPort",
        "kube_api_server_config.0.service_node_port_range.0.max_port",
    ),
    _computed(
        "kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.type",
        "kube_scheduler_config.0.node_resources_fit.0.scoring_strategy.0.type",
    ),
    _computed(
        "kubeControllerManagerConfig.horizontalPodAutoscalerControllerConfig.horizontalPodAutoscalerSyncPeriod",
        "kube_controller_manager_config.0.horizontal_pod_autoscaler_controller_config.0"
        ".horizontal_pod_autoscaler_sync_period",
    ),
    _computed(
        "kubeControllerManagerConfig.podGcControllerConfig.terminatedPodGcThreshold",
        "kube_controller_manager_config.0.pod_gc_controller_config.0.terminated_pod_gc_threshold",
    ),
)

# `bootstrap_cluster_creator_admin_permissions` is missing on purpose: EKS does not say afterwards what it was.
CLUSTER = Mapped(
    "aws_eks_cluster",
    "cluster",
    (
        Row("version", "version", read=values.version),
        _computed("roleArn", "role_arn"),
        Row("resourcesVpcConfig.endpointPublicAccess", "vpc_config.0.endpoint_public_access", omitted=True),
        Row("resourcesVpcConfig.endpointPrivateAccess", "vpc_config.0.endpoint_private_access", omitted=False),
        _computed("resourcesVpcConfig.publicAccessCidrs", "vpc_config.0.public_access_cidrs"),
        Row("resourcesVpcConfig.securityGroupIds", "vpc_config.0.security_group_ids", omitted=[]),
        _computed("resourcesVpcConfig.subnetIds", "vpc_config.0.subnet_ids"),
        Row("logging.clusterLogging", "enabled_cluster_log_types", omitted=[]),
        _optional("encryptionConfig.provider.keyArn", "encryption_config.0.provider.0.key_arn"),
        _computed("accessConfig.authenticationMode", "access_config.0.authentication_mode"),
        Row("deletionProtection", "deletion_protection"),
        _computed("upgradePolicy.supportType", "upgrade_policy.0.support_type"),
        Row("computeConfig.enabled", "compute_config.0.enabled", omitted=_in_state(False)),
        Row("computeConfig.nodePools", "compute_config.0.node_pools", omitted=[], without_block=_in_state([])),
        _computed("computeConfig.nodeRoleArn", "compute_config.0.node_role_arn"),
        Row("storageConfig.blockStorage.enabled", "storage_config.0.block_storage.0.enabled"),
        Row(
            "kubernetesNetworkConfig.elasticLoadBalancing.enabled",
            "kubernetes_network_config.0.elastic_load_balancing.0.enabled",
        ),
        _computed("kubernetesNetworkConfig.ipFamily", "kubernetes_network_config.0.ip_family"),
        _computed("kubernetesNetworkConfig.serviceIpv4Cidr", "kubernetes_network_config.0.service_ipv4_cidr"),
        Row(
            "remoteNetworkConfig.remoteNodeNetworks", "remote_network_config.0.remote_node_networks.0.cidrs", omitted=[]
        ),
        Row("remoteNetworkConfig.remotePodNetworks", "remote_network_config.0.remote_pod_networks.0.cidrs", omitted=[]),
        Row("zonalShiftConfig.enabled", "zonal_shift_config.0.enabled", omitted=False),
        _computed("controlPlaneScalingConfig.tier", "control_plane_scaling_config.0.tier"),
        *NEWER,
    ),
)
NODE_GROUP = Mapped(
    "aws_eks_node_group",
    "nodegroup",
    (
        Row("version", "version", read=values.version),
        _computed("releaseVersion", "release_version"),
        _computed("amiType", "ami_type"),
        _computed("capacityType", "capacity_type"),
        _computed("instanceTypes", "instance_types"),
        _computed("diskSize", "disk_size"),
        _computed("nodeRole", "node_role_arn"),
        _computed("subnets", "subnet_ids"),
        Row("scalingConfig.minSize", "scaling_config.0.min_size"),
        Row("scalingConfig.maxSize", "scaling_config.0.max_size"),
        Row("labels", "labels", omitted={}, read=strings),
        Row("taints", "taint", omitted=[], read=values.taints),
        _optional("remoteAccess.ec2SshKey", "remote_access.0.ec2_ssh_key"),
        Row("remoteAccess.sourceSecurityGroups", "remote_access.0.source_security_group_ids", omitted=[]),
        _computed("launchTemplate.id", "launch_template.0.id"),
        Row("launchTemplate.version", "launch_template.0.version", read=values.template_version),
        _computed("updateConfig.maxUnavailable", "update_config.0.max_unavailable"),
        _computed("updateConfig.maxUnavailablePercentage", "update_config.0.max_unavailable_percentage"),
        _computed("updateConfig.updateStrategy", "update_config.0.update_strategy"),
        Row("nodeRepairConfig.enabled", "node_repair_config.0.enabled", omitted=False, without_block=_in_state(False)),
    ),
)
LAUNCH_TEMPLATE = Mapped(
    "aws_launch_template",
    "launch-template",
    (
        _computed("MetadataOptions.HttpTokens", "metadata_options.0.http_tokens"),
        _computed("MetadataOptions.HttpPutResponseHopLimit", "metadata_options.0.http_put_response_hop_limit"),
        _computed("MetadataOptions.HttpEndpoint", "metadata_options.0.http_endpoint"),
        _computed("MetadataOptions.InstanceMetadataTags", "metadata_options.0.instance_metadata_tags"),
        _optional("KeyName", "key_name"),
    ),
)
ADDON = Mapped(
    "aws_eks_addon",
    "addon",
    (
        _computed("addonVersion", "addon_version"),
        # Its `read` is added where the key for fingerprints is at hand.
        Row("configurationValues", "configuration_values", write=values.configuration_text),
        _optional("serviceAccountRoleArn", "service_account_role_arn"),
    ),
)
ACCESS_ENTRY = Mapped(
    "aws_eks_access_entry",
    "access-entry",
    (
        Row("kubernetesGroups", "kubernetes_groups", omitted=_in_state([])),
        _computed("username", "user_name"),
        Row("type", "type", omitted="STANDARD", read=filled),
    ),
)
ACCESS_POLICY = Mapped(
    "aws_eks_access_policy_association",
    "access-policy",
    (
        Row("policyArn", "policy_arn"),
        Row("accessScope.type", "access_scope.0.type"),
        Row("accessScope.namespaces", "access_scope.0.namespaces", omitted=[]),
    ),
)
IDENTITY_PROVIDER = Mapped(
    "aws_eks_identity_provider_config",
    "identity-provider",
    (
        Row("oidc.issuerUrl", "oidc.0.issuer_url"),
        Row("oidc.clientId", "oidc.0.client_id"),
        Row("oidc.requiredClaims", "oidc.0.required_claims", omitted={}, read=strings),
        _optional("oidc.usernameClaim", "oidc.0.username_claim"),
        _optional("oidc.usernamePrefix", "oidc.0.username_prefix"),
        _optional("oidc.groupsClaim", "oidc.0.groups_claim"),
        _optional("oidc.groupsPrefix", "oidc.0.groups_prefix"),
    ),
)
POD_IDENTITY = Mapped(
    "aws_eks_pod_identity_association",
    "pod-identity",
    (
        Row("roleArn", "role_arn"),
        _optional("targetRoleArn", "target_role_arn"),
        Row("disableSessionTags", "disable_session_tags"),
    ),
)
FARGATE = Mapped(
    "aws_eks_fargate_profile",
    "fargate",
    (
        Row("podExecutionRoleArn", "pod_execution_role_arn"),
        _computed("subnets", "subnet_ids"),
        Row("selectors", "selector", read=values.selectors),
    ),
)
