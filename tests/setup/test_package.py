"""The package, installed outside the checkout. Its libraries are the test environment's."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

import memsync
from support.world import eventually, git

pytestmark = pytest.mark.ci

ROOT = Path(__file__).parents[2]
SHIPPED = ("cli", "daemon", "launchd", "scripts", "systemd")
# pip reads PIP_NO_BUILD_ISOLATION backwards: 0 turns isolation off.
OFFLINE = {
    "PIP_NO_DEPS": "1",
    "PIP_NO_INDEX": "1",
    "PIP_IGNORE_INSTALLED": "1",
    "PIP_NO_BUILD_ISOLATION": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_CONFIG_FILE": os.devnull,
}


def run(host, *command, code=0):
    done = subprocess.run(
        command,
        env=host.environment | OFFLINE,
        cwd=host.home,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    path = tmp_path / "a clone"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, path)
    return path


@pytest.fixture
def environment(laptop):
    """Where install.sh keeps its virtual environment. It sees the libraries, not the checkout."""
    for name in ("pip", "hatchling"):
        if importlib.util.find_spec(name) is None:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"building the package needs {name} in the test environment")
    path = laptop.home / ".local/lib/memsync"
    venv.create(path, symlinks=True)
    (packages,) = path.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return path


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_records_and_syncs(world, laptop, shop, clone, environment, source):
    pip = [environment / "bin/python", "-m", "pip"]
    if source == "wheel":
        run(laptop, *pip, "wheel", clone)
        run(laptop, *pip, "install", *laptop.home.glob("*.whl"))
    else:
        git(clone, "init", "-q")
        git(clone, "add", ".")
        git(clone, "commit", "-qm", "All")
        run(laptop, *pip, "install", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    run(laptop, environment / "bin/memsync", "init", world.url, "--no-service", "--yes")

    assert "deploy.md" in run(laptop, environment / "bin/memsync", "log")
    other = world.host("workstation", remote=False)
    copy = other.checkout("src/shop", "git@example.com:me/shop.git", clone=shop).open()
    run(other, environment / "bin/memsync", "init", world.url, "--no-service", "--yes")
    assert copy.files() == shop.files()
    assert "All about deploy.md" in world.everything_pushed()
    script = (
        "from memsync.setup import managers as it; print(it.__file__);"
        "it.shipped_unit('systemd', 'memsync.service');"
        "it.shipped_unit('launchd', 'local.memsync.plist')"
    )
    assert run(laptop, pip[0], "-c", script).startswith(str(environment))


def test_the_script_installs_starts_and_upgrades(memsync, world, laptop, shop, clone, environment):
    memsync(laptop, "status")  # from here on, the fixture stops whatever service is left
    laptop.environment["PYTHON"] = sys.executable
    assert "not on your PATH" in run(laptop, clone / "scripts/install.sh", world.url, "--yes")
    log = laptop.paths.state / "service.log"
    eventually(lambda: log.exists() and "Started" in log.read_text())

    app = clone / "cli/memsync_cli/app.py"
    app.write_text(app.read_text().replace("History and sync", "Upgraded history and sync"))
    run(laptop, clone / "scripts/install.sh")

    assert "Upgraded" in run(laptop, laptop.home / ".local/bin/memsync", "--help")
    eventually(lambda: log.read_text().count("Started") > 1)  # it may restart in the same process
    shop.write("new.md", "After the upgrade.\n")
    eventually(lambda: "After the upgrade." in world.everything_pushed())


def test_an_upgrade_leaves_off_what_was_turned_off(memsync, laptop, shop, clone, environment):
    memsync(laptop, "init", "--no-service")
    memsync(laptop, "hooks", "uninstall")
    laptop.environment["PYTHON"] = sys.executable
    said = run(laptop, clone / "scripts/install.sh")
    assert "memsync hooks install" in said and "memsync service install" in said
    assert not (laptop.paths.data / "launch.sh").exists() and not laptop.paths.service_lock.exists()


@pytest.mark.parametrize(
    ("python", "fix"),
    [
        ("exit 1", "Python 3.11 or newer"),
        (f'case "$*" in *pip*) exit 1;; esac; exec "{sys.executable}" "$@"', "sudo apt install"),
    ],
    ids=["old", "without pip"],
)
def test_the_script_says_what_a_python_lacks(laptop, tmp_path, python, fix):
    (tmp_path / "python").write_text(f"#!/bin/sh\n{python}\n")
    (tmp_path / "python").chmod(0o755)
    for tool in ("git", "grep", "dirname"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    laptop.environment |= {"PYTHON": str(tmp_path / "python"), "PATH": str(tmp_path)}
    assert fix in run(laptop, ROOT / "scripts/install.sh", code=1)
    assert not (laptop.home / ".local").exists()


def test_the_library_knows_the_version_of_its_package():
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert memsync.__version__ == package["project"]["version"]
