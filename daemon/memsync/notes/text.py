"""Telling text from other files, however it was saved."""

import re

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (b"\xff\xfe\0\0", "utf-32-le"),
    (b"\0\0\xfe\xff", "utf-32-be"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
    (b"\xef\xbb\xbf", "utf-8"),
)
_SIGNATURES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\3\4", b"\x1f\x8b")
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])
_STRAY_CONTROLS = 2


def decode(data: bytes) -> str | None:
    """The text to read, without a byte order mark; None for a file that is not text."""
    found = encoding(data)
    if found is None:
        return None
    mark, codec = found
    if codec == "utf-8":
        return repair(data[len(mark) :].decode(codec, "surrogateescape"))
    return data[len(mark) :].decode(codec, "replace")


def encoding(data: bytes) -> tuple[bytes, str] | None:
    """The byte order mark and the codec. Every superset of ASCII counts as "utf-8"."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            text = data[len(mark) :].decode(codec, "replace")
            broken = 0 if codec == "utf-8" else text.count("\ufffd")
            is_text = _is_text(text.encode()) and broken <= 1 + len(text) // 200
            return (mark, codec) if is_text else None
    if data.startswith(_SIGNATURES):
        return None
    if b"\0" in data and (wide := _unmarked_wide_codec(data)):
        return b"", wide
    return (b"", "utf-8") if _is_text(data) else None


def repair(text: str) -> str:
    """Read the bytes that "surrogateescape" kept as Windows-1252, or failing that Latin-1."""
    if text.isascii() or not re.search("[\udc80-\udcff]", text):
        return text
    table = {0xDC00 + b: bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(128, 256)}
    return text.translate(table)


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def _is_text(data: bytes) -> bool:
    # A crash can pad a text file with NULs, so a run of them at the end counts once.
    content = data.rstrip(b"\0")
    odd = len(content) - len(content.translate(None, _CONTROLS)) + (content != data)
    if odd == 0:
        return True
    if "\ufffd" in content.decode("utf-8", "replace"):
        return odd * 50 <= len(content) or (odd == 1 and len(content) > 15)
    return odd * 4 < len(content) and odd <= _STRAY_CONTROLS + len(content) // 20


def _unmarked_wide_codec(data: bytes) -> str | None:
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = data.decode(codec)
        except UnicodeDecodeError:
            continue
        # Almost any bytes are valid UTF-16, but only text gives this much ASCII.
        plain = text.encode("ascii", "ignore")
        if (
            len(plain) > 1
            and len(plain) * 3 > len(text)
            and plain == plain.translate(None, _CONTROLS)
        ):
            return codec
    return None
