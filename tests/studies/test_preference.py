import json
import multiprocessing
import re
import signal
import sqlite3
import sys
from contextlib import closing
from math import comb

import pytest
from PIL import Image
from support import run

import latentia
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.io.store.votes import Votes
from latentia.studies.preference.poll import Poll


def report(path):
    return json.loads(run("votes", path, "--json").stdout)


@pytest.mark.parametrize(
    "table, column, share, p",
    [(9, 1, "62.99%", None), (9, 4, "62.53%", None), (10, 1, "66.79%", "1.49e-22")],
)
def test_the_papers_counts_give_its_figures(shared, tmp_path, table, column, share, p):
    text = (shared / "papers/gaussian-regulariser.txt").read_text()
    rows = re.search(rf"((?:^\d+(?:\t\d+)+\n){{10}})\nTable {table}:", text, re.M)[1]
    cells = (row.split("\t") for row in rows.splitlines())
    lines = (",".join([row[0], *row[column : column + 3]]) for row in cells)
    (tmp_path / "counts.csv").write_text("\n".join(["sample,baseline,greg,same", *lines]))
    votes = report(tmp_path / "counts.csv")["votes"]
    assert f"{votes['shares'][1]:.2%}" == share and votes["p"] < 1e-3
    assert p in (None, f"{votes['p']:.3g}")
    assert f"greg {share}" in run("votes", tmp_path / "counts.csv").stdout


def counted(folder, *rows):
    lines = (",".join(map(str, (n, *row))) for n, row in enumerate(rows))
    (folder / "counts.csv").write_text("\n".join(["image,old,new,same", *lines]))
    return latentia.votes(str(folder / "counts.csv"))


def test_each_image_has_its_exact_test_and_holms_correction(tmp_path):
    found = counted(tmp_path, (0, 10, 3), (8, 2, 0), (0, 0, 4))
    tail = 2 * sum(comb(10, k) for k in range(3)) / 1024
    tests = [p for x in found.images.values() for p in (x.p, x.p_holm)]
    assert tests == pytest.approx([2 / 1024, 6 / 1024, tail, 2 * tail, 1, 1])
    assert found.images["2"].shares is None and "p_holm" not in found.as_dict()["votes"]
    assert (found.majorities.first, found.majorities.second, found.majorities.same) == (1, 1, 1)


@pytest.mark.parametrize(
    ("rows", "winner", "answer"),
    [
        ([(0, 9, 1), (1, 0, 0)], "new", "new won by 9 votes to 1 (p = 0.021), and is ahead on 1 "),
        ([(5, 0, 0), (4, 1, 7)], "old", "old won by 9 votes to 1 (p = 0.021), and is ahead on 2 "),
        ([(4, 6, 0)], None, "Neither side clearly won: new leads by 6 votes to 4"),
        ([(0, 0, 3)], None, "Neither side won: it is a tie, 0 to 0."),
    ],
)
def test_the_first_line_says_which_side_won(tmp_path, rows, winner, answer):
    assert counted(tmp_path, *rows).winner == winner
    assert run("votes", tmp_path / "counts.csv").stdout.startswith(answer)


def test_counts_open_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("Our study;;;\r\n;Old;New;Same\r\nx;2;7.0;1\r\n;;;\r\n", "utf-8-sig")
    assert report(path)["names"] == ["Old", "New"]
    assert [report(path)["votes"][key] for key in ("first", "second", "same")] == [2, 7, 1]
    for rows, cause in (("x,1,2,3\nTotal,1,2,3", "no total"), ("x,1,2.5,3", "whole numbers")):
        path.write_text("image,old,new,same\n" + rows)
        assert cause in run("votes", path, fails=True).stderr


@pytest.fixture
def folders(tmp_path):
    for name, shade, suffix in (("a", 0, "png"), ("b", 255, "BMP")):
        (tmp_path / name).mkdir()
        for n in range(20):
            Image.new("RGB", (4, 4), (shade, n, 0)).save(tmp_path / name / f"{n}.{suffix}")
    return tmp_path / "a", tmp_path / "b"


