"""Label each face's hair, and whether it wears glasses, with linear probes on DINOv2.

The hair's probe learns from places where hair nearly always is, or never is. The glasses' probe
learns from FFHQ's table.

python recipes/faces/label_regions.py FOLDER ffhq128_train.csv
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression

from latentia.faces.landmarks import OUTLINE
from latentia.faces.window import square
from latentia.networks.extractors import Dino
from latentia.networks.filters import blur

# DINOv2 is slow, so only the first faces get these labels.
COUNT, PATCHES, SIDE = 4000, 12, 64


def outline_mask(points):
    image = Image.new("L", (4 * SIDE, 4 * SIDE))
    ImageDraw.Draw(image).polygon(((points[OUTLINE] + 1) * 2 * SIDE).flatten().tolist(), 255)
    return torch.from_numpy(np.array(image.reduce(4)))[None] / 255


def inner_face(face):
    return (blur(face, 2.5) > 0.9) & (square(SIDE).grid()[..., 1] > -0.17)


def seeds(colours, face, person, sharp):
    """Patches that are surely hair, and patches that surely are not."""
    x, y = square(SIDE).grid().unbind(-1)
    sharp, around = sharp.view(-1, 1, 1, 1), (person > 0.9) & (face < 0.05)

    def distance_from(region):
        typical = colours.masked_fill(~region, torch.nan).flatten(2).nanmedian(2).values
        return (colours - typical[..., None, None]).norm(dim=1, keepdim=True)

    from_hair = distance_from(around & (y < -0.3) & (F.avg_pool2d(person, 11, 1, 5) < 0.98))
    from_skin = distance_from((face > 0.9) & (y > -0.3) & (y < 0.3))
    # The generated faces seldom wear hats, and hair is seldom blue or green.
    hair = sharp & (person > 0.9) & (from_hair < 0.2) & (from_hair < 0.5 * from_skin)
    hair &= (around & (y < 0.65)) | (y < -0.25)
    short = (hair & (y > 0.2) & (y < 0.45)).sum((2, 3), keepdim=True) < 25
    hair &= ~short | (y < 0.2)
    dyed = around & (colours[:, 1:].amax(1, keepdim=True) > colours[:, :1] + 0.05)
    skin = (from_skin < 0.5 * from_hair) & (from_skin < 0.2) & (blur(face, 4.0) > 0.15)
    clothes = (y > 0.6) & ((from_hair > 0.35) | (x.abs() < 0.25)) | sharp & short & (y > 0.35)
    other = skin | dyed | clothes | (person < 0.03) | inner_face(face)
    return (F.adaptive_avg_pool2d(m.float(), PATCHES).flatten(1) > 0.65 for m in (hair, other))


def hair_by_patch(tokens, *maps):
    hair, other = seeds(*maps)
    # Drawing both kinds from the same places keeps the probe from learning the place.
    common = (hair.sum(0) * other.sum(0)) ** 0.25 + 1
    draws = (
        torch.multinomial((m * common / (m.sum(0) + 30)).flatten(), 20_000) for m in (hair, other)
    )
    rows, hair = torch.cat(list(draws)), hair.flatten()
    flat = tokens[:, 1:].flatten(0, 1)
    probe = LogisticRegression(C=0.005, tol=1e-3).fit(flat[rows].float(), hair[rows])
    weight = torch.from_numpy(probe.coef_[0]).float()
    logits = torch.cat([part.float() @ weight for part in flat.split(50_000)]) + probe.intercept_[0]
    return logits.view(-1, 1, PATCHES, PATCHES)


def sharpened(logits, colours, person):
    """Mean-field steps that draw a coarse mask's edge where the picture's colour changes."""
    prior = F.interpolate(logits, SIDE, mode="bicubic").clamp(-5, 5) + 5 * (person - 1)
    belief = prior.sigmoid()
    for _ in range(3):
        costs = []
        for share in (belief, 1 - belief):
            weight = blur(share**2, 4.0) + 1e-4
            mean = blur(share**2 * colours, 4.0) / weight
            spread = (blur(share**2 * colours**2, 4.0) / weight - mean**2).clamp_min(0) + 1e-3
            costs.append(((colours - mean) ** 2 / spread + spread.log()).mean(1, keepdim=True))
        belief = (0.7 * prior + blur((costs[1] - costs[0]).clamp(-4, 4), 0.6)).sigmoid()
    return belief


@torch.no_grad()
def main(folder, table):
    torch.manual_seed(0)
    labelled = {key: x[:COUNT] for key, x in np.load(folder / "landmarks.npz").items()}
    batches = torch.from_numpy(labelled["images"]).permute(0, 3, 1, 2).split(16)
    if not (cache := folder / "tokens.pt").exists():
        dino = Dino(side=14 * PATCHES)
        torch.save(torch.cat([dino.tokens(x / 127.5 - 1).half() for x in batches]), cache)
    tokens = torch.load(cache)
    colours = torch.cat([F.avg_pool2d(x / 255, 4) for x in batches])
    face = torch.stack([outline_mask(points) for points in labelled["points"]])
    person = F.avg_pool2d(torch.from_numpy(labelled["person"])[:, None] / 255, 2)
    logits = hair_by_patch(tokens, colours, face, person, torch.from_numpy(labelled["sharp"]))
    parts = zip(*(x.split(100) for x in (logits, colours, person)), strict=True)
    hair = torch.cat([sharpened(*part) for part in parts]) * ~inner_face(face)

    with table.open() as file:
        known = {f"{table.stem}/{row['file']}": row["eyeglasses"] for row in csv.DictReader(file)}
    worn = np.array([float(known.get(name) or "nan") for name in labelled["names"]])
    eyes = tokens[:, 1:].unflatten(1, (PATCHES, PATCHES))[:, 5:7, 3:9].float().mean((1, 2)).numpy()
    probe = LogisticRegression(C=0.05, max_iter=500).fit(eyes[worn >= 0], worn[worn >= 0])
    masks = (torch.cat((face * (1 - hair), hair), 1) * 255).to(torch.uint8)
    np.savez(folder / "regions.npz", masks=masks, glasses=probe.predict_proba(eyes)[:, 1])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
