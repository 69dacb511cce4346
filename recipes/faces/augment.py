"""Making clean, aligned faces look like the crops of real photographs. Pictures run from 0 to 1."""

import math

import torch
import torch.nn.functional as F

from latentia.networks.filters import blur, luma


def uniform(low, high, *shape):
    return torch.rand(shape) * (high - low) + low


def chance(share, count):
    return torch.rand(count, 1, 1, 1) < share


def rotations(angles):
    cos, sin = angles.cos(), angles.sin()
    return torch.stack((cos, sin, -sin, cos), 1).view(-1, 2, 2)


def view(
    maps, points, window, centres, degrees, zoom, shift, outside="reflection", mode="bilinear"
):
    """Randomly turned, scaled and shifted windows of square maps, and the points within them."""
    count = len(maps)
    # Most views are nearly right, as they are once alignment has settled.
    reach = torch.rand(count, 1) ** 1.5
    turn = rotations(math.radians(degrees) * reach[:, 0] * uniform(-1, 1, count))
    matrices = turn * (zoom * reach * uniform(-1, 1, count, 1)).exp()[..., None]
    centres = centres + shift * reach * uniform(-1, 1, count, 2)
    grid = window.grid().flatten(0, 1) @ matrices + centres[:, None]
    grid = grid.view(count, window.rows, window.columns, 2)
    seen = F.grid_sample(maps, grid, mode, outside, align_corners=False)
    return seen, (points - centres[:, None]) @ matrices.inverse()


def relight(images):
    """Change exposure, contrast, colour cast, saturation and the light's direction."""
    count = len(images)
    grey = luma(images)
    images = grey + (images - grey) * uniform(0.6, 1.3, count, 1, 1, 1) * ~chance(0.12, count)
    light = F.interpolate(0.17 * torch.randn(count, 1, 3, 4), images.shape[2:], mode="bilinear")
    gain = (light + 0.07 * torch.randn(count, 3, 1, 1) + uniform(-0.4, 0.15, count, 1, 1, 1)).exp()
    return (images * gain).clamp(1e-3, 1) ** uniform(-0.35, 0.45, count, 1, 1, 1).exp()


def soften(images, most):
    return images.lerp(
        blur(images, most), torch.rand(len(images), 1, 1, 1) * chance(0.5, len(images))
    )


def sharpen(images, least, most):
    """Sampling has blurred them, where a crop of a large photo is sharp."""
    return images + uniform(least, most, len(images), 1, 1, 1) * (images - blur(images, 1.0))


def with_neighbours(images, person, share, right, down=0):
    """Put someone else behind some of the faces. Returns the mask of what shows of them too."""
    other = F.pad(torch.cat((images, person), 1).roll(1, 0), (right, -right, down, -down))
    other = other.flip(3) if torch.rand(()) < 0.5 else other
    shown = other[:, 3:] * (1 - person) * chance(share, len(images))
    return images.lerp(other[:, :3], shown), shown


def grain(images):
    strength = 0.035 * torch.rand(len(images), 1, 1, 1) ** 3
    return strength * torch.randn_like(images[:, :1])


def cover(images, share, size):
    """Lay an ellipse of another picture over some, as a hand would lie. Returns its mask too."""
    count, _, rows, columns = images.shape
    y, x = torch.meshgrid(*(torch.linspace(-1, 1, n) for n in (rows, columns)), indexing="ij")
    places = torch.stack((x, y), -1).view(1, -1, 2) - uniform(-0.6, 0.7, count, 1, 2)
    axes = places @ rotations(uniform(0, math.pi, count)) / uniform(0.25 * size, size, count, 1, 2)
    mask = (12 * (1 - axes.norm(dim=2))).clamp(0, 1).view(count, 1, rows, columns)
    mask = mask * chance(share, count)
    other = images.roll(1, 0).flip(2).roll(int(uniform(0, columns / 3)), 3)
    return images.lerp(other, mask), mask
