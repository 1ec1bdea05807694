"""Kinds of array, element types, strides and streams."""

import itertools

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from parity import OBLIQUE, assert_same, assert_values, check, to_numpy, volume

NAMES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64"
TORCH_DTYPES = [getattr(torch, name) for name in NAMES.split()]
NUMPY_DTYPES = [name for name in NAMES.split() if name != "bfloat16"]


def geometry():
    return T.Compose(
        [
            T.Flip(0),
            T.Rotate90(1, (1, 2)),
            T.SpatialPad((7, 9, 9), mode="edge"),
            T.SpatialCrop(roi_start=[1, 0, 1], roi_end=[6, 8, 9]),
        ]
    )


def expected_geometry(array):
    turned = np.rot90(np.flip(array, 1), 1, (2, 3))
    missing = np.maximum(np.subtract((7, 9, 9), turned.shape[1:]), 0)
    return np.pad(turned, [(0, 0), *((m // 2, m - m // 2) for m in missing)], "edge")[
        :, 1:6, :8, 1:9
    ]


@pytest.mark.parametrize("dtype", TORCH_DTYPES)
def test_every_type_is_moved_bit_for_bit(dtype, device):
    bits = np.random.default_rng(0).integers(
        0, 2 if dtype == torch.bool else 256, (2, 5, 6, 7, dtype.itemsize), np.uint8
    )
    result = geometry()(torch.from_numpy(bits).view(dtype)[..., 0].to(device))
    assert result.dtype == dtype
    assert_values(
        result.as_tensor()[..., None].view(torch.uint8),
        np.stack([expected_geometry(b) for b in np.moveaxis(bits, -1, 0)], -1),
    )


@pytest.mark.parametrize("source", TORCH_DTYPES)
def test_casts_between_all_types_are_torchs(source, device):
    values = torch.tensor([[0, 1, 2.7, 0.4, 100.5, 127, 3.999, 0.1]], dtype=torch.float64).to(
        source
    )
    for target in TORCH_DTYPES:
        result = T.CastToType(target)(values.to(device))
        assert result.dtype == target
        assert_values(result, values.to(target), where=f"to {target}")


def test_casts_keep_wide_integers_and_wrap_narrow_ones(device):
    values = torch.tensor([[2**53 + 1, -(2**31) - 1, 300, -1]], device=device)
    for dtypes in [
        [torch.int32],
        [torch.uint8],
        [torch.int16, torch.float32],
        [torch.uint64, torch.int64],
        [torch.float32, torch.float64],
    ]:
        expected = values.cpu()
        for dtype in dtypes:
            expected = expected.to(dtype)
        assert_values(T.Compose([T.CastToType(dtype) for dtype in dtypes])(values), expected)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize(
    "kind",
    ["reversed", "big-endian", "read-only", "broadcast", "unaligned", "fortran", "every other"],
)
def test_any_numpy_array_keeps_its_values(kind, dtype, device):
    array = np.random.default_rng(0).integers(0, 120, (2, 5, 6, 7)).astype(dtype)
    if kind == "unaligned":
        array = np.frombuffer(b"\0" + array.tobytes(), dtype, offset=1).reshape(array.shape)
    array = {
        "reversed": array[::-1, :, ::-1, ::-1],
        "big-endian": array.astype(array.dtype.newbyteorder(">")),
        "broadcast": np.broadcast_to(array[:, :1, :, :1], array.shape),
        "fortran": np.asfortranarray(array),
        "every other": array[:, ::2, :, ::2],
    }.get(kind, array)
    array.flags.writeable &= kind != "read-only"
    assert_values(T.Compose([T.ToDevice(device), geometry()])(array), expected_geometry(array))
    assert_values(T.ToTensor(device=device)(array), array)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_any_order_of_strides(order, device):
    image = volume((3, 35, 6, 133)).as_tensor()
    strided = image.permute(order).contiguous().to(device).permute(*np.argsort(order))
    assert_values(T.ScaleIntensityRange(0, 2)(strided), image / 2)
    assert_values(geometry()(strided), expected_geometry(image.numpy()))


@pytest.mark.parametrize("width", [3, 61, 256, 1021])
def test_an_output_too_large_for_the_cache(width, device):
    image = torch.rand(3, 23, 66_000 // width + 1, width + 2)
    chain = T.Compose([T.Flip(1), T.SpatialCrop(roi_slices=[slice(None)] * 2 + [slice(1, -1)])])
    assert torch.equal(chain(image.to(device)).cpu(), image.flip(2)[..., 1:-1])


def test_arrays_are_taken_without_a_copy(device):
    array = np.ones((1, 4, 4), np.float32)
    assert T.EnsureType()(array).data_ptr() == array.ctypes.data
    tensor = torch.ones(1, 4, 4, device=device).transpose(1, 2)
    assert T.CastToType(torch.float32)(tensor) is tensor
    assert T.RandFlip(prob=0)(tensor).data_ptr() == tensor.data_ptr()


def test_read_only_memory_never_becomes_a_writable_tensor():
    array = np.frombuffer(bytes(8), np.uint8)
    T.EnsureType()(array).add_(1)
    assert not array.any()


@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.Flip(0),
        lambda M: M.RandFlip(0.0),
        lambda M: M.CastToType(np.int16),
        lambda M: M.EnsureType(),
        lambda M: M.EnsureType("numpy", np.float64),
        lambda M: M.EnsureType(dtype=torch.float16, track_meta=False),
        lambda M: M.Compose([M.EnsureType(track_meta=False), M.Flip(0)]),
        lambda M: M.ToTensor(track_meta=True),
        lambda M: M.EnsureChannelFirst(channel_dim=-1),
        lambda M: M.EnsureChannelFirst(channel_dim="no_channel"),
    ],
)
@pytest.mark.parametrize(
    "kind",
    [to_numpy, MetaTensor.as_tensor, lambda image: image],
)
def test_results_are_the_kind_that_monai_returns(make, kind, device, tracking):
    check(make, kind(volume((2, 3, 4))), device)


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_unsigned_numpy_arrays_widen_into_tensors_as_in_monai(dtype):
    check(lambda M: M.Flip(), np.array([[[1, np.iinfo(dtype).max]]], dtype), "cpu")


@pytest.mark.parametrize("name", ["EnsureTyped", "ToTensord"])
@pytest.mark.parametrize(
    "options", [{}, {"wrap_sequence": False}, {"dtype": torch.float64}, {"track_meta": False}]
)
def test_numbers_and_containers_become_tensors(name, options):
    data = {
        "int": 3,
        "float": 0.5,
        "flag": True,
        "list": [1, 2.5],
        "rows": [[1, 2], [3, 4]],
        "text": "a",
        "nested": {"x": np.ones(2), "y": "b"},
    }
    ours, theirs = (
        M.Compose([getattr(M, name)(list(data), **options)])(data) for M in (T, monai.transforms)
    )
    for key in data:
        assert repr(ours[key]) == repr(theirs[key])


def test_an_image_comes_back_as_an_image(device, tracking):
    image = voxaug.Image(np.arange(24.0).reshape(1, 2, 3, 4), OBLIQUE, {"note": 1})
    chain = T.Compose([T.ToDevice(device), T.Flip(0), T.RandShiftIntensity((1, 1), prob=1)])
    result = chain(image)
    assert isinstance(result, voxaug.Image)
    assert isinstance(result.array, np.ndarray if device == "cpu" else torch.Tensor)
    assert result.meta["note"] == 1
    assert_values(np.asarray(result), image.array[:, ::-1] + 1)
    assert_values(torch.from_dlpack(result), image.array[:, ::-1] + 1)
    np.testing.assert_allclose(result.affine[:, 3], OBLIQUE @ [1, 0, 0, 1])
    batch = chain.batch([image, image])
    assert batch.shape == (2, 1, 2, 3, 4)
    assert_values(batch.affine, [result.affine] * 2)


def test_a_batch_of_meta_tensors_takes_pointwise_steps_only():
    batch = monai.data.list_data_collate([volume((1, 3, 3)), volume((1, 3, 3))])
    assert_same(T.CastToType(torch.int32)(batch), monai.transforms.CastToType(torch.int32)(batch))
    with pytest.raises(voxaug.Error, match="decollate it"):
        T.Flip(1)(batch)


def test_a_lost_gradient_draws_a_warning(device):
    with pytest.warns(UserWarning, match="requires a gradient"):
        T.Flip()(torch.ones(1, 2, 2, device=device, requires_grad=True))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros((1, 2, 2), "datetime64[s]"), "is not supported"),
        (np.ones(3), r"channels and then one to three spatial axes, got the shape \(3\)"),
        (object(), "expected an array, got .*object"),
        ("scan.nii", "expected an array, got 'scan.nii'"),
    ],
)
def test_what_is_no_image_is_named(value, message):
    with pytest.raises(voxaug.Error, match=f"key 'image'.*{message}"):
        T.Flipd("image")({"image": value})


