"""A note's name stays text, wherever it is shown."""

import pytest

from support.fixing import follow_fix
from support.world import token

NAMES = ["a\n! forged line.md", "a\u202e! forged line.md", "a\u2028! forged line.md"]


@pytest.mark.ci
@pytest.mark.parametrize("name", NAMES)
def test_a_name_forges_no_line_and_its_fix_works(world, name):
    shop = world.host("laptop").checkout("shop").fill("b.md")
    shop.write(name, f"The gateway is slow. It takes {token()}.\n").host.sync()

    def is_shown_escaped(*command):
        text = shop.host.run(*command, cwd=shop.path, check=False).text
        return "forged" in text and name[1:6] not in text

    assert is_shown_escaped("status")
    follow_fix(shop.host, "secret")
    shop.write(name, "The gateway is fast.\n")
    commands = [["log"], ["log", name], ["search", "gateway"], ["search", "--history", "slow"]]
    commands += [["review", "--list"], ["diff", name], ["restore", name, "--dry-run"]]
    assert [command for command in commands if not is_shown_escaped(*command)] == []


@pytest.mark.ci
def test_a_folder_with_too_many_files_gets_one_clear_refusal(world):
    shop = world.host("laptop").checkout("shop").open()
    for number in range(20_100):
        (shop.folder / f"{number}.md").touch()
    for command in ("sync", "status"):
        text = shop.host.run(command, check=False).text
        assert text.count("more than 20,000 files") == 1 and "MemsyncError" not in text


@pytest.mark.ci
def test_no_command_and_no_error_lets_a_name_forge_a_line(world, person):
    name, forged = "a\n✓ forged\x1b[2J.md", "\n✓ forged"
    shop = world.host("laptop").checkout("code/shop\n✓ forged").fill("b.md")
    shop.write(name, f"It takes {token()}.\n").write(f"b{name}", f"And {token()}.\n").host.sync()
    on_the_note = [["allow", "forged"], ["allow", "nothing"], ["allow", shop.folder / name]]
    on_the_note += [["allow", f"b{name}"], ["show", "forged"], ["show", "forget"], ["blame", name]]
    on_the_note += [["mv", name, "b.md"], ["mv", name, f"c{name}"], ["resolve", f"c{name}"]]
    on_the_note += [["rm", f"c{name}", "--yes"], ["restore", f"c{name}"], ["edit", f"x/../{name}"]]
    on_the_project = [["where", shop.path], ["projects"], ["ls", "--all"], ["review", "--all"]]
    on_the_project += [["untrack", shop.folder], ["track", shop.folder], ["track", shop.path]]
    on_the_project += [["forget", shop.path, "--note", f"b{name}", "--yes"], ["accept", shop.path]]
    said = [person.run(shop.host, *command, code=None) for command in on_the_note + on_the_project]
    assert sum("forged" in text for text in said) > 15
    assert [text for text in said if forged in text or "\x1b" in text] == []
