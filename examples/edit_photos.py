"""Edit the faces in your photos with the bundled model, and write a contact sheet.

python examples/edit_photos.py holiday/ edited --direction smile --strength 1 2
"""

import argparse
from pathlib import Path

import latentia

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("photos", type=Path, help="a photo, a folder or a zip")
parser.add_argument("out", type=Path, help="the folder for the results")
parser.add_argument("--direction", default="smile")
parser.add_argument("--strength", type=float, nargs="+", default=[2], help="a result for each")
args = parser.parse_args()

pipe = latentia.Pipeline.load()
print("This model can change:", ", ".join(pipe.directions))

# Each result has its photo's size. A photo that cannot be edited gives a warning; the rest finish.
edit = {args.direction: args.strength}
options = {"face": "all", "format": "jpg", "sheet": True}
for path in latentia.edit_files(pipe, args.photos, args.out, edit, **options):
    print("Wrote", path)
