import errno
import io
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from support import fill, run, tiny_model
from tiny_runs import KINDS, arguments, lay_out, weights

import latentia
from latentia.core.settings import merge
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer, batch_indices


@pytest.fixture
def train(tmp_path):
    lay_out(tmp_path)

    def train(out, steps, *more, kind="guided", extra="", fails=False):
        return run(*arguments(kind, tmp_path, out, steps, extra), *more, fails=fails)

    return train


@pytest.mark.parametrize("kind", KINDS)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, train, kind):
    train("whole", 9, kind=kind)
    train("parts", 5, kind=kind)
    halfway = weights(tmp_path / "parts")
    assert "resuming from step 5" in train("parts", 9, "--save-every", 2, kind=kind).stderr
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole") != halfway
    curves = [(tmp_path / name / "curves.csv").read_text() for name in ("whole", "parts")]
    assert curves[0] == curves[1]
    grids = sorted(path.name for path in (tmp_path / "parts" / "samples").iterdir())
    assert grids == [f"{step:07}.png" for step in (5, 6, 8, 9)]
    assert latentia.load(tmp_path / "parts").size == 16


def test_a_changed_run_is_refused_and_left_alone(tmp_path, train):
    train("run", 2)
    before = weights(tmp_path / "run")
    assert "seed = 0, not 1" in train("run", 4, "--seed", 1, fails=True).stderr
    assert "past --steps 1" in train("run", 1, fails=True).stderr
    (tmp_path / "data" / "000.jpg").unlink()
    assert "different images" in train("run", 4, fails=True).stderr
    (tmp_path / "run" / "checkpoint.pt").unlink()
    assert "no checkpoint" in train("run", 4, fails=True).stderr
    assert weights(tmp_path / "run") == before


def test_a_setting_that_a_checkpoint_predates_counts_as_its_default(tmp_path, train):
    train("run", 1, kind="fse")
    state = torch.load(tmp_path / "run" / "checkpoint.pt")
    del state["config"]["regulariser"]
    torch.save(state, tmp_path / "run" / "checkpoint.pt")
    changed = train("run", 2, "--regulariser", "greg", kind="fse", fails=True)
    assert "regulariser.kind = none, not greg" in changed.stderr
    assert "another kind of model" in train("run", 2, kind="ae", fails=True).stderr
    assert "resuming from step 1" in train("run", 2, kind="fse").stderr


def test_fine_tuning_starts_from_the_encoder_and_keeps_stored_codes_valid(
    tmp_path, train, model_file
):
    latentia.save_model(base := tiny_model(detail_channels=3), model_file)
    train("run", 2, kind="fine-tuned")
    tuned = latentia.load(tmp_path / "run")
    assert tuned.fingerprint() == base.fingerprint() and tuned.config.encoder == base.config.encoder
    assert 0 < (tuned.encoder.heads.weight - base.encoder.heads.weight).abs().max() < 0.01


def test_a_nan_names_its_step_and_term_and_spares_the_checkpoint(tmp_path, train):
    result = train("run", 30, "--save-every", 1, extra="learning_rate = 1e30", fails=True)
    assert "The loss generator/pixel became nan at step 2" in result.stderr
    assert latentia.load(tmp_path / "run").size == 16


def test_ctrl_c_saves_at_the_end_of_the_step(tmp_path, train, monkeypatch):
    advance = Trainer.advance

    def interrupted(self):
        if self.step == 2:
            os.kill(os.getpid(), signal.SIGINT)
        advance(self)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "advance", interrupted)
        train("run", 4, fails=True)
    assert "resuming from step 3" in train("run", 4).stderr


def test_two_runs_cannot_share_a_folder(tmp_path, train):
    with FileLock(tmp_path / "run" / ".lock"):
        assert "Another run" in train("run", 1, fails=True).stderr


def test_a_bad_image_is_named_and_the_rest_train(tmp_path, train):
    cut = tmp_path / "data" / "003.jpg"
    cut.write_bytes(cut.read_bytes()[:-60])
    assert "003.jpg could not be read" in train("run", 1, fails=True).stderr
    assert (tmp_path / "run" / "model.safetensors").exists()


def test_each_epoch_shows_every_image_once_in_a_new_order():
    order = [index for step in range(5) for index in batch_indices(7, step, 4, 10)]
    assert sorted(order[:10]) == sorted(order[10:]) == list(range(10))
    assert order[:10] != order[10:]


def test_a_full_disk_is_named_and_spares_the_checkpoint(tmp_path, train, monkeypatch):
    class Full(io.FileIO):
        def write(self, data):
            if self.tell() + len(data) > 5000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    train("whole", 4, kind="ae"), train("run", 2, kind="ae")
    opening = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "open", lambda p, *a, **k: Full(p, "w+") if a == ("w+b",) else opening(p, *a, **k)
        )
        message = train("run", 4, kind="ae", fails=True).stderr
    assert "checkpoint.pt could not be written: No space left on device. Make room" in message
    assert not list((tmp_path / "run").glob("*.partial"))
    assert "resuming from step 2" in train("run", 4, kind="ae").stderr
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")


