"""What works when MONAI, or torch too, is not installed. Each test has a process of its own."""

import pytest

from processes import run


def test_importing_voxaug_loads_no_framework():
    run("import voxaug; assert not {'torch', 'monai', 'cupy'} & set(sys.modules)", without=[])


def test_numpy_alone_is_enough_for_the_main_job(phantom_files, device):
    run(
        f"""
        import pickle
        import numpy as np
        import voxaug
        import voxaug.transforms as T

        def make(device):
            keys = ["image", "label"]
            return T.Compose([
                T.LoadImaged(keys, ensure_channel_first=True),
                T.ToDeviced(keys, device),
                T.Orientationd(keys, "RAS"),
                lambda sample: sample,
                T.Spacingd(keys, 2.0, mode=["bilinear", "nearest"]),
                T.RandCropByPosNegLabeld(keys, "label", 8, neg=0, num_samples=2),
                T.RandFlipd(keys, 0.5),
            ]).set_random_state(0)

        batch = make({device!r}).batch({phantom_files!r})
        assert isinstance(batch["image"], voxaug.Image)
        assert batch["image"].affine.shape == (8, 4, 4)
        if {device!r} == "cuda":
            shown = "<DeviceArray of shape (8, 1, 8, 8, 8), float32, on cuda:0>"
            assert repr(batch["image"].array) == shown
        assert np.asarray(batch["label"]).reshape(8, -1).any(axis=1).all()
        assert np.array_equal(batch["image"], make("cpu").batch({phantom_files!r})["image"])

        flipped = pickle.loads(pickle.dumps(T.Compose([T.Flip()])))(np.arange(3, dtype=">u2")[None])
        assert (type(flipped), flipped.dtype) == (np.ndarray, np.uint16)
        assert flipped.tolist() == [[2, 1, 0]]
        assert not hasattr(T, "DetectEnvelope")
        """,
        without=["monai", "torch", "cupy"],
    )


def test_without_monai_a_tensor_stays_a_tensor(device):
    run(
        f"""
        import torch
        import voxaug.transforms as T

        flipped = T.Flip()(torch.arange(3, device={device!r})[None])
        assert (type(flipped), flipped.device.type) == (torch.Tensor, {device!r})
        assert flipped.tolist() == [[2, 1, 0]]
        """,
        without=["monai"],
    )


@pytest.mark.gpu
def test_without_monai_cupy_lends_its_stream_and_memory():
    pytest.importorskip("cupy")
    run(
        """
        import cupy
        import busy
        import voxaug.transforms as T

        image = cupy.zeros((1, 256, 256), cupy.float32)
        T.Flip()(image)
        image.fill(0)
        busy.in_cupy()
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True):
            busy.in_cupy()
            image.fill(3)
            before = cupy.get_default_memory_pool().used_bytes()
            flipped = T.Flip()(image[:, ::-1])
            assert cupy.get_default_memory_pool().used_bytes() - before == image.nbytes
            assert (flipped.get() == 3).all()
        """,
        without=["monai", "torch"],
    )
