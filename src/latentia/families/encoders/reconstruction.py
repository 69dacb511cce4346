"""How like its image a reconstruction is: in pixels, to the eye and in identity."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor, nn

from latentia.families.encoders.runs import EncoderRun
from latentia.networks.arcface import ArcFace
from latentia.networks.extractors import Dino
from latentia.networks.layers import resize
from latentia.networks.pretrained import PERCEPTUAL
from latentia.training.recipe import Terms


class LossNetworks(nn.Module):
    """The frozen networks that the run's losses need."""

    def __init__(self, run: EncoderRun) -> None:
        super().__init__()
        self.run, weights = run, run.losses
        self.perceptual = None
        if weights.perceptual or weights.latent_perceptual or weights.patch:
            self.perceptual = PERCEPTUAL[run.perceptual](run.perceptual_file)
        self.identity: ArcFace | Dino | None = None
        if weights.identity and run.identity_network == "arcface":
            self.identity = ArcFace.read(run.arcface_file)
        elif weights.identity:
            self.identity = Dino(run.dino_folder, option="dino_folder in the --config file")

    def embed(self, images: Tensor) -> Tensor:
        if isinstance(self.identity, Dino):
            return F.normalize(self.identity.unrounded(images)[:, 0])
        assert self.identity is not None
        return self.identity(images)


class ReconstructionLoss:
    """A batch of images, with what the networks see in them.

    Args:
        cropped: Takes a model's bars off a square picture.
    """

    def __init__(
        self, networks: LossNetworks, images: Tensor, cropped: Callable[[Tensor], Tensor]
    ) -> None:
        self.networks, self.cropped, self.images = networks, cropped, cropped(images)
        self.maps = networks.perceptual(self._shrunk(self.images)) if networks.perceptual else []
        self.embedding = networks.embed(self.images) if networks.identity else None

    def terms(self, made: Tensor) -> Terms:
        """The weighted losses of square pictures of any size."""
        weights, made = self.networks.run.losses, self._fitted(made)
        terms = self._compare(made, weights.pixel, weights.perceptual)
        if self.embedding is not None:
            cosine = (self.networks.embed(made) * self.embedding).sum(1).mean()
            terms["identity"] = weights.identity * (1 - cosine)
        return terms

    def latent_terms(self, made: Tensor) -> Terms:
        """The same for pictures from the latent alone, which have weights of their own."""
        weights = self.networks.run.losses
        terms = self._compare(self._fitted(made), weights.latent_pixel, weights.latent_perceptual)
        return {f"latent_{name}": term for name, term in terms.items()}

    def _fitted(self, made: Tensor) -> Tensor:
        return self.cropped(resize(made, self.images.shape[-1]))

    def _shrunk(self, images: Tensor) -> Tensor:
        width = images.shape[-1]
        return resize(images, min(self.networks.run.perceptual_size or width, width))

    def _compare(self, made: Tensor, pixel: float, perceptual: float) -> Terms:
        terms, network = {"pixel": pixel * F.mse_loss(made, self.images)}, self.networks.perceptual
        if network and perceptual:
            focus = self.networks.run.focus
            distance = network.compare(network(self._shrunk(made)), self.maps, focus)
            terms["perceptual"] = perceptual * distance.mean()
        return terms
