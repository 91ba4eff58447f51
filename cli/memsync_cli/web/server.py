"""Which address is answered by what, and how a failure reaches the page."""

import contextlib
import secrets
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsync.api import browsing
from memsync.api.browsing import UnknownNote
from memsync.api.reading_ahead import read_ahead
from memsync.errors import MemsyncError
from memsync.session import Session
from memsync.system.platform import is_from_another_user
from memsync_cli.web import actions, addresses, pages
from memsync_cli.web.visit import Messages, Visit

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
    f"/archive/{_NOTE}": actions.archive,
    f"/guard/{_NOTE}": actions.guard,
    f"/promote/{_NOTE}": actions.promote,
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
        self._guard = Gate(application, port)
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


# Letting in only the person who started the command, and no other site in their browser.
#
# The printed address has a token, which is exchanged for a cookie and leaves the address bar. A
# browser sends that cookie to every port of this machine, so the other checks do not rely on it.


_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # a copy in the browser's cache would outlive `forget`
    "Referrer-Policy": "same-origin",  # with "no-referrer", a form sends no Origin
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_WAY_IN = "Open the address that `memsync ui` printed in its terminal, with its token."


class Gate:
    def __init__(self, application: ASGIApp, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self._application, self._port = application, port
        self._cookie_name, self._cookie = f"memsync-{port}", secrets.token_urlsafe(24)
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, answering = Request(scope), self._application
        if problem := self._problem(request):
            answering = PlainTextResponse(f"{problem}\n{_WAY_IN}\n", 403)
        elif "token" in request.query_params:
            answering = self._exchange(request)
        await answering(scope, receive, send_with_headers)

    def _problem(self, request: Request) -> str | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        is_reading = request.method in ("GET", "HEAD")
        if host not in self._hosts:  # a site can make its own name lead to this machine
            return "This page has another address."
        if origin != f"http://{host}" and not (is_reading and origin is None):
            return "That request did not come from this page."
        if request.headers.get("sec-fetch-site") in ("same-site", "cross-site"):
            return "That request came from another site."
        if request.client and is_from_another_user(request.client.port, self._port):
            return "This page belongs to another user of this machine."
        if is_reading and "token" in request.query_params:
            is_right = _is_same(request.query_params["token"], self.token)
            return None if is_right else "That token is wrong, or is of an earlier run."
        is_let_in = _is_same(request.cookies.get(self._cookie_name, ""), self._cookie)
        return None if is_let_in else "This browser has not been let in."

    def _exchange(self, request: Request) -> Response:
        path = request.scope["raw_path"].decode()  # `request.url` has it decoded
        address = request.url.remove_query_params("token").replace(path=path)
        response = RedirectResponse(address, 303)
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="strict")
        return response


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
