"""What a user says of their own networks."""

from typing import Annotated, Literal

from pydantic import Field

from latentia.core.config import ModelConfig
from latentia.core.errors import LatentiaError

Pixels = Literal["-1..1", "0..1", "0..255"]
Length = Annotated[int, Field(ge=8, le=4096)]


class WrappedConfig(ModelConfig):
    """The pictures that `encode` takes."""

    height: Length
    width: Length
    grey: bool = False
    # The values of black and white, going in and coming out.
    pixels: Pixels = "-1..1"

    @property
    def size(self) -> int:
        return self.width

    @property
    def family(self) -> str:
        raise LatentiaError(
            "A wrapped model is your own code, which no model file can hold. Keep its directions "
            "in a .directions file and its prior in a .prior file, and name it as FILE.py:FUNCTION."
        )
