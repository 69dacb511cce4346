"""Two of a user's callables as a model."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from latentia.core.codec import Code, Codec, require_images
from latentia.core.errors import LatentiaError
from latentia.families.wrapped.borrowed import Borrowed, ParametersRead
from latentia.families.wrapped.config import WrappedConfig
from latentia.networks.layers import resize

_LUMA = (0.299, 0.587, 0.114)
_BLACK_AND_WHITE = {"-1..1": (-1, 1), "0..1": (0, 1), "0..255": (0, 255)}
# Rounding differs between machines by about 1e-6, so one of 8 such marks moves once in 10,000.
_MARKS, _MARK_STEP = 8, 1 / 16


class Wrapped(Codec):
    """The user's modules are not its children, so `to`, `eval` and `train` do not reach them.

    Values go to them on their device and in their precision, and come back as float32.
    """

    config: WrappedConfig
    takes_prior = True

    def __init__(
        self,
        config: WrappedConfig,
        encode: Callable[[Tensor], Any],
        decode: Callable[[Tensor], Any],
        device: str | None,
    ) -> None:
        super().__init__(config)
        self.encoder, self.decoder = Borrowed(encode, device), Borrowed(decode, device)
        self.aspect = config.height / config.width
        self.luma = nn.Buffer(torch.tensor(_LUMA)[:, None, None], persistent=False)
        # The probe finds these two.
        self.shape: tuple[int, ...] = ()
        self.output_size = config.width

    @property
    def input_size(self) -> int:
        return self.config.width

    @property
    def size(self) -> int:
        return self.output_size

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def device(self) -> torch.device:
        return self.luma.device

    def inward(self, images: Tensor) -> Tensor:
        """Images as the user's encoder takes them."""
        require_images(images)
        images = resize(images.to(self.luma), self.input_size, self.aspect)
        if self.config.grey:
            images = (images * self.luma).sum(1, keepdim=True)
        black, white = _BLACK_AND_WHITE[self.config.pixels]
        return (images * (white - black) / 2 + (white + black) / 2).contiguous()

    def encode(self, images: Tensor) -> Code:
        return Code(as_tensor(self.encoder(self.inward(images))).to(self.luma))

    def synthesize(self, code: Code) -> Tensor:
        made = as_tensor(self.decoder(code.latent.contiguous())).to(self.luma)
        black, white = _BLACK_AND_WHITE[self.config.pixels]
        return ((made - (white + black) / 2) * 2 / (white - black)).expand(-1, 3, -1, -1).clone()

    @property
    def can_sample(self) -> bool:
        return self.fitted_prior is not None

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        raise LatentiaError(
            "The wrapped model has no prior to draw codes from. Give `latentia.wrap` one as "
            "`prior=`, or run `latentia fit-prior` and add its file as a second --model."
        )

    def decoding_state(self) -> dict[str, Tensor]:
        """The parameters that `decode` reads, exactly, and a few coarse marks of one picture.

        The marks stand for the rest: the function's own code, its buffers and plain tensors.
        """
        rng, cudnn = torch.Generator().manual_seed(0), torch.backends.cudnn
        code = Code(torch.rand(1, *self.shape, generator=rng) * 4 - 2)
        rounds, cudnn.allow_tf32 = cudnn.allow_tf32, False
        try:
            with ParametersRead() as read:
                made = self.synthesize(code).cpu().nan_to_num().clamp(-1, 1).flatten()
        finally:
            cudnn.allow_tf32 = rounds
        state = {f"{n:06}": x for n, x in enumerate(read.found.values())}
        # Half precision rounds too coarsely for the marks to be the same on another machine.
        if all(x.itemsize >= 4 for x in state.values()):
            signs = torch.randint(2, (_MARKS, len(made)), generator=rng) * 2.0 - 1
            state["marks"] = (signs @ made / len(made) ** 0.5 / _MARK_STEP).round().long()
        return state

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        """The user's, so that `info` counts them."""
        return iter(dict.fromkeys([*self.encoder.parameters(), *self.decoder.parameters()]))

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """It acts as frozen already, and the user may still be training its parameters."""
        return self

    def facts(self) -> dict[str, Any]:
        prior = self.fitted_prior.shape if self.fitted_prior else None
        parts = f" of {prior.components}" if prior and prior.components > 1 else ""
        return {
            "generator": f"wrapped decoder, {self.size} px",
            "encoder": "wrapped",
            "grey": self.config.grey,
            "pixels": self.config.pixels,
            "prior": prior.kind + parts if prior else None,
        }


def as_tensor(result: Any) -> Any:
    """A distribution stands for its mean, as a VAE's posterior does here."""
    if isinstance(result, Distribution):
        return result.mean
    return torch.tensor(result) if isinstance(result, np.ndarray) else result
