"""Every test gets a throw-away HOME and none of the caller's directories or git settings."""

import contextlib
import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from memsync.remote import keys  # noqa: E402
from support.marks import in_ci  # noqa: E402
from support.person import Person  # noqa: E402
from support.sshd import sshd  # noqa: E402
from support.world import World  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

OUTSIDE = ("XDG_", "GIT_", "CLAUDE_", "SSH_", "MEMSYNC_", "DBUS_", "NOTIFY_SOCKET", "DISPLAY")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, since many tests wait for a process or the disk."""
    return (os.cpu_count() or 1) + 2


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """Asking for ``tmp_path`` here has it removed only after all other fixtures have ended."""
    path = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(OUTSIDE):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return path


@pytest.fixture
def world(tmp_path):
    with contextlib.closing(World(tmp_path)) as made:
        yield made


@pytest.fixture
def person():
    return Person()


@pytest.fixture(params=["path", *in_ci("ssh", "encrypted")])
def any_remote(request, world):
    """The world, once with each kind of remote."""
    with contextlib.ExitStack() as stack:
        if request.param == "ssh":
            server = stack.enter_context(sshd(world.directory / "sshd"))
            world.url, world.ssh_command = server.url(world.remote), server.ssh_command
        if request.param == "encrypted":
            world.key = keys.generate()
        yield world
        world.close()


@pytest.fixture(params=["plain", *in_ci("encrypted")])
def either_remote(request, world):
    """The world, once with a plain remote and once with an encrypted one."""
    world.key = keys.generate() if request.param == "encrypted" else None
    return world


@pytest.fixture
def with_cues(monkeypatch):
    """For the tests of other findings: a review takes every note for one that has its cues."""
    monkeypatch.setattr("memsync.review.rules.without_cues", lambda notes, index: [])
