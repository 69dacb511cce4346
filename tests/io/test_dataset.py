import shutil
import tarfile
import threading

import pytest
from support import fill

from latentia import LatentiaError
from latentia.io.images import dataset
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images


def read(*paths, **options):
    return ImageSet(find_images(paths), 16, pytest.fail, **options)


@pytest.fixture
def shards(tmp_path):
    """Six pictures in two tars, each with a label beside it as WebDataset has."""
    files = sorted(fill(tmp_path / "loose", 6).iterdir())
    (tmp_path / "shards").mkdir(), (label := tmp_path / "label").write_text("{}")
    for n, file in enumerate(files):
        with tarfile.open(tmp_path / "shards" / f"{n // 3}.tar", "a") as archive:
            archive.add(file, f"./{file.name}"), archive.add(label, f"{file.stem}.json")
    return tmp_path / "shards"


def test_folders_zips_and_shards_give_one_set(tmp_path, shards):
    shutil.make_archive(tmp_path / "all", "zip", tmp_path / "loose")
    shutil.copy(shards / "0.tar", tmp_path / "loose")
    ways = [tmp_path / "loose"], [tmp_path / "all.zip"], [shards], sorted(shards.iterdir())
    assert len({read(*paths).fingerprint for paths in ways}) == 1


@pytest.mark.parametrize("length", [700, 4096])
def test_a_shard_that_was_cut_off_is_named(shards, length):
    path = shards / "1.tar"
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(LatentiaError, match="1.tar is not a whole"):
        read(shards)


def test_images_past_the_cache_are_decoded_ahead_in_other_threads(shards, monkeypatch):
    whole, part = read(shards), read(shards, cache_bytes=2 * 16 * 16 * 3)
    decode, threads = dataset.decode_photo, []
    monkeypatch.setattr(
        dataset, "decode_photo", lambda x: threads.append(threading.current_thread()) or decode(x)
    )
    part.prefetch(order := [5, 0, 3, 1, 5])
    assert part.batch(order).equal(whole.batch(order))
    assert threading.main_thread() not in threads and len(threads) == 2
