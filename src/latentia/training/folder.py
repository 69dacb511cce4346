"""A run's folder: its lock, checkpoint and the check that a resumed run is the same run."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from pydantic import ValidationError

from latentia.core.config import leaves
from latentia.core.errors import LatentiaError
from latentia.core.limits import require_modest_zip
from latentia.io.files import atomic_write, clear_partial_files
from latentia.training.config import FREE_ON_RESUME, RunConfig
from latentia.training.schedule import movable
from latentia.training.snapshots import Snapshots

FORMAT = 1
MODEL_FILE, SAMPLES, TENSORBOARD = "model.safetensors", "samples", "tensorboard"
_CHECKPOINT, _SNAPSHOTS = "checkpoint.pt", "snapshots"
_RESULTS = (MODEL_FILE, "curves.csv", "curves.png", SAMPLES, TENSORBOARD, _SNAPSHOTS)


def is_result(path: Path, run: Path) -> bool:
    """Whether a picture is one that the run in this folder has drawn."""
    drawn = path.name == "curves.png" or path.parent.name == SAMPLES
    return drawn and run.resolve() in path.resolve().parents[:2] and (run / _CHECKPOINT).exists()


def stored_run(path: Path, kind: type[RunConfig]) -> tuple[RunConfig, int, str] | None:
    """The settings, step and images' fingerprint of the run in this folder, if there is one."""
    if not (path / _CHECKPOINT).exists():
        return None
    state = _read(path / _CHECKPOINT, mmap=True)
    return _settings(state, kind, path), state["step"], state["inputs"]["images"]


def _read(checkpoint: Path, mmap: bool = False) -> dict[str, Any]:
    try:
        require_modest_zip(checkpoint)
        with zipfile.ZipFile(checkpoint) as archive:
            # torch reads flipped bits without a word.
            if archive.testzip():
                raise zipfile.BadZipFile
        state = torch.load(checkpoint, "cpu", weights_only=True, mmap=mmap)
        newer = state["format"] > FORMAT
    except Exception as error:  # A damaged pickle can raise anything.
        raise LatentiaError(f"{checkpoint} is damaged. Choose another --out.") from error
    if newer:
        raise LatentiaError(f"{checkpoint} is from a newer Latentia. Upgrade to resume.")
    return dict(state)


def _settings(state: Mapping[str, Any], kind: type[RunConfig], path: Path) -> RunConfig:
    try:
        return kind.stored(state["config"])
    except ValidationError as error:
        raise _refusal(path, "another kind of model") from error


def _refusal(path: Path, change: str) -> LatentiaError:
    return LatentiaError(f"{path} was trained with {change}. Repeat that, or choose another --out.")


class RunFolder:
    """Where a run lives.

    Args:
        inputs: Fingerprints of what the run learns from, by a name that a user understands.
    """

    def __init__(self, path: Path, config: RunConfig, inputs: Mapping[str, str]) -> None:
        self.path, self.config, self.inputs = path, config, dict(inputs)
        self.checkpoint = path / _CHECKPOINT
        self.model = path / MODEL_FILE
        self.snapshots = Snapshots(path / _SNAPSHOTS, (self.checkpoint, self.model))

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise LatentiaError(f"Another run is writing {self.path}. Wait for it.") from error
        except OSError as error:
            raise LatentiaError(f"{self.path} cannot hold a run: {error.strerror}.") from error
        try:
            for folder in (self.path, self.path / SAMPLES, self.path / TENSORBOARD):
                clear_partial_files(folder)
            yield
        finally:
            lock.release()

    def save(self, state: dict[str, Any]) -> None:
        config = self.config.model_dump(mode="json")
        header = {"format": FORMAT, "config": config, "inputs": self.inputs}
        with atomic_write(self.checkpoint) as file:
            try:
                torch.save(header | state, file)
            except RuntimeError as error:
                # Closing its zip after a failed write, torch hides the cause behind a second error.
                raise (error.__context__ or error) from None

    def load(self) -> dict[str, Any] | None:
        """The saved state if there is one, provided that it continues as this run."""
        if not self.checkpoint.exists():
            if name := next((name for name in _RESULTS if (self.path / name).exists()), None):
                raise LatentiaError(
                    f"{self.path} holds {name} but no checkpoint to resume. Choose another --out."
                )
            return None
        state = _read(self.checkpoint)
        if change := next(self._changes(state), None):
            raise _refusal(self.path, change)
        if state["step"] > self.config.steps:
            raise LatentiaError(
                f"{self.path} is at step {state['step']}, past --steps {self.config.steps}. "
                "Ask for more steps, or choose another --out."
            )
        return state

    def _changes(self, state: Mapping[str, Any]) -> Iterator[str]:
        saved, moved = _settings(state, type(self.config), self.path), movable(self.config)
        before, now = (leaves(config.model_dump(mode="json")) for config in (saved, self.config))
        for key in before | now:
            free = key in moved or key.partition(".")[0] in FREE_ON_RESUME
            if not free and now.get(key) != before.get(key):
                yield f"{key} = {before.get(key)}, not {now.get(key)}"
        for name, fingerprint in self.inputs.items():
            if state["inputs"].get(name) != fingerprint:
                yield f"different {name}"
