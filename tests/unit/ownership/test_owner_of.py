import pytest

from recorder.compare.objects.ownership.owner import Owner, owner_of
from schemas.objects.stock.recorded import recorded
from schemas.records import Document

KUBERNETES, KUBEADM = Owner("built-in", "Kubernetes"), Owner("built-in", "kubeadm")
SERVER, KUBECTL = ["kube-apiserver"], ["kubectl-client-side-apply"]
EKS, GKE = "v1.33.4-eks-1", "v1.33.4-gke.1"
SECRETS = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}
BOOTSTRAP = {'metadata.labels."kubernetes.io/bootstrapping"': "rbac-defaults"}
ADDON = {'metadata.labels."addonmanager.kubernetes.io/mode"': "Reconcile"}
TO_VIEW = {'metadata.labels."rbac.authorization.k8s.io/aggregate-to-view"': "true"}
HELM = {
    'metadata.labels."app.kubernetes.io/managed-by"': "Helm",
    'metadata.annotations."meta.helm.sh/release-name"': "web",
    'metadata.annotations."meta.helm.sh/release-namespace"': "shop",
}


def dangerous():
    return True


def harmless():
    return False


def never_asked():
    raise AssertionError("the costly question was asked")


def subjects(*names):
    split = (name.split("/") for name in names)
    return [{"kind": it[0], "name": it[-1]} | ({"namespace": it[1]} if len(it) == 3 else {}) for it in split]


def binding(role, *names, marks=None, managers=KUBECTL, owners=()):
    settings = {"roleRef.kind": "ClusterRole", "roleRef.name": role, "subjects": subjects(*names)}
    return Document(settings=settings | (marks or {}), facts={"managers": managers, "owners": list(owners)})


def role(*rules, marks=None, managers=KUBECTL):
    return Document(settings={"rules": list(rules)} | (marks or {}), facts={"managers": managers})


def test_the_stock_holds_each_version_with_and_without_gates():
    expected = {(f"1.{minor}", gates) for minor in range(29, 35) for gates in (True, False)}
    assert {(build[:4], build.endswith("+gates")) for build in recorded().builds} >= expected


@pytest.mark.parametrize("build", recorded().builds)
def test_all_that_a_version_creates_is_built_in_there_and_after_an_upgrade(build, cluster, stock):
    made = {name: it for name, it in recorded().objects.items() if build in recorded().builds_of(it).values()}
    assert len(made) > 160
    for inventory in (cluster(build), cluster("v1.40.0")):
        for subject, entry in made.items():
            assert owner_of(subject, stock(subject, build), inventory, never_asked) == ("built-in", entry.maker)


def test_an_ordinary_object_is_unmanaged_without_the_costly_question(cluster):
    for inventory in (cluster(), cluster(EKS), cluster(GKE)):
        assert owner_of("RoleBinding/shop/dev", binding("edit", "Group/dev"), inventory, never_asked) is None


@pytest.mark.parametrize(
    ("subject", "changes"),
    [
        ("ClusterRoleBinding/cluster-admin", {"subjects": subjects("Group/system:masters", "User/eve")}),
        ("ClusterRoleBinding/cluster-admin", {"subjects": subjects("User/system:masters")}),
        ("ClusterRoleBinding/system:discovery", {"roleRef.name": "cluster-admin"}),
        ("ClusterRoleBinding/kubeadm:cluster-admins", {"subjects": subjects("Group/dev")}),
        ("ClusterRole/system:discovery", {"rules": [SECRETS]}),
        ("ClusterRole/system:discovery", {"rules": [{"nonResourceURLs": ["*"], "verbs": ["get"]}]}),
        ("ClusterRole/cluster-admin", TO_VIEW),
        ("ClusterRole/view", {"aggregationRule.clusterRoleSelectors": [{}]}),
        ("ClusterRole/view", {"aggregationRule.clusterRoleSelectors": None, "rules": [SECRETS]}),
        ("ClusterRole/system:basic-user", {"aggregationRule.clusterRoleSelectors": [{}]}),
        ("Role/kube-system/kubeadm:kubeadm-certs", {"rules": [SECRETS]}),
        ("APIService/v1.apps", {"spec.service.name": "mine"}),
        ("FlowSchema/exempt", {"spec.rules": [{"subjects": [{"kind": "User", "user": {"name": "eve"}}]}]}),
        ("Namespace/default", {'metadata.labels."pod-security.kubernetes.io/enforce"': "privileged"}),
    ],
)
def test_a_stock_object_that_gives_more_is_not_built_in_whoever_claims_to_have_written_it(
    subject, changes, cluster, stock
):
    assert owner_of(subject, stock(subject, changes=changes), cluster(), harmless) is None


