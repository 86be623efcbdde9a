"""Reaching GKE: credentials, permissions, failures, and the Kubernetes API behind it."""

import itertools
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import yaml
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2.credentials import Credentials

from collectors.clouds.discovery import Scope
from collectors.clouds.gke import client, discovery
from collectors.clouds.gke.credentials import Renewing
from collectors.deadline import Deadline
from schemas.config import Gke
from schemas.errors import SourceError
from tests.support.apiserver import ApiServer, encoded
from tests.support.cli import named, only
from tests.support.clouds.gke import ALLOWED, IP, TOKEN, edit, error, pair, ranges
from tests.support.clouds.server import BARE_404, HANG, HANG_UP, HTML, CloudServer, Response

__all__ = ["pair"]
SHOP = "projects/acme/locations/europe-west1/clusters/shop"
DNS = "controlPlaneEndpointsConfig.dnsEndpointConfig"


def connected(world):
    return client.connect(Gke(**world.cluster["gke"]), world.folder)


def outcomes(report):
    return {row["source"]: (row["outcome"], row["detail"]) for row in report["coverage"]}


@pytest.mark.parametrize(
    ("response", "outcome", "words"),
    [
        (HTML, "failed", "not GKE's data"),
        (Response({}), "failed", "not GKE's data"),
        (Response([1]), "failed", "not GKE's data"),
        (BARE_404, "failed", "without an error of Google's"),
        (Response(HTML.body, 403), "failed", "without an error of Google's"),
        (Response(b"", 302, {"Location": "/login"}), "failed", "redirects are not followed"),
        (error(401), "failed", "Write a fresh access token"),
        (error(403), "denied", "container.clusters.get is missing"),
        (error(403, reason="SERVICE_DISABLED"), "denied", "Enable container.googleapis.com"),
        (error(404), "failed", "cprec cluster retire"),
        (error(503), "failed", "HTTP 503"),
        (HANG_UP, "failed", "connection was closed"),
    ],
)
def test_a_failed_read_is_blind_and_loses_nothing(pair, response, outcome, words):
    gke, world = pair
    edit(gke.cluster("shop"), {ALLOWED: {"enabled": True, "cidrBlocks": ranges("192.0.2.0/24")}})
    world.run("snapshot")
    gke.fail("clusters/shop", response)
    result = world.run("check", "--format", "json")
    found, detail = outcomes(result.json)["gke:cluster"]
    assert (result.status, found) == (3, outcome)
    assert words in detail
    assert ("retire" in detail) == ("retire" in words)
    assert {row["kind"] for row in result.json["findings"]} == {"blind"}
    rows = {(row["subject"], row["setting"]): row for row in world.data("show", "prod")}
    assert rows["gke/cluster", f"{ALLOWED}.enabled"]["stale"]
    assert rows["gke/nodepool/batch", "version"]["stale"]


def test_throttling_is_tried_again_until_the_deadline_and_so_is_no_hang(pair):
    gke, world = pair
    gke.fail("shop", error(429), times=1)
    gke.fail("shop", error(403, reason="RATE_LIMIT_EXCEEDED"), times=1)
    assert connected(world).call("get_cluster", Deadline(10), name=SHOP)["name"] == "shop"
    gke.fail("shop", Response(error(429).body, 429, {"Retry-After": "60"}), times=1)
    with pytest.raises(SourceError, match="kept throttling"):
        connected(world).call("get_cluster", Deadline(10), name=SHOP)
    gke.fail("shop", HANG)
    with pytest.raises(SourceError, match=r"timed out after 0\.2s"):
        connected(world).call("get_cluster", Deadline(0.2), name=SHOP)


@pytest.mark.parametrize(
    ("pattern", "response", "outcome", "words"),
    [
        ("operations", Response({"missingZones": ["europe-west1"]}), "partial", "operations of europe-west1"),
        ("operations", Response({"message": "Sign in"}), "failed", "not GKE's data"),
        ("operations", Response({"operations": [], "nextPageToken": "2"}), "failed", "only the first page"),
        ("operations", error(403), "denied", "container.operations.list is missing"),
        ("UpgradeInfo", BARE_404, "partial", "Who started an upgrade"),
    ],
)
def test_a_history_with_gaps_costs_only_itself_and_corrects_the_trigger_later(pair, pattern, response, outcome, words):
    gke, world = pair
    edit(gke.cluster("shop"), {"databaseEncryption.state": "ENCRYPTED"})
    world.run("snapshot")
    gke.update("shop", {"databaseEncryption.state": "DECRYPTED"})
    gke.fail(pattern, response)
    report = world.data("check")
    assert outcomes(report)["gke:updates"][0] == outcome
    assert words in outcomes(report)["gke:updates"][1]
    assert named(report["findings"], "reset") == {("gke/cluster", "databaseEncryption.state")}
    gke.heal()
    assert only(world.check())["trigger"] == "provider-update"


