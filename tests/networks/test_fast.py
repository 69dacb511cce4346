"""The fast path against PyTorch's own convolutions."""

import copy
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from support import tiny_model

import latentia
from latentia.core.devices import has_fast_bfloat16
from latentia.families.stylegan2.config import GeneratorConfig
from latentia.families.stylegan2.synthesis import Synthesis
from latentia.networks.fast import packing, tiles
from latentia.networks.fast.conv import Conv3, Doubling
from latentia.networks.fast.gradients import PReLU
from latentia.networks.fast.packing import plain_path
from latentia.networks.fast.winograd import Winograd, padded_width

# Not `applies`, as these tests should fail where a new torch has switched the fast path off.
pytestmark = pytest.mark.skipif(not packing._SUPPORTED, reason="no fast path on this processor")


def close(made, wanted, tolerance=2e-5):
    return (
        made.shape == wanted.shape and (made - wanted).abs().max() <= tolerance * wanted.abs().max()
    )


def frozen(network):
    network.requires_grad_(False)
    for parameter in network.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return network


@pytest.mark.parametrize("both", [False, True])
def test_winograd_equals_the_direct_convolution(both):
    torch.manual_seed(0)
    weight, bias, window = (
        torch.randn(7, 5, 3, 3),
        torch.randn(7),
        torch.randn(10, padded_width(12), 5),
    )
    wanted = F.conv2d(window.permute(2, 0, 1).double(), weight.double(), bias.double())
    assert close(Winograd(weight, 8, 12, both)(window, bias), wanted[..., :12].permute(1, 2, 0))


def derivatives(made, *inputs):
    """The result, its gradients along a fixed direction, and the gradients of their size."""
    along = torch.randn(made.shape, generator=torch.Generator().manual_seed(0))
    first = torch.autograd.grad((made * along).square().sum(), inputs, create_graph=True)
    return made, *first, *torch.autograd.grad(sum(x.square().sum() for x in first), inputs)


@pytest.mark.parametrize("stride, transposed", [(1, False), (2, False), (2, True)])
def test_tiles_have_the_direct_convolutions_first_and_second_derivatives(stride, transposed):
    torch.manual_seed(0)
    x = torch.randn(3, 5, 8, 16, requires_grad=True)
    weight = torch.randn(*(7, 5)[:: -1 if transposed else 1], *[2 + stride] * 2, requires_grad=True)
    direct = (F.conv_transpose2d if transposed else F.conv2d)(x, weight, None, stride, 1)
    made = tiles.convolve(x, weight, stride, transposed)
    assert all(map(close, derivatives(made, x, weight), derivatives(direct, x, weight)))


@pytest.mark.parametrize("trained", [False, True])
def test_a_generators_lean_gradients_are_autograds_own(trained):
    torch.manual_seed(0)
    network = frozen(Synthesis(GeneratorConfig(widths=(8, 128, 128, 8), latent_size=4, clamp=3)))
    latent = torch.randn(2, 8, 4, requires_grad=True)
    inputs = [latent, *network.requires_grad_().parameters()] if trained else [latent]
    with plain_path():
        wanted = derivatives(network(latent), *inputs)
    for made, own in zip(derivatives(network(latent), *inputs), wanted, strict=True):
        assert close(made, own, 5e-3)


def test_under_an_autocast_they_are_as_near_to_float32s_as_autograds_own(any_processor):
    def gradient(lowered):
        with torch.autocast("cpu", enabled=lowered):
            loss = network(latent).square().mean()
        return torch.cat([x.flatten() for x in torch.autograd.grad(loss, [*network.parameters()])])

    torch.manual_seed(0)
    network = frozen(Synthesis(GeneratorConfig(widths=(16,) * 4, latent_size=4))).requires_grad_()
    latent = torch.randn(4, 8, 4)
    exact, made, plain = gradient(False), gradient(True), plain_path()(gradient)(True)
    assert not made.equal(plain) and (made - exact).norm() < 1.5 * (plain - exact).norm()


def test_prelu_has_torchs_own_first_and_second_derivatives():
    torch.manual_seed(0)
    layer, x = PReLU(5), torch.randn(3, 5, 4, 6, requires_grad=True)
    torch.nn.init.normal_(layer.weight)
    wanted = derivatives(F.prelu(x, layer.weight), x, layer.weight)
    assert all(map(close, derivatives(layer(x), x, layer.weight), wanted))


def test_a_repeated_picture_is_drawn_again_only_after_a_change():
    torch.manual_seed(0)
    network = frozen(Synthesis(GeneratorConfig(widths=(8,) * 3, latent_size=4)))
    latent = torch.randn(2, 6, 4)
    for changed in latent, network.layers[3].bias, network.layers[1].noise, network.constant:
        before = network.repeated(latent)
        assert network.repeated(latent) is before
        changed.data[1] += 0.5
        assert network.repeated(latent).equal(network(latent)) and not network(latent).equal(before)


