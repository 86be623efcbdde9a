"""The four views of each subject in a state, under one catalogue and one set of rules."""

from collections.abc import Iterable

from msgspec.structs import replace

from recorder.compare.baseline import Baseline
from recorder.compare.clouds import resources
from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.effective import Layer, Settings
from recorder.compare.intended import Intended
from recorder.compare.layers import layer_of
from recorder.compare.objects.inventory import Inventory
from recorder.compare.statements import matches
from recorder.compare.topology import Topology
from schemas.catalogue.lookup import Catalogue
from schemas.catalogue.model import Defaults
from schemas.catalogue.stock import WITH_OWN_FILE
from schemas.clouds.model import ProviderDefaults
from schemas.clouds.subjects import PROVIDERS, RESOURCE, provider_of
from schemas.records import COMPONENTS, PROCESS, REGISTRATION, Document, View, component_of, node_of
from schemas.rules.model import Rules
from schemas.state import Slot, State


class Views:
    def __init__(self, state: State, catalogue: Catalogue, rules: Rules) -> None:
        self.state = state
        self.catalogue = catalogue
        self.rules = rules
        self.topology = Topology(state)
        self.inventory = Inventory(state)
        self.intended = Intended(self.topology)
        self._baselines: dict[tuple[object, ...], Baseline] = {}
        self._settings: dict[tuple[str, View], Settings] = {}
        self._resources: dict[tuple[str, View], ResourceSettings] = {}

    def of(self, subject: str, view: View = "running") -> Settings:
        if provider_of(subject):
            return self.resource(subject, view)
        if (subject, view) not in self._settings:
            baseline = self.baseline(subject)
            if baseline and view in ("regenerated", "declared"):
                parts = self.intended.parts(subject, view, baseline)
            else:
                parts = self._observed_parts(subject, view, baseline)
            self._settings[subject, view] = Settings(subject, view, self.rules, baseline, parts)
        return self._settings[subject, view]

    def resource(self, subject: str, view: View = "running") -> ResourceSettings:
        """Of a subject of a managed cluster."""
        if (subject, view) not in self._resources:
            provider = provider_of(subject)
            assert provider is not None
            whole, state = f"{provider}/cluster", self.state
            slots = resources.declared_slots(state, subject) if view == "declared" else state.slots(subject, view)
            layers = [layer_of(self.state, None, RESOURCE, state.entries[slot].document, [slot]) for slot in slots]
            self._resources[subject, view] = ResourceSettings(
                subject,
                view,
                self.rules,
                None,
                {RESOURCE: layers} if layers else {},
                table=self.catalogue.provider(provider),
                cluster=None if (subject, view) == (whole, "running") else self.resource(whole),
                published=resources.published(state, provider) if subject == whole else {},
            )
        return self._resources[subject, view]

    def subjects(self, view: View, kinds: Iterable[str] | None = None) -> list[str]:
        """An installer's `kubelet/*` is shown as the kubelets that it governs, where any are known."""
        own = self.state.subjects(view, kinds)
        if view in ("running", "on-disk"):
            return own
        governed = [subject for subject in self.topology.components if self.of(subject, view).parts]
        patterns = {f"{component_of(subject)}/*" for subject in governed}
        for pattern, slot in self.expectations if view == "declared" else ():
            if slot.subject not in governed and any(matches(subject, pattern) for subject in governed):
                patterns.add(slot.subject)
        return sorted({*governed, *own} - patterns)

    def baseline(self, subject: str) -> Baseline | None:
        component = component_of(subject)
        if component not in COMPONENTS:
            return None
        own, kubernetes = self.topology.version(subject), self._kubernetes(subject)
        installer = self.topology.installer(subject) or ("kubeadm" if subject.endswith("/*") else None)
        key = (component, own, kubernetes, installer)
        if key not in self._baselines:
            defaults = self.catalogue.get(component, own if component == "etcd" else kubernetes)
            self._baselines[key] = Baseline(defaults, self.catalogue.stock(installer, component, kubernetes))
        return self._baselines[key]

    def _kubernetes(self, subject: str) -> str | None:
        own = None if component_of(subject) == "etcd" else self.topology.version(subject)
        return own or self.topology.kubernetes_version(node_of(subject))

    @property
    def expectations(self) -> list[tuple[str, Slot]]:
        return self.intended.expectations

    def has_version(self, subject: str) -> bool:
        """The cluster's own comes from any instance behind a load balancer, so it counts only if theirs are hidden."""
        return component_of(subject) in COMPONENTS or subject in self.topology.control_plane_versions

    def catalogue_in_use(self) -> list[Defaults | ProviderDefaults]:
        """The slices that it takes to read this state back."""
        subjects = {
            *self.topology.components,
            *self.state.subjects("on-disk", COMPONENTS),
            *(f"{name}/*" for name in COMPONENTS),
        }
        slices = [baseline.defaults for subject in subjects if (baseline := self.baseline(subject))]
        slices += [
            self.catalogue.get("kube-apiserver", self.topology.kubernetes_version(node_of(subject)))
            for subject in subjects
            if component_of(subject) == "etcd"
        ]
        distinct = {(item.component, item.version): replace(item, assumed=False) for item in slices}
        for subject in subjects:
            if (name := self.topology.installer(subject)) and name in WITH_OWN_FILE:
                component, kubernetes = component_of(subject), self._kubernetes(subject)
                holder = self.catalogue.holder(component, kubernetes)
                item = distinct[holder.component, holder.version]
                own = item.installers.get(name, {}) | {component: self.catalogue.installer(name, component, kubernetes)}
                distinct[item.component, item.version] = replace(item, installers=item.installers | {name: own})
        providers = {provider_of(slot.subject) for slot, _ in self.state.of_kinds(PROVIDERS)}
        return [*distinct.values(), *(self.catalogue.provider(name) for name in PROVIDERS if name in providers)]

    def registrations(self, subject: str) -> list[Document]:
        """Kubelet flags that the code gives to nodes it does not name. This node may be one of them."""
        slots = self.state.slots("kubelet/*", "declared") if component_of(subject) == "kubelet" else []
        return [self.state.entries[slot].document for slot in slots if slot.part.startswith(REGISTRATION)]

    def _observed_parts(self, subject: str, view: View, baseline: Baseline | None) -> dict[str, list[Layer]]:
        parts: dict[str, list[Layer]] = {}
        for slot in self.topology.best_first(subject, view):
            if slot.part != PROCESS:
                document = self.state.entries[slot].document
                part = slot.part.partition("@")[0] if view == "declared" else slot.part  # less the file's path
                parts.setdefault(part, []).append(layer_of(self.state, baseline, part, document, [slot]))
        return parts
