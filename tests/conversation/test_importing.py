"""What Gemini CLI and Qwen Code save by themselves."""

import re
import shutil

import pytest

from memsync.config import installation
from support.world import INDEX, git, token

pytestmark = pytest.mark.ci

NOTE = (
    "---\nname: cache\ndescription: The cache\ntype: project\n---\n\nFlush Redis before seeding.\n"
)
QUESTION = "should I flush redis before seeding?"
TURN_END = {"gemini": "AfterAgent", "qwen": "Stop"}
PROMPT = {"gemini": "BeforeAgent", "qwen": "UserPromptSubmit"}


def own_folder(checkout, client, *, install=True):
    directory = checkout.host.home / f".{client}"
    if install:
        installation.store_other_agents(checkout.host.paths, {client: directory})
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
    index.with_name("cache.md").write_text(NOTE)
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


def test_no_line_of_the_facts_is_dropped_and_a_fact_that_returns_stands_last(talk, shop):
    index = own_folder(shop, "gemini") / INDEX
    kept = "```\n@pytest.mark.slow\n```\n- [Guide](docs/guide.md) is out of date\n"
    for text in ("Use npm\n", "Use pnpm\n" + kept, kept + "Use npm\n```\nmake\n```\n"):
        index.write_text(text)
        talk(shop).start()
    said = shop.read("gemini-facts-laptop.md")
    assert said.endswith(f"Use npm\nUse pnpm\n{kept}Use npm\n```\nmake\n```\n")


def test_an_erased_note_does_not_return_when_its_source_is_moved(world, talk, shop):
    own = own_folder(shop, "qwen")
    (own / "cache.md").write_text(NOTE)
    talk(shop).start()
    shop.host.run("forget", "shop", "--note", "qwen-cache", "--yes")
    (own / "project").mkdir()
    (own / "cache.md").rename(own / "project/redis.md")
    shop.host.run("sync")
    assert "Flush" not in world.everything_pushed()


def test_no_part_of_a_new_key_is_added_to_a_copy_that_was_cleaned(world, talk, shop):
    source = own_folder(shop, "qwen") / "key.md"
    key = "Sign with:\n-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\n"
    source.write_text(key.format("MIIEowIBAAKCAQEA" + "a1B2" * 12))
    talk(shop).start()
    shop.write("qwen-key.md", "Sign with the key in the vault.\n")
    source.write_text(key.format("MIIEpAIBAAKCAQEA" + "c3D4" * 12))
    shop.host.run("sync")
    assert "vault" in world.everything_pushed() and "MIIE" not in world.everything_pushed()


def test_what_was_saved_in_an_excluded_checkout_never_goes_to_the_next_one_there(
    world, talk, client
):
    host = world.host("laptop")
    host.set_patterns(exclude='["*acme*"]')
    bank = host.checkout("code/app", "git@example.com:acme/bank.git")
    (own_folder(bank, client) / "cache.md").write_text(NOTE)
    talk(bank, client).send(TURN_END[client])
    shutil.rmtree(bank.path)
    blog = host.checkout("code/app", "git@example.com:me/blog.git").open().fill("posts.md")
    talk(blog, client).start()
    host.run("sync")
    assert "Flush" not in world.everything_pushed() and blog.notes() == {"posts.md"}


def test_a_folder_that_a_worktree_shares_with_another_repository_goes_to_neither(talk, shop):
    git(shop.path, "worktree", "add", "-q", shop.path.with_name("shop-api"))
    other = shop.host.checkout("code/shop_api", "git@example.com:acme/api.git")
    talk(other, "qwen").start()
    (own_folder(other, "qwen") / "cache.md").write_text(NOTE)
    talk(shop).start()
    assert shop.notes() == {"deploys.md", "invoices.md"}
