"""A story that test_managers.py runs beside a real ``systemd --user``, and only there."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from memsync.config.installation import is_running
from memsync.setup import systemd
from memsync.setup.managers import Launch, shipped_unit
from memsync.system import lock
from support.world import World, eventually

AWKWARD = 'it\'s "$HOME" ${x} %h \\ é'
# Like a git host, it lets in only a caller that has the agent, or names the key.
SSH = """#!/bin/sh
if [ -z "$SSH_AUTH_SOCK" ] && [ "$1" != --with-key ]; then
    echo 'git@localhost: Permission denied (publickey).' >&2
    exit 255
fi
for last; do :; done
case $last in git-*-pack*) exec sh -c "$last" ;; *) exit 1 ;; esac
"""


def systemctl(*arguments):
    return subprocess.check_output(["systemctl", "--user", *arguments], text=True).strip()


def main_pid():
    return int(systemctl("show", "--value", "-p", "MainPID", "memsync.service"))


def verify(unit):
    done = subprocess.run(["systemd-analyze", "--user", "verify", unit], capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b""), done


def records(world, shop, text):
    shop.write("news.md", f"{text}\n")
    eventually(lambda: text in world.everything_pushed())


def set_up(world, host, shop):
    ssh = world.directory / "stand-in"
    ssh.write_text(SSH)
    ssh.chmod(0o755)
    url = f"git@localhost:{world.remote}"
    refused = host.run("init", url, "--ssh-command", ssh, "--yes", check=False)
    assert refused.returncode == 1, refused.text
    assert "but the service cannot" in refused.text, refused.text
    assert "deploy key" in refused.text
    done = host.run("init", "--ssh-command", f"{ssh} --with-key")
    assert "runs under systemd" in done.text, done.text
    assert "The service can reach the remote" in done.text
    assert "Running under systemd" in host.run("doctor").text
    host.run("init", world.url, "--yes", "--no-service")  # a path has no limit on pushes


def survive(world, host, shop, unit):
    records(world, shop, "Under systemd.")
    killed = main_pid()
    os.kill(killed, signal.SIGKILL)
    records(world, shop, "After a kill.")

    quick = unit.with_name(f"{unit.name}.d") / "quick.conf"
    quick.parent.mkdir()
    quick.write_text("[Service]\nWatchdogSec=4\n")
    systemctl("daemon-reload")
    host.run("service", "restart")
    stuck = main_pid()
    with lock.hold(host.paths.store_lock):
        shop.write("stuck.md", "The loop waits for the lock.\n")
        eventually(lambda: main_pid() != stuck, 60)
    records(world, shop, "After a hang.")
    shutil.rmtree(quick.parent)


def awkward_paths_arrive(world, units):
    program = world.directory / AWKWARD
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$0" "$1" "$VALUE" > "$HOME/arrived"\n')
    program.chmod(0o755)
    text = systemd.unit_text(Launch((str(program), AWKWARD), {"VALUE": AWKWARD}))
    (units / "awkward.service").write_text(text.replace("Type=notify", "Type=oneshot"))
    systemctl("daemon-reload")
    systemctl("start", "awkward.service")
    assert (Path.home() / "arrived").read_text().splitlines() == [str(program), AWKWARD, AWKWARD]


def shipped_unit_works_by_hand(unit):
    program = Path.home() / ".local/bin/memsync"
    program.parent.mkdir(parents=True)
    program.symlink_to(Path(sys.executable).with_name("memsync"))
    unit.write_bytes(shipped_unit("systemd", "memsync.service"))
    verify(unit)
    systemctl("enable", "--now", unit.name)
    systemctl("disable", "--now", unit.name)
    assert systemctl("show", "--value", "-p", "Result", unit.name) == "success"


def main():
    assert os.path.exists("/run/manager.log"), "run this through tests/support/user-systemd.sh"
    systemctl("show-environment")
    print("inside", flush=True)
    world = World(Path.home().parent)
    host = world.host(Path.home().name, remote=False)
    host.environment |= {
        "XDG_RUNTIME_DIR": os.environ["XDG_RUNTIME_DIR"],
        "XDG_CONFIG_HOME": str(host.home / "not the manager's"),
        "XDG_DATA_HOME": str(host.home / "data %h"),
        "CLAUDE_CONFIG_DIR": str(host.home / "client $x"),
        "SSH_AUTH_SOCK": str(host.home / "agent"),
    }
    shop = host.checkout("code/shop").open().fill("deploy.md")
    unit = host.home / ".config/systemd/user/memsync.service"

    set_up(world, host, shop)
    verify(unit)
    survive(world, host, shop, unit)
    systemctl("disable", unit.name)
    assert "not enabled" in host.run("doctor", check=False).text

    host.run("service", "install")
    host.run("uninstall")
    assert not is_running(host.paths)
    assert not list(unit.parent.rglob("memsync*"))
    assert shop.notes() == {"deploy.md", "news.md", "stuck.md"}

    awkward_paths_arrive(world, unit.parent)
    shipped_unit_works_by_hand(unit)


if __name__ == "__main__":
    main()
