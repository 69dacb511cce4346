import os
import signal

import pytest
import torch
from filelock import FileLock
from support import run, tiny_model

import latentia
from latentia.training.loop import Trainer
from latentia.training.order import batch_indices
from runs import KINDS, arguments, lay_out, weights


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
