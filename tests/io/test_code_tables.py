"""Tables of codes read numbers as label tables do."""

import numpy as np
import pytest

from latentia import LatentiaError
from latentia.io.foreign.codes import read_any_codes
from latentia.io.tables.labels import read_labels


def read(tmp_path, rows, separator=","):
    (tmp_path / "t.csv").write_text("\n".join(map(separator.join, rows)), "utf-8")
    return read_any_codes(tmp_path / "t.csv", None, print).numpy()


@pytest.mark.parametrize(
    ("cell", "value"), [("−1.5", -1.5), ("2.5E−01", 0.25), ("−0,5", -0.5), ("12.5%", 0.125)]
)
def test_both_kinds_of_table_read_a_number_alike(tmp_path, cell, value):
    rows = [["file", "z"], ["a.jpg", cell], ["b.jpg", cell]]
    assert read(tmp_path, rows, ";").tolist() == [[value], [value]]
    assert read_labels(tmp_path / "t.csv", "z", ["a.jpg"]).tolist() == [value]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ","), (" ", ".")])
def test_a_typographic_minus_loses_no_row_or_column(tmp_path, separator, mark):
    codes = np.random.default_rng(0).normal(size=(40, 3)).round(4)
    codes[0], codes[:, 1] = -abs(codes[0]), -abs(codes[:, 1])
    rows = [[str(x).replace("-", "−").replace(".", mark) for x in row] for row in codes]
    np.testing.assert_array_equal(read(tmp_path, rows, separator), codes)


@pytest.mark.parametrize(
    ("where", "line"), [((2, 1), 5), ((38, 0), 41), (0, 3), ((slice(None), 2), 3)]
)
def test_a_failed_formula_is_named_with_its_line(tmp_path, where, line):
    cells = np.full((40, 3), "0.5", object)
    cells[where] = "#DIV/0!"
    with pytest.raises(LatentiaError, match=f"Line {line} of .*t.csv has '#DIV/0!'"):
        read(tmp_path, [["a", "b", "c"], [], *cells])


def test_a_mark_for_thousands_is_not_read_as_a_decimal_one(tmp_path):
    with pytest.raises(LatentiaError, match="Line 41 .* 1,250"):
        read(tmp_path, [["0.5", "1.5"]] * 40 + [["1,250", "2"]], ";")


def test_a_short_row_costs_the_others_no_column(tmp_path):
    found = read(tmp_path, [["0.5", "1.5"], ["2.5"], ["3.5", "4.5"]])
    np.testing.assert_equal(found, [[0.5, 1.5], [2.5, np.nan], [3.5, 4.5]])


def test_a_w_plus_code_fits_on_a_line_below_a_title(tmp_path):
    codes = np.random.default_rng(0).normal(size=(2, 18 * 512))
    np.savetxt(tmp_path / "t.csv", codes, delimiter=",", header="Two codes; W+")
    np.testing.assert_array_equal(read_any_codes(tmp_path / "t.csv", None, print), codes)
