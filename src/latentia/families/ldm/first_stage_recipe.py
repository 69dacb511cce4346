"""Latent diffusion's first stage: pixels, LPIPS and a patch discriminator."""

import copy
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Adam

from latentia.analysis.priors import fit_prior
from latentia.core.codec import Code, checksum
from latentia.families.ldm.config import KlConfig
from latentia.families.ldm.model import FirstStage
from latentia.families.ldm.runs import KlRun
from latentia.io.images.dataset import ImageSet
from latentia.losses import hinge_loss, kl_divergence
from latentia.networks.critics import PatchCritic
from latentia.networks.pretrained import PERCEPTUAL
from latentia.training.recipe import Phase, Recipe, Terms, encode_subset
from latentia.training.regulariser import RegulariserTerm

_BETAS = (0.5, 0.9)


def adaptive_weight(fit: Tensor, fooling: Tensor, last: Tensor) -> Tensor:
    """The weight at which `fooling` pulls on the `last` layer as hard as `fit` does."""
    first, second = (
        torch.autograd.grad(x, last, retain_graph=True)[0].norm() for x in (fit, fooling)
    )
    return (first / (second + 1e-4)).clamp(max=1e4)


class FirstStageRecipe(Recipe):
    """The decoder sees draws from the posterior, and a Gaussian loss sees its mean."""

    def __init__(self, run: KlRun, base: FirstStage | None, grey: bool = False) -> None:
        super().__init__()
        kept = base.config.model_dump(include={"scaling_factor", "imported"}) if base else {}
        model = FirstStage(
            KlConfig(first_stage=run.first_stage, size=run.size, card=run.card, **kept)
        )
        if base:
            model.vae.load_state_dict(base.vae.state_dict())
            self.fingerprints["first-stage weights"] = checksum(base.vae.state_dict())
        self.run, self.model = run, model
        piece = run.batch_size // run.accumulate
        self.regulariser = RegulariserTerm(run.regulariser, model.latent_shape, piece)
        self.perceptual = None
        if run.losses.perceptual:
            self.perceptual = PERCEPTUAL[run.perceptual](run.perceptual_file)
        widths = run.critic_widths
        self.critic = PatchCritic((3, *widths), halvings=max(len(widths) - 1, 1))
        self._posterior: Callable[[Tensor], tuple[Tensor, Tensor]] = model.posterior
        # What the autoencoder made of each piece of the batch, for the critic's turn.
        self._made: list[Tensor] = []
        # In a list, which keeps it out of the checkpoint.
        self._published = [model]

    def phases(self) -> list[Phase]:
        run = self.run
        own, critic = (
            Adam(network.parameters(), run.learning_rate, _BETAS, fused=True)
            for network in (self.model, self.critic)
        )
        phases = [Phase("autoencoder", own, self._loss, pieces=run.accumulate)]
        if run.losses.adversarial:
            start = run.adversarial_start
            phases += [
                Phase("critic", critic, self._critic_loss, start=start, pieces=run.accumulate)
            ]
        return phases

    def compile_parts(self) -> None:
        # The adaptive weight goes back through the decoder twice, which compiled code cannot.
        self._posterior = torch.compile(self.model.posterior, dynamic=False)

    def _loss(self, images: Tensor, step: int) -> Terms:
        run, weights, model = self.run, self.run.losses, self.model
        mean, log_variance = self._posterior(images)
        drawn = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        made = model.decode(Code(drawn)).float()
        terms = {"pixel": weights.pixel * F.l1_loss(made, images)}
        if self.perceptual:
            terms["perceptual"] = weights.perceptual * self.perceptual.distance(made, images).mean()
        if weights.adversarial and step >= run.adversarial_start:
            self._made.append(made.detach())
            fit, fooling = torch.stack([*terms.values()]).sum(), -self.critic(made).float().mean()
            balance = adaptive_weight(fit, fooling, model.vae.decoder.conv_out.weight)
            terms["adversarial"] = weights.adversarial * balance * fooling
        if weights.kl:
            terms["kl"] = weights.kl * kl_divergence(mean, log_variance) / images[0].numel()
        return terms | self.regulariser(mean)

    def _critic_loss(self, images: Tensor, step: int) -> Terms:
        return {"hinge": hinge_loss(self.critic(images), self.critic(self._made.pop(0))) / 2}

    def result(self) -> FirstStage:
        return self._published[0]

    def finalize(self, data: ImageSet, final: bool) -> list[str]:
        model = copy.deepcopy(self.model).requires_grad_(False).eval()
        run = self.run
        if final:
            piece = run.batch_size // run.accumulate
            latents = torch.cat(
                [x.cpu() for x in encode_subset(model, data, run.prior.images, piece)]
            )
            model = model.with_prior(fit_prior(latents, run.prior.kind, run.prior.components))
            if not run.fine_tune:
                scale = 1 / max(float(latents.std()), 1e-12)
                model.config = model.config.model_copy(update={"scaling_factor": scale})
        self._published = [model]
        return []

    def preview(self, images: Tensor) -> list[Tensor]:
        """The images and their reconstructions."""
        model = self.result()
        return [images, torch.cat([model.decode(model.encode(x)) for x in images.split(1)])]
