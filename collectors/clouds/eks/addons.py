"""What EKS runs for the cluster: add-ons and capabilities."""

from collectors.clouds.eks.addonvalues import parsed_values
from collectors.clouds.eks.replies import existing, observed
from collectors.clouds.visit import Visit
from collectors.deadline import Deadline
from schemas.config import Eks
from schemas.loose import at
from schemas.records import Json, Observation, Reading
from schemas.state import canonical

ADDONS, CAPABILITIES = "eks:addons", "eks:capabilities"


def read_addons(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(name: str) -> Observation:
        body = visit.cloud.call("DescribeAddon", deadline, addonName=name)
        values = parsed_values(body.get("configurationValues") or "", visit.secrets)
        return observed(visit, "addon", name, body | {"configurationValues": values}, version=body.get("addonVersion"))

    return Reading(ADDONS, "ok", observations=tuple(existing(read, visit.cloud.call("ListAddons", deadline))))


def read_capabilities(visit: Visit[Eks], deadline: Deadline) -> Reading:
    def read(summary: Json) -> Observation:
        body = visit.cloud.call("DescribeCapability", deadline, capabilityName=summary["capabilityName"])
        for mapping in at(body, "configuration", "argoCd", "rbacRoleMappings") or ():
            mapping["identities"] = sorted(mapping.get("identities") or (), key=canonical)
        return observed(visit, "capability", summary["capabilityName"], body)

    listed = visit.cloud.call("ListCapabilities", deadline)
    return Reading(CAPABILITIES, "ok", observations=tuple(existing(read, listed)))
