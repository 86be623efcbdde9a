"""The fixtures that the tests of the EKS collector share. Import them by name."""

import pytest

from tests.support.clouds.eks import Eks
from tests.support.clouds.world import Managed


@pytest.fixture(scope="module")
def eks_server():
    """One for a module, since each new endpoint costs a new set of SDK clients."""
    with Eks() as server:
        yield server


@pytest.fixture
def eks(eks_server):
    eks_server.reset()
    return eks_server


@pytest.fixture
def cluster(eks):
    return eks.add("shop")


@pytest.fixture
def world(eks, cluster, tmp_path):
    return Managed(tmp_path, **eks.block("shop", tmp_path))


def with_everything(cluster):
    cluster.add_identity_provider("okta")
    cluster.add_fargate("jobs")
    cluster.add_capability("argo")
    return cluster
