"""A rectangle of pixels within a face's aligned square."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor

from latentia.networks.filters import ramp


@dataclass(frozen=True)
class Window:
    """Its centre `x`, `y` and its width `span` are in the square's coordinates, from -1 to 1."""

    x: float
    y: float
    span: float
    columns: int
    rows: int

    @property
    def pixel(self) -> float:
        return self.span / self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def centre(self) -> Tensor:
        return torch.tensor([self.x, self.y])

    @property
    def half(self) -> Tensor:
        """Half its width and half its height."""
        return torch.tensor([self.columns, self.rows]) * (self.pixel / 2)

    def resized(self, columns: int) -> Self:
        return replace(self, columns=columns, rows=round(self.rows * columns / self.columns))

    def at(self, centre: Tensor) -> Self:
        return replace(self, x=float(centre[0]), y=float(centre[1]))

    def grid(self) -> Tensor:
        """The pixels' centres, (rows, columns, 2)."""
        x, y = (
            (torch.arange(count) - (count - 1) / 2) * self.pixel + middle
            for count, middle in ((self.columns, self.x), (self.rows, self.y))
        )
        return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)

    def sample(
        self, maps: Tensor, points: Tensor, mode: str = "bilinear", outside: str = "zeros"
    ) -> Tensor:
        """The values at (H, W, 2) points of (C, h, w) maps that cover this window."""
        own = (points - self.centre) / self.half
        return F.grid_sample(maps[None], own[None], mode, outside, align_corners=False)[0]

    def polygon(self, corners: Tensor) -> Tensor:
        """The mask, (1, rows, columns), of what these points enclose."""
        image = Image.new("L", (2 * self.columns, 2 * self.rows))
        places = (corners - self.centre + self.half) * (2 / self.pixel)
        ImageDraw.Draw(image).polygon(places.flatten().tolist(), 255)
        return torch.from_numpy(np.array(image.reduce(2)))[None] / 255

    def vignette(self, width: float) -> Tensor:
        """A mask that rises from 0 at the edges to 1 at `width` within them."""
        within = self.half - (self.grid() - self.centre).abs() - self.pixel
        return ramp(within, 0, width).prod(-1)[None]


def square(size: int) -> Window:
    """The aligned square itself."""
    return Window(0.0, 0.0, 2.0, size, size)
