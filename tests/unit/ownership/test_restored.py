from itertools import combinations

import pytest

from recorder.compare.objects.ownership.restoration import restored
from schemas.objects.stock.recorded import recorded
from schemas.records import Document
from schemas.state import Upgrade

NODE, VIEWER = "ClusterRole/system:node", "ClusterRoleBinding/system:public-info-viewer"
TO_EDIT = 'metadata.labels."rbac.authorization.k8s.io/aggregate-to-edit"'
SELECTORS = "aggregationRule.clusterRoleSelectors"
EDITED = ["kube-apiserver", "kubectl-edit"]
EXTRA = {"apiGroups": ["example.com"], "resources": ["things"], "verbs": ["get"]}
UPGRADE = (Upgrade(9, "1.33.4", "1.34.3"),)


@pytest.mark.parametrize(
    ("subject", "setting", "restricted"),
    [
        (VIEWER, "subjects", [{"kind": "Group", "name": "system:authenticated"}]),
        (VIEWER, "subjects", None),
        (VIEWER, "roleRef.name", "nothing"),
        ("ClusterRole/system:discovery", "rules", [{"nonResourceURLs": ["/api"], "verbs": ["get"]}]),
        (NODE, "rules", None),
        ("ClusterRole/view", TO_EDIT, None),
        ("ClusterRole/view", SELECTORS, None),
        ("RoleBinding/kube-public/kubeadm:bootstrap-signer-clusterinfo", "subjects", None),
    ],
)
def test_a_restriction_that_is_undone_is_named_and_one_that_holds_is_not(subject, setting, restricted, cluster, stock):
    before = stock(subject, changes={setting: restricted}, managers=EDITED)
    assert restored(subject, before, stock(subject), cluster()) == [setting]
    assert restored(subject, before, before, cluster()) == []
    assert restored(subject, stock(subject), before, cluster()) == []


def test_no_upgrade_between_recorded_builds_restores_anything(cluster, stock):
    compared = 0
    for subject, entry in recorded().objects.items():
        for old, new in combinations(recorded().builds_of(entry).values(), 2):
            before, after = stock(subject, old), stock(subject, new)
            if before != after:
                compared += 1
                assert restored(subject, before, after, cluster(new)) == [], (subject, old, new)
    assert compared > 100


def test_an_upgrade_restores_a_restricted_role_but_not_a_widened_one(cluster, stock):
    subject = "ClusterRole/system:kube-scheduler"
    old, new = stock(subject, "1.33.4").settings["rules"], stock(subject).settings["rules"]
    after, inventory = stock(subject, changes={"rules": [*new, EXTRA]}), cluster(upgrades=UPGRADE)
    assert old != new
    assert restored(subject, stock(subject, changes={"rules": old[1:]}), after, inventory) == ["rules"]
    assert restored(subject, stock(subject, changes={"rules": [*old, EXTRA]}, managers=EDITED), after, inventory) == []


def test_an_upgrade_that_adds_rules_and_leaves_the_restriction_restores_nothing(cluster, stock):
    rules = stock(NODE).settings["rules"][1:]
    before, after = (stock(NODE, changes={"rules": it}) for it in (rules, [*rules, EXTRA]))
    assert restored(NODE, before, after, cluster("v1.40.0", upgrades=(Upgrade(9, "1.34.3", "1.40.0"),))) == []


def test_aggregated_rules_are_never_restored(cluster, stock):
    subject = "ClusterRole/edit"
    assert restored(subject, stock(subject), stock(subject, changes={"rules": [EXTRA]}), cluster()) == []


def test_a_person_who_puts_rules_back_is_told_from_the_server_even_if_their_tool_stays_a_manager(cluster, stock):
    subject = "ClusterRole/system:basic-user"
    first, *rest = stock(subject).settings["rules"]
    before = stock(subject, changes={"rules": rest}, managers=EDITED)
    appended = stock(subject, changes={"rules": [*rest, first]}, managers=EDITED)
    assert restored(subject, before, appended, cluster()) == ["rules"]
    assert restored(subject, before, stock(subject, managers=EDITED), cluster()) == []


def test_the_server_leaves_an_object_alone_when_autoupdate_is_off(cluster, stock):
    off = {'metadata.annotations."rbac.authorization.kubernetes.io/autoupdate"': "false"}
    before = stock(VIEWER, changes=off | {"subjects": None})
    assert restored(VIEWER, before, stock(VIEWER, changes=off), cluster()) == []


def test_a_deleted_built_in_is_restored_unless_a_person_made_it_again(cluster, stock):
    assert restored(VIEWER, None, stock(VIEWER), cluster()) == ["*"]
    assert restored(VIEWER, None, stock(VIEWER, managers=["kubectl-create"]), cluster()) == []
    assert restored("ClusterRole/mine", None, Document(), cluster()) == []
    assert restored("Namespace/kube-public", None, stock("Namespace/kube-public"), cluster()) == []


def test_a_role_that_the_stock_lacks_is_restored_when_the_server_takes_it_back_outside_an_upgrade(cluster):
    label = {'metadata.labels."kubernetes.io/bootstrapping"': "rbac-defaults"}
    before = Document(settings=label | {"rules": []}, facts={"managers": EDITED})
    after = Document(settings=label | {"rules": [EXTRA]}, facts={"managers": ["kube-apiserver"]})
    upgrading = cluster("v1.40.0", upgrades=(Upgrade(9, "1.39.0", "1.40.0"),))
    assert restored("ClusterRole/system:new", before, after, cluster("v1.40.0")) == ["rules"]
    assert restored("ClusterRole/system:new", before, after, upgrading) == []
