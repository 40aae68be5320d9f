"""Who may talk to the page's server: only the browser that was given its token."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_UPLOAD_BYTES = 256 << 20
_FORM_BYTES = 1 << 16
"""What a browser may wrap around an uploaded file."""
_HEADERS = {
    # Vue compiles its templates in the browser. Nothing may come from anywhere else.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Guard:
    """Wraps the whole application, websocket and static files included.

    A token in the address earns a cookie. The `launch_token` works once, since other users of the computer
    can read the command line that starts a browser.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.token, self.launch_token = secrets.token_hex(24), secrets.token_hex(24)
        self._launched = False
        self._hosts = f"127.0.0.1:{port}", f"localhost:{port}"
        self._cookie = f"spc-lab-{port}"  # Browsers share cookies between ports.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if (refusal := self._refusal(request)) is not None:
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await refusal(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if "token" in request.query_params:
                    cookie = f"{self._cookie}={self.token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        return await self.app(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        headers, host = request.headers, request.headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("spc lab answers only its own page, on this computer.", 403)
        if not (self._has_token(request) or self._has_cookie(request)):
            return PlainTextResponse("Open the whole address that spc lab printed, with its token.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("An upload must state its length.", 411)
        if int(headers.get("content-length", 0)) > MOST_UPLOAD_BYTES + _FORM_BYTES:
            return PlainTextResponse(f"Uploads are limited to {MOST_UPLOAD_BYTES >> 20} MB.", 413)
        return None

    def _has_token(self, request: HTTPConnection) -> bool:
        given = request.query_params.get("token", "")
        if not self._launched and _same(given, self.launch_token):
            self._launched = True
            return True
        return _same(given, self.token)

    def _has_cookie(self, request: HTTPConnection) -> bool:
        # A page on another port counts as the same site, so its requests bring the cookie too.
        is_own = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        return is_own and _same(request.cookies.get(self._cookie, ""), self.token)


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())
