"""Training runs, from images to a model file."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from latentia.config.autoencoders import AutoencoderConfig
from latentia.config.diffusion_runs import DiffusionRun, KlRun, LargeRun
from latentia.config.idle_losses import refuse_idle_losses
from latentia.config.schedule import resumed
from latentia.config.training import AutoencoderRun, EncoderRun, GeneratorRun, Guided, RunConfig
from latentia.core import Decoder, processes
from latentia.core.codec import checksum
from latentia.core.processes import by_leader
from latentia.errors import LatentiaError
from latentia.files import require_writable
from latentia.images.sources import Source
from latentia.models.autoencoder import VectorAutoencoder
from latentia.models.first_stage import FirstStage
from latentia.models.inverters import Inverter
from latentia.models.stylegan2 import StyleGAN2
from latentia.models.vqvae2 import VqVae2
from latentia.networks.discriminator import Discriminator
from latentia.recipes.adversarial import AdversarialRecipe
from latentia.recipes.diffusion import DiffusionRecipe
from latentia.recipes.first_stage import FirstStageRecipe
from latentia.recipes.guided import GuidedRecipe
from latentia.recipes.inversion.recipe import InversionRecipe
from latentia.recipes.reconstruction import QuantisedRecipe, VectorRecipe
from latentia.store.importers import import_discriminator
from latentia.training.folder import MODEL_FILE, RunFolder, is_result, stored_run
from latentia.training.loop import Trainer
from latentia.training.recipe import Recipe
from latentia.workflows.framing import Framing
from latentia.workflows.report import Reporter
from latentia.workflows.saving import Saver
from latentia.workflows.training_images import training_images


def train(
    sources: Sequence[Source],
    out: Path,
    run: RunConfig,
    reporter: Reporter,
    base: Decoder | None = None,
    aligned: bool | None = None,
) -> None:
    """Train into the folder `out`, or resume the run that is there.

    Args:
        base: The model that the run builds on, for the kinds that have one.
    """
    require_writable(out / MODEL_FILE)
    if stored := by_leader(lambda: stored_run(out, type(run))):
        run = resumed(run, *stored)
    else:
        refuse_idle_losses(run)
    aspect = run.encoder.aspect if isinstance(run, EncoderRun) else 1
    # The run's folder may lie among the images.
    sources = [source for source in sources if not is_result(source.path, out)]
    framing = Framing(_side(run, base), aspect, run.card.faces, aligned)
    images, fingerprint = training_images(sources, out, framing, reporter)
    torch.manual_seed(run.seed)
    recipe, inputs = new_recipe(run, base, images.grey)
    folder = RunFolder(out, run, {"images": fingerprint, **inputs})
    if len({*map(repr, processes.gathered((run, folder.inputs)))}) > 1:
        raise LatentiaError("The machines have different images, models or settings. Copy them.")
    trainer = Trainer(recipe, images, run)

    saver = Saver(trainer, folder, reporter)
    with ExitStack() as stack:
        by_leader(lambda: stack.enter_context(folder.locked()))
        state = by_leader(folder.load)
        recipe.prepare(images, out, reporter.track)
        interrupted = stack.enter_context(_deferred_interrupt())
        if state:
            trainer.load_state_dict(state)
            reporter.note(f"{out}: resuming from step {trainer.step}")
        del state
        if trainer.step:
            by_leader(saver.resume)
        for _ in reporter.track(
            range(trainer.step, run.steps), "Training", run.steps, trainer.step
        ):
            for note in recipe.remarks(images, trainer.step) if processes.leads() else ():
                reporter.note(note)
            trainer.advance()
            stopping = any(processes.gathered(interrupted.is_set()))
            if stopping or trainer.step % run.save_every == 0 or trainer.step == run.steps:
                by_leader(saver.save)
            if stopping:
                reporter.note(f"Saved step {trainer.step}. The same command goes on from there.")
                raise KeyboardInterrupt
    reporter.note(f"Wrote {folder.model}")


def _side(run: RunConfig, base: Decoder | None) -> int:
    """The side at which the run reads its images."""
    if isinstance(run, AutoencoderRun):
        return run.autoencoder.size
    if isinstance(run, GeneratorRun):
        return run.generator.size
    if isinstance(run, LargeRun):
        return run.size
    assert isinstance(run, EncoderRun) and base is not None
    return run.encoder.reads(base.size)


def new_recipe(run: RunConfig, base: Decoder | None, grey: bool) -> tuple[Recipe, dict[str, str]]:
    """The run's recipe, and the fingerprints of what it starts from."""
    if isinstance(run, AutoencoderRun):
        config = AutoencoderConfig(autoencoder=run.autoencoder, grey=grey, card=run.card)
        if run.autoencoder.kind == "vqvae2":
            return QuantisedRecipe(run, VqVae2(config)), {}
        return VectorRecipe(run, VectorAutoencoder(config)), {}
    if isinstance(run, KlRun | DiffusionRun):
        first = base if isinstance(base, FirstStage) else None
        inputs = {"first-stage weights": checksum(first.vae.state_dict())} if first else {}
        if isinstance(run, KlRun):
            return FirstStageRecipe(run, first), inputs
        assert first is not None
        return DiffusionRecipe(run, first), inputs
    if isinstance(run, GeneratorRun):
        method = run.method
        recipe = (
            GuidedRecipe(run, method)
            if isinstance(method, Guided)
            else AdversarialRecipe(run, method)
        )
        if base is None:
            return recipe, {}
        assert isinstance(base, Inverter | StyleGAN2)
        recipe.start_from(start := base.generator if isinstance(base, Inverter) else base)
        return recipe, {"generator weights": start.fingerprint()}
    assert isinstance(run, EncoderRun) and isinstance(base, Inverter | StyleGAN2)
    generator = base.generator if isinstance(base, Inverter) else base
    inputs = {"generator weights": generator.fingerprint()}
    if run.fine_tune or run.inherit:
        inputs["encoder weights"] = checksum(base.state_dict())
    return InversionRecipe(run, base, _discriminator(run, base.size)), inputs


def _discriminator(run: EncoderRun, size: int) -> Discriminator | None:
    if not (run.discriminator_file and run.losses.adversarial):
        return None
    network = import_discriminator(Path(run.discriminator_file))
    if network.config.classes or 2 << len(network.config.widths) != size:
        raise LatentiaError(
            f"{run.discriminator_file} does not judge {size} px pictures without labels. "
            "Name the generator's own pickle, or leave discriminator_file out."
        )
    return network


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Let Ctrl-C or a request to end wait for the end of a step, when the state is whole.

    A second one does not wait, except under torchrun, which may pass the first on again.
    """
    event = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield event
        return

    def defer(number: int, _: object) -> None:
        event.set()
        if processes.count() == 1:
            signal.signal(number, previous[number])

    previous = {int(x): signal.signal(x, defer) for x in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield event
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