@pytest.mark.parametrize(
    ("subject", "changes"),
    [
        ("ClusterRoleBinding/system:discovery", {"subjects": None}),
        ("ClusterRole/system:discovery", {"rules": [{"nonResourceURLs": ["/apis/apps"], "verbs": ["get"]}]}),
        ("ClusterRole/system:node", {"rules": [SECRETS | {"resourceNames": ["one"]}]}),
        ("ClusterRole/view", {"rules": [SECRETS]}),
        ("ClusterRole/admin", {"aggregationRule.clusterRoleSelectors": None, "rules": [SECRETS]}),
        ("Namespace/default", {"metadata.labels.team": "platform"}),
    ],
)
def test_a_restricted_labelled_or_aggregated_stock_object_is_still_built_in(subject, changes, cluster, stock):
    document = stock(subject, changes=changes, managers=["kubectl-edit"])
    assert owner_of(subject, document, cluster(), never_asked) == KUBERNETES


def test_a_copy_of_kubeadms_admin_binding_counts_only_where_kubeadm_ran(cluster, stock):
    subject = "ClusterRoleBinding/kubeadm:cluster-admins"
    copy = stock(subject, managers=KUBECTL)
    assert owner_of(subject, copy, cluster(installer="kubeadm"), dangerous) == KUBEADM
    assert owner_of(subject, copy, cluster(), dangerous) is None
    assert owner_of(subject, stock(subject), cluster(EKS), dangerous) is None


def test_kubeadms_coredns_config_is_its_own_until_someone_edits_it(cluster):
    subject = "ConfigMap/kube-system/coredns"
    assert owner_of(subject, Document(facts={"managers": ["kubeadm"]}), cluster(), never_asked) == KUBEADM
    assert owner_of(subject, Document(facts={"managers": ["kubeadm", "kubectl-edit"]}), cluster(), harmless) is None


def test_an_automanaged_api_service_is_built_in_only_while_it_is_local(cluster):
    local = {'metadata.labels."kube-aggregator.kubernetes.io/automanaged"': "true", "spec.group": "example.com"}
    remote = Document(settings=local | {"spec.service.name": "x"}, facts={"managers": SERVER})
    assert owner_of("APIService/v1.example.com", Document(settings=local), cluster(), never_asked) == KUBERNETES
    assert owner_of("APIService/v1.example.com", remote, cluster("v1.40.0"), harmless) is None


NEW, ACCOUNT = "system:controller:new-controller", "ServiceAccount/kube-system/new-controller"
NEW_ROLE = role(SECRETS, marks=BOOTSTRAP, managers=SERVER)


@pytest.mark.parametrize(
    ("version", "danger", "expected"),
    [
        ("v1.40.0", dangerous, KUBERNETES),
        ("v1.34.9", harmless, KUBERNETES),
        ("v1.34.9", dangerous, None),
        (None, dangerous, None),
        ("v1.34.3", harmless, None),
    ],
)
def test_new_and_widened_objects_are_accepted_only_from_a_version_that_the_stock_lacks(
    version, danger, expected, cluster
):
    inventory = cluster(version, {f"ClusterRole/{NEW}": NEW_ROLE})
    its_binding = binding(NEW, ACCOUNT, marks=BOOTSTRAP, managers=SERVER)
    assert owner_of(f"ClusterRole/{NEW}", NEW_ROLE, inventory, danger) == expected
    widened = role(SECRETS | {"resources": ["novelties"]}, marks=BOOTSTRAP, managers=SERVER)
    assert owner_of("ClusterRole/system:kube-scheduler", widened, inventory, danger) == expected
    assert owner_of(f"ClusterRoleBinding/{NEW}", its_binding, inventory, danger) == expected


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        ("ClusterRoleBinding", binding(NEW, ACCOUNT, marks=BOOTSTRAP)),
        ("ClusterRoleBinding", binding(NEW, ACCOUNT, marks=BOOTSTRAP, managers=SERVER + KUBECTL)),
        ("ClusterRoleBinding", binding(NEW, ACCOUNT, marks=BOOTSTRAP, managers=[])),
        ("ClusterRoleBinding", binding(NEW, ACCOUNT, managers=SERVER)),
        ("ClusterRoleBinding", binding("cluster-admin", ACCOUNT, marks=BOOTSTRAP, managers=SERVER)),
        ("ClusterRoleBinding", binding("mine", ACCOUNT, marks=BOOTSTRAP, managers=SERVER)),
        ("ClusterRoleBinding", binding(NEW, "User/system:eve", marks=BOOTSTRAP, managers=SERVER)),
        ("ClusterRoleBinding", binding(NEW, "Group/system:unauthenticated", marks=BOOTSTRAP, managers=SERVER)),
        ("ClusterRoleBinding", binding(NEW, "ServiceAccount/kube-system/default", marks=BOOTSTRAP, managers=SERVER)),
        ("ClusterRoleBinding", binding(NEW, "ServiceAccount/shop/x-controller", marks=BOOTSTRAP, managers=SERVER)),
        ("ClusterRole", role(SECRETS, marks=BOOTSTRAP | TO_VIEW, managers=SERVER)),
        ("ClusterRole", role({key: ["*"] for key in SECRETS}, marks=BOOTSTRAP, managers=SERVER)),
    ],
)
def test_on_a_later_version_one_missing_piece_of_evidence_leaves_an_object_unmanaged(kind, document, cluster):
    inventory = cluster("v1.40.0", {f"ClusterRole/{NEW}": NEW_ROLE, "ClusterRole/mine": role(SECRETS)})
    assert owner_of(f"{kind}/system:other", document, inventory, dangerous) is None


