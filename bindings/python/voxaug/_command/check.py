"""Run a chain here and in MONAI, and compare the results and the times, step by step."""

import argparse
import copy
import random
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

import voxaug
from voxaug import _core
from voxaug._command import _options
from voxaug._command._case import box_key, read_case
from voxaug._command._differences import compare
from voxaug._command._messages import counted, one_line
from voxaug._command._pipeline import OwnStep, Step, on_device
from voxaug._errors import Error, UnsupportedError

_ATTACHING = ("AttachBoxesd", "AttachPointsd", "DetachCoordinatesd")
"""Attached boxes and points follow only our steps, so these cannot be in a chain of MONAI's."""


class _Pair(NamedTuple):
    """One step, built on both sides and seeded as in its chain."""

    step: Step
    ours: Any
    theirs: Any

    @classmethod
    def build(cls, pipeline: Step, seed: int) -> "_Pair":
        from voxaug._command._twin import in_monai

        with _quietly():
            theirs = in_monai(pipeline)
        return cls(pipeline, pipeline.build().set_random_state(seed), theirs.set_random_state(seed))

    def inner(self) -> list["_Pair"]:
        steps = zip(self.step.steps, self.ours.transforms, self.theirs.transforms, strict=True)
        return [_Pair(*each) for each in steps]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_pipeline_or_code(parser)
    _options.add_case(parser)
    parser.add_argument(
        "--repeats", type=_options.positive, default=3, help="runs for each time; default: 3"
    )


def run(options: argparse.Namespace) -> int:
    if find_spec("monai") is None:
        raise UnsupportedError("check compares with MONAI, and so needs it: pip install monai")
    pipeline, sample = read_case(options)
    if options.boxes and not box_key(pipeline):
        raise Error(f"{options.pipeline} names no boxes, so MONAI would do nothing with --boxes")
    pipeline = on_device(pipeline, options.device)
    checker = _Checker(options, pipeline)
    checker.print_header()
    checker.check_steps(sample)
    checker.check_whole(sample)
    return checker.conclude()


