"""What every config shares."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from latentia.core.defaults import PriorKind

# A config before it is checked, or a part of one.
Settings = dict[str, Any]
# Name → (the size unless one is asked for, the settings at a size).
Presets = Mapping[str, tuple[int, Callable[[int], Settings]]]
# The channels or values of one layer, and how many layers follow one another.
Width = Annotated[int, Field(ge=1, le=16_384)]
Depth = Annotated[int, Field(ge=0, le=100)]


class Config(BaseModel):
    """Frozen, typed settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def leaves(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested settings by their paths, such as `decay.end`."""
    found: Settings = {}
    for key, value in settings.items():
        nested = isinstance(value, dict)
        found |= leaves(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return found


class Card(Config):
    """What a model says about itself."""

    description: str = ""
    licence: str = "unstated"
    credit: str = ""
    # Trained on faces cropped to FFHQ's geometry.
    faces: bool = False


Side = Annotated[int, Field(ge=8, le=1024)]


class MixtureShape(Config):
    """A fitted prior: components that each vary along `rank` axes, and `shared` axes for all."""

    kind: PriorKind = "standard"
    components: PositiveInt = 1
    rank: NonNegativeInt = 0
    shared: NonNegativeInt = 0


class ModelConfig(Config):
    """What travels in a model's file beside its weights. A subclass has a `size`, in pixels."""

    card: Card = Card()

    @property
    def family(self) -> str:
        """The name under which the model's family is registered."""
        raise NotImplementedError

    if TYPE_CHECKING:

        @property
        def size(self) -> int: ...


Share = Annotated[float, Field(ge=0, le=1)]
