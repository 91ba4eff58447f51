"""The settings file: one commented YAML mapping in which every setting has a default.

PyYAML is imported only where the file is decoded, which ``status`` can mostly do without.
"""

from __future__ import annotations

import difflib
import json
import os
import re
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memsync.config.paths import DEFAULT
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.notes.text import decode
from memsync.system import disk, shell

if TYPE_CHECKING:
    import yaml

MAX_BYTES = 1 << 20
HERE = "here"  # as a home: this machine
LOCAL, SYNC, OFF = "local", "sync", "off"  # what becomes of handoffs
NAME_RULE = f"lower-case letters, digits, - and _, and neither {DEFAULT} nor {HERE}"
# The keys of an entry under `remotes:`, each with a setting that takes the same kind of value.
_REMOTE_KEYS = {
    "url": "remote",
    "for": "sync",
    "encrypt": "encrypt",
    "ssh_command": "ssh_command",
    "public_remote": "public_remote",
}


class RemoteSettings(NamedTuple):
    name: str
    url: str
    patterns: tuple[str, ...] = ()  # `for:`, the checkouts whose projects live there
    encrypt: bool = False
    ssh_command: str | None = None
    public_remote: str | None = None


def is_remote_name(name: str) -> bool:
    """It becomes part of a ref and of a file's name, on disks that fold case too."""
    return bool(re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name)) and name not in (DEFAULT, HERE)


def _setting(default: Any, about: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"about": about, "choices": choices})


@dataclass(frozen=True)
class Settings:
    machine: str | None = _setting(None, "This machine's name in the history. Default: host name.")
    remote: str | None = _setting(None, "Your own git repository. Set it with `memsync init URL`.")
    encrypt: bool = _setting(
        False, "The remote is encrypted. Set it with `memsync init --encrypt`."
    )
    public_remote: str | None = _setting(
        None, "The remote that anyone may read. Set it with `memsync init --allow-public`."
    )
    ssh_command: str | None = _setting(None, "Picks a key, such as: ssh -i ~/.ssh/memsync")
    remotes: tuple[RemoteSettings, ...] = _setting(
        (), "More remotes, each for some checkouts. Add one with `memsync remote add`."
    )
    exclude: tuple[str, ...] = _setting(
        (), 'Paths and origins that are not recorded, such as ["~/scratch", "github.com/acme/*"].'
    )
    local_only: tuple[str, ...] = _setting((), "Paths and origins that are recorded, not pushed.")
    new_projects: str = _setting(
        "sync",
        "What a project gets when it starts here: sync or local_only.",
        ("sync", "local_only"),
    )
    sync: tuple[str, ...] = _setting(
        (), "Paths and origins that sync even though new_projects is, or was, local_only."
    )
    user_memory: bool = _setting(False, "Also sync your own CLAUDE.md, rules/ and agent-memory/.")
    recall: bool = _setting(True, "Show the model the notes that fit each prompt.")
    client_directory: str | None = _setting(
        None, "The client's directory. Default: the one that the client uses."
    )
    local_files: bool = _setting(
        False, "Also sync each checkout's CLAUDE.local.md and agent-memory-local/."
    )
    handoffs: str = _setting(
        LOCAL,
        "Where work was left off, with your prompts: local, sync or off.",
        (LOCAL, SYNC, OFF),
    )
    throwaway: bool = _setting(
        False, "This machine may vanish at any time. Set it with `memsync init --throwaway`."
    )

    @property
    def machine_name(self) -> str:
        return self.machine or os.uname().nodename.partition(".")[0] or "machine"

    @property
    def all_remotes(self) -> dict[str, RemoteSettings]:
        """By name, the default one first."""
        remotes = (self.entry_for(DEFAULT), *self.remotes)
        return {remote.name: remote for remote in remotes if remote.url}

    def entry_for(self, name: str) -> RemoteSettings:
        """Its ``url`` is empty if there is no such remote."""
        if name == DEFAULT:
            options = self.encrypt, self.ssh_command, self.public_remote
            return RemoteSettings(name, self.remote or "", (), *options)
        return next((one for one in self.remotes if one.name == name), RemoteSettings(name, ""))

    def with_remote(self, remote: RemoteSettings) -> Settings:
        """With that remote added or changed, or removed if its ``url`` is empty."""
        if remote.name == DEFAULT:
            return replace(
                self,
                remote=remote.url or None,
                encrypt=remote.encrypt,
                ssh_command=remote.ssh_command,
                public_remote=remote.public_remote,
            )
        named = {one.name: one for one in (*self.remotes, remote)}
        return replace(self, remotes=tuple(one for one in named.values() if one.url))


