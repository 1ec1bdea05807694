"""Chains from pipeline files, and back. C++ reads the file; the steps are built here."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from contextvars import copy_context
from inspect import Parameter, isfunction, signature
from pathlib import Path
from typing import Any

import numpy as np

import voxaug.transforms as T
from voxaug import _core
from voxaug._config import is_yaml, plain_yaml
from voxaug._errors import Error, UnsupportedError, WrongTypeError
from voxaug._files import expanded
from voxaug.transforms import _monai
from voxaug.transforms._arguments import as_list, dtype_name, to_plain
from voxaug.transforms._fallback import is_strict
from voxaug.transforms._native import Native
from voxaug.transforms._schemas import Parameter as Argument
from voxaug.transforms._schemas import schema_of

References = Mapping[str, Any]

_ENTRY = "_config_entry"
"""The attribute in which one of MONAI's transforms keeps the entry that it was built from."""

_ADAPTORS = ("TorchVision", "TorchIO", "CuCIM")
"""Transforms that would look up and call whatever their arguments name, and so are refused."""


def from_config(source: Any, references: References) -> T.Compose:
    if isinstance(source, str | bytes | os.PathLike):
        fields = read_fields(source)
    else:
        fields = _core.parse_config(json.dumps(_as_json(source)), "the pipeline")
    chain: T.Compose = build(fields, references)
    return chain


def read_fields(name: Any) -> tuple[Any, ...]:
    """The outermost step of a file, as C++ gives it."""
    path = Path(expanded(name))
    if not is_yaml(path):
        return _core.read_config(expanded(name))
    try:
        text = json.dumps(_as_json(plain_yaml(path)))
    except (WrongTypeError, RecursionError) as error:
        raise Error(f"{path}: {error}") from None
    return _core.parse_config(text, str(path))


def build(entry: tuple[Any, ...], references: References) -> Any:
    """Builds one step of a file from the fields that C++ has parsed."""
    place, target, given, inner = entry
    steps = [build(each, references) for each in inner]
    try:
        kind = _class_named(target)
        arguments = _resolved(kind, target, given, references)
        if issubclass(kind, T.Compose):
            return kind(steps, **arguments)
        step = copy_context().run(_strictly, kind, arguments)
    except Error as error:
        raise type(error)(f"{place}: {error}") from None
    except (TypeError, ValueError) as error:
        raise Error(f"{place}: {target}: {error}") from error
    if target not in T.NATIVE or getattr(step, "_in_monai", None):
        setattr(step, _ENTRY, {"_target_": target, **given})
    return step


def _strictly(kind: Any, arguments: dict[str, Any]) -> Any:
    for name in arguments.keys() & {"reader", "writer"} if _monai.INSTALLED else ():
        for given in as_list(arguments[name]):
            if isinstance(given, str) and not _is_monais_reader_or_writer(given):
                raise UnsupportedError(
                    f"{name}={given!r} calls other code by name, which a file must not do"
                )
    is_strict.set(True)
    return kind(**arguments)


def _is_monais_reader_or_writer(path: str) -> bool:
    import monai.data

    known = {
        name: kind for name, kind in vars(monai.data).items() if name.endswith(("Reader", "Writer"))
    }
    return any(
        path.lower() == name.lower() or path in (f"monai.data.{name}", f"{kind.__module__}.{name}")
        for name, kind in known.items()
    )


def _class_named(name: str) -> Any:
    foreign = {
        other: kind
        for other, kind in T._from_monai().items()
        if isinstance(kind, type) and issubclass(kind, _monai.Transform)
    }
    # Of names that are equally near, the first is given: "Flipd" before "FlipD".
    _core.require_known("transform", name, sorted({*T.NATIVE, *foreign}, key=str.swapcase))
    if any(adaptor in name for adaptor in _ADAPTORS):
        raise UnsupportedError(f"{name} calls other code by name, which a file must not do")
    return getattr(T, name)


def _resolved(kind: Any, target: str, given: dict[str, Any], references: References) -> Any:
    parameters = signature(kind).parameters
    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in given:
            _core.require_known(f"{target} argument", name, list(parameters))
    arguments = dict(given)
    for name, value in given.items():
        if isinstance(value, str) and _takes_chain(kind, name):
            if not value.startswith("@") or value[1:] not in references:
                raise Error(
                    f"{name}: {value!r} must be @ and the name of one of the references that "
                    "from_config was given"
                )
            arguments[name] = references[value[1:]]
    if isinstance(arguments.get("num_transforms"), list):
        arguments["num_transforms"] = tuple(arguments["num_transforms"])
    return arguments


