"""A long history of a busy cluster, kept in a cache folder: `python -m benchmarks.year [YEARS]` prints its path.

It starts from the demo's real kubeadm cluster, grown to 1,500 subjects. Each day has 288 snapshots, 20 changes and 20
replaced nodes; there are three upgrades a year, and a failed read a month. Two changes a day open a finding, which
lasts up to two weeks, and each upgrade opens 15. The last year of a longer history has the same events as a history of
one year.

The entries are those that `writer.add_snapshot` would make, and go through `writer.append`, so `cprec verify` accepts
the file. Only the root is kept up to date here, rather than worked out anew, which would take hours.
"""

import bisect
import hashlib
import random
import sqlite3
import sys
import tempfile
from pathlib import Path

import platformdirs
from msgspec.structs import replace

from recorder.compare.views import Views
from recorder.demo.replay import replay
from recorder.store import chain, clusters, database, documents, states, writer
from schemas import migrations
from schemas.catalogue.lookup import Catalogue
from schemas.findings import Finding, Transition
from schemas.records import COMPONENTS, CONFIG, CONTROL_PLANE, FLAGS, OBJECT, PROCESS, Document, node_of
from schemas.rules.model import shipped
from schemas.state import Coverage, Entry, Slot, State, Upgrade

NAME = "prod"
END = 1_767_225_600_000  # 2026-01-01
DAY, INTERVAL, PER_DAY = 86_400_000, 300_000, 288
SUBJECTS, WORKERS = 1500, 100
# Each of these changes once a month, besides the upgrades.
KUBELET, API_SERVER, ROLE = "kubelet/cp1", "kube-apiserver/cp1", "Role/team-007/app-0"

_VERSIONS = ("1.34.3", "1.33.4", "1.32.3", "1.31.4", "1.30.2", "1.29.6")  # backwards from the end, and round again
_UPGRADE_DAYS = 122
_LOST = {"profiling": (False, True), "request-timeout": ("5m0s", "1m0s"), "audit-log-path": ("/var/log/audit", "")}
_LOST |= {"tls-min-version": ("VersionTLS13", ""), "audit-log-maxage": (30, 0)}
_WHY = "It differs from what was agreed, so the next review of this cluster will not match what is in force."
_RBAC = "rbac.authorization.k8s.io"
_SOURCES = {
    "Role": "api:roles",
    "RoleBinding": "api:rolebindings",
    "NetworkPolicy": "api:networkpolicies",
    "Namespace": "api:namespaces",
}


