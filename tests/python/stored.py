"""What users keep on disk, and the bits that it gives.

Run as a script with a release, this writes that release's folder under tests/fixtures.
"""

import hashlib
import json
import lzma
import pickle
from itertools import islice
from pathlib import Path

import numpy as np
import torch

import voxaug
import voxaug.transforms as T
from chains import KEYS, affine_augmentation, btcv_augmentation
from every_transform import ARGUMENTS, make, sample
from loading import augmentation
from parity import moved, pair, to_numpy

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def digest(value):
    def parts(value):
        if isinstance(value, dict):
            # The records beside plain boxes hold addresses, which differ from run to run.
            keys = sorted(key for key in value if not key.endswith("_transforms"))
            return [(key, parts(value[key])) for key in keys]
        if isinstance(value, list | tuple):
            return [parts(item) for item in value]
        array = to_numpy(getattr(value, "array", value))
        affine = to_numpy(getattr(value, "affine", 0)).round(9) + 0.0
        return array.dtype.name, array.shape, array.tobytes(), affine.tolist()

    return hashlib.sha256(repr(parts(value)).encode()).hexdigest()[:16]


def two_calls(chain, data, device="cpu"):
    return digest([chain(moved(data, device)) for _ in range(2)])


def loader(cases, device="cpu", seed=0):
    return voxaug.Loader(cases, T.Compose(augmentation()), 2, device, seed)


def rest_of_two_epochs(loader):
    return digest([*loader, *loader])


def unpickled(path):
    return pickle.loads(lzma.decompress(path.read_bytes()))


def _chains():
    crop = lambda: T.RandCropByPosNegLabeld(KEYS, "label", 4, num_samples=2, image_key="image")
    choices = [
        T.OneOf([T.Flipd(KEYS, 0), T.RandRotate90d(KEYS, 0.7)], weights=[1, 3]),
        T.Spacingd(KEYS, [1.1, 0.9, 1.4], mode=["bilinear", "nearest"]),
        T.SomeOf([T.BorderPadd(KEYS, [1, 2, 0]), T.NormalizeIntensityd("image")], num_transforms=2),
        T.RandomOrder([T.RandAxisFlipd(KEYS, 0.5), T.Compose([T.RandZoomd(KEYS, 0.8)])]),
    ]
    return {
        "btcv": T.Compose([crop(), *btcv_augmentation(T)]),
        "lazy": T.Compose([crop(), *affine_augmentation(T)], lazy=True),
        "choices": T.Compose(choices),
    }


def _write(folder):
    folder.mkdir()
    data, digests = sample(), {}

    def store(name, value):
        (folder / f"{name}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(value)))

    for name, chain in _chains().items():
        (folder / f"{name}.json").write_text(json.dumps(chain.to_config(), indent=1) + "\n")
        digests[f"{name}.json"] = two_calls(chain.set_random_state(7), data)

    chains = {name: chain.set_random_state(1) for name, chain in _chains().items()}
    chains["shared generator"] = T.Compose(btcv_augmentation(T))
    chains["shared generator"].transforms[-1].set_random_state(state=np.random.RandomState(2))
    chains |= {name: T.Compose([make(name)]).set_random_state(3) for name in ARGUMENTS}
    for chain in chains.values():
        chain(data)  # The generators are stored in mid-stream.
    store("chains", {name: pickle.dumps(chain) for name, chain in chains.items()})
    digests |= {name: two_calls(chain, data) for name, chain in chains.items()}

    chain = T.Compose([T.Lambdad(KEYS, torch.clone), *_chains()["choices"].transforms])
    transformed = chain.set_random_state(4)({key: data[key] for key in KEYS})
    store("records", (chain, transformed))
    digests["records"] = digest(chain.inverse(transformed))

    slab = np.zeros((1, 16, 16, 16), np.uint8)
    slab[:, 3:9] = 1
    indices = [*T.FgBgToIndices()(data["label"]), *T.ClassesToIndices(2)(slab)]
    store("indices", indices)
    digests["indices"] = digest(indices)

    cases = [pair((10, 9 + number, 8), channels=1) for number in range(5)]
    running = loader(cases, seed=5)
    list(running)
    batches = iter(running)
    list(islice(batches, 1))
    (folder / "loader_state.json").write_text(json.dumps(running.state_dict()) + "\n")
    digests["loader"] = digest([*batches, *running])

    store("inputs", {"sample": data, "cases": cases})
    (folder / "digests.json").write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    _write(FIXTURES / voxaug.__version__)
