"""Python runs this as it starts, since `voxaug run` has put its folder on PYTHONPATH.

Nothing is imported until the program imports MONAI: it may first set CUDA_VISIBLE_DEVICES or
OMP_NUM_THREADS, and many of the processes that it starts need neither package.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any


class _AfterMonai:
    _is_searching = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != "monai" or self._is_searching:
            return None
        self._is_searching = True
        try:
            # The program may have started another Python, which lacks voxaug.
            spec: Any = find_spec("voxaug") and find_spec("monai")
        finally:
            self._is_searching = False
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_swap(module: Any) -> None:
            execute(module)
            import_module("voxaug._drop_in").begin()

        spec.loader.exec_module = execute_and_swap
        return spec  # type: ignore[no-any-return]


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120 - importing pathlib would slow every start.
    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != here])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    if "VOXAUG_RUN" in os.environ:
        sys.meta_path.insert(0, _AfterMonai())
    _run_the_one_that_this_hides()
