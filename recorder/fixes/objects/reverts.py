"""The kubectl commands that take an object from what it is to what it should be."""

import re
from dataclasses import dataclass

from recorder.compare.objects.case import overlap
from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.compare import differences
from recorder.fixes.model import Fix, Problem, Step, Way
from recorder.fixes.objects.manifests import body, replacement
from recorder.fixes.objects.patches import patch
from recorder.fixes.shell import compact, piped
from schemas import paths
from schemas.loose import mapping
from schemas.objects import kinds
from schemas.records import Document, Json

_IMMUTABLE = {
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), ("roleRef",)),
    **dict.fromkeys(("Deployment", "DaemonSet", "StatefulSet"), ("spec.selector",)),
    "StorageClass": ("parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"),
    "PriorityClass": ("value", "preemptionPolicy"),
    "RuntimeClass": ("handler",),
    "ResourceQuota": ("spec.scopes",),
}
_DELETING = {
    "Namespace": "WARNING: this deletes everything in the namespace, volume claims included, and cannot be undone.",
    "CustomResourceDefinition": "WARNING: this deletes every object of that kind, and cannot be undone.",
}
_AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w.:-]*", re.ASCII)


@dataclass(frozen=True)
class Revert:
    problem: Problem
    inventory: Inventory
    why: str  # such as "as the code says"

    @property
    def subject(self) -> str:
        return self.problem.finding.subject

    @property
    def label(self) -> str:
        return self.subject.partition("/")[0]

    def towards(self, wanted: Document | None) -> Fix:
        live = self.inventory.get(self.subject)
        if live is None:
            return self._create(wanted) if wanted else Fix(notes=("It is gone already.",))
        if wanted is None:
            return self._delete(live)
        if setting := self.problem.finding.setting:
            return (
                self._replace(wanted, live, force=True)
                if self._immutable(setting, live)
                else self._patch(wanted, live, setting)
            )
        found = differences(self.subject, wanted, live, self.inventory, mode="observed")
        return self._replace(wanted, live, any(self._immutable(item.setting, live) for item in found))

    def _immutable(self, setting: str, live: Document) -> bool:
        if self.label == "ConfigMap" and live.settings.get("immutable"):
            return not setting.startswith("metadata.")
        return any(paths.within(setting, name) for name in _IMMUTABLE.get(self.label, ()))

    def _create(self, wanted: Document) -> Fix:
        if wanted.unknown or not wanted.complete:
            return Fix(
                revert=Way("Apply the code again. It holds values that cprec cannot know, so there is no command.")
            )
        notes, namespace = [], kinds.parts(self.subject)[1]
        if namespace and self.inventory.listed("Namespace") and not self.inventory.get(f"Namespace/{namespace}"):
            notes.append(f"The namespace {namespace} is gone too. Create that first.")
        if self.label == "Namespace":
            notes.append("This brings back the namespace, but nothing that was in it.")
        # What others wrote into it stays, since nothing may be left to write it again.
        command = piped(compact(body(self.subject, wanted)), self.problem.reach.kubectl("create", "-f", "-"))
        return Fix(revert=Way(f"Create it again, {self.why}.", steps=(Step(command),)), notes=tuple(notes))

    def _delete(self, live: Document) -> Fix:
        notes = []
        if self.problem.finding.kind == "reset":
            notes.append(
                f'An API server that starts creates it again, unless you empty it and set {_AUTOUPDATE} to "false".'
            )
        summary = f"Delete it. {_DELETING.get(self.label, '')}".strip()
        return Fix(revert=Way(summary, steps=(self._on(live, "delete"),)), notes=tuple(notes))

    def _replace(self, wanted: Document, live: Document, force: bool) -> Fix:
        kubectl = self.problem.reach.kubectl("replace", *(["--force"] if force else []), "-f", "-")
        steps = (Step(piped(compact(replacement(self.subject, wanted, live)), kubectl)),)
        if not force:
            return Fix(revert=Way(f"Replace all of it, {self.why}.", steps=steps))
        notes = (
            ["Your own access must not rest on this binding: it is gone for a moment."]
            if "Binding" in self.label
            else []
        )
        if "owners" in live.facts:
            notes.append("The new object has no owner references.")
        summary = f"The field is immutable, so delete the object and create all of it again, {self.why}."
        return Fix(revert=Way(summary, steps=steps), notes=tuple(notes))

    def _patch(self, wanted: Document, live: Document, setting: str) -> Fix:
        if self.subject in kinds.CONFIGMAPS and len(keys := paths.split(setting)) > 1 and keys[0] == "data":
            return self._patch_file(wanted, live, setting)
        found = patch(self.label, body(self.subject, live), body(self.subject, wanted), setting)
        if found is None:
            return Fix(revert=Way(f"Make {setting} {self.why}. The record does not show how: compare the two by hand."))
        steps = [self._on(live, "patch", f"--type={found.type}", "-p", compact(found.body))]
        summary, notes = f"Make {found.setting} {self.why}.", []
        if self.problem.finding.kind == "reset":
            pinned: Json = {"metadata": {"annotations": {_AUTOUPDATE: "false"}}}
            steps.insert(0, self._on(live, "patch", "--type=merge", "-p", compact(pinned)))
            summary += " The annotation keeps the API server from restoring it again."
            notes.append("Upgrades then add nothing to it, not even what a new version needs.")
        if found.type == "json" and found.body[0]["op"] == "test":
            notes.append("If kubectl refuses the patch, the object has changed since: take a snapshot and ask again.")
        return Fix(revert=Way(summary, steps=tuple(steps)), notes=tuple(notes))

    def _patch_file(self, wanted: Document, live: Document, setting: str) -> Fix:
        """The file is recorded parsed, so its text is neither known nor open to a patch."""
        name = paths.split(setting)[1]
        settings = {key: value for key, value in live.settings.items() if not overlap(key, setting)}
        settings |= {key: value for key, value in wanted.settings.items() if overlap(key, setting)}
        text = mapping(body(self.subject, Document(settings=settings, facts=live.facts)).get("data")).get(name)
        step = self._on(live, "patch", "--type=merge", "-p", compact({"data": {name: text}}))
        notes = [f"All of {name} is written, without comments. Take a snapshot right before, and after each such fix."]
        if self.subject.endswith("/kube-proxy"):
            notes.append("kube-proxy's pods must restart to load it.")
        return Fix(revert=Way(f"Make {setting} {self.why}.", steps=(step,)), notes=tuple(notes))

    def _on(self, live: Document, verb: str, *options: str) -> Step:
        _, namespace, name = kinds.parts(self.subject)
        kind, kubectl = self.inventory.kinds[self.label], self.problem.reach.kubectl
        group, _, version = kind.api_version.rpartition("/")
        resource = ".".join(filter(None, (kind.plural, version if "." in self.label else "", group)))
        if all(_PLAIN_NAME.fullmatch(text) for text in (resource, name, namespace or "none")):
            return Step(kubectl(*(("-n", namespace) if namespace else ()), verb, resource, name, *options))
        # RBAC names may hold almost anything. In JSON they are neither options nor control characters.
        stub = body(self.subject, Document(facts=live.facts))
        return Step(piped(compact(stub), kubectl(verb, "-f", "-", *options)))
