"""Earlier saves of a run, so that one that diverges still leaves a good model."""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from latentia.io.files import atomic_write, clear_partial_files, write_json

MOST = 3
_RECORD = "snapshot.json"


def thinned(errors: Mapping[int, float], now: int) -> set[int]:
    """At most `MOST` of these steps: that of the least error, and others spread up to `now`."""
    steps = sorted(errors)
    best = min(steps, key=errors.__getitem__)
    while len(steps) > MOST:
        ends = [0, *steps, now]
        gaps = {step: ends[at + 2] - ends[at] for at, step in enumerate(steps) if step != best}
        steps.remove(min(gaps, key=gaps.__getitem__))
    return set(steps)


class Snapshots:
    """A folder for each kept step, with copies of the run's `files` as they then were."""

    def __init__(self, path: Path, files: Iterable[Path]) -> None:
        self.path, self.files = path, list(files)

    def folder(self, step: int) -> Path:
        return self.path / f"{step:07}"

    def errors(self) -> dict[int, float]:
        """Each snapshot's error, by its step."""
        found = {}
        for record in self.path.glob(f"*/{_RECORD}"):
            # One that was renamed, changed or trained further is the user's.
            with suppress(ValueError, LookupError, TypeError):
                step, error = int(record.parent.name), json.loads(record.read_bytes())["error"]
                if record.parent == self.folder(step) and not self._trained_further(step):
                    found[step] = float(error)
        return found

    def _trained_further(self, step: int) -> bool:
        return (self.folder(step) / "curves.csv").exists()

    def offer(self, step: int, error: float, now: int) -> None:
        """Keep the save of `step` if it is worth it, before that of `now` replaces it."""
        known = self.errors()
        errors = known if self._trained_further(step) else known | {step: error}
        kept = thinned(errors, now) if errors else set()
        if step in kept - known.keys():
            clear_partial_files(folder := self.folder(step))
            for file in filter(Path.exists, self.files):
                with file.open("rb") as source, atomic_write(folder / file.name) as copy:
                    shutil.copyfileobj(source, copy)
            # Written last, it marks the snapshot as whole.
            write_json(folder / _RECORD, {"error": error})
        for folder in map(self.folder, known.keys() - kept):
            for name in (*(file.name for file in self.files), _RECORD):
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
