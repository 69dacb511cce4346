"""What every config shares."""

from typing import Any

from pydantic import BaseModel, ConfigDict

# A config before it is checked, or a part of one.
Settings = dict[str, Any]


class Config(BaseModel):
    """Frozen, typed settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
