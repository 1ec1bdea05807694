"""Runs copies of a chain on copies of a sample, so that the user's own stay as they are."""

import copy
import itertools
import random
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxaug._collate import patches_of
from voxaug._errors import UnsupportedError, WrongTypeError
from voxaug.transforms import _monai
from voxaug.transforms._compose import Compose
from voxaug.transforms._namesakes import is_monais, is_ours
from voxaug.transforms._native import DRAWS_KEY, Dictionary
from voxaug.transforms._random import Gated, Random, takes_seed
from voxaug.transforms._stages import name_of
from voxaug.transforms._steps import steps_within

_CHOICES = (_monai.OneOf, _monai.SomeOf, _monai.RandomOrder)
_FITTING = "Crop|Pad|Resize|SqueezeDim|ReduceTrait"
"""The names of steps that, after a random step, fit the patches to the network's input."""


def own_chain(given: Any) -> Any:
    """A copy of a chain, a list of steps or one step, as a chain that saves no files."""
    steps = list(given) if isinstance(given, list | tuple) else [given]
    if others := [step for step in steps if not callable(step)]:
        raise WrongTypeError(
            f"preview: expected a chain, a step or a list of steps, got {type(others[0]).__name__}"
        )
    steps = _copy_of_steps(steps)
    with _without_warnings():
        chain = steps[0] if isinstance(given, _monai.Compose) else Compose(steps)
    return _edited(chain, lambda step: [] if _derives_from(step, "^SaveImage") else [step])


def is_random(chain: Any) -> bool:
    return any(map(_draws, steps_within(chain)))


def run(chain: Any, sample: Any, **options: Any) -> list[Any]:
    """The patches of one call. A step may change its input in place, so it gets a copy."""
    return patches_of(chain(_copy_of_sample(sample), **options))


def without_random_steps(chain: Any, *, stops_at_first: bool) -> Any:
    """A copy without the random steps, for the picture of the whole image.

    The later steps that fit a patch to the network are dropped too. With `stops_at_first`, all
    later steps are.
    """
    if _draws(chain):
        return Compose()
    (chain,) = _copy_of_steps([chain])
    later = [*itertools.dropwhile(lambda step: not _draws(step), steps_within(chain))]
    dropped = {
        id(step)
        for step in later
        if stops_at_first or _draws(step) or _derives_from(step, _FITTING)
    }
    return _edited(chain, lambda step: [] if id(step) in dropped else [step])


def random_patches(chain: Any, sample: Any, seed: int, count: int) -> Iterator[Any]:
    (chain,) = _copy_of_steps([chain])
    chain.set_random_state(seed)
    return _first_patches(lambda: run(chain, sample), count)


def fired_steps(chain: Any, sample: Any, seed: int, count: int) -> list[tuple[str, ...]] | None:
    """For each of those patches, the random steps that were applied to it.

    Fused and lazy steps cannot be watched one by one, so this is a second run with the same seed.
    """
    (chain,) = _copy_of_steps([chain])
    chain.set_random_state(seed)
    try:
        with _without_warnings():  # The first run has given them.
            watched = _watched(chain, is_chosen=False)
            traces = _first_patches(
                lambda: patches_of(watched(_Trace(_copy_of_sample(sample), ()))), count
            )
            return [trace.fired for trace in traces]
    except Exception as error:  # The first run has worked, so its picture is still worth having.
        warnings.warn(
            f"preview: cannot tell which steps fired, since they do not run one by one: {error}",
            stacklevel=3,
        )
        return None


@contextmanager
def global_generators(seed: int | None = None) -> Iterator[None]:
    """Seeds the global random generators, and restores their states at the end."""
    with ExitStack() as stack:
        # All of MONAI's steps that were never seeded share one generator.
        shared = getattr(_monai.Randomizable, "R", np.random.RandomState())
        stack.callback(random.setstate, random.getstate())
        seeders: list[Callable[[int], Any]] = [random.seed]
        for numpys in (np.random, shared):
            stack.callback(numpys.set_state, numpys.get_state())
            seeders.append(numpys.seed)
        if torch := sys.modules.get("torch"):
            for generator in (torch.default_generator, *torch.cuda.default_generators):
                stack.callback(generator.set_state, generator.get_state())
                seeders.append(generator.manual_seed)
        for seeder in seeders if seed is not None else ():
            seeder(seed)  # type: ignore[arg-type]
        yield


@dataclass(frozen=True)
class _Trace:
    """A sample and the steps that have fired on it. A chain passes it on as any other value."""

    sample: Any
    fired: tuple[str, ...]


