"""A ClusterConfig as the aws provider's resources, so that one mapping serves both."""

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import replace

from collectors.iac.eksctl_keys import Keys, strings, word
from collectors.kubeadm.fields import Field
from collectors.terraform.clouds.eks_draft import Draft, Given
from collectors.terraform.resource import Resource
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

_LOGS = ("api", "audit", "authenticator", "controllerManager", "scheduler")
_EFFECTS = {"NoSchedule": "NO_SCHEDULE", "NoExecute": "NO_EXECUTE", "PreferNoSchedule": "PREFER_NO_SCHEDULE"}
_ANY_VERSION = ("", "auto", "default", "latest")


def resources(top: Keys, address: str) -> list[Resource]:
    cluster = Draft("aws_eks_cluster", address, top.field.where, _cluster(top))
    children = [*_node_groups(top), *_addons(top), *_access(top), *_identity_providers(top), *_fargate(top)]
    children += _pod_identities(top, "iam.podIdentityAssociations")
    for child in children:
        child.given["cluster_name"] = Given(None, reference=address)
    return [draft.resource("eksctl", {}) for draft in (cluster, *children)]


def _draft(kind: str, keys: Keys, given: dict[str, Given]) -> Draft:
    return Draft(kind, keys.field.name, keys.field.where, given)


def _cluster(top: Keys) -> dict[str, Given]:
    remote = "remote_network_config.0.remote_{}_networks.0.cidrs"
    return {
        "name": top.required("metadata.name"),
        "region": top.text("metadata.region"),
        "version": top.read("metadata.version", _version),
        "role_arn": top.text("iam.serviceRoleARN"),
        "enabled_cluster_log_types": top.read("cloudWatch.clusterLogging.enableTypes", _logs),
        "vpc_config.0.endpoint_public_access": top.switch("vpc.clusterEndpoints.publicAccess"),
        "vpc_config.0.endpoint_private_access": top.switch("vpc.clusterEndpoints.privateAccess"),
        "vpc_config.0.public_access_cidrs": top.read("vpc.publicAccessCIDRs", _networks),
        "vpc_config.0.subnet_ids": top.texts("vpc.controlPlaneSubnetIDs"),
        "encryption_config.0.provider.0.key_arn": top.text("secretsEncryption.keyARN"),
        "access_config.0.authentication_mode": top.word(
            "accessConfig.authenticationMode", "CONFIG_MAP", "API_AND_CONFIG_MAP", "API"
        ),
        "compute_config.0.enabled": top.switch("autoModeConfig.enabled"),
        "compute_config.0.node_pools": top.texts("autoModeConfig.nodePools"),
        "compute_config.0.node_role_arn": top.text("autoModeConfig.nodeRoleARN"),
        "upgrade_policy.0.support_type": top.word("upgradePolicy.supportType", "STANDARD", "EXTENDED"),
        "deletion_protection": top.switch("deletionProtection"),
        "zonal_shift_config.0.enabled": top.switch("zonalShiftConfig.enabled"),
        "control_plane_scaling_config.0.tier": top.text("controlPlaneScalingConfig.tier"),
        "kubernetes_network_config.0.ip_family": top.word("kubernetesNetworkConfig.ipFamily", "ipv4", "ipv6"),
        "kubernetes_network_config.0.service_ipv4_cidr": top.text("kubernetesNetworkConfig.serviceIPv4CIDR"),
        remote.format("node"): top.read("remoteNetworkConfig.remoteNodeNetworks", _remote_networks),
        remote.format("pod"): top.read("remoteNetworkConfig.remotePodNetworks", _remote_networks),
        **_private(top),
    }


def _private(top: Keys) -> dict[str, Given]:
    private = top.switch("privateCluster.enabled")
    if private.value is not True:
        return {}
    return {
        "vpc_config.0.endpoint_public_access": Given(False, None, private.place),
        "vpc_config.0.endpoint_private_access": Given(True, None, private.place),
    }


def _node_groups(top: Keys) -> Iterator[Draft]:
    for group in top.each("managedNodeGroups"):
        several = group.texts("instanceTypes")
        one = group.read("instanceType", lambda found: [found.text()] if found.text() else None)
        spot = group.switch("spot")
        given = {
            "node_group_name": group.required("name"),
            "scaling_config.0.min_size": group.number("minSize"),
            "scaling_config.0.max_size": group.number("maxSize"),
            "instance_types": one if one.value and not several.value else several,
            "capacity_type": replace(spot, value={True: "SPOT", False: "ON_DEMAND"}.get(spot.value, spot.value)),
            "release_version": group.text("releaseVersion"),
            "labels": group.strings("labels"),
            "taint": group.read("taints", lambda found: list(map(_taint, found.entries()))),
            "update_config.0.max_unavailable": group.number("updateConfig.maxUnavailable"),
            "update_config.0.max_unavailable_percentage": group.number("updateConfig.maxUnavailablePercentage"),
            "node_repair_config.0.enabled": group.switch("nodeRepairConfig.enabled"),
            "launch_template.0.id": group.text("launchTemplate.id"),
            "launch_template.0.version": group.text("launchTemplate.version"),
        }
        if (options := _metadata_options(group)) and not given["launch_template.0.id"].value:
            template = _draft("aws_launch_template", group, options)
            given["launch_template.0.id"] = Given(None, reference=template.address)
            given["launch_template.0.version"] = Given("$Latest")
            yield template
        yield _draft("aws_eks_node_group", group, given)


