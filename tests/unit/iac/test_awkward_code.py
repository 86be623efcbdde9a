"""Files that could hang a reader, crash it or pass in silence."""

import pytest

from schemas.errors import FileError
from schemas.yamltext import load_all

ROLE = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: a}\n"


def settings(declared):
    [reading] = declared.readings
    return {each.subject: each.document.settings for each in reading.observations}


@pytest.mark.parametrize("anchored", ["&a {}", "&a\n  ? {}\n  : 1"], ids=["text", "key"])
def test_aliases_of_a_long_text_count_by_its_length(anchored):
    text = f"a: {anchored.format('x' * 20_000)}\nb: &b [{'*a,' * 100}]\nc: [{'*b,' * 100}]\n"
    with pytest.raises(FileError, match="aliases expand"):
        load_all(text, "f")


def test_a_control_character_beside_a_border_is_refused_as_anywhere_else():
    with pytest.raises(FileError, match=r"f:2: .*control character"):
        load_all("a: 1\n--- # \0\nb: 2\n", "f")


def test_a_broken_inventory_with_a_line_of_hashes_is_reported(declare):
    text = f"all:\n  kube_node:\n    {'#' * 80}\n    x: 1\n  k8s_cluster:\n    hosts: [\n"
    [reading] = declare({"hosts.yml": text}, ["."]).readings
    assert reading.outcome == "partial" and reading.detail.startswith("hosts.yml:6: not valid YAML")


def test_a_host_may_have_many_ranges_and_a_port(declare):
    text = f"[kube_node]\nw{'[1:1]' * 60} kubelet_max_pods=9\nx[1:1]:22 kubelet_max_pods=8\n"
    assert settings(declare({"hosts.ini": text})) == {
        f"kubelet/w{'1' * 60}": {"maxPods": 9},
        "kubelet/x1": {"maxPods": 8},
    }


def test_a_range_that_runs_backwards_is_an_error_and_not_no_hosts(declare):
    [reading] = declare({"hosts.ini": "[kube_node]\nw[9:1] kubelet_max_pods=9\n"}).readings
    assert reading.detail == "hosts.ini:2: a range of hosts ends before it starts. Turn it round."


@pytest.mark.parametrize("literal", ["'\\ud800'", "0x" + "f" * 5000], ids=["surrogate", "number"])
def test_a_literal_that_json_cannot_hold_stays_as_it_is_written(declare, literal):
    declared = declare({"hosts.ini": f"[kube_node]\nw1\n[all:vars]\ndns_domain={literal}\n"})
    assert settings(declared) == {"kubelet/*": {"clusterDomain": literal}}


def test_an_object_whose_metadata_is_misspelt_is_not_dropped_in_silence(declare):
    text = f"{ROLE}---\napiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetdata: {{name: a}}\n"
    assert declare({"a.yaml": text}).notes == ["a.yaml:5: skipped: it has no `metadata`."]


def test_an_entry_that_declares_nothing_says_which_files_were_read(declare):
    declared = declare({"a.yaml": "apiVersion: v1\nkind: List\nitems: []\n"})
    assert declared.notes == ["a.yaml:1: nothing in it is compared."]