_FIELDS = {setting.name: setting for setting in fields(Settings)}


def load_settings(path: Path) -> Settings:
    import yaml

    values: dict[str, Any] = {}
    for key, node in _pairs(path, _read(path)):
        where = f"Line {key.start_mark.line + 1} of {path}"
        name = key.value if isinstance(key, yaml.ScalarNode) else ""
        if name not in _FIELDS:
            near = difflib.get_close_matches(name, _FIELDS, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(_FIELDS)}."
            raise _wrong(path, f"{where} has the unknown setting {name!r}. {hint}")
        if name in values:
            raise _wrong(path, f"{where} sets {name!r} a second time.")
        try:
            values[name] = _remotes(path, node) if name == "remotes" else _value(name, node)
        except ValueError as error:
            raise _wrong(path, f"{where}: {name!r} must be {error}.") from None
    return Settings(**values)


def change_settings(path: Path, **changes: Any) -> None:
    """Set single values, keeping the rest of the file as the user wrote it."""
    old = load_settings(path)
    text = _read(path) or _template()
    if not _can_grow(path, text):
        text = _template() + "\n# As it was before:\n" + re.sub(r"(?m)^(?=.)", "#   ", text)
        changes = {k: v for k, v in vars(old).items() if v != _FIELDS[k].default} | changes
    for name, value in changes.items():
        text = _with_items_added(path, text, name, value) or _with_value(path, text, name, value)
    disk.make_private_directory(path.parent)
    disk.replace_file(path.resolve(), text.encode())


def _with_value(path: Path, text: str, name: str, value: Any) -> str:
    line = _remotes_text(value) if name == "remotes" else f"{name}: {_as_yaml(value)}"
    spans = [
        (key.start_mark.index, _end_of(node))
        for key, node in _pairs(path, text)
        if key.value == name
    ] or [found.span() for found in re.finditer(rf"(?m)^# {name}: [^\r\n]*", text)]
    if not spans:
        return text.rstrip("\n") + f"\n{line}\n"
    start, end = spans[0]
    inside = text[start:end].splitlines()[:-1]  # the last line's comment lies after the span
    found = (re.search(r"\s#", f" {one}") for one in inside)
    comments = "".join(f"{one.string[one.start() + 1 :]}\n" for one in found if one)
    return text[:start] + comments + line + ("\n" if text[:end].endswith("\n") else "") + text[end:]


def _with_items_added(path: Path, text: str, name: str, value: object) -> str | None:
    """If a list that has a line for each item only grows. Those lines may have comments."""
    import yaml

    node = next((node for key, node in _pairs(path, text) if key.value == name), None)
    if not (isinstance(value, list) and isinstance(node, yaml.SequenceNode)) or node.flow_style:
        return None
    present = [item.value for item in node.value]
    if value[: len(present)] != present:
        return None
    start, indent = node.start_mark.index, " " * node.start_mark.column
    if not text.startswith("-", start):  # a tag or an anchor comes first
        return None
    rest_of_line = text[_end_of(node) - 1 :].partition("\n")[0]
    end = _end_of(node) - 1 + len(rest_of_line)
    lines = (f"\n{indent}- {_as_yaml(item)}" for item in value[len(present) :])
    return text[:end] + "".join(lines) + text[end:]


def _as_yaml(value: object) -> str:
    """JSON is YAML, but for a few characters that YAML refuses or reads as line breaks."""
    text = json.dumps(value, ensure_ascii=False)
    unfit = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
    return re.sub(unfit, lambda found: f"\\u{ord(found[0]):04x}", text)


def _remotes_text(remotes: tuple[RemoteSettings, ...]) -> str:
    lines = ["remotes:"]
    for name, *values in remotes:
        lines.append(f"  {name}:")
        pairs = zip(_REMOTE_KEYS, values, strict=True)
        lines += (f"    {key}: {_as_yaml(value)}" for key, value in pairs if value)
    return "\n".join(lines)


def _end_of(node: yaml.Node) -> int:
    """By YAML's own count, a block would take in the comments that follow it."""
    import yaml

    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end_of(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)


