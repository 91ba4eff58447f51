"""Here, a world's machines are Macs: on a real one as they are, and on Linux by imitation."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

import support
from memsync.system.disk import ignores_case
from support.fuse import mounted
from support.world import Host, World

IMITATION = Path(support.__file__).with_name("imitated_mac")


class MacWorld(World):
    """The homes are on a Mac's disk, and the remote is not."""

    def __init__(self, directory, disk=None):
        super().__init__(directory)
        self.disk, self.plain = disk, self.directory
        self.directory = disk.path if disk else self.directory

    def host(self, name, *, remote=True):
        host = super().host(name, remote=remote)
        if self.disk:
            # The store's many files would take most of a test's time on FUSE.
            elsewhere = {"XDG_DATA_HOME": "data", "XDG_CACHE_HOME": "cache"}
            host.environment |= {k: str(self.plain / f"{name}-{v}") for k, v in elsewhere.items()}
            host.environment["PYTHONPATH"] = str(IMITATION)
        return host

    def linux(self, name):
        """A machine whose disk tells names apart by case."""
        if ignores_case(self.plain):
            pytest.skip("it needs a second disk, which does not ignore case")
        (self.plain / name).mkdir()
        (self.directory / name).symlink_to(self.plain / name)
        host = Host(self, name).connect()
        host.home = self.plain / name
        return host

    def deny_documents(self, is_denied=True):
        if self.disk is None:
            pytest.skip("a real Mac cannot be made to deny it")
        self.disk.lack(*["access"] * is_denied)


@pytest.fixture
def full_flushes(monkeypatch):
    """This process imitates a Mac. The list gets the path of each F_FULLFSYNC."""
    if sys.platform != "linux":
        pytest.skip("the imitation of a Mac needs Linux")
    monkeypatch.syspath_prepend(IMITATION)
    from imitation import imitate

    flushed = []
    imitate(
        lambda *target: monkeypatch.setattr(*target, raising=False),
        lambda descriptor: flushed.append(os.readlink(f"/proc/self/fd/{descriptor}")),
    )
    return flushed


@pytest.fixture
def world(request, tmp_path):
    with contextlib.ExitStack() as stack:
        disk = None
        if sys.platform == "linux":
            request.getfixturevalue("full_flushes")
            disk = stack.enter_context(mounted(tmp_path / "disk", as_a_mac=True))
        elif not ignores_case(tmp_path):
            pytest.skip("this disk does not ignore case")
        yield stack.enter_context(contextlib.closing(MacWorld(tmp_path, disk)))
