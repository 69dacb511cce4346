import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from scipy.ndimage import gaussian_filter
from torchmetrics.functional.image import lpips

from latentia import LatentiaError
from latentia.families.stylegan2.mapping import GaussianMapping
from latentia.networks.filters import blur
from latentia.networks.pretrained import Lpips, ResNetFeatures


@pytest.fixture
def pair():
    torch.manual_seed(0)
    return F.interpolate(torch.rand(4, 3, 8, 8) * 2 - 1, 64, mode="bilinear").chunk(2)


def test_gaussian_mapping_draws_with_its_covariance():
    mapping = GaussianMapping(2)
    mapping.covariance.copy_(torch.tensor([[4.0, 1.0], [1.0, 0.5]]))
    w = mapping(torch.randn(100_000, 2, generator=torch.Generator().manual_seed(0)))
    assert torch.allclose(w.T.cov(), mapping.covariance, atol=0.05)


@pytest.mark.parametrize("sigma", [0.1, 1.5, 13.0])
@pytest.mark.parametrize("shape", [(1, 1), (33, 150)])
def test_blur_is_scipys_of_the_pixels_inside(shape, sigma):
    x = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    total, weight = (gaussian_filter(y, sigma, mode="constant", truncate=8) for y in (x, x**0))
    assert blur(x, sigma).numpy() == pytest.approx(total / weight, abs=1e-5)


def test_resnet_maps_are_timms_even_in_training_mode(pair):
    peer = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True).eval()
    scale = torchvision.transforms.Normalize(
        peer.pretrained_cfg["mean"], peer.pretrained_cfg["std"]
    )
    theirs = peer(scale((pair[0] + 1) / 2))[:4]
    for ours, wanted in zip(ResNetFeatures().train()(pair[0]), theirs, strict=True):
        assert torch.allclose(ours, F.normalize(wanted), atol=1e-4)


def test_lpips_is_torchmetrics(pair):
    peer = lpips._LPIPS(net="vgg", pnet_rand=True).eval()
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    peer.net.load_state_dict(
        {key: weights["features." + ".".join(key.split(".")[-2:])] for key in peer.net.state_dict()}
    )
    assert torch.allclose(Lpips().distance(*pair), peer(*pair).flatten(), atol=1e-4)


def test_missing_weights_name_the_file_and_the_setting(tmp_path):
    with pytest.raises(LatentiaError, match="absent.safetensors.*resnet18.*perceptual_file"):
        ResNetFeatures(str(tmp_path / "absent.safetensors"))
