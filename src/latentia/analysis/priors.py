"""Fitting a prior to codes, so that a model without one can sample."""

import warnings

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from latentia.analysis.flow_matching import fit_flow
from latentia.analysis.moments import Moments
from latentia.core.components import fit_pca
from latentia.core.config import MixtureShape
from latentia.core.defaults import PriorKind
from latentia.core.flow import Flow
from latentia.core.mixture import Mixture

# The Gaussian-regulariser paper has 1,000 codes in 50 clusters. Smaller ones hand back the images.
_CLUSTERS, _PER_CLUSTER = 50, 20
_COMPONENTS, _PER_COMPONENT = 20, 200
_FEWEST_FOR_FLOW = 100
# A flow, or a mixture's components, act on this many leading axes. The rest are one Gaussian.
_MIXED_AXES = 128
# The share of each axis's overall variance that every component keeps at least.
_FLOOR = 0.02


def fit_prior(latents: Tensor, kind: PriorKind, components: int | None = None) -> Mixture:
    """A prior for latents, (N, ...). By default the number of components suits N."""
    codes = latents.flatten(1).double()
    if kind == "standard":
        return Mixture(MixtureShape(), codes.shape[1])
    if kind == "flow" and len(codes) >= _FEWEST_FOR_FLOW and not codes.eq(codes[0]).all():
        return _flow(codes)
    kind = "gaussian" if kind == "flow" else kind
    most, least = (_CLUSTERS, _PER_CLUSTER) if kind == "kmeans" else (_COMPONENTS, _PER_COMPONENT)
    count = min(components or min(most, len(codes) // least), len(codes) // 2)
    # scikit-learn warns of repeated codes and of an unfinished EM. Both leave a usable fit.
    with warnings.catch_warnings(action="ignore"):
        if kind == "gaussian" or count < 2 or codes.eq(codes[0]).all():
            return _of_groups(kind, [codes])
        return _kmeans(codes, count) if kind == "kmeans" else _gaussian_mixture(codes, count)


def _kmeans(codes: Tensor, count: int) -> Mixture:
    """The Gaussian-regulariser paper's sampler (section 4.3.1): a Gaussian for each cluster."""
    from sklearn.cluster import KMeans

    clusters = KMeans(count, n_init=1, random_state=0).fit(codes.numpy())
    # A cluster of one or two would repeat its images, so their codes join the nearest larger one.
    sizes = torch.from_numpy(clusters.labels_).bincount(minlength=count)
    kept = sizes >= min(3, int(sizes.max()))
    labels = torch.cdist(codes, torch.from_numpy(clusters.cluster_centers_)[kept]).argmin(1)
    return _of_groups("kmeans", [codes[labels == label] for label in labels.unique()])


def _of_groups(kind: PriorKind, groups: list[Tensor]) -> Mixture:
    moments = [Moments.of(group) for group in groups]
    factors = [torch.linalg.qr(each.factor, mode="r")[1] for each in moments]
    weights = torch.tensor([len(group) for group in groups], dtype=torch.float64)
    means = torch.stack([each.mean for each in moments])
    return _mixture(kind, weights / weights.sum(), means, pad_sequence(factors, True), means[:0])


def _leading_axes(codes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The mean; the codes' places on those axes; and these and the rest, each a deviation long."""
    whole = fit_pca(codes)
    spreads = (whole.variances * len(codes) / (len(codes) - 1)).sqrt()
    rank = int((spreads > 1e-6 * spreads[0]).sum())
    mixed, colouring = min(rank, _MIXED_AXES), spreads[:, None] * whole.axes
    leading = (codes - whole.mean) @ whole.axes[:mixed].T
    return whole.mean, leading, colouring[:mixed], colouring[mixed:rank]


def _flow(codes: Tensor) -> Mixture:
    mean, leading, colouring, rest = _leading_axes(codes)
    flow = fit_flow(leading.float())
    return _mixture("flow", torch.ones(1), mean[None], colouring[None], rest, flow)


def _gaussian_mixture(codes: Tensor, count: int) -> Mixture:
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    mean, leading, colouring, rest = _leading_axes(codes)
    spreads = colouring.norm(dim=1)
    # Whitening makes the floor relative, but would hide the clusters from the start's k-means.
    start = KMeans(count, n_init=1, random_state=0).fit(leading.numpy()).cluster_centers_
    fitted = GaussianMixture(
        count,
        reg_covar=_FLOOR,
        max_iter=30,
        tol=0.01,
        init_params="random",
        means_init=start / spreads.numpy(),
        random_state=0,
    ).fit((leading / spreads).numpy())
    weights, means, covariances = map(
        torch.from_numpy, (fitted.weights_, fitted.means_, fitted.covariances_)
    )
    factors = torch.linalg.cholesky(covariances).mT @ colouring
    means = mean + means @ colouring
    return _mixture("mixture", weights, means, factors, rest)


def _mixture(
    kind: PriorKind,
    weights: Tensor,
    means: Tensor,
    factors: Tensor,
    shared: Tensor,
    flow: Flow | None = None,
) -> Mixture:
    shape = MixtureShape(
        kind=kind, components=len(weights), rank=factors.shape[1], shared=len(shared)
    )
    with torch.random.fork_rng([]):
        mixture = Mixture(shape, means.shape[1])
    state = dict(weights=weights, means=means, factors=factors, shared=shared)
    mixture.load_state_dict(state | (flow.state_dict(prefix="flow.") if flow else {}))
    return mixture