def test_a_later_version_does_not_adopt_a_sensitive_rule_that_a_stock_role_never_had(cluster):
    assert owner_of("ClusterRole/system:kube-scheduler", NEW_ROLE, cluster("v1.40.0"), dangerous) is None


def test_a_later_version_may_add_a_verb_on_what_a_stock_role_already_reaches(cluster):
    widened = role(SECRETS | {"verbs": ["patch"]}, marks=BOOTSTRAP, managers=SERVER)
    assert owner_of("ClusterRole/system:node", widened, cluster("v1.40.0"), dangerous) == KUBERNETES


def test_a_later_kubeadm_may_bind_the_api_servers_kubelet_client(cluster):
    subject, later = "ClusterRoleBinding/kubeadm:apiserver-kubelet-client", cluster("v1.34.9")
    for user, expected in (("kube-apiserver-kubelet-client", KUBEADM), ("eve", None)):
        document = binding("system:kubelet-api-admin", f"User/{user}", managers=["kubeadm"])
        assert owner_of(subject, document, later, dangerous) == expected


@pytest.mark.parametrize(
    ("where", "name", "document"),
    [
        ("EKS", "eks:addon-cluster-admin", binding("cluster-admin", "User/eks:addon-manager")),
        ("EKS", "aws-node", binding("aws-node", "ServiceAccount/kube-system/aws-node")),
        ("EKS", "eks:kube-proxy", binding("system:node-proxier", "ServiceAccount/kube-system/kube-proxy")),
        ("GKE", "anything", binding("ca-cr-actor", "User/system:cluster-autoscaler", marks=ADDON)),
        ("AKS", "aks-cluster-admin-binding", binding("cluster-admin", "User/clusterAdmin", "User/clusterUser")),
    ],
)
def test_a_providers_binding_counts_only_there_and_only_with_its_own_subjects(where, name, document, cluster):
    clusters = {"EKS": cluster(EKS), "GKE": cluster(GKE), "AKS": cluster(provider="aks"), "none": cluster()}
    subject = f"ClusterRoleBinding/{name}"
    found = {key: owner_of(subject, document, inventory, dangerous) for key, inventory in clusters.items()}
    assert found == dict.fromkeys(clusters) | {where: Owner("built-in", where)}
    for extra, danger in (("User/eve", harmless), ("ServiceAccount/kube-system/mine", dangerous)):
        widened = document.settings | {"subjects": document.settings["subjects"] + subjects(extra)}
        assert owner_of(subject, Document(settings=widened), clusters[where], danger) is None


@pytest.mark.parametrize(
    "document",
    [
        binding("cluster-admin", "User/eks:eve"),
        binding("cluster-admin", "ServiceAccount/kube-system/aws-node"),
        binding("system:controller:generic-garbage-collector", "Group/system:nodes"),
    ],
)
def test_a_providers_prefix_does_not_hide_a_dangerous_binding(document, cluster):
    assert owner_of("ClusterRoleBinding/eks:support", document, cluster(EKS), dangerous) is None


@pytest.mark.parametrize(
    ("holder", "managers", "expected"),
    [("User/eks:x", KUBECTL, True), ("User/eks:x", ["kubectl-edit"], False), ("User/eve", KUBECTL, False)],
)
def test_a_providers_dangerous_role_is_judged_by_its_holders_and_editors(holder, managers, expected, cluster):
    inventory = cluster(EKS, {"ClusterRoleBinding/eks:x": binding("eks:x", holder)})
    assert bool(owner_of("ClusterRole/eks:x", role(SECRETS, managers=managers), inventory, dangerous)) is expected
    assert owner_of("ClusterRole/eks:unbound", role(SECRETS), inventory, dangerous) is None


