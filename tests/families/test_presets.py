import pytest
import torch
from support import ENCODERS
from torch._subclasses import FakeTensorMode

from latentia import LatentiaError
from latentia.core.settings import read_settings
from latentia.families.build import new_model
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import plan_run
from latentia.families.stylegan2.config import GeneratorConfig, StyleGanConfig
from latentia.families.stylegan2.presets import GENERATOR_PRESETS, SIZES, generator_run
from latentia.training.config import Decay


def test_flags_beat_the_file_which_beats_the_preset(tmp_path):
    file = tmp_path / "run.toml"
    file.write_text("steps = 7\nseed = 3\n[generator]\nlatent_size = 20\n", "utf-8-sig")
    run = generator_run(read_settings(file, {"steps": 9, "seed": None, "size": 32}))
    assert (run.steps, run.seed, run.generator.latent_size, run.generator.size) == (9, 3, 20, 32)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"generator": {"latent_sise": 8}}, "no setting generator.latent_sise"),
        ({"size": 48}, "choose one of 8, 16, 32"),
        ({"preset": "fast"}, "choose one of quick"),
        ({"steps": 0}, "steps.*greater than 0"),
        ({"size": 32, "generator": {"widths": [8, 8, 8]}}, "32 px.*16 px"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(LatentiaError, match=message):
        generator_run(settings)


def test_the_paper_preset_is_config_f():
    generator = generator_run({"preset": "paper"}).generator
    assert generator == GeneratorConfig(widths=(512, 512, 512, 512, 512, 256, 128, 64, 32))


@pytest.mark.parametrize("preset", GENERATOR_PRESETS)
def test_generator_presets_exist_at_every_size(preset):
    sizes = [generator_run({"preset": preset, "size": size}).generator.size for size in SIZES[1:]]
    assert sizes == [16, 32, 64, 128, 256, 512, 1024]


@pytest.mark.parametrize("size", [8, 64, 1024])
@pytest.mark.parametrize("preset", [*ENCODERS, *(f"quick-{kind}" for kind in ENCODERS)])
def test_encoder_presets_fit_every_generator(preset, size):
    base = StyleGanConfig(generator=generator_run({"preset": "small", "size": size}).generator)
    encoder = encoder_run({"preset": preset}, base).encoder
    with FakeTensorMode():
        model = new_model(InverterConfig(generator=base.generator, encoder=encoder)).eval()
        code = model.encode(torch.empty(2, 3, model.input_size, model.input_size))
        assert {name: x.shape[1:] for name, x in code.detail.items()} == model.detail_shapes
        assert model.generator.decode(code).shape == (2, 3, size, size)


def test_decay_is_linear_between_its_steps():
    decay = Decay(start=10, end=20, floor=0.2)
    assert [decay.factor(s) for s in (0, 10, 15, 20, 99)] == pytest.approx([1, 1, 0.6, 0.2, 0.2])


def test_a_published_encoder_is_fine_tuned_at_the_published_rate():
    model = InverterConfig(generator={"widths": [8] * 9}, encoder={"kind": "e4e"})
    run = encoder_run({"fine_tune": True}, model)
    assert (run.learning_rate, run.equalised_pace) == (pytest.approx(1e-4), 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"steps = 5\nlearning_rate = 0,001", "decimal point, and no comma, in: learning_rate"),
        (b'perceptual_file = "C:\\Users\\a"', "forward slashes"),
        (b"My settings\nsteps = 5", "title or remark with #: My settings"),
        (b"flip = False", "lower case, in: flip"),
        ("preset = “quick”".encode(), "plain double quotes"),
        (b"Steps = 5", "Steps. Write it in lower case"),
        ("steps = 5".encode("utf-16"), "not in UTF-8"),
    ],
)
def test_settings_as_people_type_them_name_the_mend(tmp_path, content, cause):
    (tmp_path / "run.toml").write_bytes(content)
    with pytest.raises(LatentiaError, match=cause):
        generator_run(read_settings(tmp_path / "run.toml", {}))


def test_values_in_quotes_count_as_they_do_without():
    model = InverterConfig(generator={"widths": [8] * 3}, encoder={"kind": "e4e"})
    assert generator_run({"size": "16"}).generator.size == 16
    assert plan_run("ae", {"size": "16"}).autoencoder.size == 16
    run = encoder_run({"size": "16", "fine_tune": "false"}, model)
    assert run == encoder_run({"fine_tune": False}, model)
