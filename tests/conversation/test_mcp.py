import re

import pytest

from support.tools import ask, session

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_only_remember_writes_and_it_destroys_nothing(shop):
    tools = session(shop, lambda client: client.list_tools()).tools
    hints = {tool.name: tool.annotations.read_only_hint for tool in tools}
    assert hints == {"search": True, "log": True, "show": True, "resume": True, "remember": False}
    assert tools[-1].annotations.destructive_hint is False


def test_a_deleted_note_is_found_and_read(shop):
    shop.delete("deploys.md")
    shop.host.sync()
    assert "No note" in ask(shop, "search", query="Thursday", history=False)
    commit = re.search(r"deploys\.md \((\w+), .*deleted", ask(shop, "search", query="Thursday"))[1]
    assert ask(shop, "show", note="deploys", at=commit).endswith("after the smoke test.")
    assert re.match("Error: .*was deleted", ask(shop, "show", note="deploys"))
    assert re.search(r"(?s)on laptop: deleted.*on laptop: added", ask(shop, "log", note="deploys"))


def test_a_time_that_is_not_understood_gets_an_explanation(shop):
    assert re.match("Error: .*ambiguous", ask(shop, "show", note="deploys", at="03/04/2026"))


def test_a_held_version_is_not_served(shop):
    shop.write("deploys.md", f"Deploys need the passphrase {TOKEN}\n")
    assert "Thursday" in ask(shop, "show", note="deploys")
    assert "passphrase" not in ask(shop, "log", note="deploys")
    assert "No note" in ask(shop, "search", query="passphrase")


@pytest.mark.ci
@pytest.mark.parametrize("has_notes", [True, False])
def test_another_project_cannot_be_reached(shop, has_notes):
    bank = shop.host.checkout("code/bank", "git@example.com:acme/bank.git").open()
    if has_notes:
        bank.fill("deploys.md").host.sync()
    for answer in (
        ask(bank, "search", query="smoke"),
        ask(bank, "log", note=str(shop.folder / "deploys.md")),
        ask(bank, "show", note="deploys", at=shop.project().tip),
    ):
        assert answer.startswith(("Error: ", "No note"))
        assert "Thursday" not in answer


def test_a_team_note_that_is_opened_counts_as_used(shop):
    shop.host.run("share", "deploys", cwd=shop.path)
    assert "Thursday" in ask(shop, "show", note="team/deploys")
    used = [
        (one["scope"], one["note"]) for one in shop.host.json("ls", cwd=shop.path) if one["uses"]
    ]
    assert used == [("team", "deploys.md")]
