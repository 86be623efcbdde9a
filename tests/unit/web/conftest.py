from contextlib import ExitStack

import pytest

from tests.support.apiserver import ApiServer
from tests.support.fixtures import own_home
from tests.support.web import record_hostile_history, serving
from tests.support.world import World

__all__ = ["own_home"]


@pytest.fixture(scope="package")
def past(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
            patch.setenv(name, str(folder / "home"))
        world = World(folder, stack.enter_context(ApiServer(folder)), stack)
        record_hostile_history(world)
    return world


@pytest.fixture(scope="package")
def site(past):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(past.folder / "home"))
            started = stack.enter_context(serving("--config", past.config, "--debug"))
        yield started
