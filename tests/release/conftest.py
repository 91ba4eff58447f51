import fcntl
import os

import pytest

from support.release import COMMITS, Installation, is_in_history


def installed(version, tmp_path_factory):
    """Once in a run, by whichever worker asks first."""
    if not is_in_history(version):
        pytest.skip(f"this clone lacks commit {COMMITS[version]}, which is release {version}")
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    installation, done = Installation(shared / version), shared / f"{version}.installed"
    with open(shared / f"{version}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            installation.install_release(version)
            done.touch()
    return installation


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return installed("0.1.0", tmp_path_factory)


@pytest.fixture(scope="session")
def release_0_2(tmp_path_factory):
    return installed("0.2.0", tmp_path_factory)
