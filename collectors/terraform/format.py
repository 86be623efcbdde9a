"""Terraform and OpenTofu states and plans as a format of declarations."""

from collections import Counter
from dataclasses import dataclass, field, replace

import msgspec

from collectors.context import Parsing
from collectors.iac import objects
from collectors.iac.model import CodeFile, Declaration, Format, Statement, each_by_itself
from collectors.terraform import files
from collectors.terraform.clouds import registry
from collectors.terraform.configuration import Configuration
from collectors.terraform.instances import Instance, Undecodable, instances
from collectors.terraform.manifest import manifest_identity, manifest_object
from collectors.terraform.resource import Form, Resource
from collectors.terraform.typed import typed_identity, typed_object
from collectors.terraform.typed_attributes import MANIFEST, PATCHES, TYPED
from schemas.errors import FileError
from schemas.objects.documents import UNKNOWN
from schemas.records import Json

_FAULTS = (Undecodable, FileError, msgspec.DecodeError, RecursionError)
_PARTIAL_PLAN = "the plan leaves resources out, as with -target or -refresh-only, so they are read from its state."


def _declaration(file: CodeFile, parsing: Parsing) -> Declaration:
    data = file.content if file.content[:2] in (b"{\n", b'{"') else file.text.encode()  # else maybe UTF-16, or a BOM
    layout, top = files.opened(file, data)
    reader = _Reader(file.path, "terraform-plan" if layout == "plan" else "terraform-state", parsing)
    try:
        for instance in instances(layout, top, data):
            reader.add(instance)
        if layout == "plan" and reader.resources:
            configuration = Configuration(top, [each.address for each in reader.resources])
            reader.resources = list(map(configuration.explained, reader.resources))
    except (msgspec.DecodeError, RecursionError):
        problem = "its resources are not listed as Terraform lists them. Have Terraform write it again."
        raise FileError(file.path, 1, problem) from None
    return reader.finished()


@dataclass
class _Reader:
    path: str
    form: Form
    parsing: Parsing
    declaration: Declaration = field(default_factory=Declaration)
    others: Counter[str] = field(default_factory=Counter)  # by type
    first_lines: dict[str, int] = field(default_factory=dict)
    resources: list[Resource] = field(default_factory=list)  # of clouds
    partial_plan: bool = False

    def add(self, instance: Instance) -> None:
        self.partial_plan |= instance.unplanned
        if instance.type in TYPED or instance.type == MANIFEST:
            self._object(instance)
        elif instance.type in registry.TYPES:
            self._resource(instance)
        elif instance.type in PATCHES:
            self.note(instance.line, f"{instance.address} is not compared: it only patches an object.")
        else:
            self.others[instance.type] += 1
            self.first_lines.setdefault(instance.type, instance.line)

    def note(self, line: int, text: str) -> None:
        self.declaration.notes.append(f"{self.path}:{line}: {text}")

    def finished(self) -> Declaration:
        self.declaration.gaps = []
        self.declaration.statements += registry.statements(self.resources, self.parsing, self.declaration.gaps)
        self.declaration.notes += self.declaration.gaps
        for name, count in self.others.items():
            self.note(self.first_lines[name], f"skipped {count} of {name}: this type of resource is not read.")
        if self.partial_plan:
            self.note(1, _PARTIAL_PLAN)
        return self.declaration

    def _resource(self, instance: Instance) -> None:
        try:
            attributes = instance.attributes()
        except _FAULTS as fault:  # it has no name then, and to leave it out would end its findings
            problem = f"{instance.address} cannot be read: {_cause(fault)}. Have Terraform write the file again."
            raise FileError(self.path, instance.line, problem) from None
        resource = Resource(
            type=instance.type,
            address=instance.address,
            form="terraform-state" if instance.unplanned else self.form,
            at=f"{self.path}:{instance.line}",
            attributes=attributes,
            places={path: f"{self.path}:{line}" for path, line in instance.lines().items()},
        )
        self.resources.append(resource)

    def _object(self, instance: Instance) -> None:
        typed, attributes = TYPED.get(instance.type), {}
        unread: set[str] = set()
        try:
            attributes = instance.attributes()
            body = typed_object(typed, attributes, unread) if typed else manifest_object(attributes)
            found = self._statement(instance, _without_unknown_bundles(body))
        except _FAULTS as fault:
            self.note(instance.line, f"{instance.address} is not compared: {_cause(fault)}.")
            self._no_opinion(instance, attributes)
            return
        self.declaration.statements.append(found)
        for name in found.document.unknown:
            self.note(instance.line, f"{name} of {found.subject} is sensitive or not yet known, so it is not compared.")
        for name in sorted(unread):
            self.note(instance.line, f"`{name}` of {instance.address} is not an attribute that is read.")

    def _no_opinion(self, instance: Instance, attributes: dict[str, Json]) -> None:
        """The object is still declared, if it can be named, so that it does not turn `undeclared`."""
        typed = TYPED.get(instance.type)
        try:
            found = self._statement(
                instance, typed_identity(typed, attributes) if typed else manifest_identity(attributes)
            )
        except _FAULTS:
            return
        document = msgspec.structs.replace(found.document, complete=False)
        self.declaration.statements.append(replace(found, document=document))

    def _statement(self, instance: Instance, body: dict[str, Json]) -> Statement:
        metadata = body.get("metadata")
        if metadata == UNKNOWN or (isinstance(metadata, dict) and UNKNOWN in map(metadata.get, ("name", "namespace"))):
            raise Undecodable("its name or namespace is sensitive or not yet known")
        found = objects.statement(body, path=self.path, line=instance.line, form=self.form, parsing=self.parsing)
        if found is None:
            raise Undecodable(objects.no_declaration(body))
        facts = found.document.facts | {"address": instance.address}
        return Statement(found.subject, found.part, msgspec.structs.replace(found.document, facts=facts))


def _cause(fault: Exception) -> str:
    return str(fault) if isinstance(fault, Undecodable) else "it is not as the provider writes it"


def _without_unknown_bundles(body: dict[str, Json]) -> dict[str, Json]:
    """A CA bundle is often computed or sensitive, and never compared. It must not make all the webhooks no opinion."""
    for webhook in body["webhooks"] if isinstance(body.get("webhooks"), list) else ():
        client = webhook.get("clientConfig") if isinstance(webhook, dict) else None
        if isinstance(client, dict) and client.get("caBundle") == UNKNOWN:
            del client["caBundle"]
    return body


FORMAT = Format("Terraform state or plan", (".tfstate", ".json"), files.recognises, each_by_itself(_declaration))
