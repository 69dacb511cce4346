"""Fit the probe that tells adults from children, and babies from both, on the bundled parser.

python recipes/faces/fit_ages.py OUT.safetensors SET.zip...

Each set of aligned faces needs a table beside it, with the column `age`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from latentia.faces import landmarks
from latentia.faces.parsing import ParsedFace
from latentia.io.images.alignment import Frame
from latentia.io.images.read import read_photo
from latentia.io.images.sources import find_images

# For each logit, the ages below which it is false and from which it is true.
LIMITS = {"adult": (14, 20), "has teeth": (1, 3)}
# The landmarks are few beside the features, so each counts this many times.
LANDMARKS = 3


def examples(archive):
    ages = pd.read_csv(archive.with_suffix(".csv"), index_col="file").age
    for source in find_images([archive]):
        image = read_photo(source).image
        whole = Frame(np.full(2, image.width / 2), np.array([image.width / 2, 0]))
        yield ParsedFace(image, whole).signs_of_age, ages[source.name]


def fitted(name, x, ages):
    """One logit's weights, and then its bias."""
    below, above = LIMITS[name]
    clear = (ages < below) | (ages >= above)
    x, older = x[clear], ages[clear] >= above
    probe = LogisticRegression(C=0.003, class_weight="balanced", max_iter=1000)
    right = cross_val_predict(probe, x, older) == older
    print(f"{name}: {right[~older].mean():.0%} of younger, {right[older].mean():.0%} of older")
    probe.fit(x, older)
    return np.append(probe.coef_, probe.intercept_)


def main(out, *archives):
    signs, ages = zip(*(x for archive in archives for x in examples(Path(archive))), strict=True)
    x = torch.stack(signs)
    mean, deviation = x.mean(0), x.std(0) + 1e-4
    deviation[: 2 * landmarks.COUNT] /= LANDMARKS
    x = ((x - mean) / deviation).numpy()
    rows = torch.tensor(np.stack([fitted(name, x, np.array(ages)) for name in LIMITS])).float()
    weight = rows[:, :-1] / deviation
    save_file({"weight": weight, "bias": rows[:, -1] - weight @ mean}, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
