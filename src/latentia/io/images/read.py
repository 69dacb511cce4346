"""Any picture that a camera, phone or editor saves, as upright 8-bit RGB."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from PIL import Image, ImageChops, ImageCms, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import PHOTOMETRIC_INTERPRETATION

from latentia.core.errors import LatentiaError
from latentia.io.images.alignment import Frame, crop
from latentia.io.images.formats import open_image, tiff_tag
from latentia.io.images.metadata import Metadata
from latentia.io.images.sources import Source

_SRGB = ImageCms.createProfile("sRGB")


@dataclass(frozen=True)
class Photo:
    """RGB pixels in the photo's own colour space.

    Models work in sRGB. Converting only what they see leaves the rest of a wide-gamut photo
    untouched.

    Attributes:
        image: Over white, where the photo is transparent.
        cutout: Such a photo as it was read, in RGBA.
    """

    image: Image.Image
    profile: bytes | None = None
    cutout: Image.Image | None = None
    metadata: Metadata = field(default_factory=Metadata)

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

    def redrawn(self, image: Image.Image) -> "Photo":
        """A model's picture of the central part, with that part's transparency."""
        cutout = self.cutout and ImageOps.fit(self.cutout, image.size, Image.Resampling.BILINEAR)
        return Photo(image, None, cutout, self.metadata)

    def transparent(self) -> Image.Image:
        """`image` with the white taken from behind it again. Unedited pixels are the cut-out's."""
        if not self.cutout:
            return self.image
        before, result = _over_white(self.cutout), self.cutout.copy()
        if box := ImageChops.difference(before, self.image).getbbox():
            old, new, part = (np.array(x.crop(box)) for x in (before, self.image, result))
            edited = (old != new).any(2) & (part[..., 3] > 0)
            alpha = part[edited, 3:].astype(np.float32) / 255
            part[edited, :3] = (255 - (255 - new[edited]) / alpha).round().clip(0, 255)
            result.paste(Image.fromarray(part), box)
        return result


def read_photo(source: Source) -> Photo:
    """Decode `source`, or raise an error that names it."""
    # Pillow warns of large pictures and odd metadata, neither of which matters here.
    with warnings.catch_warnings(action="ignore"):
        return decode_photo(source)


def decode_photo(source: Source) -> Photo:
    """`read_photo` for several threads, which cannot each silence warnings."""
    if source.image is not None:
        return _as_photo(source.image.copy())
    with _opened(source) as file:
        return _as_photo(open_image(file))


def digest(source: Source) -> str:
    """Tells a file from its namesakes by its bytes, and says nothing of where it lies."""
    if source.image is not None:
        return hashlib.sha256(source.image.tobytes()).hexdigest()[:16]
    with _opened(source) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]  # type: ignore[call-overload]


@contextmanager
def _opened(source: Source) -> Iterator[IO[bytes]]:
    try:
        with source.open() as file:
            yield file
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


def _as_photo(image: Image.Image) -> Photo:
    image.load()
    metadata, profile = Metadata.of(image), image.info.get("icc_profile")
    # Damaged EXIF raises many types, at worst once the pixels are upright.
    with suppress(Exception):
        ImageOps.exif_transpose(image, in_place=True)
    space = _colour_space(profile)
    if profile and image.mode == "CMYK" and space == "CMYK":
        return Photo(_convert(image, io.BytesIO(profile), _SRGB), metadata=metadata)
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    cutout = image.convert("RGBA") if image.has_transparency_data else None
    flat = _over_white(cutout) if cutout else image.convert("RGB")
    return Photo(flat, profile if space == "RGB" else None, cutout, metadata)


def _over_white(cutout: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", cutout.size, "white"), cutout).convert("RGB")


def _colour_space(profile: bytes | None) -> str | None:
    """A profile's colour space. As in viewers, a missing or broken profile means sRGB."""
    try:
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile or b"")).profile
    except OSError:
        return None
    # Pillow cannot decode an old profile's description unless it is ASCII.
    with suppress(ValueError):
        if "sRGB" in (parsed.profile_description or ""):
            return None
    return parsed.xcolor_space.strip()


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion would clip."""
    values = np.asarray(image, np.float32) / (1 if image.mode == "F" else 65535)
    if not 0 <= values.min() <= values.max() <= 1:
        raise ValueError("its grey values have no known range; use 8 or 16 bits")
    # Pillow inverts white-is-zero at up to 8 bits only.
    if tiff_tag(image, PHOTOMETRIC_INTERPRETATION) == 0:
        values = 1 - values
    return Image.fromarray((values * 255).round().astype(np.uint8))


def _convert(
    image: Image.Image,
    source: io.BytesIO | ImageCms.core.CmsProfile,
    target: io.BytesIO | ImageCms.core.CmsProfile,
) -> Image.Image:
    converted = ImageCms.profileToProfile(image, source, target, outputMode="RGB")
    assert converted is not None
    return converted