def _schema_argument(kind: type, name: str) -> Argument | None:
    schema = schema_of(kind.__name__)
    return schema.parameters.get(name) if schema else None


def _takes_chain(kind: type, name: str) -> bool:
    """Whether the argument is a chain.

    MONAI's transforms have no schema, so there the name decides.
    """
    argument = _schema_argument(kind, name)
    return argument.role == "chain" if argument else name == "transform"


def to_config(chain: T.Compose, references: References) -> dict[str, Any]:
    entry = _describe(chain, references)
    if entry["_target_"] == "Compose":
        del entry["_target_"]
    document: dict[str, Any] = _as_json({"version": _core.CONFIG_VERSION, **entry})
    # Some keys, such as "@x", would not be read back.
    _core.parse_config(json.dumps(document), "to_config")
    return document


def _describe(step: Any, references: References) -> dict[str, Any]:
    kind = type(step)
    if hasattr(step, _ENTRY):
        return dict(getattr(step, _ENTRY))
    if kind.__name__ not in T.NATIVE or kind is not getattr(T, kind.__name__):
        name = getattr(step, "__name__", kind.__name__)
        raise UnsupportedError(
            f"a pipeline file cannot hold {name}, which is code and not one of voxaug's transforms"
        )
    if reason := getattr(step, "_in_monai", None):
        raise UnsupportedError(f"a pipeline file cannot hold this {kind.__name__}, since {reason}")
    entry: dict[str, Any] = {"_target_": kind.__name__}
    for name, parameter in signature(kind).parameters.items():
        if name == "transforms":
            continue
        value = _argument(step, name, references)
        argument = _schema_argument(kind, name)
        try:
            if value is not parameter.default and _differs(value, parameter.default, argument):
                entry[name] = _as_json(_plain(step, value, argument))
        except Error as error:
            raise type(error)(f"{kind.__name__}: {name}: {error}") from None
    if isinstance(step, T.Compose):
        entry["transforms"] = [_describe(inner, references) for inner in step.transforms]
    return entry


def _argument(step: Any, name: str, references: References) -> Any:
    if name == "num_transforms" and isinstance(step, T.SomeOf):
        return step.min_num_transforms, step.max_num_transforms
    value = getattr(step, name)
    if _takes_chain(type(step), name):
        for reference, chain in references.items():
            if chain is value:
                return f"@{reference}"
        raise Error("the transform that Invert undoes must be among the references")
    is_repeated = isinstance(step, T.Invertd) and name != "keys" and isinstance(value, tuple)
    return value[0] if is_repeated and all(one is value[0] for one in value) else value


def _differs(value: Any, default: Any, argument: Argument | None) -> bool:
    if default is Parameter.empty or isfunction(default):
        return True
    return bool(_as_json(to_plain(value, argument)) != _as_json(to_plain(default, argument)))


def _plain(step: Any, value: Any, argument: Argument | None) -> Any:
    keys = step._python_keys().values() if isinstance(step, Native) else ()
    if others := [key for key in keys if not isinstance(key, str)]:
        raise UnsupportedError(f"the keys of a file are strings, got {others}")
    return to_plain(value, argument)


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    if isinstance(value, str):
        return _as_unicode(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"_number_": str(value)}
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {_as_unicode(str(key)): _as_json(_with_named_dtypes(value[key])) for key in value}
    if isinstance(value, Sequence):
        return [_as_json(element) for element in value]
    raise WrongTypeError(f"a pipeline file holds only plain data, got {value!r}")


def _as_unicode(text: str) -> str:
    """Under an ASCII locale, Python holds a file's UTF-8 as escaped bytes, which JSON cannot."""
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        return text


def _with_named_dtypes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_with_named_dtypes(element) for element in value]
    is_scalar_type = isinstance(value, type) and issubclass(value, np.generic | int | float)
    is_dtype = isinstance(value, np.dtype) or repr(type(value)) == "<class 'torch.dtype'>"
    return dtype_name(value) if is_scalar_type or is_dtype else value
