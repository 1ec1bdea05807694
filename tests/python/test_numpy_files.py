""".npy and .npz, with NumPy as the reference."""

import struct
import zipfile

import numpy as np
import pytest

import voxaug
from file_checks import (
    assert_every_cut_is_refused,
    assert_image,
    assert_refused_before_allocating,
    count_refused_flips,
    noise,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SAVERS = [np.savez, np.savez_compressed]


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "<i8", "f2", ">f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(7,), (2, 3, 4, 5)])
def test_npy_is_read_and_written(dtype, order, shape, tmp_path):
    array = (noise(shape) % 5).astype(dtype, order)
    np.save(tmp_path / "a.npy", array)
    native = array.astype(array.dtype.newbyteorder("="))
    assert_image(voxaug.load(tmp_path / "a.npy"), native, np.eye(4))
    voxaug.save(tmp_path / "b.npy", native[::-1])
    assert_image([np.load(tmp_path / "b.npy")], native[::-1])


@pytest.mark.parametrize("save", SAVERS)
def test_the_arrays_of_npz_are_chosen_or_stacked(save, tmp_path):
    a, b = noise(), noise(dtype="f4", seed=1)
    save(path := tmp_path / "a.npz", image=a, étiquette=b)
    assert_image(voxaug.load(path, npz_keys="étiquette"), b)
    assert_image(voxaug.load(path), np.stack([a, b]))
    with pytest.raises(ValueError, match=r"no array 'label', only \['image', 'étiquette'\]"):
        voxaug.load(path, npz_keys=["image", "label"])
    save(path, image=a, spacing=np.ones(3), notes=np.array([{}]))
    assert_image(voxaug.load(path, npz_keys=["image"]), a)
    with pytest.raises(ValueError, match=r"'image' and 'spacing' have the shapes .*npz_keys"):
        voxaug.load(path, npz_keys=["image", "spacing"])


def test_npz_may_have_the_numbers_of_a_large_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    np.savez(path := tmp_path / "a.npz", noise(), noise(seed=1))
    assert b"PK\6\6" in path.read_bytes()
    assert_image(voxaug.load(path), np.stack([noise(), noise(seed=1)]))


@pytest.mark.parametrize("array", [np.array([{}]), np.ones(3, "c8"), np.ones(()), np.ones((0, 3))])
def test_what_is_no_image_is_refused(array, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(NotImplementedError, match="and so"):
        voxaug.load(tmp_path / "a.npy")


@pytest.mark.parametrize("save", SAVERS)
def test_damage_is_refused(save, tmp_path):
    save(path := tmp_path / "a.npz", noise((3, 4)))
    assert count_refused_flips(path) > 100
    assert_every_cut_is_refused(path, spare=2)
    np.save(path := tmp_path / "a.npy", noise((3, 4)))
    assert_every_cut_is_refused(path)


def test_a_header_that_claims_600_mb_is_refused_before_allocating(tmp_path):
    np.save(plain := tmp_path / "a.npy", noise((3, 4), "u1"))
    plain.write_bytes(plain.read_bytes().replace(b"(3, 4), }        ", b"(30000, 20000), }"))
    np.savez_compressed(packed := tmp_path / "a.npz", noise((3, 4), "u1"))
    sizes = (struct.pack("<I", size) for size in (plain.stat().st_size, 600_000_000))
    packed.write_bytes(packed.read_bytes().replace(*sizes))
    assert_refused_before_allocating(plain, packed)
