import gzip
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from collectors.deadline import Deadline
from collectors.kubernetes import transport
from collectors.kubernetes.api import NotFound
from collectors.kubernetes.client import Client
from collectors.kubernetes.collect import read_identity, read_nodes
from collectors.kubernetes.kubeconfig import resolve
from schemas.errors import SourceError
from tests.support.apiserver import (
    TOKEN,
    cut_off,
    drip,
    hang,
    html,
    on_later_pages,
    raw,
    reply,
    status,
    times,
)

NODES = "/api/v1/nodes"
GZIP = {"Content-Encoding": "gzip"}
EMPTY = b'{"kind":"NodeList","items":[]}'


@pytest.fixture
def api(cluster):
    with Client(resolve([cluster.kubeconfig], None)) as client:
        yield client


FAULTS = {
    "a token that is none": (reply(b'{"kind":"NodeList","metadata":{"continue":{}},"items":[]}'), "whole NodeList"),
    "a 401": (status(401), "rejected the credentials"),
    "a 403": (status(403), "may not list nodes"),
    "a 429": (status(429, headers={"Retry-After": "3600"}), "429.*overloaded"),
    "a 500": (status(500, "etcdserver: no leader", {"Retry-After": "60"}), "500.*no leader"),
    "an HTML error": (html(404), "HTML page"),
    "HTML with 200": (html(), "200 OK and an HTML page"),
    "a redirect": (reply(b"", 302, {"Location": "/version"}), "redirects are not followed"),
    "a cut-off body": (cut_off, "before the reply was whole"),
    "a cut-off chunk": (
        raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1e\r\n" + EMPTY),
        "was whole",
    ),
    "cut-off gzip": (reply(gzip.compress(EMPTY)[:-8], 200, GZIP), "was whole"),
    "damaged gzip": (reply(b"not gzip", 200, GZIP), "damaged"),
    "no reply": (raw(b""), "was whole"),
    "another protocol": (raw(b"SSH-2.0-x\r\n"), "not HTTP"),
    "an empty body": (reply(b""), "not a whole NodeList"),
    "another kind": (reply({"kind": "PodList", "items": []}), "not a NodeList"),
    "no items": (reply({"kind": "NodeList"}), "with items"),
    "null items": (reply({"kind": "NodeList", "items": None}), "with items"),
    "a nameless item": (reply({"kind": "NodeList", "items": [{}]}), "named Nodes"),
    "deep nesting": (reply(b'{"kind":"NodeList","items":[' + b"[" * 100_000), "NodeList"),
    "endless pages": (reply({"kind": "NodeList", "items": [], "metadata": {"continue": "a"}}), "next page"),
    "a bad second page": (on_later_pages(html(404)), "HTML page"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_reply_is_never_an_empty_list_and_reads_the_same_twice(cluster, api, name):
    cluster.page_size = 1
    cluster.faults[NODES], problem = FAULTS[name]
    first, second = (read_nodes(api, Deadline(5)) for _ in range(2))
    assert first.nodes is None
    assert first.reading.outcome == ("denied" if name == "a 403" else "failed")
    assert re.search(problem, first.reading.detail)
    assert first == second
    assert "/version" not in cluster.requests


@pytest.mark.parametrize("fault", [hang, drip, raw(b"HTTP/1.1 200 OK\r\nX: ", then=b"x")])
def test_a_hung_or_dripping_reply_ends_at_the_deadline_and_the_client_lives_on(cluster, api, fault):
    cluster.faults[NODES] = fault
    assert read_nodes(api, Deadline(0.2)).reading.detail.startswith("timed out after 0.2s reading /api/v1/nodes")
    assert read_identity(api, Deadline(5)) == cluster.uid


def test_a_port_that_never_shakes_hands_times_out(cluster):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        path = cluster.write_kubeconfig(cluster={"server": f"https://127.0.0.1:{mute.getsockname()[1]}"})
        with Client(resolve([path], None)) as api, pytest.raises(SourceError, match="timed out"):
            read_identity(api, Deadline(0.2))


def test_closing_the_client_ends_its_reads(cluster):
    arrived = threading.Event()
    cluster.faults["*"] = lambda request: arrived.set() or hang(request)
    with Client(resolve([cluster.kubeconfig], None)) as api:
        pending = ThreadPoolExecutor(1).submit(api.get, "/version", Deadline(30))
        arrived.wait(5)
    assert "interrupted" in str(pending.exception(5))


def test_a_stopped_server_is_connection_refused(cluster, api):
    cluster.stop()
    with pytest.raises(SourceError, match=r"API server at 127\.0\.0\.1:\d+: connection refused"):
        read_identity(api, Deadline(5))


def test_a_name_that_does_not_resolve_is_explained(api, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(SourceError, match="does not resolve"):
        read_identity(api, Deadline(5))


@pytest.mark.parametrize("fault", [reply(b" " * 1500), reply(gzip.compress(b" " * 10**6), 200, GZIP)])
def test_an_oversized_reply_is_refused_packed_or_not(cluster, api, monkeypatch, fault):
    monkeypatch.setattr(transport, "MAX_BYTES", 1400)
    cluster.faults[NODES] = fault
    assert "the reply is over" in read_nodes(api, Deadline(5)).reading.detail


def test_a_passing_overload_is_retried_but_not_for_ever(cluster, api):
    cluster.faults["*"] = times(1, status(429))
    assert read_identity(api, Deadline(5)) == cluster.uid
    cluster.faults["*"] = status(503, f"read tcp 10.0.0.1:43210: reset after 1.25s for {TOKEN}")
    cluster.requests.clear()
    with pytest.raises(SourceError, match=r"503 Service Unavailable \(read tcp …: reset after … for …\)"):
        read_identity(api, Deadline(5))
    assert len(cluster.requests) == 3


def test_a_connection_is_kept_and_replaced_when_the_server_drops_it(cluster, api):
    for _ in range(3):
        read_identity(api, Deadline(5))
    assert len(cluster.listener.connections) == 1
    cluster.faults["*"] = times(1, raw(b""))
    assert read_identity(api, Deadline(5)) == cluster.uid


@pytest.mark.parametrize("expiries", [0, 1, 99])
def test_a_paged_list_is_whole_however_often_its_token_expires(cluster, api, expiries):
    for number in range(2, 6):
        cluster.add_node(f"w{number}")
    cluster.page_size = 2
    cluster.faults[NODES] = on_later_pages(times(expiries, status(410)))
    assert [node.name for node in read_nodes(api, Deadline(5)).nodes] == ["cp1", "w1", "w2", "w3", "w4", "w5"]


@pytest.mark.parametrize(
    ("fault", "absent"),
    [
        (status(404, 'configmaps "a" not found'), True),
        (status(404, "the server could not find the requested resource"), False),
        (reply(b"404 page not found", 404), False),
    ],
)
def test_only_kubernetes_can_say_that_an_object_is_absent(cluster, api, fault, absent):
    cluster.faults["*"] = fault
    with pytest.raises(SourceError) as raised:
        api.get("/api/v1/namespaces/kube-system/configmaps/a", Deadline(5))
    assert isinstance(raised.value, NotFound) is absent


@pytest.mark.parametrize(
    ("path", "permission"),
    [
        ("/api/v1/namespaces/kube-system", "get namespaces named kube-system"),
        ("/api/v1/namespaces/kube-system/pods?limit=1", "list pods in kube-system"),
        ("/api/v1/nodes/w1/proxy/configz", "get nodes/proxy"),
        ("/apis/rbac.authorization.k8s.io/v1/clusterroles", "list clusterroles"),
        ("/metrics", "get the non-resource URL /metrics"),
    ],
)
def test_a_403_names_the_missing_permission(cluster, api, path, permission):
    cluster.faults["*"] = status(403)
    with pytest.raises(SourceError, match=rf"may not {permission}\."):
        api.get(path, Deadline(5))


def test_an_identity_needs_a_uid(cluster, api):
    cluster.uid = ""
    with pytest.raises(SourceError, match="with a UID"):
        read_identity(api, Deadline(5))


def test_loopback_is_not_asked_to_compress_but_a_compressed_reply_is_read(cluster, recorder):
    cluster.faults["/api/v1/nodes"] = reply(gzip.compress(EMPTY), 200, GZIP)
    assert recorder.read(objects=False)["api:nodes"].outcome == "ok"
    assert cluster.last_headers["Accept-Encoding"] == "identity"
