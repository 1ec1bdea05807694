"""Many cases stay within the budget, and need few open files."""

import json

import numpy as np
import pytest

import processes
import voxaug

RUN = """
import json, os, re
import voxaug, voxaug.transforms as T
def memory(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
def run(cases, budget):
    chain = [T.LoadImaged("image", ensure_channel_first=True), T.RandSpatialCropd("image", 4)]
    batches = voxaug.Loader(cases, chain, 2, host_budget=budget, num_workers=2, **{options})
    files = max(len(os.listdir("/proc/self/fd")) for _, _ in zip(range(200), batches))
    return batches.cached_bytes, files
cases = [{{"image": {path!r}, "number": number}} for number in range({count})]
run(cases[:20], 0)
idle = memory("VmHWM")
print(json.dumps([*run(cases, {budget}), memory("VmHWM") - idle]))
"""


def measured(folder, side, count, budget, without=("monai", "torch"), **options):
    voxaug.save(folder / "a.nii", np.ones((side,) * 3, np.float32), np.eye(4))
    code = RUN.format(path=str(folder / "a.nii"), count=count, budget=budget, options=options)
    return json.loads(processes.run(code, without=without, TMPDIR=str(folder)))


def test_a_dataset_ten_times_the_budget_stays_inside_it(tmp_path):
    budget = 48 << 20
    used, _, growth = measured(tmp_path, 64, 10 * budget >> 20, budget)
    assert used["host"] + used["disk"] >= 10 * budget
    assert 0.9 * budget < used["host"] <= budget
    # Beyond what a run without any cache needs, and give or take the cases that are under way.
    assert growth <= budget + (4 << 20)


@pytest.mark.parametrize(
    ("count", "without"), [(20_000, ("monai", "torch")), (3000, ())], ids=["Images", "MetaTensors"]
)
def test_tiny_cases_take_about_their_budget(count, without, tmp_path):
    used, files, growth = measured(tmp_path, 4, count, 50e6, without)
    assert used["disk"] > 0
    assert files < 20
    # Each case also has a name and a place, wherever it lies.
    assert 35e6 < growth < 55e6 + 600 * count
