"""The settings of a training run.

Schedules count steps. Those that the user leaves out follow the run's length (see `schedule`).
"""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.config.autoencoders import PriorKind, QuantisedShape, VectorShape
from latentia.config.base import Config
from latentia.config.manipulation import Manipulation
from latentia.config.networks import (
    Card,
    Corrections,
    DiscriminatorConfig,
    EncoderConfig,
    GeneratorConfig,
)

Share = Annotated[float, Field(ge=0, le=1)]


class Decay(Config):
    """Learning rates fall linearly to `floor` times their value between two steps."""

    # They first rise from nothing over this many steps.
    warm_up: NonNegativeInt = 0
    start: NonNegativeInt = 0
    end: NonNegativeInt = 0
    floor: Share = 1.0
    # They also halve after every so many steps.
    halve_every: PositiveInt | None = None

    def factor(self, step: float) -> float:
        done = (step - self.start) / max(self.end - self.start, 1)
        halvings = step // self.halve_every if self.halve_every else 0
        risen = min(1, (step + 1) / max(self.warm_up, 1))
        return risen * (1 + (self.floor - 1) * min(max(done, 0), 1)) * 0.5**halvings


RegulariserKind = Literal["none", "gaussian", "greg", "skewness", "kurtosis", "mmd", "sigreg"]
_USUAL_WEIGHTS = {"gaussian": 1.0, "mmd": 0.03, "sigreg": 0.001}


class Regulariser(Config):
    """A loss on the encoder's latents. "gaussian" is ours, and "greg" the paper's."""

    kind: RegulariserKind = "none"
    # Left out, it is the kind's usual weight.
    weight: NonNegativeFloat = 0.0
    # "gaussian" fills a smaller batch up to this many codes with those of earlier steps.
    window: Annotated[int, Field(ge=0, le=1024)] = 32

    @model_validator(mode="before")
    @classmethod
    def _usual_weight(cls, given: Any) -> Any:
        if isinstance(given, dict) and (kind := str(given.get("kind", "none"))) != "none":
            if given.get("weight") == 0 and kind in get_args(RegulariserKind):
                return given | {"kind": "none"}
            return {"weight": _USUAL_WEIGHTS.get(kind, 0.01)} | given
        return given

    @model_validator(mode="after")
    def _weight_has_a_kind(self) -> Self:
        if self.kind == "none" and self.weight:
            raise ValueError("a weight needs a kind of regulariser, such as gaussian or greg")
        return self


class Prior(Config):
    """The prior that is fitted when an AE or VAE has been trained."""

    kind: PriorKind = "kmeans"
    # None suits them to the number of images: at most 50 clusters, or 20 mixed Gaussians.
    components: Annotated[int, Field(ge=1, le=1000)] | None = None
    # Fit to an even spread of at most this many images. None is 20,000.
    images: Annotated[int, Field(ge=2)] | None = None


class RunConfig(Config):
    """What the loop needs, whatever it trains."""

    steps: PositiveInt
    batch_size: Annotated[int, Field(ge=2)]
    seed: NonNegativeInt = 0
    save_every: PositiveInt = 500
    flip: bool = True
    decay: Decay = Decay()
    # A gradient longer than this is shortened to it.
    gradient_limit: PositiveFloat | None = None
    device: str = "auto"
    # "auto" takes bfloat16 where the processor computes in it natively.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    # torch.compile needs a C++ compiler on a CPU.
    compile: bool = False
    card: Card = Card()
    # No setting, but the paths of those that the user gave. None takes all as given.
    given: tuple[str, ...] | None = None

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
        "card",
        "prior",
        "corrections",
        "sampling",
        "given",
    }
)


