"""Who changed a GKE cluster, from Cloud Audit Logs."""

from pathlib import Path

import pytest
import yaml

from collectors.audit.clouds import sweep
from collectors.clouds.gke import client
from schemas.config import Gke
from schemas.errors import SourceError
from schemas.times import iso
from tests.support.apiserver import ApiServer
from tests.support.clouds.gke import edit, error
from tests.support.clouds.logs import ROBOT, SECRET, LoggedGke, moment
from tests.support.clouds.logs_world import Audited
from tests.support.clouds.server import HTML, Response

SOURCE, CI = "audit:cloud_logging", "ci@acme.iam.gserviceaccount.com"
ROLES, AT = "authorization.rbac.v1.roles", "rbac.authorization.k8s.io/v1/namespaces/shop/roles"


@pytest.fixture
def gke():
    with LoggedGke() as server:
        server.add("shop")
        yield server


@pytest.fixture
def world(gke, tmp_path):
    return Audited(tmp_path, **gke.block("shop", tmp_path), audit={"cloud_logging": True})


def test_an_operation_is_one_write_by_its_caller_or_by_gke_even_when_it_is_logged_late(gke, world):
    gke.add("shop-2")
    world.cluster["trusted_actors"] = [CI]
    world.run("snapshot")
    gke.held_back = True
    gke.called("shop", "SetLegacyAbac", "ann@example.com")
    gke.update("shop", {"legacyAbac.enabled": True})
    gke.called("shop", "UpdateClusterInternal", None, "batch")
    edit(gke.pool("shop", "batch"), {"config.diskSizeGb": 50})
    gke.called("shop", "CreateNodePool", CI, request={"nodePool": {"name": "new"}})
    gke.add_pool("shop", "new")
    gke.called("shop", "CreateNodePool", ROBOT, "made")
    gke.add_pool("shop", "made")
    person = [{"firstPartyPrincipal": {"principalEmail": "bob@example.com"}}]
    through = {"principalEmail": CI, "serviceAccountDelegationInfo": person}
    gke.called("shop", "DeleteNodePool", CI, "default-pool", authenticationInfo=through)
    gke.remove_pool("shop", "default-pool")
    gke.called("shop", "UpdateNodePool", "denied@example.com", "batch", status={"code": 7})
    gke.called("shop", "SetNodePoolSize", "scaler@example.com", "batch")
    gke.called("shop-2", "UpdateNodePool", "neighbour@example.com", "batch")
    assert world.out_of_band() == set()
    assert set(world.actors().values()) == {"unknown"}

    gke.held_back = False
    assert world.out_of_band() == {"gke/cluster", "gke/nodepool/default-pool"}
    assert world.actors("--from", "@1", "--to", "@2") == {
        "gke/cluster": "ann@example.com",
        "gke/nodepool/batch": "gke",
        "gke/nodepool/new": CI,
        "gke/nodepool/made": "gke",
        "gke/nodepool/default-pool": "bob@example.com",
    }
    assert [write.acting_as for write in world.writes()] == [None, None, None, ROBOT, CI]
    assert SECRET not in world.stored()


def test_kubernetes_writes_to_recorded_kinds_are_kept_and_the_chatter_is_not_even_sent(gke, world, tmp_path):
    def role(name):
        metadata = {"name": name, "namespace": "shop"}
        api.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata})

    with ApiServer(tmp_path, control_plane=()) as api:
        world.cluster["kubeconfig"] = str(api.kubeconfig)
        world.run("snapshot")
        role("made")
        gke.wrote("shop", "ann@example.com", f"{ROLES}.create", f"{AT}/made")
        role("applied")
        applied = {"metadata": {"creationTimestamp": iso(moment()), "managedFields": [{"operation": "Apply"}]}}
        gke.wrote("shop", "bob@example.com", f"{ROLES}.patch", f"{AT}/applied", response=applied)
        for method, resource, more in (
            ("core.v1.namespaces.delete", "core/v1/namespaces/old", {}),
            ("core.v1.namespaces.finalize.update", "core/v1/namespaces/stuck/finalize", {}),
            ("core.v1.configmaps.patch", "core/v1/namespaces/kube-system/configmaps/coredns", {}),
            (f"{ROLES}.deletecollection", AT, {}),
            (f"{ROLES}.delete", f"{AT}/tried", {"labels": {"command.gke.io/dryRun": "All"}}),
            (f"{ROLES}.delete", f"{AT}/denied", {"status": {"code": 7}}),
            (f"{ROLES}.delete", f"{AT}/nameless", {"authenticationInfo": {}}),
            ("core.v1.configmaps.update", "core/v1/namespaces/kube-system/configmaps/a-lock", {}),
            ("coordination.v1.leases.update", "coordination.k8s.io/v1/namespaces/kube-system/leases/a", {}),
            ("core.v1.nodes.status.patch", "core/v1/nodes/w1/status", {}),
        ):
            gke.wrote("shop", "cy@example.com", method, resource, **more)
        gke.log_page, gke.log_reads = 3, []
        assert "Skipped 1 " in world.coverage()[SOURCE]["detail"]
    assert len(gke.log_reads) == 3  # so nine of the twelve were sent
    assert world.actors() == {"Role/shop/made": "ann@example.com", "Role/shop/applied": "bob@example.com"}
    assert [write.subject for write in world.writes()[2:]] == [
        *("Namespace/old", "Namespace/stuck", "ConfigMap/kube-system/coredns", "Role/shop/*")
    ]
    assert SECRET not in world.stored()


