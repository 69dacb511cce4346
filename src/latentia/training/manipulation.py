"""Manipulation inversion as one option of any recipe that trains an encoder."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.core.codec import Code, Codec
from latentia.core.errors import LatentiaError
from latentia.losses import manipulation as method
from latentia.networks.layers import resize
from latentia.training.config import Manipulation
from latentia.training.recipe import Terms

_REMEMBERED = 256


class ManipulationTerms(nn.Module):
    """Gives the weighted terms for a batch of images, or no terms.

    It does for a `Codec`, whose codes may have detail, what `manipulation_loss` does for tensors.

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
        with method.evaluating(model, self.projector):
            terms = self._terms(model, images)
        weight = self.weight * min(1, (step + 1) / max(config.warm_up, 1))
        return {f"edit_{k}": weight * getattr(config, k) * term for k, term in terms.items()}

    def _remember(self, latent: Tensor) -> Tensor:
        """The latest codes, these among them."""
        self.recent.copy_(torch.cat((latent, self.recent))[:_REMEMBERED])
        self.seen += len(latent)
        return self.recent[: int(self.seen)]

    def _terms(self, model: Codec, images: Tensor) -> Terms:
        config, side = self.config, images.shape[-1]
        with torch.no_grad():
            start = (self.projector or model).encode(images)
            codes = self._remember(start.latent.float())
            bare = int((torch.rand(len(images)) >= config.detail).sum()) if start.detail else 0

            def generator(latent: Tensor) -> Tensor:
                parts = (Code(latent[:bare]), Code(latent, start.detail)[bare:])
                return resize(torch.cat([model.decode(x) for x in parts if len(x)]), side).float()

            def again(latent: Tensor) -> Tensor:
                return model.encode(generator(latent).clamp(-1, 1)).latent

            edits = method.choose_edits(
                again,
                start.latent.float(),
                codes,
                self.directions,
                config.strength,
                config.radius,
                config.search,
                config.search_steps,
            )
            edited = start.latent + edits
            shown = generator(edited).clamp(-1, 1)
        found = model.encode(shown)
        error, variance = found.latent - edited, method.code_variance(codes)
        terms = {"latent": method.latent_restriction(error, variance)}
        if config.semantic and self.directions is not None:
            terms["semantic"] = method.semantic_term(error, variance, self.directions)
        if config.jacobian and config.exact:
            terms["jacobian"] = method.exact_jacobian_term(generator, edited, error)
        elif config.jacobian:
            terms["jacobian"] = _gap(model, found, shown)
        return terms


def _gap(model: Codec, code: Code, images: Tensor) -> Tensor:
    """The squared error of what `code` decodes to. The decoder gets no gradient."""

    def error(latent: Tensor, *parts: Tensor) -> Tensor:
        made = model.decode(Code(latent, dict(zip(code.detail, parts, strict=True))))
        return F.mse_loss(resize(made, images.shape[-1]).float(), images)

    return method.only_through(error, code.latent, *code.detail.values())
