"""Serving a Gradio page with our defaults in place of Gradio's."""

import ipaddress
import mimetypes
import os
import secrets
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import TYPE_CHECKING
from urllib.parse import quote

from latentia.core.errors import LatentiaError
from latentia.core.extras import needs_extra
from latentia.core.reporter import Reporter
from latentia.editor.sessions import Sessions
from latentia.editor.uploads import sweep

if TYPE_CHECKING:
    from fastapi import FastAPI
    from gradio import Blocks


@contextmanager
def serving(
    host: str, port: int, reporter: Reporter, token: str | None = None
) -> Iterator["Server"]:
    """Take the port, and import Gradio, which reads its settings from the environment then.

    Args:
        token: The secret that visitors need. Beyond loopback there is a random one by default.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # An empty name would mean every address.
        listener = socket.create_server((host or "127.0.0.1", port), family=family)
    except OSError as error:
        raise LatentiaError(
            f"Port {port} of {host} cannot be used ({error.strerror}). Try another --port."
        ) from error
    with listener, TemporaryDirectory(prefix="latentia-") as uploads:
        for name in [x for x in os.environ if x.startswith(("GRADIO_", "FASTAPI_", "SPACE"))]:
            del os.environ[name]
        os.environ.update(GRADIO_TEMP_DIR=uploads, GRADIO_ANALYTICS_ENABLED="False")
        with needs_extra("editor"):
            import gradio.blocks  # noqa: F401

        yield Server(listener, Path(uploads), reporter, token)


@dataclass
class Server:
    listener: socket.socket
    uploads: Path
    reporter: Reporter
    token: str | None = None
    sessions: Sessions = field(default_factory=Sessions)

    def run(self, page: "Blocks") -> None:
        """Serve until interrupted."""
        import uvicorn

        from latentia.editor.gate import TokenGate

        host, port = self.listener.getsockname()[:2]
        address = ipaddress.ip_address(host)
        name = f"[{host}]" if address.version == 6 else host
        app = self._app(page, ["localhost", name] if address.is_loopback else ["*"])
        token = self.token or (None if address.is_loopback else secrets.token_urlsafe(24))
        if token:
            app.add_middleware(TokenGate, token=token, port=port)
        # Open pages keep connections open, which would hold up the end.
        config = uvicorn.Config(
            app, log_level="critical", ws="none", proxy_headers=False, timeout_graceful_shutdown=1
        )
        shown = "localhost" if address.is_unspecified else name
        query = f"?token={quote(token, safe='')}" if token else ""
        self.reporter.note(f"Latentia is at http://{shown}:{port}/{query} (Ctrl-C stops it)")
        if address.is_unspecified:
            self.reporter.note("From another computer, put this one's name in place of localhost.")
        stopped = Event()
        Thread(target=sweep, args=(self.uploads, stopped), daemon=True).start()
        # uvicorn raises a signal again when it has shut down, and the uploads must still go.
        for ending in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
            signal.signal(ending, lambda *_: sys.exit())
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([self.listener])
        finally:
            stopped.set()

    def _app(self, page: "Blocks", hosts: list[str]) -> "FastAPI":
        import gradio as gr
        from fastapi import Depends, FastAPI, Response
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from latentia.editor.gate import UPLOAD_BYTES, Gate, refuse_remote_files

        app = FastAPI(openapi_url=None)
        app.add_middleware(Gate, uploads=any(isinstance(x, gr.File) for x in page.blocks.values()))
        # Another site's name could be made to lead to this computer.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

        @app.get("/files/{key}")
        def file(key: str) -> Response:
            if not (offer := self.sessions.find(key)):
                return Response("This file is gone. Go back, and make it again.", 404)
            headers = {
                "Cache-Control": "no-store",
                "Content-Disposition": f"attachment; filename*=UTF-8''{quote(offer.name)}",
            }
            kind = mimetypes.guess_type(offer.name)[0] or "application/octet-stream"
            return Response(offer.make(), headers=headers, media_type=kind)

        own = files("latentia.editor")
        return gr.mount_gradio_app(
            app,
            page,
            "/",
            footer_links=[],
            run_history=False,
            app_kwargs={"dependencies": [Depends(refuse_remote_files)]},
            show_error=False,
            max_file_size=UPLOAD_BYTES,
            ssr_mode=False,
            enable_monitoring=False,
            pwa=False,
            mcp_server=False,
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=(own / "style.css").read_text(),
            js=(own / "script.js").read_text(),
        )