def test_a_frozen_generator_keeps_one_map_a_layer_for_its_gradient():
    network = frozen(Synthesis(GeneratorConfig(widths=(8,) * 6, latent_size=4)))
    kept = {}

    def keep(x):
        kept[x.untyped_storage().data_ptr()] = x.untyped_storage().nbytes()
        return x

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x):
        made = network(torch.randn(4, 12, 4, requires_grad=True))
    maps = sum(4 * 4 * 8 * layer.side**2 for layer in network.layers)
    assert made.requires_grad and maps < sum(kept.values()) < 1.2 * maps


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(
    "shape", [(2, 128, 64, 48), (1, 64, 96, 128), (1, 128, 63, 67), (3, 96, 2, 1), (0, 96, 64, 64)]
)
def test_an_encoders_layer_gives_the_same_at_every_call(shape, stride):
    torch.manual_seed(0)
    layer, x = frozen(Conv3(shape[1], 160, stride, bias=True)), torch.randn(shape)
    first, wanted = layer(x), F.conv2d(x, layer.weight, layer.bias, stride, 1)
    assert first.shape == wanted.shape and (not len(x) or close(first, wanted))
    assert layer(x).equal(first) and layer(x).equal(first)


@pytest.fixture(params=[{"clamp": 1.5}, {"noise": False}])
def synthesis(request):
    torch.manual_seed(0)
    widths = 16, 24, 32, 128, 128, 64, 12
    return frozen(Synthesis(GeneratorConfig(widths=widths, latent_size=8, **request.param)))


def test_strips_equal_whole_maps(synthesis):
    latent = torch.randn(2, 14, 8)
    made, draft = synthesis(latent), synthesis.until(latent, 7)
    assert synthesis.layers[8] in packing._prepared and synthesis(latent).equal(made)
    with plain_path():
        wanted, plain = synthesis(latent), synthesis.until(latent, 7)
        changed = synthesis.finish(plain, 0.5)
    assert close(made, wanted) and not made.equal(wanted)
    assert close(draft.features, plain.features) and close(synthesis.finish(draft, 0.5), changed)


def test_changed_weights_and_gradients_are_followed(synthesis):
    latent = torch.randn(1, 14, 8)
    synthesis(latent)
    synthesis.layers[8].weight[3, 3] *= -5
    synthesis.layers[9].weight.data += 1
    made, wanted = synthesis(latent), copy.deepcopy(synthesis)(latent.clone().requires_grad_())
    assert close(made, wanted) and wanted.requires_grad
    with torch.inference_mode():
        assert close(synthesis(latent), wanted)


def test_a_hook_on_a_layer_still_runs(synthesis):
    seen = []
    synthesis.layers[4].register_forward_hook(lambda _, __, output: seen.append(output.shape))
    synthesis(torch.randn(1, 14, 8))
    assert seen == [(1, 32, 16, 16)]


def test_an_accelerated_model_gives_nearly_the_same_in_float32():
    model, images = tiny_model(), torch.rand(2, 3, 16, 16)
    fast = latentia.accelerate(copy.deepcopy(model), compile=False)
    code = fast.encode(images)
    assert {x.dtype for x in (code.latent, *code.detail.values())} == {torch.float32}
    assert close(fast.decode(code), model.decode(model.encode(images)), 0.05)


