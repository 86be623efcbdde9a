"""Managed node groups, their launch templates, and Fargate profiles."""

from collectors.clouds.api import Gone
from collectors.clouds.eks.replies import Tree, by_name, existing, observed, without
from collectors.clouds.visit import Visit, each, not_tried
from collectors.deadline import Deadline
from collectors.kubernetes.survey import grouped
from schemas.clouds.subjects import RESOURCE, subject
from schemas.config import Eks
from schemas.records import Document, Observation, Reading, Unread

NODEGROUPS, TEMPLATES, FARGATE = "eks:nodegroups", "eks:launch-templates", "eks:fargate"
_DELETED = "its launch template's version no longer exists. Update the group to one that does, or replace it."


def read_nodegroups(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(name: str) -> Observation:
        body = visit.cloud.call("DescribeNodegroup", deadline, nodegroupName=name)
        tree = without(body, "resources") | {
            "scalingConfig": without(body.get("scalingConfig") or {}, "desiredSize") or None,  # the autoscaler's
            "taints": list(map(_less_empty, body.get("taints") or ())) or None,
        }
        return observed(visit, "nodegroup", name, tree, version=body.get("version"))

    return Reading(NODEGROUPS, "ok", observations=tuple(existing(read, visit.cloud.call("ListNodegroups", deadline))))


def read_templates(visit: Visit[Eks], deadline: Deadline) -> Reading:
    if (listed := visit.reading(NODEGROUPS)).outcome != "ok":
        return not_tried(TEMPLATES, NODEGROUPS)
    groups = {name: item.document for name, item in by_name(listed, "nodegroup").items()}
    used = {name: version for name, group in groups.items() if (version := _template_of(group))}

    def read(version: tuple[str, str]) -> Tree | None:
        try:
            found = visit.cloud.call(
                "DescribeLaunchTemplateVersions", deadline, LaunchTemplateId=version[0], Versions=version[1]
            )
        except Gone:
            return None
        data: Tree | None = found[0]["LaunchTemplateData"] if found else None
        return data | {"UserData": visit.secrets.of_text(data["UserData"])} if data and "UserData" in data else data

    versions = sorted(set(used.values()))
    trees = dict(zip(versions, each(read, versions), strict=True))
    observations = tuple(
        visit.observed("launch-template", name, tree, **without(groups[name].facts, "status", "reader"))
        for name, version in used.items()
        if (tree := trees[version]) is not None
    )
    # The nodes still run with what a deleted version said, unless their group is going too.
    lost = [name for name in used if trees[used[name]] is None and groups[name].facts.get("status") != "DELETING"]
    unread = tuple(Unread(subject("eks", "launch-template", name)) for name in lost)
    # One that was never seen is there all the same: it is neither missing now, nor new once it can be read.
    unseen = (gap.subject for gap in unread if gap.subject and not visit.previous(TEMPLATES, gap.subject, RESOURCE))
    observations += tuple(Observation(name, "running", RESOURCE, Document(complete=False)) for name in unseen)
    detail = grouped(((name, _DELETED) for name in lost), "node group")
    return Reading(TEMPLATES, "partial" if lost else "ok", detail, observations, unread)


def read_fargate(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(name: str) -> Observation:
        body = visit.cloud.call("DescribeFargateProfile", deadline, fargateProfileName=name)
        selectors = list(map(_less_empty, body.get("selectors") or ()))
        return observed(visit, "fargate", name, body | {"selectors": selectors})

    return Reading(FARGATE, "ok", observations=tuple(existing(read, visit.cloud.call("ListFargateProfiles", deadline))))


def _template_of(group: Document) -> tuple[str, str] | None:
    identifier = group.settings.get("launchTemplate.id")
    return (identifier, group.settings.get("launchTemplate.version") or "$Default") if identifier else None


def _less_empty(item: Tree) -> Tree:
    """EKS echoes an empty value or leaves it out, as its creator did."""
    return {key: value for key, value in item.items() if value not in (None, "", {})}
