"""api:configz: the configuration that each kubelet runs with."""

import re
from collections.abc import Callable
from datetime import UTC, timedelta
from functools import lru_cache, partial
from urllib.parse import quote

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.kubelet import config_settings
from collectors.kubernetes.api import ApiOptions, NotFound
from collectors.kubernetes.inventory import NodeState, node_state
from collectors.kubernetes.objects import decoded, get_list
from collectors.kubernetes.sources import nodes
from collectors.kubernetes.survey import Survey, grouped
from collectors.kubernetes.sweep import is_denial, sweep
from schemas import versions
from schemas.errors import SourceError
from schemas.loose import mapping
from schemas.records import CONFIG, Document, Observation, Reading, Unread

CONFIGZ = "api:configz"
_NEW = timedelta(minutes=10)
_RECHECKED = 20  # more failures than this are no coincidence of a scale-down
_GRANTS = (
    "Grant `get nodes/proxy`, which also allows exec in every pod; or `get nodes/configz`, which needs a "
    "route to the kubelets' port and, unless the cluster's CA signs their certificates, `kubelet_ca`; "
    "or read kubelets over SSH."
)
# What /configz is known to misreport: the setting, the first and last kubelet that does, and the runtimes.
_MISREPORTED = (
    # The runtime chooses the driver, and /configz still shows the file's.
    ("cgroupDriver", (1, 31), (1, 34), re.compile(r"cri-o:|containerd://v?[2-9]\.")),
)
_Parse = Callable[[bytes, str | None, tuple[str, ...]], Document]
_Results = dict[str, Document | SourceError]


def wanted(options: ApiOptions) -> bool:
    return options.kubelet_config != "off"


def read(survey: Survey, deadline: Deadline) -> Reading:
    known = {node.name for node in survey.nodes if survey.previous(CONFIGZ, f"kubelet/{node.name}", CONFIG)}
    # Those most likely to answer go first, and in the same order each time.
    order = sorted(survey.nodes, key=lambda node: (node.silent or node.leaving, node.name not in known, node.virtual))
    results = _ask(survey, order, deadline)
    errors = {name: result for name, result in results.items() if isinstance(result, SourceError)}
    observations = tuple(
        Observation(f"kubelet/{name}", "running", CONFIG, result)
        for name, result in sorted(results.items())
        if isinstance(result, Document)
    )
    failed = [node for node in survey.nodes if node.name in errors]
    excuses = {
        node.name: excuse
        for node in failed
        if (excuse := _excuse(node, errors[node.name], node.name in known, survey.options))
    }
    suspects = [node for node in failed if node.name not in excuses and not is_denial(errors[node.name])]
    if len(suspects) <= _RECHECKED:
        excuses |= {node.name: "left meanwhile." for node in suspects if _has_left(survey, node, deadline)}

    causes = {name: _cause(name, error) for name, error in errors.items() if name not in excuses}
    denied = [name for name in causes if is_denial(errors[name])]
    detail = f"{grouped(causes.items(), 'kubelet')} {_GRANTS if denied else ''}".strip()
    if causes and not observations:
        return Reading(CONFIGZ, "denied" if len(denied) == len(causes) else "failed", detail)
    unread = tuple(Unread(f"kubelet/{node.name}") for node in failed)
    if causes:
        return Reading(CONFIGZ, "partial", detail, observations, unread)
    return Reading(CONFIGZ, "ok", grouped(excuses.items(), "unread kubelet"), observations, unread)


def _ask(survey: Survey, order: list[NodeState], deadline: Deadline) -> _Results:
    # The kubelets of a pool answer alike, and so share one parse and one document.
    parse = lru_cache(maxsize=64)(partial(_document, survey.parsing))
    directly = partial(_directly, survey, parse)
    if survey.options.kubelet_config == "direct":
        return sweep(survey, order, directly, deadline)
    results = sweep(survey, order, partial(_through_proxy, survey, parse), deadline)
    if survey.options.kubelet_config == "auto" and survey.options.kubelets:
        denied = [node for node in order if is_denial(results[node.name])]
        direct = sweep(survey, denied, directly, deadline)
        if all(isinstance(result, SourceError) for result in direct.values()):  # the denial is the matter
            lead = "nodes/proxy is forbidden, and directly: "
            direct = {name: SourceError(f"{lead}{error}", "denied") for name, error in direct.items()}
        results |= direct
    return results


def _proxy_path(name: str) -> str:
    return f"{nodes.PATH}/{quote(name, safe='')}/proxy/configz"


def _through_proxy(survey: Survey, parse: _Parse, node: NodeState, deadline: Deadline) -> Document:
    return parse(survey.api.get(_proxy_path(node.name), deadline), *_quirks(node))


def _directly(survey: Survey, parse: _Parse, node: NodeState, deadline: Deadline) -> Document:
    options = survey.options
    if options.kubelets is None or node.kubelet is None:
        raise SourceError("there is no address to reach it at. Set `kubelet_config` to proxy or ssh.")
    try:
        body = options.kubelets.get_from_kubelet(node.kubelet, "/configz", options.kubelet_ca, deadline)
    except NotFound as error:  # only the API server can say that a node is gone
        raise SourceError(str(error)) from error
    return parse(body, *_quirks(node))


def _quirks(node: NodeState) -> tuple[str | None, tuple[str, ...]]:
    """The kubelet's version, and the settings that it misreports."""
    version = node.system.get("kubeletVersion")
    minor, runtime = versions.minor(version) or (0, 0), node.system.get("containerRuntimeVersion", "")
    return version, tuple(
        setting for setting, first, last, runtimes in _MISREPORTED if first <= minor <= last and runtimes.match(runtime)
    )


def _document(parsing: Parsing, body: bytes, version: str | None, misreported: tuple[str, ...]) -> Document:
    config = mapping(decoded(body, "/configz"), "kubeletconfig")
    settings = config_settings(config, parsing.catalogue.get("kubelet", version))
    if not settings:
        raise SourceError("the reply to /configz holds no kubelet configuration. Read this kubelet over SSH.")
    settings = {name: value for name, value in settings.items() if name not in misreported}
    # The version says whose defaults these are, also once the node has a newer kubelet that cannot be read.
    facts = {"version": release} if (release := versions.release(version)) else {}
    return Document(settings=parsing.secrets.redact(settings), origin="api", unknown=misreported, facts=facts)


def _excuse(node: NodeState, error: SourceError, was_read: bool, options: ApiOptions) -> str | None:
    """Why it is no fault that this kubelet did not answer."""
    if isinstance(error, NotFound):
        return "left meanwhile."
    if node.leaving:
        return "being deleted or scaled down."
    if was_read:
        return None
    if node.virtual:
        return "a virtual node, which serves no /configz."
    # A missing grant will not go away as the node gets older.
    if node.created and abs(options.now.astimezone(UTC) - node.created) < _NEW and not is_denial(error):
        return f"joined under 10 minutes ago; so far, {_cause(node.name, error)}"
    return None


def _has_left(survey: Survey, node: NodeState, deadline: Deadline) -> bool:
    try:
        selector = f"metadata.name={node.name}"
        now = get_list(survey.api, nodes.PATH, "Node", deadline, node_state, selectors={"fieldSelector": selector})
    except Exception:  # the kubelet's own error is the one to report
        return False
    return all(state.leaving for state in now if state.name == node.name)


def _cause(name: str, error: SourceError) -> str:
    """The error without the node's name, so that nodes with one fault fall into one group."""
    return str(error).replace(_proxy_path(name), "/configz").replace(f"lookup {name}", "lookup …")
