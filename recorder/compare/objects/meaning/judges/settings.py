"""Changes that one setting's old and new value are enough to judge."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from recorder.compare.objects.meaning.selectors import key_of
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped
from schemas.findings import Severity
from schemas.loose import mapping, mappings, strings
from schemas.records import Json

When = Callable[[Change], object]
CREATED, DELETED = "(created)", "(deleted)"


class Rule(NamedTuple):
    settings: str  # patterns, separated by spaces
    when: When
    weakens: Severity | None
    text: str  # may name {key}, {old}, {new} and {namespace}


def _always(change: Change) -> bool:
    return True


def _removed(change: Change) -> bool:
    return change.new is None


def _grown(change: Change) -> bool:
    had = change.old if isinstance(change.old, list) else []
    return isinstance(change.new, list) and any(item not in had for item in change.new)


def _shrunk(change: Change) -> bool:
    return _grown(change._replace(old=change.new, new=change.old))


def _becomes(*values: Json) -> When:
    return lambda change: change.new in values


def _has(setting: str, *values: Json) -> When:
    return lambda change: change.after and change.sides(setting)[1] in values


def _had(setting: str, *values: Json) -> When:
    return lambda change: change.sides(setting)[0] in values


def _ceiling_gone(change: Change) -> bool:
    old, new = (
        {
            (str(limit.get("type")), field, resource)
            for limit in mappings(limits)
            for field in ("max", "default", "maxLimitRequestRatio")
            for resource in (mapping(limit.get(field)) | mapping(limit.get("max") if field == "default" else None))
        }
        for limits in (change.old, change.new)
    )
    return bool(old - new)


def _has_service(change: Change) -> bool:
    return bool(change.sides("spec.service")[1])


def _takes_own_group(change: Change) -> bool:
    """An API that the server used to serve itself, or one of Kubernetes' oldest groups, now goes to a service."""
    old, new = change.sides("spec.service")
    return bool(new and not old and (change.before or "." not in str(change.sides("spec.group")[1])))


def _leaves_sandbox(change: Change) -> bool:
    old, new = (any(mark in str(side) for mark in ("runsc", "gvisor", "kata")) for side in (change.old, change.new))
    return (old and not new) or (change.new in ("runc", "crun") and change.old not in ("runc", "crun"))


def _gains_host_access(change: Change) -> bool:
    def reach(items: Json) -> set[str]:
        found = set()
        for item in mappings(items):
            context = mapping(item.get("securityContext"))
            found |= {f"privileged {item.get('name')}"} if context.get("privileged") else set()
            found |= {str(mapping(item["hostPath"]).get("path"))} if item.get("hostPath") else set()
            found |= {"ALL", "SYS_ADMIN", "SYS_MODULE"} & set(strings(mapping(context.get("capabilities")).get("add")))
        return found

    return bool(reach(change.new) - reach(change.old))


def _listens_everywhere(change: Change) -> bool:
    return str(change.new).startswith(("0.0.0.0", "[::]", ":")) and change.subject.endswith("/kube-proxy")


