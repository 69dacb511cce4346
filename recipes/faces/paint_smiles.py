"""Paint each sharp face with the expression that it lacks, for the retoucher to learn from.

python recipes/faces/paint_smiles.py OUT.npz RATED.zip [MORE ...]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import RidgeCV

import latentia
from latentia.core.devices import keep_freed_memory
from latentia.core.errors import CannotEdit
from latentia.faces.painter.appearance import measure
from latentia.faces.painter.effect import effect_of
from latentia.faces.painter.model import Painter
from latentia.faces.painter.paint import Canvas
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.window import Window
from latentia.io.images.alignment import Frame
from latentia.io.images.read import read_photo
from latentia.io.images.sources import find_images
from latentia.networks.filters import resized

# The retoucher's window, with room to turn and shift.
STORED = Window(0.0, 0.3125, 1.25, 160, 160)
# So many of the rated faces are left for choosing settings.
LEFT = 150


def stored(maps):
    fine = FACE.sample(maps, STORED.resized(320).grid(), "nearest")
    return (resized(fine, STORED.shape).clamp(0, 1) * 255).round().byte()


def row_of(image, painter, smile):
    middle = image.width / 2
    face = ParsedFace(image, Frame(np.full(2, middle), np.array([middle, 0])))
    own = measure(face, painter.reference)[0]
    position = effect_of(painter, smile, own).position
    opens = position < -0.4
    (change,), _ = Canvas(painter, face).paint([smile * (2 if opens else -2)], retouch=False)
    return {
        "real": stored(face.pixels),
        "painted": stored(torch.cat((change.of(face.pixels), change.moved(face.visible)))),
        "position": position,
        "opens": opens,
        "appearance": (own.flat() - painter.average) / painter.deviation,
    }


@torch.no_grad()
def main(out, rated, *more):
    keep_freed_memory()
    model, rows = latentia.load("faces256"), {}
    painter = Painter(**model.painter)
    for source in find_images([rated, *more])[LEFT:]:
        try:
            rows[source.name] = row_of(read_photo(source).image, painter, model.directions["smile"])
        except CannotEdit:
            continue
    table = pd.DataFrame(rows).T
    arrays = {name: np.stack(column) for name, column in table.items()}
    # Women smile more often in these sets, so the critics must compare like with like.
    ratings = pd.read_csv(rated.with_suffix(".csv"), index_col="file").reindex(table.index)
    known, looks = ratings.age.notna().to_numpy(), arrays.pop("appearance").clip(-3, 3)
    probe = RidgeCV(np.logspace(2, 5, 7)).fit(looks[known], ratings[["gender", "age"]][known])
    np.savez(out, people=probe.predict(looks), **arrays)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
