"""A model with everything that is done with it: pictures in, pictures out."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import torch
from PIL import Image, ImageOps
from torch import Tensor

from latentia.analysis.edits import edit_offset, usable_directions
from latentia.analysis.tuned import optimising
from latentia.api import directions as fitting
from latentia.api import explore
from latentia.api.codes import Codes, encode_named
from latentia.api.directions import DirectionFit
from latentia.api.models import ModelInfo, check_target, require_same_model, save_copy
from latentia.api.photo import PhotoEdit, edit_photo
from latentia.api.progress import as_reporter
from latentia.core.codec import Code, Codec, Decoder
from latentia.core.config import Card
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.devices import pick_device
from latentia.core.edits import Edits
from latentia.core.errors import CannotEdit, LatentiaError
from latentia.core.reporter import Reporter, Strict
from latentia.core.settings import checked
from latentia.faces.framing import Cropper, FacePicker, Framing, NoFace
from latentia.families.load import Name, load, model_files
from latentia.io.images.batch import each_photo
from latentia.io.images.read import Photo, digest, read_photo
from latentia.io.images.sheet import sheet
from latentia.io.images.sources import Picture, Pictures, Source, find_images
from latentia.io.store.codes_file import read_codes
from latentia.io.store.directions_file import (
    ANOTHER_MODEL,
    add_directions,
    is_directions_file,
    read_own_directions,
    stored_directions,
)
from latentia.io.store.model_file import stored_family
from latentia.networks.acceleration import accelerate

_PREVIEW_SIDE = 192
Model = Name | Sequence[Name] | Decoder


class Pipeline:
    """Edits, encodes, decodes and samples with one model.

    Pictures go in as paths, Pillow images or arrays, and come out as Pillow images in sRGB. An
    edit, `by`, maps names of directions to strengths in standard deviations. `face` is "largest",
    "all", or a number from 1 at the left. `aligned` says that pictures are cropped already; by
    default a face model aligns them, and any other encodes their central part and edits them whole.

    Attributes:
        model: The tensors' level below this one.
        files: Those that the model was loaded from.
    """

    def __init__(
        self,
        model: Decoder,
        *,
        refine: int | None = None,
        tune: int | None = None,
        progress: bool | Reporter = True,
    ) -> None:
        self.model, self.reporter = model, as_reporter(progress)
        self.refine, self.tune = refine, tune
        self.files: list[Path] = []
        self._added: dict[str, Tensor] = {}

    @classmethod
    def load(
        cls,
        model: "Model | Pipeline" = DEFAULT_MODEL,
        *,
        directions: Name | Sequence[Name] = (),
        device: str = "auto",
        refine: int | None = None,
        tune: int | None = None,
        fast: bool = False,
        progress: bool | Reporter = True,
    ) -> Self:
        """Open whatever `--model` takes. A model in memory stays on its device.

        Args:
            directions: Files of directions to add to its own.
            refine: Optimise each code for so many steps. A generator without an encoder takes 10.
            tune: Then fit a StyleGAN2 to each picture for so many steps (pivotal tuning); try 100.
            fast: Use bfloat16, and compile where it pays: for many images.
            progress: Whether to show bars.
        """
        if isinstance(model, Pipeline):
            tune = model.tune if tune is None else tune
            refine, model = model.refine if refine is None else refine, model.model
        files = [] if isinstance(model, Decoder) else model_files(model, progress is not False)
        opened = model if isinstance(model, Decoder) else load(files).to(pick_device(device))
        if opened.device.type == "cuda":
            # By default cuDNN rounds float32 to ten bits, which is past our stated tolerance.
            torch.backends.cudnn.allow_tf32 = False
        pipe = cls(
            accelerate(opened) if fast else opened, refine=refine, tune=tune, progress=progress
        )
        pipe.files = files
        for file in [directions] if isinstance(directions, str | PathLike) else directions:
            pipe.load_directions(file)
        return pipe

    @cached_property
    def codec(self) -> Codec:
        """The model as it encodes, with any refinement and tuning."""
        return optimising(self.model, self.refine, self.tune)

    @property
    def encoder(self) -> Codec:
        """`codec`, for jobs of so many images that optimising each code is never the default."""
        if not (isinstance(self.model, Codec) or self.refine or self.tune):
            raise LatentiaError(
                f"{self.files[0] if self.files else 'The model'} is a generator without an "
                "encoder, so it cannot read images. Make one with `latentia train encoder`."
            )
        return self.codec

    @property
    def directions(self) -> Mapping[str, Tensor]:
        """The model's or, if it has none, its prior's leading components as pc0, pc1…"""
        return usable_directions(self.model) if self.model.can_sample else self.model.directions

    def info(self) -> ModelInfo:
        """What the model holds, its directions and its licence."""
        return ModelInfo.of(self.model)

    def edit(
        self,
        picture: Picture,
        by: Edits | None = None,
        *,
        face: str | int = "largest",
        aligned: bool | None = None,
    ) -> Image.Image:
        """The photo at its own size, with its face edited. Or, `aligned`, the model's output."""
        result = self._edited(picture, by, face, aligned).result()
        image = result.to_srgb(result.transparent().convert("RGB"))
        if result.cutout:
            image.putalpha(result.cutout.getchannel("A"))
        # Some formats would save what Pillow read, such as a location.
        image.info = {}
        return image

    def open(self, picture: Picture | Photo, *, aligned: bool | None = None) -> PhotoEdit:
        """A photo to edit again and again, as the web editor does. It may have no faces."""
        photo = picture if isinstance(picture, Photo) else read_photo(_only(picture))
        return PhotoEdit.open(
            self.codec, photo, FacePicker("all", self.reporter), aligned, self.files
        )

    def offset(self, by: Edits) -> Tensor:
        """What an edit adds to a latent."""
        return edit_offset(self.model, by)

    def align(
        self,
        pictures: Pictures,
        *,
        size: int | None = None,
        face: str | int = "largest",
        aligned: bool | None = None,
    ) -> list[Image.Image]:
        """The crops that the model sees; by default at its input's size."""
        sources, strict = find_images(pictures), Strict(self.reporter)
        cropper = Cropper(Framing.of(self.model, aligned, size), sources, strict, face)
        return [x for _, crops in each_photo(sources, cropper, "Aligning", strict) for x in crops]

    def encode(
        self,
        pictures: Pictures,
        *,
        size: int | None = None,
        face: str | int = "largest",
        aligned: bool | None = None,
    ) -> Codes:
        """A code for each picture. `size` takes central squares, for a first stage."""
        sources, strict = find_images(pictures), Strict(self.reporter)
        batches = [*encode_named(sources, self.codec, strict, aligned, face, size)]
        names = [name for own, _ in batches for name in own]
        return Codes([code for _, code in batches], names, self.model, {*map(digest, sources)})

    def load_codes(self, path: Name) -> Codes:
        """The codes in a file of `encode`, e4e or NVIDIA's projector."""
        return Codes(*read_codes(Path(path), self.model), self.model)

    def decode(
        self, codes: Codes | Code | Tensor | Name, by: Edits | None = None
    ) -> list[Image.Image]:
        """A picture for each code or latent, or for each code in a file."""
        if isinstance(codes, str | PathLike):
            codes = self.load_codes(codes)
        if not isinstance(codes, Codes):
            batches: Sequence[Code] = [codes if isinstance(codes, Code) else Code(codes)]
        elif codes.model is self.model or codes.model.fingerprint() == self.model.fingerprint():
            batches = codes.batches
        else:
            raise LatentiaError("These are another model's codes. Decode them with that model.")
        return [*explore.decoded(self.model, batches, by or {}, self.reporter)]

    def sample(
        self, count: int = 1, *, seed: int = 0, truncation: float = 1.0, label: int | None = None
    ) -> list[Image.Image]:
        """New pictures from the prior. A seed's first ones are the same whatever the count.

        Args:
            truncation: Below 1, pictures are tidier and more alike.
            label: A conditional generator's class.
        """
        return [*explore.sampled(self.model, count, seed, truncation, label, self.reporter)]

    def set_sampler(self, sampler: str | None = None, steps: int | None = None) -> None:
        """Sample a diffusion model by "ddim" or "ddpm", in so many steps."""
        if given := {
            k: x for k, x in {"sampler": sampler, "steps": steps}.items() if x is not None
        }:
            self.model = self.model.with_sampler(given)

    def interpolate(
        self,
        pictures: Pictures,
        steps: int = 8,
        *,
        face: str | int = "largest",
        aligned: bool | None = None,
    ) -> list[Image.Image]:
        """The first picture's reconstruction, and then `steps` from each code to the next."""
        codes = self.encode(pictures, size=self.codec.input_size, face=face, aligned=aligned)
        return [*explore.blended(self.model, [*codes], steps)]

    def sweep(
        self,
        picture: Picture | None,
        by: Edits,
        frames: int = 9,
        *,
        seed: int = 0,
        face: str | int = "largest",
        aligned: bool | None = None,
    ) -> list[Image.Image]:
        """An edit from its opposite to itself, on a photo or else on the sample of `seed`."""
        if picture is None:
            (code,) = explore.sample_codes(self.model, seed, 1)
            return explore.swept(self.model, code, self.offset(by), frames)
        edit = self._edited(picture, by, face, aligned)
        return edit.sweep(edit.chosen, frames)

    def fit_direction(
        self, name: str, *, positive: Pictures, negative: Pictures, aligned: bool | None = None
    ) -> DirectionFit:
        """Add the direction from pictures without an attribute to those with it.

        A few of each will do, and so will one pair of before and after.
        """
        fit = fitting.from_examples(negative, positive, name, self.encoder, self.reporter, aligned)
        self._add_fits([fit])
        return fit

    def fit_labelled_directions(
        self,
        pictures: Pictures,
        labels: Name,
        columns: Mapping[str, str],
        *,
        hold: Sequence[str] = (),
        aligned: bool | None = None,
    ) -> list[DirectionFit]:
        """Add a direction for each name in `columns`, from that column of the table `labels`.

        Args:
            hold: Columns that the directions keep fixed.
        """
        model, table = self.encoder, Path(labels)
        fits = fitting.from_labels(pictures, table, columns, hold, model, self.reporter, aligned)
        self._add_fits(fits)
        return fits

    def fit_components(
        self, count: int = 10, *, layers: str | None = None, name: str = "pc"
    ) -> list[str]:
        """Add the prior's principal components (GANSpace), on the rows FIRST-LAST or on all."""
        self.add_directions(found := fitting.from_pca(self.model, count, layers, name))
        return list(found)

    def import_directions(
        self, *files: Name, name: str | None = None, layers: str | None = None, count: int = 10
    ) -> list[str]:
        """Add published directions, named after their files; of GANSpace's, the first `count`."""
        found = fitting.from_files([*map(Path, files)], self.model, name, layers, count)
        self.add_directions(found)
        return list(found)

    def preview_directions(
        self, directions: Sequence[DirectionFit | str], *, aligned: bool | None = None
    ) -> Image.Image:
        """Sweeps over half the range: of a fit on its examples, and of a name on a sample."""
        rows = []
        for each in directions:
            name, shown = (each, []) if isinstance(each, str) else (each.name, each.examples)
            reach = self.model.ranges[name] / 2
            for source in [*shown, None][: 1 if directions[1:] else max(len(shown), 1)]:
                # A thumbnail was taken whole, without looking for its face.
                whole = source and Framing.of(self.model, aligned).is_central(read_photo(source))
                try:
                    frames = self.sweep(source, {name: reach}, 5, aligned=whole or aligned)
                except (NoFace, CannotEdit):
                    frames = self.sweep(source, {name: reach}, 5, aligned=True)
                tiles = [ImageOps.pad(frame, (_PREVIEW_SIDE,) * 2) for frame in frames]
                rows.append([sheet([tiles], [f"{name}={x * reach / 2:.3g}" for x in range(-2, 3)])])
        return sheet(rows)

    def set_card(
        self,
        *,
        description: str | None = None,
        licence: str | None = None,
        credit: str | None = None,
        faces: bool | None = None,
    ) -> None:
        """Change what the model says of itself. `faces` marks one of FFHQ-aligned faces."""
        given = {"description": description, "licence": licence, "credit": credit, "faces": faces}
        card = self.model.config.card.model_dump() | {
            k: x for k, x in given.items() if x is not None
        }
        self.model.config = self.model.config.model_copy(update={"card": checked(Card, card)})

    def rescale_directions(self, pictures: Pictures, *, aligned: bool | None = None) -> None:
        """Make each direction as long as the spread of these pictures' codes along it."""
        self.add_directions(fitting.rescaled(pictures, self.encoder, self.reporter, aligned))

    def add_directions(self, directions: Mapping[str, Tensor]) -> None:
        """Add offsets of the latent's shape, each of which counts as one standard deviation."""
        for name, offset in directions.items():
            if offset.shape != self.model.latent_shape or not offset.isfinite().all():
                raise LatentiaError(
                    f"{name} needs finite values of shape {self.model.latent_shape}."
                )
            self._added[fitting.checked_name(name)] = offset.detach().float().cpu()
            self.model.directions[name] = self._added[name]

    def load_directions(self, path: Name) -> None:
        """Add those in a .directions file or in a copy of the model. They replace namesakes."""
        if is_directions_file(path := Path(path)):
            self.model.directions |= read_own_directions(path, self.model)
        elif (other := load(path)).fingerprint() == self.model.fingerprint():
            self.model.directions |= other.directions
            self.model.ranges |= other.ranges.of(other.directions)
        else:
            raise LatentiaError(ANOTHER_MODEL.format(path))

    def save_directions(self, path: Name) -> None:
        """Write those that were fitted, imported or added here to a small .directions file.

        The file keeps all of its own that have other names.
        """
        add_directions(Path(path), self._added, self.model)

    def check_save(self, path: Name) -> None:
        """Refuse before long work what saving would refuse after it, and the model's own file."""
        if is_directions_file(Path(path)):
            stored_directions(Path(path), self.model)
        else:
            stored_family(self.model)
            check_target(Path(path), self.files)
            require_same_model(self.model, Path(path))

    def save(self, path: Name) -> None:
        """Write the model with its directions. It replaces only a copy that holds nothing more."""
        check_target(Path(path))
        save_copy(self.model, Path(path))

    def _add_fits(self, fits: Sequence[DirectionFit]) -> None:
        for fit in fits:
            self.add_directions({fit.name: fit.direction})
            self.model.ranges.pop(fit.name, None)

    def _edited(
        self, picture: Picture, by: Edits | None, face: str | int, aligned: bool | None
    ) -> PhotoEdit:
        pick = FacePicker(face, self.reporter)
        return edit_photo(self.codec, _only(picture), self.offset(by or {}), pick, aligned, by)


def _only(picture: Picture) -> Source:
    first, *others = find_images(picture)
    if others:
        raise LatentiaError("This takes one picture. For several, use `latentia.edit_files`.")
    return first
