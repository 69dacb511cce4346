"""The page of a preference study. It never names a folder or a file."""

from collections.abc import Callable

from pydantic import Field
from starlette.routing import BaseRoute

from latentia.api.preference import Poll, Side
from latentia.core.errors import LatentiaError
from latentia.editor.web import Query, bare, embedded, page, route


class Voter(Query):
    voter: str = Field(pattern="^[0-9a-f]{32}$")


class Screen(Voter):
    """The ticket of the pair that the voter sees, which is empty after the last."""

    ticket: str


class Vote(Screen):
    side: Side


def voting_page(poll: Poll) -> list[BaseRoute]:
    def answer(query: Voter, act: Callable[[], None] = lambda: None) -> dict[str, object]:
        """The voter's next pair, once `act` is on the disk."""
        try:
            act()
            ballot = poll.ballot(query.voter)
        except LatentiaError as error:
            poll.reporter.note(f"Error: {error}")
            failed = "The study cannot go on. Please tell whoever runs it, and reload later."
            raise LatentiaError(failed) from error
        study = {"question": poll.votes.question, "count": len(poll.pairs), "ticket": ""}
        if not ballot:
            return study
        pair = {"left": embedded(bare(ballot.left)), "right": embedded(bare(ballot.right))}
        return study | pair | {"ticket": ballot.ticket, "number": ballot.number}

    def vote(query: Vote) -> object:
        return answer(query, lambda: poll.vote(query.voter, query.ticket, query.side))

    def take_back(query: Screen) -> object:
        return answer(query, lambda: poll.take_back(query.voter, query.ticket))

    return [
        *page("voting.html"),
        route("/ballot", Voter, answer),
        route("/vote", Vote, vote, "POST"),
        route("/vote", Screen, take_back, "DELETE"),
    ]
