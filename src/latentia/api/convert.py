"""Saving a published checkpoint in our format, or latent diffusion in diffusers'."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from latentia.api.models import check_target
from latentia.api.pipeline import Pipeline
from latentia.core.codec import Decoder
from latentia.families.load import Name, model_files
from latentia.families.registry import family
from latentia.io.files import require_writable


def convert(
    names: Name | Sequence[Name], out: Name, *, directions: Sequence[Name] = (), **card: Any
) -> Decoder:
    """Write the model that `names` hold to `out`, a model file or a folder for diffusers.

    Args:
        directions: Files of directions to put into it.
        card: What `Pipeline.set_card` takes, such as `licence` or `faces`.
    """
    out = Path(out)
    # The end of a name such as sd-v1.5 is no file type.
    if to_folder := out.is_dir() or not re.fullmatch(r"\.[a-zA-Z]\w*", out.suffix):
        require_writable(out / "config.json")
    else:
        # Finding the files may download them.
        check_target(out)
        check_target(out, model_files(names))
    pipe = Pipeline.load(names, directions=directions, device="cpu")
    pipe.set_card(**card)
    if to_folder and (folder := family(pipe.model.config.family).folder):
        folder.write(pipe.model, out)
    else:
        pipe.save(out)
    return pipe.model
