"""Whether people prefer one method's pictures to another's (the Gaussian paper's section 4.4)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scipy.stats import binomtest

from latentia.studies.intervals import LEVEL


class Tally(NamedTuple):
    first: int = 0
    second: int = 0
    same: int = 0


def preference(tally: Tally) -> dict[str, Any]:
    """Shares of the decided votes, and the two-sided binomial test against an even split."""
    decided = tally.first + tally.second
    if not decided:
        return tally._asdict() | {"shares": None, "interval": None, "p": 1.0}
    test = binomtest(tally.second, decided)
    return tally._asdict() | {
        "shares": [tally.first / decided, tally.second / decided],
        "interval": [float(x) for x in test.proportion_ci(LEVEL)],
        "p": float(test.pvalue),
    }


def preferences(tallies: Mapping[str, Tally]) -> dict[str, Any]:
    """The test of all votes, that of each image, and one in which each image has one vote.

    Votes on one image are not independent, so only the last speaks for images that were not shown.
    """
    images = {name: preference(tally) for name, tally in tallies.items()}
    # Holm's correction for testing every image.
    least = 0.0
    for rank, found in enumerate(sorted(images.values(), key=lambda found: found["p"])):
        found["p_holm"] = least = max(least, min(1.0, (len(images) - rank) * found["p"]))
    wins = [Tally(a > b, b > a, a == b) for a, b, _ in tallies.values()]
    votes, majorities = (Tally(*map(sum, zip(*x, strict=True))) for x in (tallies.values(), wins))
    return {"votes": preference(votes), "majorities": preference(majorities), "images": images}
