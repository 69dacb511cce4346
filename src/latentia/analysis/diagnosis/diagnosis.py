"""Everything that is said of one set of codes."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from latentia.analysis.diagnosis.contest import prior_contest
from latentia.analysis.diagnosis.copies import originals
from latentia.analysis.diagnosis.mardia import LEVEL, mardia_tests, verdict
from latentia.analysis.diagnosis.projections import mean_greg, theorem_bound
from latentia.analysis.diagnosis.spectrum import blocks, spectrum_of
from latentia.core.errors import LatentiaError

FEWEST = 20
_ADVICE = {
    "standard": "Standard normal draws fit as well as anything: sample from N(0, I).",
    "gaussian": "Sample from one Gaussian with the codes' own mean and covariance "
    "(--prior gaussian).",
    "kmeans": "Sample from a Gaussian for each k-means cluster (--prior kmeans).",
    "mixture": "Sample from a fitted Gaussian mixture (--prior mixture).",
}


class Diagnosis:
    """Refuses codes, (N, ...), of which nothing can be said. `name` says where they came from."""

    def __init__(self, codes: Tensor, name: str) -> None:
        self.codes, self.name = codes.reshape(len(codes), codes[0:1].numel()), name
        self.notes: list[str] = []
        self._maps = codes if codes.ndim == 4 and codes.shape[1] > 1 else None
        self._check()
        self.count = len(codes)
        self._drop_copies()
        self.spectrum = spectrum_of(self.codes)
        self.leading, self.overall = mardia_tests(self.codes, self.spectrum)

    def _check(self) -> None:
        codes, name = self.codes, self.name
        if len(codes) < FEWEST or not codes.numel():
            raise LatentiaError(
                f"{name} has too few codes: {len(codes)}, of {codes.shape[1]} values each. "
                f"Give {FEWEST} or more, one to a row."
            )
        bad = torch.cat([~block.isfinite().all(1) for block in blocks(codes)])
        if bad.any():
            row = int(bad.nonzero()[0])
            column = int((~codes[row].isfinite()).nonzero()[0])
            raise LatentiaError(
                f"{name} has NaN, infinite or missing values in {int(bad.sum())} of its codes, "
                f"first in code {row + 1}, value {column + 1}. Remove those codes."
            )
        low, high = codes.aminmax(dim=0)
        constant = (low == high).nonzero().flatten() + 1
        if len(constant) == codes.shape[1]:
            raise LatentiaError(
                f"Every column of {name} is constant: all its codes are the same. "
                "The encoder has collapsed, or the images are copies."
            )
        if not float((high.double() - low).max()) > 1e-60 or float(high.max() - low.min()) > 1e60:
            raise LatentiaError(f"{name} has values too large or small to square. Rescale them.")
        if len(constant):
            listed = ", ".join(map(str, constant[:8].tolist())) + ("…" if len(constant) > 8 else "")
            self.notes.append(
                f"Constant columns are left out of the tests: {len(constant)} of {codes.shape[1]} "
                f"(counting from 1: {listed})."
            )

    def _drop_copies(self) -> None:
        kept = originals(self.codes)
        if len(kept) == self.count:
            return
        if len(kept) < FEWEST:
            raise LatentiaError(
                f"{self.name} has too few different codes: {len(kept)}, and the other "
                f"{self.count - len(kept)} are copies. Give {FEWEST} or more that differ."
            )
        self.codes, self._maps = self.codes[kept], None if self._maps is None else self._maps[kept]
        self.notes.append(
            f"{self.count - len(kept)} of the {self.count} codes are copies of others, and are "
            "left out. If their images differ, the encoder cannot tell them apart."
        )

    @cached_property
    def shape(self) -> dict[str, Any]:
        """The figures that need no prior to be fitted."""
        spectrum, (count, width) = self.spectrum, self.codes.shape
        return {
            "count": self.count,
            "copies": self.count - count,
            "dimensions": width,
            "gaussian": self.gaussian,
            "p_value": self.evidence[0],
            "greg": mean_greg(self.codes),
            "offset": spectrum.offset,
            "effective_rank": spectrum.effective_rank,
            "mardia": [test.figures() for test in self.leading],
            "all_dimensions": self.overall.figures() if self.overall else None,
        }

    @cached_property
    def per_position(self) -> "Diagnosis | None":
        """For maps, (N, C, h, w): the channels at one random position of each.

        Positions of one map depend on one another, so more of them would spoil the tests.
        """
        if self._maps is None:
            return None
        count, places = len(self._maps), self._maps[0, 0].numel()
        picked = torch.randint(places, (count,), generator=torch.Generator().manual_seed(0))
        vectors = self._maps.flatten(2)[torch.arange(count), :, picked]
        try:
            return Diagnosis(vectors, f"{self.name}, per position")
        except LatentiaError:
            # Too few of the vectors differ, as in quantised maps.
            return None

    @cached_property
    def evidence(self) -> tuple[float, str, int]:
        """The p-value over all tests, and the test and dimensions that set it."""
        return verdict([*self.leading, *filter(None, [self.overall])])

    @property
    def gaussian(self) -> bool:
        return self.evidence[0] >= LEVEL

    @cached_property
    def facts(self) -> dict[str, Any]:
        winner, priors = prior_contest(self.codes, self.spectrum)
        shape = self.shape
        return {
            "name": self.name,
            "verdict": self._verdict(),
            "advice": self._advice(winner),
            **shape,
            "rank": self.spectrum.rank if self.spectrum.whole else None,
            "spread": (self.spectrum.total / shape["dimensions"]) ** 0.5,
            "theorem_bound": theorem_bound(shape["greg"], shape["dimensions"]),
            "best_prior": winner,
            "priors": priors,
            "notes": self.notes + self._limits(),
            # Whole codes are what gets sampled, so the advice is theirs alone.
            "per_position": self.per_position and self.per_position.facts | {"advice": []},
        }

    def _verdict(self) -> str:
        p_value, test, dimensions = self.evidence
        if self.gaussian:
            return f"The codes are consistent with a Gaussian (p = {p_value:.2g} over all tests)."
        found = next(x for x in (*self.leading, self.overall) if x and x.dimensions == dimensions)
        usual = dimensions * (dimensions + 2) * (found.count - 1) / (found.count + 1)
        tails = "have heavier tails" if found.kurtosis > usual else "are flatter or more clustered"
        fault = "are lopsided" if test == "skewness" else f"{tails} than a Gaussian"
        chance = "< 1e-300" if p_value < 1e-300 else f"= {p_value:.2g}"
        return (
            f"The codes are not Gaussian (p {chance} over all tests): along their {dimensions} "
            f"widest axes they {fault}."
        )

    def _advice(self, winner: str) -> list[str]:
        advice, spectrum, width = [_ADVICE[winner]], self.spectrum, self.codes.shape[1]
        if winner != "standard":
            spread = (spectrum.total / width) ** 0.5
            advice.append(
                f"Do not decode standard normal draws. The codes' mean is {spectrum.offset:.2g} "
                f"spreads from zero, a typical value varies by {spread:.2g}, and correlation or "
                f"unequal scales leave {spectrum.effective_rank:.3g} effective dimensions "
                f"of {width}."
            )
        if not self.gaussian and winner in ("standard", "gaussian"):
            advice.append("The departure is real, but no mixture predicted held-out codes better.")
        if not self.gaussian:
            advice.append(
                "For codes nearer to one Gaussian, train with --regulariser gaussian, or add "
                "latentia.losses.gaussian_loss to your own loss."
            )
        return advice

    def _limits(self) -> list[str]:
        (count, width), rank = self.codes.shape, self.spectrum.rank
        notes = []
        if not self.spectrum.whole:
            notes.append(f"Only the {rank} widest axes were found, so the rank is an estimate.")
        elif rank < min(width, count - 1):
            notes.append(f"The codes vary along only {rank} of their {width} dimensions.")
        if count < 5 * min(rank, 100) or count < 100:
            notes.append(
                f"{count} codes are few for {width} dimensions, so the tests see only gross faults."
            )
        return notes
