"""The parts of a note that recall shows."""

import re
import textwrap
from typing import NamedTuple

from memsync.notes.remarks import MARK

LENGTH = 360

_PARAGRAPH_END = rf"\n\s*\n|\n(?={re.escape(MARK)})"
_ITEM_END = r"\n(?=[ \t]*(?:[-*+]|\d+[.)]|#+) )"
_SENTENCE_END = r"(?<=[.!?]) |(?<=[。！？])"
_LEAD_IN = 60  # a heading or a label this short stays with what follows it


class Passage(NamedTuple):
    sentences: list[str]  # each on one line
    is_disputed: bool = False  # it is a merge's remark, or in the paragraph before one

    @property
    def text(self) -> str:
        return re.sub("(?<=[。！？]) ", "", " ".join(self.sentences))


def passages_of(body: str) -> list[Passage]:
    """Make a passage of each paragraph or list item. A long one is cut between sentences."""
    paragraphs = re.split(_PARAGRAPH_END, body)
    passages: list[Passage] = []
    for paragraph, following in zip(paragraphs, [*paragraphs[1:], ""], strict=True):
        is_disputed = paragraph.startswith(MARK) or following.startswith(MARK)
        for item in re.split(_ITEM_END, re.sub("<!-- replaces (?:(?!<!--).)*? -->", "", paragraph)):
            joins = bool(passages) and len(passages[-1].text) < _LEAD_IN
            for piece in _pieces(" ".join(item.split())):
                if joins and len(passages[-1].text) + len(piece) < LENGTH:
                    last = passages.pop()
                    passages.append(
                        Passage([*last.sentences, piece], last.is_disputed or is_disputed)
                    )
                else:
                    passages.append(Passage([piece], is_disputed))
                joins = True
    return passages


def _pieces(text: str) -> list[str]:
    sentences = filter(None, map(str.strip, re.split(_SENTENCE_END, text)))
    parts = (textwrap.wrap(it, LENGTH) if len(it) > LENGTH else [it] for it in sentences)
    return [piece for part in parts for piece in part]
