"""Who can get in, and as whom: access entries and their policies, identity providers, Pod Identity and authorities."""

import re

from collectors.clouds.eks.operations import NoAccessEntries
from collectors.clouds.eks.replies import by_name, existing, hashed, observed, quiet, without
from collectors.clouds.visit import Visit, not_tried
from collectors.deadline import Deadline
from schemas import times
from schemas.config import Eks
from schemas.loose import at
from schemas.records import Json, Observation, Reading

ENTRIES, POLICIES, PROVIDERS = "eks:access-entries", "eks:access-policies", "eks:identity-providers"
POD_IDENTITIES, AUTHORITIES = "eks:pod-identities", "eks:certificate-authorities"
_BY_CONFIG_MAP = "the cluster has no access entries: in CONFIG_MAP mode the aws-auth ConfigMap says who may log in."
# IAM keeps this path for roles that only the service can assume.
OWN_ROLE = re.compile(r"arn:[^:]+:iam::\d+:role/aws-service-role/eks[\w-]*\.amazonaws\.com/[^/]+")
_NODE_TYPES = ("EC2", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX", "HYPERPOD_LINUX")


def read_entries(visit: Visit[Eks], deadline: Deadline) -> Reading:
    if at(visit.cluster, "accessConfig", "authenticationMode") == "CONFIG_MAP":
        return Reading(ENTRIES, "off", _BY_CONFIG_MAP)
    try:
        principals = visit.cloud.call("ListAccessEntries", deadline)
    except NoAccessEntries:  # the description of a cluster from before access entries has no mode
        return Reading(ENTRIES, "off", _BY_CONFIG_MAP)

    def read(principal: str) -> Observation:
        body = visit.cloud.call("DescribeAccessEntry", deadline, principalArn=principal)
        # EKS chooses the name and groups of a node's entry.
        provided = body.get("type") in _NODE_TYPES or bool(OWN_ROLE.fullmatch(principal))
        return observed(visit, "access-entry", principal, body, provided=provided)

    return Reading(ENTRIES, "ok", observations=tuple(existing(read, principals)))


def read_policies(visit: Visit[Eks], deadline: Deadline) -> Reading:
    entries = visit.reading(ENTRIES)
    if entries.outcome != "ok":
        return Reading(POLICIES, "off", entries.detail) if entries.outcome == "off" else not_tried(POLICIES, ENTRIES)

    def read(principal: str) -> list[Observation]:
        listed = visit.cloud.call("ListAssociatedAccessPolicies", deadline, principalArn=principal)
        names = (f"{principal}/{body['policyArn'].rpartition('/')[2]}" for body in listed)
        provided = bool(OWN_ROLE.fullmatch(principal))
        return [
            observed(visit, "access-policy", name, body, provided=provided)
            for name, body in zip(names, listed, strict=True)
        ]

    found = existing(read, by_name(entries, "access-entry"))
    return Reading(POLICIES, "ok", observations=tuple(item for some in found for item in some))


def read_providers(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(listed: Json) -> Observation:
        body = visit.cloud.call("DescribeIdentityProviderConfig", deadline, type=listed["type"], name=listed["name"])
        tree = body | {"oidc": quiet(body["oidc"]), "status": body["oidc"].get("status")}
        return observed(visit, "identity-provider", listed["name"], tree)

    found = existing(read, visit.cloud.call("ListIdentityProviderConfigs", deadline))
    return Reading(PROVIDERS, "ok", observations=tuple(found))


def read_pod_identities(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(listed: Json) -> Observation:
        body = visit.cloud.call("DescribePodIdentityAssociation", deadline, associationId=listed["associationId"])
        if body.get("externalId"):
            body["externalId"] = visit.secrets.of_text(body["externalId"])
        return observed(visit, "pod-identity", f"{body['namespace']}/{body['serviceAccount']}", body)

    found = existing(read, visit.cloud.call("ListPodIdentityAssociations", deadline))
    return Reading(POD_IDENTITIES, "ok", observations=tuple(found))


def read_authorities(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(listed: Json) -> Observation:
        body = visit.cloud.call("DescribeCertificateAuthority", deadline, certificateAuthorityId=listed["id"])
        tree = without(hashed(body), "activatedAt", "distributionStatus", "rollbackAvailable", "scheduledEvents")
        validity = {key: times.iso(int(when * 1000)) for key, when in (body.get("validity") or {}).items() if when}
        tree |= {"validity": validity or None, "status": body.get("distributionStatus")}
        return observed(visit, "certificate-authority", listed["id"], tree)

    found = existing(read, visit.cloud.call("ListCertificateAuthorities", deadline))
    return Reading(AUTHORITIES, "ok", observations=tuple(found))
