"""Grids of pictures, with optional captions."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont


def sheet(rows: Sequence[Sequence[Image.Image]], captions: Sequence[str] = ()) -> Image.Image:
    """Lay equal-sized pictures out on white, with one caption above each column."""
    gap = 4
    width, height = (side + gap for side in rows[0][0].size)
    top = 28 if captions else 0
    columns = max(map(len, rows))
    page = Image.new("RGB", (columns * width + gap, top + len(rows) * height + gap), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(16)
    for column, caption in enumerate(captions):
        draw.text(((column + 0.5) * width, 17), caption, "black", font, anchor="mm")
    for row, pictures in enumerate(rows):
        for column, picture in enumerate(pictures):
            page.paste(picture, (gap + column * width, top + gap + row * height))
    return page
