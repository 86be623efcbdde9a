"""Reading all the sources of the Kubernetes API. A new source is a module and a line in _SOURCES."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.kubernetes.api import IDENTITY_PATH, Api, ApiOptions
from collectors.kubernetes.inventory import NodeList
from collectors.kubernetes.objects import get_object, unexpected
from collectors.kubernetes.sources import configz, kinds, kubeadm, metrics, pods, version
from collectors.kubernetes.sources.nodes import NODES, read_nodes
from collectors.kubernetes.survey import Previous, Source, Survey, failure
from schemas.loose import text
from schemas.records import Reading

__all__ = ["SOURCES", "ApiOptions", "NodeList", "collect", "read_identity", "read_nodes"]

P = ParamSpec("P")
T = TypeVar("T")

_SOURCES = (
    Source(version.VERSION, version.read),
    Source(pods.PODS, pods.read, needs_nodes=True),
    Source(configz.CONFIGZ, configz.read, needs_nodes=True, wanted=configz.wanted),
    Source(kubeadm.KUBEADM, kubeadm.read, applies=kubeadm.applies),
    Source(metrics.METRICS, metrics.read, after=(version.VERSION, pods.PODS)),
)
SOURCES = (NODES, *(source.name for source in _SOURCES))


def read_identity(api: Api, deadline: Deadline) -> str:
    """The UID of kube-system, which lasts as long as the cluster. Raises SourceError."""
    if uid := text(get_object(api, IDENTITY_PATH, "Namespace", deadline), "metadata", "uid"):
        return uid
    raise unexpected(IDENTITY_PATH, "a Namespace with a UID")


def collect(
    api: Api,
    nodes: NodeList,
    options: ApiOptions,
    previous: Previous,
    parsing: Parsing,
    progress: Callable[[str], None],
) -> list[Reading]:
    """Every source but api:nodes, in the order of SOURCES, and then those of objects.

    `previous` and `progress` are called from other threads, but never two calls of one at a time.
    """
    futures: dict[str, Future[Reading]] = {}
    survey = Survey(
        api=api,
        nodes=nodes.states or (),
        options=options,
        previous=_in_turn(previous),
        parsing=parsing,
        progress=_in_turn(progress),
        reading=lambda name: futures[name].result(),
    )
    threads = ThreadPoolExecutor(len(_SOURCES))
    try:
        for source in (source for source in _SOURCES if source.applies(survey)):
            futures[source.name] = threads.submit(_read, source, survey, nodes)
        objects = kinds.read(survey, SOURCES) if options.objects else []
        objects = [_as_one_fault(reading, survey) for reading in objects]
        return [*(future.result() for future in futures.values()), *objects]
    finally:
        threads.shutdown(wait=False)  # after Ctrl-C, it is closing the client that ends the reads


def _read(source: Source, survey: Survey, nodes: NodeList) -> Reading:
    if not source.wanted(survey.options):
        return Reading(source.name, "off", "switched off in the config.")
    if source.needs_nodes and nodes.states is None:
        return Reading(source.name, "failed", f"needs the list of nodes: {nodes.reading.detail}", cause=NODES)
    for name in source.after:
        survey.reading(name)
    survey.progress(f"reading {source.name}")
    try:
        return source.read(survey, Deadline(survey.options.timeout))
    except Exception as error:
        return failure(source.name, error)


def _as_one_fault(reading: Reading, survey: Survey) -> Reading:
    """Two sources get ConfigMaps in kube-system. When neither can get any, that is one problem."""
    lost = reading.source == "api:configmaps" and reading.outcome in ("failed", "denied")
    alike = lost and kubeadm.applies(survey) and survey.reading(kubeadm.KUBEADM).outcome == reading.outcome
    return replace(reading, cause=kubeadm.KUBEADM) if alike else reading


def _in_turn(function: Callable[P, T]) -> Callable[P, T]:
    lock = threading.Lock()

    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        with lock:
            return function(*arguments, **keywords)

    return call
