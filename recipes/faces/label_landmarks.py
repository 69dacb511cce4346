"""Label aligned faces with MediaPipe's landmarks and outline of the person, for `train.py`.

It runs in an environment of its own, since MediaPipe needs older libraries than Latentia does.

python recipes/faces/label_landmarks.py OUT.npz ZIP_OR_FOLDER…
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
from mediapipe.python.solutions import face_mesh, selfie_segmentation
from PIL import Image

# The points of MediaPipe's mesh, in the order of latentia.faces.landmarks.
POINTS = [
    *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
    *(61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146),
    *(78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95),
    *(33, 161, 159, 157, 133, 154, 145, 163, 263, 388, 386, 384, 362, 381, 374, 390),
    *(70, 105, 107, 55, 52, 46, 300, 334, 336, 285, 282, 276),
    *(151, 168, 197, 4, 2, 199),
    *(129, 98, 118, 205, 212, 358, 327, 347, 425, 432),
]
SIDE = 256


def pictures(path):
    root = zipfile.Path(path) if path.suffix == ".zip" else path
    for file in sorted(root.iterdir() if path.suffix == ".zip" else root.rglob("*.jpg"), key=str):
        with file.open("rb") as stream:
            yield f"{path.stem}/{file.name}", Image.open(stream).convert("RGB")


def main(out, *inputs):
    mesh = face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    outline = selfie_segmentation.SelfieSegmentation(model_selection=0)
    rows = []
    for path in inputs:
        for name, image in pictures(Path(path)):
            small = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.LANCZOS))
            large = np.asarray(image.resize((384, 384), Image.Resampling.LANCZOS))
            if found := mesh.process(large).multi_face_landmarks:
                points = np.float32([(p.x, p.y) for p in found[0].landmark])[POINTS] * 2 - 1
                person = outline.process(small).segmentation_mask[::2, ::2]
                if np.abs(points.mean(0)).max() < 0.4:
                    rows.append((name, small, points, np.uint8(person * 255), image.width >= SIDE))
    columns = (np.stack(column) for column in zip(*rows, strict=True))
    np.savez(
        out, **dict(zip(("names", "images", "points", "person", "sharp"), columns, strict=True))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
