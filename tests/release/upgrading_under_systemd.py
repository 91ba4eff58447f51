"""A story that test_upgrading_in_place.py runs beside a real ``systemd --user``, and only there.

Two machines that share an encrypted remote are upgraded one a day after the other, as the install
script does it. A manager serves one HOME, so the other machine's service runs in the background.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from memsync.clients.agents import AGENTS
from memsync.remote import keys
from support.release import Installation, OldHost
from support.remotes import SHOP
from support.world import World, eventually, token


def main_pid():
    ask = ["systemctl", "--user", "show", "--value", "-p", "MainPID", "memsync.service"]
    return int(subprocess.check_output(ask))


def upgrade(shop, installations):
    installations[shop.host.name].upgrade()
    shop.host.run("init")  # which fails if it has anything to ask
    eventually(lambda: json.loads(shop.host.paths.registry.read_text())["format"] == 3)


def main(version, is_first):
    assert os.path.exists("/run/manager.log"), "run this through tests/support/user-systemd.sh"
    subprocess.run(["systemctl", "--user", "show-environment"], check=True, capture_output=True)
    print("inside", flush=True)
    world = World(Path.home().parent)
    world.key, names = keys.generate(), (Path.home().name, "other")
    installed = {n: Installation(world.directory / f"{n}.venv") for n in names}
    managed, other = (OldHost(world, n, installed[n].install_release(version)) for n in names)
    for one in installed.values():
        one.set_clock_back(25 * 3600)
    managed.environment["XDG_RUNTIME_DIR"] = os.environ["XDG_RUNTIME_DIR"]
    managed.configure(local_only=["~/code/diary"])
    managed.checkout("code/diary").open().write("monday.md", "A private walrus.\n")
    shop, secret = managed.checkout("code/shop", SHOP).open().fill("deploy.md"), token()
    shop.write("held.md", f"Use {secret}\n")
    copy = other.checkout("src/shop", SHOP, clone=shop).open()
    assert "systemd" in managed.run("init", "--yes").text
    other.run("init", "--yes")
    other.run("hooks", "uninstall")
    eventually(lambda: copy.read("deploy.md"))
    before, old_service = shop.files(), main_pid()

    first, late = (shop, copy) if is_first else (copy, shop)
    upgrade(first, installed)
    first.write("first.md", "Written after the first upgrade.\n").host.run("sync")
    late.write("late.md", "Written before the second.\n")
    assert "pgrade" in late.host.run("sync", check=False).text

    for shop_there in (first, late):  # the next day
        installed[shop_there.host.name].set_clock_back(0)
        shop_there.host.run("service", "restart")
    late.write("later.md", "Written a day later, still with the release.\n")
    assert "pgrade" in late.host.run("sync", check=False).text
    upgrade(late, installed)
    eventually(
        lambda: late.read("first.md") and first.read("late.md") and first.read("later.md"), 60
    )

    assert main_pid() not in (0, old_service)
    assert before.items() <= shop.files().items() and shop.notes() - copy.notes() == {"held.md"}
    assert managed.json("log", "deploy", cwd=shop.path)[-1]["action"] == "added"
    pushed = world.readable()
    assert "after the first upgrade" in pushed.lower()
    assert "walrus" not in pushed and secret.lower() not in pushed.lower()
    settings = [host.paths.client / "settings.json" for host in (managed, other)]
    hooks = json.loads(settings[0].read_text())["hooks"]
    assert hooks.keys() >= AGENTS["claude"].hooks.keys() >= {"PostCompact"}
    assert not settings[1].exists() or "memsync" not in settings[1].read_text()
    other.run("service", "stop")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "first")
