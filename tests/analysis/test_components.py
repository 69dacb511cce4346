import pytest
import torch
from sklearn.decomposition import PCA

from latentia.core.components import principal_axes


@pytest.mark.parametrize(("count", "width"), [(200, 12), (9, 40)])
def test_axes_signs_and_spreads_are_scikit_learns(count, width):
    torch.manual_seed(0)
    vectors = torch.randn(count, 5) @ torch.randn(5, width) + 3
    wanted = PCA(5, svd_solver="full").fit(vectors.double().numpy())
    axes, spreads = principal_axes(vectors)
    assert axes.numpy() == pytest.approx(wanted.components_, abs=1e-5)
    assert spreads.numpy() == pytest.approx(wanted.explained_variance_**0.5, rel=1e-5)


def test_equal_vectors_have_no_axes():
    assert principal_axes(torch.full((7, 3), 0.1))[0].shape == (0, 3)
