"""Published checkpoints, directions and codes on the command line."""

import json
import warnings

import numpy as np
import pytest
import torch
from PIL import Image
from published import Case, save_as_from_cuda
from support import TINY_GENERATOR, fill, pixels, run, tiny_model

import latentia
from latentia import Code
from latentia.families.stylegan2.config import StyleGanConfig
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.images.tensors import to_image


@pytest.fixture
def cars(shared, tmp_path):
    return save_as_from_cuda(Case(shared, "e4e-cars-512").narrowed(), tmp_path / "cars.pt")


@pytest.fixture
def generator(tmp_path):
    """A generator whose codes have the shape of FFHQ's."""
    torch.manual_seed(1)
    model = StyleGAN2(StyleGanConfig(generator={"widths": [2] * 9, "mapping_layers": 1}))
    latentia.save_model(model, tmp_path / "g.safetensors")
    return tmp_path / "g.safetensors"


def test_convert_keeps_the_model_and_overwrites_no_other(cars, tmp_path, model_file):
    out, images = tmp_path / "cars.safetensors", torch.rand(1, 3, 192, 256)
    for _ in range(2):
        run("convert", cars, "--out", out)
    theirs, ours = latentia.load(cars), latentia.load(out)
    assert ours.decode(ours.encode(images)).equal(theirs.decode(theirs.encode(images)))
    assert "another model" in run("convert", cars, "--out", model_file, fails=True).stderr
    run("convert", model_file, "--faces", "--out", tmp_path / "faces.safetensors")
    assert json.loads(run("info", tmp_path / "faces.safetensors", "--json").stdout)["faces"]


def test_a_cars_model_edits_and_is_scored_on_wide_pictures(cars, tmp_path):
    photos = fill(tmp_path / "photos", 2, (90, 50))
    run("edit", photos, "--model", cars, "--by", "pc0=1", "--out", tmp_path / "out")
    assert Image.open(tmp_path / "out" / "000.png").size == (90, 50)
    options = ["--metrics", "mse,ssim", "--parts", "reconstruction,round_trip", "--by", "pc0=1"]
    result = run("evaluate", photos, "--model", cars, *options, "--mask", "bottom=0.2", "--json")
    assert "0.75" in json.loads(result.stdout)["preprocessing"]


@pytest.mark.parametrize(
    "kind", ["restyle-psp", "e2style", "hfgi", "fse", "hyperinverter", "styleres"]
)
def test_every_family_trains_on_wide_pictures(tmp_path, model_file, kind):
    settings = (
        "encoder.wide = true\nstage_steps = 1\nlosses = { perceptual = 0, latent_perceptual = 0 }"
    )
    (tmp_path / "run.toml").write_text(settings)
    options = ["--preset", f"quick-{kind}", "--config", tmp_path / "run.toml", "--batch-size", 2]
    options += ["--manipulation", "ours", "--model", model_file, "--out", tmp_path / "run"]
    run("train", "encoder", fill(tmp_path / "data", 2), *options)
    model = latentia.load(tmp_path / "run")
    assert model.decode(model.encode(torch.rand(1, 3, 12, 16))).shape == (1, 3, 12, 16)


def imported(generator, *arguments):
    out = generator.with_name(f"{len(list(generator.parent.iterdir()))}.safetensors")
    run("directions", "import", *arguments, "--model", generator, "--out", out)
    return latentia.load(out).directions


def test_published_directions_keep_their_heading_and_are_one_deviation_long(shared, generator):
    folder = shared / "conformance" / "directions"
    files = [folder / name for name in ("age.pt", "pose.pt")]
    found = imported(generator, *files)
    codes = latentia.load(generator).sample(4000, torch.Generator().manual_seed(5)).flatten(1)
    for file in files:
        given = torch.load(file, "cpu")
        unit = torch.nn.functional.normalize(given.float().expand(1, 18, 512).reshape(1, -1))[0]
        spread = (codes @ unit).std()
        assert (found[file.stem].flatten() - spread * unit).norm() < 0.05 * spread


def test_ganspace_components_move_the_chosen_rows(shared, generator, tmp_path):
    file = shared / "conformance" / "directions" / "ffhq_pca.pt"
    components = torch.load(file)["comp"]
    np.savez(tmp_path / "w.npz", lat_comp=components, lat_stdev=np.arange(80))
    np.savez(tmp_path / "z.npz", lat_comp=components.flip(0), lat_stdev=[1], act_comp=components)
    results = [imported(generator, file, "--count", 3, "--layers", "7-8", "--name", "eyes")]
    for name in ("w.npz", "z.npz"):
        pipe = latentia.Pipeline.load(generator)
        pipe.import_directions(tmp_path / name, count=3, layers="7-8", name="eyes")
        results.append(pipe.directions)
    for found in results:
        assert list(found) == ["eyes0", "eyes1", "eyes2"]
        assert found["eyes2"].any(1).nonzero().flatten().tolist() == [7, 8]
        assert torch.cosine_similarity(found["eyes2"][7:8], components[2]) > 0.9999


