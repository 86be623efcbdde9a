"""The least code and state that match the stand-in's EKS cluster, with two settings to vary."""

import json

from tests.support.cli import named

CIDRS, LOGS = "resourcesVpcConfig.publicAccessCidrs", "logging.clusterLogging"
OFFICE, WIDER = ["198.51.100.0/24", "203.0.113.7/32"], ["198.51.0.0/16"]
LOGGED = ["api", "audit", "authenticator"]


def state(world, cluster, cidrs=OFFICE, logs=LOGGED, more=()):
    attributes = {"name": "shop", "arn": cluster.arn, "enabled_cluster_log_types": logs}
    world.state(("aws_eks_cluster.main", attributes | {"vpc_config": [{"public_access_cidrs": cidrs}]}), *more)


def code(world, cidrs=OFFICE, logs=LOGGED, name='"shop"'):
    lines = [f"name = {name}", f"enabled_cluster_log_types = {json.dumps(logs)}" if logs else ""]
    lines += ["deletion_protection = true", "vpc_config {", "endpoint_private_access = true"]
    lines += [f"public_access_cidrs = {json.dumps(cidrs)}", "}"]
    world.declare("infra/main.tf", 'resource "aws_eks_cluster" "main" {\n' + "\n".join(lines) + "\n}\n")


def allow(cluster, cidrs):
    cluster.body["resourcesVpcConfig"]["publicAccessCidrs"] = cidrs


def on(findings, *settings):
    return {(kind, setting) for kind, _, setting in named(findings) if setting in settings}
