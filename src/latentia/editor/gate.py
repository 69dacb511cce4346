"""What may pass between a browser and Gradio.

Gradio also has routes that serve files, fetch addresses, monitor and record. Listing the few that
our pages use shuts those, and whatever a later version adds.
"""

import re
import secrets
from urllib.parse import quote

from fastapi import HTTPException, Request
from gradio_client.utils import is_file_obj, is_http_url_like, traverse
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_BYTES = 100 * 2**20
_EVENT_BYTES = 2**16
_EVENTS = "/gradio_api/queue/join"
_PAGES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|(assets|static|svelte|files)/.+"
    r"|gradio_api/(info|app_id|queue/data|upload_progress|heartbeat/\w+))"
)
_HEADERS = {
    # The browser then loads nothing from anywhere else.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp, uploads: bool) -> None:
        self.app = app
        # The rest of a form is small beside its file.
        upload = {"/gradio_api/upload": UPLOAD_BYTES + _EVENT_BYTES} if uploads else {}
        self.limits = {_EVENTS: _EVENT_BYTES, **upload}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (PlainTextResponse(*refusal) if refusal else self.app)(scope, receive, sending)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers, path = Headers(scope=scope), scope["path"]
        if scope["method"] in ("GET", "HEAD") and _PAGES.fullmatch(path):
            return None
        if scope["method"] != "POST" or path not in self.limits:
            return "Latentia does not serve this.", 403
        if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return "Other sites may not use the editor.", 403
        if "transfer-encoding" in headers:
            return "The request does not say how long it is.", 411
        if int(headers.get("content-length", 0)) > self.limits[path]:
            return f"A photo may have at most {UPLOAD_BYTES >> 20} MB.", 413
        return None


class TokenGate:
    """Lets in only those who have the link's token. A cookie carries it after the first request."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, quote(token, safe="")
        # Browsers share a host's cookies among its ports.
        self.cookie = f"latentia-token-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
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


async def refuse_remote_files(request: Request) -> None:
    """Gradio would download an address that an event gives in place of an upload."""

    def check(file: dict[str, str]) -> None:
        if is_http_url_like(file["path"]):
            raise HTTPException(403, "Latentia downloads nothing. Upload the photo.")

    if request.url.path == _EVENTS:
        traverse(await request.json(), check, is_file_obj)
