"""How fast a UNet trains when each loader feeds it the full chain, beside a constant batch.

The network and its step are those of MONAI's fast-training tutorial. The loaders take turns in
rounds, so that a drifting clock or temperature weighs on all alike.
"""

import itertools
import os
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import monai
import torch
from monai.data import CacheDataset, DataLoader, ThreadDataLoader, set_track_meta

import harness
import voxaug
from patch_chains import KEYS, MONAI, OURS, full, prepare
from patches import case_files

CASES = 64
BATCH_SIZE = 4
ROUNDS = 3
WORKERS = max(len(os.sched_getaffinity(0)) - 1, 1)


def make_step(device: str) -> Callable[[Any], None]:
    network = monai.networks.nets.UNet(
        3,
        1,
        2,
        (32, 64, 128, 256),
        (2, 2, 2),
        num_res_units=2,
        norm="batch",
        dropout=0.2,
        act=("relu", {"inplace": True}),
    ).to(device)
    criterion = monai.losses.DiceCELoss(
        to_onehot_y=True, softmax=True, squared_pred=True, batch=True
    )
    optimiser = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, weight_decay=4e-5)
    kind = torch.device(device).type
    scaler = torch.amp.GradScaler(kind, enabled=kind == "cuda")

    def step(batch: Any) -> None:
        optimiser.zero_grad()
        with torch.autocast(kind, enabled=kind == "cuda"):
            loss = criterion(network(batch["image"]), batch["label"] > 0)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        loss.item()

    return step


def cached_cases(T: Any, files: dict[str, Path]) -> list[dict[str, Any]]:
    case = prepare(T, "cpu")(files)
    case |= {"image": case["image"].as_tensor(), "label": case["label"].as_tensor().byte()}
    return [case] * CASES


def endless(loader: Iterable[Any]) -> Iterator[Any]:
    while True:
        yield from loader


def our_feeds(cases: list[Any], device: str) -> dict[str, Iterator[Any]]:
    def ours(**budgets: float) -> Iterator[Any]:
        own_memory = OURS.ToDeviced(KEYS, "cpu", copy=True)
        return endless(
            voxaug.Loader(cases, [own_memory, *full(OURS)], BATCH_SIZE, device, **budgets)
        )

    return {
        "a constant batch": itertools.repeat(next(ours(gpu_budget=0))),
        "voxaug, volumes on the device": ours(),
        "voxaug, volumes on the host": ours(gpu_budget=0),
    }


def monai_on_the_device(cases: list[Any], device: str) -> Iterator[Any]:
    """As MONAI's guide to fast training advises."""
    chain = MONAI.Compose([MONAI.ToDeviced(KEYS, device), *full(MONAI, device=device)])
    dataset = CacheDataset(cases, chain, copy_cache=False, progress=False)
    return endless(ThreadDataLoader(dataset, batch_size=BATCH_SIZE, shuffle=True))


def monai_in_workers(cases: list[Any], device: str) -> Iterator[Any]:
    """A process on each of the other cores, in one long epoch, so that none runs out of work."""
    dataset = monai.data.Dataset(cases, MONAI.Compose(full(MONAI)))
    sampler = torch.utils.data.RandomSampler(dataset, replacement=True, num_samples=10**6)
    loader = DataLoader(
        dataset, WORKERS, batch_size=BATCH_SIZE, sampler=sampler, pin_memory=device != "cpu"
    )
    for batch in loader:
        yield {key: batch[key].to(device, non_blocking=True) for key in KEYS}


def step_times(
    step: Callable[[Any], None], feed: Iterator[Any], count: int, untimed: int = 4
) -> list[float]:
    """The untimed steps use up what was made ahead."""
    ends = []
    for batch in itertools.islice(feed, count + untimed):
        step(batch)
        ends.append(time.perf_counter())
    return [1e3 * (later - earlier) for earlier, later in itertools.pairwise(ends[untimed - 1 :])]


def main() -> None:
    warnings.filterwarnings("ignore", module="monai")
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=48)
    with case_files(parser) as (options, files):
        settings = harness.start(options, "monai")
        our_cases, their_cases = (cached_cases(T, files) for T in (OURS, MONAI))
    set_track_meta(False)
    feeds = our_feeds(our_cases, settings.device)
    step = make_step(settings.device)
    times: dict[str, list[float]] = {name: [] for name in feeds}
    for _, (name, feed) in itertools.product(range(ROUNDS), feeds.items()):
        times[name] += step_times(step, feed, settings.repeats // ROUNDS)
    constant = statistics.mean(times["a constant batch"])

    def report(name: str, steps: list[float]) -> None:
        mean = statistics.mean(steps)
        harness.print_row([name, str(len(steps)), f"{mean:.1f}", f"{100 * constant / mean:.1f}%"])

    harness.print_row(["Fed by", "steps", "mean, ms", "of the constant rate"])
    harness.print_row(["---"] * 4)
    for name, steps in times.items():
        report(name, steps)
    # MONAI goes last, because its thread would go on working through the others' turns.
    feed = monai_on_the_device(their_cases, settings.device)
    report("MONAI, volumes on the device", step_times(step, feed, settings.repeats // 2))
    # Workers deliver in waves, so whole waves are timed.
    feed = monai_in_workers(their_cases, settings.device)
    report(f"MONAI, {WORKERS} workers", step_times(step, feed, 3 * WORKERS, WORKERS))


if __name__ == "__main__":
    main()
