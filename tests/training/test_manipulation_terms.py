import pytest
import torch
from support import fill, run, tiny_autoencoder, tiny_model

from latentia import LatentiaError
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.losses import manipulation_loss
from latentia.training.config import Manipulation
from latentia.training.loop import Trainer
from latentia.training.manipulation import ManipulationTerms

MODELS = {
    "fse": lambda: tiny_model(detail_channels=2, detail_follows=True),
    "e4e": lambda: tiny_model(kind="e4e"),
    "ae": lambda: tiny_autoencoder("ae"),
    "vae": lambda: tiny_autoencoder("vae", grey=True),
}


def terms_for(model, **settings):
    return ManipulationTerms(Manipulation(**{"kind": "ours", "warm_up": 0} | settings), model, 1)


@pytest.fixture
def images():
    return torch.rand(8, 3, 16, 16, generator=torch.Generator().manual_seed(0)) * 2 - 1


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    "settings", [{}, {"kind": "paper"}, {"exact": True, "radius": 0.2}], ids=str
)
def test_the_encoder_alone_learns_and_no_statistic_moves(images, kind, settings):
    model = MODELS[kind]().requires_grad_().train()
    before = {name: x.clone() for name, x in model.named_buffers()}
    terms = terms_for(model, **settings)(model, images, 0)
    assert set(terms) == {"edit_latent", "edit_jacobian", "edit_semantic"}
    sum(terms.values()).backward()
    learning = {n for n, p in model.named_parameters() if p.grad is not None and p.grad.any()}
    assert any(name.startswith("encoder") for name in learning)
    assert not any(name.startswith(("decoder", "subspace.expand")) for name in learning)
    assert model.training and all(x.equal(before[name]) for name, x in model.named_buffers())


@pytest.mark.parametrize("exact", [False, True])
def test_without_detail_the_terms_are_the_public_loss(images, exact):
    model = tiny_autoencoder("ae")
    # Tanh keeps the pictures within the range that training clips them to.
    model.decoder = torch.nn.Sequential(model.decoder, torch.nn.Tanh())
    weights = {"latent": 0.3, "jacobian": 2.0, "semantic": 0.7, "radius": 0.2, "exact": exact}
    terms = terms_for(model, share=1, **weights)
    torch.manual_seed(1)
    ours = sum(terms(model, images, 0).values())
    torch.manual_seed(1)
    public = manipulation_loss(
        lambda x: model.encode(x).latent,
        model.decoder,
        model.encode(images).latent,
        directions=model.directions["wobble"][None],
        **weights,
    )
    assert ours.item() == pytest.approx(public.item(), rel=1e-4)


def test_the_projector_follows_through_the_warm_up_and_then_stays(images):
    model = tiny_autoencoder("ae")
    terms, weight = terms_for(model, projector=True, warm_up=2), next(model.encoder.parameters())
    same = []
    for step in range(5):
        weight += 0.1
        terms(model, images, step)
        same.append(next(terms.projector.encoder.parameters()).equal(weight))
    assert same == [True, True, True, False, False]


def test_only_the_named_directions_are_used(images):
    model = tiny_model()
    assert "edit_semantic" not in terms_for(model, directions=[])(model, images, 0)
    with pytest.raises(LatentiaError, match="'smile', which the model does not have"):
        terms_for(model, directions=["smile"])


def test_the_paper_preset_is_equation_9():
    config = tiny_model().config
    for asked in ({"preset": "paper"}, {"preset": "paper", "fine_tune": True}):
        settings = encoder_run(asked, config)
        terms = settings.manipulation
        weights = [terms.latent, terms.jacobian, terms.semantic, 1 / terms.weight]
        assert weights == pytest.approx([1, 1, 0.8, 3])
        assert (terms.search, terms.projector, terms.strength) == ("power", True, 0)
        assert (settings.learning_rate, settings.losses.perceptual) == (1e-4, 0.8)
    assert terms.warm_up == 0


def test_fine_tuning_makes_edits_come_back(tmp_path):
    data, model = ImageSet(find_images([fill(tmp_path, 8)]), 16, pytest.fail), tiny_model()
    images, offset = data.batch(range(8)), model.directions["wobble"]

    def missed(kind):
        asked = {
            "fine_tune": True,
            "batch_size": 4,
            "learning_rate": 0.02,
            "precision": "float32",
            "losses": {"perceptual": 0, "latent_perceptual": 0},
            "manipulation": {"kind": kind},
        }
        recipe = new_recipe(encoder_run(asked, model.config), model)
        trainer = Trainer(recipe, data, recipe.run)
        for _ in range(80):
            trainer.advance()
        tuned = recipe.result().eval()
        edited = tuned.decode(tuned.encode(images).moved(offset)).clamp(-1, 1)
        return (tuned.decode(tuned.encode(edited)) - edited).square().mean()

    assert missed("ours") < 0.7 * missed("none")


def test_a_quantised_model_says_why_not(tmp_path):
    flags = ["--out", tmp_path / "run", "--manipulation", "ours"]
    assert "codebook" in run("train", "vqvae2", fill(tmp_path, 4), *flags, fails=True).stderr
