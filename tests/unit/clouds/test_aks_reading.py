"""What is recorded of an AKS cluster, and what happens when Azure cannot be read."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from azure.core.credentials import AccessToken
from azure.core.rest import HttpRequest
from azure.mgmt.containerservice import models

from collectors.clouds.aks import client, discovery
from collectors.clouds.aks.signin import SignIn
from collectors.clouds.discovery import Scope
from collectors.deadline import Deadline
from schemas.config import Aks as Place
from schemas.errors import SourceError
from tests.support.cli import named, only
from tests.support.clouds.aks import AUTO_UPGRADE, CALLER, DENIED, SHARED, SUBSCRIPTION, THROTTLED, TOKEN, Aks, error
from tests.support.clouds.aks_world import azure, corp, stored, world
from tests.support.clouds.server import BARE_404, HANG, HANG_UP, HTML, Response
from tests.support.world import cprec

__all__ = ["azure", "corp", "world"]  # fixtures

CLUSTER = r"/corp\?"
LISTS = "maintenanceConfigurations|RoleBindings|identityBindings|diagnosticSettings|eventtypes"
LISTED = {f"aks:{name}" for name in ("maintenance", "trusted-access", "identity-bindings", "diagnostics", "updates")}


def documents(world):
    with closing(sqlite3.connect(world.database)) as database:
        return database.execute("select count(*) from documents").fetchone()


def unread(world):
    return {source: row for source, row in world.coverage().items() if row["outcome"] not in ("ok", "hidden")}


def call(azure, folder, operation):
    return client.connect(Place(**azure.block("corp", folder)["aks"]), folder).call(operation, Deadline(10))


def test_a_cluster_is_recorded_with_its_children_and_is_quiet(world):
    report = world.data("check")
    assert report["findings"] == []
    assert {row["source"]: row["outcome"] for row in report["coverage"]} == {
        **dict.fromkeys({*LISTED, "aks:cluster", "aks:nodepools"}, "ok"),
        "aks:control-plane": "hidden",
    }
    shown = {(row["subject"], row["setting"]): row["value"] for row in world.data("show", "prod")}
    assert shown["aks/cluster", "sku.tier"] == "Standard"
    assert shown["aks/cluster", "addonProfiles.omsagent.enabled"] is True
    assert shown["aks/nodepool/work", "kubeletConfig.podMaxPids"] == 4096
    assert shown["aks/diagnostic-setting/audit", "logs"] == ["guard", "kube-audit"]
    assert shown[f"aks/maintenance/{AUTO_UPGRADE}", "maintenanceWindow.durationHours"] == 4


def test_order_etags_letter_case_and_autoscaler_counts_store_nothing_new(world, corp):
    corp.log()
    world.run("snapshot")
    properties, before = corp.properties, documents(world)
    for items in (properties["agentPoolProfiles"], properties["apiServerAccessProfile"]["authorizedIPRanges"]):
        items.reverse()
    corp.diagnostics["audit"]["logs"].reverse()
    corp.diagnostics["audit"]["workspaceId"] = corp.diagnostics["audit"]["workspaceId"].upper()
    corp.pool("work").update(count=8, eTag="other", availabilityZones=["3", "2", "1"], vmSize="standard_d4s_v5")
    properties["addonProfiles"] = {name.upper(): addon for name, addon in properties["addonProfiles"].items()}
    properties["addonProfiles"]["AZUREPOLICY"]["identity"] = {"clientId": "other"}
    properties["networkProfile"]["loadBalancerSku"] = "Standard"
    properties["networkProfile"]["loadBalancerProfile"] = {"backendPoolType": "NodeIPConfiguration"}
    corp.maintenance = {AUTO_UPGRADE.lower(): corp.maintenance[AUTO_UPGRADE]}
    assert world.check() == []
    assert documents(world) == before


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"version": "v1", "VERSION": "v2"}, {"VERSION": "v2", "version": "v1"}),
        ({"limits": {"cpu": 1, "memory": 2}}, {"limits": {"memory": 2, "cpu": 1}}),
    ],
)
def test_the_order_of_an_add_ons_keys_is_no_change(world, corp, first, second):
    for config in (first, second):
        corp.properties["addonProfiles"]["gitops"] = {"enabled": True, "config": config}
        world.run("snapshot")
    assert world.changes() == {}


def test_a_switch_that_is_left_out_is_as_one_that_is_false(world, corp):
    world.run("snapshot")
    corp.pool("work")["enableEncryptionAtHost"] = False
    corp.pool("system")["enableFIPS"] = None
    world.run("snapshot")
    assert world.changes() == {}


def test_a_new_field_is_history_unless_a_new_sdk_brought_it(world, corp, monkeypatch):
    world.run("snapshot")
    corp.properties["futureProfile"] = {"mode": "On"}
    assert world.check() == []
    assert world.changes() == {("aks/cluster", "futureProfile.mode"): (None, "On")}
    monkeypatch.setattr(client, "__version__", "99.0.0")
    corp.properties["laterProfile"] = {"mode": "On"}
    assert world.check() == []
    assert world.changes() == {}


def test_no_secret_and_no_caller_reaches_the_database(world, corp):
    corp.update(
        servicePrincipalProfile={"clientId": "id", "secret": "HUSH-1"},
        windowsProfile={"adminUsername": "admin", "adminPassword": "HUSH-2"},
        httpProxyConfig={"httpProxy": "http://me:HUSH/3,x@y@proxy.example:3128/", "httpsProxy": "me:HUSH-4@proxy"},
    )
    corp.properties["aadProfile"]["serverAppSecret"] = "HUSH-5"
    corp.properties["addonProfiles"]["gitops"] = {"enabled": True, "config": {"connection": "HUSH-6"}}
    world.run("snapshot")
    assert b"proxy.example:3128" in stored(world)
    assert not [word for word in ("HUSH", TOKEN, CALLER, "192.0.2.55") if word.encode() in stored(world)]
    corp.properties["addonProfiles"]["gitops"]["config"]["connection"] = "HUSH-7"
    world.run("snapshot")
    assert set(world.changes()) == {("aks/cluster", "addonProfiles.gitops.config.connection")}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (BARE_404, "404. Check `endpoint`"),
        (HTML, "is not Azure's"),
        (Response({}), "is not Azure's"),
        (Response(b"", 302, {"Location": "/elsewhere"}), "302"),
        (error(409, "MissingSubscriptionRegistration"), "cprec never writes"),
        (error(401, "ExpiredAuthenticationToken"), "Renew the token"),
    ],
)
def test_a_bad_reply_is_blind_and_loses_nothing(azure, world, reply, words):
    world.run("snapshot")
    for pattern, sources in ((LISTS, LISTED), (CLUSTER, {*LISTED, "aks:cluster", "aks:nodepools"})):
        azure.fail(pattern, reply)
        report = world.data("check")
        assert {row["kind"] for row in report["findings"]} == {"blind"}
        bad = {row["source"]: row["detail"] for row in report["coverage"] if row["outcome"] in ("failed", "denied")}
        assert set(bad) == sources
        assert words in bad.get("aks:cluster", bad["aks:diagnostics"])
        assert "retire" not in str(bad)
    azure.heal()
    assert world.check() == []
    assert world.changes("--from", "@1") == {}
    assert {request.method for request in azure.requests} == {"GET"}


def test_a_denial_names_the_permission_and_repeats_exactly(azure, world):
    azure.fail("diagnosticSettings", DENIED)
    first = unread(world)
    assert first["aks:diagnostics"]["outcome"] == "denied"
    assert "Microsoft.Insights/diagnosticSettings/read" in first["aks:diagnostics"]["detail"]
    azure.heal()
    azure.fail("diagnosticSettings", error(403, "AuthorizationFailed"))  # with another request ID
    assert unread(world) == first


def test_only_azures_own_not_found_says_that_the_cluster_is_gone(azure, world):
    azure.clusters.clear()
    assert "cprec cluster retire prod" in unread(world)["aks:cluster"]["detail"]
    world.cluster["aks"]["subscription"] = "99999999-2222-3333-4444-555555555555"
    assert "retire" not in (detail := unread(world)["aks:cluster"]["detail"])
    assert "Check `subscription`" in detail


def test_a_reply_without_pools_does_not_delete_them(world, corp):
    world.run("snapshot")
    del corp.properties["agentPoolProfiles"]
    assert set(unread(world)) == {"aks:nodepools"}
    assert world.shown("aks/nodepool/work")["maxCount"]["stale"]


@pytest.mark.parametrize("odd", [3, True, "work", {"name": "work"}, ["work"]])
def test_pools_in_an_unknown_shape_are_unread_and_said_to_be(world, corp, odd):
    corp.properties["agentPoolProfiles"] = odd
    assert "does not list the cluster's node pools" in unread(world)["aks:nodepools"]["detail"]


def test_pages_are_followed_and_a_failure_on_the_second_is_no_deletion(azure, world, corp):
    azure.page_size = 1
    corp.maintenance["default"] = {"timeInWeek": [{"day": "Monday", "hourSlots": [2, 1]}]}
    corp.log()
    assert unread(world) == {}
    azure.fail("skipToken", BARE_404)
    assert set(unread(world)) == {"aks:maintenance", "aks:updates"}
    assert world.shown("aks/maintenance/default")["timeInWeek"]["value"] == [{"day": "Monday", "hourSlots": [1, 2]}]


@pytest.mark.parametrize(
    ("operation", "path"),
    [("maintenance", "maintenanceConfigurations"), ("diagnostics", "providers/Microsoft.Insights/diagnosticSettings")],
)
def test_a_page_link_to_another_host_or_round_in_a_circle_is_refused(azure, corp, tmp_path, operation, path):
    with Aks() as other:
        for server, words in ((other, "another host"), (azure, "circle")):
            azure.heal()
            azure.fail(path, Response({"value": [], "nextLink": f"{server.url}{corp.id}/{path}?page=2"}))
            with pytest.raises(SourceError, match=words):
                call(azure, tmp_path, operation)
        assert other.requests == []


def test_throttling_and_passing_faults_are_tried_again(azure, world):
    azure.fail(CLUSTER, THROTTLED, times=1)
    azure.fail("diagnosticSettings", error(503, "ServiceUnavailable"), times=1)
    azure.fail("RoleBindings", HANG_UP, times=1)
    assert unread(world) == {}


def test_long_throttling_and_a_hung_reply_end_with_the_deadline(azure, world):
    world.run("snapshot")
    world.cluster["timeout"] = "2s"
    azure.fail("diagnosticSettings", error(429, "Throttled", **{"Retry-After": "600"}))
    azure.fail("RoleBindings", HANG)
    found = unread(world)
    assert "throttling" in found["aks:diagnostics"]["detail"]
    assert "timed out" in found["aks:trusted-access"]["detail"]
    assert world.changes() == {}


def test_the_sdk_can_send_nothing_but_the_known_reads(azure, corp):
    sdk = client.sdk_client(azure.url, SUBSCRIPTION)
    for attempt in (
        lambda: sdk.managed_clusters.begin_delete(corp.group, corp.name),
        lambda: sdk.managed_clusters.list_cluster_admin_credentials(corp.group, corp.name),
        lambda: sdk.managed_clusters.get_upgrade_profile(corp.group, corp.name),
        lambda: sdk.send_request(HttpRequest("PUT", azure.url + corp.id)),
    ):
        with pytest.raises(SourceError, match="was not sent"):
            attempt()
    assert azure.requests == []


def test_the_token_file_is_read_at_each_use(azure, world):
    world.cluster["aks"]["token_file"] = "azure-token"
    azure.token = "renewed"
    assert unread(world)["aks:cluster"]["outcome"] == "denied"
    (world.folder / "azure-token").write_text("renewed")
    assert unread(world) == {}


def test_a_sign_in_is_shared_until_it_nears_its_end_and_a_failure_is_not_kept():
    class Credential:
        def get_token(self, scope):
            if isinstance(answer := answers.pop(0), Exception):
                raise answer
            return answer

    soon, later = int(time.time()) + 10, int(time.time()) + 3600
    answers = [ValueError("HUSH"), AccessToken("old", soon), AccessToken("new", later), AccessToken("newer", later)]
    sign_in = SignIn("scope", Credential)
    with pytest.raises(SourceError, match="az login") as raised:
        sign_in.token(Deadline(5))
    assert "HUSH" not in str(raised.value)
    assert [sign_in.token(Deadline(5)) for _ in range(3)] == ["old", "new", "new"]
    sign_in.forget()
    assert sign_in.token(Deadline(5)) == "newer"


def test_fifteen_clusters_of_a_subscription_fit_its_limits(azure, tmp_path):
    names = [azure.add(f"c{number}").name for number in range(15)]
    clusters = [{"name": name, **azure.block(name, tmp_path)} for name in names]
    (tmp_path / "cprec.yaml").write_text(yaml.safe_dump({"database": "history.db", "clusters": clusters}))
    assert cprec("--config", tmp_path / "cprec.yaml", "snapshot").status == 0
    assert (azure.throttled, len(azure.requests)) == (0, 15 * 6)
    assert len([each for each in azure.requests if each.path.endswith(("Configurations", "Bindings"))]) == 45  # of 60


def test_discovery_and_a_snapshot_need_exactly_the_shipped_role(azure, world):
    azure.page_size = 1
    azure.add("lab", group="Other")
    block = world.cluster["aks"]
    scope = Scope(name=SUBSCRIPTION, token_file=block["token_file"], endpoint=azure.url)
    listed = discovery.clusters(scope, world.folder, 10)
    assert listed.places == [Place(**block | {"name": "lab", "resource_group": "Other"}), Place(**block)]
    world.run("snapshot")
    role = json.loads((Path(__file__).parents[3] / "systemd/aks-role.json").read_text())
    assert set(role["Actions"]) == azure.permissions == set(client.PERMISSIONS.values())


def test_a_recreated_cluster_is_refused_and_then_is_no_reset(world, corp):
    world.run("snapshot")
    corp.recreate()
    corp.update(disableLocalAccounts=False)
    assert "cluster confirm" in only(world.check(), kind="blind")["message"]
    world.run("cluster", "confirm", "prod")
    assert named(world.check()) == set()


def test_a_resource_uid_that_comes_and_goes_is_the_same_cluster(world, corp):
    uid = corp.properties.pop("resourceUID")
    for present in (None, uid, None):
        corp.properties["resourceUID"] = present
        assert unread(world) == {}
    corp.recreate()
    del corp.properties["resourceUID"]
    assert "was refused" in unread(world)["aks:cluster"]["detail"]


def strangers(model, path=""):
    """The keys that the SDK's model does not have."""
    if isinstance(model, list | dict):
        items = model.values() if isinstance(model, dict) else model
        return [name for item in items for name in strangers(item, path)]
    if not hasattr(model, "_attr_to_rest_field"):
        return []
    fields = {field._rest_name: name for name, field in model._attr_to_rest_field.items()}
    unknown = [f"{path}.{key}" for key in model if key not in fields]
    return unknown + [each for key, name in fields.items() for each in strangers(getattr(model, name), f"{path}.{key}")]


