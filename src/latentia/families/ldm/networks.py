"""diffusers' components, built from our configs."""

from typing import Any

from latentia.core.extras import needs_extra
from latentia.families.ldm.config import DenoiserShape, KlConfig


def diffusers() -> Any:
    with needs_extra("diffusion"):
        import diffusers

    return diffusers


def new_first_stage(config: KlConfig) -> Any:
    shape = config.first_stage
    arguments = {
        "down_block_types": ["DownEncoderBlock2D"] * len(shape.widths),
        "up_block_types": ["UpDecoderBlock2D"] * len(shape.widths),
        "block_out_channels": shape.widths,
        "layers_per_block": shape.blocks,
        "norm_num_groups": shape.groups,
        "latent_channels": shape.channels,
        "mid_block_add_attention": shape.attention,
        "sample_size": config.size,
        "scaling_factor": config.scaling_factor,
    }
    return diffusers().AutoencoderKL(**arguments | config.imported)


def new_denoiser(shape: DenoiserShape, channels: int, side: int) -> Any:
    kinds = ["Attn" * (level in shape.attention) for level in range(len(shape.widths))]
    resampling = "resnet" if shape.rich_blocks else "conv"
    return diffusers().UNet2DModel(
        sample_size=side,
        in_channels=channels,
        out_channels=channels,
        down_block_types=[f"{kind}DownBlock2D" for kind in kinds],
        up_block_types=[f"{kind}UpBlock2D" for kind in reversed(kinds)],
        block_out_channels=shape.widths,
        layers_per_block=shape.blocks,
        norm_num_groups=shape.groups,
        attention_head_dim=min(shape.head_width, *shape.widths),
        downsample_type=resampling,
        upsample_type=resampling,
        resnet_time_scale_shift="scale_shift" if shape.rich_blocks else "default",
    )


def new_scheduler(shape: DenoiserShape, sampler: str) -> Any:
    library = diffusers()
    return (library.DDIMScheduler if sampler == "ddim" else library.DDPMScheduler)(
        num_train_timesteps=shape.timesteps,
        beta_start=shape.betas[0],
        beta_end=shape.betas[1],
        beta_schedule="scaled_linear",
        prediction_type=shape.predicts,
        # The defaults clip latents as if they were pixels, and start below the last timestep.
        clip_sample=False,
        timestep_spacing="trailing",
    )
