"""The types that every model shares."""

from latentia.core.code import Code
from latentia.core.codec import Codec, Decoder

__all__ = ["Code", "Codec", "Decoder"]
