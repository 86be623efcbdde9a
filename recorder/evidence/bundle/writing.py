"""Writing a bundle: whole and signed, or not at all."""

import hashlib
import os
import re
import sqlite3
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from recorder.evidence import signing
from recorder.evidence.bundle import archive, format
from recorder.evidence.bundle.excerpt import Excerpt, damaged
from recorder.evidence.bundle.scope import Scope
from recorder.evidence.report.members import members as report_members
from recorder.setup import Setup
from recorder.store import clusters, files, verify
from recorder.upkeep.ownfiles import require_replaceable
from schemas.errors import CprecError
from schemas.state import canonical

Members = Iterable[tuple[str, Iterable[bytes]]]
_DISTRIBUTION = "control-plane-recorder"
_LEVEL = 1  # much of a record is hashes, on which a higher one is wasted
_RECORDED_AGAIN = "SELECT lower(hex(hash)) FROM redactions JOIN documents USING (hash) WHERE body IS NOT NULL"
_TOO_LARGE = "it would be too large for `cprec verify`. Export fewer clusters at once, or a shorter period."


def check_destination(setup: Setup, path: Path, force: bool) -> None:
    require_replaceable(setup, path)
    if os.path.lexists(path) and not force:
        raise CprecError(f"{path}: it exists. Name another file, or give --force to replace it.")


@dataclass(frozen=True)
class Exporter:
    db: sqlite3.Connection
    setup: Setup
    scope: Scope
    signer: signing.Signer
    progress: Callable[[str], None]
    warn: Callable[[str], None]

    def write(self, path: Path) -> None:
        self._check_record()
        try:
            with files.draft(path) as made:
                if archive.is_bomb(unpacked=pack(made, self._members(), self.signer), file_size=files.size(made)):
                    raise zipfile.LargeZipFile
                files.publish(made, path, replace=True)
        except zipfile.LargeZipFile:
            raise CprecError(f"{path}: {_TOO_LARGE}") from None
        except OSError as error:
            raise CprecError(
                f"{path}: {error.strerror}. Nothing was written. Check the folder, its owner and its free space."
            ) from error

    def _check_record(self) -> None:
        """The report is made from the indexes, and a signature would pass off an edit to them as the record."""
        schema = list(verify.schema_problems(self.db))
        for cluster in self.scope.clusters:
            self.progress(f"verifying {cluster.name}")
            if problems := schema or verify.cluster_problems(self.db, cluster.id):
                raise damaged(cluster, problems[0])

    def _members(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        chosen, start, end = self.scope
        named = tuple(format.Excerpted(row.uid, row.name) for row in chosen)
        index = format.Index(format.VERSION, self.signer.signatory, start, end, named, version(_DISTRIBUTION))
        yield format.INDEX, [canonical(index) + b"\n"]
        others = [row.name for row in clusters.every(self.db) if row not in chosen]
        back = {key for (key,) in self.db.execute(_RECORDED_AGAIN)}
        for cluster in chosen:
            self.progress(f"copying the record of {cluster.name}")
            excerpt = Excerpt(self.db, cluster, start, end)
            yield from excerpt.members()
            back = {key for key in back if not excerpt.holds(key)}
            if mentioned := _mentioned(others, "\n".join(excerpt.remarks)):
                self.warn(
                    f"{cluster.name}: a waiver, a redaction's reason or a source's note mentions "
                    f"{', '.join(mentioned)}. It is in the bundle as it was written, since the hashes cover it."
                )
        self.progress("writing the report")
        _hide(self.db, back)
        yield from report_members(self.db, chosen, start, end, self.setup)


def _hide(db: sqlite3.Connection, keys: set[str]) -> None:
    """The report must not tell what its bundle has as redacted, though a snapshot outside it brought the body back."""
    if keys:
        listed = ", ".join(f"x'{key}'" for key in keys)
        db.execute(
            f"""CREATE TEMP VIEW documents AS
            SELECT id, hash, iif(hash IN ({listed}), NULL, body) AS body FROM main.documents"""
        )


def _mentioned(names: Iterable[str], text: str) -> list[str]:
    return [name for name in names if name in text and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)]


def pack(path: Path, members: Members, signer: signing.Signer) -> int:
    """Returns the size of the content. Members that are opened by name all get the same date and mode."""
    lines = {}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, allowZip64=False, compresslevel=_LEVEL) as bundle:

        def add(name: str, chunks: Iterable[bytes]) -> str:
            hasher, size = hashlib.sha256(), 0
            with bundle.open(name, "w") as member:
                for chunk in chunks:
                    if (size := size + len(chunk)) > archive.LARGEST // 2:
                        raise zipfile.LargeZipFile
                    hasher.update(chunk)
                    member.write(chunk)
            return hasher.hexdigest()

        for name, chunks in members:
            lines[name] = f"{add(name, chunks)}  {name}\n"
        manifest = "".join(lines[name] for name in sorted(lines)).encode()
        add(format.MANIFEST, [manifest])
        add(format.SIGNATURE, [signer.sign(manifest)])
        return sum(item.file_size for item in bundle.infolist())
