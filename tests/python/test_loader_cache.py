import shutil
import time
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from loading import KEYS, augmentation, entries, loader, patches, preparation, rebuilt, write_cases
from parity import assert_same, assert_values, to_numpy, volume


@pytest.fixture
def cases(tmp_path):
    return write_cases(tmp_path, 3)


def test_a_later_run_reads_what_an_earlier_one_prepared(cases, tmp_path, tracking):
    expected = list(loader(cases, 3))
    for count, budget in [(3, None), (0, None), (0, 0)]:
        run = lambda budget=budget: assert_same(
            list(loader(cases, 3, cache_dir=tmp_path / "cache", host_budget=budget)), expected
        )
        assert rebuilt(tmp_path / "cache", run) == count


def test_a_cached_case_can_be_inverted(cases, tmp_path):
    chain = T.Compose([*preparation(), T.Spacingd(KEYS, 1, mode="nearest")])
    for _ in range(2):
        [batch] = voxaug.Loader(cases[:1], chain, cache_dir=tmp_path / "cache", host_budget=0)
    [sample] = monai.data.decollate_batch(batch)
    assert_values(chain.inverse(sample)["image"].affine, voxaug.load(cases[0]["image"])[1], 1e-9)


def test_an_array_of_paths_names_sources_too(tmp_path):
    case = {"image": np.array([str(tmp_path / "a.nii")])}
    for value in (1, 2):
        voxaug.save(tmp_path / "a.nii", np.full((value, 2, 2), value, np.uint8), np.eye(4))
        [batch] = voxaug.Loader([case], T.LoadImaged("image"), cache_dir=tmp_path / "cache")
        assert batch["image"].max() == value


def test_a_step_edited_before_the_first_use_is_cached_as_it_then_is(tmp_path):
    def shifted(edited):
        step = T.ShiftIntensityd("image", 1)
        batches = voxaug.Loader([{"image": np.zeros((1, 2, 2))}], step, cache_dir=tmp_path)
        step.offset = edited
        return next(iter(batches))["image"].max()

    assert [shifted(2), shifted(1)] == [2, 1]


def test_a_changed_source_or_prefix_is_prepared_again(cases, tmp_path):
    folder = tmp_path / "cache"
    list(loader(cases, cache_dir=folder))
    voxaug.save(cases[1]["image"], voxaug.load(cases[1]["image"])[0] + 1, np.diag([-1, 1, 1.5, 1]))
    assert rebuilt(folder, lambda: list(loader(cases, cache_dir=folder))) == 1
    assert len(entries(folder)) == 3
    assert patches(loader(cases, cache_dir=folder)) == patches(loader(cases))

    def run(*steps, **options):
        chain = [*preparation(), *steps]
        return rebuilt(
            folder, lambda: len(voxaug.Loader(cases, chain, cache_dir=folder, **options))
        )

    assert run(*augmentation()[:2]) == 0
    assert run(T.ShiftIntensityd("image", 1)) == 3
    assert run(T.ShiftIntensityd("image", 2)) == 3
    code = T.Lambdad("image", abs)
    assert [run(code, cache_key=key) for key in "aab"] == [3, 0, 3]
    with pytest.raises(voxaug.Error, match="give a cache_key"):
        run(code)


def test_the_second_file_of_a_pair_and_arrays_count_as_sources(tmp_path):
    def first_voxel(case, chain):
        [batch] = voxaug.Loader([case], chain, cache_dir=tmp_path / "cache")
        return batch["image"].flatten()[0]

    voxaug.save(tmp_path / "a.hdr", np.ones((2, 2, 2), np.uint8), np.eye(4))
    load = T.LoadImaged("image")
    assert first_voxel({"image": tmp_path / "a.hdr"}, load) == 1
    (tmp_path / "a.img").write_bytes(bytes([7] * 8))
    assert first_voxel({"image": tmp_path / "a.hdr"}, load) == 7
    assert [first_voxel({"image": np.full((1, 2, 2), n)}, T.Flipd("image")) for n in (1, 2)] == [
        1,
        2,
    ]


def test_an_entry_that_vanishes_during_a_run_is_rebuilt(cases, tmp_path):
    batches = loader(cases, cache_dir=tmp_path / "cache", host_budget=0)
    len(batches)
    next(iter(entries(tmp_path / "cache"))).unlink()
    assert patches(batches) == patches(loader(cases))


