import numpy as np
import openpyxl
import pytest

from latentia import LatentiaError
from latentia.io.tables.labels import read_labels

NAMES = ["001.jpg", "café.jpg", "x/003.jpg", "004.jpg"]
CLEAN = "file,smile,age\ncafé.jpg,1,30.5\n001.jpg,0,7\n003.jpg,1,\nother.jpg,0,99\n"


def labels(tmp_path, text, column="age", encoding="utf-8", names=NAMES):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_labels(tmp_path / "t.csv", column, names)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace("30.5", "30,5"), "utf-8"),
        (CLEAN.replace("30.5", '"30,5"'), "utf-8"),
        ("sep=;\n" + CLEAN.replace(",", " ; "), "utf-8"),
        ("Faces; by age,,\nage\n,,\n" + CLEAN.upper().replace("\n", ",\n\n"), "utf-8"),
        ("Age,2024\n" + CLEAN, "utf-8"),
        (CLEAN.replace(".jpg", ".png"), "utf-8"),
        (CLEAN.replace(".jpg", "").replace("00", ""), "utf-8"),
        (CLEAN.replace("003.jpg", "C:\\data\\x\\003.jpg"), "utf-8"),
        (",age,photo\n3,7,001.jpg\n1,30.5,cafe\u0301.jpg\n", "utf-8"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    np.testing.assert_equal(labels(tmp_path, text, encoding=encoding), [7, 30.5, np.nan, np.nan])


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850"])
def test_an_encoding_that_the_file_does_not_declare_is_named(tmp_path, encoding):
    names = ["Ann_0.jpg", "José_0.jpg"]
    with pytest.raises(LatentiaError, match="Line 3 .* UTF-8 encoding"):
        labels(tmp_path, "file,age\r\nAnn_0.jpg,1\r\nJosé_0.jpg,2\r\n", "age", encoding, names)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My labels"], [], ["File", "Smile"], [1, True], ["café", "no"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    np.testing.assert_equal(
        read_labels(tmp_path / "t.xlsx", "smile", NAMES), [1, 0, np.nan, np.nan]
    )


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_celebas_attribute_list(tmp_path, columns):
    rows = [["Smiling", "Male", "Young"], ["-1", " 1", " 1"], [" 1", "-1", "-1"]]
    header, first, second = (" ".join(row[:columns]) for row in rows)
    text = f"2\n{header} \n004.jpg {first}\n001.jpg {second}\n"
    np.testing.assert_equal(labels(tmp_path, text, "smiling"), [1, np.nan, np.nan, -1])


def test_a_column_of_words(tmp_path):
    text = "file,label\n001.jpg,Roses\n004.jpg,tulips\n"
    np.testing.assert_equal(labels(tmp_path, text, "label:roses"), [1, np.nan, np.nan, 0])


def test_namesakes_need_their_folders(tmp_path):
    names = ["a/1.jpg", "b/1.jpg"]
    np.testing.assert_equal(labels(tmp_path, "file,age\nb/1.jpg,5\n", names=names), [np.nan, 5])
    np.testing.assert_equal(
        labels(tmp_path, "file,age\nb/1.jpg,5\nc/1.jpg,6", names=names[1:]), [5]
    )
    with pytest.raises(LatentiaError, match="could be a/1.jpg or b/1.jpg"):
        labels(tmp_path, "file,age\n1.jpg,5\n", names=names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("age", "years"), "no column 'age'.*file, smile, years"),
        (CLEAN.replace("age", "aged"), "no column 'age'. Did you mean 'aged'"),
        (CLEAN.replace("30.5", "old"), "Line 2.*'old'.*Correct that cell"),
        (CLEAN.replace("30.5", "inf"), "Line 2.*'inf'"),
        ("file,age\n001.jpg,#DIV/0!\n", "Line 2.*Correct that cell"),
        ("file,age\n001.jpg,old\n004.jpg,young\n", "as in age:old"),
        (CLEAN.replace("30.5", "30,5"), "Line 2.*more cells"),
        (CLEAN.replace("30.5", '"1,250"'), "Line 2.*thousands or decimals"),
        (CLEAN + "001.jpg,0,8\n", "Line 6.*001.jpg again"),
        ("file,age\nz.jpg,1\n", "No row"),
        ("\0".join("file,age\n001.jpg,1\n"), "UTF-8 encoding"),
        ("", "is empty"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(LatentiaError, match=message):
        labels(tmp_path, text)


@pytest.mark.parametrize("other", ["23,5", "980"])
def test_a_point_that_may_mark_thousands_is_refused(tmp_path, other):
    (tmp_path / "t.csv").write_text(f"file;size\na.jpg;1.250\nb.jpg;{other}\n")
    with pytest.raises(LatentiaError, match="Line 2 .* 1.250: thousands or decimals"):
        read_labels(tmp_path / "t.csv", "size", ["a.jpg", "b.jpg"])
