"""``forget`` names all that is left, and nothing that is not."""

import pytest

from memsync.history import reached
from memsync.notes.names import MAX_BYTES
from memsync.sync import rewriting
from support.remotes import Repository
from support.world import traces


def forget(checkout, *options):
    return checkout.host.run("forget", checkout.path.name, *options, "--yes", check=False)


def test_notes_that_are_too_large_to_be_removed_are_named(world):
    shop, _ = world.pair("grown.md", "a.md")
    for name in ("grown.md", "large.md"):
        shop.write(name, b"x" * (MAX_BYTES + 1))
    said = forget(shop).text
    assert "Erased on this machine." not in said and "/a.md" not in said
    assert "/grown.md" in said and "/large.md" in said


@pytest.mark.parametrize("options", [[], ["--note", "a"]])
def test_an_editors_copies_are_named(world, options):
    shop, _ = world.pair("a.md")
    copies = ["a.md~", ".a.md.swp", "#a.md#"]
    for name in [*copies, "data.md~"]:
        shop.write(name, shop.read("a.md"))
    said = forget(shop, *options).text
    assert all(f"/{name}" in said for name in copies) and "data.md" not in said


@pytest.mark.parametrize("options", [[], ["--note", "a"], ["--keep-notes"]])
def test_only_a_remote_that_may_have_it_is_said_to(world, options):
    shop, _ = world.pair("a.md")
    acme = Repository(world, "acme")
    shop.host.run("remote", "add", "acme", acme.url, "--for", "example.com/acme", "--yes")
    with world.outage(acme.path):
        done = forget(shop, *options)
    assert done.returncode == 0 and "Erased on the remote" in done.text


def test_it_fails_if_the_project_that_a_note_came_from_is_not_rewritten(world, monkeypatch):
    shop, _ = world.pair("a.md", "b.md")
    blog = shop.host.checkout("code/blog", "git@example.com:me/blog.git").fill("post.md")
    shop.host.sync()
    shop.host.run("mv", "a", "--to", "blog", "--yes", cwd=shop.path)
    stuck, apply_entries = shop.project().branch, rewriting.apply_entries

    def fail_in_one(tx, branch, wanted):
        if branch == stuck:
            raise OSError("No space left on device")
        apply_entries(tx, branch, wanted)

    monkeypatch.setattr(rewriting, "apply_entries", fail_in_one)
    done = forget(blog, "--note", "a")
    assert done.returncode == 1 and "shop could not be rewritten" in done.text


def test_the_other_notes_keep_their_uses(world):
    shop, _ = world.pair("walrus.md", "b.md")
    key, paths = shop.project().branch.key, shop.host.paths
    reached.add(paths, [(key, "walrus.md"), (key, "b.md")], reached.Use("c", reached.OPENED, 1.0))
    forget(shop, "--note", "walrus")
    assert reached.times(paths) == {(key, "b.md"): 1.0}
    assert reached.counts(paths) == {(key, "b.md", reached.OPENED): 1}
    assert "walrus" not in traces(shop.host)