def test_those_who_share_a_folder_prepare_each_case_once(cases, tmp_path):
    calls = []
    count = T.Lambdad("image", lambda image: calls.append(1) or image)

    def run(_):
        chain = [*preparation(), count, *augmentation()]
        return patches(voxaug.Loader(cases, chain, cache_dir=tmp_path / "cache", cache_key="a"))

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(run, range(4))
    assert others == [first] * 3
    assert len(calls) == len(cases)


def test_a_cache_that_cannot_be_written_is_no_reason_to_skip(cases, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match=r"cannot write .*taken"):
        len(loader(cases, cache_dir=tmp_path / "taken", on_error="skip"))


@pytest.fixture
def through_disk(tmp_path, device):
    """What a later run, which finds the entry, gives for a case."""

    def read(case, **options):
        options |= {"cache_dir": tmp_path / "cache", "gpu_budget": 0, "host_budget": 0}
        len(voxaug.Loader([case], **options))
        before = entries(tmp_path / "cache")
        [[sample]] = voxaug.Loader([case], None, 1, device, collate_fn=list, **options)
        assert entries(tmp_path / "cache") == before
        assert sample.pop("case_index") == 0
        return sample

    return read


def test_every_kind_of_value_comes_back(through_disk):
    masks = voxaug.ops.pack_masks(np.eye(9, dtype=bool)[None])
    sample = {
        "plain": [None, True, 2**70, float("inf"), "é\udcff", b"\0", Path("a"), (1, [2])],
        "arrays": [np.arange(6, dtype=">i2").reshape(2, 3).T, np.zeros((0, 4)), np.array(["ab"])],
        "tensors": [torch.ones(2, dtype=torch.bfloat16), torch.tensor(True), volume((1, 2, 3))],
        (1, "key"): {2: np.float32(1.5)},
        "index": T.FgBgToIndices()(np.eye(4)[None])[0],
        "positions": np.arange(10**5),
    }
    image = voxaug.Image(np.ones((1, 2, 2)), np.diag([2, 3, 4, 1]), {"a": 1})
    back = through_disk(sample | {7: image, "masks": masks})
    image, their_masks = back.pop(7), back.pop("masks")
    assert_same(back, sample)
    assert (image.shape, image.affine[1, 1], image.meta) == ((1, 2, 2), 3, {"a": 1})
    assert (type(their_masks), their_masks[1:]) == (type(masks), masks[1:])
    assert_values(their_masks.bits, masks.bits)


def test_a_value_that_no_entry_can_hold_is_named(through_disk):
    with pytest.raises(voxaug.Error, match="cannot hold a Point"):
        through_disk({"a": namedtuple("Point", "x")(1)})


EDGES = [
    0,
    1,
    127,
    128,
    255,
    256,
    -1,
    -128,
    -129,
    32767,
    32768,
    -32769,
    65535,
    65536,
    2**31,
    2**24 + 1,
]
ODD = [-0.0, 0.5, np.nan, np.inf, -np.inf, 1e-40, -(2.0**31)]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u8", "?"])
def test_the_store_keeps_every_bit(dtype, through_disk):
    with np.errstate(all="ignore"):
        values = np.array(EDGES + ODD * (dtype[0] == "f")).astype(dtype)
    case = {number: np.zeros((2, 5, 37), dtype) for number in range(len(values))}
    for number, value in enumerate(values):
        case[number][-1, -1, -1] = value
    for number, back in through_disk(case).items():
        assert (to_numpy(back).dtype, to_numpy(back).tobytes()) == (dtype, case[number].tobytes())


@pytest.mark.parametrize(
    "shape", [(1, 70, 45, 50), (3, 300, 170), (40, 9, 8, 7), (2, 3, 4, 5, 600), (1, 0, 3)]
)
def test_a_patch_from_disk_is_that_from_memory(shape, device):
    image = np.random.default_rng(0).integers(-900, 900, shape).astype(np.float32)
    case = {"image": image, "noise": image / 7}
    crop = (
        T.RandSpatialCropSamplesd([*case], 1, 9, random_size=True)
        if image.size > 0 and len(shape) < 5
        else None
    )
    results = [
        list(voxaug.Loader([case], crop, 1, device, collate_fn=list, **budgets))
        for budgets in ({}, {"gpu_budget": 0}, {"gpu_budget": 0, "host_budget": 0})
    ]
    assert_same(results[1], results[0])
    assert_same(results[2], results[0])


