"""What Gemini CLI and Qwen Code save by themselves."""

import re

import pytest

from memsync import installed_agents
from support.world import INDEX, token

NOTE = (
    "---\nname: cache\ndescription: The cache\ntype: project\n---\n\nFlush Redis before seeding.\n"
)
QUESTION = "should I flush redis before seeding?"
TURN_END = {"gemini": "AfterAgent", "qwen": "Stop"}
PROMPT = {"gemini": "BeforeAgent", "qwen": "UserPromptSubmit"}


def own_folder(checkout, client, *, install=True):
    directory = checkout.host.home / f".{client}"
    if install:
        installed_agents.store(checkout.host.paths, {client: directory})
    slug = re.sub("[^A-Za-z0-9]", "-", str(checkout.path))
    folder = directory / ("tmp" if client == "gemini" else "projects") / slug / "memory"
    folder.mkdir(parents=True)
    if client == "gemini":
        folder.with_name(".project_root").write_text(str(checkout.path))
    return folder


@pytest.fixture(params=["gemini", "qwen"])
def client(request):
    return request.param


def test_a_note_comes_in_reaches_others_and_is_not_shown_back(world, talk, client):
    a, b = world.pair("other.md")
    own = own_folder(a, client)
    (own / "cache.md").write_text(NOTE)
    talk(a, client).send(TURN_END[client])
    b.host.sync()
    name = f"{client}-cache.md"
    assert b.read(name) == NOTE and name in b.read(INDEX)
    assert b.host.json("log", name)[0]["client"] == client
    assert [file.name for file in own.iterdir()] == ["cache.md"]
    for checkout, is_shown in ((a, False), (b, True)):
        conversation = talk(checkout, client)
        start = conversation.start()
        assert "other.md" in start and "`remember`" in start and (name in start) == is_shown
        assert (name in conversation.send(PROMPT[client], prompt=QUESTION)) == is_shown
    assert name in talk(a).say(QUESTION)


def test_it_follows_its_source_keeps_an_edit_and_stays_deleted(talk, shop, client):
    source, name = own_folder(shop, client) / "cache.md", f"{client}-cache.md"

    def save(text):
        source.write_text(text)
        shop.host.run("sync")

    save(NOTE)
    save(NOTE.replace("Redis", "Valkey"))
    assert "Valkey" in shop.read(name) and "Redis" not in shop.read(name)
    shop.write(name, "My own words.\n")
    save(NOTE.replace("Redis", "Valkey") + "Warm it after.\n")
    assert shop.read(name) == "My own words.\nWarm it after.\n"
    shop.host.run("rm", name)
    save(NOTE + "And more.\n")
    talk(shop, client).start()
    assert shop.notes() == {"deploys.md", "invoices.md"}


def test_of_an_index_with_facts_each_line_comes_in_once(talk, shop):
    index, name = own_folder(shop, "gemini") / INDEX, "gemini-facts-laptop.md"
    index.write_text("# Memory\n- [Cache](cache.md) — how\n@./cache.md\n")
    talk(shop).start()
    assert name not in shop.notes()
    index.write_text(index.read_text() + "- Tests need Redis.\n")
    talk(shop).start()
    assert shop.read(name).endswith("\n# Memory\n- Tests need Redis.\n")
    shop.host.run("forget", "shop", "--note", name, "--yes")
    index.write_text(index.read_text() + "- The port is 8443.\n")
    talk(shop).start()
    assert "8443" in shop.read(name) and "Redis" not in shop.read(name)


def test_nothing_comes_from_another_project_a_link_or_a_client_not_installed(talk, shop, client):
    bank = shop.host.checkout("code/bank", "git@example.com:acme/bank.git")
    (own_folder(bank, client, install=False) / "rates.md").write_text(NOTE)
    talk(bank, client).start()
    assert not bank.folder.exists() or not bank.notes()
    (shop.path / "outside.md").write_text(NOTE)
    (own_folder(shop, client) / "link.md").symlink_to(shop.path / "outside.md")
    talk(shop, client).start()
    assert shop.notes() == {"deploys.md", "invoices.md"}


def test_a_secret_is_held_and_a_name_that_is_taken_is_left_alone(world, talk, shop, client):
    secret = token()
    shop.write(f"{client}-cache.md", "Mine.\n")
    (own_folder(shop, client) / "cache.md").write_text(NOTE + secret)
    talk(shop, client).send(TURN_END[client])
    assert shop.read(f"{client}-cache.md") == "Mine.\n"
    assert secret in shop.read(f"{client}-cache-2.md") and secret not in world.everything_pushed()
