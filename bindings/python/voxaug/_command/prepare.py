"""Run a chain on each case of a dataset, and write a new dataset or a Loader's cache."""

import argparse
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import voxaug
from voxaug import _core, _ranks
from voxaug._collate import patches_of
from voxaug._command import _fill, _options
from voxaug._command._listing import Listing, located
from voxaug._command._messages import counted, one_line, say
from voxaug._command._names import harmless
from voxaug._command._pipeline import (
    Step,
    from_paths,
    loaded_keys,
    on_device,
    read_file,
    require_channels_first,
    require_files,
)
from voxaug._command._provenance import describe_source, within
from voxaug._command._store import Output, Store
from voxaug._datasets import Case
from voxaug._errors import Error
from voxaug._to_numpy import ras_affine, to_numpy

_MOST_WORKERS = 8
"""The limit on the default number of workers. Each holds a few copies of a volume."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_pipeline(parser)
    parser.add_argument(
        "dataset", type=Path, metavar="DATASET", help="a Decathlon or nnU-Net folder"
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write, or to resume")
    parser.add_argument(
        "--format",
        choices=["nii.gz", "nii", "nrrd", "mha"],
        help="of the results; default: nii.gz",
    )
    parser.add_argument(
        "--workers",
        type=_options.positive,
        metavar="N",
        help=f"cases at a time; default: one for each core, up to {_MOST_WORKERS}",
    )
    _fill.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    rank, world_size = _ranks.announced_rank()
    if rank >= world_size:
        raise Error(f"RANK={rank} must be below WORLD_SIZE={world_size}")
    options.dataset = options.dataset.expanduser()
    options.workers = options.workers or _default_workers()
    if _fill.is_wanted(options):
        return _fill.run(options, rank, world_size)
    if options.dataset.is_file():
        raise Error(f"{options.dataset} is no folder; a CSV file needs --cache")
    options.format = options.format or "nii.gz"
    listing = Listing(options.dataset)
    cases = listing.cases
    store = Store(options.out, options.dataset, cases)
    job = _Job(options, listing, store)
    write_list = partial(
        store.write_list, job.fingerprints, partial(listing.describe, options.format)
    )
    with store.working():
        share = cases[rank::world_size]
        due = [case for case in share if not job.is_finished(case)]
        if old := sum(store.lacks_sources(case.name) for case in due):
            say(
                f"warning: preparing {counted(old, 'case')} again, since the voxaug that wrote "
                f"{options.out} did not record which files it read"
            )
        write_list()  # What is out of date must not pass for a result.
        try:
            failures = _prepare_all(job, due, options.workers, rank)
        finally:
            listed = write_list()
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

    def __init__(self, options: argparse.Namespace, listing: Listing, store: Store) -> None:
        cases = listing.cases
        self._options = options
        self._store = store
        labelled = any(case.label for case in cases)
        keys = [options.image_key, *[options.label_key] * labelled]
        pipeline = from_paths(read_file(options.pipeline), options, keys)
        others = {key for case in cases for key in case.others}
        others -= {options.image_key, options.label_key}
        require_files(pipeline, options, labelled=labelled, others=others)
        self._loaded = sorted(others.intersection(loaded_keys(pipeline)))
        self._changed = sorted(filter(pipeline.names, others))
        for key in sorted(listing.keys_of_files() - {*self._loaded}):
            say(f"warning: {options.pipeline} does not load {key!r}, so its files stay as they are")
        require_channels_first(pipeline, options.image_key)
        self._with_labels = options.label_key in loaded_keys(pipeline)
        if labelled and not self._with_labels:
            say(f"warning: {options.pipeline} does not load {options.label_key!r}; none is written")
        self._pipeline = on_device(pipeline, _own_device(options.device))
        recipe = _recipe(pipeline, options)
        self.fingerprints = {
            case.name: _digest(
                [recipe, _files_of(case, options.dataset), *self._others(case).items()]
            )
            for case in cases
        }

    def _others(self, case: Case) -> dict[str, Any]:
        """The other keys of its entry that the pipeline names."""
        return {key: case.others[key] for key in self._changed if key in case.others}

    def is_finished(self, case: Case) -> bool:
        return self._store.entries(case.name, self.fingerprints[case.name]) is not None

    def prepare(self, case: Case) -> None:
        """The draws depend on the seed and the case's name, and not on who runs it or when."""
        files = case.sample()
        others = self._others(case)
        sample = {key: located(self._options.dataset, value) for key, value in others.items()}
        sample[self._options.image_key] = files["image"]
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
                path = f"labelsTr/{name}"
                entry["label"] = self._add_file(output, path, patch, self._options.label_key)
            for key in (key for key in others if key in patch):
                path = f"imagesTr/{name}.{harmless(key)}"
                is_file = key in self._loaded
                entry[key] = (
                    self._add_file(output, path, patch, key) if is_file else _plain(patch[key])
                )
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

    def _add_file(self, output: Output, stem: str, patch: Any, key: str) -> str:
        label, affine = _volume(patch, key)
        if label.ndim < len(patch[self._options.image_key].shape):
            label = label[None]
        if len(label) > 1 and label.ndim == 3:
            raise Error(f"a 2D {key} of {len(label)} channels would be read back as a volume")
        path = f"{stem}.{self._options.format}"
        output.files[path] = (np.moveaxis(label, 0, -1) if len(label) > 1 else label[0], affine)
        return path


def _prepare_all(job: _Job, cases: list[Case], workers: int, rank: int) -> int:
    """Returns the number of failures. Threads suffice, since the work releases the GIL."""
    failures = 0
    pool = ThreadPoolExecutor(workers)
    try:
        futures = {pool.submit(job.prepare, case): case for case in cases}
        # One bar for each machine.
        is_quiet = not cases or _ranks.local_rank() > 0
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


def _plain(value: Any) -> Any:
    return to_numpy(value).tolist() if hasattr(value, "__dlpack__") else value


def _recipe(pipeline: Step, options: argparse.Namespace) -> list[Any]:
    """Everything but the case that decides a result. The file's layout and the device do not."""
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
    if device != "cuda" or not _ranks.local_rank():
        return device
    return f"cuda:{_ranks.local_rank() % max(1, _core.cuda_device_count())}"


def _default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    ranks = _ranks.local_world_size() or 1
    return max(1, min(_MOST_WORKERS, (cores or 1) // ranks))
