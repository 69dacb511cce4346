"""Judge smiles that are fitted to five examples a side. See docs/directions.md.

python recipes/scores/few_examples.py MODEL DATA_FOLDER [--split validation]
"""

import argparse
import json
from pathlib import Path

import pandas as pd
import torch
from score import Judge, decode, mean, read

import latentia
from latentia.networks.extractors import Dino

JUDGED_FROM, TRIALS, FACES = 1500, 20, 25


def score(pipe, folder, split):
    model, network = pipe.model, Dino()

    def dino(images):
        return torch.cat([network.tokens(batch) for batch in images.split(50)])

    train, labels = read(folder, "ffhq64_train")
    judge = Judge(dino(train[:JUDGED_FROM]), {k: x[:JUDGED_FROM] for k, x in labels.items()})
    images, truth = read(folder, "ffhq64_test")
    if split == "validation":
        images, truth = train[-500:], {key: x[-500:] for key, x in labels.items()}
    code = model.encode(images[truth["smile"] == 0])
    before = judge(dino(decode(model, code)))
    # The fit must not lean on the direction that the model has already.
    own = model.directions.pop("smile")
    degree = torch.tensor(pd.read_csv(folder / "ffhq64_train.csv")["smile_score"].to_numpy())[:-500]

    def trial(number, sides):
        rng = torch.Generator().manual_seed(number + (1000 if split == "test" else 0))
        pools = (side.nonzero()[:, 0] for side in sides)
        low, high = (train[rows[torch.randperm(len(rows), generator=rng)[:5]]] for rows in pools)
        fit = pipe.fit_direction("smile", positive=high, negative=low, aligned=True)
        start = number * (len(code) - FACES) // (TRIALS - 1)
        rows = slice(start, start + FACES)
        after = judge(dino(decode(model, code[rows].moved(2 * fit.direction))))
        return mean(after["smile"]), mean(after["glasses"] != before["glasses"][rows]), fit.accuracy

    def trials(*sides):
        smiles, glasses, accuracy = torch.tensor([trial(n, sides) for n in range(TRIALS)]).T
        return {
            "smiling": mean(smiles),
            "glasses changed": mean(glasses),
            "held-out accuracy": mean(accuracy),
            "each trial": [round(x, 2) for x in smiles.tolist()],
        }

    return {
        "smiling before": mean(before["smile"]),
        "by the model's own smile": mean(judge(dino(decode(model, code.moved(2 * own))))["smile"]),
        "any examples": trials(degree < 0.5, degree >= 0.5),
        "clear examples": trials(degree < 0.1, degree > 0.9),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    given = parser.parse_args()
    with torch.no_grad():
        pipe = latentia.Pipeline.load(given.model, progress=False)
        print(json.dumps(score(pipe, given.folder, given.split), indent=2))
