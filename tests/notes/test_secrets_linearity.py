"""No text makes the scanner's work grow faster than the text.

A pattern that backtracks would need far longer than ``LIMIT`` for these texts. A match cannot be
interrupted, so they are scanned in a process of their own.
"""

import itertools
import json
import random
import subprocess
import sys

import pytest

from memsync.notes.secret_labels import COMMANDS
from memsync.notes.secret_shapes import PREFIXES, RULES, SHAPES

pytestmark = pytest.mark.ci

LIMIT = 300
SCAN = """
import json, sys
from memsync.notes.secrets import find_secrets
for start, unit, times, end in json.load(sys.stdin):
    print(ascii((start[-80:], unit, times, end)), flush=True)
    find_secrets(start + unit * times + end)
"""
LABELS = ["password=", "password: '", "token is ", "key ", "password for ", "login: "]
ANNOUNCEMENTS = [
    *("## Password\n", "Credentials:\n- a: ", "Passwords: a ", "password, a, is\n"),
    *("a:80 (a/", "://", "u/p: ", "pin for "),
]
LABELS += ANNOUNCEMENTS
STARTS = [
    *LABELS,
    *(rule.prefixes[0] for rule in RULES),
    *(prefixes[0] for prefixes in PREFIXES.values()),
    *(shape.mark for shape in SHAPES),
    *(mark + " " for command in COMMANDS for mark in command.marks),
]
PIECES = ["a", "AAAA", "1", "aB", "pass", "my", *"_-./:$ \n\\\r'({|"]


def scan(recipes):
    """The last line that is printed names the text that did not end."""
    command = [sys.executable, "-c", SCAN]
    subprocess.run(command, input=json.dumps(recipes), text=True, check=True, timeout=LIMIT)


def test_no_short_text_takes_exponential_time():
    units = ["".join(pair) for pair in itertools.product(PIECES, repeat=2)]
    chance = random.Random(0)
    pairs = [*itertools.product(LABELS, units)]
    pairs += [(start, unit) for start in STARTS for unit in ["\\\r", *chance.sample(units, 20)]]
    scan([(start, unit, 180 // len(unit), "?z'") for start, unit in pairs])


@pytest.mark.parametrize("unit", ["a", "aB1", " ", "a.", "-"])
def test_no_pattern_is_tried_over_a_huge_run_from_each_of_its_places(unit):
    scan([(" ".join(STARTS) + " password=", unit, (1 << 20) // len(unit), "")])


@pytest.mark.parametrize("unit", ["token=", "password for ", "mysql ", "glc_", "pwd=a1b2c3d4 "])
def test_no_pattern_reads_to_the_end_from_each_of_many_starts(unit):
    scan([("", unit, (1 << 19) // len(unit), "")])


@pytest.mark.parametrize("unit", ANNOUNCEMENTS)
def test_no_announcement_is_followed_to_the_end(unit):
    scan([("", unit, (1 << 18) // len(unit), "")])


@pytest.mark.parametrize("unit", ["\n", " ", "- a: b\n", "a b, "])
def test_what_follows_a_heading_is_read_once(unit):
    scan([(start, unit, (1 << 19) // len(unit), "") for start in ("Passwords:\n", "Passwords: ")])


def test_a_huge_table_is_read_once():
    scan([("| key " * 20_000 + "\n|-|\n", "| a1 |\n", 50_000, "")])
