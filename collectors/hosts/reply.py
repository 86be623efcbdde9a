"""The probe's output as records.

cprec-probe FORMAT                            all before this line is a login banner
installed VERSION DIGEST                      from an installed script; these two lines are alike in every format
host NAME MACHINE_ID BOOT_ID BOOT_TIME root|user
hidden | no-systemd | exposed | bundle NAME | ignored COMPONENT | lacks TOOL
text NUMBER                                   followed by its lines, each after a "|"
process COMPONENT PID TICKS RUNS_AS UNIT      these four own the records that follow them
unit COMPONENT NAME PATH STATE
manifest PATH STATE CTIME MTIME TEXT
patches PATH STATE
  arg WORD | env NAME=VALUE | fact NAME VALUE
  file KIND PATH STATE CTIME MTIME TEXT | patch PATH STATE CTIME MTIME TEXT
pods PATH STATE                               the static pod folder, when it is known
patch-list PATH STATE                         the file from which an installed script takes its patch folders
answer PID|host QUESTION TEXT
cprec-end

Hosts keep installed scripts of other versions. A new fact, answer or kind of file is passed over by an older
recorder, and must count as unknown where it is lacking. Any other change needs a new FORMAT.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from collectors.hosts.script import PATCH_LIST, Stamp, reinstalling
from schemas.errors import SourceError
from schemas.records import COMPONENTS

FORMAT = "1"
_TICKS_PER_SECOND = 100  # USER_HZ, on every architecture that Kubernetes runs on
_TOLERANCE = 1  # the kernel gives the boot time in whole seconds
# The facts that are taken apart later, where damage could no longer be told from a fault of ours.
_SHAPES = {
    "since": r"[0-9]{1,12}(\.[0-9]+)?(e\+[0-9]{2})?",
    "rke2-started": r"[0-9]{1,12}",
    "modes": r"(\S+ (unknown|\S{9} \S+)(\n|\Z))*",
}
_FAULTS = {
    "missing": "does not exist",
    "unreadable": "cannot be read",
    "irregular": "is not a regular file or folder of the kind expected",
    "folder": "is a folder, not a file",
    "large": "is larger than 1 MiB",
    "unmounted": "is not on a hostPath volume of the pod",
    "no-pod": "does not define a pod",
    "not-root": "can be changed by others than root, so it is not read. Give it and the folders above to root alone",
    "forbidden": "is not read, because a user other than root chose the path and cannot read it. Check its mode",
    "relative": "is not an absolute path",
    "unlisted": f"is not listed in {PATCH_LIST} on the host, so it is not read. Add it there as a line",
    "unproven": "is not read: only a log names it, and it is neither a Kubernetes config nor in k3s's own folder",
    "no-environment": "is not understood without kubelite's environment. Check that root may read /proc",
    "unsent": "was not read by the probe",
}


@dataclass(frozen=True)
class File:
    path: str
    state: str = "unsent"
    changed: int = 0
    modified: int = 0
    text: str = ""
    owner: str | None = None  # a UID; the probe gives it for manifests, as a fact

    @property
    def fault(self) -> str | None:
        """Why there is no content, as a sentence."""
        if self.state == "ok":
            return None
        if self.state.startswith("syntax "):
            return f"{self.path}:{self.state[7:]}: not valid YAML, or too unusual to vet for secrets."
        return f"{self.path} {_FAULTS.get(self.state, 'cannot be read')}."


@dataclass(kw_only=True)
class Owner:
    """A command line and the files that it points to."""

    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    files: list[tuple[str, File]] = field(default_factory=list)

    def all(self, kind: str) -> list[File]:
        return [file for its_kind, file in self.files if its_kind == kind]

    def file(self, kind: str, path: str) -> File:
        return next((file for file in self.all(kind) if file.path == path), File(path))


@dataclass
class Process(Owner):
    component: str
    instance: str
    started: float
    runs_as: str  # static-pod, unit or embedded
    unit: str

    @property
    def static(self) -> bool:
        return self.runs_as == "static-pod"

    @property
    def unlogged(self) -> bool:
        """Its arguments were in a log, and are there no longer."""
        return "unlogged" in self.facts

    def older_than(self, moment: int) -> bool:
        """An embedded component starts later than the process that holds it."""
        return moment > float(self.facts.get("since", self.started)) + _TOLERANCE


@dataclass
class Unit(Owner):
    component: str
    name: str
    path: str
    state: str


@dataclass
class Place(Owner):
    """A manifest, or a folder of patches."""

    itself: File


@dataclass
class Reply:
    hostname: str
    machine_id: str
    root: bool
    remarks: dict[str, set[str]] = field(default_factory=dict)  # hidden, no-systemd, exposed, bundle, ignored
    processes: list[Process] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    pod_folder: File | None = None
    manifests: list[Place] = field(default_factory=list)
    patch_folders: list[Place] = field(default_factory=list)
    installed: Stamp | None = None
    patch_list: File | None = None
    facts: dict[str, str] = field(default_factory=dict)  # the answers about the host as a whole


def read_reply(stdout: bytes) -> Reply | None:
    """None when the probe never started. Raises SourceError when it did not finish."""
    lines = re.split(r"\r?\n", stdout.decode(errors="replace"))
    starts = [index for index, line in enumerate(lines) if line.startswith("cprec-probe\t")]
    if not starts:
        return None
    header, *lines = lines[starts[-1] :]
    stamp = Stamp.of(lines.pop(0).partition("\t")[2]) if lines and lines[0].startswith("installed\t") else None
    if stamp and header != f"cprec-probe\t{FORMAT}":
        raise SourceError(f"the probe's reply is in a format that this cprec cannot read. {reinstalling(stamp)}")
    for line in lines:
        if line.startswith("lacks\t"):
            raise SourceError(f"the host lacks {line[6:80]}, which the probe needs. Install it.")
    if "cprec-end" not in lines:
        raise SourceError("the probe's reply was cut off. Check the connection and the host's load.")
    if header != f"cprec-probe\t{FORMAT}":
        raise SourceError("the probe on the host is from another version of cprec. Install this version's.")
    try:
        return _records(lines[: lines.index("cprec-end")], stamp)
    except (ValueError, LookupError) as error:
        foreign = stamp and not stamp.current and reinstalling(stamp)
        advice = foreign or "Check that nothing else on the host writes to the session."
        raise SourceError(f"the probe's reply is garbled. {advice}") from error


def _records(lines: list[str], installed: Stamp | None) -> Reply:
    word, hostname, machine_id, boot_id, booted, user = _fields(lines[0])
    if word != "host" or not hostname:
        raise ValueError(word)
    reply = Reply(hostname, machine_id, user == "root", installed=installed)
    texts: dict[str, list[str]] = {"": []}
    text: list[str] | None = None  # that of the last record, if it has lines
    by_pid: dict[str, Process] = {}
    owner = nobody = Owner()

    def file(path: str, state: str, changed: str, modified: str, number: str) -> File:
        content = "".join(line + "\n" for line in texts[number])
        return File(path, state, _number(changed or "0"), _number(modified or "0"), content)

    for line in lines[1:]:
        if line.startswith("|") and text is not None:
            text.append(line[1:])
            continue
        text = None
        match _fields(line):
            case ["fact", name, value] | ["answer", _, name, value] if not _well_formed(name, value):
                raise ValueError(name)
            case ["text", number]:
                text = texts[number] = []
            case ["hidden" | "no-systemd" | "exposed" | "bundle" | "ignored" as remark, *names]:
                reply.remarks.setdefault(remark, set()).update(names)
            case ["process", component, pid, ticks, runs_as, unit] if component in COMPONENTS:
                started = _number(booted) + _number(ticks) / _TICKS_PER_SECOND
                owner = Process(
                    component, f"{boot_id}:{ticks}", started, "unit" if runs_as == "container" else runs_as, unit
                )
                by_pid[pid] = owner
                reply.processes.append(owner)
            case ["unit", component, name, path, state] if component in COMPONENTS:
                reply.units.append(owner := Unit(component, name, path, state))
            case ["manifest", path, state, changed, modified, number]:
                reply.manifests.append(owner := Place(file(path, state, changed, modified, number)))
            case ["patches", path, state]:
                reply.patch_folders.append(owner := Place(File(path, state)))
            case ["patch-list", path, state]:
                reply.patch_list = File(path, state)
            case ["pods", path, state]:
                reply.pod_folder = File(path, state)
            case ["arg", argument]:
                owner.arguments.append(argument)
            case ["env", variable]:
                name, _, value = variable.partition("=")
                owner.environment[name] = value
            case ["fact", name, value]:
                owner.facts[name] = value
            case ["answer", "host", question, answer]:
                reply.facts[question] = answer
            case ["answer", pid, question, answer]:
                by_pid.get(pid, Owner()).facts[question] = answer  # the process may have ended since
            case ["file", kind, path, state, changed, modified, number]:
                owner.files.append((kind, file(path, state, changed, modified, number)))
            case ["patch", path, state, changed, modified, number]:
                owner.files.append(("patch", file(path, state, changed, modified, number)))
            case _:
                raise ValueError("unknown record")
    if nobody != Owner():
        raise ValueError("records without their owner")
    return reply


def _well_formed(fact: str, value: str) -> bool:
    return fact not in _SHAPES or re.fullmatch(_SHAPES[fact], value) is not None


def _number(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,15}", text):
        raise ValueError(text)
    return int(text)


def _fields(line: str) -> list[str]:
    return [unquote(piece) for piece in line.split("\t")]
