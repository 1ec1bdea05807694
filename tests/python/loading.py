"""Small datasets and chains for the tests of the Loader."""

from contextlib import suppress
from pathlib import Path

import numpy as np

import voxaug
import voxaug.transforms as T
from parity import to_numpy

KEYS = ["image", "label"]


def write_cases(folder, count, shape=(20, 18, 16), ending=".nii.gz"):
    cases = []
    for number in range(count):
        rng = np.random.default_rng(number)
        image = rng.random(shape, np.float32) + number
        case = {key: str(folder / f"{key}{number}{ending}") for key in KEYS}
        voxaug.save(case["image"], image, np.diag([-1.0, 1, 1.5, 1]))
        voxaug.save(
            case["label"], (image > number + 0.9).astype(np.uint8), np.diag([-1.0, 1, 1.5, 1])
        )
        cases.append(case)
    return cases


def preparation():
    return [T.LoadImaged(KEYS, ensure_channel_first=True), T.Orientationd(KEYS, "RAS")]


def augmentation():
    return [
        T.RandCropByPosNegLabeld(KEYS, "label", 8, num_samples=2, image_key="image"),
        T.RandFlipd(KEYS, 0.5, 0),
        T.RandRotated(KEYS, 0.4, prob=0.7, mode=("bilinear", "nearest"), surroundings=True),
        T.OneOf([T.RandGaussianNoised("image", 1), T.RandShiftIntensityd("image", 0.1, prob=1)]),
    ]


def loader(cases, *arguments, **options):
    return voxaug.Loader(cases, T.Compose(preparation() + augmentation()), *arguments, **options)


def patches(batches):
    """Each patch in turn, as its case and the bytes of its voxels."""
    return [
        (int(case), image.tobytes(), label.tobytes())
        for batch in batches
        for case, image, label in zip(
            *(to_numpy(batch[key]) for key in ["case_index", *KEYS]), strict=True
        )
    ]


def seed_of(*numbers):
    return int(np.random.SeedSequence([len(numbers), *numbers]).generate_state(1)[0])


def indices(batches, patches_of_case=2):
    return [index for batch in batches for index in batch["case_index"][::patches_of_case].tolist()]


def entries(folder):
    """Each with the number and time of its file, which change when it is written again."""
    return {
        path: (path.stat().st_ino, path.stat().st_mtime_ns)
        for path in sorted(folder.glob("*.case"))
    }


def rebuilt(folder, action):
    before = entries(folder)
    action()
    return sum(before.get(path) != version for path, version in entries(folder).items())


def loader_threads():
    """A thread that has been joined may be listed a moment longer, with the flag PF_EXITING."""
    found = []
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError, IndexError):
            name, _, fields = (task / "stat").read_text().rpartition(")")
            if name.endswith("(voxaug-loader") and not int(fields.split()[6]) & 4:
                found.append(task.name)
    return found


def resident_bytes(field="VmRSS"):
    with open("/proc/self/status") as status:  # noqa: PTH123
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith(field))
