"""Each family's stages: what learns in them, and from which pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.transforms import RandomPerspective

from latentia.config.training import EncoderRun
from latentia.core import Code
from latentia.losses.edits import usual_edits
from latentia.models.inverters import E2Style, Fse, Hfgi, HyperInverter, Inverter, ReStyle, StyleRes
from latentia.networks.layers import resize
from latentia.recipes.inversion.likeness import Target
from latentia.training.recipe import Terms

_WARP = RandomPerspective(distortion_scale=0.15, p=0.9)
_CYCLE_STRENGTH, _CYCLE_SAMPLES = 3.0, 64


class Lesson(NamedTuple):
    """One step's square images. `share` is how much of FSE's detail counts so far."""

    images: Tensor
    target: Target
    run: EncoderRun
    share: Tensor


class Attempt(NamedTuple):
    latent: Tensor
    made: Tensor
    terms: Terms


@dataclass(frozen=True)
class Stage:
    """What learns together.

    Attributes:
        latent: The stage decides the latent, so the losses on latents apply.
    """

    trained: Sequence[nn.Module]
    attempt: Callable[[Lesson], Attempt]
    latent: bool = True


def stages(model: Inverter) -> list[Stage]:
    first = Stage([model.encoder], partial(_whole, model))
    match model:
        case Fse():
            return [Stage([model.encoder, model.subspace], partial(_fse, model))]
        case ReStyle():
            return [Stage([model.encoder], partial(_restyle, model))]
        case E2Style():
            return [Stage([encoder], partial(_e2style, model)) for encoder in model.encoder]
        case Hfgi():
            return [first, Stage([model.aligner, model.consultation], partial(_hfgi, model), False)]
        case StyleRes():
            return [first, Stage([model.reader, model.gates], partial(_styleres, model), False)]
        case HyperInverter():
            trained = [model.appearance, model.summarisers, model.regressors]
            return [first, Stage(trained, partial(_hyperinverter, model), False)]
    return [first]


def fine_tuning(model: Inverter) -> Stage:
    """Every stage at once. The caller freezes what decodes."""
    each = stages(model)
    trained = [part for stage in each for part in stage.trained]
    return Stage(trained, partial(_whole, model)) if each[1:] else each[0]


def _whole(model: Inverter, lesson: Lesson) -> Attempt:
    code = model.read(lesson.images)
    made = model.generator.decode(code)
    terms = lesson.target.terms(made)
    if code.detail:
        # Without the terms of the latent alone, the detail could take over its work.
        made = model.draw(code)
        terms = lesson.target.terms(made) | {f"latent_{k}": term for k, term in terms.items()}
    return Attempt(code.latent, made, terms)


def _fse(model: Fse, lesson: Lesson) -> Attempt:
    synthesis, subspace, weights = model.generator.synthesis, model.subspace, lesson.run.losses
    latent, feature = model.look(lesson.images)
    draft = model.draft(latent)
    added = lesson.share * subspace.expand(feature - subspace.squeeze(draft.features))
    made = synthesis.finish(draft, added)
    terms = lesson.target.terms(made)
    if weights.latent_pixel or weights.latent_perceptual:
        terms |= lesson.target.latent_terms(synthesis.finish(draft))
    if weights.feature:
        gap = subspace.expand(feature - subspace.squeeze(draft.features.detach()))
        terms["feature"] = weights.feature * gap.float().square().mean()
    return Attempt(latent, made, terms)


def _restyle(model: ReStyle, lesson: Lesson) -> Attempt:
    """The mean over the passes, each of which takes the last one's result as given."""
    latent, each = model.start[None], []
    made = model.generator.synthesis(latent)
    for _ in range(model.shape.passes):
        latent = model.improved(lesson.images, latent.detach(), made.detach())
        made = model.generator.synthesis(latent)
        each.append(lesson.target.terms(made))
    return Attempt(latent, made, {k: torch.stack([x[k] for x in each]).mean() for k in each[0]})


def _e2style(model: E2Style, lesson: Lesson) -> Attempt:
    passes = model.passes(lesson.images)
    with torch.no_grad():
        for _ in range(model.stages - 1):
            next(passes)
    made = model.generator.synthesis(latent := next(passes))
    return Attempt(latent, made, lesson.target.terms(made))


def _hfgi(model: Hfgi, lesson: Lesson) -> Attempt:
    """A warped residual stands in for one that an edit has left out of place."""
    with torch.no_grad():
        draft = model.draft(model.look(lesson.images))
        sketch = model.sketch(draft)
        residual = model.seen(lesson.images) - sketch
        with torch.autocast(residual.device.type, enabled=False):
            warped = _WARP(residual)
    aligned = model.aligned(warped, sketch)
    made = model.consult(draft, aligned)
    alignment = lesson.run.losses.alignment * F.l1_loss(aligned, residual)
    return Attempt(draft.latent, made, lesson.target.terms(made) | {"alignment": alignment})


def _styleres(model: StyleRes, lesson: Lesson) -> Attempt:
    """Some of the images are first edited, and must be restored by taking the edit back.

    The edit itself gets no gradient, which would teach the model to hide it.
    """
    images, count = lesson.images, round(lesson.run.cycle * len(lesson.images))
    with torch.no_grad():
        edits = images.new_zeros(len(images), *model.latent_shape)
        if count:
            prior = model.sample(_CYCLE_SAMPLES, torch.default_generator)
            edits[:count] = usual_edits(prior, count, _CYCLE_STRENGTH)
            edited = model.draw(model.read(images[:count]).moved(edits[:count])).clamp(-1, 1)
            images = torch.cat((resize(edited, images.shape[-1]), images[count:]))
        latent, features = model.look(images)
        draft, undone = model.draft(latent), model.draft(latent - edits)
    added = model.added(undone, model.missed(features, draft))
    made = model.generator.synthesis.finish(undone, added)
    feature = lesson.run.losses.feature * added.float().square().mean()
    return Attempt(latent, made, lesson.target.terms(made) | {"feature": feature})


def _hyperinverter(model: HyperInverter, lesson: Lesson) -> Attempt:
    with torch.no_grad():
        latent = model.look(lesson.images)
        plain = model.generator.synthesis(latent)
    made = model.draw(Code(latent, {"kernels": model.missed(lesson.images, plain)}))
    return Attempt(latent, made, lesson.target.terms(made))
