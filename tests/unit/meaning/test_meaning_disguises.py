"""Changes that are spelled oddly, or damaged, and must not pass as harmless."""

import json

import pytest

from tests.support.meaning import differing, document, inventory, judged

AUTH, DNS = "ConfigMap/kube-system/aws-auth", "ConfigMap/kube-system/coredns"


def weakening(subject, before, after, others=None):
    return [one.severity for one in judged(subject, before, after, others) if one.weakens]


@pytest.mark.parametrize(
    ("key", "before", "after", "severity"),
    [
        ("mapAccounts", "[]", "- 012345678901", "medium"),
        ("mapRoles", "[]", "- arn:aws:iam::111122223333:role/a", "medium"),
        ("mapRoles", "[]", "[{rolearn: a, groups: 'system:masters'}]", "critical"),
        ("mapRoles", "[]", "[{rolearn: a, groups: ['system:masters'], Groups: []}]", "critical"),
        ("mapRoles", "[]", "[{rolearn: a, Groups: ['system:masters'], groups: []}]", "critical"),
        ("mapUsers", *(f"[{{rolearn: a, userarn: {arn}, groups: ['system:masters']}}]" for arn in "bc"), "critical"),
    ],
)
def test_an_odd_entry_of_aws_auth_weakens(key, before, after, severity):
    assert weakening(AUTH, {"data": {key: before}}, {"data": {key: after}}) == [severity]


def test_a_damaged_entry_of_aws_auth_counts_once_and_not_at_each_later_change():
    before, after = ({"data": {"mapRoles": text}} for text in ("[x]", "[x, {rolearn: a, groups: [dev]}]"))
    assert weakening(AUTH, before, after) == []


@pytest.mark.parametrize(
    "text",
    [".:53 { forward . 6.6.6.6\n}", '.:53 {\nlog . "a { b"\nforward . 6.6.6.6\n}', '.:53 {\n"forward" . 6.6.6.6\n}'],
)
def test_a_forward_is_seen_however_the_corefile_is_laid_out(text):
    assert weakening(DNS, {"data": {"Corefile": ".:53 {\n}"}}, {"data": {"Corefile": text}}) == ["high"]


def test_leading_zeros_do_not_hide_a_policy_for_every_address():
    policy = "spec: {ingress: [{from: [{ipBlock: {cidr: 000.0.0.0/00}}]}]}"
    assert weakening("NetworkPolicy/shop/n", None, policy) == ["high"]


def test_a_change_to_the_first_of_two_webhooks_with_one_name_is_seen():
    before, after = ({"webhooks": [{"name": "a", "failurePolicy": how}, {"name": "a"}]} for how in ("Fail", "Ignore"))
    assert weakening("ValidatingWebhookConfiguration/v", before, after) == ["medium"]


@pytest.mark.parametrize("limit", [{"resourceNames": "db"}, {"resourceName": ["db"]}])
def test_a_limit_that_the_code_misspells_is_not_the_same_as_none(limit):
    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}
    assert differing("ClusterRole/r", {"rules": [rule | limit]}, {"rules": [rule]}) == ["rules"]


@pytest.mark.parametrize(("group", "severities"), [("shop.example", ["high"]), ("", [])])
def test_a_custom_resource_may_share_its_name_with_one_outside_namespaces(group, severities):
    role = {"rules": [{"apiGroups": [group], "resources": ["users"], "verbs": ["get"]}]}
    binding = "{roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: 'system:anonymous'}]}"
    assert weakening("RoleBinding/shop/b", None, binding, {"Role/shop/r": role}) == severities


def test_a_custom_resource_that_nests_too_deeply_to_walk_is_still_compared_and_keeps_its_secret():
    subject, cluster = "Thing.shop.example/t", inventory(defaults={"Thing.shop.example": {}})
    before, after = (
        {"spec": json.loads("[" * 450 + json.dumps({"password": text}) + "]" * 450)} for text in ("hunter2", "b")
    )
    assert differing(subject, before, after, cluster) == ["spec"]
    assert "hunter2" not in str(document(subject, before).settings)
