"""From what the user asked for to the settings of an encoder's run."""

from latentia.core.config import ModelConfig, Settings
from latentia.core.errors import LatentiaError
from latentia.core.settings import checked, coerced, find_preset, merge
from latentia.families.encoders.config import EncoderConfig, FeatureStyleConfig, InverterConfig
from latentia.families.encoders.runs import EncoderRun
from latentia.families.registry import families
from latentia.families.stylegan2.config import GeneratorConfig, StyleGanConfig
from latentia.families.stylegan2.presets import require_generator_size
from latentia.training.schedule import planned

_BACKBONE = EncoderConfig.model_fields.keys() - {"kind"}


def encoder_presets(generator: GeneratorConfig) -> dict[str, Settings]:
    each = (x.encoder.presets(x.name, generator) for x in families() if x.encoder)
    return dict(sorted(item for presets in each for item in presets.items()))


def encoder_run(asked: Settings, model: ModelConfig | None) -> EncoderRun:
    """The settings of an encoder for `model`'s generator, whose card and aspect it keeps."""
    if not isinstance(model, StyleGanConfig):
        raise LatentiaError("An encoder needs a StyleGAN2 generator. Name one with --model.")
    asked, own = dict(asked), model.encoder if isinstance(model, InverterConfig) else None
    tuned = own if coerced(bool, asked.get("fine_tune")) else None
    added = asked.get("added_widths")
    generator = model.generator.grown(added if isinstance(added, list | tuple) else ())
    usual = _usual_preset(generator, tuned)
    preset = find_preset(encoder_presets(generator), asked.pop("preset", usual))
    require_generator_size(coerced(int, asked.pop("size", None)), generator)
    kept = {"card": model.card.model_dump(), "encoder": {"wide": bool(own and own.wide)}}
    preset = merge(preset, kept)
    if tuned:
        # Nothing has to be eased in, and smaller steps keep what was learnt.
        rate = preset.get("learning_rate", 5e-4) / 5
        preset |= {"encoder": tuned.model_dump(), "learning_rate": rate}
        preset |= model.model_dump(include={"corrections"})
        preset |= {"rows_start": 0, "rows_every": 0, "detail_ramp": 0}
        if "manipulation" in preset | asked:
            preset = merge(preset, {"manipulation": {"warm_up": 0}})
    # Whether to inherit, and the number of steps, follow from the other settings.
    draft = checked(EncoderRun, {"steps": 1} | merge(preset, asked))
    may_inherit = draft.encoder.guided or not draft.shapes_latents
    usually = own and draft.encoder.builds_on == own.kind and may_inherit
    if own and (draft.inherit if "inherit" in asked else usually):
        preset = merge(preset, {"inherit": True, "encoder": own.model_dump(include=_BACKBONE)})
    stages = draft.model_copy(update={"inherit": "inherit" in preset}).stages
    run = planned(
        EncoderRun, preset | {"steps": stages * draft.stage_steps}, asked, preset["stage_steps"]
    )
    _require_start(run, own)
    checked(InverterConfig, {"generator": generator, "encoder": run.encoder})
    return run


def _usual_preset(generator: GeneratorConfig, tuned: EncoderConfig | None) -> str:
    if not tuned:
        return "sharp" if generator.size >= 256 else "quick"
    if isinstance(tuned, FeatureStyleConfig) and tuned.kind == "fse" and tuned.stem_stride > 1:
        return "sharp"
    small = tuned.stem_width < EncoderConfig.model_fields["stem_width"].default
    return f"quick-{tuned.kind}" if small else tuned.kind


def _require_start(run: EncoderRun, own: EncoderConfig | None) -> None:
    """The run must be able to start from the model's `own` encoder, if it means to."""
    if run.fine_tune and run.encoder != own:
        raise LatentiaError("Fine-tuning needs a model with an encoder, and keeps its [encoder].")
    if run.inherit and not (
        own
        and run.encoder.builds_on == own.kind
        and all(getattr(own, key) == getattr(run.encoder, key) for key in _BACKBONE)
    ):
        raise LatentiaError(
            "Only HFGI, SFE and StyleRes can inherit an encoder, which must be an e4e, and they "
            "keep its sizes. Set inherit = false."
        )
