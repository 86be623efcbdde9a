"""What a source is given, and the few things that all sources do alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from collectors.context import Parsing
from collectors.deadline import Deadline
from collectors.kubernetes import installers
from collectors.kubernetes.api import Api, ApiOptions
from collectors.kubernetes.inventory import NodeState
from schemas.errors import CprecError, SourceError
from schemas.records import Document, Reading
from schemas.wording import counted

Previous = Callable[[str, str, str], Document | None]  # source, subject, part: the last running document
_NAMES_SHOWN = 3
_CAUSES_SHOWN = 4


@dataclass(frozen=True)
class Survey:
    """One pass over a cluster's API."""

    api: Api
    nodes: tuple[NodeState, ...]  # by name; empty, too, when the list could not be read
    options: ApiOptions
    previous: Previous
    parsing: Parsing
    progress: Callable[[str], None]
    reading: Callable[[str], Reading]  # of a source that this one is registered to come after

    @property
    def installer(self) -> str | None:
        """As far as the config and the nodes tell."""
        servers = [node for node in self.nodes if "control-plane" in node.roles]
        return self.options.installer or installers.of_cluster(node.installer for node in servers or self.nodes)


@dataclass(frozen=True)
class Source:
    name: str
    read: Callable[[Survey, Deadline], Reading]  # may raise SourceError
    needs_nodes: bool = False
    after: tuple[str, ...] = ()  # registered earlier; this one's time starts when they are done
    wanted: Callable[[ApiOptions], bool] = lambda _: True
    applies: Callable[[Survey], bool] = lambda _: True  # otherwise it is not even listed in the coverage


def as_source_error(error: Exception) -> SourceError:
    """Whatever a reply made a parser raise. An unforeseen error's own text might quote a secret."""
    if isinstance(error, SourceError):
        return error
    if isinstance(error, CprecError):
        return SourceError(str(error))
    return SourceError(f"the reply could not be understood ({type(error).__name__}). Report this as a bug.")


def failure(source: str, error: Exception) -> Reading:
    explained = as_source_error(error)
    return Reading(source, explained.outcome, str(explained))


def grouped(problems: Iterable[tuple[str, str]], noun: str) -> str:
    """Pairs of a name and a cause, as each cause once, with a count and the first few names."""
    names: dict[str, list[str]] = {}
    for name, cause in sorted(problems):
        names.setdefault(cause, []).append(name)
    groups = sorted(names.items(), key=lambda group: -len(group[1]))
    sentences = []
    for cause, some in groups[:_CAUSES_SHOWN]:
        shown = ", ".join(some[:_NAMES_SHOWN]) + (", …" if some[_NAMES_SHOWN:] else "")
        sentences.append(f"{counted(len(some), noun)} ({shown}): {cause}")
    if others := sum(len(some) for _, some in groups[_CAUSES_SHOWN:]):
        sentences.append(f"{counted(others, noun)} more, for other causes.")
    return " ".join(sentences)
