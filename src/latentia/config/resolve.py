"""From a preset, then a TOML file, then flags, to one checked config."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ValidationError

from latentia.config.base import Config
from latentia.config.networks import GeneratorConfig, ModelConfig
from latentia.config.presets import ENCODER_PRESETS, GENERATOR_PRESETS, Settings
from latentia.config.training import EncoderRun, GeneratorRun, RunConfig
from latentia.errors import LatentiaError

T = TypeVar("T")
C = TypeVar("C", bound=Config)
Kind = Literal["stylegan2", "encoder"]
SIZES = tuple(8 << doublings for doublings in range(8))


def read_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """What the user asked for. A flag that is None was not given."""
    try:
        written = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except OSError as error:
        raise LatentiaError(f"{file} could not be opened: {error.strerror}.") from error
    except ValueError as error:
        raise LatentiaError(f"{file} is not TOML in UTF-8: {error}.") from error
    return merge(written, {key: value for key, value in flags.items() if value is not None})


def checked(config: type[C], settings: Mapping[str, Any]) -> C:
    try:
        return config(**settings)
    except ValidationError as error:
        raise _refusal(error) from error


def plan_run(kind: Kind, asked: Settings, base: ModelConfig | None = None) -> RunConfig:
    """The settings of `latentia train KIND`. An encoder needs the `base` model that it inverts."""
    if kind == "encoder":
        assert base is not None
        return encoder_run(asked, base)
    return generator_run(asked)


def generator_run(asked: Settings) -> GeneratorRun:
    asked = dict(asked)
    usual_size, preset = _preset(GENERATOR_PRESETS, asked.pop("preset", "quick"))
    wanted = asked.pop("size", None)
    if wanted is not None and (not isinstance(wanted, int) or wanted not in SIZES):
        raise LatentiaError(f"The size is {wanted}; choose one of {', '.join(map(str, SIZES))}.")
    run = checked(GeneratorRun, merge(preset(wanted or usual_size), asked))
    _require_size(wanted, run.generator)
    return run


def encoder_run(asked: Settings, model: ModelConfig) -> EncoderRun:
    """The settings of an encoder for `model`'s generator, whose card it inherits."""
    asked = dict(asked)
    preset = _preset(ENCODER_PRESETS, asked.pop("preset", "quick"))(model.generator)
    _require_size(asked.pop("size", None), model.generator)
    run = checked(EncoderRun, merge(preset | {"card": model.card.model_dump()}, asked))
    checked(ModelConfig, {"generator": model.generator, "encoder": run.encoder})
    return run


def _preset(presets: Mapping[str, T], name: object) -> T:
    if not isinstance(name, str) or name not in presets:
        raise LatentiaError(f"There is no preset {name!r}; choose one of {', '.join(presets)}.")
    return presets[name]


def _require_size(wanted: int | None, generator: GeneratorConfig) -> None:
    if wanted not in (None, generator.size):
        raise LatentiaError(
            f"The size is {wanted} px, but the generator makes {generator.size} px. Leave it out."
        )


def merge(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def _refusal(error: ValidationError) -> LatentiaError:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        return LatentiaError(f"There is no setting {key}. Check its spelling.")
    cause = first["msg"].removeprefix("Value error, ")
    return LatentiaError(
        f"{f'The setting {key} is' if key else 'The settings are'} refused: {cause}."
    )
