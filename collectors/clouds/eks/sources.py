"""The sources of an EKS cluster."""

from collections.abc import Callable

from collectors.clouds.eks import access, addons, cluster, nodes, updates
from collectors.clouds.eks.operations import NotOffered
from collectors.clouds.visit import Source, Sources, Visit
from collectors.deadline import Deadline
from schemas.config import Eks
from schemas.records import Reading


def _regional(name: str, read: Callable[[Visit[Eks], Deadline], Reading]) -> Source[Eks]:
    """A feature that some regions lack. If it was read before, being hidden now counts as a failure."""

    def if_offered(visit: Visit[Eks], deadline: Deadline) -> Reading:
        try:
            return read(visit, deadline)
        except NotOffered as error:
            return Reading(name, "hidden", str(error))

    return Source(name, if_offered)


SOURCES = Sources(
    cluster.describe,
    (
        Source(nodes.NODEGROUPS, nodes.read_nodegroups),
        Source(nodes.TEMPLATES, nodes.read_templates, after=(nodes.NODEGROUPS,)),
        Source(addons.ADDONS, addons.read_addons),
        Source(access.ENTRIES, access.read_entries),
        Source(access.POLICIES, access.read_policies, after=(access.ENTRIES,)),
        _regional(access.PROVIDERS, access.read_providers),
        _regional(access.POD_IDENTITIES, access.read_pod_identities),
        _regional(access.AUTHORITIES, access.read_authorities),
        _regional(nodes.FARGATE, nodes.read_fargate),
        _regional(addons.CAPABILITIES, addons.read_capabilities),
        _regional(cluster.DEFAULTS, cluster.read_defaults),
        Source(updates.UPDATES, updates.read_updates, after=tuple(updates.PARTS)),
    ),
)