def test_the_stand_in_answers_as_the_sdks_models_say(azure, corp, tmp_path):
    corp.identity_bindings["app"] = {"managedIdentity": {"resourceId": f"{SHARED}/Microsoft.ManagedIdentity/x/app"}}
    for operation, model in (
        ("clusters", models.ManagedCluster),
        ("maintenance", models.MaintenanceConfiguration),
        ("trusted-access", models.TrustedAccessRoleBinding),
        ("identity-bindings", models.IdentityBinding),
    ):
        assert [strangers(model(item)) for item in call(azure, tmp_path, operation)] == [[]]
    corp.pool("work")["kubeletConfig"]["madeUp"] = 1
    found = strangers(models.ManagedCluster(corp.body()))
    assert found == [".properties.agentPoolProfiles.kubeletConfig.madeUp"]


@pytest.mark.parametrize(
    "odd",
    [
        {"addonProfiles": {"new": "s3cret"}},
        {"addonProfiles": {"new": {"config": ["s3cret"]}}},
        {"httpProxyConfig": "s3cret"},
    ],
)
def test_a_block_that_may_hold_secrets_is_not_recorded_in_an_unknown_shape(world, corp, odd):
    corp.properties |= odd
    found = world.coverage()["aks:cluster"]
    assert found["outcome"] == "failed" and "in a shape that is not known" in found["detail"]
    assert b"s3cret" not in world.database.read_bytes()