class Adversarial(Config):
    """StyleGAN2's own training, with adaptive discriminator augmentation."""

    kind: Literal["adversarial"] = "adversarial"
    discriminator: DiscriminatorConfig
    learning_rate: PositiveFloat = 0.0025
    r1_gamma: NonNegativeFloat = 10.0
    r1_every: PositiveInt = 16
    path_weight: NonNegativeFloat = 2.0
    path_every: PositiveInt = 4
    style_mixing: Share = 0.9
    # The mean sign of real logits that augmentation steers towards; 1 turns it off.
    augment_target: Share = 0.6
    # The number of images over which its probability can go from 0 to 1.
    augment_images: PositiveInt = 500_000


class Guided(Config):
    """An autoencoder first, then critics on frozen features: far sooner to first good images."""

    kind: Literal["guided"] = "guided"
    learning_rate: PositiveFloat = 0.02
    helper_learning_rate: PositiveFloat = 0.001
    critics_start: NonNegativeInt = 1000
    pixel_weight: NonNegativeFloat = 2.0
    perceptual_weight: NonNegativeFloat = 2.0
    correlation_weight: NonNegativeFloat = 0.01
    critic_weight: NonNegativeFloat = 0.04
    regulariser: Regulariser = Regulariser()
    perceptual_file: str | None = None


class GeneratorRun(RunConfig):
    generator: GeneratorConfig
    method: Annotated[Adversarial | Guided, Field(discriminator="kind")]
    # The half-life of the weights' moving average.
    average_images: PositiveInt = 10_000

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        generator, method = self.generator, self.method
        if generator.classes:
            raise ValueError("class-conditional generators can be loaded, but not trained")
        if isinstance(method, Guided) != (generator.mapping_layers == 0):
            raise ValueError("the guided method, and it alone, takes mapping_layers = 0")
        if isinstance(method, Guided):
            if generator.size < 16:
                raise ValueError("the guided method needs a size of 16 or more")
        elif len(method.discriminator.widths) != len(generator.widths):
            raise ValueError("the discriminator needs as many widths as the generator")
        return self


class EncoderLosses(Config):
    """The weight of each term. A zero leaves the term out."""

    pixel: NonNegativeFloat = 1.0
    perceptual: NonNegativeFloat = 0.8
    # One minus the cosine of the embeddings of the run's `identity` network.
    identity: NonNegativeFloat = 0.0
    # FSE: pixel and perceptual terms for the image from the latent alone. Without them, the detail
    # can do all the work and leave a latent whose edits hardly show.
    latent_pixel: NonNegativeFloat = 0.0
    latent_perceptual: NonNegativeFloat = 0.0
    # FSE and StyleRes: the mean square of what the detail adds to the generator's own features.
    feature: NonNegativeFloat = 0.0
    # HFGI: the mean distance of the aligned residual from the one before the warp.
    alignment: NonNegativeFloat = 0.0
    # Fooling a discriminator with the reconstructions, from step `adversarial_start`.
    adversarial: NonNegativeFloat = 0.0
    # The distance of the other rows from row 0.
    offset: NonNegativeFloat = 0.0
    # Fooling a critic that tells the encoder's rows from the prior's.
    critic: NonNegativeFloat = 0.0
    # For generated images: the squared distance from the true code, over the prior's variance.
    code: NonNegativeFloat = 0.0


