"""What the model asks to have remembered, as a note of Claude Code's. Pure."""

from typing import NamedTuple

from memsync.client.fields import IN_EVERY_NOTE
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.merge.encodings import edited
from memsync.notes import expiry, front_matter, links
from memsync.notes.text import decode, repair

TYPES = ("project", "feedback", "user", "reference")
MAX_TEXT = 50_000  # characters, like the next
MAX_LINE = 500


class Memory(NamedTuple):
    name: str
    description: str
    text: str
    type: str = ""
    expires: str = ""
    when: str = ""

    @property
    def file(self) -> str:
        return self.name.strip().removesuffix(".md") + ".md"

    def check(self) -> None:
        if fault := self._fault():
            raise MemsyncError(fault, safe=NOTHING_CHANGED)

    def as_note(self) -> bytes:
        own = {"name": links.stem(self.file), "description": self.description}
        nested = {**IN_EVERY_NOTE, "type": self.type or TYPES[0]}
        nested |= {front_matter.WHEN: self.when, expiry.KEY: self.expires}
        header = [*_lines(own, ""), f"{front_matter.NEST}:", *_lines(nested, "  ")]
        return repair("\n".join(["---", *header, "---", "", self.text.strip(), ""])).encode()

    def added_to(self, note: bytes, now: float) -> bytes:
        """The note keeps all its text and its front matter, so an expiry is told in words."""
        said = decode(note)
        ends, own = expiry.expires(said or ""), expiry.expires(self.as_note().decode())
        if said is None or (ends and (ends <= now or not own or own > ends)):
            fault = "is not text" if said is None else "expires sooner than this would"
            raise MemsyncError(f"{self.file} {fault}. Choose another name.", safe=NOTHING_CHANGED)
        text = repair(self.text.strip())
        if self.expires:
            text += f" (Until {self.expires}.)"
        if f"\n{text}\n" in "\n".join(["", *said.splitlines(), ""]):
            return note
        return with_lines(note, ["", *text.splitlines()])

    def _fault(self) -> str | None:
        if not (self.name.strip() and self.description.strip() and self.text.strip()):
            return "Give a name, a description and a text."
        if len(self.text) > MAX_TEXT or max(len(self.description), len(self.when)) > MAX_LINE:
            limits = f"{MAX_TEXT:,} characters, and a description or `when` {MAX_LINE}"
            return f"A text can have {limits}. Shorten it, or make several notes."
        if "\0" in self.text + self.description + self.when:
            return "A note cannot have a NUL character. Leave it out."
        if self.type and self.type not in TYPES:
            return f"The type must be one of {', '.join(TYPES)}."
        if self.expires and (len(self.expires) > 40 or not expiry.expires(self.as_note().decode())):
            return "Give `expires` as YYYY-MM-DD, or leave it out."
        return None


def with_lines(note: bytes, lines: list[str]) -> bytes:
    """Add lines at the end of a note, in its encoding and with its line endings."""

    def add(text: str) -> str:
        added = lines if text.endswith("\n") else ["", *lines]
        return text + "".join(line + ("\r\n" if "\r\n" in text else "\n") for line in added)

    return edited(note, add) if lines else note


def _lines(fields: dict[str, str], indent: str) -> list[str]:
    values = {key: " ".join(value.split()) for key, value in fields.items() if value.strip()}
    return [f"{indent}{key}: {front_matter.as_value(value)}" for key, value in values.items()]
