"""Measure edits of photos: found, aligned and pasted back as `latentia edit` does.

See docs/results/photos.md.

python recipes/scores/score_photos.py MODEL DATA_FOLDER SET OUT_FOLDER [--last N] [--decoded]
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from score import COLUMNS, Judge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from latentia.analysis.edits import edit_offset
from latentia.api.pipeline import Pipeline
from latentia.core.devices import keep_freed_memory
from latentia.core.edits import parse_edits
from latentia.core.errors import CannotEdit
from latentia.faces.edit import FaceEdit
from latentia.faces.finder import FaceFinder
from latentia.io.images.read import read_photo
from latentia.io.images.sources import find_images
from latentia.io.images.tensors import to_image, to_tensor
from latentia.networks.extractors import Dino

EDITS = ("smile=2", "smile=-2", "glasses=2", "glasses=-2", "age=2", "age=-2")
# Left, top, right and bottom, at 512 px.
MOUTH, EYES, PROBED = (200, 350, 312, 415), (160, 222, 352, 260), (128, 170, 384, 450)
# The judge leaves the rest of the training faces for choosing settings.
JUDGED = 3000
GROUPS = {"skin_color": (25, 50), "age": (18, 45), "gender": (50,)}


def tokens_of(dino, images):
    batches = torch.stack([to_tensor(x.resize((128, 128), Image.LANCZOS)) for x in images]).split(8)
    return torch.cat([dino.tokens(batch) for batch in batches])


def mouth_pixels(images):
    small = (x.resize((64, 64), Image.LANCZOS).crop((20, 40, 44, 56)) for x in images)
    return torch.stack([to_tensor(x) for x in small]).flatten(1)


def training_faces(data):
    sources = find_images([data / "ffhq128_train.zip"])[:JUDGED]
    table = pd.read_csv(data / "ffhq128_train.csv", index_col="file")
    return [read_photo(s).image for s in sources], table.loc[[s.name for s in sources]]


def trained_judge(data, cache):
    """From pictures to their attributes. `lips` is a second opinion on smiles, from pixels."""
    dino, (images, table) = Dino(side=126), training_faces(data)
    if not cache.exists():
        labels = {key: torch.tensor(table[c].to_numpy()).float() for key, c in COLUMNS.items()}
        torch.save(Judge(tokens_of(dino, images), labels), cache)
    judge, known = torch.load(cache, weights_only=False), np.flatnonzero(table.smiling.notna())
    lips = LogisticRegression(C=0.05, class_weight="balanced", max_iter=500)
    lips.fit(mouth_pixels(images)[known], table.smiling.iloc[known] == 1)
    return lambda x: judge(tokens_of(dino, x)) | {"lips": lips.predict(mouth_pixels(x))}


def sharpness(image, box):
    grey = np.asarray(image.convert("L"), float)
    left, top, right, bottom = box
    return (gaussian_filter(grey, 0.7) - gaussian_filter(grey, 2))[top:bottom, left:right].std()


def change_around(image, original):
    """The mean change of hair and background, in levels."""
    change = np.abs(np.asarray(image, float) - np.asarray(original)).mean(2)
    around = np.ones_like(change, bool)
    around[130:, 70:442] = False
    return change[around].mean()


def rows_of(source, images, judge):
    """A row for a picture, and for each of its edits."""
    judged = judge(images)
    return [
        {"file": source.name, "edit": edit, "refused": False}
        | {key: values[n].item() for key, values in judged.items()}
        for n, edit in enumerate(("none", *EDITS))
    ]


def measure(model, sources, judge):
    """A row for each picture, edited or not; and how far each square is from the picture's own."""
    find, rows, squares, probe = FaceFinder(), [], [], Dino()
    for source in sources:
        photo = read_photo(source)
        if not (frames := find(photo.image)):
            continue
        frame, side = max(frames, key=lambda x: x.side), photo.image.width
        squares.append((frame.side / side, np.degrees(np.angle(complex(*frame.across)))))
        face, results = FaceEdit(model, photo, frame, frames), {"none": photo.image}
        for edit in EDITS:
            try:
                results[edit] = face.edited(edit_offset(model, parse_edits([edit])), photo.image)
            except CannotEdit:
                results[edit] = None
        images = [(x or photo.image).resize((512, 512), Image.LANCZOS) for x in results.values()]
        for row, image in zip(rows_of(source, images, judge), images, strict=True):
            row["refused"] = results[edit := row["edit"]] is None
            if side >= 512:
                row |= {"mouth": sharpness(image, MOUTH), "eyes": sharpness(image, EYES)}
                row["around"] = change_around(image, images[0])
                if edit in ("none", "smile=2", "smile=-2"):
                    row["features"] = probe(to_tensor(image.crop(PROBED))[None])[0].numpy()
            rows.append(row)
    return pd.DataFrame(rows), np.array(squares)


