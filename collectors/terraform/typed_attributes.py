"""The Kubernetes provider's typed resources, as tables of their attributes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

Form = Literal["text", "number", "flag", "texts", "map", "port", "pem", "one", "many", "inline"]


class Attribute(NamedTuple):
    form: Form
    # Of a block: `one` is an object, `many` a list, and `inline` only wraps.
    inside: "Mapping[str, Attribute]" = MappingProxyType({})
    name: str = ""  # in the API, if not the same in camel case
    keeps_zero: bool = False  # whether 0 or false was sent, and is not just how the provider stores "unset"
    computed: bool = False  # if it is unknown in a plan, that is for the server to fill in


class Typed(NamedTuple):
    api_version: str
    kind: str
    attributes: Mapping[str, Attribute]


_TEXT, _NUMBER, _FLAG = Attribute("text"), Attribute("number"), Attribute("flag")
_TEXTS, _MAP, _PEM = Attribute("texts"), Attribute("map"), Attribute("pem")
_REQUIRED_NUMBER = Attribute("number", keeps_zero=True)


def _one(**inside: Attribute) -> Attribute:
    return Attribute("one", inside)


def _many(api_name: str = "", /, **inside: Attribute) -> Attribute:
    return Attribute("many", inside, api_name)


def _texts(names: str) -> dict[str, Attribute]:
    return dict.fromkeys(names.split(), _TEXTS)


METADATA = _one(name=_TEXT, namespace=_TEXT, labels=_MAP, annotations=_MAP)
# Attributes that say nothing about the object.
BOOKKEEPING = frozenset(
    {"id", "timeouts", "wait_for_default_service_account", "generate_name", "generation", "resource_version", "uid"}
    | {"self_link"}
)

_SELECTOR = _one(match_labels=_MAP, match_expressions=_many(key=_TEXT, operator=_TEXT, values=_TEXTS))
_RULES = _many("rules", **_texts("api_groups resources resource_names verbs"))
_CLUSTER_ROLE = {
    "rule": _many("rules", **_RULES.inside, non_resource_urls=Attribute("texts", name="nonResourceURLs")),
    "aggregation_rule": _one(cluster_role_selectors=_many(**_SELECTOR.inside)),
}
_BINDING = {
    "role_ref": _one(api_group=_TEXT, kind=_TEXT, name=_TEXT),
    "subject": _many("subjects", api_group=Attribute("text", computed=True), kind=_TEXT, name=_TEXT, namespace=_TEXT),
}

_OPERATIONS = {**_texts("api_groups api_versions operations resources"), "scope": _TEXT}
_WEBHOOK = {
    **dict.fromkeys(("name", "failure_policy", "match_policy", "side_effects"), _TEXT),
    "admission_review_versions": _TEXTS,
    "timeout_seconds": _NUMBER,
    "client_config": _one(
        ca_bundle=_PEM, url=_TEXT, service=_one(name=_TEXT, namespace=_TEXT, path=_TEXT, port=_NUMBER)
    ),
    "namespace_selector": _SELECTOR,
    "object_selector": _SELECTOR,
    "rule": _many("rules", **_OPERATIONS),
}
_VALIDATING = {"webhook": _many("webhooks", **_WEBHOOK)}
_MUTATING = {"webhook": _many("webhooks", **_WEBHOOK, reinvocation_policy=_TEXT)}
_NAMED_RULES = _many(**_OPERATIONS, resource_names=_TEXTS)
_ADMISSION_POLICY = _one(
    failure_policy=_TEXT,
    audit_annotations=_many(key=_TEXT, value_expression=_TEXT),
    match_conditions=_many(name=_TEXT, expression=_TEXT),
    match_constraints=_one(
        match_policy=_TEXT,
        resource_rules=_NAMED_RULES,
        exclude_resource_rules=_NAMED_RULES,
        namespace_selector=_SELECTOR,
        object_selector=_one(label_selector=Attribute("inline", _SELECTOR.inside)),
    ),
    param_kind=_one(api_version=_TEXT, kind=_TEXT),
    validations=_many(expression=_TEXT, message=_TEXT, message_expression=_TEXT, reason=_TEXT),
    variables=_many(name=_TEXT, expression=_TEXT),
)

_PORTS = _many(port=Attribute("port"), end_port=_NUMBER, protocol=_TEXT)
_PEERS = _many(ip_block=_one(cidr=_TEXT, **_texts("except")), namespace_selector=_SELECTOR, pod_selector=_SELECTOR)
_NETWORK_POLICY = _one(
    pod_selector=_SELECTOR,
    policy_types=_TEXTS,
    ingress=_many(ports=_PORTS, **{"from": _PEERS}),
    egress=_many(ports=_PORTS, to=_PEERS),
)

_QUOTA = _one(
    hard=_MAP,
    scopes=_TEXTS,
    scope_selector=_one(match_expression=_many("matchExpressions", operator=_TEXT, scope_name=_TEXT, values=_TEXTS)),
)
_LIMITS = _many(
    "limits",
    type=_TEXT,
    default_request=Attribute("map", computed=True),
    **dict.fromkeys(("default", "max", "min", "max_limit_request_ratio"), _MAP),
)
_API_SERVICE = _one(
    ca_bundle=_PEM,
    group=_TEXT,
    version=_TEXT,
    group_priority_minimum=_REQUIRED_NUMBER,
    version_priority=_REQUIRED_NUMBER,
    insecure_skip_tls_verify=Attribute("flag", name="insecureSkipTLSVerify"),
    service=_one(name=_TEXT, namespace=_TEXT, port=_NUMBER),
)
_PRIORITY_CLASS = {"value": _REQUIRED_NUMBER, "description": _TEXT, "global_default": _FLAG, "preemption_policy": _TEXT}
_STORAGE_CLASS = {
    "storage_provisioner": Attribute("text", name="provisioner"),
    "parameters": _MAP,
    "reclaim_policy": _TEXT,
    "volume_binding_mode": _TEXT,
    "allow_volume_expansion": Attribute("flag", keeps_zero=True),
    "mount_options": _TEXTS,
    "allowed_topologies": _many(match_label_expressions=_many(key=_TEXT, values=_TEXTS)),
}

_RBAC, _ADMISSION = "rbac.authorization.k8s.io/v1", "admissionregistration.k8s.io/v1"
_BY_NAME = {
    "api_service": Typed("apiregistration.k8s.io/v1", "APIService", {"spec": _API_SERVICE}),
    "cluster_role": Typed(_RBAC, "ClusterRole", _CLUSTER_ROLE),
    "cluster_role_binding": Typed(_RBAC, "ClusterRoleBinding", _BINDING),
    "config_map": Typed("v1", "ConfigMap", {"data": _MAP, "binary_data": _MAP, "immutable": _FLAG}),
    "limit_range": Typed("v1", "LimitRange", {"spec": _one(limit=_LIMITS)}),
    "mutating_webhook_configuration": Typed(_ADMISSION, "MutatingWebhookConfiguration", _MUTATING),
    "namespace": Typed("v1", "Namespace", {}),
    "network_policy": Typed("networking.k8s.io/v1", "NetworkPolicy", {"spec": _NETWORK_POLICY}),
    "priority_class": Typed("scheduling.k8s.io/v1", "PriorityClass", _PRIORITY_CLASS),
    "resource_quota": Typed("v1", "ResourceQuota", {"spec": _QUOTA}),
    "role": Typed(_RBAC, "Role", {"rule": _RULES}),
    "role_binding": Typed(_RBAC, "RoleBinding", _BINDING),
    "runtime_class": Typed("node.k8s.io/v1", "RuntimeClass", {"handler": _TEXT}),
    "storage_class": Typed("storage.k8s.io/v1", "StorageClass", _STORAGE_CLASS),
    "validating_admission_policy": Typed(_ADMISSION, "ValidatingAdmissionPolicy", {"spec": _ADMISSION_POLICY}),
    "validating_webhook_configuration": Typed(_ADMISSION, "ValidatingWebhookConfiguration", _VALIDATING),
}
TYPED = {
    f"kubernetes_{name}{suffix}": typed._replace(attributes={"metadata": METADATA, **typed.attributes})
    for name, typed in _BY_NAME.items()
    for suffix in ("", "_v1")
}
MANIFEST = "kubernetes_manifest"
PATCHES = frozenset(
    f"kubernetes_{name}"
    for name in ("labels", "annotations", "config_map_v1_data", "secret_v1_data", "env", "node_taint")
)
