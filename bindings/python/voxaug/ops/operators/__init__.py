"""Registers the operations with torch, as `torch.ops.voxaug`.

Import this module before loading a saved TorchScript module or exported program that calls them.
Saved graphs hold the operators' names and arguments, so those must stay as they are.

Autocast needs no rule. Arithmetic is float32 or wider and boxes keep their own precision, so each
result is already that of casting up, computing and casting back.
"""

from voxaug.ops.operators import _box_iou, _nms, _roi  # noqa: F401 (each registers its own)
