"""VQ-VAE-2, with a prior for each level."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.core.codec import Code
from latentia.families.autoencoder.model import Autoencoder
from latentia.families.vqvae2.config import QuantisedConfig
from latentia.families.vqvae2.networks import Codebook, down, perplexity, unquantised, up
from latentia.families.vqvae2.token_prior import TokenPrior

LEVELS = ("top", "bottom")


class VqVae2(Autoencoder):
    """The latent is both levels before quantisation, so it can be moved by any amount.

    It is (B, 5 × code_size, side / 8, side / 8): the top level, then the bottom one with each
    2-by-2 patch folded into channels. Decoding quantises.
    """

    unrefinable = (
        "VQ-VAE-2 rounds its latent to a codebook, so small steps on a code change nothing."
    )

    def __init__(self, config: QuantisedConfig) -> None:
        super().__init__(config, 8)
        shape = config.autoencoder
        self.shape, width, size = shape, shape.width, shape.code_size
        self.fine = down(shape, (self.channels, width // 2, width))
        self.coarse = nn.Sequential(down(shape, (width, width // 2)), unquantised(width, size))
        self.explained = up(shape, size, (size,))
        self.remainder = unquantised(width + size, size)
        self.books = nn.ModuleList(Codebook(shape.codes, size) for _ in LEVELS)
        self.spread = nn.ConvTranspose2d(size, size, 4, 2, 1)
        self.decoder = up(shape, 2 * size, (width // 2, self.channels))
        sizes = shape.prior_width, shape.prior_blocks
        self.priors = nn.ModuleList(
            TokenPrior(shape.codes, size, level * size, self.side << level, *sizes)
            for level in range(len(LEVELS))
        )

    def book(self, level: int) -> Codebook:
        book = self.books[level]
        assert isinstance(book, Codebook)
        return book

    def _prior(self, level: int) -> tuple[TokenPrior, tuple[Tensor, Tensor]]:
        prior, book = self.priors[level], self.book(level)
        assert isinstance(prior, TokenPrior)
        return prior, (book.vectors, book.shares)

    @property
    def latent_shape(self) -> tuple[int, ...]:
        return 5 * self.shape.code_size, self.side, self.side

    def levels(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        size = self.shape.code_size
        return latent[:, :size], F.pixel_shuffle(latent[:, size:], 2)

    @staticmethod
    def _joined(top: Tensor, bottom: Tensor) -> Tensor:
        return torch.cat((top, F.pixel_unshuffle(bottom, 2)), 1)

    def encode(self, images: Tensor) -> Code:
        fine = self.fine(self.inward(images))
        top = self.coarse(fine)
        explained = self.explained(self.book(0)(top)[0])
        return Code(self._joined(top, self.remainder(torch.cat((fine, explained), 1))))

    def render(self, top: Tensor, bottom: Tensor) -> Tensor:
        """Images from the quantised levels."""
        return self.outward(self.decoder(torch.cat((self.spread(top), bottom), 1)))

    def synthesize(self, code: Code) -> Tensor:
        top, bottom = self.levels(code.latent)
        return self.render(self.book(0)(top)[0], self.book(1)(bottom)[0])

    def indices(self, latent: Tensor) -> list[Tensor]:
        """Each level's codes, (B, h, w)."""
        return [self.book(level).indices(x) for level, x in enumerate(self.levels(latent))]

    def _given(self, top: Tensor) -> Tensor:
        """What the bottom level's prior is told of the top level's codes."""
        book = self.book(0)
        centred = book.lookup(top) - book.vectors.mean(0)[:, None, None]
        return F.interpolate(centred / book.vectors.std(0).mean().clamp_min(1e-6), scale_factor=2.0)

    def prior_losses(self, top: Tensor, bottom: Tensor) -> dict[str, Tensor]:
        nothing = self.book(0).vectors.new_zeros(len(top), 0, self.side, self.side)
        (first, first_book), (second, second_book) = self._prior(0), self._prior(1)
        return {
            "top": first.loss(first_book, top, nothing),
            "bottom": second.loss(second_book, bottom, self._given(top)),
        }

    def sample_prior(self, count: int, rng: torch.Generator, truncation: float) -> Tensor:
        """`truncation` is the temperature at which codes are drawn."""
        nothing = self.book(0).vectors.new_zeros(count, 0, self.side, self.side)
        (first, first_book), (second, second_book) = self._prior(0), self._prior(1)
        top = first.sample(first_book, nothing, rng, truncation)
        bottom = second.sample(second_book, self._given(top), rng, truncation)
        return self._joined(self.book(0).lookup(top), self.book(1).lookup(bottom))

    def skip_samples(self, count: int, rng: torch.Generator) -> None:
        for level in range(len(LEVELS)):
            self._prior(level)[0].chances(count, rng)

    def decoding_state(self) -> dict[str, Tensor]:
        parts = ("books.", "spread.", "decoder.")
        return {k: v for k, v in self.state_dict().items() if k.startswith(parts)}

    def usage(self) -> dict[str, float]:
        """Each level's perplexity over the last steps of training."""
        return {name: perplexity(self.book(level).shares) for level, name in enumerate(LEVELS)}

    def facts(self) -> dict[str, Any]:
        used = ", ".join(f"{name} {count:.0f}" for name, count in self.usage().items())
        return {
            "generator": f"VQ-VAE-2 decoder, {self.size} px",
            "encoder": self.shape.kind,
            "grey": self.config.grey,
            "prior": "masked codes",
            "code_usage": f"perplexity {used}, of {self.shape.codes} codes",
        }
