"""What collectors hand to the recorder."""

from typing import Any, Literal

from msgspec import Struct

Json = Any
View = Literal["running", "on-disk", "regenerated", "declared"]
Origin = Literal["flag", "env", "file", "api", "default"]
Outcome = Literal["ok", "partial", "failed", "denied", "hidden", "off"]

CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
COMPONENTS = (*CONTROL_PLANE, "etcd", "kubelet")

# The parts of a subject. A part is what one source sees whole or not at all.
FLAGS = "flags"  # arguments, and for etcd its environment or config file
CONFIG = "config"  # the kubelet's configuration, with the flags that stand for its fields
PROCESS = "process"  # facts only: version, instance, runs_as, installer
OBJECT = "object"  # anything else that has settings but no catalogue
FILE = "file:"  # + the setting that points to the file, which also starts each of its settings' names
PATCH = "patch:"  # + the file name; a kubeadm patch, laid over FLAGS or CONFIG in name order
REGISTRATION = "registration:"  # + a label; kubelet flags that kubeadm gives to some nodes
EXPECTED = "expected"  # values from an expectations file; its subject is a pattern
EXPECTATIONS = "Expected"  # + "/" + the pattern: the subject of those that are not for one kind of component


class Document(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One part of a subject as it was observed, with no defaults filled in."""

    settings: dict[str, Json] = {}
    origin: Origin = "api"
    origins: dict[str, Origin] = {}  # for the settings whose origin is another one
    complete: bool = True  # False: a setting that is not listed may be set all the same
    unknown: tuple[str, ...] = ()  # set, but to a value that cannot be known, such as `${PORT}`
    locations: dict[str, str] = {}  # where settings are written: a path, or `path:line@commit`
    facts: dict[str, Json] = {}  # about the subject, and never compared as settings


class Observation(Struct, frozen=True):
    subject: str
    view: View
    part: str
    document: Document


class Unread(Struct, frozen=True):
    """What a source could not see this time, so that its last known state stands. None matches all."""

    subject: str | None = None
    view: View | None = None
    part: str | None = None
    # The file changed after the process loaded it: an earlier read from this very process is still true.
    held: bool = False

    def covers(self, subject: str, view: str, part: str) -> bool:
        return self.subject in (None, subject) and self.view in (None, view) and self.part in (None, part)


class Reading(Struct, frozen=True):
    """The result of one source.

    After `ok` or `partial`, whatever is neither observed nor unread is gone. After `failed` or `denied`,
    everything that the source saw before stands, marked stale.
    """

    source: str
    outcome: Outcome
    detail: str = ""  # the cause and the fix, or a note; free of timings, so that it repeats exactly
    observations: tuple[Observation, ...] = ()
    unread: tuple[Unread, ...] = ()
    cause: str | None = None  # the source whose failure kept this one from being tried


class Node(Struct, frozen=True):
    """What it takes to reach a node, and to recognise it from the inside."""

    name: str
    address: str | None = None
    hostname: str | None = None
    machine_id: str | None = None


def component_of(subject: str) -> str:
    return subject.partition("/")[0]


def node_of(subject: str) -> str | None:
    """The node that a subject such as `kubelet/w1` or `Node/w1` lives on."""
    kind, *names = subject.split("/")
    return names[0] if names and kind in (*COMPONENTS, "Node", "Permissions") and names[0] != "*" else None
