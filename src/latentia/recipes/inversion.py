"""An encoder for a frozen generator."""

from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from pytorch_optimizer import Ranger
from torch import Tensor, nn
from torch.optim import Optimizer

from latentia.config.networks import ModelConfig
from latentia.config.training import EncoderRun
from latentia.core import Code
from latentia.losses import offset_loss
from latentia.losses.manipulation import evaluating
from latentia.models.inverter import Inverter
from latentia.models.stylegan2 import StyleGAN2
from latentia.networks.arcface import ArcFace
from latentia.networks.encoders import E4eEncoder
from latentia.networks.layers import resize
from latentia.networks.pretrained import PERCEPTUAL
from latentia.recipes.latent_critic import LatentJudge
from latentia.recipes.manipulation import ManipulationTerms
from latentia.recipes.regulariser import LatentTerm
from latentia.training.recipe import Phase, Recipe, Terms


def ranger(parameters: Iterable[nn.Parameter], learning_rate: float) -> Optimizer:
    """Ranger as the published encoders use it: its first steps follow the momentum alone."""
    return Ranger(list(parameters), learning_rate, degenerated_to_sgd=True)


class InversionRecipe(Recipe):
    def __init__(self, run: EncoderRun, base: Inverter | StyleGAN2) -> None:
        super().__init__()
        generator = base.generator if isinstance(base, Inverter) else base
        self.run = run
        config = ModelConfig(
            generator=generator.shape,
            encoder=run.encoder,
            corrections=run.corrections,
            card=run.card,
        )
        self.model = Inverter(config)
        # The saved model makes them; training is on the first pass alone.
        self.model.corrections = 0
        self.model.generator.load_state_dict(generator.state_dict())
        self.model.generator.requires_grad_(False)
        self.model.start.copy_(generator.average)
        self.model.directions.update(base.directions)
        if run.fine_tune:
            self.model.load_state_dict(base.state_dict())
            if self.model.subspace:
                self.model.subspace.expand.requires_grad_(False)
        self.regulariser = LatentTerm(run.regulariser, self.model.latent_shape, run.batch_size)
        # An encoder that is new, or has no detail, would give up reconstruction for heavy terms.
        weight = (1 if run.fine_tune else 0.1) * (1 if self.model.detail_shapes else 0.03)
        self.manipulation = ManipulationTerms(run.manipulation, self.model, weight)
        self.variance = (
            generator.sample(1000, torch.Generator().manual_seed(0)).var(0).mean().item()
        )
        self.perceptual = None
        if run.losses.perceptual or run.losses.latent_perceptual:
            self.perceptual = PERCEPTUAL[run.perceptual](run.perceptual_file)
        self.identity = ArcFace.read(run.arcface_file) if run.losses.identity else None
        self.judge = LatentJudge(generator.shape.latent_size) if run.losses.critic else None
        self._reconstruct: Callable[..., tuple[Tensor, Terms]] = self._reconstruction

    def phases(self) -> list[Phase]:
        trained = (p for p in self.model.parameters() if p.requires_grad)
        encoder = Phase("encoder", ranger(trained, self.run.learning_rate), self._loss)
        return [encoder, *(self.judge.phases() if self.judge else [])]

    def speed_up(self) -> None:
        self._reconstruct = torch.compile(self._reconstruction, dynamic=False)

    def result(self) -> Inverter:
        return self.model

    def preview(self, images: Tensor) -> list[Tensor]:
        """The images, their reconstructions, and those from the latent alone."""
        with evaluating(self.model):
            code = self.model.encode(images)
        rows = [images, self.model.decode(code), self.model.decode(Code(code.latent))]
        return [resize(row, images.shape[-1]) for row in rows[: 3 if code.detail else 2]]

    def active_rows(self, step: int) -> int:
        run, rows = self.run, self.model.latent_shape[0]
        if step < run.rows_start:
            return 1
        return min(rows, 2 + (step - run.rows_start) // run.rows_every) if run.rows_every else rows

    def _prior(self, count: int) -> Tensor:
        return self.model.sample(count, torch.default_generator)

    def _loss(self, images: Tensor, step: int) -> Terms:
        model, weights = self.model, self.run.losses
        rows = model.latent_shape[0]
        if isinstance(model.encoder, E4eEncoder):
            rows = model.encoder.active_rows = self.active_rows(step)
        generated = int(self.run.generated * len(images))
        if generated:
            truth = self._prior(generated)
            made = resize(model.decode(Code(truth)).clamp(-1, 1), images.shape[-1])
            images = torch.cat((made, images[generated:]))
        share = images.new_tensor(min(1, (step + 1) / max(self.run.detail_ramp, 1)))
        latent, terms = self._reconstruct(
            images.contiguous(memory_format=torch.channels_last), share
        )
        if weights.offset:
            terms["offset"] = weights.offset * offset_loss(latent)
        if weights.code and generated:
            terms["code"] = weights.code * F.mse_loss(latent[:generated], truth) / self.variance
        if self.judge:
            real = self._prior(len(images))[:, 0]
            terms["critic"] = weights.critic * self.judge(latent[:, :rows], real)
        return terms | self.regulariser(latent) | self.manipulation(model, images, step)

    def _reconstruction(self, images: Tensor, share: Tensor) -> tuple[Tensor, Terms]:
        """The latents, and the losses on what they decode to with a `share` of the detail."""
        model, weights = self.model, self.run.losses
        maps = self.perceptual(images) if self.perceptual else []

        def compare(made: Tensor, prefix: str, pixel: float, perceptual: float) -> Terms:
            made = resize(made, images.shape[-1])
            terms = {f"{prefix}pixel": pixel * F.mse_loss(made, images)}
            if self.perceptual and perceptual:
                distance = self.perceptual.compare(
                    self.perceptual(made), maps, self.run.focus
                ).mean()
                terms[f"{prefix}perceptual"] = perceptual * distance
            if self.identity and not prefix:
                cosine = self.identity.similarity(made, images).mean()
                terms["identity"] = weights.identity * (1 - cosine)
            return terms

        latent, feature = model.read(images)
        synthesis, subspace = model.generator.synthesis, model.subspace
        if subspace is None or feature is None:
            return latent, compare(synthesis(latent), "", weights.pixel, weights.perceptual)
        draft = model.draft(latent)
        added = share * subspace.expand(feature - subspace.squeeze(draft.features))
        terms = compare(synthesis.finish(draft, added), "", weights.pixel, weights.perceptual)
        if weights.latent_pixel or weights.latent_perceptual:
            plain = synthesis.finish(draft)
            terms |= compare(plain, "latent_", weights.latent_pixel, weights.latent_perceptual)
        if weights.feature:
            gap = subspace.expand(feature - subspace.squeeze(draft.features.detach()))
            terms["feature"] = weights.feature * gap.float().square().mean()
        return latent, terms
