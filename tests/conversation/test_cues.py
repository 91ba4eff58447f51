"""Asking for the tasks in which a note should come to mind."""

import time

import pytest

from support.tools import ask
from support.world import INDEX, index_of

CUES = "when: cut a release; ship a hotfix; bump the version; tag a build"


def test_the_model_is_asked_once_right_after_it_saves_a_note(talk, shop):
    conversation = talk(shop)
    assert "four to six everyday tasks" in conversation.write("bot.md", "A bot owns main.\n")
    assert conversation.write("bot.md", "A bot owns main, always.\n") == ""
    assert conversation.write("tags.md", f"---\n{CUES}\n---\nTags are signed.\n") == ""
    assert conversation.write(INDEX, index_of("bot.md", "tags.md")) == ""


@pytest.mark.ci
def test_another_agent_is_asked_and_can_add_them(talk, shop):
    note = {"name": "bot", "description": "Who owns main", "text": "A bot owns main."}
    assert "four to six" in ask(shop, "remember", "codex", **note)
    ask(shop, "remember", "codex", **note, when=CUES.removeprefix("when: "))
    assert shop.read("bot.md").count("A bot owns main.") == 1
    assert "bot.md" in talk(shop).say("ship a hotfix")


def test_review_has_one_finding_and_adding_cues_changes_no_age(talk, shop):
    old, text = time.time() - 200.5 * 86_400, "A bot owns the main branch.\n"
    shop.write("bot.md", text, old).host.look()
    (found,) = shop.host.json("review", "--kind", "no_cues")
    assert sorted(found["others"]) == ["bot.md", "deploys.md", "invoices.md"]
    shop.write("bot.md", f"---\n{CUES}\n---\n{text}")
    assert "bot.md" not in shop.host.json("review", "--kind", "no_cues")[0]["others"]
    assert [one["note"] for one in shop.host.json("review", "--kind", "stale")] == ["bot.md"]
    assert "bot.md (200 days old" in talk(shop).say("cut a release")
