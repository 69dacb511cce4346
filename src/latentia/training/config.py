"""The settings of a training run.

Schedules count steps. Those that the user leaves out follow the run's length (see `schedule`).
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.core.config import Card, Config, ModelConfig, Settings, Share
from latentia.core.defaults import PriorKind
from latentia.training.registry import REGULARISERS


class Decay(Config):
    """Learning rates fall linearly to `floor` times their value between two steps."""

    # Rates first rise from nothing over this many steps.
    warm_up: NonNegativeInt = 0
    # The step at which the fall begins.
    start: NonNegativeInt = 0
    # The step at which it ends.
    end: NonNegativeInt = 0
    # The share of each rate that is then left.
    floor: Share = 1.0
    # Rates also halve after every so many steps.
    halve_every: PositiveInt | None = None

    def factor(self, step: float) -> float:
        done = (step - self.start) / max(self.end - self.start, 1)
        halvings = step // self.halve_every if self.halve_every else 0
        risen = min(1, (step + 1) / max(self.warm_up, 1))
        return risen * (1 + (self.floor - 1) * min(max(done, 0), 1)) * 0.5**halvings


class Regulariser(Config):
    """A loss on the encoder's latents."""

    # "none", or a registered name: "gaussian" is ours, "greg" the Gaussian-regulariser paper's.
    kind: str = "none"
    # Left out, it is the kind's usual weight.
    weight: NonNegativeFloat = 0.0
    # "gaussian" fills a smaller batch up to this many codes with those of earlier steps.
    window: Annotated[int, Field(ge=0, le=1024)] = 32

    @model_validator(mode="before")
    @classmethod
    def _usual_weight(cls, given: Any) -> Any:
        if not isinstance(given, dict) or (kind := str(given.get("kind", "none"))) == "none":
            return given
        if kind not in REGULARISERS:
            raise ValueError(f"its kind is 'none' or one of {[*REGULARISERS]}, not {kind!r}")
        if given.get("weight") == 0:
            return given | {"kind": "none"}
        return {"weight": REGULARISERS[kind].weight} | given

    @model_validator(mode="after")
    def _weight_has_a_kind(self) -> Self:
        if self.kind == "none" and self.weight:
            raise ValueError("a weight needs a kind of regulariser, such as gaussian or greg")
        return self


class Prior(Config):
    """The prior that is fitted when an AE or VAE has been trained."""

    # One Gaussian, one for each k-means cluster, a mixture of them, a learnt flow, or N(0, I).
    kind: PriorKind = "kmeans"
    # None suits them to the number of images: at most 50 clusters, or 20 mixed Gaussians.
    components: Annotated[int, Field(ge=1, le=1000)] | None = None
    # Fit to an even spread of at most this many images. None is 20,000.
    images: Annotated[int, Field(ge=2)] | None = None


