"""A model as the web editor uses it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

import latentia
from latentia.api.directions import checked_name, components
from latentia.api.models import check_target, save_copy
from latentia.api.photo import PhotoEdit
from latentia.api.pictures import Photo
from latentia.api.pipeline import Pipeline
from latentia.core.codec import Code
from latentia.core.errors import LatentiaError

COMPONENTS = 30


class EditorState:
    """What all visitors share. It holds no photo.

    Attributes:
        directions: One for each slider.
        out: The copy of the model in which new directions are saved.
    """

    def __init__(self, names: Sequence[str], device: str = "auto", out: Path | None = None) -> None:
        self.pipe, self.name = (
            Pipeline.load(names, device=device, progress=False),
            Path(names[0]).resolve().name,
        )
        self.model = self.pipe.model
        self.out = out or Path(f"{Path(self.name).stem}-directions.safetensors")
        check_target(self.out, self.pipe.files)
        self.for_faces = self.model.config.card.faces
        self.directions = dict(self.pipe.directions)
        self._components = lru_cache(8)(lambda rows: components(self.model, COMPONENTS, rows))

    def open(self, photo: Photo, name: str, cropped: bool) -> PhotoEdit:
        """Encode the largest face, or the central part of a picture that needs no aligning."""
        # A model may be for faces without saying so, and the visitor has asked to align.
        edit = self.pipe.open(photo, aligned=cropped or (None if self.for_faces else False))
        if edit.frames or not edit.aligns:
            edit.encode(edit.chosen, self.pipe.codec)
            return edit
        raise LatentiaError(
            f"No face was found in {name}. Try another photo, or tick “Already cropped”."
        )

    def code_of(self, photo: Photo, name: str, cropped: bool) -> Code:
        edit = self.open(photo, name, cropped)
        return edit.code(edit.chosen)

    def offset(self, strengths: Sequence[float]) -> Tensor:
        moves = (x * s for x, s in zip(self.directions.values(), strengths, strict=False))
        return sum(moves, torch.zeros(self.model.latent_shape))

    def component(self, index: int, layers: str) -> Tensor:
        found = self._components(layers.strip() or None)
        if index >= len(found):
            raise LatentiaError(f"The model's codes have only {len(found)} components.")
        return found[index]

    def save_direction(self, name: str, direction: Tensor) -> None:
        """Add it to `out`, which keeps every direction that it has."""
        before = self.model.directions
        kept = (
            before
            | self.directions
            | (latentia.load(self.out).directions if self.out.exists() else {})
        )
        if checked_name(name) in kept:
            raise LatentiaError(f"There is a direction called {name} already. Choose another name.")
        self.model.directions = kept | {name: direction}
        try:
            save_copy(self.model, self.out)
        finally:
            self.model.directions = before
        self.directions[name] = direction
