"""What a healthy EKS cluster and its parts look like on the wire."""

import base64
import time
import uuid

REGION = "eu-west-1"
LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
SUBNETS = ("subnet-0a1", "subnet-0b2", "subnet-0c3")
POLICY = "arn:aws:eks::aws:cluster-access-policy/"
USER_DATA = "#!/bin/bash\nexport JOIN=user-data-hunter2\n"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def logging(*enabled):
    groups = {True: list(enabled), False: [name for name in LOG_TYPES if name not in enabled]}
    return {"clusterLogging": [{"types": types, "enabled": on} for on, types in groups.items() if types]}


def components(event_ttl="60m", sync_period="15s"):
    """`controlPlaneComponentConfig` of DescribeClusterVersions."""
    scoring = {"type": "LeastAllocated", "resources": [{"name": "cpu", "weight": 1}, {"name": "memory", "weight": 1}]}
    return {
        "kubeApiServerConfig": {
            "eventTtl": {"defaultValue": event_ttl, "constraints": {"min": "10m", "max": "60m"}},
            "serviceNodePortRange": {"defaultValue": {"minPort": 30000, "maxPort": 32767}},
        },
        "kubeSchedulerConfig": {"nodeResourcesFit": {"scoringStrategy": {"defaultValue": scoring}}},
        "kubeControllerManagerConfig": {
            "podGcControllerConfig": {"terminatedPodGcThreshold": {"defaultValue": 12500}},
            "horizontalPodAutoscalerControllerConfig": {
                "horizontalPodAutoscalerSyncPeriod": {"defaultValue": sync_period}
            },
        },
    }


