"""One chain among threads and GPUs, and what is left after a GPU runs out of memory."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import voxaug
import voxaug.transforms as T
from chains import KEYS
from parity import assert_same, moved, pair

THREADS = 4
CASE = pair((40, 36, 30))


def fixed_chain():
    return T.Compose(
        [
            T.Spacingd(KEYS, 1.1, mode=("bilinear", "nearest")),
            T.Rotated(KEYS, (0.3, 0.2, 0.1), mode=("bilinear", "label")),
            T.GaussianSmoothd("image", 1),
            T.NormalizeIntensityd("image"),
        ]
    )


def test_threads_share_a_fixed_chain(device):
    chain, case = fixed_chain(), moved(CASE, device)
    with ThreadPoolExecutor(THREADS) as pool:
        results = list(pool.map(chain, [case] * 24))
    for result in results:
        assert_same(result, fixed_chain()(CASE))


def test_threads_that_share_a_random_chain_neither_repeat_nor_lose_a_draw(device):
    chain = T.Compose([T.RandShiftIntensity(1, prob=1)])
    zero = torch.zeros(1, 2, 2, device=device)

    def shifts(mapper):
        chain.set_random_state(0)
        return sorted(mapper(lambda _: chain(zero).max().item(), range(400)))

    with ThreadPoolExecutor(THREADS) as pool:
        shared = shifts(pool.map)
    # Gates and offsets come from one stream, so which number serves as which is open.
    assert len(set(shared)) > 395
    assert -1 <= shared[0] < shared[-1] <= 1
    after_threads = chain(zero)
    shifts(map)
    assert chain(zero).equal(after_threads)


@pytest.mark.gpu
def test_work_goes_on_after_the_gpu_runs_out_of_memory():
    case = moved(CASE, "cuda")
    with pytest.raises(MemoryError, match="memory"):
        T.SpatialPadd("image", (4096,) * 3)(case)
    assert_same(fixed_chain()(case), fixed_chain()(CASE))


@pytest.mark.gpu
def test_a_tensor_on_a_second_gpu_stays_there():
    if voxaug._core.cuda_device_count() < 2:
        pytest.skip("needs two GPUs")
    result = fixed_chain()(moved(CASE, "cuda:1"))
    assert (result["image"].device.index, torch.cuda.current_device()) == (1, 0)
    assert_same(result, fixed_chain()(CASE))
