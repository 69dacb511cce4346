"""Whatever can be refused in a study before its first step."""

from collections.abc import Callable
from math import prod

import torch

from latentia.analysis.scores.collection import FEWEST
from latentia.analysis.scores.judges import Judges
from latentia.config.evaluation import Evaluation
from latentia.config.idle_losses import refuse_idle_losses
from latentia.config.resolve import plan_run
from latentia.config.study import Study, Training
from latentia.core import Codec, Decoder
from latentia.core.devices import pick_device
from latentia.errors import LatentiaError
from latentia.models.autoencoder import VectorAutoencoder
from latentia.models.first_stage import FirstStage
from latentia.workflows.evaluation.evaluate import COMPONENTS
from latentia.workflows.models import edit_offset, reading
from latentia.workflows.study.columns import expected_figures, require_columns
from latentia.workflows.train import new_recipe


def check_study(
    study: Study,
    load: Callable[[str], Decoder],
    judges: Callable[[Evaluation], Judges],
    counts: tuple[int, int],
) -> None:
    """Set up every run, with an untrained model standing in for each one that it builds on.

    Args:
        load: Opens a model that the study names.
        counts: The numbers of training and test images.
    """

    def untrained(training: Training) -> Decoder:
        start = training.start
        base = untrained(start) if isinstance(start, Training) else load(start) if start else None
        run = plan_run(training.train, training.run, base.config if base else None)
        refuse_idle_losses(run)
        pick_device(run.device)
        recipe = new_recipe(run, base, grey=False)[0]
        if run.compile:
            # Nothing is compiled before it is called, but a recipe may refuse.
            recipe.speed_up()
        return recipe.result()

    expected: set[str] = set()
    for name, variant in study.variants.items():
        try:
            expected |= _figures(untrained(variant), judges(variant.evaluate), *counts)
        except LatentiaError as error:
            raise LatentiaError(f"In the variant {name!r}: {error}") from error
    require_columns(study.report, expected)


def _figures(model: Decoder, judges: Judges, trained_on: int, scored: int) -> set[str]:
    """The figures that such a model will get. It refuses the settings that cannot give theirs."""
    settings = judges.settings
    scored, samples = min(scored, settings.limit or scored), "generation" in settings.parts
    codec = reading(model, settings.refine) if isinstance(model, Codec) or settings.refine else None
    side = settings.size or (codec.input_size if codec else model.size)
    judges.missing(round(side * model.aspect))
    fewest = min(scored, trained_on) if samples else scored
    if settings.metrics and judges.extractors and fewest < FEWEST:
        raise LatentiaError(
            f"Comparing sets needs {FEWEST} or more images in each, and one has {fewest}. "
            "Give more images."
        )
    if samples and settings.prior and not isinstance(model, VectorAutoencoder | FirstStage):
        raise LatentiaError("evaluate.prior needs an AE, VAE or first stage. Leave it out.")
    directions = model.directions or {
        f"pc{index}": torch.zeros(model.latent_shape) for index in range(COMPONENTS)
    }
    edits = settings.edits or [f"{name}=2" for name in directions]
    if codec and (settings.mask or {"round_trip", "editing"} & set(settings.parts)):
        edit_offset(model, edits, directions)
    found = expected_figures(settings, bool(codec), edits, scored, prod(model.latent_shape))
    if not found:
        raise LatentiaError("None of the scores asked for can be given. Change [evaluate].")
    return found
