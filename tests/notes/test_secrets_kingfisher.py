"""Our rules against Kingfisher's, which include those of gitleaks.

For each of its rules a token is made up from the rule's own pattern. Kingfisher is given no
``Validator``, so it stays offline.
"""

import random
import re
import string
import warnings
from re import _parser

import pytest
from kingfisher_sdk import Rules, Scanner

from memsync.notes.secrets import find_secrets

pytestmark = pytest.mark.ci

# Ids and public keys, which open nothing, and which notes are full of.
PUBLIC = r"-id$|-pub-|-public-"
CATEGORIES = {"DIGIT": string.digits, "WORD": string.ascii_letters + string.digits + "_"}


def parsed(pattern):
    """Python's reading of a pattern in Rust's or Go's syntax."""
    flags = re.VERBOSE if re.match(r"\(\?[a-z]*x", pattern) else 0
    pattern = re.sub(r"\(\?[a-z]+\)", "", pattern).replace(r"\z", "$")
    pattern = pattern.replace("[:alnum:]", "a-zA-Z0-9")
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(pattern, flags)


def characters(items):
    allowed = ""
    for operation, argument in items:
        if operation.name == "LITERAL":
            allowed += chr(argument)
        elif operation.name == "RANGE":
            allowed += "".join(map(chr, range(argument[0], argument[1] + 1)))
        elif operation.name == "CATEGORY":
            name = argument.name.removeprefix("CATEGORY_")
            allowed += CATEGORIES.get(name, " " if name == "SPACE" else CATEGORIES["WORD"])
    if items[0][0].name == "NEGATE":
        return [one for one in CATEGORIES["WORD"] + " " if one not in allowed]
    return allowed


def made_up(nodes, chance, groups):
    """A text that the pattern matches. What its groups match is put in ``groups``."""
    text = ""
    for operation, argument in nodes:
        if operation.name == "LITERAL":
            text += chr(argument)
        elif operation.name in ("ANY", "NOT_LITERAL"):
            text += chance.choice(string.ascii_letters + string.digits)
        elif operation.name == "IN":
            text += chance.choice(characters(argument))
        elif operation.name == "BRANCH":
            text += made_up(chance.choice(argument[1]), chance, groups)
        elif operation.name == "SUBPATTERN":
            groups[argument[0]] = made_up(argument[3], chance, groups)
            text += groups[argument[0]]
        elif operation.name.endswith("_REPEAT"):
            least, most, repeated = argument
            for _ in range(chance.randint(least, min(most, least + 30))):
                text += made_up(repeated, chance, groups)
    return text


def lines_for(name, pattern, seed):
    """A token alone, under two names, and with whatever the pattern wants around it."""
    groups = {}
    whole = made_up(parsed(pattern), random.Random(f"{name} {seed}"), groups)
    token = max((text for number, text in groups.items() if number), key=len, default=whole)
    variable = re.sub(r"\W", "_", re.sub(r"\.\d+$", "", name)).upper()
    provider = name.partition("-")[0]
    return [f"use {token} here", f'{variable}="{token}"', f"{provider}_token: {token}", whole]


@pytest.fixture(scope="module")
def samples():
    """For each rule, the barest line in which Kingfisher finds a token by that rule."""
    rules = Rules(cache=False)
    scanner = Scanner(rules)
    found = {}
    for rule in (rule["id"] for rule in rules.metadata() if rule["visible"]):
        name = re.sub(r"^\w+\.(secrets/)?", "", rule)
        try:
            lines = lines_for(name, rules.detail(rule)["pattern"], seed=0)
        except re.error:
            continue
        for line in lines:
            if any(finding.rule_id == rule for finding in scanner.scan(line)):
                found[name] = line
                break
    return found


def test_nineteen_in_twenty_of_the_kinds_that_kingfisher_finds_are_held(samples):
    secret = {name: line for name, line in samples.items() if not re.search(PUBLIC, name)}
    missed = sorted(name for name, line in secret.items() if not find_secrets(line))
    assert len(secret) > 300
    assert len(missed) <= len(secret) / 20, f"add these to secret_shapes.py: {missed}"
