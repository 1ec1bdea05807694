"""The RoI operations as torch modules."""

from typing import Any

import torch
from torch import Tensor

from voxaug.ops._roi import AxisOrder, Size, roi_align, roi_pool


class _RoIModule(torch.nn.Module):
    """Keeps the arguments of a function as attributes."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._names = tuple(options)
        for name, value in options.items():
            setattr(self, name, value)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in self._names)


class RoIAlign(_RoIModule):
    """`voxaug.ops.roi_align` as a module, in place of torchvision's."""

    __module__ = "voxaug.ops"

    def __init__(
        self,
        output_size: Size,
        spatial_scale: float = 1.0,
        sampling_ratio: int = -1,
        aligned: bool = False,
        *,
        axis_order: AxisOrder = "torchvision",
        check_boxes: bool = False,
    ) -> None:
        super().__init__(
            output_size=output_size,
            spatial_scale=spatial_scale,
            sampling_ratio=sampling_ratio,
            aligned=aligned,
            axis_order=axis_order,
            check_boxes=check_boxes,
        )

    def forward(
        self, input: Tensor, rois: Tensor | list[Tensor], counts: Tensor | None = None
    ) -> Tensor:
        return roi_align(
            input,
            rois,
            self.output_size,
            self.spatial_scale,
            self.sampling_ratio,
            self.aligned,
            counts=counts,
            axis_order=self.axis_order,
            check_boxes=self.check_boxes,
        )


class RoIPool(_RoIModule):
    """`voxaug.ops.roi_pool` as a module, in place of torchvision's."""

    __module__ = "voxaug.ops"

    def __init__(
        self,
        output_size: Size,
        spatial_scale: float = 1.0,
        *,
        axis_order: AxisOrder = "torchvision",
        check_boxes: bool = False,
    ) -> None:
        super().__init__(
            output_size=output_size,
            spatial_scale=spatial_scale,
            axis_order=axis_order,
            check_boxes=check_boxes,
        )

    def forward(
        self, input: Tensor, rois: Tensor | list[Tensor], counts: Tensor | None = None
    ) -> Tensor:
        return roi_pool(
            input,
            rois,
            self.output_size,
            self.spatial_scale,
            counts=counts,
            axis_order=self.axis_order,
            check_boxes=self.check_boxes,
        )
