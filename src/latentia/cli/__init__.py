"""The `latentia` command. `latentia` loads its names on use, so `--help` needs no torch."""

import atexit
import gc
import os
from pathlib import Path

from typer import Typer

from latentia.cli import diagnose, directions, editor, findings, models, pictures, scores, train
from latentia.cli.terminal import write_any_character

# The CPU then computes any operator that MPS lacks. torch reads this once, as it is imported.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
# Linux then hands out large maps in huge pages, which takes a sixth of the time.
if Path("/sys/kernel/mm/transparent_hugepage").exists():
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Searching all of torch's objects for cycles, as they load and at exit, takes half a second.
gc.set_threshold(700, 10, 1000)
atexit.register(gc.freeze)

app = Typer(
    help="Turn images into codes that can be edited and sampled.",
    callback=write_any_character,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(pictures.app)
app.add_typer(editor.app)
app.add_typer(diagnose.app)
app.add_typer(findings.app)
app.add_typer(scores.app)
app.add_typer(models.app)
app.add_typer(directions.app, name="directions")
app.add_typer(train.app, name="train")
