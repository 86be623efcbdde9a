"""What a restart will load: static pod manifests, system units and files of arguments."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from collectors.hosts.commands import Command, read_command, with_config_file
from collectors.hosts.files import file_document, mapping_in
from collectors.hosts.gathered import Gathered
from collectors.hosts.pointers import pointers
from collectors.hosts.reply import File, Owner, Place, Process, Unit
from collectors.staticpods import component_in
from schemas.errors import SourceError
from schemas.records import FLAGS, Json, Unread


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A manifest, unit or file of arguments that starts a component."""

    component: str
    path: str
    owner: Owner
    arguments: Sequence[str] = ()
    command: Command | None = None  # None: it does not tell what the component is given
    fault: str | None = None
    version: str | None = None
    installer: str | None = None
    unit: str = ""
    changed: int = 0


def from_manifest(manifest: Place, gathered: Gathered) -> Definition | None:
    """None for a pod of another kind. Raises SourceError."""
    pod = component_in(mapping_in(manifest.itself))
    if pod is None:
        return None
    flags = pod.document(gathered.parsing)
    return Definition(
        component=pod.component,
        path=manifest.itself.path,
        owner=manifest,
        arguments=pod.arguments,
        command=with_config_file(pod.component, pod.version, flags, manifest, gathered.parsing),
        version=pod.version,
        installer=pod.installer,
        changed=manifest.itself.changed,
    )


def from_unit(unit: Unit, running_version: str | None, gathered: Gathered) -> Definition:
    fault = next((file.fault for file in unit.all("environment")), None)
    if unit.state == "unreadable":
        fault = f"`systemctl cat {unit.name}` failed. Check the unit."
    command = None
    if unit.state == "ok" and not fault and "unsure" not in unit.facts:
        command = read_command(unit.component, running_version, unit, unit.environment, gathered.parsing)
    return Definition(
        component=unit.component,
        path=unit.path,
        owner=unit,
        arguments=unit.arguments,
        command=command,
        fault=fault,
        version=running_version if "same-binary" in unit.facts else None,
        installer=unit.facts.get("installer"),
        unit=unit.name,
    )


def from_arguments_file(process: Process, file: File, version: str | None, gathered: Gathered) -> Definition:
    """The probe reads such a file once. Whether the process runs with it too is for its time to tell."""
    return Definition(
        component=process.component,
        path=file.path,
        owner=process,
        command=None if file.fault else read_command(process.component, version, process, None, gathered.parsing),
        fault=file.fault,
        version=version,
        unit=process.unit,
    )


def record_on_disk(subject: str, definitions: Sequence[Definition], gathered: Gathered) -> None:
    # Of several manifests for one pod, the kubelet keeps the last that it lists.
    chosen = max(definitions, key=lambda definition: definition.path)
    command = chosen.command
    if chosen.fault:
        gathered.miss(Unread(subject, "on-disk"), f"{chosen.component}: {chosen.fault}")
    if command is None:
        return
    facts: dict[str, Json] = {"path": chosen.path} | ({"version": chosen.version} if chosen.version else {})
    if len(definitions) > 1:
        facts["duplicates"] = sorted(definition.path for definition in definitions)
    for part, document in command.documents.items():
        if command.fault and part == command.loaded_part:
            gathered.miss(Unread(subject, "on-disk", part), f"{chosen.component}: {command.fault}")
        else:
            more = gathered.parsing.secrets.redact(facts) if part == FLAGS else {}
            gathered.observe(subject, "on-disk", part, replace(document, facts=document.facts | more))
            gathered.files[subject, part] = command.loaded if part == command.loaded_part else _own_files(chosen)
    for pointer in pointers(chosen.component):
        unread = Unread(subject, "on-disk", pointer.part)
        if pointer.is_config and pointer.setting in command.documents[FLAGS].unknown:
            gathered.miss(unread)
        elif pointer.is_config and (written := pointer.paths(command.settings)):
            try:
                document, files = file_document(pointer, written, chosen.owner, gathered.parsing.secrets)
                gathered.files[subject, pointer.part] = files
                gathered.observe(subject, "on-disk", pointer.part, document)
            except SourceError as error:
                gathered.miss(unread, f"{chosen.component}: {error}")


def _own_files(definition: Definition) -> list[File]:
    """The probe gives no time for a unit's files, so a time of another would not be that of the change."""
    place = definition.owner
    if isinstance(place, Place):
        return [dataclasses.replace(place.itself, owner=place.facts.get("owner"))]
    return place.all("arguments")
