from datetime import timedelta

import pytest

from schemas.records import OBJECT, Unread
from tests.support.apiserver import html, reply

METRICS = "api:metrics"
SUBJECT = "FeatureGates/kube-apiserver"


def flagz(recorder):
    recorder.read(kubelet_config="off")
    return recorder.document(METRICS, SUBJECT, OBJECT).settings["ComponentFlagz"]


@pytest.mark.parametrize(
    ("change", "read_again"),
    [
        (lambda cluster, _: cluster.set_flags("kube-apiserver", "cp1", {"profiling": False}), False),
        (lambda cluster, _: cluster.pods.pop("kube-apiserver-cp1"), False),
        (lambda cluster, _: cluster.faults.update({"*/pods": html()}), False),
        (lambda cluster, _: cluster.set_flags("kube-apiserver", "cp1", {"feature-gates": "A=true"}), True),
        (lambda cluster, _: cluster.set_flags("kube-apiserver", "cp1", {"emulated-version": "1.32"}), True),
        (lambda cluster, _: cluster.upgrade("1.34.3"), True),
        (lambda _, recorder: setattr(recorder, "now", recorder.now + timedelta(hours=12)), True),
    ],
)
def test_metrics_are_read_again_only_when_the_gates_may_have_moved(cluster, recorder, change, read_again):
    assert flagz(recorder) is False
    cluster.gates["ComponentFlagz"] = True
    change(cluster, recorder)
    assert flagz(recorder) is flagz(recorder) is read_again
    assert cluster.requests.count("/metrics") == 1 + read_again


def test_where_api_servers_are_hidden_the_version_decides(cluster, recorder):
    cluster.remove_node("cp1")
    flagz(recorder)
    cluster.gates["ComponentFlagz"] = True
    assert flagz(recorder) is False
    cluster.version = "1.34.3"
    assert flagz(recorder) is True


def test_gates_stand_while_api_servers_differ(cluster, recorder):
    cluster.add_node("cp2", control_plane=True)
    flagz(recorder)
    cluster.gates["ComponentFlagz"] = True
    cluster.upgrade("1.34.3", ["cp1"])
    reading = recorder.read()[METRICS]
    assert (reading.outcome, reading.unread, reading.observations) == ("ok", (Unread(SUBJECT),), ())
    cluster.upgrade("1.34.3")
    assert flagz(recorder) is True


def test_an_answer_from_an_instance_of_another_version_is_not_kept(cluster, recorder):
    cluster.remove_node("cp1")
    cluster.faults["/version"] = reply({"gitVersion": "v1.34.3"})
    assert recorder.read()[METRICS].unread == (Unread(SUBJECT),)


@pytest.mark.parametrize(
    "body",
    [
        b"up 1\n",
        b'kubernetes_feature_enabled{name="A"} 1\nkubernetes_fea',
        b'kubernetes_feature_enabled{name="A"} 1\nkubernetes_feature_enabled{name="B"} NaN\n',
    ],
)
def test_metrics_without_all_the_gates_are_no_removal(cluster, recorder, body):
    flagz(recorder)
    recorder.now += timedelta(days=1)
    cluster.faults["/metrics"] = reply(body)
    assert recorder.read()[METRICS].outcome == "failed"
