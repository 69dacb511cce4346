"""Label each face's own hair, and whether it wears glasses, with linear probes on DINOv2.

The hair's probe learns from the patches that are most like those in patches.csv, which are
model-labelled. The glasses' probe learns from FFHQ's table.

python recipes/faces/label_regions.py FOLDER ffhq128_train.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from scipy.ndimage import distance_transform_edt
from sklearn.linear_model import LogisticRegression

from latentia.faces.landmarks import OUTLINE
from latentia.faces.window import square
from latentia.networks.extractors import Dino
from latentia.networks.filters import blur

PATCHES, SIDE = 16, 128
# Each example stands for so many patches.
ALIKE = 300


def patch_tokens(images, cache):
    if not cache.exists():
        dino = Dino(side=14 * PATCHES)
        tokens = [dino.tokens(x / 127.5 - 1)[:, 1:].half() for x in images.split(8)]
        torch.save(torch.cat(tokens), cache)
    return torch.load(cache)


def most_alike(tokens, rows):
    """For each of these rows of `tokens`, its nearest rows."""
    examples = F.normalize(tokens[rows].float())
    cosines = torch.cat([examples @ F.normalize(x.float()).T for x in tokens.split(50_000)], 1)
    return cosines.topk(ALIKE).indices


def logits_of(tokens, yes, no):
    """Those of a probe between two sets of rows, as a map for each picture."""
    probe = LogisticRegression(C=0.002, tol=1e-3)
    probe.fit(tokens[torch.cat((yes, no))].float(), [1] * len(yes) + [0] * len(no))
    weight = torch.from_numpy(probe.coef_[0]).float()
    logits = torch.cat([x.float() @ weight for x in tokens.split(50_000)]) + probe.intercept_[0]
    return logits.view(-1, 1, PATCHES, PATCHES)


def drawn_from(masks, count):
    """Rows of patches that lie wholly inside."""
    rows = (F.adaptive_avg_pool2d(masks.float(), PATCHES).flatten() > 0.95).nonzero()[:, 0]
    return rows[torch.randint(len(rows), (count,))]


def sharpened(prior, colours):
    """Mean-field steps that draw a coarse mask's edge where the picture's colour changes."""
    belief = prior.sigmoid()
    for _ in range(4):
        costs = []
        for share in (belief, 1 - belief):
            weight = blur(share**3, 6.0) + 1e-4
            mean = blur(share**3 * colours, 6.0) / weight
            spread = (blur(share**3 * colours**2, 6.0) / weight - mean**2).clamp_min(0) + 1e-3
            costs.append(((colours - mean) ** 2 / spread + spread.log()).mean(1, keepdim=True))
        belief = (0.7 * prior + blur((costs[1] - costs[0]).clamp(-4, 4), 0.8)).sigmoid()
    return belief


def ownership(face, others):
    """From 0 where another face is nearer than the picture's own, to 1, as (1, H, W)."""
    if not others.any():
        return torch.ones_like(face)
    own, other = (torch.from_numpy(distance_transform_edt(~x)) for x in (face > 0.5, others))
    return ((other - own) / 3).sigmoid().float()


def regions(hair, neighbour, image, points, person):
    """One picture's masks of the visible face and its own hair, and how surely a place is its."""
    face, colours = square(SIDE).polygon(points[OUTLINE]), F.avg_pool2d(image / 255, 2)
    hair, neighbour = F.interpolate(torch.stack((hair, neighbour)), SIDE, mode="bicubic")
    others = (blur(neighbour, 4.0) > 1) & (blur(face, 5.0) < 0.05)
    hair = sharpened((hair.clamp(-6, 6) - 0.7 + 2 * (person / 255 - 1))[None], colours[None])[0]
    own = ownership(face, others)
    return torch.cat((face * (1 - hair), hair * own, own)).mul(255).byte()


@torch.no_grad()
def main(folder, table):
    torch.manual_seed(0)
    labelled = dict(np.load(folder / "landmarks.npz"))
    files = pd.Index(labelled["names"]).str.removeprefix(f"{table.stem}/")
    images = torch.from_numpy(labelled["images"]).permute(0, 3, 1, 2)
    points, person = (torch.from_numpy(labelled[key]) for key in ("points", "person"))
    tokens = patch_tokens(images, folder / "patches.pt")
    flat, examples = tokens.flatten(0, 1), pd.read_csv(Path(__file__).with_name("patches.csv"))
    rows = examples.file.map({name: n for n, name in enumerate(files)})
    rows = (rows * PATCHES + examples.row) * PATCHES + examples.column
    alike = most_alike(flat, rows.tolist())

    def of(*kinds):
        return alike[examples.kind.isin(kinds).tolist()].flatten()

    x, y = square(SIDE).grid().unbind(-1)
    features = drawn_from(((x.abs() < 0.3) & (y > -0.15) & (y < 0.6)).expand_as(person), 4000)
    things = torch.cat(
        (of("hat", "glasses", "clothes", "background"), drawn_from(person < 5, 4000))
    )
    hair = logits_of(flat, of("hair"), torch.cat((things, features, of("skin", "neighbour"))))
    others = torch.cat((features, of("neighbour").repeat(2)))
    neighbour = logits_of(flat, others, torch.cat((things, of("hair", "skin"))))
    masks = torch.stack([*map(regions, hair, neighbour, images, points, person)])

    worn = files.map(pd.read_csv(table, index_col="file").eyeglasses).to_numpy()
    eyes = tokens.unflatten(1, (PATCHES, PATCHES))[:, 6:9, 4:12].float().mean((1, 2)).numpy()
    probe = LogisticRegression(C=0.05, max_iter=500).fit(eyes[worn >= 0], worn[worn >= 0])
    glasses = probe.predict_proba(eyes)[:, 1]
    np.savez(folder / "regions.npz", masks=masks[:, :2], own=masks[:, 2], glasses=glasses)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
