import json
import shutil

import pytest

from memsync.clients.events import ROOM
from memsync.conversation import handlers
from memsync.conversation.briefing import ADVICE
from memsync.conversation.quoting import quoted
from memsync.system import lock
from support.world import INDEX, index_of

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_with_nothing_new_there_is_only_the_line_on_expiry(talk, shop):
    conversation = talk(shop)
    assert conversation.start() == ADVICE
    assert conversation.for_user is None


def test_only_the_entries_that_have_just_arrived_are_handed_over(world, talk):
    one, other = world.pair("old.md")
    one.write("new.md", "News.\n").write(INDEX, index_of("old.md", "new.md"))
    one.host.sync()
    text = talk(other).start()
    assert "(new.md)" in text
    assert "(old.md)" not in text
    assert other.read("new.md") == "News.\n"


def test_a_machine_that_never_synced_gets_the_whole_index(world, talk, shop):
    clone = world.host("container").checkout("w", "https://example.com/me/shop", clone=shop)
    assert quoted(shop.read(INDEX)) in talk(clone).start()
    assert clone.files() == shop.files()


def test_what_a_slow_remote_brings_comes_with_the_next_prompt(world, talk, shop, monkeypatch):
    clone = world.host("container").checkout("w", "https://example.com/me/shop", clone=shop)
    errands = []
    monkeypatch.setattr(handlers, "in_background", lambda errand, _: bool(errands.append(errand)))
    conversation = talk(clone)
    assert conversation.start() == ""
    assert conversation.say("hello") == ""
    list(errands[0])
    assert quoted(shop.read(INDEX)) in conversation.say("hello")
    assert conversation.say("hello") == ""


def test_after_a_busy_store_the_index_comes_with_the_first_prompt(talk, shop, monkeypatch):
    monkeypatch.setattr(handlers, "LOCK_WAIT", 0)
    shop.host.configure(remote=None)
    conversation = talk(shop.move("elsewhere/shop"))
    with lock.hold(shop.host.paths.store_lock):
        assert conversation.start() == ""
    assert "(deploys.md)" in conversation.say("hello")


def test_with_the_remote_gone_a_moved_checkout_still_gets_its_index(world, talk, shop):
    shutil.rmtree(world.remote)
    assert "(deploys.md)" in talk(shop.move("elsewhere/shop")).start()


def test_entries_past_the_clients_limit_are_handed_over(talk, shop):
    shop.write(INDEX, "- [Invoices](invoices.md)\n" + "prose\n" * 199 + "- [Late](deploys.md)\n")
    text = talk(shop).start()
    assert "- [Late](deploys.md)" in text
    assert "invoices.md" not in text


def test_a_long_index_is_cut_to_what_the_client_accepts(talk, shop):
    shop.write(INDEX, "".join(f"- [{n} {'🙂' * 40}](deploys.md)\n" for n in range(300)))
    shop.host.sync()
    text = talk(shop.move("elsewhere/shop")).start()
    assert ROOM.size - 200 < ROOM.length(text) <= ROOM.size
    assert f"and {300 - text.count('(deploys.md)')} more lines" in text
    assert text.endswith(ADVICE)


def test_expired_notes_are_named(talk, shop):
    shop.write("freeze.md", "---\nmetadata:\n  expires: 2001-01-01\n---\nNo merges.\n")
    shop.write("lease.md", "---\nexpires: 2999-01-01\n---\nThe office.\n")
    assert (
        talk(shop)
        .start()
        .startswith("These memories have expired, so do not rely on them:\n> freeze.md\n")
    )


def test_a_held_note_is_mentioned_to_the_user_alone(talk, shop):
    shop.write("token.md", f"Use {TOKEN}\n")
    shop.write(INDEX, shop.read(INDEX) + "\n" * 200 + index_of("token.md"))
    conversation = talk(shop)
    assert conversation.start() == ADVICE
    assert "memsync status" in conversation.for_user
    assert "\n" not in conversation.for_user
    assert "token" not in conversation.send("SubagentStart", agent_type="Explore")


def test_only_subagents_that_lack_the_index_get_it(talk, shop):
    conversation = talk(shop)
    assert quoted(shop.read(INDEX)) in conversation.send("SubagentStart", agent_type="Explore")
    assert conversation.send("SubagentStart", agent_type="general-purpose") == ""


def unknown(shop):
    return shop.host.checkout("code/other", "git@example.com:me/other.git").open()


def excluded(shop):
    shop.host.configure(exclude="~/code/shop")
    return shop


def sharing_a_slug(shop):
    return shop.host.checkout("code-shop", "git@example.com:acme/bank.git").open()


def replaced(shop):
    shutil.rmtree(shop.path)
    return shop.host.checkout("code/shop", "git@example.com:acme/bank.git")


def memory_turned_off(shop):
    (shop.host.paths.client / "settings.json").write_text(json.dumps({"autoMemoryEnabled": False}))
    return shop


@pytest.mark.ci
@pytest.mark.parametrize("change", [unknown, excluded, sharing_a_slug, replaced, memory_turned_off])
def test_no_note_reaches_a_conversation_that_it_may_not_belong_to(talk, shop, change):
    assert "deploys.md" in talk(shop).say("when do deploys go out?")
    conversation = talk(change(shop))
    assert conversation.start() in ("", ADVICE)
    assert conversation.say("when do deploys go out?") == ""
    assert conversation.send("SubagentStart", agent_type="Explore") == ""


def test_a_conversation_keeps_its_project_when_it_changes_directory(talk, shop):
    conversation = talk(unknown(shop))
    conversation.start()
    assert conversation.say("when do deploys go out?", cwd=str(shop.path)) == ""


def test_before_init_the_hooks_leave_no_trace(world, talk):
    checkout = world.host("new", remote=False).checkout("shop").fill("a.md")
    conversation = talk(checkout)
    said = [conversation.start(), conversation.say("all about a"), conversation.write("b.md", "b")]
    assert [*said, conversation.send("SessionEnd")] == [""] * 4
    assert not checkout.host.paths.data.exists()
    assert not checkout.host.paths.cache.exists()


def test_an_open_disagreement_is_told_in_a_whole_sentence(world, talk):
    a, b = world.pair("deploys.md")
    a.write("deploys.md", "Deploys go out on Monday.\n")
    b.write("deploys.md", "Deploys go out on Friday.\n")
    world.sync(a, b, a)
    (conversation := talk(a)).start()
    assert "To keep the newer: `memsync resolve deploys.md" in conversation.for_user
    assert ":." not in conversation.for_user
