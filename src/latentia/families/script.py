"""A model that a user's own Python file builds, named as FILE.py:FUNCTION."""

import os
import re
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError

_FORM = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)


def is_script(name: str | os.PathLike[str]) -> bool:
    """A file that has this very name is only a file, or a shell's `*` could choose code to run."""
    return bool(_FORM.fullmatch(os.fspath(name))) and not os.path.lexists(name)


def run_script(name: Path) -> Decoder:
    """Run the file as an import would, with its folder on the path, and call its function."""
    text, _, function = str(name).rpartition(":")
    if not (file := Path(text)).is_file():
        raise LatentiaError(f"{file} does not exist. Check the path.")
    # Under a name of its own, as the file may be called torch.py or be one of two model.py.
    module = ModuleType(f"_script_{file.stem}")
    module.__file__ = place = str(file.resolve())
    sys.modules[module.__name__] = module
    if (folder := str(Path(place).parent)) not in sys.path:
        sys.path.insert(0, folder)
    try:
        # What it prints would spoil --json.
        with redirect_stdout(sys.stderr):
            exec(compile(file.read_bytes(), place, "exec"), vars(module))
            if not callable(build := vars(module).get(function)) or isinstance(build, Decoder):
                raise LatentiaError(f"It has no function {function}. Name one that gives a model.")
            model = build()
    except (Exception, SystemExit) as error:
        lines = [x.lineno for x in traceback.extract_tb(error.__traceback__) if x.filename == place]
        where = f"{file}, line {lines[-1]}" if lines else file
        cause = error if isinstance(error, LatentiaError) else f"{type(error).__name__}: {error}"
        raise LatentiaError(f"{where}: {cause}") from error
    if not isinstance(model, Decoder):
        raise LatentiaError(
            f"{name} returned a {type(model).__name__}, which is not one of Latentia's models. "
            "Return `latentia.wrap(encode, decode, size=…)`."
        )
    return model.requires_grad_(False).eval().cpu()
