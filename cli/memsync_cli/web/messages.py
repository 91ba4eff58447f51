"""What a page says after a change, and the one thing that it then offers: Undo, or to go ahead.

A change ends by sending the browser to an ordinary page, with the message's id in the address.
So reloading or going back never makes the change again.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from memsync.session import Session

_KEPT = 200


class Offer(NamedTuple):
    label: str
    act: Callable[[Session], "Message"]


class Message(NamedTuple):
    text: str
    address: str  # of the page that shows it
    offer: Offer | None = None
    kind: Literal["done", "question", "problem"] = "done"
    details: Sequence[str] = ()
    fix: str | None = None  # a shell command


class Messages:
    def __init__(self) -> None:
        self._by_id: dict[str, Message] = {}

    def add(self, message: Message) -> str:
        self._by_id[new := secrets.token_hex(6)] = message
        for old in list(self._by_id)[:-_KEPT]:
            self._by_id.pop(old, None)
        return new

    def get(self, message_id: str) -> Message | None:
        return self._by_id.get(message_id)

    def take(self, message_id: str) -> Message | None:
        """An offer can be accepted once."""
        return self._by_id.pop(message_id, None)
