"""Listening, and saying where."""

import ipaddress
import secrets
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import current_thread, main_thread
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import BaseRoute

from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.editor.gate import Gate, TokenGate


@contextmanager
def serving(
    host: str, port: int, reporter: Reporter, token: str | None = None
) -> Iterator["Server"]:
    """Take the port, before a model takes its time to load.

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
    with listener:
        yield Server(listener, reporter, token)


@dataclass
class Server:
    listener: socket.socket
    reporter: Reporter
    token: str | None = None

    def run(self, routes: Sequence[BaseRoute]) -> None:
        """Serve until interrupted."""
        host, port = self.listener.getsockname()[:2]
        address = ipaddress.ip_address(host)
        name = f"[{host}]" if address.version == 6 else host
        app = Starlette(routes=routes)
        app.add_middleware(Gate)
        if address.is_loopback:
            # Another site's name could be made to lead to this computer.
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", name])
        token = self.token or (None if address.is_loopback else secrets.token_urlsafe(24))
        if token:
            app.add_middleware(TokenGate, token=token, port=port)
        # Addresses hold the keys of photos, so none is logged.
        config = uvicorn.Config(
            app,
            log_level="critical",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        shown = "localhost" if address.is_unspecified else name
        query = f"?token={quote(token, safe='')}" if token else ""
        self.reporter.note(f"Latentia is at http://{shown}:{port}/{query} (Ctrl-C stops it)")
        if address.is_unspecified:
            self.reporter.note("From another computer, put this one's name in place of localhost.")
        if current_thread() is main_thread():
            # These would end the process while a result still lies in its temporary folder.
            for ending in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
                signal.signal(ending, lambda *_: sys.exit())
        try:
            uvicorn.Server(config).run([self.listener])
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            self.reporter.note("Stopping. Ctrl-C again does not wait for a job that is under way.")
