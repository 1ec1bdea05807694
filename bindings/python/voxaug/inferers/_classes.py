"""MONAI's inferers, with our sliding window."""

from typing import Any

from monai import inferers

from voxaug._errors import Error
from voxaug.inferers._sliding_window import sliding_window_inference


class SlidingWindowInferer(inferers.SlidingWindowInferer):
    """`sliding_window_inference` with fixed settings. It takes MONAI's arguments."""

    def __call__(self, inputs: Any, network: Any, *args: Any, **kwargs: Any) -> Any:
        """`device`, `buffer_steps` and `buffer_dim` replace the settings for this call."""
        condition = kwargs.get("condition")
        if condition is not None and condition.shape != inputs.shape:
            raise Error(f"condition has the shape {condition.shape}, and inputs {inputs.shape}")
        device, *buffering = (
            kwargs.pop(name, getattr(self, name))
            for name in ("device", "buffer_steps", "buffer_dim")
        )
        is_large = self.cpu_thresh is not None and inputs.shape[2:].numel() > self.cpu_thresh
        windows = self.overlap, self.mode, self.sigma_scale, self.padding_mode, self.cval
        devices = self.sw_device, "cpu" if device is None and is_large else device
        others = self.progress, self.roi_weight_map, None, *buffering, self.with_coord
        rest: list[Any] = [*windows, *devices, *others, *args]
        return sliding_window_inference(
            inputs, self.roi_size, self.sw_batch_size, network, *rest, **kwargs
        )


# MONAI's versions of these two prepare a call and pass it on, which now leads to the class above.


class SliceInferer(inferers.SliceInferer, SlidingWindowInferer):
    """Runs a 2D network over the slices of a volume."""


class SlidingWindowInfererAdapt(inferers.SlidingWindowInfererAdapt, SlidingWindowInferer):
    """Moves the sums to the host if the GPU runs out of memory."""
