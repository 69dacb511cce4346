"""The lips' landmarks from a close-up."""

import augment

from latentia.faces.landmarks import LIPS
from latentia.faces.networks import LipFinder as Network


def point_loss(points, variances, truth):
    """The distance, and a little of the variance so that each heatmap has one peak."""
    return (points - truth).norm(dim=2) + 0.15 * (variances + 1e-4).sqrt()


def loss(network, faces):
    _, images, points, _ = faces.draw(1 + faces["sharp"], 24)
    lips = points[:, LIPS]
    images, lips = augment.view(images, lips, Network.window, lips.mean(1), 15, 0.22, 0.07)
    images = augment.soften(augment.relight(augment.cover(images, 0.06, 0.5)[0]), 1.2)
    return {"points": 30 * point_loss(*network(images + augment.grain(images)), lips).mean()}
