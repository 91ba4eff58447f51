"""A note, taken apart for recall."""

from collections import Counter
from typing import NamedTuple

from memsync.conversation.passages import LENGTH, Passage, passages_of
from memsync.folder.scan import read_file
from memsync.notes import front_matter
from memsync.notes.expiry import expires
from memsync.notes.index import INDEX, entries
from memsync.notes.secrets import redact, secrets_in
from memsync.notes.text import decode
from memsync.search.analyser import languages_in, telling, terms_of, words

MAX_LENGTH = 300_000  # of a longer note, only the start can be recalled


class Digest(NamedTuple):
    passages: list[Passage]  # the description, and then the text
    postings: dict[str, tuple[int, int]]  # a term, its count and its bits, as `ranking` has them
    length: int
    expires: float | None
    secrets: list[str]  # fingerprints
    blob: str
    languages: frozenset[str]


def index_lines(folder: str) -> dict[str, str]:
    """Each note's line in the folder's index."""
    try:
        text = decode(read_file(f"{folder}/{INDEX}")[0])
    except OSError:
        return {}
    return {entry.target: entry.text[:1000] for entry in entries(text or "")}


def digest_file(folder: str, name: str, entry: str) -> Digest | None:
    """Take a note apart, or return None for the index and for a file that is not text.

    ``entry`` is the note's line in the index.
    """
    try:
        data, file = read_file(f"{folder}/{name}")
    except OSError:
        return None
    if name == INDEX or (text := decode(data)) is None:
        return None
    secrets = [secret.fingerprint for secret in secrets_in(name, data)]
    text = (redact(text) if secrets else text)[:MAX_LENGTH]
    fields, body = front_matter.fields(text), front_matter.body(text)
    description = fields.get("description") or body.strip().partition("\n")[0]
    description = " ".join(description.split())[:LENGTH]
    passages = passages_of(body)

    heading = (name, fields.get("name", ""), description, redact(entry))
    when = words(fields.get(front_matter.WHEN, "")[:LENGTH])
    parts = [words(" ".join(heading).replace(".md", " ")) + when]
    parts += (words(passage.text) for passage in passages)
    # `when:` is in the user's language, whatever that of the note is.
    samples = (when, words(description), [word for part in parts[1:20] for word in part])
    languages = frozenset[str]().union(*map(languages_in, samples))

    postings: dict[str, tuple[int, int]] = {}
    length = 0
    for number, part in enumerate(parts):
        for word, count in Counter(telling(part, frozenset())).items():
            count *= number > 0
            length += count
            for term in terms_of(word, languages):
                so_far, bits = postings.get(term, (0, 0))
                postings[term] = (so_far + count, bits | 1 << number)
    passages.insert(0, Passage([description]))
    return Digest(passages, postings, length, expires(text), secrets, file.blob, languages)
