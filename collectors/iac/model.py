"""What a format is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from collectors.context import Parsing
from schemas.errors import FileError
from schemas.records import Document, Observation, Reading


@dataclass(frozen=True)
class CodeFile:
    path: str  # as it is shown: relative to the base where possible
    content: bytes
    text: str


@dataclass(frozen=True)
class Statement:
    """One part of a subject. Its locations and its `at` fact are `path:line`, all in the one file."""

    subject: str
    part: str
    document: Document
    number: int | None = None  # of the document, when the file has several of its kind


@dataclass
class Declaration:
    """What one file declares."""

    statements: list[Statement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    patch_folders: list[str] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)  # objects of kinds that are not recorded, by label
    gaps: list[str] | None = None  # of code for clouds: the notes on what of it is not compared


Results = dict[str, Declaration | FileError]  # by each file's path


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]  # of the files worth opening in a folder
    recognises: Callable[[CodeFile], bool]  # a broken file too, where it can
    # Gets all of a cluster's files of the format at once, because one can bear on another.
    read: Callable[[Sequence[CodeFile], Parsing], Results]


def each_by_itself(
    read: Callable[[CodeFile, Parsing], Declaration],
) -> Callable[[Sequence[CodeFile], Parsing], Results]:
    """The `read` of a format whose files have no bearing on one another."""

    def attempt(file: CodeFile, parsing: Parsing) -> Declaration | FileError:
        try:
            return read(file, parsing)
        except FileError as error:
            return error

    return lambda files, parsing: {file.path: attempt(file, parsing) for file in files}


class Parsed(Struct, frozen=True, array_like=True):
    """What became of one file, or of one program's output. This is what the cache keeps."""

    observations: tuple[Observation, ...] = ()
    notes: tuple[str, ...] = ()
    skipped: dict[str, int] | None = None
    patch_folders: tuple[str, ...] = ()
    problem: str | None = None
    line: int | None = None  # of the problem
    culprit: str | None = None  # the file with the problem, where the result is that of several
    foreign: bool = False  # of no known format: a fault only if it was named, or used to declare something
    digest: bytes = b""  # of the input; empty if the result is not to be kept
    head: str | None = None  # the repository's commit when the locations got their marks
    empty: bool = False
    etag: str | None = None  # of an object in S3
    gaps: tuple[str, ...] | None = None
    encrypted: bool = False  # and so as good as empty


class CloudCode(Reading, frozen=True):
    """Of an entry that holds Terraform or eksctl files. Its gaps matter only to a managed cluster."""

    gaps: tuple[str, ...] = ()
