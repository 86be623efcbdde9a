"""The providers' stand-ins, with their logs. Each applies the filter that it is sent, as its provider would.

with LoggedEks() as eks:
    cluster = eks.add("shop")
    eks.called(cluster, "UpdateAddon", "alice", addonName="coredns")
    eks.held_back = True                         # until it is false again, the logs have not caught up
"""

import json
import re
import time
import uuid
from datetime import datetime

from recorder.clock import wall_clock
from schemas.times import iso
from tests.support.clouds import aks, eks, gke
from tests.support.clouds.eks_replies import REGION
from tests.support.clouds.server import Response

SECRET = "request-body-hunter2"  # in every request and reply that is logged
ROBOT = "service-123456789012@container-engine-robot.iam.gserviceaccount.com"


def moment(ago=0):
    """Apart from what comes before and after it, since tests take snapshots milliseconds from each other."""
    time.sleep(0.002)
    now = wall_clock() - int(ago * 1000)
    time.sleep(0.002)
    return now


def milliseconds(stamp):
    return round(datetime.fromisoformat(stamp).timestamp() * 1000)


class Logs:
    def __init__(self):
        super().__init__()
        self.held_back, self.log_page, self.log_reads = False, 50, []
        self.log_faults = {}  # by the number of a page, from 1: the responses to give in turn, before the real one

    def paged(self, asked, events, token):
        """A fault, or else the events of the page and the next one's token."""
        self.log_reads.append(asked)
        start = int(token or 0)
        if faults := self.log_faults.get(start // self.log_page + 1):
            return faults.pop(0), [], None
        events, end = [] if self.held_back else events, start + self.log_page
        return None, events[start:end], str(end) if events[end:] else None


def session(cluster, name, role="Admin"):
    return f"arn:aws:sts::{cluster.account}:assumed-role/{role}/{name}"


class LoggedEks(Logs, eks.Eks):
    """CloudTrail's own times are in whole seconds. These have milliseconds."""

    def __init__(self):
        super().__init__()
        self.trail, self.groups = [], {}  # of (account, region, time, event); by name, of (time, stream, message)

    def add(self, name, account=eks.ACCOUNT):
        self.groups[f"/aws/eks/{name}/cluster"] = []
        return super().add(name, account)

    def called(self, cluster, operation, who, ago=0, role="Admin", event=None, **request):
        """`event` is laid over the one that is logged."""
        at, issuer = moment(ago), {"type": "Role", "arn": cluster.role(role)}
        identity = {"type": "AssumedRole", "arn": session(cluster, who, role.rpartition("/")[2]), "accessKeyId": SECRET}
        logged = {
            "eventID": str(uuid.uuid4()),
            "eventTime": iso(at),
            "eventSource": "eks.amazonaws.com",
            "eventName": operation,
            "awsRegion": REGION,
            "recipientAccountId": cluster.account,
            "userIdentity": identity | {"sessionContext": {"sessionIssuer": issuer}},
            "sourceIPAddress": "198.51.100.4",
            "userAgent": "aws-cli/2.31.0",
            "requestParameters": {"name": cluster.name, "clientRequestToken": SECRET} | request,
            "responseElements": {"update": {"params": [{"value": SECRET}]}},
            "readOnly": False,
        } | (event or {})
        self.trail.append((cluster.account, REGION, at, logged))
        return logged

    def audited(self, cluster, message, stream="kube-apiserver-audit-0a1b"):
        self.groups[f"/aws/eks/{cluster.name}/cluster"].append((moment(), stream, message))

    def answer(self, request):
        operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        if not operation:
            return super().answer(request)
        key, region, service = re.search(
            r"Credential=(\w+)/\d+/(.+?)/(\w+)/", request.headers["Authorization"]
        ).groups()
        self.calls.append(permission := f"{service}:{operation}")
        if permission in self.denied:
            return json_error("AccessDeniedException", f"User: {uuid.uuid4()} is not authorized")
        asked, account = json.loads(request.body), key[4:16] if key.startswith("ROLE") else eks.ACCOUNT
        return self._filter(asked) if operation == "FilterLogEvents" else self._look_up(asked, account, region)

    def _look_up(self, asked, account, region):
        assert asked["LookupAttributes"] == [{"AttributeKey": "ReadOnly", "AttributeValue": "false"}]
        events = [
            {"EventTime": at / 1000, "EventSource": event["eventSource"], "CloudTrailEvent": json.dumps(event)}
            for *place, at, event in sorted(self.trail, key=lambda logged: -logged[2])
            if place == [account, region] and asked["StartTime"] <= at / 1000 <= asked.get("EndTime", at)
        ]
        fault, page, token = self.paged(asked, events, asked.get("NextToken"))
        return fault or Response({"Events": page} | ({"NextToken": token} if token else {}))

    def _filter(self, asked):
        if asked["logGroupName"] not in self.groups:
            return json_error("ResourceNotFoundException", "The specified log group does not exist.")
        if len(asked["filterPattern"]) > 1024:
            return json_error("InvalidParameterException")
        events = [
            {"timestamp": at, "logStreamName": stream, "message": message}
            for at, stream, message in self.groups[asked["logGroupName"]]
            if asked["startTime"] <= at <= asked.get("endTime", at)
            and stream.startswith(asked["logStreamNamePrefix"])
            and _fits_pattern(asked["filterPattern"], json.loads(message))
        ]
        fault, page, token = self.paged(asked, events, asked.get("nextToken"))
        return fault or Response({"events": page} | ({"nextToken": token} if token else {}))


def json_error(code, message="It went wrong."):
    return Response({"__type": code, "message": message}, 400)


def _field(event, path):
    for key in path.split("."):
        event = event.get(key) if isinstance(event, dict) else None
    return event


def _fits_pattern(pattern, event):
    """Even `!=` does not match a field that is missing."""

    def holds(term):
        path, operator, wanted = re.fullmatch(r'\$\.([\w.]+) (=|!=|NOT EXISTS)(?: "(.*)")?', term).groups()
        value = _field(event, path)
        return value is None if wanted is None else value is not None and (value == wanted) == (operator == "=")

    groups = re.fullmatch(r"\{ \((.*)\) \}", pattern)[1].split(") && (")
    return all(any(map(holds, group.split(" || "))) for group in groups)


class LoggedGke(Logs, gke.Gke):
    def __init__(self):
        super().__init__()
        self.entries = []

    def called(self, name, method, who, pool=None, ago=0, ends=("first", "last"), **payload):
        """Only the first entry has the caller, and none does when `who` is None, for Google's own."""
        project, location, _ = self._key(name)
        started, service = moment(ago), "v1.ClusterManager" if who else "internal.ClusterManagerInternal"
        path = f"projects/{project}/locations/{location}/clusters/{name}" + (f"/nodePools/{pool}" if pool else "")
        for end in ends:
            own = {"methodName": f"google.container.{service}.{method}", "resourceName": path}
            own |= _caller(who) if who and end == "first" else {}
            operation = {"id": f"operation-{started}-5e1f", end: True}
            at = started if end == "first" else moment()
            self._enter(name, "gke_nodepool" if pool else "gke_cluster", at, own | payload, operation=operation)

    def wrote(self, name, who, method, resource, labels=None, **payload):
        """`method` is such as core.v1.configmaps.patch."""
        own = {"methodName": f"io.k8s.{method}", "resourceName": resource, "status": {"code": 0}} | _caller(who)
        operation = {"id": str(uuid.uuid4()), "first": True, "last": True}
        self._enter(name, "k8s_cluster", moment(), own | payload, operation=operation, labels=labels or {})

    def _enter(self, name, kind, at, payload, **more):
        project, location, _ = self._key(name)
        resource = {"type": kind, "labels": {"project_id": project, "location": location, "cluster_name": name}}
        entry = {"insertId": uuid.uuid4().hex, "timestamp": iso(at), "resource": resource, "protoPayload": payload}
        self.entries.append(entry | more)

    def answer(self, request):
        if (request.method, request.path) != ("POST", "/v2/entries:list"):
            return super().answer(request)
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return gke.error(401)
        self.permissions.add(permission := "logging.logEntries.list")
        if permission in self.denied:
            return gke.error(403)
        asked = json.loads(request.body)
        assert asked["orderBy"] == "timestamp asc"
        entries = [
            entry
            for entry in sorted(self.entries, key=lambda entry: entry["timestamp"])
            if [f"projects/{entry['resource']['labels']['project_id']}"] == asked["resourceNames"]
            and _fits_query(asked["filter"], entry)
        ]
        fault, page, token = self.paged(asked, entries, asked.get("pageToken"))
        return fault or Response({key: value for key, value in (("entries", page), ("nextPageToken", token)) if value})


def _caller(who):
    request = {"callerIp": "198.51.100.4", "callerSuppliedUserAgent": "gcloud/540.0.0"}
    return {"authenticationInfo": {"principalEmail": who}, "requestMetadata": request, "request": {"data": SECRET}}


def _fits_query(query, entry):
    def holds(term):
        if term == 'log_id("cloudaudit.googleapis.com/activity")':
            return True
        path, operator, wanted = re.fullmatch(r'\(?([\w.]+)(=~|>=|=|<)"(.*)"\)?', term).groups()
        value = _field(entry, path) or ""
        if operator == "=~":
            return re.search(wanted, value)
        return {"=": value == wanted, ">=": value >= wanted, "<": value < wanted}[operator]

    return all(any(map(holds, group.split(" OR "))) for group in query.split(" AND "))


class LoggedAks(Logs, aks.Aks):
    def called(self, cluster, who, child="", verb="write", ago=0, fields=None, **options):
        """As `Cluster.log`, with a caller. `fields` are laid over each event."""
        events = self.activity[cluster.subscription]
        moment()
        known, correlation = len(events), cluster.log(child, verb, ago=ago, **options)
        for event in events[known:]:
            event |= {"caller": who, "claims": {"token": SECRET}, "properties": {"requestbody": SECRET}}
            event |= {"httpRequest": {"clientIpAddress": "198.51.100.4"}} | (fields or {})
        moment()
        return correlation

    def _events(self, request, subscription):
        """The cluster's history asks for no callers."""
        fields = request.query.get("$select", "").split(",")
        if "caller" not in fields:
            return super()._events(request, subscription)
        self.permissions.add("Microsoft.Insights/eventtypes/values/read")
        form = "eventTimestamp ge '(.+?)'(?: and eventTimestamp le '(.+?)')? and resourceGroupName eq '(.+)'"
        start, end, group = re.fullmatch(form, request.query["$filter"]).groups()
        events = [
            {key: value for key, value in event.items() if key in fields}
            for event in reversed(self.activity[subscription])
            if event["resourceGroupName"] == group
            and milliseconds(start) <= milliseconds(event["eventTimestamp"]) <= milliseconds(end or "2999-01-01T00:00Z")
        ]
        fault, page, token = self.paged(request.query, events, request.query.get("$skipToken"))
        link = f"{self.url}{request.target.partition('&$skipToken')[0]}&$skipToken={token}"
        return fault or Response({"value": page} | ({"nextLink": link} if token else {}))
