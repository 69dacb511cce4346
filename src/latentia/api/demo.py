"""The demo: two real portraits, edited with the bundled model."""

from os import PathLike
from pathlib import Path

import matplotlib

from latentia.analysis.edits import edit_offset
from latentia.api.pipeline import Pipeline
from latentia.core.edits import parse_edits
from latentia.faces.edit import FaceEdit
from latentia.io.images.alignment import Frame, crop
from latentia.io.images.read import read_photo
from latentia.io.images.sheet import sheet
from latentia.io.images.sources import Source
from latentia.io.images.write import output_paths, save_png
from latentia.io.store.model_file import BUNDLED

# Public-domain photos. Their eyes and mouth corners are given, so that no detector is downloaded.
PORTRAITS = (
    (
        BUNDLED / "demo" / "astronaut.jpg",
        ((203, 101), (247, 104), (203, 140), (244, 142)),
        ("smile=-2", "glasses=2", "age=2", "hair_color=2"),
    ),
    (
        Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg"),
        ((223, 190), (305, 187), (229, 279), (301, 277)),
        ("smile=2", "glasses=-2", "age=-2", "pose=2"),
    ),
)
_TILE = 256


def demo(out: str | PathLike[str] = "demo") -> Path:
    """Edit two real portraits, write a labelled sheet into `out`, and return its path."""
    (path,) = output_paths(["demo"], Path(out))
    model = Pipeline.load().codec
    rows = []
    for file, landmarks, edits in PORTRAITS:
        photo = read_photo(Source(file.name, file))
        face = FaceEdit(model, photo, Frame.around(landmarks))
        edited = [
            face.edited(edit_offset(model, parse_edits([edit])), photo.image) for edit in edits
        ]
        tiles = [crop(picture, face.frame, _TILE) for picture in (photo.image, *edited)]
        rows.append([sheet([tiles], ["original", *edits])])
    save_png(sheet(rows), path, "edited")
    return path
