"""A study's runs, each trained and scored once.

A run's folder is named by all that shapes its weights. So a changed study never resumes the wrong
run, and studies with one --out share the runs that they have in common.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout

from latentia.core.codec import Decoder
from latentia.core.config import Config, Settings
from latentia.core.devices import pick_device
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.families.load import load, locate
from latentia.families.registry import new_recipe, plan_run
from latentia.io.files import value_digest
from latentia.io.images.sources import Source, find_images
from latentia.io.store.container import open_container, write_container
from latentia.metrics.evaluate import evaluate_model
from latentia.metrics.expected import checked_figures
from latentia.metrics.extractors import FeatureExtractors
from latentia.metrics.results import Evaluation
from latentia.studies.grid.config import Study, Training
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
        self._extractors = lru_cache(maxsize=1)(FeatureExtractors)
        self._load = lru_cache(maxsize=None)(load)
        # For each variant, the metrics that it asks for and those of them that lack a network.
        self._metrics: dict[str, tuple[set[str], list[str]]] = {}
        self._check()

    def _check(self) -> None:
        expected: set[str] = set()
        for name, variant in self.study.variants.items():
            with _naming(name):
                extractors = self._extractors(variant.evaluate)
                model = self._untrained(variant)
                expected |= checked_figures(model, extractors, len(self.data), len(self.test))
            self._metrics[name] = set(extractors.asked), sorted(extractors.missing)
        for path in self.study.report:
            if path not in expected:
                close = ", ".join(get_close_matches(path, sorted(expected), cutoff=0))
                raise LatentiaError(
                    f"report names {path}, which is not among the scores; the nearest are {close}. "
                    "Mend it, or ask for that score under [evaluate]."
                )

    def _untrained(self, training: Training) -> Decoder:
        """Set up a run, with an untrained model standing in for any that is trained first."""
        base, start = None, training.start
        if isinstance(start, Training):
            base = self._untrained(start)
        elif start:
            base = self._load(self._locate(start))
        run = plan_run(training.train, training.run, base.config if base else None)
        run.require_effective()
        pick_device(run.device)
        recipe = new_recipe(run, base, False)
        if run.compile:
            # Nothing is compiled before it is called, but a recipe may refuse.
            recipe.compile_parts()
        return recipe.result()

    def _locate(self, model: str) -> Path:
        beside = self.root / model
        return locate(beside if beside.exists() else model)

    @cached_property
    def _checksums(self) -> tuple[str, str]:
        return _checksum(self.data), _checksum(self.test)

    def trials(self) -> list[Trial]:
        """Seed by seed, so that a study cut short has every variant equally often."""
        trials = []
        for seed, (name, variant) in product(self.study.seeds, self.study.variants.items()):
            seeding = {"seed": seed} if self.study.seeds_vary == "training" else {}
            with _naming(name):
                run = self._plan(variant.model_copy(update={"follows_seed": True}), seeding)
            trials.append(Trial(name, seed, run))
        return trials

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
        ignored = FREE_ON_RESUME - {"steps", "prior", "corrections", "sampling"}
        shaping = _non_defaults(config, set(ignored))
        key = value_digest([training.train, shaping, origin, self._checksums[0]])
        return Run(self.out / "runs" / f"{training.train}-seed{config.seed}-{key}", config, base)

    def results(self, trials: Sequence[Trial]) -> list[Evaluation]:
        """Train and score what is missing. Runs that another process holds are left for last."""
        done: dict[int, Evaluation] = {}
        for wait in (False, True):
            for index, trial in enumerate(trials):
                if index not in done:
                    with suppress(Timeout), self._lock(trial.run, wait):
                        done[index] = self._result(trial)
        return [done[index] for index in range(len(trials))]

    def _lock(self, run: Run, wait: bool) -> FileLock:
        run.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(run.folder / ".study-lock", timeout=-1 if wait else 0)

    def _train(self, run: Run) -> None:
        if not run.finished.exists():
            run_training(self.data, run.folder, run.config, new_recipe, self.reporter, run.base)
            run.finished.touch()

    def _result(self, trial: Trial) -> Evaluation:
        settings, run = self.study.variants[trial.variant].evaluate, trial.run
        label, seed = f"{trial.variant}, seed {trial.seed}", settings.seed + trial.seed
        metrics, unavailable = self._metrics[trial.variant]
        asked = _non_defaults(settings, {"device", "seed"})
        key = value_digest([_SCORES_VERSION, asked, seed, unavailable, self._checksums[1]])
        if (path := run.folder / f"scores-{key}.safetensors").exists():
            with open_container(path, "scores") as (header, tensors):
                pictures = {name: tensors[name] for name in header["pictures"]}
                result = Evaluation.from_dict(header["scores"] | {"pictures": pictures})
            # A metric that was registered since has to be scored.
            if metrics <= {*result.methods, *result.missing}:
                self.reporter.note(f"{label}: already finished")
                return result
        self.reporter.note(f"{label}: {'scoring' if run.finished.exists() else 'training'}")
        self._train(run)
        extractors = self._extractors(settings)
        model = load(run.folder).to(extractors.device)
        result = evaluate_model(model, self.test, extractors, self.reporter, self.data, seed=seed)
        facts = {"scores": result.as_dict(), "pictures": list(result.pictures)}
        write_container(path, "scores", facts, result.pictures)
        return result


@contextmanager
def _naming(variant: str) -> Iterator[None]:
    try:
        yield
    except LatentiaError as error:
        raise LatentiaError(f"In the variant {variant!r}: {error}") from error


def _non_defaults(config: Config, ignored: set[str]) -> object:
    """Without the defaults, so that a new option does not rename earlier runs."""
    return config.model_dump(mode="json", exclude=ignored, exclude_defaults=True)


def _checksum(sources: Sequence[Source]) -> str:
    total = hashlib.sha256()
    for source in sources:
        with source.open() as file:
            total.update(hashlib.sha256(file.read()).digest())
    return total.hexdigest()
