"""What the model does with its tools, and how a note would name that. Pure."""

import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile, groupby, takewhile
from typing import NamedTuple

_LONGEST = 4000  # characters of a command line that are read
_MOST_MENTIONS = 24

_READERS = """
    awk basename cat cd cmp column cut date df diff dirname du echo egrep false fd file find grep
    head id jq less ls man more nl printenv printf ps pwd readlink realpath rg sed sleep sort stat
    tail test tr tree true type uname uniq wc which whoami yq [
"""
_READING_WORDS = """
    blame cat-file describe diff grep help history images info inspect list log logs ls
    ls-files ps rev-parse search shortlog show status vet view
    --help --list --show-current --version
"""
# A note that names only one of these is about no command in particular.
_WITH_SUBCOMMANDS = """
    apt aws brew bun cargo docker dotnet gcloud gh git go helm just kubectl make npm pip pnpm poetry
    systemctl terraform uv yarn
"""
_WRITING_FLAGS = {"sed": ("-i", "--in-place"), "find": ("-delete", "-exec"), "yq": ("-i",)}
# What stands before the program: a variable, a word of the shell's, or a wrapper with its numbers.
_BEFORE = r"\w+=.*|-.*|\d+\w?|[!{]|do|then|else|if|sudo|env|time|timeout|nohup|command|xargs|npx"
_RUNNER = r"(?:uv|poetry|pipenv) run|(?:bundle|pnpm) exec|\S*python[\d.]* -m"  # and then a program
_HERE_DOCUMENT = r"""(?<!<)<<-? *['"]?(\w+)['"]?(.*)(?s:.*?)(?:\n[ \t]*\1\b|\Z)"""
# Those that stand between a program and its subcommand, or the program that it runs.
_OPTIONS_FIRST = r"\b(git|make|sudo|terraform)(?: +(?:-[Ccu] +\S+|-chdir=\S+))+"
# A checkout has many files of these names, so a note must give the directory too.
_GENERIC = r"(?i)(?:index|main|mod|lib|__init__|utils?|types?|config|tests?|readme|page|route)\b"
_PLAIN = r"[a-z][\w:-]*"  # a subcommand, as opposed to a flag or a file


class Mention(NamedTuple):
    words: str  # a note that has the pattern has these
    pattern: str
    precision: int  # how many words or parts of a path it has


def of_file(file: str, checkout: str) -> list[Mention]:
    """How a note might name a file: by the last one, two or three parts of its path."""
    parts = file.removeprefix(f"{checkout}/").removeprefix("./").split("/")[-3:]
    if len(file) > _LONGEST or not parts[-1]:
        return []
    found = []
    for size in range(len(parts), 0, -1):
        path, before = "/".join(parts[-size:]), r"(?<![\w./-])(?:\./)?"
        if size == len(parts) > 1:
            before = r"(?<![\w.-])"  # the note may give it in a checkout that is elsewhere
        elif size == 1 and "." not in path:
            before = "`"  # or else it is an ordinary word
        if size > 1 or len(parts) == 1 or not re.match(_GENERIC, path):
            pattern = rf"{before}{re.escape(path)}(?![A-Za-z0-9_/-]|\.[A-Za-z])"
            found.append(Mention(parts[-1], pattern, size))
    return found


def of_command(line: str, checkout: str) -> list[Mention]:
    """How a note might name a command line: by each command's first words, and by its files."""
    found: list[Mention] = []
    for command in _commands(line):
        found += [] if _is_reader(command) else _by_first_words(command)
        if not _only_reads(command):
            for word in command:
                if re.fullmatch(r"[^\s=:]*(?:/[\w.-]+|\w\.[a-z]\w{0,4})", word):
                    found += of_file(word, checkout)
    return list(dict.fromkeys(found))[:_MOST_MENTIONS]


def only_reads(line: str) -> bool:
    return all(map(_only_reads, _commands(line)))


def _commands(line: str) -> Iterator[list[str]]:
    """Split a line into commands, each starting with its program. Here-documents are left out."""
    line = re.sub(_HERE_DOCUMENT, r"\2\n", line[:_LONGEST]).replace("\\\n", " ")
    line = re.sub(_OPTIONS_FIRST, r"\1", line)
    line = re.sub(r"\d?>&\d|[\d&]?>\s*/dev/null|(?m:^[ \t]*#.*)", " ", line)
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # it was cut inside a quotation
        tokens = line.split()
    for is_between, group in groupby(
        tokens, lambda token: bool(token) and not token.strip(";&|()")
    ):
        command = list(dropwhile(lambda word: re.fullmatch(_BEFORE, word, re.S), group))
        if re.fullmatch(_RUNNER, " ".join(command[:2])) and command[2:]:
            yield command[2:]
        if command and not is_between:
            yield command


def _is_reader(command: list[str]) -> bool:
    program, *arguments = command
    if program in _READERS.split():
        return not any(word.startswith(_WRITING_FLAGS.get(program, ())) for word in arguments)
    if arguments == ["version"] or (arguments[:1] == ["get"] and program != "go"):
        return True
    return not set(arguments[:2]).isdisjoint(_READING_WORDS.split())


def _only_reads(command: list[str]) -> bool:
    return _is_reader(command) and {">", ">>"}.isdisjoint(command)


def _by_first_words(command: list[str]) -> Iterator[Mention]:
    """`git push` names `git push origin`, but `npm run lint` does not name `npm run build`."""
    program, *arguments = command
    lead = [program, *takewhile(lambda word: re.fullmatch(_PLAIN, word), arguments[:2])]
    if len(lead) == 1 or program not in _WITH_SUBCOMMANDS.split():
        yield Mention(program, f"`{re.escape(program)}`", 1)
    if len(lead) == 1:  # `rm -rf`
        lead += [word for word in arguments[:1] if len(word) < 40]
    for size in range(len(lead), 1, -1):
        words = " ".join(lead[:size])
        before, after = (r"(?<![\w-])", "") if size == len(lead) else ("`", "(?! [a-z])")
        yield Mention(words, rf"{before}{re.escape(words)}(?![A-Za-z0-9_-]){after}", size)