def test_a_flipped_bit_in_a_checkpoint_is_noticed(tmp_path, train):
    train("run", 1, kind="ae")
    content = bytearray((tmp_path / "run/checkpoint.pt").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "run/checkpoint.pt").write_bytes(content)
    assert "is damaged" in train("run", 2, kind="ae", fails=True).stderr


def test_a_run_among_its_images_resumes_and_overwrites_none(tmp_path, train):
    train("data/run", 1, kind="ae")
    assert "resuming from step 1" in train("data/run", 2, kind="ae").stderr
    (tmp_path / "data/000.jpg").rename(tmp_path / "data/curves.png")
    assert "holds curves.png but no checkpoint" in train("data", 1, kind="ae", fails=True).stderr


def test_a_resumed_run_refuses_another_latent_size_or_a_misspelt_key(train):
    train("run", 1, kind="ae")
    for extra, cause in (
        ("autoencoder.latent_size = 7", "latent_size = 100, not 7"),
        ("sede = 1", "no setting sede"),
    ):
        assert cause in train("run", 2, kind="ae", extra=extra, fails=True).stderr


def test_a_missing_network_stops_a_run_before_its_first_step(tmp_path, train, monkeypatch):
    def offline(*_, **__):
        raise OSError("offline")

    monkeypatch.setattr("latentia.networks.pretrained.hf_hub_download", offline)
    message = train("run", 1, kind="ae", extra="losses.perceptual = 1", fails=True).stderr
    assert "resnet18" in message and "perceptual_file" in message
    assert not (tmp_path / "run").exists()


def as_first_stored(folder, **settings):
    """Make the checkpoint one of the first release, whose schedules ignored the run's length."""
    state = torch.load(folder / "checkpoint.pt")
    state["config"] = {k: v for k, v in state["config"].items() if k not in ("given", "identity")}
    state["config"] = merge(state["config"], settings)
    torch.save(state, folder / "checkpoint.pt")


def test_the_schedule_follows_the_length_unless_the_run_was_stored_without(tmp_path):
    command = ["train", "ae", fill(tmp_path / "data", 4), "--size", 8, "--batch-size", 4]
    command += ["--preset", "quick"]

    def last_rate(out, steps):
        run(*command, "--out", tmp_path / out, "--steps", steps)
        return torch.load(tmp_path / out / "checkpoint.pt")["optimizers"][0]["param_groups"][0][
            "lr"
        ]

    # The rate falls to 2% over the second half, and the last step is one before the end.
    assert last_rate("new", 4) == pytest.approx(1e-3 * (1 - 0.98 / 2))
    shutil.copytree(tmp_path / "new", tmp_path / "old")
    assert last_rate("new", 8) == pytest.approx(1e-3 * (1 - 0.98 * 3 / 4))
    as_first_stored(tmp_path / "old", decay={"start": 1250, "end": 2500})
    assert [last_rate("old", steps) for steps in (6, 8)] == [1e-3, 1e-3]


@pytest.mark.parametrize("kind", ["fine-tuned", "e4e"])
def test_a_strength_means_deviations_of_the_new_encoders_codes(tmp_path, train, kind):
    train("run", 3, kind=kind)
    model, before = latentia.load(tmp_path / "run"), tiny_model().directions["wobble"].flatten()
    images = ImageSet(find_images([tmp_path / "data"]), model.input_size, pytest.fail)
    direction = model.directions["wobble"].flatten()
    along = model.encode(images.batch(range(12))).latent.flatten(1) @ direction
    assert (along / direction.square().sum()).std() == pytest.approx(1, abs=1e-3)
    assert torch.cosine_similarity(direction, before, dim=0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("kind", "extra", "cause"),
    [
        ("fse", "losses.identity = 0.1\ncard.faces = true", "name them as arcface_file"),
        ("e4e", "losses.latent_pixel = 1", "it is for fse, and the encoder is e4e"),
        ("fse", "losses.code = 1\ngenerated = 0.1", "needs generated images"),
        ("kl", "regulariser = {kind = 'gaussian', window = 0}\naccumulate = 2", "would see 2"),
    ],
)
def test_a_loss_that_could_not_act_is_refused(tmp_path, train, kind, extra, cause):
    assert cause in train("run", 1, kind=kind, extra=extra, fails=True).stderr
    assert not (tmp_path / "run" / "checkpoint.pt").exists()


def test_a_stored_run_for_faces_goes_on_with_dino(tmp_path, train):
    extra = "losses.identity = 0.1\nidentity = 'dino'"
    train("run", 1, kind="fse", extra=extra)
    as_first_stored(tmp_path / "run", card={"faces": True})
    extra = "losses.identity = 0.1\ncard.faces = true"
    assert "resuming from step 1" in train("run", 2, kind="fse", extra=extra).stderr
