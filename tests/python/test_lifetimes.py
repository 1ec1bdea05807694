"""No memory is reused while a stream may still read it, whichever framework allocated it."""

import gc
import os
import threading
import weakref

import numpy as np
import pytest
import torch

import busy
import voxaug
import voxaug.transforms as T
from processes import run
from voxaug import ops

pytestmark = pytest.mark.gpu

SHAPE = (1, 64, 64, 64)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(params=["non-blocking", "per-thread"])
def cupy_stream(request, cupy):
    """Neither waits for a side stream of torch's."""
    is_own = request.param == "non-blocking"
    with cupy.cuda.Stream(non_blocking=True) if is_own else cupy.cuda.Stream.ptds as stream:
        yield stream


@pytest.fixture
def side_stream():
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        yield stream


@pytest.fixture
def jnp():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if pytest.importorskip("jax").default_backend() != "gpu":
        pytest.skip("needs JAX with CUDA")
    return pytest.importorskip("jax.numpy")


def values_in(array):
    torch.cuda.synchronize()
    return set(np.unique(np.array(getattr(array, "array", array).tolist())).tolist())


def full(value):
    return torch.full(SHAPE, float(value), device="cuda")


def finish_keepers():
    for thread in threading.enumerate():
        if thread.name == "voxaug-keeper":
            thread.join()


@pytest.mark.parametrize("overwrite", [False, True], ids=["dropped", "overwritten"])
@pytest.mark.parametrize("on_side", [False, True], ids=["default", "side"])
def test_a_cupy_input_outlives_the_work_on_torchs_stream(cupy, cupy_stream, overwrite, on_side):
    with torch.cuda.stream(torch.cuda.Stream() if on_side else None):
        for _ in busy.ROUNDS:
            ones = cupy.ones(SHAPE, "float32")
            busy.in_torch()
            flipped = T.Flip()(ones)
            has_waited = torch.cuda.current_stream().query()
            if overwrite:
                ones.fill(7)
            del ones
            sevens = cupy.full(SHAPE, 7, "float32")
            assert (values_in(flipped), values_in(sevens)) == ({1}, {7})
    assert not has_waited


def test_work_follows_what_fills_a_cupy_input(cupy, cupy_stream, side_stream):
    for _ in busy.ROUNDS:
        image = cupy.zeros(SHAPE, "float32")
        busy.in_cupy()
        image.fill(3)
        assert values_in(T.Flip()(image)) == {3}


def test_a_jax_input_is_kept_until_it_has_been_read_and_no_longer(jnp, side_stream):
    for _ in busy.ROUNDS:
        ones = jnp.ones(SHAPE).block_until_ready()
        reference = weakref.ref(ones)
        busy.in_torch()
        flipped = T.Flip()(ones)
        has_waited = side_stream.query()
        del ones
        sevens = [jnp.full(SHAPE, 7.0).block_until_ready() for _ in range(4)]
        assert (values_in(flipped), values_in(sevens[0])) == ({1}, {7})
        del sevens
        finish_keepers()
        assert reference() is None
    assert not has_waited


@pytest.mark.parametrize("made_on_side", [False, True])
def test_a_torch_input_of_another_stream_outlives_the_work(made_on_side):
    streams = [torch.cuda.default_stream(), torch.cuda.Stream()]
    maker, worker = reversed(streams) if made_on_side else streams
    for _ in busy.ROUNDS:
        with torch.cuda.stream(maker):
            ones = full(1)
        worker.wait_stream(maker)
        version = ones._version
        with torch.cuda.stream(worker):
            busy.in_torch()
            flipped = T.Flip()(ones)
        assert ones._version == version
        del ones
        with torch.cuda.stream(maker):
            sevens = [full(7) for _ in range(4)]
        assert (values_in(flipped), values_in(sevens[0])) == ({1}, {7})
        del sevens