@pytest.mark.parametrize(
    "crop",
    [
        T.RandCropByPosNegLabeld("image", "label", 1, num_samples=200),
        T.RandCropByPosNegLabeld("image", "label", 3, num_samples=4, pure_negatives=True),
        T.RandCropByLabelClassesd("image", "label", 1, num_classes=4, num_samples=200, warn=False),
    ],
)
def test_an_index_of_many_pages_gives_the_same_voxels(crop):
    label = (
        np.random.default_rng(0).choice(3, (1, 90, 90, 90), p=[0.8, 0.19, 0.01]).astype(np.uint8)
    )
    case = {"image": np.arange(label.size, dtype=np.float32).reshape(label.shape), "label": label}
    steps = [crop, T.DeleteItemsd("label")]
    assert_same(
        list(voxaug.Loader([case], steps, host_budget=0)), list(voxaug.Loader([case], steps))
    )


def test_whole_numbers_take_the_room_of_their_narrowest_type(tmp_path):
    label = np.random.default_rng(0).integers(0, 256, (1, 64, 64, 64)).astype(np.float64)
    smooth = np.zeros_like(label) + 0.5
    for name, image, most in [
        ("label", label, 1.01 * label.size),
        ("smooth", smooth, label.size / 4),
    ]:
        if name == "label" or voxaug._core.built_with_blosc():
            len(voxaug.Loader([{"image": image}], cache_dir=tmp_path / name))
            [path] = entries(tmp_path / name)
            assert path.stat().st_size < most


def test_float16_rounds_alike_in_every_tier_and_leaves_whole_numbers(device, tmp_path):
    image = np.random.default_rng(0).normal(size=(1, 20, 20, 20)).astype(np.float32)
    case = {"image": image, "label": np.full(image.shape, 2049, np.float32)}
    case["matrices"] = np.full((1, 4, 4), 123.456)
    for budgets in ({}, {}, {"gpu_budget": 0}, {"gpu_budget": 0, "host_budget": 0}):
        options = {"cache_dir": tmp_path, "cache_dtype": torch.float16, **budgets}
        batches = voxaug.Loader([case], None, 1, device, **options)
        [batch] = batches
        assert_values(batch["image"][0], image.astype(np.float16).astype(np.float32))
        for key in ("label", "matrices"):
            assert_values(batch[key][0], case[key])
        assert 6 * image.size < sum(batches.cached_bytes.values()) < 8 * image.size + 12_000
    assert_values(next(iter(voxaug.Loader([case], cache_dir=tmp_path)))["image"][0], image)
    with pytest.raises(voxaug.Error, match="case 0: cache_dtype is float16, which ends at 65504"):
        len(voxaug.Loader([{"image": image * 1e5}], cache_dtype="float16"))


def counting(calls):
    return T.Lambdad("image", lambda image: calls.append(1) or image)


@pytest.mark.parametrize("has_folder", [False, True])
def test_a_case_that_is_listed_ten_times_is_cached_once(has_folder, cases, tmp_path):
    calls = []
    options = {"cache_dir": tmp_path / "cache", "cache_key": "a"} if has_folder else {}
    steps = [*preparation(), counting(calls), *augmentation()]
    batches = voxaug.Loader([dict(cases[0]) for _ in range(10)], steps, **options)
    assert len(set(patches(batches))) == 20
    assert len(calls) == 1
    assert batches.cached_bytes == voxaug.Loader(cases[:1], steps).cached_bytes


@pytest.mark.parametrize("options", [{}, {"num_workers": 0, "prefetch": 0}, {"host_budget": 0}])
def test_the_cache_can_fill_while_the_first_epoch_runs(options, cases, device, tmp_path):
    calls = []
    steps = [*preparation(), counting(calls), *augmentation()]
    options |= {"cache_dir": tmp_path / "cache", "cache_key": "a", "fill": "during"}
    batches, expected = voxaug.Loader(cases, steps, 2, device, **options), loader(cases, 2)
    assert (len(batches), calls) == (2, [])
    for _ in range(2):
        assert patches(batches) == patches(expected)
    assert len(calls) == len(entries(tmp_path / "cache")) == 3


