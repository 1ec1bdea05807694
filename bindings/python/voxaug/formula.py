"""The functions of formulas, for `voxaug.transforms.Formula` and `Formulad`.

A formula is a function that is called once, with an `Expression` in place of the array. What it
does to that is recorded, and later runs in C++ or CUDA. NumPy's functions of the same names work
on an expression too.

    T.Formulad("image", lambda x: where(key("label") > 0, x, x.min()))
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NoReturn, TypeAlias

import numpy as np

from voxaug import _core
from voxaug._errors import UnsupportedError, WrongTypeError

__all__ = [
    "Expression",
    "abs",
    "ceil",
    "clip",
    "cos",
    "exp",
    "expm1",
    "floor",
    "isfinite",
    "isinf",
    "isnan",
    "key",
    "log",
    "log1p",
    "log2",
    "log10",
    "maximum",
    "minimum",
    "round",
    "sigmoid",
    "sign",
    "sin",
    "sqrt",
    "tan",
    "tanh",
    "trunc",
    "where",
]

Operand: TypeAlias = "Expression | float | np.number[Any] | np.bool_"


def _graph_of(operand: Any) -> _core.Formula:
    if isinstance(operand, Expression):
        return operand._graph
    if isinstance(operand, np.ndarray | np.generic) and operand.ndim == 0:
        operand = operand.item()
    if isinstance(operand, bool):
        return _core.Formula.parse(str(operand))
    if isinstance(operand, Real):
        number = int(operand) if isinstance(operand, Integral) else float(operand)
        return _core.Formula.parse(repr(number))
    raise WrongTypeError(
        f"a formula works on expressions and numbers, got {type(operand).__name__}; put an array "
        "in the sample, and read it with voxaug.formula.key(name)"
    )


def _call(function: str, *operands: Any) -> Expression:
    return Expression(_core.Formula.call(function, [_graph_of(operand) for operand in operands]))


def _operator(function: str) -> Callable[[Expression, Operand], Expression]:
    return lambda self, other: _call(function, self, other)


def _reflected(function: str) -> Callable[[Expression, Operand], Expression]:
    return lambda self, other: _call(function, other, self)


def _unary(function: str) -> Callable[[Operand], Expression]:
    def call(x: Operand) -> Expression:
        return _call(function, x)

    call.__name__ = call.__qualname__ = function
    call.__doc__ = f"`numpy.{function}` of each value."
    return call


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(f"a formula {message}")

    return refuse


_IN_PLACE = _refusal("cannot change an array in place; write x = x + 1 for x += 1")


class _MissingAttributeError(UnsupportedError, AttributeError):
    """An expression lacks something that an array has."""


class Expression:
    """A placeholder for an array while a formula is recorded. `str` gives the formula's text."""

    __slots__ = ("_graph",)

    def __init__(self, graph: _core.Formula) -> None:
        self._graph = graph

    def __repr__(self) -> str:
        return self._graph.text()

    def __reduce__(self) -> tuple[Any, ...]:
        return _parse, (repr(self),)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Expression:
        """Limit the values. None sets no limit."""
        raised = self if min is None else maximum(self, min)
        return raised if max is None else minimum(raised, max)

    clamp = clip

    def astype(self, dtype: Any) -> Expression:
        """Cast to a NumPy or torch type. A cast to integers drops fractions and wraps around."""
        from voxaug.transforms._arguments import dtype_name

        return _call(dtype_name(dtype), self)

    def round(self) -> Expression:
        return round(self)

    def min(self, axis: None = None, *, channel_wise: bool = False) -> Expression:
        """The lowest value of the array, or of each channel."""
        return self._statistic("min", axis, channel_wise)

    def max(self, axis: None = None, *, channel_wise: bool = False) -> Expression:
        """The highest value of the array, or of each channel."""
        return self._statistic("max", axis, channel_wise)

    def mean(self, axis: None = None, *, channel_wise: bool = False) -> Expression:
        """The mean of the array, or of each channel."""
        return self._statistic("mean", axis, channel_wise)

    def std(self, axis: None = None, *, ddof: int = 0, channel_wise: bool = False) -> Expression:
        """The standard deviation. `ddof=0` gives NumPy's, and `ddof=1` torch's."""
        if ddof not in (0, 1):
            raise UnsupportedError(f"std takes a ddof of 0 or 1, got {ddof!r}")
        return self._statistic("sample_std" if ddof else "std", axis, channel_wise)

    def _statistic(self, name: str, axis: None, channel_wise: bool) -> Expression:
        if axis is not None:
            raise UnsupportedError(
                "a formula's statistics take no axis; for each channel, pass channel_wise=True"
            )
        return _call(f"channel_{name}" if channel_wise else name, self)

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _operator("remainder"), _reflected("remainder")
    __pow__, __rpow__ = _operator("power"), _reflected("power")
    __and__, __rand__ = _operator("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _operator("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _operator("bitwise_xor"), _reflected("bitwise_xor")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __neg__, __invert__, __abs__ = _unary("negative"), _unary("invert"), _unary("abs")
    __floor__, __ceil__, __trunc__ = _unary("floor"), _unary("ceil"), _unary("trunc")
    __hash__ = object.__hash__

    def __pos__(self) -> Expression:
        return self

    def __round__(self, digits: int | None = None) -> Expression:
        if digits:
            raise UnsupportedError("a formula rounds to whole numbers; write round(x * 10) / 10")
        return round(self)

    __bool__ = _refusal(
        "cannot branch on values, as `if`, `and`, `or`, `not`, `a < x < b` and Python's min and "
        "max do; write where(condition, a, b), (a < x) & (x < b), |, ~, minimum(a, b) or "
        "maximum(a, b)"
    )
    __float__ = __int__ = __index__ = __complex__ = _refusal(
        "has no number to give to float(), int() or the math module; use voxaug.formula.exp and "
        "the like, and x.astype(dtype) for a cast"
    )
    __getitem__ = __setitem__ = __iter__ = __len__ = _refusal(
        "cannot index voxels; write where(condition, a, b), or use Lambda"
    )
    # On an array these would keep its type, and change it under all its other names.
    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = _IN_PLACE
    __imod__ = __ipow__ = __iand__ = __ior__ = __ixor__ = _IN_PLACE
    __array__ = _refusal("has no array to give; use the functions of voxaug.formula, or Lambda")
    __torch_function__: Any = classmethod(
        _refusal("cannot call torch; use the functions of voxaug.formula or of NumPy, or Lambda")
    )

    def __getattr__(self, name: str) -> Any:
        advice = f"write voxaug.formula.{name}(x)" if name in __all__ else _WHAT_THERE_IS
        raise _MissingAttributeError(f"an array in a formula has no '{name}'; {advice}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise UnsupportedError(f"a formula takes only plain calls of numpy.{ufunc.__name__}")
        composed = _IN_OTHER_WORDS.get(ufunc.__name__)
        return composed(*inputs) if composed else _call(ufunc.__name__, *inputs)

    def __array_function__(
        self, function: Any, types: Any, arguments: tuple[Any, ...], options: Mapping[str, Any]
    ) -> Any:
        if function.__name__ not in _ARRAY_FUNCTIONS:
            raise UnsupportedError(f"a formula has no numpy.{function.__name__}; {_WHAT_THERE_IS}")
        return _ARRAY_FUNCTIONS[function.__name__](*arguments, **options)


def _parse(text: str) -> Expression:
    return Expression(_core.Formula.parse(text))


def key(name: str) -> Expression:
    """The array under another key of the sample. A single channel is broadcast to all channels."""
    if not isinstance(name, str):
        raise WrongTypeError(f"key: expected a string, got {name!r}")
    return Expression(_core.Formula.key(name))


def where(condition: Operand, a: Operand, b: Operand) -> Expression:
    """`a` where the condition is not zero, and `b` elsewhere."""
    return _call("where", condition, a, b)


def clip(x: Operand, min: Operand | None = None, max: Operand | None = None) -> Expression:
    """Limit the values. None sets no limit."""
    return Expression(_graph_of(x)).clip(min, max)


def minimum(a: Operand, b: Operand) -> Expression:
    """The lower of two values, or NaN if either is."""
    return _call("minimum", a, b)


def maximum(a: Operand, b: Operand) -> Expression:
    """The higher of two values, or NaN if either is."""
    return _call("maximum", a, b)


def sigmoid(x: Operand) -> Expression:
    """`1 / (1 + exp(-x))`."""
    return _call("sigmoid", x)


abs, sign, sqrt = map(_unary, ("abs", "sign", "sqrt"))
floor, ceil, trunc, round = map(_unary, ("floor", "ceil", "trunc", "round"))
isnan, isinf, isfinite = map(_unary, ("isnan", "isinf", "isfinite"))
exp, expm1 = map(_unary, ("exp", "expm1"))
log, log1p, log2, log10 = map(_unary, ("log", "log1p", "log2", "log10"))
sin, cos, tan, tanh = map(_unary, ("sin", "cos", "tan", "tanh"))

_WHAT_THERE_IS = (
    "there are the methods clip, astype, min, max, mean and std, the functions of voxaug.formula, "
    "and Lambda for anything else"
)


def _as_bool(x: Operand) -> Expression:
    return _call("bool", x)


def _numpy_clip(a: Operand, a_min: Any = None, a_max: Any = None, **limits: Any) -> Expression:
    return clip(a, **{"min": a_min, "max": a_max} | limits)


_IN_OTHER_WORDS: dict[str, Callable[..., Expression]] = {
    "absolute": abs,
    "fabs": lambda x: abs(x * 1.0),
    "rint": lambda x: round(x * 1.0),
    "positive": lambda x: x,
    "square": lambda x: x * x,
    "exp2": lambda x: 2.0**x,
    "true_divide": lambda a, b: _call("divide", a, b),
    "expit": sigmoid,
    "logical_not": lambda x: ~_as_bool(x),
    "logical_and": lambda a, b: _as_bool(a) & _as_bool(b),
    "logical_or": lambda a, b: _as_bool(a) | _as_bool(b),
    "logical_xor": lambda a, b: _as_bool(a) ^ _as_bool(b),
}
"""The ufuncs that C++ lacks under NumPy's name, written with those that it has."""

_ARRAY_FUNCTIONS: dict[str, Callable[..., Expression]] = {
    "where": where,
    "clip": _numpy_clip,
    "astype": Expression.astype,
    "zeros_like": lambda x: where(False, x, False),
    "ones_like": lambda x: where(False, x, True),
    "ptp": lambda x: _call("ptp", x),
    "mean": Expression.mean,
    "std": Expression.std,
    **dict.fromkeys(("min", "amin"), Expression.min),
    **dict.fromkeys(("max", "amax"), Expression.max),
    **dict.fromkeys(("round", "around"), lambda x, decimals=0: x.__round__(decimals)),
}
