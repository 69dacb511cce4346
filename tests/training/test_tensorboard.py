"""The event files, as TensorBoard itself reads them."""

import csv
import io
import shutil

import pytest
from PIL import Image
from support import fill, pixels
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import latentia
from latentia.training.saving import Saver


@pytest.fixture
def train(tmp_path):
    data = fill(tmp_path / "data", 4)
    settings = {"size": 8, "batch_size": 4, "autoencoder": {"widths": [4], "latent_size": 2}}
    return lambda steps, **more: latentia.train(
        "ae", data, tmp_path / "run", steps=steps, **settings, **more
    )


def check(run, points, grids):
    # Nothing is purged, so a doubled point would show.
    events = EventAccumulator(str(run / "tensorboard"), {"images": 0}, purge_orphaned_data=False)
    events.Reload()
    table = list(csv.DictReader((run / "curves.csv").read_text().splitlines()))
    assert {*events.Tags()["scalars"], "step"} == table[0].keys()
    for name in events.Tags()["scalars"]:
        assert [x.step for x in events.Scalars(name)] == points
        assert [x.value for x in events.Scalars(name)] == pytest.approx(
            [float(row[name]) for row in table]
        )
    assert [x.step for x in events.Images("samples")] == grids
    last = Image.open(io.BytesIO(events.Images("samples")[-1].encoded_image_string))
    assert (pixels(last) == pixels(run / "samples" / f"{grids[-1]:07}.png")).all()


def test_a_run_that_is_lengthened_or_put_back_has_each_point_once(tmp_path, train):
    run = tmp_path / "run"
    train(5)
    check(run, [0], [5])
    shutil.copy(run / "checkpoint.pt", tmp_path)
    train(42, save_every=25)
    check(run, [0, 20, 40], [5, 25, 42])
    shutil.copy(tmp_path / "checkpoint.pt", run)
    train(21)
    check(run, [0, 20], [5, 21])


def test_a_run_that_dies_just_after_its_checkpoint_loses_no_point(tmp_path, train, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Saver, "_publish", lambda _: 1 / 0)
        train(22, save_every=20)
    train(22, save_every=20)
    check(tmp_path / "run", [0, 20], [20, 22])
