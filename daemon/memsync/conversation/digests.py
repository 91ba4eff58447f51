"""Taking a note apart for recall: the passages that can be shown, and the terms that find them."""

import re
import textwrap
from collections import Counter
from typing import NamedTuple

from memsync.conversation.ranking import Posting
from memsync.folder.scan import read_file
from memsync.notes import front_matter
from memsync.notes.causes import causes_in
from memsync.notes.claims import Claim
from memsync.notes.front_matter import expires
from memsync.notes.guards import Guard, guard_of
from memsync.notes.index import INDEX, entries
from memsync.notes.markup import MARK
from memsync.notes.secrets import redact
from memsync.notes.text import decode, with_newlines
from memsync.review.contradictions import claims_of
from memsync.search.analyser import Word, languages_in, telling, terms_of, words

LENGTH = 360  # of a passage
MAX_LENGTH = 300_000  # of a longer note, only the start can be recalled
_CUES_LENGTH = 1000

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


def subject_term(claim: Claim) -> str:
    """No word has this term. By it, recall finds the notes that might contradict a claim."""
    return f"={claim.subject}"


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


class Digest(NamedTuple):
    passages: list[Passage]  # the description, and then the text
    postings: dict[str, Posting]  # by term. The note has no number yet
    length: int
    expires: float | None
    causes: list[str]  # fingerprints
    blob: str
    languages: frozenset[str]
    title: str
    guard: Guard | None
    claims: list[Claim]


def index_lines(folder: str) -> dict[str, str]:
    """Each note's line in the folder's index."""
    try:
        text = decode(read_file(f"{folder}/{INDEX}")[0])
    except OSError:
        return {}
    return {entry.target: entry.text[:1000] for entry in entries(text or "")}


def digest_file(folder: str, name: str, entry: str) -> Digest | None:
    """Take a note apart, or return None for the index and for a file that is not text.

    ``entry`` is the note's line in the index. Raises ``OSError`` if the note cannot be read.
    """
    data, file = read_file(f"{folder}/{name}")
    if name == INDEX or (text := decode(data)) is None:
        return None
    causes = [cause.fingerprint for cause in causes_in(name, data)]
    guard = guard_of(text := with_newlines(text))
    text = (redact(text) if causes else text)[:MAX_LENGTH]
    fields, body = front_matter.fields(text), front_matter.body(text)
    description = fields.get("description") or body.strip().partition("\n")[0]
    description = " ".join(description.split())[:LENGTH]
    passages = passages_of(body)

    heading = (
        name,
        fields.get("name", ""),
        description,
        redact(entry) or fields.get(front_matter.INDEX_LINE, ""),
    )
    cues = words(" ".join(front_matter.values(text, front_matter.WHEN))[:_CUES_LENGTH])
    parts = [words(" ".join(heading).replace(".md", " "))]
    parts += (words(passage.text) for passage in passages)
    # The cues are in the user's language, whatever that of the note is.
    samples = (cues, words(description), [word for part in parts[1:20] for word in part])
    languages = frozenset[str]().union(*map(languages_in, samples))

    def terms(part: list[Word]) -> Counter[str]:
        counted = Counter[str]()
        for word, count in Counter(part).items():
            counted.update(dict.fromkeys(terms_of(word, languages), count))
        return counted

    parts = [telling(part, frozenset()) for part in parts]
    in_heading = Counter(terms(parts[0]).keys()) + terms(telling(cues, frozenset()))
    in_text, places = Counter[str](), dict.fromkeys(in_heading, 1)
    for number, counted in enumerate(map(terms, parts[1:]), 1):
        in_text.update(counted)
        places |= {term: places.get(term, 0) | 1 << number for term in counted}
    length = sum(map(len, parts[1:]))
    passages.insert(0, Passage([description]))
    claims = list(claims_of(name, text))
    places |= dict.fromkeys(map(subject_term, claims), 0)
    postings = {t: Posting(0, in_text[t], in_heading[t], bits) for t, bits in places.items()}
    title = fields.get("name", "")[:LENGTH]
    return Digest(
        passages,
        postings,
        length,
        expires(text),
        causes,
        file.blob,
        languages,
        title,
        guard,
        claims,
    )
