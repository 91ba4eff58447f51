"""Text does not leave every machine unannounced: it is merged, or named with its undo."""

import shutil

import pytest

from memsync.units import DAY
from support.fixing import follow_fix, needs
from support.world import INDEX, index_of

pytestmark = pytest.mark.ci

ARRIVED = "The gateway listens on port 8080.\n"
NAMES = [f"note-{number}.md" for number in range(6)]


@pytest.fixture
def pair(world):
    return world.pair("a.md")


def read_in(conversation):
    conversation.say("hello")
    conversation.read(conversation.checkout.folder / "a.md")


def arrive(world, pair, name="a.md"):
    shop, copy = pair
    world.sync(shop.write(name, (shop.read(name) or "") + ARRIVED), copy)


@pytest.mark.parametrize("passes", ["one", "one for each file"])
def test_a_plain_copy_of_a_backup_is_named_with_its_undo(world, passes):
    shop, copy = world.pair(*NAMES)
    backup = shutil.copytree(shop.folder, shop.host.home / "backup")
    for number, name in enumerate(NAMES):
        writer = (shop, copy)[number % 2]
        writer.write(name, f"{writer.read(name)}Learnt later, in {name}.\n")
    world.sync(shop, copy)
    latest = shop.files()

    for name in NAMES:
        shutil.copy(backup / name, shop.folder)
        if passes != "one":
            shop.host.look()
    world.sync(shop, copy)
    assert [need["kind"] for need in needs(shop.host)] == ["rolled_back"]
    follow_fix(shop.host, "rolled_back")
    world.sync(shop, copy)
    assert shop.files() == copy.files() == latest and needs(shop.host) == []


@pytest.mark.parametrize("name", ["a.md", "new.md"])
def test_a_save_that_replaces_what_has_just_arrived_is_named_with_its_undo(world, pair, name):
    shop, copy = pair
    arrive(world, pair, name)
    world.sync(copy.write(name, "Invoices are rounded half to even.\n"), shop)
    assert name in follow_fix(copy.host, "dropped")
    world.sync(copy, shop)
    assert ARRIVED.strip() in shop.read(name) and "Invoices" in shop.read(name)


@pytest.mark.parametrize("added", ["", "Invoices are rounded half to even.\n"])
@pytest.mark.parametrize("open_for", [2 * 3600, 4 * DAY])
def test_an_editor_that_was_left_open_drops_nothing_in_silence(world, pair, open_for, added):
    shop, copy = pair
    buffer = copy.read("a.md")
    arrive(world, pair)
    world.skip(open_for)
    world.sync(copy, shop)
    world.sync(copy.write("a.md", buffer + added), shop)
    (need,) = copy.host.attention()
    copy.host.run(*need.fix.split()[1:])
    assert need.kind == "dropped" and ARRIVED in copy.read("a.md") and added in copy.read("a.md")


def test_a_new_text_long_after_an_arrival_stands_unannounced(world, pair):
    arrive(world, pair)
    world.skip(2 * 3600)
    pair[1].write("a.md", "Invoices are rounded half to even.\n").host.sync()
    assert pair[1].host.attention() == []


@pytest.mark.parametrize("text", ["{read}Invoices are rounded.\n", "Invoices are rounded.\n"])
def test_what_the_model_had_not_read_is_merged_however_late(world, pair, talk, text):
    _, copy = pair
    conversation, read = talk(copy), copy.read("a.md")
    read_in(conversation)
    arrive(world, pair)
    copy.write("a.md", text.format(read=read), mtime=copy.host.clock() + 600).host.sync()
    assert ARRIVED.strip() in copy.read("a.md") and "Invoices" in copy.read("a.md")
    follow_fix(copy.host, "stale_write")
    assert copy.read("a.md") == text.format(read=read)


@pytest.mark.parametrize("text", ["{read}Invoices are rounded.\n", "{read}", "Invoices.\n"])
def test_what_the_model_had_read_may_go_however_soon(world, pair, talk, text):
    _, copy = pair
    conversation, read = talk(copy), copy.read("a.md")
    arrive(world, pair)
    read_in(conversation)
    conversation.write("a.md", text.format(read=read))
    assert copy.read("a.md") == text.format(read=read) and needs(copy.host) == []


