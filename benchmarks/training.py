"""How fast a UNet trains when each loader feeds it the full chain, beside a constant batch.

The network and its step are those of MONAI's fast-training tutorial. The loaders take turns in
rounds, so that a drifting clock or temperature weighs on all alike.
"""

import itertools
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import monai
import torch
from monai.data import CacheDataset, ThreadDataLoader, set_track_meta

import harness
import voxaug
from patch_chains import KEYS, MONAI, OURS, full, prepare
from patches import case_files

CASES = 64
BATCH_SIZE = 4
ROUNDS = 3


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


def make_feeds(files: dict[str, Path], device: str) -> dict[str, Iterator[Any]]:
    our_cases, their_cases = (cached_cases(T, files) for T in (OURS, MONAI))
    set_track_meta(False)

    def ours(**budgets: float) -> Iterator[Any]:
        own_memory = OURS.ToDeviced(KEYS, "cpu", copy=True)
        return endless(
            voxaug.Loader(our_cases, [own_memory, *full(OURS)], BATCH_SIZE, device, **budgets)
        )

    chain = MONAI.Compose([MONAI.ToDeviced(KEYS, device), *full(MONAI)])
    dataset = CacheDataset(their_cases, chain, copy_cache=False, progress=False)
    return {
        "a constant batch": itertools.repeat(next(ours(gpu_budget=0))),
        "voxaug, volumes on the device": ours(),
        "voxaug, volumes on the host": ours(gpu_budget=0),
        "MONAI, volumes on the device": endless(
            ThreadDataLoader(dataset, batch_size=BATCH_SIZE, shuffle=True)
        ),
    }


def step_times(step: Callable[[Any], None], feed: Iterator[Any], count: int) -> list[float]:
    """After a few steps that use up what was made ahead during the others' turns."""
    ends = []
    for batch in itertools.islice(feed, count + 4):
        step(batch)
        ends.append(time.perf_counter())
    return [1e3 * (later - earlier) for earlier, later in itertools.pairwise(ends[3:])]


def main() -> None:
    warnings.filterwarnings("ignore", module="monai")
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=48)
    with case_files(parser) as (options, files):
        settings = harness.start(options, "monai")
        feeds = make_feeds(files, settings.device)
    step = make_step(settings.device)
    theirs = feeds.popitem()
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
    report(theirs[0], step_times(step, theirs[1], settings.repeats // 4))


if __name__ == "__main__":
    main()
