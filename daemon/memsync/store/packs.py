"""Writing many versions of the same files and trees as one pack (gitformat-pack(5)).

An erasure gives every commit a new index and a new tree. Written one by one, each would be
compressed and flushed whole, which takes the square of a project's size. Here each is a delta
against the version before. ``git fast-import`` does that too, but takes several times as long.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterator

from pygit2.enums import ObjectType

_REF_DELTA = 7
_DEPTH = 50  # of a chain of deltas, as git has it
_ANCHOR = 32  # bytes that are looked for in the earlier version


class Pack:
    def __init__(self) -> None:
        self._ids: set[bytes] = set()
        self._data = bytearray()
        self._last: dict[str, tuple[bytes, bytes, int]] = {}  # an id, its content and its depth

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, kind: ObjectType, data: bytes, series: str | None = None) -> str:
        """Returns its id. Objects of one ``series`` are of one kind, and much alike."""
        digest = hashlib.sha1(b"%s %d\0" % (kind.name.lower().encode(), len(data)))
        digest.update(data)
        name = digest.digest()
        if name not in self._ids:
            self._ids.add(name)
            base, earlier, depth = self._last.get(series or "", (b"", b"", _DEPTH))
            depth = depth if data else _DEPTH  # git refuses a delta with no instruction
            if depth < _DEPTH:
                delta = _number(len(earlier)) + _number(len(data))
                delta += b"".join(_steps(earlier, data, 0))
                self._data += _header(_REF_DELTA, delta) + base + zlib.compress(delta, 1)
            else:
                self._data += _header(kind, data) + zlib.compress(data, 1)
            if series:
                self._last[series] = name, data, depth + 1 if depth < _DEPTH else 0
        return name.hex()

    def encode(self) -> bytes:
        header = b"PACK\0\0\0\2" + len(self).to_bytes(4)
        digest = hashlib.sha1(header)
        digest.update(self._data)
        return b"".join([header, self._data, digest.digest()])


def common_ends(one: bytes, other: bytes) -> tuple[int, int]:
    """How many bytes they share at their start, and then how many of the rest at their end."""
    shortest = min(len(one), len(other))
    head = _longest(shortest, lambda a, b: one[a:b] == other[a:b])
    tail = _longest(shortest - head, lambda a, b: one[-b : -a or None] == other[-b : -a or None])
    return head, tail


def _longest(most: int, is_same: Callable[[int, int], bool]) -> int:
    """Found by halving, since comparing bytes one by one is slow in Python."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if is_same(low, middle) else (low, middle - 1)
    return low


def _steps(old: bytes, new: bytes, offset: int) -> Iterator[bytes]:
    """The instructions that make ``new`` from ``old``, which is at that offset of its object."""
    head, tail = common_ends(old, new)
    yield from _copy(offset, head)
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    middle = len(new) // 2
    found = old.find(new[middle : middle + _ANCHOR]) if middle >= _ANCHOR else -1
    if found >= 0:
        yield from _steps(old[:found], new[:middle], offset)
        yield from _steps(old[found:], new[middle:], offset + found)
    else:
        for start in range(0, len(new), 127):
            literal = new[start : start + 127]
            yield bytes([len(literal)]) + literal
    yield from _copy(offset + len(old), tail)


def _copy(offset: int, length: int) -> Iterator[bytes]:
    for start in range(offset, offset + length, 0xFFFF):
        size = min(0xFFFF, offset + length - start)
        yield b"\xbf" + start.to_bytes(4, "little") + size.to_bytes(2, "little")


def _header(kind: int, data: bytes) -> bytes:
    """The size as a number of 7 bits to the byte, with the kind after its lowest four bits."""
    return _number(len(data) >> 4 << 7 | kind << 4 | len(data) & 15)


def _number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _number(value >> 7)
