"""The inputs and defaults of terraform-aws-modules/eks. Inputs go by their names in version 21."""

from collectors.terraform.clouds.eks_rows import CLUSTER as _CLUSTER
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

MAJORS = (19, 20, 21)
TYPED = 21  # which renamed inputs, and gave them types that fill in each key's default

EARLIER_NAMES = {
    "kubernetes_version": "cluster_version",
    "create_security_group": "create_cluster_security_group",
    **{
        name: f"cluster_{name}"
        for name in (
            "name",
            "enabled_log_types",
            "compute_config",
            "upgrade_policy",
            "remote_network_config",
            "zonal_shift_config",
            "additional_security_group_ids",
            "security_group_id",
            "endpoint_private_access",
            "endpoint_public_access",
            "endpoint_public_access_cidrs",
            "ip_family",
            "service_ipv4_cidr",
            "encryption_config",
            "addons",
            "identity_providers",
        )
    },
}
# Inputs that give the version away: the first and the last major that have them.
SIGNS = {
    **dict.fromkeys(EARLIER_NAMES, (TYPED, 99)),
    **dict.fromkeys(EARLIER_NAMES.values(), (0, TYPED - 1)),
    **dict.fromkeys(("access_entries", "authentication_mode", "enable_cluster_creator_admin_permissions"), (20, 99)),
    **dict.fromkeys(("manage_aws_auth_configmap", "aws_auth_roles", "aws_auth_users"), (0, 19)),
    **dict.fromkeys(("subnets", "node_groups", "worker_groups", "map_roles"), (0, 17)),
}


def _always(value: Json) -> tuple[Json, ...]:
    return (value,) * len(MAJORS)


def _metadata(hops: int) -> dict[str, Json]:
    return {"http_endpoint": "enabled", "http_tokens": "required", "http_put_response_hop_limit": hops}


# One value for each of MAJORS. The keys of an entry in a map of inputs are under `*`.
DEFAULTS: dict[str, tuple[Json, ...]] = {
    "enabled_log_types": _always(["audit", "api", "authenticator"]),
    "endpoint_private_access": _always(True),
    "endpoint_public_access": _always(False),
    "endpoint_public_access_cidrs": _always(["0.0.0.0/0"]),
    "authentication_mode": (None, "API_AND_CONFIG_MAP", "API_AND_CONFIG_MAP"),
    "ip_family": (None, None, "ipv4"),
    "encryption_config": _always({"resources": ["secrets"]}),
    "compute_config.enabled": (None, None, False),
    "create_kms_key": _always(True),
    "create_iam_role": _always(True),
    "create_security_group": _always(True),
    "addons.*.resolve_conflicts": _always("OVERWRITE"),
    "addons.*.resolve_conflicts_on_update": _always("OVERWRITE"),
    "identity_providers.*.issuer_url": (UNKNOWN, UNKNOWN, None),  # the cluster's own issuer
    "fargate_profiles.*.create_iam_role": _always(True),
    **{
        f"eks_managed_node_groups.*.{key}": values
        for key, values in {
            "use_name_prefix": _always(True),
            "min_size": _always(1),
            "max_size": _always(3),
            "ami_type": (None, None, "AL2023_x86_64_STANDARD"),
            "use_latest_ami_release_version": (False, False, True),
            "capacity_type": (None, None, "ON_DEMAND"),
            "update_config": _always({"max_unavailable_percentage": 33}),
            "create_iam_role": _always(True),
            "create_launch_template": _always(True),
            "use_custom_launch_template": _always(True),
            "update_launch_template_default_version": _always(True),
            "node_repair_config.enabled": (None, None, True),
            "metadata_options": (_metadata(2), _metadata(2), _metadata(1)),
            **{f"metadata_options.{key}": (None, None, value) for key, value in _metadata(1).items()},
        }.items()
    },
}
# Before version 21, these hold what all entries of a map share.
SHARED = {"eks_managed_node_groups": "eks_managed_node_group_defaults", "fargate_profiles": "fargate_profile_defaults"}


def _alike(*attributes: str) -> dict[str, str]:
    return {attribute: attribute.replace(".0.", ".") for attribute in attributes}


def _within(block: str, *keys: str) -> dict[str, str]:
    return {f"{block}.0.{key}": key for key in keys}


# The attributes that are given an input unchanged.
CLUSTER = {
    "version": "kubernetes_version",
    "enabled_cluster_log_types": "enabled_log_types",
    "vpc_config.0.public_access_cidrs": "endpoint_public_access_cidrs",
    **_within("vpc_config", "endpoint_private_access", "endpoint_public_access", "control_plane_egress_mode"),
    **_within("access_config", "authentication_mode"),
    **_within("kubernetes_network_config", "ip_family", "service_ipv4_cidr"),
    **_alike(
        "name",
        "region",
        "deletion_protection",
        "compute_config.0.enabled",
        "compute_config.0.node_pools",
        "upgrade_policy.0.support_type",
        "zonal_shift_config.0.enabled",
        "control_plane_scaling_config.0.tier",
        "remote_network_config.0.remote_node_networks.0.cidrs",
        "remote_network_config.0.remote_pod_networks.0.cidrs",
        *(row.attribute for row in _CLUSTER.rows if row.attribute.startswith("kube_")),
    ),
}
NODE_GROUP = {
    **_within("scaling_config", "min_size", "max_size"),
    **_alike(
        "capacity_type",
        "labels",
        "remote_access.0.ec2_ssh_key",
        "remote_access.0.source_security_group_ids",
        "update_config.0.max_unavailable",
        "update_config.0.max_unavailable_percentage",
        "update_config.0.update_strategy",
        "node_repair_config.0.enabled",
    ),
}
LAUNCH_TEMPLATE = {
    "update_default_version": "update_launch_template_default_version",
    **_alike("key_name", *(f"metadata_options.0.{key}" for key in (*_metadata(1), "instance_metadata_tags"))),
}
ADDON = _alike("addon_version", "configuration_values", "service_account_role_arn")
ACCESS_ENTRY = _alike("principal_arn", "kubernetes_groups", "user_name", "type")
ACCESS_POLICY = _alike("policy_arn", "access_scope.0.type", "access_scope.0.namespaces")
IDENTITY_PROVIDER = _within(
    "oidc",
    "issuer_url",
    "client_id",
    "required_claims",
    "username_claim",
    "username_prefix",
    "groups_claim",
    "groups_prefix",
)
# Each is an attribute of the cluster.
OUTPUTS = {
    "cluster_name": "name",
    "cluster_arn": "arn",
    "cluster_version": "version",
    "cluster_endpoint": "endpoint",
}
