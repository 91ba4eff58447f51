"""A disk that ignores case and Unicode normalisation."""

import shutil
import unicodedata

import pytest

from memsync.clients.folders import slug_of
from support.world import INDEX, Checkout, index_of

pytestmark = pytest.mark.ci

ORIGIN = "git@example.com:me/shop.git"
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Müller") for form in ("NFC", "NFD"))


@pytest.mark.parametrize("first", ["data-tool", "Data_Tool"])
def test_checkouts_whose_slugs_differ_only_in_case_share_a_folder_and_no_history(world, first):
    mac, [second] = world.host("mac"), {"data-tool", "Data_Tool"} - {first}
    one = mac.checkout(f"code/{first}", "git@example.com:me/tool.git").open()
    one.write("own.md", "The first one's.\n").host.sync()
    other = mac.checkout(f"code/{second}", "git@example.com:acme/tool.git").open()
    other.write("acme.md", "CUSTOMER plans.\n")
    mac.run("where", cwd=other.path)
    mac.sync()
    assert "CUSTOMER" not in world.everything_pushed()
    [shared] = mac.attention("shared_slug")
    assert first in shared.message and second in shared.message
    assert "CUSTOMER" in one.history() and one.notes() == {"own.md", "acme.md"}


def test_a_folder_that_is_made_again_in_another_case_changes_hands(world):
    mac = world.host("mac")
    old = mac.checkout("code/data-tool", "git@example.com:me/tool.git").open().fill("own.md")
    mac.sync()
    project = old.project().branch
    shutil.rmtree(old.path), shutil.rmtree(old.folder.parent)
    new = mac.checkout("code/Data_Tool", "git@example.com:acme/tool.git").open().fill("acme.md")
    mac.sync()
    assert new.notes() == {"acme.md"} and new.project().branch != project
    with mac.machine().locked() as tx:
        assert "acme.md" not in tx.notes(project) and list(tx.registry.folders) == [new.folder]


def test_a_checkout_that_is_renamed_only_in_case_keeps_its_one_folder(world):
    shop, copy = world.pair("a.md")
    renamed = shop.move("code/between").move("code/SHOP").open()
    world.sync(renamed.write("b.md", "After the rename.\n"), copy)
    assert copy.notes() == {"a.md", "b.md"} and not shop.host.attention()
    [project] = shop.host.json("projects")
    assert "code/SHOP" in str(project) and "code/shop" not in str(project)


def test_any_spelling_of_a_path_names_the_same_checkout_and_folder(world):
    shop, _ = world.pair("a.md")
    host, typed = shop.host, shop.host.home / "CODE" / "Shop"
    assert host.json("where", typed) == host.json("where", shop.path)
    host.run("untrack", shop.folder.with_name("MEMORY"))
    shop.write("b.md", "UNTRACKED.\n").host.sync()
    assert "UNTRACKED" not in world.everything_pushed()


def test_an_untracked_folder_stays_so_when_its_spelling_changes(world):
    shop, _ = world.pair("a.md")
    shop.host.run("untrack", shop.folder)
    slug = shop.folder.parent
    slug.rename(slug.with_name("between")).rename(slug.with_name(slug.name.upper()))
    shop.write("b.md", "UNTRACKED.\n").host.sync()
    assert "UNTRACKED" not in world.everything_pushed()


@pytest.mark.parametrize("machine", ["host", "linux"])
def test_a_decomposed_checkout_is_found_by_the_slug_of_its_composed_path(world, machine):
    shop, _ = world.pair("a.md")
    host = getattr(world, machine)("third")
    clone = host.checkout(f"code/{DECOMPOSED}/shop", ORIGIN, clone=shop)
    assert slug_of(clone.path) != slug_of(host.home / "code" / COMPOSED / "shop")
    used = Checkout(host, host.home / "code" / COMPOSED / "shop").open()
    host.sync()
    assert used.notes() == {"a.md"} and not clone.folder.exists()
    assert host.json("where", cwd=clone.path)["folder"] == str(used.folder)


@pytest.fixture
def pair(world):
    """The checkout on Linux, and the one on the Mac."""
    linux = world.linux("linux").checkout("shop", ORIGIN).fill("first.md")
    mac = world.host("mac").checkout("shop", ORIGIN, clone=linux).open()
    world.sync(linux, mac)
    return linux, mac


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    "names",
    [
        ("deploy.md", "Deploy.md"),
        ("topic/a.md", "Topic/b.md"),
        ("topic/deep/a.md", "Topic/Deep/A.md"),
        ("topic", "Topic/a.md"),
        ("Topic/a.md", "topic"),
        (f"{COMPOSED}.md", f"{DECOMPOSED}.md"),
        ("other.md", "memory.md"),
    ],
)
def test_names_that_linux_has_side_by_side_all_arrive(world, pair, names, at_once):
    linux, mac = pair
    linux.write(names[0], "One.\n")
    if not at_once:
        world.sync(linux, mac)
    world.sync(linux.write(names[1], "The other.\n").write(INDEX, index_of(*names)), mac)
    files = mac.files()
    assert files == linux.files() and len(files) == 4 and not mac.host.attention()
    linked = [line.split("](")[1].split(")")[0] for line in mac.read(INDEX).splitlines()]
    assert [files[name] for name in linked] == [b"One.\n", b"The other.\n"]
    commits = mac.host.commits()
    world.sync(mac, linux)
    assert mac.host.commits() == commits


@pytest.mark.parametrize("names", [("a.md", "A.md"), ("topic/a.md", "Topic/a.md")])
def test_a_rename_that_changes_only_case_arrives_as_it_is(world, pair, names):
    linux, mac = pair
    world.sync(linux.write(names[0], "One.\n"), mac)
    (mac.folder / names[0]).with_name(".DS_Store").touch()
    linux.write(names[1], "One.\n").delete(names[0])
    world.sync(linux, mac)
    world.sync(mac, linux)
    assert mac.notes() == linux.notes() == {"first.md", names[1]}


def test_a_note_arrives_beside_a_held_one_that_has_its_name_in_another_case(world, pair):
    linux, mac = pair
    secret = "Use ghp_" + "a1B2c3D4e5F6" * 3 + "\n"
    mac.write("deploy.md", secret).host.sync()
    world.sync(linux.write("Deploy.md", "On Tuesdays.\n"), mac)
    assert mac.read("deploy.md") == secret and b"On Tuesdays.\n" in mac.files().values()
    assert [item.kind for item in mac.host.attention()] == ["secret"]
