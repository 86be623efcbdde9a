"""Server defaults, sets and amounts of the kinds that are always recorded."""

import re
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from recorder.compare.objects.meaning.shapes import Traits, quantity
from schemas.loose import mapping
from schemas.records import Json

Network = IPv4Network | IPv6Network
_LEADING_ZEROS = re.compile(r"\b0+(?=[0-9])")
SELECTOR = Traits(sets=("matchExpressions", "matchExpressions.*.values"))
_RULE = Traits({"scope": "*"}, ("apiGroups", "apiVersions", "operations", "resources", "resourceNames"))
_MATCH = (
    Traits({"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}})
    | SELECTOR.under("namespaceSelector", "objectSelector")
    | Traits(sets=("rules", "resourceRules", "excludeResourceRules"))
    | _RULE.under("rules.*", "resourceRules.*", "excludeResourceRules.*")
)
WEBHOOK = _MATCH | Traits(
    {"failurePolicy": "Fail", "timeoutSeconds": 10, "reinvocationPolicy": "Never", "clientConfig.service.port": 443},
    ("matchConditions",),
)
# An object keeps the defaults of the version that it was written in.
BETA_WEBHOOK_DEFAULTS: dict[str, Json] = {
    "failurePolicy": "Ignore",
    "matchPolicy": "Exact",
    "timeoutSeconds": 30,
    "sideEffects": "Unknown",
    "admissionReviewVersions": ["v1beta1"],
}
RENAMED = {"spec.limited.assuredConcurrencyShares": "spec.limited.nominalConcurrencyShares"}


def _derived_limits(limit: Json) -> Json:
    """For containers, the default limit falls back to the maximum, and the default request to that or the minimum."""
    if not isinstance(limit, dict) or limit.get("type") != "Container":
        return limit
    most, default, least, request = (mapping(limit.get(key)) for key in ("max", "default", "min", "defaultRequest"))
    return limit | {"default": most | default, "defaultRequest": least | most | default | request}


def _cidr(value: Json) -> Json:
    return str(network(value) or value) if isinstance(value, str) else value


@lru_cache(maxsize=1024)
def network(text: str) -> Network | None:
    """Kubernetes takes `010.0.0.0/8` as `10.0.0.0/8`, where Python refuses it."""
    try:
        return ip_network(_LEADING_ZEROS.sub("", text), strict=False)
    except ValueError:
        return None


_PEER = SELECTOR.under("podSelector", "namespaceSelector") | Traits(
    sets=("ipBlock.except",), rewrites={"ipBlock.cidr": _cidr, "ipBlock.except.*": _cidr}
)
_POLICY = _MATCH.under("spec.matchConstraints") | Traits(
    {"spec.failurePolicy": "Fail"}, ("spec.matchConditions", "spec.validations", "spec.auditAnnotations")
)
_POLICY_BINDING = (
    _MATCH.under("spec.matchResources")
    | SELECTOR.under("spec.paramRef.selector")
    | Traits({"spec.paramRef.parameterNotFoundAction": "Deny"}, ("spec.validationActions",))
)
_BINDING = Traits({"roleRef.apiGroup": "rbac.authorization.k8s.io"})
_AUTOUPDATE = Traits({'metadata.annotations."rbac.authorization.kubernetes.io/autoupdate"': "true"})
_FLOW_RULE = Traits({"clusterScope": False}, ("verbs", "apiGroups", "resources", "namespaces", "nonResourceURLs"))
_LIMITS = ("max", "min", "default", "defaultRequest", "maxLimitRequestRatio")

TRAITS = {
    "Role": _AUTOUPDATE,
    "ClusterRole": _AUTOUPDATE
    | Traits(sets=("aggregationRule.clusterRoleSelectors",))
    | SELECTOR.under("aggregationRule.clusterRoleSelectors.*"),
    "RoleBinding": _BINDING | _AUTOUPDATE,
    "ClusterRoleBinding": _BINDING | _AUTOUPDATE,
    "MutatingWebhookConfiguration": WEBHOOK.under("webhooks.*"),
    "ValidatingWebhookConfiguration": WEBHOOK.under("webhooks.*"),
    "MutatingAdmissionPolicy": _POLICY,
    "ValidatingAdmissionPolicy": _POLICY,
    "MutatingAdmissionPolicyBinding": _POLICY_BINDING,
    "ValidatingAdmissionPolicyBinding": _POLICY_BINDING,
    "NetworkPolicy": Traits({"spec.podSelector": {}}, ("spec.policyTypes", "spec.ingress", "spec.egress"))
    | SELECTOR.under("spec.podSelector")
    | Traits({"ports.*.protocol": "TCP"}, ("ports", "from", "to")).under("spec.ingress.*", "spec.egress.*")
    | _PEER.under("spec.ingress.*.from.*", "spec.egress.*.to.*"),
    "Namespace": Traits({"spec.finalizers": ["kubernetes"]}, ("spec.finalizers",)),
    "ResourceQuota": Traits(sets=("spec.scopes",), rewrites={"spec.hard.*": quantity})
    | SELECTOR.under("spec.scopeSelector"),
    "LimitRange": Traits(
        rewrites={"spec.limits.*": _derived_limits} | {f"spec.limits.*.{key}.*": quantity for key in _LIMITS},
        sets=("spec.limits",),
    ),
    "APIService": Traits({"spec.service.port": 443, "spec.insecureSkipTLSVerify": False}),
    "FlowSchema": Traits({"spec.matchingPrecedence": 1000}, ("spec.rules",))
    | Traits(sets=("subjects", "resourceRules", "nonResourceRules")).under("spec.rules.*")
    | _FLOW_RULE.under("spec.rules.*.resourceRules.*", "spec.rules.*.nonResourceRules.*"),
    "PriorityLevelConfiguration": Traits(
        {
            "limited.nominalConcurrencyShares": 30,
            "limited.lendablePercent": 0,
            "limited.limitResponse.queuing.queues": 64,
            "limited.limitResponse.queuing.handSize": 8,
            "limited.limitResponse.queuing.queueLengthLimit": 50,
            "exempt.nominalConcurrencyShares": 0,
            "exempt.lendablePercent": 0,
        }
    ).under("spec"),
    "PriorityClass": Traits({"preemptionPolicy": "PreemptLowerPriority", "globalDefault": False, "value": 0}),
    "StorageClass": Traits(
        {
            "reclaimPolicy": "Delete",
            "volumeBindingMode": "Immediate",
            "allowVolumeExpansion": False,
            'metadata.annotations."storageclass.kubernetes.io/is-default-class"': "false",
        },
        (
            "allowedTopologies",
            "allowedTopologies.*.matchLabelExpressions",
            "allowedTopologies.*.matchLabelExpressions.*.values",
        ),
    ),
    "RuntimeClass": Traits(
        {"scheduling.tolerations.*.operator": "Equal"}, ("scheduling.tolerations",), {"overhead.podFixed.*": quantity}
    ),
    "ConfigMap": Traits({"immutable": False}, ("data.mapRoles", "data.mapUsers", "data.mapAccounts"))
    | Traits(sets=("groups",)).under("data.mapRoles.*", "data.mapUsers.*"),
}
