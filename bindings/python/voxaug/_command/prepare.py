"""Run a chain on each case of a dataset, and write the results as a new dataset."""

import argparse
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import voxaug
from voxaug import _core
from voxaug._command import _options
from voxaug._command._messages import counted, one_line, say
from voxaug._command._names import with_file_names
from voxaug._command._pipeline import (
    Step,
    loaded_keys,
    on_device,
    patches_of,
    read_pipeline,
    require_channels_first,
    require_files,
)
from voxaug._command._provenance import describe_source, within
from voxaug._command._store import Output, Store
from voxaug._command._volumes import ras_affine, to_numpy
from voxaug._datasets import Case, read_cases
from voxaug._errors import Error

_MOST_WORKERS = 8
"""By default. Each holds a few copies of a volume."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_pipeline(parser)
    parser.add_argument(
        "dataset", type=Path, metavar="DATASET", help="a Decathlon or nnU-Net folder"
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write, or to resume")
    parser.add_argument(
        "--format",
        choices=["nii.gz", "nii", "nrrd", "mha"],
        default="nii.gz",
        help="of the results; default: nii.gz",
    )
    parser.add_argument(
        "--workers",
        type=_options.positive,
        metavar="N",
        help=f"cases at a time; default: one for each core, up to {_MOST_WORKERS}",
    )


def run(options: argparse.Namespace) -> int:
    rank, world_size = _from_environment("RANK", 0), _from_environment("WORLD_SIZE", 1)
    if rank >= world_size:
        raise Error(f"RANK={rank} must be below WORLD_SIZE={world_size}")
    options.dataset = options.dataset.expanduser()
    cases = with_file_names(read_cases(options.dataset))
    store = Store(options.out, options.dataset, cases)
    job = _Job(options, cases, store)
    with store.working():
        share = cases[rank::world_size]
        due = [case for case in share if not job.is_finished(case)]
        if old := sum(store.lacks_sources(case.name) for case in due):
            say(
                f"warning: preparing {counted(old, 'case')} again, since the voxaug that wrote "
                f"{options.out} did not record which files it read"
            )
        store.write_list(job.fingerprints)  # What is out of date must not pass for a result.
        try:
            failures = _prepare_all(job, due, options.workers or _default_workers(), rank)
        finally:
            listed = store.write_list(job.fingerprints)
        print(
            f"{f'Rank {rank} of {world_size}: ' if world_size > 1 else ''}"
            f"{len(due) - failures} prepared, {len(share) - len(due)} up to date, "
            f"{failures} failed. {options.out} lists {listed} of {counted(len(cases), 'case')}.",
            flush=True,
        )
    if failures and world_size > 1:
        store.wait_for_others()  # torchrun kills all the ranks once one has failed.
    return 1 if failures else 0


class _Job:
    """What is done to each case."""

    def __init__(self, options: argparse.Namespace, cases: list[Case], store: Store) -> None:
        self._options = options
        self._store = store
        labelled = any(case.label for case in cases)
        pipeline = read_pipeline(options, [options.image_key, *[options.label_key] * labelled])
        require_files(pipeline, options, labelled=labelled)
        require_channels_first(pipeline, options.image_key)
        self._with_labels = options.label_key in loaded_keys(pipeline)
        if labelled and not self._with_labels:
            say(f"warning: {options.pipeline} does not load {options.label_key!r}; none is written")
        self._pipeline = on_device(pipeline, _own_device(options.device))
        recipe = _recipe(pipeline, options)
        self.fingerprints = {
            case.name: _digest([recipe, _files_of(case, options.dataset)]) for case in cases
        }

    def is_finished(self, case: Case) -> bool:
        return self._store.entries(case.name, self.fingerprints[case.name]) is not None

    def prepare(self, case: Case) -> None:
        """The draws depend on the seed and the case's name, and not on who runs it or when."""
        files = case.sample()
        sample = {self._options.image_key: files["image"]}
        if case.label and self._with_labels:
            sample[self._options.label_key] = files["label"]
        seed = int(_digest([self._options.seed, case.name])[:8], 16)
        chain = self._pipeline.build().set_random_state(seed)
        output = Output({}, [], [])
        result = _core.observe_reads(
            lambda name: output.sources.append(describe_source(self._options.dataset, Path(name))),
            lambda: chain(sample),
        )
        for number, patch in enumerate(patches_of(result)):
            name = f"{case.name}_{number:03}" if isinstance(result, list) else case.name
            entry: dict[str, Any] = {"image": self._add_image(output, name, patch)}
            if self._options.label_key in sample:
                entry["label"] = self._add_label(output, name, patch)
            output.entries.append(entry)
        self._store.put(case.name, self.fingerprints[case.name], output)

    def _add_image(self, output: Output, name: str, patch: Any) -> str | list[str]:
        """Several channels get a file each, as in nnU-Net, which suits 2D as well."""
        channels, affine = _volume(patch, self._options.image_key)
        endings = (
            [f"_{number:04}" for number in range(len(channels))] if len(channels) > 1 else [""]
        )
        paths = [f"imagesTr/{name}{ending}.{self._options.format}" for ending in endings]
        output.files.update({path: (channels[at], affine) for at, path in enumerate(paths)})
        return paths if len(paths) > 1 else paths[0]

    def _add_label(self, output: Output, name: str, patch: Any) -> str:
        label, affine = _volume(patch, self._options.label_key)
        if label.ndim < len(patch[self._options.image_key].shape):
            label = label[None]
        if len(label) > 1 and label.ndim == 3:
            raise Error(f"a 2D label of {len(label)} channels would be read back as a volume")
        path = f"labelsTr/{name}.{self._options.format}"
        output.files[path] = (np.moveaxis(label, 0, -1) if len(label) > 1 else label[0], affine)
        return path


