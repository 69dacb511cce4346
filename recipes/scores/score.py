"""Judge whether a face model's edits do what their names say. See docs/results/faces64.md.

python recipes/scores/score.py MODEL DATA_FOLDER [--split validation]
"""

import argparse
import json
from pathlib import Path

import pandas as pd
import torch

import latentia
from latentia import Code
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.networks.extractors import Dino

COLUMNS = {"smile": "smiling", "glasses": "eyeglasses", "age": "age", "pose": "yaw"}
CLASSES = ("smile", "glasses")


def read(folder, name):
    """A set's images, and its labels by direction."""
    sources = find_images([folder / f"{name}.zip"])
    table = pd.read_csv(folder / f"{name}.csv", index_col="file").loc[[s.name for s in sources]]
    images = ImageSet(sources, 64, print).batch(range(len(sources)))
    return images, {key: torch.tensor(table[c].to_numpy()).float() for key, c in COLUMNS.items()}


class Judge:
    """Ridge regression on DINOv2's tokens of real images. It never sees a code or an edit."""

    def __init__(self, tokens, labels):
        known = ~labels["smile"].isnan()
        x = tokens[known].flatten(1)
        y = torch.stack([labels[key][known] for key in COLUMNS], 1)
        self.centre, self.offset = x.mean(0), y.mean(0)
        x = x - self.centre
        gram = x @ x.T
        inverse = torch.linalg.inv(gram + gram.diagonal().mean() * torch.eye(len(gram)))
        duals = inverse @ (y - self.offset)
        self.weights = x.T @ duals
        # Each class's threshold gives the best balanced accuracy, leaving one image out at a time.
        left_out = y - duals / inverse.diagonal()[:, None]
        cuts = torch.linspace(0, 1, 101)
        self.thresholds = {}
        for key, values, truth in zip(COLUMNS, left_out.T, y.T, strict=True):
            if key in CLASSES:
                said = (values[:, None] > cuts).float()
                balance = said[truth == 1].mean(0) - said[truth == 0].mean(0)
                self.thresholds[key] = cuts[balance.argmax()]

    def __call__(self, tokens):
        values = (tokens.flatten(1) - self.centre) @ self.weights + self.offset
        measured = dict(zip(COLUMNS, values.T, strict=True))
        return measured | {key: measured[key] > cut for key, cut in self.thresholds.items()}


def decode(model, code):
    parts = (model.decode(code[start : start + 50]) for start in range(0, len(code), 50))
    return torch.cat(list(parts)).clamp(-1, 1)


def mean(values):
    return round(values.float().nanmean().item(), 4)


def score_edit(name, strength, before, after, labels):
    """How far the attribute moved, and how well the other three stayed."""
    scores = {}
    if name in CLASSES:
        eligible = labels[name] == (strength < 0)
        scores["eligible"] = int(eligible.sum())
        scores["already"] = mean(before[name][eligible] == (strength > 0))
        scores["flipped"] = mean(after[name][eligible] == (strength > 0))
    else:
        change = after[name] - before[name]
        scores |= {"moved the right way": mean(change * strength > 0), "mean change": mean(change)}
    for other in COLUMNS:
        if other != name and other in CLASSES:
            scores[f"{other} kept"] = mean(after[other][labels[other] == 1])
            scores[f"{other} not added"] = mean(~after[other][labels[other] == 0])
        elif other != name:
            scores[f"{other} drift"] = mean((after[other] - before[other]).abs())
    return scores


def score(model, folder, split):
    train, train_labels = read(folder, "ffhq64_train")
    if split == "test":
        images, labels = read(folder, "ffhq64_test")
    else:
        train, images = train[:-1000], train[-1000:]
        labels = {key: values[-1000:] for key, values in train_labels.items()}
        train_labels = {key: values[:-1000] for key, values in train_labels.items()}
    network = Dino()

    def dino(images):
        return torch.cat([network.tokens(batch) for batch in images.split(50)])

    train_tokens, tokens = dino(train), dino(images)
    judge = Judge(train_tokens, train_labels)
    code = Code.join([model.encode(batch) for batch in images.split(50)])
    plain = decode(model, code)
    real, before = judge(tokens), judge(dino(plain))
    return {
        "count": len(images),
        "mse from the latent alone": mean((decode(model, Code(code.latent)) - images).square()),
        "detail values": sum(x[0].numel() for x in code.detail.values()),
        "judge on real faces": {
            key: {"found": mean(real[key][truth == 1]), "false alarms": mean(real[key][truth == 0])}
            if key in CLASSES
            else {"mean error": mean((real[key] - truth).abs())}
            for key, truth in labels.items()
        },
        "unedited reconstructions": {
            f"{key} kept": mean(before[key][labels[key] == 1]) for key in CLASSES
        },
        "edits": {
            f"{name}={strength}": score_edit(
                name,
                strength,
                before,
                judge(dino(decode(model, code.moved(strength * model.directions[name])))),
                labels,
            )
            for name in COLUMNS
            for strength in (2, -2)
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    arguments = parser.parse_args()
    with torch.no_grad():
        scores = score(latentia.load(arguments.model), arguments.folder, arguments.split)
    print(json.dumps(scores, indent=2))
