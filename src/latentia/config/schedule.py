"""The settings that count steps, and how they follow a run's length.

A preset's schedule is stretched to the length that was asked for. What the user gave stays.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from latentia.config.base import Config, leaves
from latentia.config.training import EncoderRun, RunConfig

C = TypeVar("C", bound=Config)
Run = TypeVar("Run", bound=RunConfig)

_DECAY = ("decay.start", "decay.end", "decay.halve_every")
# Once a run has passed one of these, it cannot be moved.
_MILESTONES = (
    "decay.warm_up",
    "method.critics_start",
    "adversarial_start",
    "prior_start",
    "stage_steps",
    "rows_start",
    "rows_every",
    "detail_ramp",
    "manipulation.warm_up",
)
_POSITIVE = ("decay.halve_every", "prior_start", "stage_steps")


def stretched(run: Run, usual_steps: int) -> Run:
    """`run`, whose preset was written for `usual_steps` (an encoder's, for so many to a stage)."""
    stage, stages = run.steps, 1
    if isinstance(run, EncoderRun):
        stages = run.encoder.stages
        if run.follows("stage_steps"):
            stage = max(run.steps // run.stages, 1)
        elif run.stages > 1:
            stage = min(run.stage_steps, run.steps)
    changes = {}
    for key, value in _schedule(run).items():
        if value and run.follows(key):
            # It alone counts through all stages.
            length, usual = (run.steps, stages) if key == "adversarial_start" else (stage, 1)
            changes[key] = max(value * length // (usual * usual_steps), int(key in _POSITIVE))
    return _changed(run, changes)


def resumed(run: Run, saved: RunConfig, step: int) -> Run:
    """`run` as it goes on from the checkpoint of `saved` at `step`.

    At another length, the decay and the milestones that lie ahead move, unless they were given.
    """
    before = _schedule(saved)
    following = [key for key in _schedule(run) if run.follows(key) and key in before]
    given = [key for key in following if not saved.follows(key)]
    kept = [key for key in following if key in _MILESTONES and before[key] < step]
    if isinstance(saved, EncoderRun) and saved.stages > 1 and saved.stage_steps < step:
        # The stages keep their length, and the last stretches its own decay.
        kept += [key for key in following if key in _DECAY]
    changes = {
        key: before[key] for key in (following if run.steps == saved.steps else kept + given)
    }
    if isinstance(run, EncoderRun) and isinstance(saved, EncoderRun):
        changes["identity"] = run.identity or saved.identity
    return _changed(run, changes | ({"given": (*(run.given or ()), *given)} if given else {}))


def movable(run: RunConfig) -> set[str]:
    """The settings that another length may change."""
    return set(filter(run.follows, _schedule(run)))


def _schedule(run: RunConfig) -> dict[str, Any]:
    settings = leaves(run.model_dump())
    if settings.get("manipulation.kind") == "none":
        del settings["manipulation.warm_up"]
    return {key: settings[key] for key in (*_DECAY, *_MILESTONES) if key in settings}


def _changed(config: C, changes: Mapping[str, Any]) -> C:
    for path, value in changes.items():
        key, _, rest = path.partition(".")
        part = _changed(getattr(config, key), {rest: value}) if rest else value
        config = config.model_copy(update={key: part})
    return config
