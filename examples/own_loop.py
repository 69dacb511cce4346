"""Compare Latentia's losses on your own autoencoder, in a plain PyTorch loop.

python examples/own_loop.py flowers/ --steps 1000

It needs 100 or more images, and scores on a fifth of them that it does not train on.
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import nn
from torchvision.transforms.functional import to_tensor

import latentia
from latentia.losses import gaussian_loss, greg, manipulation_loss

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("images", type=Path, help="a folder of JPEG or PNG files")
parser.add_argument("--steps", type=int, default=1000)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--size", type=int, default=32, help="the side in pixels")
args = parser.parse_args()

files = [x for x in sorted(args.images.rglob("*")) if x.suffix.lower() in (".jpg", ".jpeg", ".png")]
if len(files) < 100:
    parser.error(f"{args.images} has {len(files)} images; give 100 or more")
squares = (ImageOps.fit(Image.open(x).convert("RGB"), (args.size, args.size)) for x in files)
# The losses' weights suit a mean squared error on pixels in [-1, 1].
images = torch.stack([to_tensor(square) * 2 - 1 for square in squares])
torch.manual_seed(0)
test, train = images[torch.randperm(len(images))].tensor_split([len(images) // 5])

LOSSES = {
    "plain": lambda encoder, decoder, z: 0,
    "greg": lambda encoder, decoder, z: 0.01 * greg(z),
    "gaussian": lambda encoder, decoder, z: gaussian_loss(z),
    "manipulation": manipulation_loss,
}


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 256), nn.SiLU(), nn.Linear(256, outputs))


def trained(extra, seed):
    torch.manual_seed(seed)
    encoder = nn.Sequential(nn.Flatten(), network(train[0].numel(), 16))
    decoder = nn.Sequential(network(16, train[0].numel()), nn.Unflatten(1, train[0].shape))
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 1e-3)
    # Drawn first, so that at one seed every loss sees the same batches.
    for rows in torch.rand(args.steps, len(train)).topk(64).indices:
        z = encoder(train[rows])
        loss = F.mse_loss(decoder(z), train[rows]) + extra(encoder, decoder, z)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return latentia.wrap(encoder, decoder, size=args.size, pixels="-1..1")


def scores(model):
    parts = ["reconstruction", "round_trip", "latent"]
    return latentia.evaluate(model, test, parts=parts, metrics=["mse", "gaussianity"])


runs = {
    name: [scores(trained(extra, seed)) for seed in range(args.seeds)]
    for name, extra in LOSSES.items()
}
report = ["reconstruction.mse", "round_trip.added_mse", "latent.mardia.10.z"]
print(latentia.compare(runs, report=report).markdown())
