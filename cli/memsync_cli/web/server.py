"""Which address is answered by what, and how a failure reaches the page."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memsync.api import browsing
from memsync.api.reading import UnknownNote
from memsync.api.reading_ahead import read_ahead
from memsync.errors import MemsyncError
from memsync.session import Session
from memsync_cli.web import actions, addresses, pages
from memsync_cli.web.guard import Guard
from memsync_cli.web.messages import Messages
from memsync_cli.web.visit import Visit

Handler = Callable[[Visit], Response]

_REST = 10  # times as long as reading ahead took, before it starts again, since it slows the pages
_NOTE = "{project}/{note:path}"
_PAGES: dict[str, Handler] = {
    "/": pages.overview,
    "/projects/{project}": pages.project,
    f"/notes/{_NOTE}": pages.note,
    f"/changes/{_NOTE}": pages.changes,
    f"/authors/{_NOTE}": pages.authors,
    f"/edit/{_NOTE}": pages.editor,
    "/new/{project}": pages.new_note,
    "/timeline": pages.timeline,
    "/search": pages.search,
    "/review": pages.review,
}
_ACTIONS: dict[str, Handler] = {
    f"/save/{_NOTE}": actions.save,
    f"/rename/{_NOTE}": actions.rename,
    f"/move/{_NOTE}": actions.move,
    f"/delete/{_NOTE}": actions.delete,
    f"/restore/{_NOTE}": actions.restore,
    f"/settle/{_NOTE}": actions.settle,
    "/answer/{finding}": actions.answer,
    "/accept/{message}": actions.accept,
}


class Server:
    def __init__(self, session: Session, listener: socket.socket) -> None:
        self._session, self._listener = session, listener
        self._messages, self._is_reviewing = Messages(), threading.Event()
        routes = [
            *(self._route(path, page, "GET") for path, page in _PAGES.items()),
            *(self._route(path, action, "POST") for path, action in _ACTIONS.items()),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]
        application = Starlette(routes=routes, exception_handlers={404: self._no_such_page})
        host, port = listener.getsockname()
        self._guard = Guard(application, port)
        self.address = f"http://{host}:{port}{_first_page(session)}?token={self._guard.token}"

    def run(self) -> None:
        """Until Ctrl-C, which lets a change that is under way finish."""
        threading.Thread(target=self._read_ahead, daemon=True).start()
        # Or else the body of each answer waits 40 ms for its headers to be acknowledged.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            self._guard, log_level="error", lifespan="off", ws="none", proxy_headers=False
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self._listener])

    def _read_ahead(self) -> None:
        """While the browser starts, and again after a page of the review, to find new repeats."""
        while True:
            self._is_reviewing.clear()
            before = time.thread_time()
            with contextlib.suppress(Exception):  # the page that needs it will say what is wrong
                read_ahead(self._session)
            time.sleep(_REST * (time.thread_time() - before))
            self._is_reviewing.wait()

    def _route(self, path: str, handler: Handler, method: str) -> Route:
        async def endpoint(request: Request) -> Response:
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            response = await run_in_threadpool(_answer, handler, self._visit(request, form))
            if handler is pages.review:
                self._is_reviewing.set()
            return response

        return Route(path, endpoint, methods=[method])

    def _visit(self, request: Request, form: dict[str, str]) -> Visit:
        return Visit(request, form, self._session, self._messages)

    def _no_such_page(self, request: Request, error: Exception) -> Response:
        return pages.failure(self._visit(request, {}), MemsyncError("There is no such page."), 404)


def _first_page(session: Session) -> str:
    with contextlib.suppress(MemsyncError):  # the overview says what is wrong
        if here := browsing.project_here(session):
            return addresses.project(here.branch.key)
    return "/"


def _answer(handler: Handler, visit: Visit) -> Response:
    try:
        return handler(visit)
    except MemsyncError as error:
        return pages.failure(visit, error, 404 if isinstance(error, UnknownNote) else 400)
    except Exception as error:
        return pages.failure(visit, actions.unexpected(error), 500)
