import pytest
import timm
import torch
import torch.nn.functional as F
from scipy.linalg import sqrtm
from support import fill

from latentia.families.registry import new_recipe, plan_run
from latentia.families.stylegan2.projected import sharpest
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.networks.dino import DinoFeatures
from latentia.networks.pretrained import imagenet_scale
from latentia.training.coverage import RunningFrechet
from latentia.training.loop import Trainer


def test_dinos_tokens_are_timms():
    image = torch.rand(1, 3, 224, 224, generator=torch.Generator().manual_seed(0)) * 2 - 1
    whole, *_, last = DinoFeatures()(image)
    peer = timm.create_model("vit_small_patch16_224.dino", pretrained=True).eval()
    wanted = F.normalize(peer.forward_features(imagenet_scale(image)), dim=2)
    assert torch.cat((whole.flatten(2), last.flatten(2)), 2).mT.allclose(wanted, atol=1e-4)


def test_enlarged_pictures_are_not_among_the_sharpest(faces):
    images = faces[:16].clone()
    images[::2] = F.interpolate(F.avg_pool2d(images[::2], 2), 64, mode="bicubic")
    assert all(any(x.equal(y) for y in images[1::2]) for x in sharpest(images, 6))


def test_the_running_distance_nears_the_closed_form_and_its_gradient_closes_the_gap():
    torch.manual_seed(0)
    real_root, root = torch.eye(4) + 0.2 * torch.randn(4, 4), torch.eye(4).requires_grad_()
    mean, loss = torch.full((4,), 0.2, requires_grad=True), RunningFrechet(4)

    def exact():
        a, b = ((x.T @ x).detach().double().numpy() for x in (root, real_root))
        return (
            mean.detach().square().sum().item() + (a + b - 2 * sqrtm(a @ b)).trace()
        ) / b.trace()

    def step():
        loss.refresh()
        return loss(mean + torch.randn(256, 4) @ root, torch.randn(256, 4) @ real_root)

    before = exact()
    assert [step().expm1().item() for _ in range(100)][-1] == pytest.approx(before, rel=0.15)
    optimizer = torch.optim.SGD([mean, root], 0.03)
    for _ in range(400):
        step().backward()
        optimizer.step()
        optimizer.zero_grad()
    assert exact() < 0.05 * before


def test_every_critic_learns_and_a_resumed_run_goes_on_alike(tmp_path):
    def trainer():
        return Trainer(new_recipe(run, None), data, run)

    fill(tmp_path / "data", 6, size=(40, 36))
    data = ImageSet(find_images([tmp_path / "data"]), 32, pytest.fail)
    method = {"critics_start": 0, "coarse_size": 24, "patch_size": 16}
    settings = {"preset": "projected", "batch_size": 4, "generator": {"widths": [8] * 4}}
    run = plan_run("stylegan2", settings | {"size": 32, "method": method}, None)
    first, second = trainer(), trainer()
    first.advance()
    torch.save(first.state_dict(), tmp_path / "state")
    second.load_state_dict(torch.load(tmp_path / "state"))
    before = [phase.optimizer.param_groups[0]["params"][0].clone() for phase in first.phases]
    for each in first, second:
        each.advance()
    for old, *phases in zip(before, first.phases, second.phases, strict=True):
        own, resumed = (phase.optimizer.param_groups[0]["params"][0] for phase in phases)
        assert own.equal(resumed) and not own.equal(old)
