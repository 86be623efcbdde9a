"""`cprec fix` on managed clusters. What it prints is pasted into the code, which must then end the finding."""

import json
import shlex

import hcl2
import pytest
import yaml

from tests.support.cli import named, only
from tests.support.clouds import aks as azure
from tests.support.clouds import gke as google
from tests.support.clouds.eks_code import ROLE
from tests.support.clouds.eks_replies import POLICY
from tests.support.clouds.eks_world import cluster, eks, eks_server, world
from tests.support.clouds.world import Managed
from tests.support.fixtures import make_world, own_home

__all__ = ["cluster", "eks", "eks_server", "make_world", "own_home", "world"]
LOGS, CIDRS = "logging.clusterLogging", "resourcesVpcConfig.publicAccessCidrs"
AWKWARD = '${file("x")} $${a} %{if a} \\ \x1b[2J'
MODULE = 'module "eks" {{\n source = "terraform-aws-modules/eks/aws"\n version = "21.1.0"\n name = "shop"\n{}}}\n'


def resource(address, *parts):
    return 'resource "{}" "{}" {{\n{}\n}}\n'.format(*address.split("."), "\n".join(parts))


def child(address, *parts):
    return resource(address, 'cluster_name = "shop"', *parts)


def fix(world, finding):
    return world.data("fix", finding["id"])


def fixes(world, settings):
    """By setting, for each of these, which must all have a finding."""
    found = {row["setting"]: row for row in world.check() if row["setting"] in settings}
    assert found.keys() == set(settings)
    return {setting: fix(world, row) for setting, row in found.items()}


def pasted(world, code, wrong):
    """`code` makes the file from a piece for each setting. It is written with the wrong ones, then with the fixes."""
    world.declare("infra/main.tf", code(wrong))
    found = fixes(world, wrong)
    text = code({setting: each["codify"]["snippet"] or "" for setting, each in found.items()})
    assert hcl2.loads(text) and text.replace("\n", "").isprintable()
    world.declare("infra/main.tf", text)
    assert not [row for row in world.check() if row["setting"] in wrong]
    return found


def test_attributes_of_the_aws_provider_end_their_drift(cluster, world):
    cluster.nodegroups["batch"]["labels"] = {"team/name": AWKWARD}
    cluster.addons["coredns"]["configurationValues"] = json.dumps({"corefile": AWKWARD + "\n", "replicaCount": 3})
    wrong = {
        LOGS: 'enabled_cluster_log_types = ["api"]',
        "encryptionConfig.provider.keyArn": "",
        "labels": "",
        "taints": "",
        "scalingConfig.maxSize": "scaling_config { max_size = 2 }",
        "configurationValues": 'configuration_values = "{}"',
    }

    def code(pieces):
        logs, key, labels, taints, size, values = map(pieces.get, wrong)
        return (
            resource("aws_eks_cluster.main", 'name = "shop"', logs, key)
            + child(
                "aws_eks_node_group.all",
                'for_each = toset(["batch"])',
                "node_group_name = each.key",
                labels,
                taints,
                size,
            )
            + child("aws_eks_addon.dns", 'addon_name = "coredns"', values)
        )

    found = pasted(world, code, wrong)
    assert "aws_eks_cluster.main at infra/main.tf:3" in found[LOGS]["codify"]["summary"]
    assert found[LOGS]["codify"]["path"] == "infra/main.tf"
    assert found[LOGS]["revert"]["snippet"] == 'enabled_cluster_log_types = ["api"]\n'
    [command] = found["taints"]["revert"]["commands"]
    assert shlex.split(command) == ["terraform", "apply", '-target=aws_eks_node_group.all["batch"]']


def test_inputs_of_the_eks_module_end_their_drift(cluster, world):
    group = "eks_managed_node_groups = { batch = { use_name_prefix = false } }"
    wrong = {CIDRS: "", "configurationValues": 'addons = { coredns = { configuration_values = "{}" } }'}
    found = pasted(world, lambda pieces: MODULE.format("\n".join([*pieces.values(), group, ""])), wrong)
    assert found[CIDRS]["codify"]["snippet"].startswith("endpoint_public_access_cidrs = [")
    assert found[CIDRS]["revert"]["commands"] == ["terraform apply '-target=module.eks.aws_eks_cluster.this[0]'"]
    taints = fixes(world, ["taints"])["taints"]["codify"]["snippet"]
    merged = taints.replace("batch = {\n", "batch = {\nuse_name_prefix = false\n")
    world.declare("infra/main.tf", MODULE.format(merged))
    found = named(world.check(), "drift")
    assert ("eks/nodegroup/batch", "labels") in found and ("eks/nodegroup/batch", "taints") not in found


