"""The settings that count steps, and how they follow a run's length.

A preset's schedule is stretched to the length that was asked for. What the user gave stays.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from latentia.core.config import Config, Settings, leaves
from latentia.core.errors import LatentiaError
from latentia.core.settings import checked, merge
from latentia.training.config import RunConfig

C = TypeVar("C", bound=Config)
Run = TypeVar("Run", bound=RunConfig)

# With the least that each may be.
_DECAY = {"decay.start": 0, "decay.end": 0, "decay.halve_every": 1}


def planned(config: type[Run], preset: Settings, asked: Settings, steps: int = 0) -> Run:
    """The preset, changed as asked, and with its schedule at the run's length.

    Args:
        steps: What the preset's schedule was written for, if not its own `steps`.
    """
    if "given" in asked:
        raise LatentiaError("There is no setting given. Check its spelling.")
    run = checked(config, merge(preset, asked) | {"given": tuple(leaves(asked))})
    least, usual = {**_DECAY, **run.milestones}, steps or preset["steps"]
    changes = {
        key: max(int(value * run.stretch(key, usual)), least.get(key, 0))
        for key, value in _schedule(run).items()
        if value and run.follows(key)
    }
    return _changed(run, changes)


def resumed(run: Run, saved: Run, step: int) -> Run:
    """`run` as it goes on from the checkpoint of `saved` at `step`.

    At another length, the decay and the milestones that lie ahead move, unless they were given.
    """
    before = _schedule(saved)
    following = [key for key in _schedule(run) if run.follows(key) and key in before]
    given = [key for key in following if not saved.follows(key)]
    fixed = saved.decay_is_fixed(step)
    kept = [key for key in following if (fixed if key in _DECAY else before[key] < step)]
    changes = {
        key: before[key] for key in (following if run.steps == saved.steps else kept + given)
    }
    changes |= run.kept_from(saved)
    return _changed(run, changes | ({"given": (*(run.given or ()), *given)} if given else {}))


def movable(run: RunConfig) -> set[str]:
    """The settings that another length may change."""
    return set(filter(run.follows, _schedule(run)))


def _schedule(run: RunConfig) -> dict[str, Any]:
    settings = leaves(run.model_dump())
    keys = [*_DECAY, "decay.warm_up", *run.milestones]
    if settings.get("manipulation.kind", "none") != "none":
        keys.append("manipulation.warm_up")
    return {key: settings[key] for key in keys if key in settings}


def _changed(config: C, changes: Mapping[str, Any]) -> C:
    for path, value in changes.items():
        key, _, rest = path.partition(".")
        part = _changed(getattr(config, key), {rest: value}) if rest else value
        config = config.model_copy(update={key: part})
    return config
