"""systemd for real, in namespaces of its own; launchd against a stand-in for launchctl."""

import os
import plistlib
import sys
from pathlib import Path

import pytest

from memsync.config.paths import find_paths
from memsync.setup import launchd, systemd
from memsync.setup.managers import launch_for, shipped_unit
from support.systemd import run_under_systemd

pytestmark = pytest.mark.ci

# From launchd.plist(5).
DOCUMENTED = {
    "Label": str,
    "ProgramArguments": list,
    "EnvironmentVariables": dict,
    "RunAtLoad": bool,
    "KeepAlive": dict,
    "ExitTimeOut": int,
    "ProcessType": str,
    "Umask": int,
}
LAUNCHCTL = """#!/bin/sh
echo "$@" >> "$HOME/calls"
case $1 in
print) test -e "$HOME/loaded" ;;
bootstrap) test ! -e "$HOME/loaded" && test -f "$3" && touch "$HOME/loaded" ;;
bootout) rm "$HOME/loaded" ;;
esac
"""


def test_under_systemd_it_records_survives_a_kill_and_a_hang_and_leaves(tmp_path):
    run_under_systemd(tmp_path / "my 100% home", Path(__file__).with_name("under_systemd.py"))


def test_no_manager_is_asked_in_a_throw_away_home(home, tmp_path):
    (tmp_path / "systemd").mkdir()
    (tmp_path / "systemd" / "private").touch()
    (tmp_path / "systemctl").write_text("#!/bin/sh\necho HOME=/home/somebody\n")
    (tmp_path / "systemctl").chmod(0o755)
    environment = {"HOME": str(home), "PATH": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    assert systemd.find_systemd(find_paths(environment), environment) is None
    assert systemd.find_systemd(find_paths(os.environ), os.environ) is None
    assert launchd.find_launchd(find_paths(os.environ), os.environ) is None


def test_the_service_gets_the_directories_and_git_but_no_agent(home, tmp_path):
    (tmp_path / "git").touch(0o755)
    shell = {"HOME": str(home), "PATH": f"/nowhere:{tmp_path}", "SSH_AUTH_SOCK": "/tmp/agent"}
    shell |= {"XDG_DATA_HOME": "/data", "CLAUDE_CONFIG_DIR": "/client", "API_TOKEN": "x"}
    launch = launch_for(find_paths(shell, "work"), sys.executable, shell)
    assert launch.environment.keys() == {"PATH", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR"}
    assert launch.environment["PATH"].startswith(f"{tmp_path}:")
    assert launch.run[-4:] == ["--profile", "work", "run", "--managed"]


def test_the_agent_has_only_documented_keys(home):
    shell = {"HOME": str(home), "CLAUDE_CONFIG_DIR": "/a <b> & 100%"}
    launch = launch_for(find_paths(shell), "/my python/python", shell)
    written = plistlib.loads(launchd.agent_plist(launch, "local.memsync"))
    shipped = plistlib.loads(shipped_unit("launchd", "local.memsync.plist"))
    for agent in (written, shipped):
        assert {key: type(value) for key, value in agent.items()} == DOCUMENTED
        assert (agent["KeepAlive"], agent["Umask"]) == ({"SuccessfulExit": False}, 0o077)
    assert written["ProgramArguments"][0] == "/my python/python"
    assert written["EnvironmentVariables"]["CLAUDE_CONFIG_DIR"] == "/a <b> & 100%"


def test_launchd_is_driven_with_the_documented_commands(home, tmp_path):
    (tmp_path / "launchctl").write_text(LAUNCHCTL)
    (tmp_path / "launchctl").chmod(0o755)
    shell = {"HOME": str(home), "PATH": f"{tmp_path}:{os.defpath}"}
    paths = find_paths(shell, "work")
    launch = launch_for(paths, sys.executable, shell)
    manager = launchd.Launchd(launchd.agent_file(paths), shell)

    manager.install(launch)
    manager.start(launch)
    manager.start(launch)
    assert manager.fault(launch) is None
    assert "another installation" in manager.fault(launch_for(paths, "/other/python", shell))
    manager.stop()
    manager.uninstall()

    domain, file = (
        f"gui/{os.getuid()}",
        paths.home / "Library/LaunchAgents/local.memsync.work.plist",
    )
    target = f"{domain}/local.memsync.work"
    assert [c for c in (home / "calls").read_text().splitlines() if not c.startswith("print")] == [
        *(f"enable {target}", f"bootstrap {domain} {file}"),
        *(f"enable {target}", f"kickstart {target}", f"bootout {target}"),
    ]
    assert not file.exists()