def _watched(step: Any, *, is_chosen: bool) -> Any:
    """Wraps the step so that it takes and gives traces. `is_chosen` means it is inside a choice."""
    if _is_ordinary_chain(step):
        is_chosen = is_chosen or isinstance(step, _CHOICES)
        watched = copy.copy(step)
        watched.transforms = tuple(_watched(one, is_chosen=is_chosen) for one in step.transforms)
        return watched
    if _derives_from(step, "^ReduceTrait$") and not _derives_from(step, "^FlattenSequence"):
        raise UnsupportedError(f"{name_of(step)} takes all the patches at once")
    # Surroundings need the crop before this step to fuse with it, and change no draw.
    if isinstance(step, Random) and vars(step).get("surroundings"):
        vars(step)["surroundings"] = False
        step._build()

    def watched_step(trace: Any) -> Any:
        if isinstance(trace, list):
            return [*map(watched_step, trace)]
        result, has_acted = _apply(step, trace.sample)
        is_listed = has_acted and (is_chosen or takes_seed(step))
        fired = (*trace.fired, name_of(step)) if is_listed else trace.fired
        traces = [_Trace(patch, fired) for patch in patches_of(result)]
        return traces if isinstance(result, list | tuple) else traces[0]

    return watched_step


def _apply(step: Any, sample: Any) -> tuple[Any, bool]:
    """The result, and whether the step acted."""
    if isinstance(step, Dictionary) and "channel_prob" in vars(step) and not step._in_monai:
        # It may pass its own probability and still draw no channel, which only its log shows.
        result = step({**sample, DRAWS_KEY: None})
        return result, bool(result.pop(DRAWS_KEY))
    is_lazy = isinstance(step, _monai.LazyTransform) and getattr(step, "lazy", False)
    return step(sample, lazy=False) if is_lazy else step(sample), _has_fired(step)


def _has_fired(step: Any) -> bool:
    """Whether a step acted in its last call. One without a probability always does."""
    if isinstance(step, Random):
        if not (step._twin and step._twin.last_reason):
            return not isinstance(step, Gated) or step._generators.draws.fired
        step = step._twin.step
    return not takes_seed(step) or bool(getattr(step, "_do_transform", True))


def _first_patches(call: Callable[[], list[Any]], count: int) -> Iterator[Any]:
    return itertools.islice((patch for _ in range(count) for patch in call()), count)


def _is_ordinary_chain(step: Any) -> bool:
    """Whether it does no more than hand each patch to its steps."""
    call = type(step).__call__
    return (
        isinstance(step, _monai.Compose)
        and (is_ours(call) or is_monais(call))
        and bool(step.map_items and not step.unpack_items)  # type: ignore[attr-defined]
    )


def _draws(step: Any) -> bool:
    """Whether the step itself is random, regardless of the steps inside it."""
    return takes_seed(step) and (isinstance(step, _CHOICES) or not _is_ordinary_chain(step))


def _derives_from(step: Any, pattern: str) -> bool:
    return any(re.search(pattern, kind.__name__) for kind in type(step).__mro__)


def _edited(step: Any, edit: Callable[[Any], list[Any]]) -> Any:
    """Replaces each step of a chain, at any depth. A choice keeps its number of branches."""
    if isinstance(step, _monai.Compose):
        is_choice = isinstance(step, _CHOICES)
        step.transforms = tuple(  # type: ignore[attr-defined]
            new
            for old in step.transforms  # type: ignore[attr-defined]
            for new in edit(_edited(old, edit)) or [_unchanged] * is_choice
        )
    return step


def _unchanged(sample: Any) -> Any:
    return sample


def _copy_of_steps(steps: list[Any]) -> list[Any]:
    """A step that is not random is shared if it cannot be copied, as when it holds a lock."""
    try:
        return copy.deepcopy(steps)
    except Exception:
        leaves = [
            one for step in steps for one in steps_within(step) if not _is_ordinary_chain(one)
        ]
    shared = [leaf for leaf in leaves if _copy_if_possible(leaf) is leaf]
    if random_ones := [*filter(takes_seed, shared)]:
        raise UnsupportedError(
            f"preview: copy.deepcopy cannot copy {name_of(random_ones[0])}, and running the step "
            "itself would change its random state"
        )
    return copy.deepcopy(steps, {id(leaf): leaf for leaf in shared})


def _copy_of_sample(sample: Any) -> Any:
    if isinstance(sample, Mapping):
        return {key: _copy_if_possible(value) for key, value in sample.items()}
    return _copy_if_possible(sample)


def _copy_if_possible(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except Exception:  # Open files, locks and the like each refuse in their own way.
        return value


@contextmanager
def _without_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
