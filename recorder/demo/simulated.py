"""A managed cluster for the demo. Its replies are made up, in the shape of EKS's own."""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy

from collectors.replay import Take
from schemas.records import Json

NAME, REGION = "shop", "eu-west-1"
_ACCOUNT = "111122223333"
_CREATED = 1_750_000_000
_ADMIN = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
_CONTRACTOR = f"arn:aws:iam::{_ACCOUNT}:role/contractor"
_EMPTY = (
    *("ListNodegroups", "ListAccessEntries", "ListIdentityProviderConfigs", "ListPodIdentityAssociations"),
    *("ListFargateProfiles", "ListCapabilities", "ListCertificateAuthorities", "ListUpdates", "ListUpdates coredns"),
    "DescribeClusterVersions 1.33",
)
CODE = f"""module "eks" {{
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.0"

  name                         = "{NAME}"
  kubernetes_version           = "1.33"
  enabled_log_types            = ["api", "audit"]
  endpoint_public_access       = true
  endpoint_public_access_cidrs = ["198.51.100.0/24"]

  addons = {{
    coredns = {{ configuration_values = jsonencode({{ replicaCount = 4 }}) }}
  }}
}}
"""


def takes(beside: Sequence[Take]) -> Iterator[Take]:
    """One for each of the real cluster's, at its time and under its tag."""
    replies = _healthy()
    for real in beside:
        if real.tag == "upgrading":
            _update(replies, "LoggingUpdate", real.at)
            replies["DescribeCluster"]["logging"] = {"clusterLogging": [{"types": ["api", "audit"], "enabled": False}]}
            _update(replies, "AddonUpdate", real.at, "coredns")
            replies["DescribeAddon coredns"] = _coredns("v1.12.2-eksbuild.4")
        if real.tag == "upgraded":
            replies["ListAccessEntries"] = [_CONTRACTOR]
            replies[f"DescribeAccessEntry {_CONTRACTOR}"] = {"principalArn": _CONTRACTOR, "type": "STANDARD"}
            grant = {"policyArn": _ADMIN, "accessScope": {"type": "cluster", "namespaces": []}}
            replies[f"ListAssociatedAccessPolicies {_CONTRACTOR}"] = [grant]
        yield Take(real.tag, real.at, by_call=deepcopy(replies))


def _healthy() -> dict[str, Json]:
    cluster = {
        "name": NAME,
        "arn": f"arn:aws:eks:{REGION}:{_ACCOUNT}:cluster/{NAME}",
        "createdAt": _CREATED,
        "status": "ACTIVE",
        "version": "1.33",
        "platformVersion": "eks.12",
        "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"},
        "kubernetesNetworkConfig": {"ipFamily": "ipv4"},
        "logging": {"clusterLogging": [{"types": ["api", "audit"], "enabled": True}]},
        "resourcesVpcConfig": {
            "endpointPublicAccess": True,
            "endpointPrivateAccess": True,
            "publicAccessCidrs": ["198.51.100.0/24"],
        },
    }
    coredns = _coredns("v1.12.1-eksbuild.2") | {"configurationValues": json.dumps({"replicaCount": 4})}
    return {key: [] for key in _EMPTY} | {
        "DescribeCluster": cluster,
        "ListAddons": ["coredns"],
        "DescribeAddon coredns": coredns,
    }


def _coredns(version: str) -> dict[str, Json]:
    return {"addonName": "coredns", "addonVersion": version, "status": "ACTIVE"}


def _update(replies: dict[str, Json], kind: str, at: int, *addon: str) -> None:
    name = kind.lower()
    replies[" ".join(["ListUpdates", *addon])] = [name]
    update = {"id": name, "type": kind, "status": "Successful", "createdAt": at / 1000 - 1, "params": []}
    replies[" ".join(["DescribeUpdate", name, *addon])] = update
