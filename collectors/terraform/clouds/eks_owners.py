"""Which cluster a resource belongs to, and which launch template a node group uses."""

import re
from collections.abc import Callable, Sequence

from collectors.terraform.clouds.rows import Owner
from collectors.terraform.resource import Resource, nearest
from schemas.objects.documents import UNKNOWN

_ARN = re.compile(r"arn:[\w-]+:(?:eks|ec2|iam):(?P<region>[a-z0-9-]*):(?P<account>\d{12}):")
# The first that a resource has says where it is. EKS accepts these roles only from the cluster's own account.
_OWN_ARNS = ("arn", "access_entry_arn", "association_arn")
_ROLES = {"aws_eks_cluster": "role_arn", "aws_eks_node_group": "node_role_arn"}
_MODULES = re.compile(r'(?:module\.[\w-]+(?:\[(?:"(?:[^"\\]|\\.)*"|\d+)\])?\.)*')


def of_cluster(cluster: Resource) -> Owner:
    return Owner("eks", {"name": cluster.text("name"), **_whereabouts(cluster)}, cluster.address)


def of_child(child: Resource, clusters: Sequence[Resource], twins: Sequence[Resource]) -> Owner | None:
    """None if it could be in more than one cluster, or in any.

    A policy association has no ARN, but its `twins` have: the access entries with its cluster's name and principal.
    """
    name = child.text("cluster_name")
    if cluster := _referred(child, "cluster_name", clusters):
        return of_cluster(cluster)
    if name:
        located = _closest(child, [each for each in twins if _together(child, each)]) or child
        possible = [each for each in clusters if each.text("name") == name and _together(located, each)]
        if not possible:
            return Owner("eks", {"name": name, **_whereabouts(located)}, None)
    else:  # a module passes its cluster's name down in ways that cannot be followed
        possible = [each for each in clusters if _module(each) and _module(child).startswith(_module(each))]
    cluster = _closest(child, possible)
    return of_cluster(cluster) if cluster else None


def template_of(group: Resource, templates: Sequence[Resource]) -> Resource | None:
    for key in ("id", "name"):
        path = f"launch_template.0.{key}"
        named = [each for each in templates if group.text(path) and each.text(key) == group.text(path)]
        possible = [each for each in named if _together(group, each)]
        if template := _referred(group, path, templates) or _closest(group, possible):
            return template
    return None


def runs_latest(group: Resource, template: Resource) -> bool:
    """A template's resource describes its latest version only."""
    version, latest = group.get("launch_template.0.version"), template.get("latest_version")
    if version == "$Default":
        in_step = isinstance(latest, int) and template.get("default_version") == latest
        return in_step or template.get("update_default_version") in (True, "true")
    if version == UNKNOWN:
        return group.form != "terraform-code" or _referred(group, "launch_template.0.version", [template]) is not None
    return str(version) in ("$Latest", str(latest))


def _whereabouts(resource: Resource) -> dict[str, str | None]:
    paths = (*_OWN_ARNS, _ROLES.get(resource.type, "arn"))
    arn = next(filter(None, (_ARN.match(resource.text(path) or "") for path in paths)), None)
    region = (arn and arn["region"]) or resource.text("region")
    # A region that the code sets, to a value that is not known, is not the provider's.
    if not region and not (resource.form == "terraform-code" and resource.get("region") == UNKNOWN):
        region = resource.provider.get("region")
    known = isinstance(region, str) and region != UNKNOWN
    return {"region": region if known else None, "account": arn["account"] if arn else None}


def _together(one: Resource, other: Resource) -> bool:
    there = _whereabouts(other)
    return all(not value or there[key] in (None, value) for key, value in _whereabouts(one).items())


def _referred(resource: Resource, path: str, targets: Sequence[Resource]) -> Resource | None:
    address = nearest(resource.references, path)
    return next((target for target in targets if target.address == address), None)


def _closest(resource: Resource, possible: Sequence[Resource]) -> Resource | None:
    """Of several with one name. Some resources say nothing of their account, nor before provider 6 of their region."""
    signs: tuple[Callable[[Resource], object], ...] = (lambda each: each.provider, _module, _key)
    for sign in signs:
        possible = [each for each in possible if sign(each) == sign(resource)] or possible
    return possible[0] if len(possible) == 1 else None


def _module(resource: Resource) -> str:
    match = _MODULES.match(resource.address)
    return match[0] if match else ""


def _key(resource: Resource) -> str:
    """Its `for_each` key. Equal counts mean nothing."""
    return resource.address.removeprefix(_module(resource)).partition('["')[2]
