"""Add a column `bearded` to FFHQ's table, for men alone, so that its direction is not gender's.

python recipes/faces64/beards.py ffhq64_train.csv OUT.csv
"""

import sys

import pandas as pd

table = pd.read_csv(sys.argv[1])
table["bearded"] = (table.beard >= 0.4).astype(int).where((table.male == 1) & (table.age >= 20))
table.to_csv(sys.argv[2], index=False)