def test_directions_for_another_space_are_refused_or_doubted(shared, generator, tmp_path):
    folder = shared / "conformance" / "directions"
    command = "directions", "import", "--model", generator, "--out", tmp_path / "a.directions"
    first = np.load(folder / "stylegan_ffhq_age_w_boundary.npy")
    torch.save(torch.tensor(first[0]).float(), tmp_path / "renamed.pt")
    np.savez(own := tmp_path / "stylegan-ffhq_g_mapping_ipca_c80_n300000_w.npz", lat_comp=first)
    for file in (tmp_path / "renamed.pt", own):
        assert "StyleGAN 1" in run(*command, file, fails=True).stderr
    np.savez(tmp_path / "z.npz", lat_comp=first, lat_stdev=[1], act_comp=np.ones((1, 512, 4, 4)))
    assert "--use_w" in run(*command, tmp_path / "z.npz", fails=True).stderr

    assert "another generator" in run(*command, folder / "ffhq_pca.pt", "--count", 1).stderr
    pipe = latentia.Pipeline.load(generator)
    mean = pipe.model.sample(2000, torch.Generator().manual_seed(2))[:, :1].mean(0)
    torch.save({"comp": torch.ones(1, 1, 512), "mean": mean}, tmp_path / "own.pt")
    with warnings.catch_warnings(action="error"):
        pipe.import_directions(tmp_path / "own.pt")


def test_an_imported_direction_has_its_published_range_or_the_one_given(shared, generator):
    file, out = shared / "conformance/directions/age.pt", generator.with_name("a.directions")
    pipe = latentia.Pipeline.load(generator)
    pipe.import_directions(file)
    # Its publishers add up to five times the stored vector, of length 1, to each row.
    furthest = pipe.model.ranges["age"] * pipe.directions["age"][0].norm()
    assert furthest == pytest.approx(5, rel=0.05)
    run("directions", "import", file, "--range", 24, "--model", generator, "--out", out)
    assert latentia.Pipeline.load(generator, directions=out).info().ranges == {"age": 24}


def test_a_flat_direction_is_rows_in_order_and_a_foreign_one_is_refused(generator, tmp_path):
    flat = np.zeros((1, 18 * 512))
    flat[0, 3 * 512 + 5] = 1
    np.save(tmp_path / "flat.npy", flat)
    assert imported(generator, tmp_path / "flat.npy")["flat"].nonzero().tolist() == [[3, 5]]
    for array, cause in ((np.ones((1, 14, 512)), "(18, 512)"), (0 * flat, "do not vary")):
        np.save(tmp_path / "bad.npy", array)
        options = ["--model", generator, "--out", tmp_path / "out.safetensors"]
        assert (
            cause in run("directions", "import", tmp_path / "bad.npy", *options, fails=True).stderr
        )


def test_codes_pass_to_and_from_e4e_and_nvidia(tmp_path, model_file):
    photos, model = fill(tmp_path / "photos", 2), latentia.load(model_file)
    for name in ("latents.pt", "projected_w.npz"):
        run("encode", photos, "--model", model_file, "--out", tmp_path / name)
    latent = torch.load(tmp_path / "latents.pt", weights_only=True)
    assert (
        latent.shape == (2, 6, 12)
        and (np.load(tmp_path / "projected_w.npz")["w"] == latent.numpy()).all()
    )

    save_as_from_cuda(latent, tmp_path / "latents.pt")
    np.savez(tmp_path / "projected_w.npz", w=latent[:1])
    wanted = pixels(to_image(model.decode(Code(latent))[0]))
    for name in ("latents.pt", "projected_w.npz"):
        run("decode", tmp_path / name, "--model", model_file, "--out", tmp_path / name[0])
        assert np.abs(pixels(tmp_path / name[0] / "00000.png") - wanted).max() <= 1


def test_codes_never_replace_a_checkpoint(tmp_path, model_file, cars):
    before, photos = cars.read_bytes(), fill(tmp_path / "photos", 1)
    result = run("encode", photos, "--model", model_file, "--out", cars, fails=True)
    assert "not made by Latentia" in result.stderr and cars.read_bytes() == before


def test_a_conditional_generator_draws_the_class_asked_for(tmp_path):
    model = StyleGAN2(StyleGanConfig(generator=TINY_GENERATOR | {"classes": 3}))
    latentia.save_model(model, tmp_path / "g.safetensors")
    command = ["sample", "--count", 1, "--model", tmp_path / "g.safetensors", "--out", tmp_path]
    z = torch.randn(1, 12, generator=torch.Generator().manual_seed(0))
    for label in range(3):
        run(*command, "--label", label)
        wanted = to_image(model.decode(Code(model.map(z, torch.tensor([label]))))[0].detach())
        assert np.abs(pixels(tmp_path / "seed0-00000.png") - pixels(wanted)).max() <= 1
    assert "no class 3" in run(*command, "--label", 3, fails=True).stderr


@pytest.mark.parametrize("kind", ["hfgi", "hyperinverter", "styleres"])
def test_detail_is_refined_stored_and_edited(tmp_path, kind):
    model = tiny_model(kind=kind, pooled_size=2, detail_width=4, detail_depth=1)
    latentia.save_model(model, tmp_path / "m.safetensors")
    photos, chosen = fill(tmp_path / "photos", 1), ["--model", tmp_path / "m.safetensors"]
    run("encode", photos, *chosen, "--refine", 1, "--out", tmp_path / "codes.npz")
    chosen += ["--by", "wobble=1"]
    run("decode", tmp_path / "codes.npz", *chosen, "--out", tmp_path / "a")
    run("edit", photos, *chosen, "--refine", 1, "--aligned", "--out", tmp_path / "b")
    assert (pixels(tmp_path / "a" / "000.png") == pixels(tmp_path / "b" / "000.png")).all()
