"""Choosing the mouths, wrinkles and beards that a painter copies from."""

from dataclasses import dataclass

import torch
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.painter import mouth
from latentia.faces.painter.appearance import (
    FLARE,
    SKIN,
    TEXTURE_LEVELS,
    TONE,
    Appearance,
    bare_skin,
    measure,
)
from latentia.faces.parsing import ParsedFace
from latentia.networks.filters import blur, masked_mean, ramp, resized

_MOUTHS, _BEARDS = 40, 3
_HALVED = SKIN.resized(SKIN.columns // 2)


@dataclass(frozen=True)
class Example:
    """What is kept of a training face. `Painter` describes the mouth's three tensors."""

    latent: Tensor
    appearance: Appearance
    texture: Tensor
    mouth: Tensor
    lips: Tensor
    face: Tensor

    @classmethod
    def of(cls, face: ParsedFace, latent: Tensor, reference: Tensor) -> "Example":
        appearance, texture = measure(face, reference)
        close_up, lips = mouth.close_up(face)
        facts = torch.tensor([float(landmarks.yaw(face.points)), face.sharpness])
        return cls(
            latent.flatten(),
            appearance,
            _signed_bytes(texture[0] * TEXTURE_LEVELS),
            (close_up * 255).round().byte(),
            lips,
            torch.cat((face.skin_colour.flatten(), facts)),
        )


def _signed_bytes(x: Tensor) -> Tensor:
    return x.round().clamp(-127, 127).to(torch.int8)


def _standard(values: Tensor | list[Tensor]) -> Tensor:
    x = torch.stack(list(values))
    return (x - x.mean(0)) / (x.std(0) + 1e-6)


def _odd_teeth(example: Example) -> Tensor:
    usual = mouth.usual_teeth((example.face[:3] + FLARE).log())
    gap = mouth.teeth_colour(example.mouth / 255, example.lips) - usual
    return gap.abs().max() * (mouth.opening(example.lips) > mouth.TEETH_SHOW)


def _lip_colour(example: Example) -> Tensor:
    """Its logarithm, relative to the skin's."""
    lips = masked_mean(example.mouth / 255, mouth.lips_mask(example.lips)).flatten()
    return ((lips + FLARE) / (example.face[:3] + FLARE)).log()


def choose_mouths(examples: list[Example]) -> list[Example]:
    """Every usual shape, from sharp, clean-shaven, grown faces in plain and even light."""
    from sklearn.cluster import KMeans

    looks, faces = [x.appearance for x in examples], torch.stack([x.face for x in examples])
    skin, yaw, sharpness = (faces[:, :3] + FLARE).log(), faces[:, 3], faces[:, 4]
    heights = [x.points[landmarks.CHIN, 1] - x.points[landmarks.EYES, 1].mean() for x in looks]
    uneven = _standard([(x.tone - x.tone.flip(2)).abs().mean() for x in looks])
    stubble = _standard([x.roughness[0, 30:, 12:28].mean() for x in looks]).relu()
    odd_skin = _standard(torch.cat((skin[:, :1], skin.diff(dim=1)), 1)).abs().amax(1)
    faults = uneven + stubble + odd_skin + 1.5 * _standard(heights).neg().relu()
    faults += 10 * torch.stack([*map(_odd_teeth, examples)])
    faults += _standard([_lip_colour(x).diff() for x in examples]).abs().amax(1)
    merit, best = (_standard(sharpness).clamp_max(1) - faults).topk(len(examples) * 2 // 5)
    # A mirrored mouth serves as well, so all are compared as if turned one way.
    shapes = torch.stack([mouth.descriptor(examples[n].lips, yaw[n].abs()) for n in best])
    clusters = KMeans(min(_MOUTHS, len(shapes.unique(dim=0))), random_state=0)
    distance, cluster = torch.from_numpy(clusters.fit_transform(shapes.numpy())).min(1)
    merit = merit - 0.5 * _standard(distance)
    # A shape that hardly anyone shares is a grimace.
    sizes = cluster.bincount()
    usual = (sizes >= sizes.median() / 2).nonzero()
    rows = (best[merit.where(cluster == n, -torch.inf).argmax()] for n in usual)
    return [examples[row] for row in rows]


def _zones() -> Tensor:
    """Masks of the forehead, the eyes and the cheeks. Shadows of the nose and lips are left out."""
    x, y = _HALVED.grid().unbind(-1)
    forehead, cheeks = 1 - ramp(y, -0.2, -0.1), ramp(y, 0.15, 0.25)
    nose = (1 - ramp(x.abs(), 0.1, 0.16)) * ramp(y, -0.1, 0) * (1 - cheeks)
    beside_the_lips = ramp(x.abs() + 2 * (y - 0.68).relu(), 0.1, 0.2)
    return torch.stack((forehead, (1 - forehead - cheeks) * (1 - nose), cheeks * beside_the_lips))


def _contrasts(texture: Tensor, inner: Tensor, whole: Tensor) -> Tensor:
    """By zone, the logarithms of its speckle, its lines across, its lines down and its peaks."""
    fine = resized(texture[None], _HALVED.shape)
    lines = blur(fine, 0.8)
    local = blur(torch.stack((fine - lines, *torch.gradient(lines, dim=(1, 2)))) ** 2, 4.0).sqrt()
    # Wrinkles and beards are on both sides of a face, unlike shadows and strands of hair.
    usual = masked_mean(local.minimum(local.flip(-1)).add(0.1).log(), inner)
    peaks = masked_mean((fine / TEXTURE_LEVELS) ** 6, whole).add(1e-9).log()
    return torch.cat((usual, peaks[None])).flatten(1)


def choose_textures(examples: list[Example], reference: Tensor) -> tuple[Tensor, Tensor]:
    """Wrinkles, joined from the most lined forehead, eyes and cheeks; and the fullest beards."""
    zones, textures = _zones(), torch.stack([x.texture for x in examples])
    whole = zones * bare_skin(reference, _HALVED)
    centre = ramp(blur(_HALVED.polygon(reference[landmarks.OUTLINE]), 5.0), 0.7, 0.95)
    # The shading that all faces share is in the photo already.
    shared = textures.mean(0, dtype=torch.float32)
    contrasts = torch.stack([_contrasts(x - shared, whole * centre, whole) for x in textures])
    speckle, across, down, peaks = contrasts.unbind(1)

    tones = torch.stack([x.appearance.tone for x in examples])
    tones, places = tones - tones.mean(0), resized(whole, TONE.shape)[:, None]
    patchy = _standard([masked_mean(x**4, places).mean((1, 2, 3)).log() for x in tones])
    # The edge of a hat is harsher than any wrinkle.
    patchy = patchy.maximum(_standard(peaks) - 0.5)
    smiles = [x.lips[10, 0] - x.lips[0, 0] + 2 * mouth.opening(x.lips) for x in examples]
    faults = torch.stack([20 * x.appearance.glasses[0] + 3 * x.face[3].abs() for x in examples])
    faults += 0.8 * _standard(smiles).relu()

    # Lines run across a forehead, where a fringe hangs down it; and stubble is finer than they are.
    lined = across + torch.tensor([-0.6, 0, 1]) * down - torch.tensor([0, 0, 1.4]) * speckle
    lined = _standard(lined)
    merit = lined + 0.7 * lined.mean(1, keepdim=True) - 5 * (patchy - 0.5).relu() - faults[:, None]
    wrinkles = ((textures[merit.argmax(0)] - shared) * resized(zones * centre, SKIN.shape)).sum(0)

    dark = -_standard([masked_mean(x, places[2]).mean() for x in tones])
    noisy, _, hairy = _standard(speckle).T
    crisp = _standard(2 * speckle - across - down)[:, 2]
    merit = hairy + dark + 0.5 * crisp - 0.7 * noisy.relu() - faults
    beards = textures[merit.topk(_BEARDS).indices] - shared
    return _signed_bytes(torch.stack((wrinkles, wrinkles.flip(1)))), _signed_bytes(beards)
