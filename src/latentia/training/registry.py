"""The one list of regularisers. Configs read it, so it imports none of them."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Loss = TypeVar("Loss", bound=Callable[[Any], Any])


class Registered(NamedTuple):
    """A regulariser, or its import path, with the arguments of `register_regulariser`."""

    loss: Callable[[Any], Any] | str
    weight: float = 0.01
    fewest_codes: int = 1


REGULARISERS = {
    "gaussian": Registered("latentia.losses:gaussian_loss", 1.0, fewest_codes=4),
    "greg": Registered("latentia.losses:greg"),
    "skewness": Registered("latentia.losses:skewness_loss"),
    "kurtosis": Registered("latentia.losses:kurtosis_loss"),
    "mmd": Registered("latentia.losses:mmd_loss", 0.03, fewest_codes=2),
    "sigreg": Registered("latentia.losses:sigreg", 0.001),
}
BUILT_IN = frozenset({"none", *REGULARISERS})


def register_regulariser(
    name: str, *, weight: float = 0.01, fewest_codes: int = 1
) -> Callable[[Loss], Loss]:
    """Decorate a function from latents, (B, ...), to a scalar, to train with `kind = name`.

    Its curve is called `regulariser/<name>`. Registering a name again replaces the function.

    Args:
        weight: Its weight unless the settings give one.
        fewest_codes: A run that would show it fewer at once is refused.
    """
    if not isinstance(name, str) or name in BUILT_IN:
        raise ValueError(f'give a new name, as in @register_regulariser("mine"), not {name!r}')

    def register(loss: Loss) -> Loss:
        REGULARISERS[name] = Registered(loss, weight, fewest_codes)
        return loss

    return register
