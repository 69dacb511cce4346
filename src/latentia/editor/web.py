"""How a request reaches a function, and how its result or failure comes back."""

import asyncio
import base64
import io
import logging
import mimetypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from PIL import Image
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from latentia.api.pictures import Origin, save_sweep
from latentia.core.errors import LatentiaError

_STATIC = Path(__file__).parent / "static"
# With Starlette's own threads, a long job would keep the server from saying that it is stopping.
_THREADS = ThreadPoolExecutor(64)
# Some Windows machines call these plain text, which a browser will not run.
mimetypes.add_type("text/javascript", ".js")


class Query(BaseModel, extra="forbid", allow_inf_nan=False):
    """All that an answer depends on. It travels in the address, as JSON in the parameter `q`."""


class Refusal(LatentiaError):
    """A failure that the page tells from others by its HTTP status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


Q = TypeVar("Q", bound=Query)


def page(name: str) -> list[BaseRoute]:
    return [
        Route("/", lambda _: FileResponse(_STATIC / name)),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]


def route(path: str, kind: type[Q], answer: Callable[..., object], method: str = "GET") -> Route:
    """`answer` takes the query, and a PUT's body. It gives a response, or what goes as JSON.

    Each call has a thread of its own, so that a long one holds up no other.
    """

    async def handle(request: Request) -> Response:
        try:
            query = kind.model_validate_json(request.query_params.get("q", "{}"))
            body = [await request.body()] if method == "PUT" else []
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(map(str, first["loc"])) or "The request"
            return _failure(f"{place}: {first['msg']}.", 400)
        except ClientDisconnect:
            return Response(status_code=400)
        try:
            result = await asyncio.wrap_future(_THREADS.submit(answer, query, *body))
        except asyncio.CancelledError:
            return _failure("Latentia is stopping.", 503)
        except LatentiaError as error:
            return _failure(str(error), error.status if isinstance(error, Refusal) else 400)
        except Exception:
            logging.getLogger("latentia").exception("%s failed", path)
            return _failure("Latentia failed at this. Its terminal says why.", 500)
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(path, handle, methods=[method])


def _failure(message: str, status: int) -> Response:
    return PlainTextResponse(readable(message), status)


def readable(text: str) -> str:
    """A name on a disk need not be valid Unicode."""
    return text.encode(errors="replace").decode()


def bare(image: Image.Image) -> Response:
    """A PNG of the pixels alone, made for speed."""
    file = io.BytesIO()
    Image.frombytes("RGB", image.size, image.tobytes()).save(file, "PNG", compress_level=1)
    return Response(file.getvalue(), media_type="image/png")


def saved(suffix: str, save: Callable[[Path], object]) -> Response:
    """What `save` writes to a file with this suffix."""
    with TemporaryDirectory(prefix="latentia-") as folder:
        save(path := Path(folder) / f"result{suffix}")
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return Response(path.read_bytes(), media_type=kind)


def embedded(file: Response) -> str:
    """An address that holds the file, for an answer with several."""
    return f"data:{file.media_type};base64,{base64.b64encode(file.body).decode()}"


def sweep_files(frames: Sequence[Image.Image], origin: Origin) -> dict[str, str]:
    return {
        name: embedded(saved(suffix, lambda path: save_sweep(frames, path, origin)))
        for name, suffix in (("strip", ".png"), ("animation", ".gif"))
    }