CHANGES = {
    "one value": lambda weight: weight.data[77, 5, 1, 2].add_(0.5),
    "through NumPy": lambda weight: weight.numpy()[3, 9].fill(0),
    "a mirrored kernel": lambda weight: weight.data[5, 1].copy_(weight[5, 1].flip(1)),
    "two kernels swapped": lambda weight: weight.data[1, 1:3].copy_(weight[1, 1:3].flip(0)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_in_place_is_followed_and_nothing_else_prepares_again(change):
    torch.manual_seed(0)
    layer, x = frozen(Conv3(128, 128)), torch.randn(1, 128, 32, 32)
    before, plan = layer(x), packing._prepared[layer]
    assert layer(x).equal(before) and packing._prepared[layer] is plan
    CHANGES[change](layer.weight)
    wanted = F.conv2d(x, layer.weight, padding=1)
    assert close(layer(x), wanted) and not close(before, wanted)


def test_a_partial_state_loaded_in_inference_mode_is_followed(synthesis):
    latent = torch.randn(1, 14, 8)
    with torch.inference_mode():
        network = copy.deepcopy(synthesis)
        before, weight = network(latent), network.layers[8].weight.clone()
        weight[3, 3] *= -5
        network.load_state_dict({"layers.8.weight": weight}, strict=False)
        with plain_path():
            wanted = network(latent)
        assert close(network(latent), wanted) and not close(before, wanted)


def replaced(name, change):
    """Plant a change in one of oneDNN's operators."""

    def plant(patch):
        usual = getattr(torch.ops.mkldnn, name).default
        changed = SimpleNamespace(default=lambda *args: change(usual, *args))
        patch.setattr(torch.ops.mkldnn, name, changed)

    return plant


OTHER_TORCHES = {
    "another processor": lambda patch: patch.setattr(packing, "_SUPPORTED", False),
    "no operators": lambda patch: patch.setattr(torch.ops, "mkldnn", SimpleNamespace()),
    "other arguments": replaced("_convolution_pointwise", lambda run, *args: run(*args[:-2])),
    "other values": replaced("_convolution_transpose_pointwise", lambda run, *args: -run(*args)),
    "other shapes": replaced("_convolution_pointwise", lambda run, *args: run(*args)[:, :, 1:]),
    "no sign of vmap": lambda patch: patch.delattr(torch._C, "_are_functorch_transforms_active"),
    "no dual level": lambda patch: patch.delattr(torch.autograd.forward_ad, "_current_level"),
}


@pytest.mark.parametrize("other", OTHER_TORCHES)
def test_the_plain_path_takes_over_from_absent_or_changed_operators(other):
    torch.manual_seed(0)
    config = GeneratorConfig(widths=(16, 24, 32, 128, 128, 64, 12), latent_size=8)
    synthesis = frozen(Synthesis(config))
    layer, x = frozen(Conv3(128, 128)), torch.randn(1, 128, 32, 32)
    latent = torch.randn(1, 14, 8)
    with plain_path():
        wanted = synthesis(latent), layer(x)
    try:
        with pytest.MonkeyPatch.context() as patch:
            OTHER_TORCHES[other](patch)
            packing._operators_work.cache_clear()
            assert close(synthesis(latent), wanted[0]) and close(layer(x), wanted[1])
            assert not {layer, *synthesis.layers} & {*packing._prepared}
    finally:
        packing._operators_work.cache_clear()
    assert not layer(x).equal(wanted[1])


def test_bfloat16_is_not_chosen_where_torch_cannot_say(monkeypatch):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert has_fast_bfloat16(torch.device("cpu")) is False


def decibels(made, wanted):
    """As if the picture had a photo's contrast: a deviation of a quarter of its range."""
    return 10 * torch.log10(16 * wanted.var() / (made - wanted).square().mean())


@pytest.fixture
def any_processor(monkeypatch):
    """oneDNN also computes in bfloat16 with plain AVX-512, though slowly."""
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("no bfloat16 on this processor")
    monkeypatch.setattr(packing, "has_fast_bfloat16", lambda _: True)


def test_lower_precision_stays_within_50_decibels_and_ends(synthesis, any_processor):
    latent = torch.randn(2, 14, 8)
    exact = synthesis(latent)
    with packing.lower_precision():
        made, partial = synthesis(latent), synthesis.until(latent, 9)
        finished = synthesis.finish(partial)
    assert {made.dtype, partial.features.dtype} == {torch.float32}
    assert 50 < decibels(made, exact) < 80 and decibels(finished, exact) > 50
    assert synthesis(latent).equal(exact)
    with packing.lower_precision(), plain_path():
        assert close(synthesis(latent), exact)


def test_lower_precision_keeps_the_gradients_direction(synthesis, any_processor):
    def gradient():
        return torch.autograd.grad(synthesis(latent).square().mean(), latent)[0].flatten()

    latent = torch.randn(1, 14, 8, requires_grad=True)
    exact, lowered = gradient(), packing.lower_precision()(gradient)()
    assert 0 < (lowered - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize("stride", [1, 2])
def test_an_encoders_layer_is_lowered_too(stride, any_processor):
    torch.manual_seed(0)
    layer, x = frozen(Conv3(128, 160, stride, bias=True)), torch.randn(1, 128, 64, 64)
    with packing.lower_precision():
        made = layer(x)
    assert 50 < decibels(made, F.conv2d(x, layer.weight, layer.bias, stride, 1)) < 80


@pytest.mark.parametrize("channels", [1, 3, 8])
def test_doubling_is_the_transposed_convolution(channels):
    torch.manual_seed(0)
    layer, x = Doubling(6, channels), torch.randn(2, 6, 5, 7, requires_grad=True)
    inputs = x, layer.weight, layer.bias
    wanted = derivatives(F.conv_transpose2d(*inputs, 2, 1), *inputs)
    assert all(map(close, derivatives(layer(x), *inputs), wanted))
