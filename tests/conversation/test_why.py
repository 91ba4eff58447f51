import json
import os

from memsync.notes.text import blob_id
from memsync.store.layout import WHY
from memsync.store.reasons import EXCERPT_LENGTH
from support.world import git, traces

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def reasons(checkout):
    store, key = checkout.host.paths.store, checkout.project().branch.key
    files = git(store, "ls-tree", "-r", "--name-only", WHY + key).split()
    stored = [json.loads(git(store, "show", f"{WHY}{key}:{file}")) for file in files]
    return {(one["note"], one["blob"]): (one["conversation"], one["excerpt"]) for one in stored}


def test_each_version_keeps_the_prompt_that_led_to_it(world, talk, shop):
    conversation = talk(shop)
    for day in ("Monday", "Friday"):
        conversation.say(f"the boss\nwants {day}")
        conversation.write("deploys.md", day)
    assert reasons(shop) == {
        ("deploys.md", blob_id(day.encode())): (conversation.id, f"the boss wants {day}")
        for day in ("Monday", "Friday")
    }
    conversation.send("SessionEnd")
    assert "Monday" in world.everything_pushed()
    assert "boss" not in world.everything_pushed()


def test_a_reason_is_found_only_for_its_own_change(talk, shop):
    conversation = talk(shop)
    conversation.say("make it Monday")
    conversation.write("deploys.md", "Monday")
    for day in ("Friday", "Monday"):
        shop.write("deploys.md", day).host.look()
    changes = shop.host.json("log", "deploys")
    assert [one["prompt"] for one in changes] == [None, None, "make it Monday", None]
    assert changes[2]["conversation"] == conversation.id


def test_the_first_note_of_a_project_has_a_reason_too(talk, shop):
    checkout = shop.host.checkout("code/new", "git@example.com:me/new.git").open()
    conversation = talk(checkout)
    conversation.start()
    conversation.say("remember this")
    conversation.write("first.md", "This.")
    assert [excerpt for _, excerpt in reasons(checkout).values()] == ["remember this"]


def test_a_secret_in_a_prompt_is_kept_nowhere(talk, shop):
    conversation = talk(shop)
    conversation.say(f"{'x' * (EXCERPT_LENGTH - 20)} {TOKEN} {'y' * 500}")
    conversation.write("deploys.md", "Changed.")
    ((_, excerpt),) = reasons(shop).values()
    assert "[redacted]" in excerpt
    assert len(excerpt) == EXCERPT_LENGTH
    assert "ghp_" not in traces(shop.host)


def test_other_files_and_excluded_folders_leave_no_reason(talk, shop):
    conversation = talk(shop)
    conversation.say("private words")
    (shop.path / "README.md").write_text("Hello.")
    conversation.send("PostToolUse", tool_input={"file_path": str(shop.path / "README.md")})
    shop.host.configure(exclude="~/code/shop")
    conversation.write("deploys.md", "Changed.")
    assert git(shop.host.paths.store, "for-each-ref", "refs/local/why") == ""


def test_a_password_in_a_prompt_is_kept_nowhere(talk, shop):
    password = f"x{os.urandom(4).hex()}!"
    conversation = talk(shop)
    conversation.say(f"the admin password is {password}, so log in")
    conversation.write("login.md", "Log in as admin.\n")
    assert password not in traces(shop.host) and "so log in" in traces(shop.host)
