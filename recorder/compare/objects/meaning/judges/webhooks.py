"""Webhook configurations."""

import re

from recorder.compare.objects.meaning import forms, owned
from recorder.compare.objects.meaning.judges import matching
from recorder.compare.objects.meaning.verdicts import Change, Verdict, clipped, weaker, worst
from schemas import paths
from schemas.loose import mapping
from schemas.records import Json

Webhook = dict[str, Json]
_HOST = re.compile(r"\w+://(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)")
_INSIDE = re.compile(r"localhost|127(\.\d+){3}|\[::1\]|.+\.svc(\.cluster\.local)?\.?")


def judge(change: Change) -> Verdict | None:
    mutating = change.label.startswith("Mutating")
    old, new = (forms.webhooks_of(side) if side else {} for side in (change.before, change.after))
    if not change.setting:
        return worst([*map(_removed, old.values()), *(_added(hook, mutating) for hook in new.values())])
    if change.setting == "webhooks":
        if any(side and forms.has_hidden_webhooks(side) for side in (change.before, change.after)):
            return weaker("medium", "Not every webhook has a name of its own, so it is not known what this does.")
        return Verdict("The webhooks now run in another order, and a later one can undo an earlier one's changes.")
    keys = paths.split(change.setting)
    name = paths.join(keys[:2])
    if name in old and name in new:
        return _edited(keys[2:], old[name], _without_aks(change, new[name], old[name]), mutating)
    return _removed(old[name]) if name in old else _added(new[name], mutating) if name in new else None


def _who(hook: Webhook) -> str:
    return f"Webhook {clipped(hook.get('name'))}"


def _removed(hook: Webhook) -> Verdict:
    if not hook.get("rules"):
        return Verdict(f"{_who(hook)} is gone, but it matched no request.")
    return weaker("high", f"{_who(hook)} is gone, so requests are admitted without it.")


def _added(hook: Webhook, mutating: bool) -> Verdict:
    return _leak(hook, mutating) or Verdict(f"{_who(hook)} can now {'change' if mutating else 'reject'} requests.")


def _leak(hook: Webhook, mutating: bool) -> Verdict | None:
    address = _HOST.match(str(mapping(hook.get("clientConfig")).get("url")))
    seen = matching.requests(hook.get("rules"))
    if not address or not seen or _INSIDE.fullmatch(address[1]):
        return None
    host = f"{clipped(address[1])}, outside the cluster"
    if mutating:
        return weaker("high", f"{_who(hook)} sends requests to {host}, which can rewrite them.")
    if any(one.resource in ("*", "secrets") and one.group in ("*", "") for one in seen):
        return weaker("high", f"{_who(hook)} sends Secrets to {host}.")
    return None


def _edited(keys: list[str], old: Webhook, new: Webhook, mutating: bool) -> Verdict | None:
    who = _who(new)
    if keys[0] == "clientConfig":
        return weaker("high", f"{who} now calls {_endpoint(new)} in place of {_endpoint(old)}.")
    if keys[0] == "timeoutSeconds" and new.get("failurePolicy") == "Ignore" and _timeout(new) < _timeout(old):
        return weaker("medium", f"{who} is now skipped after {_timeout(new)} s, where it had {_timeout(old)} s.")
    wider = keys[0] == "rules" and matching.unmatched(new.get("rules"), old.get("rules"))
    return worst([matching.judge(keys, old, new, who), _leak(new, mutating) if wider else None])


def _timeout(hook: Webhook) -> int:
    seconds = hook.get("timeoutSeconds")
    return seconds if isinstance(seconds, int) else 10


def _endpoint(hook: Webhook) -> str:
    config = mapping(hook.get("clientConfig"))
    service = mapping(config.get("service"))
    inside = f"{service.get('namespace')}/{service.get('name')}:{service.get('port') or 443}{service.get('path') or ''}"
    return clipped(config.get("url") or f"service {inside}")


def _without_aks(change: Change, new: Webhook, old: Webhook) -> Webhook:
    if "namespaceSelector" not in change.setting or change.inventory.provider != "aks":
        return new
    now, was = mapping(new.get("namespaceSelector")), mapping(old.get("namespaceSelector"))
    expressions = owned.without_aks_expressions(now.get("matchExpressions"), was.get("matchExpressions"))
    return new | {"namespaceSelector": now | {"matchExpressions": expressions}}
