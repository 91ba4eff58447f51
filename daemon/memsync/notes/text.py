"""Reading a file as text, however an editor saved it: UTF-8, UTF-16 or Windows-1252.

The reading is for showing, searching and comparing. A note is always stored and written as bytes.
"""

import hashlib
import re

_MARKS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\xef\xbb\xbf": "utf-8"}
# No prose has these. Tabs, line ends, the bell and the escape of pasted output are not among them.
_CONTROL = re.compile("[\0-\6\x0e-\x1a\x1c-\x1f]")
_SIGNATURES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\3\4", b"\x1f\x8b")


def decode(data: bytes) -> str | None:
    """The text to read, without a byte order mark. None for an image or another binary file."""
    try:
        text = _read(data).removeprefix("\ufeff")
    except UnicodeDecodeError:
        return None
    return None if data.startswith(_SIGNATURES) or _is_binary(text) else text


def encoding(data: bytes) -> tuple[bytes, str] | None:
    """The byte order mark and the codec with which to edit a text; None for a binary file.

    Every code page counts as "utf-8", since "surrogateescape" carries its bytes through unchanged.
    """
    marked = (found for found in _MARKS.items() if data.startswith(found[0]))
    return None if decode(data) is None else next(marked, (b"", "utf-8"))


def repair(text: str) -> str:
    """Read the bytes that "surrogateescape" kept, as in a name that was typed in Latin-1."""
    return re.sub(
        "[\udc80-\udcff]+", lambda run: decode(run[0].encode(errors="surrogateescape")) or "", text
    )


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def _read(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        from ftfy import guess_bytes  # slow to import, and it would take UTF-8 for UTF-8 too

        return guess_bytes(data)[0]


def _is_binary(text: str) -> bool:
    """A few control characters are an accident, and a crash can pad a note with NULs."""
    content = text.rstrip("\0")
    odd = len(_CONTROL.findall(content)) + (content != text)
    return odd > 0 and (odd * 4 >= len(content) or odd > 2 + len(content) // 100)


# The id that git gives a note's content, without loading git.


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def tokens_in(text: str) -> int:
    """An estimate. Bytes make one that holds for other scripts too."""
    return round(len(text.encode(errors="replace")) / 3.6)
