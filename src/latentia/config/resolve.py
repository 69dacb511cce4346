"""From a preset, then a TOML file, then flags, to one checked config."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from latentia.config.base import Config, Settings, leaves
from latentia.config.diffusion_runs import DIFFUSION_PRESETS, KL_PRESETS, DiffusionRun, KlRun
from latentia.config.encoder_presets import ENCODER_PRESETS
from latentia.config.latent_diffusion import KlConfig
from latentia.config.models import AnyModel
from latentia.config.networks import EncoderConfig, GeneratorConfig, ModelConfig
from latentia.config.presets import AUTOENCODER_PRESETS, GENERATOR_PRESETS
from latentia.config.schedule import Run, stretched
from latentia.config.training import AutoencoderRun, EncoderRun, GeneratorRun, RunConfig
from latentia.errors import LatentiaError
from latentia.limits import SETTINGS_BYTES, require_size

T = TypeVar("T")
C = TypeVar("C", bound=Config)
Kind = Literal["ae", "vae", "vqvae2", "kl", "diffusion", "stylegan2", "encoder"]
BUILT_ON_A_MODEL = ("encoder", "kl", "diffusion")
_E4E_SHAPE = {"input_size", "wide", "resnet", "stem_width", "widths", "depths"}
SIZES = tuple(8 << doublings for doublings in range(8))


def read_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """What the user asked for. A flag that is None was not given."""
    return merge(_read_toml(file) if file else {}, _given(flags))


def _read_toml(file: Path) -> Settings:
    try:
        require_size(file, SETTINGS_BYTES, "settings")
        text = file.read_text("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise LatentiaError(f"{file} could not be opened: {error.strerror}.") from error
    except UnicodeError as error:
        raise LatentiaError(f"{file} is not in UTF-8, as TOML must be. Save it so.") from error
    except (ValueError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip()[:100] if found else ""
        raise LatentiaError(f"{file} is not TOML: {error}. {_mend(line)}".strip()) from error


def _mend(line: str) -> str:
    """For a line that TOML refuses."""
    if re.search(r"=\s*[-+]?\d+,\d", line):
        return f"Write a decimal point, and no comma, in: {line}"
    if "\\" in line:
        return f"Write paths with forward slashes in: {line}"
    if line and not re.search(r"[=\[]", line):
        return f"Start a title or remark with #: {line}"
    return line and f"Give words plain double quotes, and true and false lower case, in: {line}"


def _given(flags: Mapping[str, Any]) -> Settings:
    nested = {k: _given(v) or None if isinstance(v, dict) else v for k, v in flags.items()}
    return {key: value for key, value in nested.items() if value is not None}


def checked(config: type[C], settings: Mapping[str, Any]) -> C:
    try:
        return config(**settings)
    except ValidationError as error:
        raise _refusal(error) from error


def _planned(config: type[Run], preset: Settings, asked: Settings) -> Run:
    """The preset, changed as asked, and with its schedule at the run's length."""
    if "given" in asked:
        raise LatentiaError("There is no setting given. Check its spelling.")
    run = checked(config, merge(preset, asked) | {"given": tuple(leaves(asked))})
    return stretched(run, preset.get("stage_steps") or preset["steps"])


