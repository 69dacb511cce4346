"""Make a model that edits your own kind of images: a generator, an encoder and directions.

python examples/train_editor.py flowers/ runs/flowers
python examples/train_editor.py cats/ runs/cats --generator network-snapshot.pkl

The default lengths take an hour or two without a GPU. The same command resumes.
"""

import argparse
from pathlib import Path

import latentia

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("images", type=Path, help="a folder or a zip")
parser.add_argument("out", type=Path, help="the folder for the runs and the model")
parser.add_argument("--generator", help="a StyleGAN2 file; without one, a generator is trained")
parser.add_argument("--size", type=int, help="that generator's side in pixels")
parser.add_argument("--steps", type=int, help="of each run")
parser.add_argument("--batch-size", type=int)
args = parser.parse_args()

# A setting that is None stays as the preset has it.
length = {"steps": args.steps, "batch_size": args.batch_size}
generator = args.generator or latentia.train(
    "stylegan2", args.images, args.out / "generator", size=args.size, **length
)
model = latentia.train("encoder", args.images, args.out / "encoder", model=generator, **length)

# Principal components need no labels. With examples of an attribute, use `pipe.fit_direction`.
pipe = latentia.Pipeline.load(model)
pipe.fit_components(6)
pipe.save(file := args.out / "editor.safetensors")

# Each strip moves one sample along one direction, to show what that direction means.
for name in pipe.directions:
    latentia.sweep_file(pipe, [], args.out / f"{name}.png", {name: 2}, frames=5)
print(f"Open the editor with: latentia serve --model {file}")
