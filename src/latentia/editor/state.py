"""A model as the web editor uses it, with the directions that visitors save."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock

import torch
from torch import Tensor

from latentia.api.directions import components
from latentia.api.pipeline import Pipeline
from latentia.core.edits import Edits
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter

COMPONENTS = 30


class EditorState:
    """What all visitors share. It holds no photo.

    Attributes:
        directions: One for each slider.
        out: Where new directions are saved: a .directions file, or a copy of the model.
    """

    def __init__(
        self,
        names: Sequence[str],
        reporter: Reporter,
        device: str = "auto",
        out: Path | None = None,
        directions: Sequence[Path] = (),
    ) -> None:
        self.pipe = Pipeline.load(names, device=device, progress=False)
        self.model, self.name = self.pipe.model, Path(names[0]).resolve().name
        self.fingerprint, self._reporter = self.model.fingerprint(), reporter
        if out:
            self.pipe.check_save(out)
            self._restore(out)
        self.out = (out or self._restore_default()).absolute()
        for file in directions:
            self.pipe.load_directions(file)
        self.directions = dict(self.pipe.directions)
        self._components = lru_cache(8)(partial(components, self.model, COMPONENTS))
        self._saving = Lock()

    def offset(self, by: Edits) -> Tensor:
        """As `Pipeline.offset`, which would find a prior's components anew for every move."""
        if unknown := by.keys() - self.directions.keys():
            raise LatentiaError(f"The model has no direction {min(unknown)!r}. Reload the page.")
        moves = (strength * self.directions[name].cpu() for name, strength in by.items())
        return sum(moves, torch.zeros(self.model.latent_shape))

    def component(self, index: int, layers: str) -> Tensor:
        found = self._components(layers.strip() or None)
        if index >= len(found):
            raise LatentiaError(f"The model's codes have only {len(found)} components.")
        return found[index]

    def save_direction(self, name: str, direction: Tensor) -> None:
        """Add it to `out`, which keeps every direction that it has."""
        with self._saving:
            # Visitors get the direction only once it is on the disk.
            draft = Pipeline(self.model.shallow_copy(), progress=False)
            # Components stand in only while a model has no directions, so they are saved as well.
            draft.add_directions({} if self.model.directions else self.directions)
            if self.out.exists():
                draft.load_directions(self.out)
            if name in draft.model.directions:
                raise LatentiaError(f"There is a direction called {name} already. Choose another.")
            draft.add_directions({name: direction})
            is_small = self.out.suffix.lower() == ".directions"
            (draft.save_directions if is_small else draft.save)(self.out)
            self.directions = draft.model.directions | self.directions
            self.model.directions.update(self.directions)

    def _restore(self, file: Path) -> None:
        if file.exists():
            self.pipe.load_directions(file)
            self._reporter.note(f"Using the directions in {file}.")

    def _restore_default(self) -> Path:
        """Models may share a name, and a run's model changes, so a file may be another's."""
        stem = Path(self.name).stem
        usual, spare = Path(f"{stem}.directions"), Path(f"{stem}-{self.fingerprint[:8]}.directions")
        passed = []
        # Earlier versions saved in the first of these.
        for file in (Path(f"{stem}-directions.safetensors"), usual, spare):
            try:
                self._restore(file)
            except LatentiaError:
                self._reporter.note(f"{file} holds no directions of this model, and is left alone.")
                passed.append(file)
        return spare if usual in passed or spare.exists() else usual
