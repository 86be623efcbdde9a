"""eksctl's ClusterConfig."""

import json

import pytest
import yaml

from tests.support.cli import named
from tests.support.clouds.eks import Eks
from tests.support.clouds.eks_code import KEY, ROLE, equip
from tests.support.clouds.eks_replies import LOG_TYPES, POLICY
from tests.support.clouds.world import Managed

HEAD = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: shop\n  region: eu-west-1\n"
FULL = f"""{HEAD}  version: "1.33"
cloudWatch:
  clusterLogging:
    enableTypes: [audit, api, authenticator]
vpc:
  clusterEndpoints: {{publicAccess: true, privateAccess: true}}
  publicAccessCIDRs: [203.0.113.7/32, 198.51.100.0/24]
secretsEncryption: {{keyARN: "{KEY}"}}
upgradePolicy: {{supportType: STANDARD}}
autoModeConfig: {{enabled: true, nodePools: [system]}}
kubernetesNetworkConfig: {{ipFamily: IPv4}}
remoteNetworkConfig:
  remoteNodeNetworks: [{{cidrs: [10.52.0.0/16]}}]
accessConfig:
  authenticationMode: API
  accessEntries:
    - principalARN: {ROLE}dev
      kubernetesGroups: [developers]
      accessPolicies:
        - policyARN: {POLICY}AmazonEKSEditPolicy
          accessScope: {{type: namespace, namespaces: [shop, web]}}
addons:
  - name: coredns
    version: 1.12.1
    resolveConflicts: overwrite
    configurationValues: |
      replicaCount: 3
  - {{name: vpc-cni, version: latest}}
identityProviders:
  - {{name: corp, type: oidc, issuerURL: "https://login.example.com", clientID: kubernetes}}
iam:
  podIdentityAssociations:
    - {{namespace: shop, serviceAccountName: checkout, roleARN: "{ROLE}checkout"}}
managedNodeGroups:
  - name: main
    minSize: 1
    maxSize: 6
    disablePodIMDS: true
    labels: {{pool: main}}
  - name: batch
    spot: true
    instanceTypes: [m6i.large, m5.large]
    taints: [{{key: batch, value: "true", effect: NoSchedule}}]
fargateProfiles:
  - name: jobs
    selectors: [{{namespace: jobs}}, {{namespace: web, labels: {{"on": fargate}}}}]
"""


def documents(read):
    assert [reading.outcome for reading in read.readings] == ["ok"], read.readings[0].detail
    return {item.subject: item.document for item in read.readings[0].observations}


def test_a_cluster_that_matches_its_file_is_quiet_and_drift_points_to_the_line(tmp_path):
    with Eks() as eks:
        cluster = equip(eks.add("shop"))
        cluster.nodegroups["main"]["labels"]["alpha.eksctl.io/nodegroup-name"] = "main"
        world = Managed(tmp_path, **eks.block("shop"))
        world.declare("clusters/shop.yaml", FULL)
        world.declare("clusters/east.yaml", FULL.replace("eu-west-1", "us-east-1").replace("maxSize: 6", "maxSize: 7"))
        assert named(world.check()) == set()

        cluster.set_logging("api")
        cluster.associate(ROLE + "dev", "AmazonEKSEditPolicy", "shop")
        cluster.update_addon("coredns", addonVersion="v1.12.10-eksbuild.1", configurationValues='{"replicaCount": 1}')
        cluster.nodegroups["main"]["labels"]["pool"] = "other"
        options = {"HttpTokens": "required", "HttpPutResponseHopLimit": 2, "HttpEndpoint": "enabled"}
        cluster.nodegroups["main"]["launchTemplate"] = cluster.add_launch_template("main", MetadataOptions=options)
        cluster.pod_identities.clear()
        found = {row["setting"]: row["declared_at"] for row in world.check() if row["declared_at"]}
    lines = {
        "logging.clusterLogging": 9,
        "accessScope.namespaces": 26,
        "addonVersion": 29,
        "configurationValues": 31,
        None: 38,
        "MetadataOptions.HttpPutResponseHopLimit": 43,
        "labels": 44,
    }
    assert found == {setting: f"clusters/shop.yaml:{line}" for setting, line in lines.items()}


