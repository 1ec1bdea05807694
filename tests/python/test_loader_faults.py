"""Whatever happens to a cache or to those who write it, no voxel is wrong and no case is lost."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import processes
from loading import entries, loader, patches, rebuilt, write_cases


@pytest.fixture
def cases(tmp_path):
    return write_cases(tmp_path, 3)


@pytest.mark.parametrize("budget", [None, 0], ids=["memory", "disk"])
def test_a_damaged_entry_is_rebuilt(budget, device, tmp_path):
    def run():
        return patches(
            loader(cases, 1, device, cache_dir=folder, gpu_budget=budget, host_budget=budget)
        )

    # As small as a patch, so that every block is read.
    cases, folder = write_cases(tmp_path, 1, (8, 8, 8)), tmp_path / "cache"
    expected = run()
    [path] = entries(folder)
    whole = path.read_bytes()
    places = [0, 8, 12, 16, 23, 24, 31, *range(32, len(whole), len(whole) // 60), len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in places]
    results, unread = [], 0
    for damaged in [b"", whole[:-1], whole + b"\0", bytes(len(whole)), *flipped]:
        path.write_bytes(damaged)
        unread += 1 - rebuilt(folder, lambda: results.append(run()))
    assert all(result == expected for result in results)
    # A patch from disk reads only the index that it is drawn from.
    assert unread <= (0 if budget is None else 2)


def test_an_entry_under_another_name_is_rebuilt(cases, tmp_path):
    folder = tmp_path / "cache"
    expected = patches(loader(cases, cache_dir=folder))
    first, second, _ = entries(folder)
    second.write_bytes(first.read_bytes())
    assert patches(loader(cases, cache_dir=folder)) == expected


def test_entries_that_are_cut_short_within_a_run_are_rebuilt(cases, tmp_path):
    folder = tmp_path / "cache"
    batches, expected = loader(cases, 3, cache_dir=folder, host_budget=0), loader(cases, 3)
    assert patches(batches) == patches(expected)
    for path in entries(folder):
        path.write_bytes(path.read_bytes()[:-5000] + bytes(5000))
    assert patches(batches) == patches(expected)


def script(folder, count, options=""):
    """Prints a digest of an epoch of `count` cases, which all read one file."""
    image = np.random.default_rng(0).random((48, 48, 48), np.float32)
    np.save(folder / "a.npy", image)
    return f"""
import hashlib, os, resource, sys
sys.modules.update(monai=None, torch=None)
import numpy as np, voxaug, voxaug.transforms as T
import voxaug._loader
if not os.path.exists(path := {str(folder / "a.nii")!r}):
    voxaug.save(path, np.load({str(folder / "a.npy")!r}), np.eye(4))
def run(batch_size=4, **options):
    steps = [T.LoadImaged("image", ensure_channel_first=True), T.RandSpatialCropd("image", 40)]
    cases = [{{"image": path, "number": number}} for number in range({count})]
    digest = hashlib.sha256()
    for batch in voxaug.Loader(cases, steps, batch_size, **dict({options}) | options):
        digest.update(batch["image"].array.tobytes())
    return digest.hexdigest()
"""


def start(code):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


def test_writers_that_are_killed_at_random_moments_lose_nothing(tmp_path):
    folder = tmp_path / "cache"
    code = script(tmp_path, 150, f"cache_dir={str(folder)!r}, host_budget=0")
    expected = processes.run(code + "print(run(cache_dir=None, host_budget=None))")
    chance = random.Random(0)
    for _ in range(6):
        before = entries(folder)
        writers = [start(code + "print(flush=True); run()") for _ in range(2)]
        for writer in writers:
            writer.stdout.readline()
            time.sleep(chance.uniform(0, 0.03))
            writer.kill()
            writer.communicate()
        assert before.items() <= entries(folder).items()
    before = entries(folder)
    # A writer that is killed as it finds the entry made by another leaves its empty draft.
    needless = {path for path in folder.glob("*.part") if path.with_suffix(".case") in before}
    writers = [start(code + "print(run())") for _ in range(2)]
    assert [writer.communicate()[0] for writer in writers] == [expected] * 2
    assert before.items() <= entries(folder).items()
    assert len(entries(folder)) == 150
    assert set(folder.iterdir()) <= entries(folder).keys() | needless
    assert all(path.stat().st_size == 0 for path in folder.glob("*.part"))


@pytest.mark.parametrize("has_folder", [True, False])
def test_a_full_disk_is_told_and_leaves_nothing_behind(has_folder, tmp_path):
    folder = tmp_path / "cache"
    options = f"cache_dir={str(folder)!r}, " * has_folder + "host_budget=0, on_error='skip'"
    code = """
expected = run(cache_dir=None, host_budget=None)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, -1))
try:
    run()
except OSError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
"""
    after = f"assert not os.path.exists({str(folder)!r}) or not os.listdir({str(folder)!r})\n"
    told = processes.run(script(tmp_path, 3, options) + code + after + "assert run() == expected")
    assert "cannot write" in told
    assert "File too large" in told


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_temporary_cache_goes_with_its_process(how, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    waiting = "lambda results: (print(flush=True), sys.stdin.read())"
    code = script(tmp_path, 3) + f"import tempfile; tempfile.tempdir = {str(scratch)!r}\n"
    command = [sys.executable, "-c", code + f"run(host_budget=0, collate_fn={waiting})"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        held = [link.readlink() for link in Path(f"/proc/{running.pid}/fd").iterdir()]
        running.send_signal(how)
        running.wait()
    assert sum(path.parent == scratch for path in held) == 1
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("has_folder", [True, False])
def test_a_batch_of_256_from_disk_with_256_open_files_allowed(has_folder, tmp_path):
    options = f"cache_dir={str(tmp_path / 'cache')!r}, " * has_folder + "host_budget=0"
    code = """
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
assert run(256) == run(256, cache_dir=None, host_budget=None)
"""
    processes.run(script(tmp_path, 256, options) + code)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize(("mode", "count"), [(0o777, 3), (0o1777, 2), (0o755, 1)])
def test_a_second_user_in_a_shared_folder(mode, count):
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        folder = Path(name, "cache")
        code = f"""
import warnings
expected = run()
first, second, _ = sorted(os.scandir({str(folder)!r}), key=lambda entry: entry.name)
os.remove(first)
os.rename(second, second.path.replace(".case", ".part"))  # As a killed run leaves it.
os.chmod({str(folder)!r}, {mode})
os.setuid(65534)
with warnings.catch_warnings(record=True) as told:
    assert run() == expected
print(*(warning.message for warning in told))
"""
        told = processes.run(
            script(Path(name), 3, f"cache_dir={str(folder)!r}, host_budget=0") + code
        )
        assert len(entries(folder)) == count
        assert ("cached for this run alone" in told) == (count < 3)
