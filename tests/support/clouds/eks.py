"""A stateful stand-in for EKS, with the little of EC2 and STS that goes with it.

with Eks() as eks:
    cluster = eks.add("shop")                    # see eks_replies.Cluster
    world = Managed(folder, **eks.block("shop", folder))
    cluster.body["deletionProtection"] = False
    cluster.update_addon("coredns", configurationValues=None)
    eks.denied.add("eks:ListAddons")
"""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

from tests.support.clouds.eks_replies import REGION, Cluster, components
from tests.support.clouds.server import CloudServer, Response

ACCOUNT = "111122223333"  # the dummy profile's own; any other is reached through a role
EC2_BURST, EC2_PER_SECOND = 100, 20  # as documented for reads; EKS publishes no limit
XML = {"Content-Type": "text/xml"}
# By path: the cluster's attribute, then the operation and key of the list and of an item, then what the list shows.
_PARTS = {
    "node-groups": ("nodegroups", "ListNodegroups nodegroups DescribeNodegroup nodegroup", ""),
    "addons": ("addons", "ListAddons addons DescribeAddon addon", ""),
    "access-entries": ("access_entries", "ListAccessEntries accessEntries DescribeAccessEntry accessEntry", ""),
    "fargate-profiles": (
        "fargate",
        "ListFargateProfiles fargateProfileNames DescribeFargateProfile fargateProfile",
        "",
    ),
    "pod-identity-associations": (
        "pod_identities",
        "ListPodIdentityAssociations associations DescribePodIdentityAssociation association",
        "clusterName namespace serviceAccount associationArn associationId",
    ),
    "capabilities": (
        "capabilities",
        "ListCapabilities capabilities DescribeCapability capability",
        "capabilityName arn type status",
    ),
    "certificate-authorities": (
        "authorities",
        "ListCertificateAuthorities certificateAuthorities DescribeCertificateAuthority certificateAuthority",
        "id createdBy signingStatus",
    ),
}
_EC2_LISTS = {"BlockDeviceMappings", "NetworkInterfaces", "SecurityGroupIds", "TagSpecifications", "Tags", "Groups"}


def error(status, code, message="It went wrong.", **headers):
    return Response({"message": message}, status, {"x-amzn-ErrorType": code, **headers})


def xml_error(status, code, service="ec2"):
    inner = f"<Error><Code>{code}</Code><Message>It went wrong.</Message></Error>"
    form = "<Response><Errors>{}</Errors></Response>" if service == "ec2" else "<ErrorResponse>{}</ErrorResponse>"
    return Response(form.format(inner).encode(), status, XML)


NOT_FOUND = error(404, "ResourceNotFoundException", "No such resource.")
THROTTLED = error(429, "ThrottlingException", "Rate exceeded")
WRONG_MODE = error(
    400,
    "InvalidRequestException",
    "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.",
)
NOT_OFFERED = error(403, "AccessDeniedException", "Unable to determine service/operation name to be authorized")


