"""`prepare --cache`, which fills the `cache_dir` of a Loader."""

import argparse

import voxaug
from voxaug import _ranks
from voxaug._command._locks import wait_for_others, working
from voxaug._command._messages import counted
from voxaug._errors import Error

_FOR_CACHES = ("data_root", "cache_key", "cache_dtype")
_FOR_DATASETS = {
    "format": None,
    "device": "cpu",
    "seed": 0,
    "image_key": "image",
    "label_key": "label",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("caches", "The last three are the Loader's own arguments.")
    group.add_argument(
        "--cache",
        action="store_true",
        help="make OUT the cache_dir of a Loader for DATASET, which may be a CSV file",
    )
    group.add_argument("--data-root", metavar="FOLDER", help="lets the dataset move")
    group.add_argument("--cache-key", metavar="TEXT", help="stands for the code in cached steps")
    group.add_argument("--cache-dtype", choices=["float16"], help="rounds the cached volumes")


def is_wanted(options: argparse.Namespace) -> bool:
    """Whether `--cache` was given. Raises if an option belongs to the other kind of output."""
    for name, default in (_FOR_DATASETS if options.cache else dict.fromkeys(_FOR_CACHES)).items():
        if getattr(options, name) != default:
            flag = f"--{name.replace('_', '-')}"
            raise Error(f"{flag} {'has no effect with' if options.cache else 'needs'} --cache")
    return bool(options.cache)


def run(options: argparse.Namespace, rank: int, world_size: int) -> int:
    loader = voxaug.Loader(
        options.dataset,
        voxaug.from_config(options.pipeline),
        host_budget=0,
        cache_dir=options.out,
        on_error="skip",
        fixed_shards=True,
        rank=rank,
        world_size=world_size,
        num_workers=options.workers,
        progress=_ranks.local_rank() == 0,
        **{name: getattr(options, name) for name in _FOR_CACHES},
    )
    share = len(range(rank, len(loader.dataset), world_size))
    with working(options.out.expanduser()):
        cached = loader._verify() if share else 0
    print(
        f"{f'Rank {rank} of {world_size}: ' if world_size > 1 else ''}"
        f"{counted(cached, 'case')} cached in {options.out}, {share - cached} failed.",
        flush=True,
    )
    if cached < share and world_size > 1:
        wait_for_others(options.out.expanduser())
    return int(cached < share)
