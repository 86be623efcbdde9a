"""What a trusted process runs with."""

from collections.abc import Sequence
from dataclasses import dataclass

from collectors.context import Parsing
from collectors.hosts import etcd
from collectors.hosts.commands import Command, read_command
from collectors.hosts.files import file_document
from collectors.hosts.gathered import Gathered
from collectors.hosts.ondisk import Definition
from collectors.hosts.pointers import Pointer, pointers
from collectors.hosts.reply import Process
from schemas import paths, versions
from schemas.errors import SourceError
from schemas.records import CONFIG, FLAGS, OBJECT, PROCESS, Document, Json, Unread

# The API server refuses to reload a file in which this has changed.
_FIXED_AT_START = "authentication-config.anonymous"
# A kubelet that joins a cluster writes its own kubeconfig, within this many seconds of starting.
_BOOTSTRAP = 30


def reported_version(process: Process) -> str | None:
    """The version that the process or its binary gave."""
    return etcd.version_in(process.facts.get("version")) or versions.release(process.facts.get("binary"))


def command_of(process: Process, version: str | None, parsing: Parsing) -> Command:
    environment = process.environment if "environment" in process.facts else None
    return read_command(process.component, version, process, environment, parsing)


@dataclass(frozen=True)
class Running:
    subject: str
    process: Process
    root: bool
    gathered: Gathered

    def record(self, definitions: Sequence[Definition], installer: str | None) -> None:
        known = (self._earlier(PROCESS) or Document()).facts
        version = reported_version(self.process) or self._version(definitions, known.get("version"))
        facts = {
            "version": version,
            "instance": self.process.instance,
            "runs_as": self.process.runs_as,
            "installer": installer or known.get("installer"),
        }
        self._observe(PROCESS, Document(facts={name: value for name, value in facts.items() if value}))
        if self.process.component == "etcd":
            self._record_members()
        listed = self.process.all("arguments")
        if self.process.unlogged or any(file.fault or self.process.older_than(file.changed) for file in listed):
            self._keep_earlier(version)
        else:
            self._record_command(version)

    def _keep_earlier(self, version: str | None) -> None:
        """The arguments can no longer be seen. They cannot have changed, but a file that is reloaded can."""
        main = CONFIG if self.process.component == "kubelet" else FLAGS
        settings: dict[str, Json] = {}
        for part in {FLAGS, main}:
            self._miss(part, held=True)
            settings |= (self._earlier(part) or Document()).settings
        for pointer in pointers(self.process.component):
            if self._earlier(pointer.part) and not pointer.reloads(version, settings):
                self._miss(pointer.part, held=True)
            elif self.gathered.before(self.subject, pointer.part):
                unseen = f"changes to its {pointer.setting} go unseen while its arguments do. Restart it."
                self._miss(pointer.part, unseen if pointer.is_config else None)

    def _record_command(self, version: str | None) -> None:
        command = command_of(self.process, version, self.gathered.parsing)
        held = any(self.process.older_than(file.changed) for file in command.loaded if not file.fault)
        for part, document in command.documents.items():
            if part == command.loaded_part and command.fault and self.root:
                self._miss(part, command.fault)
            elif part == command.loaded_part and held:
                self._miss(part, held=True)
            elif not document.complete and (earlier := self._earlier(part)) and earlier.complete:
                self._miss(part)
            else:
                self._observe(part, document)
            if self.root and not document.complete and not command.fault:
                self._problem("its environment cannot be read. Check that root may read /proc.")
        self._record_files(command, version, held)

    def _version(self, definitions: Sequence[Definition], earlier: str | None) -> str | None:
        runs = [found for found in definitions if list(found.arguments) == self.process.arguments]
        tags = {found.version for found in runs if not self.process.older_than(found.changed)}
        tag = tags.pop() if self.process.static and len(tags) == 1 else None
        # etcd's own earlier answer is better than a tag, which names an image's build.
        return earlier or tag if self.process.component == "etcd" else tag or earlier

    def _record_files(self, command: Command, version: str | None, held: bool) -> None:
        settings = command.settings
        sure = all(document.complete for document in command.documents.values())
        if held:  # the config file no longer says which files the process uses, but an earlier read may
            earlier = self._earlier(command.loaded_part or FLAGS) or Document(complete=False)
            settings = earlier.settings | (command.documents[FLAGS].settings if command.loaded_part == CONFIG else {})
            sure = earlier.complete
        for pointer in pointers(self.process.component):
            written = pointer.paths(settings)
            if not written and sure:
                continue
            if not written or not self.root:
                self._miss(pointer.part)
            elif held and written != pointer.paths(command.settings):
                self._miss(pointer.part, held=True)
            else:
                self._record_file(pointer, written, command, pointer.reloads(version, settings))

    def _record_file(self, pointer: Pointer, written: list[str], command: Command, reloads: bool) -> None:
        config = command.documents.get(CONFIG, Document())
        in_file = pointer.setting in config.settings and pointer.setting not in config.origins
        relative_to = str(command.settings.get("config", "")) if in_file else ""
        try:
            document, files = file_document(pointer, written, self.process, self.gathered.parsing.secrets, relative_to)
        except SourceError as error:
            self._miss(pointer.part, str(error))
            return
        # A key's mode is often tightened by hand, which moves its ctime.
        moment = max(file.modified if pointer.kind == "secret" else file.changed for file in files)
        joins = command.settings.get("bootstrap-kubeconfig") or self.process.runs_as == "embedded"
        if pointer.setting == "kubeconfig" and self.process.component == "kubelet" and joins:
            moment -= _BOOTSTRAP
        if self.process.older_than(moment) and (not reloads or self._refused(pointer, document)):
            self._miss(pointer.part, held=True)
        else:
            self._observe(pointer.part, document)

    def _refused(self, pointer: Pointer, document: Document) -> bool:
        earlier = self._earlier(pointer.part)
        return earlier is not None and _fixed(earlier) != _fixed(document)

    def _record_members(self) -> None:
        answer = self.process.facts.get("members")
        if members := etcd.members_document(answer, self.gathered.parsing.secrets):
            self._observe(OBJECT, members)
        elif answer == "no-curl":
            self._miss(OBJECT)
            self.gathered.notes.append("etcd's members are not read, because the host has no curl.")
        else:
            problem = "it did not list its members. Check that it is healthy and accepts its own certificates."
            self._miss(OBJECT, problem if self.root else None)

    @property
    def seen_before(self) -> bool:
        return self._earlier(FLAGS) is not None

    def _earlier(self, part: str) -> Document | None:
        """The last snapshot's document, if that was of this very process."""
        process = self.gathered.before(self.subject, PROCESS)
        same = process is not None and process.facts.get("instance") == self.process.instance
        return self.gathered.before(self.subject, part) if same else None

    def _observe(self, part: str, document: Document) -> None:
        self.gathered.observe(self.subject, "running", part, document)

    def _miss(self, part: str, problem: str | None = None, held: bool = False) -> None:
        self.gathered.miss(Unread(self.subject, "running", part, held))
        if problem:
            self._problem(problem)

    def _problem(self, problem: str) -> None:
        self.gathered.problems.append(f"{self.process.component}: {problem}")


def _fixed(document: Document) -> dict[str, Json]:
    return {name: value for name, value in document.settings.items() if paths.within(name, _FIXED_AT_START)}
