"""Lines of a Kubernetes audit log, in the API server's own order of keys."""

import json
import uuid

from recorder.clock import wall_clock
from schemas import times
from schemas.objects import kinds

_OTHERS = (("ConfigMap", "", "configmaps"), ("Node", "", "nodes"), ("Secret", "", "secrets"))
_RESOURCES = {
    one[0]: one[1:3] for one in (*kinds.STANDARD.values(), *_OTHERS, ("Lease", "coordination.k8s.io", "leases"))
}


def switch_on(world):
    flags = {"audit-policy-file": "/etc/kubernetes/audit.yaml", "audit-log-path": "/var/log/audit.log"}
    world.flags(flags)
    world.in_configmap(flags)


def event(user, verb, subject, *, at=None, groups=(), code=200, query="", target=None, **more):
    """A subject that ends in `*` has no name, as in a deletecollection."""
    label, namespace, name = kinds.parts(subject)
    group, plural = _RESOURCES.get(label, ("", ""))
    reference = {"resource": plural, "namespace": namespace, "name": name.strip("*"), "apiGroup": group} | (
        target or {}
    )
    stamp = times.iso(at or wall_clock()).replace("Z", "000Z")
    return {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": str(uuid.uuid4()),
        "stage": "ResponseComplete",
        "requestURI": f"/apis/{group}/v1/{plural}{query}",
        "verb": verb,
        "user": {"username": user, "groups": [*groups, "system:authenticated"]},
        "sourceIPs": ["192.0.2.7"],
        "userAgent": "kubectl/v1.33.4",
        "objectRef": {key: value for key, value in reference.items() if value},
        "responseStatus": {"metadata": {}, "code": code},
        **more,
        "requestReceivedTimestamp": stamp,
        "stageTimestamp": stamp,
    }


def line(*arguments, **more):
    return json.dumps(event(*arguments, **more), separators=(",", ":")).encode() + b"\n"


def append(path, *lines):
    with path.open("ab") as file:
        file.writelines(lines)
