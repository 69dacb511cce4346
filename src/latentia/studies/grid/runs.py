"""A study's runs, each trained and scored once.

A run's folder is named by all that shapes its weights. So a changed study never resumes the wrong
run, and studies with one --out share the runs that they have in common.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from latentia.core.codec import Decoder
from latentia.core.config import Config, Settings
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.families.load import load, locate
from latentia.families.registry import new_recipe, plan_run
from latentia.io.files import value_digest
from latentia.io.images.sources import Source, find_images
from latentia.io.store.container import open_container, write_container
from latentia.metrics.config import Evaluation
from latentia.metrics.evaluate import Result, evaluate_model
from latentia.metrics.judges import Judges
from latentia.studies.grid.checks import check_study
from latentia.studies.grid.config import Study, Training, Variant
from latentia.training.config import FREE_ON_RESUME, RunConfig
from latentia.training.run import run_training

# Stored scores are made again when a figure changes its meaning.
_SCORES_VERSION = 2


@dataclass(frozen=True)
class Run:
    folder: Path
    config: RunConfig
    base: Decoder | None

    @property
    def finished(self) -> Path:
        return self.folder / "finished"


@dataclass(frozen=True)
class Trial:
    """One variant at one seed."""

    variant: str
    seed: int
    run: Run
    evaluation: Evaluation


class Runner:
    """Checks the data, the networks and every variant's settings before it trains any."""

    def __init__(self, study: Study, root: Path, out: Path, reporter: Reporter) -> None:
        self.study, self.root, self.out, self.reporter = study, root, out, reporter
        data = find_images(root / name for name in study.data)
        if study.held_out and study.held_out >= len(data):
            raise LatentiaError(f"held_out is {study.held_out}, of only {len(data)} images.")
        cut = len(data) - (study.held_out or 0)
        self.data = data[:cut][: study.data_count]
        self.test = data[cut:] or find_images(root / name for name in study.test)
        self._judges = lru_cache(maxsize=1)(Judges)
        self._load = lru_cache(maxsize=None)(load)
        self._networks = {
            settings: self._judges(settings).unavailable.keys()
            for settings in dict.fromkeys(variant.evaluate for variant in study.variants.values())
        }
        counts = len(self.data), len(self.test)
        check_study(study, lambda name: self._load(self._locate(name)), self._judges, counts)

    def _locate(self, model: str) -> Path:
        beside = self.root / model
        return locate(beside if beside.exists() else model)

    @cached_property
    def _checksums(self) -> tuple[str, str]:
        return _checksum(self.data), _checksum(self.test)

    def trials(self) -> list[Trial]:
        """Seed by seed, so that a study cut short has every variant equally often."""
        variants = self.study.variants.items()
        return [
            self._trial(name, each, seed) for seed in self.study.seeds for name, each in variants
        ]

    def _trial(self, name: str, variant: Variant, seed: int) -> Trial:
        trained_with = {"seed": seed} if self.study.seeds_vary == "training" else {}
        try:
            run = self._plan(variant.model_copy(update={"follows_seed": True}), trained_with)
        except LatentiaError as error:
            raise LatentiaError(f"In the variant {name!r}: {error}") from error
        return Trial(name, seed, run, variant.evaluate)

    def _plan(self, training: Training, seeding: Settings) -> Run:
        base, origin, model = None, "", training.start
        if isinstance(model, Training):
            first = self._plan(model, seeding)
            with self._lock(first, wait=True):
                self._train(first)
            base, origin = self._load(first.folder), first.folder.name
        elif model:
            path = self._locate(model)
            base, origin = self._load(path), _checksum([Source(path.name, path)])
        asked = training.run | (seeding if training.follows_seed else {})
        config = plan_run(training.train, asked, base.config if base else None)
        shaping = _essence(
            config, set(FREE_ON_RESUME - {"steps", "prior", "corrections", "sampling"})
        )
        key = value_digest([training.train, shaping, origin, self._checksums[0]])
        return Run(self.out / "runs" / f"{training.train}-seed{config.seed}-{key}", config, base)

    def results(self, trials: Sequence[Trial]) -> list[Result]:
        """Train and score what is missing. Runs that another process holds are left for last."""
        done: dict[int, Result] = {}
        for wait in (False, True):
            for index, trial in enumerate(trials):
                try:
                    if index not in done:
                        with self._lock(trial.run, wait):
                            done[index] = self._result(trial)
                except Timeout:
                    continue
        return [done[index] for index in range(len(trials))]

    def _lock(self, run: Run, wait: bool) -> FileLock:
        run.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(run.folder / ".study-lock", timeout=-1 if wait else 0)

    def _train(self, run: Run) -> None:
        if not run.finished.exists():
            run_training(self.data, run.folder, run.config, new_recipe, self.reporter, run.base)
            run.finished.touch()

    def _result(self, trial: Trial) -> Result:
        settings, label = trial.evaluation, f"{trial.variant}, seed {trial.seed}"
        asked = _essence(settings, {"device", "seed"})
        seed, networks = settings.seed + trial.seed, sorted(self._networks[settings])
        key = value_digest([_SCORES_VERSION, asked, seed, networks, self._checksums[1]])
        path = trial.run.folder / f"scores-{key}.safetensors"
        if not path.exists():
            self.reporter.note(
                f"{label}: {'scoring' if trial.run.finished.exists() else 'training'}"
            )
            self._train(trial.run)
            judges = self._judges(settings).seeded(seed)
            result = evaluate_model(
                load(trial.run.folder), self.test, judges, self.reporter, self.data
            )
            facts = {"scores": result.scores, "pictures": list(result.pictures)}
            write_container(path, "scores", facts, result.pictures)
        else:
            self.reporter.note(f"{label}: already finished")
        with open_container(path, "scores") as (header, tensors):
            return Result(dict(header["scores"]), {k: tensors[k] for k in header["pictures"]})


def _essence(config: Config, ignored: set[str]) -> object:
    """Without the defaults, so that a new option does not rename earlier runs."""
    return config.model_dump(mode="json", exclude=ignored, exclude_defaults=True)


def _checksum(sources: Sequence[Source]) -> str:
    total = hashlib.sha256()
    for source in sources:
        with source.open() as file:
            total.update(hashlib.sha256(file.read()).digest())
    return total.hexdigest()
