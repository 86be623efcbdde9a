"""The reads that are made of EKS, EC2 and their logs. No other operation of theirs can be sent."""

from dataclasses import dataclass
from typing import NamedTuple

from schemas.errors import SourceError


class NotOffered(SourceError):
    """AWS itself says that the region does not have the operation."""


class NoAccessEntries(SourceError):
    """AWS itself says that the cluster's authentication mode has none."""


@dataclass(frozen=True)
class Operation:
    key: str  # of the reply's content
    has: tuple[str, ...] = ()  # what the content has, or each item of it; nothing for a list of names
    listing: bool = False
    cluster: str | None = "clusterName"  # the parameter that names the cluster
    service: str = "eks"


OPERATIONS = {
    "ListClusters": Operation("clusters", listing=True, cluster=None),
    "DescribeCluster": Operation("cluster", ("arn", "createdAt", "status"), cluster="name"),
    "DescribeClusterVersions": Operation("clusterVersions", ("clusterVersion",), listing=True, cluster=None),
    "ListNodegroups": Operation("nodegroups", listing=True),
    "DescribeNodegroup": Operation("nodegroup", ("nodegroupName",)),
    "ListAddons": Operation("addons", listing=True),
    "DescribeAddon": Operation("addon", ("addonName",)),
    "ListAccessEntries": Operation("accessEntries", listing=True),
    "DescribeAccessEntry": Operation("accessEntry", ("principalArn",)),
    "ListAssociatedAccessPolicies": Operation("associatedAccessPolicies", ("policyArn", "accessScope"), listing=True),
    "ListIdentityProviderConfigs": Operation("identityProviderConfigs", ("type", "name"), listing=True),
    "DescribeIdentityProviderConfig": Operation("identityProviderConfig", ("oidc",)),
    "ListPodIdentityAssociations": Operation("associations", ("associationId",), listing=True),
    "DescribePodIdentityAssociation": Operation("association", ("namespace", "serviceAccount")),
    "ListFargateProfiles": Operation("fargateProfileNames", listing=True),
    "DescribeFargateProfile": Operation("fargateProfile", ("fargateProfileName",)),
    "ListCapabilities": Operation("capabilities", ("capabilityName",), listing=True),
    "DescribeCapability": Operation("capability", ("capabilityName",)),
    "ListCertificateAuthorities": Operation("certificateAuthorities", ("id",), listing=True),
    "DescribeCertificateAuthority": Operation("certificateAuthority", ("id",)),
    "ListUpdates": Operation("updateIds", listing=True, cluster="name"),
    "DescribeUpdate": Operation("update", ("id", "status", "createdAt"), cluster="name"),
    "DescribeLaunchTemplateVersions": Operation(
        "LaunchTemplateVersions", ("LaunchTemplateData",), listing=True, cluster=None, service="ec2"
    ),
}


class LogOperation(NamedTuple):
    service: str
    events: str  # the keys of a page
    token: str


# Made only where the config's `audit` asks for them, and one page at a time.
LOG_OPERATIONS = {
    "FilterLogEvents": LogOperation("logs", "events", "nextToken"),
    "LookupEvents": LogOperation("cloudtrail", "Events", "NextToken"),
}