@pytest.mark.parametrize("wrap", [torch.as_tensor, MetaTensor])
def test_a_tensor_that_torch_negates_lazily_keeps_its_sign(wrap, device):
    ramp = torch.arange(4.0, device=device).reshape(1, 2, 2)
    negated = wrap(torch.complex(ramp, ramp).conj().imag)
    assert negated.is_neg()
    assert T.ShiftIntensity(1)(negated).tolist() == [[[1, 0], [-1, -2]]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (torch.Tensor.to_sparse, "expected a dense tensor"),
        (lambda x: x.to("meta"), "expected a dense tensor"),
        (lambda x: torch.masked.masked_tensor(x, x > 0), "no values in memory"),
        (lambda x: x.untyped_storage().resize_(0) is None or x, "no values in memory"),
        (lambda x: torch.frombuffer(bytearray(5), dtype=x.dtype, offset=1), "not aligned"),
    ],
)
def test_a_tensor_whose_memory_does_not_hold_its_values_is_refused(spoil, message):
    with pytest.raises(voxaug.Error, match=message):
        T.ShiftIntensity(1)(spoil(torch.ones(1, 2, 2)))


def test_an_absent_gpu_is_named():
    with pytest.raises(voxaug.Error, match=r"ToDevice: (no GPU|there is no cuda:63|this build)"):
        T.ToDevice("cuda:63")(torch.ones(2))


@pytest.mark.gpu
def test_more_elements_than_32_bits_can_count():
    image = torch.zeros(1, 2100, 1024, 1024, dtype=torch.uint8, device="cuda")
    image[0, -1, -2, -3] = 7
    assert T.Flip([1, 2])(image)[0, -1, 1, 2].item() == 7
    assert list(T.FgBgToIndices()(image)[0]) == [image.numel() - 1024 - 3]
