"""A KubeletConfiguration as kubeadm hands it to the nodes."""

from collections.abc import Iterable

from collectors.kubeadm.derived import derived
from collectors.kubeadm.fields import PLACEHOLDER, Field, known_part, unresolved
from collectors.kubelet import config_settings
from schemas import paths
from schemas.catalogue.model import Defaults
from schemas.records import Document, Json
from schemas.secrets import Fingerprinter
from schemas.values import normalise

# kubeadm cannot tell these from unset when they are empty, and fills them in.
_FILLED_WHEN_EMPTY = (
    "authentication.x509.clientCAFile",
    "authorization.mode",
    "cgroupDriver",
    "clusterDomain",
    "containerRuntimeEndpoint",
    "healthzBindAddress",
    "staticPodPath",
)
# Unless they are written, each node has its own: from its CRI socket, and from whether systemd-resolved runs.
_FROM_NODE = ("containerRuntimeEndpoint", "resolvConf")


def kubelet_document(
    config: Field | None, cluster: Field | None, defaults: Defaults, secrets: Fingerprinter
) -> Document:
    """Without `config`, only what `cluster` implies. Without `cluster`, only what is written."""
    settings = config_settings(config.mapping(), defaults) if config else {}
    locations = {name: config.at(*paths.split(name)).where for name in settings if config}
    if cluster:
        settings = {name: value for name, value in settings.items() if value != "" or name not in _FILLED_WHEN_EMPTY}
        if "rotateCertificates" in settings:  # kubeadm turns it on whatever is written
            settings["rotateCertificates"] = True
        for argument in derived("kubelet", cluster):
            if argument.name not in settings:
                text = PLACEHOLDER if config and config.gaps else argument.text
                value = [text] if argument.name == "clusterDNS" else text
                settings[argument.name] = normalise(defaults.type_of(argument.name), value)
                locations[argument.name] = argument.field.where
    from_node = [name for name in _FROM_NODE if config and name not in settings]
    return settings_document(
        settings, locations, secrets, {"installer": "kubeadm"}, complete=config is not None, unknown=from_node
    )


def settings_document(
    settings: dict[str, Json],
    locations: dict[str, str],
    secrets: Fingerprinter,
    facts: dict[str, Json],
    *,
    complete: bool = True,
    unknown: Iterable[str] = (),
) -> Document:
    """A document in which whatever holds a placeholder is unknown."""
    doubtful = {name: known_part(name) for name, value in settings.items() if unresolved((name, value))}
    known = {name: value for name, value in settings.items() if name not in doubtful}
    return Document(
        settings=secrets.redact(known),
        origin="file",
        complete=complete and all(doubtful.values()),
        unknown=tuple(sorted({*doubtful.values(), *unknown} - {""})),
        locations={doubtful.get(name, name): locations[name] for name in settings if doubtful.get(name, name)},
        facts=facts,
    )
