"""Sends a call through torch's dispatcher when torch has to see it, and past it otherwise.

The dispatcher takes as long as a small kernel. This module never imports torch first.
"""

import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def torch_aware(function: Callable[P, R]) -> Callable[P, R]:
    """Redirects a call that torch has to see to the function of the same name in `_in_torch`."""
    name = function.__name__

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        if not needs_operator((*args, *kwargs.values())):
            return function(*args, **kwargs)
        import voxaug.ops._in_torch as in_torch

        if in_torch.has_proxy([*args, *kwargs.values()]):
            return in_torch.add_fx_node(call, args, kwargs)
        return getattr(in_torch, name)(*args, **kwargs)

    def for_torchscript() -> Any:
        import voxaug.ops._in_torch as in_torch

        twin = getattr(in_torch, name)
        return getattr(twin, "__wrapped__", twin)

    vars(call)["__prepare_scriptable__"] = for_torchscript
    return call


def needs_operator(arguments: Iterable[Any]) -> bool:
    """Whether torch is recording or transforming a tensor here, or one has no memory to read."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    has_tensor = False
    for argument in arguments:
        kind = type(argument)
        if kind is torch.Tensor:
            if argument.is_meta:
                return True
            has_tensor = True
        elif kind in (float, int):
            continue
        elif kind in (list, tuple):
            if needs_operator(argument):
                return True
        elif issubclass(kind, torch.Tensor):
            if torch.compiler.is_compiling() or _is_opaque(torch, argument):
                return True
            has_tensor = True
        elif issubclass(kind, torch.fx.Proxy):
            return True
    return has_tensor and bool(
        torch.compiler.is_compiling()
        or torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


def _is_opaque(torch: Any, tensor: Any) -> bool:
    """Whether its memory cannot be read directly. True for a fake tensor, but not a MetaTensor."""
    with torch._C.DisableTorchFunctionSubclass():
        return bool(
            type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ or tensor.is_meta
        )