_EXEMPT = _has("spec.priorityLevelConfiguration.name", "exempt")
_POD = "*.template.spec"
# By a pattern for the kind's label. The first rule that fits decides.
RULES: dict[str, tuple[Rule, ...]] = {
    "APIService": (
        Rule(f"{CREATED} spec.service.*", _takes_own_group, "critical", "A service now answers for a built-in API."),
        Rule("spec.service.*", _has_service, "high", "Requests for this API now go elsewhere: its {key} is {new}."),
        Rule(
            f"{CREATED} spec.insecureSkipTLSVerify",
            _has("spec.insecureSkipTLSVerify", True),
            "high",
            "The API server does not verify who answers for this API.",
        ),
        Rule(DELETED, _always, None, "This API is no longer served."),
    ),
    "ResourceQuota": (
        Rule(DELETED, _always, "medium", "This quota no longer limits {namespace}."),
        Rule("spec.hard.*", _removed, "medium", "This quota no longer limits {key} in {namespace}."),
        Rule("spec.hard.*", _always, None, "The quota for {key} in {namespace} is now {new}, in place of {old}."),
        Rule("spec.scopes spec.scopeSelector.*", _grown, "medium", "Some pods no longer count against this quota."),
    ),
    "LimitRange": (
        Rule(DELETED, _always, "medium", "These limits no longer apply in {namespace}."),
        Rule("spec.limits", _ceiling_gone, "medium", "A maximum or default limit no longer applies in {namespace}."),
        Rule("spec.limits", _always, None, "New pods and claims in {namespace} get other limits."),
    ),
    "FlowSchema": (
        Rule(f"{CREATED} spec.priorityLevel*", _EXEMPT, "high", "The requests that it matches are never throttled."),
        Rule("spec.rules", lambda c: _EXEMPT(c) and _grown(c), "high", "Other requests are now never throttled."),
        Rule(f"{CREATED} {DELETED} spec.*", _always, None, "It changes which requests wait under load."),
    ),
    "PriorityLevelConfiguration": (
        Rule(f"{CREATED} spec.type", _has("spec.type", "Exempt"), "high", "Its requests are never throttled."),
        Rule(f"{DELETED} spec.*", _always, None, "It changes how the API server shares its capacity under load."),
    ),
    "PriorityClass": (
        Rule(f"{CREATED} globalDefault", _has("globalDefault", True), None, "Pods that name no class get this one."),
        Rule("globalDefault", _always, None, "Pods that name no class no longer get this one."),
        Rule("value preemptionPolicy", _always, None, "It changes which pods are scheduled first, and evicted."),
    ),
    "StorageClass": (
        Rule("parameters.encrypted", lambda c: c.old == "true", "high", "New volumes are no longer encrypted."),
        Rule("reclaimPolicy", _becomes("Delete", None), None, "New volumes are now deleted with their claims."),
    ),
    "RuntimeClass": (
        Rule("handler", _leaves_sandbox, "high", "Its pods now run under {new}, without the isolation of {old}."),
        Rule("handler", _always, None, "Its pods now run under {new}, in place of {old}."),
    ),
    "ConfigMap": (
        Rule(
            "data.*.metricsBindAddress", _listens_everywhere, "medium", "kube-proxy's metrics are open to the network."
        ),
        Rule("data.*.enableProfiling", _becomes(True), "medium", "kube-proxy now serves profiles to whoever asks."),
        Rule("data.*kubeconfig*.clusters", _grown, "high", "kube-proxy now trusts another API server."),
    ),
    "*Policy.kyverno.io": (
        Rule("spec.*failurePolicy", _becomes("Ignore"), "high", "Requests are now admitted when Kyverno fails."),
        Rule("spec.admission", _becomes(False), "high", "The policy no longer checks requests."),
        Rule(
            "spec.validationFailureActionOverrides",
            lambda c: _grown(c) and "audit" in str(c.new).lower(),
            "high",
            "In some namespaces the policy now only reports what it used to deny.",
        ),
    ),
    "*ValidatingPolicy.policies.kyverno.io": (
        Rule(DELETED, _always, "high", "The policy is gone, so requests are admitted without it."),
        Rule(
            "spec.validationActions",
            lambda c: "Deny" in strings(c.old) and "Deny" not in strings(c.new),
            "high",
            "The policy now only reports what it used to deny.",
        ),
    ),
    "PolicyException*.kyverno.io": (
        Rule(f"{CREATED} spec.*", _always, "high", "It exempts what it matches from Kyverno's policies."),
    ),
    "*.constraints.gatekeeper.sh": (
        Rule(DELETED, _had("spec.enforcementAction", None, "deny"), "high", "What it denied is now admitted."),
        Rule(
            "spec.enforcementAction",
            lambda c: c.old in (None, "deny") and c.new not in (None, "deny"),
            "high",
            "The constraint is now set to {new}, and no longer denies.",
        ),
        Rule("spec.match.excludedNamespaces", _grown, "high", "More namespaces are exempt from the constraint."),
        Rule("spec.parameters.exempt*", _grown, "high", "More is exempt from the constraint."),
        Rule(
            "spec.match.namespaces spec.match.kinds",
            lambda c: c.new and (_shrunk(c) or not c.old),
            "high",
            "The constraint can now miss requests that it used to check.",
        ),
        Rule("spec.match.*Selector.*", lambda c: c.new, "high", "A label can now exempt from the constraint."),
    ),
    "ConstraintTemplate.templates.gatekeeper.sh": (
        Rule(f"{DELETED} spec.targets", _always, "high", "Its constraints no longer make the same check."),
    ),
    "Config.config.gatekeeper.sh": (Rule("spec.match", _grown, "high", "More namespaces are exempt from Gatekeeper."),),
    "*NetworkPolicy.*": (Rule(DELETED, _always, "medium", "Traffic that the policy stopped can now pass."),),
    "*": (
        Rule(f"{_POD}.hostNetwork {_POD}.hostPID {_POD}.hostIPC", _becomes(True), "high", "Its pods now have {key}."),
        Rule(
            f"{_POD}.*ontainers {_POD}.volumes", _gains_host_access, "high", "Its pods can now reach into their node."
        ),
    ),
}


def judge(change: Change) -> Verdict | None:
    setting = change.setting or (CREATED if change.after else DELETED)
    for rule in (rule for pattern, rules in RULES.items() if fnmatchcase(change.label, pattern) for rule in rules):
        if any(fnmatchcase(setting, pattern) for pattern in rule.settings.split()) and rule.when(change):
            old, new = (clipped("none" if value is None else value) for value in (change.old, change.new))
            text = rule.text.format(key=clipped(key_of(setting)), old=old, new=new, namespace=change.namespace)
            return Verdict(text, rule.weakens, rule.weakens is not None)
    return None
