"""What may pass between a browser and the server."""

import secrets
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_BYTES = 100 * 2**20
_HEADERS = {
    # The browser then loads nothing from anywhere else, and runs no script but our files.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """Refuses other sites' requests and bodies that are too long, before any of it is read."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope), scope["path"])
        await (PlainTextResponse(*refusal) if refusal else self.app)(scope, receive, sending)


def _refusal(headers: Headers, path: str) -> tuple[str, int] | None:
    # Anyone may link to the page itself.
    if path != "/" and _is_foreign(headers):
        return "Other sites may not use the editor.", 403
    if "transfer-encoding" in headers:
        return "The request does not say how long it is.", 411
    if int(headers.get("content-length", 0)) > UPLOAD_BYTES:
        return f"A photo may have at most {UPLOAD_BYTES >> 20} MB.", 413
    return None


def _is_foreign(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site in ("cross-site", "same-site")
    # Browsers send that header only over HTTPS and to loopback.
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


class TokenGate:
    """Lets in only those who have the link's token. A cookie carries it after the first request."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, quote(token, safe="")
        # Browsers share a host's cookies among its ports.
        self.cookie = f"latentia-token-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        linked = self._fits(quote(request.query_params.get("token", ""), safe=""))

        async def sending(message: Message) -> None:
            if linked and message["type"] == "http.response.start":
                cookie = f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        admitted = linked or self._fits(request.cookies.get(self.cookie, ""))
        refusal = PlainTextResponse("Open the whole link that `latentia serve` printed.", 403)
        await (self.app if admitted else refusal)(scope, receive, sending)

    def _fits(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self.token.encode())
