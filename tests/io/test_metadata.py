"""What a result keeps and records, from files laid out as other programs write them."""

import struct
from xml.etree import ElementTree

import pytest
from PIL import Image, PngImagePlugin
from support import picture, run, tiny_model

import latentia
from latentia.io.images.metadata import recorded_input
from latentia.io.images.read import read_photo
from latentia.io.images.sources import Source
from latentia.io.images.write import save_photo

ARTIST, COPYRIGHT, CAPTION, SOFTWARE, ACROSS, DOWN, UNIT = 315, 33432, 270, 305, 282, 283, 296
TEXTS = "山田 Żak", "© José", "Café <b> & co"
XMP = """<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:t="http://ns.adobe.com/tiff/1.0/"
 xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:City="Berlin" t:XResolution="3000/10"
 t:YResolution="300/1"><dc:creator><rdf:Seq><rdf:li>山田 Żak</rdf:li></rdf:Seq></dc:creator>
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">© José</rdf:li></rdf:Alt></dc:rights>
<dc:description><rdf:Alt><rdf:li xml:lang="de">Berlin</rdf:li>
<rdf:li xml:lang="x-default">Café &lt;b> &amp; co</rdf:li></rdf:Alt></dc:description>
<p:Pantry><rdf:Description><dc:creator>Berlin</dc:creator></rdf:Description></p:Pantry>
</rdf:Description></rdf:RDF></x:xmpmeta>   <?xpacket end="w"?>\0""".encode()
IPTC = b"".join(
    struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text
    for number, text in (
        (80, TEXTS[0].encode()),
        (90, b"Berlin"),
        (116, TEXTS[1].encode("latin-1")),
        (120, TEXTS[2].encode()),
    )
)


def exif(tags):
    made = Image.Exif()
    made.update(tags)
    return made.tobytes()


def chunks(texts):
    made = PngImagePlugin.PngInfo()
    for name, text in texts.items():
        made.add_text(name, text)
    return made


def photoshop_segment():
    body = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(IPTC)) + IPTC
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body


def rewritten(path, suffix):
    save_photo(
        read_photo(Source(path.name, path)),
        out := path.with_name(f"r{path.stem}.{suffix}"),
        "edited",
        ["ab"],
    )
    return out


IN_EXIF = dict(zip((ARTIST, COPYRIGHT, CAPTION), map(str.encode, TEXTS), strict=True))
IN_PNG = dict(zip(("Author", "Copyright", "Description"), TEXTS, strict=True))
PLACES = {
    "exif.jpg": {"exif": exif(IN_EXIF | {ACROSS: 118.11, DOWN: 118.11, UNIT: 3}), "dpi": (72, 72)},
    "xmp.jpg": {"xmp": XMP, "exif": exif({CAPTION: "DIGITAL CAMERA", ARTIST: "?? ?ak"})},
    "xmp.webp": {"xmp": XMP},
    "xmp.heic": {"xmp": XMP},
    "iptc.jpg": {"extra": photoshop_segment(), "dpi": (300, 300), "xmp": b"<broken"},
    "iptc.tif": {"tiffinfo": {33723: IPTC}, "dpi": (300, 300)},
    "text.png": {"pnginfo": chunks(IN_PNG | {"Location": "Berlin"}), "dpi": (300, 300)},
    "raw.png": {"pnginfo": chunks({"Raw profile type xmp": f"\nxmp\n {len(XMP)}\n{XMP.hex()}\n"})},
}


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
@pytest.mark.parametrize("name", PLACES)
def test_credit_caption_and_resolution_are_kept_and_no_place(tmp_path, name, suffix):
    picture().save(tmp_path / name, **PLACES[name])
    out = rewritten(tmp_path / name, suffix)
    with Image.open(out) as result:
        tags, packet = result.getexif(), ElementTree.fromstring(result.info["xmp"])
        assert {tag: tags[tag].encode("latin-1") for tag in IN_EXIF} == IN_EXIF
        assert tuple(x.text for x in packet.iterfind(".//{*}li")) == TEXTS
        assert suffix != "png" or IN_PNG.items() <= result.info.items()
        assert (tags[ACROSS], tags[UNIT]) == (300, 2)
        assert suffix == "webp" or result.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert b"Berlin" not in out.read_bytes() and recorded_input(out) == "ab"


def test_a_long_or_odd_caption_still_fits_a_jpeg(tmp_path):
    texts = {"Description": "写\x01" * 50_000, "Author": "写" * 50_000, "Copyright": "&" * 50_000}
    picture().save(tmp_path / "a.png", pnginfo=chunks(texts))
    packet = ElementTree.fromstring(Image.open(rewritten(tmp_path / "a.png", "jpg")).info["xmp"])
    assert packet.find(".//{*}description//{*}li").text.startswith("写 写")


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_a_mark_in_the_description_is_recognised_and_is_no_caption(tmp_path, suffix):
    text = "This image was edited with a neural network. (Latentia input: 12cd)"
    old = {"exif": exif({SOFTWARE: "Latentia", CAPTION: text})}
    if suffix == "png":
        old = {"pnginfo": chunks({"Software": "Latentia", "Description": text})}
    picture().save(path := tmp_path / f"a.{suffix}", **old)
    assert recorded_input(path) == "12cd" and b"12cd" not in rewritten(path, suffix).read_bytes()


def test_a_result_records_its_model_and_edits(tmp_path, model_file):
    def record(name):
        packet = ElementTree.fromstring(Image.open(tmp_path / name).info["xmp"])
        return [packet.findtext(f".//{{*}}{x}") for x in ("Model", "Fingerprint", "Edits")]

    picture().save(photo := tmp_path / "a.png")
    run("edit", photo, "--by", "wobble=-1.5", "--model", model_file, "--out", tmp_path / "r.jpg")
    assert record("r.jpg") == ["tiny.safetensors", tiny_model().fingerprint(), "wobble=-1.5"]
    pipe = latentia.Pipeline.load(model_file)
    edit = pipe.open(photo)
    edit.move(0, pipe.offset({"wobble": 2}), {"wobble": 2, "unused": 0})
    edit.save(tmp_path / "r.png")
    assert record("r.png")[1:] == [tiny_model().fingerprint(), "wobble=2"]
