"""Whether the record has all the subjects that a control is about. One that nobody reads might be in breach."""

from recorder.controls.scene import Scene
from recorder.controls.verdicts import UNCONCERNED, Verdict, weight
from recorder.forensics.focus import SERVERS, matching, names_one
from schemas.clouds.subjects import kind_of, provider_of, source_of
from schemas.controls.model import PLATFORMS, Control
from schemas.records import component_of, node_of
from schemas.wording import some

ELSEWHERE = Verdict("not-applicable", "it is for another platform")
_HIDDEN = Verdict("hidden", "the provider does not show it")
_NODES, _PODS = "api:nodes", "api:pods"


def takes_in(pattern: str, subject: str) -> bool:
    """As for other commands, and `gke/nodepool` stands for all of that kind too."""
    return matching(subject, pattern) or bool(provider_of(pattern) and subject.startswith(f"{pattern}/"))


def is_for(control: Control, scene: Scene) -> bool:
    return scene.platform in control.platforms or len(set(control.platforms)) == len(PLATFORMS)


class Reach:
    """At one snapshot."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._known: dict[str, Verdict] = {}

    def of(self, control: Control) -> Verdict:
        """What stands for the subjects that the record lacks. With none lacking, it weighs less than any other."""
        scene = self._scene
        if not is_for(control, scene):
            return ELSEWHERE if scene.platform else Verdict("unobserved", "the cluster's platform is not known")
        if control.manual:
            return Verdict("manual", control.manual)
        return max(
            (self._of_pattern(pattern, control) for pattern in control.subjects), key=lambda it: weight(it.result)
        )

    def _of_pattern(self, pattern: str, control: Control) -> Verdict:
        if pattern not in self._known:
            self._known[pattern] = self._lacking(pattern) or UNCONCERNED
        if control.must_exist and self._known[pattern] is UNCONCERNED and not self._any(pattern):
            return Verdict("breached", f"there is no {pattern}")
        return self._known[pattern]

    def _any(self, pattern: str) -> bool:
        return any(takes_in(pattern, subject) for subject in self._scene.of_kind[component_of(pattern)])

    def _lacking(self, pattern: str) -> Verdict | None:
        kind = component_of(pattern)
        if (names_one(pattern) or pattern == "Cluster") and pattern in self._scene.of_kind[kind]:
            return None
        if provider := provider_of(pattern):
            if self._scene.platform not in (provider, None):
                return None
            return self._unread(source_of(pattern)) or (
                self._unseen(pattern) if kind_of(pattern) == "cluster" else None
            )
        if kind in SERVERS:
            return self._lacking_servers(kind, pattern)
        if kind == "Node" or (kind == "kubelet" and _NODES in self._scene.coverage):
            return self._unread(_NODES)
        if kind == "kubelet":
            return self._unread_hosts() or self._unseen(kind)
        info = self._scene.objects.kinds.get(kind)
        if info is None or (info.only and pattern not in info.only):
            fix = ". Add it to `kinds`" if self._scene.objects.kinds else ""
            return Verdict("unobserved", f"the kind {kind} is not recorded{fix}")
        return self._unread(info.source)

    def _lacking_servers(self, kind: str, pattern: str) -> Verdict | None:
        scene = self._scene
        if not scene.of_kind[kind]:
            hiding = (scene.coverage.get(source) for source in (_PODS, f"{scene.platform}:control-plane"))
            hidden = any(item and item.outcome == "hidden" for item in hiding) and not scene.of_kind["kube-apiserver"]
            return _HIDDEN if hidden else self._unseen(kind)
        hosts = {node_of(subject) for subject in scene.of_kind[kind]}
        expected = {node for node, kinds in scene.serving.items() if kind in kinds}
        on_nodes = not hosts.isdisjoint(expected)  # an external etcd is not, and has only the config's hosts to go by
        missing = [f"{kind}/{node}" for node in sorted(expected - hosts) if on_nodes or kind != "etcd"]
        if missing := [subject for subject in missing if takes_in(pattern, subject)]:
            return Verdict("unobserved", f"no source reads {some(missing)}")
        if kind == "etcd" and len(scene.of_kind[kind]) < (members := self._etcd_members()):
            return Verdict("unobserved", f"etcd has {members} members, and not all are read")
        unlisted = self._unread(_NODES) if _NODES in scene.coverage else None
        return unlisted or (None if on_nodes else self._unread_hosts())

    def _etcd_members(self) -> int:
        servers = self._scene.of_kind["etcd"] | self._scene.of_kind["kube-apiserver"]
        settings = [entry.document.settings for subject in servers for entry in self._scene.entries(subject).values()]
        lists = (item.get(name) for item in settings for name in ("members", "etcd-servers"))
        return max((len(found) for found in lists if isinstance(found, list)), default=0)

    def _unread_hosts(self) -> Verdict | None:
        coverage = self._scene.coverage
        sources = (source for source in sorted(coverage) if source.startswith("ssh:") or source == _PODS)
        return next((self._unread(source) for source in sources if not coverage[source].complete), None)

    def _unread(self, source: str) -> Verdict | None:
        if self._scene.whole(source):
            return None
        found = self._scene.coverage.get(source)
        if found and found.outcome == "hidden":
            return _HIDDEN
        return Verdict(
            "unobserved", f"{source} was not read in full" if found else f"{source} is not among the sources"
        )

    def _unseen(self, pattern: str) -> Verdict | None:
        return None if self._any(pattern) else Verdict("unobserved", f"no source reads any {pattern}")
