"""A model as the web editor uses it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import torch
from torch import Tensor

from latentia.core import Code, Codec
from latentia.errors import LatentiaError
from latentia.images.read import Photo
from latentia.store.model_file import read_model
from latentia.workflows.convert import check_target, save_copy
from latentia.workflows.directions import checked_name, components
from latentia.workflows.framing import FacePicker, Framing
from latentia.workflows.models import open_model, reading, usable_directions
from latentia.workflows.report import Reporter
from latentia.workflows.retouch import Retouch

COMPONENTS = 30


class Studio:
    """What all visitors share. It holds no photo.

    Attributes:
        directions: One for each slider.
        out: The copy of the model in which new directions are saved.
    """

    def __init__(self, names: Sequence[str], device: str = "auto", out: Path | None = None) -> None:
        self.model, self.name = open_model(names, device), Path(names[0]).resolve().name
        self.out = out or Path(f"{Path(self.name).stem}-directions.safetensors")
        check_target(self.out, names)
        self.for_faces = self.model.config.card.faces
        movable = self.model.can_sample or self.model.directions
        self.directions = dict(usable_directions(self.model)) if movable else {}
        self._picker = FacePicker("all", Reporter())
        self._components = lru_cache(8)(lambda rows: components(self.model, COMPONENTS, rows))

    @cached_property
    def codec(self) -> Codec:
        return reading(self.model)

    def open(self, photo: Photo, name: str, cropped: bool) -> Retouch:
        """Encode the largest face, or the central part of a picture that needs no aligning."""
        # A model may be for faces without saying so, and the visitor has asked to align.
        if cropped or not Framing.of(self.codec, None if self.for_faces else False).aligns:
            return Retouch(self.codec, photo, [])
        if frames := self._picker.find(photo):
            return Retouch(self.codec, photo, frames)
        raise LatentiaError(
            f"No face was found in {name}. Try another photo, or tick “Already cropped”."
        )

    def code_of(self, photo: Photo, name: str, cropped: bool) -> Code:
        return self.open(photo, name, cropped).unedited()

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
            | (read_model(self.out).directions if self.out.exists() else {})
        )
        if checked_name(name) in kept:
            raise LatentiaError(f"There is a direction called {name} already. Choose another name.")
        self.model.directions = kept | {name: direction}
        try:
            save_copy(self.model, self.out)
        finally:
            self.model.directions = before
        self.directions[name] = direction
