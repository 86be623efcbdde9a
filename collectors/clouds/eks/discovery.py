"""The EKS clusters of one account and region."""

from pathlib import Path

from msgspec.structs import replace

from collectors.clouds.discovery import Listed, Scope
from collectors.clouds.eks.client import connect
from collectors.deadline import Deadline
from schemas.config import Eks


def clusters(scope: Scope, base: Path, timeout: float) -> Listed:
    nameless = Eks(name="", region=scope.name, profile=scope.profile, role_arn=scope.role_arn, endpoint=scope.endpoint)
    names = connect(nameless, base).call("ListClusters", Deadline(timeout))
    return Listed([replace(nameless, name=name) for name in sorted(set(names))])
