"""One request: what it asks for, and answering it with a page."""

import copy
from functools import cached_property

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memsync.session import Session
from memsync_cli.web import addresses
from memsync_cli.web.messages import Message, Messages
from memsync_cli.web.rendering import TEMPLATES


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
