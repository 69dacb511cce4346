"""In Explore every picture and download follows every control, and saved directions come back."""

import numpy as np
import pytest
import torch
from browsing import (
    box,
    button,
    choose,
    downloaded,
    drop,
    editor_of,
    expect,
    in_sight,
    reload,
    settle,
    shown,
    slide,
    slider,
)
from support import pixels

import latentia
from latentia.api.directions import components
from latentia.io.images.sheet import sheet

LABELS = {
    "variety": "Variety",
    "share": "From the first to the second",
    "row": "Coarse layers from the first",
    "component": "Component",
    "strength": "Strength",
}
START = {"seed": 0, "variety": 0.8, "share": 0.5, "row": 4, "component": 0, "strength": 2}
START |= {"first": None, "second": None, "layers": None}
PHOTOS = [("first", 0), ("seed", 1), ("second", 1), ("first", None), ("second", None)]
CHANGES = {
    "Sample": [("seed", 1), ("variety", 0.75)],
    "Blend": [("share", 0.25), *PHOTOS],
    "Mix styles": [("row", 2), *PHOTOS],
    "Components": [("seed", 1), ("component", 3), ("strength", 3.5), ("layers", "0-1")]
    + [("first", 0), ("first", None)],
}


def outputs(tool, pipe, walls, now):
    """Each picture's place, the name of its download, and what the Python interface draws."""
    model, rng = pipe.model, torch.Generator().manual_seed(now["seed"])
    samples = [latentia.Code(model.sample(1, rng)) for _ in range(2)]
    first, second = (
        sample if now[end] is None else pipe.encode(walls[now[end]]).batches[0]
        for end, sample in zip(("first", "second"), samples, strict=True)
    )

    def drawn(*codes):
        images = [pipe.decode(code)[0] for code in codes]
        return sheet([images]) if codes[1:] else images[0]

    if tool == "Sample":
        images = pipe.sample(8, seed=now["seed"], truncation=now["variety"])
        return [("#samples img", "samples", sheet([images[:4], images[4:]]))]
    if tool == "Components":
        step = now["strength"] * components(model, 30, now["layers"])[now["component"]]
        codes = [first.moved(float(x) * step) for x in np.linspace(-1, 1, 7)]
        return [("#component .strip", "strip", drawn(*codes))]
    place = tool.split()[0].lower()
    ends = [
        (f"#{place} [alt=First]", None, drawn(first)),
        (f"#{place} [alt=Second]", None, drawn(second)),
    ]
    if tool == "Mix styles":
        latent = second.latent.clone()
        latent[:, : now["row"]] = first.latent[:, : now["row"]]
        return [*ends, ("[alt=Mix]", "mix", drawn(latentia.Code(latent, first.detail)))]
    line = drawn(first, *(first.towards(second, n / 8) for n in range(1, 9)))
    blend = drawn(first.towards(second, now["share"]))
    return [*ends, ("[alt=Blend]", "blend", blend), ("#blend-sweep .strip", "strip", line)]


def enter(page, name, value, walls):
    if name == "seed":
        box(page, "Seed").press("ArrowUp")
    elif name == "variety":
        slider(page, "Variety").press("ArrowLeft")
    elif name == "layers":
        page.get_by_role("textbox", name="Layers").fill(value)
    elif name in LABELS:
        slide(page, LABELS[name], value)
    elif value is None:
        button(page, f"Remove the {name} photo").click()
    else:
        drop(page, name, walls[value])


@pytest.mark.parametrize("tool", CHANGES)
def test_every_output_follows_every_input(tool, tiny_editor, tiny_file, visit, walls, tmp_path):
    page, pipe, now = visit(tiny_editor), latentia.Pipeline.load(tiny_file), dict(START)
    choose(page, "Explore"), choose(page, tool)
    if tool == "Blend":
        button(page, "Sweep the blend").click()
    last = None
    for name, value in CHANGES[tool]:
        enter(page, name, value, walls)
        now[name] = value
        pictures = []
        for place, download, wanted in outputs(tool, pipe, walls, now):
            pictures.append(shown(page, place))
            assert abs(pictures[-1] - pixels(wanted)).max() <= 1, (name, place)
            if download:
                assert (pixels(downloaded(page, download, tmp_path)) == pictures[-1]).all()
        if tool in ("Blend", "Components"):
            pictures.append(downloaded(page, "animation", tmp_path).read_bytes())
            assert name == "share" or not last or pictures[-1] != last[-1]
        assert not last or not all(map(np.array_equal, pictures, last))
        last = pictures
    reload(page)
    assert (shown(page, outputs(tool, pipe, walls, now)[0][0]) == last[0]).all()


def test_bad_numbers_and_layers_get_no_further_than_the_page(tiny_editor, visit, tmp_path):
    page = visit(tiny_editor)
    choose(page, "Explore")
    for text, seed in (("7", 7), ("", 7), ("-1", 0), ("1e20", 2**32 - 1), ("2.4", 2)):
        box(page, "Seed").fill(text)
        assert downloaded(page, "samples", tmp_path).name == f"seed{seed}.png"
        expect(box(page, "Seed")).to_have_value(str(seed))
    expect(page.get_by_role("alert")).to_have_count(0)
    choose(page, "Components")
    page.get_by_role("textbox", name="Layers").fill("top")
    expect(page.get_by_role("alert")).to_contain_text("top")
    expect(button(page, "Download the strip")).to_be_hidden()


def test_a_saved_direction_reaches_every_visitor_and_the_next_start(
    tiny_file, visit, walls, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with editor_of(tiny_file) as server:
        page, other = visit(server, (360, 640)), visit(server)
        choose(page, "Explore"), choose(page, "Components"), slide(page, "Component", 3)
        page.get_by_role("textbox", name="Name").fill("light")
        settle(page)
        for answer in ("Saved light in tiny.directions", "called light already"):
            button(page, "Save as a direction").click()
            in_sight(page.get_by_text(answer), button(page, "Save as a direction"))
        expect(slider(other, "light")).to_be_visible()
    pipe = latentia.Pipeline.load(tiny_file, directions="tiny.directions")
    pipe.fit_components(4)
    torch.testing.assert_close(pipe.directions["light"], pipe.directions["pc3"], atol=1e-3, rtol=0)

    with editor_of(tiny_file) as server:
        page = visit(server)
        drop(page, "photo", walls[0])
        slide(page, "light", 3)
        assert (shown(page) == pixels(pipe.edit(walls[0], {"light": 3}))).all()
