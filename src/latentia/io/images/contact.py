"""A contact sheet: photos before and after, on as many pages as they need."""

import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

TILE = 384
_COLUMNS, _ROWS = 6, 5
_GAP, _LINE, _TEXT = 8, 24, 17
_WIDTH, _HEIGHT = TILE + _GAP, TILE + 2 * _LINE + 2 * _GAP
# Those of Linux, macOS and Windows that have the scripts of East Asia, which DejaVu lacks.
_SYSTEM_FONTS = ("NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "msyh.ttc", "malgun.ttf")


class ContactSheet:
    """Holds one page at a time, and hands each to `save` when it is full."""

    def __init__(self, save: Callable[[Image.Image], None]) -> None:
        self._save = save
        self._cells: dict[int, tuple[str, str, Image.Image]] = {}

    def add(self, name: str, tiles: Sequence[tuple[str, Image.Image]]) -> None:
        """One photo's pictures, each with its label. They share a row if they can."""
        at = max(self._cells, default=-1) + 1
        if at % _COLUMNS + len(tiles) > _COLUMNS:
            at += -at % _COLUMNS
        for label, tile in tiles:
            if at == _COLUMNS * _ROWS:
                self.finish_page()
                at = 0
            self._cells[at] = name, label, tile
            at += 1

    def finish_page(self) -> None:
        cells, self._cells = self._cells, {}
        if not cells:
            return
        columns, rows = max(at % _COLUMNS for at in cells) + 1, max(cells) // _COLUMNS + 1
        page = Image.new("RGB", (columns * _WIDTH + _GAP, rows * _HEIGHT), "white")
        draw = ImageDraw.Draw(page)
        for at, (name, label, tile) in cells.items():
            x, y = at % _COLUMNS * _WIDTH + _GAP, at // _COLUMNS * _HEIGHT + _GAP
            page.paste(tile, (x, y))
            _write(draw, x, y + TILE + 4, label, "black")
            _write(draw, x, y + TILE + _LINE + 2, name, "dimgrey")
        self._save(page)


def as_tile(image: Image.Image) -> Image.Image:
    size = [max(round(side * TILE / max(image.size)), 1) for side in image.size]
    small = image.resize((size[0], size[1]), Image.Resampling.LANCZOS, reducing_gap=3)
    return ImageOps.pad(small, (TILE, TILE), color="white")


def _write(draw: ImageDraw.ImageDraw, x: int, y: int, text: str, colour: str) -> None:
    """One line, without its middle if it is too long."""
    text = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text))
    font, shown, kept = _font_for(text), text, min(len(text) // 2, 60)
    while font.getlength(shown) > TILE and (kept := kept - 1) > 0:
        shown = f"{text[:kept]}…{text[-kept:]}"
    draw.text((x, y + _TEXT), shown, colour, font, anchor="ls")


def _font_for(text: str) -> ImageFont.FreeTypeFont:
    """The first with the fewest letters missing. Each draws those as it does a non-character."""

    def missing(font: ImageFont.FreeTypeFont) -> int:
        lacking = bytes(font.getmask("\uffff"))
        return sum(bytes(font.getmask(c)) == lacking for c in set(text) - {" "})

    return _fonts()[0] if text.isascii() else min(_fonts(), key=missing)


@cache
def _fonts() -> list[ImageFont.FreeTypeFont]:
    """Matplotlib's DejaVu, found without its slow import, and those that the system has."""
    spec, fonts = find_spec("matplotlib"), []
    assert spec and spec.origin
    for name in (Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", *_SYSTEM_FONTS):
        with suppress(OSError):
            fonts.append(ImageFont.truetype(name, _TEXT))
    return fonts