class EncoderRun(RunConfig):
    encoder: EncoderConfig
    losses: EncoderLosses
    regulariser: Regulariser = Regulariser()
    manipulation: Manipulation = Manipulation()
    # Start from the given model's own encoder. What decodes stays as it is.
    fine_tune: bool = False
    # HFGI and StyleRes: take the given model's e4e as the first stage, and leave it as it is.
    inherit: bool = False
    # The length of each stage but the last, which ends at `steps`. `decay` starts again with each.
    stage_steps: PositiveInt = 200_000
    corrections: Corrections = 0
    learning_rate: PositiveFloat = 1e-4
    # Equalised layers scale their weights down when used. They learn at this many times the rate.
    equalised_pace: PositiveFloat = 1.0
    perceptual: Literal["lpips", "resnet"] = "lpips"
    perceptual_file: str | None = None
    # None takes ArcFace for faces or where its file is named, and DINOv2 for other things.
    identity: Literal["arcface", "dino"] | None = None
    arcface_file: str | None = None
    dino_folder: str | None = None
    adversarial_start: NonNegativeInt = 0
    # One of NVIDIA's pickles, whose discriminator the adversarial loss starts from.
    discriminator_file: str | None = None
    r1_gamma: NonNegativeFloat = 10.0
    # The picture's middle counts 1 + this times as much as its rim in perceptual terms.
    focus: NonNegativeFloat = 0.0
    # The share of each batch that the generator makes.
    generated: Share = 0.0
    # StyleRes: the share of each batch that is edited, and must be restored by undoing the edit.
    cycle: Share = 0.5
    # e4e: row 1 starts to differ from row 0 at step `rows_start`, another every `rows_every`.
    rows_start: NonNegativeInt = 0
    rows_every: NonNegativeInt = 0
    # FSE: the detail's share rises from nothing over this many steps.
    detail_ramp: NonNegativeInt = 0

    @property
    def stages(self) -> int:
        """How many stages this run trains."""
        return 1 if self.fine_tune else self.encoder.stages - self.inherit

    @property
    def identity_network(self) -> str:
        return self.identity or ("arcface" if self.card.faces or self.arcface_file else "dino")

    @property
    def shapes_latents(self) -> bool:
        """It has either paper's loss."""
        return {self.regulariser.kind, self.manipulation.kind} != {"none"}

    def builds_on(self, other: EncoderConfig) -> bool:
        return self.encoder.kind in ("hfgi", "styleres") and other.kind == "e4e"

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.losses.adversarial and self.generated == 1:
            raise ValueError("the adversarial loss needs real images, so generated must be below 1")
        if self.inherit and (self.shapes_latents or self.fine_tune):
            raise ValueError(
                "an inherited e4e stays as it is, so it cannot be fine-tuned or learn from a "
                "regulariser or from manipulation; fine-tune the e4e first"
            )
        return self


class AutoencoderLosses(Config):
    """The weight of each term."""

    pixel: NonNegativeFloat = 1.0
    perceptual: NonNegativeFloat = 0.0
    # VAE: the KL divergence, summed over the latent.
    kl: NonNegativeFloat = 0.0
    # VQ-VAE-2: each level's squared distance from its codes.
    commitment: NonNegativeFloat = 0.01


class AutoencoderRun(RunConfig):
    autoencoder: Annotated[VectorShape | QuantisedShape, Field(discriminator="kind")]
    losses: AutoencoderLosses = AutoencoderLosses()
    regulariser: Regulariser = Regulariser()
    manipulation: Manipulation = Manipulation()
    prior: Prior = Prior()
    learning_rate: PositiveFloat = 5e-4
    perceptual: Literal["lpips", "resnet"] = "resnet"
    perceptual_file: str | None = None
    # VQ-VAE-2: its priors learn from this step. With `two_stages`, the autoencoder then stops.
    prior_start: NonNegativeInt = 0
    two_stages: bool = False
    # VQ-VAE-2: the share of each batch that is decoded from the top level alone. With none, a small
    # model leaves all the work to the bottom level.
    top_alone: Share = 0.125

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        quantised = self.autoencoder.kind == "vqvae2"
        if quantised and "prior" in self.model_fields_set and self.prior != Prior():
            raise ValueError("VQ-VAE-2 learns its own prior, so leave prior out")
        if quantised and self.manipulation.kind != "none":
            raise ValueError(
                "VQ-VAE-2 rounds its latent to a codebook, so an edit cannot be read back from the "
                "image and the decoder has no Jacobian; leave manipulation out"
            )
        if self.losses.kl and self.autoencoder.kind != "vae":
            raise ValueError("only a VAE has a KL term")
        if self.two_stages and not (quantised and self.prior_start):
            raise ValueError("two_stages needs a VQ-VAE-2 and a prior_start")
        return self