def test_always_choosing_the_left_favours_neither(folders, tmp_path):
    poll, orders = Poll(*folders, tmp_path / "votes", Reporter()), set()
    for voter in "abcdefghij":
        order = []
        while ballot := poll.ballot(voter):
            (_, n, _), (_, m, _) = ballot.left.getpixel((0, 0)), ballot.right.getpixel((0, 0))
            assert n == m and poll.ballot(voter).left == ballot.left
            order.append(n)
            poll.vote(voter, ballot.ticket, "left"), poll.vote(voter, ballot.ticket, "same")
        assert sorted(order) == list(range(20))
        orders.add(tuple(order))
    votes = report(tmp_path / "votes")["votes"]
    assert len(orders) == 10 and votes["same"] == 0 and 50 < votes["first"] < 150


def test_votes_stay_with_the_pictures_they_were_cast_on(folders, tmp_path):
    file = tmp_path / "votes"
    poll = Poll(*folders, file, Reporter())
    poll.vote("x", poll.ballot("x").ticket, "left")
    with pytest.raises(LatentiaError, match="other pictures"):
        Poll(*folders[::-1], file, Reporter())
    with pytest.raises(LatentiaError, match="asks"):
        Poll(*folders, file, Reporter(), "Which is older?")
    moved = folders[0].rename(tmp_path / "moved")
    assert Poll(moved, folders[1], file, Reporter()).ballot("x").number == 2


def test_another_file_is_never_taken_for_votes(folders):
    other = folders[0] / "0.png"
    content = other.read_bytes()
    with pytest.raises(LatentiaError, match="file of votes"):
        Poll(*folders, other, Reporter())
    assert other.read_bytes() == content


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LatentiaError, match="absent.sqlite could not be opened"):
        latentia.votes(tmp_path / "absent.sqlite")


def test_a_voter_takes_back_only_their_own_last_vote(folders, tmp_path):
    poll, shown = Poll(*folders, tmp_path / "votes", Reporter()), []
    poll.take_back("x", poll.ballot("x").ticket)
    while ballot := poll.ballot("x"):
        shown.append(ballot)
        poll.vote("x", ballot.ticket, "same")
    poll.vote("y", poll.ballot("y").ticket, "same")
    for on_screen, again in (("", shown[-1]), (shown[-1].ticket, shown[-2])):
        poll.take_back("x", on_screen), poll.take_back("x", on_screen)
        assert poll.ballot("x") == again and poll.ballot("y").number == 2
    poll.vote("x", again.ticket, "left")
    votes = latentia.votes(tmp_path / "votes").votes
    assert (votes.same, votes.first + votes.second) == (19, 1)


def crashes(limit, work):
    """Do `work` in a process that the system kills when it writes past byte `limit` of a file."""

    def limited():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        work()

    process = multiprocessing.get_context("fork").Process(target=limited)
    process.start(), process.join()
    return process.exitcode == -signal.SIGXFSZ


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits the size of files")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_crash_during_a_commit_loses_no_vote_and_leaves_no_half(tmp_path):
    file = tmp_path / "votes"

    def begin():
        return Votes.begun(file, ("a", "b"), "?")

    assert crashes(6000, begin) and file.stat().st_size
    votes = begin()
    # So many that the file outgrows its journal, and the crash can come in either.
    earlier = [(f"v{n:04}", "image", "first") for n in range(1000)]
    with closing(sqlite3.connect(file)) as database, database:
        database.executemany("INSERT INTO votes (voter, image, choice) VALUES (?, ?, ?)", earlier)
    size, torn = file.stat().st_size, 0
    for limit in (100, 6000, size // 2, size - 6000):
        before = file.read_bytes()
        assert crashes(limit, lambda: votes.add("z", "image", "second", "first", "pixels"))
        torn += file.read_bytes() != before
        assert sorted(begin().all()) == earlier and not votes.seen_by("z")
    votes.add("z", "image", "second", "first", "pixels")
    assert torn and latentia.votes(file).votes.second == 1
