"""The pieces of HTML that the pages show. `Markup.format` escapes whatever it is given."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from markupsafe import Markup
from PIL import Image

from latentia.api.pictures import Origin, save_sweep
from latentia.editor.sessions import Session


def message(text: object, role: str = "status") -> Markup:
    return Markup('<p role="{}">{}</p>').format(role, text)


def figure(address: str, caption: str) -> Markup:
    html = '<figure><img src="{0}" alt="{1}" decoding="sync"><figcaption>{1}</figcaption></figure>'
    return Markup(html).format(address, caption)


def row(*parts: Markup, kind: str = "pictures") -> Markup:
    return Markup('<div class="{}">{}</div>').format(kind, Markup().join(parts))


def bare(image: Image.Image) -> io.BytesIO:
    """A PNG of the pixels alone, made for speed."""
    file = io.BytesIO()
    Image.frombytes("RGB", image.size, image.tobytes()).save(file, "PNG", compress_level=1)
    return file


def picture(session: Session, place: str, image: Image.Image, caption: str) -> Markup:
    return figure(session.offer(place, f"{place}.png", lambda: bare(image).getvalue()), caption)


def download(session: Session, label: str, name: str, save: Callable[[Path], object]) -> Markup:
    """A link to what `save` writes when it is clicked."""
    address = session.offer(label, name, lambda: _saved(name, save))
    return Markup('<a class="download" href="{}" download>{}</a>').format(address, label)


def sweep_view(
    session: Session, place: str, frames: Sequence[Image.Image], origin: Origin
) -> Markup:
    """A strip and an animation, each with its link."""
    parts = []
    for kind, suffix in (("strip", ".png"), ("animation", ".gif")):
        name = f"{place}{suffix}"
        content = _saved(name, lambda path: save_sweep(frames, path, origin))
        address = session.offer(name, name, lambda content=content: content)  # type: ignore[misc]
        html = (
            '<figure class="{1}"><img src="{0}" alt="The {1}">'
            '<a class="download" href="{0}" download>Download the {1}</a></figure>'
        )
        parts.append(Markup(html).format(address, kind))
    return row(*parts, kind="sweep")


def _saved(name: str, save: Callable[[Path], object]) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"file{Path(name).suffix}"
        save(path)
        return path.read_bytes()
