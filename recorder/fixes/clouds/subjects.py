"""Both ways out of a finding on a whole pool, add-on, access entry or the like, which came or went."""

import re

from recorder.fixes import shell
from recorder.fixes.clouds import hcl, spelling
from recorder.fixes.clouds.target import Target
from recorder.fixes.model import Fix, Problem, Step, Way
from recorder.fixes.snippets import FILL_IN, snippet
from schemas.clouds.subjects import kind_of
from schemas.records import Json

_AKS = (
    "/subscriptions/{subscription}/resourceGroups/{resource_group}"
    "/providers/Microsoft.ContainerService/managedClusters/{name}"
)
# `name` is the cluster's, and `own` the subject's.
_IMPORT_IDS = {
    "aws_eks_node_group": "{name}:{own}",
    "aws_eks_addon": "{name}:{own}",
    "aws_eks_access_entry": "{name}:{own}",
    "aws_eks_access_policy_association": "{name}#{principal}#{policyArn}",
    "aws_eks_identity_provider_config": "{name}:{own}",
    "aws_eks_pod_identity_association": "{name},{associationId}",
    "aws_eks_fargate_profile": "{name}:{own}",
    "google_container_node_pool": "{project}/{location}/{name}/{own}",
    "azurerm_kubernetes_cluster_node_pool": _AKS + "/agentPools/{own}",
    "azurerm_monitor_diagnostic_setting": _AKS + "|{own}",
}
_AWS_REMOVALS = {
    "access-entry": ("delete-access-entry", "--principal-arn={own}"),
    "access-policy": ("disassociate-access-policy", "--principal-arn={principal}", "--policy-arn={policyArn}"),
}


class _Names(dict[str, Json]):
    def __missing__(self, key: str) -> str:
        return FILL_IN


def subject_fix(problem: Problem) -> Fix:
    target = Target(problem.views, problem.finding.subject)
    return _arrived(problem, target) if target.running.parts else _gone(problem, target)


def _arrived(problem: Problem, target: Target) -> Fix:
    own = target.subject.split("/", 2)[-1]
    settings = target.running.layers("")[0].document.settings
    place = (target.running.cluster or target.running).fact("place") or {}
    names = _Names(settings | place | {"own": own, "principal": own.rpartition("/")[0]})
    close = f"Or close it with {problem.ack}."
    kind = next((each.type for each in target.mapped if each.type in _IMPORT_IDS), None)
    if target.document:
        codify = Way(f"Give {target.named()} the settings that it leaves out. {close}", _settings(target, settings))
        return Fix(codify, Way(f"Tighten its settings in {target.named()}, or remove it there. Then apply."))
    codify = Way(f"Add it to code that is listed under `declared`. {close}", _settings(target, settings))
    if kind:
        label = re.sub(r"[^A-Za-z0-9]+", "_", own.rpartition("/")[2]).strip("_").lower()
        address = f"{kind}.{label if label[:1].isalpha() else f'_{label}'}"
        text = f"import {{\n  to = {address}\n  id = {hcl.quoted(_IMPORT_IDS[kind].format_map(names))}\n}}\n"
        summary = f"Add this to the root module. Have Terraform write the resource, then review and apply it. {close}"
        codify = Way(summary, text, steps=(Step("terraform plan -generate-config-out=imported.tf"),))
    summary = "Delete it through the provider's console or CLI. An apply removes only what its own state has."
    if words := _AWS_REMOVALS.get(kind_of(target.subject)):
        words = (*words, "--cluster-name={name}", "--region={region}")
        step = Step(shell.line("aws", "eks", *(word.format_map(names) for word in words)))
        summary = (
            f"Remove it, with credentials for the account {names['account']}. Your own access must not rest on it."
        )
        return Fix(codify, Way(summary, steps=(step,)))
    return Fix(codify, Way(summary))


def _gone(problem: Problem, target: Target) -> Fix:
    finding = problem.finding
    if target.document:
        steps, notes = target.applying()
        again = "" if target.is_eksctl or target.path else " Then apply, and have that written again."
        codify = Way(f"Remove {target.named()}.{again}", path=target.path)
        return Fix(codify, Way(f"Create it again, by applying {target.named()}.", steps=steps), notes)
    if finding.adopted:
        codify = Way(f"Remove it from the Terraform code, and close this with {problem.ack}.")
        summary = "A refresh dropped it from the state. While the code still has it, an apply creates it again."
        return Fix(codify, Way(summary, steps=(Step("terraform apply"),)))
    kind = f" as {target.mapped[0].type}" if target.mapped else ""
    revert = Way(
        f"Create it again{kind}. Give it its name and its cluster, and these settings.",
        _settings(target, finding.previous),
    )
    return Fix(Way(f"Close it with {problem.ack}."), revert)


def _settings(target: Target, settings: dict[str, Json] | None) -> str | None:
    """As the body of a resource, or as the provider spells them where none is known."""
    if not target.mapped or target.is_eksctl:
        return snippet(settings) if settings else None
    return hcl.body(spelling.attributes(target.mapped[0].rows, target.running, settings or {})) or None
