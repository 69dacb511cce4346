"""Whether people prefer one method's pictures (the Gaussian-regulariser paper's section 4.4)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from scipy.stats import binomtest

from latentia.analysis.results import Result

# Votes for the first side, for the second, and for neither.
Tally = tuple[int, int, int]
_LEVEL = 0.05


@dataclass(frozen=True)
class Preference(Result):
    """Counts, and the two-sided binomial test of the decided ones against an even split.

    Attributes:
        shares: Each side's share of the decided votes, if there are any.
        interval: The exact 95% interval of the second's share.
        p_holm: For one image, `p` with Holm's correction for testing every image.
    """

    first: int
    second: int
    same: int
    shares: list[float] | None
    interval: list[float] | None
    p: float
    p_holm: float | None = None


@dataclass(frozen=True)
class VotesReport(Result):
    """What `votes` finds. A table of counts has no `question` or `voters`.

    Attributes:
        votes: All of them together.
        majorities: With one vote for each image. Votes on one image are not independent, so only
            this speaks for images that were not shown.
    """

    names: list[str]
    question: str | None
    voters: int | None
    votes: Preference
    majorities: Preference
    images: dict[str, Preference]

    @property
    def winner(self) -> str | None:
        """The side with more votes than chance explains at 5%, if there is one."""
        return self.names[self.votes.second > self.votes.first] if self.votes.p < _LEVEL else None

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        first, second = self.votes.first, self.votes.second
        if first == second:
            return f"Neither side won: it is a tie, {first} to {second}."
        won = self.majorities.second if second > first else self.majorities.first
        margin = (
            f"by {max(first, second)} votes to {min(first, second)} (p = {self.votes.p:.2g}), "
            f"and is ahead on {won} of {len(self.images)} images"
        )
        if self.winner is not None:
            return f"{self.winner} won {margin}."
        leader = self.names[second > first]
        return f"Neither side clearly won: {leader} leads {margin}, but that could be chance."

    def summary(self) -> list[str]:
        """The lines that the command prints."""
        (first, second), votes = self.names, self.votes
        lines = [self.answer, ""]
        lines += [f"{self.question} Voters: {self.voters}."] if self.question else []
        lines += [f"First: {first}", f"Second: {second}", ""]
        rows = [["Image", "First", "Second", "Same", "Second's share", "p", "p (Holm)"]]
        for name, x in *self.images.items(), ("All votes", votes), ("Images won", self.majorities):
            share = f"{x.shares[1]:.2%}" if x.shares else "-"
            tests = ("" if p is None else f"{p:.3g}" for p in (x.p, x.p_holm))
            rows.append([name, str(x.first), str(x.second), str(x.same), share, *tests])
        left, *right = (max(map(len, column)) for column in zip(*rows, strict=True))
        for name, *cells in rows:
            lines.append("  ".join((name.ljust(left), *map(str.rjust, cells, right))).rstrip())
        if votes.shares and votes.interval:
            (a, b), (low, high) = votes.shares, votes.interval
            shares = f"{first} has {a:.2%} of the votes, and {second} {b:.2%}"
            lines += ["", f"Without 'same', {shares} (95% interval {low:.1%} to {high:.1%})."]
        return lines


def _preference(first: int, second: int, same: int) -> Preference:
    if not (decided := first + second):
        return Preference(first, second, same, None, None, 1.0)
    test, shares = binomtest(second, decided), [first / decided, second / decided]
    interval = [*map(float, test.proportion_ci(1 - _LEVEL))]
    return Preference(first, second, same, shares, interval, float(test.pvalue))


def report_votes(
    tallies: Mapping[str, Tally], names: list[str], question: str | None, voters: int | None
) -> VotesReport:
    images, holm = {name: _preference(*tally) for name, tally in tallies.items()}, 0.0
    for rank, name in enumerate(sorted(images, key=lambda name: images[name].p)):
        holm = max(holm, min(1.0, (len(images) - rank) * images[name].p))
        images[name] = replace(images[name], p_holm=holm)
    wins = [(a > b, b > a, a == b) for a, b, _ in tallies.values()]
    votes, won = (_preference(*map(sum, zip(*x, strict=True))) for x in (tallies.values(), wins))
    return VotesReport(names, question, voters, votes, won, images)
