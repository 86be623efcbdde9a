"""Hand-made clusters, recorded through the real store, for deciding controls on."""

from functools import cache

from recorder.compare.advance import advance
from recorder.compare.views import Views
from recorder.controls.period import at_snapshot, over_period
from recorder.store import clusters, writer
from schemas.catalogue.lookup import Catalogue
from schemas.controls import reading
from schemas.objects import kinds
from schemas.records import CONFIG, FLAGS, OBJECT, PROCESS, Document, Observation, Reading, Unread, component_of
from schemas.rules.model import shipped
from schemas.state import State

START, STEP = 1_767_225_600_000, 300_000
SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
KINDS = {kind: f"api:{kind.lower()}s" for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")}
KINDS |= {"Namespace": "api:namespaces", "NetworkPolicy": "api:networkpolicies", "ServiceAccount": "api:accounts"}
installed = cache(Catalogue.installed)


def named(*ids):
    return [control for control in reading.shipped() if control.id in ids]


def role(verbs, resources, group="", **more):
    return {"rules": [{"verbs": verbs.split(), "apiGroups": [group], "resources": resources.split(), **more}]}


def binding(to, name="ann", kind="User", **more):
    its_kind, _, its_name = to.partition("/")
    return {"roleRef.kind": its_kind, "roleRef.name": its_name, "subjects": [{"kind": kind, "name": name, **more}]}


class Cluster:
    """Edit its attributes, and `record`. `settings` is by subject; `failing` names sources, and `unread` subjects."""

    def __init__(self, db, **config):
        self.db, self.config, self.state, self.at = db, config, State(), START - STEP
        self.id = writer.create_cluster(db, "prod", START).id
        self.version, self.git_version = "1.33.4", "v1.33.4"
        self.nodes = {"cp1": ["control-plane"], "w1": []}
        self.settings = {f"{kind}/cp1": {} for kind in SERVERS} | {"kubelet/cp1": {}, "kubelet/w1": {}}
        self.files, self.failing, self.unread, self.more = {}, set(), set(), []

    @property
    def row(self):
        return clusters.named(self.db, "prod")

    def record(self, after=STEP):
        self.at += after
        last, self.state = self.state, advance(self.state, [*self._readings(), *self.more])
        catalogue = Views(self.state, installed(), shipped()).catalogue_in_use()
        writer.add_snapshot(
            self.db,
            self.id,
            self.state,
            started=self.at,
            at=self.at,
            tag=None,
            config=self.config,
            rules=shipped(),
            catalogue=catalogue,
            last=last,
        )
        return self.at

    def seen(self, controls, number=None):
        """By id: the one stretch of a snapshot, by default a new one."""
        at = self.at if number else self.record()
        found = at_snapshot(self.db, self.row, number or self.state.snapshot, at, controls)
        return {item.control.id: item.stretches[0] for item in found}

    def result(self, control_id):
        return self.seen(named(control_id))[control_id].result

    def stretches(self, control_id, start=START, end=None):
        return over_period(self.db, self.row, start, end or self.at + 1, named(control_id))[0].stretches

    def _readings(self):
        by_source = {source: [] for source in ("api:nodes", "api:pods", "api:configz", *KINDS.values())}
        for source, subject, part, document in self._documents():
            by_source.setdefault(source, []).append(Observation(subject, "running", part, document))
        for source, items in by_source.items():
            missed = tuple(Unread(name) for name in sorted(self.unread.intersection(item.subject for item in items)))
            kept = tuple(item for item in items if item.subject not in self.unread)
            if source in self.failing:
                yield Reading(source, "failed", "it timed out.")
            elif source == "api:pods" and not items:
                yield Reading(source, "hidden")
            else:
                yield Reading(source, "partial" if missed else "ok", observations=kept, unread=missed)

    def _documents(self):
        version = {"version": self.version}
        listed = {kind: {"source": source, "api_version": "v1", "plural": "x"} for kind, source in KINDS.items()}
        yield kinds.DISCOVERY, kinds.KINDS_SUBJECT, OBJECT, Document(facts=listed)
        yield "api:version", "Cluster", OBJECT, Document(facts=version | {"git_version": self.git_version})
        for node, roles in self.nodes.items():
            yield "api:nodes", f"Node/{node}", OBJECT, Document(settings={"roles": roles, "pool": node[0]})
        yield from (("api:nodes", f"kubelet/{node}", PROCESS, Document(facts=version)) for node in self.nodes)
        for (subject, pointer), settings in self.files.items():
            yield f"ssh:{subject.split('/')[1]}", subject, pointer, Document(settings=dict(settings), origin="file")
        for subject, own in self.settings.items():
            kind, settings = component_of(subject), dict(own)
            if kind in SERVERS:
                yield "api:pods", subject, FLAGS, Document(settings=settings, origin="flag")
                yield "api:pods", subject, PROCESS, Document(facts={"version": "3.5.21"} if kind == "etcd" else version)
            elif kind == "kubelet":
                yield "api:configz", subject, CONFIG, Document(settings=settings, origin="file", facts=version)
            else:
                yield KINDS[kind], subject, OBJECT, Document(settings=settings)
