"""Makes the classes of the C++ transforms from their schemas."""

from collections.abc import Callable, Mapping
from functools import cache
from inspect import Parameter, Signature, unwrap
from typing import Any, TypeVar, cast

import numpy as np

from voxaug.transforms import _monai
from voxaug.transforms._calls import deferring, falling_back
from voxaug.transforms._docstrings import from_schema
from voxaug.transforms._invertible import Invertible
from voxaug.transforms._namesakes import from_monai
from voxaug.transforms._native import Dictionary, Lazy, Native
from voxaug.transforms._random import Gated, Random
from voxaug.transforms._schemas import Schema, schema_of

_Behaviour = TypeVar("_Behaviour", bound=type[Native])
_KIND = Parameter.POSITIONAL_OR_KEYWORD
_SELF = Parameter("self", _KIND)

_behaviours: dict[str, type[Native]] = {}


def behaviour_of(*forms: str) -> Callable[[_Behaviour], _Behaviour]:
    """Registers a class as the first base of these transforms, to add what C++ cannot do.

    A dictionary form derives from its array form, and so inherits that one's behaviour too.
    """

    def register(behaviour: _Behaviour) -> _Behaviour:
        _behaviours.update(dict.fromkeys(forms, behaviour))
        return behaviour

    return register


def forms_of(schema: Schema) -> list[str]:
    lacks = {schema.name: "dictionary_only", f"{schema.name}d": "array_only"}
    return [form for form, trait in lacks.items() if trait not in schema.traits]


@cache
def native_class(form: str) -> type[Native]:
    schema = schema_of(form)
    assert schema is not None
    with_keys = form != schema.name
    names = schema.dictionary_form if with_keys else schema.array_form
    behaviour = _behaviours.get(form, Native)
    signature = _signature(schema, names, behaviour._defaults)
    members = {
        # Pickles store this, so it must outlast any refactoring.
        "__module__": "voxaug.transforms",
        "__doc__": from_schema(form, names),
        "__init__": _initialiser(form, signature),
        "_kind": schema.name,
        "_parameters": schema.parameters,
        "_signature": signature,
        "_multiplies": "several_samples" in schema.traits,
    }
    if "draws_by_shape" in schema.traits:
        members["_draws_by_shape"] = True
    if schema.call and not with_keys:
        members["__call__"] = _caller(form, schema.call.split())
    bases = _bases(schema, behaviour, with_keys=with_keys)
    namesake = from_monai(form)
    if namesake and issubclass(namesake, _monai.LazyTransform):
        bases += () if any(issubclass(base, Lazy) for base in bases) else (Lazy,)
    kind: Any = type(form, bases, members)
    if namesake:
        kind.backend = namesake.backend
        kind.__call__ = falling_back(unwrap(kind.__call__), namesake)
        for name in {"randomize", "compute_bounding_box"}.intersection(dir(kind)):
            setattr(kind, name, deferring(name, unwrap(getattr(kind, name))))
    return cast(type[Native], kind)


def _bases(schema: Schema, behaviour: type[Native], *, with_keys: bool) -> tuple[type, ...]:
    traits = schema.traits
    wanted = {
        Dictionary: with_keys,
        Gated: "gated" in traits,
        Random: "random" in traits,
        Invertible: ("invertible_with_keys" if with_keys else "invertible") in traits,
        _monai.MultiSampleTrait: "several_samples" in traits and behaviour._shows_multi_sample,
    }
    bases = [behaviour, *(base for base, is_wanted in wanted.items() if is_wanted)]
    if with_keys and "dictionary_only" not in traits:
        bases.append(native_class(schema.name))
    return tuple(base for base in bases if not any(base in other.__mro__[1:] for other in bases))


def _signature(schema: Schema, names: list[str], defaults: Mapping[str, Any]) -> Signature:
    def default_of(name: str) -> Any:
        """As MONAI writes it."""
        parameter = schema.parameters[name]
        default = defaults.get(name, parameter.default)
        if parameter.is_required:
            return Parameter.empty
        if parameter.role == "dtype" and default is not None:
            return getattr(np, default)
        return tuple(default) if isinstance(default, list) else default

    return Signature([Parameter(name, _KIND, default=default_of(name)) for name in names])


def _initialiser(form: str, signature: Signature) -> Any:
    """An `__init__` of its own for each class, so that `help` and `inspect` show its signature."""

    def __init__(self: Native, *args: Any, **kwargs: Any) -> None:
        Native.__init__(self, *args, **kwargs)

    __init__.__signature__ = Signature([_SELF, *signature.parameters.values()])  # type: ignore[attr-defined]
    __init__.__qualname__ = f"{form}.__init__"
    return __init__


def _caller(form: str, names: list[str]) -> Any:
    array, *options = names
    defaults = {array: Parameter.empty} | {name: name == "randomize" or None for name in options}
    signature = Signature(
        [_SELF, *(Parameter(name, _KIND, default=defaults[name]) for name in names)]
    )

    def __call__(self: Native, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs:
            return self._call(*args)
        arguments = signature.bind(self, *args, **kwargs).arguments
        del arguments["self"]
        return self._call(arguments.pop(array), **arguments)

    __call__.__signature__ = signature  # type: ignore[attr-defined]
    __call__.__qualname__ = f"{form}.__call__"
    return __call__