def test_a_providers_label_alone_does_not_hide_a_dangerous_webhook(cluster):
    marked, kind = Document(settings=ADDON), "MutatingWebhookConfiguration"
    assert owner_of(f"{kind}/mine", marked, cluster(GKE), dangerous) is None
    assert owner_of(f"{kind}/pod-ready.config.common-webhooks.networking.gke.io", marked, cluster(GKE), dangerous)


def test_aws_auth_is_the_providers_only_while_it_maps_nothing_but_nodes(cluster):
    node = {"username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]}
    node["rolearn"] = "arn:aws:iam::111122223333:role/node"

    def owner(**data):
        document = Document(settings={f"data.{key}": value for key, value in data.items()})
        return owner_of("ConfigMap/kube-system/aws-auth", document, cluster(EKS), harmless)

    assert owner(mapRoles=[node], mapUsers=[]) == Owner("built-in", "EKS")
    assert owner(mapRoles=[node | {"Groups": ["system:masters"]}]) is None
    assert owner(mapRoles=[node | {"groups": ["system:masters"]}]) is None
    assert owner(mapRoles=[node], mapUsers=[{"username": "eve"}]) is None
    assert owner(mapRoles="- not: [parsed") is None


@pytest.mark.parametrize(
    ("owner", "managers", "credible"),
    [
        (["Tenant", "example.com/v1", "x"], ["tenant-operator"], True),
        (["Unrecorded", "example.com/v1", "x"], ["manager"], True),
        (["Tenant", "example.com/v1", "x"], ["tenant-operator", "kubectl-edit"], False),
        (["Tenant", "example.com/v1", "x"], [], False),
        (["Unrecorded", "example.com/v1", "x"], ["curl"], False),
        (["Tenant", "example.com/v1", "gone"], ["manager"], False),
        (["Team", "example.com/v1", "x"], ["manager"], False),
        (["Namespace", "v1", "kube-system"], ["manager"], False),
        (["ClusterRoleBinding", "rbac.authorization.k8s.io/v1", "b"], ["manager"], False),
    ],
)
def test_an_owner_reference_hides_a_dangerous_object_only_when_it_is_credible(owner, managers, credible, cluster):
    document = binding("cluster-admin", "User/eve", managers=managers, owners=[owner])
    present = ("Tenant.example.com/x", "Team.example.com/shop/x", "Namespace/kube-system", "ClusterRoleBinding/b")
    inventory, named = cluster(objects=dict.fromkeys(present, Document())), ("built-in", f"owner {owner[0]}/{owner[2]}")
    assert owner_of("ClusterRoleBinding/b", document, inventory, dangerous) == (named if credible else None)
    assert owner_of("ClusterRoleBinding/b", document, inventory, harmless) == named


@pytest.mark.parametrize(
    ("managers", "proven"),
    [
        (["helm"], True),
        (["helm-controller", "cainjector"], True),
        (["terraform-provider-helm_v2.13.0_x5"], True),
        (["helm", "kubectl-patch"], False),
        (KUBECTL, False),
        ([], False),
    ],
)
def test_helms_marks_on_a_dangerous_object_need_helms_manager_and_no_persons(managers, proven, cluster):
    document = binding("cluster-admin", "User/eve", marks=HELM, managers=managers)
    release = Owner("elsewhere", "Helm release shop/web")
    assert owner_of("ClusterRoleBinding/b", document, cluster(), dangerous) == (release if proven else None)
    assert owner_of("ClusterRoleBinding/b", document, cluster(), harmless) == release


@pytest.mark.parametrize("missing", HELM)
def test_each_of_helms_three_marks_is_needed(missing, cluster):
    marks = {name: value for name, value in HELM.items() if name != missing}
    assert owner_of("ClusterRole/r", role(marks=marks, managers=["helm"]), cluster(), harmless) is None


def test_argo_and_flux_manage_what_they_list_and_not_what_bears_their_labels(cluster):
    listings = {"Inventory/argocd/argocd/web": ["ClusterRole/a"], "Inventory/flux/flux-system/apps": ["ClusterRole/f"]}
    inventory = cluster(listings=listings)
    labels = {'metadata.labels."argocd.argoproj.io/instance"': "web"}
    labels['metadata.labels."kustomize.toolkit.fluxcd.io/name"'] = "apps"
    assert [owner_of(f"ClusterRole/{name}", role(marks=labels), inventory, never_asked) for name in "afx"] == [
        Owner("elsewhere", "Argo CD Application argocd/web"),
        Owner("elsewhere", "Flux inventory flux-system/apps"),
        None,
    ]
    assert owner_of("ClusterRole/a", role(), cluster(), harmless) is None
