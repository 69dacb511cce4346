"""What to score, and with which networks."""

from typing import Annotated, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt

from latentia.core.config import Config, PriorKind

Metric = Literal[
    "mse",
    "psnr",
    "ssim",
    "ms_ssim",
    "lpips",
    "identity",
    "lec",
    "frechet",
    "kernel",
    "precision",
    "recall",
    "fid",
    "inception_score",
    "nearest",
    "gaussianity",
]
Part = Literal["reconstruction", "round_trip", "editing", "generation", "latent"]
Reference = Literal["real", "reconstructions", "training", "training_reconstructions"]
Strength = Annotated[float, Field(ge=-100, le=100)]


class Mask(Config):
    """A band along one edge, or a central square, as a share of the picture's side."""

    place: Literal["top", "bottom", "left", "right", "centre"]
    share: Annotated[float, Field(gt=0, lt=1)]


class Evaluation(Config):
    # None takes every score that can be had. A score named here and not to be had is an error.
    metrics: Annotated[tuple[Metric, ...], Field(min_length=1)] | None = None
    parts: Annotated[tuple[Part, ...], Field(min_length=1)] = get_args(Part)
    # What samples are compared with. The last two need training images.
    against: tuple[Reference, ...] = get_args(Reference)
    # The side at which pictures are scored; None takes the model's input size.
    size: Annotated[int, Field(ge=8, le=1024)] | None = None
    # Score a random choice of this many images.
    limit: PositiveInt | None = None
    # None draws as many samples as there are images.
    samples: Annotated[int, Field(ge=8)] | None = None
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    # Sample an AE or VAE from this prior, fitted afresh to the training images, not from its own.
    prior: PriorKind | None = None
    # The round trips, each NAME=STRENGTH. With none, each direction goes two deviations.
    edits: tuple[str, ...] = ()
    strengths: Annotated[tuple[Strength, ...], Field(min_length=1)] = (-2, -1, 0, 1, 2)
    mask: Mask | None = None
    # Steps of optimisation in every encoding.
    refine: Annotated[int, Field(ge=0, le=1000)] = 0
    # The side that DINOv2 reads. None takes 98 for pictures of up to 64 px, else 224.
    dino_size: Annotated[int, Field(ge=28, le=518, multiple_of=14)] | None = None
    dino_precision: Literal["float32", "bfloat16"] = "float32"
    lpips_file: str | None = None
    dino_folder: str | None = None
    inception_file: str | None = None
    arcface_file: str | None = None
    device: str = "auto"

    def wants(self, *metrics: str) -> list[str]:
        """Those of `metrics` that were asked for."""
        return [name for name in metrics if self.metrics is None or name in self.metrics]
