import gc
import json
import signal
import struct
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import monai
import numpy as np
import pytest
import torch
from voxaug._loader.disk import Place
from voxaug._loader.entry import UnusableError

import voxaug
import voxaug.transforms as T
from loading import KEYS, augmentation, loader, patches, preparation, write_cases
from parity import assert_same, assert_values, volume


@pytest.fixture
def cases(tmp_path):
    return write_cases(tmp_path, 3)


def entries(folder):
    """Each with the number of its file, which changes when it is written again."""
    return {
        path: (path.stat().st_ino, path.stat().st_mtime_ns)
        for path in sorted(folder.glob("*.case"))
    }


def rebuilt(folder, action):
    before = entries(folder)
    action()
    return sum(before.get(path) != version for path, version in entries(folder).items())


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


def test_every_kind_of_value_comes_back(tmp_path):
    index = T.FgBgToIndices()(np.eye(4)[None])[0]
    sample = {
        "plain": [None, True, 2**70, float("inf"), "é\udcff", b"\0", Path("a"), (1, [2])],
        "arrays": [np.arange(6, dtype=">i2").reshape(2, 3).T, np.zeros((0, 4)), np.array(["ab"])],
        "tensors": [torch.ones(2, dtype=torch.bfloat16), torch.tensor(True), volume((1, 2, 3))],
        (1, "key"): {2: np.float32(1.5)},
        "index": index,
    }
    place = Place(tmp_path / "a.case", "stamp")
    place.store(
        sample | {"image": voxaug.Image(np.ones((1, 2, 2)), np.diag([2, 3, 4, 1]), {"a": 1})}
    )
    for mapped in (True, False):
        back = place.read(mapped=mapped, verified=True)
        image = back.pop("image")
        assert_same(back, sample)
        assert (image.shape, image.affine[1, 1], image.meta) == ((1, 2, 2), 3, {"a": 1})


@pytest.mark.parametrize(
    "value",
    [
        ["array", "<i2", [2**70], 0],
        ["array", "<i2", ["a", 2**50], 0],
        ["metatensor", None, ["dict"], 0],
        ["tensor", ["array", "|u1", [3], 0], ["dtype", "int16"]],
    ],
)
def test_a_header_that_passes_its_checksum_but_makes_no_sense_is_unusable(value, tmp_path):
    header = json.dumps({"stamp": "", "sample": ["dict", ["a", value]]}).encode()
    body = header + bytes(8)
    path = tmp_path / "a.case"
    path.write_bytes(struct.pack("<8sIIQQ", b"VXCACHE", 1, zlib.crc32(body), len(header), 8) + body)
    with pytest.raises(UnusableError) as caught:
        Place(path, "").read(mapped=False, verified=True)
    assert "checksum" not in str(caught.value)


def test_named_tuples_come_back_as_they_were_or_are_refused(tmp_path):
    place = Place(tmp_path / "a.case", "stamp")
    masks = voxaug.ops.pack_masks(np.eye(9, dtype=bool)[None])
    place.store({"masks": masks})
    back = place.read(mapped=False, verified=True)["masks"]
    assert (type(back), back[1:]) == (type(masks), masks[1:])
    assert_values(back.bits, masks.bits)
    with pytest.raises(voxaug.Error, match="cannot hold a Place"):
        place.store({"other": place})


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
    assert rebuilt(folder, lambda: len(loader(cases, cache_dir=folder))) == 1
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


def flipped(position):
    return lambda data: data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data + b"\0",
        *map(flipped, (0, 8, 12, 22, 30, 200, 20_000)),
    ],
)
def test_a_damaged_entry_is_rebuilt(damage, cases, tmp_path):
    folder = tmp_path / "cache"
    expected = patches(loader(cases, cache_dir=folder))
    path = next(iter(entries(folder)))
    path.write_bytes(damage(path.read_bytes()))
    batches = loader(cases, cache_dir=folder, host_budget=0)
    assert rebuilt(folder, lambda: len(batches)) == 1
    assert patches(batches) == expected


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


def test_a_temporary_cache_goes_with_its_loader(cases, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    batches = loader(cases, host_budget=0)
    list(batches)
    assert len(list(tmp_path.glob("voxaug-*/*.case"))) == 3
    del batches
    gc.collect()
    assert not list(tmp_path.glob("voxaug-*"))


def run_alone(code):
    """In a process of its own, with NumPy alone."""
    start = (
        "import sys; sys.modules.update(monai=None, torch=None)\n"
        "import numpy as np, voxaug, voxaug.transforms as T\n"
    )
    return subprocess.run([sys.executable, "-c", start + code], stdout=subprocess.PIPE, check=False)


def test_a_process_killed_while_writing_loses_nothing(cases, tmp_path):
    folder = tmp_path / "cache"
    run = f"""
options = dict(cache_dir={str(folder)!r}, shuffle=False, num_workers=0)
[batch] = voxaug.Loader({cases!r}, T.LoadImaged("image", ensure_channel_first=True), 3, **options)
sys.stdout.buffer.write(np.asarray(batch["image"]).tobytes())
"""
    die_in_the_second_entry = """
import os
from voxaug._loader import entry
write, written = entry.write, []
def write_and_die(file, *arguments):
    write(file, *arguments)
    if written:
        file.truncate(file.tell() // 2)
        os.kill(os.getpid(), 9)
    written.append(file)
entry.write = write_and_die
"""
    assert run_alone(die_in_the_second_entry + run).returncode == -signal.SIGKILL
    before = entries(folder)
    assert (len(before), len(list(folder.glob("*.part")))) == (1, 1)

    voxels = np.stack([voxaug.load(case["image"])[0] for case in cases])
    assert run_alone(run).stdout == voxels.tobytes()
    assert before.items() < entries(folder).items()
    assert not list(folder.glob("*.part"))


def test_a_dataset_ten_times_the_budget_stays_inside_it(tmp_path):
    budget = 48 << 20
    voxaug.save(tmp_path / "a.nii", np.ones((64, 64, 64), np.float32), np.eye(4))
    code = f"""
import json, re, tempfile
tempfile.tempdir = {str(tmp_path)!r}
def memory(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
def run(count, budget):
    chain = [T.LoadImaged("image", ensure_channel_first=True), T.RandSpatialCropd("image", 16)]
    cases = [{{"image": {str(tmp_path / "a.nii")!r}}}] * count
    batches = voxaug.Loader(cases, chain, 2, host_budget=budget, num_workers=2)
    assert sum(len(batch["case_index"]) for _ in range(2) for batch in batches) == 2 * count
    return batches.cached_bytes
run(20, 0)
idle = memory("VmHWM")
print(json.dumps([run({10 * budget >> 20}, {budget}), memory("VmHWM") - idle]))
"""
    used, growth = json.loads(run_alone(code).stdout)
    assert used["host"] + used["disk"] >= 10 * budget
    assert 0.9 * budget < used["host"] <= budget
    # Beyond what a run without any cache needs, and give or take the cases that are under way.
    assert growth <= budget + (4 << 20)