def test_keys_of_eksctl_end_their_drift(cluster, world):
    group = {
        "name": "batch",
        "spot": False,
        "instanceType": "t3.small",
        "taints": [{"key": "a", "effect": "NoExecute"}],
    }
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "shop"}}
    config |= {"cloudWatch": {"clusterLogging": {"enableTypes": ["api"]}}, "managedNodeGroups": [group]}
    remote = "remoteNetworkConfig.remoteNodeNetworks"
    config["remoteNetworkConfig"] = {"remoteNodeNetworks": [{"cidrs": ["10.1.0.0/16"]}]}
    cluster.body["remoteNetworkConfig"] = {"remoteNodeNetworks": [{"cidrs": ["10.2.0.0/16"]}]}
    world.declare("cluster.yaml", yaml.safe_dump(config))
    found = fixes(world, [LOGS, remote, "capacityType", "instanceTypes", "taints"])
    for setting, each in found.items():
        (config if setting in (LOGS, remote) else group).update(yaml.safe_load(each["codify"]["snippet"]))
    world.declare("cluster.yaml", yaml.safe_dump(config))
    assert named(world.check()) == set()
    assert found[LOGS]["revert"]["commands"] == [
        "eksctl utils update-cluster-logging --approve --config-file=cluster.yaml"
    ]
    assert found["taints"]["revert"]["commands"] == []


def test_attributes_of_the_google_provider_end_their_drift(tmp_path):
    port = "config.kubeletConfig.insecureKubeletReadonlyPortEnabled"
    wrong = {
        f"{google.ALLOWED}.cidrBlocks": "master_authorized_networks_config {}",
        "networkPolicy.enabled": "network_policy { enabled = true }",
        "autoscaling.enabled": "",
        port: 'node_config {\n kubelet_config { insecure_kubelet_readonly_port_enabled = "FALSE" }\n}',
    }

    def code(pieces):
        networks, policy, scaling, kubelet = map(pieces.get, wrong)
        pool = resource("google_container_node_pool.a", 'name = "batch"', 'cluster = "data"', scaling)
        return resource("google_container_cluster.a", 'name = "data"', networks, policy, kubelet) + pool

    with google.Gke() as gke:
        allowed = {"enabled": True, "cidrBlocks": google.ranges("198.51.100.0/24", "203.0.113.0/24")}
        google.edit(gke.add("data"), {google.ALLOWED: allowed})
        google.edit(gke.pool("data", "default-pool"), {port: True})
        google.edit(gke.pool("data", "batch"), {"autoscaling": {"enabled": True, "maxNodeCount": 7}})
        found = pasted(Managed(tmp_path, **gke.block("data", tmp_path)), code, wrong)
    assert found["autoscaling.enabled"]["codify"]["snippet"] == "autoscaling {\n  max_node_count = 7\n}\n"


def test_attributes_of_the_azurerm_provider_end_their_drift(tmp_path):
    wrong = {
        "apiServerAccessProfile.disableRunCommand": "",
        "addonProfiles.omsagent.enabled": "oms_agent {}",
        "maintenanceWindow.durationHours": "maintenance_window_auto_upgrade { duration = 9 }",
    }
    with azure.Aks() as aks:
        corp = aks.add("corp")
        corp.update(apiServerAccessProfile={"disableRunCommand": True}, addonProfiles={})
        world = Managed(tmp_path, **aks.block("corp", tmp_path))
        address = "azurerm_kubernetes_cluster.a"
        found = pasted(world, lambda pieces: resource(address, 'name = "corp"', *pieces.values()), wrong)
        corp.diagnostics.clear()
        lost = fix(world, only(world.check(), subject="aks/diagnostics"))["revert"]
    assert 'enabled_log {\n  category = "kube-audit"\n}' in lost["snippet"]
    assert "azurerm_monitor_diagnostic_setting" in lost["summary"]
    assert found["addonProfiles.omsagent.enabled"]["codify"]["summary"].startswith("Remove every oms_agent block")
    assert found["maintenanceWindow.durationHours"]["codify"]["snippet"].startswith("maintenance_window_auto_upgrade {")


def test_a_secret_among_an_addons_values_is_left_to_be_filled_in(cluster, world):
    cluster.addons["coredns"]["configurationValues"] = json.dumps({"password": "hunter2", "replicaCount": 3})
    world.declare("main.tf", child("aws_eks_addon.dns", 'addon_name = "coredns"', 'configuration_values = "{}"'))
    text = fix(world, only(world.check()))["codify"]["snippet"]
    assert text == 'configuration_values = jsonencode({\n  password     = "<FILL IN>"\n  replicaCount = 3\n})\n'


