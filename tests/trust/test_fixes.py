"""Each trouble is made, what is printed for it is done, and the trouble is gone.

Those of a host are in ``tests/hosts``, and what a pass overrules is in ``test_overruling.py``.
"""

import json
import os
import shutil
import time

import pytest

from memsync import health
from memsync.config.installation import note_installed
from support.fixing import follow_fix, in_a_shell, needs
from support.git_http import git_http
from support.world import INDEX, Checkout, eventually, git, index_of, token

pytestmark = pytest.mark.ci

ORIGIN = "git@example.com:me/shop.git"


@pytest.fixture
def shop(world):
    laptop = world.host("laptop")
    checkout = laptop.checkout("code/shop", ORIGIN).open().fill("a.md")
    laptop.sync()
    yield checkout
    laptop.run("service", "stop", check=False)


def damage_the_store(shop):
    shutil.rmtree(shop.host.paths.store / "objects")


def stop_the_service(shop):
    note_installed(shop.host.paths, "background")


def lose_the_remote(shop):
    shutil.rmtree(shop.host.world.remote)
    shop.host.sync(may_fail=True)


def stay_offline_for_days(shop):
    paths = shop.host.paths
    state = health.RemoteState(shop.host.world.url, last_sync=time.time() - 3 * 86_400)
    health.write_remote_state(paths, state, news=True)


def start_a_project(shop):
    shop.host.checkout("code/blog").fill("b.md")


def write_a_secret(shop):
    shop.write("b.md", f"Use {token()}\n")


def disagree(shop):
    copy = shop.host.world.host("workstation").checkout("shop", ORIGIN, clone=shop).open()
    shop.host.world.sync(shop.write("a.md", "Deploys go out on Monday.\n"), copy)
    shop.write("a.md", "Deploys go out on Tuesday.\n")
    shop.host.world.sync(copy.write("a.md", "Deploys go out on Friday.\n"), shop)


def share_a_folder(shop):
    for name in ("api-proxy", "api/proxy"):
        shop.host.checkout(name).open().write("b.md", "Whose?\n")
    shop.host.sync()


def replace_the_checkout(shop):
    shutil.rmtree(shop.path)
    shop.host.checkout("code/shop", "git@example.com:me/other.git").write("b.md", "New.\n")
    shop.host.sync()


def leave_an_orphan(shop):
    Checkout(shop.host, shop.host.home / "old/shop").write("a.md", shop.read("a.md"))
    shop.host.sync()


def hide_an_origin(shop):
    shop.host.set_patterns(local_only=["example.com/acme"])
    Checkout(shop.host, shop.host.home / "gone").fill("b.md").host.sync()


@pytest.mark.parametrize(
    ("kind", "trouble"),
    [
        ("failed", damage_the_store),
        ("service", stop_the_service),
        ("remote", lose_the_remote),
        ("not_synced", stay_offline_for_days),
        ("not_recorded", start_a_project),
        ("secret", write_a_secret),
        ("disagreement", disagree),
        ("shared_slug", share_a_folder),
        ("other_notes", replace_the_checkout),
        ("link", leave_an_orphan),
        ("home", hide_an_origin),
    ],
)
def test_the_command_that_status_prints_ends_the_trouble(shop, kind, trouble):
    trouble(shop)
    follow_fix(shop.host, kind)


def test_a_machine_that_is_not_set_up_is_told_how(world):
    laptop = world.host("laptop", remote=False)
    try:
        follow_fix(laptop, "setup")
    finally:
        laptop.run("service", "stop", check=False)


def too_large(shop):
    shop.write("big.md", "x" * (6 << 20))
    return lambda: shop.delete("big.md")


def long_index(shop):
    shop.write(INDEX, index_of(*(f"{number}.md" for number in range(210))))
    return lambda: shop.write(INDEX, index_of("a.md"))


def rebuilt_store(shop):
    damage_the_store(shop)
    shop.host.sync()
    return lambda: shutil.rmtree(next(shop.host.paths.data.glob("damaged-*")))


def symlink_on_the_remote(shop):
    world, branch = shop.host.world, shop.project().branch.name
    clone = world.directory / "clone"
    git(world.directory, "clone", "-q", "-b", branch, world.remote, clone)

    def push():
        git(clone, "add", "-A")
        git(clone, "commit", "-qm", "By hand")
        git(clone, "push", "-q")
        shop.host.sync()

    (clone / "memory/link.md").symlink_to("a.md")
    push()
    return lambda: (clone / "memory/link.md").unlink() or push()


@pytest.mark.parametrize(
    ("kind", "trouble", "advice"),
    [
        ("skipped", too_large, "move it out"),
        ("index_too_long", long_index, "Shorten it"),
        ("store", rebuilt_store, "Delete it"),
        ("unsafe", symlink_on_the_remote, "Remove them"),
    ],
)
def test_where_no_command_helps_status_says_what_does(shop, kind, trouble, advice):
    do_as_advised = trouble(shop)
    (need,) = needs(shop.host, kind)
    assert advice in need["message"] and (need["fix"] is None) == (kind != "skipped")
    do_as_advised()
    assert needs(shop.host, kind) == []


def failures(host):
    report = json.loads(host.run("doctor", "--json", check=False).stdout)
    return {check["check"]: check for check in report["checks"] if check["state"] == "failed"}


def open_the_store(shop):
    for directory in (shop.host.paths.data, shop.host.paths.store):
        directory.chmod(0o755)


def damage_the_registry(shop):
    shop.host.paths.registry.write_text("{")


def remove_the_hooks(shop):
    shop.host.run("hooks", "install")
    (shop.host.paths.client / "settings.json").write_text("{}")


def mistype_a_setting(shop):
    shop.host.paths.settings.write_text(shop.host.paths.settings.read_text() + "exlude: [a]\n")
    shop.host.environment["EDITOR"] = "sed -i.old /exlude/d"


def turn_memory_off(shop):
    (shop.host.paths.client / "settings.json").write_text('{"autoMemoryEnabled": false}')
    shop.host.environment["EDITOR"] = "sed -i.old s/false/true/"


@pytest.mark.parametrize(
    ("check", "trouble"),
    [
        ("store", damage_the_store),
        ("store", open_the_store),
        ("store", damage_the_registry),
        ("remote", lose_the_remote),
        ("remote", stay_offline_for_days),
        ("service", stop_the_service),
        ("hooks", remove_the_hooks),
        ("settings", mistype_a_setting),
        ("memory", turn_memory_off),
    ],
)
def test_the_command_that_doctor_prints_ends_the_failure(shop, check, trouble):
    trouble(shop)
    in_a_shell(shop.host, failures(shop.host)[check]["fix"])
    assert failures(shop.host) == {}


def test_the_advice_for_a_public_remote_ends_the_failure(world, shop):
    with git_http(world.directory) as server:
        shop.host.configure(remote=server.url(world.remote))
        fix = failures(shop.host)["remote"]["fix"]
        in_a_shell(shop.host, fix.replace("EMPTY_REMOTE", str(world.directory / "new.git")))
    eventually(lambda: failures(shop.host) == {})


def test_doctor_fails_while_a_note_is_not_recorded(shop):
    os.mkfifo(shop.folder / "pipe.md")
    shop.host.sync()
    assert [(name, found["fix"]) for name, found in failures(shop.host).items()] == [
        ("folders", None)
    ]
    shop.delete("pipe.md")
    shop.host.sync()
    assert failures(shop.host) == {}