def test_one_conversations_reading_does_not_vouch_for_an_editor(world, pair, talk):
    _, copy = pair
    buffer = copy.read("a.md")
    arrive(world, pair)
    read_in(talk(copy))
    copy.write("a.md", f"{buffer}From the editor.\n").host.sync()
    assert needs(copy.host, "dropped")


def test_the_models_own_save_is_what_it_has_seen_last(world, pair, talk):
    _, copy = pair
    conversation, own = talk(copy), copy.read("a.md") + "First.\n"
    read_in(conversation)
    conversation.write("a.md", own)
    world.sync(copy, pair[0])
    arrive(world, pair)
    copy.write("a.md", f"{own}Second.\n", mtime=copy.host.clock() + 600).host.sync()
    assert ARRIVED in copy.read("a.md") and "Second." in copy.read("a.md")


@pytest.mark.parametrize("others", [[], ["kept.md"]])
def test_notes_that_are_merged_into_one_raise_no_alarm(world, others):
    shop, copy = world.pair(*NAMES, *others)
    merged = "# All of it\n\n" + "".join(f"- {shop.read(name)}" for name in NAMES)
    shop.delete(*NAMES)
    shop.write("all.md", merged).write(INDEX, index_of("all.md", *others))
    world.sync(shop, copy)
    assert copy.notes() == {"all.md", *others} and needs(shop.host) == needs(copy.host) == []


def test_the_alarm_ends_if_the_text_comes_later_and_stays_if_it_does_not(world):
    shop, copy = world.pair(*NAMES, "kept.md")
    texts = [shop.read(name) for name in NAMES]
    shop.delete(*NAMES)
    world.sync(shop, copy)
    world.sync(shop.write("all.md", texts[0]), copy)
    assert needs(copy.host, "mass_deletion")
    world.sync(shop.write("all.md", "".join(texts)), copy)
    assert needs(copy.host) == []


def test_a_read_in_a_conversation_that_has_ended_overrules_nobody(world, pair, talk):
    _, copy = pair
    conversation, text = talk(copy), copy.read("a.md") + "The gateway is gone.\n"
    read_in(conversation)
    conversation.send("SessionEnd")
    arrive(world, pair)
    copy.write("a.md", text, mtime=copy.host.clock() + 600).host.sync()
    assert copy.read("a.md") == text


def test_a_read_of_some_lines_vouches_for_nothing(world, pair, talk):
    _, copy = pair
    conversation, given = talk(copy), {"file_path": str(copy.folder / "a.md"), "limit": 1}
    arrive(world, pair)
    conversation.send("PreToolUse", tool_name="Read", tool_input=given)
    conversation.write("a.md", "Invoices are rounded.\n")
    assert needs(copy.host, "dropped")


@pytest.mark.parametrize("name", ["a.md", INDEX])
def test_an_edit_here_in_between_does_not_hide_what_an_editor_drops(world, pair, name):
    _, copy = pair
    buffer = copy.write(name, f"{copy.read(name)}Some prose.\n").read(name)
    world.sync(copy, pair[0])
    arrive(world, pair, name)
    world.skip(600)
    copy.write(name, f"{copy.read(name)}Added here.\n").host.sync()
    world.skip(7200)
    copy.write(name, f"{buffer}From the editor.\n").host.sync()
    (need,) = copy.host.attention()
    copy.host.run(*need.fix.split()[1:])
    assert ARRIVED in copy.read(name) and "From the editor." in copy.read(name)


def test_a_container_says_what_a_save_dropped_of_its_first_sync(pair, person, talk):
    _, copy = pair
    copy.write("a.md", "Invoices are rounded.\n").host.configure(throwaway=True)
    assert "restore --undo" in person.run(copy.host, "sync")
    (conversation := talk(copy)).send("Stop")
    assert "a.md" in conversation.for_user
