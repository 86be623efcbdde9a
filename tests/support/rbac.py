"""Roles and bindings in a line each. A name with a slash is in that namespace."""

GROUP = "rbac.authorization.k8s.io"


def rule(verbs, resources, groups="", names=""):
    if resources.startswith("/"):
        return {"verbs": verbs.split(), "nonResourceURLs": resources.split()}
    named = {"resourceNames": names.split()} if names else {}
    return {"verbs": verbs.split(), "apiGroups": groups.split(" "), "resources": resources.split(), **named}


def role(name, *rules, labels=None, aggregates=None):
    body = _object("Role", name) | {"rules": list(rules)}
    body["metadata"]["labels"] = labels or {}
    return body | ({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": aggregates}]}} if aggregates else {})


def binding(name, role_name, *subjects):
    """A subject is such as `User ann` or `ServiceAccount shop/web`."""
    reference = {"apiGroup": GROUP, "kind": "Role" if "/" in role_name else "ClusterRole"}
    reference["name"] = role_name.rpartition("/")[2]
    return _object("RoleBinding", name) | {"roleRef": reference, "subjects": list(map(_subject, subjects))}


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def _subject(text):
    kind, name = text.split(" ", 1)
    return {"kind": kind, **(_placed(name) if kind == "ServiceAccount" else {"name": name})}


def _object(kind, name):
    return {"apiVersion": f"{GROUP}/v1", "kind": kind if "/" in name else f"Cluster{kind}", "metadata": _placed(name)}


def _placed(name):
    place, _, bare = name.rpartition("/")
    return {"name": bare} | ({"namespace": place} if place else {})
