"""CUDA graphs beside voxaug. A spoiled capture spoils the process, so each test has its own."""

import pytest

from processes import run

pytestmark = pytest.mark.gpu


def test_a_training_step_is_captured_while_a_loader_works_ahead():
    run("""
        import threading
        import numpy as np, torch
        import voxaug, voxaug.transforms as T

        capturing, has_worked = threading.Event(), threading.Event()

        def during_the_capture(sample):
            if sample["case_index"] == 1:
                assert capturing.wait(60)
            if sample["case_index"] == 2:
                torch.empty(1 << 27, device="cuda")  # More than torch has at hand.
                has_worked.set()
            return sample

        cases = [{"image": np.full((1, 48, 48, 48), k + 1, "float32")} for k in range(4)]
        waits = T.CropForegroundd("image", "image")
        chain = [T.RandSpatialCropd("image", 40), during_the_capture, waits]
        batches = iter(voxaug.Loader(cases, chain, device="cuda", shuffle=False, gpu_budget=0))
        image = next(batches)["image"].as_tensor().clone()
        weight = torch.ones((), device="cuda", requires_grad=True)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            capturing.set()
            (image * weight).mean().backward()
            assert has_worked.wait(60)
        gradients = []
        for batch in batches:
            image.copy_(batch["image"])
            graph.replay()
            gradients.append(round(weight.grad.item(), 3))
        assert gradients == [2, 3, 4], gradients
    """)


def test_a_loader_may_pin_its_volumes_and_end_during_a_capture(tmp_path):
    run(f"""
        import gc, threading
        import numpy as np, torch
        import voxaug, voxaug.transforms as T

        capturing, has_pinned = threading.Event(), threading.Event()

        def during_the_capture(sample):
            if sample["case_index"] == 1:
                assert capturing.wait(60)
            if sample["case_index"] == 2:
                has_pinned.set()
            return sample

        def loader():
            cases = [dict(image=np.full((1, 96, 96, 96), k + 1, "float32")) for k in range(3)]
            options = dict(shuffle=False, gpu_budget=0, cache_dir={str(tmp_path)!r})
            chain = [T.Flipd("image"), during_the_capture]
            return voxaug.Loader(cases, chain, 1, "cuda", **options)

        ending, warm = loader(), loader()
        ending.replay(0, 0)
        batches = iter(warm)
        image = next(batches)["image"] + 0
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            total = image.mean()
            del ending
            gc.collect()
            capturing.set()
            assert has_pinned.wait(60)
        means = []
        for batch in batches:
            image.copy_(batch["image"])
            graph.replay()
            means.append(round(total.item(), 3))
        assert means == [2, 3], means
    """)


def test_a_capture_takes_constant_arrays_and_survives_what_it_refuses():
    run("""
        import numpy as np, pytest, torch
        import voxaug, voxaug.transforms as T

        mean = np.random.default_rng(0).random((2, 40, 40, 40), "float32")
        steps = [
            T.NormalizeIntensity(mean, mean + 1),
            T.NormalizeIntensity(mean[0, 0, 0], torch.full((40,), 2.0, device="cuda")),
            T.NormalizeIntensity(mean[:, 0], mean[:, 0] + 1, channel_wise=True),
        ]
        image = torch.rand(2, 40, 40, 40, device="cuda")
        loader = voxaug.Loader([{"image": image}] * 2, None, device="cuda")
        batches = iter(loader)
        next(batches)
        state = loader.state_dict()
        refused = [
            lambda: T.CropForeground()(image),
            lambda: T.FgBgToIndices()(image),
            lambda: T.SpatialPad(44, mode="median")(image),
            lambda: T.ToNumpy()(image),
            lambda: T.ToDevice("cuda")(mean),
            lambda: next(batches),
        ]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for call in refused:
                with pytest.raises(voxaug.Error, match="CUDA graph"):
                    call()
            results = [step(image) for step in steps]
        assert loader.state_dict() == state
        image.normal_()
        graph.replay()
        assert all(torch.equal(result, step(image)) for result, step in zip(results, steps))
    """)


def test_a_capture_refuses_arrays_of_another_stream_and_survives():
    pytest.importorskip("cupy")
    run("""
        import cupy, pytest, torch
        import voxaug, voxaug.transforms as T

        foreign, own = cupy.ones((1, 4, 4)), torch.ones(1, 4, 4, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            with pytest.raises(voxaug.Error, match="another framework's stream"):
                T.Flip()(foreign)
            shifted = T.ShiftIntensity(1)(own)
        graph.replay()
        assert (shifted == 2).all()

        # The work would run once on torch's stream, and be missing from CuPy's graph.
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            with pytest.raises(voxaug.Error, match="another framework's stream"):
                T.Flip()(foreign)
            stream.end_capture()
    """)
