"""What is particular to each family's training."""

import copy

import pytest
import torch
from support import ENCODERS, TINY_ENCODER, TINY_GENERATOR, fill, run, tiny_model

import latentia
from latentia import LatentiaError
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.families.stylegan2.config import StyleGanConfig
from latentia.families.stylegan2.importer import import_discriminator
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.networks.extractors import Dino
from latentia.training.loop import Trainer

SIZES = {"passes": 2, "pooled_size": 2, "detail_width": 4, "detail_depth": 1}
PIXELS = {"perceptual": 0, "latent_perceptual": 0}
USUAL = {"batch_size": 4, "precision": "float32", "stage_steps": 3, "losses": PIXELS}
# For each family, what learns in each stage.
LEARNERS = {
    "e2style": [{"encoder.0"}, {"encoder.1"}],
    "hfgi": [{"encoder"}, {"aligner", "consultation"}],
    "styleres": [{"encoder"}, {"reader", "gates"}],
    "sfe": [{"encoder", "fuser", "guide"}, {"editor"}],
    "hyperinverter": [{"encoder"}, {"appearance", "summarisers", "regressors"}],
}


@pytest.fixture
def data(tmp_path):
    return ImageSet(find_images([fill(tmp_path / "data", 6)]), 16, pytest.fail)


def trainer_for(data, base, **settings):
    plan = encoder_run(USUAL | settings, base.config)
    torch.manual_seed(0)
    return Trainer(new_recipe(plan, base), data, plan)


def new_trainer(data, kind, **settings):
    shape = {"preset": f"quick-{kind}", "encoder": TINY_ENCODER | SIZES}
    return trainer_for(data, tiny_model().generator, **shape | settings)


def changed_by(trainer, steps):
    """The names of the model's tensors that change, running statistics included."""
    before = {name: x.clone() for name, x in trainer.recipe.model.state_dict().items()}
    for _ in range(steps):
        trainer.advance()
    return [
        name for name, x in trainer.recipe.model.state_dict().items() if not x.equal(before[name])
    ]


def parts(names, depth=1):
    return {".".join(name.split(".")[:depth]) for name in names}


@pytest.mark.parametrize("kind", LEARNERS)
def test_each_stage_changes_its_own_networks_alone(data, kind):
    trainer = new_trainer(data, kind)
    assert trainer.config.steps == 6
    for learners in LEARNERS[kind]:
        assert parts(changed_by(trainer, 3), 1 + (kind == "e2style")) == learners


@pytest.mark.parametrize("kind", LEARNERS)
def test_an_untrained_stage_adds_nothing(data, kind):
    trainer, images = new_trainer(data, kind), data.batch(range(2))
    changed_by(trainer, 3)
    model = trainer.recipe.result().eval()
    first = model.decode(model.encode(images))
    model.stages = 2
    assert torch.allclose(model.decode(model.encode(images)), first, atol=1e-5)


@pytest.mark.parametrize("kind", ENCODERS)
def test_every_family_takes_both_papers_losses_and_resumes_exactly(data, kind):
    losses = {"manipulation": {"kind": "paper", "warm_up": 1}, "regulariser": {"kind": "greg"}}
    whole, resumed = (new_trainer(data, kind, stage_steps=2, **losses) for _ in range(2))
    changed_by(whole, 1)
    resumed.load_state_dict(copy.deepcopy(whole.state_dict()))
    for trainer in (whole, resumed):
        changed_by(trainer, 2)
    assert {"encoder/greg", "encoder/edit_jacobian"} <= whole.curves().keys()
    theirs = resumed.recipe.state_dict()
    assert all(x.equal(theirs[name]) for name, x in whole.recipe.state_dict().items())


@pytest.mark.parametrize("kind", ENCODERS)
def test_every_family_trains_for_a_generator_larger_than_its_input(tmp_path, kind):
    generator = StyleGAN2(StyleGanConfig(generator=TINY_GENERATOR | {"widths": [8] * 5}))
    shape = {"preset": f"quick-{kind}", "encoder": TINY_ENCODER | SIZES, "stage_steps": 1}
    side = encoder_run(shape, generator.config).encoder.image_width(64)
    data = ImageSet(find_images([fill(tmp_path, 4)]), side, pytest.fail)
    trainer = trainer_for(data, generator, **shape, manipulation={"kind": "ours"})
    assert "encoder" in parts(changed_by(trainer, 2))


