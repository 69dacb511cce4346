"""What every config shares."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

# A config before it is checked, or a part of one.
Settings = dict[str, Any]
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
