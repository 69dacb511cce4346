"""Training, from images to a model file."""

from pathlib import Path
from typing import Any

from latentia.api.pipeline import Model, Pipeline
from latentia.api.progress import as_reporter
from latentia.core.codec import Decoder
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.errors import LatentiaError
from latentia.core.processes import by_leader, leads
from latentia.core.reporter import Reporter
from latentia.core.settings import merge, read_settings
from latentia.faces.painter.train import fit_painter
from latentia.families.load import Name, load
from latentia.families.registry import new_recipe, plan_run
from latentia.io.files import protect_inputs
from latentia.io.images.sources import Pictures, find_images
from latentia.training.folder import MODEL_FILE, stored_run
from latentia.training.run import run_training


def train(
    kind: str,
    data: Pictures,
    out: Name,
    *,
    model: Model | Pipeline | None = None,
    config: Name | None = None,
    aligned: bool | None = None,
    faces: bool = False,
    progress: bool | Reporter = True,
    **settings: Any,
) -> Decoder:
    """Train into the folder `out`, or resume the run that is there, and return its model.

    Args:
        kind: ae, vae, vqvae2, kl, diffusion, stylegan2, encoder or painter.
        model: The one that the run builds on. An encoder or a painter defaults to `faces256`.
        config: A TOML file that changes the preset.
        faces: The images show faces; align them as FFHQ's.
        settings: Those of such a file, which they override: `preset`, `size`, `steps`,
            `regulariser={"kind": "greg"}` and so on. One that is None is left as it is.
    """
    reporter, file = as_reporter(progress), Path(out) / MODEL_FILE
    model = model or (DEFAULT_MODEL if kind in ("encoder", "painter") else None)
    if model and kind == "painter":
        device = settings.pop("device", None) or "auto"
        if settings or config:
            raise LatentiaError("A painter has no settings but the device. Leave them out.")
        pipe = Pipeline.load(model, device=device, progress=reporter)
        return _train_painter(pipe, data, file, aligned)
    base = Pipeline.load(model, device="cpu") if model else None
    protect_inputs([file], base.files if base else [])
    asked = read_settings(Path(config) if config else None, settings)
    asked = merge(asked, {"card": {"faces": True}}) if faces else asked
    start = base.model.config if base else None
    run = plan_run(kind, asked, start)
    if "preset" not in asked and (stored := by_leader(lambda: stored_run(Path(out), type(run)))):
        preset = run.earlier_preset(stored[0])
        run = plan_run(kind, asked | {"preset": preset}, start) if preset else run
    sources = find_images(data, reporter.fail)
    trained = run_training(
        sources, Path(out), run, new_recipe, reporter, base.model if base else None, aligned
    )
    # The file may lie on another machine.
    return load(file) if leads() else trained


def _train_painter(pipe: Pipeline, data: Pictures, file: Path, aligned: bool | None) -> Decoder:
    if not pipe.encoder.config.card.faces:
        raise LatentiaError(
            "The model is not marked as a model of faces, and a painter draws only those. "
            "If it is one, run `latentia convert --faces` on it first."
        )
    pipe.check_save(file)
    count = fit_painter(find_images(data, pipe.reporter.fail), pipe.encoder, pipe.reporter, aligned)
    pipe.save(file)
    pipe.reporter.note(f"Wrote {file}, with a painter from {count} faces")
    return pipe.model
