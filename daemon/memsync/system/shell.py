"""Commands that are printed for a person to copy."""

import os
import shlex


def join(*words: object) -> str:
    """On one line, in characters that a terminal shows as they are."""
    return " ".join(_quote(str(word)) for word in words)


def to_edit(file: object) -> str:
    """Opens the file in the user's editor."""
    return f"${{EDITOR:-vi}} {join(file)}"


def _quote(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    plain = (chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in os.fsencode(word))
    return f"\"$(printf '{''.join(plain)}')\""
