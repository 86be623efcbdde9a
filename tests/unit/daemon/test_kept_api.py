import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from collectors import descriptors
from collectors.clouds.api import Endpoint
from collectors.deadline import Deadline
from collectors.kept import Kept
from collectors.kubernetes.collect import read_identity
from recorder.recording import Recorder
from recorder.setup import Setup
from schemas.config import Cluster, Config
from schemas.errors import SourceError
from tests.support.apiserver import TOKEN, ApiServer, Authority, hang
from tests.support.daemon import eventually

V1 = "client.authentication.k8s.io/v1"
PROD = Cluster(name="prod", kubeconfig="kubeconfig", timeout="5s")


@pytest.fixture
def server(tmp_path):
    with ApiServer(tmp_path) as made:
        yield made


@pytest.fixture
def kept():
    made = Kept()
    yield made
    made.keep_only([])


@pytest.fixture
def record(server, kept, tmp_path):
    def complete(cluster=PROD):
        setup = Setup(Config(), tmp_path / "cprec.yaml", tmp_path / "history.db")
        return Recorder(setup, outside=kept.of(cluster)).record(cluster, None, lambda _: None).complete

    return complete


def one_pass(kept, server, cluster=PROD):
    with kept.of(cluster).api([server.kubeconfig], None) as api:
        read_identity(api, Deadline(5))
        api.get("/version", Deadline(5))


def still_open(server):
    return sum(connection.fileno() != -1 for connection in server.listener.connections)


def with_plugin(server, **fields):
    """Returns a function that counts the plugin's runs."""
    status = json.dumps({"apiVersion": V1, "kind": "ExecCredential", "status": {"token": TOKEN} | fields})
    (server.folder / "login").write_text(f"#!/bin/sh\necho >> {server.folder}/runs\necho '{status}'\n")
    (server.folder / "login").chmod(0o700)
    server.write_kubeconfig({"exec": {"apiVersion": V1, "command": "./login"}})
    return lambda: len((server.folder / "runs").read_text())


def test_later_snapshots_use_the_connections_and_the_token_of_earlier_ones(server, record):
    runs = with_plugin(server, expirationTimestamp="2999-01-01T00:00:00Z")
    assert record()
    earlier, used = set(server.listener.connections), []
    server.faults["*"] = lambda request: used.append(request.connection) or True
    assert record()
    assert earlier & set(used)
    assert len(set(used) - earlier) < len(earlier)
    assert runs() == 1


def test_a_token_that_has_expired_is_asked_for_again(server, kept):
    runs = with_plugin(server, expirationTimestamp="2001-01-01T00:00:00Z")
    one_pass(kept, server)
    before = runs()
    one_pass(kept, server)
    assert runs() > before


def test_a_changed_kubeconfig_takes_effect_and_closes_what_was_open(server, kept):
    one_pass(kept, server)
    server.authorizations.add("Bearer another")
    server.write_kubeconfig({"token": "another"})
    one_pass(kept, server)
    assert server.last_headers["Authorization"] == "Bearer another"
    eventually(lambda: server.listener.connections[0].fileno() == -1)


def test_a_changed_token_file_takes_effect_while_the_old_token_is_still_good(server, kept, tmp_path):
    server.write_kubeconfig({"tokenFile": "token"})
    server.authorizations |= {"Bearer one", "Bearer two"}
    for token in ("one", "two"):
        (tmp_path / "token").write_text(token)
        one_pass(kept, server)
        assert server.last_headers["Authorization"] == f"Bearer {token}"


def test_no_request_goes_out_under_a_certificate_that_was_replaced(server, record, tmp_path):
    server.write_kubeconfig({"client-certificate": "me.pem", "client-key": "me.pem"})
    for name in ("one", "two"):
        (tmp_path / "me.pem").write_bytes(b"".join(server.authority.issue(name)))
        seen = set()
        server.faults["*"] = lambda request, seen=seen: seen.add(request.connection.getpeercert()["subject"]) or True
        assert record()
        assert seen == {((("commonName", name),),)}


