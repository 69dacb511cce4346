"""The networks behind the scores, and an account of those that could not be had."""

import copy
from collections.abc import Callable
from typing import Self, TypeVar

import torch
from torch import Tensor, nn

from latentia.core.devices import pick_device
from latentia.core.errors import LatentiaError, Unavailable
from latentia.metrics import pixels
from latentia.metrics.config import Evaluation
from latentia.metrics.distances import NEIGHBOURS
from latentia.metrics.features import KEPT
from latentia.networks.arcface import ArcFace
from latentia.networks.extractors import Dino, Extractor, Inception
from latentia.networks.pretrained import Lpips

Network = TypeVar("Network", bound=nn.Module)
Pair = Callable[[Tensor, Tensor], Tensor]
# The set-against-set scores of each extractor.
SET_METRICS = {
    "dino": ("frechet", "kernel", "precision", "recall"),
    "inception": ("fid", "inception_score"),
}
_SMALLEST = {"ssim": pixels.WINDOW, "ms_ssim": pixels.WINDOW, "lpips": 16}


class Judges:
    """Loads all that `settings` need, so that nothing can fail for want of a network later.

    Attributes:
        unavailable: For each score whose network is absent, how to supply it.
    """

    def __init__(self, settings: Evaluation) -> None:
        self.settings, self.device = settings, pick_device(settings.device)
        self.unavailable: dict[str, str] = {}
        self._pairs: dict[str, Pair] = {
            name: getattr(pixels, name) for name in settings.wants("mse", "psnr", "ssim", "ms_ssim")
        }
        paired = settings.mask or set(settings.parts) - {"generation", "latent"}
        if paired and (
            lpips := self._load(lambda: Lpips(settings.lpips_file, "--lpips-file"), "lpips")
        ):
            self._pairs["lpips"] = lpips.distance
        if paired and (face := self._load(lambda: ArcFace.read(settings.arcface_file), "identity")):
            self._pairs["identity"] = face.similarity
        builders: dict[str, Callable[[], Extractor]] = {
            "dino": lambda: Dino(settings.dino_folder, settings.dino_size, settings.dino_precision),
            "inception": lambda: Inception(settings.inception_file),
        }
        loaded = {name: self._load(build, *SET_METRICS[name]) for name, build in builders.items()}
        self.extractors = {name: network for name, network in loaded.items() if network}

    def _load(self, build: Callable[[], Network], *metrics: str) -> Network | None:
        if not (wanted := self.settings.wants(*metrics)):
            return None
        try:
            return build().to(self.device)
        except Unavailable as error:
            if self.settings.metrics:
                raise
            self.unavailable |= dict.fromkeys(wanted, str(error))
            return None

    def seeded(self, seed: int) -> Self:
        """The same networks, for samples from another seed."""
        judges = copy.copy(self)
        judges.settings = self.settings.model_copy(update={"seed": seed})
        return judges

    def missing(self, side: int) -> dict[str, str]:
        """Why each absent score is absent, for pictures of this side."""
        small = {
            name: f"{name} needs pictures of {_SMALLEST[name]} px or more, and these have {side}."
            for name in self._pairs
            if side < _SMALLEST.get(name, 0)
        }
        if small and self.settings.metrics:
            raise LatentiaError(f"{next(iter(small.values()))} Leave it out of the metrics.")
        return self.unavailable | small

    def pair(self, made: Tensor, real: Tensor, *only: str) -> dict[str, Tensor]:
        """Each score of each pair, (B,), or `only` some scores."""
        missing = self.missing(min(real.shape[-2:]))
        made, real = made.to(self.device), real.to(self.device)
        with torch.no_grad():
            return {
                name: score(made, real).cpu()
                for name, score in self._pairs.items()
                if name not in missing and (name in only or not only)
            }

    def methods(self, side: int) -> dict[str, str]:
        """How each score that can be had is made."""
        window = "11 px Gaussian window (sigma 1.5) inside the picture, mean over R, G and B"
        known = {
            "mse": "per image, on pixels clipped to [-1, 1]",
            "psnr": "per image, in dB, for a range of 2; at most 100",
            "ssim": window,
            "ms_ssim": f"{pixels.scales(side)} of 5 scales; {window}",
            "lpips": "LPIPS 0.1 on VGG-16, pixels in [-1, 1], not resized",
            "identity": "cosine of ArcFace IR-SE50 on the central crop of a 256 px copy",
        }
        methods = {name: known[name] for name in self._pairs if name not in self.missing(side)}
        kept = f"; at most {KEPT} pictures a side"
        near = f"; {NEIGHBOURS} neighbours{kept}"
        details = {"kernel": f"; cubic kernel, unbiased{kept}", "precision": near, "recall": near}
        for key, extractor in self.extractors.items():
            for name in self.settings.wants(*SET_METRICS[key]):
                methods[name] = extractor.describe(side) + details.get(name, "")
        return methods
