"""One request: what it asks for, and answering it with a page."""

import copy
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memsync.session import Session
from memsync_cli.web import addresses
from memsync_cli.web.rendering import TEMPLATES

# What a page says after a change, and the one thing that it then offers: Undo, or to go ahead.
#
# A change ends by sending the browser to an ordinary page, with the message's id in the address. So
# reloading or going back never makes the change again.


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


# The request itself.


class Visit:
    def __init__(
        self,
        request: Request,
        form: dict[str, str],
        session: Session,
        messages: Messages,
    ) -> None:
        self.path, self.query, self.form = request.path_params, request.query_params, form
        self.messages = messages
        self.notices: list[str] = []
        self.session = copy.copy(session)
        self.session.on_notice = self.notices.append
        self.session.guesses_names = False  # a page can be older than a rename or a move
        given = (request.scope[part].decode() for part in ("raw_path", "query_string"))
        self.address = addresses.with_query("?".join(given), said=None)

    @cached_property
    def project(self) -> str | None:
        """The key of the one that the address names, if it names one."""
        key = self.path.get("project") or self.query.get("project") or addresses.NO_PROJECT
        return None if key == addresses.NO_PROJECT else key

    @property
    def own_project(self) -> str:
        """For an address that must name one."""
        return self.project or addresses.NO_PROJECT

    @property
    def note(self) -> str:
        return str(self.path["note"])

    def number(self, name: str) -> int:
        """From the address, and counted from 1."""
        given = self.query.get(name, "")
        return max(int(given), 1) if given.isdecimal() and len(given) < 10 else 1

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        said = self.query.get("said", "")
        text = TEMPLATES.get_template(f"{template}.html").render(
            values, visit=self, said=said, message=self.messages.get(said)
        )
        return HTMLResponse(text, status)

    def say(self, message: Message) -> Response:
        said = self.messages.add(message._replace(details=[*message.details, *self.notices]))
        return RedirectResponse(addresses.with_query(message.address, said=said), 303)