class Cluster:
    """Plain dicts in the API's spelling, to edit between requests. Each `add_…` returns what it added."""

    def __init__(self, name, account, version="1.33"):
        self.name, self.account, self.created = name, account, round(time.time() - 400 * 86400, 3)
        self.arn = f"arn:aws:eks:{REGION}:{account}:cluster/{name}"
        self.body = self._described(version)
        self.nodegroups, self.addons, self.fargate, self.capabilities, self.identity_providers = {}, {}, {}, {}, {}
        self.access_entries, self.access_policies = {}, {}  # by principal; each of the latter is a list
        self.pod_identities, self.authorities = {}, {}  # by ID
        self.launch_templates = {}  # by ID, then by version as text: LaunchTemplateData as boto3 spells it
        self.updates = {}  # by ID: the parameters that ListUpdates needs to show it, and the update

    def furnish(self):
        """Two node groups, of which `main` has a launch template; three add-ons; an admin; a Pod Identity."""
        self.add_nodegroup("main", launchTemplate=self.add_launch_template("main"))
        taint = {"key": "batch", "value": "true", "effect": "NO_SCHEDULE"}
        self.add_nodegroup("batch", capacityType="SPOT", diskSize=50, taints=[taint])
        self.add_addon("coredns", "v1.12.1-eksbuild.2", configurationValues='{"replicaCount": 3}')
        self.add_addon("kube-proxy", "v1.33.0-eksbuild.2")
        self.add_addon("vpc-cni", "v1.19.5-eksbuild.1", serviceAccountRoleArn=self.role("cni"))
        self.add_access_entry(self.role("admin"), "AmazonEKSClusterAdminPolicy")
        self.add_node_entry(self.role("node"))
        linked = self.role("aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS")
        self.add_access_entry(linked, "AmazonEKSClusterInsightsPolicy", username="eks:managed")
        self.add_pod_identity("shop", "checkout")
        self.add_authority()
        self.record("LoggingUpdate", createdAt=self.created + 900)
        return self

    def role(self, name):
        return f"arn:aws:iam::{self.account}:role/{name}"

    def add_nodegroup(self, name, **fields):
        self.nodegroups[name] = {
            **self._part("nodegroup", name, "nodegroupName", "nodegroupArn"),
            "version": self.body["version"],
            "releaseVersion": f"{self.body['version']}.0-20250704",
            "capacityType": "ON_DEMAND",
            "scalingConfig": {"minSize": 1, "maxSize": 6, "desiredSize": 3},
            "instanceTypes": ["m6i.large", "m5.large"],
            "subnets": list(SUBNETS),
            "amiType": "AL2023_x86_64_STANDARD",
            "nodeRole": self.role("node"),
            "labels": {"pool": name},
            "resources": {"autoScalingGroups": [{"name": f"eks-{name}-{uuid.uuid4()}"}]},
            "updateConfig": {"maxUnavailable": 1},
        } | fields
        return self.nodegroups[name]

    def add_launch_template(self, name, **data):
        """A new version of the template of that name, as a node group's `launchTemplate`."""
        identifier = "lt-" + uuid.uuid5(uuid.NAMESPACE_URL, self.arn + name).hex[:17]
        versions = self.launch_templates.setdefault(identifier, {})
        versions[str(len(versions) + 1)] = {
            "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 1, "HttpEndpoint": "enabled"},
            "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True, "VolumeSize": 80}}],
            "SecurityGroupIds": ["sg-0node", "sg-0shared"],
            "UserData": encoded(USER_DATA),
        } | data
        return {"id": identifier, "name": name, "version": str(len(versions))}

    def template(self, nodegroup="main"):
        used = self.nodegroups[nodegroup]["launchTemplate"]
        return self.launch_templates[used["id"]][used["version"]]

    def add_addon(self, name, version="v1.0.0-eksbuild.1", **fields):
        self.addons[name] = self._part("addon", name, "addonName", "addonArn") | {"addonVersion": version} | fields
        return self.addons[name]

    def add_access_entry(self, principal, *policies, **fields):
        session = f"arn:aws:sts::{self.account}:assumed-role/{principal.rpartition('/')[2]}/{{{{SessionName}}}}"
        entry = self._part("access-entry", principal, "principalArn", "accessEntryArn", without="status health")
        self.access_entries[principal] = entry | {"kubernetesGroups": [], "username": session, "type": "STANDARD"}
        self.access_entries[principal] |= fields
        self.access_policies[principal] = []
        for policy in policies:
            self.associate(principal, policy)
        return self.access_entries[principal]

    def add_node_entry(self, principal, *policies, type="EC2_LINUX"):
        node = {"kubernetesGroups": ["system:nodes"], "username": "system:node:{{EC2PrivateDNSName}}"}
        return self.add_access_entry(principal, *policies, type=type, **node)

    def associate(self, principal, policy, *namespaces):
        scope = {"type": "namespace" if namespaces else "cluster", "namespaces": list(namespaces)}
        added = {"policyArn": POLICY + policy, "accessScope": scope, "associatedAt": 1.7e9, "modifiedAt": 1.7e9}
        others = [each for each in self.access_policies[principal] if each["policyArn"] != added["policyArn"]]
        self.access_policies[principal] = [*others, added]
        return added

    def add_identity_provider(self, name, **fields):
        keys = "identityProviderConfigName", "identityProviderConfigArn"
        self.identity_providers[name] = {
            **self._part("identityproviderconfig", name, *keys, without="createdAt modifiedAt health"),
            "issuerUrl": "https://login.example.com",
            "clientId": "kubernetes",
            "groupsClaim": "groups",
            "groupsPrefix": "oidc:",
            "requiredClaims": {"hd": "example.com"},
        } | fields
        return self.identity_providers[name]

    def add_pod_identity(self, namespace, account, **fields):
        identifier = "a-" + uuid.uuid4().hex[:17]
        keys = "associationId", "associationArn"
        self.pod_identities[identifier] = {
            **self._part("podidentityassociation", identifier, *keys, without="status health"),
            "namespace": namespace,
            "serviceAccount": account,
            "roleArn": self.role(account),
            "disableSessionTags": False,
        } | fields
        return self.pod_identities[identifier]

    def add_fargate(self, name, **fields):
        self.fargate[name] = {
            **self._part("fargateprofile", name, "fargateProfileName", "fargateProfileArn", without="modifiedAt"),
            "podExecutionRoleArn": self.role("fargate"),
            "subnets": list(SUBNETS),
            "selectors": [{"namespace": "jobs"}, {"namespace": "web", "labels": {"on": "fargate"}}],
        } | fields
        return self.fargate[name]

    def add_capability(self, name, **fields):
        people = [{"id": "group-1", "type": "SSO_GROUP"}, {"id": "user-1", "type": "SSO_USER"}]
        argo = {"namespace": "argocd", "rbacRoleMappings": [{"role": "ADMIN", "identities": people}]}
        self.capabilities[name] = {
            **self._part("capability", name, "capabilityName", "arn"),
            "type": "ARGOCD",
            "roleArn": self.role(name),
            "version": "3.1.8-eks-1",
            "configuration": {"argoCd": argo | {"networkAccess": {"vpceIds": ["vpce-01", "vpce-02"]}}},
        } | fields
        return self.capabilities[name]

    def add_authority(self, **fields):
        identifier = str(uuid.uuid4())
        self.authorities[identifier] = {
            "id": identifier,
            "createdAt": self.created,
            "createdBy": "EKS",
            "signingStatus": "IN_USE",
            "distributionStatus": "COMPLETE",
            "validity": {"notBefore": self.created, "notAfter": self.created + 3650 * 86400},
            "rollbackAvailable": False,
            "data": encoded(f"authority {identifier}"),
        } | fields
        return self.authorities[identifier]

    # Changes that go into the history, by the real clock

    def record(self, type, params=None, of=None, **fields):
        """`of` is such as {"addonName": "coredns"}."""
        listed = [{"type": key, "value": value} for key, value in (params or {}).items()]
        update = {"id": str(uuid.uuid4()), "status": "Successful", "type": type, "params": listed, "errors": []}
        update |= {"createdAt": round(time.time(), 3)} | fields
        self.updates[update["id"]] = of or {}, update
        return update

    def set_logging(self, *enabled):
        """Leaves no history: `record` a LoggingUpdate for that."""
        self.body["logging"] = logging(*enabled)

    def upgrade(self, version):
        self.body |= {"version": version, "platformVersion": "eks.1"}
        return self.record("VersionUpdate", {"Version": version, "PlatformVersion": "eks.1"})

    def upgrade_nodegroup(self, name, **fields):
        version = self.body["version"]
        self.nodegroups[name] |= {"version": version, "releaseVersion": f"{version}.1-20251002"} | fields
        return self.record("VersionUpdate", {"Version": version}, {"nodegroupName": name})

    def update_addon(self, name, resolve="OVERWRITE", **fields):
        """A field that is None is removed."""
        self.addons[name] = {key: value for key, value in (self.addons[name] | fields).items() if value is not None}
        params = {"AddonVersion": self.addons[name]["addonVersion"], "ResolveConflicts": resolve}
        if "configurationValues" in self.addons[name]:
            params["ConfigurationValues"] = self.addons[name]["configurationValues"]
        return self.record("AddonUpdate", params, {"addonName": name})

    def _part(self, kind, name, name_key, arn_key, without=""):
        arn = f"arn:aws:eks:{REGION}:{self.account}:{kind}/{self.name}/{name}/{uuid.uuid4()}"
        part = {name_key: name, arn_key: arn, "clusterName": self.name, "status": "ACTIVE", "tags": {}}
        part |= {"createdAt": self.created + 600, "modifiedAt": self.created + 700, "health": {"issues": []}}
        return {key: value for key, value in part.items() if key not in without.split()}

    def _described(self, version):
        return {
            "name": self.name,
            "arn": self.arn,
            "createdAt": self.created,
            "version": version,
            "platformVersion": "eks.12",
            "status": "ACTIVE",
            "endpoint": "https://127.0.0.1:1",  # a test of `kubernetes: true` puts its API server here
            "certificateAuthority": {"data": encoded(f"authority of {self.arn}")},
            "roleArn": self.role("cluster"),
            "resourcesVpcConfig": {
                "subnetIds": list(SUBNETS),
                "securityGroupIds": ["sg-0api"],
                "clusterSecurityGroupId": "sg-0cluster",
                "vpcId": "vpc-01",
                "endpointPublicAccess": True,
                "endpointPrivateAccess": True,
                "publicAccessCidrs": ["198.51.100.0/24", "203.0.113.7/32"],
            },
            "kubernetesNetworkConfig": {
                "serviceIpv4Cidr": "172.20.0.0/16",
                "ipFamily": "ipv4",
                "elasticLoadBalancing": {"enabled": False},
            },
            "logging": logging("api", "audit", "authenticator"),
            "identity": {"oidc": {"issuer": f"https://oidc.eks.invalid/id/{self.name}"}},
            "encryptionConfig": [
                {"resources": ["secrets"], "provider": {"keyArn": f"arn:aws:kms:{REGION}:{self.account}:key/k1"}}
            ],
            "accessConfig": {"authenticationMode": "API"},
            "upgradePolicy": {"supportType": "STANDARD"},
            "deletionProtection": True,
            "controlPlaneScalingConfig": {"tier": "standard"},
            "health": {"issues": []},
            "tags": {"team": "platform"},
        }
