"""The 120 landmarks of a face. Points are (x, y) in the aligned square, from -1 to 1.

Left and right are the viewer's.
"""

import torch
from torch import Tensor

COUNT = 120
# Clockwise from the top of the forehead.
OUTLINE = slice(0, 36)
# Each contour of the lips runs clockwise from the left corner, and meets the right one at 10.
OUTER_LIPS, INNER_LIPS, LIPS = slice(36, 56), slice(56, 76), slice(36, 76)
# The left eye, then the right, each from its outer corner over the upper lid. The brows follow.
EYES = slice(76, 92)
# 104 to 109 lie on the midline, and the rest on the nostrils and cheeks.
NOSE_BRIDGE, NOSE_TIP, PHILTRUM = 105, 107, 108
LEFT_EAR, LEFT_JAW, CHIN, RIGHT_JAW, RIGHT_EAR = 29, 26, 18, 10, 7
NOSTRILS = [110, 111, 115, 116]
# The forehead, temples and ears, which stay where they are when a face moves.
SKULL = [*range(9), *range(28, 36)]

# The corners of some regions.
NOSE_AND_CHEEKS = [105, 117, 118, 107, 113, 112]
NOSE, NOSE_RIDGE = [105, 110, 111, 108, 116, 115], [105, 106, 107, 108]
UNDER_THE_NOSE = [110, 107, 115, 116, 108, 111]
EYES_AND_BROWS = [92, 93, 94, 95, 80, 81, 82, 83, 76], [98, 99, 100, 101, 88, 89, 90, 91, 84]

# Which landmark takes each one's place in a mirror.
MIRRORED = [
    *(-n % 36 for n in range(36)),
    *(start + (10 - n) % 20 for start in (36, 56) for n in range(20)),
    *range(84, 92),
    *range(76, 84),
    *range(98, 104),
    *range(92, 98),
    *range(104, 110),
    *range(115, 120),
    *range(110, 115),
]


def mirrored(points: Tensor) -> Tensor:
    """The landmarks of the mirror image, given (..., 120, 2) or only the lips' 40."""
    order = MIRRORED if points.shape[-2] == COUNT else [n - LIPS.start for n in MIRRORED[LIPS]]
    return points[..., order, :] * torch.tensor([-1, 1])


def eyes_and_mouth(points: Tensor) -> Tensor:
    """What defines FFHQ's square: the eyes' centres and the mouth's corners, (..., 4, 2)."""
    eyes = points[..., EYES, :].unflatten(-2, (2, 8)).mean(-2)
    return torch.cat((eyes, points[..., [36, 46], :]), -2)


def without_inner_lips(points: Tensor) -> Tensor:
    """In a closed mouth they coincide, and no smooth warp can part them."""
    return torch.cat((points[: INNER_LIPS.start], points[INNER_LIPS.stop :]))


def yaw(points: Tensor) -> Tensor:
    """The nose's place between the ears: 0 from the front, and about ±1 in profile."""
    left, right = points[..., LEFT_EAR, 0], points[..., RIGHT_EAR, 0]
    return (2 * points[..., NOSE_TIP, 0] - left - right) / (right - left)
