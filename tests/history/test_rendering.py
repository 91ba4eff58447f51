import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.history.differences import compare
from memsync_cli.rendering import log
from memsync_cli.rendering.page import PLAIN, Page, cells
from support.world import MEMSYNC

TEXT = st.text("ab c.,é部署 ", max_size=60)


def marked(old, new):
    return list(log.patch_lines(Page(), old.encode(), new.encode(), []))


@given(st.lists(TEXT, max_size=6), st.lists(TEXT, max_size=6))
def test_a_comparison_holds_both_texts_exactly(old, new):
    lines = compare(old, new)
    assert [line.old for line in lines if line.old is not None] == old
    assert [line.new for line in lines if line.new is not None] == new


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("部署在每周二进行。", "部署在每周四进行。", "部署在每周[-二-]{+四+}进行。"),
        ("배포는 화요일에 한다", "배포는 목요일에 한다", "배포는 [-화요일에-]{+목요일에+} 한다"),
        ("Příliš žluťoučký kůň", "Příliš zelený kůň", "Příliš [-žluťoučký-]{+zelený+} kůň"),
        ("Use v1.2.3 now", "Use v1.2.4 now", "Use [-v1.2.3-]{+v1.2.4+} now"),
        ("We ship every week.", "We ship on demand.", "We ship [-every week-]{+on demand+}."),
    ],
)
def test_changes_are_marked_word_by_word(old, new, shown):
    assert marked(old, new) == [shown]


def test_an_edited_line_is_matched_among_new_ones():
    assert marked("- deploy on Tuesday\n", "- buy milk\n- deploy on Friday\n") == [
        "{+- buy milk+}",
        "- deploy on [-Tuesday-]{+Friday+}",
    ]


def test_a_long_line_is_cut_down_to_its_changes():
    old = " ".join(f"word{number}" for number in range(300))
    first, second = marked(old, old.replace("word50 ", "fifty ").replace("word250", "many"))
    assert "word49 [-word50-]{+fifty+} word51" in first and "[-word250-]{+many+}" in second
    assert len(first) < 110 and first[0] == first[-1] == second[0] == "…"


@given(st.text("ab c部署é\u0301", max_size=300), st.integers(30, 80))
def test_wrapping_fits_the_width_and_drops_nothing(text, width):
    page = Page()
    page.width = width
    rows = page.wrapped([(text, PLAIN)], [("    ", PLAIN)], hang=2)
    assert max(map(cells, rows)) <= width
    assert "".join(rows).replace(" ", "") == text.replace(" ", "")


def on_terminal(checkout, *arguments, rows=50, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, 80, 0, 0))
    environment = checkout.host.environment | {"TERM": "xterm"} | variables
    command = [*MEMSYNC, *arguments]
    try:
        subprocess.run(command, cwd=checkout.path, env=environment, stdout=theirs, check=True)
        os.write(theirs, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(ours, 4096)
    finally:
        os.close(ours)
        os.close(theirs)
    return shown[:-1].decode()


def test_a_terminal_gets_colour_and_a_pager_when_it_needs_one(shop, save):
    save(shop, "a.md", "One.\n")
    save(shop, "a.md", "Two \x1b[2J.\n")
    pager = {"PAGER": "sed s/^/paged:/"}
    shown = on_terminal(shop, "log", "a", **pager)
    assert "\x1b[31m[-One-]" in shown and "paged:" not in shown
    shown = on_terminal(shop, "show", "a", rows=2, NO_COLOR="1", **pager)
    assert "paged:Two \\x1b[2J." in shown and "\x1b" not in shown


def test_a_reader_that_stops_early_is_no_error(shop, save):
    save(shop, "a.md", "A line.\n" * 20_000)
    reading, writing = os.pipe()
    os.close(reading)
    for command in ("log", "show"):
        done = subprocess.run(
            [*MEMSYNC, command, "a"],
            cwd=shop.path,
            env=shop.host.environment,
            stdout=writing,
            stderr=subprocess.PIPE,
        )
        assert (done.returncode, done.stderr) == (0, b"")
    os.close(writing)
