"""Everything that is said of one set of codes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from latentia.analysis.diagnosis.cleaning import check_values, pca_above_rounding, unique_rows
from latentia.analysis.diagnosis.mardia import mardia_tests, worst_fault
from latentia.analysis.diagnosis.prior_comparison import PRIORS, PriorFit, compare_priors
from latentia.analysis.diagnosis.projections import mean_greg, theorem_bound
from latentia.analysis.diagnosis.report import DiagnosisReport, Gaussianity
from latentia.core.defaults import PriorKind
from latentia.core.errors import LatentiaError

FEWEST, _MOST_FITTED, _LEVEL = 20, 10_000, 0.05


class Diagnosis:
    """Tests latents, (N, ...), at once, and fits priors only when its `report` is read.

    Args:
        name: Where they came from.
        commands: How a user can sample from their best prior.
    """

    def __init__(self, latents: Tensor, name: str, commands: Sequence[str] = ()) -> None:
        count, width = len(latents), latents[:1].numel()
        if count < FEWEST or not width:
            raise LatentiaError(
                f"{name} has too few codes: {count}, of {width} values each. "
                f"Give {FEWEST} or more, one to a row."
            )
        self.name, self._commands, self.latent_shape = name, commands, latents.shape[1:]
        self.codes = latents.reshape(count, width)
        self.notes, kept = check_values(self.codes, name), unique_rows(self.codes)
        copies = count - len(kept)
        if len(kept) < FEWEST:
            raise LatentiaError(
                f"{name} has too few different codes: {len(kept)}, and the other "
                f"{copies} are copies. Give {FEWEST} or more that differ."
            )
        if copies:
            self.codes = self.codes[kept]
            self.notes.append(
                f"{copies} of the {count} codes are copies of others, and are left out. "
                "If their images differ, the encoder cannot tell them apart."
            )
        self.pca = pca_above_rounding(self.codes)
        leading, overall = mardia_tests(self.codes, self.pca)
        p_value, self._fault = worst_fault([*leading, *filter(None, [overall])], len(kept))
        self.gaussianity = Gaussianity(
            count=count,
            copies=copies,
            dimensions=width,
            gaussian=p_value >= _LEVEL,
            p_value=p_value,
            greg=mean_greg(self.codes),
            offset=float(self.pca.mean.norm()) / self.pca.total**0.5,
            effective_rank=self.pca.effective_rank,
            mardia=leading,
            all_dimensions=overall,
        )

    def shuffled(self, most: int = _MOST_FITTED) -> Tensor:
        rng = torch.Generator().manual_seed(0)
        return self.codes[torch.randperm(len(self.codes), generator=rng)[:most]]

    def best_prior(self) -> tuple[PriorKind, list[PriorFit]]:
        return compare_priors(self.shuffled(), self.pca)

    @cached_property
    def per_position(self) -> "Diagnosis | None":
        """For maps, (N, C, h, w): the channels at one random position of each.

        Positions of one map depend on one another, so more of them would spoil the tests.
        """
        if len(self.latent_shape) == 3 and self.latent_shape[0] > 1:
            maps = self.codes.unflatten(1, (self.latent_shape[0], -1))
            rng = torch.Generator().manual_seed(0)
            picked = torch.randint(maps.shape[2], (len(maps),), generator=rng)
            # Too few of the vectors may differ, as in quantised maps.
            with suppress(LatentiaError):
                return Diagnosis(maps[range(len(maps)), :, picked], f"{self.name}, per position")
        return None

    @cached_property
    def report(self) -> DiagnosisReport:
        best, priors = self.best_prior()
        found, part = self.gaussianity, self.per_position
        spread = (self.pca.total / found.dimensions) ** 0.5
        chance = "< 1e-300" if found.p_value < 1e-300 else f"= {found.p_value:.2g}"
        return DiagnosisReport(
            **vars(found),
            name=self.name,
            verdict=f"The codes are consistent with a Gaussian (p {chance} over all tests)."
            if found.gaussian
            else f"The codes are not Gaussian (p {chance} over all tests): {self._fault}.",
            advice=self._advice(best, spread),
            rank=len(self.pca.axes) if self.pca.complete else None,
            spread=spread,
            theorem_bound=theorem_bound(found.greg, found.dimensions),
            best_prior=best,
            priors=priors,
            notes=self.notes + self._limits(),
            # Whole codes are what gets sampled, so the advice is theirs alone.
            per_position=replace(part.report, advice=[]) if part else None,
        )

    def _advice(self, best: PriorKind, spread: float) -> list[str]:
        found = self.gaussianity
        advice = [f"To sample from {PRIORS[best]}, run:", *self._commands]
        if best != "standard":
            advice.append(
                f"Do not decode standard normal draws. The codes' mean is {found.offset:.2g} "
                f"spreads from zero, a typical value varies by {spread:.2g}, and correlation or "
                f"unequal scales leave {found.effective_rank:.3g} effective dimensions "
                f"of {found.dimensions}."
            )
        if not found.gaussian and best in ("standard", "gaussian"):
            advice.append("The departure is real, but no mixture predicted held-out codes better.")
        if not found.gaussian:
            advice.append(
                "For codes nearer to one Gaussian, add --regulariser gaussian to a new run of "
                "`latentia train`, or latentia.losses.gaussian_loss to your own loss."
            )
        return advice

    def _limits(self) -> list[str]:
        (count, width), rank = self.codes.shape, len(self.pca.axes)
        notes = []
        if not self.pca.complete:
            notes.append(f"Only the {rank} widest axes were found, so the rank is an estimate.")
        elif rank < min(width, count - 1):
            notes.append(f"The codes vary along only {rank} of their {width} dimensions.")
        if count < 5 * min(rank, 100) or count < 100:
            notes.append(
                f"{count} codes are few for {width} dimensions, so the tests see only gross faults."
            )
        return notes
