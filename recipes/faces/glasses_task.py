"""Taking off glasses that were drawn on clean faces, and telling whether real ones are worn."""

import random

import augment
import torch
import torch.nn.functional as F

from latentia.faces.eyeglasses import Glasses, draw
from latentia.faces.networks import GlassesRemover as Network
from latentia.networks.filters import blur

CLEAN, DRAWN, WORN = 11, 9, 1


def any_design(rng):
    top = rng.choice((rng.uniform(0.018, 0.045), rng.uniform(0.03, 0.12)))
    hue = rng.choice([(1, 1, 1)] * 3 + [(1, 0.8, 0.6), (1, 0.65, 0.5), (1, 0.4, 0.45), None])
    tone = (
        rng.uniform(0.02, 0.25)
        if rng.random() < (0.75 if top > 0.05 else 0.4)
        else rng.uniform(0.2, 0.85)
    )
    return Glasses(
        width=rng.uniform(0.34, 0.47),
        height=rng.triangular(0.17, 0.45, 0.25),
        squareness=rng.uniform(2, 4.5),
        taper=rng.uniform(0, 0.22),
        sweep=rng.uniform(-0.15, 0.22),
        top=top,
        bottom=rng.choice((0.01, top * rng.uniform(0.4, 1), top * rng.uniform(0.7, 1))),
        arm=top * rng.uniform(0.8, 1.3) + rng.choice((0, rng.uniform(0, 0.11))),
        wing=rng.uniform(0, 0.14),
        drop=rng.triangular(-0.06, 0.22, 0.05),
        bridge=rng.uniform(0.03, 0.2),
        colour=tuple(tone * c for c in hue or [rng.uniform(0.4, 1) for _ in range(3)]),
        gloss=rng.uniform(0, 1.3),
        shadow=rng.uniform(0, 0.7) ** 1.3,
    )


def patches(shape, cells):
    """Smooth noise."""
    return F.interpolate(torch.randn(1, 1, cells, 2 * cells), shape, mode="bicubic")[0]


def wear(image, points, rng):
    """The face with glasses, their glare, tint, refraction and pads; and the frames' mask."""
    window, shape = Network.window, image.shape[1:]
    layers = draw(any_design(rng), points + 0.012 * torch.randn(points.shape), window)
    frame, lens = torch.maximum(layers.frame, layers.arms), layers.lens
    if rng.random() < 0.6:
        x, y = (window.grid() - points[105]).unbind(-1)
        pads = torch.hypot(
            (x.abs() - rng.uniform(0.05, 0.08)) / 0.014, (y - rng.uniform(0.05, 0.11)) / 0.04
        )
        frame = frame.maximum((2.5 * (1.1 - pads)).clamp(0, 1) * rng.uniform(0.3, 0.8))
    # A lens for short sight shrinks what is behind it, which cuts a step into the cheek's outline.
    outer = (window.grid()[..., 0] - points[105, 0]).abs().sub(0.33).clamp_min(0) * window.grid()[
        ..., 0
    ].sign()
    bent = window.sample(
        image, window.grid() + torch.stack((outer, 0 * outer), -1) * rng.uniform(0, 0.7) ** 2
    )
    seen = image.lerp(bent, lens) * (
        1 - layers.shadow.roll((rng.randint(-3, 5), rng.randint(-3, 3)), (1, 2))
    )
    tint = rng.uniform(0.8, 1.06) if rng.random() < 0.9 else rng.uniform(0.35, 0.8)
    tint = tint * (0.04 * torch.randn(3, 1, 1)).exp()
    glare = (0.3 * torch.randn(3, 1, 1)).exp() * (
        patches(shape, rng.choice((3, 6, 12))) - rng.uniform(0.7, 2.5)
    ).clamp(0, 0.5)
    seen = seen.lerp(seen * tint + rng.uniform(0, 0.06) + rng.uniform(0, 0.8) * glare, lens)
    # A lens's ground edge shows as a faint, bright second rim.
    edge = (lens * (1 - blur(lens, 1.5)) * (0.6 + patches(shape, 3))).clamp(0, 1)
    seen = seen + rng.uniform(-0.1, 0.5) * edge
    mottled = layers.colour * (rng.uniform(0, 0.6) * patches(shape, rng.choice((4, 10, 24)))).exp()
    opacity = (rng.uniform(0.7, 1.6) + 0.25 * patches(shape, 4)).clamp(0.3, 1)
    soft = rng.choice((0.4, 0.5, 0.7, 1.0))
    cover = blur(frame * opacity, soft)
    worn = seen * (1 - cover) + blur(mottled.clamp(0, 1) * frame * opacity, soft)
    # Cameras sharpen, which leaves a halo beside the frames.
    halo = (worn - seen) - blur(worn - seen, rng.choice((1.0, 1.5)))
    return (worn + rng.choice((0, rng.random())) * halo).clamp(0, 1), frame


def views(faces, weights, count):
    _, images, points, _ = faces.draw(weights, count)
    return augment.view(images, points, Network.window, torch.zeros(count, 2), 8, 0.12, 0.05)


def pairs(faces, count, drawn):
    """Faces of which the first `drawn` get glasses; the same without; and the frames' masks."""
    rng = random.Random(int(torch.randint(2**31, ())))
    glasses, sharp = faces["glasses"], faces["sharp"][: len(faces["glasses"])]
    clean, points = views(faces, (glasses < 0.03) * (1 + 1.5 * sharp), count)
    worn, frames = clean.clone(), torch.zeros_like(clean[:, :1])
    for n in range(drawn):
        worn[n], frames[n] = wear(clean[n], points[n], rng)
    # Both are lit and blurred alike.
    pair = []
    for pictures in (worn, clean):
        with torch.random.fork_rng():
            pair.append(augment.soften(augment.relight(pictures), 1.0))
    noise = augment.grain(clean)
    return pair[0] + noise, pair[1] + noise, (3 * blur(frames, 0.9)).clamp_max(1)


def photographed(faces, weights, count):
    images, _ = views(faces, weights, count)
    return augment.soften(augment.relight(images), 1.0) + augment.grain(images)


def terms(bare, logits, verdict, clean, frames, drawn):
    """Of the network's outputs for `pairs`, and then for faces that wear real glasses."""
    count, rows = len(clean), torch.arange(len(bare))
    error, worn = bare[:count] - clean, ((rows < drawn) | (rows >= count)).float()
    entropy = F.binary_cross_entropy_with_logits
    return {
        "pixels": 30 * (error.abs() * (1 + 2 * frames)).mean(),
        "edges": 30 * sum(error.diff(dim=dim).abs().mean() for dim in (2, 3)),
        "frames": 4 * entropy(logits[:count], frames, pos_weight=torch.tensor(2.0)),
        "verdict": 0.6 * entropy(verdict, worn, pos_weight=torch.tensor(0.2)),
    }


def loss(network, faces):
    drawn, clean, frames = pairs(faces, CLEAN, DRAWN)
    worn = photographed(faces, faces["glasses"] > 0.9, WORN)
    return terms(*network(torch.cat((drawn, worn))), clean, frames, DRAWN)
