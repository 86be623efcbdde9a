"""The four views of each subject in a state, under one catalogue and one set of rules."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from recorder.compare.baseline import Baseline, Prepared
from recorder.compare.clouds import resources
from recorder.compare.clouds.settings import ResourceSettings
from recorder.compare.effective import Layer, Settings
from recorder.compare.installer import composed
from recorder.compare.statements import expectations, matches, statements
from recorder.compare.topology import Topology, rank
from schemas.catalogue.lookup import Catalogue
from schemas.catalogue.model import Defaults
from schemas.catalogue.stock import WITH_OWN_FILE
from schemas.clouds.model import ProviderDefaults
from schemas.clouds.subjects import PROVIDERS, RESOURCE, provider_of
from schemas.records import (
    COMPONENTS,
    CONFIG,
    EXPECTED,
    FLAGS,
    PATCH,
    PROCESS,
    REGISTRATION,
    Document,
    Json,
    View,
    component_of,
    node_of,
)
from schemas.rules.model import Rules
from schemas.state import Slot, State


class Views:
    def __init__(self, state: State, catalogue: Catalogue, rules: Rules) -> None:
        self.state = state
        self.catalogue = catalogue
        self.rules = rules
        self.topology = Topology(state)
        self._baselines: dict[tuple[object, ...], Baseline] = {}
        self._settings: dict[tuple[str, View], Settings] = {}
        self._resources: dict[tuple[str, View], ResourceSettings] = {}
        self._composed: dict[tuple[object, ...], dict[str, Layer]] = {}

    def of(self, subject: str, view: View = "running") -> Settings:
        if provider_of(subject):
            return self.resource(subject, view)
        if (subject, view) not in self._settings:
            baseline = self.baseline(subject)
            from_installer = baseline is not None and view in ("regenerated", "declared")
            parts = (
                self._installer_parts(subject, view, baseline)
                if baseline and from_installer
                else self._observed_parts(subject, view, baseline)
            )
            if baseline and view == "declared":
                self._add_expected(parts, subject, baseline)
            self._settings[subject, view] = Settings(subject, view, self.rules, baseline, parts)
        return self._settings[subject, view]

    def resource(self, subject: str, view: View = "running") -> ResourceSettings:
        """Of a subject of a managed cluster."""
        if (subject, view) not in self._resources:
            provider = provider_of(subject)
            assert provider is not None
            whole, state = f"{provider}/cluster", self.state
            slots = resources.declared_slots(state, subject) if view == "declared" else state.slots(subject, view)
            layers = [self._layer(None, RESOURCE, state.entries[slot].document, [slot]) for slot in slots]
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

    @cached_property
    def expectations(self) -> list[tuple[str, Slot]]:
        return expectations(self.state)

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

    @cached_property
    def patched_nodes(self) -> set[str]:
        """The nodes whose patch folders were read."""
        return {
            node
            for node, host in self.topology.host_nodes.items()
            if any(item.facts.get("patches") for item in self._documents(self.state.slots(host, "regenerated")))
        }

    def _observed_parts(self, subject: str, view: View, baseline: Baseline | None) -> dict[str, list[Layer]]:
        parts: dict[str, list[Layer]] = {}
        for slot in self.topology.best_first(subject, view):
            if slot.part != PROCESS:
                document = self.state.entries[slot].document
                part = slot.part.partition("@")[0] if view == "declared" else slot.part  # less the file's path
                parts.setdefault(part, []).append(self._layer(baseline, part, document, [slot]))
        return parts

    def _installer_parts(self, subject: str, view: View, baseline: Baseline) -> dict[str, list[Layer]]:
        component = component_of(subject)
        main = CONFIG if component == "kubelet" else FLAGS
        configs = statements(self.topology, subject, view)
        patched = (configs or view == "declared") and self.topology.follows_kubeadm(subject, view)
        patches = self._patches(subject, view) if patched else []
        if not configs:  # without the installer's config, only the code's own patches are declarations
            patches = [slot for slot in patches if slot.view == view]
        parts: dict[str, list[Layer]] = {}
        if component == "kubelet":
            for layer in self._kubelet_overrides(subject, view, baseline) if configs or view == "declared" else ():
                parts.setdefault(CONFIG, []).append(layer)
                if view == "declared":
                    parts.setdefault(FLAGS, []).append(layer)
        if configs or patches:
            key = (id(baseline), *configs, *patches)
            if key not in self._composed:
                self._composed[key] = self._compose(baseline, main, configs, patches)
            for part, layer in self._composed[key].items():
                parts.setdefault(part, []).append(layer)
        return parts

    def _compose(self, baseline: Baseline, main: str, configs: list[Slot], patches: list[Slot]) -> dict[str, Layer]:
        # A kubelet's flags say nothing of the fields that they leave out.
        documents = [
            document if slot.part.startswith(main) else replace(document, complete=False)
            for slot, document in zip(configs, self._documents(configs), strict=True)
        ]
        seen = self.topology.seen_installer == baseline.installer.installer
        whole = composed(baseline, documents, self._documents(patches), seen)
        slots, kind = [*configs, *patches], b"composed" if seen else b"supposed"
        layers = {main: self._layer(baseline, main, whole, slots, kind)}
        if flags := {name: value for name, value in whole.settings.items() if baseline.is_kubelet_flag(name)}:
            layers[FLAGS] = self._layer(baseline, FLAGS, replace(whole, settings=flags, complete=False), slots, kind)
        return layers

    def _add_expected(self, parts: dict[str, list[Layer]], subject: str, baseline: Baseline) -> None:
        """Below the installer's configuration, so that an expectation hides no drift from that."""
        for slot in (slot for pattern, slot in self.expectations if matches(subject, pattern)):
            document = self.state.entries[slot].document
            by_part: dict[str, dict[str, Json]] = {}
            for name, value in document.settings.items():
                setting = baseline.field(name)
                is_field = baseline.defaults.component == "kubelet" and not baseline.is_kubelet_flag(setting)
                by_part.setdefault(CONFIG if is_field else FLAGS, {})[setting] = value
            locations = {baseline.field(name): place for name, place in document.locations.items()}
            common = replace(document, locations=locations, facts=document.facts | {EXPECTED: True})
            for part, settings in by_part.items():
                own = replace(common, settings=settings, origin="flag", complete=False)
                parts.setdefault(part, []).append(self._layer(baseline, part, own, [slot], b"expected"))

    def _patches(self, subject: str, view: View) -> list[Slot]:
        """An upgrade uses the patches on the node. The code's own copies stand in for them, and the reverse."""
        on_node, in_code = (
            sorted((slot for slot in self.state.slots(name, its_view) if slot.part.startswith(PATCH)), key=_part)
            for name, its_view in ((subject, "regenerated"), (f"{component_of(subject)}/*", "declared"))
        )
        if view == "declared":
            return in_code or on_node
        return on_node if node_of(subject) in self.patched_nodes else in_code

    def _kubelet_overrides(self, subject: str, view: View, baseline: Baseline) -> list[Layer]:
        """What wins over the installer's config file: flags and drop-ins, which an upgrade leaves alone."""
        if view == "declared":
            slots = [] if subject.endswith("/*") else self.state.slots(subject, view)
            slots = [slot for slot in slots if slot.part.startswith(REGISTRATION)]
            return [self._layer(baseline, CONFIG, self.state.entries[slot].document, [slot]) for slot in slots]
        for seen in ("on-disk", "running"):
            for slot in self.topology.best_first(subject, seen):
                document = self.state.entries[slot].document
                if slot.part == CONFIG and document.origin == "file":
                    lasting = {*document.origins, *document.locations} & document.settings.keys()
                    kept = Document(
                        settings={name: document.settings[name] for name in lasting},
                        origin="file",
                        origins=document.origins,
                        locations=document.locations,
                        complete=False,
                    )
                    return [self._layer(baseline, CONFIG, kept, [slot], b"lasting")]
        return []

    def _documents(self, slots: Sequence[Slot]) -> list[Document]:
        return [self.state.entries[slot].document for slot in slots]

    def _layer(
        self,
        baseline: Baseline | None,
        part: str,
        document: Document,
        slots: Sequence[Slot],
        kind: bytes = b"",
    ) -> Layer:
        entries = [self.state.entries[slot] for slot in slots]
        if baseline is None:
            origins = {name: document.origins.get(name, document.origin) for name in document.settings}
            prepared = Prepared(document.settings, origins, frozenset(document.settings))
        else:
            main = part == (CONFIG if baseline.defaults.component == "kubelet" else FLAGS)
            key = b"".join([kind, part.encode(), *(entry.hash for entry in entries)])
            prepared = baseline.prepare(key, document, main, part == CONFIG)
        read = min(self.state.last_read(slot) for slot in slots)
        since = max(entry.since for entry in entries)
        source = slots[0].source
        return Layer(source, rank(source), document, prepared, since, read, read != self.state.snapshot)


def _part(slot: Slot) -> str:
    return slot.part
