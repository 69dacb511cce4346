import numpy as np
import pytest
import torch
from PIL import Image
from support import picture, pixels

from latentia.io.images.alignment import Frame, crop
from latentia.io.images.tensors import to_tensor
from latentia.networks.motion import estimate_flow


def test_the_square_is_ffhqs():
    frame = Frame.around([(90, 100), (130, 100), (100, 150), (120, 150)])
    assert frame.centre.tolist() == pytest.approx([110, 105])
    assert frame.across.tolist() == pytest.approx([90, 0])


def test_an_upright_crop_is_a_plain_resize():
    image = picture(0, (900, 700))
    frame = Frame(np.array([400.0, 300.0]), np.array([200.0, 0.0]))
    plain = image.resize((64, 64), Image.Resampling.LANCZOS, (200, 100, 600, 500))
    assert np.abs(pixels(crop(image, frame, 64)) - pixels(plain)).mean() < 1


def test_a_turned_frame_that_overhangs_the_photo_turns_its_content():
    image = picture(0, (64, 64))
    cropped = crop(image, Frame(np.array([32.0, 32.0]), np.array([0.0, 48.0])), 96)
    assert np.abs(pixels(cropped)[16:80, 16:80] - np.rot90(pixels(image))).mean() < 1
    assert pixels(cropped)[:8].mean() > 40


def test_flow_recovers_a_known_shift(portraits):
    before, after = (
        to_tensor(portraits[1].resize((64, 64), 3, (100 + d, 40, 420 + d, 360)))[None]
        for d in (0, 15)
    )
    flow = estimate_flow(before, after)[0, :, 16:48, 16:48] * 32
    assert torch.allclose(flow.mean((1, 2)), torch.tensor([3.0, 0.0]), atol=0.3)
