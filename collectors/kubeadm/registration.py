"""What an Init, Join or Upgrade configuration says about the nodes that it is used on."""

from collections.abc import Sequence

from collectors.kubeadm.arguments import Argument, extra_arguments, known_flag_values
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from collectors.kubeadm.kubeletconfig import settings_document
from schemas.catalogue.model import Defaults
from schemas.records import Document, Json
from schemas.secrets import Fingerprinter

_PATCHES: dict[str, list[tuple[str, ...]]] = {
    "InitConfiguration": [("patches",)],
    "JoinConfiguration": [("patches",)],
    "UpgradeConfiguration": [("apply", "patches"), ("node", "patches")],
}
_STOCK_PORT = "6443"


def patch_folders(top: Field) -> list[Field]:
    folders = (top.at(*keys, "directory") for keys in _PATCHES.get(top.at("kind").text(), ()))
    return [folder for folder in folders if folder.text()]


def node_name(top: Field) -> str:
    name = top.at("nodeRegistration", "name").text().strip().lower()
    return "*" if not name or unresolved(name) else name


def registration_document(top: Field, defaults: Defaults, secrets: Fingerprinter) -> Document | None:
    uses: dict[str, list[Argument]] = {}
    for argument in extra_arguments(top.at("nodeRegistration", "kubeletExtraArgs")):
        uses.setdefault(argument.flag, []).append(argument)
    settings: dict[str, Json] = {}
    locations: dict[str, str] = {}
    for flag, group in uses.items():
        found = known_flag_values(flag, (argument.text or "" for argument in group), defaults)
        settings |= found
        locations |= dict.fromkeys(found, group[-1].field.where)
    document = settings_document(settings, locations, secrets, {"installer": "kubeadm"}, complete=False)
    return document if document.locations else None


def secure_port(tops: Sequence[Field]) -> list[Argument]:
    """The API server's port, when these documents write it. It is unknown when they disagree."""
    ports = [
        top.at("localAPIEndpoint", "bindPort")
        if top.at("kind").text() == "InitConfiguration"
        else top.at("controlPlane", "localAPIEndpoint", "bindPort")
        for top in tops
        if top.at("kind").text() == "InitConfiguration" or top.mapping().get("controlPlane") is not None
    ]
    written = [port for port in ports if port.text() not in ("", "0")]
    values = {port.text() if port in written else _STOCK_PORT for port in ports}
    text = values.pop() if len(values) == 1 else PLACEHOLDER
    return [Argument("secure-port", text, port) for port in written[:1]]
