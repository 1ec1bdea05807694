"""What every operator registers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.autograd.forward_ad import unpack_dual

LIBRARY = torch.library.Library("voxaug", "FRAGMENT")
# Torch 2.3 has it under an older name.
_register_fake = getattr(torch.library, "register_fake", None) or torch.library.impl_abstract


def define(schema: str, kernel: Callable[..., Any], shapes: Callable[..., Any]) -> None:
    """`shapes` takes the arguments of `kernel`, and gives empty tensors like its results."""
    name = LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    LIBRARY.impl(name, kernel, "CPU")
    LIBRARY.impl(name, kernel, "CUDA")
    operator = getattr(torch.ops.voxaug, name).default
    _register_fake(f"voxaug::{name}", shapes, lib=LIBRARY)
    if hasattr(torch.library, "register_vmap"):  # New in torch 2.5.
        torch.library.register_vmap(operator, partial(_call_for_each, operator), lib=LIBRARY)


def is_differentiated(tensor: Any) -> bool:
    """In reverse or in forward mode."""
    reverse = tensor.requires_grad and torch.is_grad_enabled()
    return reverse or unpack_dual(tensor).tangent is not None


def below_autograd(name: str, *arguments: Any) -> Any:
    """Calls an operator from within its own rule for autograd."""
    with torch._C._AutoDispatchBelowAutograd():
        return getattr(torch.ops.voxaug, name).default(*arguments)


def _call_for_each(operator: Any, info: Any, axes: Any, *arguments: Any) -> tuple[Any, Any]:
    """The rule for vmap. Torch's own fallback cannot pass a list of tensors."""

    def select(value: Any, axis: Any, index: int) -> Any:
        if isinstance(axis, list):
            return [select(*pair, index) for pair in zip(value, axis, strict=True)]
        return value if axis is None else value.select(axis, index)

    results = [operator(*select(arguments, list(axes), index)) for index in range(info.batch_size)]
    if isinstance(results[0], torch.Tensor):
        return torch.stack(results), 0
    return tuple(map(torch.stack, zip(*results, strict=True))), 0
