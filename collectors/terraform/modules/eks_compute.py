"""The managed node groups and Fargate profiles that terraform-aws-modules/eks makes through modules of its own."""

import json
from collections.abc import Iterator
from dataclasses import replace

from collectors.terraform.clouds.eks_draft import Draft, Given
from collectors.terraform.modules import eks_data
from collectors.terraform.modules.eks_inputs import Inputs
from schemas.objects.documents import UNKNOWN

_NOTHING = Given(None)


def node_groups(inputs: Inputs, notes: list[str]) -> Iterator[Draft]:
    for key, group, module in _created(inputs, "eks_managed_node_groups", "eks_managed_node_group", notes):
        name, taints = group.name(key), group.get("taints")
        prefix = replace(name, value=name.value if name.value == UNKNOWN else f"{name.value}-")
        template = Draft(
            "aws_launch_template",
            f"{module}.aws_launch_template.this[0]",
            group.at,
            group.all(eks_data.LAUNCH_TEMPLATE),
        )
        reserved = group.get("capacity_type").value == "CAPACITY_BLOCK"  # its type goes into the launch template
        given = group.all(eks_data.NODE_GROUP) | {
            "node_group_name": group.choose("use_name_prefix", _NOTHING, name),
            "node_group_name_prefix": group.choose("use_name_prefix", prefix, _NOTHING),
            "node_role_arn": _role(group),
            "subnet_ids": _or_the_clusters("subnet_ids", group, inputs),
            "instance_types": _NOTHING
            if reserved or group.switch("enable_efa_support")
            else group.get("instance_types"),
            "disk_size": group.choose("use_custom_launch_template", _NOTHING, group.get("disk_size")),
            "taint": replace(taints, value=[*taints.value.values()]) if isinstance(taints.value, dict) else taints,
            **_image(group, inputs),
            **_template(group, template),
        }
        yield Draft("aws_eks_node_group", f"{module}.aws_eks_node_group.this[0]", group.at, given)
        if group.switch("use_custom_launch_template") and group.switch("create_launch_template"):
            yield template


def fargate_profiles(inputs: Inputs, notes: list[str]) -> Iterator[Draft]:
    for key, profile, module in _created(inputs, "fargate_profiles", "fargate_profile", notes):
        given = {
            "fargate_profile_name": profile.name(key),
            "pod_execution_role_arn": _role(profile),
            "subnet_ids": _or_the_clusters("subnet_ids", profile, inputs),
            "selector": profile.get("selectors"),
        }
        yield Draft("aws_eks_fargate_profile", f"{module}.aws_eks_fargate_profile.this[0]", profile.at, given)


def _created(inputs: Inputs, name: str, module: str, notes: list[str]) -> Iterator[tuple[str, Inputs, str]]:
    for key, entry in inputs.entries(name, notes).items():
        address = f"{inputs.call.address}.module.{module}[{json.dumps(key, ensure_ascii=False)}]"
        create = entry.own().get("create").value
        if create == UNKNOWN:
            notes.append(f"{entry.at}: {address} is not compared, because it is not known whether it is created.")
        elif create not in (False, "false"):
            yield key, entry, address


def _role(entry: Inputs) -> Given:
    return entry.choose("create_iam_role", Given(UNKNOWN), entry.get("iam_role_arn"))


def _or_the_clusters(name: str, entry: Inputs, inputs: Inputs) -> Given:
    own = entry.get(name)
    return inputs.get(name) if own.value is None and (entry.typed or not own.place) else own


def _image(group: Inputs, inputs: Inputs) -> dict[str, Given]:
    if group.get("ami_id").value:
        return {}
    return {
        "ami_type": group.get("ami_type"),
        "version": _or_the_clusters("kubernetes_version", group, inputs),
        "release_version": group.choose("use_latest_ami_release_version", _NOTHING, group.get("ami_release_version")),
    }


def _template(group: Inputs, own: Draft) -> dict[str, Given]:
    if not group.switch("use_custom_launch_template"):
        return {}
    made, version = Given(UNKNOWN, reference=own.address), group.get("launch_template_version")
    return {
        "launch_template.0.id": group.choose("create_launch_template", made, group.get("launch_template_id")),
        "launch_template.0.version": version if version.value else replace(version, value="$Default"),
    }
