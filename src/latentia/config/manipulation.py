"""The settings of manipulation-inversion training."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.config.base import Config

ManipulationKind = Literal["none", "ours", "paper"]

# Eq. 9 counts the encoder's own loss three times. Here the other terms count a third.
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

    kind: ManipulationKind = "none"
    # It multiplies all three terms. None suits it to the model, and to whether it is new.
    weight: PositiveFloat | None = None
    # L_r, L_i and L_s. A zero leaves the term out.
    latent: NonNegativeFloat = 0.1
    jacobian: NonNegativeFloat = 15.0
    semantic: NonNegativeFloat = 0.01
    # The Jacobian term by Eq. 6's operator, on the latent alone, rather than by its secant.
    exact: bool = False
    # Edits are up to this many standard deviations long.
    strength: Annotated[float, Field(ge=0, le=100)] = 3.0
    # The model's directions that edits and the semantic term may use. None allows all.
    directions: tuple[str, ...] | None = None
    # The paper's β over the codes' RMS radius: the length of one more, searched offset.
    radius: NonNegativeFloat = 0.0
    search: Literal["random", "power", "ascent"] = "ascent"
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
