"""Kubernetes audit logs, the script's report of them, and the providers' logs."""

import gzip
import json
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import msgspec

from collectors.audit.clouds import READERS, cloudtrail
from collectors.audit.events import decoded, recorded_kinds, write_among
from collectors.audit.logfiles import local, remote
from collectors.audit.model import Asked
from collectors.clouds.aks.ids import cluster_id
from collectors.deadline import Deadline
from schemas import times
from schemas.audit import LOST, Write
from schemas.clouds.subjects import RESOURCE
from schemas.config import Aks, Cluster, Eks, Gke
from schemas.errors import SourceError
from schemas.records import Document
from schemas.state import Entry, Slot, State, canonical
from tests.fuzz.target import target
from tests.support.auditlog import event

NOW, ACCOUNT, SECRET = 1_800_000_000_000, "111122223333", "hunter2"
THEN = times.iso(NOW - 60_000)
BODIES = ("requestObject", "responseObject", "requestParameters", "responseElements", "request", "response", "claims")
EKS = Document(settings={"logging.clusterLogging": ["audit"]}, facts={"place": {"account": ACCOUNT}})
STATE = State(entries={Slot("eks:cluster", "eks/cluster", "running", RESOURCE): Entry(EKS, b"", 1)})
PLACES = {
    "eks": Eks(name="shop", region="eu-west-1"),
    "gke": Gke(project="acme", location="us", name="shop"),
    "aks": Aks(subscription="s", resource_group="g", name="shop"),
}
STAMPS = ['"2027 minuTes ago"', '"0001-01-01T00:00:00+23:00"', '"9999-12-31T23:59:59-23:00"', '"2027-01-15T07:59"']


def dumped(*values):
    return [json.dumps(value, separators=(",", ":")) for value in values]


def asked(base=Path(), outside=None, cursor=None):
    cluster = Cluster(name="shop", **PLACES)
    when = {"now": NOW, "since": NOW - 3_600_000, "deadline": Deadline(600)}
    return Asked(cluster=cluster, base=base, outside=outside, state=STATE, cursor=cursor, **when)


def stored(done):
    """The cursor as it comes back, once all is shown to be fit for the record."""
    assert msgspec.json.decode(canonical(done.writes), type=tuple[Write, ...]) == done.writes
    assert all(write.actor and write.subject and 0 < write.at < 2**48 for write in done.writes)
    assert SECRET.encode() not in canonical([done.writes, done.cursor, done.detail])
    return json.loads(canonical(done.cursor))


def with_secrets(value):
    """They are put in after the mutations, which could move them to where they would rightly be kept."""
    if not isinstance(value, dict):
        return value
    inner = {key: with_secrets(item) for key, item in value.items()}
    return inner | {key: inner[key] | {"data": SECRET} for key in BODIES if isinstance(inner.get(key), dict)}


EVENTS = dumped(
    *(
        event(*what, at=NOW - 60_000, auditID=f"id-{number}", **more)
        for number, (what, more) in enumerate(
            [
                (("ann", "patch", "ClusterRole/view"), {"requestObject": {"rules": []}, "groups": ["ops"]}),
                (("bob", "create", "Role/shop/*"), {"requestObject": {"metadata": {"generateName": "r-"}}}),
                (("cy", "delete", "Node/w1"), {"requestObject": {"kind": "DeleteOptions", "dryRun": []}}),
                (("di", "update", "ConfigMap/kube-system/aws-auth"), {"impersonatedUser": {"username": "eks"}}),
            ]
        )
    )
)


def writes_in(data):
    for line in data.split(b"\n")[:-1]:
        with suppress(ValueError):
            yield from filter(None, [write_among(decoded(line.strip(b"\0\r")), recorded_kinds(STATE))])


