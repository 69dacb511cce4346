"""Score pivotal tuning on unsmiling test faces. See docs/editing.md.

python recipes/scores/tuning.py MODEL DATA_FOLDER
"""

import json
import sys
from pathlib import Path

import torch
from score import Judge, decode, mean, read

import latentia
from latentia.networks.extractors import Dino

JUDGED_FROM, FACES, STEPS = 1500, 30, 100


@torch.no_grad()
def score(name, folder):
    network, pipe = Dino(), latentia.Pipeline.load(name, tune=STEPS)
    train, labels = read(folder, "ffhq64_train")
    tokens = torch.cat([network.tokens(batch) for batch in train[:JUDGED_FROM].split(50)])
    judge = Judge(tokens, {key: x[:JUDGED_FROM] for key, x in labels.items()})
    # The judge's estimate itself, and not which side of the threshold it lies on.
    threshold = judge.thresholds.pop("smile")
    images, truth = read(folder, "ffhq64_test")
    images, scores = images[truth["smile"] == 0][:FACES], {}
    for label, codec in (("encoder", pipe.model), ("tuned", pipe.codec)):
        code = codec.encode(images)
        plain, moved = (decode(codec, code.moved(x * pipe.directions["smile"])) for x in (0, 2))
        before, after = (judge(network.tokens(x))["smile"] for x in (plain, moved))
        scores[label] = {
            "mse": mean((plain - images).square()),
            "rise of the smile's score": mean(after - before),
            "smiling": mean(after > threshold),
        }
    return scores


if __name__ == "__main__":
    print(json.dumps(score(sys.argv[1], Path(sys.argv[2])), indent=2))
