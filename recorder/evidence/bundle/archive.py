"""Reading a zip strictly, and without extracting it.

Python's zipfile forgives what another program would read differently: data before, between or after the members, and
headers that disagree. Here every byte must belong to exactly one member.
"""

import re
import stat
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

LARGEST = 2**31 - 1  # of the file and of each member, so that no zip64 is needed
_ALWAYS_FINE, _GREATEST_RATIO = 2**28, 200
_LONGEST_PIECE = 2**26  # of a line, or of a member that is read whole
_LONGEST_DIRECTORY = 2**24
_CHUNK = 2**18
_END = struct.Struct("<4s4H2LH")
_CENTRAL = struct.Struct("<4s6H3L5H2L")
_LOCAL = struct.Struct("<4s5H3L2H")
_STORED, _DEFLATED = 0, 8
_HARMLESS_FLAGS = 0x0806  # the level of compression, and names in UTF-8
_HARMLESS_EXTRAS = (0x000A, 0x5455, 0x7875)  # times and owners; others can rename a member
_NAME = re.compile(rb"\w[\w.-]*(/\w[\w.-]*)*")


class RefusedError(Exception):
    pass


class _Member(NamedTuple):
    offset: int  # of its data
    method: int
    crc: int
    packed: int
    size: int


def is_bomb(file_size: int, unpacked: int) -> bool:
    return unpacked > max(_ALWAYS_FINE, _GREATEST_RATIO * file_size)


class Archive:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.members: dict[str, _Member] = {}
        size = file.seek(0, 2)
        try:
            self._read_directory(size)
        except struct.error:
            raise RefusedError("the zip's headers are damaged") from None
        sizes = [member.size for member in self.members.values()]
        if max([size, *sizes]) > LARGEST or is_bomb(size, sum(sizes)):
            raise RefusedError(f"it is oversized: {size:,} bytes would unpack to {sum(sizes):,}")

    def chunks(self, name: str) -> Iterator[bytes]:
        member, size, crc = self.members[name], 0, 0
        for chunk in self._unpacked(name, member):
            size, crc = size + len(chunk), zlib.crc32(chunk, crc)
            if size > member.size:
                raise RefusedError(f"{name} is oversized: it unpacks to more than its header says")
            yield chunk
        if (size, crc) != (member.size, member.crc):
            raise RefusedError(f"{name} is damaged")

    def read(self, name: str, longest: int = _LONGEST_PIECE) -> bytes:
        if self.members[name].size > longest:
            raise RefusedError(f"{name} is oversized")
        return b"".join(self.chunks(name))

    def lines(self, name: str) -> Iterator[bytes]:
        begun = bytearray()
        for chunk in self.chunks(name):
            end, *others = chunk.split(b"\n")
            begun += end
            if len(begun) > _LONGEST_PIECE:
                raise RefusedError(f"{name} has an oversized line")
            if others:
                yield bytes(begun)
                begun = bytearray(others.pop())
                yield from others
        if begun:
            raise RefusedError(f"{name} ends within a line")

    def _unpacked(self, name: str, member: _Member) -> Iterator[bytes]:
        end = member.offset + member.packed
        packed = (self._at(offset, min(_CHUNK, end - offset)) for offset in range(member.offset, end, _CHUNK))
        if member.method == _STORED:
            yield from packed
            return
        stream = zlib.decompressobj(-zlib.MAX_WBITS)
        try:
            for data in packed:
                yield stream.decompress(data, _CHUNK)
                while not stream.eof and (more := stream.decompress(stream.unconsumed_tail, _CHUNK)):
                    yield more
                if stream.unused_data:
                    raise RefusedError(f"other data follows {name}")
        except zlib.error:
            raise RefusedError(f"{name} is damaged") from None
        if not stream.eof:
            raise RefusedError(f"{name} is damaged")

    def _read_directory(self, size: int) -> None:
        last = self._at(max(size - _END.size, 0), _END.size).ljust(_END.size)
        mark, disk, first_disk, here, count, length, start, comment = _END.unpack(last)
        if (mark, disk, first_disk, here, comment) != (b"PK\5\6", 0, 0, count, 0):
            raise RefusedError("it does not end as a bundle does: it is cut short, added to, or no zip at all")
        if start + length + _END.size != size or length > _LONGEST_DIRECTORY:
            raise RefusedError("the zip's directory is not where it should be: data was put in, or taken out")
        directory, place, reached = self._at(start, length), 0, 0
        for _ in range(count):
            mark, _, *shared, named, extra, comment, disk, _, attributes, offset = _CENTRAL.unpack_from(
                directory, place
            )
            place += _CENTRAL.size + named + extra
            name = directory[place - extra - named : place - extra]
            if (mark, comment, disk, offset) != (b"PK\1\2", 0, 0, reached):
                raise RefusedError("the zip's members overlap, or other data lies among them")
            reached = self._add(name, shared, directory[place - extra : place], attributes, offset)
        if (place, reached) != (length, start):
            raise RefusedError("the zip holds data that its directory does not list")

    def _add(self, raw: bytes, shared: list[int], extra: bytes, attributes: int, offset: int) -> int:
        """Returns where the member ends."""
        name = raw[:200].decode(errors="replace")
        if not _NAME.fullmatch(raw):
            raise RefusedError(f"a member's name is not a plain path inside the bundle: {name!r}")
        if (name := raw.decode()) in self.members:
            raise RefusedError(f"{name} is there twice")
        mark, *own, named, own_extra = _LOCAL.unpack(self._at(offset, _LOCAL.size))
        rest = self._at(offset + _LOCAL.size, named + own_extra)
        if (mark, own, rest[:named]) != (b"PK\3\4", shared, raw):
            raise RefusedError(f"the two headers of {name} disagree")
        _, flags, method, _, _, crc, packed, size = shared
        is_file = stat.S_IFMT(attributes >> 16) in (0, stat.S_IFREG) and not attributes & stat.FILE_ATTRIBUTE_DIRECTORY
        is_plain = not flags & ~_HARMLESS_FLAGS and method in (_STORED, _DEFLATED)
        if not (is_file and is_plain and _harmless(extra) and _harmless(rest[named:])):
            raise RefusedError(f"{name} is not stored as a plain file")
        self.members[name] = member = _Member(offset + _LOCAL.size + len(rest), method, crc, packed, size)
        return member.offset + packed

    def _at(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(length)


def _harmless(extras: bytes) -> bool:
    while extras:
        kind, length = struct.unpack_from("<2H", extras)
        if kind not in _HARMLESS_EXTRAS or length > 32:
            return False
        extras = extras[4 + length :]
    return True
