"""A study: variants of one run, each trained and scored over seeds."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from latentia.core.config import Config, Settings, leaves
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.errors import LatentiaError
from latentia.core.settings import checked, merge, read_settings
from latentia.families.registry import trained_as
from latentia.metrics.config import EvaluationConfig

_MOST_RUNS = 10_000


class Training(Config):
    """One `latentia train` command, without its images."""

    # The kind of model, as `latentia train` names it.
    train: str
    # What --config would hold.
    run: Settings = {}
    # What --model would name, or the run to train first for that.
    model: "str | Training | None" = None
    # A model that is trained first: train it anew for each seed, rather than once.
    follows_seed: bool = False

    @property
    def start(self) -> "str | Training | None":
        """The model that the run builds on."""
        usual = DEFAULT_MODEL if self.train == "encoder" else None
        return (self.model or usual) if trained_as(self.train).starts_from_model else None


class Variant(Training):
    """One row of a study's table."""

    # How its models are scored.
    evaluate: EvaluationConfig = EvaluationConfig()
    # The variant that it is compared with, in place of the study's baseline.
    against: str | None = None


class Study(Config):
    """A study's file, with its settings, sweep and shared keys worked into each variant."""

    title: str = ""
    # The training images: paths from the study's folder, or from --data.
    data: Annotated[tuple[str, ...], Field(min_length=1)]
    # Train on only the first so many images.
    data_count: PositiveInt | None = None
    # The images to score on.
    test: tuple[str, ...] = ()
    # In place of `test`: score on the last so many of the data, which are then not trained on.
    held_out: PositiveInt | None = None
    seeds: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)] = (0, 1, 2)
    # With "sampling", each variant is trained once and only its samples are drawn anew.
    seeds_vary: Literal["training", "sampling"] = "training"
    variants: dict[str, Variant]
    # The variant that the others are compared with; by default the first.
    baseline: str
    # The table's columns, as paths into the scores. With none, the usual ones that were measured.
    report: tuple[str, ...] = ()

    @field_validator("data", "test", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    def baseline_of(self, name: str) -> str:
        return self.variants[name].against or self.baseline

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.test) == bool(self.held_out):
            raise ValueError("give either test or held_out")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is listed twice")
        if not {self.baseline, *map(self.baseline_of, self.variants)} <= self.variants.keys():
            raise ValueError(f"a baseline must be one of {', '.join(self.variants)}")
        if self.seeds_vary == "training" and any("seed" in v.run for v in self.variants.values()):
            raise ValueError("run.seed would hide the seeds; list it under seeds")
        return self


def read_study(file: Path, setting: str | None = None) -> tuple[str, Study]:
    """The study's name, and its settings with every variant written out in full."""
    written = _extended(file)
    settings = _table(written, "settings", file)
    setting = setting or next(iter(settings), None)
    if setting is not None:
        if setting not in settings:
            known = f"Choose one of {', '.join(settings)}." if settings else "Leave --setting out."
            raise LatentiaError(f"{file} has no setting {setting!r}. {known}")
        written = merge(written, _table(settings, setting, file))
    shared = {key: written.pop(key) for key in Variant.model_fields if key in written}
    named, sweep = _table(written, "variants", file), leaves(_table(written, "sweep", file))
    named = {name: _table(named, name, file) for name in list(named)}
    models = _table(written, "models", file)
    usual = {key: value for key, value in shared.items() if key in Training.model_fields}
    for name in list(models):
        own = _table(models, name, file)
        models[name] = own if "train" in own else merge(usual, own)
    variants = {
        name: _with_models(merge(shared, changes), models, file)
        for name, changes in _crossed(named, sweep, file).items()
    }
    study = checked(Study, {"baseline": next(iter(variants))} | written | {"variants": variants})
    return file.stem + (f"-{setting}" if setting else ""), study


def _with_models(training: Settings, models: Settings, file: Path, depth: int = 0) -> Settings:
    """`training`, with a name from [models] replaced by what it stands for."""
    name = training.get("model")
    if not isinstance(name, str) or name not in models:
        return training
    if depth == len(models):
        raise LatentiaError(f"models.{name} in {file} starts from itself. Give it another model.")
    return training | {"model": _with_models(models[name], models, file, depth + 1)}


def _extended(file: Path, below: tuple[Path, ...] = ()) -> Settings:
    if file.resolve() in below:
        raise LatentiaError(f"{file} extends itself. Take one `extends` out.")
    written = read_settings(file, {})
    if "extends" not in written:
        return written
    base = file.parent / str(written.pop("extends"))
    return merge(_extended(base, (*below, file.resolve())), written)


def _table(settings: Settings, key: str, file: Path) -> Settings:
    """Take a table out of `settings`."""
    table = settings.pop(key, {})
    if not isinstance(table, dict):
        raise LatentiaError(f"{key} in {file} must be a table. Write it as [{key}].")
    return table


def _crossed(named: dict[str, Settings], sweep: Settings, file: Path) -> dict[str, Settings]:
    """Each named variant at each point of the sweep."""
    count = max(len(named), 1)
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise LatentiaError(f"sweep.{key} in {file} must be a list of one or more values.")
        count *= len(values)
    if count > _MOST_RUNS:
        raise LatentiaError(f"{file} has {count} variants. Keep it to {_MOST_RUNS}.")
    lasts = [key.rpartition(".")[2] for key in sweep]
    labels = lasts if len(set(lasts)) == len(lasts) else list(sweep)
    crossed = {}
    for name, point in product(named or [""], product(*sweep.values())):
        changes = named.get(name, {})
        for key, value in zip(sweep, point, strict=True):
            for level in reversed(key.split(".")):
                value = {level: value}
            changes = merge(changes, value)
        words = [name, *(f"{label} {value}" for label, value in zip(labels, point, strict=True))]
        crossed[", ".join(filter(None, words)) or "base"] = changes
    return crossed