def _metadata_options(group: Keys) -> dict[str, Given]:
    """Of the launch template that eksctl makes. No key is named, since its value is not the setting's."""
    old, pods = group.switch("disableIMDSv1"), group.switch("disablePodIMDS")
    options = {}
    if pods.value is not None:
        hops = {True: 1, False: 2}.get(pods.value, UNKNOWN)
        options["metadata_options.0.http_put_response_hop_limit"] = Given(hops, None, pods.place)
    decides = pods if pods.value and old.value is not True else old
    if decides.value is not None:
        tokens = {True: "required", False: "optional"}.get(decides.value, UNKNOWN)
        options["metadata_options.0.http_tokens"] = Given(tokens, None, decides.place)
    return options


def _addons(top: Keys) -> Iterator[Draft]:
    for addon in top.each("addons"):
        name = addon.required("name")
        given = {
            "addon_name": replace(name, value=name.value.lower()),
            "addon_version": addon.read("version", _addon_version),
            "configuration_values": addon.read(
                "configurationValues", lambda found: UNKNOWN if top.templated else _values_text(found)
            ),
            "service_account_role_arn": addon.text("serviceAccountRoleARN"),
            "resolve_conflicts_on_update": addon.word("resolveConflicts", "OVERWRITE", "PRESERVE", "NONE"),
        }
        yield _draft("aws_eks_addon", addon, given)
        yield from _pod_identities(addon, "podIdentityAssociations")


def _access(top: Keys) -> Iterator[Draft]:
    for entry in top.each("accessConfig.accessEntries"):
        principal = {"principal_arn": entry.required("principalARN")}
        given = {
            "kubernetes_groups": entry.texts("kubernetesGroups"),
            "user_name": entry.text("kubernetesUsername"),
            "type": entry.text("type"),
        }
        yield _draft("aws_eks_access_entry", entry, principal | given)
        for policy in entry.each("accessPolicies"):
            given = {
                "policy_arn": policy.required("policyARN"),
                "access_scope.0.type": policy.word("accessScope.type", "cluster", "namespace"),
                "access_scope.0.namespaces": policy.texts("accessScope.namespaces"),
            }
            yield _draft("aws_eks_access_policy_association", policy, principal | given)


def _identity_providers(top: Keys) -> Iterator[Draft]:
    for provider in top.each("identityProviders"):
        provider.word("type", "oidc")
        given = {
            "oidc.0.identity_provider_config_name": provider.required("name"),
            "oidc.0.issuer_url": provider.text("issuerURL"),
            "oidc.0.client_id": provider.text("clientID"),
            "oidc.0.required_claims": provider.strings("requiredClaims"),
            "oidc.0.username_claim": provider.text("usernameClaim"),
            "oidc.0.username_prefix": provider.text("usernamePrefix"),
            "oidc.0.groups_claim": provider.text("groupsClaim"),
            "oidc.0.groups_prefix": provider.text("groupsPrefix"),
        }
        yield _draft("aws_eks_identity_provider_config", provider, given)


def _pod_identities(above: Keys, path: str) -> Iterator[Draft]:
    for association in above.each(path):
        given = {
            "namespace": association.required("namespace"),
            "service_account": association.required("serviceAccountName"),
            "role_arn": association.text("roleARN"),
            "target_role_arn": association.text("targetRoleARN"),
            "disable_session_tags": association.switch("disableSessionTags"),
        }
        yield _draft("aws_eks_pod_identity_association", association, given)


def _fargate(top: Keys) -> Iterator[Draft]:
    for profile in top.each("fargateProfiles"):
        given = {
            "fargate_profile_name": profile.required("name"),
            "pod_execution_role_arn": profile.text("podExecutionRoleARN"),
            "subnet_ids": profile.texts("subnets"),
            "selector": profile.read("selectors", lambda found: list(map(_selector, found.entries()))),
        }
        yield _draft("aws_eks_fargate_profile", profile, given)


def _version(found: Field) -> str | None:
    if found.text() in _ANY_VERSION:
        return None
    if not re.fullmatch(r"[0-9]+\.[0-9]{2,}", found.text()):  # without quotes, 1.30 is the number 1.3
        raise found.error('must be a version in quotes, such as "1.30".')
    return found.text()


def _addon_version(found: Field) -> str | None:
    return None if found.text() in _ANY_VERSION else "v" + found.text().removeprefix("v")


def _values_text(found: Field) -> str | None:
    if isinstance(found.value, dict | list):
        raise found.error("must be a text that holds JSON or YAML. Put `|` after its colon.")
    return found.text() or None


def _logs(found: Field) -> list[str]:
    types = [word(entry, *_LOGS, "all", "*") for entry in found.entries()]
    return list(_LOGS) if {"all", "*"} & set(types) else types


def _networks(found: Field) -> list[str]:
    for entry in found.entries():
        try:
            ipaddress.ip_network(entry.text().strip(), strict=False)
        except ValueError:
            raise entry.error("must be an address range, such as 203.0.113.0/24.") from None
    return [entry.text() for entry in found.entries()]


def _remote_networks(found: Field) -> list[str]:
    return [network for entry in found.entries() for network in _networks(entry.at("cidrs"))]


def _taint(found: Field) -> Json:
    effect = _EFFECTS[word(found.at("effect"), *_EFFECTS)]
    return {"key": found.at("key").text(), "value": found.at("value").text(), "effect": effect}


def _selector(found: Field) -> Json:
    return {"namespace": found.at("namespace").text(), "labels": strings(found.at("labels"))}