@pytest.mark.parametrize(("life", "asked"), [(timedelta(minutes=14), 1), (None, 2)])
def test_a_provider_s_token_is_kept_unless_it_has_no_date_as_one_from_a_file(server, kept, life, asked):
    tokens = []

    def token(_deadline):
        tokens.append(TOKEN)
        return TOKEN, life and datetime.now(UTC) + life

    for _ in range(2):
        cloud, endpoint = SimpleNamespace(token=token), Endpoint(server.url, server.authority.pem)
        with kept.of(PROD).managed_api(cloud, endpoint) as api:
            read_identity(api, Deadline(5))
            api.get("/version", Deadline(5))
    assert len(tokens) == asked


def test_connections_that_the_server_closed_cost_no_blind_snapshot(server, record):
    assert record()
    server.listener.hang_up()
    assert record()


def test_connections_that_a_firewall_forgot_cost_no_blind_snapshot(server, record):
    assert record()
    forgotten, tried = set(server.listener.connections), []
    server.faults["*"] = lambda request: tried.append(1) or hang(request) if request.connection in forgotten else True
    assert record()
    assert tried


def test_old_connections_are_not_used_once_the_name_leads_to_another_cluster(server, record):
    assert record()
    earlier, used = set(server.listener.connections), set()
    server.faults["*"] = lambda request: used.add(request.connection) or True
    server.uid = "another"
    assert not record()
    assert used.isdisjoint(earlier)
    eventually(lambda: all(connection.fileno() == -1 for connection in earlier))


def test_two_clusters_with_one_kubeconfig_share_neither_connections_nor_tokens(server, kept):
    runs = with_plugin(server)
    one_pass(kept, server)
    one_pass(kept, server, replace(PROD, name="other"))
    assert (runs(), len(server.listener.connections)) == (2, 2)


@pytest.mark.parametrize("remaining", [[], [replace(PROD, timeout="9s")]])
def test_a_cluster_that_is_dropped_or_changed_is_closed(server, kept, remaining):
    one_pass(kept, server)
    assert still_open(server) == 1
    kept.keep_only(remaining)
    one_pass(kept, server)  # it had fallen due before
    eventually(lambda: still_open(server) == 0)


def test_a_pass_that_is_under_way_at_a_reload_finishes_and_is_then_closed(server, kept):
    with kept.of(PROD).api([server.kubeconfig], None) as api:
        kept.keep_only([])
        assert read_identity(api, Deadline(5)) == server.uid
    eventually(lambda: still_open(server) == 0)


def test_idle_connections_are_bounded_across_clusters(server, kept, monkeypatch):
    monkeypatch.setattr(descriptors, "limit", lambda: 12)
    clusters = [replace(PROD, name=f"c{number}") for number in range(5)]
    kept.keep_only(clusters)
    for cluster in clusters * 2:
        one_pass(kept, server, cluster)
    eventually(lambda: still_open(server) == 3)


def test_hung_requests_keep_no_other_waiting_and_few_connections_stay_open(server, kept):
    together = threading.Barrier(20)
    server.faults["/version"] = lambda _: together.wait(30) >= 0
    with kept.of(PROD).api([server.kubeconfig], None) as api, ThreadPoolExecutor(20) as threads:
        assert all(threads.map(lambda _: api.get("/version", Deadline(10)), range(20)))
    eventually(lambda: still_open(server) == 8)


def test_a_replaced_authority_is_not_bypassed_by_open_connections(server, kept, tmp_path):
    (tmp_path / "ca.pem").write_bytes(server.authority.pem)
    server.write_kubeconfig(cluster={"certificate-authority": "ca.pem", "certificate-authority-data": None})
    one_pass(kept, server)
    (tmp_path / "ca.pem").write_bytes(Authority("other").pem)
    with pytest.raises(SourceError, match="certificate-authority"):
        one_pass(kept, server)