def test_each_stage_starts_its_decay_afresh(data):
    trainer = new_trainer(
        data, "hfgi", learning_rate=0.01, decay={"start": 0, "end": 2, "floor": 0}
    )
    changed_by(trainer, 5)
    assert trainer.phases[1].optimizer.param_groups[0]["lr"] == pytest.approx(0.005)


def test_a_longer_last_stage_decays_over_its_whole_length(data):
    trainer = new_trainer(data, "hfgi", learning_rate=0.01, stage_steps=2, steps=10)
    changed_by(trainer, 7)
    assert trainer.phases[1].optimizer.param_groups[0]["lr"] == pytest.approx(0.01 * (1 - 0.98 / 2))


@pytest.mark.parametrize("kind", ENCODERS)
def test_fine_tuning_keeps_stored_codes_valid(data, kind):
    base = tiny_model(kind=kind, **SIZES)
    trainer = trainer_for(data, base, fine_tune=True, manipulation={"kind": "ours"})
    assert "encoder" in parts(changed_by(trainer, 2))
    assert trainer.recipe.result().fingerprint() == base.fingerprint()


@pytest.mark.parametrize("kind", ["hfgi", "styleres"])
def test_an_e4e_is_inherited_whole_and_stays_frozen(data, kind):
    base, images = tiny_model(kind="e4e"), data.batch(range(2))
    trainer = trainer_for(data, base, preset=f"quick-{kind}")
    assert trainer.config.steps == 3 and parts(changed_by(trainer, 3)) == LEARNERS[kind][1]
    assert trainer.recipe.result().encode(images).latent.equal(base.encode(images).latent)
    # A loss on the latents needs an e4e that learns.
    edits = {"preset": f"quick-{kind}", "manipulation": {"kind": "ours"}}
    assert not encoder_run(edits, base.config).inherit
    with pytest.raises(LatentiaError, match="fine-tune the e4e first"):
        encoder_run(edits | {"inherit": True}, base.config)
    with pytest.raises(LatentiaError, match="must be an e4e"):
        encoder_run({"preset": kind, "inherit": True}, tiny_model().config)


def test_a_named_arcface_is_never_passed_over(data):
    with pytest.raises(LatentiaError, match="does not hold ArcFace"):
        new_trainer(data, "psp", losses=PIXELS | {"identity": 1}, arcface_file="unread.pth")


def test_dino_serves_for_the_identity_of_other_things_and_says_so(data):
    losses = PIXELS | {"pixel": 0, "identity": 1}
    trainer = new_trainer(data, "psp", losses=losses, generated=0)
    assert isinstance(trainer.recipe.likeness.identity, Dino)
    assert "encoder.heads.0.linear.weight" in changed_by(trainer, 1)
    assert "DINOv2" in trainer.recipe.notes(data, 0)[0]


def test_the_adversarial_loss_starts_from_a_pickles_discriminator(shared, tmp_path, model_file):
    pickle = shared / "conformance" / "tensorflow-pickle-16" / "network.pkl"
    settings = "losses = { adversarial = 0.1, perceptual = 0 }\nadversarial_start = 2\n"
    (tmp_path / "run.toml").write_text(
        f"{settings}stage_steps = 2\ndiscriminator_file = '{pickle}'"
    )
    options = ["--preset", "quick-hyperinverter", "--config", tmp_path / "run.toml"]
    options += ["--batch-size", 2, "--model", model_file, "--out", tmp_path / "run"]
    command = ["train", "encoder", fill(tmp_path / "data", 4), *options]
    assert (
        "last stage starts at step 2, so it stays untrained" in run(*command, "--steps", 2).stderr
    )
    name, original = "image_judge.discriminator.fc.weight", import_discriminator(pickle).fc.weight

    def saved():
        return torch.load(tmp_path / "run" / "checkpoint.pt")["recipe"][name]

    assert saved().equal(original)
    assert "untrained" not in run(*command).stderr and not saved().equal(original)
    assert "stage 2/adversarial" in (tmp_path / "run" / "curves.csv").read_text()
    assert latentia.load(tmp_path / "run").facts()["encoder"] == "hyperinverter"