def test_a_reset_that_no_code_covers_gets_the_attribute_both_ways(cluster, world):
    world.check()
    cluster.set_logging()
    found = fix(world, only(world.check()))
    assert found["revert"]["snippet"] == 'enabled_cluster_log_types = ["api", "audit", "authenticator"]\n'
    assert "aws_eks_cluster" in found["revert"]["summary"] and found["revert"]["commands"] == []
    world.declare("main.tf", resource("aws_eks_cluster.main", 'name = "shop"', found["codify"]["snippet"]))
    assert named(world.check(), "reset") == set()


def test_drift_that_the_state_took_in_is_reverted_to_what_the_state_had(cluster, world):
    def refreshed(*kinds):
        world.state(("aws_eks_cluster.main", {"name": "shop", "enabled_cluster_log_types": kinds}))
        return next(row for row in world.check() if row["kind"] == "drift")

    refreshed("scheduler")
    found = fix(world, refreshed("api", "audit", "authenticator"))
    assert found["revert"]["snippet"] == 'enabled_cluster_log_types = ["scheduler"]\n'
    assert found["revert"]["commands"] == ["terraform apply -target=aws_eks_cluster.main"]
    assert found["codify"]["path"] is None and "cprec ack" in found["codify"]["summary"]


def test_a_conflict_says_which_of_code_state_and_cluster_is_behind(cluster, world):
    def conflict(code, state):
        world.declare(
            "infra/main.tf", resource("aws_eks_cluster.main", 'name = "shop"', f"deletion_protection = {code}")
        )
        world.state(("aws_eks_cluster.main", {"name": "shop", "deletion_protection": state}))
        return fix(world, only(world.check(), kind="conflict"))

    assert conflict("true", False)["revert"]["commands"] == [
        "terraform apply -refresh-only -target=aws_eks_cluster.main"
    ]
    found = conflict("false", True)
    assert found["codify"]["snippet"] == "deletion_protection = true\n"
    assert found["revert"]["commands"] == ["terraform apply -target=aws_eks_cluster.main"]


def test_an_upgrade_has_no_command_to_revert_it(cluster, world):
    world.declare("main.tf", resource("aws_eks_cluster.main", 'name = "shop"', 'version = "1.32"'))
    found = fixes(world, ["version"])["version"]
    assert found["revert"] is None and found["codify"]["snippet"] == 'version = "1.33"\n'


def test_a_subject_that_came_is_imported_or_removed_and_a_missing_one_is_applied(cluster, world):
    world.declare("main.tf", child("aws_eks_addon.ebs", 'addon_name = "ebs"'))
    world.check()
    principal, policy = ROLE + "it's", "AmazonEKSClusterAdminPolicy"
    cluster.add_access_entry(principal, policy)
    findings = world.check()
    found = fix(world, only(findings, kind="risky-change"))
    assert f'id = "shop#{principal}#{POLICY}{policy}"' in found["codify"]["snippet"]
    assert hcl2.loads(found["codify"]["snippet"])["import"]
    assert f"--principal-arn={principal}" in shlex.split(found["revert"]["commands"][0])
    found = fix(world, only(findings, kind="drift"))
    assert found["codify"]["summary"] == "Remove aws_eks_addon.ebs at main.tf:1."
    assert found["revert"]["commands"] == ["terraform apply -target=aws_eks_addon.ebs"]


def configmap(name, key, text, manager):
    fields = [{"manager": "eks", "operation": "Apply", "fieldsV1": {"f:metadata": {}}}]
    fields.append({"manager": manager, "operation": "Update", "fieldsV1": {"f:data": {f"f:{key}": {}}}})
    metadata = {"name": name, "namespace": "kube-system", "managedFields": fields}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: text}}


@pytest.fixture
def api(world, make_world):
    server = make_world().api
    world.cluster["kubeconfig"] = str(server.kubeconfig)
    return server


def test_an_edited_corefile_moves_into_the_addons_values(cluster, world, api):
    def declare(*parts):
        overwrite = 'resolve_conflicts_on_update = "OVERWRITE"'
        world.declare("main.tf", child("aws_eks_addon.dns", 'addon_name = "coredns"', overwrite, *parts))

    stock, edited = ".:53 {\n    errors\n}\n", ".:53 {\n    errors\n    log\n}\n"
    declare()
    api.apply(configmap("coredns", "Corefile", stock, "eks"))
    world.check()
    api.apply(configmap("coredns", "Corefile", edited, "kubectl-edit"))
    at_risk = fix(world, only(world.check(), kind="at-risk"))
    assert json.loads(shlex.split(at_risk["revert"]["commands"][0])[-1]) == {"data": {"Corefile": stock}}
    assert any("PRESERVE" in note for note in at_risk["notes"])

    api.apply(configmap("coredns", "Corefile", stock, "eks"))
    reset = fix(world, only(world.check(), kind="reset"))
    assert reset["revert"]["snippet"] == at_risk["codify"]["snippet"]
    declare(reset["revert"]["snippet"])
    cluster.update_addon("coredns", configurationValues=json.dumps({"replicaCount": 3, "corefile": edited}))
    api.apply(configmap("coredns", "Corefile", edited, "eks"))
    assert named(world.check()) == set()


