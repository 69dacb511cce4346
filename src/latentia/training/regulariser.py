"""The Gaussian losses as one option of any recipe that has an encoder."""

from collections.abc import Callable

from torch import Tensor, nn

from latentia import losses
from latentia.core.errors import LatentiaError
from latentia.losses.gaussian import FEWEST
from latentia.training.config import Regulariser
from latentia.training.recipe import Terms

_STATELESS: dict[str, Callable[[Tensor], Tensor]] = {
    "gaussian": losses.gaussian_loss,
    "greg": losses.greg,
    "skewness": losses.skewness_loss,
    "kurtosis": losses.kurtosis_loss,
    "mmd": losses.mmd_loss,
    "sigreg": losses.sigreg,
}


class LatentTerm(nn.Module):
    """Gives the weighted term for a batch of latents, or no term."""

    def __init__(self, config: Regulariser, latent_shape: tuple[int, ...], batch_size: int) -> None:
        super().__init__()
        self.config = config
        self.loss = _STATELESS.get(config.kind)
        if config.kind == "gaussian" and max(batch_size, config.window) < FEWEST:
            raise LatentiaError(
                f"The gaussian regulariser needs {FEWEST} or more codes, and would see "
                f"{max(batch_size, config.window)}. Raise regulariser.window or the batch size."
            )
        if config.kind == "mmd" and batch_size < 2:
            raise LatentiaError(
                "The mmd regulariser needs 2 or more codes at once. Lower accumulate."
            )
        if config.kind == "gaussian" and batch_size < config.window:
            self.loss = losses.GaussianLoss(latent_shape, config.window - batch_size)

    def forward(self, latent: Tensor) -> Terms:
        if self.loss is None:
            return {}
        return {self.config.kind: self.config.weight * self.loss(latent)}