def test_json_says_the_same_as_yaml(declare):
    forms = {"a.yaml": FULL, "b.json": json.dumps(yaml.safe_load(FULL))}
    one, other = (documents(declare({name: text})) for name, text in forms.items())
    assert len(one) == 11
    assert {key: value.settings for key, value in one.items()} == {key: value.settings for key, value in other.items()}
    assert one["eks/addon/coredns"].facts["overwrites"] is True
    assert one["eks/nodegroup/main"].facts["inputs"]["scalingConfig.maxSize"] == "managedNodeGroups[0].maxSize"


@pytest.mark.parametrize(("types", "meant"), [('["*"]', LOG_TYPES), ("[all]", LOG_TYPES), ("[]", ())])
def test_logs_may_be_all_or_none(declare, types, meant):
    found = documents(declare({"c.yaml": HEAD + f"cloudWatch: {{clusterLogging: {{enableTypes: {types}}}}}"}))
    assert found["eks/cluster"].settings == {"logging.clusterLogging": list(meant)}


def test_a_placeholder_is_no_opinion(declare):
    text = HEAD.replace("shop", "${NAME}") + (
        'vpc:\n  publicAccessCIDRs: ["${OFFICE}/32", 10.0.0.0/8]\n  clusterEndpoints: {publicAccess: $PUBLIC}\n'
        "managedNodeGroups:\n  - name: ng-{{ suffix }}\n  - {name: main, maxSize: ${MAX}, minSize: 2}\n"
        "addons:\n  - name: ${ADDON}\n"
    )
    read = declare({"c.yaml": text})
    found = documents(read)
    assert list(found) == ["eks/cluster", "eks/nodegroup/main"]
    assert found["eks/cluster"].settings == {}
    assert found["eks/cluster"].facts["cluster"] == {"region": "eu-west-1"}
    assert found["eks/nodegroup/main"].settings == {"scalingConfig.minSize": 2}
    assert found["eks/nodegroup/main"].unknown == ("scalingConfig.maxSize",)
    assert [note.split(" is not")[0] for note in read.notes] == [
        "c.yaml:10: managedNodeGroups[0]",
        "c.yaml:13: addons[0]",
    ]


def test_keys_that_are_not_compared_are_listed_once_with_a_guess_at_typos(declare):
    text = HEAD + "cloudwatch: {}\nnodeGroups: []\nmanagedNodeGroups:\n- {name: a, ssh: {}}\n- {name: b, ssh: {}}\n"
    assert list(declare({"c.yaml": text}).notes) == [
        "c.yaml:6: cloudwatch is not compared. Did you mean 'cloudWatch'?",
        "c.yaml:7: nodeGroups is not compared.",
        "c.yaml:9: managedNodeGroups[].ssh is not compared.",
    ]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (HEAD + "  version: 1.30", "6: metadata.version must be a version in quotes"),
        (HEAD + "cloudWatch:\n  clusterLogging:\n    enableTypes:\n    - audits", "9: cloudWatch.clusterLogging"),
        (HEAD + "vpc:\n  publicAccessCIDRs: 10.0.0.0/8", "7: vpc.publicAccessCIDRs must be a list"),
        (HEAD + "vpc:\n  publicAccessCIDRs: [10.0.0/8]", "7: vpc.publicAccessCIDRs[0] must be an address range"),
        (HEAD + 'vpc:\n  clusterEndpoints: {publicAccess: "no"}', "7: vpc.clusterEndpoints.publicAccess must be true"),
        (HEAD + "addons:\n- version: latest", "7: addons[0].name is missing"),
        (HEAD + "addons:\n- coredns", "7: addons[0] must hold `key: value` pairs"),
        (HEAD + "addons:\n- name: a\n  configurationValues: {b: 1}", "8: addons[0].configurationValues must be a text"),
        (HEAD + "vpc:\n\tcidr: x", "7: not valid YAML"),
        (HEAD.replace("v1alpha5", "v1alpha4"), "1: apiVersion must be eksctl.io/v1alpha5"),
        (HEAD.replace("  name: shop\n", ""), "3: metadata.name is missing"),
    ],
)
def test_a_bad_file_is_named_with_its_line(declare, text, problem):
    [reading] = declare({"c.yaml": text}).readings
    assert reading.outcome == "failed"
    assert f"c.yaml:{problem}" in reading.detail


def test_an_object_that_only_mentions_eksctl_stays_an_object(declare):
    text = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n  labels: {alpha.eksctl.io/cluster-name: shop}\n"
    assert list(documents(declare({"n.yaml": text}))) == ["Namespace/shop"]
