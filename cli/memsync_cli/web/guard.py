"""Letting in only the person who started the command, and no other site in their browser.

The printed address has a token, which is exchanged for a cookie and leaves the address bar. A
browser sends that cookie to every port of this machine, so the other checks do not rely on it.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsync.system.sockets import is_from_another_user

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


class Guard:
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
