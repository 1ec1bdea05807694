"""Records the function that a Formula step is given."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any, TypeAlias

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug.formula import Expression, _graph_of
from voxaug.transforms._arguments import to_plain
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._random import Gated
from voxaug.transforms._types import Float, Many

Given: TypeAlias = Callable[..., Any] | str | Expression
Ranges: TypeAlias = Mapping[str, Many[Float]]


@behaviour_of("Formula")
class _Formula(Gated):
    _types = {"formula": "_formula.Given", "draws": "_formula.Ranges | None"}

    formula: Any
    """Reading it gives the formula's text. It can be set to anything that the argument takes."""
    prob: float
    draws: Ranges | None

    def _accept(self, name: str, value: Any) -> Any:
        """The step keeps the text alone, so it pickles whatever the function was."""
        if name != "formula":
            return super()._accept(name, value)
        try:
            return _record(value).text()
        except Error as error:
            raise type(error)(f"{type(self).__name__}: formula: {error}") from error

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if isinstance(draws := arguments["draws"], Mapping):
            arguments = arguments | {"draws": {name: to_plain(draws[name]) for name in draws}}
        return super()._to_native(arguments)

    def _all_keys(self) -> list[Any]:
        return [*super()._all_keys(), *_core.Formula.parse(self.formula).keys()]

    def _is_deterministic(self) -> bool:
        return self.prob >= 1 and not self.draws


def _record(formula: Any) -> _core.Formula:
    if isinstance(formula, str | Expression):
        return _core.Formula.parse(str(formula))
    if not callable(formula):
        raise WrongTypeError(f"expected a function or its text, got {formula!r}")
    parameters = _parameters_to_draw(formula)
    names = {each.name: Expression(_core.Formula.name(each.name)) for each in parameters}
    by_place = [names.pop(each.name) for each in parameters if each.kind is each.POSITIONAL_ONLY]
    graph = _graph_of(formula(Expression(_core.Formula.parse("x")), *by_place, **names))
    for each in parameters:
        if each.name not in graph.names():
            raise Error(f"the function does not use its parameter '{each.name}'; remove it")
    return graph


def _parameters_to_draw(function: Callable[..., Any]) -> list[Parameter]:
    """The function's parameters after the first that have no default. Each is drawn at random."""
    try:
        _, *others = signature(function).parameters.values()
    except ValueError:  # It has no parameters, or is built in and does not say.
        return []
    return [
        each
        for each in others
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
