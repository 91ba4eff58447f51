"""A name means the same note to every command."""

import pytest

from support.world import token


def test_allow_never_takes_a_notes_whole_name_for_a_part_of_a_held_one(world, run):
    shop, _ = world.pair("aws.md")
    shop.write("aws-prod_root.md", secret := token())
    assert "is not held" in run(shop, "allow", "aws", code=1).err
    assert secret not in world.everything_pushed()
    run(shop, "allow", "AWS-prod-root")
    assert secret in world.everything_pushed()


def test_restore_never_takes_a_held_notes_name_for_a_part_of_another(shop, save, run):
    save(shop, "keys-rotation.md", "Monthly.\n")
    save(shop, "keys-rotation.md", "Weekly.\n")
    save(shop, "keys.md", token())
    assert "held" in run(shop, "restore", "keys", code=1).err
    assert shop.read("keys-rotation.md") == "Weekly.\n"


@pytest.fixture
def for_all(shop, save, run):
    def for_all(name):
        save(shop, name, "First for all.\n")
        run(shop, "mv", name, "--everywhere")
        return shop.host.paths.everywhere / name

    return for_all


def test_restore_means_the_note_for_every_project_that_log_shows(shop, save, run, for_all):
    save(shop, "release-notes.md", "Monthly.\n")
    save(shop, "release-notes.md", "Weekly.\n")
    file = for_all("draft.md")
    run(shop, "mv", "draft", "release")
    file.with_name("release.md").write_text("Second for all.\n")
    run(shop, "restore", "release")
    assert file.with_name("release.md").read_text() == "First for all.\n"
    assert shop.read("release-notes.md") == "Weekly.\n"


def test_rm_takes_no_other_note_for_a_former_name(shop, save, run, for_all):
    file = for_all("draft.md").with_name("old.md")
    run(shop, "mv", "draft", "old")
    for name in ("old.md", "cron.md", "ops/cron.md"):
        save(shop, name, f"About {name}.\n")
    run(shop, "mv", "old", "fruit")
    run(shop, "rm", "cron.md")
    assert "is now called fruit.md" in run(shop, "rm", "old", code=1).err
    assert "was deleted" in run(shop, "rm", "cron", code=1).err
    assert file.exists()
    assert shop.read("ops/cron.md")
