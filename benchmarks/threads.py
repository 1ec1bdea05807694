"""How the patch chains scale from one CPU thread to all of them, on volumes of noise."""

import os
from functools import partial

from monai.data import set_track_meta

import harness
import voxaug
from patch_chains import affine, btcv, crop, full
from shapes import USUAL, make_call, make_cases


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    options.device, options.threads = "cpu", options.threads or len(os.sched_getaffinity(0))
    settings = harness.start(options)
    set_track_meta(False)
    cases = make_cases(USUAL, settings.device)

    def on(threads: int, call: harness.Call) -> None:
        voxaug.set_num_threads(threads)
        call()

    harness.print_row(["ms", "1 thread", f"{settings.threads} threads"])
    harness.print_row(["---"] * 3)
    for steps in (crop, btcv, affine, full):
        if settings.wants(steps.__name__):
            call, _ = make_call(steps, USUAL, cases)
            calls = [partial(on, threads, call) for threads in (1, settings.threads)]
            one, many = harness.times_ms(calls, settings)
            cells = harness.rounded(one), f"{harness.rounded(many)} ({one / many:.1f}x)"
            harness.print_row([steps.__name__, *cells])


if __name__ == "__main__":
    main()
