"""Reading a shell command line: the commands that it would run, and the files that they change.

Nothing is run. So it sees what the line spells out, and not what a script or an alias does.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
# Each runs the command that follows it. With it are its short options that take a value.
_WRAPPERS = {
    "builtin": "", "bunx": "p", "command": "", "doas": "u", "env": "uC", "exec": "a",
    "flock": "wE", "ionice": "cn", "nice": "n", "nohup": "", "npx": "p", "setsid": "",
    "stdbuf": "ioe", "sudo": "ugChpRT", "time": "fo", "timeout": "ks", "uvx": "p", "watch": "n",
    ".": "", "source": "", "xargs": "adEILnPs",
}  # fmt: skip
_RUNNER = r"(?:uv|poetry|pipenv) run|(?:bundle|pnpm|npm) exec|(?:pnpm|yarn) dlx"
_LONG_WITH_A_VALUE = """
    --chdir --directory --env-file --exclude --extra --from --group --include --kill-after
    --max-args --package --project --python --reference --signal --unset --user --with
"""
_VERSION = r"(?<=^python)[\d.]+$|(?<=^pip)[\d.]+$|(?<=.)@[\w.^~]+$"
_CHANGE_THEIR_FILES = ("rm", "tee", "touch", "truncate", "unlink", "shred")
_COPIERS = ("cp", "install", "ln", "mv", "rsync")
_EDITORS = ("sed", "perl", "yq")  # with -i
_IN_PLACE = r"-[a-zEI0-9]*i|--in-?place"
_TOP = "git rev-parse --show-toplevel"  # it is kept like a variable
_BRACES = r"([^{}\s]*+)\{([^{},\s]*+,[^{}\s]*+)\}([^{}\s]*+)"
_EXPANDED = rf"\\([\"\\$`])|\$(\w+)|\$\{{(\w+)(?::?-([^${{}}]*))?\}}|\$\((pwd|{_TOP})\)"
_DEEPEST = 8  # shells inside shells
_MOST_TURNS = 20  # of the loops that are read once for each of their values
_LONGEST_VALUE = 4096


class Command(NamedTuple):
    words: Sequence[str]  # the program first. There are none for a redirection alone
    directory: str  # that it runs in
    outputs: Sequence[str] = ()  # the files that it is redirected to

    @property
    def program(self) -> str:
        """Without its directory or a version, as in `python3` and `prisma@latest`."""
        return re.sub(_VERSION, "", posixpath.basename(self.words[0])) if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not is_option(word)]

    @property
    def changed_files(self) -> list[str]:
        """As far as its redirections and the usual tools tell. They may have wildcards."""
        files, program, words = list(self.outputs), self.program, self.words[1:]
        pairs = pairwise(self.words)
        values = {word for option, word in pairs if option in _LONG_WITH_A_VALUE.split()}
        operands = [word for word in self.operands if word not in values]
        if program == "git" and words[:1] == ["-C"] and words[2:]:
            return Command(["git", *words[2:]], self._path(words[1])).changed_files
        if program == "git" and operands[:1] in (["rm"], ["mv"]):
            is_dry = not {"-n", "--dry-run"}.isdisjoint(words)
            return [] if is_dry else Command(words, self.directory).changed_files
        if program in _CHANGE_THEIR_FILES:
            files += operands[1:] if program == "touch" and "-r" in words else operands
        elif program in _COPIERS and operands:
            files += self._copied_to(operands)
        elif program in _EDITORS and any(re.match(_IN_PLACE, word) for word in words):
            has_script = any(word.startswith("--expression=") for word in words)
            files += operands if has_script else operands[1:]
        return [self._path(file) for file in files if file]

    def _copied_to(self, operands: list[str]) -> list[str]:
        """A file that goes into a directory changes nothing else there."""
        given = [word for option, word in pairwise(self.words) if option == "-t"]
        target = given[0] if given and self.program != "rsync" else operands[-1]
        sources, found = [word for word in operands if word != target], [target]
        if target.endswith("/") or os.path.isdir(self._path(target)):
            found = [f"{target}/{posixpath.basename(source.rstrip('/'))}" for source in sources]
        return found + sources if self.program == "mv" else found

    def _path(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, file))


def is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def commands_in(line: str, directory: str = "/", home: str = "~", top: str = "/") -> list[Command]:
    """A command behind ``sudo``, ``sh -c`` or the like is there both with and without that."""
    return list(_Shell(directory, {"HOME": home, _TOP: top}).read(line))


class _Shell:
    """Follows the variables and the directory through a line."""

    def __init__(self, directory: str, variables: dict[str, str], depth: int = 0) -> None:
        self._directory, self._variables, self._depth = directory, variables, depth
        self._turns, self._earlier = 0, list[str]()

    def read(self, line: str) -> Iterator[Command]:
        source = line.replace("\0", "").replace("\\\n", "").encode(errors="replace")
        # A long chain nests too deeply for recursion, so each open node has its place in a list.
        opened = [iter([_parsed(source)])]
        while opened:
            if (node := next(opened[-1], None)) is None:
                opened.pop()
                continue
            if node.type == "command":
                yield from self._run(node)
            elif node.type == "file_redirect" and (outputs := self._outputs(node)):
                yield Command((), self._directory, outputs)
            elif node.type == "variable_assignment":
                name, value = (node.child_by_field_name(part) for part in ("name", "value"))
                self._variables[_text(name)] = self._value(value)[:_LONGEST_VALUE]
            opened.append(self._inside(node))

    def _inside(self, node: "Node") -> Iterator["Node"]:
        before = self._directory
        yield from node.named_children
        if node.type == "for_statement" and (body := node.child_by_field_name("body")):
            for value in self._words(node.children_by_field_name("value")):
                if (turns := self._turns + 1) <= _MOST_TURNS:
                    self._turns = turns
                    self._variables[_text(node.child_by_field_name("variable"))] = value
                    yield body
        if node.type in ("subshell", "command_substitution"):
            self._directory = before

    def _run(self, node: "Node") -> Iterator[Command]:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        redirections = _redirections(node)
        for one in redirections:  # the parser takes the words after a redirection for its own
            parts += one.children_by_field_name("destination")[1:]
        waiting = [self._words(parts)]
        while waiting:
            if not (words := waiting.pop()):
                continue
            yield (command := Command(words, self._directory))
            self._follow_directory(command)
            if (script := self._script(command, redirections)) and self._depth < _DEEPEST:
                inner = _Shell(self._directory, dict(self._variables), self._depth + 1)
                yield from inner.read(script)
            waiting += _run_by_find(words) if command.program == "find" else [_run_by(command)]

    def _follow_directory(self, command: Command) -> None:
        target = next(iter(command.operands), self._variables["HOME"])
        if command.program == "popd" or (command.program, target) == ("cd", "-"):
            self._directory = self._earlier.pop() if self._earlier else self._directory
        elif command.program in ("cd", "pushd"):
            self._earlier.append(self._directory)
            self._directory = posixpath.normpath(posixpath.join(self._directory, target))

    def _script(self, command: Command, redirections: list["Node"]) -> str | None:
        """The text that the command has a shell run."""
        if command.program == "eval":
            return " ".join(command.words[1:])
        if command.program not in _SHELLS:
            return None
        if (at := _place_of_c(command)) is not None:
            return next((word for word in command.words[at:] if not is_option(word)), None)
        for one in () if command.operands else redirections:
            for part in one.named_children:
                if part.type == "heredoc_body":
                    return _text(part)
                if one.type == "herestring_redirect":
                    return self._value(part)
        return None

    def _outputs(self, redirection: "Node") -> list[str]:
        is_writing = any(
            part.type in (">", ">>", "&>", "&>>", ">|") for part in redirection.children
        )
        files = self._words(redirection.children_by_field_name("destination")[:1])
        return [file for file in files if is_writing and not file.startswith("/dev/")]

    def _words(self, nodes: list["Node"]) -> list[str]:
        found: list[str] = []
        for node in nodes:
            part = node.named_children[0] if node.type == "command_name" else node
            is_split = part.type in ("simple_expansion", "expansion")
            value = self._value(part)
            if braces := part.type == "concatenation" and re.fullmatch(_BRACES, value):
                found += (f"{braces[1]}{one}{braces[3]}" for one in braces[2].split(","))
            else:
                found += value.split() if is_split else [value]
        return found

    def _value(self, node: "Node | None") -> str:
        """Without its quoting. A variable that the line does not set stays as it is written."""
        if node is None:
            return ""
        text = _text(node)
        if node.type == "word":
            if text.partition("/")[0] == "~":
                text = self._variables["HOME"] + text[1:]
            return re.sub(r"\\(.)", r"\1", text)
        if node.type in ("raw_string", "ansi_c_string"):
            return text.removeprefix("$")[1:-1]
        if node.type == "concatenation":
            return "".join(map(self._value, node.children))
        if found := re.fullmatch(r"(?:\$\(|`)(?:which|command -v) (\S+)[)`]", text):
            return found[1]
        if node.type in ("string", "simple_expansion", "expansion", "command_substitution"):
            return re.sub(_EXPANDED, self._expand, text[1:-1] if node.type == "string" else text)
        return text

    def _expand(self, found: re.Match[str]) -> str:
        escaped, name, in_braces, default, asked = found.groups()
        known = {"PWD": self._directory, "pwd": self._directory} | self._variables
        return escaped or known.get(name or in_braces or asked, default or found[0])


def _run_by(command: Command) -> list[str]:
    """The command that this one runs, if it is a wrapper."""
    program, rest = command.program, list(command.words[1:])
    leading = list(takewhile(is_option, rest))
    if program == "python" and "-m" in leading:
        return rest[rest.index("-m") + 1 :]
    if rest and re.fullmatch(_RUNNER, f"{program} {rest[0]}"):
        rest, with_value = rest[1:], ""
    elif program in _SHELLS and _place_of_c(command) is None and "-n" not in leading:
        with_value = "o"  # what follows is a script's file
    elif program in _WRAPPERS and rest[:1] not in (["-v"], ["-V"]):
        with_value = _WRAPPERS[program]
    else:
        return []
    at = 0
    while at < len(rest) and (is_option(rest[at]) or re.match(r"\w+=|[\d.]+[smhd]?$", rest[at])):
        is_short = re.fullmatch("-[A-Za-z]+", rest[at]) and rest[at][-1] in with_value
        at += 2 if is_short or rest[at] in _LONG_WITH_A_VALUE.split() else 1
    return rest[at + 1 :] if program == "flock" else rest[at:]  # its lock's file comes first


def _run_by_find(words: list[str]) -> list[list[str]]:
    """What each `-exec` runs, with the places that are searched for its `{}`."""
    places = [f"{place}/{{}}" for place in takewhile(lambda word: not is_option(word), words[1:])]
    found: list[list[str]] = []
    for at in (at for at, word in enumerate(words) if word in ("-exec", "-execdir")):
        own = takewhile(lambda word: word not in (";", "+", "-exec", "-execdir"), words[at + 1 :])
        found.append([it for word in own for it in (places if word == "{}" else [word])])
    return found


def _place_of_c(shell: Command) -> int | None:
    """An option after a script's name is the script's."""
    for at, (before, word) in enumerate(pairwise(shell.words), 1):
        if re.fullmatch("-[a-z]*c[a-z]*", word):
            return at
        if not (is_option(word) or re.fullmatch("-[a-z]*o", before)):
            break
    return None


def _parsed(source: bytes) -> "Node":
    """After a pipeline of three, the parser may take the next line for more arguments."""
    from tree_sitter import Parser

    parser = Parser(_bash())
    root = parser.parse(source).root_node
    for _ in range(_DEEPEST if source.count(b"|") > 1 and b"\n" in source else 0):
        ends, nodes = [], [root]
        while nodes:
            parts = (node := nodes.pop()).children
            nodes += parts
            if node.type in ("command", "file_redirect", "redirected_statement"):
                gaps = ((one.end_byte, other.start_byte) for one, other in pairwise(parts))
                ends += [start for start, end in gaps if b"\n" in source[start:end]]
        if not ends:
            break
        source = b";".join(source[a:b] for a, b in pairwise([0, *sorted(ends), len(source)]))
        root = parser.parse(source).root_node
    return root


def _redirections(command: "Node") -> list["Node"]:
    """The parser gives those of a chain's last command to the whole chain."""
    found, above = command.children_by_field_name("redirect"), command.parent
    if above and above.type in ("list", "pipeline") and above.end_byte == command.end_byte:
        above = above.parent
    if above and above.type == "redirected_statement":
        found += above.children_by_field_name("redirect")
    return found


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@cache
def _bash() -> "Language":
    """It takes as long to load as Python does to start, and a prompt's hook has no use for it."""
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
