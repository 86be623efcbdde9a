"""Fixtures for the tests that run `cprec` in this process."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.apiserver import ApiServer
from tests.support.world import World


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees the config, kubeconfig, agent or data of whoever runs it."""
    for name in ("CPREC_CONFIG", "SSH_AUTH_SOCK", "FORCE_COLOR", "SUDO_USER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home" / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home" / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" / "cache"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("recorder.setup.SYSTEM_CONFIG", tmp_path / "etc" / "cprec.yaml")


def set_clock(patch, at):
    """Stops the recorder's clock at that instant."""
    patch.setattr("recorder.clock.time", SimpleNamespace(time_ns=lambda: at * 10**6))


@pytest.fixture
def make_world(tmp_path):
    with ExitStack() as stack:
        yield lambda **shape: World(tmp_path, stack.enter_context(ApiServer(tmp_path, **shape)), stack)


@pytest.fixture
def world(make_world):
    return make_world()
