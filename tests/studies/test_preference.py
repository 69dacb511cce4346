import json
import re
from math import comb

import pytest
from PIL import Image
from support import run

from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.studies.preference.poll import Poll
from latentia.studies.preference.tests import Tally, preferences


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


def test_each_image_has_its_exact_test_and_holms_correction():
    found = preferences({"a": Tally(0, 10, 3), "b": Tally(8, 2, 0), "c": Tally(0, 0, 4)})
    tail = 2 * sum(comb(10, k) for k in range(3)) / 1024
    tests = [x[key] for key in ("p", "p_holm") for x in found["images"].values()]
    assert tests == pytest.approx([2 / 1024, tail, 1, 6 / 1024, 2 * tail, 1])
    assert found["images"]["c"]["shares"] is None
    assert [found["majorities"][key] for key in Tally._fields] == [1, 1, 1]


def test_counts_open_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("Our study;;;\r\n;Old;New;Same\r\nx;2;7.0;1\r\n;;;\r\n", "utf-8-sig")
    assert report(path)["names"] == ["Old", "New"]
    assert [report(path)["votes"][key] for key in Tally._fields] == [2, 7, 1]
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
