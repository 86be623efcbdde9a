"""Whether a change of audit policy logs less, for whoever its rules tell apart."""

import pytest

from recorder.compare.auditpolicy import logs_less
from schemas.rules.model import shipped

(RULE,) = shipped().guarding("kube-apiserver", "audit-policy-file.rules")
NONE, ALL, BODIES = ({"level": level} for level in ("None", "Metadata", "RequestResponse"))
SIGNED_IN = {"userGroups": ["system:authenticated"]}
ARGO, BOTH = NONE | {"users": ["argo"]}, NONE | {"users": ["argo", "ci"]}


@pytest.mark.parametrize(
    ("more", "less"),
    [
        ([ALL], [ALL | {"omitStages": ["ResponseComplete"]}]),
        ([ALL], [NONE | {"verbs": ["deletecollection"]}, ALL]),
        ([ALL], [NONE | {"users": ["eve"], "namespaces": ["shop"]}, ALL]),
        ([ALL], [ALL | SIGNED_IN]),
        ([ARGO, BOTH | {"namespaces": ["dev"]}, ALL], [ARGO, BOTH | {"namespaces": ["dev", "prod"]}, ALL]),
        ([ALL | {"userGroups": ["system:unauthenticated"]}, BODIES | SIGNED_IN], [BODIES | SIGNED_IN]),
        ([ALL | SIGNED_IN], [ALL | {"userGroups": ["system:masters"]}]),
        ([ALL | SIGNED_IN], [ALL | {"users": ["alice"]}]),
    ],
)
def test_only_one_direction_is_a_weakening(more, less):
    assert logs_less(more, less, RULE.values)
    assert not logs_less(less, more, RULE.values)


def test_leaving_out_whom_no_rule_logged_is_no_weakening():
    policy = [ALL | SIGNED_IN]
    assert not logs_less(policy, [NONE | {"users": ["system:anonymous"]}, *policy], RULE.values)
