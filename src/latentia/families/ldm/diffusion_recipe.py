"""A diffusion prior on a frozen first stage, whose latents are encoded once."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import AdamW

from latentia.core import processes
from latentia.core.codec import Code, checksum
from latentia.core.errors import LatentiaError
from latentia.families.ldm.config import Sampling
from latentia.families.ldm.model import FirstStage
from latentia.families.ldm.networks import new_scheduler
from latentia.families.ldm.prior import DiffusionPrior
from latentia.families.ldm.runs import DiffusionRun
from latentia.io.files import atomic_write
from latentia.io.images.dataset import ImageSet
from latentia.training.recipe import Phase, Recipe, Terms, Track, update_average

_CACHE_PIXELS = 512**2
_PREVIEW_STEPS = 20


class DiffusionRecipe(Recipe):
    """Keeps a prior and its moving average, which is the result."""

    def __init__(self, run: DiffusionRun, first: FirstStage, grey: bool = False) -> None:
        super().__init__()
        self.fingerprints["first-stage weights"] = checksum(first.vae.state_dict())
        self.run = run
        # In a list, which keeps the frozen stage out of the checkpoint.
        self._first = [first.at_size(run.size)]
        self.prior = DiffusionPrior(run.denoiser, *self._first[0].latent_shape[:2])
        self.averaged = copy.deepcopy(self.prior).requires_grad_(False).eval()
        self._scheduler = new_scheduler(run.denoiser, "ddpm")
        self._predict: Callable[..., Any] = self.prior.unet.__call__
        self._latents: Any = None

    def prepare(self, data: ImageSet, folder: Path, track: Track) -> None:
        first = self._first[0].to(self.prior.scale.device)
        name = f"{checksum(first.vae.state_dict())}-{data.fingerprint[:16]}-{1 + self.run.flip}"
        path = folder / f"latents-{name}.npy"
        if any(processes.gathered(not path.exists())):
            _write_latents(path, first, data, self.run.flip, track)
        self._latents = np.load(path, mmap_mode="r")
        shift, spread = _statistics(self._latents, self.run.centre)
        if not 0 < spread < float("inf"):
            raise LatentiaError("The images' latents do not vary. Give images that differ.")
        for prior in (self.prior, self.averaged):
            prior.shift.copy_(shift)
            prior.scale.fill_(1 / spread)

    def inputs(self, data: ImageSet, indices: Sequence[int], mirrored: Tensor) -> Tensor:
        return torch.from_numpy(self._latents[list(indices), mirrored.long().numpy()])

    def prefetch(self, data: ImageSet, indices: Sequence[int]) -> None:
        """It needs no images."""

    def phases(self) -> list[Phase]:
        optimizer = AdamW(self.prior.parameters(), self.run.learning_rate, fused=True)
        return [Phase("diffusion", optimizer, self._loss, pieces=self.run.accumulate)]

    def compile_parts(self) -> None:
        self._predict = torch.compile(self.prior.unet.__call__, dynamic=False)

    def _loss(self, latent: Tensor, step: int) -> Terms:
        clean = self.prior.standardised(latent)
        noise = torch.randn_like(clean)
        times = torch.randint(self.run.denoiser.timesteps, (len(clean),), device=clean.device)
        return {self.run.loss: self._denoising(self._predict, clean, noise, times)}

    def _denoising(
        self, predict: Callable[..., Any], clean: Tensor, noise: Tensor, times: Tensor
    ) -> Tensor:
        prediction = predict(self._scheduler.add_noise(clean, noise, times), times).sample
        wanted = (
            noise
            if self.run.denoiser.predicts == "epsilon"
            else self._scheduler.get_velocity(clean, noise, times)
        )
        distance = F.l1_loss if self.run.loss == "l1" else F.mse_loss
        return distance(prediction.float(), wanted)

    def finish_step(self, step: int) -> None:
        half_life = self.run.average_images / self.run.batch_size
        update_average(self.averaged, self.prior, half_life, step)

    def result(self) -> FirstStage:
        run, first = self.run, self._first[0]
        own = {"denoiser": run.denoiser, "sampling": run.sampling, "card": run.card, "prior": None}
        model = first.sharing(own)
        model.diffusion, model.directions = self.averaged, first.directions
        model.ranges = first.ranges
        return model

    def preview(self, images: Tensor) -> list[Tensor]:
        steps = Sampling(steps=min(_PREVIEW_STEPS, self.run.denoiser.timesteps))
        latents = self.averaged.sample(16, torch.Generator().manual_seed(0), 1.0, steps)
        made = torch.cat([self._first[0].decode(Code(x)) for x in latents.split(1)])
        return list(made.split(8))

    @torch.no_grad()
    def error(self, preview: Sequence[Tensor], data: ImageSet) -> float:
        """The loss on fixed noise. The decoder makes a plausible picture of any latent."""
        latent = torch.from_numpy(np.array(self._latents[:16, 0]))
        clean = self.averaged.standardised(latent.to(self.averaged.scale.device))
        noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(0)).to(clean)
        times = torch.linspace(0, self.run.denoiser.timesteps - 1, len(clean)).to(clean).long()
        return float(self._denoising(self.averaged.unet, clean, noise, times))


@torch.no_grad()
def _write_latents(path: Path, first: FirstStage, data: ImageSet, flip: bool, track: Track) -> None:
    """(images, 1 or 2, ...): a mirrored image's latent is not the mirrored latent."""
    step = max(1, min(64, _CACHE_PIXELS // first.size**2))
    shape, starts = (len(data), 1 + flip, *first.latent_shape), range(0, len(data), step)

    def encode(start: int) -> Tensor:
        images = data.batch(range(start, min(start + step, len(data))))
        views = [first.encode(x).latent for x in (images, images.flip(3))[: 1 + flip]]
        return torch.stack(views, 1).cpu()

    # Machines need not share a disk, so each process writes the file.
    with atomic_write(path) as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for latents in processes.in_turns(track(starts, "Encoding", len(starts)), encode):
            file.write(latents.numpy().astype("<f4").tobytes())


def _statistics(latents: Any, centre: bool) -> tuple[Tensor, float]:
    """Each channel's mean if `centre`, else zeros; and the standard deviation that is left."""
    sums = np.zeros((2, latents.shape[2]))
    for views in latents:
        values = views.astype(np.float64)
        sums += [values.mean((0, 2, 3)), np.square(values).mean((0, 2, 3))]
    means, squares = sums / len(latents)
    variance = (squares - means**2).mean() if centre else squares.mean() - means.mean() ** 2
    return torch.from_numpy(means * centre)[:, None, None], float(max(variance, 0) ** 0.5)
