"""api:kubeadm: the ConfigMaps that kubeadm upgrades from, and what it will make of them."""

from msgspec.structs import replace

from collectors.deadline import Deadline
from collectors.kubeadm.regenerated import regenerated
from collectors.kubernetes.api import Api, NotFound
from collectors.kubernetes.installers import is_kubespray
from collectors.kubernetes.objects import get_object
from collectors.kubernetes.survey import Survey, as_source_error
from collectors.staticpods import POD_COMPONENTS
from schemas import paths, yamltext
from schemas.errors import FileError, SourceError
from schemas.loose import mapping, text
from schemas.records import OBJECT, Document, Json, Observation, Reading, Unread

KUBEADM = "api:kubeadm"
_CLUSTER, _KUBELET = "kubeadm-config", "kubelet-config"
_KEYS = {_CLUSTER: "ClusterConfiguration", _KUBELET: "kubelet"}
_GOVERNS = {_CLUSTER: (*POD_COMPONENTS, "kubelet"), _KUBELET: ("kubelet",)}
# Defaults that only one of v1beta3 and v1beta4 spells out, so that the rewrite would look like a change.
_UNSPOKEN: dict[str, Json] = {
    "apiServer.timeoutForControlPlane": "4m0s",
    "caCertificateValidityPeriod": "87600h0m0s",
    "certificateValidityPeriod": "8760h0m0s",
    "encryptionAlgorithm": "RSA-2048",
}


def applies(survey: Survey) -> bool:
    return survey.installer in (None, "kubeadm", "kubespray")


def read(survey: Survey, deadline: Deadline) -> Reading:
    found: dict[str, dict[str, Json]] = {}
    errors: dict[str, SourceError] = {}
    had = {name for name in _KEYS if survey.previous(KUBEADM, _subject(name), OBJECT)}
    for name in _KEYS:
        try:
            found[name] = _configuration(survey.api, name, deadline)
        except NotFound:
            if name in had:  # or deleting it would pass for having fixed all that it put at risk
                errors[name] = SourceError(
                    f"ConfigMap kube-system/{name} is gone, and upgrades need it. "
                    "Restore it with `kubeadm init phase upload-config`."
                )
        except SourceError as error:
            errors[name] = error
    problems = list(dict.fromkeys(map(str, errors.values())))
    if errors and not found:
        denied = all(error.outcome == "denied" for error in errors.values())
        return Reading(KUBEADM, "denied" if denied else "failed", _once(problems))

    observations = [
        Observation(
            _subject(name),
            "running",
            OBJECT,
            Document(settings=survey.parsing.secrets.redact(_settings(content))),
        )
        for name, content in found.items()
    ]
    unread = [Unread(_subject(name)) for name in errors]
    held = {component for name in errors for component in _GOVERNS[name]}
    try:
        if found and _CLUSTER not in errors:
            coming = regenerated(found.get(_CLUSTER), found.get(_KUBELET), survey.parsing)
            observations += (
                map(_under_kubespray, coming) if is_kubespray(_settings(found.get(_CLUSTER, {}))) else coming
            )
    except Exception as error:
        problems.append(str(as_source_error(error)))
        held.update(_GOVERNS[_CLUSTER])
    unread += [Unread(f"{component}/*", "regenerated") for component in sorted(held)]
    if problems:
        return Reading(KUBEADM, "partial", " ".join(problems), tuple(observations), tuple(unread))
    absent = " or ".join(name for name in _KEYS if name not in found)
    note = f"no ConfigMap {absent}, as is usual without kubeadm: upgrades cannot be foreseen from it."
    return Reading(KUBEADM, "ok", note if absent else "", tuple(observations))


def _under_kubespray(item: Observation) -> Observation:
    return replace(item, document=replace(item.document, facts=item.document.facts | {"under": "kubespray"}))


def etcd_is_external(api: Api, deadline: Deadline) -> bool:
    """False, too, when kubeadm-config cannot tell."""
    try:
        return bool(mapping(_configuration(api, _CLUSTER, deadline), "etcd", "external"))
    except SourceError:
        return False


def _once(problems: list[str]) -> str:
    """One fault that befell both ConfigMaps is told once."""
    if len(problems) == 2 and problems[0] == problems[1].replace(_KUBELET, _CLUSTER):
        return problems[0].replace(_CLUSTER, f"{_CLUSTER} and {_KUBELET}", 1)
    return " ".join(problems)


def _subject(name: str) -> str:
    return f"ConfigMap/kube-system/{name}"


def _configuration(api: Api, name: str, deadline: Deadline) -> dict[str, Json]:
    found = get_object(api, f"/api/v1/namespaces/kube-system/configmaps/{name}", "ConfigMap", deadline)
    fix = f"Correct it with `kubectl -n kube-system edit configmap {name}`."
    try:
        content = yamltext.load_mapping(text(found, "data", _KEYS[name]) or "", f"ConfigMap {name}")
    except FileError as error:
        raise SourceError(f"{error} {fix}") from error
    if not content:
        raise SourceError(f"ConfigMap {name} has nothing under `{_KEYS[name]}`. {fix}")
    return content


def _settings(content: dict[str, Json]) -> dict[str, Json]:
    settings: dict[str, Json] = {}
    # To a kubelet, an empty mapping is a value: it takes the place of the default one.
    unset: list[Json] = [None] if content.get("kind") == "KubeletConfiguration" else [None, {}]
    for keys, value in paths.leaves(content):
        name = paths.join(keys)
        if keys[-1] == "extraArgs" and isinstance(value, list) and all(text(one, "name") for one in value):
            uses: dict[str, list[Json]] = {}
            for argument in value:
                uses.setdefault(argument["name"], []).append(argument.get("value", ""))
            settings |= {paths.join([*keys, flag]): texts if texts[1:] else texts[0] for flag, texts in uses.items()}
        elif name not in ("apiVersion", "kind") and value not in (*unset, _UNSPOKEN.get(name)):
            settings[name] = value
    return settings
