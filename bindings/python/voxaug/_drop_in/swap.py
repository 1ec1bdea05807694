"""Makes MONAI's modules give our classes to a program that asks for theirs.

Their contents stay as they are, so MONAI's own code goes on with its own classes.
"""

import dis
import sys
from functools import cache
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any

_PACKAGES = {
    "monai.transforms": "voxaug.transforms",
    "monai.apps.detection.transforms": "voxaug.transforms",
    "monai.data": "voxaug.data",
    "monai.inferers": "voxaug.inferers",
}
_NAMING = {"IMPORT_FROM", "IMPORT_STAR", "CALL_INTRINSIC_1", "LOAD_ATTR", "LOAD_METHOD"}
"""The instructions of `from module import name` and of `module.name`."""
_LOOKING_UP_TARGETS = ("pydoc", "monai.utils.module", "hydra")
"""Modules that look up a config's `_target_` or do its imports, and so must get our classes."""


def swap_names() -> None:
    import_module("monai")
    for name, module in [*sys.modules.items()]:
        if _stand_in_package(name) and type(module) is ModuleType:
            module.__class__ = _Swapped


class _Swapped(ModuleType):
    def __reduce__(self) -> Any:
        """cloudpickle takes along the modules that a function uses."""
        return import_module, (self.__name__,)

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if not callable(value) or (frame := sys._getframe().f_back) is None:
            return value
        if _keeps_monais(caller := str(frame.f_globals.get("__name__"))):
            return value
        home = str(getattr(value, "__module__", None))
        # pickle looks a class up in the module that defines it, and has to find that very class.
        is_named = home != self.__name__ or _is_within(caller, *_LOOKING_UP_TARGETS)
        if not (package := _stand_in_package(home)) or not (
            is_named or _instruction_of(frame) in _NAMING
        ):
            return value
        ours = import_module(package)
        return getattr(ours, value.__name__) if value.__name__ in ours.NATIVE else value


def _is_within(module: str, *packages: str) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@cache
def _keeps_monais(caller: str) -> bool:
    return _is_within(caller, "monai", "voxaug") and not _is_within(caller, *_LOOKING_UP_TARGETS)


@cache
def _stand_in_package(module: str) -> str | None:
    return next((ours for own, ours in _PACKAGES.items() if _is_within(module, own)), None)


def _instruction_of(frame: FrameType) -> str:
    names = (dis.opname[code] for code in frame.f_code.co_code[frame.f_lasti :: -2])
    return next(name for name in names if name != "CACHE")
