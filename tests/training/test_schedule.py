"""Schedules against the shares of a run at which the presets put them."""

import pytest

from latentia.core.config import leaves
from latentia.families.ldm.config import KlConfig
from latentia.families.registry import plan_run
from latentia.families.stylegan2.config import StyleGanConfig
from latentia.training.schedule import resumed

BASES = {
    "encoder": StyleGanConfig(generator={"widths": [8] * 5}),
    "diffusion": KlConfig(first_stage={}, size=256),
}


def planned(kind, **asked):
    return plan_run(kind, asked, BASES.get(kind))


@pytest.mark.parametrize("steps", [900, 5_000_000])
@pytest.mark.parametrize(
    ("kind", "preset", "shares"),
    [
        ("ae", "quick", {"decay.start": 0.5, "decay.end": 1}),
        ("vae", "paper", {"decay.halve_every": 5 / 40}),
        ("vqvae2", "quick", {"prior_start": 0.2, "decay.end": 1}),
        ("vqvae2", "paper", {"prior_start": 0.5}),
        ("stylegan2", "quick", {"method.critics_start": 0.1, "decay.start": 0.4, "decay.end": 1}),
        ("kl", "quick", {"adversarial_start": 0.5, "decay.end": 1}),
        ("kl", "paper", {"adversarial_start": 0.5}),
        ("diffusion", "quick", {"decay.start": 0.5, "decay.end": 1}),
        ("diffusion", "paper", {"decay.warm_up": 0.02, "decay.end": 1}),
        ("encoder", "quick", {"decay.start": 1 / 7, "decay.end": 1}),
        ("encoder", "quick-hfgi", {"stage_steps": 0.5, "decay.end": 0.5, "rows_start": 1 / 14}),
        ("encoder", "e4e", {"rows_start": 0.1, "rows_every": 0.01}),
        ("encoder", "e2style", {"stage_steps": 1 / 3}),
        ("encoder", "hyperinverter", {"stage_steps": 0.5, "adversarial_start": 0.9}),
        ("encoder", "paper", {"detail_ramp": 1 / 12, "manipulation.warm_up": 1 / 6}),
    ],
)
def test_a_presets_schedule_keeps_its_shares_of_the_run(kind, preset, shares, steps):
    settings = leaves(planned(kind, preset=preset, steps=steps).model_dump())
    wanted = {key: share * steps for key, share in shares.items()}
    assert {key: settings[key] for key in shares} == pytest.approx(wanted, abs=1)


def test_what_is_given_stays_and_the_rest_follows_a_stage():
    run = planned("stylegan2", steps=900, decay={"start": 7}, method={"critics_start": 500})
    assert (run.decay.start, run.decay.end, run.method.critics_start) == (7, 900, 500)
    run = planned("encoder", preset="quick-hfgi", stage_steps=700)
    assert (run.steps, run.decay.start, run.decay.end) == (1400, 100, 700)


def test_a_lengthened_run_moves_what_lies_ahead():
    short, long = (planned("stylegan2", steps=steps) for steps in (1000, 20_000))
    assert resumed(long, short, step=50) == long
    later = resumed(long, short, step=1000)
    assert (later.method.critics_start, later.decay.end) == (100, 20_000)
    assert resumed(long, later, step=1500) == later


def test_a_stage_that_has_ended_does_not_come_back():
    short, long = (planned("encoder", preset="quick-hfgi", steps=steps) for steps in (20, 200))
    assert resumed(long, short, step=10).stage_steps == 100
    assert resumed(long, short, step=11).stage_steps == 10
