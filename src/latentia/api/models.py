"""Listing and describing models, and saving a copy of one at no cost to any other file."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from latentia.core.codec import Codec, Decoder
from latentia.core.errors import LatentiaError
from latentia.families.cache import cached_file
from latentia.families.catalogue import CATALOGUE
from latentia.families.load import read_model
from latentia.io.download import Remote
from latentia.io.files import protect_inputs, require_writable
from latentia.io.store.container import require_same_kind
from latentia.io.store.model_file import bundled_files, save_model


@dataclass(frozen=True)
class ModelInfo:
    """What `latentia info` shows.

    Attributes:
        details: What only this family has to say, such as its prior.
        ranges: How many standard deviations each direction is useful for, either way.
    """

    description: str
    generator: str
    encoder: str | None
    details: dict[str, Any]
    size: int
    input_size: int | None
    latent_shape: list[int]
    detail_values: int
    parameters: int
    directions: list[str]
    ranges: dict[str, float]
    painter: bool
    faces: bool
    licence: str
    credit: str
    fingerprint: str

    @classmethod
    def of(cls, model: Decoder) -> Self:
        facts = model.facts()
        return cls(
            generator=facts.pop("generator"),
            encoder=facts.pop("encoder"),
            details=facts,
            size=model.size,
            input_size=model.input_size if isinstance(model, Codec) else None,
            latent_shape=list(model.latent_shape),
            detail_values=sum(map(math.prod, model.detail_shapes.values())),
            parameters=sum(parameter.numel() for parameter in model.parameters()),
            directions=list(model.directions),
            ranges=model.ranges.of(model.directions),
            painter=bool(model.painter),
            fingerprint=model.fingerprint(),
            **model.config.card.model_dump(),
        )

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        parts = (x if key == "details" else {key: x} for key, x in asdict(self).items())
        return {key: value for part in parts for key, value in part.items()}


@dataclass(frozen=True)
class NamedModel:
    """A name that `--model` knows.

    Attributes:
        download_bytes: What its first use fetches; 0 if it is bundled.
        size_known: If not, `download_bytes` leaves out a file whose size is undocumented.
        path: Its file, if that is on this computer.
    """

    name: str
    description: str
    licence: str
    directions: list[str]
    download_bytes: int
    size_known: bool
    path: str | None


def models() -> list[NamedModel]:
    """The bundled models, and the published ones that download at first use. Needs no network."""
    found = []
    for name, file in bundled_files().items():
        model = read_model(file)
        about = model.config.card.description, model.config.card.licence, [*model.directions]
        found.append(NamedModel(name, *about, 0, True, str(file)))
    for name, entry in CATALOGUE.items():
        about = entry.card.description, entry.card.licence, [*entry.directions]
        sizes = [file.size if isinstance(file, Remote) else 0 for file in entry.downloads]
        path = str(file) if (file := cached_file(name)).exists() else None
        found.append(NamedModel(name, *about, sum(sizes), all(sizes), path))
    return found


def check_target(out: Path, origin: Iterable[Path] = ()) -> None:
    if out.suffix.lower() != ".safetensors":
        raise LatentiaError(f"{out} will be a model file. End its name in .safetensors.")
    require_writable(out)
    protect_inputs([out], origin)
    require_same_kind(out, "model")


def require_same_model(model: Decoder, out: Path) -> Decoder | None:
    """The earlier copy of `model` in `out`, if there is one. Another model there is refused."""
    if not out.exists():
        return None
    old = read_model(out)
    ours, theirs = model.state_dict(), old.state_dict()
    if ours.keys() != theirs.keys() or not all(x.cpu().equal(theirs[k]) for k, x in ours.items()):
        raise LatentiaError(f"{out} holds another model. Choose another --out.")
    return old


def save_copy(model: Decoder, out: Path) -> None:
    """An earlier result of the same command may be replaced; other work may not."""
    old = require_same_model(model, out)
    if old and old.directions.keys() - model.directions.keys():
        raise LatentiaError(f"{out} holds other directions. Choose another --out.")
    if old and old.painter and not model.painter:
        raise LatentiaError(f"{out} holds a painter, which would be lost. Choose another --out.")
    save_model(model, out)