class RunConfig(Config):
    """What the loop needs, whatever it trains."""

    # The step at which the run ends.
    steps: PositiveInt
    # Images to a step, over all processes.
    batch_size: Annotated[int, Field(ge=2)]
    # Fixes the first weights, the images' order and all noise.
    seed: NonNegativeInt = 0
    # Steps between checkpoints.
    save_every: PositiveInt = 500
    # Mirror half of the images, at random.
    flip: bool = True
    # The schedule of the learning rates.
    decay: Decay = Decay()
    # A gradient longer than this is shortened to it.
    gradient_limit: PositiveFloat | None = None
    # "auto" takes a CUDA device if there is one, then Apple's MPS.
    device: str = "auto"
    # "auto" takes bfloat16 where the processor computes in it natively.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    # Use torch.compile, which needs a C++ compiler on a CPU.
    compile: bool = False
    # On one CUDA GPU, replay as CUDA graphs the steps that are all alike.
    graphs: bool = False
    # The description, licence and credit for the model's file.
    card: Card = Card()
    # No setting, but the paths of those that the user gave. None takes all as given.
    given: tuple[str, ...] | None = None

    # The settings that name a step, with the least that each may be. Once a run has passed one, it
    # cannot be moved.
    milestones: ClassVar[Mapping[str, int]] = {}

    @classmethod
    def stored(cls, settings: Settings) -> Self:
        """The run of a checkpoint. Settings that it did not know yet take their defaults."""
        return cls(**settings)

    @property
    def family(self) -> str:
        """The name of the family that trains it."""
        raise NotImplementedError

    def image_shape(self, base: ModelConfig | None) -> tuple[int, float]:
        """The width at which it reads images, and their height over that."""
        raise NotImplementedError

    def require_effective(self) -> None:
        """Refuse, for a new run, settings that were asked for and could not act."""

    def stretch(self, key: str, usual_steps: int) -> Fraction:
        """How much longer the run is than a preset of `usual_steps`, for this step's setting."""
        return Fraction(self.steps, usual_steps)

    def decay_is_fixed(self, step: int) -> bool:
        """Another length no longer moves the decay of a run at `step`."""
        return False

    def kept_from(self, saved: Self) -> Settings:
        """What a resumed run takes from its checkpoint, beside its schedule."""
        return {}

    def earlier_preset(self, saved: Self) -> str | None:
        """The preset that `saved` goes on with, if it was the default when that run began."""
        return None

    def follows(self, path: str) -> bool:
        """This setting was left to the preset."""
        return self.given is not None and path not in self.given


# These do not change what the networks learn, so a resumed run may change them.
FREE_ON_RESUME = frozenset(
    {
        "steps",
        "save_every",
        "device",
        "compile",
        "graphs",
        "card",
        "prior",
        "corrections",
        "sampling",
        "given",
    }
)


# The manipulation-inversion paper's Eq. 9 counts the encoder's own loss three times. Here the other
# terms count a third.
_PAPER = {
    "weight": 1 / 3,
    "latent": 1.0,
    "jacobian": 1.0,
    "semantic": 0.8,
    "strength": 0.0,
    "radius": 0.25,
    "search": "power",
    "projector": True,
    "detail": 0.5,
    "share": 1.0,
}


class Manipulation(Config):
    """Training on edited images. The kind "paper" has defaults of its own."""

    # "paper" is the manipulation-inversion paper's method, and "ours" edits as people do.
    kind: Literal["none", "ours", "paper"] = "none"
    # It multiplies all its terms. None suits it to the model, and to whether it is new.
    weight: PositiveFloat | None = None
    # The weight of L_r, the error in the code that is found for an edited image.
    latent: NonNegativeFloat = 0.1
    # The weight of L_i, that error as it shows in the image. Zero leaves it out.
    jacobian: NonNegativeFloat = 15.0
    # The weight of L_s, that error along the model's directions. Zero leaves it out.
    semantic: NonNegativeFloat = 0.01
    # The weight of the error in the picture once the edit is undone. Zero leaves it out.
    round_trip: NonNegativeFloat = 0.0
    # The Jacobian term by Eq. 6's operator, on the latent alone, rather than by its secant.
    exact: bool = False
    # Edits are up to this many standard deviations long.
    strength: Annotated[float, Field(ge=0, le=100)] = 3.0
    # The model's directions that edits and the semantic term may use. None allows all.
    directions: tuple[str, ...] | None = None
    # The method's β over the codes' RMS radius: the length of one more, searched offset.
    radius: NonNegativeFloat = 0.0
    # That offset is random, or the worst by power iteration or by gradient ascent.
    search: Literal["random", "power", "ascent"] = "ascent"
    # The steps of that search.
    search_steps: PositiveInt = 1
    # Edit the codes of a frozen copy of the encoder, made when the warm-up ends.
    projector: bool = False
    # The share of edited images that are decoded with their detail.
    detail: Annotated[float, Field(ge=0, le=1)] = 1.0
    # The share of each batch that is edited, and at least two images.
    share: Annotated[float, Field(gt=0, le=1)] = 0.75
    # The weight rises from nothing over this many steps. Fine-tuning has none.
    warm_up: NonNegativeInt = 1_000

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_kind(cls, given: Any) -> Any:
        return _PAPER | given if isinstance(given, dict) and given.get("kind") == "paper" else given
