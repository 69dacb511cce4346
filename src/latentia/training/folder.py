"""A run's folder: its lock, checkpoint and the check that a resumed run is the same run."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from pydantic import ValidationError

from latentia.config.training import FREE_ON_RESUME, RunConfig
from latentia.errors import LatentiaError
from latentia.files import clear_partial_files, write_whole
from latentia.limits import require_modest_zip

FORMAT = 1
MODEL_FILE, SAMPLES = "model.safetensors", "samples"
_RESULTS = (MODEL_FILE, "curves.csv", "curves.png", SAMPLES)


def is_result(path: Path, run: Path) -> bool:
    """Whether a picture is one that the run in this folder has drawn."""
    drawn = path.name == "curves.png" or path.parent.name == SAMPLES
    return (
        drawn and run.resolve() in path.resolve().parents[:2] and (run / "checkpoint.pt").exists()
    )


class RunFolder:
    """Where a run lives.

    Args:
        inputs: Fingerprints of what the run learns from, by a name that a user understands.
    """

    def __init__(self, path: Path, config: RunConfig, inputs: Mapping[str, str]) -> None:
        self.path, self.config, self.inputs = path, config, dict(inputs)
        self.checkpoint = path / "checkpoint.pt"
        self.model = path / MODEL_FILE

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
            for folder in (self.path, self.path / SAMPLES):
                clear_partial_files(folder)
            yield
        finally:
            lock.release()

    def save(self, state: dict[str, Any]) -> None:
        config = self.config.model_dump(mode="json")
        with write_whole(self.checkpoint) as file:
            try:
                torch.save(
                    {"format": FORMAT, "config": config, "inputs": self.inputs, **state}, file
                )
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
        try:
            require_modest_zip(self.checkpoint)
            with zipfile.ZipFile(self.checkpoint) as archive:
                # torch reads flipped bits without a word.
                if archive.testzip():
                    raise zipfile.BadZipFile
            state = torch.load(self.checkpoint, "cpu", weights_only=True)
            newer = state["format"] > FORMAT
        except Exception as error:  # A damaged pickle can raise anything.
            raise LatentiaError(f"{self.checkpoint} is damaged. Choose another --out.") from error
        if newer:
            raise LatentiaError(f"{self.checkpoint} is from a newer Latentia. Upgrade to resume.")
        if change := next(self._changes(state), None):
            raise LatentiaError(
                f"{self.path} was trained with {change}. Repeat that, or choose another --out."
            )
        if state["step"] > self.config.steps:
            raise LatentiaError(
                f"{self.path} is at step {state['step']}, past --steps {self.config.steps}. "
                "Ask for more steps, or choose another --out."
            )
        return dict(state)

    def _changes(self, state: Mapping[str, Any]) -> Iterator[str]:
        try:
            # Settings that the saved run did not know yet take their defaults.
            saved = type(self.config)(**state["config"])
        except ValidationError:
            yield "another kind of model"
            return
        before, now = (_flat(config.model_dump(mode="json")) for config in (saved, self.config))
        for key in before | now:
            if key.partition(".")[0] not in FREE_ON_RESUME and now.get(key) != before.get(key):
                yield f"{key} = {before.get(key)}, not {now.get(key)}"
        for name, fingerprint in self.inputs.items():
            if state["inputs"].get(name) != fingerprint:
                yield f"different {name}"


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
