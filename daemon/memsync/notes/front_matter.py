"""Reading front matter as text. Real notes often hold YAML that a parser rejects or cuts short."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

STAMP = "modified"
NEST = "metadata"
WHEN = "when"  # its cues: the tasks in which a note should come to mind
ARCHIVED = "archived"
INDEX_LINE = "index_line"  # of an archived note: what only its line in the index had said

_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.M)
_KEY = re.compile(r"""[ \t]*+("[^"]*+"|'[^']*+'|[^\s#:"'\[{-][^:]*+)[ \t]*+:(?=\s|$)""")
_ITEM = re.compile(r"""\s?("(?:[^"\\]|\\.){0,500}"|'[^']{0,500}'|[^,]+)""")
_FEWEST_CUES = 3
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "_": "\xa0"}


class Field(NamedTuple):
    """A key and its lines, verbatim. A comment or a stray line has the key ""."""

    key: str
    nested: bool
    lines: list[str]


def split(text: str) -> tuple[str, str]:
    """The front matter with both its `---` lines, or "" when there is none, and the rest."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return "", text
    lines = text[opening.end() : closing.start()].split("\n")
    if any(map(str.strip, lines)) and not any(map(_KEY.match, lines)):
        return "", text  # prose between two rules
    return text[: closing.end()], text[closing.end() :]


def body(text: str) -> str:
    return split(text)[1]


def fields(text: str) -> dict[str, str]:
    """Each key's value, whether the key is flat or under `metadata:`."""
    found: dict[str, str] = {}
    for field in parse(split(text)[0]):
        if field.key and not is_nest(field) and not found.get(field.key):
            found[field.key] = value(field)
    return found


def values(text: str, key: str) -> list[str]:
    """The items of a key's list, in either of YAML's styles. A single value is one item."""
    found = []
    for field in (one for one in parse(split(text)[0]) if one.key == key):
        first, rest = _after_key(field), [line.strip() for line in field.lines[1:]]
        if first.startswith("["):
            items = _ITEM.findall(" ".join([first, *rest])[1:].rpartition("]")[0])
        elif first[:1] in ("", "#") and any(line.startswith("- ") for line in rest):
            listed = "\n".join(line for line in rest if not line.startswith("#"))
            items = [item.replace("\n", " ") for item in re.split("(?m)^- ", listed)]
        else:
            found.append(value(field))
            continue
        found += (_unquote(re.sub(r"^([^\"'#]*) #.*", r"\1", it.strip()).strip()) for it in items)
    return list(filter(None, found))


def with_field(text: str, key: str, new: str | Sequence[str]) -> str:
    """The text, whose lines end in newlines, with this value or list. An empty one takes it out."""
    header, rest = split(text)
    if not new and key not in fields(text):
        return text
    found = [field for field in parse(header) if field.key != key]
    nested = [at for at, field in enumerate(found) if field.nested or is_nest(field)]
    if new:
        inner = (field.lines[0] for field in found if field.nested and field.key)
        outer = (field.lines[0] for field in found if field.key)
        margin = " " * indent(next(inner, "  ") if nested else next(outer, ""))
        if isinstance(new, str):
            lines = [f"{margin}{key}: {as_value(new)}"]
        else:
            lines = [f"{margin}{key}:", *(f"{margin}  - {as_value(item)}" for item in new)]
        found.insert(nested[-1] + 1 if nested else len(found), Field(key, bool(nested), lines))
    kept = [line for field in found for line in field.lines]
    return "\n".join(["---", *kept, "---", rest]) if kept else rest


def has_cues(text: str) -> bool:
    """Whether `when:` names several tasks. A few words there do not help recall."""
    tasks = re.split("[;,\n；，、]", "\n".join(values(text, WHEN)))
    return sum(bool(task.strip()) for task in tasks) >= _FEWEST_CUES


def is_archived(text: str) -> bool:
    return ARCHIVED in text and fields(text).get(ARCHIVED, "").lower() in ("true", "yes")


def with_value(text: str, key: str, new: str) -> str:
    """The text, whose lines end in newlines, with another value for a key that it has."""
    header, rest = split(text)
    for field in parse(header):
        if field.key == key:
            line = f"{' ' * indent(field.lines[0])}{key}: {as_value(new)}"
            header = header.replace("\n".join(["", *field.lines, ""]), f"\n{line}\n", 1)
    return header + rest


def modified(text: str) -> float | None:
    """The client's stamp, in seconds since the epoch."""
    stamps = [seconds(value(field)) for field in parse(split(text)[0]) if field.key == STAMP]
    return max((stamp for stamp in stamps if stamp is not None), default=None)


