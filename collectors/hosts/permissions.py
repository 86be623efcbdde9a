"""The modes and owners of a host's Kubernetes files, by role. No path is kept, so equal hosts share one document."""

from collectors.hosts.gathered import Gathered
from collectors.hosts.reply import Reply
from schemas.records import OBJECT, Document, Json, Unread

_SPECIAL = {2: 0o4000, 5: 0o2000, 8: 0o1000}  # setuid, setgid and sticky are shown in the places of `x`


def record_permissions(node: str, reply: Reply, gathered: Gathered) -> None:
    """Comes last, since what is lacking from a host that was read in part may only be out of sight."""
    subject = f"Permissions/{node}"
    earlier = gathered.before(subject, OBJECT)
    if "modes" not in reply.facts:
        if earlier:
            gathered.miss(Unread(subject))
        return
    names = _owner_names(reply.facts.get("owners", ""))
    modes: dict[str, int] = {}
    owners: dict[str, set[str]] = {}
    doubted: set[str] = set()
    for role, *found in map(str.split, reply.facts["modes"].splitlines()):
        if found == ["unknown"]:
            doubted.add(role)
        else:
            modes[role] = modes.get(role, 0) | _bits(found[0])
            owners.setdefault(role, set()).add(names.get(found[1], found[1]))
    if doubted:
        gathered.notes.append(f"The modes and owners of these could not be looked at: {', '.join(sorted(doubted))}.")
    expected = {f"{process.component}-manifest" for process in reply.processes if process.static}
    if gathered.problems and earlier:
        expected |= {name.partition(".")[0] for name in (*earlier.settings, *earlier.unknown)}
    doubted |= expected - modes.keys()
    settings: dict[str, Json] = {}
    for role in sorted(modes.keys() - doubted):
        settings |= {f"{role}.mode": f"{modes[role]:04o}", f"{role}.owner": sorted(owners[role])}
    unknown = tuple(f"{role}.{name}" for role in sorted(doubted) for name in ("mode", "owner"))
    if settings or unknown:
        gathered.observe(subject, "running", OBJECT, Document(settings=settings, origin="file", unknown=unknown))


def _bits(letters: str) -> int:
    """From a mode as `ls` shows it, such as `rwxr-s---`."""
    plain = sum(0o400 >> place for place, letter in enumerate(letters) if letter in "rwxst")
    return plain | sum(bit for place, bit in _SPECIAL.items() if letters[place] in "sStT")


def _owner_names(text: str) -> dict[str, str]:
    """`USER:GROUP` for each `UID:GID`."""
    names = {}
    for line in text.splitlines():
        if len(words := line.split(":")) == 4:
            pairs = zip(words[:2], words[2:], strict=True)
            names[":".join(words[:2])] = ":".join(number if name == "UNKNOWN" else name for number, name in pairs)
    return names
