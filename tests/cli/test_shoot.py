"""A whole shoot: variants, each photo's own strengths, masks, the sheet, and overlapping work."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import fill, picture, pixels, run, tiny_model

import latentia
from latentia.api import shoot
from latentia.core.errors import CannotEdit, Unavailable
from latentia.core.reporter import Reporter
from latentia.faces.edit import FaceEdit
from latentia.faces.framing import FacePicker
from latentia.io.images.contact import TILE, ContactSheet
from latentia.io.images.mask import change_mask


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Runs `edit` beside a folder of three pictures, with a model of two directions."""
    monkeypatch.chdir(tmp_path)
    model = tiny_model()
    model.directions["tilt"] = model.directions["wobble"].flip(1)
    latentia.save_model(model, "m.safetensors")
    fill(Path("in"), 3, (24, 16))
    flags = "--model", "m.safetensors"
    return lambda line, fails=False: run("edit", *line.split(), *flags, fails=fails).stderr


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_variant_is_the_edit_alone_and_its_photo_is_read_once(edit, monkeypatch):
    reads, decode = [], shoot.decode_photo
    monkeypatch.setattr(shoot, "decode_photo", lambda x: reads.append(x) or decode(x))
    said = edit("in/000.jpg --by wobble=0.5,-2 --by tilt=1 --out all")
    assert len(reads) == 1 and "two strengths" not in said and len(contents("all")) == 2
    for strength in ("0.5", "-2"):
        edit(f"in/000.jpg --by wobble={strength} --by tilt=1 --out one.png")
        assert contents("all")[f"000_wobble={strength}.png"] == Path("one.png").read_bytes()


def test_python_combines_lists_of_any_kind(edit):
    pipe = latentia.Pipeline.load("m.safetensors")
    by = {"wobble": np.array([1, 2]), "tilt": range(2)}
    names = [path.stem for path in latentia.edit_files(pipe, "in/000.jpg", "out", by)]
    assert names == [f"000_wobble={a}_tilt={b}" for a in (1, 2) for b in (0, 1)]


def test_what_may_be_a_decimal_comma_is_pointed_out(edit):
    assert "write wobble=1.5" in edit("in/000.jpg --by wobble=1,5 --out out")
    assert contents("out").keys() == {"000_wobble=1.png", "000_wobble=5.png"}


@pytest.mark.parametrize(
    ("flags", "table", "cause"),
    [
        ("--by wobble=0,5,1,5", "", "with a point"),
        ("--by wobble=1,05", "", "with a point"),
        ("--by wobble=1,,2", "", "'wobble=1,,2' is not NAME=STRENGTH"),
        ("--by wobble=1,2,3,4,5,6,7,8,9,10,11 --by tilt=0,1,2,3,4,5,6,7,8,9", "", "110 results"),
        ("--strengths t.csv", "file,woble\n000.jpg,1", "no column 'wobble' or 'tilt'"),
        ("--strengths t.csv", "file,tilt\n000.jpg,200", "gives 000.jpg tilt=200"),
        ("--strengths t.csv", "file,tilt\n000.jpg,1,5", "Quote decimal commas"),
        ("--strengths t.csv --by tilt=1,2", "file,tilt\n000.jpg,1", "which --by varies"),
    ],
)
def test_unclear_strengths_are_refused_before_any_work(edit, flags, table, cause):
    Path("t.csv").write_text(table)
    assert cause in edit(f"in {flags} --out out", fails=True) and not Path("out").exists()


def test_a_table_gives_each_photo_its_own_strengths(edit):
    table = "My shoot\nTilt;Photo;Wobble;Wobbel\n-1;002.JPG;;\n;000;1,5;\n1;lost.jpg;1;\n"
    Path("t.csv").write_text(table, "utf-8-sig")
    said = edit("in --strengths t.csv --by wobble=2 --out out")
    assert "directions: wobbel" in said and "photos: lost.jpg" in said
    for name, by in (("000", "wobble=1.5"), ("001", "wobble=2"), ("002", "wobble=2 --by tilt=-1")):
        edit(f"in/{name}.jpg --by {by} --out each")
    assert contents("out") == contents("each")
    assert "no strength: 001.jpg" in edit("in --strengths t.csv --out out")
    assert [x for x, y in contents("out").items() if y != contents("each")[x]] == ["002.png"]


def test_a_mask_covers_the_faintest_change_and_little_else():
    before = Image.new("RGB", (1800, 1800), "grey")
    after = before.copy()
    after.putpixel((0, 0), (128, 128, 129)), after.putpixel((900, 70), (127, 128, 128))
    mask = pixels(change_mask(before, after))
    assert mask[0, 0] == mask[70, 900] == 255 > mask[70, 907] > 0 and not mask[90:].any()