def test_an_input_outlives_the_work_of_a_call_that_fails(cupy, cupy_stream, side_stream):
    image = cupy.ones(SHAPE, "float32")
    for _ in busy.ROUNDS:
        busy.in_torch()
        with pytest.raises(voxaug.Error, match="absent"):
            T.Compose([T.Flipd("image"), T.Flipd("absent")])({"image": image})
        cupy_stream.synchronize()
        assert side_stream.query()


@pytest.mark.parametrize("boxes_in", ["cupy", "jax"])
def test_boxes_of_another_framework_outlive_an_operation(request, boxes_in, cupy, side_stream):
    xp = cupy if boxes_in == "cupy" else request.getfixturevalue("jnp")
    features = torch.ones(1, 1, 8, 8, device="cuda")
    square = torch.tensor([[0.0, 0, 4, 4]], device="cuda")
    for _ in busy.ROUNDS:
        rois, boxes = (
            xp.asarray(np.float32([[0, 0, 0, 4, 4]])),
            xp.asarray(np.float32([[0, 0, 4, 4]])),
        )
        busy.in_torch()
        pooled, overlap = ops.roi_align(features, rois, 2), ops.box_iou(square, boxes)
        del rois, boxes
        later = [xp.full((1, width), 99, "float32") for width in (4, 5, 4, 5)]
        assert (values_in(pooled), values_in(overlap), values_in(later[0])) == ({1}, {1}, {99})


def test_a_torch_input_outlives_the_work_on_cupys_stream(cupy, cupy_stream, side_stream):
    square = cupy.asarray(np.float32([[0, 0, 4, 4]]))
    for _ in busy.ROUNDS:
        boxes = torch.tensor([[0.0, 0, 4, 4]], device="cuda")
        busy.in_cupy()
        overlap = ops.box_iou(square, boxes)
        boxes.fill_(99)
        assert isinstance(overlap, cupy.ndarray)
        assert values_in(overlap) == {1}


def test_a_cupy_result_keeps_its_values_until_cupy_has_read_it(cupy, cupy_stream, side_stream):
    ones, sevens = cupy.ones(SHAPE, "float32"), full(7)
    for _ in busy.ROUNDS:
        result = T.Flip()(voxaug.Image(ones)).array
        assert isinstance(result, cupy.ndarray)
        busy.in_cupy()
        late = result + 0
        del result
        later = [sevens.clone() for _ in range(4)]
        assert (values_in(late), values_in(later[0])) == ({1}, {7})
        del later


@pytest.mark.parametrize("made_in", ["cupy", "jax"])
def test_a_tensor_made_of_another_frameworks_array_is_torchs_own(
    request, made_in, cupy, side_stream
):
    xp = cupy if made_in == "cupy" else request.getfixturevalue("jnp")
    for _ in busy.ROUNDS:
        tensor = T.ToTensor()(xp.ones(SHAPE, "float32"))
        finish_keepers()
        busy.in_torch()
        late = tensor + 0
        del tensor
        sevens = [xp.full(SHAPE, 7, "float32") for _ in range(4)]
        assert (values_in(late), values_in(sevens[0])) == ({1}, {7})
        del sevens


def test_record_stream_sees_a_result_that_is_a_view_of_its_allocation():
    features = torch.rand(1, 3, 8, 8, device="cuda").contiguous(memory_format=torch.channels_last)
    rois = torch.tensor([[0.0, 0, 0, 4, 4]], device="cuda")
    pooled = ops.roi_align(voxaug.Image(features), rois, 2)
    assert pooled.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(pooled, ops.roi_align(features, rois, 2))
    assert pooled.untyped_storage().resizable()  # It would not be, had it come through DLPack.


