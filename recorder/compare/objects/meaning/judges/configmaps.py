"""Who aws-auth lets in, and where the Corefile sends names."""

from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.loose import mappings, strings
from recorder.compare.objects.meaning.rbac import powers
from recorder.compare.objects.meaning.rbac.access import access_in
from recorder.compare.objects.meaning.rbac.subjects import Principal, principals
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, listed, weaker, worst
from schemas.records import Json

_MAPPINGS = ("data.mapRoles", "data.mapUsers")
_NODE_GROUPS = ("system:nodes", "system:bootstrappers", "system:node-proxier", "eks:kube-proxy-windows")
# The plugins that decide a name's answer, and whether each line of their blocks does too.
_ANSWERING = {
    **dict.fromkeys(("rewrite", "hosts", "template", "file", "auto", "secondary", "etcd", "alternate"), True),
    **dict.fromkeys(("forward", "proxy", "grpc", "import", "kubernetes"), False),
}
_DECIDING_OPTIONS = ("except", "tls", "tls_servername", "endpoint", "kubeconfig")


def judge(change: Change) -> Verdict | None:
    if change.subject == "ConfigMap/kube-system/aws-auth":
        settings = [change.setting] if change.setting else [*_MAPPINGS, "data.mapAccounts"]
        return worst(_aws_auth(setting, *change.sides(setting), change.inventory) for setting in settings)
    if change.subject == "ConfigMap/kube-system/coredns" and change.setting == "data.Corefile":
        old, new = _answering(change.old), _answering(change.new)
        if added := [line for line in new if line not in old]:
            return weaker("high", f"Names can now resolve elsewhere: the Corefile gained {_quoted(added)}.")
        if removed := [line for line in old if line not in new]:
            return weaker("high", f"Names can now resolve elsewhere: the Corefile lost {_quoted(removed)}.")
        return Verdict("It changes how CoreDNS runs, but not where answers come from.")
    return None


def _aws_auth(setting: str, old: Json, new: Json, inventory: Inventory) -> Verdict | None:
    if setting == "data.mapAccounts":
        accounts = sorted(set(strings(new)) - set(strings(old)))
        return weaker("high", f"Everyone in AWS account {listed(accounts)} can now sign in.") if accounts else None
    if setting not in _MAPPINGS:
        return None
    if isinstance(new, str):
        if new.count("system:masters") > str(old).count("system:masters"):
            return weaker("critical", "It maps someone new to system:masters, in text that could not be parsed.")
        return weaker("medium", "The mappings could not be parsed, so it is not known whom they let in.")
    had, has = _identities(old), _identities(new)
    gone = [Verdict(f"{clipped(arn, 120)} no longer signs in as {clipped(who)}.") for arn, who in sorted(had - has)]
    return worst([*(signs_in(arn, who, inventory) for arn, who in sorted(has - had)), *gone])


def _identities(entries: Json) -> set[tuple[str, Principal]]:
    found = set()
    for entry in mappings(entries):
        fields = {key.lower(): value for key, value in entry.items()}  # the authenticator ignores their case
        named = [{"kind": "Group", "name": group} for group in strings(fields.get("groups"))]
        named += [{"kind": "User", "name": fields["username"]}] if fields.get("username") else []
        found |= {(str(fields.get("rolearn") or fields.get("userarn")), who) for who in principals(named, None)}
    return found


def signs_in(arn: str, who: Principal, inventory: Inventory) -> Verdict:
    text = f"{clipped(arn, 120)} now signs in as {clipped(who)}"
    if who == powers.SUPERUSERS:
        return weaker("critical", f"{text}, which can do anything.")
    access = access_in(inventory)
    dangerous = worst(
        weaker(severity, f"{text}, which holds {clipped(grant.role)}.")
        for grant in (access.to_principal(who) if who.name not in _NODE_GROUPS else ())
        for permission in access.allowed_by(grant.role)
        if powers.takes_effect(permission, grant.namespace)
        and (severity := powers.danger(permission, grant.namespace, who))
    )
    return dangerous or Verdict(f"{text}.")


def _answering(corefile: Json) -> list[tuple[str, str]]:
    """Each line that decides answers, with its server's zones."""
    found, depth, zones, plugin = [], 0, "", ""
    for line in str(corefile or "").splitlines():
        tokens = line.partition("#")[0].split()
        words = [token for token in tokens if token not in ("{", "}")]
        if words:
            if depth == 0:
                zones = " ".join(words)
            if depth <= 1:
                plugin = words[0]
            if plugin in _ANSWERING and (depth <= 1 or _ANSWERING[plugin] or words[0] in _DECIDING_OPTIONS):
                found.append((zones, " ".join(words)))
        depth += tokens.count("{") - tokens.count("}")
    return found


def _quoted(lines: list[tuple[str, str]]) -> str:
    return listed([f"`{clipped(line, 76)}`" for _, line in lines], 2)
