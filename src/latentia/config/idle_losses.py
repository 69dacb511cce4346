"""Losses that were asked for, and could not act."""

from latentia.config.training import EncoderRun, RunConfig
from latentia.errors import LatentiaError

_FAMILIES = {
    "latent_pixel": ("fse",),
    "latent_perceptual": ("fse",),
    "feature": ("fse", "styleres"),
    "alignment": ("hfgi",),
}


def refuse_idle_losses(run: RunConfig) -> None:
    """For a new run. A preset's own terms may lapse, as when a stage is inherited."""
    if not isinstance(run, EncoderRun):
        return
    if run.losses.identity and run.identity_network == "arcface" and not run.arcface_file:
        raise LatentiaError(
            "The identity loss needs ArcFace's weights, model_ir_se50.pth, which pSp and e4e link "
            'to. In the --config file, name them as arcface_file, or set identity = "dino" to '
            "take DINOv2 instead, or losses.identity = 0."
        )
    for name, weight in run.losses:
        if weight and f"losses.{name}" in (run.given or ()) and (cause := _obstacle(run, name)):
            raise LatentiaError(f"losses.{name} would do nothing: {cause}. Leave it out.")


def _obstacle(run: EncoderRun, name: str) -> str | None:
    kind = run.encoder.kind
    if kind not in _FAMILIES.get(name, (kind,)):
        return f"it is for {' and '.join(_FAMILIES[name])}, and the encoder is {kind}"
    if name in ("feature", "alignment") and run.fine_tune and run.encoder.stages > 1:
        return f"fine-tuning trains all of {kind} at once, without it"
    if name in ("offset", "critic", "code") and run.inherit:
        return "an inherited e4e stays as it is"
    if name == "code" and run.generated * run.batch_size < 1:
        return "it needs generated images, and `generated` gives a batch none"
    return None
