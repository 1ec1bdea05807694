"""A read-only tensor, which torch lacks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from voxaug._errors import Error


def _on_a_copy(operator: str) -> Callable[..., Any]:
    return lambda tensor, other: getattr(tensor.clone(), f"__i{operator}__")(other)


class FrozenTensor(torch.Tensor):
    """What is computed from it is a plain tensor, and only its views are read-only too."""

    __iadd__, __isub__, __imul__, __ipow__ = map(_on_a_copy, ("add", "sub", "mul", "pow"))
    __itruediv__, __ifloordiv__, __imod__ = map(_on_a_copy, ("truediv", "floordiv", "mod"))
    __iand__, __ior__, __ixor__ = map(_on_a_copy, ("and", "or", "xor"))

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = function.__name__, kwargs or {}
        writes = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
        if isinstance(args[0] if writes and args else kwargs.get("out"), cls):
            raise Error("an argument is read-only; assign a new value to it")
        storages = set()

        def plain(tensor: torch.Tensor) -> torch.Tensor:
            storages.add((alias := tensor.as_subclass(torch.Tensor)).untyped_storage())
            return alias

        def guarded(tensor: torch.Tensor) -> torch.Tensor:
            is_view = tensor.layout == torch.strided and tensor.untyped_storage() in storages
            return tensor.as_subclass(cls) if is_view else tensor

        args, kwargs = tree_map_only(cls, plain, (args, kwargs))
        result = tree_map_only(torch.Tensor, guarded, function(*args, **kwargs))
        return result.copy() if isinstance(result, np.ndarray) else result

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return self.clone()

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return self.clone().__reduce_ex__(protocol)
