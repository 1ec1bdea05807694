"""NMS and Soft-NMS, beside torchvision, MONAI and a torch loop."""

from collections.abc import Callable
from functools import partial

import torch
import torchvision
from monai.data.box_utils import non_max_suppression
from torch import Tensor

import harness
from voxaug import ops

THRESHOLD = 0.5
THRESHOLD_3D = 0.22  # As for LUNA16.
COUNTS = (1024, 2048, 4096, 8192)

Layout = Callable[[int, int], tuple[Tensor, Tensor]]


def uniform(count: int, axes: int) -> tuple[Tensor, Tensor]:
    """Corners uniform in the unit square or cube."""
    return torch.rand(count, 2, axes).sort(1).values.flatten(1), distinct_scores(count)


def clustered(count: int, axes: int) -> tuple[Tensor, Tensor]:
    """As from a detector: about 50 jittered proposals for each object."""
    objects = count // 50
    which = torch.randint(objects, (count,))
    size = (20 + 130 * torch.rand(objects, axes))[which]
    centre = 1000 * torch.rand(objects, axes)[which] + 0.1 * size * torch.randn(count, axes)
    size *= (0.15 * torch.randn(count, axes)).exp()
    return torch.cat([centre - size / 2, centre + size / 2], 1), distinct_scores(count)


def chain(count: int, axes: int) -> tuple[Tensor, Tensor]:
    """Each box suppresses only the next in score order."""
    low = torch.zeros(count, axes)
    low[:, 0] = torch.arange(count)
    return torch.cat([low, low + 4], 1), torch.linspace(1, 0.1, count)


def distinct_scores(count: int) -> Tensor:
    """Uniform, without the ties that each library breaks in its own way."""
    return (torch.randperm(count) + 0.5) / count


def make(layout: Layout, count: int, axes: int, device: str) -> list[Tensor]:
    torch.manual_seed(0)
    return [array.to(device) for array in layout(count, axes)]


def reading(arrays: list[Tensor], settings: harness.Settings) -> harness.Call:
    """On a GPU, little more than one launch and a wait."""
    return harness.moving(sum(array.nbytes for array in arrays), settings)


def plain_nms_3d(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """For checking only."""
    low, high = boxes.split(3, 1)

    def volume(sides: Tensor) -> Tensor:
        return sides[:, 0] * sides[:, 1] * sides[:, 2]

    volumes = volume(high - low)
    rest = scores.argsort(descending=True)
    kept = []
    while len(rest):
        best, rest = rest[:1], rest[1:]
        kept.append(best)
        common = volume((high[rest].minimum(high[best]) - low[rest].maximum(low[best])).clamp(0))
        rest = rest[~(common / (volumes[best] + volumes[rest] - common) > threshold)]
    return torch.cat(kept)


def torch_soft_nms(boxes: Tensor, scores: Tensor) -> tuple[list[int], Tensor]:
    scores = scores.clone()
    kept, decayed = [], []
    while scores[best := int(scores.argmax())] >= 1e-3:
        kept.append(best)
        decayed.append(scores[best].clone())
        scores *= torch.exp(-torchvision.ops.box_iou(boxes[best, None], boxes)[0].square() / 0.5)
        scores[best] = 0
    return kept, torch.stack(decayed)


def time_2d(layout: Layout, count: int, settings: harness.Settings) -> None:
    row = f"{layout.__name__} {count:,}"
    if not settings.wants(row):
        return
    arrays = make(layout, count, 2, settings.device)
    ours = partial(ops.nms, *arrays, THRESHOLD)
    theirs = partial(torchvision.ops.nms, *arrays, THRESHOLD)
    assert torch.equal(ours(), theirs()), row
    harness.compare(row, ours, reading(arrays, settings), {"torchvision": theirs}, settings)


def time_3d(count: int, threshold: float, settings: harness.Settings) -> None:
    row = f"3D {count:,} at {threshold}"
    if not settings.wants(row):
        return
    arrays = make(uniform, count, 3, settings.device)
    ours = partial(ops.nms, *arrays, threshold)
    peers = {"our 2D": partial(ops.nms, *make(uniform, count, 2, settings.device), THRESHOLD)}
    if (count, threshold) == (COUNTS[0], THRESHOLD_3D):  # MONAI is too slow for every row.
        peers["MONAI"] = partial(non_max_suppression, *arrays, threshold)
    # The check is slow, and the first boxes that greedy NMS keeps do not depend on the rest.
    best = arrays[1].argsort(descending=True)[: COUNTS[-1]]
    expected = best[plain_nms_3d(*(array[best] for array in arrays), threshold)]
    kept = ours()
    assert torch.equal(kept[torch.isin(kept, best)], expected), row
    harness.compare(row, ours, reading(arrays, settings), peers, settings)


def time_soft(count: int, classes: int, settings: harness.Settings) -> None:
    row = f"Soft-NMS {count:,}" + (f" x {classes} classes" if classes > 1 else "")
    if not settings.wants(row):
        return
    boxes, scores = make(uniform, count * classes, 2, settings.device)
    idxs = torch.arange(count * classes, device=settings.device) % classes
    soft_nms = partial(ops.soft_nms, idxs=idxs if classes > 1 else None)
    ours = partial(soft_nms, boxes, scores)
    loop = partial(torch_soft_nms, boxes, scores)

    # In float32, rounding may swap two late picks, so the whole result is checked in float64.
    indices, decayed = soft_nms(boxes.double(), scores.double())
    kept, expected = torch_soft_nms(boxes[::classes].double(), scores[::classes].double())
    first_class = indices % classes == 0
    assert (indices[first_class] // classes).tolist() == kept, row
    torch.testing.assert_close(decayed[first_class], expected)
    torch.testing.assert_close(ours()[1][:200], decayed[:200].float())
    peers = {"torch loop": loop} if classes == 1 else {}
    harness.compare(row, ours, reading([boxes, scores], settings), peers, settings)


def print_memory(count: int, device: str) -> None:
    arrays = make(uniform, count, 2, device)
    print(f"\nPeak memory for {count:,} boxes, the result included:\n")
    for name, function in {"voxaug": ops.nms, "torchvision": torchvision.ops.nms}.items():
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        function(*arrays, THRESHOLD)
        print(f"- {name} {(torch.cuda.max_memory_allocated() - before) / 2**20:,.1f} MiB")


def main() -> None:
    settings = harness.start(harness.parser(__doc__).parse_args(), "torchvision", "monai")
    on_gpu = settings.device != "cpu"
    counts = (*COUNTS, 100_000) if on_gpu else COUNTS
    harness.print_header("Boxes")
    for layout in (uniform, clustered, chain):
        for count in counts:
            time_2d(layout, count, settings)
    for threshold in (THRESHOLD, THRESHOLD_3D):
        for count in counts:
            time_3d(count, threshold, settings)
    for count, classes in ((1000, 1), (4096, 1), (1000, 80)):
        time_soft(count, classes, settings)
    if on_gpu and settings.wants("memory"):
        print_memory(100_000, settings.device)


if __name__ == "__main__":
    main()
