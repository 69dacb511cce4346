"""What every config shares."""

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """Frozen, typed settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