def _read(kind: type, value: Any) -> Any:
    """A value that is needed before the rest are checked, read as they are: "16" is 16."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return value


def plan_run(kind: Kind, asked: Settings, base: AnyModel | None = None) -> RunConfig:
    """The settings of `latentia train KIND`. `base` is that of its --model."""
    if kind in ("kl", "diffusion"):
        if isinstance(base, KlConfig):
            return kl_run(asked, base) if kind == "kl" else diffusion_run(asked, base)
        if base or kind == "diffusion":
            raise LatentiaError(
                "--model must name a first stage: a run of `train kl`, or an AutoencoderKL."
            )
        return kl_run(asked, None)
    if kind == "encoder":
        if not isinstance(base, ModelConfig):
            raise LatentiaError("An encoder needs a StyleGAN2 generator. Name one with --model.")
        return encoder_run(asked, base)
    if kind == "stylegan2":
        if base and not isinstance(base, ModelConfig):
            raise LatentiaError("--model must name a StyleGAN2 generator to start from.")
        return generator_run(asked, base)
    return autoencoder_run(kind, asked)


def autoencoder_run(kind: str, asked: Settings) -> AutoencoderRun:
    asked = dict(asked)
    name = asked.pop("preset", "quick")
    preset = _preset(AUTOENCODER_PRESETS, name)
    size = _side(asked.pop("size", 256 if (kind, name) == ("vqvae2", "paper") else 64))
    run = _planned(AutoencoderRun, preset(kind, size), asked)
    if (run.autoencoder.kind, run.autoencoder.size) != (kind, size):
        raise LatentiaError("The kind and size do not belong under [autoencoder]. Take them out.")
    return run


def kl_run(asked: Settings, base: KlConfig | None) -> KlRun:
    """A new first stage, or the fine-tuning of `base`."""
    asked = dict(asked)
    usual_size, preset = _preset(KL_PRESETS, asked.pop("preset", "tune" if base else "quick"))
    size = _side(asked.pop("size", min(base.size, usual_size) if base else usual_size))
    settings = preset(size) | {"size": size, "fine_tune": bool(base)}
    if base:
        settings |= {"first_stage": base.first_stage.model_dump(), "card": base.card.model_dump()}
    run = _planned(KlRun, settings, asked)
    if run.fine_tune != bool(base) or (base and run.first_stage != base.first_stage):
        raise LatentiaError("Fine-tuning needs a --model, and keeps its [first_stage].")
    checked(KlConfig, {"first_stage": run.first_stage, "size": size, "prior": {}})
    return run


def diffusion_run(asked: Settings, base: KlConfig) -> DiffusionRun:
    asked = dict(asked)
    preset = _preset(DIFFUSION_PRESETS, asked.pop("preset", "quick"))
    size = _side(asked.pop("size", base.size))
    kept = {"size": size, "card": base.card.model_dump()}
    run = _planned(DiffusionRun, preset(-(-size // base.first_stage.stride)) | kept, asked)
    own = run.model_dump(include={"size", "denoiser", "sampling"})
    checked(KlConfig, {"first_stage": base.first_stage} | own)
    return run


def _side(size: object) -> int:
    size = _read(int, size)
    if not isinstance(size, int) or not 8 <= size <= 1024:
        raise LatentiaError(
            f"The size is {size}; give one side from 8 to 1024. Images are cropped to a square."
        )
    return size


def generator_run(asked: Settings, base: ModelConfig | None = None) -> GeneratorRun:
    asked = dict(asked)
    usual = "ada" if base and base.generator.mapping_layers else "quick"
    usual_size, preset = _preset(GENERATOR_PRESETS, asked.pop("preset", usual))
    wanted = _read(int, asked.pop("size", None))
    if wanted is not None and (not isinstance(wanted, int) or wanted not in SIZES):
        raise LatentiaError(f"The size is {wanted}; choose one of {', '.join(map(str, SIZES))}.")
    settings = preset(wanted or (base.size if base else usual_size))
    if base:
        own = base.generator
        added = settings["generator"]["widths"][len(own.widths) :]
        settings["generator"] = own.model_dump() | {"widths": (*own.widths, *added)}
        settings["card"] = base.card.model_dump()
    run = _planned(GeneratorRun, settings, asked)
    if base and own != run.generator.model_copy(
        update={"widths": run.generator.widths[: len(own.widths)]}
    ):
        raise LatentiaError("A run keeps its --model's [generator], and can only add widths.")
    _require_size(wanted, run.generator)
    return run


def encoder_run(asked: Settings, model: ModelConfig) -> EncoderRun:
    """The settings of an encoder for `model`'s generator, whose card and aspect it keeps."""
    asked, own = dict(asked), model.encoder
    tuned = own if _read(bool, asked.get("fine_tune")) else None
    usual = "quick"
    if tuned:
        small = tuned.stem_width < EncoderConfig().stem_width
        usual = f"quick-{tuned.kind}" if small else tuned.kind
    preset = _preset(ENCODER_PRESETS, asked.pop("preset", usual))(model.generator)
    _require_size(_read(int, asked.pop("size", None)), model.generator)
    kept = {"card": model.card.model_dump(), "encoder": {"wide": bool(own and own.wide)}}
    preset = merge(preset, kept)
    if tuned:
        # Nothing has to be eased in, and smaller steps keep what was learnt.
        rate = preset.get("learning_rate", 5e-4) / 5
        preset |= {"encoder": tuned.model_dump(), "learning_rate": rate}
        preset["corrections"] = model.corrections
        preset |= {"rows_start": 0, "rows_every": 0, "detail_ramp": 0}
        if "manipulation" in preset | asked:
            preset = merge(preset, {"manipulation": {"warm_up": 0}})
    # Whether to inherit, and the number of steps, follow from the other settings.
    draft = checked(EncoderRun, {"steps": 1} | merge(preset, asked))
    usually = own and draft.builds_on(own) and not draft.shapes_latents
    if own and (draft.inherit if "inherit" in asked else usually):
        preset = merge(preset, {"inherit": True, "encoder": own.model_dump(include=_E4E_SHAPE)})
    stages = 1 if tuned or "inherit" in preset else draft.encoder.stages
    run = _planned(EncoderRun, preset | {"steps": stages * draft.stage_steps}, asked)
    _require_start(run, own)
    checked(ModelConfig, {"generator": model.generator, "encoder": run.encoder})
    return run


def _require_start(run: EncoderRun, own: EncoderConfig | None) -> None:
    """The run must be able to start from the model's `own` encoder, if it means to."""
    if run.fine_tune and run.encoder != own:
        raise LatentiaError("Fine-tuning needs a model with an encoder, and keeps its [encoder].")
    if run.inherit and not (
        own
        and run.builds_on(own)
        and all(getattr(own, key) == getattr(run.encoder, key) for key in _E4E_SHAPE)
    ):
        raise LatentiaError(
            "Only HFGI and StyleRes can inherit an encoder, which must be an e4e, and they keep "
            "its sizes. Set inherit = false."
        )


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
    # A misspelt key is the cause, where the right one is missing too.
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        mend = "Check its spelling" if key.islower() else "Write it in lower case"
        return LatentiaError(f"There is no setting {key}. {mend}.")
    cause = first["msg"].removeprefix("Value error, ")
    return LatentiaError(
        f"{f'The setting {key} is' if key else 'The settings are'} refused: {cause}."
    )
