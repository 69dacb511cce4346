"""Draw the first twelve faces of a set with every direction both ways, for the manual.

python recipes/scores/sheet.py MODEL IMAGES OUT.jpg
"""

import sys
from pathlib import Path

from PIL import Image

from latentia.analysis.edits import edit_offset
from latentia.api.pipeline import Pipeline
from latentia.core.edits import parse_edits
from latentia.core.errors import CannotEdit
from latentia.faces.edit import FaceEdit
from latentia.faces.finder import FaceFinder
from latentia.io.images.read import read_photo
from latentia.io.images.sheet import sheet
from latentia.io.images.sources import find_images

TILE = 224


def tiles(model, photo, frames, edits):
    """A refused edit is left blank."""
    face = FaceEdit(model, photo, max(frames, key=lambda frame: frame.side), frames)
    for edit in ([], *([edit] for edit in edits)):
        try:
            image = face.edited(edit_offset(model, parse_edits(edit)), photo.image)
        except CannotEdit:
            image = Image.new("RGB", (1, 1), "white")
        yield image.resize((TILE, TILE), Image.Resampling.LANCZOS)


def main(name, images, out):
    model, find = Pipeline.load(name).codec, FaceFinder()
    edits = [f"{direction}={strength}" for direction in model.directions for strength in (2, -2)]
    photos = map(read_photo, find_images([Path(images)])[:12])
    rows = [list(tiles(model, photo, find(photo.image), edits)) for photo in photos]
    sheet(rows, ["original", *edits]).save(out, quality=85)


if __name__ == "__main__":
    main(*sys.argv[1:])