@target(seeds=["\n".join(EVENTS) + "\n", f"\0\0{EVENTS[2]}\r\n{EVENTS[1][:99]}\n"], words=["\n", *STAMPS], rounds=60)
def files(data):
    """A log is read when it is cut off anywhere, and again once it is whole, rotated and compressed."""
    data = f"{EVENTS[0]}\n".encode() + data + b"\n"
    with tempfile.TemporaryDirectory() as name:
        live, packed = Path(name, "audit.log"), Path(name, "audit.log.1.gz")
        live.write_bytes(data[: max(len(data) * 2 // 3, len(EVENTS[0]) + 1)])
        first = local.read(live.name, asked(live.parent))
        live.write_bytes(b"")
        packed.write_bytes(archive := gzip.compress(data))
        second = local.read(live.name, asked(live.parent, cursor=stored(first)))
        third = local.read(live.name, asked(live.parent, cursor=stored(second)))
        assert (first.outcome, second.outcome, third.outcome, third.writes) == ("ok", "ok", "ok", ())
        packed.write_bytes(archive[: 1 + sum(data) % (len(archive) - 1)])
        assert LOST in local.read(live.name, asked(live.parent)).detail
        packed.write_bytes(archive)
        at_once = local.read(live.name, asked(live.parent))
    assert (first.writes + second.writes, first.skipped + second.skipped) == (at_once.writes, at_once.skipped)
    # A line that is not spelled as an API server would spell it may go unread.
    as_served = b"".join(line + b"\n" for line in data.split(b"\n") if line.decode(errors="replace") in EVENTS)
    assert set(writes_in(as_served)) <= set(at_once.writes) <= set(writes_in(data))


REPORT = (
    "Welcome\ncprec-audit\t1\nevent\n.stage\tResponseComplete\n.verb\tpatch\n.user.username\ta\2n\1n\n.user.groups\ta\tb\n"
    f".objectRef.resource\tnodes\n.objectRef.name\tw1\n.responseStatus.code\t200\n.stageTimestamp\t{THEN}\n"
    "mark\th1\t900\t-1\nremark\tbehind\ncprec-end\t2\n"
)


@target(seeds=[REPORT], words=["\t", "\n", "refused\t", "lacks\t", ".user\t", "\\ud800", "\\u"], rounds=200)
def report(data):
    host = SimpleNamespace(run=lambda *_: (0, data, b""))
    with suppress(SourceError):
        stored(remote.read(None, False, "/audit.log", asked(outside=host)))
        assert b"\ncprec-end\t" in data


def read_twice(name, data, wrapped=lambda entry: entry):
    """A malformed event is skipped, and never fails the read."""
    try:
        entry = with_secrets(json.loads(data))
    except (ValueError, RecursionError):
        return
    cloud = SimpleNamespace(call=lambda *_, **__: {"events": [wrapped(entry)], "next": None})
    question = asked(outside=SimpleNamespace(cloud=lambda *_: cloud))
    cloudtrail._histories.clear()
    first = READERS[name](question)
    second = READERS[name](replace(question, cursor=stored(first)))
    assert first.outcome == second.outcome == "ok" and set(second.writes) <= set(first.writes)
    assert first.writes or data.decode(errors="replace") not in SEEDS[name]


def trail(operation, **request):
    role = {"sessionIssuer": {"arn": f"arn:aws:iam::{ACCOUNT}:role/Admin"}}
    who = {"arn": f"arn:aws:sts::{ACCOUNT}:assumed-role/Admin/ann", "sessionContext": role}
    return {
        "eventID": "e",
        "eventTime": THEN,
        "eventSource": "eks.amazonaws.com",
        "eventName": operation,
        "userIdentity": who,
        "requestParameters": {"name": "shop"} | request,
        "responseElements": {"update": {}},
    }


def logged(kind, method, resource, **payload):
    who = {"principalEmail": "ci@acme", "serviceAccountDelegationInfo": [{"firstPartyPrincipal": {}}]}
    return {
        "timestamp": THEN,
        "operation": {"id": f"operation-{NOW - 70_000}-a", "first": True},
        "resource": {"type": kind, "labels": {"cluster_name": "shop", "location": "us"}},
        "protoPayload": {"methodName": method, "resourceName": resource, "authenticationInfo": who} | payload,
    }


def activity(child, operation):
    return {
        "resourceId": cluster_id("s", "g", "shop") + child,
        "operationName": {"value": operation},
        "status": {"value": "Succeeded"},
        "subStatus": {"value": "Created"},
        "eventTimestamp": THEN,
        "correlationId": "c",
        "caller": "ann",
        "claims": {},
    }


APPLIED = {"metadata": {"managedFields": [{"operation": "Apply"}], "creationTimestamp": THEN}}
SEEDS = {
    "cloudwatch": [*EVENTS, EVENTS[0].replace('"groups"', '"extra":{"arn":["arn:aws:sts::1:role/a"]},"groups"')],
    "cloudtrail": dumped(
        trail("AssociateAccessPolicy", principalArn="arn%3Aaws%2Fdev", policyArn="arn:aws:eks::aws:policy/Admin"),
        trail("UpdateNodegroupConfig", nodegroupName="main", scalingConfig={"minSize": 1}, launchTemplate={"id": "l"}),
        trail("TagResource", resourceArn=f"arn:aws:eks:eu-west-1:{ACCOUNT}:access-entry/shop/role/dev/1"),
    ),
    "cloud_logging": dumped(
        logged("k8s_cluster", "io.k8s.core.v1.nodes.patch", "core/v1/nodes/w1", request={}, response=APPLIED),
        logged("gke_nodepool", "google.container.v1.ClusterManager.CreateNodePool", "c/nodePools/a", request={}),
        logged("gke_cluster", "google.container.internal.Manager.UpdateCluster", "clusters/shop", status={"code": 0}),
    ),
    "activity_log": dumped(
        activity("/agentPools/WORK", "Microsoft.ContainerService/managedClusters/agentPools/write"),
        activity("/providers/microsoft.insights/diagnosticSettings/a", "microsoft.insights/diagnosticSettings/delete"),
    ),
}


@target(seeds=SEEDS["cloudwatch"], words=STAMPS, rounds=200)
def cloudwatch(data):
    read_twice("cloudwatch", data, lambda entry: {"timestamp": NOW - 60_000, "message": json.dumps(entry)})


@target(seeds=SEEDS["cloudtrail"], words=[*STAMPS, '"ec2.amazonaws.com"', '"ModifyLaunchTemplate"', "%ff"], rounds=200)
def cloud_trail(data):
    read_twice("cloudtrail", data, lambda entry: {"EventTime": THEN, "CloudTrailEvent": json.dumps(entry)})


@target(seeds=SEEDS["cloud_logging"], words=STAMPS, rounds=200)
def cloud_logging(data):
    read_twice("cloud_logging", data)


@target(seeds=SEEDS["activity_log"], words=[*STAMPS, '"Started"', "\u0130"], rounds=200)
def activity_log(data):
    read_twice("activity_log", data)
