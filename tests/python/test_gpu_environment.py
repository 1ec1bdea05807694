"""Drivers, contexts, forks, full GPUs, and builds of torch that are old or lack CUDA."""

import os
import subprocess

import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from processes import run

needs_cuda_build = pytest.mark.skipif(
    not voxaug._core.built_with_cuda(), reason="needs a build with CUDA"
)

DRIVER = """
        import ctypes, threading
        import numpy as np
        import voxaug, voxaug.transforms as T

        driver = ctypes.CDLL("libcuda.so.1")

        def ask(function, *arguments):
            answer = ctypes.c_size_t()
            assert function(ctypes.byref(answer), *arguments) == 0
            return answer.value

        def on_gpu(shape=(1, 8, 8)):
            return T.ToDevice("cuda:0")(np.ones(shape, "float32"))
"""


@needs_cuda_build
def test_an_old_driver_is_named(tmp_path):
    source = "int cuDriverGetVersion(int* version) { *version = 11080; return 0; }"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    printed = run(
        """
        import numpy as np, pytest
        import voxaug, voxaug.transforms as T
        from voxaug._command import main

        image = np.ones((1, 2, 2))
        for call in (
            lambda: T.ToDevice("cuda")(image),
            lambda: T.ToDevice("cuda:0")(image),
            lambda: voxaug.Loader([dict(image=image)], None, device="cuda"),
        ):
            with pytest.raises(voxaug.Error, match="driver is too old: it supports CUDA 11.8"):
                call()
        main(["info"])
        """,
        without=["monai", "torch"],
        LD_LIBRARY_PATH=os.pathsep.join([str(tmp_path), os.getenv("LD_LIBRARY_PATH", "")]),
    )
    assert "driver is too old: it supports CUDA 11.8, and this build of voxaug needs 1" in printed


def test_voxaug_imports_beside_a_torch_without_safe_globals():
    """As torch was up to 2.3."""
    run(
        """
        import torch
        del torch.serialization.add_safe_globals
        import voxaug.transforms as T
        assert T.Flip()(torch.arange(3)[None]).tolist() == [[2, 1, 0]]
        """,
        without=["monai"],
    )


@pytest.mark.gpu
@pytest.mark.parametrize("without", [[], ["monai"]], ids=["monai", "plain"])
def test_a_torch_without_cuda_leaves_the_gpu_to_us(without):
    run(
        """
        import numpy as np, torch
        del torch._C._cuda_getDeviceCount  # By which torch tells how it was built.
        import voxaug, voxaug.transforms as T

        image = torch.arange(8.0).reshape(1, 2, 4)
        on_gpu = T.Compose([T.ToDevice("cuda"), T.Flip(), T.NormalizeIntensity()])(image)
        assert on_gpu.__dlpack_device__() == (2, 0)
        expected = T.NormalizeIntensity()(image).numpy()
        assert np.array_equal(np.asarray(T.Flip()(on_gpu)), expected)
        (batch,) = voxaug.Loader([{"image": image}], T.RandFlipd("image", 1), device="cuda")
        assert np.array_equal(np.asarray(batch["image"]), image.flip(1, 2)[None])
        """,
        without=without,
    )


@pytest.mark.gpu
def test_a_process_may_fork_after_making_a_loader():
    run("""
        import multiprocessing
        import numpy as np, voxaug

        loader = voxaug.Loader([{"image": np.ones((1, 2, 2))}], None, device="cuda")

        def train():
            (batch,) = loader
            assert batch["image"].is_cuda and batch["image"].sum() == 4

        child = multiprocessing.get_context("fork").Process(target=train)
        child.start()
        child.join()
        assert child.exitcode == 0
    """)


@pytest.mark.gpu
def test_the_callers_context_stays_current():
    """A second context stands in for a second GPU."""
    run(
        DRIVER
        + """
        def current():
            return ask(driver.cuCtxGetCurrent)

        def on_a_new_thread():
            arrays.append(np.asarray(T.Flip()(arrays.pop())))
            contexts.append(current())

        arrays, contexts = [on_gpu(), on_gpu()], []
        thread = threading.Thread(target=on_a_new_thread)
        thread.start()
        thread.join()
        assert contexts == [0] and arrays.pop().all()

        second = ask(driver.cuCtxCreate_v2, 0, 0)
        arrays.clear()
        assert current() == second
        flipped = T.Flip()(on_gpu())
        assert np.asarray(flipped).all()
        kept = on_gpu()
        del flipped
        assert current() == second

        # One that is dropped while its context is not current waits for it.
        elsewhere = on_gpu()
        driver.cuCtxSetCurrent(None)
        del elsewhere
        assert current() == 0
        driver.cuCtxSetCurrent(ctypes.c_void_p(second))
        assert np.asarray(T.Flip()(kept)).all()
        """,
        without=["monai", "torch"],
    )


