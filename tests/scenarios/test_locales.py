"""The client writes names in UTF-8, whatever the locale says."""

import os
import pty
import shutil
import subprocess

import pytest

from support.world import MEMSYNC, token

pytestmark = pytest.mark.ci

LATIN_1 = "de_DE.ISO-8859-1"


@pytest.fixture
def cafe(world):
    locales = world.directory / "locales"
    locales.mkdir()
    if shutil.which("localedef"):
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / LATIN_1])
    if not (locales / LATIN_1 / "LC_CTYPE").exists():
        pytest.skip("localedef cannot make an ISO-8859-1 locale here")
    host = world.host("laptop")
    host.environment |= {"LANG": LATIN_1, "LOCPATH": str(locales)}
    checkout = host.checkout("code/café").open().fill("größe.md", "日本.md")
    host.run("sync")
    return checkout


def test_names_are_the_same_in_every_locale(cafe):
    host = cafe.host
    assert (cafe.project().name, cafe.project().notes) == ("café", 2)
    assert host.json("search", "日本", cwd=cafe.path)[0]["note"] == "日本.md"
    assert "Dead links" not in host.run("review", cwd=cafe.path).text
    commits = host.commits()
    host.sync()
    assert host.commits() == commits


def test_names_can_be_typed_in_the_encoding_of_the_terminal(cafe):
    def run(*arguments):
        return cafe.host.run(*(os.fsdecode(word.encode("latin-1")) for word in arguments)).text

    assert run("show", "größe", "--project", "café") == cafe.read("größe.md")
    cafe.write("schlüssel.md", f"Use {token()}.\n").host.run("sync")
    assert "schlüssel.md is no longer held" in run("allow", "schlüssel")


def test_a_terminal_is_still_written_to_in_its_own_encoding(cafe):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
        environment = cafe.host.environment
        subprocess.run([*MEMSYNC, "projects"], env=environment, stdout=output, check=True)
        os.write(terminal, b"\0")
        text = b""
        while not text.endswith(b"\0"):
            text += shown.read(4096)
    assert "café".encode("latin-1") in text


def test_a_utf8_locale_starts_python_once(world):
    script = "print('started', flush=True); from memsync_cli.__main__ import main; main()"
    assert world.host("laptop").run("--version", script=script).text.count("started") == 1
