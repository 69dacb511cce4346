"""Training as CUDA graphs, against the same steps launched one by one."""

import pytest
import torch
from support import fill, tiny_model

from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
RUNS = {
    "greg": ("ae", {"preset": "paper", "regulariser": {"kind": "greg"}}),
    "gaussian": ("vae", {"regulariser": {"kind": "gaussian"}}),
    "guided": ("stylegan2", {"method": {"critics_start": 2}}),
    "projected": ("stylegan2", {"preset": "projected", "method": {"critics_start": 2}}),
    "fse": ("encoder", {"preset": "sharp", "optimizer": "adam"}),
}


@pytest.mark.parametrize("name", RUNS)
def test_replayed_steps_have_the_same_losses(tmp_path, name):
    def trained(graphs):
        torch.manual_seed(0)
        trainer = Trainer(new_recipe(run, base), data, run.model_copy(update={"graphs": graphs}))
        for _ in range(12):
            trainer.advance()
        assert len(trainer._graphs) == graphs * len(trainer.phases)
        return trainer.recent_losses()

    kind, settings = RUNS[name]
    fill(tmp_path / "data", 40, size=(24, 20))
    data = ImageSet(find_images([tmp_path / "data"]), 16, pytest.fail)
    base = tiny_model() if kind == "encoder" else None
    own = {"size": 16, "batch_size": 8, "precision": "float32"}
    run = plan_run(kind, settings | own, base and base.config)
    assert trained(True) == pytest.approx(trained(False), rel=0.05, abs=2e-3)
