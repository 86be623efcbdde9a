"""A component's `regenerated` and `declared` views, which are put together from what installers and code say."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from recorder.compare.baseline import Baseline
from recorder.compare.effective import Layer
from recorder.compare.implied import OR_FLAG
from recorder.compare.installer import composed
from recorder.compare.layers import layer_of
from recorder.compare.statements import expectations, matches, statements
from recorder.compare.topology import Topology
from schemas.records import CONFIG, EXPECTED, FLAGS, PATCH, REGISTRATION, Document, Json, View, component_of, node_of
from schemas.state import Slot


class Intended:
    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.state = topology.state
        self._composed: dict[tuple[object, ...], dict[str, Layer]] = {}

    def parts(self, subject: str, view: View, baseline: Baseline) -> dict[str, list[Layer]]:
        parts = self._installer_parts(subject, view, baseline)
        if view == "declared":
            self._add_expected(parts, subject, baseline)
        return parts

    @cached_property
    def expectations(self) -> list[tuple[str, Slot]]:
        return expectations(self.state)

    @cached_property
    def patched_nodes(self) -> set[str]:
        """The nodes whose patch folders were read."""
        return {
            node
            for node, host in self.topology.host_nodes.items()
            if any(item.facts.get("patches") for item in self._documents(self.state.slots(host, "regenerated")))
        }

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
            if configs and view == "regenerated" and (switches := self._lasting_switches(subject, baseline)):
                parts[FLAGS] = [switches]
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
        layers = {main: layer_of(self.state, baseline, main, whole, slots, kind)}
        if flags := {name: value for name, value in whole.settings.items() if baseline.is_kubelet_flag(name)}:
            layers[FLAGS] = layer_of(
                self.state, baseline, FLAGS, replace(whole, settings=flags, complete=False), slots, kind
            )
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
                parts.setdefault(part, []).append(layer_of(self.state, baseline, part, own, [slot], b"expected"))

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
            return [layer_of(self.state, baseline, CONFIG, self.state.entries[slot].document, [slot]) for slot in slots]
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
                    return [layer_of(self.state, baseline, CONFIG, kept, [slot], b"lasting")]
        return []

    def _lasting_switches(self, subject: str, baseline: Baseline) -> Layer | None:
        """The flags that switch a field on without setting it, which an upgrade leaves alone too."""
        slots = (slot for seen in ("on-disk", "running") for slot in self.topology.best_first(subject, seen))
        if (slot := next((slot for slot in slots if slot.part == FLAGS), None)) is None:
            return None
        flags = self.state.entries[slot].document.settings
        kept = Document(
            settings={name: flags[name] for name in OR_FLAG.values() if name in flags}, origin="flag", complete=False
        )
        return layer_of(self.state, baseline, FLAGS, kept, [slot], b"lasting") if kept.settings else None

    def _documents(self, slots: Sequence[Slot]) -> list[Document]:
        return [self.state.entries[slot].document for slot in slots]


def _part(slot: Slot) -> str:
    return slot.part