def history(days: int = 365) -> Path:
    """Built once for each length, format and version of this file."""
    recipe = hashlib.sha256(Path(__file__).read_bytes() + repr(migrations.STEPS).encode()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("cprec-benchmarks", ensure_exists=True)
    path = folder / f"{days}-days-{recipe}.db"
    if not path.exists():
        for outdated in folder.glob(f"{days}-days-*"):
            outdated.unlink()
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            build(Path(scratch, "history.db"), days)
            Path(scratch, "history.db").rename(path)
    return path


def build(path: Path, days: int) -> None:
    with database.writable(path) as db:
        with database.transaction(db):
            cluster = _Cluster(db, writer.create_cluster(db, NAME, END - days * DAY).id, days)
        for left in range(days, 0, -1):
            with database.transaction(db):
                cluster.live_through(left)


def _object(subject: str, chance: random.Random) -> tuple[Slot, Document]:
    kind, *_, name = subject.split("/")
    resources = sorted(chance.sample(["pods", "services", "configmaps", "secrets", "endpoints", "events"], 2))
    people = [f"user{chance.randrange(5000)}@example.com" for _ in range(2)]
    version, settings = {
        "Role": (
            f"{_RBAC}/v1",
            {
                "rules": [
                    {"apiGroups": [""], "resources": resources, "verbs": ["get", "list", "watch"]},
                    {"apiGroups": ["apps"], "resourceNames": [f"web-{chance.randrange(9999)}"]}
                    | {"resources": ["deployments"], "verbs": ["get", "patch"]},
                ]
            },
        ),
        "RoleBinding": (
            f"{_RBAC}/v1",
            {"roleRef.apiGroup": _RBAC, "roleRef.kind": "Role", "roleRef.name": name}
            | {"subjects": [{"apiGroup": _RBAC, "kind": "User", "name": person} for person in people]},
        ),
        "NetworkPolicy": (
            "networking.k8s.io/v1",
            {"spec.podSelector.matchLabels.app": name, "spec.policyTypes": ["Ingress"]}
            | {"spec.ingress": [{"ports": [{"port": chance.randrange(1024, 65535), "protocol": "TCP"}]}]},
        ),
        "Namespace": (
            "v1",
            {'metadata.labels."kubernetes.io/metadata.name"': name, "spec.finalizers": ["kubernetes"]}
            | {"metadata.labels.cost-centre": str(chance.randrange(9999))},
        ),
    }[kind]
    document = Document(settings=settings, facts={"apiVersion": version, "managers": ["argocd-controller"]})
    return Slot(_SOURCES[kind], subject, "running", OBJECT), document


class _Cluster:
    def __init__(self, db: sqlite3.Connection, cluster: int, days: int) -> None:
        self.db, self.id, self.snapshot, self.root = db, cluster, 0, b""
        self.held, self.leaves, self.leaf_of, self.pending = {}, [], {}, {}
        self.upgrades: tuple[Upgrade, ...] = ()
        self.version = _version(days)
        self.row, self.opening, self.open = clusters.named(db, NAME), [], {}
        with tempfile.TemporaryDirectory() as folder:
            list(replay(Path(folder, "demo.db")))
            with database.readable(Path(folder, "demo.db")) as demo:
                real = states.load(demo, clusters.named(demo, "demo").id, 2)
        self.worker = {slot: entry.document for slot, entry in real.entries.items() if node_of(slot.subject) == "w1"}
        for slot, entry in real.entries.items():
            if slot.source != "ssh:w1" and node_of(slot.subject) != "w1":
                for member in ("cp1", "cp2", "cp3"):
                    self.pending[Slot(*(part.replace("cp1", member) for part in slot))] = entry.document
        for source in {slot.source for slot in self.pending} | real.coverage.keys() - {"ssh:w1"}:
            self.pending[states.coverage_slot(source)] = Coverage(source, "ok")
        self.pending |= {states.CONFIG_SLOT: {"name": NAME, "interval": "5m"}, states.RULES_SLOT: shipped()}
        self.pending[states.UPGRADES_SLOT] = ()
        chance, self.workers = random.Random(0), []
        for _ in range(WORKERS):
            self._add_node(chance)
        kinds = [*((kind, 4) for kind in ("Role", "RoleBinding")), ("NetworkPolicy", 2)]
        names = [
            name
            for team in (f"team-{number:03}" for number in range(150))
            for name in (f"Namespace/{team}", *(f"{kind}/{team}/app-{n}" for kind, many in kinds for n in range(many)))
        ]
        there = {slot.subject for slot in self.pending if slot.view == "running"}
        self.objects = names[: SUBJECTS - len(there)]
        self.pending.update(_object(name, chance) for name in self.objects)
        self.objects.remove(ROLE)
        self._move_to(self.version)

    def live_through(self, left: int) -> None:
        """The day that starts so many days before the end."""
        chance = random.Random(left)
        moments = chance.sample(range(4, PER_DAY), 40)
        plan = dict.fromkeys(moments[:20], self._replace_node) | dict.fromkeys(moments[20:], self._edit_object)
        plan |= dict.fromkeys(moments[20:22], self._edit_badly)
        if monthly := {5: self._edit_kubelet, 15: self._edit_server, 25: self._edit_role}.get(left % 30):
            plan[moments[-1]] = monthly
        for moment in range(PER_DAY):
            if moment in plan:
                plan[moment](chance)
            elif moment == 1 and _version(left) != self.version:
                self.upgrades = (*self.upgrades, Upgrade(self.snapshot + 1, self.version, _version(left)))
                self.pending[states.UPGRADES_SLOT] = self.upgrades
                self._reset(self.upgrades[-1])
                self._move_to(_version(left))
            elif moment in (2, 3) and left % 30 == 10:
                failed = Coverage("api:roles", "failed", "it timed out.", last_read=self.snapshot)
                self.pending[states.coverage_slot("api:roles")] = failed if moment == 2 else Coverage("api:roles", "ok")
            self._record(END - left * DAY + (moment + 1) * INTERVAL, chance.randrange(600, 1400))

    def _record(self, at: int, took: int) -> None:
        changed, dropped = [], []
        for slot, value in sorted(self.pending.items(), key=lambda item: item[0]):
            if value == self.held.get(slot):
                continue
            if slot in self.held:
                del self.leaves[bisect.bisect_left(self.leaves, self.leaf_of.pop(slot))], self.held[slot]
            if value is None:
                dropped.append(tuple(slot))
                continue
            content_hash = documents.put(self.db, value)
            self.held[slot], self.leaf_of[slot] = value, chain.leaf(slot, content_hash)
            bisect.insort(self.leaves, self.leaf_of[slot])
            changed.append((*slot, content_hash.hex()))
        if self.pending:
            self.root, self.pending = chain.root(self.leaves), {}
        writer.append(self.db, self.id, at, chain.SnapshotTaken(took, None, tuple(changed), tuple(dropped)), self.root)
        self.snapshot += 1
        moves = [
            Transition(self.open.pop(key)[0], "resolved") for key, (_, end) in list(self.open.items()) if end <= at
        ]
        while self.opening:
            finding = self.opening.pop()
            self.open[finding.id(NAME)] = finding, at + random.Random(at).randrange(14 * DAY)
            moves.append(Transition(finding, "open"))
        writer.add_transitions(self.db, self.row, at, moves)

    def _reset(self, upgrade: Upgrade) -> None:
        common = Finding(kind="reset", subject="", severity="high", message=_WHY, trigger="upgrade")
        common = replace(common, versions=(upgrade.before, upgrade.after), snapshot=upgrade.snapshot)
        self.opening += (
            replace(common, subject=f"kube-apiserver/{node}", setting=name, previous=was, value=now, default=now)
            for node in ("cp1", "cp2", "cp3")
            for name, (was, now) in _LOST.items()
        )

    def _move_to(self, version: str) -> None:
        self.version = version
        for slot, document in (self.held | self.pending).items():
            kind, _, name = slot.subject.partition("/")
            moves = kind in (*CONTROL_PLANE, "Cluster") or (kind == "kubelet" and name.startswith("cp"))
            if moves and "version" in document.facts:
                self.pending[slot] = replace(document, facts=document.facts | {"version": version})
        now = self.held | self.pending
        entries = {slot: Entry(item, b"", 1) for slot, item in now.items() if slot.subject.startswith(COMPONENTS)}
        in_use = Views(State(1, entries), Catalogue.installed(), shipped()).catalogue_in_use()
        self.pending |= {slot: None for slot in self.held if slot.subject == "catalogue"}
        self.pending |= {states.catalogue_slot(item): item for item in in_use}

    def _add_node(self, chance: random.Random) -> None:
        address = ".".join(str(chance.randrange(256)) for _ in range(3))
        name, slots = f"ip-10-{address.replace('.', '-')}", []
        for slot, document in self.worker.items():
            if slot.source.startswith("api:"):
                own = {"address": f"10.{address}", "hostname": name, "machine_id": chance.randbytes(16).hex()}
                own |= {"uid": chance.randbytes(18).hex()}
                facts = own if slot.part == OBJECT else {"version": self.version}
                slots.append(slot._replace(subject=slot.subject.replace("w1", name)))
                self.pending[slots[-1]] = replace(document, facts=facts)
        self.workers.append(slots)

    def _replace_node(self, chance: random.Random) -> None:
        self.pending |= dict.fromkeys(self.workers.pop(0))
        self._add_node(chance)

    def _edit_object(self, chance: random.Random) -> None:
        self.pending.update([_object(chance.choice(self.objects), chance)])

    def _edit_badly(self, chance: random.Random) -> None:
        self._edit_object(chance)
        for slot, after in self.pending.items():
            before = self.held[slot]
            for name in (name for name, value in after.settings.items() if value != before.settings[name]):
                finding = Finding(kind="risky-change", subject=slot.subject, severity="medium", message=_WHY)
                values = {"previous": before.settings[name], "value": after.settings[name]}
                self.opening.append(replace(finding, setting=name, before=before, snapshot=self.snapshot + 1, **values))

    def _edit_role(self, chance: random.Random) -> None:
        self.pending.update([_object(ROLE, chance)])

    def _edit_kubelet(self, chance: random.Random) -> None:
        self._edit(KUBELET, CONFIG, {"maxPods": chance.randrange(111, 9999)}, chance)

    def _edit_server(self, chance: random.Random) -> None:
        self._edit(API_SERVER, FLAGS, {"audit-log-maxage": chance.randrange(1, 9999)}, chance)

    def _edit(self, subject: str, part: str, settings: dict[str, int], chance: random.Random) -> None:
        for slot, document in self.held.items():
            if slot.subject == subject and slot.part == part:
                self.pending[slot] = replace(document, settings=document.settings | settings)
            elif slot.subject == subject and slot.part == PROCESS and "instance" in document.facts:
                self.pending[slot] = replace(document, facts=document.facts | {"instance": chance.randbytes(32).hex()})


def _version(left: int) -> str:
    return _VERSIONS[(left + _UPGRADE_DAYS // 2) // _UPGRADE_DAYS % len(_VERSIONS)]


if __name__ == "__main__":
    print(history(round(365 * float(sys.argv[1] if sys.argv[1:] else 1))))