class _Checker:
    def __init__(self, options: argparse.Namespace, pipeline: Step) -> None:
        self._options = options
        self._pipeline = pipeline
        self._width = max(len("Whole chain"), *(len(step.name) + 2 for step in pipeline.walk()))
        self._differing = 0
        self._unchecked = 0
        self._has_fields = False

    def print_header(self) -> None:
        import monai
        import torch

        threads = counted(_core.num_threads(), "thread")
        here = f"cpu, {threads}" if self._options.device == "cpu" else self._options.device
        print(
            f"voxaug {voxaug.__version__} ({here}) against MONAI {monai.__version__} "
            f"(cpu, {counted(torch.get_num_threads(), 'thread')}), seed {self._options.seed}\n"
        )
        self._print("Step", "Native", "Difference", "voxaug ms", "MONAI ms", "")

    def check_steps(self, sample: Any) -> None:
        """Both sides get what our last step gave, so that a difference shows where it arises."""
        plain = _Pair.build(self._pipeline, self._options.seed)
        firing = _Pair.build(self._pipeline.edited(_always_firing), self._options.seed)
        self._check_inside(plain, firing, sample, "")

    def check_whole(self, sample: Any) -> None:
        pipeline = self._pipeline.edited(lambda step: [] if step.target in _ATTACHING else [step])
        whole = _Pair.build(pipeline, self._options.seed)
        remarks = ["without attached boxes and points"] if pipeline != self._pipeline else []
        print()
        self._check("Whole chain", [whole], sample, remarks)

    def conclude(self) -> int:
        print()
        if self._has_fields:
            print(
                "Random fields, such as noise, were compared in exact mode. Without "
                "voxaug.set_exact_fields(True), they and their steps' later draws equal MONAI's in "
                "distribution only. The times are without it."
            )
        if self._differing:
            print(
                f"The results differ in {counted(self._differing, 'row')}. docs/monai.md lists the "
                "cases in which that is meant."
            )
        if self._unchecked:
            print(f"MONAI failed in {counted(self._unchecked, 'row')}, which proves nothing there.")
        if self._differing or self._unchecked:
            return 1
        opening = "In exact mode the results" if self._has_fields else "The results"
        print(f"{opening} agree: copies are equal, and arithmetic is within 1e-4 of the range.")
        return 0

    def _check_inside(self, chain: _Pair, firing: _Pair, data: Any, indent: str) -> Any:
        """The steps of a Compose follow each other. The branches of a choice share one input."""
        for pair, forced in zip(chain.inner(), firing.inner(), strict=True):
            if pair.step.target == "Compose":
                result = self._check_inside(pair, forced, data, indent)
            else:
                pairs = [pair] if forced.step == pair.step else [pair, forced]
                alone = [_alone(each, chain) for each in pairs]
                result = self._check(indent + pair.step.name, alone, data, [])
                if pair.step.is_chain:
                    self._check_inside(pair, forced, data, indent + "  ")
            if chain.step.target == "Compose":
                data = result
        return data

    def _check(self, name: str, pairs: list[_Pair], data: Any, remarks: list[str]) -> Any:
        """Prints a row with the times of the first pair, and gives our result of that."""
        from voxaug._command._twin import for_monai, monai_class

        step, ours, theirs = pairs[0]
        # Each run gets a copy, since a foreign step may change its input.
        results = [self._exactly(pair.ours, copy.deepcopy(data)) for pair in pairs]
        our_time, timed = self._time(ours, lambda: copy.deepcopy(data))
        natives = {_is_native(inner) for inner in _leaves(step)}
        native = "partly" if len(natives) > 1 else "no" if False in natives else "yes"
        if monai_class(step) is None:
            self._print(name, native, "", our_time, "", "MONAI has no such step")
            return results[0]
        if lacking := sorted({inner.target for inner in _leaves(step) if not monai_class(inner)}):
            remarks = [*remarks, f"with our {', '.join(lacking)} on both sides"]
        try:
            with _quietly():
                expected = [self._exactly(pair.theirs, for_monai(data)) for pair in pairs]
                their_time, _ = self._time(theirs, lambda: for_monai(data))
        except Exception as error:
            self._unchecked += 1
            self._print(name, native, "", our_time, "", f"MONAI FAILS: {one_line(error)}")
            return results[0]
        worst = max(compare(step, *both) for both in zip(results, expected, strict=True))
        self._differing += worst.is_broken
        usual = [timed, *(self._fresh(pair.ours)(copy.deepcopy(data)) for pair in pairs[1:])]
        if any(compare(step, *both).largest for both in zip(usual, results, strict=True)):
            self._has_fields = True
            remarks = [*remarks, "in exact mode"]
        verdict = f"DIFFERS: {worst.remark}" if worst.is_broken else worst.remark
        remark = "; ".join(filter(None, [verdict, *remarks]))
        self._print(name, native, f"{worst.largest:.2g}", our_time, their_time, remark)
        return results[0]

    def _fresh(self, chain: Any) -> Any:
        """A copy of the chain, so that every run starts from the same random state."""
        _seed_globally(self._options.seed)
        return copy.deepcopy(chain)

    def _exactly(self, chain: Any, data: Any) -> Any:
        """Runs it with MONAI's own random fields."""
        voxaug.set_exact_fields(True)
        try:
            return self._fresh(chain)(data)
        finally:
            voxaug.set_exact_fields(False)

    def _time(self, chain: Any, make_input: Callable[[], Any]) -> tuple[str, Any]:
        """The median in milliseconds, of runs with the same draws, and their result."""
        seconds = []
        for _ in range(self._options.repeats):
            fresh, data, result = self._fresh(chain), make_input(), None
            if isinstance(fresh, voxaug.transforms.Compose):
                fresh._steps(0, None, fresh.lazy)  # A chain does this once in its life.
            self._wait()
            began = time.perf_counter()
            result = fresh(data)
            self._wait()
            seconds.append(time.perf_counter() - began)
        return f"{1e3 * statistics.median(seconds):.2f}", result

    def _wait(self) -> None:
        import torch

        if torch.cuda.is_initialized():
            torch.cuda.synchronize(None if self._options.device == "cpu" else self._options.device)

    def _print(
        self, name: str, native: str, difference: str, ours: str, theirs: str, remark: str
    ) -> None:
        row = f"{name:<{self._width}}  {native:<6}  {difference:>10}  {ours:>10}  {theirs:>10}"
        print(f"{row}  {remark}".rstrip(), flush=True)


def _alone(pair: _Pair, within: _Pair) -> _Pair:
    """The step as an eager chain of one, which maps it over patches and does not reseed it."""
    from voxaug._command._twin import MONAI_CLASSES

    chains = [voxaug.transforms.Compose(), MONAI_CLASSES["Compose"]()]
    for chain, step in zip(chains, (pair.ours, pair.theirs), strict=True):
        chain.transforms = (step,)
        chain.map_items = within.ours.map_items
    return _Pair(pair.step, *chains)


def _always_firing(step: Step) -> list[Step]:
    """Sets `prob` to 1, since a step that does not fire would always agree with MONAI."""
    if step.is_chain or isinstance(step, OwnStep) or "prob" not in signature(step.kind).parameters:
        return [step]
    return [replace(step, arguments=step.arguments | {"prob": 1.0})]


def _seed_globally(seed: int) -> None:
    """Seeds the global generators, which the user's steps and a few of MONAI's draw from."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def _quietly() -> Iterator[None]:
    """MONAI's warnings are not about the chain that the user will run."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _is_native(step: Step) -> bool:
    is_ours = step.target in voxaug.transforms.NATIVE and not isinstance(step, OwnStep)
    return is_ours and not getattr(step.build(), "_in_monai", None)


def _leaves(step: Step) -> list[Step]:
    return [inner for inner in step.walk() if not inner.is_chain]
