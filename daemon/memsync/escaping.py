"""Text from notes, names and remotes is shown as text, to a person and to the model alike.

Errors, the terminal, the page, the hooks and the MCP server all put what they show through here.
"""

# Control characters but tab and newline, and the marks that reorder text.
_UNSAFE = [(0x00, 0x08), (0x0B, 0x1F), (0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for low, high in _UNSAFE for code in range(low, high + 1)}


def plain(text: object) -> str:
    """With every escape sequence disarmed. For a note's own lines."""
    return str(text).translate(_ESCAPES).encode(errors="backslashreplace").decode()


def on_one_line(text: object) -> str:
    """For a name, or a sentence with names in it: a line break in one must not forge a line."""
    return plain(text).replace("\n", "\\n")


def as_lines(text: str | list[str]) -> str:
    """One line, or several that memsync itself has parted."""
    return "\n".join(map(on_one_line, [text] if isinstance(text, str) else text))
