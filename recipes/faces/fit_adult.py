"""Fit the probe that tells adults from children, on the bundled parser's landmarks.

python recipes/faces/fit_adult.py OUT.safetensors SET.zip...

Each set of aligned faces needs a table beside it, with the column `age`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from latentia.faces import landmarks
from latentia.faces.networks import AdultProbe, FaceParser
from latentia.faces.parsing import parse, view
from latentia.io.images.alignment import Frame
from latentia.io.images.read import read_photo
from latentia.io.images.sources import find_images

CHILD, ADULT = 13, 20


def examples(archive):
    """The proportions and age of each face, but for those that are between child and adult."""
    ages = pd.read_csv(archive.with_suffix(".csv"), index_col="file").age
    for source in find_images([archive]):
        if (age := ages[source.name]) <= CHILD or age >= ADULT:
            image = read_photo(source).image
            whole = Frame(np.full(2, image.width / 2), np.array([image.width / 2, 0]))
            points = parse(view(image, whole, FaceParser.window))[0][: landmarks.COUNT]
            yield AdultProbe.proportions(points), age


def main(out, *archives):
    shapes, ages = zip(*(x for archive in archives for x in examples(Path(archive))), strict=True)
    x, ages = torch.stack(shapes), np.array(ages)
    mean, deviation = x.mean(0), x.std(0) + 1e-4
    x, adult = ((x - mean) / deviation).numpy(), ages >= ADULT
    probe = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000)
    said, young = cross_val_predict(probe, x, adult, method="decision_function"), ages < 40
    print(f"Held-out AUC, under 40 years: {roc_auc_score(adult[young], said[young]):.3f}")
    print(
        f"Children found: {(said[~adult] < 0).mean():.0%}; adults: {(said[adult] > 0).mean():.0%}"
    )
    probe.fit(x, adult)
    weight = torch.tensor(probe.coef_).float() / deviation
    save_file(
        {"weight": weight, "bias": torch.tensor(probe.intercept_).float() - weight @ mean}, out
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