@pytest.mark.gpu
def test_an_array_may_outlive_the_context_that_it_was_made_in():
    run(
        DRIVER
        + """
        assert driver.cuInit(0) == 0
        second = ask(driver.cuCtxCreate_v2, 0, 0)
        kept = T.Flip()(on_gpu())
        assert np.asarray(kept).all()
        assert driver.cuCtxDestroy_v2(ctypes.c_void_p(second)) == 0
        del kept
        assert np.asarray(T.Flip()(on_gpu())).all()
        """,
        without=["monai", "torch"],
    )


@pytest.mark.gpu
def test_work_in_the_callers_context_starts_no_other():
    run(
        DRIVER
        + """
        assert driver.cuInit(0) == 0
        second = ask(driver.cuCtxCreate_v2, 0, 0)
        assert np.asarray(T.Flip()(on_gpu())).all()
        flags, active = ctypes.c_uint(), ctypes.c_int()
        assert driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active)) == 0
        assert (ask(driver.cuCtxGetCurrent), active.value) == (second, 0)
        """,
        without=["monai", "torch"],
    )


@pytest.mark.gpu
def test_without_torch_the_pool_keeps_its_memory_across_a_wait():
    run(
        DRIVER
        + """
        POOL_OF_POINTER, RESERVED_BYTES = 17, 5

        def address_of(array):
            capsule = ctypes.py_object(array.__dlpack__())
            ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.POINTER(ctypes.c_void_p)
            return ctypes.c_void_p(ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor")[0])

        image, small = on_gpu((1, 4096, 4096)), on_gpu()
        driver.cuCtxSetCurrent(ctypes.c_void_p(ask(driver.cuDevicePrimaryCtxRetain, 0)))
        pool = ask(driver.cuPointerGetAttribute, POOL_OF_POINTER, address_of(image))
        T.Flip()(image)
        np.asarray(small)
        reserved = ctypes.c_uint64()
        driver.cuMemPoolGetAttribute(ctypes.c_void_p(pool), RESERVED_BYTES, ctypes.byref(reserved))
        assert reserved.value >= 2 * 4 * 4096**2, reserved
        """,
        without=["monai", "torch"],
    )


@pytest.mark.gpu
def test_a_full_gpu_is_a_memory_error_and_no_case_is_skipped():
    run("""
        import numpy as np, pytest, torch
        import voxaug, voxaug.transforms as T

        torch.cuda.set_per_process_memory_fraction((32 << 20) / torch.cuda.mem_get_info()[1])
        cases = [{"image": np.ones((1, side, side), "float32")} for side in (4, 4096)]
        with pytest.raises(MemoryError, match="out of memory") as caught:
            T.ToDeviced("image", "cuda")(cases[1])
        assert isinstance(caught.value, voxaug.Error)
        assert isinstance(caught.value, torch.cuda.OutOfMemoryError)
        foreign = T.Lambdad("image", lambda image: torch.as_tensor(image, device="cuda"))
        for step in (T.ToDeviced("image", "cuda"), foreign):
            with pytest.raises(MemoryError, match="case 1"):
                len(voxaug.Loader(cases, step, device="cuda", on_error="skip"))
    """)


@pytest.mark.gpu
def test_a_full_pool_of_cupys_is_our_memory_error_and_its_own():
    pytest.importorskip("cupy")
    run(
        """
        import pickle
        import cupy, pytest
        import voxaug, voxaug.transforms as T

        image = cupy.empty((1, 1024, 1024), "float32")
        cupy.get_default_memory_pool().set_limit(image.nbytes)
        with pytest.raises(voxaug.Error, match="Out of memory") as caught:
            T.Flip()(image)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(copy, cupy.cuda.memory.OutOfMemoryError)
        """,
        without=["monai", "torch"],
    )


@pytest.mark.parametrize("full", [MemoryError, torch.cuda.OutOfMemoryError])
def test_a_foreign_step_that_runs_out_of_memory_skips_no_case(full):
    def fail(image):
        if image.any():
            raise full("no room")
        return image

    cases = [{"image": np.full((1, 2, 2), value)} for value in (0, 1)]
    with pytest.raises(MemoryError, match="case 1") as caught:
        len(voxaug.Loader(cases, T.Lambdad("image", fail), on_error="skip"))
    assert isinstance(caught.value, voxaug.Error)


def test_a_gpu_that_cannot_be_used_skips_no_case():
    cases = [{"image": np.ones((1, 2, 2))}]
    with pytest.raises(voxaug.Error, match=r"^case 0: .*(GPU|no CUDA backend)"):
        len(voxaug.Loader(cases, T.ToDeviced("image", "cuda:63"), on_error="skip"))
