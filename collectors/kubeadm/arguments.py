"""kubeadm's extraArgs and extraEnvs, in either API version, and flags as the settings of a document."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from collectors.flags import typed
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.kubelet import flag_settings
from collectors.staticpods import expanded
from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.records import Document, Json
from schemas.secrets import Fingerprinter


@dataclass(frozen=True)
class Argument:
    name: str
    text: str | None  # None: kubeadm leaves this stock flag out
    field: Field  # what it is written in, or derived from

    @property
    def flag(self) -> str:
        return self.name.replace("_", "-")


def extra_arguments(field: Field) -> list[Argument]:
    """A v1beta3 mapping or a v1beta4 list. An entry that a template supplies has an unresolved name."""
    if isinstance(field.value, dict):
        return [_argument(name, field.at(name).text(), field.at(name)) for name in field.value]
    if not (field.value is None or isinstance(field.value, list) or field.opaque):
        raise field.error("must be a list of `{name: …, value: …}` (v1beta4) or a mapping (v1beta3).")
    return [_argument(_name(entry), entry.at("value").text(), entry) for entry in field.entries()]


def _argument(name: str, text: str, field: Field) -> Argument:
    # kubeadm writes `--NAME=TEXT` whatever the name holds, and the component splits that at the first `=`.
    name, _, text = f"{name}={text}".partition("=")
    return Argument(name, text, field)


def variables(field: Field) -> list[Argument]:
    """A container's `env`, or extraEnvs."""
    return [
        Argument(_name(entry), PLACEHOLDER if entry.mapping().get("valueFrom") else entry.at("value").text(), entry)
        for entry in field.entries()
    ]


def _name(entry: Field) -> str:
    if not (isinstance(entry.value, dict) or entry.opaque) or not (name := entry.at("name").text()):
        raise entry.error("has no name. Write it as `{name: …, value: …}`.")
    return name


def with_variables(arguments: Sequence[Argument], environment: Iterable[Argument]) -> list[Argument]:
    """The arguments as the process gets them, once the kubelet has filled in each `$(NAME)`."""
    named = (name for item in arguments for name in re.findall(r"\$\((\w+)\)", item.text or ""))
    values = dict.fromkeys(named, PLACEHOLDER)  # a patch or a template may still define these
    values |= {variable.name: variable.text or "" for variable in environment}
    return [replace(item, text=item.text and expanded(item.text, values)) for item in arguments]


def etcd_flags(environment: Iterable[Argument]) -> list[Argument]:
    last = {variable.name: variable for variable in environment}
    return [
        replace(variable, name=name.removeprefix("ETCD_").lower().replace("_", "-"))
        for name, variable in last.items()
        if unresolved(name) or (name.startswith("ETCD_") and variable.text)
    ]


def flag_values(flag: str, texts: Iterable[str], defaults: Defaults) -> dict[str, Json]:
    """The settings that the uses of one flag give. A kubelet's flag gives the field that it stands for."""
    pairs = [(flag, text) for text in texts]
    if defaults.component != "kubelet":
        return typed(pairs, defaults)
    fields, others = flag_settings(pairs, defaults)
    return fields | others


def known_flag_values(flag: str, texts: Iterable[str], defaults: Defaults) -> dict[str, Json]:
    """As `flag_values`, but a map with a placeholder among its keys is a placeholder as a whole."""
    found = flag_values(flag, texts, defaults)
    return {defaults.flag_fields.get(flag) or paths.join([flag]): PLACEHOLDER} if any(map(unresolved, found)) else found


def arguments_document(
    arguments: Sequence[Argument], defaults: Defaults, secrets: Fingerprinter, facts: dict[str, Json]
) -> Document:
    uses: dict[str, list[Argument]] = {}
    for argument in arguments:
        uses.setdefault(argument.flag, []).append(argument)
    settings: dict[str, Json] = {}
    locations: dict[str, str] = {}
    unknown = []
    for flag, group in uses.items():
        if unresolved(flag):
            continue
        texts = [item.text for item in group if item.text is not None]
        found = known_flag_values(flag, texts, defaults) if texts else {paths.join([flag]): None}
        for setting, value in found.items():
            if unresolved(value):
                unknown.append(setting)
            else:
                settings[setting] = value
            key = paths.split(setting)[-1]
            naming = [item for item in group if setting != flag and key in (item.text or "")]
            locations[setting] = (naming or group)[-1].field.where
    return Document(
        settings=secrets.redact(settings),
        origin="file",
        complete=not any(map(unresolved, uses)),
        unknown=tuple(sorted(unknown)),
        locations=locations,
        facts=facts,
    )
