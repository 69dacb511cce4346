"""Guided training at a GPU's scale: DINO judges the whole picture, and other critics its detail.

Shapes are learnt from shrunk pictures, and detail from the sharpest of each batch alone. So small
or soft images add their variety to a set, and leave the samples sharp.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.families.stylegan2.config import GeneratorRun, Projected
from latentia.families.stylegan2.guided import GuidedRecipe
from latentia.networks.critics import PatchCritic
from latentia.networks.dino import WIDTH, DinoFeatures
from latentia.training.coverage import RunningFrechet
from latentia.training.critics import FeatureCritics
from latentia.training.jitter import Jitter, patches
from latentia.training.recipe import Phase, Terms

_REFRESH_EVERY = 200


def sharpest(images: Tensor, count: int) -> Tensor:
    """Those with the most contrast between neighbouring pixels, beside that two pixels apart."""
    grey = images.mean(1)
    fine, coarse = (x.diff(2, 1).diff(2, 2).abs().mean((1, 2)) for x in (grey, grey[:, ::2, ::2]))
    return images.index_select(0, (fine / (coarse + 1e-4)).topk(count).indices)


class ProjectedRecipe(GuidedRecipe):
    method: Projected

    def __init__(self, run: GeneratorRun, method: Projected) -> None:
        super().__init__(run, method, min(method.coarse_size, run.generator.size))
        self.dino, self.frechet = DinoFeatures(method.dino_file), RunningFrechet(WIDTH)
        self.dino_critics = FeatureCritics([PatchCritic((WIDTH, 192, 192), 0) for _ in range(4)])
        self.patch_critics = FeatureCritics()

    def phases(self) -> list[Phase]:
        settings = self.method.helper_learning_rate, self.method.critics_start
        return [
            *super().phases(),
            self.dino_critics.phase(*settings, "DINO critics"),
            self.patch_critics.phase(*settings, "patch critics"),
        ]

    def compile_parts(self) -> None:
        self.generator.synthesis.compile(dynamic=False)
        for block in self.dino.blocks:
            block.compile(dynamic=False)

    def start_step(self, step: int) -> None:
        super().start_step(step)
        since = step - self.method.critics_start
        if since > 0 and since % _REFRESH_EVERY == 20:
            self.frechet.refresh()

    def _shrunk(self, images: Tensor) -> Tensor:
        return F.interpolate(images, self.side, mode="bilinear", antialias=True)

    def _picture_terms(self, made: Tensor, images: Tensor, kept: int, judged: bool) -> Terms:
        method, small, real = self.method, self._shrunk(made), self._shrunk(images)
        terms = super()._picture_terms(small, real, kept, judged)
        # Nothing else holds the finest detail still before the critics join.
        if not judged:
            return terms | {"pixel": method.pixel_weight * F.mse_loss(made, images)}
        jitter = Jitter.draw(real)
        small, real = jitter(small), jitter(real)
        maps, real_maps = self.dino(small), self.dino(real)
        distance = self.dino.compare([x[:kept] for x in maps], [x[:kept] for x in real_maps])
        terms["dino"] = method.dino_weight * distance.mean()
        fooling = self.dino_critics.fooling(small, maps, real, real_maps)
        terms["dino_critics"] = method.critic_weight * fooling
        if kept < len(made):
            distance = self.frechet(maps[0][kept:].flatten(1), real_maps[0].flatten(1))
            terms["frechet"] = method.frechet_weight * distance
        # Two squares from each sharp image stand against one from every other made one.
        count = max(len(images) // 4, 1)
        (real,) = patches(method.patch_size, sharpest(images, count).repeat(2, 1, 1, 1))
        (made,) = patches(method.patch_size, torch.cat((made[:count], made[-count:])))
        made, real = Jitter.draw(made)(made), Jitter.draw(real)(real)
        fooling = self.patch_critics.fooling(made, self.features(made), real, self.features(real))
        return terms | {"patch_critics": method.patch_weight * fooling}
