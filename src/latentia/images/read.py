"""Any picture that a camera, phone or editor saves, as upright 8-bit RGB."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from torch import Tensor

from latentia.errors import LatentiaError
from latentia.images.alignment import Frame, crop
from latentia.images.formats import FORMATS
from latentia.images.sources import Source

_SRGB = ImageCms.createProfile("sRGB")


@dataclass(frozen=True)
class Photo:
    """RGB pixels in the photo's own colour space.

    Models work in sRGB. Converting only what they see leaves the rest of a wide-gamut photo
    untouched.
    """

    image: Image.Image
    profile: bytes | None = None

    def to_srgb(self, image: Image.Image) -> Image.Image:
        return _convert(image, io.BytesIO(self.profile), _SRGB) if self.profile else image

    def from_srgb(self, image: Image.Image) -> Image.Image:
        return _convert(image, _SRGB, io.BytesIO(self.profile)) if self.profile else image

    def central(self, width: int, aspect: float = 1.0) -> Image.Image:
        """The largest central part whose height is `aspect` times its width, in sRGB."""
        size = width, round(width * aspect)
        return self.to_srgb(ImageOps.fit(self.image, size, Image.Resampling.BILINEAR))

    def aligned(self, frame: Frame, size: int) -> Image.Image:
        """The upright content of `frame`, at `size` pixels, in sRGB."""
        return self.to_srgb(crop(self.image, frame, size))


def read_photo(source: Source) -> Photo:
    """Decode `source`, or raise an error that names it."""
    # Pillow warns of large pictures and odd metadata, neither of which matters here.
    with warnings.catch_warnings(action="ignore"):
        return decode_photo(source)


def decode_photo(source: Source) -> Photo:
    """`read_photo` for several threads, which cannot each silence warnings."""
    try:
        with source.open() as file:
            image = ImageOps.exif_transpose(Image.open(file, formats=FORMATS))
            return _as_rgb(image)
    except LatentiaError:
        raise
    except MemoryError as error:
        raise LatentiaError(f"{source} needs more memory than there is. Shrink it.") from error
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise LatentiaError(f"{source} has over {limit} megapixels. Shrink it first.") from error
    except FileNotFoundError as error:
        raise LatentiaError(f"{source} does not exist. Check the path.") from error
    except UnidentifiedImageError as error:
        raise LatentiaError(f"{source} is not a picture. Save it as PNG or JPEG.") from error
    except Exception as error:  # Decoders and archives raise many types for a damaged file.
        raise LatentiaError(
            f"{source} could not be read ({str(error).strip()}). Save or copy it again."
        ) from error


def _as_rgb(image: Image.Image) -> Photo:
    profile = image.info.get("icc_profile")
    space = _colour_space(profile)
    if profile and image.mode == "CMYK" and space == "CMYK":
        return Photo(_convert(image, io.BytesIO(profile), _SRGB))
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return Photo(image.convert("RGB"), profile if space == "RGB" else None)


def _colour_space(profile: bytes | None) -> str | None:
    """A profile's colour space. As in viewers, a missing or broken profile means sRGB."""
    try:
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile or b"")).profile
    except OSError:
        return None
    return None if "sRGB" in (parsed.profile_description or "") else parsed.xcolor_space.strip()


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion would clip."""
    values = np.asarray(image, np.float32) / (1 if image.mode == "F" else 65535)
    if not 0 <= values.min() <= values.max() <= 1:
        raise ValueError("its grey values have no known range; use 8 or 16 bits")
    return Image.fromarray((values * 255).round().astype(np.uint8))


def _convert(
    image: Image.Image,
    source: io.BytesIO | ImageCms.core.CmsProfile,
    target: io.BytesIO | ImageCms.core.CmsProfile,
) -> Image.Image:
    converted = ImageCms.profileToProfile(image, source, target, outputMode="RGB")
    assert converted is not None
    return converted


def to_tensor(image: Image.Image) -> Tensor:
    """An RGB picture as (3, H, W) in [-1, 1]."""
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 127.5 - 1