def _prepare_all(job: _Job, cases: list[Case], workers: int, rank: int) -> int:
    """Gives the number of failures. Threads do, since loading, steps and saving drop the GIL."""
    failures = 0
    pool = ThreadPoolExecutor(workers)
    try:
        futures = {pool.submit(job.prepare, case): case for case in cases}
        # One bar for each machine.
        is_quiet = not cases or _from_environment("LOCAL_RANK", 0) > 0
        name = f"rank {rank}" if "RANK" in os.environ else None
        for future in tqdm(as_completed(futures), name, len(cases), unit="case", disable=is_quiet):
            # Popped, as the traceback of an error keeps its volumes.
            case = futures.pop(future)
            if (error := future.exception()) is not None:
                failures += 1
                say(f"error: {case.name}: {one_line(error)}")
    finally:
        pool.shutdown(cancel_futures=True)
    return failures


def _volume(patch: dict[Any, Any], key: str) -> tuple[Any, Any]:
    if key not in patch:
        raise Error(f"the chain leaves no {key!r}, only {list(patch)}")
    if (affine := ras_affine(patch[key])) is None:
        raise Error(f"the chain turns {key!r} into a {type(patch[key]).__name__} with no affine")
    return to_numpy(patch[key]), affine


def _recipe(pipeline: Step, options: argparse.Namespace) -> list[Any]:
    """All that decides a result but the case. Comments and layout do not, nor does the device."""
    steps = [(s.target, sorted(s.arguments.items()), len(s.steps)) for s in pipeline.walk()]
    seed = options.seed if any(step.draws for step in pipeline.walk()) else None
    is_native = all(step.target in voxaug.transforms.NATIVE for step in pipeline.walk())
    versions = [voxaug.__version__, None if is_native else version("monai")]
    return [versions, steps, seed, options.format, options.image_key, options.label_key]


def _files_of(case: Case, dataset: Path) -> list[Any]:
    return [path and within(dataset, path) for path in (*case.channels, case.label)]


def _digest(facts: list[Any]) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _own_device(device: str) -> str:
    """The ranks of one machine spread over its GPUs."""
    if device != "cuda" or "LOCAL_RANK" not in os.environ:
        return device
    return f"cuda:{_from_environment('LOCAL_RANK', 0) % max(1, _core.cuda_device_count())}"


def _default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    ranks = max(1, _from_environment("LOCAL_WORLD_SIZE", 1))
    return max(1, min(_MOST_WORKERS, (cores or 1) // ranks))


def _from_environment(name: str, default: int) -> int:
    text = os.environ.get(name, str(default))
    if not text.isdecimal():
        raise Error(f"{name} must be a whole number, got {text!r}")
    return int(text)
