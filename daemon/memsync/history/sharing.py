"""What a note's copy for the team should say. Pure.

Sharing again is a merge, whose base is the version that was shared last. That is found from the two
histories alone. So it is right on any machine and any branch, and after a proposal was turned down.
"""

import re
from collections.abc import Sequence

from memsync.client.fields import CONVERSATION
from memsync.history import texts
from memsync.merge.encodings import edited
from memsync.merge.note import Version, merge_note
from memsync.merge.sentences import sentences
from memsync.notes import front_matter

_MOST_VERSIONS = 200  # of each side, the latest


def for_team(data: bytes) -> bytes:
    """The note without the id of the conversation that wrote it."""

    def without_id(text: str) -> str:
        header, body = front_matter.split(text)
        header = re.sub(rf"(?m)^[ \t]*{CONVERSATION}[ \t]*:.*\n", "", header)
        return re.sub(r"(?m)^metadata:[ \t]*\r?\n(?![ \t])", "", header) + body

    return edited(data, without_id)


def merged(name: str, own: Sequence[bytes], teams: Sequence[bytes], now: float) -> bytes | None:
    """Merge the user's note into the team's, or return None if the team's is not text.

    ``own`` and ``teams`` each have a note's versions, oldest first.
    """
    shared = last_shared(own, teams)
    team, person = Version(teams[-1], "the team", now - 1), Version(for_team(own[-1]), "", now)
    return merge_note(name, shared and for_team(shared), team, person)


def last_shared(own: Sequence[bytes], teams: Sequence[bytes]) -> bytes | None:
    """The latest of the user's versions that was shared.

    Each of the team's versions is taken to come from the user's version that it is most like.
    """
    own = own[-_MOST_VERSIONS:]
    said, origins = list(map(says, own)), []
    for theirs in map(says, teams[-_MOST_VERSIONS:]):
        # Of two that are as like it, the earlier: then the merge offers a change once too often.
        likely = [at for at in range(len(own)) if said[at] & theirs]
        origins += sorted(likely, key=lambda at: len(said[at] ^ theirs))[:1]
    return own[max(origins)] if origins else None


def says(data: bytes) -> set[str]:
    """The sentences of a note's text and description."""
    text = texts.text_of(data) or ""
    lines = [front_matter.fields(text).get("description", ""), *front_matter.body(text).split("\n")]
    return {line[start:end].strip() for line in lines for start, end in sentences(line)} - {""}
