"""The settings of a run that trains an encoder."""

from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.core.config import Config, ModelConfig, Settings, Share, Width
from latentia.core.errors import LatentiaError
from latentia.families.encoders.config import AnyEncoder, Corrections
from latentia.families.registry import families
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.training.config import Manipulation, Regulariser, RunConfig


class EncoderLosses(Config):
    """The weight of each term. A zero leaves the term out."""

    # The error in the pixels.
    pixel: NonNegativeFloat = 1.0
    # The distance in the `perceptual` network's features.
    perceptual: NonNegativeFloat = 0.8
    # One minus the cosine of the embeddings of the run's `identity` network.
    identity: NonNegativeFloat = 0.0
    # FSE: pixel and perceptual terms for the image from the latent alone. Without them, the detail
    # can do all the work and leave a latent whose edits hardly show.
    latent_pixel: NonNegativeFloat = 0.0
    # See `latent_pixel`.
    latent_perceptual: NonNegativeFloat = 0.0
    # FSE, SFE and StyleRes: the mean square of what the detail adds to the generator's features.
    feature: NonNegativeFloat = 0.0
    # HFGI: the mean distance of the aligned residual from the one before the warp.
    alignment: NonNegativeFloat = 0.0
    # Fooling a discriminator with the reconstructions, from step `adversarial_start`.
    adversarial: NonNegativeFloat = 0.0
    # The perceptual distance of one square from each picture, `patch_size` wide and not shrunk.
    patch: NonNegativeFloat = 0.0
    # With `added_widths`: fooling critics with such squares of samples, from `adversarial_start`.
    patch_critics: NonNegativeFloat = 0.0
    # The distance of the other rows from row 0.
    offset: NonNegativeFloat = 0.0
    # Fooling a critic that tells the encoder's rows from the prior's.
    critic: NonNegativeFloat = 0.0
    # For generated images: the squared distance from the true code, over the prior's variance.
    code: NonNegativeFloat = 0.0


