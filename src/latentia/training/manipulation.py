"""Manipulation inversion as one option of any recipe that trains an encoder."""

import copy

import torch
from torch import Tensor, nn

from latentia.core.codec import Code, Codec
from latentia.core.errors import LatentiaError
from latentia.losses.manipulation import Options, evaluating, manipulation_terms
from latentia.networks.layers import resize
from latentia.training.config import Manipulation
from latentia.training.recipe import Terms

_REMEMBERED = 256


class ManipulationTerms(nn.Module):
    """Gives the weighted terms for a batch of images, or no terms.

    To `manipulation_loss` it adds a warm-up, a memory of codes, and a frozen copy of the encoder.

    Args:
        usual_weight: The weight unless the settings give one.
    """

    recent: Tensor
    seen: Tensor

    def __init__(self, config: Manipulation, model: Codec, usual_weight: float) -> None:
        super().__init__()
        self.config, self.weight = config, config.weight or usual_weight
        if config.kind == "none":
            return
        names = list(model.directions) if config.directions is None else config.directions
        if unknown := [name for name in names if name not in model.directions]:
            raise LatentiaError(
                f"manipulation.directions names {unknown[0]!r}, which the model does not have. "
                f"It has {', '.join(model.directions) or 'none'}."
            )
        self.directions = torch.stack([model.directions[n] for n in names]) if names else None
        self.projector = copy.deepcopy(model).requires_grad_(False) if config.projector else None
        self.register_buffer("recent", torch.zeros(_REMEMBERED, *model.latent_shape))
        self.register_buffer("seen", torch.tensor(0))

    def forward(self, model: Codec, images: Tensor, step: int) -> Terms:
        config = self.config
        if config.kind == "none":
            return {}
        if self.projector and step <= config.warm_up:
            self.projector.load_state_dict(model.state_dict())
        # A recipe puts generated images first.
        images = images[-max(2, round(config.share * len(images))) :]
        with evaluating(model, self.projector):
            terms = self._terms(model, images)
        weight = self.weight * min(1, (step + 1) / max(config.warm_up, 1))
        return {f"edit_{k}": weight * getattr(config, k) * term for k, term in terms.items()}

    def _terms(self, model: Codec, images: Tensor) -> Terms:
        with torch.no_grad():
            start = (self.projector or model).encode(images)
        self.recent.copy_(torch.cat((start.latent.float(), self.recent))[:_REMEMBERED])
        self.seen += len(start)
        bare = int((torch.rand(len(start)) >= self.config.detail).sum()) if start.detail else 0

        def generator(code: Code | Tensor) -> Tensor:
            """An edited latent gets its image's detail, except in the first `bare` rows."""
            parts = [code]
            if isinstance(code, Tensor):
                parts = [code[:bare], Code(code, start.detail)[bare:]]
            made = torch.cat([model.decode(part) for part in parts if len(part)])
            return resize(made, images.shape[-1]).float()

        options = Options(**self.config.model_dump(include={*Options._fields}), clip=True)
        codes = self.recent[: int(self.seen)]
        return manipulation_terms(
            model.encode, generator, start.latent, codes, self.directions, options, images
        )
