"""From the words of a `who-can` to the request that an authorizer would be asked about."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recorder.compare.objects.meaning.rbac.rules import URL, USUAL_VERBS, Permission, allows
from recorder.forensics.access.remarks import Remark
from recorder.forensics.access.vocabulary import NAMESPACES, Resource, Vocabulary
from schemas.errors import CprecError, suggestion

EVERY_NAMESPACE = "*"
_VERBS = (
    *("*", *USUAL_VERBS),
    *("approve", "attest", "bind", "escalate", "impersonate", "sign", "use"),
)
_METHODS = ("*", "get", "head", "options", "post", "put", "patch", "delete")
_NOT_VERBS = {
    **dict.fromkeys(("read", "view", "describe"), "get, list or watch"),
    **dict.fromkeys(("write", "edit", "apply", "post", "put"), "create, update or patch"),
    "exec": "create pods/exec",
    "attach": "create pods/attach",
    "port-forward": "create pods/portforward",
    "logs": "get pods/log",
    "scale": "patch deployments/scale",
}
_ALSO_BY = {
    ("get", "secrets"): "list and watch also return what Secrets hold. Ask about those too.",
    **{
        ("create", f"pods/{way}"): f"over a WebSocket, get on pods/{way} may be enough. Ask about that too."
        for way in ("exec", "attach", "portforward")
    },
}
_RESOURCE_PATH = re.compile(r"/(?:api|apis/[^/]+)/v[^/]+/[^/*]")


class Words(NamedTuple):
    verb: str
    resource: str
    namespace: str | None = None  # or EVERY_NAMESPACE
    name: str | None = None
    subresource: str | None = None
    any_name: bool = False


class Question(NamedTuple):
    wanted: Permission
    namespace: str | None  # None: the whole cluster at once
    narrowable: bool = False  # whether a grant in one namespace could have answered it
    any_name: bool = False

    def __str__(self) -> str:
        verb, group, resource, name = self.wanted
        if group == URL:
            return f"{verb} {resource}"
        named = f" named {name}" if name else " of any name" if self.any_name else ""
        places = {None: "cluster-wide", EVERY_NAMESPACE: "in any namespace"}
        return f"{verb} {spelled(group, resource)}{named} {places.get(self.namespace, f'in {self.namespace}')}"


def spelled(group: str, resource: str) -> str:
    """As `who-can` takes it, such as `deployments.apps/scale`."""
    plural, slash, subresource = resource.partition("/")
    bare = group in ("", URL) and plural != "*"
    return resource if bare or group == URL else f"{plural}.{group or 'core'}{slash}{subresource}"


def understood(words: Words, vocabulary: Vocabulary) -> tuple[Question, list[Remark]]:
    words = words._replace(verb=words.verb.lower())
    if words.resource.startswith("/"):
        if words.name or words.subresource or words.any_name:
            raise CprecError(f"{words.resource} is a URL, which has no name or subresource. Leave those options out.")
        return Question(Permission(words.verb, URL, words.resource), None), list(_about_url(words, vocabulary))
    first, *rest = words.resource.split("/")
    if not words.verb or not first or "" in rest or len(rest) > 2:
        raise CprecError(
            f"{words.verb!r} {words.resource!r} is not a question. Give a verb, then RESOURCE[/NAME][/SUBRESOURCE] "
            "or a URL. For a name that holds a slash, use --name."
        )
    remarks = list(_about_verb(words.verb, vocabulary))
    resource, more = vocabulary.meant_by(first)
    name, subresource = _name_and_subresource(words, rest, resource)
    remarks += [*more, *_about_parts(words, resource, name, subresource)]
    wanted = Permission(words.verb, resource.group, "/".join(filter(None, (resource.plural, subresource))), name)
    if "*" in (wanted.verb, resource.plural):
        remarks.append(Remark("note", "a * asks who holds the wildcard itself, not who holds some part of it."))
    if also := _ALSO_BY.get((wanted.verb, wanted.resource)):
        remarks.append(Remark("note", also))
    question, more = _placed(Question(wanted, words.namespace, True, words.any_name), resource)
    return question, remarks + more


def _name_and_subresource(words: Words, rest: list[str], resource: Resource) -> tuple[str, str]:
    given = [part for part in (words.name, words.subresource) if part]
    if len(rest) + len(given) > 2:
        raise CprecError(f"{words.resource} already has that part. Leave out --name or --subresource.")
    name, subresource = words.name or "", words.subresource or ""
    if len(rest) == 2:
        name, subresource = rest
    elif rest:
        known = resource.plural == "*" or rest[0] in (*resource.subresources, "finalizers")
        name, subresource = (name, rest[0]) if name or (known and not subresource) else (rest[0], subresource)
    if "*" in (name, subresource):
        raise CprecError("RBAC has no wildcard for names or subresources. Use --any-name, or name the subresource.")
    if name and words.any_name:
        raise CprecError(f"--any-name does not go with the name {name!r}. Leave one of them out.")
    return name, subresource


def _about_parts(words: Words, resource: Resource, name: str, subresource: str) -> Iterator[Remark]:
    if name and not (words.name or subresource):
        near = suggestion(name, resource.subresources)
        text = f"{name!r} is taken as an object's name.{near} For a subresource, use --subresource."
        yield Remark("warning" if near else "note", text)
    if subresource and resource.plural != "*" and subresource not in (*resource.subresources, "finalizers"):
        near = suggestion(subresource, resource.subresources)
        yield Remark("warning", f"{resource} has no known subresource {subresource!r}.{near}")


def _about_verb(verb: str, vocabulary: Vocabulary) -> Iterator[Remark]:
    if verb in _VERBS:
        return
    advice = f" Ask about {_NOT_VERBS[verb]}." if verb in _NOT_VERBS else suggestion(verb, _VERBS)
    if verb in vocabulary.verbs:
        yield Remark("warning", f"a role names the verb {verb!r}, but Kubernetes itself never asks for it.{advice}")
    elif advice:
        raise CprecError(f"{verb!r} is not a verb of Kubernetes, and no recorded role names it.{advice}")
    else:
        near = suggestion(verb, vocabulary.verbs)
        yield Remark("warning", f"no recorded role names the verb {verb!r}, so only wildcards can match.{near}")


def _about_url(words: Words, vocabulary: Vocabulary) -> Iterator[Remark]:
    url = words.resource
    if words.verb not in _METHODS:
        yield Remark("warning", f"a URL's verb is its HTTP method, so ask about one of {', '.join(_METHODS[1:])}.")
    named = frozenset(one._replace(verb="*") for one in vocabulary.urls if one.resource != "*")
    if _RESOURCE_PATH.match(url):
        yield Remark("warning", f"rules for URLs do not decide {url}, which is a resource. Ask about it by its name.")
    elif not allows(named, Permission("*", URL, url)):
        near = suggestion(url, (one.resource for one in named))
        yield Remark("warning", f"no recorded role names {url}, so only wildcards can match.{near}")
    if words.namespace not in (None, EVERY_NAMESPACE):
        yield Remark("note", "a URL is in no namespace, so -n is ignored.")


def _placed(question: Question, resource: Resource) -> tuple[Question, list[Remark]]:
    """With the namespace that the real request would have."""
    wanted, asked, reached = question.wanted, question.namespace, resource.verbs_in_namespace
    single = asked not in (None, EVERY_NAMESPACE)
    if reached is not None and wanted.verb not in reached:
        text = f"no RoleBinding can allow this, as {resource} are outside namespaces, so -n is ignored."
        return Question(wanted, None, False, question.any_name), [Remark("note", text)] if single else []
    if (resource.group, resource.plural) == NAMESPACES and (name := wanted.name or (asked if single else None)):
        text = f"a request for a namespace is made in that namespace, so -n {asked} is ignored."
        remarks = [Remark("note", text)] if single and asked != name else []
        return Question(wanted._replace(name=name), name, True), remarks
    if asked and resource.namespaced is None:
        text = f"{resource} is taken to be namespaced. If it is not, only the cluster-wide rows hold."
        return question, [Remark("note", text)]
    return question, []