def _can_grow(path: Path, text: str) -> bool:
    """Whether single lines can be changed or added.

    Not after JSON, an indented mapping or a document's end, nor where two settings share a value.
    """
    import yaml

    if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
        return False
    try:
        return len(_pairs(path, f"{text}\nmachine: x\n")) == len(_pairs(path, text)) + 1
    except MemsyncError:
        return False


def _template() -> str:
    return "# memsync's settings. A line that is commented out shows the default.\n" + "".join(
        f"\n# {setting.metadata['about']}\n# {name}: {json.dumps(setting.default)}\n"
        for name, setting in _FIELDS.items()
    )


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise _wrong(path, f"{path} cannot be read: {error.strerror}.") from None
    text = decode(data) if len(data) <= MAX_BYTES else None
    if text is None:
        raise _wrong(path, f"{path} is not a text file of at most 1 MiB.")
    return text


@lru_cache(maxsize=1)
def _pairs(path: Path, text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """Nodes rather than values: they know their line, and aliases are never expanded."""
    import yaml

    try:
        document = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"Line {mark.line + 1} of {path}" if mark else str(path)
        problem = getattr(error, "problem", None) or "it cannot be parsed"
        raise _wrong(path, f"{where} is not valid YAML: {problem}.") from None
    if document is None or _is_null(document):
        return []
    if not isinstance(document, yaml.MappingNode):
        line = document.start_mark.line + 1
        raise _wrong(path, f"Line {line} of {path} is not of the form `name: value`.")
    return list(document.value)


def _value(name: str, node: yaml.Node) -> Any:
    import yaml

    setting = _FIELDS[name]
    if _is_null(node):
        return setting.default
    if isinstance(setting.default, tuple):
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(item, yaml.ScalarNode) and item.value for item in items):
            raise ValueError("a list of paths and origins")
        # Taken as one pattern, these would match nothing, and so keep nothing back.
        unquoted = (item.value for item in items if not getattr(item, "style", None))
        if any(re.search("^[“”‘’„]|, ", pattern) for pattern in unquoted):
            raise ValueError('a list with straight quotes, such as ["~/a", "~/b"]')
        return tuple(item.value for item in items)
    text = node.value if isinstance(node, yaml.ScalarNode) else None
    if isinstance(setting.default, bool):
        if text is None or text.lower() not in yaml.SafeLoader.bool_values:
            raise ValueError("true or false")
        return yaml.SafeLoader.bool_values[text.lower()]
    choices = setting.metadata["choices"]
    if text is None or (choices and text not in choices):
        raise ValueError(" or ".join(choices) or "text")
    return text or setting.default


def _remotes(path: Path, node: yaml.Node) -> tuple[RemoteSettings, ...]:
    import yaml

    if _is_null(node) or node.value == []:
        return ()
    if not isinstance(node, yaml.MappingNode):
        raise ValueError("names, each with `url:` and `for:` indented under it")
    found: dict[str, RemoteSettings] = {}
    for key, entry in node.value:
        where, name = f"Line {key.start_mark.line + 1} of {path}", str(key.value)
        if not is_remote_name(name):
            raise _wrong(path, f"{where}: the name of a remote must be {NAME_RULE}.")
        if name in found:
            raise _wrong(path, f"{where} names the remote {name} a second time.")
        found[name] = _remote(path, name, entry)
    return tuple(found.values())


def _remote(path: Path, name: str, node: yaml.Node) -> RemoteSettings:
    import yaml

    given = {}
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            where = f"Line {key.start_mark.line + 1} of {path}"
            if str(key.value) not in _REMOTE_KEYS or key.value in given:
                known = ", ".join(_REMOTE_KEYS)
                raise _wrong(path, f"{where}: a remote takes each of these once: {known}.")
            try:
                given[key.value] = _value(_REMOTE_KEYS[key.value], value)
            except ValueError as error:
                raise _wrong(path, f"{where}: {key.value!r} must be {error}.") from None
    if not given.get("url"):
        where = f"Line {node.start_mark.line + 1} of {path}"
        raise _wrong(path, f"{where}: the remote {name} needs a `url:` indented under it.")
    values = (given.get(key, _FIELDS[like].default) for key, like in _REMOTE_KEYS.items())
    return RemoteSettings(name, *values)


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _wrong(path: Path, message: str) -> MemsyncError:
    fix = shell.to_edit(path)
    return MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
