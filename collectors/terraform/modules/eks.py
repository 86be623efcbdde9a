"""A call of terraform-aws-modules/eks as the resources that the module would make."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from collectors.terraform.clouds.eks_draft import Draft, Given
from collectors.terraform.modules import eks_compute, eks_data, eks_versions
from collectors.terraform.modules.call import Call, Expansion
from collectors.terraform.modules.eks_inputs import Inputs
from schemas.objects.documents import UNKNOWN, holds_unknown

# In a registry, through Terragrunt's tfr, or in Git. A folder within it is another module.
_SOURCE = re.compile(
    r"(?:(?:tfr://[^/]*/|\w[\w-]*(?:\.[\w-]+)+(?::\d+)?/)?terraform-aws-modules/eks/aws"
    r"|(?!\.)[^?]*[/:]terraform-aws-modules/terraform-aws-eks(?:\.git)?)"
    r"(?://?\.?)?(?:\?.*)?",
    re.IGNORECASE,
)


def recognises(source: str) -> bool:
    return bool(_SOURCE.fullmatch(source))


def expand(call: Call) -> Expansion:
    possible = eks_versions.majors(call)
    known = [major for major in possible if major in eks_data.MAJORS]
    inputs = Inputs(call, known or possible, call.inputs)
    if call.inputs.get("create") in (False, "false"):
        return Expansion()
    notes = []
    if not known:
        notes.append(f"{call.at}: the defaults of {call.address} are known for versions 19 to 21 only.")
    elif len(known) > 1:
        notes.append(
            f"{call.at}: the major version of {call.address} is open, so defaults that differ are not compared. "
            "Set `version`."
        )
    cluster = _cluster(inputs)
    children = [*_access(inputs, notes)]
    if not _on_outpost(inputs):
        children += [*_addons(inputs, notes), *_identity_providers(inputs, notes)]
        children += [*eks_compute.node_groups(inputs, notes), *eks_compute.fargate_profiles(inputs, notes)]
    for child in children:
        child.given["cluster_name"] = replace(cluster.given["name"], reference=cluster.address)
    return Expansion(
        [draft.resource("terraform-code", call.provider) for draft in (cluster, *children)],
        {output: (cluster.address, attribute) for output, attribute in eks_data.OUTPUTS.items()},
        notes,
    )


def _cluster(inputs: Inputs) -> Draft:
    subnets = inputs.get("control_plane_subnet_ids")
    given = inputs.all(eks_data.CLUSTER) | {
        "role_arn": inputs.choose("create_iam_role", Given(UNKNOWN), inputs.get("iam_role_arn")),
        "vpc_config.0.subnet_ids": subnets if subnets.value else inputs.get("subnet_ids"),
        "vpc_config.0.security_group_ids": inputs.choose("create_security_group", Given(UNKNOWN), _groups(inputs)),
        "encryption_config.0.provider.0.key_arn": _key(inputs),
    }
    return Draft("aws_eks_cluster", f"{inputs.call.address}.aws_eks_cluster.this[0]", inputs.at, given)


def _groups(inputs: Inputs) -> Given:
    more, own = inputs.get("additional_security_group_ids"), inputs.get("security_group_id")
    groups = [*more.value, own.value] if isinstance(more.value, list) else [more.value, own.value]
    value = UNKNOWN if holds_unknown(groups) else list(filter(None, groups))
    return replace(more, value=value, place=more.place or own.place)


def _key(inputs: Inputs) -> Given:
    config, key = inputs.get("encryption_config"), inputs.get("encryption_config.provider_key_arn")
    # An empty map switched encryption off, until the input got a type.
    off = config.value is None or (not config.value and not inputs.typed)
    return Given(None, key.name) if off or _on_outpost(inputs) else inputs.choose("create_kms_key", Given(UNKNOWN), key)


def _on_outpost(inputs: Inputs) -> bool:
    return inputs.get("outpost_config").value not in (None, {}, UNKNOWN)


def _addons(inputs: Inputs, notes: list[str]) -> Iterator[Draft]:
    for key, addon in inputs.entries("addons", notes).items():
        conflicts = addon.get("resolve_conflicts_on_update")
        if inputs.majors[0] < 20 and not (conflicts.place and inputs.majors[-1] >= 20):
            conflicts = addon.get("resolve_conflicts")
        given = addon.all(eks_data.ADDON) | {"addon_name": addon.name(key), "resolve_conflicts_on_update": conflicts}
        yield _keyed(addon, "aws_eks_addon", key, given, "before_compute" if addon.switch("before_compute") else "this")


def _identity_providers(inputs: Inputs, notes: list[str]) -> Iterator[Draft]:
    for key, provider in inputs.entries("identity_providers", notes).items():
        name = {"oidc.0.identity_provider_config_name": provider.name(key, "identity_provider_config_name")}
        yield _keyed(provider, "aws_eks_identity_provider_config", key, provider.all(eks_data.IDENTITY_PROVIDER) | name)


def _access(inputs: Inputs, notes: list[str]) -> Iterator[Draft]:
    if inputs.switch("enable_cluster_creator_admin_permissions"):
        place = inputs.get("enable_cluster_creator_admin_permissions").place
        notes.append(f"{place}: only the state knows who made the cluster, so declare it too to compare that entry.")
    for key, entry in inputs.entries("access_entries", notes).items():
        given = entry.all(eks_data.ACCESS_ENTRY)
        yield _keyed(entry, "aws_eks_access_entry", key, given)
        for name, policy in entry.entries("policy_associations", notes).items():
            association = policy.all(eks_data.ACCESS_POLICY) | {"principal_arn": given["principal_arn"]}
            yield _keyed(policy, "aws_eks_access_policy_association", f"{key}_{name}", association)


def _keyed(entry: Inputs, kind: str, key: str, given: dict[str, Given], name: str = "this") -> Draft:
    return Draft(kind, f"{entry.call.address}.{kind}.{name}[{json.dumps(key, ensure_ascii=False)}]", entry.at, given)