class EncoderRun(RunConfig):
    encoder: AnyEncoder
    losses: EncoderLosses
    regulariser: Regulariser = Regulariser()
    manipulation: Manipulation = Manipulation()
    # Start from the given model's own encoder. What decodes stays as it is.
    fine_tune: bool = False
    # HFGI, SFE and StyleRes: take the given model's e4e, and leave it as it is.
    inherit: bool = False
    # A bundled model or a model's file, of any size, whose backbone a new encoder starts from.
    warm_start: str | None = None
    # The generator grows by a level for each of these widths, and they learn with the encoder.
    added_widths: Annotated[tuple[Width, ...], Field(max_length=8)] = ()
    # The length of each stage but the last, which ends at `steps`. `decay` starts again with each.
    stage_steps: PositiveInt = 200_000
    # FSE: how often encoding reads its own reconstruction to correct the detail.
    corrections: Corrections = 0
    # The published encoders' Ranger; SOAP, which needs far fewer steps; or Adam, for a GPU.
    optimizer: Literal["ranger", "soap", "adam"] = "ranger"
    # The optimiser's rate, before `decay`.
    learning_rate: PositiveFloat = 1e-4
    # Equalised layers scale their weights down when used. They learn at this many times the rate.
    equalised_pace: PositiveFloat = 1.0
    # The network of the perceptual terms: LPIPS-VGG, or the far cheaper ResNet-18.
    perceptual: Literal["lpips", "resnet"] = "lpips"
    # A local copy of that network's weights.
    perceptual_file: str | None = None
    # Larger pictures are shrunk to this width for the perceptual terms, except `losses.patch`.
    perceptual_size: Annotated[int, Field(ge=16)] | None = None
    # The side of the squares for `losses.patch`.
    patch_size: Annotated[int, Field(ge=32)] = 96
    # None takes ArcFace for faces or where its file is named, and DINOv2 for other things.
    identity: Literal["arcface", "dino"] | None = None
    # ArcFace's model_ir_se50.pth.
    arcface_file: str | None = None
    # A local copy of facebook/dinov2-small.
    dino_folder: str | None = None
    # The step at which the discriminator or the critics of patches join.
    adversarial_start: NonNegativeInt = 0
    # One of NVIDIA's pickles, whose discriminator the adversarial loss starts from.
    discriminator_file: str | None = None
    # The weight of the discriminator's R1 penalty.
    r1_gamma: NonNegativeFloat = 10.0
    # The picture's middle counts 1 + this times as much as its rim in perceptual terms.
    focus: NonNegativeFloat = 0.0
    # The share of each batch that the generator makes.
    generated: Share = 0.0
    # The share of each batch that is edited: for round trips in StyleRes, and for pairs in SFE.
    cycle: Share = 0.5
    # e4e: row 1 starts to differ from row 0 at step `rows_start`, another every `rows_every`.
    rows_start: NonNegativeInt = 0
    # See `rows_start`.
    rows_every: NonNegativeInt = 0
    # FSE and SFE: the detail's share rises from nothing over this many steps.
    detail_ramp: NonNegativeInt = 0

    milestones = {
        "stage_steps": 1,
        "adversarial_start": 0,
        "rows_start": 0,
        "rows_every": 0,
        "detail_ramp": 0,
    }

    @classmethod
    def stored(cls, settings: Settings) -> Self:
        run = cls(**settings)
        if "identity" in settings:
            return run
        # Such a run took DINOv2 unless it had both.
        network = "arcface" if run.arcface_file and run.card.faces else "dino"
        return run.model_copy(update={"identity": network})

    @property
    def family(self) -> str:
        return self.encoder.kind

    @property
    def stages(self) -> int:
        """How many stages this run trains."""
        return 1 if self.fine_tune else self.encoder.stages - self.keeps_latents

    @property
    def keeps_latents(self) -> bool:
        """The latents are an inherited e4e's, so the first stage is left out."""
        return self.inherit and not self.encoder.guided

    @property
    def keeps_e4e(self) -> bool:
        """The model has an e4e that does not learn."""
        return self.inherit or (self.fine_tune and self.encoder.guided)

    @property
    def identity_network(self) -> str:
        return self.identity or ("arcface" if self.card.faces or self.arcface_file else "dino")

    @property
    def shapes_latents(self) -> bool:
        """It has either paper's loss."""
        return {self.regulariser.kind, self.manipulation.kind} != {"none"}

    def image_shape(self, base: ModelConfig | None) -> tuple[int, float]:
        assert base is not None
        return self.encoder.image_width(base.size << len(self.added_widths)), self.encoder.aspect

    def last_frozen_layer(self, grown: GeneratorConfig) -> int:
        return grown.rows - 2 - 2 * len(self.added_widths)

    def earlier_preset(self, saved: Self) -> str | None:
        return "quick" if self.follows("optimizer") and self.optimizer != saved.optimizer else None

    def stretch(self, key: str, usual_steps: int) -> Fraction:
        """A preset's steps are those of one stage."""
        if key == "adversarial_start":
            # It alone counts through all stages.
            return Fraction(self.steps, usual_steps * self.encoder.stages)
        if self.follows("stage_steps"):
            return Fraction(max(self.steps // self.stages, 1), usual_steps)
        return Fraction(
            min(self.stage_steps, self.steps) if self.stages > 1 else self.steps, usual_steps
        )

    def decay_is_fixed(self, step: int) -> bool:
        # The stages keep their length, and the last stretches its own decay.
        return self.stages > 1 and self.stage_steps < step

    def kept_from(self, saved: Self) -> Settings:
        return {"identity": self.identity or saved.identity}

    def require_effective(self) -> None:
        """A preset's own terms may lapse, as when a stage is inherited."""
        if self.losses.identity and self.identity_network == "arcface" and not self.arcface_file:
            raise LatentiaError(
                "The identity loss needs ArcFace's weights, model_ir_se50.pth, which pSp and e4e "
                "link to. In the --config file, name them as arcface_file, or set identity = "
                '"dino" to take DINOv2 instead, or losses.identity = 0.'
            )
        for name, weight in self.losses:
            if (
                weight
                and f"losses.{name}" in (self.given or ())
                and (cause := self._obstacle(name))
            ):
                raise LatentiaError(f"losses.{name} would do nothing: {cause}. Leave it out.")

    def _obstacle(self, loss: str) -> str | None:
        kind = self.encoder.kind
        owners = [x.name for x in families() if x.encoder and loss in x.encoder.own_losses]
        if owners and kind not in owners:
            return f"it is for {', '.join(sorted(owners))}, and the encoder is {kind}"
        if owners and self.fine_tune and self.encoder.stages > 1:
            return f"fine-tuning trains all of {kind} at once, without it"
        if {"offset": self.keeps_e4e, "critic": self.keeps_e4e, "code": self.keeps_latents}.get(
            loss
        ):
            return "an inherited e4e stays as it is"
        if loss == "code" and self.generated * self.batch_size < 1:
            return "it needs generated images, and `generated` gives a batch none"
        return None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.losses.adversarial or self.losses.patch) and self.generated == 1:
            raise ValueError(
                "the adversarial and patch losses need real images, so generated must be below 1"
            )
        if self.added_widths and not self.losses.patch:
            raise ValueError("added_widths needs losses.patch, which the preset sharp has")
        if self.losses.patch_critics and not (self.added_widths and self.perceptual == "resnet"):
            raise ValueError('patch_critics needs added_widths, and perceptual = "resnet"')
        if (self.fine_tune or self.inherit) and (self.added_widths or self.warm_start):
            raise ValueError("added_widths and warm_start are for a new encoder alone")
        if (self.inherit and self.fine_tune) or (self.keeps_latents and self.shapes_latents):
            raise ValueError(
                "an inherited e4e stays as it is, so it cannot be fine-tuned or learn from a "
                "regulariser or from manipulation; fine-tune the e4e first"
            )
        return self
