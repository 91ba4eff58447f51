"""What another sync tool leaves in a folder is kept, explained, and not shown to the model."""

import pytest

from memsync.api import tools
from memsync.notes.names import copied_from
from memsync.session import Session
from support.release import send_to_hook
from support.world import INDEX, MEMSYNC

pytestmark = pytest.mark.usefixtures("with_cues")

SYNCTHING = "deploy.sync-conflict-20261201-101500-ABCDEFG.md"
DROPBOX = "MEMORY (laptop's conflicted copy 2026-12-01).md"
NOTE = "---\nname: deploy\ndescription: kubernetes rollout calendar\n---\n\nRollouts are on {}.\n"


@pytest.mark.parametrize(
    "name",
    [
        SYNCTHING,
        "deploy (conflicted copy 2026-12-01 101500).md",
        "deploy (Zoë's conflicted copy 2026-12-01).md",
        "deploy (Case Conflict).md",
        "deploy_conflict-20261201-101500.md",
        "deploy.md.orig",
        "deploy_REMOTE_4711.md",
    ],
)
def test_a_conflict_copy_is_known_by_its_name(name):
    assert copied_from(name) == "deploy.md"


@pytest.mark.parametrize("name", ["merge-conflicts.md", "deploy 2.md", "deploy_local_8080.md"])
def test_a_note_that_only_sounds_like_one_is_a_note(name):
    assert copied_from(name) is None


@pytest.fixture
def pair(world):
    shop, copy = world.pair()
    shop.write("deploy.md", NOTE.format("Thursday")).write(SYNCTHING, NOTE.format("Friday"))
    shop.write(INDEX, "- [Deploy](deploy.md) — when\n").write(DROPBOX, "- [Old](old.md) — gone\n")
    world.sync(shop, copy)
    return shop, copy


def test_it_is_synced_and_review_says_only_what_it_is(pair):
    shop, copy = pair
    assert copy.files() == shop.files()
    found = copy.host.json("review", cwd=copy.path)
    assert {(one["kind"], one["note"]) for one in found} == {
        ("conflict_copy", SYNCTHING),
        ("conflict_copy", DROPBOX),
    }
    assert "Only the copy says “Rollouts are on Friday.”" in str(found)


def test_the_model_gets_one_answer(pair):
    shop, _ = pair
    prompt = "what is in the kubernetes rollout calendar?"
    recalled = str(send_to_hook([*MEMSYNC, "hook"], shop, "UserPromptSubmit", prompt=prompt))
    assert "Thursday" in recalled and "Friday" not in recalled
    found = tools.search(Session(shop.host.environment, directory=shop.path), "rollouts")
    assert "> deploy.md" in found and SYNCTHING not in found


@pytest.mark.ci
def test_the_command_for_a_copy_whose_note_is_gone_makes_it_the_note(world, pair):
    shop, _ = pair
    (shop.folder / "deploy.md").unlink()
    assert f"memsync mv {SYNCTHING} deploy.md" in shop.host.run("review", cwd=shop.path).text
    shop.host.run("mv", SYNCTHING, "deploy.md", cwd=shop.path)
    assert "Friday" in shop.read("deploy.md")
