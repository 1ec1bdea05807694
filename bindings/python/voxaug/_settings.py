"""Settings that hold for the whole process."""

from voxaug import _core

_chosen = False

drop_in_device: str | None = None
"""That of `voxaug.install` or `voxaug run`. None without them."""


def is_installed() -> bool:
    """Whether MONAI's names mean ours, so that the program was written for MONAI."""
    return drop_in_device is not None


def set_num_threads(n: int) -> None:
    """Set how many threads work on the CPU, for the whole process. Results never depend on it.

    The default is `OMP_NUM_THREADS` or else every core, and one in a DataLoader's worker process.
    """
    global _chosen
    _core.set_num_threads(n)
    _chosen = True


def share_cores_with_other_workers() -> None:
    if not _chosen:
        _core.set_num_threads(1)


def set_exact_fields(exact: bool) -> None:
    """Set whether noise and elastic fields are MONAI's, value for value, for the whole process.

    Exact fields are drawn on the host, which takes tens of milliseconds a patch. By default they
    come from a counter-based generator on the image's device, and equal MONAI's in distribution.
    """
    _core.set_exact_fields(exact)
