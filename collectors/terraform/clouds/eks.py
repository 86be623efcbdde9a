"""The aws provider's resources as the subjects of EKS clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from collectors.clouds.eks.addonvalues import parsed_values
from collectors.context import Parsing
from collectors.iac.model import Statement
from collectors.terraform.clouds import eks_owners, eks_rows
from collectors.terraform.clouds.eks_rows import ACCESS_POLICY, ADDON, CLUSTER, LAUNCH_TEMPLATE, NODE_GROUP
from collectors.terraform.clouds.rows import NO_OPINION, Mapped, Owner, statement
from collectors.terraform.resource import Missing, Resource
from schemas.records import Json

# The attributes that name each kind of subject.
_CHILDREN = (
    (NODE_GROUP, ("node_group_name",)),
    (ADDON, ("addon_name",)),
    (eks_rows.ACCESS_ENTRY, ("principal_arn",)),
    (ACCESS_POLICY, ("principal_arn", "policy_arn")),
    (eks_rows.IDENTITY_PROVIDER, ("oidc.0.identity_provider_config_name",)),
    (eks_rows.POD_IDENTITY, ("namespace", "service_account")),
    (eks_rows.FARGATE, ("fargate_profile_name",)),
)
MAPPED: tuple[Mapped, ...] = (CLUSTER, LAUNCH_TEMPLATE, *(mapped for mapped, _ in _CHILDREN))


def statements(resources: Sequence[Resource], parsing: Parsing, notes: list[str]) -> Iterator[Statement]:
    of_type = {mapped.type: [each for each in resources if each.type == mapped.type] for mapped in MAPPED}
    for cluster in of_type[CLUSTER.type]:
        yield statement(cluster, CLUSTER, None, eks_owners.of_cluster(cluster), parsing)
    entries: dict[tuple[str | None, ...], list[Resource]] = {}
    for entry in of_type[eks_rows.ACCESS_ENTRY.type]:
        entries.setdefault(_entry_key(entry), []).append(entry)
    for mapped, naming in _CHILDREN:
        for child in of_type[mapped.type]:
            twins = entries.get(_entry_key(child), []) if mapped is ACCESS_POLICY else []
            name, owner = _name(child, naming), eks_owners.of_child(child, of_type[CLUSTER.type], twins)
            if name is None or owner is None:
                what = "its cluster" if name else "what names it"
                notes.append(f"{child.at}: {child.address} is not compared, because {what} cannot be told from here.")
            elif mapped is NODE_GROUP:
                yield from _node_group(child, name, owner, of_type[LAUNCH_TEMPLATE.type], parsing, notes)
            elif mapped is ADDON:
                yield _addon(child, name, owner, parsing)
            else:
                yield statement(child, mapped, name, owner, parsing)


def _entry_key(resource: Resource) -> tuple[str | None, ...]:
    return resource.text("cluster_name"), resource.text("principal_arn")


def _name(child: Resource, naming: Sequence[str]) -> str | None:
    parts = [child.text(path) or "" for path in naming]
    if child.type == ACCESS_POLICY.type:
        parts[1] = parts[1].rpartition("/")[2]
    if all(parts):
        return "/".join(parts)
    if child.type != NODE_GROUP.type:
        return None
    if prefix := child.text("node_group_name_prefix"):
        return f"{prefix}*"
    unnamed = all(child.get(path) is Missing.ATTRIBUTE for path in ("node_group_name", "node_group_name_prefix"))
    return "terraform-*" if unnamed else None  # the provider's own prefix


def _node_group(
    group: Resource, name: str, owner: Owner, templates: Sequence[Resource], parsing: Parsing, notes: list[str]
) -> Iterator[Statement]:
    # eksctl adds labels of its own to those in its file.
    mapped = _with(NODE_GROUP, "labels", match="subset") if group.form == "eksctl" else NODE_GROUP
    yield statement(group, mapped, name, owner, parsing)
    template = eks_owners.template_of(group, templates)
    if template and eks_owners.runs_latest(group, template):
        yield statement(template, LAUNCH_TEMPLATE, name, owner, parsing)
    elif template:
        notes.append(
            f"{group.place('launch_template.0.version')}: {template.address} is not compared for {group.address}, "
            "which may use an earlier version of it."
        )


def _addon(addon: Resource, name: str, owner: Owner, parsing: Parsing) -> Statement:
    def values(text: Json) -> Json:
        return parsed_values(text, parsing.secrets) if isinstance(text, str) else NO_OPINION

    on_update = addon.text("resolve_conflicts_on_update") or addon.text("resolve_conflicts")  # before provider 5
    mapped = _with(ADDON, "configurationValues", read=values)
    return statement(addon, mapped, name, owner, parsing, overwrites=on_update == "OVERWRITE")


def _with(mapped: Mapped, setting: str, **changes: Json) -> Mapped:
    return replace(mapped, rows=[replace(row, **changes) if row.setting == setting else row for row in mapped.rows])
