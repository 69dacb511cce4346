"""Training runs, from images to a model file."""

import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import torch

from latentia.core import processes
from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.core.processes import by_leader
from latentia.core.reporter import Reporter
from latentia.faces.framing import Framing, read_framed
from latentia.io.files import handling, require_writable, value_digest
from latentia.io.images.batch import digests_of
from latentia.io.images.sources import Source
from latentia.training.config import RunConfig
from latentia.training.folder import MODEL_FILE, RunFolder, is_result, stored_run
from latentia.training.loop import Trainer
from latentia.training.recipe import Recipe
from latentia.training.saving import Saver
from latentia.training.schedule import resumed

_ALIGNED = "aligned "


def run_training(
    sources: Sequence[Source],
    out: Path,
    run: RunConfig,
    new_recipe: Callable[[RunConfig, Decoder | None, bool], Recipe],
    reporter: Reporter,
    base: Decoder | None = None,
    aligned: bool | None = None,
) -> Decoder:
    """Train into the folder `out`, or resume the run that is there.

    Args:
        new_recipe: Gets the run, `base` and whether the images are grey.
        base: The model that the run builds on, for the kinds that have one.
    """
    require_writable(out / MODEL_FILE)
    faces = run.card.faces
    if stored := by_leader(lambda: stored_run(out, type(run))):
        saved, step, fingerprint = stored
        # The images are framed as the run has framed them so far.
        run, faces = resumed(run, saved, step), fingerprint.startswith(_ALIGNED)
    else:
        run.require_effective()
    # The run's folder may lie among the images.
    sources = [source for source in sources if not is_result(source.path, out)]
    framing = Framing(*run.image_shape(base.config if base else None), faces, aligned)
    images, has_aligned = read_framed(sources, framing, reporter)
    fingerprint = images.fingerprint
    if has_aligned:
        # The files', as crops differ in their last bits from one machine's detector to another's.
        fingerprint = _ALIGNED + value_digest([*digests_of(sources, Reporter()).values()])
    torch.manual_seed(run.seed)
    recipe = new_recipe(run, base, images.grey)
    folder = RunFolder(out, run, {"images": fingerprint, **recipe.fingerprints})
    if len({*map(repr, processes.gathered((run, folder.inputs)))}) > 1:
        raise LatentiaError("The machines have different images, models or settings. Copy them.")
    trainer = Trainer(recipe, images, run)
    saver, interrupts = Saver(trainer, folder, reporter), list[int]()
    usual = {int(x): signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM)}

    def defer(number: int) -> None:
        """Let Ctrl-C or a request to end wait for the end of a step, when the state is whole.

        A second one does not wait, except under torchrun, which may pass the first on again.
        """
        interrupts.append(number)
        if processes.count() == 1:
            signal.signal(number, usual[number])

    with ExitStack() as stack:
        by_leader(lambda: stack.enter_context(folder.locked()))
        state = by_leader(folder.load)
        recipe.prepare(images, out, reporter.track)
        stack.enter_context(handling(usual, defer))
        if state:
            trainer.load_state_dict(state)
            reporter.note(f"{out}: resuming from step {trainer.step}")
        del state
        if trainer.step:
            by_leader(saver.resume)
        for _ in reporter.track(
            range(trainer.step, run.steps), "Training", run.steps, trainer.step
        ):
            for note in recipe.notes(images, trainer.step) if processes.leads() else ():
                reporter.note(note)
            trainer.advance()
            reporter.show_losses(trainer.recent_losses())
            stopping = any(processes.gathered(bool(interrupts)))
            if stopping or trainer.step % run.save_every == 0 or trainer.step == run.steps:
                by_leader(saver.save)
            if stopping:
                reporter.note(f"Saved step {trainer.step}. The same command goes on from there.")
                raise KeyboardInterrupt
    reporter.note(f"Wrote {folder.model}")
    return recipe.result()