def test_an_edit_that_the_addons_values_cannot_hold_is_preserved(cluster, world, api):
    world.declare("main.tf", MODULE.format("addons = { kube-proxy = {} }\n"))
    api.apply(configmap("kube-proxy-config", "config", "mode: iptables\noomScoreAdj: -1\n", "kubectl-edit"))
    found = fix(world, only(world.check(), kind="at-risk"))
    world.declare("main.tf", MODULE.format(found["codify"]["snippet"]))
    assert "kube-proxy" in found["codify"]["snippet"] and named(world.check(), "at-risk") == set()


def test_an_object_whose_drift_the_state_took_in_is_reverted_to_what_the_state_had(world, api):
    label = "pod-security.kubernetes.io/enforce"

    def refreshed(level):
        metadata = {"name": "shop", "labels": {label: level}}
        world.state(("kubernetes_namespace.shop", {"metadata": [metadata]}))
        return only(world.check(), kind="drift")

    api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {label: "privileged"}}})
    refreshed("restricted")
    found = fix(world, refreshed("privileged"))
    assert '"restricted"' in found["revert"]["commands"][0] and "cprec ack" in found["codify"]["summary"]


def test_a_value_that_is_written_elsewhere_is_changed_there(world):
    inner = resource(
        "aws_eks_cluster.main",
        'name = "shop"',
        "enabled_cluster_log_types = var.logs",
        "deletion_protection = var.guarded",
        "version = local.version",
        "vpc_config { public_access_cidrs = var.cidrs }",
    )
    variables = 'variable "logs" {}\nvariable "cidrs" {}\n'
    world.declare("infra/inner/main.tf", f'{variables}variable "guarded" {{ default = false }}\n{inner}')
    world.declare("infra/inner/locals.tf", 'locals { version = "1.32" }\n')
    call = 'module "inner" {\n source = "../inner"\n logs = var.logs\n cidrs = var.cidrs\n}\n'
    world.declare("infra/outer/main.tf", call + variables)
    call = 'module "outer" {\n source = "./outer"\n logs = ["api"]\n cidrs = var.office\n}\n'
    world.declare("infra/main.tf", call + 'variable "office" {}\n')
    world.declare("infra/terraform.tfvars", 'office = ["192.0.2.0/24"]\n')
    found = {key: each["codify"] for key, each in fixes(world, [LOGS, CIDRS, "version", "deletionProtection"]).items()}
    assert {setting: (way["path"], way["snippet"]) for setting, way in found.items()} == {
        LOGS: ("infra/main.tf", '["api", "audit", "authenticator"]\n'),
        CIDRS: ("infra/terraform.tfvars", '["198.51.100.0/24", "203.0.113.7/32"]\n'),
        "version": ("infra/inner/locals.tf", '"1.33"\n'),
        "deletionProtection": ("infra/outer/main.tf", "guarded = true\n"),
    }
    assert found[CIDRS]["summary"].startswith("Change the value at infra/terraform.tfvars:1,")


def test_taints_of_the_eks_module_are_a_map_even_when_there_are_none_or_they_are_in_a_local(world):
    group = '{ main = { use_name_prefix = false, taints = { a = { key = "a", effect = "NO_EXECUTE" } } } }'
    world.declare("main.tf", MODULE.format(f"eks_managed_node_groups = {group}\n"))
    assert "taints = {}" in fixes(world, ["taints"])["taints"]["codify"]["snippet"]
    world.declare("main.tf", f"locals {{ all = {group} }}\n" + MODULE.format("eks_managed_node_groups = local.all\n"))
    way = fixes(world, ["taints"])["taints"]["codify"]
    assert way["snippet"] == "{}\n" and way["summary"].startswith("Change the value at main.tf:1,")


def test_a_downloaded_module_is_never_the_place_to_edit(world):
    record = {"Key": "it", "Source": "acme/cluster/aws", "Dir": ".terraform/modules/it"}
    world.declare("infra/.terraform/modules/modules.json", json.dumps({"Modules": [record]}))
    world.declare("infra/.terraform/modules/it/main.tf", resource("aws_eks_cluster.main", 'name = "shop"'))
    world.declare("infra/main.tf", 'module "it" { source = "acme/cluster/aws" }\n')
    way = fixes(world, [LOGS])[LOGS]["codify"]
    assert way["path"] == "infra/main.tf" and "inputs of the module call at infra/main.tf:1" in way["summary"]
