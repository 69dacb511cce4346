"""Training runs, from images to a model file."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from latentia.config.training import EncoderRun, GeneratorRun, Guided, RunConfig
from latentia.core import Codec, Decoder
from latentia.images.dataset import ImageSet
from latentia.images.sheet import sheet
from latentia.images.sources import Source
from latentia.images.write import save_png, to_image
from latentia.models.inverter import Inverter
from latentia.models.stylegan2 import StyleGAN2
from latentia.recipes.adversarial import AdversarialRecipe
from latentia.recipes.guided import GuidedRecipe
from latentia.recipes.inversion import InversionRecipe
from latentia.store.model_file import save_model
from latentia.training.curves import save_curves
from latentia.training.folder import RunFolder
from latentia.training.loop import Trainer
from latentia.training.recipe import Recipe
from latentia.workflows.report import Reporter


def train(
    sources: Sequence[Source],
    out: Path,
    run: RunConfig,
    reporter: Reporter,
    base: Decoder | None = None,
) -> None:
    """Train into the folder `out`, or resume the run that is there.

    Args:
        base: For an encoder, the model whose generator it inverts.
    """
    torch.manual_seed(run.seed)
    recipe, inputs = _recipe(run, base)
    model = recipe.result()
    size = model.input_size if isinstance(model, Codec) else model.size
    images = ImageSet(reporter.track(sources, "Reading", len(sources)), size, reporter.fail)
    folder = RunFolder(out, run, {"images": images.fingerprint, **inputs})
    trainer = Trainer(recipe, images, run)
    with folder.locked(), _deferred_interrupt() as interrupted:
        if state := folder.load():
            trainer.load_state_dict(state)
            reporter.note(f"{out}: resuming from step {trainer.step}")
        if trainer.step == run.steps:
            # The last run may have been killed between its checkpoint and its model.
            _publish(trainer, folder)
        for _ in reporter.track(
            range(trainer.step, run.steps), "Training", run.steps, trainer.step
        ):
            trainer.advance()
            stopping = interrupted.is_set()
            if stopping or trainer.step % run.save_every == 0 or trainer.step == run.steps:
                folder.save(trainer.state_dict())
                _publish(trainer, folder)
            if stopping:
                reporter.note(f"Saved step {trainer.step}. The same command goes on from there.")
                raise KeyboardInterrupt
    reporter.note(f"Wrote {folder.model}")


def _recipe(run: RunConfig, base: Decoder | None) -> tuple[Recipe, dict[str, str]]:
    """The run's recipe, and the fingerprints of what it starts from."""
    if isinstance(run, GeneratorRun):
        if isinstance(run.method, Guided):
            return GuidedRecipe(run, run.method), {}
        return AdversarialRecipe(run, run.method), {}
    generator = base.generator if isinstance(base, Inverter) else base
    assert isinstance(run, EncoderRun) and isinstance(generator, StyleGAN2) and base is not None
    recipe = InversionRecipe(run, generator)
    recipe.model.directions.update(base.directions)
    return recipe, {"generator weights": generator.fingerprint()}


def _publish(trainer: Trainer, folder: RunFolder) -> None:
    """Write what people look at: the model, a sample grid and the curves."""
    save_model(trainer.recipe.result(), folder.model)
    grid = sheet([[to_image(image) for image in row] for row in trainer.preview()])
    save_png(grid, folder.path / "samples" / f"{trainer.step:07}.png", "generated")
    save_curves(trainer.curves(), folder.path)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Let Ctrl-C wait for the end of a step, when the state is whole. A second one does not."""
    event = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield event
        return

    def defer(*_: object) -> None:
        event.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield event
    finally:
        signal.signal(signal.SIGINT, previous)
