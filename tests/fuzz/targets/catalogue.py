"""A learned catalogue file."""

import json
import tempfile
from pathlib import Path

from recorder.compare.changes import changes
from recorder.compare.forecast import forecast
from recorder.compare.views import Views
from schemas.catalogue.lookup import Catalogue
from schemas.errors import FileError
from schemas.records import CONFIG, FLAGS, PROCESS, Document
from schemas.rules.model import shipped
from schemas.state import Entry, Slot, State, canonical
from tests.fuzz.target import target

LEARNED = {
    "component": "kubelet",
    "version": "1.99",
    "evidence": "binary",
    "source": "v1.99.0",
    "flags": {"max-pods": {"type": "int"}, "node-labels": {"type": "map", "default": {}}, "config": {"type": "string"}},
    "gates": {"A": {"default": True, "stage": "BETA"}},
    "config": {
        "maxPods": {"type": "int", "default": 110, "zero_is_unset": True},
        "evictionHard": {"type": "map", "item": "quantity", "default": {"memory.available": "100Mi"}},
        "clusterDNS": {"type": "list", "default": ["a"]},
    },
    "legacy": {"maxPods": 5},
    "flag_fields": {"max-pods": "maxPods"},
    "renames": {"old": "maxPods"},
    "stock": {"kubeadm": {"kubelet": {"clusterDNS": ["b"]}}},
}


def state(version):
    parts = {
        PROCESS: Document(facts={"version": version, "installer": "kubeadm"}),
        FLAGS: Document(settings={"config": "/c", "node-labels.a": "b"}, origin="flag"),
        CONFIG: Document(settings={"old": 7, "evictionHard.x": "1Gi", "featureGates.A": False}, origin="file"),
    }
    slots = {Slot("ssh:w", "kubelet/w", "running", part): each for part, each in parts.items()}
    return State(1, {slot: Entry(each, canonical(each), 1) for slot, each in slots.items()})


@target(
    seeds=[json.dumps(LEARNED)],
    words=['"map"', '"list"', '"json"', '"default": 1,', '"default": [{}],', "null", '\\"', "\\\\", ".", "[" * 300],
    rounds=60,
)
def learned(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "1.99", "kubelet.json")
        path.parent.mkdir()
        path.write_bytes(data)
        catalogue = Catalogue.installed([Path(folder)])
        try:
            defaults = catalogue.get("kubelet", "1.99.0")
        except FileError:
            return
        in_use(catalogue, defaults, data)


def in_use(catalogue, defaults, data):
    # A snapshot stores it under these names, and reads it back by them.
    assert (defaults.component, defaults.version) == ("kubelet", "1.99")
    assert defaults.flags and defaults.config
    assert json.loads(data).keys() <= set(defaults.__struct_fields__)
    before, after = (Views(state(version), catalogue, shipped()) for version in ("1.99.0", "1.99.1"))
    running = after.of("kubelet/w")
    canonical([(value := running.get(name)) and value.value for name in running.names()])
    assert [change.setting for change in changes(before, after, "running")] == ["version"]
    list(forecast(Views(state("1.100.0"), catalogue, shipped()), "1.99"))
