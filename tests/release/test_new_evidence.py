"""What this version sees in a checkout or a folder, and release 0.1.0 did not."""

import pytest

from support.release import OldHost
from support.world import Checkout, git

pytestmark = pytest.mark.ci

ORIGIN = "git@example.com:me/shop.git"


@pytest.mark.parametrize("kind", ["vendor", "jj"])
def test_an_upgrade_joins_no_two_projects_by_a_remote_and_suggests_it(world, release, kind):
    shop = OldHost(world, "laptop", release).checkout("code/shop", ORIGIN).open().fill("a.md")
    old = OldHost(world, "workstation", release).checkout("src/webshop", clone=shop).open()
    git(old.path, "remote", "add", "vendor" if kind == "vendor" else "origin", ORIGIN)
    if kind == "jj":
        (old.path / ".jj/repo/store").mkdir(parents=True)
        (old.path / ".git").rename(old.path / ".jj/repo/store/git")
    world.sync(shop, old.fill("b.md"))
    copy = Checkout(old.host.upgraded(), old.path)
    copy.host.sync()
    shop = Checkout(shop.host.upgraded(), shop.path)
    world.sync(shop, copy.commit() if kind == "vendor" else copy)
    assert (shop.notes(), copy.notes()) == ({"a.md"}, {"b.md"})
    [hint] = copy.host.attention("link")
    copy.host.run(*hint.fix.split()[1:], "--yes")
    world.sync(copy, shop)
    assert shop.notes() == copy.notes() == {"a.md", "b.md"}


def test_what_the_release_recorded_of_other_tools_files_is_not_lost(world, release):
    left = {"Thumbs.db": b"\0thumbs", "a.sync-conflict-20261201-101500-ABCDEFG.md": b"Rival.\n"}
    old = OldHost(world, "workstation", release).checkout("src/shop", ORIGIN).open().fill("a.md")
    before = OldHost(world, "laptop", release).checkout("code/shop", ORIGIN, clone=old).open()
    for name, content in left.items():
        old.write(name, content)
    world.sync(old, before)
    new = Checkout(before.host.upgraded(), before.path)
    fresh = world.host("third").checkout("shop", ORIGIN, clone=old).open()
    old = Checkout(old.host.upgraded(), old.path)
    world.sync(new.write("b.md", "More.\n"), fresh, old)
    assert left.items() <= old.files().items() and new.files() == old.files()
    assert fresh.notes() == old.notes() - {"Thumbs.db"}
    for checkout in (new, fresh):
        checkout.host.run("status", "--check")
        assert checkout.host.run("show", "Thumbs.db", cwd=checkout.path).stdout == b"\0thumbs"
