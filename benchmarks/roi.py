"""RoI pool and align, forward and backward: against torchvision in 2D, and grid_sample in 3D."""

from collections.abc import Callable
from functools import partial

import torch
import torchvision
from torch import Tensor

import harness
from voxaug.ops import roi_align, roi_pool

Operation = Callable[[Tensor], Tensor]


def random_boxes(
    count: int, images: int, extent: tuple[int, ...], sides: tuple[int, int]
) -> Tensor:
    """As many for each image, and wholly inside it."""
    size = torch.empty(count, len(extent)).uniform_(*sides)
    low = torch.rand_like(size) * (torch.tensor(extent) - size)
    image = torch.arange(count) * images // count
    return torch.cat([image[:, None], low, low + size], 1)


def align_by_grid_sample(features: Tensor, boxes: Tensor, bins: int, samples: int) -> Tensor:
    """One call for all the boxes, with their grids stacked along the depth."""
    images, channels, *shape = features.shape
    points = bins * samples
    steps = (torch.arange(points, device=boxes.device) + 0.5) / points
    low, high = boxes[:, 1:4, None], boxes[:, 4:, None]
    extent = boxes.new_tensor(shape[::-1])[:, None]
    x, y, z = (2 * (low + steps * (high - low)) / extent - 1).unbind(1)
    axes = x[:, None, None, :], y[:, None, :, None], z[:, :, None, None]
    grid = torch.stack(torch.broadcast_tensors(*axes), -1).view(images, -1, points, points, 3)
    values = torch.nn.functional.grid_sample(features, grid, "bilinear", "border", False)
    if samples > 1:
        values = torch.nn.functional.avg_pool3d(values, samples)
    return values.view(images, channels, -1, bins, bins, bins).transpose(1, 2).flatten(0, 1)


def both_directions(
    row: str,
    features: Tensor,
    ours: Operation,
    peer_name: str,
    peer: Operation,
    settings: harness.Settings,
) -> None:
    if not any(settings.wants(f"{row}, {way}") for way in ("forward", "backward")):
        return
    tracked = features.detach().requires_grad_()
    our_output, peer_output = ours(tracked), peer(tracked)
    grad = torch.randn_like(our_output)
    our_backward, peer_backward = (
        partial(torch.autograd.grad, output, tracked, grad, retain_graph=True)
        for output in (our_output, peer_output)
    )
    # Near cell 300, float32 places a sample to 3e-5, and the peers round differently.
    torch.testing.assert_close(our_output, peer_output, rtol=0, atol=1e-3)
    torch.testing.assert_close(our_backward(), peer_backward(), rtol=0, atol=1e-3)

    # Forward as in training, so that pooling writes its arg-max on both sides.
    calls = {
        "forward": (partial(ours, tracked), partial(peer, tracked)),
        "backward": (our_backward, peer_backward),
    }
    floor = harness.moving(features.nbytes + grad.nbytes, settings)
    for way, (our_call, peer_call) in calls.items():
        if settings.wants(f"{row}, {way}"):
            harness.compare(f"{row}, {way}", our_call, floor, {peer_name: peer_call}, settings)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--channels-last", action="store_true", help="the layout of the features")
    options = parser.parse_args()
    settings = harness.start(options, "torchvision")
    torch.manual_seed(0)

    def features_of(*shape: int) -> Tensor:
        features = torch.randn(shape, device=settings.device)
        if options.channels_last:
            return features.movedim(1, -1).contiguous().movedim(-1, 1)
        return features

    harness.print_header("RoI")
    features = features_of(2, 256, 200, 304)
    boxes = random_boxes(1024, 2, (1216, 800), (32, 256)).to(settings.device)
    common = {"boxes": boxes, "output_size": 7, "spatial_scale": 0.25}
    for row, operation, extra in [
        ("2D pool", roi_pool, {}),
        ("2D align, 2 samples", roi_align, {"sampling_ratio": 2}),
        ("2D align, adaptive", roi_align, {}),
    ]:
        ours = partial(operation, **common, **extra)
        peer = partial(getattr(torchvision.ops, operation.__name__), **common, **extra)
        both_directions(row, features, ours, "torchvision", peer, settings)

    features = features_of(2, 64, 48, 48, 48)
    boxes = random_boxes(256, 2, (48, 48, 48), (6, 24)).to(settings.device)
    for row, samples in [("3D align, 1 sample", 1), ("3D align, 2 samples", 2)]:
        ours = partial(roi_align, boxes=boxes, output_size=7, sampling_ratio=samples, aligned=True)
        peer = partial(align_by_grid_sample, boxes=boxes, bins=7, samples=samples)
        both_directions(row, features, ours, "grid_sample", peer, settings)


if __name__ == "__main__":
    main()