class Eks(CloudServer):
    def __init__(self, latency=0):
        super().__init__(latency)
        self.reset()

    def reset(self):
        self.heal()
        self.requests.clear()
        self.clusters, self.page_size, self.throttled = {}, 100, 0
        self.calls = []  # the permission that each request needed
        self.denied, self.expired = set(), set()  # permissions, and access keys
        self.role_lifetime = timedelta(hours=1)
        self.published = {}  # by version: what is laid over its entry in DescribeClusterVersions, or None for none
        self._buckets.clear()

    def add(self, name, account=ACCOUNT):
        self.clusters[name] = Cluster(name, account).furnish()
        return self.clusters[name]

    def block(self, name, folder=None):
        account = self.clusters[name].account
        role = {} if account == ACCOUNT else {"role_arn": f"arn:aws:iam::{account}:role/cprec"}
        return {"eks": {"name": name, "region": REGION, "profile": "dummy", "endpoint": self.url, **role}}

    def answer(self, request):
        signed = re.search(r"Credential=([^/]+)/\d+/([^/]+)/(\w+)/", request.headers.get("Authorization", ""))
        if not signed:
            return error(403, "MissingAuthenticationTokenException")
        key, region, service = signed.groups()
        account = key[4:16] if key.startswith("ROLE") else ACCOUNT
        mine = {name: each for name, each in self.clusters.items() if (each.account, REGION) == (account, region)}
        form = dict(parse_qsl(request.body.decode())) if service != "eks" else {}
        operation, reply = self._eks(request, mine) if service == "eks" else (form["Action"], None)
        self.calls.append(permission := f"{service}:{operation}")
        if service == "eks":
            if key in self.expired:
                return error(403, "ExpiredTokenException", "The security token included in the request is expired")
            refusal = f"User: arn:aws:sts::{account}:assumed-role/cprec/{uuid.uuid4()} is not authorized"
            return error(403, "AccessDeniedException", refusal) if permission in self.denied else reply
        if key in self.expired:
            return xml_error(403, "ExpiredToken" if service == "sts" else "RequestExpired", service)
        if permission in self.denied:
            return xml_error(403, "AccessDenied" if service == "sts" else "UnauthorizedOperation", service)
        return self._assume(form) if service == "sts" else self._template(form, account, mine)

    def _eks(self, request, clusters):
        """The operation, and its reply."""
        match [request.method, *map(unquote, request.path.strip("/").split("/"))]:
            case ["GET", "clusters"]:
                return "ListClusters", self._page(request, "clusters", clusters)
            case ["GET", "cluster-versions"]:
                return "DescribeClusterVersions", self._page(request, "clusterVersions", self._versions(request))
            case [method, "clusters", name, *rest]:
                operation, reply = self._within(request, clusters.get(name) or Cluster(name, ACCOUNT), [method, *rest])
                return operation, reply if name in clusters else NOT_FOUND
        return "Unknown", NOT_OFFERED

    def _within(self, request, cluster, route):
        scope = {key: value for key, value in request.query.items() if key.endswith("Name")}
        updates = {name: update for name, (of, update) in cluster.updates.items() if of == scope}
        mode = cluster.body.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
        match route:
            case ["GET"]:
                return "DescribeCluster", Response({"cluster": cluster.body})
            case ["GET", "access-entries", *_] if mode == "CONFIG_MAP":
                return "ListAccessEntries", WRONG_MODE
            case ["GET", path] if path in _PARTS:
                attribute, names, shown = _PARTS[path]
                items = getattr(cluster, attribute)
                summaries = [{key: item[key] for key in shown.split()} for item in items.values()]
                return names.split()[0], self._page(request, names.split()[1], summaries if shown else items)
            case ["GET", path, name] if path in _PARTS:
                attribute, names, _ = _PARTS[path]
                return names.split()[2], _item(names.split()[3], getattr(cluster, attribute).get(name))
            case ["GET", "access-entries", principal, "access-policies"]:
                page = self._page(request, "associatedAccessPolicies", cluster.access_policies.get(principal, []))
                return "ListAssociatedAccessPolicies", page if principal in cluster.access_entries else NOT_FOUND
            case ["GET", "identity-provider-configs"]:
                listed = [{"type": "oidc", "name": name} for name in cluster.identity_providers]
                return "ListIdentityProviderConfigs", self._page(request, "identityProviderConfigs", listed)
            case ["POST", "identity-provider-configs", "describe"]:
                found = cluster.identity_providers.get(json.loads(request.body)["identityProviderConfig"]["name"])
                return "DescribeIdentityProviderConfig", _item("identityProviderConfig", found and {"oidc": found})
            case ["GET", "updates"]:
                return "ListUpdates", self._page(request, "updateIds", sorted(updates))
            case ["GET", "updates", name]:
                return "DescribeUpdate", _item("update", updates.get(name))
        return "Unknown", NOT_OFFERED

    def _page(self, request, key, items):
        start = int(request.query.get("nextToken", 0))
        end = start + min(self.page_size, int(request.query.get("maxResults", 100)))
        return Response({key: list(items)[start:end], "nextToken": str(end) if end < len(items) else None})

    def _versions(self, request):
        version = request.query["clusterVersions"]
        entry = {
            "clusterVersion": version,
            "clusterType": "eks",
            "versionStatus": "STANDARD_SUPPORT",
            "endOfStandardSupportDate": 1.9e9,
            "controlPlaneComponentConfig": components(),
            "controlPlaneScalingTiers": [{"tierName": "standard"}, {"tierName": "tier-xl"}],
        }
        special = self.published.get(version, {})
        return [] if special is None else [entry | special]

    def _assume(self, form):
        credentials = {
            "AccessKeyId": f"ROLE{form['RoleArn'].split(':')[4]}{uuid.uuid4().hex[:8]}",
            "SecretAccessKey": "role-secret-hunter2",
            "SessionToken": "role-session-hunter2",
            "Expiration": (datetime.now(UTC) + self.role_lifetime).isoformat(),
        }
        inner = "".join(f"<{key}>{value}</{key}>" for key, value in credentials.items())
        result = f"<AssumeRoleResult><Credentials>{inner}</Credentials></AssumeRoleResult>"
        return Response(f"<AssumeRoleResponse>{result}</AssumeRoleResponse>".encode(), headers=XML)

    def _template(self, form, account, clusters):
        if not self.takes_token(account, EC2_BURST, EC2_PER_SECOND):
            return xml_error(503, "RequestLimitExceeded")
        identifier, number = form["LaunchTemplateId"], form["LaunchTemplateVersion.1"]
        templates = {key: value for each in clusters.values() for key, value in each.launch_templates.items()}
        if number not in templates.get(identifier, {}):
            return xml_error(400, f"InvalidLaunchTemplateId.{'Version' if identifier in templates else ''}NotFound")
        item = {
            "LaunchTemplateId": identifier,
            "VersionNumber": number if number.isdecimal() else len(templates[identifier]),  # for $Latest
            "CreateTime": "2025-01-01T00:00:00.000Z",
            "LaunchTemplateData": templates[identifier][number],
        }
        inner, root = _ec2({"LaunchTemplateVersionSet": [item]}), "DescribeLaunchTemplateVersionsResponse"
        return Response(f"<{root}>{inner}</{root}>".encode(), headers=XML)


def _item(key, found):
    return Response({key: found}) if found else NOT_FOUND


def _ec2(value):
    if isinstance(value, dict):
        names = {key: key[0].lower() + (key[1:-1] + "Set" if key in _EC2_LISTS else key[1:]) for key in value}
        return "".join(f"<{names[key]}>{_ec2(item)}</{names[key]}>" for key, item in value.items())
    if isinstance(value, list):
        return "".join(f"<item>{_ec2(item)}</item>" for item in value)
    return str(value).lower() if isinstance(value, bool) else escape(str(value))
