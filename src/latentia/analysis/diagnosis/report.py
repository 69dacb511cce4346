"""The figures of a diagnosis."""

from dataclasses import dataclass
from typing import Any

from latentia.analysis.diagnosis.mardia import MardiaTest
from latentia.analysis.diagnosis.prior_comparison import PRIORS, PriorFit
from latentia.analysis.diagnosis.ranking import Ranking
from latentia.analysis.results import Result
from latentia.core.defaults import PriorKind


@dataclass(frozen=True)
class Gaussianity(Result):
    """How near a set of codes is to a Gaussian.

    Attributes:
        copies: How many of the `count` codes repeat another, and are left out.
        gaussian: No test rejects a Gaussian at 5%.
        p_value: That of all tests together.
        greg: The Gaussian-regulariser paper's Eq. 5, which is no test of normality.
        offset: The mean's length over the spread's.
        effective_rank: How many equal axes would spread the variance as evenly.
        mardia: The tests along the leading 2, 5, 6, 10, 50 and 100 axes, as far as there are any.
        all_dimensions: The same along all axes, if the codes allow it.
    """

    count: int
    copies: int
    dimensions: int
    gaussian: bool
    p_value: float
    greg: float
    offset: float
    effective_rank: float
    mardia: list[MardiaTest]
    all_dimensions: MardiaTest | None


@dataclass(frozen=True)
class DiagnosisReport(Gaussianity):
    """What `diagnose` finds.

    Attributes:
        advice: Sentences, and commands to paste, which start with "latentia".
        rank: Along how many axes the codes vary, unless only the leading ones were found.
        spread: A typical value's standard deviation.
        theorem_bound: That paper's Theorem 1, which says nothing at 1 or more.
        per_position: For maps, (N, C, h, w), the diagnosis of their vectors of channels.
        versus: The second set's diagnosis; `others` has those of any further sets.
        ranking: Which of several sets is nearest to Gaussian.
    """

    name: str
    verdict: str
    advice: list[str]
    rank: int | None
    spread: float
    theorem_bound: float
    best_prior: PriorKind
    priors: list[PriorFit]
    notes: list[str]
    per_position: "DiagnosisReport | None"
    versus: "DiagnosisReport | None" = None
    others: "list[DiagnosisReport] | None" = None
    ranking: Ranking | None = None

    @property
    def sets(self) -> "list[DiagnosisReport]":
        """This diagnosis, and those of the other sets."""
        return [self, self.versus, *(self.others or ())] if self.versus else [self]

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        if self.ranking:
            return self.ranking.verdict
        verb = "looks" if self.gaussian else "is not"
        return f"{self.name} {verb} Gaussian, and is best sampled from {PRIORS[self.best_prior]}."

    def summary(self) -> list[str]:
        """The lines that the command prints."""
        lines = [self.answer]
        for x in self.ranking.sets if self.ranking else ():
            low, high = x.interval
            lines.append(f"  {x.name}: {x.departure:.2g} ({low:.2g} to {high:.2g}), {x.axes} axes")
        for each in self.sets:
            lines += ["", f"{each.name}: {each.verdict}", *(f"  {x}" for x in each.advice)]
            if each.per_position:
                lines.append(f"  Per position: {each.per_position.verdict}")
        return lines

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints, words first."""
        return dict.fromkeys(("name", "verdict", "advice")) | super().as_dict()
