"""As whom IAM principals sign in to an EKS cluster, by their access entries or by aws-auth."""

import glob
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from recorder.compare.objects.inventory import Inventory
from recorder.compare.views import Views
from recorder.forensics.access.remarks import Remark
from schemas.errors import CprecError
from schemas.loose import strings
from schemas.objects import awsauth
from schemas.objects.awsauth import AWS_AUTH
from schemas.records import Document

ENTRY, POLICY = "eks/access-entry/", "eks/access-policy/"
_ARN = re.compile(r"arn:([\w-]+):(?:iam|sts)::(\d{12}):(root$|(?:role|user|assumed-role|federated-user)/.+)")
_TEMPLATE = re.compile(r"\{\{\w+\}\}")
_SEPARATORS = re.compile("([:/])")  # which no session or host name holds


class Identity(NamedTuple):
    arn: str
    mapped_by: str  # the subject that lets it in
    username: str = ""  # this and the groups may hold templates, such as {{SessionName}}
    groups: tuple[str, ...] = ()
    doubt: str | None = None

    def filled(self, **values: str) -> "Identity":
        def fill(text: str) -> str:
            return _TEMPLATE.sub(lambda match: values.get(match[0][2:-2], match[0]), text)

        return self._replace(username=fill(self.username), groups=tuple(map(fill, self.groups)))


def canonical(arn: str) -> str:
    """What STS tells the cluster of a caller has no role path, and a session is its role."""
    if not (match := _ARN.fullmatch(arn)):
        return arn
    kind, *names = match[3].split("/")
    if kind not in ("role", "assumed-role"):
        return arn
    return f"arn:{match[1]}:iam::{match[2]}:role/{names[-1 if kind == 'role' else 0]}"


def fits(template: str, name: str) -> bool:
    """Whether some session gives a template that value."""
    if "{{" not in template:
        return template == name
    wanted, given = _SEPARATORS.split(template), _SEPARATORS.split(name)
    patterns = (_TEMPLATE.sub("?*", glob.escape(piece)) for piece in wanted)
    return len(wanted) == len(given) and all(map(fnmatchcase, given, patterns))


class Iam:
    def __init__(self, views: Views, inventory: Inventory) -> None:
        self._state = state = views.state
        self.recorded = bool(state.slots("eks/cluster", "running"))
        found = views.resource("eks/cluster").get("accessConfig.authenticationMode") if self.recorded else None
        # A cluster from before access entries reports no mode.
        self.mode = str(found.value if found and found.value else "CONFIG_MAP").upper() if self.recorded else None
        self.is_eks = inventory.provider == "eks" or any(source.startswith("eks:") for source in state.coverage)
        settings = (inventory.get(AWS_AUTH) or Document()).settings
        self._aws_auth = {name: awsauth.mapped(name, settings.get(name)) for name in awsauth.SETTINGS}
        self.policies = self._parts(POLICY)
        entries = [
            Identity(
                subject.removeprefix(ENTRY),
                subject,
                str(body.settings.get("username") or ""),
                tuple(strings(body.settings.get("kubernetesGroups"))),
            )
            for subject, body in self._parts(ENTRY).items()
        ]
        taken = {canonical(entry.arn).lower() for entry in entries}
        mapped = list(self._mapped())
        self.ignored = [one for one in mapped if self.mode == "API" or canonical(one.arn).lower() in taken]
        self.identities = [
            one.filled(AccountID=match[2]) if (match := _ARN.fullmatch(one.arn)) else one
            for one in entries + [one for one in mapped if one not in self.ignored]
        ]

    def signing_in(self, arn: str) -> list[Identity]:
        """`arn` is of a role, one session of it, or a user."""
        if not (match := _ARN.fullmatch(arn)):
            raise CprecError(f"{arn!r} is not an IAM principal. Give its ARN: arn:aws:iam::111122223333:role/admin.")
        kind, *names = match[3].split("/")
        session = names[1] if kind == "assumed-role" and len(names) == 2 else None
        values = {"SessionName": session.replace("@", "-"), "SessionNameRaw": session} if session else {}
        own = [one.filled(**values) for one in self.identities if canonical(one.arn).lower() == canonical(arn).lower()]
        accounts = (one for one in self.identities if one.arn == _whole_account(match[2]))
        return own or [Identity(arn, one.mapped_by, canonical(arn)) for one in accounts]

    def remarks(self) -> Iterator[Remark]:
        if self.is_eks and not self.recorded:
            advice = "Record the cluster with an `eks` block."
            yield Remark("incomplete", f"EKS's access entries and authentication mode are not known. {advice}")
        if self.mode == "CONFIG_MAP":
            yield Remark("warning", "the IAM principal that created the cluster is an admin, and no API names it.")
        for setting, entries in self._aws_auth.items():
            if self.mode != "API" and not all(entry.understood for entry in entries):
                key = setting.removeprefix("data.")
                yield Remark("incomplete", f"{key} in aws-auth cannot be parsed, so whom it lets in is unknown.")
        if self.ignored and self.mode == "API":
            yield Remark("note", "aws-auth is ignored, as the authentication mode is API.")
        elif self.ignored:
            arns = ", ".join(sorted({one.arn for one in self.ignored}))
            yield Remark("note", f"aws-auth is ignored for those that have an access entry: {arns}.")

    def _parts(self, prefix: str) -> dict[str, Document]:
        found = self._state.of_kinds(["eks"] if self.mode != "CONFIG_MAP" else [])
        return {
            slot.subject: entry.document
            for slot, entry in found
            if slot.view == "running" and slot.subject.startswith(prefix)
        }

    def _mapped(self) -> Iterator[Identity]:
        for setting, entries in self._aws_auth.items():
            for arn, username, groups, _ in (entry for entry in entries if entry.arn):
                doubt = "aws-auth needs the role's ARN without a path" if canonical(arn) != arn else None
                yield Identity(
                    _whole_account(arn) if setting == awsauth.ACCOUNTS else arn, AWS_AUTH, username, groups, doubt
                )


def _whole_account(account: str) -> str:
    return f"arn:*:iam::{account}:*"
