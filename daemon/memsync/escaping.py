"""Text from notes, names and remotes is shown as text, to a person and to the model alike.

Errors, the terminal, the page, the hooks and the MCP server all put what they show through here.
"""

import re
from collections.abc import Iterable

# Control characters but tab and newline, and the marks that reorder text.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: object) -> str:
    """With every escape sequence disarmed. For a note's own lines."""
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], str(text))


def on_one_line(text: object) -> str:
    """For a name, or a sentence with names in it: a line break in one must not forge a line."""
    return plain(text).replace("\n", "\\n")


def as_lines(text: str | Iterable[str]) -> str:
    """One line, or several that memsync itself has parted."""
    return "\n".join(map(on_one_line, [text] if isinstance(text, str) else text))
