"""The one list of families, which each of them joins when its folder is imported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.core.config import ModelConfig, Settings
from latentia.core.errors import LatentiaError, UnknownFamily
from latentia.training.config import RunConfig

if TYPE_CHECKING:
    from latentia.core.codec import Decoder
    from latentia.training.recipe import Recipe

# The content of a published checkpoint.
File = Mapping[str, Any]


@dataclass(frozen=True)
class Importer:
    """How a family reads its published checkpoints.

    Attributes:
        recognises: Goes by what a file holds, never by its name.
        most_files: How many belong to one model.
        precedence: Of several families that recognise some files, the highest reads them.
    """

    recognises: Callable[[File], bool]
    read: Callable[[Sequence[File]], Decoder]
    most_files: int = 1
    precedence: int = 0


@dataclass(frozen=True)
class FolderFormat:
    """Another library's folders. Each layout lists the files of one, its weights last."""

    layouts: Sequence[Sequence[str]]
    read: Callable[[Path], Decoder]
    write: Callable[[Any, Path], None]


@dataclass(frozen=True)
class Family:
    """One kind of model.

    Attributes:
        model: Builds one with fresh weights from its `config`.
        plan: Gives a `run` from what the user asked for and the config of their `--model`.
        recipe: Gets that run, that model, and whether the images are grey.
        starts_from_model: Its runs can take a `--model`.
        encoder: For an encoder of StyleGAN2, which `train encoder` trains, its own config.
    """

    name: str
    config: type[ModelConfig]
    model: Callable[[Any], Decoder]
    run: type[RunConfig]
    plan: Callable[[Settings, Any], RunConfig]
    recipe: Callable[[Any, Any, bool], Recipe]
    starts_from_model: bool = False
    importer: Importer | None = None
    folder: FolderFormat | None = None
    encoder: Any = None

    @property
    def kind(self) -> str:
        """What `train` calls it."""
        return "encoder" if self.encoder else self.name


_FAMILIES: dict[str, Family] = {}


def register(family: Family) -> None:
    """Add a family, or replace the one of its name."""
    _FAMILIES[family.name] = family


@cache
def _import_folders() -> None:
    root = Path(__file__).parent
    for file in sorted(root.glob("*/**/__init__.py")):
        import_module(".".join((__package__, *file.parent.relative_to(root).parts)))


def families() -> list[Family]:
    _import_folders()
    return list(_FAMILIES.values())


def family(name: str) -> Family:
    if name not in _FAMILIES:
        _import_folders()
    if name not in _FAMILIES:
        raise UnknownFamily(
            f"There is no family of models called {name!r}. Check its spelling or, if it is your "
            "own, import the module that registers it."
        )
    return _FAMILIES[name]


def trained_as(kind: str) -> Family:
    """A family that `train KIND` trains."""
    kinds = {each.kind: each for each in families()}
    if kind not in kinds:
        raise LatentiaError(f"{kind!r} cannot be trained; choose one of {', '.join(kinds)}.")
    return kinds[kind]


def plan_run(kind: str, asked: Settings, base: ModelConfig | None = None) -> RunConfig:
    """The settings of `train KIND`. `base` is the config of the model that it starts from."""
    if base and not trained_as(kind).starts_from_model:
        raise LatentiaError(f"A run of {kind} starts from no model. Leave it out.")
    return trained_as(kind).plan(dict(asked), base)


def new_recipe(run: RunConfig, base: Decoder | None = None, grey: bool = False) -> Recipe:
    return family(run.family).recipe(run, base, grey)
