"""Reading a shell command line: the commands that it would run, and the files that they change.

Nothing is run. So it sees what the line spells out, and not what a script or an alias does.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
# Each runs the command that follows it. With it are its short options that take a value.
_WRAPPERS = {
    "builtin": "", "bunx": "p", "command": "", "doas": "u", "env": "uC", "exec": "a",
    "flock": "wE", "ionice": "cn", "nice": "n", "nohup": "", "npx": "p", "setsid": "",
    "stdbuf": "ioe", "sudo": "ugChpRT", "time": "fo", "timeout": "ks", "uvx": "p", "watch": "n",
    "xargs": "adEILnPs",
}  # fmt: skip
_RUNNER = r"(?:uv|poetry|pipenv) run|(?:bundle|pnpm|npm) exec|python[\d.]* -m"
_CHANGE_THEIR_FILES = ("rm", "mv", "tee", "touch", "truncate", "unlink", "shred")
_CHANGE_THE_LAST_FILE = ("cp", "install", "ln", "rsync")
_EDITORS = ("sed", "perl", "yq")  # with -i
_DEEPEST = 8  # shells inside shells
_MOST_TURNS = 20  # of the loops that are read once for each of their values
_LONGEST_VALUE = 4096


class Command(NamedTuple):
    words: Sequence[str]  # the program first. There are none for a redirection alone
    directory: str  # that it runs in
    outputs: Sequence[str] = ()  # the files that it is redirected to

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not is_option(word)]

    @property
    def changed_files(self) -> list[str]:
        """As far as its redirections and the usual tools tell. They may have wildcards."""
        files, operands = list(self.outputs), self.operands
        in_place = any(re.match(r"-[a-zA-Z]*i|--in-?place", word) for word in self.words[1:])
        if self.program in _CHANGE_THEIR_FILES:
            files += operands
        elif self.program in _CHANGE_THE_LAST_FILE:
            files += operands[-1:]
        elif self.program in _EDITORS and in_place:
            files += operands[1:]  # after its script
        elif self.program == "git" and operands[:1] in (["rm"], ["mv"]):
            files += operands[1:]
        return [posixpath.normpath(posixpath.join(self.directory, file)) for file in files if file]


def is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def commands_in(line: str, directory: str = "/", home: str = "~") -> list[Command]:
    """A command behind ``sudo``, ``sh -c`` or the like is there both with and without that."""
    return list(_Shell(directory, {"HOME": home}).read(line))


class _Shell:
    """Follows the variables and the directory through a line."""

    def __init__(self, directory: str, variables: dict[str, str], depth: int = 0) -> None:
        self._directory, self._variables, self._depth = directory, variables, depth
        self._turns = 0

    def read(self, line: str) -> Iterator[Command]:
        from tree_sitter import Parser

        source = line.replace("\0", "").replace("\\\n", "").encode(errors="replace")
        # A long chain nests too deeply for recursion, so each open node has its place in a list.
        opened = [iter([Parser(_bash()).parse(source).root_node])]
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
        words = self._words(parts)
        while words:
            yield (command := Command(words, self._directory))
            if command.program in ("cd", "pushd"):
                target = next(iter(command.operands), self._variables["HOME"])
                self._directory = posixpath.normpath(posixpath.join(self._directory, target))
            if (script := self._script(command, redirections)) and self._depth < _DEEPEST:
                inner = _Shell(self._directory, dict(self._variables), self._depth + 1)
                yield from inner.read(script)
            words = _run_by(command)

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
        found = []
        for node in nodes:
            part = node.named_children[0] if node.type == "command_name" else node
            is_split = part.type in ("simple_expansion", "expansion")
            found += self._value(part).split() if is_split else [self._value(part)]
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
        if node.type in ("string", "simple_expansion", "expansion"):
            inner = text[1:-1] if node.type == "string" else text
            return re.sub(r"\\([\"\\$`])|\$(\w+)|\$\{(\w+)(?::?-([^${}]*))?\}", self._expand, inner)
        found = re.fullmatch(r"(?:\$\(|`)(?:which|command -v) (\S+)[)`]", text)
        return found[1] if found else text

    def _expand(self, found: re.Match[str]) -> str:
        escaped, name, in_braces, default = found.groups()
        return escaped or self._variables.get(name or in_braces, default or found[0])


def _run_by(command: Command) -> list[str]:
    """The command that this one runs, if it is a wrapper."""
    program, rest = command.program, list(command.words[1:])
    if program == "find":
        starts = (at + 1 for at, word in enumerate(rest) if word in ("-exec", "-execdir"))
        return rest[next(starts, len(rest)) :]
    if rest and re.fullmatch(_RUNNER, f"{program} {rest[0]}"):
        rest, with_value = rest[1:], ""
    elif program in _SHELLS and _place_of_c(command) is None:
        with_value = "o"  # what follows is a script's file
    elif program in _WRAPPERS and rest[:1] not in (["-v"], ["-V"]):
        with_value = _WRAPPERS[program]
    else:
        return []
    at = 0
    while at < len(rest) and (is_option(rest[at]) or re.match(r"\w+=|[\d.]+[smhd]?$", rest[at])):
        at += 2 if len(rest[at]) == 2 and rest[at][0] == "-" and rest[at][1] in with_value else 1
    return rest[at + 1 :] if program == "flock" else rest[at:]  # its lock's file comes first


def _place_of_c(shell: Command) -> int | None:
    places = (at for at, word in enumerate(shell.words) if re.fullmatch("-[a-z]*c[a-z]*", word))
    return next(places, None)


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