def measure_decoded(model, sources, judge):
    """The same rows for the model's own pictures, which `edit --aligned` gives."""
    rows = []
    for source in sources:
        image = read_photo(source).central(model.input_size, 1)
        code = model.encode(to_tensor(image)[None])
        offsets = (edit_offset(model, parse_edits([edit])) for edit in EDITS)
        images = [to_image(model.decode(x)[0]) for x in (code, *map(code.moved, offsets))]
        rows += rows_of(source, images, judge)
    return pd.DataFrame(rows)


def probe_accuracy(rows):
    """How well edited smiles are told from real ones, and edited straight faces from real ones."""
    before = rows[rows.edit == "none"]
    accuracies = []
    for smiling, edit in ((True, "smile=2"), (False, "smile=-2")):
        had = before.file[before.smile == smiling]
        both = pd.concat(
            [before[before.file.isin(had)], rows[(rows.edit == edit) & ~rows.file.isin(had)]]
        )
        edited = (both.edit == edit).to_numpy()
        probe = LogisticRegression(class_weight="balanced", max_iter=1000)
        said = cross_val_predict(
            probe, np.stack(both.features), edited, groups=both.file, cv=GroupKFold(10)
        )
        accuracies.append((said[edited].mean() + 1 - said[~edited].mean()) / 2)
    return np.mean(accuracies)


def summary(rows):
    by_edit = {edit: part.set_index("file") for edit, part in rows.groupby("edit")}
    before, scores = by_edit["none"], {}
    for edit in EDITS:
        name, wanted, after = edit.partition("=")[0], "-" not in edit, by_edit[edit]
        if name == "age":
            scores[edit] = {"years": (after.age - before.age).mean(), "of": len(after)}
        else:
            eligible = after[before[name] != wanted]
            scores[edit] = {"effect": (eligible[name] == wanted).mean(), "of": len(eligible)}
        if name == "smile":
            scores[edit]["by the lips"] = (after.lips[before.lips != wanted] == wanted).mean()
        scores[edit]["refused"] = after.refused.sum()
        if "around" in rows:
            scores[edit]["around"] = after.around.mean()
    if "mouth" in rows:
        smiles = by_edit["smile=2"]
        scores["mouth"] = smiles.mouth[~before.smile].median() / before.mouth[before.smile].median()
        scores["eyes"] = (smiles.eyes / before.eyes).median()
    return scores


def score(model, data, name, out, last, decoded):
    sources = find_images([data / f"{name}.zip"])[-last:]
    judge = trained_judge(data, out / "judge.pt")
    if decoded:
        return summary(measure_decoded(model, sources, judge))
    rows, squares = measure(model, sources, judge)
    rows.to_pickle(out / f"{name}.pkl")
    scores = {"faces": len(sources), "found": len(squares)} | summary(rows)
    scores["square"] = {"size, degrees": list(squares.mean(0)), "deviation": list(squares.std(0))}
    if "features" in rows:
        scores["probe"] = probe_accuracy(rows)
    ratings = pd.read_csv(data / f"{name}.csv", index_col="file")
    if "smiling" in ratings:
        real = rows[rows.edit == "none"].set_index("file").join(ratings.smiling).groupby("smiling")
        scores["smiles found, by label"] = real[["smile", "lips"]].mean().to_dict()
    if GROUPS.keys() <= set(ratings):
        for column, cuts in GROUPS.items():
            groups = pd.cut(ratings[column][rows.file].to_numpy(), (0, *cuts, 100))
            scores[column] = {str(key): summary(part) for key, part in rows.groupby(groups)}
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("set")
    parser.add_argument("out", type=Path)
    parser.add_argument("--last", type=int, default=0)
    parser.add_argument("--decoded", action="store_true")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    keep_freed_memory()
    with torch.no_grad():
        model = Pipeline.load(given.model).codec
        scores = score(model, given.data, given.set, given.out, given.last, given.decoded)
    print(json.dumps(scores, default=float))