def test_a_case_that_fails_during_the_epoch_gives_its_place_to_the_next(cases):
    mixed = [cases[0], {"image": "absent.nii", "label": "absent.nii"}, cases[2]]
    with pytest.warns(UserWarning, match="skipping case 1"):
        seen = patches(loader(mixed, shuffle=False, fill="during", on_error="skip"))
    assert [patch[0] for patch in seen] == [0, 0, 2, 2, 2, 2]
    assert len(set(seen)) == 6
    with pytest.raises(FileNotFoundError, match="case 1"):
        list(loader(mixed, fill="during"))


def test_a_warm_start_reads_only_the_cases_of_its_batch(cases, tmp_path):
    folder = tmp_path / "cache"
    len(loader(cases[1:], cache_dir=folder))
    for path in entries(folder):
        path.write_bytes(b"reading this would make it be rebuilt")
    len(loader(cases[:1], cache_dir=folder))
    batches = iter(loader(cases, cache_dir=folder, shuffle=False, prefetch=0))
    assert [rebuilt(folder, lambda: next(batches)) for _ in cases] == [0, 1, 1]


def test_entries_survive_a_move_of_the_dataset(tmp_path, monkeypatch):
    def run(root, named=None):
        cases = [
            {key: f"{root}/{key}{n}.nii.gz" for key in KEYS} | {"path": f"{root}/a"}
            for n in range(3)
        ]
        options = {"data_root": named or root, "cache_dir": tmp_path / "cache"}
        return rebuilt(
            tmp_path / "cache",
            lambda: assert_same(list(loader(cases, **options)), list(loader(cases))),
        )

    (first := tmp_path / "shared").mkdir()
    write_cases(first, 3)
    assert run(first) == 3
    shutil.copytree(first, tmp_path / "local", copy_function=shutil.copyfile)
    shutil.rmtree(first)
    monkeypatch.chdir(tmp_path)
    assert [run(tmp_path / "local"), run("local"), run("./local", tmp_path / "local")] == [0] * 3
    with pytest.raises(voxaug.Error, match="no case names a file in it"):
        run("local", "cache")
    (tmp_path / "local/label1.nii.gz").write_bytes((tmp_path / "local/label2.nii.gz").read_bytes())
    assert run("local") == 1


def test_a_source_whose_times_changed_is_compared_by_its_contents(tmp_path):
    def value():
        [batch] = voxaug.Loader([{"image": path}], T.LoadImaged("image"), cache_dir=folder)
        return batch["image"].max()

    path, folder = tmp_path / "a.nii", tmp_path / "cache"
    voxaug.save(path, np.ones((128, 128, 128), np.uint8), np.eye(4))
    value()
    for change in (lambda: path.chmod(0o600), path.touch):
        time.sleep(0.02)  # File systems keep coarse times.
        change()
        assert rebuilt(folder, value) == 0
    path.write_bytes(path.read_bytes()[:-1] + b"\2")
    assert value() == 2


@pytest.mark.parametrize("make", [np.ones, torch.ones])
def test_a_small_view_does_not_keep_what_it_was_cut_from(make):
    def cut(_):
        whole = make((9, 20, 20, 20))
        owners.append(weakref.ref(whole if make is np.ones else whole.untyped_storage()))
        return whole[:1]

    owners = []
    batches = voxaug.Loader([{"image": 0}], T.Lambdad("image", cut, track_meta=False))
    assert next(iter(batches))["image"].sum() == 8000
    assert [owner() for owner in owners] == [None]


def test_a_foreign_inverse_leaves_the_cached_records_whole(device):
    chain = T.Compose([monai.transforms.ResizeWithPadOrCropd("image", 6), T.RandFlipd("image")])
    batches = voxaug.Loader([{"image": torch.ones(1, 4, 8)}], chain, 1, device)
    for batch in [*batches, *batches]:
        [patch] = monai.data.decollate_batch(batch)
        assert chain.inverse(patch)["image"].shape == (1, 4, 8)