def test_no_failure_on_the_second_page_moves_the_cursor_or_loses_a_write(gke, world):
    world.run("snapshot")
    before, gke.log_page = world.cursors(), 2
    for pool in ("batch", "default-pool"):
        gke.called("shop", "UpdateNodePool", CI, pool)
    for response, words in (
        (HTML, "not Cloud Logging's data"),
        (Response({"message": "Sign in"}), "not Cloud Logging's data"),
        (Response({}, 302, {"Location": f"{gke.url}/elsewhere"}), "redirects are not followed"),
        (error(403, reason="SERVICE_DISABLED"), "Enable logging.googleapis.com"),
    ):
        gke.log_faults[2] = [response]
        assert words in world.coverage()[SOURCE]["detail"]
        assert world.cursors() == before
    gke.log_faults[2] = [error(429, reason="RATE_LIMIT_EXCEEDED")]
    assert world.coverage()[SOURCE]["outcome"] == "ok"
    assert len(world.writes()) == 2


def test_the_log_is_not_read_unless_configured_and_the_optional_role_grants_it(gke, world):
    audit = world.cluster.pop("audit")
    world.run("snapshot")
    basic, world.cluster["audit"], gke.denied = set(gke.permissions), audit, set(client.LOG_PERMISSIONS.values())
    found = world.coverage()[SOURCE]
    role = yaml.safe_load((Path(__file__).parents[3] / "systemd/gke-audit-role.yaml").read_text())
    assert set(role["includedPermissions"]) == gke.permissions - basic == gke.denied
    assert found["outcome"] == "denied"
    assert "logging.logEntries.list" in found["detail"]
    assert "gke-audit-role.yaml" in found["detail"]


def test_listing_entries_is_the_only_post_that_can_be_sent(gke, world):
    session = client.connect(Gke(**world.cluster["gke"]), Path()).sdk.transport._session
    for method, path in (("POST", "entries:write"), ("POST", "entries:list/x"), ("DELETE", "entries:list")):
        with pytest.raises(SourceError, match="was not sent"):
            session.request(method, f"{gke.url}/v2/{path}")
    assert gke.requests == []


def test_a_backlog_is_read_over_several_snapshots(gke, world, monkeypatch):
    monkeypatch.setattr(sweep, "MOST_PAGES", 2)
    gke.log_page = 2
    for minutes in (55, 50, 45, 40, 35, 1):
        gke.called("shop", "UpdateCluster", CI, ago=minutes * 60, ends=["first"])
    assert world.caught_up(SOURCE) > 1
    assert len(world.writes()) == 6


def test_gkes_own_users_are_trusted_but_no_name_that_a_node_or_a_certificate_can_have(gke, world):
    world.cluster["trusted_actors"] = ["ci"]
    world.run("snapshot")
    own, others = (
        ("system:l7-lb-controller", "system:addon-manager"),
        ("kubelet", "gke", "system:node-problem-detector"),
    )
    for user in (*own, *others):
        gke.wrote("shop", user, f"{ROLES}.create", f"{AT}/{user}")
    assert world.out_of_band() == {f"Role/shop/{user}" for user in others}
