"""Landmarks, FFHQ's square, masks, and whether a crop shows an upright face."""

import augment
import torch
import torch.nn.functional as F
from lips_task import point_loss

from latentia.faces import landmarks
from latentia.faces.networks import FaceParser as Network
from latentia.io.images.alignment import Frame

FACES, OTHERS = 20, 4


def with_anchors(points):
    """Add the eyes and mouth corners, moved so that their square is exactly the picture's."""
    anchors = []
    for four in landmarks.eyes_and_mouth(points):
        frame = Frame.around(four)
        anchors.append((four - torch.tensor(frame.centre)) @ torch.tensor(frame.axes).inverse())
    return torch.cat((points, torch.stack(anchors).float()), 1)


def cut_off(images):
    """Mirror the lower part of a few, as a crop does past the photo's edge."""
    edge = int(augment.uniform(0.6, 0.85) * images.shape[2])
    mirrored = F.pad(images[..., :edge, :], (0, 0, 0, images.shape[2] - edge), "reflect")
    return torch.where(augment.chance(0.06, len(images)), mirrored, images)


def non_faces(images):
    """Faces on their side or head, and enlarged or repeated scraps of their surroundings."""
    side = images.shape[-1]
    size = int(augment.uniform(0.1, 0.4) * side)
    top, left = int(augment.uniform(0, side - size)), int(augment.uniform(0, 0.1 * side))
    scraps = images[2:, :, top : top + size, left : left + size]
    scraps = torch.cat((scraps, scraps.flip(3)), 3).repeat(1, 1, *torch.randint(1, 4, (2,)))
    turned = images[:1].flip(2), images[1:2].rot90(int(torch.randint(1, 4, ())), (2, 3))
    return torch.cat((*turned, F.interpolate(scraps, (side, side), mode="bilinear")))


def loss(network, faces):
    rows, images, points, mirrored = faces.draw(torch.ones(len(faces["points"])), FACES)
    images, known = F.avg_pool2d(images, 2), rows < len(faces["masks"])
    person, masks = faces["person"][rows, None] / 255, faces["masks"][rows * known] / 255
    person, masks = (x.flip(3) if mirrored else x for x in (person, masks))
    step = int(augment.uniform(0.42, 0.65) * images.shape[-1])
    images = cut_off(augment.with_neighbours(images, person, 0.2, step)[0])
    maps = torch.cat((images, F.interpolate(masks, 128, mode="bilinear")), 1)
    centres = torch.zeros(FACES, 2)
    maps, points = augment.view(maps, with_anchors(points), Network.window, centres, 28, 0.3, 0.2)
    images, covered = augment.cover(maps[:, :3], 0.25, 0.4)
    masks = F.avg_pool2d(maps[:, 3:] * (1 - covered), 2)
    images = augment.relight(torch.cat((images, non_faces(images[:OTHERS]))))
    images = augment.sharpen(images, -0.8, 1.2)
    found, variances, logits, verdict, _ = network(images + augment.grain(images))

    errors = point_loss(found[:FACES], variances[:FACES], points)
    # Only the real faces were cropped by FFHQ's own landmarks.
    real = ~faces["sharp"][rows, None]
    wrong = F.binary_cross_entropy_with_logits(logits[:FACES], masks, reduction="none")
    inside = (Network.window.resized(64).grid().abs().amax(-1) < 1) * known.view(-1, 1, 1, 1)
    upright = (torch.arange(FACES + OTHERS) < FACES).float()
    return {
        "points": 20 * errors[:, : landmarks.COUNT].mean(),
        "anchors": 12 * (errors[:, landmarks.COUNT :] * real).mean(),
        "masks": 5 * (wrong * inside).mean(),
        "verdict": 0.5 * F.binary_cross_entropy_with_logits(verdict, upright),
    }
