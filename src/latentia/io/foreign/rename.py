"""From foreign tensor names to ours."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError

from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.io.store.container import MISFITS

State = dict[str, Tensor]
# A pattern for the start of a name, and what replaces it. None drops the tensor.
Rule = tuple[str, str | Callable[[re.Match[str]], str] | None]


class LayoutError(Exception):
    """A checkpoint is not what its importer needs. The caller adds the file's name."""


def rename(state: Mapping[str, Tensor], rules: Sequence[Rule]) -> State:
    """Apply the first rule that matches each name. A tensor that none matches is an error."""
    renamed = {}
    for name, tensor in state.items():
        rule = next((rule for rule in rules if re.match(rule[0], name)), None)
        if rule is None:
            raise LayoutError(f"the tensor {name} is not part of any layout that Latentia knows")
        if rule[1] is not None:
            if not tensor.isfinite().all():
                raise LayoutError(f"the tensor {name} has NaN or infinite values; use another copy")
            renamed[re.sub(rule[0], rule[1], name, count=1)] = tensor
    return renamed


def count(state: Mapping[str, Tensor], pattern: str) -> int:
    return sum(re.fullmatch(pattern, name) is not None for name in state)


@contextmanager
def naming_files(paths: Sequence[Path]) -> Iterator[None]:
    """Turn what a wrong layout raises into a message that names the files."""
    names = " and ".join(map(str, paths))
    try:
        yield
    except LayoutError as error:
        raise LatentiaError(f"{names}: {error}.") from error
    except (UnpicklingError, *MISFITS) as error:
        raise LatentiaError(
            f"{names}: tensors are missing or have the wrong shape; fetch the original again."
        ) from error
