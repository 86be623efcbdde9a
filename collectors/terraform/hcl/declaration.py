"""What a root module declares. It is worked out once for as long as its files stay as they are."""

from collections.abc import Hashable
from dataclasses import dataclass

from msgspec.structs import replace

from collectors.context import Parsing
from collectors.iac import formats
from collectors.iac.entries import Listed
from collectors.iac.model import Declaration, Parsed, Statement
from collectors.iac.selection import Selection
from collectors.terraform.clouds import registry
from collectors.terraform.hcl.disk import Disk
from collectors.terraform.hcl.root import evaluate_root
from collectors.terraform.hcl.syntax import fault
from collectors.terraform.hcl.variables import Given
from schemas.errors import FileError

_KEPT = 512
_INSTALL = "If it makes clusters, run `terraform init` or declare the state."


@dataclass(frozen=True)
class Outcome:
    results: dict[str, Parsed]  # by the name of the module, and of each download in it
    disk: Disk


_outcomes: dict[Hashable, Outcome] = {}  # the most recently used last


def name_of(folder: Listed) -> str:
    """The same whichever files it has, so that a resource can move between them."""
    return "*.tf" if folder.name == "." else f"{folder.name}/*.tf"


def declared_by(folder: Listed, given: Given, disk: Disk, parsing: Parsing) -> Outcome:
    """Not for two threads at once."""
    key = folder, disk.base, disk.confined, parsing.secrets.of_text(repr(given))
    outcome = _outcomes.pop(key, None)
    if outcome is None or not outcome.disk.unchanged():
        own = Disk(disk.base, disk.confined)
        outcome = Outcome(_results(folder, given, own, parsing), own)
    _outcomes[key] = outcome
    if len(_outcomes) > _KEPT:
        del _outcomes[next(iter(_outcomes))]
    return outcome


def faulty(error: FileError, *, foreign: bool = False) -> Parsed:
    return Parsed(problem=error.problem, line=error.line, culprit=error.path, foreign=foreign)


def _results(folder: Listed, given: Given, disk: Disk, parsing: Parsing) -> dict[str, Parsed]:
    name = name_of(folder)
    try:
        evaluated = evaluate_root(folder, given, disk)
    except FileError as error:
        return {name: faulty(error)}
    missing = {key: fault(at, f"module {key} is not installed. {_INSTALL}") for key, at in evaluated.missing.items()}
    gaps = [*map(str, missing.values()), *evaluated.notes]
    # Each download has a name of its own, so that what it declared goes stale, and not away, when it is deleted.
    statements: dict[str, list[Statement]] = {name: []}
    for each in registry.statements(evaluated.resources, parsing, gaps):
        key = evaluated.downloaded.get(each.document.facts["address"])
        statements.setdefault(f"{name} ({key})" if key else name, []).append(each)
    notes = [*gaps[len(missing) :], *dict.fromkeys(evaluated.asides)]  # a missing module has a result of its own
    declarations = {part: Declaration(several) for part, several in statements.items()}
    declarations[name].notes, declarations[name].gaps = notes, gaps
    results = {part: formats.finished(each, part, Selection()) for part, each in declarations.items()}
    if disk.empty and not statements[name]:
        results[name] = replace(results[name], empty=True, culprit=disk.empty[0])
    return results | {f"{name} ({key})": faulty(error, foreign=True) for key, error in missing.items()}