@pytest.mark.parametrize("device_of_loader", ["cuda", "cpu"])
@pytest.mark.parametrize("filled_by", ["torch", "cupy"])
def test_a_loader_waits_for_a_case_that_is_being_filled(request, filled_by, device_of_loader):
    for _ in busy.ROUNDS:
        if filled_by == "torch":
            image, stream, keep_busy = (
                full(0),
                torch.cuda.stream(torch.cuda.Stream()),
                busy.in_torch,
            )
        else:
            cupy = request.getfixturevalue("cupy")
            image, keep_busy = cupy.zeros(SHAPE, "float32"), busy.in_cupy
            stream = cupy.cuda.Stream(non_blocking=True)
        torch.cuda.synchronize()
        with stream:
            keep_busy()
            image += 3
            loader = voxaug.Loader([{"image": image}], T.Flipd("image"), device=device_of_loader)
        assert values_in(next(iter(loader))["image"]) == {3}


@pytest.mark.parametrize("prefetch", [0, 2])
def test_a_batch_of_cupy_arrays_keeps_its_values_until_read(cupy, cupy_stream, prefetch):
    cases = [{"image": voxaug.Image(cupy.full(SHAPE, k, "float32"))} for k in range(6)]
    chain = T.RandFlipd("image", 1)
    loader = voxaug.Loader(cases, chain, device="cuda", shuffle=False, prefetch=prefetch)
    for _ in busy.ROUNDS:
        late = []
        for batch in loader:
            busy.in_cupy()
            late.append(batch["image"].array + 0)
        assert [values_in(array) for array in late] == [{k} for k in range(6)]


def test_a_loader_for_the_cpu_hands_over_what_its_chain_put_on_a_gpu(side_stream):
    def slowly(sample):
        image = full(0)
        busy.in_torch()
        return {"image": image.add_(3)}

    loader = voxaug.Loader([{"image": np.zeros(1)}], slowly)
    for _ in busy.ROUNDS:
        assert [values_in(batch["image"] + 0) for batch in loader] == [{3}]


def test_a_dropped_loader_keeps_its_cache_until_the_last_batch_is_made(cupy, cupy_stream):
    for _ in busy.ROUNDS:
        # record_stream ignores a tensor over CuPy's memory.
        case = {"image": torch.from_dlpack(cupy.ones(SHAPE, "float32"))}
        slow = T.Compose([T.RandLambdad("wait", lambda x: busy.in_torch() or x), T.Flipd("image")])
        loader = voxaug.Loader([case | {"wait": 0}] * 2, slow, device="cuda")
        _, batch = loader
        del loader, case
        gc.collect()
        sevens = [cupy.full(SHAPE, 7, "float32") for _ in range(4)]
        assert (values_in(batch["image"]), values_in(sevens[0])) == ({1}, {7})
        del sevens


def test_without_torch_arrays_cross_between_cupys_stream_and_ours(cupy):
    run(
        f"""
        import cupy, numpy as np
        import busy, voxaug, voxaug.transforms as T

        def on_gpu(value):
            return T.ToDevice("cuda")(np.full({SHAPE}, value, "float32"))

        with cupy.cuda.Stream(non_blocking=True):
            sevens = on_gpu(7)
            for _ in busy.ROUNDS:
                shared = cupy.from_dlpack(on_gpu(1))
                busy.in_cupy()
                late = shared + 0
                del shared
                later = T.Flip()(sevens)
                assert (late.get() == 1).all(), "a DeviceArray was freed while CuPy read it"

                zeros = cupy.zeros({SHAPE}, "float32")
                sample = {{"image": zeros, "label": T.Flip()(sevens)}}
                busy.in_cupy()
                label = T.ShiftIntensityd(["image", "label"], 1)(sample)["label"]
                assert (np.asarray(label) == 8).all(), "a DeviceArray was read too early"

                cases = [{{"image": cupy.full({SHAPE}, k, "float32")}} for k in range(4)]
                loader = voxaug.Loader(cases, T.RandFlipd("image", 1), device="cuda", shuffle=False)
                late = [busy.in_cupy() or cupy.from_dlpack(batch["image"]) + 0 for batch in loader]
                assert all((array.get() == k).all() for k, array in enumerate(late))
        """,
        without=["monai", "torch"],
    )
