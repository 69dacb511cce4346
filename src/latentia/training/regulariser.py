"""A regulariser as one option of any recipe that has an encoder."""

from pkgutil import resolve_name

from torch import Tensor, nn

from latentia.core.errors import LatentiaError
from latentia.losses import GaussianLoss
from latentia.training.config import Regulariser
from latentia.training.recipe import Terms
from latentia.training.registry import BUILT_IN, REGULARISERS

_STEADY = "none", "greg", "gaussian"


class RegulariserTerm(nn.Module):
    """Gives the weighted term for a batch of latents, or no term."""

    def __init__(self, config: Regulariser, latent_shape: tuple[int, ...], batch_size: int) -> None:
        super().__init__()
        self.config, kind = config, config.kind
        if kind == "none":
            return
        loss, _, fewest = REGULARISERS[kind]
        memory = max(config.window - batch_size, 0) if kind == "gaussian" else 0
        if batch_size + memory < fewest:
            mend = (
                "Raise regulariser.window or"
                if kind == "gaussian"
                else "Lower accumulate, or raise"
            )
            raise LatentiaError(
                f"The {kind} regulariser needs {fewest} or more codes at once, and would see "
                f"{batch_size + memory}. {mend} the batch size."
            )
        loss = GaussianLoss(latent_shape, memory) if memory else loss
        self.loss = resolve_name(loss) if isinstance(loss, str) else loss

    @property
    def is_steady(self) -> bool:
        """It can be part of a CUDA graph."""
        return self.config.kind in _STEADY

    def forward(self, latent: Tensor) -> Terms:
        if (kind := self.config.kind) == "none":
            return {}
        # A user's name, such as "kl", must not replace a term of the recipe.
        name = kind if kind in BUILT_IN else f"regulariser/{kind}"
        return {name: self.config.weight * self.loss(latent)}
