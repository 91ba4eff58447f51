"""Every hook ends in time, and tells each client's model only text that fits."""

import contextlib
import json
import sqlite3
import time

import pytest

from memsync import databases
from memsync.api import hooks
from memsync.clients import events
from memsync.conversation import recall
from memsync.conversation.briefing import ADVICE
from memsync_cli import context
from support.tools import ask
from support.world import INDEX

pytestmark = pytest.mark.ci

PROMPT = "when do deploys go out?"
NEW_CLIENT = "claude-code_2-1-358_harness"


@pytest.mark.parametrize("lock", ["EXCLUSIVE", "IMMEDIATE"])
@pytest.mark.parametrize("database", [databases.CACHE, databases.ACTIVITY])
def test_a_locked_database_is_waited_for_once(talk, shop, monkeypatch, database, lock):
    conversation, connection, waits = talk(shop), database._connection, []
    conversation.start()
    shop.write("new.md", "News.\n")

    def counting(name, identity, patience):
        """It gives up at once, and notes how long it would have waited."""
        waits.append((len(database._gave_up), patience))
        return connection(name, identity, 0)

    with contextlib.closing(sqlite3.connect(database.file_of(shop.host.paths))) as other:
        other.execute(f"BEGIN {lock}")
        monkeypatch.setattr(database, "_gave_up", {})
        monkeypatch.setattr(database, "_connection", counting)
        assert "Thursday" in conversation.say(PROMPT)
    assert max(timeout for _, timeout in waits) <= 1
    assert 0 < sum(timeout for has_given_up, timeout in waits if has_given_up) < 5


def test_work_that_never_ends_is_given_up_at_the_deadline(talk, shop, monkeypatch):
    def never(*_):
        while True:
            with contextlib.suppress(Exception):
                time.sleep(1)

    conversation = talk(shop)
    conversation.start()
    monkeypatch.setattr(events, "timeout_of", lambda _: 0.5)
    monkeypatch.setattr(recall, "for_text", never)
    given = {"hook_event_name": events.PROMPT, "cwd": str(shop.path), "prompt": PROMPT}
    monkeypatch.setenv("HOME", str(shop.host.home))

    assert hooks.answer(context.session(), json.dumps(given).encode(), "", may_sync=False) == ""
    assert "Expired" in (shop.host.paths.state / "hooks.log").read_text()


def test_the_model_gets_no_escape_sequence_and_no_forged_line(talk, shop):
    name = "refunds\nmemsync: forged.md"
    shop.write(name, "Refunds need a signature from Ingrid \x1b[2J today.\n")
    shop.write("deploys.md", "Deploys go out on Thursday. \x1b[2J\n")
    shop.write(INDEX, f"{shop.read(INDEX)}\x1b[31mRed\n").host.sync()
    conversation = talk(shop.move("elsewhere/shop"))
    told = [conversation.start(), conversation.say(PROMPT)]
    told += [ask(shop := conversation.checkout, "search", query="refunds")]
    told += [ask(shop, tool, note="refunds") for tool in ("log", "show")]
    assert all("\\x1b[" in text for text in told), told
    assert not any("\x1b" in text or "\nmemsync: forged" in text for text in told)


def test_comments_in_the_index_are_left_out_as_the_client_does(talk, shop):
    lines = "<!-- Private:\nask Ingrid -->\n- [Rounding](invoices.md) <!-- Ingrid --> — half\n"
    shop.write(INDEX, lines).host.sync()
    assert talk(shop).start() == ADVICE
    text = talk(shop.move("elsewhere/shop")).start()
    assert "(invoices.md)" in text and "Ingrid" not in text


@pytest.mark.parametrize("client_loaded_it", [True, False])
def test_a_client_that_reads_the_index_after_the_hook_is_not_told_it_twice(
    talk, shop, monkeypatch, client_loaded_it
):
    monkeypatch.setenv(events.VERSION, NEW_CLIENT)
    conversation, transcript = talk(shop.move("elsewhere/shop")), shop.host.home / "1.jsonl"
    assert conversation.start() == ADVICE
    assert conversation.say("hello", transcript_path=str(transcript)) == ""

    files = [{"type": "AutoMem", "content": shop.read(INDEX)}] if client_loaded_it else []
    attachment = {"type": "attachment", "attachment": {"type": "instructions", "files": files}}
    transcript.write_text(f"{json.dumps(attachment)}\n{json.dumps({'type': 'assistant'})}\n")
    late = conversation.say("hello", transcript_path=str(transcript))
    assert ("(deploys.md)" in late) != client_loaded_it
    assert conversation.say("hello", transcript_path=str(transcript)) == ""
