"""Who aws-auth lets in, and where the Corefile sends names."""

from itertools import groupby

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.rbac import powers
from recorder.compare.objects.meaning.rbac.access import access_in
from recorder.compare.objects.meaning.rbac.subjects import Principal, principals
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, listed, weaker, worst
from schemas import paths
from schemas.objects import awsauth
from schemas.objects.configmaps import corefile_lines
from schemas.records import Json
from schemas.state import canonical

# The plugins that decide a name's answer, and whether each line of their blocks does too.
_ANSWERING = {
    **dict.fromkeys(("rewrite", "hosts", "template", "file", "auto", "secondary", "etcd", "alternate"), True),
    **dict.fromkeys(("forward", "proxy", "grpc", "import", "kubernetes"), False),
}
_DECIDING_OPTIONS = ("except", "tls", "tls_servername", "endpoint", "kubeconfig")


def judge(change: Change) -> Verdict | None:
    if change.subject == awsauth.AWS_AUTH:
        settings = [name for name in awsauth.SETTINGS if paths.within(change.setting or name, name)]
        return worst(_aws_auth(setting, *change.sides(setting), change.inventory) for setting in settings)
    if change.subject == "ConfigMap/kube-system/coredns" and change.setting == "data.Corefile":
        old, new = _answering(change.old), _answering(change.new)
        had, has = set(old), set(new)
        if added := [line for line in new if line not in had]:
            return weaker("high", f"Names can now resolve elsewhere: the Corefile gained {_quoted(added)}.")
        if removed := [line for line in old if line not in has]:
            return weaker("high", f"Names can now resolve elsewhere: the Corefile lost {_quoted(removed)}.")
        return Verdict("It changes how CoreDNS runs, but not where answers come from.")
    return None


def _aws_auth(setting: str, old: Json, new: Json, inventory: Inventory) -> Verdict | None:
    before, after = awsauth.mapped(setting, old), awsauth.mapped(setting, new)
    verdicts = []
    if setting == awsauth.ACCOUNTS:
        if accounts := sorted({one.arn for one in after if one.arn} - {one.arn for one in before}):
            verdicts.append(weaker("high", f"Everyone in AWS account {listed(accounts)} can now sign in."))
    else:
        had, has = _identities(before), _identities(after)
        verdicts += [signs_in(arn, who, inventory) for arn, who in sorted(has - had)]
        verdicts += [
            Verdict(f"{clipped(arn, 120)} no longer signs in as {clipped(who)}.") for arn, who in sorted(had - has)
        ]
    if _not_understood(setting, new) - _not_understood(setting, old):
        if str(new).count("system:masters") > str(old).count("system:masters"):
            verdicts.append(
                weaker("critical", "It maps someone new to system:masters, in text that could not be parsed.")
            )
        verdicts.append(weaker("medium", "The mappings could not be parsed, so it is not known whom they let in."))
    return worst(verdicts)


def _not_understood(setting: str, value: Json) -> set[bytes]:
    written, entries = value if isinstance(value, list) else [value], awsauth.mapped(setting, value)
    return {canonical(text) for text, entry in zip(written, entries, strict=False) if not entry.understood}


def _identities(entries: list[awsauth.Mapped]) -> set[tuple[str, Principal]]:
    found = set()
    for entry in entries:
        named = [{"kind": "Group", "name": group} for group in entry.groups]
        named += [{"kind": "User", "name": entry.username}] if entry.username else []
        found |= {(entry.arn or "Someone", who) for who in principals(named, None)}
    return found


def signs_in(arn: str, who: Principal, inventory: Inventory) -> Verdict:
    text = f"{clipped(arn, 120)} now signs in as {clipped(who)}"
    if who == powers.SUPERUSERS:
        return weaker("critical", f"{text}, which can do anything.")
    access = access_in(inventory)
    dangerous = worst(
        weaker(severity, f"{text}, which holds {clipped(grant.role)}.")
        for grant in (access.to_principal(who) if who.name not in awsauth.NODE_GROUPS else ())
        for permission in access.allowed_by(grant.role)
        if powers.takes_effect(permission, grant.namespace)
        and (severity := powers.danger(permission, grant.namespace, who))
    )
    return dangerous or Verdict(f"{text}.")


def _answering(corefile: Json) -> list[tuple[str, str]]:
    """Each line that decides answers, with its server's zones."""
    found, depth, zones, plugin = [], 0, "", ""
    for line in corefile_lines(str(corefile or "")):
        tokens = (token.strip('"') for token in line)  # CoreDNS reads `"forward"` as `forward`
        for are_braces, run in groupby(tokens, lambda token: token in ("{", "}")):  # a plugin can follow a brace
            words = list(run)
            if are_braces:
                depth += words.count("{") - words.count("}")
                continue
            if depth == 0:
                zones = " ".join(words)
            if depth <= 1:
                plugin = words[0]
            if plugin in _ANSWERING and (depth <= 1 or _ANSWERING[plugin] or words[0] in _DECIDING_OPTIONS):
                found.append((zones, " ".join(words)))
    return found


def _quoted(lines: list[tuple[str, str]]) -> str:
    return listed([f"`{clipped(line, 76)}`" for _, line in lines], 2)