def seconds(stamp: str) -> float | None:
    """An ISO 8601 date or time, in UTC unless it says otherwise."""
    try:
        moment = datetime.fromisoformat(stamp.partition(" #")[0].strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def without_stamp(text: str) -> str:
    header, rest = split(text)
    if STAMP not in header:
        return text
    lines = header.removesuffix("\n").split("\n")
    kept = [line for field in parse(header) if field.key != STAMP for line in field.lines]
    ending = "\n" if header.endswith("\n") else ""
    return "\n".join([lines[0], *kept, lines[-1]]) + ending + rest


def parse(header: str) -> list[Field]:
    """Every line between the `---` lines, grouped by key. `metadata:` is a field of one line."""
    found: list[Field] = []
    outer: int | None = None
    inner: int | None = None
    in_nest = False
    for line in header.removesuffix("\n").split("\n")[1:-1]:
        depth, key = indent(line), _KEY.match(line)
        if key and outer is None:
            outer = depth
        if key and in_nest and inner is None and depth > (outer or 0):
            inner = depth
        top = depth <= (outer or 0)
        starts = top or (in_nest and (inner is None or depth <= inner))
        if key and starts:
            found.append(Field(_unquote(key[1].strip()), not top, [line]))
            if top:
                in_nest, inner = is_nest(found[-1]), None
        elif not found or (starts and line.lstrip().startswith("#")):
            found.append(Field("", in_nest and not top, [line]))
        else:
            found[-1].lines.append(line)
    return found


def is_nest(field: Field) -> bool:
    """Whether this is the `metadata:` line that other keys stand under."""
    if field.key != NEST or field.nested:
        return False
    return _after_key(field)[:1] in ("", "#") and not any(map(str.strip, field.lines[1:]))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def value(field: Field) -> str:
    """Unquoted and unfolded. ` #` is text, as it is to the client; aliases are not expanded."""
    first = _after_key(field)
    rest = [line.strip() for line in field.lines[1:]]
    if re.fullmatch(r"[|>][-+\d]{0,2}(?:\s+#.*)?", first):
        return ("\n".join(rest) if first[0] == "|" else " ".join(filter(None, rest))).strip()
    return _unquote(" ".join(filter(None, [first, *rest])))


def as_value(text: str) -> str:
    """How a text is written after a key, so that both `value` and YAML read it back."""
    return text if re.fullmatch(r"[^\W\d][\w.-]*", text) else json.dumps(text, ensure_ascii=False)


def _after_key(field: Field) -> str:
    key = _KEY.match(field.lines[0])
    return field.lines[0][key.end() if key else 0 :].strip()


def _unquote(text: str) -> str:
    if text[:1] == "'" and (found := re.fullmatch(r"'((?>(?:[^']++|'')*))'(?:\s+#.*)?", text)):
        return found[1].replace("''", "'")
    if text[:1] == '"' and (found := re.fullmatch(r'"((?>(?:[^"\\]++|\\.)*))"(?:\s+#.*)?', text)):
        escape = r"\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|.)"
        plain = re.sub(escape, _unescape, found[1])
        # JSON spells an emoji as two escapes, and half of one could not be printed.
        return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _ESCAPES.get(code, code if code in '"\\/ ' else found[0])


# When a note says that it stops being true.


EXPIRES = "expires"

_DATE = r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?![-/.]?\d)"
_TIME = r"(?:[Tt]|\s+)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\s*(?:([Zz]|UTC|GMT)|([-+]\d\d:?\d*))?"


def expires(text: str) -> float | None:
    """The moment after which the note has expired; None without a date that can be read.

    A day or a month is valid through its end. Without a zone, it is in this machine's.
    """
    value = stated_expiry(text)
    found = value and re.match(f"{_DATE}(?:{_TIME})?", value)
    if not found:
        return None
    year, month, day, hour, minutes, utc, offset = found.groups()
    try:
        start = datetime(int(year), int(month), int(day or 1))
        if not day:
            return (start + timedelta(days=31)).replace(day=1).timestamp()
        if not hour:
            return (start + timedelta(days=1)).timestamp()
        zone = "Z" if utc else offset or ""
        return datetime.fromisoformat(f"{start.date()}T{hour:0>2}{minutes}{zone}").timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def has_expired(text: str, now: float) -> bool:
    moment = expires(text)
    return moment is not None and moment <= now


def stated_expiry(text: str) -> str:
    """The value of `expires:` as it is written, flat or under `metadata:`; "" if there is none."""
    return fields(text).get(EXPIRES, "") if EXPIRES in text else ""
