"""An encoder for a frozen generator, stage by stage."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.analysis.directions import one_deviation
from latentia.core import processes
from latentia.core.codec import Code, Decoder, checksum
from latentia.core.errors import LatentiaError
from latentia.families.encoders.adversarial import ImageAdversarialLoss, LatentAdversarialLoss
from latentia.families.encoders.model import Inverter
from latentia.families.encoders.networks import RowEncoder
from latentia.families.encoders.optimizers import OPTIMIZERS
from latentia.families.encoders.patches import PatchLosses
from latentia.families.encoders.reconstruction import LossNetworks, ReconstructionLoss
from latentia.families.encoders.runs import EncoderRun
from latentia.families.encoders.stages import Batch, Output, Stage
from latentia.families.encoders.start import starting_model
from latentia.families.stylegan2.config import DiscriminatorConfig, GeneratorConfig
from latentia.families.stylegan2.discriminator import Discriminator
from latentia.families.stylegan2.importer import import_discriminator
from latentia.families.stylegan2.model import generator_of
from latentia.io.images.dataset import ImageSet
from latentia.losses import offset_loss
from latentia.losses.manipulation import evaluating
from latentia.networks.layers import resize
from latentia.training.manipulation import ManipulationTerms
from latentia.training.recipe import Phase, Recipe, Terms, encode_subset
from latentia.training.regulariser import RegulariserTerm

# Images that measure the directions, while the run goes on and at its end.
_INTERIM_IMAGES, _FINAL_IMAGES = 200, 5_000
Model = TypeVar("Model", bound=Inverter)


def _discriminator(run: EncoderRun, generator: GeneratorConfig) -> Discriminator:
    """Where the adversarial loss starts from."""
    if not run.discriminator_file:
        return Discriminator(DiscriminatorConfig(widths=generator.widths))
    network = import_discriminator(Path(run.discriminator_file))
    if network.config.classes or len(network.config.widths) != len(generator.widths):
        raise LatentiaError(
            f"{run.discriminator_file} does not judge {generator.size} px pictures without labels. "
            "Name the generator's own pickle, or leave discriminator_file out."
        )
    return network


class InversionRecipe(Recipe, Generic[Model]):
    """Each stage is a phase with an optimiser of its own. A family with several overrides them.

    The names of the modules here are keys of stored checkpoints.
    """

    # For a new encoder and a fine-tuned one, which would give up reconstruction for heavier terms.
    manipulation_weights = 0.003, 0.2

    def __init__(self, run: EncoderRun, base: Decoder, grey: bool = False) -> None:
        super().__init__()
        self.run, self.model = run, cast(Model, starting_model(run, base))
        model, generator = self.model, self.model.generator
        self._directions = dict(model.directions)
        self.fingerprints["generator weights"] = generator_of(base).fingerprint()
        if run.fine_tune or run.inherit:
            self.fingerprints["encoder weights"] = checksum(base.state_dict())
        self.stages = self.all_stages()[run.keeps_latents :]
        if run.fine_tune and self.stages[1:]:
            trained = [part for stage in self.stages for part in stage.trained]
            self.stages = [Stage(trained, self._whole_model)]
        if run.added_widths:
            levels = generator.synthesis.last_levels(len(run.added_widths)).requires_grad_()
            self.stages = [replace(x, trained=[*x.trained, levels]) for x in self.stages]
        self.regulariser = RegulariserTerm(run.regulariser, model.latent_shape, run.batch_size)
        weight = self.manipulation_weights[run.fine_tune]
        self.manipulation = ManipulationTerms(run.manipulation, model, weight)
        self.variance = (
            generator.sample(1000, torch.Generator().manual_seed(0)).var(0).mean().item()
        )
        self.likeness = LossNetworks(run)
        judged = run.losses.critic and not run.keeps_e4e
        self.judge = LatentAdversarialLoss(generator.shape.latent_size) if judged else None
        self.image_judge = None
        if run.losses.adversarial:
            self.image_judge = ImageAdversarialLoss(run, _discriminator(run, generator.shape))
        self.patches = PatchLosses(run) if run.losses.patch else None
        # The codes of the step's generated images.
        shape = int(run.generated * (run.batch_size // processes.count())), *model.latent_shape
        self._truth = nn.Buffer(torch.zeros(shape), persistent=False)
        self._forward: Callable[[Stage, Tensor, Tensor], Output] = self._eager_forward

    def all_stages(self) -> list[Stage]:
        """What learns one after another."""
        return [Stage([self.model.encoder], self._whole_model)]

    @property
    def loss_side(self) -> int:
        """The side at which pictures are compared."""
        return min(self.model.size, self.model.shape.input_size)

    def _whole_model(self, batch: Batch) -> Output:
        model = self.model
        code = model.encode_square(batch.images)
        made = model.generator.decode(code)
        terms = batch.loss.terms(made)
        if code.detail:
            # Without the terms of the latent alone, the detail could take over its work.
            made = model.synthesize_square(code)
            terms = batch.loss.terms(made) | {f"latent_{k}": term for k, term in terms.items()}
        return Output(code.latent, made, terms)

    def phases(self) -> list[Phase]:
        phases, optimizer = [], OPTIMIZERS[self.run.optimizer]
        for index, stage in enumerate(self.stages):
            start = index * self.run.stage_steps
            # The preset's decay is one stage long, and the last stage may have another length.
            stretches = index and stage is self.stages[-1] and self.run.follows("decay.end")
            phases.append(
                Phase(
                    f"stage {index + 1}" if index else "encoder",
                    optimizer(stage.trained, self.run.learning_rate, self.run.equalised_pace),
                    partial(self._loss, index),
                    start=start,
                    stop=None if stage is self.stages[-1] else start + self.run.stage_steps,
                    origin=start,
                    pace=self.run.stage_steps / max(self.run.steps - start, 1) if stretches else 1,
                )
            )
        if self.judge:
            stop = None if self.stages[-1].latent else self.run.stage_steps
            phases += self.judge.phases(stop=stop)
        if self.image_judge:
            phases += self.image_judge.phases(self.run.adversarial_start)
        return phases + (self.patches.phases() if self.patches else [])

    def compile_parts(self) -> None:
        self._forward = torch.compile(self._eager_forward, dynamic=False)

    def result(self) -> Inverter:
        return self.model

    def finalize(self, data: ImageSet, final: bool) -> list[str]:
        """Make each direction one standard deviation of the new encoder's codes long."""
        model = self.model
        # As it is when it is loaded. The next step sets these again.
        model.stages = model.shape.stages
        if isinstance(model.base_encoder, RowEncoder) and model.shape.progressive:
            model.base_encoder.active_rows = model.latent_shape[0]
        if self.run.keeps_latents or not self._directions or len(data) < 2:
            return []
        with evaluating(model):
            found = encode_subset(
                model, data, _FINAL_IMAGES if final else _INTERIM_IMAGES, self.run.batch_size
            )
            latents = torch.cat([latent.cpu() for latent in found])
        for name, direction in self._directions.items():
            rescaled = one_deviation(direction, latents)
            # Codes that do not vary would erase the direction.
            model.directions[name] = rescaled if 0 < rescaled.norm() < torch.inf else direction
        return []

    def notes(self, data: ImageSet, step: int) -> list[str]:
        run, notes = self.run, []
        if not step and run.steps <= (last := (len(self.stages) - 1) * run.stage_steps):
            notes.append(
                f"The encoder's last stage starts at step {last}, so it stays untrained. "
                "Ask for more steps, or set a lower stage_steps."
            )
        if not step and run.losses.identity and not run.identity and run.identity_network == "dino":
            notes.append(
                "The model is not marked as one of faces, so the identity loss compares DINOv2's "
                "embeddings. For ArcFace's, name arcface_file."
            )
        return notes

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

    def _enter(self, index: int, step: int) -> int:
        """Set the model up for a stage, and return how many rows take part."""
        stage, model = self.stages[index], self.model
        for each in self.modules():
            if isinstance(each, Inverter):
                each.stages = each.shape.stages - (len(self.stages) - 1 - index)
        model.eval()
        for part in stage.trained:
            # A frozen part's running statistics must stay as they are, too.
            part.train(any(p.requires_grad for p in part.parameters()))
        rows = model.latent_shape[0]
        if isinstance(model.base_encoder, RowEncoder) and model.shape.progressive:
            learns = stage.latent and not self.run.keeps_e4e
            rows = model.base_encoder.active_rows = self.active_rows(step) if learns else rows
        return rows

    def _prior(self, count: int) -> Tensor:
        return self.model.sample(count, torch.default_generator)

    def start_step(self, step: int) -> None:
        if len(self._truth):
            self._truth.copy_(self._prior(len(self._truth)))

    def _loss(self, index: int, images: Tensor, step: int) -> Terms:
        stage, model, weights = self.stages[index], self.model, self.run.losses
        rows = self._enter(index, step)
        truth, generated = self._truth, len(self._truth) if stage.latent else 0
        if generated:
            made = resize(model.decode(Code(truth)).clamp(-1, 1), images.shape[-1])
            images = torch.cat((made, images[generated:]))
        share = images.new_full((), min(1, (step + 1) / max(self.run.detail_ramp, 1)))
        squares = model.squared(images).contiguous(memory_format=torch.channels_last)
        latent, made, terms, guide = self._forward(stage, squares, share)
        if self.patches:
            photos = slice(generated, len(squares))
            network = self.likeness.perceptual
            terms |= self.patches(network, model.generator, made[photos], squares[photos], step)
        if self.image_judge and step >= self.run.adversarial_start:
            terms["adversarial"] = weights.adversarial * self.image_judge(made, squares[generated:])
        if not stage.latent:
            return terms
        held = latent if guide is None else guide
        if weights.offset and not self.run.keeps_e4e:
            terms["offset"] = weights.offset * offset_loss(held)
        if weights.code and generated:
            terms["code"] = weights.code * F.mse_loss(latent[:generated], truth) / self.variance
        if self.judge:
            real = self._prior(len(images))[:, 0]
            terms["critic"] = weights.critic * self.judge(held[:, :rows], real)
        return terms | self.regulariser(latent) | self.manipulation(model, images, step)

    def _eager_forward(self, stage: Stage, images: Tensor, share: Tensor) -> Output:
        loss = ReconstructionLoss(self.likeness, resize(images, self.loss_side), self.model.cropped)
        return stage.forward(Batch(images, loss, share))
