"""A chain in Python, named as `module:name` or `file.py:name`."""

import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from inspect import isclass, isroutine, signature
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from voxaug._command._pipeline import Step
from voxaug._command._recording import as_pipeline, is_chain
from voxaug._command._user_code import running
from voxaug._errors import Error, MissingFileError


def read_module(source: str, name: str) -> Step:
    file = Path(source) if source.endswith(".py") else None
    if file and not file.is_file():
        raise MissingFileError(f"{file}: there is no such file")
    with running(source, name, file.resolve().parent if file else Path.cwd()):
        chain = _made(_named(_import_file(file) if file else import_module(source), name), name)
    return as_pipeline(chain, f"{source}:{name}")


def _import_file(file: Path) -> ModuleType:
    loader = SourceFileLoader(file.stem, str(file))
    spec = spec_from_loader(file.stem, loader)
    assert spec is not None
    module = module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    loader.exec_module(module)
    return module


def _named(module: ModuleType, name: str) -> Any:
    try:
        return attrgetter(name)(module)
    except AttributeError:
        chains = ", ".join(other for other, value in vars(module).items() if is_chain(value))
        raise Error(f"it has no {name!r}" + (chains and f"; its chains are {chains}")) from None


def _made(value: Any, name: str) -> Any:
    """The result of calling `value` if it is a function that makes a chain, or else `value`."""
    if is_chain(value) or not callable(value):
        return value
    try:
        signature(value).bind()
    except TypeError as error:
        if isroutine(value) or isclass(value):
            raise Error(f"{name} must give a chain without arguments: {error}") from None
        return value
    return value()
