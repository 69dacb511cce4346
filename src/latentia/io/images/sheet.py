"""Grids of pictures, with optional captions."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont


def sheet(
    rows: Sequence[Sequence[Image.Image]], captions: Sequence[str] = (), labels: Sequence[str] = ()
) -> Image.Image:
    """Lay equal-sized pictures out on white, under `captions` and to the right of `labels`."""
    gap, font = 4, ImageFont.load_default(16)
    width, height = (side + gap for side in rows[0][0].size)
    top = 28 if captions else 0
    left = max((int(font.getlength(label)) + 3 * gap for label in labels), default=0)
    columns = max(map(len, rows))
    size = (left + columns * width + gap, top + len(rows) * height + gap)
    page = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(page)
    for column, caption in enumerate(captions):
        draw.text((left + (column + 0.5) * width, 17), caption, "black", font, anchor="mm")
    for row, label in enumerate(labels):
        draw.text((left - gap, top + (row + 0.5) * height), label, "black", font, anchor="rm")
    for row, pictures in enumerate(rows):
        for column, picture in enumerate(pictures):
            page.paste(picture, (left + gap + column * width, top + gap + row * height))
    return page