def test_nothing_but_the_listed_reads_leaves_the_sdk(pair):
    gke, world = pair
    cloud = connected(world)
    for attempt in (
        lambda: cloud.call("delete_cluster", Deadline(5), name=SHOP),
        lambda: cloud.sdk.delete_cluster(name=SHOP),
        lambda: cloud.sdk.set_legacy_abac(name=SHOP, enabled=True),
        lambda: cloud.sdk.get_server_config(name="projects/acme/locations/europe-west1"),
    ):
        with pytest.raises(SourceError, match="was not sent"):
            attempt()
    assert gke.requests == []


def test_discovery_names_its_gaps_and_the_role_has_just_what_is_used(pair):
    gke, world = pair
    gke.add("lab", location="us-east1-b")
    gke.add("lost", location="asia-east1-a")
    gke.add("foreign", account="other")
    gke.missing_zones = ["asia-east1-a"]
    gke.upgrade("shop", "1.35.1-gke.1")
    gke.upgrade("shop", "1.35.1-gke.1", pool="batch")
    assert world.run("snapshot").status == 0
    listed = discovery.clusters(Scope(name="acme", endpoint=gke.url, token_file="google-token"), world.folder, 10)
    assert [(place.name, place.location) for place in listed.places] == [
        ("lab", "us-east1-b"),
        ("shop", "europe-west1"),
    ]
    assert listed.gaps == ["GKE could not list asia-east1-a. Try again later."]
    role = yaml.safe_load((Path(__file__).parents[3] / "systemd/gke-role.yaml").read_text())
    assert set(role["includedPermissions"]) == gke.permissions == set(client.PERMISSIONS.values())


class TokenService(CloudServer):
    lifetime, numbers = 3600, itertools.count()

    def answer(self, request):
        self.issued = f"token-{next(self.numbers)}"
        self.accepting.add(self.issued)
        return Response({"access_token": self.issued, "expires_in": self.lifetime})

    def find(self, scopes):
        login = {"refresh_token": "hush", "client_id": "dummy", "client_secret": "hush"}
        return Credentials(None, token_uri=f"{self.url}/token", scopes=scopes, **login), None


def test_credentials_are_shared_renewed_and_never_quoted(pair):
    gke, _ = pair
    with TokenService() as service:
        service.accepting, service.lifetime = gke.tokens, 60  # as good as expired
        cloud = client.Connection(gke.url, Renewing(service.find))
        service.fail("token", Response({"error": "invalid_grant", "error_description": "hush"}, 400), times=1)
        with pytest.raises(SourceError, match="could not be renewed") as refused:
            cloud.call("get_cluster", Deadline(10), name=SHOP)
        assert "hush" not in str(refused.value)
        first, _ = cloud.token(Deadline(10))
        service.lifetime = 3600
        second, renew_at = cloud.token(Deadline(10))
        assert first != second
        assert timedelta(minutes=50) < renew_at - datetime.now(UTC) < timedelta(minutes=58)
        cloud.call("get_cluster", Deadline(10), name=SHOP)
        assert service.issued == second
        gke.tokens.remove(second)
        cloud.call("get_cluster", Deadline(10), name=SHOP)
        assert gke.requests[-1].headers["Authorization"] == f"Bearer {service.issued}" != f"Bearer {second}"
        scopes = parse_qs(service.requests[-1].body.decode())["scope"][0].split()
        assert [scope.rpartition("/")[2] for scope in scopes] == ["cloud-platform", "userinfo.email"]


def test_missing_credentials_say_how_to_get_some(pair):
    def find(scopes):
        raise DefaultCredentialsError("None here.")

    with pytest.raises(SourceError, match="application-default login"):
        client.Connection(pair[0].url, Renewing(find)).call("get_cluster", Deadline(10), name=SHOP)


@pytest.mark.parametrize("way", ["address", "name"])
def test_the_kubernetes_api_is_reached_with_the_cloud_token_as_it_is_renewed(pair, tmp_path, monkeypatch, way):
    gke, world = pair
    world.cluster["gke"]["kubernetes"] = True
    with ApiServer(tmp_path, control_plane=()) as api:
        host = api.url.removeprefix("https://")
        # The way that must not be taken leads to the stand-in for GKE, which speaks no TLS.
        wrong = gke.url.removeprefix("http://")
        cluster = edit(gke.cluster("shop"), {f"{DNS}.allowExternalTraffic": True})
        if way == "address":
            edit(cluster, {"endpoint": host, f"{DNS}.endpoint": wrong})
            cluster["masterAuth"]["clusterCaCertificate"] = encoded(api.authority.pem)
        else:
            edit(cluster, {"endpoint": wrong, f"{DNS}.endpoint": host, f"{IP}.enablePublicEndpoint": False})
            (tmp_path / "public.pem").write_bytes(api.authority.pem)
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
        for token in (TOKEN, "a-later-token"):
            (tmp_path / "google-token").write_text(token)
            gke.tokens, api.authorizations = {token}, {f"Bearer {token}"}
            result = world.run("check", "--format", "json")
            assert result.status == 0, result.out
            assert outcomes(result.json)["api:nodes"][0] == "ok"
        assert world.shown("kubelet/w1")
        edit(cluster, {f"{IP}.enabled": False, f"{DNS}.allowExternalTraffic": False})
        assert "Give it a `kubeconfig`" in world.coverage()["api:identity"]["detail"]
