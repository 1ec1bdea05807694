"""Runs a transform here and in MONAI, and compares all that they return."""

import copy
import warnings

import monai.transforms
import numpy as np
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from voxaug.transforms._monai import is_older_than

ARITHMETIC = 1e-4
"""The share of the value range by which arithmetic may differ."""

SINGLE = 1e-5
"""How far affines may differ where MONAI builds a map in float32."""

_NEWER_ENTRIES = {"original_pixdim"} if is_older_than("1.6") else set()

OBLIQUE = np.array(
    [[0.0, -1.2, 0.1, 30.0], [1.5, 0.0, 0.0, -8.0], [0.0, 0.06, 2.0, 5.5], [0, 0, 0, 1]]
)


def volume(shape, dtype=np.float32, seed=0, affine=OBLIQUE):
    """A MetaTensor of random values, with none of them special."""
    values = np.random.default_rng(seed).uniform(
        0 if np.dtype(dtype).kind in "ub" else -100, 100, shape
    )
    values = values > 50 if np.dtype(dtype) == bool else values.astype(dtype)
    return MetaTensor(torch.from_numpy(values), affine=torch.tensor(affine))


def labels(shape, classes=4, seed=1, affine=OBLIQUE):
    """A uint8 MetaTensor in which about a fifth of the voxels have a class."""
    rng = np.random.default_rng(seed)
    values = rng.integers(1, classes, shape) * (rng.random(shape) < 0.2)
    return MetaTensor(torch.from_numpy(values.astype(np.uint8)), affine=torch.tensor(affine))


def pair(shape, channels=2):
    return {"image": volume((channels, *shape)), "label": labels((1, *shape))}


def coordinates(shape, affine=OBLIQUE):
    """A MetaTensor whose channels hold each voxel's place in the world."""
    voxels = np.indices(shape).reshape(len(shape), -1)
    world = np.asarray(affine)[:3, : len(shape)] @ voxels + np.asarray(affine)[:3, 3:]
    return MetaTensor(torch.from_numpy(world.reshape(3, *shape)), affine=torch.as_tensor(affine))


def moved(data, device):
    """A copy of `data` with its tensors on `device`."""
    if isinstance(data, dict):
        return {key: moved(value, device) for key, value in data.items()}
    if isinstance(data, list):
        return [moved(value, device) for value in data]
    if isinstance(data, MetaTensor):
        twin = MetaTensor(data.as_tensor().to(device, copy=True))
        twin.__dict__ = copy.deepcopy(data.__dict__)
        return twin
    return data.to(device, copy=True) if isinstance(data, torch.Tensor) else copy.deepcopy(data)


def to_numpy(array):
    if isinstance(array, torch.Tensor):
        array = array.as_subclass(torch.Tensor).cpu()
        return (array.float() if array.dtype == torch.bfloat16 else array).numpy()
    if isinstance(array, list):  # NumPy 1.24 cannot convert a list of tensors.
        return np.array([to_numpy(one) for one in array])
    return array.get() if hasattr(array, "get") else np.asarray(array)


def assert_values(ours, theirs, tolerance=0.0, where=""):
    ours, theirs = to_numpy(ours), to_numpy(theirs)
    assert ours.shape == theirs.shape, where
    if tolerance and theirs.size:
        scale = float(np.ptp(theirs.astype(np.float64))) or float(np.abs(theirs).max())
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale, err_msg=where)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=where)


def _steps(history):
    if history == "none":
        return history
    return [
        (step["class"], step["do_transforms"], tuple(step["orig_size"]))
        if isinstance(step, dict)
        else _steps(step)
        for step in history
    ]


def assert_same(ours, theirs, inexact=(), where="", *, dtypes=True, affines=1e-9):
    """Structure, kinds, types, values, affines and histories. Keys in `inexact` hold arithmetic."""
    if isinstance(theirs, dict):
        assert set(ours) == set(theirs)
        for key in theirs:
            assert_same(ours[key], theirs[key], inexact, key, dtypes=dtypes, affines=affines)
    elif isinstance(theirs, list | tuple):
        assert isinstance(ours, list | tuple), where
        assert len(ours) == len(theirs), where
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_same(our_item, their_item, inexact, where, dtypes=dtypes, affines=affines)
    elif isinstance(ours, voxaug.VoxelIndex):
        assert_values(ours, theirs, where=where)
    elif isinstance(theirs, torch.Tensor | np.ndarray):
        assert type(ours) is type(theirs), where
        assert not dtypes or ours.dtype == theirs.dtype, where
        assert_values(ours, theirs, ARITHMETIC if where in inexact else 0, str(where))
        if isinstance(theirs, MetaTensor):
            if affines is not None:
                np.testing.assert_allclose(ours.affine, theirs.affine, rtol=affines, atol=affines)
            assert _steps(ours.applied_operations) == _steps(theirs.applied_operations)
            assert set(ours.meta) - _NEWER_ENTRIES == set(theirs.meta) - _NEWER_ENTRIES
            assert ours.is_batch == theirs.is_batch
            # After a squeeze, MONAI may still count an axis that is gone.
            if rank := getattr(theirs, "spatial_ndim", None):  # From MONAI 1.6 on.
                assert ours.spatial_ndim in (rank, min(rank, theirs.ndim - 1))
            for name in {"patch_index", "crop_center"} & set(theirs.meta):
                assert_values(ours.meta[name], theirs.meta[name])
    else:
        assert ours == theirs, where


def quietly(call, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return call(*args, **kwargs)


def check(make, data, device, *, seeds=(0,), calls=1, inexact=(), dtypes=True, affines=1e-9):
    """`make(module)` gives the same for `data` with our module, on `device`, as with MONAI's."""
    ours, theirs = make(T), quietly(make, monai.transforms)
    for seed in seeds:
        if hasattr(theirs, "set_random_state"):
            ours.set_random_state(seed)
            theirs.set_random_state(seed)
        for _ in range(calls):
            source = moved(data, device)
            result = ours(source)
            assert_same(
                result, quietly(theirs, moved(data, "cpu")), inexact, dtypes=dtypes, affines=affines
            )
            assert_same(source, data)
    return result


def check_inverse(make, data, device, **options):
    """`check` for a step and then its inverse. MONAI's inverse reseeds, so each seed runs once."""

    def there_and_back(M, seed):
        chain = M.Compose([make(M)]).set_random_state(seed)
        return lambda data: chain.inverse(chain(data))

    for seed in range(5):
        result = check(lambda M, seed=seed: there_and_back(M, seed), data, device, **options)
        assert all(result[key].shape == data[key].shape for key in data)


def with_draws(step, sample):
    """The result of a dictionary form, and what it drew."""
    result = step(sample | {"_draws": None})
    return result, result.pop("_draws")[-1]
