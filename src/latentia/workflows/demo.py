"""The demo: one real portrait, edited along each direction of the bundled model."""

from pathlib import Path

import matplotlib
from PIL import Image

from latentia.images.alignment import Frame
from latentia.images.read import read_photo
from latentia.images.sheet import sheet
from latentia.images.sources import Source
from latentia.images.write import output_paths, save_png
from latentia.workflows.edit import EncodedFace
from latentia.workflows.models import edit_offset, open_codec

# Grace Hopper, by the US Navy: a public-domain photo that comes with Matplotlib.
PORTRAIT = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
# Her eyes and the corners of her mouth, so that no detector has to be downloaded.
LANDMARKS = ((223, 192), (305, 189), (229, 279), (301, 277))
EDITS = ("smile=2", "age=-2", "glasses=-2", "pose=2")
_VIEW, _TILE = (62, 20, 462, 420), 240


def run_demo(out: Path) -> Path:
    """Write a labelled sheet into the folder `out`, and return its path."""
    (path,) = output_paths(["demo"], out)
    model, photo = open_codec(["faces64"]), read_photo(Source(PORTRAIT.name, PORTRAIT))
    face = EncodedFace(model, photo, Frame.around(LANDMARKS))
    pictures = [photo.image, *(face.edited(edit_offset(model, [e]), photo.image) for e in EDITS)]
    tiles = [x.resize((_TILE, _TILE), Image.Resampling.LANCZOS, _VIEW) for x in pictures]
    save_png(sheet([tiles], ["original", *EDITS]), path, "edited")
    return path
