"""An EKS cluster that uses every mapped setting, and the resources that Terraform would hold for it."""

from tests.support.clouds.eks_replies import POLICY, REGION, SUBNETS

ROLE = "arn:aws:iam::111122223333:role/"
KEY = f"arn:aws:kms:{REGION}:111122223333:key/k1"


def equip(cluster):
    cluster.body["resourcesVpcConfig"]["controlPlaneEgressMode"] = "AWS_MANAGED"
    cluster.body["kubernetesNetworkConfig"]["elasticLoadBalancing"]["enabled"] = True
    cluster.body |= {
        "computeConfig": {"enabled": True, "nodePools": ["system"], "nodeRoleArn": ROLE + "auto"},
        "storageConfig": {"blockStorage": {"enabled": True}},
        "zonalShiftConfig": {"enabled": True},
        "remoteNetworkConfig": {
            "remoteNodeNetworks": [{"cidrs": ["10.52.0.0/16"]}],
            "remotePodNetworks": [{"cidrs": ["10.53.0.0/16"]}],
        },
        "kubeApiServerConfig": {"eventTtl": "30m", "serviceNodePortRange": {"minPort": 31000, "maxPort": 32000}},
        "kubeSchedulerConfig": {"nodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}},
        "kubeControllerManagerConfig": {
            "horizontalPodAutoscalerControllerConfig": {"horizontalPodAutoscalerSyncPeriod": "10s"},
            "podGcControllerConfig": {"terminatedPodGcThreshold": 11000},
        },
    }
    cluster.nodegroups["main"] |= {
        "updateConfig": {"maxUnavailablePercentage": 33, "updateStrategy": "MINIMAL"},
        "nodeRepairConfig": {"enabled": True},
    }
    cluster.template()["MetadataOptions"]["InstanceMetadataTags"] = "disabled"
    cluster.nodegroups["batch"]["remoteAccess"] = {"ec2SshKey": "ops", "sourceSecurityGroups": ["sg-0bastion"]}
    cluster.add_access_entry(ROLE + "dev", kubernetesGroups=["developers"], username="dev")
    cluster.associate(ROLE + "dev", "AmazonEKSEditPolicy", "shop", "web")
    cluster.add_identity_provider("corp", usernameClaim="email", usernamePrefix="corp:")
    next(iter(cluster.pod_identities.values()))["targetRoleArn"] = ROLE + "target"
    cluster.add_fargate("jobs")
    return cluster


def resources(cluster):
    """By address. It is written out, so that it owes nothing to the mapping."""
    template = cluster.nodegroups["main"]["launchTemplate"]["id"]
    group = {
        "version": "1.33",
        "release_version": "1.33.0-20250704",
        "ami_type": "AL2023_x86_64_STANDARD",
        "instance_types": ["m6i.large", "m5.large"],
        "node_role_arn": ROLE + "node",
        "subnet_ids": SUBNETS[::-1],
        "scaling_config": [{"min_size": 1, "max_size": 6, "desired_size": 2}],
    }
    children = {
        "aws_eks_node_group.main": {
            **group,
            "node_group_name": "main",
            "capacity_type": "ON_DEMAND",
            "labels": {"pool": "main"},
            "launch_template": [{"id": template, "version": "1"}],
            "update_config": [{"max_unavailable_percentage": 33, "update_strategy": "MINIMAL"}],
            "node_repair_config": [{"enabled": True}],
        },
        "aws_eks_node_group.batch": {
            **group,
            "node_group_name": "batch",
            "capacity_type": "SPOT",
            "disk_size": 50,
            "labels": {"pool": "batch"},
            "taint": [{"key": "batch", "value": "true", "effect": "NO_SCHEDULE"}],
            "remote_access": [{"ec2_ssh_key": "ops", "source_security_group_ids": ["sg-0bastion"]}],
            "update_config": [{"max_unavailable": 1}],
        },
        "aws_eks_addon.coredns": {
            "addon_name": "coredns",
            "addon_version": "v1.12.1-eksbuild.2",
            "configuration_values": "replicaCount: 3\n",
        },
        "aws_eks_addon.cni": {"addon_name": "vpc-cni", "service_account_role_arn": ROLE + "cni"},
        "aws_eks_access_entry.dev": {
            "principal_arn": ROLE + "dev",
            "kubernetes_groups": ["developers"],
            "user_name": "dev",
            "type": "STANDARD",
        },
        "aws_eks_access_policy_association.dev": {
            "principal_arn": ROLE + "dev",
            "policy_arn": POLICY + "AmazonEKSEditPolicy",
            "access_scope": [{"type": "namespace", "namespaces": ["web", "shop"]}],
        },
        "aws_eks_identity_provider_config.corp": {
            "oidc": [
                {
                    "identity_provider_config_name": "corp",
                    "issuer_url": "https://login.example.com",
                    "client_id": "kubernetes",
                    "username_claim": "email",
                    "username_prefix": "corp:",
                    "groups_claim": "groups",
                    "groups_prefix": "oidc:",
                    "required_claims": {"hd": "example.com"},
                }
            ]
        },
        "aws_eks_pod_identity_association.checkout": {
            "namespace": "shop",
            "service_account": "checkout",
            "role_arn": ROLE + "checkout",
            "target_role_arn": ROLE + "target",
            "disable_session_tags": False,
        },
        "aws_eks_fargate_profile.jobs": {
            "fargate_profile_name": "jobs",
            "pod_execution_role_arn": ROLE + "fargate",
            "subnet_ids": SUBNETS,
            "selector": [{"namespace": "web", "labels": {"on": "fargate"}}, {"namespace": "jobs", "labels": {}}],
        },
    }
    options = {"http_tokens": "required", "http_put_response_hop_limit": 1, "http_endpoint": "enabled"}
    options["instance_metadata_tags"] = "disabled"
    return {
        "aws_eks_cluster.this": _cluster(cluster),
        "aws_launch_template.main": {
            "id": template,
            "latest_version": 1,
            "key_name": "",
            "metadata_options": [options],
        },
        **{address: {"cluster_name": cluster.name, **attributes} for address, attributes in children.items()},
    }


def _cluster(cluster):
    return {
        "name": cluster.name,
        "arn": cluster.arn,
        "version": "1.33",
        "role_arn": ROLE + "cluster",
        "vpc_config": [
            {
                "endpoint_public_access": True,
                "endpoint_private_access": True,
                "public_access_cidrs": ["203.0.113.7/32", "198.51.100.0/24"],
                "security_group_ids": ["sg-0api"],
                "subnet_ids": SUBNETS,
                "control_plane_egress_mode": "AWS_MANAGED",
            }
        ],
        "enabled_cluster_log_types": ["authenticator", "audit", "api"],
        "encryption_config": [{"resources": ["secrets"], "provider": [{"key_arn": KEY}]}],
        "access_config": [{"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": True}],
        "deletion_protection": True,
        "upgrade_policy": [{"support_type": "STANDARD"}],
        "compute_config": [{"enabled": True, "node_pools": ["system"], "node_role_arn": ROLE + "auto"}],
        "storage_config": [{"block_storage": [{"enabled": True}]}],
        "kubernetes_network_config": [
            {"ip_family": "ipv4", "service_ipv4_cidr": "172.20.0.0/16", "elastic_load_balancing": [{"enabled": True}]}
        ],
        "remote_network_config": [
            {
                "remote_node_networks": [{"cidrs": ["10.52.0.0/16"]}],
                "remote_pod_networks": [{"cidrs": ["10.53.0.0/16"]}],
            }
        ],
        "zonal_shift_config": [{"enabled": True}],
        "control_plane_scaling_config": [{"tier": "standard"}],
        "kube_api_server_config": [
            {"event_ttl": "1800s", "service_node_port_range": [{"min_port": 31000, "max_port": 32000}]}
        ],
        "kube_scheduler_config": [{"node_resources_fit": [{"scoring_strategy": [{"type": "MostAllocated"}]}]}],
        "kube_controller_manager_config": [
            {
                "horizontal_pod_autoscaler_controller_config": [{"horizontal_pod_autoscaler_sync_period": "10s"}],
                "pod_gc_controller_config": [{"terminated_pod_gc_threshold": 11000}],
            }
        ],
    }
