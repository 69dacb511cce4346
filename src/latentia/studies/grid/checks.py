"""Whatever can be refused in a study before its first step."""

from collections.abc import Callable
from math import prod

import torch

from latentia.analysis.edits import edit_offset
from latentia.analysis.refined import with_refinement
from latentia.core.codec import Codec, Decoder
from latentia.core.devices import pick_device
from latentia.core.edits import parse_edits
from latentia.core.errors import LatentiaError
from latentia.families.registry import new_recipe, plan_run
from latentia.metrics.collection import FEWEST
from latentia.metrics.config import Evaluation
from latentia.metrics.evaluate import COMPONENTS
from latentia.metrics.judges import Judges
from latentia.studies.grid.columns import expected_figures, require_columns
from latentia.studies.grid.config import Study, Training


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
        run.require_effective()
        pick_device(run.device)
        recipe = new_recipe(run, base, False)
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
    codec = (
        with_refinement(model, settings.refine)
        if isinstance(model, Codec) or settings.refine
        else None
    )
    side = settings.size or (codec.input_size if codec else model.size)
    judges.missing(round(side * model.aspect))
    fewest = min(scored, trained_on) if samples else scored
    if settings.metrics and judges.extractors and fewest < FEWEST:
        raise LatentiaError(
            f"Comparing sets needs {FEWEST} or more images in each, and one has {fewest}. "
            "Give more images."
        )
    if samples and settings.prior and not model.takes_prior:
        raise LatentiaError("evaluate.prior needs an AE, VAE or first stage. Leave it out.")
    directions = model.directions or {
        f"pc{index}": torch.zeros(model.latent_shape) for index in range(COMPONENTS)
    }
    edits = settings.edits or [f"{name}=2" for name in directions]
    if codec and (settings.mask or {"round_trip", "editing"} & set(settings.parts)):
        edit_offset(model, parse_edits(edits), directions)
    found = expected_figures(settings, bool(codec), edits, scored, prod(model.latent_shape))
    if not found:
        raise LatentiaError("None of the scores asked for can be given. Change [evaluate].")
    return found
