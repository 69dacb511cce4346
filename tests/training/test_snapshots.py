import shutil

import pytest
import torch
from support import run
from tiny_runs import arguments, lay_out, weights

from latentia.training.loop import Trainer
from latentia.training.snapshots import Snapshots


@pytest.mark.parametrize("kind", ["ae", "adversarial", "diffusion"])
def test_a_run_that_diverges_leaves_a_sound_model_and_checkpoint(tmp_path, monkeypatch, kind):
    lay_out(tmp_path)
    advance, sound = Trainer.advance, {}

    def diverging(self):
        if self.step == 1:
            sound["model"] = weights(tmp_path / "run")
            for group in self.phases[0].optimizer.param_groups:
                for parameter in group["params"]:
                    parameter.data += 3 * torch.randn_like(parameter)
        advance(self)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "advance", diverging)
        run(*arguments(kind, tmp_path, "run", 6), "--save-every", 1)
    kept = sorted((tmp_path / "run" / "snapshots").iterdir())
    assert len(kept) == 3 and weights(kept[0]) == sound["model"] != weights(tmp_path / "run")
    shutil.copytree(kept[0], tmp_path / "again")
    assert "resuming from step 1" in run(*arguments(kind, tmp_path, "again", 2)).stderr


def test_a_finished_run_that_is_lengthened_into_divergence_keeps_its_model(tmp_path, monkeypatch):
    lay_out(tmp_path)
    run(*arguments("fse", tmp_path, "run", 2))
    finished, advance = weights(tmp_path / "run"), Trainer.advance
    assert not (tmp_path / "run" / "snapshots").exists()

    def diverging(self):
        advance(self)
        self.recipe.model.subspace.expand.weight.data *= 1000

    monkeypatch.setattr(Trainer, "advance", diverging)
    message = run(*arguments("fse", tmp_path, "run", 3)).stderr
    assert "may have diverged" in message and "0000002" in message
    assert weights(tmp_path / "run" / "snapshots" / "0000002") == finished


def test_snapshots_are_the_best_save_and_others_spread_over_the_run(tmp_path):
    snapshots = Snapshots(tmp_path / "snapshots", [model := tmp_path / "model"])
    for step in range(1, 100):
        model.write_text(str(step))
        snapshots.offer(step, abs(step - 7), now=step + 1)
        if step == 1:
            (snapshots.folder(1) / "notes.txt").write_text("mine")
    best, middle, late = sorted(int(path.read_text()) for path in tmp_path.glob("*/*/model"))
    assert best == 7 and min(middle - best, late - middle) > 15 and late > 50
    assert (snapshots.folder(1) / "notes.txt").exists()