def test_real_faces_get_masks_and_a_sheet_and_may_refuse_a_variant(
    tmp_path, detector_weights, portraits, monkeypatch
):
    pair, changes = Image.new("RGB", (1024, 512)), FaceEdit._changes
    pair.paste(portraits[0]), pair.paste(portraits[1], (512, 0))
    pair.save(photo := tmp_path / "pair.png")

    def second_refuses_frowns(self, offset):
        if self.frame.centre[0] > 512 and (offset * self.model.directions["smile"]).sum() < 0:
            raise CannotEdit("it will not")
        return changes(self, offset)

    monkeypatch.setattr(FaceEdit, "_changes", second_refuses_frowns)
    flags = "--by", "smile=2,-2", "--face", "all", "--mask", "--sheet", "--out", tmp_path / "out"
    assert "smile=-2: Face 2 cannot" in run("edit", photo, *flags, fails=True).stderr
    result, mask = (Image.open(tmp_path / f"out/pair_smile=-2{x}.png") for x in ("", "-mask"))
    assert (pixels(Image.composite(result, pair, mask)) == pixels(result)).all()
    assert pixels(mask)[140, 225] == 255 and not pixels(mask)[:, 400:].any()
    assert b">face 1: smile=-2<" in result.info["xmp"]
    sheet = pixels(tmp_path / "out/sheet.png")
    tiles = [sheet[8 : 8 + TILE, 8 + n * (TILE + 8) :][:, :TILE] for n in range(6)]
    assert (tiles[3] == tiles[5]).all() and (tiles[3] != tiles[4]).any()
    assert (tiles[0] != tiles[2])[TILE // 2 :].any() and (tiles[0] == tiles[2])[:40].all()


def test_a_sheet_has_pages_of_bounded_size_and_takes_any_name():
    sizes, tile = [], Image.new("RGB", (TILE, TILE))
    sheet = ContactSheet(lambda page: sizes.append(page.size))
    for name in ("写真", "مرحبا", "e\u0301\n\0", "\udcff", "🙂" * 300, "", *"abcdefghij"):
        sheet.add(name, [("before", tile), (name, tile)])
    sheet.add("many", [("", tile)] * 40), sheet.finish_page()
    assert len(sizes) == 3 and max(map(max, sizes)) < 2400


def test_masks_and_sheets_never_pass_for_results(edit):
    edit("in/000.jpg --by wobble=1 --mask --sheet --out out")
    first = contents("out")
    assert first.keys() == {"000.png", "000-mask.png", "sheet.png"}
    for name in ("sheet.jpg", "000-mask.jpg"):
        shutil.copy("in/000.jpg", name)
    edit("sheet.jpg 000-mask.jpg --by wobble=2 --out out")
    assert contents("out").keys() - first.keys() == {"sheet-2.png", "000-mask-2.png"}
    assert first.items() <= contents("out").items()
    for _ in range(2):
        edit("in/000.jpg sheet.jpg 000-mask.jpg --by wobble=1 --mask --sheet --out new")
        assert len(contents("new")) == 7
    assert Image.open("new/sheet.png").size == Image.open("new/000-mask.png").size == (24, 16)


def test_a_sheet_replaces_only_that_of_its_own_photos(edit, monkeypatch):
    monkeypatch.setattr("latentia.io.images.contact._ROWS", 1)
    assert "on 2 pages" in edit("in --aligned --by wobble=1,2 --sheet --out out")
    edit("in --aligned --sheet --out out")
    assert "sheet-page2.png" not in (before := contents("out"))
    assert "sheet-2.png" in edit("in/001.jpg --aligned --sheet --out out")
    assert before.items() <= contents("out").items()


@pytest.mark.parametrize("name", ["r-mask.png", "r-sheet.png", "r-sheet-page3.png"])
def test_anothers_file_stops_the_command_before_it_writes(edit, name):
    picture().save(name)
    assert "not made by Latentia" in edit("in/000.jpg --mask --sheet --out r.jpg", fails=True)
    assert not Path("r.jpg").exists()


def test_a_rerun_does_not_edit_what_it_wrote_among_the_photos(edit):
    edit("in --aligned --mask --sheet --out in/out")
    before = contents("in/out")
    assert "Passed over" in edit("in --aligned --mask --sheet --out in/out")
    assert contents("in/out") == before
    edit("in/out --aligned --out again")
    assert contents("again").keys() == {"000.png", "001.png", "002.png"}


def test_reading_and_compressing_overlap_within_bounds(edit, monkeypatch, two_threads):
    fill(Path("in"), 12)
    decode, compress, write = shoot.decode_photo, shoot.compressed, shoot.write_bytes
    events, later_read = [], threading.Event()

    def read(source):
        events.append(1)
        if source.name == "003.jpg":
            later_read.set()
        return decode(source)

    def compressed(*arguments):
        assert later_read.wait(20)
        return compress(*arguments)

    monkeypatch.setattr(shoot, "decode_photo", read)
    monkeypatch.setattr(shoot, "compressed", compressed)
    monkeypatch.setattr(shoot, "write_bytes", lambda *x: events.append(-1) or write(*x))
    edit("in --aligned --out out")
    assert len(contents("out")) == 12 and max(np.cumsum(events)) <= 5


def test_messages_keep_the_photos_order(edit, monkeypatch, two_threads):
    fill(Path("in"), 6), Path("in/001.jpg").write_text("no"), Path("in/003.jpg").write_text("no")
    compress, decode = shoot.compressed, shoot.decode_photo

    def compressed(photo, path, *rest):
        if path.stem in ("000", "002"):
            raise latentia.LatentiaError(f"{path} failed")
        return compress(photo, path, *rest)

    def read(source):
        if source.name == "005.jpg":
            raise Unavailable("005 stops all")
        return decode(source)

    monkeypatch.setattr(shoot, "compressed", compressed)
    monkeypatch.setattr(shoot, "decode_photo", read)
    lines = edit("in --aligned --out out", fails=True).splitlines()
    assert all(f"00{n}" in line for n, line in zip((0, 1, 2, 3, 5), lines, strict=True))
    assert contents("out").keys() == {"004.png"}


def test_a_missing_detector_is_tried_for_once(edit, monkeypatch, two_threads):
    tries = []

    def find(*_):
        tries.append(1)
        raise Unavailable("no detector")

    monkeypatch.setattr(FacePicker, "find", find)
    with pytest.raises(Unavailable):
        latentia.edit_files(
            latentia.Pipeline(tiny_model(), progress=Reporter()), "in", "out", aligned=False
        )
    assert len(tries) == 1
