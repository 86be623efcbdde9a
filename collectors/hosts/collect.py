"""The command that probes a host, and the reading that its reply makes."""

import re
from collections.abc import Sequence

from collectors.context import Parsing
from collectors.hosts.gathered import Gathered, Previous
from collectors.hosts.host import record_host
from collectors.hosts.installed import record_installed, wanted_folders
from collectors.hosts.reply import read_reply
from collectors.hosts.script import INSTALLED, script
from schemas.errors import CprecError, SourceError
from schemas.records import Node, Reading

# Three tries: the installed script, the one on stdin as root, and that one as the user. A sudo that refuses leaves
# stdin unread for the next. The installed script is not told the folders, so they are echoed for parse() to compare.
_WITH_SUDO = (
    'try() { LC_ALL=C sudo -n "$@"; status=$?; case $status in 0|124) exit $status;; esac; }; '
    'if [ "$(id -u)" -ne 0 ]; then '
    f"if [ -e {INSTALLED} ]; then echo; echo cprec-installed; "
    'for folder do printf "cprec-folder %s" "$folder"; echo; done; '
    f"try {INSTALLED} </dev/null; fi; "
    'try sh -s -- "$@"; echo; echo "cprec-sudo $status"; fi; exec sh -s -- "$@"'
)
_PASSWORD = rb"password is required|[Aa]uthentication is required"
_RULE = "the rule in cprec.sudoers as /etc/sudoers.d/cprec, with this user's name"
_BOTH = f"the probe as {INSTALLED} and {_RULE}. `cprec init --files DIR` writes both out."
_TIMED_OUT = 124


def probe_command(sudo: bool, patch_folders: Sequence[str]) -> tuple[str, bytes]:
    """The remote command and its stdin."""
    shell = ["sh", "-c", _WITH_SUDO, "sh"] if sudo else ["sh", "-s", "--"]
    return " ".join(map(quoted, [*shell, *dict.fromkeys(patch_folders)])), script().encode()


def quoted(word: str) -> str:
    """One word in sh, csh and fish alike, which disagree about `!` and backslashes inside quotes."""
    if not word.isprintable():
        raise CprecError(f"The patch folder {word!r} has a control character in its name. Rename it.")
    if re.fullmatch(r"[\w/.-]+", word, re.ASCII):
        return word
    return "'" + re.sub(r"['\\!]", r"'\\\g<0>'", word) + "'"


def parse(
    host: str,
    status: int,
    stdout: bytes,
    stderr: bytes,
    nodes: Sequence[Node],
    previous: Previous,
    parsing: Parsing,
) -> Reading:
    """Never raises. `previous(source, subject, part)` gives the last snapshot's running document."""
    gathered = Gathered(f"ssh:{host}", parsing, previous)
    try:
        reply = read_reply(stdout)
        if reply is None:
            raise SourceError(
                f"the probe did not start (exit status {status}). "
                "Check that this user has a login shell, no forced command, and `sh` on its PATH."
            )
        if not reply.root:
            gathered.problems.append(
                "Without root, only arguments are read: no environment, files or on-disk view. "
                + _why_not_root(stdout, stderr)
            )
        if reply.installed:
            record_installed(reply, reply.installed, wanted_folders(stdout), gathered)
        record_host(host, reply, nodes, gathered)
        return gathered.reading()
    except CprecError as error:
        hung = "the probe timed out. Look for a hung mount or process on the host."
        return Reading(gathered.source, "failed", hung if status == _TIMED_OUT else str(error))
    except Exception as error:  # one host's odd reply must not cost the snapshot; its text may be secret
        problem = f"the probe's reply could not be understood ({type(error).__name__}). Report this as a bug."
        return Reading(gathered.source, "failed", problem)


def _why_not_root(stdout: bytes, stderr: bytes) -> str:
    tried = re.search(rb"^cprec-sudo ([0-9]+)", stdout, re.MULTILINE)
    if not tried:
        return f"Set `ssh.sudo: true`, and install {_BOTH}"
    if tried[1] == b"127":
        return "sudo is not installed. Install it, or log in as root."
    if b"must have a tty" in stderr:
        return "sudo wants a terminal. Turn requiretty off for this user."
    cause = "sudo wants a password." if re.search(_PASSWORD, stderr) else "sudo refused."
    if wanted_folders(stdout) is None:
        return f"{cause} Install {_BOTH}"
    return f"{cause} Check that {INSTALLED} has mode 0755, and install {_RULE}."
