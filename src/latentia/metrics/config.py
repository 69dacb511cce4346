"""What to score, and with which networks."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt

from latentia.core.config import Config, Side
from latentia.core.defaults import PriorKind
from latentia.core.edits import STRONGEST, Edits, parse_edits

Part = Literal["reconstruction", "round_trip", "editing", "generation", "latent"]
Reference = Literal["real", "reconstructions", "training", "training_reconstructions"]
Strength = Annotated[float, Field(ge=-STRONGEST, le=STRONGEST)]


class Mask(Config):
    """A part of each picture that the encoder gets as black."""

    # A band along one edge, or a central square.
    place: Literal["top", "bottom", "left", "right", "centre"]
    # Its width, as a share of the picture's side.
    share: Annotated[float, Field(gt=0, lt=1)]


class EvaluationConfig(Config):
    """The settings of `evaluate`, and of a study's [evaluate]."""

    # None takes every score that can be had. A score named here and not to be had is an error.
    metrics: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    parts: Annotated[tuple[Part, ...], Field(min_length=1)] = get_args(Part)
    # What samples are compared with. The last two need training images.
    against: tuple[Reference, ...] = get_args(Reference)
    # The side at which pictures are scored; None takes the model's input size.
    size: Side | None = None
    # Score a random choice of this many images.
    limit: PositiveInt | None = None
    # None draws as many samples as there are images.
    samples: Annotated[int, Field(ge=8)] | None = None
    # That of the samples.
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    # Sample an AE or VAE from this prior, fitted afresh to the training images, not from its own.
    prior: PriorKind | None = None
    # The round trips, each NAME=STRENGTH. With none, each direction goes two deviations.
    edits: tuple[str, ...] = ()
    # The points of each direction's editing curve, in standard deviations.
    strengths: Annotated[tuple[Strength, ...], Field(min_length=1)] = (-2, -1, 0, 1, 2)
    # Also score reconstructions from pictures with this part hidden.
    mask: Mask | None = None
    # Steps of optimisation in every encoding.
    refine: Annotated[int, Field(ge=0, le=1000)] = 0
    # Steps of pivotal tuning in every encoding, for a StyleGAN2.
    tune: Annotated[int, Field(ge=0, le=10_000)] = 0
    # The side that DINOv2 reads. None takes 98 for pictures of up to 64 px, else 224.
    dino_size: Annotated[int, Field(ge=28, le=518, multiple_of=14)] | None = None
    # On a CPU that has bfloat16, keep the scoring networks and StyleGAN2's pictures in float32.
    exact: bool = False
    # DINOv2's alone. None follows `exact`.
    dino_precision: Literal["float32", "bfloat16"] | None = None
    # A copy of timm/vgg16.tv_in1k's model.safetensors, in place of the download.
    lpips_file: str | None = None
    # A copy of facebook/dinov2-small, in place of the download.
    dino_folder: str | None = None
    # The weights behind FID and the Inception Score. Published figures use TensorFlow's.
    inception: Literal["tensorflow", "torchvision"] = "tensorflow"
    # A copy of those weights, in place of the download.
    inception_file: str | None = None
    # model_ir_se50.pth, without which there is no identity score.
    arcface_file: str | None = None
    device: str = "auto"
    _edits: dict[str, Edits] = {}

    def model_post_init(self, context: Any) -> None:
        self._edits = {text: parse_edits([text]) for text in self.edits}

    def round_trips(self, directions: Iterable[str]) -> dict[str, Edits]:
        """Each round trip's edit, by the text that names it in the results."""
        return self._edits or {f"{name}=2": {name: 2.0} for name in directions}

    def wants(self, metric: str) -> bool:
        return self.metrics is None or metric in self.metrics

    def wanted(self, metrics: Iterable[str]) -> list[str]:
        return [*filter(self.wants, metrics)]

    def sections(self, encodes: bool = True) -> set[str]:
        """The keys of the results that these settings ask of a model with or without an encoder."""
        found: set[str] = {*self.parts, "masked"} if self.mask else {*self.parts}
        if "editing" in found:
            # It is the curves' point at zero.
            found.add("reconstruction")
        if "round_trip" in found:
            found.add("round_trips")
        if not self.wants("gaussianity"):
            found.discard("latent")
        return found if encodes else found & {"generation"}
