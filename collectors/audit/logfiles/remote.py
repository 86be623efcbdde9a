"""A log on a control-plane host, through audit.sh. Its reply is lines of tab-separated fields:

cprec-audit FORMAT          all before this line is a login banner
lacks TOOL | refused WHY    and nothing was read
event                       followed by its values, each as `.PATH VALUE...`
mark HEAD OFFSET SIZE       for each file
remark NAME
cprec-end SKIPPED
"""

import json
import re
from pathlib import Path

from collectors.audit.events import recorded_kinds
from collectors.audit.logfiles import progress
from collectors.audit.logfiles.progress import Mark, Sweep
from collectors.audit.model import Asked, LogRead
from collectors.hosts.collect import quoted
from collectors.ssh.target import SshTarget
from schemas.errors import SourceError
from schemas.objects.documents import tree_of
from schemas.records import Json

INSTALLED = "/usr/local/libexec/cprec-audit"
LOG_LIST = "/etc/cprec/audit-logs"
SCRIPT = Path(__file__).with_name("audit.sh")  # it is installed as it is
_HEADER = "cprec-audit\t1"
_LISTS = (".sourceIPs", ".user.groups", ".requestObject.dryRun")
# The three tries of the probe. A sudo that refuses leaves stdin unread for the next.
_WITH_SUDO = (
    'if [ "$(id -u)" -ne 0 ]; then '
    f'if [ -e {INSTALLED} ]; then for word do printf %s "$word"; echo; done | sudo -n {INSTALLED} && exit; fi; '
    'sudo -n sh -s -- "$@" && exit; fi; exec sh -s -- "$@"'
)
_HOW_TO_READ = f"Set `ssh.sudo: true`, install {INSTALLED} with its sudoers rule, and list the log in {LOG_LIST}."
_REFUSALS = {
    "unlisted": f"is not listed in {LOG_LIST} on the host. Add it there as a line; only root may write that file.",
    "not-root": "is in a folder that is missing, or that others than root can change. Give the folder to root alone.",
}


def read(target: SshTarget, sudo: bool, path: str, asked: Asked) -> LogRead:
    sweep = Sweep(path, recorded_kinds(asked.state), progress.marks_of(asked.cursor))
    seconds = max(round(asked.deadline.seconds / 2), 1)
    request = [
        path,
        f"{progress.MOST_BYTES} {progress.MOST_EVENTS} {seconds} {progress.HEAD_LINES}",
        " ".join(sorted({plural for _, plural in sweep.kinds})),
        *(f"{head} {mark.offset} {mark.size}" for head, mark in sweep.before.items()),
    ]
    shell = ["sh", "-c", _WITH_SUDO, "sh"] if sudo else ["sh", "-s", "--"]
    # This copy runs with rights that the login has anyway, so it needs no list.
    script = SCRIPT.read_text().replace(f"\nlist={LOG_LIST}\n", "\nlist=\n")
    _, stdout, _ = asked.outside.run(target, " ".join(map(quoted, shell + request)), script.encode(), asked.deadline)
    try:
        _records(_reply(stdout), sweep)
    except (ValueError, LookupError, TypeError) as error:
        raise SourceError("the reply is garbled. Check that nothing else on the host writes to the session.") from error
    return sweep.result(_HOW_TO_READ)


def _reply(stdout: bytes) -> list[str]:
    lines = re.split(r"\r?\n", stdout.decode(errors="replace"))
    starts = [index for index, line in enumerate(lines) if line.startswith("cprec-audit\t")]
    if not starts:
        raise SourceError("the script did not start. Check that this user has a login shell and no forced command.")
    if lines[starts[-1]] != _HEADER:
        raise SourceError(f"{INSTALLED} is from another version of cprec. Install this version's.")
    return lines[starts[-1] + 1 :]


def _records(lines: list[str], sweep: Sweep) -> None:
    events: list[dict[str, list[str]]] = []
    for line in lines:
        match line.split("\t"):
            case ["event"]:
                events.append({})
            case [place, *values] if place.startswith("."):
                events[-1][place] = values
            case ["mark", head, offset, size] if head.isascii() and head.isalnum():
                sweep.marks[head] = Mark(int(offset), int(size))
            case ["remark", name]:
                sweep.remarks.add(name)
            case ["lacks", tool]:
                raise SourceError(f"the host lacks {tool[:40]}, which reading a log needs. Install it.")
            case ["refused", why]:
                raise SourceError(f"{sweep.path} {_REFUSALS[why]}", "denied")
            case ["cprec-end", skipped]:
                sweep.skipped += int(skipped)
                for event in events:
                    sweep.take(_event(event))
                return
    raise SourceError("the reply was cut off. Check the connection and the host's load.")


def _event(values: dict[str, list[str]]) -> Json:
    """None, which is malformed, if a text has an escape that JSON does not."""
    found: dict[str, Json] = {}
    try:
        for place, written in values.items():
            texts = [json.loads('"' + text.replace("\1", "\\\\").replace("\2", '\\"') + '"') for text in written]
            found[place[1:]] = texts if place in _LISTS else int(texts[0]) if place.endswith(".code") else texts[0]
    except ValueError:
        return None
    return tree_of(found)
