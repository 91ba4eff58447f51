"""Finding credentials in a text, in linear time and without the network.

A secret is known by its own look (``secret_shapes``) or by what stands before it
(``secret_labels``). Patterns are compiled when a text first needs them, since hooks scan a prompt
in a new process.
"""

import codecs
import hashlib
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from memsync.notes.secret_labels import announced, in_commands, in_tables, labelled
from memsync.notes.secret_shapes import Span, exact_tokens, other_tokens, random_words

# The surest comes first.
_SEARCHES = (exact_tokens, other_tokens, in_commands, labelled, in_tables, random_words, announced)


class Secret(NamedTuple):
    line: int
    kind: str
    fingerprint: str
    """A hash of the token, by which it can be allowed without being kept."""


def find_secrets(text: str) -> list[Secret]:
    """Every secret, in order. Lines count from 1."""
    text = text.replace("\0", "")  # UTF-16 that was read as bytes still shows its tokens
    secrets, line, counted = [], 1, 0
    for start, end, kind in _spans(text):
        line, counted = line + text.count("\n", counted, start), start
        token = "".join(text[start:end].split()).encode(errors="replace")
        secrets.append(Secret(line, kind, hashlib.sha256(token).hexdigest()))
    return secrets


def secrets_in(name: str, data: bytes) -> list[Secret]:
    """Those of a file of any kind, and of its name.

    The bytes are searched as they are, so no guess at the encoding can hide a token.
    """
    readings = [data.decode(errors="replace"), name]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        readings.insert(0, data.decode("utf-16", "replace"))
    found: dict[str, Secret] = {}
    for secret in (secret for text in readings for secret in find_secrets(text)):
        found.setdefault(secret.fingerprint, secret)
    return list(found.values())


def redact(text: str) -> str:
    """The text with ``[redacted]`` in the place of each secret."""
    if "\0" in text and find_secrets(text):
        text = text.replace("\0", "")
    parts, position = [], 0
    for start, end, _ in _merged(span for search in _SEARCHES for span in search(text)):
        parts += [text[position:start], "[redacted]"]
        position = end
    return "".join([*parts, text[position:]])


def _spans(text: str) -> list[Span]:
    """Where the secrets are, in order.

    What a search finds is dropped if it overlaps what a surer one found, so a token has the same
    kind and fingerprint with a label as without.
    """
    spans: list[Span] = []
    for search in _SEARCHES:
        spans = sorted(spans + [new for new in _merged(search(text)) if not _overlaps(new, spans)])
    return spans


def _overlaps(span: Span, ordered: list[Span]) -> bool:
    start, end, _ = span
    following = bisect_right(ordered, start, key=lambda other: other[1])
    return following < len(ordered) and ordered[following][0] < end


def _merged(found: Iterable[Span]) -> list[Span]:
    """In order. Overlapping ones become one, of the first one's kind."""
    spans: list[Span] = []
    for start, end, kind in sorted(found, key=lambda span: span[0]):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]), spans[-1][2])
        else:
            spans.append((start, end, kind))
    return spans
