import numpy as np
import pytest
import torch
import torch.nn.functional as F

from latentia import LatentiaError
from latentia.analysis.directions import InterFaceGan, ganspace, two_sides

SPREADS = torch.tensor([5.0, 2.0, 1.0, 0.1])


@pytest.fixture
def latents():
    return torch.randn(4000, 4, generator=torch.Generator().manual_seed(0)) * SPREADS


def test_a_planted_axis_is_found_and_is_one_deviation_long(latents):
    fitter = InterFaceGan(latents)
    for values in (latents[:, 1] > 1, latents[:, 1] ** 3):
        direction = fitter.direction("x", fitter.normal("x", values.double().numpy()))
        assert direction.tolist() == pytest.approx([0, 2, 0, 0], abs=0.25)


def test_a_held_attribute_keeps_its_value(latents):
    held, moved = latents[:, 1] / 2, latents[:, 1] / 2 + latents[:, 2]
    fitter = InterFaceGan(latents)
    normals = [fitter.normal("x", values.gt(0).double().numpy()) for values in (moved, held)]
    assert fitter.direction("x", normals[0])[1] > 1
    assert fitter.direction("x", normals[0], normals[1:]).tolist() == pytest.approx(
        [0, 0, 1, 0], abs=0.2
    )
    with pytest.raises(LatentiaError, match="Nothing of x is left"):
        fitter.direction("x", normals[0], normals[:1])


@pytest.mark.parametrize(
    ("values", "sides"),
    [
        ([0, 0, 0, 0, 0, 0, 1], "------+"),
        ([1, 1, 1, 1, 1, -1, np.nan], "+++++- "),
        ([1, 2, 3, 4, 5, 6, 7], "--- +++"),
        ([3, 3, np.nan], "   "),
    ],
)
def test_sides_are_the_classes_or_the_outer_thirds(values, sides):
    low, high = two_sides(np.array(values, float))
    assert "".join(np.where(low, "-", np.where(high, "+", " "))) == sides


def test_ganspace_moves_only_its_rows_by_one_deviation(latents):
    first, second = ganspace(latents[:, None].repeat(1, 6, 1), 2, slice(1, 3))
    assert first[[0, 3, 4, 5]].eq(0).all() and first[1].equal(first[2])
    assert torch.allclose(first[1], 5 * F.one_hot(torch.tensor(0), 4).float(), atol=0.2)
    assert torch.allclose(second[1], 2 * F.one_hot(torch.tensor(1), 4).float(), atol=0.2)
