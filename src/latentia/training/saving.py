"""What a training run writes at each save."""

import sys
import time

from PIL import Image

from latentia.core.reporter import Reporter
from latentia.io.images.sheet import sheet
from latentia.io.images.tensors import to_image
from latentia.io.images.write import save_png
from latentia.io.store.model_file import save_model
from latentia.training.curves import plot_curves, save_curves, save_events
from latentia.training.folder import SAMPLES, TENSORBOARD, RunFolder
from latentia.training.loop import Trainer

# A model whose error is so many times a snapshot's is pointed out.
_WORSE = 4
# The plot takes longer than all the rest of a small model's save.
_PLOT_SECONDS = 20


class Saver:
    """Replaces the checkpoint and the model, once the snapshots have been offered the old ones."""

    def __init__(self, trainer: Trainer, folder: RunFolder, reporter: Reporter) -> None:
        self.trainer, self.folder, self.reporter = trainer, folder, reporter
        # The step and error of the save that is in the folder.
        self._last: tuple[int, float] | None = None
        self._plotted = time.monotonic()

    @property
    def _final(self) -> bool:
        return self.trainer.step == self.trainer.config.steps

    def resume(self) -> None:
        """Take stock of the save that the trainer has loaded."""
        if self._final:
            # The run may have been killed between its checkpoint and its model.
            self._publish()
        else:
            self.trainer.recipe.finalize(self.trainer.data, final=False)
            self._review()

    def save(self) -> None:
        state = self.trainer.state_dict()
        if self._last:
            self.folder.snapshots.offer(*self._last, now=self.trainer.step)
        self.folder.save(state)
        self._publish()

    def _review(self) -> tuple[Image.Image, float]:
        """The model's sample grid and error. TensorBoard's files are brought up to this step."""
        trainer, preview = self.trainer, self.trainer.preview()
        grid = sheet([[to_image(image) for image in row] for row in preview])
        events = self.folder.path / TENSORBOARD
        save_events(events, trainer.step, trainer.curves(), grid, self._final)
        error = trainer.recipe.error(preview, trainer.data)
        # NaN would compare as no worse than anything, and JSON has no infinity.
        error = error if error < sys.float_info.max else sys.float_info.max
        self._last = trainer.step, error
        return grid, error

    def _publish(self) -> None:
        """Write what people look at: the model, a sample grid and the curves."""
        trainer, folder = self.trainer, self.folder
        for note in trainer.recipe.finalize(trainer.data, self._final):
            self.reporter.note(note)
        save_model(trainer.recipe.result(), folder.model)
        grid, error = self._review()
        save_png(grid, folder.path / SAMPLES / f"{trainer.step:07}.png", "generated")
        save_curves(trainer.curves(), folder.path)
        if self._final or time.monotonic() - self._plotted > _PLOT_SECONDS:
            plot_curves(trainer.curves(), folder.path)
            self._plotted = time.monotonic()
        earlier = folder.snapshots.errors()
        best = min(earlier, key=earlier.__getitem__, default=None)
        if best is not None and error > _WORSE * earlier[best]:
            self.reporter.note(
                f"The run may have diverged: its error is {error:.2g} at step {trainer.step}, and "
                f"was {earlier[best]:.2g} at step {best}. {folder.snapshots.folder(best)} holds "
                "that model."
            )
